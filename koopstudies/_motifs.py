"""Nine Lorenz attractors of three kinds (Guilhot et al. 2024, appendix 6.2)."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from koopcore import Comparison, System, table
from koopcore.evidence import group_test
from koopcore.simulate import SEED
from koopcore.typing import Floats, Settings
from koopstudies import _benchmarks as shared
from koopstudies._benchmarks import PUBLISHED_METRICS, TITLES
from koopstudies._metrics import silhouette
from koopstudies._outcome import Claim, Exhibit, Figure, Heatmap, Outcome, Plot, Series, Table
from koopstudies._paper import claim
from koopstudies._study import Context, Study

KINDS = {
    "one stable point": (0.25, 0.5, 0.75),
    "two stable points": (5, 10, 15),
    "two unstable points": (30, 40, 50),
}
_PUBLISHED_GAPS = {"dsa": 0.26, "cka": 0.11, "procrustes": 0.13}
_AS_PUBLISHED = {"trials": 200, "delays": 33, "delay_interval": 6, "rank": 20}


@dataclass(frozen=True, eq=False)
class Separation:
    """One metric's dissimilarities within and across kinds, each pair once."""

    within: Floats
    across: Floats
    gap_with_diagonal: float
    """Over all 81 entries, where each attractor's 0 to itself counts as within."""
    silhouette: float
    p_value: float

    @classmethod
    def of(cls, comparison: Comparison) -> "Separation":
        distances, groups = comparison.distances, np.array(comparison.groups)
        same = groups[:, None] == groups
        return cls(
            distances[np.triu(same, 1)],
            distances[np.triu(~same, 1)],
            float(distances[~same].mean() - distances[same].mean()),
            silhouette(distances, comparison.groups),
            group_test(comparison).p_value,
        )

    @property
    def gap(self) -> float:
        return float(self.across.mean() - self.within.mean())


def _attractors(settings: Settings) -> list[System]:
    random = np.random.default_rng(settings["seed"])
    return [
        System(trials, 1 / shared.DT, f"ρ = {rho:g}", kind, channels="xyz")
        for kind, values in KINDS.items()
        for rho in values
        for trials in [shared.attractor(rho, settings["trials"], random)]
    ]


def compute(settings: Settings, context: Context) -> Outcome:
    systems = _attractors(settings)
    comparisons = {
        method: context.compare(systems, method, shared.method_settings(method, settings))
        for method in TITLES
    }
    found = {method: Separation.of(comparison) for method, comparison in comparisons.items()}
    best = max(found, key=lambda method: found[method].silhouette)
    warnings = [f"{TITLES[m]}: {line}" for m in TITLES for line in comparisons[m].warnings]
    return Outcome(
        f"{TITLES[best]} separates the three kinds of attractor best, with a silhouette of "
        f"{found[best].silhouette:.2f}.",
        f"Nine attractors, each with {settings['trials']} trials of {shared.STEPS} steps; the "
        f"source has 200 trials. {shared.describe(settings)}",
        _claims(found, _AS_PUBLISHED.items() <= settings.items()),
        [_table(found)],
        [_matrices(comparisons, found), _portraits(systems)],
        [
            Exhibit(
                "Nine attractors",
                "Three Lorenz attractors of each kind.",
                systems,
                "dsa",
                shared.method_settings("dsa", settings),
            )
        ],
        [shared.TUNING, *warnings],
    )


def _claims(found: Mapping[str, Separation], as_published: bool) -> list[Claim]:
    three = {TITLES[method]: found[method] for method in PUBLISHED_METRICS}
    dsa = found["dsa"]
    top, bottom = np.quantile(dsa.within, 0.75), np.quantile(dsa.across, 0.25)
    separate = all(own.gap > 0 and own.p_value < shared.LEVEL for own in three.values())
    widest = all(dsa.gap >= own.gap for own in three.values())
    return [
        claim(
            "DSA, CKA and Procrustes all tell whether two attractors are of one kind.",
            separate,
            as_published,
            "By permuting attractors: "
            + ", ".join(f"{title} p = {own.p_value:.2g}" for title, own in three.items())
            + ".",
        ),
        claim(
            "DSA has the widest gap between across and within: 0.26, against 0.11 and 0.13.",
            widest,
            as_published,
            ", ".join(f"{title} {own.gap:.2f}" for title, own in three.items())
            + ". With each attractor's 0 to itself counted as within: "
            + ", ".join(f"{own.gap_with_diagonal:.2f}" for own in three.values())
            + ". The units differ, so see the silhouettes too.",
        ),
        claim(
            "DSA's box plots for within and across do not overlap.",
            bool(top < bottom),
            as_published,
            f"The upper quartile within is {top:.2f}, and the lower one across is {bottom:.2f}.",
        ),
    ]


def _table(found: Mapping[str, Separation]) -> Table:
    return Table(
        "Gaps and silhouettes",
        {
            "Metric": [TITLES[method] for method in found],
            "Published gap": [_PUBLISHED_GAPS.get(method) for method in found],
            "Gap": [own.gap for own in found.values()],
            "Gap with diagonal": [own.gap_with_diagonal for own in found.values()],
            "Within": [float(own.within.mean()) for own in found.values()],
            "Across": [float(own.across.mean()) for own in found.values()],
            "Silhouette": [own.silhouette for own in found.values()],
            "p": [own.p_value for own in found.values()],
        },
        "The gap is the mean across kinds less the mean within. The source does not say whether "
        "it counts the diagonal's zeros as within, which widens it. Gaps are in each metric's own "
        "unit, so only silhouettes compare between metrics.",
    )


def _matrices(comparisons: Mapping[str, Comparison], found: Mapping[str, Separation]) -> Figure:
    return Figure(
        "Dissimilarities",
        "A metric that knows the kinds shows three blocks on the diagonal: ρ below 1, from 5 to "
        "15, and from 30. Each title gives the silhouette.",
        [
            Heatmap(f"{TITLES[m]}: {found[m].silhouette:.2f}", c.distances, c.names, c.names)
            for m, c in comparisons.items()
        ],
    )


def _portraits(systems: list[System]) -> Figure:
    plots = []
    for system in systems[1::3]:
        broken = [np.vstack([trial[:, ::2], [np.nan, np.nan]]) for trial in system.trials[:12]]
        series = Series(str(system.group), np.vstack(broken), "line")
        plots.append(Plot(system.name, [series], ("x", "z")))
    return Figure("Attractors", "Some trials of one attractor of each kind.", plots)


STUDY = Study(
    "Attractor motifs",
    "Does a metric tell Lorenz attractors with different fixed points apart?",
    "Guilhot et al. (2024), appendix 6.2",
    table(
        shared.TRIALS,
        shared.DELAYS,
        shared.INTERVAL,
        replace(shared.RANK, default=20),
        *shared.KOOPSTD,
        SEED,
    ),
    compute,
    remake=_attractors,
)
