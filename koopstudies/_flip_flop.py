"""RNNs, LSTMs and GRUs on the 3-bit flip-flop task (Zhang et al. 2025, section 4.3 and C.4)."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from koopcore import METHODS, SETTINGS, Comparison, DataError, Setting, System, table
from koopcore.analysis import silhouettes
from koopcore.evidence import group_test
from koopcore.simulate import SEED, flip_flop
from koopcore.simulate.flip_flop import ARCHITECTURES, FADING, FLIP_FLOP, UNTRAINED
from koopcore.typing import Floats, Settings
from koopstudies import _flip_flop_networks as recorded, _metrics as metrics
from koopstudies._flip_flop_networks import Network
from koopstudies._metrics import Score
from koopstudies._outcome import (
    NOT_REPRODUCED,
    REPRODUCED,
    UNDECIDED,
    Claim,
    Exhibit,
    Figure,
    Outcome,
    Plot,
    Series,
    Table,
    Verdict,
)
from koopstudies._study import WEIGHTED, Context, Study

_NEAR_ZERO = 0.1
_SEPARATE = 0.5
_DECISIVE = 15
"""With fewer trained networks, the draw moves a silhouette across its threshold."""
_RANKS = (3, 5, 10, 20, 40)
_CONTROLS = {FADING: "Against another task", UNTRAINED: "Against untrained"}
_RATES = (
    "The tanh RNNs were trained at a learning rate of 0.002. At the paper's 0.01, which the LSTMs "
    "and GRUs have, one of 256 units did not learn."
)


@dataclass(frozen=True, eq=False)
class _Draw:
    """The networks and inputs that one seed picks."""

    everything: list[Network]
    missed: list[str]
    networks: list[Network]
    inputs: Floats

    def systems(self, *tasks: str) -> list[System]:
        return [n.system(self.inputs) for n in self.networks if not tasks or n.task in tasks]


@dataclass(frozen=True, eq=False)
class _Split:
    """One metric on the architectures, and on the flip-flop networks against each control."""

    whole: Comparison
    architectures: Score
    controls: dict[str, float]

    @classmethod
    def of(cls, whole: Comparison, networks: Sequence[Network]) -> "_Split":
        tasks = np.array([network.task for network in networks])
        controls = {}
        for control in (task for task in _CONTROLS if task in tasks):
            rows = np.flatnonzero(np.isin(tasks, [FLIP_FLOP, control]))
            distances = whole.distances[np.ix_(rows, rows)]
            controls[control] = metrics.silhouette(distances, tasks[rows].tolist())
        return cls(whole, Score.of(_first(whole, int(np.sum(tasks == FLIP_FLOP)))), controls)

    @property
    def evidence(self) -> str:
        words = {FADING: "networks trained on another task", UNTRAINED: "untrained networks"}
        against = [f"{value:.2f} against {words[task]}" for task, value in self.controls.items()]
        score = self.architectures
        head = f"{score.rooted:.2f} between architectures ({score.squared:.2f} squared)"
        return ", ".join([head, *against])

    @property
    def sentence(self) -> str:
        own, least = self.architectures.rooted, min(self.controls.values(), default=None)
        finding = "look alike" if abs(own) <= _NEAR_ZERO else "differ in part"
        finding = "lie apart" if own >= _SEPARATE else finding
        against = "" if least is None else f", against {least:.2f} or more from the controls"
        return (
            f"To weighted KoopSTD the architectures {finding}, with a silhouette of "
            f"{own:z.2f} between them{against}."
        )


def scores(settings: Settings, context: Context) -> dict[str, Score]:
    """The flip-flop row of Table 1, at the study's one setting and with no tuning."""
    return metrics.score(_draw(settings, context).systems(FLIP_FLOP), [_shared(settings)], context)


