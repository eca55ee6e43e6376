"""One dynamical system: its trials, what the experiment knows of them, and its variants."""

import copy
import hashlib
import math
import warnings
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from koopcore._described import checked_grid, checked_labels, checked_rate, one_each, paired
from koopcore._errors import DataError, Notice, ReadWarning, listed
from koopcore._labels import label_text, one_spelling
from koopcore._times import Event, Piece, Times, checked_events, event_label, seconds, span_words
from koopcore._trials import as_counts, as_trials

UNNAMED = "system"
SPIKES = "spikes"
"""The kind of a channel that counts spikes."""
_PER_CHANNEL = ("channels", "units", "kinds")
_PER_TRIAL = ("conditions", "starts")
_LAYOUT = ("grid", "iq")
DESCRIPTION = (
    *("rate", "name", "group", "subject", "labels", "events"),
    *(_PER_CHANNEL + _PER_TRIAL + _LAYOUT),
)
"""All that a system holds besides its samples and its inputs."""


@dataclass(frozen=True, eq=False, init=False, repr=False)
class System:
    """Recordings of one system. The data are copied and cannot be changed afterwards.

    Missing values are accepted here, so that a recording can be loaded and looked at. They are
    reported when it is analysed.

    Args:
        data: (time,), (time, channels), (trials, time, channels), or a list of (time, channels)
            arrays that may differ in length. An array whose values plainly show another order is
            refused; a list of trials, or an array with named channels, is taken as it is.
            MNE's Raw and Epochs, and a pandas table with time as its index or in a column, are
            read as their files are, with their rate and events; other arguments override those.
        rate: Samples per second, if known.
        name: Shown in results and messages.
        group: The class or condition that the system belongs to. Case and stray spaces do not
            count, and NA, n/a or NaN means none.
        subject: Who or what was recorded.
        channels: A name for each channel.
        conditions: A label for each trial; `subtract_average` works within each label.
        labels: Anything else that is known, as text or numbers by name.
        events: (onset in seconds, label). An event belongs to each trial that spans its onset.
        starts: The second at which each trial starts. By default all start at 0, as repeats do.
        inputs: What drove the system, laid out like `data`, with channels of its own.
        units: Each channel's unit.
        kinds: What each channel measures, such as EEG or ECG.
        grid: (height, width), if the channels are the points of a picture, row by row.
        iq: Whether the channels are pairs of a real and an imaginary part, as complex data become.
    """

    samples: NDArray[Any]
    """All trials end to end: (time, channels)."""
    lengths: tuple[int, ...]
    rate: float | None
    name: str
    group: str | None
    subject: str | None
    labels: Mapping[str, str | float]
    events: tuple[Event, ...]
    channels: tuple[str, ...]
    units: tuple[str, ...] | None
    kinds: tuple[str, ...] | None
    conditions: tuple[str, ...] | None
    starts: tuple[float, ...] | None
    inputs: "System | None"
    grid: tuple[int, int] | None
    iq: bool
    _hashed: list[str]  # filled when needed, and shared with relabelled copies

    def __init__(
        self,
        data: Any,
        rate: float | None = None,
        name: str = UNNAMED,
        group: object = None,
        subject: object = None,
        *,
        channels: Sequence[object] | None = None,
        conditions: Sequence[object] | None = None,
        labels: Mapping[str, object] | None = None,
        events: Iterable[tuple[float, object]] = (),
        starts: Sequence[float] | None = None,
        inputs: Any = None,
        units: Sequence[object] | None = None,
        kinds: Sequence[object] | None = None,
        grid: Sequence[int] | None = None,
        iq: bool = False,
    ) -> None:
        passed = locals()
        given = {key: passed[key] for key in (*DESCRIPTION, "inputs")}
        if found := _recording(data, name, rate):
            usual = System.__init__.__kwdefaults__ or {}
            changes = {key: own for key, own in given.items() if own is not usual.get(key)}
            vars(self).update(vars(found.replace(**changes)))
        else:
            self._hold(data, name, own=True, stated=channels is not None)
            self._describe(given | {"iq": iq or self.iq})

    @classmethod
    def from_field(cls, frames: Any, rate: float | None = None, **labels: Any) -> "System":
        """(time, height, width), whose modes are then drawn as pictures."""
        if (array := np.asanyarray(frames)).ndim != 3 or not array.size:
            raise DataError(f"The frames have shape {array.shape}. Give (time, height, width).")
        return cls([array.reshape(len(array), -1)], rate, grid=array.shape[1:], **labels)

    @classmethod
    def from_spikes(
        cls,
        times_by_unit: Any,
        bin_width: float = 0.01,
        *,
        start: float | None = None,
        stop: float | None = None,
        **labels: Any,
    ) -> "System":
        """Spike counts in bins of this many seconds.

        `times_by_unit` is a list of each unit's spike times in seconds, or a dictionary by name.
        Unless `start` and `stop` are given, the bins run from 0, or an earlier spike, to the last.
        """
        named = isinstance(times_by_unit, Mapping)
        units = times_by_unit.values() if named else times_by_unit
        counts, first = as_counts(units, bin_width, start, stop)
        own = {"channels": list(times_by_unit) if named else None, "starts": [first]}
        own["kinds"] = [SPIKES] * counts.shape[1]
        return as_system(counts, stated=True).replace(rate=1 / bin_width, **own | labels)

    @property
    def counts_spikes(self) -> bool:
        return set(self.kinds or ()) == {SPIKES}

    @property
    def times(self) -> Times:
        starts = np.array(self.starts or [0.0] * len(self.lengths))
        return Times(starts, np.array(self.lengths), self.rate or 1.0)

    @property
    def trials(self) -> list[NDArray[Any]]:
        """Read-only (time, channels) arrays."""
        return np.split(self.samples, np.cumsum(self.lengths[:-1], dtype=np.intp))

    @property
    def digest(self) -> str:
        """The SHA-256 of the samples and their division into trials. Users' files hold it."""
        if not self._hashed:
            layout = (self.samples.dtype.str, self.samples.shape, self.lengths)
            digest = hashlib.sha256(repr(layout).encode())
            digest.update(np.ascontiguousarray(self.samples).data)
            self._hashed.append(digest.hexdigest())
        return self._hashed[0]

    def as_given(self, values: NDArray[Any]) -> NDArray[Any]:
        """(time, channels) values of this system, as complex numbers if it was given so."""
        return values[:, ::2] + 1j * values[:, 1::2] if self.iq else values

    def replace(self, **changes: Any) -> "System":
        """The same data with another rate, name, group, or any other argument of `System`.

        Under a corrected rate, events stay at their samples.
        """
        other = copy.copy(self)
        other._describe(self._description() | changes)
        if (stretch := (self.rate or 1.0) / (other.rate or 1.0)) != 1:
            events = [(onset * stretch, label) for onset, label in self.events]
            starts = self.starts and [start * stretch for start in self.starts]
            other._describe(other._description() | {"events": events, "starts": starts} | changes)
        return other

    def with_trials(self, trials: Iterable[NDArray[Any]], **changes: Any) -> "System":
        """Other (time, channels) arrays under the same labels, with any `changes` to them.

        What describes each channel is kept if they are as many, and so is what describes each
        trial. The inputs are kept if the trials are as long.
        """
        other = System.__new__(System)
        other._hold(list(trials), self.name, own=True, stated=True)
        stale = (
            (_PER_CHANNEL + _LAYOUT) * (len(other.channels) != len(self.channels))
            + _PER_TRIAL * (len(other.lengths) != len(self.lengths))
            + ("inputs",) * (other.lengths != self.lengths)
        )
        other._describe(self._description() | dict.fromkeys(stale) | changes)
        return other

    def pick(self, channels: Sequence[int], **changes: Any) -> "System":
        """Only the channels at these positions."""
        if not len(channels):
            raise DataError(f"All channels of {self.name} were left out. Keep at least one.")
        trials = (trial[:, list(channels)] for trial in self.trials)
        return self.with_trials(trials, **self._taken(_PER_CHANNEL, channels) | changes)

    def cut(self, pieces: Iterable[Piece], **changes: Any) -> "System":
        """A trial for each (trial, first step, step after the last), with the events within it."""
        pieces, trials, times = list(pieces), self.trials, self.times
        numbers, firsts, stops = np.array(pieces, np.intp).reshape(-1, 3).T
        times = Times(times.starts[numbers] + firsts / times.rate, stops - firsts, times.rate)
        inside = times.spanned([event.onset for event in self.events])
        own = self._taken(_PER_TRIAL, numbers.tolist()) | {
            "starts": times.starts.tolist(),
            "events": [self.events[index] for index in np.flatnonzero(inside)],
            "inputs": self.inputs and self.inputs.cut(pieces),
        }
        return self.with_trials(
            (trials[n][first:stop] for n, first, stop in pieces), **own | changes
        )

    def between(self, start: float | None, stop: float | None) -> "System":
        """What lies from `start` up to `stop`, in seconds, at the times that it has here."""
        if not (pieces := (times := self.times).within(start, stop)):
            whole = span_words(times.starts.min(), times.ends.max())
            raise DataError(
                f"{self.name}: Nothing lies {span_words(start, stop)}. It runs {whole} "
                f"{'s' if self.rate else 'samples'}."
            )
        return self.cut(pieces)

    def crop(self, start: float | None = None, stop: float | None = None) -> "System":
        """What lies from `start` up to `stop`, in seconds. Its time then counts from 0."""
        part = self.between(start, stop)
        zero = min(part.starts or [0.0])
        return part.replace(
            starts=part.starts and [own - zero for own in part.starts],
            events=[(onset - zero, label) for onset, label in part.events],
        )

    def epochs(self, label: object, start: float, stop: float) -> "System":
        """A trial from `start` up to `stop` seconds after each event of this label, or of a list.

        Time then counts from the event, and its label is the trial's condition. An epoch that
        crosses an end of the recording, a gap or a missing value is dropped, and a `ReadWarning`
        counts those.
        """
        system, dropped = epochs_of(self, label, start, stop)
        for notice in dropped:
            warnings.warn(f"{self.name}: {notice}", ReadWarning, stacklevel=2)
        return system

    def __repr__(self) -> str:
        shortest, longest = min(self.lengths), max(self.lengths)
        steps = str(longest) if shortest == longest else f"{shortest} to {longest}"
        return (
            f"System({self.name!r}, trials={len(self.lengths)}, steps={steps}, "
            f"channels={len(self.channels)}, rate={self.rate})"
        )

    def _description(self) -> dict[str, Any]:
        return {key: getattr(self, key) for key in (*DESCRIPTION, "inputs")}

    def _taken(self, keys: Sequence[str], positions: Sequence[int]) -> dict[str, Any]:
        return {key: (own := getattr(self, key)) and [own[i] for i in positions] for key in keys}

    def _hold(self, data: Any, name: str, own: bool, stated: bool) -> None:
        try:
            samples, lengths, iq = as_trials(data, own, stated)
        except DataError as error:
            raise error.about(name) from None
        names = map(str, getattr(data, "columns", range(1, samples.shape[1] // (1 + iq) + 1)))
        columns = paired(names) if iq else tuple(names)
        vars(self).update(samples=samples, lengths=lengths, _hashed=[], channels=columns, iq=iq)

    def _describe(self, given: Mapping[str, Any]) -> None:
        if extra := sorted(set(given) - {*DESCRIPTION, "inputs"}):
            raise TypeError(f"A system has no {listed(extra)}. Give other labels as labels=.")
        name = UNNAMED if given["name"] is None else str(given["name"])
        own: dict[str, Any] = {key: label_text(given.get(key)) for key in ("group", "subject")}
        iq, count = bool(given.get("iq")), len(self.channels)
        try:
            for key in _PER_CHANNEL:
                values = given.get(key)
                if iq and values is not None and 2 * len(values) == count:
                    values = paired(values) if key == "channels" else np.repeat(values, 2)
                own[key] = one_each(values, count, "channel", str)
            for key, kind in zip(_PER_TRIAL, (str, seconds), strict=True):
                own[key] = one_each(given.get(key), len(self.lengths), "trial", kind)
            own |= {
                "iq": iq,
                "grid": checked_grid(given.get("grid"), count, iq),
                "rate": checked_rate(given.get("rate")),
                "channels": own["channels"] or self.channels,
                "starts": own["starts"] if any(own["starts"] or ()) else None,
                "labels": checked_labels(given.get("labels") or {}),
                "events": checked_events(given.get("events", ())),
                "inputs": _checked_inputs(given.get("inputs"), self.lengths),
            }
        except DataError as error:
            raise error.about(name) from None
        vars(self).update(own, name=name)


def as_system(data: Any, name: str = UNNAMED, stated: bool = False) -> System:
    """`data` as a system for the length of one call, without copying a bare array.

    `stated` says that the order of its axes is known to be right.
    """
    if isinstance(data, System):
        return data.replace(name=name) if data.name == UNNAMED != name else data
    if found := _recording(data, name, None):
        return found
    system = System.__new__(System)
    system._hold(data, name, own=False, stated=stated)
    system._describe({"name": name, "iq": system.iq})
    return system


def epochs_of(system: System, label: Any, start: float, stop: float) -> tuple[System, list[Notice]]:
    """`System.epochs`, with a notice in place of the warning."""
    several = isinstance(label, Iterable) and not isinstance(label, str)
    wanted = [event_label(own) for own in (label if several else [label])]
    known = list(dict.fromkeys(event.label for event in system.events))
    missing = ~np.isfinite(system.samples)
    try:
        if absent := [repr(own) for own in wanted if own not in known] or ["chosen"] * (not wanted):
            others = f"Choose from {listed(known, 12)}." if known else "Give it some as events=."
            raise DataError(f"It has no event {listed(absent)}. {others}")
        events = [event for event in system.events if event.label in wanted]
        bad = missing[:, ~missing.all(axis=0)].any(axis=1)
        found, dropped = system.times.around(events, start, stop, bad)
        count = f"{dropped:,} of {dropped + len(found):,} epochs around {listed(wanted)}"
        cause = "cross an end of the recording, a gap or a missing value"
        if not found:
            raise DataError(f"{count} {cause}. Shorten them.")
    except DataError as error:
        raise error.about(system.name) from None
    rate = system.rate or 1.0
    cut = system.cut(
        [piece for piece, _ in found],
        conditions=[own for _, own in found],
        starts=[math.floor(start * rate + 0.5) / rate] * len(found),
        events=[(0.0, " + ".join(wanted))],
    )
    numbers = {"dropped": dropped, "kept": len(found)}
    text = f"Dropped {count}, which {cause}."
    return cut, [Notice(text, "epochs", [system.name], numbers)] * bool(dropped)


def _recording(data: Any, name: str, rate: Any) -> System | None:
    """What another library holds with its time, as the readers of files would take it."""
    if not (hasattr(data, "to_numpy") or hasattr(data, "ch_names")):
        return None
    from koopcore.io import from_object

    try:
        return from_object(data, name, checked_rate(rate))
    except DataError as error:
        raise error.about(name) from None


def unique_names(names: Sequence[str]) -> list[str]:
    """`names` with " (2)", " (3)" and so on added to repeats."""
    taken = set(names)
    counts: dict[str, int] = {}
    result = []
    for name in names:
        unique = name
        while name in counts and unique in taken:
            counts[name] += 1
            unique = f"{name} ({counts[name]})"
        counts.setdefault(name, 1)
        taken.add(unique)
        result.append(unique)
    return result


def spelled_alike(systems: Sequence[System]) -> list[System]:
    """The systems with one spelling of each group and subject."""
    groups = one_spelling(system.group for system in systems)
    subjects = one_spelling(system.subject for system in systems)
    return [
        s if (s.group, s.subject) == (group, subject) else s.replace(group=group, subject=subject)
        for s, group, subject in zip(systems, groups, subjects, strict=True)
    ]


def _checked_inputs(inputs: Any, lengths: tuple[int, ...]) -> System | None:
    if inputs is None:
        return None
    own = inputs if isinstance(inputs, System) else System(inputs, name="Its inputs")
    if own.lengths != lengths:
        raise DataError(
            f"The inputs have {len(own.lengths)} trials with {len(own.samples):,} steps in all, "
            f"and the data {len(lengths)} with {sum(lengths):,}. Give each trial an input as long."
        )
    return own
