"""Turns trigger channels, and a table's columns of markers, into events."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from koopcore._errors import listed
from koopcore._labels import label_text
from koopcore._system import System
from koopcore._times import Event, event_label
from koopcore.io._reading import Reading
from koopcore.typing import Ints

TRIGGER = re.compile(
    r"(status|trig(ger)?s?|stim?[ _]?\d+|stim|(event ?)?markers?|events?)\W*", re.IGNORECASE
)
_MARKERS = re.compile(
    r"(sti(?=[ _]?\d)|trig(ger)?|stim(ulus)?|(event[ _]?)?marker|event|annotation)s?"
    r"[ _.]?(\d+|channel|code|id|type|label|name)?",
    re.IGNORECASE,
)
_MOST_LEVELS = 256  # of a trigger; a channel with more is a signal, whatever it is called
_Values = NDArray[Any]


def onsets(values: _Values) -> Ints:
    """Wherever a trigger changes to other than its rest. Text is at rest where it is empty."""
    if values.dtype == object:
        texts = {cell: label_text(cell) not in (None, "0") for cell in set(values.tolist())}
        active = np.array([texts[cell] for cell in values.tolist()])
    else:
        levels, counts = np.unique(values, return_counts=True)
        known = np.isfinite(values)
        rest = 0 if 0 in levels or not known.all() else levels[counts.argmax()]
        active = known & (values != rest)
    # A code that is already on at the first sample began at some time before.
    first = len(values) > 1 and values[0] != values[1]
    return np.flatnonzero(active & np.r_[first, values[1:] != values[:-1]])


def steps_of(values: _Values, rate: float) -> list[Event]:
    return [Event(step / rate, event_label(values[step])) for step in onsets(values).tolist()]


def holds_markers(name: str, values: _Values, may_label: bool) -> bool:
    """Whether a table's column is a trigger by its name, or holds a few marks among empty cells."""
    named = bool(_MARKERS.fullmatch(name))
    if values.dtype == object:
        return named or 0 < np.mean(values != "") < 0.1
    if values.dtype.kind != "f" or not (named or (may_label and np.mean(np.isnan(values)) > 0.9)):
        return False
    levels = np.unique(values[np.isfinite(values)])
    codes = len(levels) <= _MOST_LEVELS and bool(np.all(levels % 1 == 0))
    return codes and 5 * len(onsets(values)) < len(values)


def with_events(system: System, by_trial: Sequence[Sequence[Event]]) -> System:
    """Adds events whose onsets count from the start of their trial.

    Trials that share their times would share all events, so they are put one after another.
    Those of known conditions are aligned on purpose, and keep only the events that all have.
    """
    times = system.times
    starts, overlap = times.starts, not times.in_turn
    alike = not np.ptp(starts) and all(own == by_trial[0] for own in by_trial)
    if overlap and system.conditions:
        by_trial = [list(set(by_trial[0]).intersection(*by_trial))] * len(by_trial)
    elif overlap and not alike and any(by_trial):
        starts = starts[0] + (np.cumsum(times.lengths) - times.lengths) / times.rate
    events = [
        Event(start + onset, label)
        for start, own in zip(starts.tolist(), by_trial, strict=True)
        for onset, label in own
    ]
    return system.replace(starts=starts, events=[*system.events, *dict.fromkeys(events)])


def without_triggers(system: System, reading: Reading) -> System:
    kinds = system.kinds or [""] * len(system.channels)
    found = [
        index
        for index, (name, kind) in enumerate(zip(system.channels, kinds, strict=True))
        if kind == "trigger"
        or (TRIGGER.fullmatch(name) and len(np.unique(system.samples[:, index])) <= _MOST_LEVELS)
    ]
    if len(found) in (0, len(kinds)):
        return system
    # Systems such as Elekta's give each bit a channel, and their sum another.
    sums = [index for index in found if system.channels[index] in ("STI101", "STI 014")]
    events = [
        [own for index in sums[:1] or found for own in steps_of(trial[:, index], system.rate or 1)]
        for trial in system.trials
    ]
    names = [system.channels[index] for index in found]
    reading.notes.append(f"Read as events, and not as signals: {listed(names, 8)}.")
    return with_events(system.pick([i for i in range(len(kinds)) if i not in found]), events)
