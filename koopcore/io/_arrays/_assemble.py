"""Makes systems of the signals in a tree of named arrays."""

import math
import re
from dataclasses import replace
from posixpath import basename, dirname
from typing import Any

import numpy as np
from numpy.typing import NDArray

from koopcore._errors import ReadError, listed
from koopcore._labels import typed
from koopcore._runtime._resources import require_memory
from koopcore._system import System
from koopcore.io._arrays._axes import Clues, find_axes, in_words, upright
from koopcore.io._arrays._blocks import from_blocks
from koopcore.io._arrays._choose import HIDDEN_STATE, SHAPES, choose, families
from koopcore.io._arrays._rates import timed, without_padding
from koopcore.io._arrays._signals import LABELS, Signal, joined, signal_at
from koopcore.io._arrays._tree import Array, Tree, plain_name
from koopcore.io._limits import check_array, check_unpacked
from koopcore.io._reading import Reading, Source, adopted, sample_type, smoother_along_rows
from koopcore.io._spikes import from_arrays
from koopcore.io._tables._assemble import read_columns
from koopcore.io._tables._table import Table
from koopcore.typing import Settings

_Samples = NDArray[Any]
_MOST_SPIKES = 5_000_000  # of one unit; a longer vector is not read twice to see


def read_tree(tree: Tree, source: Source, corrections: Settings, reading: Reading) -> None:
    paths = choose(tree, corrections["variable"], reading)
    _check_size([tree.arrays[path] for path in paths], source)
    if system := _as_spikes(tree, paths, source.stem, corrections, reading):
        reading.systems.append(system)
        return
    signals = [signal_at(tree, path) for path in paths]
    used = {*paths, *(path for signal in signals for path in signal.found.values())}
    signals = joined(tree, signals, corrections, reading)
    orders: dict[int, str] = {}  # the largest array decides for all with as many axes
    by_size = sorted(signals, key=lambda signal: -signal.array.size)
    by_size[0].leads = True
    made = {s.path: _systems(tree, s, source.stem, orders, corrections, reading) for s in by_size}
    for role in LABELS:
        _label(tree, role, signals, made, reading)
    for signal in signals:
        reading.systems += timed(tree, signal.found, made[signal.path], corrections, reading)
    rest = [path for path, array in tree.arrays.items() if path not in used and not array.aside]
    used |= _further_labels(tree, rest, reading)
    if unused := [p for p, array in tree.arrays.items() if p not in used and not array.aside]:
        reading.notes.append(f"Not used: {listed(families(unused), 8)}.")
    reading.warnings += tree.losses()


def _as_spikes(
    tree: Tree, paths: list[str], stem: str, corrections: Settings, reading: Reading
) -> System | None:
    """Vectors of rising times, alone or in a cell: one for each unit."""
    if corrections["variable"] == "auto":  # the signals would be the longest of them alone
        stems = {re.sub(r"\d+", "", path) for path in paths}
        paths = [path for path in tree.arrays if re.sub(r"\d+", "", path) in stems]
    parts = {
        f"{basename(path) or 'unit'} {number}" if tree.arrays[path].cell else path or "unit": part
        for path in paths
        for number, part in enumerate(tree.arrays[path].parts, 1)
    }
    if not all(part.is_vector and part.dtype.kind in "iuf" for part in parts.values()):
        return None
    if max(part.size for part in parts.values()) > _MOST_SPIKES:
        return None
    arrays = {name: part.read().ravel().astype(np.float64) for name, part in parts.items()}
    return from_arrays(arrays, " ".join([stem, *paths]), stem, corrections, reading)


def _check_size(arrays: list[Array], source: Source) -> None:
    stored = held = 0
    for array in arrays:
        check_array(array.shape, 0)
        stored += array.size * array.dtype.itemsize // len(array.dtype.names or "1")
        held += array.size * np.dtype(sample_type(array.dtype, array.size)).itemsize
    check_unpacked(stored, source.size + sum(own.size for own in source.companions))
    require_memory(stored + held, "Reading it", "Split it, or set variable to a part of it.")


