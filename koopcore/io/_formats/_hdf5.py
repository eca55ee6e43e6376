"""Reads HDF5 files. No link, virtual dataset or external storage is followed out of the file."""

import posixpath
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from koopcore._errors import ReadError
from koopcore.io._arrays._assemble import read_tree
from koopcore.io._arrays._tree import Array, Tree
from koopcore.io._formats._nwb import read_nwb
from koopcore.io._limits import check_entries, check_unpacked
from koopcore.io._reading import Reading, Source, natural_order, sample_type
from koopcore.typing import Settings

OUTSIDE = "data in other files are never read, so copy them into this one"
_PACKING = ("scale_factor", "add_offset", "_FillValue", "missing_value")


def read_hdf5(source: Source, corrections: Settings, reading: Reading) -> None:
    with opened(source) as file:
        tree = _walk(file, source.size)
        is_nwb = "nwb_version" in tree.arrays or source.suffix == ".nwb"
        (read_nwb if is_nwb else read_tree)(tree, source, corrections, reading)


@contextmanager
def opened(source: Source) -> Iterator[Any]:
    import h5py

    with source.open() as stream, h5py.File(stream, "r") as file:
        yield file


def is_outside(dataset: Any) -> bool:
    """Ask before anything else: even the shape of a virtual dataset may open its sources."""
    return bool(dataset.is_virtual or dataset.external)


def lazy(dataset: Any, size: int) -> Array:
    """A dataset in a file of `size` bytes."""
    return Array(dataset.shape, dataset.dtype, partial(_load, dataset, size))


def _load(dataset: Any, size: int) -> NDArray[Any]:
    import h5py

    check_unpacked(dataset.nbytes, size)
    plan = dataset.id.get_create_plist()
    for code, _, _, name in map(plan.get_filter, range(plan.get_nfilters())):
        if not h5py.h5z.filter_avail(code):
            raise ReadError(
                f"It is compressed with a plug-in ({name.decode(errors='replace') or code}). Save "
                "it with gzip compression, or none."
            )
    return np.asarray(dataset[()])


def _decoded(dataset: Any, size: int) -> Array:
    """By the attributes with which NetCDF packs values and marks missing ones."""
    stored = lazy(dataset, size)
    found = [np.ravel(dataset.attrs.get(name, ())) for name in _PACKING]
    scale, offset, *marks = (own[: own.dtype.kind in "iuf"].tolist() for own in found)
    if stored.dtype.kind not in "iuf" or not (scale or offset or any(marks)):
        return stored
    dtype = np.dtype(sample_type(stored.dtype, stored.size))

    def load() -> NDArray[Any]:
        packed = stored.read()
        values = packed.astype(dtype)
        values *= scale or 1
        values += offset or 0
        values[np.isin(packed, [*marks[0], *marks[1]])] = np.nan
        return values

    return Array(stored.shape, dtype, load) if stored.shape else stored


def _walk(file: Any, size: int) -> Tree:
    """Only hard links are opened, and each group once. Soft links are looked up by name."""
    import h5py

    tree, soft, seen, groups = Tree(), {}, {file.id}, [("", file)]
    _add_attributes(tree, "", file)
    for count, (folder, group) in enumerate(groups):
        check_entries(count, "groups")
        for name in sorted(filter(_is_text, group), key=natural_order):
            path, link = posixpath.join(folder, name), group.get(name, getlink=True)
            if isinstance(link, h5py.SoftLink):
                soft[path] = posixpath.normpath(posixpath.join("/", folder, link.path)).strip("/")
                continue
            item = group[name] if isinstance(link, h5py.HardLink) else None
            if item is None or (isinstance(item, h5py.Dataset) and is_outside(item)):
                tree.skip(path, OUTSIDE)
                continue
            if isinstance(item, h5py.Group) and item.id not in seen:
                groups.append((path, item))
            elif isinstance(item, h5py.Dataset) and item.shape is not None:
                try:
                    tree.add(path, replace(_decoded(item, size), aside=item.id in seen))
                except TypeError:
                    tree.skip(path, "NumPy has no such type, so save it as plain numbers")
            _add_attributes(tree, path, item)
            seen.add(item.id)
    for path, target in soft.items():
        for _ in range(8):
            target = soft.get(target, target)
        tree.links[path] = target
        if target in tree.arrays:
            tree.add(path, replace(tree.arrays[target], aside=True))
            for own in [own for own in tree.arrays if own.startswith(f"{target}/")]:  # attributes
                tree.add(path + own.removeprefix(target), tree.arrays[own])
    return tree


def _is_text(name: Any) -> bool:
    return isinstance(name, str) and "/" not in name  # a slash would step through further links


def _add_attributes(tree: Tree, path: str, item: Any) -> None:
    for name in filter(_is_text, item.attrs):
        try:
            values = np.asarray(item.attrs[name])
        except (OSError, TypeError):  # a type that NumPy lacks
            continue
        if values.dtype.kind in "biufUSO":
            tree.add(posixpath.join(path, name), Array.of(values, aside=True))
