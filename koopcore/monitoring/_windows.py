"""Where the windows of a timeline lie, in the recording's own time."""

import math
import numbers
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from koopcore._errors import DataError, ResourceError, SettingsError
from koopcore._prepare import check_values
from koopcore._system import System
from koopcore.typing import Floats, Ints

MOST_WINDOWS = 10_000
_LEAST_STEPS = 4

Piece = tuple[int, int, int]
"""A trial, its first step, and the step after the last."""


@dataclass(frozen=True, eq=False)
class Clock:
    """A system's trials on one axis of steps. Trials that share a time are repeats of it."""

    system: System
    firsts: Ints
    stops: Ints
    origin: float

    @classmethod
    def of(cls, system: System) -> "Clock":
        starts = np.array(system.starts or [0.0] * len(system.lengths))
        firsts = np.round((starts - starts.min()) * (system.rate or 1.0)).astype(np.intp)
        return cls(system, firsts, firsts + system.lengths, float(starts.min()))

    @property
    def unit(self) -> str:
        return "s" if self.system.rate else "samples"

    @property
    def spans(self) -> list[tuple[int, int]]:
        """The stretches that have no gap. Trials that only touch, or nearly so, stay apart."""
        found: list[tuple[int, int]] = []
        for first, stop in sorted(zip(self.firsts.tolist(), self.stops.tolist(), strict=True)):
            if found and first < found[-1][1] - 1:
                found[-1] = found[-1][0], max(stop, found[-1][1])
            else:
                found.append((first, stop))
        return found

    def time(self, steps: NDArray[Any]) -> Floats:
        return np.asarray(self.origin + steps / (self.system.rate or 1.0))

    def steps(self, name: str, value: object, least: int) -> int:
        if isinstance(value, bool) or not isinstance(value, numbers.Real) or not float(value) > 0:
            raise SettingsError(f"{name} is {value!r}. Give a positive number, in {self.unit}.")
        count = round(min(float(value) * (self.system.rate or 1.0), 1e15))
        if count < least:
            why = "" if self.system.rate else " The rate is unknown, so it counts samples."
            raise SettingsError(
                f"{name} is {float(value):g} {self.unit}, which is too short. Give at least "
                f"{least / (self.system.rate or 1.0):g}.{why}"
            )
        return count

    def within(self, start: float, stop: float) -> list[Piece]:
        """What each trial holds of the time from `start` up to `stop`."""
        ends = (np.array([start, stop]) - self.origin) * (self.system.rate or 1.0)
        low, high = np.clip(np.round(ends)[:, None], self.firsts, self.stops) - self.firsts
        return [(n, int(low[n]), int(high[n])) for n in np.flatnonzero(low < high).tolist()]


@dataclass(frozen=True, eq=False)
class Windows:
    """Those that can be analysed, in order. Sizes are in steps."""

    clock: Clock
    size: int
    stride: int
    firsts: Ints
    pieces: list[list[Piece]]
    missing: int
    """How many were left out for missing values."""
    flat: int

    @classmethod
    def of(cls, clock: Clock, size: int, stride: int) -> "Windows":
        system, rate = clock.system, clock.system.rate or 1.0
        ranges = [range(first, stop - size + 1, stride) for first, stop in clock.spans]
        if (count := sum(map(len, ranges))) > MOST_WINDOWS:
            raise ResourceError(
                f"That makes {count:,} windows, and the limit is {MOST_WINDOWS:,}. Give a step of "
                f"at least {math.ceil(stride * count / MOST_WINDOWS + 1) / rate:g} {clock.unit}, "
                "or crop the recording."
            )
        if size > max(system.lengths):
            raise DataError(
                f"The length is {size / rate:g} {clock.unit}, and the longest trial lasts "
                f"{max(system.lengths) / rate:g}. Give a shorter length."
            )
        faults = [_faults(trial, size) for trial in system.trials]
        firsts, pieces, worst = [], [], []
        for first in (first for own in ranges for first in own):
            covering = np.flatnonzero((clock.firsts <= first) & (clock.stops >= first + size))
            places = {n: first - int(clock.firsts[n]) for n in covering.tolist()}
            if good := [(n, at, at + size) for n, at in places.items() if not faults[n][at]]:
                firsts.append(first)
                pieces.append(good)
            elif places:
                worst.append(max(faults[n][at] for n, at in places.items()))
        if not pieces:
            check_values(system)
            raise DataError("It is flat in every window. Give a longer length.")
        return cls(clock, size, stride, np.array(firsts), pieces, worst.count(2), worst.count(1))

    def __len__(self) -> int:
        return len(self.firsts)

    def systems(self, indices: Sequence[int] | None = None) -> Iterator[System]:
        bare = self.clock.system.replace(events=())
        return (bare.cut(self.pieces[i]) for i in indices or range(len(self)))


def sizes(
    clock: Clock, length: float | None, step: float | None, frame: int, cycle: float
) -> tuple[int, int]:
    """The length and the step, in steps. Those not given suit the recording's time scale."""
    rate, spans = clock.system.rate or 1.0, [stop - first for first, stop in clock.spans]
    total, lengths = sum(spans), np.sort(clock.system.lengths)
    if length is None:
        # Enough frames for a fit, then enough windows for a test, then more frames.
        least = max(3, 6 * total / lengths.sum()) * frame
        wanted = max(
            least, min(2 * cycle, total / 9), min(total / 24, max(64 * frame, total / 100))
        )
        typical = lengths[np.searchsorted(np.cumsum(lengths), lengths.sum() / 4)]
        size = max(min(_round(wanted, rate), int(typical), total // 2), _LEAST_STEPS)
    else:
        size = clock.steps("length", length, _LEAST_STEPS)
    if step is not None:
        return size, clock.steps("step", step, 1)
    stride = max(1, size // (4 if total <= 32 * size else 2))
    return size, max(stride, -(-total // (MOST_WINDOWS // 4)))


def _round(steps: float, rate: float) -> int:
    """The nearest that lasts a round time."""
    decade = 10.0 ** math.floor(math.log10(steps / rate))
    options = np.array([1, 1.2, 1.6, 2, 3, 4, 6, 8, 10]) * decade * rate
    return round(float(options[np.abs(np.log(options / steps)).argmin()]))


def _faults(trial: Floats, size: int) -> Ints:
    """For the window at each step: 2 if values are missing, 1 if half of it is flat, else 0."""

    def holds(marks: Any, run: int) -> Ints:
        counts = np.r_[0, np.cumsum(marks)]
        return np.asarray(counts[run:] - counts[: max(len(counts) - run, 0)])

    if len(trial) < size:
        return np.zeros(0, np.int8)
    half = size // 2
    still = holds((trial[1:] == trial[:-1]).all(axis=1), half) == half
    missing = holds(~np.isfinite(trial).all(axis=1), size) > 0
    return np.where(missing, 2, holds(still, size - half) > 0).astype(np.int8)
