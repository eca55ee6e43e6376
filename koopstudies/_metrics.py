"""Scores a labelled set under every metric, with the same tuning budget for each."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import Any

import numpy as np

from koopcore import METHODS, SETTINGS, Comparison, DataError, System, applicable, defaults
from koopcore.analysis import Labels, mds, silhouettes
from koopcore.typing import Floats, Settings
from koopstudies._outcome import Bars, Figure, Plot, Series, Table
from koopstudies._study import AS_PUBLISHED, OWN_METHODS, WEIGHTED, Context

PAPER_METRICS = ("cka", "procrustes", "cross-correlation", "dsa", "koopstd")
METRICS = (*PAPER_METRICS, WEIGHTED, *OWN_METHODS, "power-spectrum")
PUBLISHED = {
    "lorenz": dict(zip(PAPER_METRICS, (-0.05, -0.04, -0.27, 0.47, 0.94), strict=True)),
    "decision": dict(zip(PAPER_METRICS, (-0.04, -0.02, -0.30, 0.90, 0.99), strict=True)),
    "flip-flop": dict(zip(PAPER_METRICS, (0.20, 0.98, -0.16, 0.10, -0.04), strict=True)),
}
"""The silhouettes in Table 1 of Zhang et al. (2025)."""
_MUCH_STRESS = 0.25


@dataclass(frozen=True, eq=False)
class Score:
    """One metric's distances, their mean silhouette, and that of their squares."""

    comparison: Comparison
    rooted: float
    squared: float

    @classmethod
    def of(cls, comparison: Comparison) -> "Score":
        distances, groups = comparison.distances, comparison.groups
        return cls(comparison, silhouette(distances, groups), silhouette(distances**2, groups))


def silhouette(distances: Floats, groups: Labels) -> float:
    values = silhouettes(distances, groups)
    if values is None:
        raise DataError("A silhouette needs two groups, one with two systems. Give more systems.")
    return float(np.nanmean(values))


def settings_for(method: str, candidate: Settings) -> dict[str, Any]:
    """What applies to `method` of settings meant for all. The window is also DSA's delays."""
    wanted = dict(candidate)
    if "window" in wanted:
        wanted.setdefault("delays", wanted["window"])
    names = applicable(method, defaults(method) | wanted)
    return {name: value for name, value in wanted.items() if name in names}


def tune(
    pilot: Sequence[System],
    candidates: Sequence[Settings],
    context: Context,
    methods: Sequence[str] = METRICS,
) -> dict[str, dict[str, Any]]:
    """For each method, the candidate with the best rooted silhouette. A tie goes to the first."""
    chosen = {}
    for method in methods:
        own = [settings_for(method, candidate) for candidate in candidates]
        own = [settings for i, settings in enumerate(own) if settings not in own[:i]]
        found = (
            [Score.of(context.compare(pilot, method, s)).rooted for s in own] if own[1:] else [0]
        )
        chosen[method] = own[int(np.argmax(found))]
    return chosen


def score(
    systems: Sequence[System],
    candidates: Sequence[Settings],
    context: Context,
    methods: Sequence[str] = METRICS,
    pilot: Sequence[System] | None = None,
) -> dict[str, Score]:
    """Each method at its best candidate. One candidate means no tuning.

    The choice is made on `pilot`, a separate draw, so that the score is not flattered by it.
    Without one it is made on `systems` themselves.
    """
    chosen = tune(pilot or systems, candidates, context, methods)
    return {m: Score.of(context.compare(systems, m, settings)) for m, settings in chosen.items()}


def changed(comparison: Comparison) -> str:
    """The settings that differ from the method's defaults, in words."""
    usual = defaults(comparison.settings["method"]) | AS_PUBLISHED
    words = [
        SETTINGS[name].label.lower() + ("" if value is True else f" {value}")
        for name, value in comparison.settings.items()
        if name in usual and value != usual[name]
    ]
    return ", ".join(words) or "defaults"


def score_table(
    scores: Mapping[str, Score], published: Mapping[str, float], title: str = "Silhouettes"
) -> Table:
    return Table(
        title,
        {
            "Metric": [METHODS[method].title for method in scores],
            "Published": [published.get(method) for method in scores],
            "Rooted": [found.rooted for found in scores.values()],
            "Squared": [found.squared for found in scores.values()],
            "Settings": [changed(found.comparison) for found in scores.values()],
        },
        "Rooted is the silhouette of the distances, and squared that of their squares. The "
        "published DSA and KoopSTD figures come from code that returns squares.",
    )


def mds_plot(title: str, comparison: Comparison) -> Plot:
    """The systems' map, with a series for each group."""
    points = mds(comparison.distances).coordinates
    series = []
    for group in dict.fromkeys(comparison.groups):
        rows = [row for row, own in enumerate(comparison.groups) if own == group]
        series.append(Series(str(group), points[rows], labels=[comparison.names[i] for i in rows]))
    return Plot(title, series, ("MDS 1", "MDS 2"), equal=True)


def mds_figure(scores: Mapping[str, Score], caption: str) -> Figure:
    """A map for each metric, titled with its rooted silhouette."""
    plots = [
        mds_plot(f"{METHODS[method].title}: {found.rooted:.2f}", found.comparison)
        for method, found in scores.items()
    ]
    stresses = {METHODS[m].title: mds(own.comparison.distances).stress for m, own in scores.items()}
    if strained := [title for title, stress in stresses.items() if stress > _MUCH_STRESS]:
        caption += (
            f" No plane holds the distances of {', '.join(strained)} (stress above "
            f"{_MUCH_STRESS}), so bands or rings there may be tiny differences, magnified."
        )
    return Figure("Maps by metric", caption, plots, columns=5)


def spread_figure(scores: Mapping[str, Score], caption: str) -> Figure:
    """For each metric, the mean and SD of the distances within each group and between each two."""
    charts = []
    for method, found in scores.items():
        distances, groups = found.comparison.distances, np.array(found.comparison.groups)
        names = list(dict.fromkeys(groups))
        pairs = [(name, name) for name in names] + list(combinations(names, 2))
        others = ~np.eye(len(groups), dtype=bool)
        values = [distances[np.outer(groups == a, groups == b) & others] for a, b in pairs]
        within = np.array([a == b for a, b in pairs])
        means, spreads = (
            {
                kind: np.where(kept, [statistic(some) for some in values], np.nan)
                for kind, kept in (("within a kind", within), ("between kinds", ~within))
            }
            for statistic in (np.mean, np.std)
        )
        initials = len({name[0].upper() for name in names}) == len(names)
        short = {name: name[0].upper() if initials else name for name in names}
        categories = [short[a] if a == b else f"{short[a]}–{short[b]}" for a, b in pairs]
        title = f"{METHODS[method].title}: {found.rooted:.2f}"
        charts.append(Bars(title, categories, means, "Distance", spreads))
    return Figure("Within and between", caption, charts, columns=5)
