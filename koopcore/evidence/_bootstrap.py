"""An interval for one distance, by resampling trials or blocks."""

import math
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import stdtrit

from koopcore._embed import Embedding
from koopcore._errors import DataError
from koopcore._methods import DEFAULT_METHOD, METHODS
from koopcore._result import Result, Table, columns
from koopcore._settings import Setting
from koopcore._system import System
from koopcore.evidence._groups import SHUFFLING
from koopcore.evidence._halves import by_condition
from koopcore.evidence._refit import Refit
from koopcore.typing import Floats, Ints, Progress, Settings

RESAMPLES = Setting(
    "resamples", "Resamples", int, 200, "Each fits both systems again.", low=40, high=100_000
)
_ENOUGH_TRIALS = 8  # to resample them whole
_ENOUGH_REPEATS = 4  # of every condition, to resample within conditions
_LEAST_BLOCKS, _MOST_BLOCKS = 5, 50


@dataclass(frozen=True, eq=False)
class Interval(Result):
    """The result of `distance_interval`.

    Attributes:
        names: The two systems.
        distance: As `compare` gives it.
        low: The lower end of a 95% interval for the mean distance between recordings of this
            length, which includes their noise.
        high: The upper end.
        samples: The distance in each resample.
        resampled: What was resampled in each system, such as "16 blocks".
    """

    names: tuple[str, str]
    distance: float
    low: float
    high: float
    samples: Floats = field(repr=False)
    resampled: tuple[str, str]
    warnings = ()

    @property
    def sentence(self) -> str:
        return (
            f"{self.names[0]} and {self.names[1]} lie {self.distance:.3g} apart, and repeated "
            f"recordings of this length would plausibly average {self.low:.2g} to {self.high:.2g} "
            "(95% interval); noise is part of that, so a range above 0 does not by itself show "
            "that they differ."
        )

    @property
    def title(self) -> str:
        return f"Interval for the distance between {self.names[0]} and {self.names[1]}"

    @property
    def table(self) -> Table:
        row = (*self.names, self.distance, self.low, self.high)
        return columns(("First", "Second", "Distance", "From", "To"), [row])

    @property
    def prose(self) -> str:
        blocks = any(pieces.endswith("blocks") for pieces in self.resampled)
        return (
            "The 95% interval is the distance plus or minus Student's t times its standard error, "
            f"from {len(self.samples):,} bootstrap resamples (Efron 1979) of the "
            f"{self.resampled[0]} of one system and the {self.resampled[1]} of the other."
            + " The blocks are fixed and share no frame, like the subseries of Carlstein 1986."
            * blocks
            + " It is for the mean distance between recordings of this length."
        )


def distance_interval(
    first: Any,
    second: Any,
    method: str = DEFAULT_METHOD,
    *,
    resamples: int = 200,
    seed: int = 0,
    progress: Progress | None = None,
    **settings: Any,
) -> Interval:
    """A bootstrap interval for the distance between two systems.

    A system with at least eight trials has its trials resampled. Any other is cut into blocks.

    Raises:
        KoopscopeError: As `compare` does, and if a system is too short for five blocks.
    """
    resamples, seed = RESAMPLES.check(resamples), SHUFFLING["seed"].check(seed)
    return interval_of(Refit.of([first, second], method, settings, progress), 0, 1, resamples, seed)


def interval_of(refit: Refit, row: int, column: int, resamples: int, seed: int) -> Interval:
    first, second = (
        _Pieces.of(refit.prepared(i), refit.comparison.settings) for i in (row, column)
    )
    paired = refit.method.must_match is not None
    if paired and first.system.lengths != second.system.lengths:
        raise DataError(
            f"{refit.method.title} compares sample with sample, so both systems must be resampled "
            "alike, but their lengths differ. Cut them to one length, or use a spectral method."
        )
    rng, samples = np.random.default_rng(seed), np.empty(resamples)
    for index in range(resamples):
        refit.report("Resampling", index, resamples)
        picks = first.draw(rng)
        others = picks if paired else second.draw(rng)
        samples[index] = refit.between(first.joined(picks), second.joined(others))
    distance = float(refit.comparison.distances[row, column])
    # Resampling adds noise, and noise lengthens distances. So the resamples lie too high for their
    # percentiles to serve, and only their spread is used.
    reach = float(
        stdtrit(min(len(first.pieces), len(second.pieces)) - 1, 0.975) * samples.std(ddof=1)
    )
    low, high = max(distance - reach, 0.0), distance + reach
    names = first.system.name, second.system.name
    return Interval(names, distance, low, high, samples, (first.description, second.description))


@dataclass(frozen=True)
class _Pieces:
    """The trials or blocks of one system. In a resample each is a trial, so no join is fitted."""

    system: System
    pieces: list[tuple[int, int, int]]
    strata: list[list[int]]
    description: str

    @classmethod
    def of(cls, system: System, settings: Settings) -> "_Pieces":
        span, step = _frame(system, settings)
        trials = system.trials
        usable = [index for index, trial in enumerate(trials) if len(trial) >= span]
        if len(usable) >= _ENOUGH_TRIALS:
            strata = list(by_condition(system).values())
            if min(map(len, strata)) < _ENOUGH_REPEATS:
                strata = [list(range(len(trials)))]
            return cls(
                system,
                [(n, 0, len(t)) for n, t in enumerate(trials)],
                strata,
                f"{len(trials):,} trials",
            )
        places = [np.c_[np.full(len(trials[n]), n), np.arange(len(trials[n]))] for n in usable]
        blocks = [(own[0, 0], own[0, 1], own[-1, 1] + 1) for own in blocks_of(places, span, step)]
        if len(blocks) < _LEAST_BLOCKS:
            raise DataError(
                f"{system.name}: It is too short to cut into {_LEAST_BLOCKS} blocks for "
                "resampling. Shorten the window, delays or segment, or give longer recordings."
            )
        return cls(system, blocks, [list(range(len(blocks)))], f"{len(blocks)} blocks")

    def draw(self, rng: np.random.Generator) -> Ints:
        return np.concatenate([rng.choice(members, len(members)) for members in self.strata])

    def joined(self, picks: Ints) -> System:
        return self.system.cut([self.pieces[pick] for pick in picks], conditions=None)


def blocks_of(trials: list[NDArray[Any]], span: int, step: int) -> list[NDArray[Any]]:
    """Stretches that overlap just so far that every frame lies in exactly one of them.

    Both their number and their length grow as the square root of the recording's length.
    """
    counts = [(len(trial) - span) // step + 1 for trial in trials]
    wanted = min(max(_ENOUGH_TRIALS, math.sqrt(sum(counts) * step) / 2), _MOST_BLOCKS)
    size = max(sum(counts) / wanted, math.ceil(span / 2 / step))
    blocks = []
    for trial, count in zip(trials, counts, strict=True):
        edges = np.linspace(0, count, max(1, round(count / size)) + 1).round().astype(int)
        blocks += [trial[a * step : (b - 1) * step + span] for a, b in pairwise(edges)]
    return blocks


def _frame(system: System, settings: Settings) -> tuple[int, int]:
    """The samples that the method needs in one piece, and the step from one piece to the next."""
    if METHODS[settings["method"]].spectral:
        embedding = Embedding.from_settings(settings)
        return embedding.span + embedding.hop, embedding.hop
    if "segment" not in settings and not METHODS[settings["method"]].must_match:
        return min(8, max(system.lengths)), min(8, max(system.lengths))
    span = min(settings.get("segment", 1), max(system.lengths))
    return span, -(-span // 2)