def _systems(
    tree: Tree,
    signal: Signal,
    stem: str,
    orders: dict[int, str],
    corrections: Settings,
    reading: Reading,
) -> list[System]:
    name, array = f"{stem} {signal.title}".strip(), signal.array
    if array.dtype.names:
        return _from_records(array.read(), name, corrections, reading)
    if any(not part.shape for part in array.parts):
        raise ReadError(f"It holds values of shape {array.shape}. {SHAPES}")
    if system := from_blocks(tree, signal, name, corrections, reading):
        del signal.found["time"]  # it has been used
        return [system]
    clues = _clues(tree, signal)
    separate = "n" in clues.lengths or plain_name(signal.path) == "x"
    if corrections["first_axis"] != "auto":
        separate = corrections["first_axis"] == "systems"
    orders = {} if clues.axes or clues.lengths else orders
    blocks = _blocks(signal, clues, orders, separate, corrections, reading)
    if not array.cell:
        [block] = blocks
        pieces = list(block) if block.ndim == 4 else [block]
        pieces = [without_padding(tree, signal.found, piece, reading) for piece in pieces]
        if block.ndim == 3 and (separate or len(array.shape) == 2):
            pieces = list(pieces[0])
    elif separate or any(b.ndim > 2 or b.shape[1] != blocks[0].shape[1] for b in blocks):
        reading.notes.append(f"Each array in {signal.path} is a system.")
        pieces = list(blocks)
    else:
        reading.notes.append(f"The {len(blocks):,} arrays in {signal.path} are trials.")
        pieces = [blocks]
    digits = len(str(len(pieces)))
    systems = [
        adopted(piece, f"{name} {number:0{digits}}" if len(pieces) > 1 else name)
        for number, piece in enumerate(pieces, 1)
    ]
    sides = [
        n
        for n, axis in zip(array.shape, orders.get(len(array.shape), ""), strict=False)
        if axis == "c"
    ]
    if len(sides) == 2 and not array.cell:  # the frames of a film
        systems = [system.replace(grid=sides) for system in systems]
    return _with_channels(systems, signal, reading)


def _clues(tree: Tree, signal: Signal) -> Clues:
    array, lengths = signal.array, {}
    if "time" in signal.found:
        steps = math.prod(tree.arrays[signal.found["time"]].shape)
        onsets = len(array.shape) > 2 and array.shape[0] == steps < max(array.shape)  # of trials
        lengths = {} if onsets else {"t": steps}
    if signal.channels:
        lengths["c"] = len(signal.channels)
    if {"mask", "lengths"} & signal.found.keys() and not array.axes:
        array = replace(array, axes="sntc"[-len(array.shape) :])
    if len(shapes := {part.shape for part in array.cell}) > 1 and len(array.shape) == 2:
        fixed = [axis for axis in (0, 1) if len({shape[axis:][:1] for shape in shapes}) == 1]
        if fixed and array.shape[fixed[0]] < array.shape[1 - fixed[0]]:
            lengths.setdefault("c", array.shape[fixed[0]])
    trials_last = tree.trials_last and plain_name(signal.path) != "x"
    counts = [len(array.cell)] if array.cell else [array.shape[0], array.shape[-trials_last]]
    for role in LABELS:
        count = tree.arrays[signal.found[role]].size if role in signal.found else 0
        if count > 1 and count in counts:
            lengths.setdefault("n", count)
    hidden = bool(HIDDEN_STATE.search(signal.path))
    axes = array.axes or ("sntc"[-len(array.shape) :] if hidden and tree.tokens else "")
    tokens = (hidden and not tree.trials_last) or (tree.tokens and "rate" not in signal.found)
    return Clues(axes, lengths, trials_last, tokens)


def _blocks(
    signal: Signal,
    clues: Clues,
    orders: dict[int, str],
    separate: bool,
    corrections: Settings,
    reading: Reading,
) -> list[_Samples]:
    """Each part with time and channels last. `orders` keeps a guess for the arrays like it."""
    parts = [part.read() for part in signal.array.parts]
    if not signal.array.cell and _labels_each_row(parts[0], clues, corrections):
        reading.notes.append("Each row has a label, and is a recording of one channel.")
        return [parts[0][:, :, None]]
    largest = max(parts, key=lambda part: part.size)
    for part in (largest, *parts):
        if part.ndim not in orders:
            orders[part.ndim] = find_axes(part.real, clues, corrections)
    what = "The largest array in" if signal.array.cell else "The array"
    shape = in_words(largest.shape, orders[largest.ndim], separate and not signal.array.cell)
    if signal.leads:
        reading.notes.append(f"{what} {signal.path}".strip() + f" is {shape}.")
    return [upright(part, orders[part.ndim]) for part in parts]


