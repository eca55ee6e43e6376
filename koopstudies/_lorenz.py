"""Five regimes of the Lorenz system (Zhang et al. 2025, appendices C.2 and E)."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from koopcore import Setting, System, table
from koopcore.simulate import NOISE, REGIME_SETTINGS, SEED, lorenz_regimes, observed
from koopcore.typing import Settings
from koopstudies import _metrics as metrics, _paper as paper
from koopstudies._metrics import Score
from koopstudies._outcome import Claim, Exhibit, Figure, Outcome, Plot, Series, Table
from koopstudies._study import WEIGHTED, Context, Study

_PUBLISHED = metrics.PUBLISHED["lorenz"]
_PAPER = {"window": 500, "hop": 1, "rank": 10, "downsample": 1}
_WINDOW = 64
_CANDIDATES: list[dict[str, Any]] = [
    {"window": window, "segment": 4 * window, "standardise": standardise, **rank}
    for window in (_WINDOW, 16)
    for rank in ({}, {"rank": 6})  # a method's own rank comes first
    for standardise in (False, True)
]
_EMBEDDINGS = {
    "Delays": {"embedding": "delays", "delays": _WINDOW},
    "STFT": {"embedding": "stft", "window": _WINDOW, "part": "real"},
}
_SELECTIONS = ("truncation", "residual", "weighted")

# fmt: off
_SETTINGS = table(
    replace(REGIME_SETTINGS["clips"], low=2, high=200),
    replace(REGIME_SETTINGS["recipe"], default="published"),
    NOISE,
    paper.TUNE,
    Setting("paper_settings", "Paper's settings", bool, False,
            "Fit the KoopSTD methods to every sample too, with window 500 and rank 10."),
    SEED,
)
# fmt: on


def scores(settings: Settings, context: Context) -> dict[str, Score]:
    """This study's row of Table 1."""
    return _scores(_clips(settings), settings, context)


def _compute(settings: Settings, context: Context) -> Outcome:
    context.progress("Integrating", 0, 1)
    at_paper: dict[str, Score] = {}
    if settings["paper_settings"]:
        whole = _clips(settings, dt=0.01 / paper.EVERY)
        at_paper = _at_paper_settings(whole, context)
        systems = [paper.thinned(system) for system in whole]
    else:
        systems = _clips(settings)
    found = _scores(systems, settings, context)
    ablation = {
        (name, selection): Score.of(
            context.compare(systems, "koopstd", {**embedding, "selection": selection})
        )
        for name, embedding in _EMBEDDINGS.items()
        for selection in _SELECTIONS
    }
    tables = [metrics.score_table(found, _PUBLISHED)]
    tables += [paper.paper_table(at_paper, _PUBLISHED)] if at_paper else []
    tables += [] if settings["noise"] else [_goals(systems, settings["seed"], context)]
    weighted = found[WEIGHTED].comparison.settings
    return Outcome(
        "On the five regimes, weighted KoopSTD scores a silhouette of "
        f"{found[WEIGHTED].rooted:.2f}, DSA {found['dsa'].rooted:.2f} and Algorithm 1 "
        f"{found['koopstd'].rooted:.2f}, where the paper gives KoopSTD {_PUBLISHED['koopstd']}.",
        _scale(settings),
        _claims(found, at_paper, ablation, settings),
        [*tables, _ablation_table(ablation)],
        [
            metrics.mds_figure(
                found, "Each point is a clip. The number is the silhouette: 1 is perfect."
            ),
            _orbits(systems),
            *_ablation_figures(ablation),
        ],
        [Exhibit("Lorenz clips", STUDY.question, systems, WEIGHTED, weighted)],
    )


def _remake(settings: Settings) -> list[System]:
    if not settings["paper_settings"]:
        return _clips(settings)
    return [paper.thinned(system) for system in _clips(settings, dt=0.01 / paper.EVERY)]


def _clips(settings: Settings, dt: float = 0.01) -> list[System]:
    given = {name: settings[name] for name in ("clips", "recipe", "noise", "seed")}
    return lorenz_regimes(dt=dt, **given)


def _scores(systems: Sequence[System], settings: Settings, context: Context) -> dict[str, Score]:
    if not settings["tune"]:
        return metrics.score(systems, _CANDIDATES[:1], context)
    pilot = _clips({**settings, "clips": 3, "seed": paper.pilot_seed(settings)})
    return metrics.score(systems, _CANDIDATES, context, pilot=pilot)


def _at_paper_settings(systems: Sequence[System], context: Context) -> dict[str, Score]:
    streams = [paper.Stream(method, _PAPER, context) for method in paper.WINDOWED]
    for start in range(0, len(systems), 5):
        context.progress("Fitting at the paper's settings", start, len(systems))
        for stream in streams:
            stream.add(systems[start : start + 5])
    return {stream.method: stream.score() for stream in streams}


