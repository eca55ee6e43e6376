"""A tree of named arrays, as .npz, MAT, HDF5 and safetensors files hold, and what each is for."""

import math
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cached_property, partial
from posixpath import basename, dirname, join
from typing import Any

import numpy as np
from numpy.typing import NDArray

from koopcore._errors import listed
from koopcore.io._limits import check_array, check_entries

# Names are compared in lower case, without separators. The earlier name of a role wins.
DATA = ("x", "data", "trial", "trials", "hiddenstates", "lasthiddenstate", "signal", "signals")
_ROLES = {
    "rate": "fs rate sfreq srate sr fsample samplingrate samplerate samplingfrequency samplefreq "
    "samplefrequency samplingfreq samplingratehz sampleratehz fshz ratehz framerate fps "
    "sampfreq samprate",
    "step": "dt samplinginterval sampleinterval samplingperiod timestep interval dtms "
    "tinterval binsize binwidth binsizems binwidthms repetitiontime tr isi",
    "time": "t time times timestamp timestamps ts tvec timevec timevector timems timesec "
    "tms tsec tt tspan teval tout tvals taxis timeaxis timepoints frametimes timeus "
    "timestampss timestampsms timestampsus timestampms timestampus",
    "group": "group groups y label labels class classes condition conditions direction "
    "orientation trialtype",
    "subject": "subject subjects subjectid subjectids participant participants",
    "name": "name names",
    "channels": "channels channelnames chnames channames channellabels chanlabels chlabels "
    "columns columnnames colnames colheaders varnames featurenames block0items",
    "mask": "attentionmask mask",
    "lengths": "lengths seqlens",
    "unit": "unit units",
    "none": "inputids tokenids tokentypeids positionids logits index idx axis0 axis1 sampleinfo",
}
_ROLE = {name: role for role, names in _ROLES.items() for name in names.split()}
_RANK = {name: rank for rank, name in enumerate(_ROLE)}
_AMBIGUOUS = ("tr", "isi", "tt", "idx")
"""As part of a longer name, these mean something else."""
_HEADERS = {
    "hdr",
    "header",
    "info",
    "meta",
    "metadata",
    "params",
    "parameters",
    "settings",
    "config",
    "ops",
    "options",
}


@dataclass(frozen=True)
class Array:
    """An array that is read only when it is needed, or a cell of several."""

    shape: tuple[int, ...]
    dtype: np.dtype[Any]
    load: Callable[[], NDArray[Any]]
    aside: bool = False
    """It may describe a signal, but is taken for one only on request."""
    axes: str = ""
    """What the format says that its axes count: n for trials, t for time and c for channels."""
    cell: tuple["Array", ...] = ()

    @classmethod
    def of(cls, values: Any, aside: bool = False) -> "Array":
        array = np.asarray(values)
        return cls(array.shape, array.dtype, lambda: array, aside)

    @classmethod
    def of_cell(cls, parts: list["Array"]) -> "Array":
        """It stands for its largest part."""
        largest = max(parts, key=lambda part: part.size)
        return cls(largest.shape, largest.dtype, largest.load, False, largest.axes, tuple(parts))

    @property
    def parts(self) -> tuple["Array", ...]:
        return self.cell or (self,)

    @property
    def size(self) -> int:
        fields = len(self.dtype.names or "1")
        return fields * sum(math.prod(part.shape) for part in self.parts)

    @property
    def numeric(self) -> bool:
        return self.dtype.kind in "biufc" or bool(self.dtype.names)

    @property
    def is_vector(self) -> bool:
        return sum(length > 1 for length in self.shape) <= 1

    def read(self) -> NDArray[Any]:
        check_array(self.shape, self.dtype.itemsize)
        return self.load()

    def items(self) -> list[Any]:
        """Its values as plain text and numbers."""
        check_array(self.shape, 100)
        return [_plain(value) for value in self.read().ravel().tolist()]


