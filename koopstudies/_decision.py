"""Attractors with matched averages (Zhang et al. 2025, appendix C.3; Ostrow et al. 2023)."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from koopcore import Setting, SettingsError, System, require_memory, table
from koopcore.simulate import ATTRACTORS, DECISION_SETTINGS, SEED, matched_sets
from koopcore.typing import Floats, Settings
from koopstudies import _metrics as metrics, _paper as paper
from koopstudies._metrics import Score
from koopstudies._outcome import Exhibit, Figure, Outcome, Plot, Series
from koopstudies._study import WEIGHTED, Context, Study

_PUBLISHED = metrics.PUBLISHED["decision"]
_PAPER = {"window": 1024, "hop": 128, "rank": 5, "downsample": 1}
_FULL = {"systems": 50, "trials": 100, "steps": 10_000}
_CANDIDATES = [
    {"window": window, "segment": segment, "rank": rank, "standardise": standardise}
    for window, segment, rank in ((1, 256, 2), (4, 16, 2), (4, 64, 5), (16, 32, 5))
    for standardise in (False, True)
]
_GOAL = {"window": 1, "rank": 2, "subtract_average": True}
_MOST_EXHIBITED = 100e6  # bytes that a session is asked to keep

# fmt: off
_SETTINGS = table(
    replace(DECISION_SETTINGS["systems"], low=2, high=200),
    replace(DECISION_SETTINGS["trials"], default=100),
    replace(DECISION_SETTINGS["steps"], default=1000, low=200),
    paper.TUNE,
    Setting("paper_settings", "Paper's settings", bool, False,
            "Fit the KoopSTD methods to every sample too, with window 1024, hop 128 and rank 5."),
    Setting("algorithm_1", "Limit Algorithm 1 to", int, None,
            "Fit Algorithm 1 at the paper's settings to only this many systems of each kind. At "
            "full size one takes several seconds.", low=2, high=200),
    SEED,
)
# fmt: on


def scores(settings: Settings, context: Context) -> list[dict[str, Score]]:
    """This study's rows of Table 1: as generated, and after subtracting the averages."""
    return _scores(_generate(settings, context)[0], settings, context)


def _compute(settings: Settings, context: Context) -> Outcome:
    systems, at_paper = _generate(settings, context)
    plain, subtracted = _scores(systems, settings, context)
    goal = Score.of(context.compare(systems, WEIGHTED, _GOAL))
    tables = [
        metrics.score_table(plain, _PUBLISHED, "As generated"),
        metrics.score_table(subtracted, _PUBLISHED, "Averages subtracted"),
        *([paper.paper_table(at_paper, _PUBLISHED)] if at_paper else []),
        paper.goals_table({"Averages subtracted": (0.90, goal)}),
    ]
    decisive = all(settings[name] >= value for name, value in _FULL.items())
    caption = (
        "Mean distances with their SD, among bistable (B), line (L) and point (P) attractors. "
        "The number is the silhouette: 1 is perfect."
    )
    figures = [
        replace(draw(found, f"{words}. {text}"), title=f"{title}, {words.lower()}")
        for title, draw, text in (
            ("Distances", metrics.spread_figure, caption),
            ("Maps", metrics.mds_figure, "Each point is a system."),
        )
        for words, found in (("Averages subtracted", subtracted), ("As generated", plain))
    ]
    where = "on every 10th sample"
    if at_paper:
        where = f"at the paper's settings, on {len(at_paper['koopstd'].comparison.names)} systems"
    kept = max(2, int(_MOST_EXHIBITED / (len(ATTRACTORS) * systems[0].samples.nbytes)))
    shown = [system for i, system in enumerate(systems) if i % settings["systems"] < kept]
    return Outcome(
        f"Weighted KoopSTD scores a silhouette of {plain[WEIGHTED].rooted:.2f} on the three "
        f"attractors, and {subtracted[WEIGHTED].rooted:.2f} without their common average, where "
        f"the paper gives KoopSTD {_PUBLISHED['koopstd']}.",
        _scale(settings),
        [
            paper.reaches(
                "KoopSTD separates the attractors with a silhouette of 0.99.",
                _PUBLISHED["koopstd"],
                (at_paper or plain)["koopstd"],
                f"{where}. On every 10th sample with the averages subtracted, it scores "
                + paper.both(subtracted["koopstd"]),
                decisive and bool(at_paper),
            ),
            paper.geometry_fails("CKA and Procrustes do not tell them apart.", plain, decisive),
            paper.beats_dsa(plain, decisive and settings["tune"]),
        ],
        tables,
        [figures[0], _trajectories(systems[:: settings["systems"]]), *figures[1:]],
        [Exhibit("Decision attractors", STUDY.question, shown, WEIGHTED, _GOAL)],
    )


