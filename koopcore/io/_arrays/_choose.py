"""Chooses the signals among a file's named arrays."""

import re
from collections.abc import Iterable, Sequence
from fnmatch import fnmatchcase
from posixpath import basename

import numpy as np

from koopcore._errors import Choice, ReadError, listed
from koopcore.io._arrays._tree import DATA, Array, Tree, plain_name
from koopcore.io._reading import Reading

HIDDEN_STATE = re.compile(r"hidden|layer|resid|activation|embed|block[^0]|\bh\.\d", re.IGNORECASE)
SHAPES = (
    "Save numbers as (time, channels), (trials, time, channels) or (systems, trials, time, "
    "channels)."
)
_PARAMETER = re.compile(r"weight|bias|fixed_points|coef|param", re.IGNORECASE)
_SHORT = 16
"""An array with no axis this long is more likely a parameter than a recording."""


def choose(tree: Tree, variable: str, reading: Reading) -> list[str]:
    """The paths of the signals: those that `variable` names, or else the likeliest."""
    numeric = [path for path, array in tree.arrays.items() if array.numeric and array.size > 1]
    free = [p for p in numeric if not tree.arrays[p].aside and p not in tree.described]
    free = free or [
        p for p in numeric if not tree.arrays[p].aside and tree.described[p] in ("group", "rate")
    ]
    reading.variables = families(free)
    if variable != "auto":
        return requested(variable, free, reading, numeric)
    if not free:
        unread = "".join(f" {listed(paths)}: {why}." for why, paths in tree.unread.items())
        raise ReadError(f"It holds no array of samples.{unread} {SHAPES}")
    if tree.tokens and all(re.search(r"(weight|bias)\w*$", path) for path in free[:20]):
        raise ReadError("It holds a model's weights. Save the hidden states of a run instead.")
    chosen = _likeliest(tree, free)
    _ask_if_rivalled(tree, chosen, free)
    return chosen


def requested(
    variable: str, paths: Sequence[str], reading: Reading, others: Sequence[str] = ()
) -> list[str]:
    """The paths that a list of names, patterns or groups stands for."""
    chosen = []
    for item in [variable] if variable in (*paths, *others) else variable.split(","):
        found = [item] if item in (*paths, *others) else _matching(item, paths)
        if not (found := found or _matching(item, others)):
            raise ReadError(
                f'It has no variable "{item.strip()}" of numbers. Choose from '
                f"{listed(reading.variables, 12) or 'another file'}."
            )
        chosen += found
    return list(dict.fromkeys(chosen))


def families(paths: Iterable[str]) -> list[str]:
    """The paths, with the elements of a struct array as one: trials/*/lfp."""
    return list(dict.fromkeys(re.sub(r"(?<=/)\d+(?=/)", "*", path) for path in paths))


def _matching(item: str, paths: Sequence[str]) -> list[str]:
    pattern = re.sub(r"([?\[])", r"[\1]", item.strip().strip("/").lower().replace(".", "/"))
    for form in ("{}", "*/{}", "{}/*", "*/{}/*"):
        wanted = form.format(pattern)
        if found := [p for p in paths if fnmatchcase(p.lower().replace(".", "/"), wanted)]:
            return found
    return []


def _likeliest(tree: Tree, paths: Sequence[str]) -> list[str]:
    """Those with a signal's name, unless they are tiny; or else the largest and all like it."""
    arrays = tree.arrays
    paths = [path for path in paths if arrays[path].dtype.kind != "c"] or paths
    paths = [path for path in paths if max(arrays[path].shape) >= _SHORT] or paths
    largest = max(paths, key=lambda path: arrays[path].size)
    for name in DATA:
        named = [path for path in paths if plain_name(path) == name]
        if name in ("x", "trial", "trials"):  # as vectors, these are a coordinate and trial numbers
            named = [path for path in named if arrays[path].cell or not arrays[path].is_vector]
        if any(100 * arrays[path].size >= arrays[largest].size for path in named):
            return named
    if _is_square(arrays[largest]):  # weights, connectivity or an image, if there is anything else
        rest = [p for p in paths if not _is_square(arrays[p]) and not arrays[p].is_vector]
        if rest := [p for p in rest if 20 * arrays[p].size >= arrays[largest].size]:
            return _likeliest(tree, rest)
    return [
        path
        for path in paths
        if _series(path) == _series(largest)
        or _alike(arrays[path], arrays[largest])
        or (tree.tokens and arrays[path].shape[1:][-1:] == arrays[largest].shape[-1:])
    ]


def _is_square(array: Array) -> bool:
    return len(array.shape) == 2 and array.shape[0] == array.shape[1] and not array.cell


def _series(path: str) -> str:
    return re.sub(r"\d+", "#", path)


def _alike(array: Array, largest: Array) -> bool:
    if len(array.shape) != len(largest.shape) or array.dtype.names != largest.dtype.names:
        return False
    if array.is_vector and largest.is_vector:
        return 10 * array.size >= largest.size
    differing = [(a, b) for a, b in zip(array.shape, largest.shape, strict=True) if a != b]
    if not differing or len(differing) > 1:
        return not differing
    # The length or the number of trials may differ. A square matrix is connectivity or the like.
    (own, other), square = differing[0], len(set(array.shape)) == 1
    return (
        not square and 20 * own >= other and (len(array.shape) > 2 or other == max(largest.shape))
    )


def _ask_if_rivalled(tree: Tree, chosen: list[str], free: list[str]) -> None:
    """Size alone does not tell which of two recordings is meant."""
    arrays, taken = tree.arrays, set(chosen)
    if all(arrays[path].axes or plain_name(path) in DATA for path in chosen):
        return
    largest = max((arrays[path] for path in chosen), key=lambda array: array.size)
    rivals = [
        path
        for path in free
        if path not in taken
        and max(arrays[path].shape) >= max(_SHORT, max(largest.shape) / 100)
        and (50 * arrays[path].size >= largest.size or max(largest.shape) in arrays[path].shape)
        and not _PARAMETER.search(basename(path))
        and not _is_square(arrays[path])
        and not _is_marker(arrays[path])
    ]
    if rivals:
        options = [chosen, *([path] for path in families(rivals)[:5])]
        raise ReadError(
            f"It holds more than one signal: {listed(families(chosen))}, and "
            f"{listed(families(rivals), 5)}. Set variable to the one to analyse.",
            [
                Choice(listed(families(own)), {"variable": ",".join(families(own))})
                for own in options
            ],
        )


def _is_marker(array: Array) -> bool:
    """Whether it is a vector of a few codes, such as triggers, or of rising times."""
    if not array.is_vector or array.cell or array.dtype.kind not in "biuf":
        return False
    values = array.read().ravel()[:100_000]
    return len(np.unique(values)) <= 16 or bool(np.all(values[1:] >= values[:-1]))
