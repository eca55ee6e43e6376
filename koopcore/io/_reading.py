"""What every reader takes and gives: a source, the user's corrections, and a report."""

import io
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath
from typing import Any, BinaryIO

import numpy as np
from natsort import natsort_keygen, ns
from numpy.typing import NDArray

from koopcore._errors import Choice
from koopcore._order import Order
from koopcore._system import System, as_system

natural_order = natsort_keygen(alg=ns.IGNORECASE)
"""A sort key under which "layer 2" comes before "layer 10"."""


@dataclass(frozen=True)
class Packed:
    """A file in a zip, which is unpacked only when it is read."""

    size: int
    checksum: int
    unpack: Callable[[], bytes] = field(compare=False)


@dataclass(frozen=True)
class Source:
    """A file on disk or an upload. `name` is its path below the folder that was chosen."""

    name: str
    content: Path | bytes | Packed = field(repr=False)
    companions: tuple["Source", ...] = field(default=(), repr=False)
    """The other files of its set, such as the samples that a header describes."""

    @property
    def stem(self) -> str:
        return PurePosixPath(self.name).stem

    @property
    def suffix(self) -> str:
        return PurePosixPath(self.name).suffix.lower()

    @property
    def size(self) -> int:
        if isinstance(self.content, Path):
            return self.content.stat().st_size
        return len(self.content) if isinstance(self.content, bytes) else self.content.size

    def open(self) -> BinaryIO:
        if isinstance(self.content, Path):
            return self.content.open("rb")
        return io.BytesIO(
            self.content if isinstance(self.content, bytes) else self.content.unpack()
        )

    def unpacked(self) -> "Source":
        """The same file, on disk or in memory, so that any process can open it at no cost."""
        content = self.content.unpack() if isinstance(self.content, Packed) else self.content
        content = content.absolute() if isinstance(content, Path) else content
        return Source(self.name, content, tuple(own.unpacked() for own in self.companions))


@dataclass(frozen=True)
class Stretch:
    """The samples of a recording that a reshaped system holds."""

    recording: str
    title: str | None
    """The name of its set of channels, if they were split."""
    of: System
    """The recording or the set, mended and not yet cut."""
    start: int
    stop: int
    """Steps of `of`, with its trials end to end."""

    @property
    def span(self) -> tuple[int, int]:
        return self.start, self.stop


@dataclass
class Reading:
    """How one file was read. `notes` are facts; `warnings` are guesses and losses."""

    name: str
    kind: str = ""
    systems: list[System] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    error: str | None = None
    choices: tuple[Choice, ...] = ()
    """If the error is a question, its answers. Their keywords are corrections."""
    holes: str | None = None
    """If its systems miss values, and so cannot be analysed yet, the warning that says where."""
    corrections: tuple[str, ...] = ()
    """The names of the corrections that apply to this file."""
    variables: list[str] = field(default_factory=list)
    """What the correction `variable` could be."""
    rows: list[dict[str, str]] = field(default_factory=list, repr=False)
    """The cells of a small table that may turn out to label the other files."""
    rate_was_set: bool = False
    subjects: str = "none"
    """The correction of that name. Only files have names that can tell."""
    stretches: list[Stretch] = field(default_factory=list, repr=False)
    """Where each system comes from, once it is reshaped."""


def common_depth(paths: Sequence[Sequence[str]]) -> int:
    """How many folders all of these split paths start with."""
    levels = [len(set(names)) for names in zip(*(path[:-1] for path in paths), strict=False)]
    return next((depth for depth, count in enumerate(levels) if count > 1), len(levels))


def sample_type(stored: np.dtype[Any], count: int) -> type[np.floating[Any]]:
    """Single precision where the file has no more, or where it saves much memory and loses none."""
    if stored.kind == "f":
        return np.float32 if stored.itemsize <= 4 else np.float64
    return np.float32 if stored.itemsize <= 2 and count > 2**24 else np.float64


def adopted(samples: Any, name: str, **labels: Any) -> System:
    """A system that keeps the array itself where it can, since a copy may not fit in memory."""
    with np.errstate(all="ignore"):
        if isinstance(samples, np.ndarray) and samples.dtype.kind in "biuf":
            samples = np.ascontiguousarray(samples, sample_type(samples.dtype, samples.size))
        return as_system(samples, name, stated=True).replace(**labels)


def smoother_along_rows(table: NDArray[Any]) -> bool:
    """Whether a table's values are in far better order along its rows than down its columns."""
    found = Order(table)
    return found.beats(1, 0) or found.plainly(1, 0)
