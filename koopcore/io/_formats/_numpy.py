"""Readers for NumPy's .npy and .npz, and for safetensors. Pickled objects are never loaded."""

import json
import math
import tokenize
from collections.abc import Callable
from functools import partial
from typing import IO, Any

import numpy as np
from numpy.lib import format as npy
from numpy.typing import NDArray

from koopcore._errors import ReadError
from koopcore._runtime._resources import require_memory
from koopcore.io._arrays._assemble import read_tree
from koopcore.io._arrays._tree import DATA, Array, Tree, plain_name
from koopcore.io._files._zips import DAMAGE, open_entry, open_zip
from koopcore.io._reading import Reading, Source, natural_order
from koopcore.typing import Settings

_DAMAGE = (ValueError, SyntaxError, tokenize.TokenError, *DAMAGE)
_PICKLED = (
    "It holds pickled Python objects, which are never loaded because they can run code. Save plain "
    "arrays of numbers or text, and trials of unequal length as numpy.savez(path, trial1=..., "
    "trial2=...)."
)
_TENSOR_TYPES = {"BOOL": "?", "C64": "<c8"} | {
    f"{kind}{8 * size}": f"<{kind.lower()}{size}"
    for kind in "FIU"
    for size in (1, 2, 4, 8)
    if (kind, size) != ("F", 1)
}


def read_npy(source: Source, corrections: Settings, reading: Reading) -> None:
    array = _described(source.open, source.size)
    if array.dtype.hasobject:
        raise ReadError(_PICKLED)
    tree = Tree()
    tree.add("", array)
    read_tree(tree, source, corrections, reading)


def read_npz(source: Source, corrections: Settings, reading: Reading) -> None:
    tree = Tree()
    with open_zip(source) as archive:
        entries = [entry for entry in archive.infolist() if entry.filename.endswith(".npy")]
        for entry in entries:
            key = entry.filename.removesuffix(".npy")
            array = _described(partial(open_entry, archive, entry), entry.file_size)
            if not array.dtype.hasobject:
                tree.add(key, array)
            elif len(entries) == 1 or (
                plain_name(key) in DATA and corrections["variable"] == "auto"
            ):
                raise ReadError(_PICKLED)
            else:
                tree.skip(key, "pickled objects can run code, so save text with .astype(str)")
        read_tree(tree, source, corrections, reading)


def read_safetensors(source: Source, corrections: Settings, reading: Reading) -> None:
    import safetensors

    require_memory(2 * source.size, "Reading it", "Save fewer layers in each file.")
    with source.open() as file:
        content = file.read()
    try:
        # Its loader for NumPy has no bfloat16.
        tensors = dict(safetensors.deserialize(content))  # type: ignore[no-untyped-call]
    except safetensors.SafetensorError as error:
        raise ReadError(f"It is damaged or cut short ({error}). Save or copy it again.") from None
    header = json.loads(content[8 : 8 + int.from_bytes(content[:8], "little")])
    del content
    tree = Tree(tokens=True)
    for key in sorted(tensors, key=natural_order):
        kind, shape = tensors[key]["dtype"], tuple(tensors[key]["shape"])
        if kind == "BF16":
            halves = np.frombuffer(tensors[key]["data"], "<u2").reshape(shape)
            tree.add(key, Array(shape, np.dtype(np.float32), partial(_from_bfloat16, halves)))
        elif kind in _TENSOR_TYPES:
            values = np.frombuffer(tensors[key]["data"], _TENSOR_TYPES[kind])
            tree.add(key, Array.of(values.reshape(shape)))
        else:
            tree.skip(key, f"{kind} is not read, so save it as float16 or float32")
    for key, text in (header.get("__metadata__") or {}).items():
        tree.arrays.setdefault(key, Array.of(_listed_in(text), aside=True))
    read_tree(tree, source, corrections, reading)


def _from_bfloat16(halves: NDArray[np.uint16]) -> NDArray[np.float32]:
    """A bfloat16 is the upper half of a float32."""
    return np.left_shift(halves, 16, dtype=np.uint32).view(np.float32)


def _listed_in(text: str) -> Any:
    """Metadata can only be text, so lists are stored as JSON."""
    try:
        return [str(item) for item in json.loads(text)] if text.startswith("[") else text
    except ValueError:
        return text


def _described(opener: Callable[[], IO[bytes]], size: int) -> Array:
    try:
        with opener() as file:
            old = npy.read_magic(file) == (1, 0)
            shape, _, dtype = (npy.read_array_header_1_0 if old else npy.read_array_header_2_0)(
                file
            )
    except ReadError:
        raise
    except _DAMAGE:
        raise ReadError(
            "It is not a NumPy array, or is damaged. Save it with numpy.save."
        ) from None
    if not dtype.hasobject and math.prod(shape) * dtype.itemsize > size:
        raise ReadError(f"It is cut short: too small for its shape {shape}. Save or copy it again.")
    return Array(shape, dtype, partial(_load, opener))


def _load(opener: Callable[[], IO[bytes]]) -> NDArray[Any]:
    try:
        with opener() as file:
            return npy.read_array(file, allow_pickle=False)
    except _DAMAGE as error:
        raise ReadError(f"It is damaged ({error}). Save or copy it again.") from None
