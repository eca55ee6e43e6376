"""Reads MATLAB files of every version, and the structs of FieldTrip and EEGLAB in them."""

import struct
import zlib
from dataclasses import dataclass, replace
from functools import partial
from posixpath import basename, dirname, join
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray

from koopcore._errors import ReadError
from koopcore._runtime._resources import require_memory
from koopcore._system import System
from koopcore.io._apart import allocating_at_most
from koopcore.io._arrays._assemble import read_tree
from koopcore.io._arrays._tree import Array, Tree
from koopcore.io._formats._hdf5 import OUTSIDE, is_outside, lazy, opened
from koopcore.io._formats._recorded import split_at
from koopcore.io._limits import check_array, check_entries, check_unpacked
from koopcore.io._reading import Reading, Source
from koopcore.typing import Settings

_OBJECT = (
    "only MATLAB can open tables, strings and other objects, so convert them with table2array or "
    "cellstr, or save them with writetable"
)
# Large parts of FieldTrip's and EEGLAB's structs that describe the recording and hold no samples.
_APPARATUS = {"cfg", "grad", "elec", "opto", "orig", "urevent", "urchanlocs", "chaninfo", "reject"}
_DEEPEST = 32
_COMPRESSED = 15


@dataclass(frozen=True)
class _Unread:
    reason: str


_Value = Array | _Unread | dict[str, Any] | list[Any] | None
"""A struct is a dict, and a cell or struct array a list in MATLAB's own order."""


def read_matlab(source: Source, corrections: Settings, reading: Reading) -> None:
    with source.open() as file:
        head = file.read(128)
    if head[124:] in (b"\x00\x02IM", b"\x02\x00MI"):
        with opened(source) as file:
            _read(_Version73(file, source.size).value(file), source, corrections, reading)
    else:
        _read(_version5(source, head), source, corrections, reading)


def _read(variables: _Value, source: Source, corrections: Settings, reading: Reading) -> None:
    tree = Tree(trials_last=True)
    _add(tree, "", variables)
    for path in list(tree.arrays):
        if basename(path) == "label":
            _fieldtrip(tree, dirname(path))
        elif basename(path) == "nbchan":
            _eeglab(tree, dirname(path), source)
    read_tree(tree, source, corrections, reading)
    datasets = [dirname(path) for path in tree.arrays if basename(path) == "nbchan"]
    if len(datasets) == len(reading.systems) == 1 and corrections["variable"] == "auto":
        reading.systems = [_with_events(reading.systems[0], tree, datasets[0], reading)]


def _add(tree: Tree, path: str, value: _Value) -> None:
    if isinstance(value, _Unread):
        tree.skip(path, value.reason)
    elif isinstance(value, Array) and value.size:
        tree.add(path, value)
    elif isinstance(value, dict):
        for name, item in value.items():
            _add(tree, join(path, name), item)
    elif isinstance(value, list):
        parts = [item for item in value if isinstance(item, Array) and item.size]
        plain = parts and all(item is None or isinstance(item, Array) for item in value)
        if plain and all(part.size == 1 for part in parts):
            items = [item.items()[0] if item and item.size else "" for item in value]
            tree.add(path, Array.of(items))
        elif plain and all(part.numeric and part.size > 1 for part in parts):
            tree.add(path, Array.of_cell(parts))
        else:
            for number, item in enumerate(value, 1):
                _add(tree, f"{path}/{number}", item)


def _squeezed(array: Array) -> Array:
    """MATLAB has no vectors or scalars, only thin matrices."""
    if not array.is_vector:
        return array
    shape = () if array.size == 1 else (array.size,)
    return Array(shape, array.dtype, lambda: array.read().reshape(shape))


def _version5(source: Source, head: bytes) -> _Value:
    from scipy.io import loadmat

    with source.open() as file:
        size = _unpacked_size(file, head, source.size) if head[126:] in (b"IM", b"MI") else 0
        check_unpacked(size, source.size)
        require_memory(2 * size, "Reading it", "Save fewer variables in each file.")
        file.seek(0)
        # SciPy believes the size of any cell within. An empty one takes 20 times more in memory.
        with allocating_at_most(10**8 + 40 * max(size, source.size)):
            variables = loadmat(file)
    return {name: _converted(item) for name, item in variables.items() if name[:2] != "__"}