@dataclass
class Tree:
    """Paths are joined by slashes. An attribute is a child of what it describes."""

    trials_last: bool = False
    """The custom in MATLAB."""
    tokens: bool = False
    """Arrays are likely to be hidden states, with more channels than steps."""
    arrays: dict[str, Array] = field(default_factory=dict)
    unread: dict[str, list[str]] = field(default_factory=dict)
    """The paths that cannot be read, under the reason."""
    links: dict[str, str] = field(default_factory=dict)
    """Where each soft link points."""
    _count: int = 0

    def add(self, path: str, array: Array) -> None:
        self._count += not array.aside
        check_entries(self._count, "variables")
        fields = array.dtype.names or ()
        if fields and (len(array.shape) != 1 or any(array.dtype[name].shape for name in fields)):
            for name in fields:  # records that are no flat table
                own, load = array.dtype[name], partial(_field, array, name)
                self.add(join(path, name), Array(array.shape + own.shape, own.base, load))
        else:
            self.arrays[path] = array

    def skip(self, path: str, reason: str) -> None:
        self.unread.setdefault(reason, []).append(path)

    def losses(self) -> list[str]:
        return [f"Not loaded: {listed(p)}: {why}." for why, p in self.unread.items()]

    def find(self, signal: str, role: str) -> str | None:
        """The nearest array in that role: on the signal, beside it, or above it."""
        found = (self._roles.get((place, role)) for place in _places(signal))
        return next((paths[0] for paths in found if paths), None)

    @cached_property
    def described(self) -> dict[str, str]:
        """The role of each array that describes another."""
        return {path: role for (_, role), paths in self._roles.items() for path in paths}

    @cached_property
    def _roles(self) -> dict[tuple[str, str], list[str]]:
        # Of t and T, the one with several values has the name, and otherwise t.
        paths = sorted(self.arrays, key=lambda p: (self.arrays[p].size > 1, basename(p).islower()))
        named = {(dirname(path), plain_name(path)): path for path in paths}
        found = []
        for (folder, name), path in named.items():
            if name == "ts" and self.arrays[path].size == 1:  # a sample time, as in control theory
                name = "dt"
            if name in _ROLE and (name != "isi" or (folder, "isiunits") in named):
                found.append((0, _RANK[name], folder, name, path))
                if plain_name(folder) in _HEADERS:
                    found.append((1, _RANK[name], dirname(folder), name, path))
            for word, owner in _affixes(name):
                if (folder, owner) in named and owner != name and word not in _AMBIGUOUS:
                    found.append((1, _RANK[word], named[folder, owner], word, path))
        roles: dict[tuple[str, str], list[str]] = {}
        for _, _, place, word, path in sorted(found):
            x = self.arrays.get(named.get((dirname(path), "x"), ""))
            if _can_be(_ROLE[word], word, self.arrays[path], x):
                roles.setdefault((place, _ROLE[word]), []).append(path)
        return roles


def plain_name(path: str) -> str:
    return re.sub(r"[\W_]", "", basename(path).lower())


def _places(path: str) -> Iterator[str]:
    parts = path.split("/")
    return ("/".join(parts[:depth]) for depth in range(len(parts), -1, -1))


def _affixes(name: str) -> Iterator[tuple[str, str]]:
    """Each role's name within a name, and whose it would be: lfp_fs of lfp, y_test of X_test."""
    for cut in range(1, len(name)):
        for word, rest in ((name[:cut], name[cut:]), (name[cut:], name[:cut])):
            if word in _ROLE:
                for owner in (
                    rest,
                    f"x{rest}",
                    f"y{rest}",
                    f"{rest}x",
                    f"{rest}data",
                    f"data{rest}",
                ):
                    yield word, owner


def _can_be(role: str, word: str, array: Array, x: Array | None) -> bool:
    """A name is not enough: T may be a temperature, and y a coordinate."""
    if role in ("none", "mask"):
        return True
    if not array.size or array.dtype.kind not in "biufUSOM":
        return False
    if not array.is_vector or (array.cell and role != "time"):
        return False
    if word in ("tr", "isi"):
        return array.size == 1 and array.numeric
    if role == "time":
        if array.size < 2 or array.dtype.kind not in "iufM":
            return False
        times = array.read().ravel()[:10_000]
        return bool(np.mean(times[1:] >= times[:-1]) > 0.9 and np.any(times[1:] > times[:-1]))
    if word == "y" and array.dtype.kind in "iuf":
        coordinate = x is not None and x.is_vector and not x.cell
        values = np.unique(array.read().ravel()[:100_000])
        return not coordinate and len(values) <= 1000 and np.array_equal(values, values.round())
    return True


def _field(array: Array, name: str) -> NDArray[Any]:
    values: NDArray[Any] = array.read()[name]
    return values


def _plain(value: Any) -> Any:
    if isinstance(value, bytes):
        value = value.decode("utf-8", "replace")
    if isinstance(value, str):
        return value.encode("utf-8", "replace").decode().strip("\0 ")
    return int(value) if isinstance(value, float) and value.is_integer() else value