def compute(settings: Settings, context: Context) -> Outcome:
    draw, shared = _draw(settings, context), _shared(settings)
    systems = draw.systems()

    def split(method: str, **changes: int) -> _Split:
        own = metrics.settings_for(method, shared | changes)
        return _Split.of(context.compare(systems, method, own), draw.networks)

    splits = {method: split(method) for method in metrics.METRICS}
    ours = splits[WEIGHTED]
    by_rank = {
        rank: ours if rank == settings["rank"] else split(WEIGHTED, rank=rank)
        for rank in sorted({*_RANKS, settings["rank"]})
    }
    found = {method: own.architectures for method, own in splits.items()}
    trained = [network for network in draw.networks if network.task == FLIP_FLOP]
    examples = list({network.architecture: network for network in trained[::-1]}.values())[::-1]
    test = group_test(ours.architectures.comparison, seed=settings["seed"])
    return Outcome(
        ours.sentence,
        f"{len(trained)} trained networks and {len(systems) - len(trained)} controls, of "
        f"{trained[0].units} units, on the same {len(draw.inputs)} trials of {flip_flop.STEPS} "
        "steps. The paper has 60 networks of 256 units, and no control.",
        _claims(splits, draw.everything),
        [
            metrics.score_table(found, metrics.PUBLISHED["flip-flop"]),
            _table(
                "Controls",
                {"Metric": [METHODS[method].title for method in splits]},
                list(splits.values()),
                "A useless metric also scores near 0 between architectures. A useful one must "
                "score high against the controls, which get the same inputs.",
            ),
            _table("Rank", {"Rank": list(by_rank)}, list(by_rank.values()), "Weighted KoopSTD."),
            recorded.training_table(draw.everything, draw.missed),
        ],
        [
            _leading_figure(ours, by_rank, draw.networks),
            recorded.cube_figure(examples, np.random.default_rng(settings["seed"])),
            recorded.task_figure(examples[0], draw.inputs),
            metrics.mds_figure(found, "The trained networks. Here, mixed colours are the aim."),
        ],
        [
            Exhibit(title, description, own, WEIGHTED, shared)
            for title, description, own in (
                ("Flip-flop networks", "Grouped by architecture.", systems[: len(trained)]),
                ("Flip-flop networks and controls", "Grouped by task.", _by_task(systems, draw)),
            )
        ],
        [
            "A silhouette near 0 does not mean that the architectures are the same: under "
            f"weighted KoopSTD they account for {test.effect_size:.0%} of the squared distances "
            f"(p = {test.p_value:.3f}, by shuffling networks).",
            *_control_notes(ours, draw.networks),
            *([] if settings["recording"] else [_RATES]),
            "The other task is to output a trace of the pulses that fades by a fifth each step.",
            *dict.fromkeys(warning for own in splits.values() for warning in own.whole.warnings),
        ],
    )


def _shared(settings: Settings) -> dict[str, int]:
    return {"window": settings["window"], "rank": settings["rank"]}


def _draw(settings: Settings, context: Context) -> _Draw:
    path = Path(settings["recording"] or context.samples).expanduser()
    everything, missed = recorded.read(path)
    rng = np.random.default_rng(settings["seed"])
    inputs = flip_flop.pulses(rng, settings["trials"])
    networks, sizes = [], []
    for task in flip_flop.TASKS:  # the flip-flop networks come first
        for architecture in ARCHITECTURES:
            own = recorded.of_kind(everything, architecture, task)
            count = settings["networks" if task == FLIP_FLOP else "controls"]
            networks += [own[i] for i in sorted(rng.permutation(len(own))[:count])]
            sizes += [len(own)] if task == FLIP_FLOP else []
    if sorted(sizes)[-2] < 2:
        raise DataError(
            f"{path}: The study needs two trained networks of each of two architectures. Record "
            "more, with: koopscope record flip-flop --networks 20 --out DIR"
        )
    return _Draw(everything, missed, networks, inputs)


def _first(whole: Comparison, count: int) -> Comparison:
    return replace(
        whole,
        distances=whole.distances[:count, :count],
        names=whole.names[:count],
        groups=whole.groups[:count],
        subjects=whole.subjects[:count],
        indices=whole.indices[:count],
        spectra=whole.spectra[:count],
        column_names=whole.column_names[:count],
    )


def _by_task(systems: Sequence[System], draw: _Draw) -> list[System]:
    return [s.replace(group=n.task) for s, n in zip(systems, draw.networks, strict=True)]