def _unpacked_size(file: IO[bytes], head: bytes, size: int) -> int:
    """From the tag that starts each variable, compressed or not."""
    tag, total, place = struct.Struct("<II" if head[126:] == b"IM" else ">II"), 0, 128
    while place + tag.size <= size:
        file.seek(place)
        kind, length = tag.unpack(file.read(tag.size))
        place += tag.size + length
        if place > size + 7 or not length:
            raise ReadError("It is damaged or cut short. Save or copy it again.")
        if kind == _COMPRESSED:
            _, length = tag.unpack(zlib.decompressobj().decompress(file.read(1024), tag.size))
        total += length
    return total


def _converted(item: Any) -> _Value:
    """From what SciPy gives."""
    if hasattr(item, "toarray"):  # sparse
        return _squeezed(Array(item.shape, item.dtype, item.toarray))
    if type(item).__name__ == "MatlabOpaque":
        return _Unread(_OBJECT)
    if not isinstance(item, np.ndarray) or type(item).__name__ == "MatlabFunction":
        return None
    if item.dtype.names:
        names = [name for name in item.dtype.names if name not in _APPARATUS]
        structs = [{name: _converted(own[name]) for name in names} for own in item.ravel("F")]
        return structs[0] if len(structs) == 1 else structs
    if item.dtype == object:
        return [_converted(own) for own in item.ravel("F")]
    return _squeezed(Array.of(item))


class _Version73:
    """It is HDF5, with the axes reversed, and with references for cells and struct arrays."""

    def __init__(self, file: Any, size: int) -> None:
        self._file, self._size, self._count = file, size, 0

    def value(self, item: Any, above: tuple[Any, ...] = ()) -> _Value:
        import h5py

        self._count += 1
        check_entries(self._count, "variables")
        if item.id in above or len(above) > _DEEPEST:
            return None
        above = (*above, item.id)
        if isinstance(item, h5py.Group):
            return (
                self._sparse(item) if "MATLAB_sparse" in item.attrs else self._struct(item, above)
            )
        if is_outside(item):
            return _Unread(OUTSIDE)
        kind, stored = np.bytes_(item.attrs.get("MATLAB_class", b"")), lazy(item, self._size)
        if item.attrs.get("MATLAB_empty"):
            return None
        if item.attrs.get("MATLAB_object_decode") or kind in (b"string", b"table"):
            return _Unread(_OBJECT)
        if h5py.check_ref_dtype(item.dtype):
            check_entries(stored.size, "variables")
            return [self.value(self._file[own], above) for own in stored.read().ravel()]
        if kind == b"char":
            rows = np.atleast_2d(stored.read().T).astype("<u2")
            return _squeezed(
                Array.of([row.tobytes().decode("utf-16le", "replace") for row in rows])
            )
        dtype = np.dtype(complex) if item.dtype.names else item.dtype
        return _squeezed(Array(stored.shape[::-1], dtype, partial(_transposed, stored)))

    def _struct(self, group: Any, above: tuple[Any, ...]) -> _Value:
        import h5py

        if group.attrs.get("MATLAB_object_decode"):
            return None
        fields: dict[str, Any] = {}
        spread = True  # each field of a struct array is references, with no class of its own
        for name in group:
            if name.startswith("#") or "/" in name or (name in _APPARATUS and len(above) > 1):
                continue
            if isinstance(group.get(name, getlink=True), h5py.HardLink):
                fields[name] = self.value(group[name], above)
                spread &= isinstance(fields[name], list) and "MATLAB_class" not in group[name].attrs
            else:
                fields[name] = _Unread(OUTSIDE)
        if not (spread and fields):
            return fields
        return [dict(zip(fields, own, strict=True)) for own in zip(*fields.values(), strict=True)]

    def _sparse(self, group: Any) -> _Value:
        from scipy.sparse import csc_array

        parts = self._struct(group, (group.id,))
        if not isinstance(parts, dict) or not {"data", "ir", "jc"} <= parts.keys():
            return None
        shape = (int(group.attrs["MATLAB_sparse"]), parts["jc"].size - 1)
        matrix = csc_array(tuple(parts[n].read().ravel() for n in ("data", "ir", "jc")), shape)
        matrix.check_format()
        return _converted(matrix)


