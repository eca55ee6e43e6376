"""Gathers what describes each signal in a tree of arrays, and joins those that belong together."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from posixpath import basename, dirname
from typing import Any

import numpy as np
from numpy.typing import NDArray

from koopcore._errors import ReadError, listed
from koopcore.io._arrays._choose import HIDDEN_STATE, families
from koopcore.io._arrays._tree import Array, Tree, plain_name
from koopcore.io._reading import Reading, common_depth
from koopcore.typing import Settings

LABELS = ("group", "subject", "name")
_TRIAL = re.compile(r"(trial|sweep|epoch|repeat|episode)s?[\W_]*\d+", re.IGNORECASE)


@dataclass
class Signal:
    path: str
    array: Array
    found: dict[str, str]
    """The path of the array in each role."""
    channels: list[Any] | None
    title: str = ""
    leads: bool = False
    """Its shape is reported, for all that are like it."""


def signal_at(tree: Tree, path: str) -> Signal:
    roles = (*LABELS, "rate", "step", "time", "channels", "mask", "lengths")
    found = {role: own for role in roles if (own := tree.find(path, role)) and own != path}
    array = tree.arrays[path]
    for role in ("group", "name"):  # a different word for each channel is no group
        if role in found and "channels" not in found and plain_name(path) != "x":
            labels = tree.arrays[found[role]]
            first = array.shape[0] if len(array.shape) > 2 and not tree.trials_last else 1
            fits = labels.size in array.shape and labels.size not in (1, first, len(array.cell))
            if fits and not labels.numeric and len(set(labels.items())) == labels.size:
                found["channels"] = found.pop(role)
    if "mask" in found and not _is_padding(tree, found["mask"], array):
        del found["mask"]
    if "lengths" in found and array.shape[-3:-2] != (tree.arrays[found["lengths"]].size,):
        del found["lengths"]
    channels = tree.arrays[found["channels"]] if "channels" in found else None
    if channels and channels.numeric and channels.size == 1:  # their number
        channels = None
    return Signal(path, array, found, channels.items() if channels else None)


def joined(
    tree: Tree, signals: list[Signal], corrections: Settings, reading: Reading
) -> list[Signal]:
    """Several signals as the trials or the channels of one, or else each with a title."""
    if len(signals) == 1:
        return signals
    paths, wanted = [signal.path for signal in signals], corrections["first_axis"]
    names, first = listed(families(paths)), signals[0]
    flat = not any(len(s.array.shape) > 2 or s.array.cell or s.array.dtype.names for s in signals)
    one_rate = all(_agree(tree, signals, role) for role in ("rate", "step"))
    one_label = all(_agree(tree, signals, role) for role in ("group", "subject"))
    if flat and wanted == "trials" and not one_rate:
        raise ReadError(
            f"{names} differ in rate, so they cannot be trials. Set first_axis to auto."
        )
    may_join = flat and wanted == "auto" and one_rate and one_label
    numbered = all(map(_TRIAL.search, paths)) and len({_TRIAL.sub("", p) for p in paths}) == 1
    if (flat and wanted == "trials") or (may_join and numbered):
        return [_as_trials(tree, signals)]
    beside = all(dirname(s.path) == dirname(first.path) and s.found == first.found for s in signals)
    if may_join and beside and {signal.array.shape for signal in signals} == {(first.array.size,)}:
        reading.warnings.append(
            f"The vectors {names} were taken as the channels of one system. If they are not, set "
            "first_axis to systems or trials, or set variable."
        )
        load = partial(_side_by_side, [signal.array for signal in signals])
        array = Array((first.array.size, len(signals)), first.array.dtype, load, axes="tc")
        return [replace(first, path=names, array=array, channels=list(map(basename, paths)))]
    asked = corrections["variable"] != "auto" or wanted == "systems"
    evident = asked or not one_label or all(map(HIDDEN_STATE.search, paths))
    (reading.notes if evident else reading.warnings).append(
        f"Each of the arrays {names} was taken as a system. Set variable to choose among them"
        + (", or first_axis to trials to join them." if flat else ".")
    )
    return [replace(s, title=title) for s, title in zip(signals, _titles(paths), strict=True)]


def _is_padding(tree: Tree, path: str, signal: Array) -> bool:
    """It has a value for each trial and step. A plain "mask" of one axis may be anything."""
    own, wanted = ([n for n in s if n > 1] for s in (tree.arrays[path].shape, signal.shape[-3:-1]))
    return own == wanted and (len(own) == 2 or plain_name(path) != "mask")


def _agree(tree: Tree, signals: Sequence[Signal], role: str) -> bool:
    """Whether all have one and the same value in that role, or none has any."""
    paths = {signal.found.get(role) for signal in signals}
    if any(path and tree.arrays[path].size > 1 for path in paths):
        return False
    return len({path and str(tree.arrays[path].items()) for path in paths}) == 1


def _as_trials(tree: Tree, signals: Sequence[Signal]) -> Signal:
    found = dict(signals[0].found)
    clocks = [signal.found["time"] for signal in signals if "time" in signal.found]
    if len(set(clocks)) == len(signals):  # each has its own, and the first stands for all
        tree.arrays[clocks[0]] = Array.of_cell([tree.arrays[clock] for clock in clocks])
    paths = listed(families(signal.path for signal in signals))
    return Signal(paths, Array.of_cell([s.array for s in signals]), found, signals[0].channels)


def _side_by_side(vectors: Sequence[Array]) -> NDArray[Any]:
    return np.column_stack([vector.read() for vector in vectors])


def _titles(paths: Sequence[str]) -> list[str]:
    """The paths less the folders and the last name that all of them share."""
    titles = [path.split("/") for path in paths]
    if len({title[-1] for title in titles}) == 1:
        titles = [title[:-1] for title in titles]
    depth = common_depth(titles)
    return ["/".join(title[depth:]) for title in titles]