def _claims(splits: Mapping[str, _Split], networks: Sequence[Network]) -> list[Claim]:
    shape, claims = splits["procrustes"].architectures, []

    def verdict(holds: bool) -> Verdict:
        if len(shape.comparison.names) < _DECISIVE:
            return UNDECIDED
        return REPRODUCED if holds else NOT_REPRODUCED

    for method in (WEIGHTED, "koopstd"):
        own = splits[method]
        fails = abs(own.architectures.rooted) > _NEAR_ZERO or any(
            value < _SEPARATE for value in own.controls.values()
        )
        claims.append(
            Claim(
                f"{METHODS[method].title}, finds the same dynamics in all three architectures "
                "(published for Algorithm 1: −0.04).",
                verdict(not fails) if fails or own.controls else UNDECIDED,
                f"The silhouette is {own.evidence}. It must be within {_NEAR_ZERO} of 0 between "
                f"architectures, and at least {_SEPARATE} against each control.",
            )
        )
    trained = [network for network in networks if network.task == FLIP_FLOP]
    cubes = sum(network.has_cube for network in trained)
    return [
        *claims,
        Claim(
            "Procrustes separates the architectures by their geometry (published: 0.98).",
            verdict(shape.rooted >= _SEPARATE),
            f"The silhouette is {shape.rooted:.2f} ({shape.squared:.2f} squared). It must be at "
            f"least {_SEPARATE}.",
        ),
        Claim(
            "Every architecture solves the task with eight stable fixed points.",
            REPRODUCED if cubes >= 0.9 * len(trained) else NOT_REPRODUCED,
            f"In {cubes} of the {len(trained)} recorded networks the search finds exactly eight, "
            "one for each pattern of bits. It must do so in nine in ten.",
        ),
    ]


def _control_notes(ours: _Split, networks: Sequence[Network]) -> list[str]:
    """A mean silhouette leans on the larger group, so say how the controls fare themselves."""
    is_control = np.array([network.task != FLIP_FLOP for network in networks])
    own = silhouettes(ours.whole.distances, [str(flag) for flag in is_control])
    if own is None:
        return []
    nearest = (ours.whole.distances + np.diag(np.full(len(own), np.inf))).argmin(axis=1)
    agreeing = np.sum(is_control[nearest] == is_control)
    return [
        "A silhouette against a control is a mean over networks, so it leans on the larger group. "
        f"Under weighted KoopSTD the flip-flop networks score {own[~is_control].mean():.2f} and "
        f"the pooled controls {own[is_control].mean():.2f}; {agreeing} of the {len(own)} networks "
        "have their nearest neighbour on their own side."
    ]


def _columns(splits: Sequence[_Split]) -> dict[str, list[float]]:
    return {"Between architectures": [own.architectures.rooted for own in splits]} | {
        _CONTROLS[task]: [own.controls[task] for own in splits] for task in splits[0].controls
    }


def _table(
    title: str, labels: Mapping[str, Sequence[str | int]], splits: Sequence[_Split], caption: str
) -> Table:
    return Table(title, {**labels, **_columns(splits)}, f"Rooted silhouettes. {caption}")


def _leading_figure(
    ours: _Split, by_rank: Mapping[int, _Split], networks: Sequence[Network]
) -> Figure:
    groups = tuple(n.architecture if n.task == FLIP_FLOP else n.task for n in networks)
    lines = [
        Series(name, np.c_[list(by_rank), values], "line+markers")
        for name, values in _columns(list(by_rank.values())).items()
    ]
    return Figure(
        "Architectures and controls",
        "Weighted KoopSTD. Networks that solve the same task should lie together, whatever "
        "their architecture, and apart from the controls. More modes bring in more of what is "
        "particular to an architecture.",
        [
            metrics.mds_plot("All networks", replace(ours.whole, groups=groups)),
            Plot("Dependence on rank", lines, ("Rank", "Silhouette")),
        ],
        columns=2,
    )


# fmt: off
STUDY = Study(
    "Flip-flop networks",
    "Do RNNs, LSTMs and GRUs that solve the same memory task have the same dynamics?",
    "Zhang et al. (2025), section 4.3 and appendix C.4",
    table(
        Setting("networks", "Networks", int, 10,
                "Trained networks of each architecture, as far as the recording has them.",
                low=2, high=1000, slider=20),
        Setting("controls", "Controls", int, 3,
                "Networks of each architecture in each control.", low=0, high=1000, slider=5),
        Setting("trials", "Trials", int, 8,
                "Trials of 125 steps, the same for every network.", low=1, high=256, slider=32),
        replace(SETTINGS["window"], default=10, high=100, slider=100, when=None),
        replace(SETTINGS["rank"], default=10, high=100, slider=40),
        Setting("recording", "Recording", str, None,
                "The folder that koopscope record flip-flop wrote. By default, the shipped one."),
        SEED,
    ),
    compute,
    quick={"networks": 3, "controls": 1, "trials": 3},
    full={"networks": 20, "controls": 5},
    samples=(flip_flop.FILE,),
)
# fmt: on
