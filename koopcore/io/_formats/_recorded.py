"""What the adapters of instruments' formats share: files on disk, triggers and breaks."""

import re
import shutil
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import pairwise
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
from numpy.typing import NDArray

from koopcore._errors import ReadError, listed
from koopcore._system import Event, System, unique_names
from koopcore.io._reading import Reading, Source, adopted

TRIGGER = re.compile(
    r"(status|trig(ger)?s?|stim?[ _]?\d+|stim|(event ?)?markers?|events?)\W*", re.IGNORECASE
)
_MOST_LEVELS = 256  # of a trigger; a channel with more is a signal, whatever it is called


@contextmanager
def on_disk(files: Mapping[str, Source]) -> Iterator[Path]:
    """The path of the first, in a folder that holds these files under these names and no other.

    A library then finds its partners, and no header can lead it to any other file.
    """
    with TemporaryDirectory(prefix="koopscope-") as folder:
        for name, source in files.items():
            with source.open() as file, Path(folder, name).open("wb") as copy:
                shutil.copyfileobj(file, copy)
        yield Path(folder, next(iter(files)))


def partner(source: Source, name: str) -> Source:
    """The file that a header names or, if the set was renamed, the one with that extension."""
    wanted = Source(name, b"")
    found = [own for own in source.companions if own.suffix == wanted.suffix]
    found = [own for own in found if own.stem.lower() == wanted.stem.lower()] or [
        own for own in found if own.stem == source.stem
    ]
    if not found:
        raise ReadError(f"It needs {name}, which is missing. Give the files of the set together.")
    return found[0]


def steps_of(values: NDArray[Any], rate: float) -> list[Event]:
    """An event, labelled by its code, wherever a trigger changes to other than its rest."""
    levels, counts = np.unique(values, return_counts=True)
    rest = 0 if 0 in levels else levels[counts.argmax()]
    changes = np.flatnonzero((np.diff(values) != 0) & (values[1:] != rest)) + 1
    return [Event(step / rate, f"{values[step]:.10g}") for step in changes.tolist()]


def recorded(
    reading: Reading,
    name: str,
    trials: Sequence[NDArray[Any]],
    rate: float,
    channels: Sequence[str],
    *,
    units: Sequence[str] | None = None,
    kinds: Sequence[str] | None = None,
    events: Iterable[tuple[float, str]] = (),
    gaps: Iterable[tuple[float, float]] = (),
    bad: Sequence[str] = (),
    **labels: Any,
) -> None:
    """Add a system of (time, channels) trials. Its triggers become events, and `bad` channels go.

    `gaps` are the seconds from and to which nothing was recorded. A break is a gap of no length.
    """
    names = unique_names([str(own).strip() or str(i) for i, own in enumerate(channels, 1)])
    samples = trials[0] if len(trials) == 1 else list(trials)
    rate = float(f"{rate:.12g}")
    system = adopted(samples, name, rate=rate, channels=names, units=units, kinds=kinds, **labels)
    system = without_triggers(system.replace(events=events), reading)
    if dropped := [own for own in system.channels if own in bad]:
        reading.notes.append(f"Marked as bad, and left out: {listed(dropped, 8)}.")
        system = system.pick([i for i, own in enumerate(system.channels) if own not in bad])
    reading.notes.append(
        f"It has {len(system.samples):,} steps of {len(system.channels):,} channels. The rate of "
        f"{rate:g} Hz is stated in the file."
    )
    reading.systems.append(split_at(system, gaps, reading))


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
        Event((system.starts or [0.0])[number * bool(system.starts)] + onset, label)
        for index in sums[:1] or found
        for number, trial in enumerate(system.trials)
        for onset, label in steps_of(trial[:, index], system.rate or 1.0)
    ]
    names = [system.channels[index] for index in found]
    reading.notes.append(f"Read as events, and not as signals: {listed(names, 8)}.")
    kept = [index for index in range(len(kinds)) if index not in found]
    return system.pick(kept, events=[*system.events, *dict.fromkeys(events)])


def split_at(system: System, gaps: Iterable[tuple[float, float]], reading: Reading) -> System:
    """One trial for each stretch between the gaps of a continuous recording."""
    length, rate = len(system.samples), system.rate or 1.0
    edges = np.clip(np.ceil(np.reshape(sorted(gaps), -1) * rate - 0.25), 0, length).astype(int)
    edges = np.maximum.accumulate([0, *edges, length])
    pieces = [(0, a, b) for a, b in list(pairwise(edges.tolist()))[::2] if b > a]
    if len(system.lengths) > 1 or pieces in ([], [(0, 0, length)]):
        return system
    reading.notes.append(f"It was not recorded in one piece, and was split into {len(pieces):,}.")
    return system.cut(pieces, events=system.events)