def _transposed(stored: Array) -> NDArray[Any]:
    values = stored.read().T
    return values["real"] + 1j * values["imag"] if values.dtype.names else values


def _fieldtrip(tree: Tree, folder: str) -> None:
    """Raw and timelock data. `label` names the channels, and time is always the last axis."""
    arrays, own = tree.arrays, partial(join, folder)
    name = next((name for name in ("trial", "avg", "individual") if own(name) in arrays), None)
    if not name or own("time") not in arrays:
        return
    signal, labels = arrays[own(name)], arrays[own("label")]
    if labels.numeric or labels.size != (1, 1, *signal.shape)[-2]:
        return
    axes = {1: "t", 2: "ct", 3: "nct"}.get(len(signal.shape), "")
    arrays[own(name)] = replace(signal, axes=axes)
    arrays[own("channels")] = arrays.pop(own("label"))
    _set_aside(tree, folder, ("var", "dof", "cov", "trialinfo", "hdr"))


def _eeglab(tree: Tree, folder: str, source: Source) -> None:
    """The samples are channels × time × epochs, in `data` or in the .fdt file beside it."""
    arrays, own = tree.arrays, partial(join, folder)
    if not all(own(name) in arrays for name in ("data", "pnts", "trials")):
        return
    channels, steps, trials = (int(arrays[own(n)].items()[0]) for n in ("nbchan", "pnts", "trials"))
    signal = arrays[own("data")]
    if not signal.numeric:  # it names a path, which is never opened
        stored = next((file for file in source.companions if file.suffix == ".fdt"), None)
        if stored is None or stored.size != 4 * channels * steps * trials:
            raise ReadError(
                f"Its samples are in {source.stem}.fdt, which is missing or of the wrong size. "
                "Give both files together, or save the dataset as one file."
            )
        shape = (channels, steps, trials)[: 2 + (trials > 1)]
        signal = Array(shape, np.dtype("<f4"), partial(_from_fdt, stored, shape))
    arrays[own("data")] = replace(
        signal, axes={1: "t", 2: "ct", 3: "ctn"}.get(len(signal.shape), "")
    )
    labels = [arrays.get(own(f"chanlocs/{number}/labels")) for number in range(1, channels + 1)]
    if all(labels):
        arrays[own("channels")] = Array.of([label.items()[0] for label in labels if label])
    _set_aside(tree, folder, ("chanlocs", "event", "epoch", "etc", "stats", "dipfit"))


def _with_events(system: System, tree: Tree, folder: str, reading: Reading) -> System:
    """EEGLAB's latencies count samples from 1, through all epochs. A boundary lies between two."""

    def field(path: str) -> Any:
        array = tree.arrays.get(path)
        return array.items()[0] if array else ""

    rate, own = system.rate or 1.0, partial(join, folder)
    entries = [
        dirname(p) for p in tree.arrays if p.startswith(own("event/")) and basename(p) == "latency"
    ]
    marks = [((field(f"{e}/latency") - 1) / rate, str(field(f"{e}/type"))) for e in entries]
    events = [(onset if onset > 0 else 0.0, label.removesuffix(".0")) for onset, label in marks]
    count = len(system.channels)
    system = system.replace(
        events=events,
        starts=np.cumsum([0, *system.lengths[:-1]]) / rate if events else None,
        units=["uV"] * count,
        kinds=[str(field(own(f"chanlocs/{number}/type"))) for number in range(1, count + 1)],
    )
    return split_at(
        system, [(t, t) for t, label in events if label in ("boundary", "-99")], reading
    )


def _from_fdt(source: Source, shape: tuple[int, ...]) -> NDArray[Any]:
    check_array(shape, 4)
    with source.open() as file:
        return np.frombuffer(file.read(), "<f4").reshape(shape, order="F")


def _set_aside(tree: Tree, folder: str, names: tuple[str, ...]) -> None:
    starts = tuple(f"{join(folder, name)}/" for name in names)
    for path, array in tree.arrays.items():
        if f"{path}/".startswith(starts):
            tree.arrays[path] = replace(array, aside=True)
