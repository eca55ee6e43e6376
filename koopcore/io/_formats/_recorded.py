"""What the adapters of instruments' formats share: files on disk, triggers and breaks."""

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
from koopcore._system import System, unique_names
from koopcore.io._events import without_triggers
from koopcore.io._reading import Reading, Source, adopted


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


def split_at(system: System, gaps: Iterable[tuple[float, float]], reading: Reading) -> System:
    """One trial for each stretch between the gaps of a continuous recording."""
    length, rate = len(system.samples), system.rate or 1.0
    edges = np.clip(np.ceil(np.reshape(sorted(gaps), -1) * rate - 0.25), 0, length).astype(int)
    edges = np.maximum.accumulate([0, *edges, length])
    pieces = [(0, a, b) for a, b in list(pairwise(edges.tolist()))[::2] if b > a]
    if len(system.lengths) > 1 or pieces in ([], [(0, 0, length)]):
        return system
    reading.notes.append(
        f"It has gaps or stretches marked as bad, and was split into {len(pieces):,}."
    )
    return system.cut(pieces, events=system.events)