def _goals(systems: Sequence[System], seed: int, context: Context) -> Table:
    rng = np.random.default_rng([seed, 1])
    noisy = [s.with_trials([observed(s.trials[0], 0.3, rng)]) for s in systems]
    return paper.goals_table(
        {
            name: (goal, Score.of(context.compare(data, WEIGHTED, {"window": _WINDOW})))
            for name, goal, data in (("No noise", 0.94, systems), ("30% noise", 0.85, noisy))
        }
    )


def _scale(settings: Settings) -> str:
    recipe = {
        "published": "the published recipe, in which ρ = 10 and 20 show only the solver's error",
        "accurate": "accurate integration in place of the published recipe",
    }[settings["recipe"]]
    return (
        f"{settings['clips']} clips of each regime (the paper has 30), from {recipe}. "
        + (f"Noise of {settings['noise']:.0%} was added. " if settings["noise"] else "")
        + "The metrics see every 10th of the paper's samples, "
        + ("and each was tuned on other clips." if settings["tune"] else "with no tuning.")
    )


def _claims(
    found: Mapping[str, Score],
    at_paper: Mapping[str, Score],
    ablation: Mapping[tuple[str, str], Score],
    settings: Settings,
) -> list[Claim]:
    faithful = settings["recipe"] == "published" and not settings["noise"]
    decisive = faithful and settings["clips"] >= 30
    whole = ablation["STFT", "residual"].rooted
    parts = [ablation["Delays", "residual"].rooted, ablation["STFT", "truncation"].rooted]
    neither = ablation["Delays", "truncation"].rooted
    return [
        paper.reaches(
            "KoopSTD separates the regimes with a silhouette of 0.94.",
            _PUBLISHED["koopstd"],
            (at_paper or found)["koopstd"],
            "at the paper's settings" if at_paper else "on every 10th sample",
            decisive and bool(at_paper),
        ),
        paper.geometry_fails("CKA and Procrustes do not tell the regimes apart.", found, decisive),
        paper.beats_dsa(found, decisive and settings["tune"]),
        paper.claim(
            "The STFT and the selection by residual each add to the separation.",
            whole > max(*parts, neither),
            decisive,
            f"With both the silhouette is {whole:.2f}, without the STFT {parts[0]:.2f}, without "
            f"the selection {parts[1]:.2f}, and with neither {neither:.2f}.",
        ),
    ]


def _orbits(systems: Sequence[System]) -> Figure:
    firsts = {str(system.group): system for system in reversed(systems)}
    plots = []
    for group, system in reversed(firsts.items()):
        orbit = system.trials[0] - system.trials[0].mean(axis=0)
        series = Series(group, orbit[:, [0, 2]], "line", width=1)
        plots.append(Plot(group, [series], ("x − mean", "z − mean")))
    return Figure("Orbits", "One clip of each regime. Note the scales.", plots)


def _ablation_table(ablation: Mapping[tuple[str, str], Score]) -> Table:
    return Table(
        "Ablation",
        {
            "Embedding": [embedding for embedding, _ in ablation],
            "Selection": [selection for _, selection in ablation],
            "Rooted": [found.rooted for found in ablation.values()],
            "Squared": [found.squared for found in ablation.values()],
        },
        f"Window {_WINDOW} and rank 10. The STFT keeps the real part, so STFT with residual is "
        "Algorithm 1. The complex STFT gives the same spectra as delays.",
    )


def _ablation_figures(ablation: Mapping[tuple[str, str], Score]) -> list[Figure]:
    maps, planes = [], []
    for (embedding, selection), found in ablation.items():
        title, result = f"{embedding}, {selection}: {found.rooted:.2f}", found.comparison
        maps.append(metrics.mds_plot(title, result))
        values: dict[str, list[complex]] = {}
        for group, spectrum in zip(result.groups, result.spectra, strict=True):
            values.setdefault(str(group), []).extend(spectrum.eigenvalues)
        series = [Series(group, np.c_[np.real(v), np.imag(v)]) for group, v in values.items()]
        planes.append(Plot(title, series, ("Re λ", "Im λ")))
    caption = "Each embedding with each way to choose modes. The number is the silhouette."
    return [
        Figure("Ablation maps", caption, maps),
        Figure("Ablation eigenvalues", "The eigenvalues that enter each distance.", planes),
    ]


STUDY = Study(
    "Lorenz regimes",
    "Does a metric tell five regimes of the Lorenz system apart?",
    "Zhang et al. 2025, section 4.2",
    _SETTINGS,
    _compute,
    quick={"clips": 3, "recipe": "accurate", "tune": False},
    full={"clips": 30, "paper_settings": True},
    remake=_remake,
)
