"""Where a system's trials lie in time, and which of their steps a span of time covers."""

import math
import numbers
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from koopcore._errors import DataError
from koopcore.typing import Floats, Ints

Piece = tuple[int, int, int]
"""A trial, its first step, and the step after its last."""


class Event(NamedTuple):
    onset: float
    """In seconds, or in samples if the rate is unknown."""
    label: str


@dataclass(frozen=True)
class Times:
    starts: Floats
    lengths: Ints
    rate: float
    """1 if it is unknown, so that times count samples."""

    @property
    def ends(self) -> Floats:
        return np.asarray(self.starts + self.lengths / self.rate)

    @property
    def in_turn(self) -> bool:
        """Whether the trials follow one another, as opposed to sharing their times."""
        return bool(np.all(self.starts[1:] >= self.ends[:-1] - 0.5 / self.rate))

    def steps(self, time: float) -> Ints:
        """Each trial's step that is nearest to this time. It may lie outside the trial."""
        time = time if time in (-math.inf, math.inf) else seconds(time)
        return np.floor(np.clip((time - self.starts) * self.rate, -1e15, 1e15) + 0.5).astype(int)

    def within(self, start: float | None, stop: float | None) -> list[Piece]:
        """What each trial has from `start` up to `stop`. None is its own start or end."""
        firsts = self.steps(-math.inf if start is None else start).clip(0)
        stops = np.minimum(self.steps(math.inf if stop is None else stop), self.lengths)
        return [(int(n), int(firsts[n]), int(stops[n])) for n in np.flatnonzero(firsts < stops)]

    def spanned(self, onsets: Sequence[float]) -> NDArray[np.bool_]:
        """Which of these times lie in some trial."""
        order, half = np.argsort(self.starts), 0.5 / self.rate
        reach = np.r_[-np.inf, np.maximum.accumulate(self.ends[order])]
        begun = np.searchsorted(self.starts[order] - half, onsets, "right")
        return np.asarray(np.asarray(onsets) < reach[begun] - half)

    def around(
        self, events: Iterable[Event], start: float, stop: float, bad: NDArray[np.bool_]
    ) -> tuple[list[tuple[Piece, str]], int]:
        """The labelled epoch of each event in each trial that spans it, and how many are dropped.

        One is dropped if it crosses an end of its trial, or holds a `bad` step.
        """
        offset, end = (math.floor(seconds(own) * self.rate + 0.5) for own in (start, stop))
        if end - offset < 2:
            raise DataError(
                f"An epoch from {start:g} to {stop:g} has fewer than two samples. Give a start and "
                "a later stop, in seconds from the event."
            )
        offset, end = (max(min(own, 10**15), -(10**15)) for own in (offset, end))
        zeros, flaws = np.cumsum(self.lengths) - self.lengths, np.r_[0, np.cumsum(bad)]
        found, dropped = [], 0
        for onset, label in events:
            steps = self.steps(onset)
            trials = np.flatnonzero((steps >= 0) & (steps < self.lengths)).tolist()
            dropped += not trials
            for trial in trials:
                first, last = int(steps[trial]) + offset, int(steps[trial]) + end
                inside = first >= 0 and last <= self.lengths[trial]
                if inside and flaws[zeros[trial] + first] == flaws[zeros[trial] + last]:
                    found.append(((trial, first, last), label))
                else:
                    dropped += 1
        return sorted(found), dropped


def seconds(time: Any) -> float:
    if not isinstance(time, numbers.Real) or not math.isfinite(time):
        raise DataError(f"A time is {time!r}. Give a number of seconds.")
    return float(time)


def span_words(start: float | None, stop: float | None) -> str:
    ends = (("from", start), ("up to" if start is None else "to", stop))
    return " ".join(f"{word} {end:g}" for word, end in ends if end is not None)


def checked_events(events: Any) -> tuple[Event, ...]:
    try:
        pairs = [(onset, label) for onset, label in (() if events is None else events)]
    except (TypeError, ValueError):
        raise DataError("Give the events as a list of (onset in seconds, label).") from None
    return tuple(sorted(Event(seconds(onset), event_label(label)) for onset, label in pairs))


def event_label(label: object) -> str:
    """A trigger's code reads the same as 3 and as 3.0."""
    return f"{label:.10g}" if isinstance(label, float | np.floating) else str(label)
