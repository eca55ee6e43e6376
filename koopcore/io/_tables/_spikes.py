"""Tables of spike times: a row for each spike, or a column for each unit."""

from collections.abc import Sequence

import numpy as np

from koopcore._errors import ReadError, listed
from koopcore.io._reading import Reading, natural_order
from koopcore.io._spikes import ask_if_spikes, counted, from_arrays, unit_of_times
from koopcore.io._tables._columns import (
    Column,
    is_counter,
    label_role,
    label_texts,
    word_set,
)
from koopcore.io._tables._long import further_labels
from koopcore.io._tables._table import Table, titles
from koopcore.io._tables._time_column import unit_of
from koopcore.io._time_units import SECONDS
from koopcore.typing import Ints, Settings

_SPIKE = word_set("spike spikes spk spiketime spiketimes")
_TIME = _SPIKE | word_set("time times timestamp timestamps t ts") | set(SECONDS)
_UNIT = word_set("unit units cluster clusters clu neuron neurons cell cells sender senders gid")
_PLACE = word_set("channel ch chan electrode tetrode")
_FILLERS = word_set("id ids no nr num number name index idx spike spikes in")


def read_spikes(table: Table, stem: str, corrections: Settings, reading: Reading) -> bool:
    """Read a table of spike times, if it is one."""
    if corrections["layout"] not in ("auto", "spikes") or not table.columns:
        return False
    named = zip(titles(table.headers), table.headers, table.columns, strict=True)
    columns = [Column(name, " ".join(cells), values) for name, cells, values in named]
    columns = [c for c in columns if not (c is columns[0] and is_counter(c, columns))]
    if found := _long(columns, corrections):
        _read_long(*found, columns, stem, corrections, reading)
        return True
    if not columns or not all(column.numeric for column in columns):
        if corrections["layout"] == "spikes":
            raise ReadError("It has no spike times. Give it the columns unit and time.")
        return False
    if corrections["layout"] == "auto" and not all(
        c.direction == 1 or len(c.steps) < 2 for c in columns
    ):
        return False
    if unit := unit_of(columns[0]):
        corrections = {**corrections, "time_unit": _named(unit, corrections["time_unit"])}
    path = " ".join([stem, *(column.header for column in columns)])
    system = from_arrays({c.name: c.values for c in columns}, path, stem, corrections, reading)
    reading.systems += [system] if system else []
    return system is not None


def _named(unit: float, chosen: str) -> str:
    return next(n for n, own in SECONDS.items() if own == unit) if chosen == "auto" else chosen


def _long(columns: Sequence[Column], corrections: Settings) -> tuple[Column, list[Column]] | None:
    """The column of times, and those that together name the unit of each."""
    asked = corrections["layout"] == "spikes"

    def called(column: Column, words: frozenset[str]) -> bool:
        own = set(column.words) - _FILLERS
        return bool(own) and own <= words

    units = [c for c in columns if called(c, _PLACE | _UNIT) and (c.whole or not c.numeric)]
    times = [c for c in columns if c.numeric and c not in units and set(c.words) & _TIME]
    times = [
        c for c in times if set(c.words) <= _TIME | _FILLERS or c.name == corrections["time_column"]
    ]
    if len(columns) == 2 and not any(column.header for column in columns):
        units = [c for c in columns if c.whole and 20 * len(np.unique(c.values)) <= len(c.values)]
        times = [column for column in columns if column.numeric and column not in units]
        if not (units and times and _uneven(times[0], units) and _take_turns(units[0])):
            return None
        if not asked:
            raise ask_if_spikes(f"For each number in column {units[0].name}, the other's values")
    if not times:
        return None
    time = next((column for column in times if set(column.words) & _SPIKE), times[0])
    others = [
        c for c in columns if c.numeric and c not in (*times, *units) and not label_role(c.name)
    ]
    plain = "time" in time.header.lower() and set(time.words) & _SPIKE
    if not units:  # the times of one unit, with their trials
        labelled = any(label_role(column.name) for column in columns)
        return (time, []) if labelled and (asked or (plain and not others)) else None
    sorted_ = any(called(column, _UNIT) and len(set(column.values[:9999])) > 1 for column in units)
    if asked or plain or ((sorted_ or not others) and _uneven(time, units)):
        return time, units
    return None


def _groups(columns: Sequence[Column], rows: Ints) -> dict[tuple[str, ...], Ints]:
    """The rows with each combination of these columns' values, in order of appearance."""
    import pandas as pd

    if not columns:
        return {(): rows}
    frame = pd.DataFrame({n: column.values[rows] for n, column in enumerate(columns)})
    codes = frame.groupby(list(frame), sort=False, dropna=False).ngroup().to_numpy()
    parts = np.split(rows[np.argsort(codes, kind="stable")], np.cumsum(np.bincount(codes))[:-1])
    return {tuple(label_texts(c.values[own[:1]])[0] for c in columns): own for own in parts}


def _uneven(time: Column, units: Sequence[Column]) -> bool:
    """Whether the units' times keep to no common steps, as those of a signal's samples would."""
    groups = _groups(units, np.arange(min(len(time.values), 200_000))).values()
    steps = np.concatenate([np.diff(np.sort(time.values[rows])) for rows in groups])
    if len(steps := steps[steps > 0]) < 10:
        return False
    return bool(np.mean(np.abs(steps / np.median(steps) - 1) > 0.25) > 0.3)


def _take_turns(unit: Column) -> bool:
    """Whether its numbers come in blocks or in no order, as those of a coarse signal do not."""
    values = unit.values[:10_000] - unit.values[:10_000].mean()
    return bool(np.all(unit.steps >= 0) or values[1:] @ values[:-1] < 0.3 * (values @ values))


def _read_long(
    time: Column,
    units: Sequence[Column],
    columns: Sequence[Column],
    stem: str,
    corrections: Settings,
    reading: Reading,
) -> None:
    rest = [column for column in columns if column not in (time, *units)]
    roles = {r: [c for c in rest if label_role(c.name) == r] for r in ("subject", "group", "trial")}
    naming = [c for c in rest if label_role(c.name) == "system"] + roles["subject"] + roles["group"]
    rest = [column for column in rest if column not in (*naming, *roles["trial"])]
    if not (present := np.flatnonzero(np.isfinite(time.values))).size:
        raise ReadError(f"Column {time.name} has no spike times.")
    if lost := len(time.values) - len(present):
        reading.warnings.append(f"Rows without a spike time were left out: {lost:,}.")
    trains = _groups([*naming, *roles["trial"], *units], present).values()
    unit = unit_of_times([time.values[rows] for rows in trains], unit_of(time), corrections)
    systems, prefix = _groups(naming, present), [units[0].name] if units else ["unit"]
    for key, rows in systems.items():
        trials = [
            {
                " ".join([*prefix, *name]): time.values[own]
                for name, own in sorted(
                    _groups(units, part).items(), key=lambda p: natural_order(p[0])
                )
            }
            for part in _groups(roles["trial"], rows).values()
        ]
        name = " ".join([stem, *filter(None, key * (len(systems) > 1))])
        texts = dict(zip(naming, key, strict=True))
        own = {r: " ".join(texts[c] for c in roles[r]) or None for r in ("subject", "group")}
        about = [*rest, *(c for c in roles["group"] if c.name.lower() != "group")]
        system = counted(trials, unit, name, corrections, reading)
        reading.systems.append(system.replace(**own, labels=further_labels(about, rows)))
    used = {name for system in reading.systems for name in system.labels}
    if left := [column.name for column in rest if column.name not in used]:
        reading.notes.append(f"Left out, as only the spikes' times count: {listed(left, 8)}.")
