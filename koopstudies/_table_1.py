"""Table 1 of Zhang et al. (2025): three systems under every metric, over several seeds."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from koopcore import METHODS, Setting, table
from koopcore.simulate import SEED
from koopcore.typing import Entry, Floats, Settings
from koopstudies import _decision, _flip_flop, _lorenz
from koopstudies._metrics import METRICS, PAPER_METRICS, PUBLISHED, Score, changed
from koopstudies._outcome import Bars, Claim, Figure, Outcome, Table
from koopstudies._paper import STRUCTURE, TOLERANCE, TUNE, claim
from koopstudies._study import WEIGHTED, Context, Study

_LORENZ, _ACCURATE = "Lorenz", "Lorenz, accurate"
_DECISION, _SUBTRACTED = "Decision", "Decision, averages subtracted"
_FLIP_FLOP = "Flip-flop"
_PUBLISHED = {
    **dict.fromkeys((_LORENZ, _ACCURATE), PUBLISHED["lorenz"]),
    **dict.fromkeys((_DECISION, _SUBTRACTED), PUBLISHED["decision"]),
    _FLIP_FLOP: PUBLISHED["flip-flop"],
}
_ENOUGH_SEEDS = 3

# fmt: off
_SETTINGS = table(
    Setting("seeds", "Seeds", int, 3, "The number of draws of each system.", low=1, high=100),
    _lorenz.STUDY.settings["clips"],
    Setting("published_recipe", "Published recipe", bool, True,
            "Score the paper's Lorenz recipe as well as the accurate one. It is slower."),
    *(_decision.STUDY.settings[name] for name in ("systems", "trials", "steps")),
    Setting("networks", "Flip-flop networks", str, "default",
            "The size of the flip-flop study to run.", choices=("quick", "default")),
    TUNE,
    replace(SEED, label="First seed", high=2**31),
)
# fmt: on


@dataclass(frozen=True, eq=False)
class _Row:
    rooted: Floats
    """(seeds, metrics)"""
    squared: Floats
    settings: list[str]

    def of(self, method: str) -> Floats:
        return self.rooted[:, METRICS.index(method)]

    def mean(self, method: str) -> tuple[float, float]:
        column = METRICS.index(method)
        return float(self.rooted[:, column].mean()), float(self.squared[:, column].mean())


def _compute(settings: Settings, context: Context) -> Outcome:
    draws = []
    for done in range(settings["seeds"]):
        context.progress("Seeds", done, settings["seeds"])
        draws.append(_draw(settings, settings["seed"] + done, context))
    rows = {
        name: _Row(
            np.concatenate([draw[name].rooted for draw in draws]),
            np.concatenate([draw[name].squared for draw in draws]),
            draws[0][name].settings,
        )
        for name in draws[0]
    }
    lorenz = next(iter(rows))
    ours = {name: f"{row.mean(WEIGHTED)[0]:z.2f}" for name, row in rows.items()}
    return Outcome(
        f"Weighted KoopSTD scores {ours[lorenz]} on Lorenz, {ours[_DECISION]} on the decision "
        f"attractors and {ours[_FLIP_FLOP]} on the flip-flop networks, where the paper gives "
        "KoopSTD 0.94, 0.99 and −0.04.",
        f"{settings['seeds']} seed{'s' * (settings['seeds'] > 1)} of {settings['clips']} Lorenz "
        f"clips a regime (the paper has 30), {settings['systems']} attractors a kind with "
        f"{settings['steps']:,} steps (it has 50 with 10,000), and the flip-flop study at its "
        f"{settings['networks']} size. Lorenz and the attractors are seen at every 10th sample, "
        + ("with each metric tuned on a separate draw." if settings["tune"] else "with no tuning."),
        _claims(rows, lorenz, settings),
        [_wide(rows), _long(rows)],
        [_figure(rows)],
    )


def _draw(settings: Settings, seed: int, context: Context) -> dict[str, _Row]:
    def of(study: Study, *names: str, **more: object) -> Settings:
        given = {name: settings[name] for name in (*names, "tune")}
        return study.resolve(given={**given, **more, "seed": seed})

    recipes = {_LORENZ: "published"} if settings["published_recipe"] else {}
    found = {
        name: _lorenz.scores(of(_lorenz.STUDY, "clips", recipe=recipe), context)
        for name, recipe in (recipes | {_ACCURATE: "accurate"}).items()
    }
    decision = of(_decision.STUDY, "systems", "trials", "steps")
    found[_DECISION], found[_SUBTRACTED] = _decision.scores(decision, context)
    networks = _flip_flop.STUDY.resolve(settings["networks"], {"seed": seed})
    found[_FLIP_FLOP] = _flip_flop.scores(networks, context)
    return {name: _row(scores) for name, scores in found.items()}


def _row(scores: Mapping[str, Score]) -> _Row:
    ordered = [scores[method] for method in METRICS]
    rooted, squared = np.array([[(score.rooted, score.squared)] for score in ordered]).T
    return _Row(rooted, squared, [changed(score.comparison) for score in ordered])


def _claims(rows: Mapping[str, _Row], lorenz: str, settings: Settings) -> list[Claim]:
    claims = []
    for name, words in ((lorenz, "the Lorenz regimes"), (_DECISION, "the decision attractors")):
        own = rows[name].mean("koopstd")[0]
        rival = max(PAPER_METRICS[:-1], key=lambda method: rows[name].mean(method)[0])
        best = rows[name].mean(rival)[0]
        others = np.maximum(rows[name].of(rival), STRUCTURE)
        margins = rows[name].of("koopstd") - others
        claims.append(
            claim(
                f"Of the paper's five metrics, KoopSTD best separates {words}.",
                margins.mean() > 0,
                _clear(margins) and settings["tune"] and name != _ACCURATE,
                f"Algorithm 1 scores {own:.2f}, and the best of the others "
                f"({METHODS[rival].title}) {best:.2f}.",
            )
        )
    rooted, squared = rows[_FLIP_FLOP].mean("koopstd")
    reach = abs(PUBLISHED["flip-flop"]["koopstd"]) + TOLERANCE
    margins = reach - np.sign(rooted) * rows[_FLIP_FLOP].of("koopstd")
    return [
        *claims,
        claim(
            "KoopSTD does not separate the flip-flop architectures.",
            margins.mean() >= 0,
            _clear(margins) and settings["networks"] != "quick",
            f"Algorithm 1 scores {rooted:.2f} ({squared:.2f} squared). A useless metric would "
            "score near 0 too: see the control in the flip-flop study.",
        ),
    ]


def _clear(margins: Floats) -> bool:
    """Whether the mean over seeds lies more than two standard errors from 0."""
    count = len(margins)
    return count >= _ENOUGH_SEEDS and bool(count * margins.mean() ** 2 > 4 * margins.var(ddof=1))


def _wide(rows: Mapping[str, _Row]) -> Table:
    lines: list[Sequence[Entry]] = []
    for name, row in rows.items():
        if name not in (_ACCURATE, _SUBTRACTED) or not lines:
            lines.append([name.split(",")[0], "published", *map(_PUBLISHED[name].get, METRICS)])
        lines.append([name, "rooted", *row.rooted.mean(axis=0).tolist()])
        lines.append([name, "squared", *row.squared.mean(axis=0).tolist()])
    headings = ["System", "Silhouette", *(METHODS[method].title for method in METRICS)]
    return Table(
        "Table 1",
        dict(zip(headings, zip(*lines, strict=True), strict=True)),
        "Means over seeds. Higher is better, except on flip-flop, where near 0 is. The published "
        "DSA and KoopSTD figures come from code that returns squared distances.",
    )


def _long(rows: Mapping[str, _Row]) -> Table:
    lines = []
    for name, row in rows.items():
        spreads = zip(_spread(row.rooted), _spread(row.squared), strict=True)
        for method, words, spread in zip(METRICS, row.settings, spreads, strict=True):
            rooted, squared = zip(row.mean(method), spread, strict=True)
            published = _PUBLISHED[name].get(method)
            lines.append([name, METHODS[method].title, published, *rooted, *squared, words])
    headings = ("System", "Metric", "Published", "Rooted", "Rooted SD", "Squared", "Squared SD")
    return Table(
        "Spread and settings",
        dict(zip((*headings, "Settings"), zip(*lines, strict=True), strict=True)),
        "The SD is over seeds. Lorenz clips of all seeds are cut from the same five orbits.",
    )


def _spread(values: Floats) -> list[float | None]:
    return list(values.std(axis=0, ddof=1).tolist()) if len(values) > 1 else [None] * len(METRICS)


def _figure(rows: Mapping[str, _Row]) -> Figure:
    charts = [
        Bars(
            name,
            [METHODS[method].title for method in METRICS],
            {
                "published": [_PUBLISHED[name].get(method, np.nan) for method in METRICS],
                "rooted": row.rooted.mean(axis=0),
                "squared": row.squared.mean(axis=0),
            },
            "Silhouette",
            {
                kind: np.array(_spread(values), dtype=float)
                for kind, values in (("rooted", row.rooted), ("squared", row.squared))
            },
        )
        for name, row in rows.items()
    ]
    caption = "Means and SD over seeds. Higher is better, except on flip-flop, where near 0 is."
    return Figure("Published and measured", caption, charts)


STUDY = Study(
    "Table 1",
    "How do the metrics score on the paper's three systems?",
    "Zhang et al. 2025, Table 1",
    _SETTINGS,
    _compute,
    quick={"seeds": 1, "clips": 2, "published_recipe": False, "tune": False}
    | {"systems": 3, "networks": "quick"},
    full={"seeds": 5, "clips": 30, "systems": 50, "steps": 10_000},
    samples=_flip_flop.STUDY.samples,
)