def _generate(settings: Settings, context: Context) -> tuple[list[System], dict[str, Score]]:
    """The thinned systems, and the scores at the paper's settings. No whole system is kept."""
    count, trials, steps = (settings[name] for name in _FULL)
    streams = {}
    if settings["paper_settings"]:
        if steps < (least := _PAPER["window"] + 2 * _PAPER["hop"]):
            raise SettingsError(
                f"Trials of {steps:,} steps are too short for the paper's window. "
                f"Give at least {least:,} steps, or turn paper_settings off."
            )
        for method in paper.WINDOWED:
            most = settings["algorithm_1"] if method == "koopstd" else None
            streams[method] = most or count, paper.Stream(method, _PAPER, context)
    # The thinned systems, and a baseline's summaries and transforms of them.
    needed = 4 * 32 * len(ATTRACTORS) * count * trials * steps / paper.EVERY
    require_memory(needed, "The study", "Lower the systems, trials or steps.")
    sets = []
    for done, whole in enumerate(matched_sets(count, trials, steps, 0.0, settings["seed"])):
        context.progress("Generating sets of attractors", done, count)
        for most, stream in streams.values():
            if done < most:
                stream.add(whole)
        sets.append([paper.thinned(system) for system in whole])
    systems = [system for kind in zip(*sets, strict=True) for system in kind]
    return systems, {method: stream.score() for method, (_, stream) in streams.items()}


def _scores(
    systems: Sequence[System], settings: Settings, context: Context
) -> list[dict[str, Score]]:
    pilot, candidates = None, _CANDIDATES[:1]
    if settings["tune"]:
        small = {"systems": 4, "paper_settings": False, "seed": paper.pilot_seed(settings)}
        pilot, candidates = _generate({**settings, **small}, context)[0], _CANDIDATES
    return [
        metrics.score(
            systems, [{**c, "subtract_average": step} for c in candidates], context, pilot=pilot
        )
        for step in (False, True)
    ]


def _scale(settings: Settings) -> str:
    return (
        f"{settings['systems']} systems of each kind, with {settings['trials']:,} trials of each "
        f"condition and {settings['steps']:,} steps (the paper has 50, 100 and 10,000). The "
        "metrics see every 10th sample, "
        + ("and each was tuned on other systems." if settings["tune"] else "with no tuning.")
    )


def _trajectories(systems: Sequence[System]) -> Figure:
    """Above, single trials and their averages; below, what is left without the averages."""
    above, below = [], []
    for system in systems:
        trials = np.array(system.trials)[:, :100]
        trials = trials.reshape(2, -1, *trials.shape[1:])
        averages = trials.mean(axis=1, keepdims=True)
        time = np.broadcast_to(np.arange(trials.shape[2]) / (system.rate or 1), trials.shape[:3])
        left = np.stack([time, (trials - averages)[..., 0]], axis=-1)
        names = list(enumerate(dict.fromkeys(system.conditions or ())))
        series = [Series(name, _joined(trials[i, :8]), "faint") for i, name in names]
        series += [Series(name, averages[i, 0], "line") for i, name in names]
        above.append(Plot(f"{system.group}: trials and averages", series, ("x", "y")))
        series = [Series(name, _joined(left[i, :8]), "line", width=1) for i, name in names]
        below.append(Plot(f"{system.group}: less the average", series, ("Time (s)", "x")))
    caption = (
        "The averages are the same by construction. What is left grows and then dies away in the "
        "bistable system, drifts on the line, and stays small at the point."
    )
    return Figure("Trajectories", caption, above + below)


def _joined(trials: Floats) -> Floats:
    """One line with a break after each trial."""
    return np.pad(trials, ((0, 0), (0, 1), (0, 0)), constant_values=np.nan).reshape(-1, 2)


STUDY = Study(
    "Decision attractors",
    "Does a metric tell three attractors apart when their average responses are the same?",
    "Zhang et al. 2025, section 4.3, after Ostrow et al. 2023",
    _SETTINGS,
    _compute,
    quick={"systems": 5, "tune": False},
    full={**_FULL, "paper_settings": True},
)
