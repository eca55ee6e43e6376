"""Gives each column of a table its role, and reports those that are left out."""

import contextlib
import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from koopcore._errors import ReadError, listed
from koopcore.io._channels import channel_items
from koopcore.io._events import holds_markers
from koopcore.io._reading import Reading
from koopcore.io._tables._columns import Column, extras, is_counter, is_label, label_role
from koopcore.io._tables._long import (
    Label,
    describing,
    find_labels,
    hidden_label,
    is_annotation,
)
from koopcore.io._tables._rates import rate_in_a_column
from koopcore.io._tables._stated import stated_channels
from koopcore.io._tables._table import Table, is_aside, titles
from koopcore.io._tables._time_column import time_column
from koopcore.typing import Settings

_ABOUT, _MARKERS = "labels, being the same throughout each trial", "events, and not as signals"


@dataclass(frozen=True)
class Roles:
    signals: list[Column]
    labels: list[Label]
    time: Column | None
    order: Column | None
    """What orders the rows of a long table: the time, or else a counter."""
    counter: Column | None
    stated: tuple[float, str] | None
    """The rate, if a column states it."""
    markers: list[Column]
    """Those that hold events."""
    about: list[Column]
    """Those that hold one value for each trial, such as a subject's age."""


def find_roles(table: Table, corrections: Settings, reading: Reading) -> Roles:
    columns = _filled_columns(table, reading)
    labels = find_labels(columns, corrections, reading)
    labelling = {label.column for label in labels}
    columns = [_numbers_again(c, corrections) for c in columns if c not in labelling]
    time, clocks = time_column(columns, corrections, reading) if columns else (None, [])
    counters = [c for c in columns if c not in clocks and is_counter(c, columns)]
    order = time or next((c for c in counters if np.any(c.steps <= 0)), None)
    left = {"time": clocks, "counters": counters}
    if corrections["extra_columns"] == "keep" or corrections["time_column"] == "none":
        used = [time.name, *re.split(" and |, ", time.name)] if time else []
        left = {"time": [column for column in clocks if column.name in used]}
        counters = []
    notes = [label for label in labels if is_annotation(label, order, corrections)]
    labels = [label for label in labels if label not in notes]
    columns = _without(columns, left) + [label.column for label in notes]
    if hidden := hidden_label(columns, labels, order, corrections, reading):
        labels, columns = [*labels, hidden], [c for c in columns if c is not hidden.column]
    stated = rate_in_a_column(columns, left)
    if corrections["extra_columns"] == "drop":
        left[_ABOUT] = describing(_without(columns, left), labels)
        left[_MARKERS] = _markers(_without(columns, left), corrections)
    signals = _signals(_without(columns, left), table, left, corrections, reading)
    counter, markers, about = counters[-1] if counters else None, *map(left.get, (_MARKERS, _ABOUT))
    return Roles(signals, labels, time, order, counter, stated, markers or [], about or [])


def _markers(columns: Sequence[Column], corrections: Settings) -> list[Column]:
    inputs = channel_items(corrections["input_channels"])
    found = [
        column
        for column in columns
        if column.name not in inputs
        and holds_markers(column.name, column.values, bool(label_role(column.name)))
    ]
    return found if any(column.numeric for column in _without(columns, {"": found})) else []


def _filled_columns(table: Table, reading: Reading) -> list[Column]:
    """The columns, less those that are empty or hold only a few remarks at the top."""
    columns, empty = [], []
    for name, cells, values in zip(
        titles(table.headers), table.headers, table.columns, strict=True
    ):
        label = values.dtype == object and cells and values[0]  # may be written only once
        if label or not is_aside(values):
            columns.append(Column(name, " ".join(cells), values))
        elif cells or any(value == value and value != "" for value in values[:40]):
            empty.append(name)
    if empty:
        reading.notes.append(f"Left out as empty, or nearly so: {listed(empty, 8)}.")
    return columns


def _numbers_again(column: Column, corrections: Settings) -> Column:
    """A column that was read as text for its name's sake, but turned out to be no label."""
    if column.values.dtype == object and is_label(column.name, corrections):
        with contextlib.suppress(ValueError):
            cells = [cell.replace(",", ".") or "nan" for cell in column.values]
            return Column(column.name, column.header, np.array(cells, dtype=np.float64))
    return column


def _without(columns: Sequence[Column], left: dict[str, list[Column]]) -> list[Column]:
    gone = {column for own in left.values() for column in own}
    return [column for column in columns if column not in gone]


def _signals(
    columns: Sequence[Column],
    table: Table,
    left: dict[str, list[Column]],
    corrections: Settings,
    reading: Reading,
) -> list[Column]:
    """The columns that are signals, with a report of those that are not."""
    left["text"] = [column for column in columns if not column.numeric]
    if corrections["extra_columns"] == "drop":
        left |= extras(_without(columns, left), stated_channels(table.preamble))
    if not (signals := _without(columns, left)):
        raise ReadError(
            "It has no column of numbers besides time, counters and labels. If one of those is the "
            'signal, set time_column or label_columns to "none".'
        )
    for kind, own in left.items():
        if own:
            verb = "Read as" if kind in (_ABOUT, _MARKERS) else "Left out as"
            reading.notes.append(f"{verb} {kind}: {listed([c.name for c in own], 24)}.")
    if doubtful := [column.name for column in left["text"] if _is_nearly_numbers(column)]:
        reading.warnings.append(
            f"Left out, because the values are not plain numbers: {listed(doubtful)}. Remove any "
            "symbols from the cells, or set the delimiter and the decimal mark."
        )
    flat = [c.name for c in signals if all(np.all(v == v[0]) for v in (c.values[:99], c.values))]
    if flat and len(signals[0].values) > 1:
        reading.notes.append(f"Constant, but kept: {listed(flat, 24)}.")
    return signals


def _is_nearly_numbers(column: Column) -> bool:
    cells = set(map(str, column.values[:20]))
    pattern = re.compile(r"\W{0,3}\d[\d.,]*(?:[^\d:/\-T]*|[-+][\d.]+[ij]\)?)").fullmatch
    return sum(bool(pattern(cell)) for cell in cells) > max(2, len(cells) / 2)