def _labels_each_row(values: _Samples, clues: Clues, corrections: Settings) -> bool:
    """Whether a 2-D array is (recordings, time), as classification sets store one channel."""
    if values.ndim != 2 or clues.lengths.get("n") != len(values) or "c" in clues.lengths:
        return False
    if corrections["time_axis"] == "rows" or clues.tokens or clues.lengths.get("t") == len(values):
        return False
    # With a label each, the rows of a wide array are recordings unless they follow one another.
    usual = Clues("", {}, trials_last=values.shape[1] > len(values))
    return find_axes(values, usual, corrections) == "ct" or smoother_along_rows(values)


def _from_records(
    records: _Samples, name: str, corrections: Settings, reading: Reading
) -> list[System]:
    fields = records.dtype.names or ()
    columns = [
        records[field].astype(np.float64)
        if records.dtype[field].kind in "biuf"
        else np.array([str(item) for item in Array.of(records[field]).items()], dtype=object)
        for field in fields
    ]
    own = replace(reading, systems=[], notes=[], warnings=[])
    read_columns(Table(columns, [[field] for field in fields]), name, corrections, own)
    reading.notes += own.notes
    reading.warnings += own.warnings
    return own.systems


def _with_channels(systems: list[System], signal: Signal, reading: Reading) -> list[System]:
    group = dirname(signal.title)
    if group and not group.isdigit():
        systems = [system.replace(group=group) for system in systems]
    if signal.channels and any(
        len(s.channels) != len(signal.channels) * (1 + s.iq) for s in systems
    ):
        reading.warnings.append("The channels array was ignored: its length fits no axis.")
    elif signal.channels:
        return [system.replace(channels=signal.channels) for system in systems]
    return systems


def _label(
    tree: Tree, role: str, signals: list[Signal], made: dict[str, list[System]], reading: Reading
) -> None:
    """An array of labels has one for all, for each system of each signal, or for each trial."""
    sharing: dict[str, list[list[System]]] = {}
    for signal in signals:
        if role in signal.found:
            sharing.setdefault(signal.found[role], []).append(made[signal.path])
    for path, lists in sharing.items():
        values = tree.arrays[path].items() if tree.arrays[path].size <= 10**6 else []
        places = [(own, index) for own in lists for index in range(len(own))]
        if len(values) == 1 and role == "name" and len(places) > 1:
            continue
        if len(values) in (1, len(places)) or {len(own) for own in lists} == {len(values)}:
            for number, (own, index) in enumerate(places):
                if (value := values[number % len(values)]) != "":
                    own[index] = own[index].replace(**{role: value})
        elif role == "group" and {len(own[i].trials) for own, i in places} == {len(values)}:
            for own, index in places:
                own[index] = own[index].replace(conditions=values)
        else:
            reading.warnings.append(
                f"The {role} array was ignored: {path} does not have one value for each system."
            )


def _further_labels(tree: Tree, paths: list[str], reading: Reading) -> set[str]:
    """Vectors with a value for each of several systems, unless they may belong to another axis."""
    if len(systems := reading.systems) < 2:
        return set()
    sizes = {n for s in systems for n in (len(s.channels), len(s.lengths), *s.lengths)}
    arrays = {path: tree.arrays[path] for path in paths}
    values = {
        path: array.items()
        for path, array in arrays.items()
        if array.size == max(array.shape, default=0) == len(systems)
        and array.dtype.kind in "biufUSO"
        and not array.cell
    }
    values = {p: own for p, own in values.items() if len(own) not in sizes or len(set(own)) == 1}
    if values:
        reading.notes.append(f"Read as labels: {listed(list(values), 8)}.")
        for index, system in enumerate(systems):
            labels = {basename(path): typed(own[index]) for path, own in values.items()}
            systems[index] = system.replace(labels=labels)
    return set(values)
