"""Reads the columns of a table as systems, whichever kind of file they came from."""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from koopcore._errors import listed
from koopcore._system import as_system
from koopcore._times import Event, event_label
from koopcore.io._events import onsets, with_events
from koopcore.io._filling import skips
from koopcore.io._reading import Reading
from koopcore.io._rows import with_missing
from koopcore.io._tables._columns import Column
from koopcore.io._tables._long import further_labels, pivot, split_rows
from koopcore.io._tables._rates import rate_without_time, timed, untimed
from koopcore.io._tables._roles import find_roles
from koopcore.io._tables._spikes import read_spikes
from koopcore.io._tables._stated import stated_rate
from koopcore.io._tables._table import Table
from koopcore.io._tables._wide import read_recordings, upright
from koopcore.io._timing import Timed
from koopcore.typing import Floats, Ints, Settings

_SHORTEST_BLOCK = 32  # rows; blank lines that come sooner are layout or missing samples


@np.errstate(all="ignore")  # any value may be infinite or missing
def read_columns(table: Table, stem: str, corrections: Settings, reading: Reading) -> None:
    """Add the table's systems to `reading`."""
    if read_spikes(table, stem, corrections, reading):
        shorten_report(reading)
        return
    stated = stated_rate(table.preamble)
    before = len(reading.systems)
    if table.columns and read_recordings(table, stem, corrections, reading):
        rate = rate_without_time(table.preamble, stated, corrections, reading)
        reading.systems[before:] = [s.replace(rate=rate) for s in reading.systems[before:]]
        return
    turned = upright(table, corrections, reading) if table.columns else table
    axis, table = "down the rows" if turned is table else "along the rows", turned
    roles = find_roles(table, corrections, reading)
    signals, labels, time, counter = roles.signals, roles.labels, roles.time, roles.counter
    stated, markers = stated or roles.stated, roles.markers
    named = [label.column for label in labels if label.role == "group"]
    about = [*roles.about, *(column for column in named if column.name.lower() != "group")]
    if any(label.role == "channel" for label in labels):
        signals, rows = pivot(signals, labels, roles.order, reading)
        labels = [label.at(rows) for label in labels if label.role != "channel"]
        time = time and replace(time, values=time.values[rows])
        markers, about = (
            [replace(c, values=c.values[rows]) for c in cs] for cs in (markers, about)
        )
        table, counter = Table([], [], table.preamble), None
    count, plural = len(signals[0].values), "s" * (len(signals) > 1)
    reading.notes.append(f"Time runs {axis}: {count:,} steps of {len(signals):,} channel{plural}.")
    if labels:
        grouping = listed([label.column.name for label in labels], 4)
        reading.notes.append(f"Rows were grouped by {grouping}.")
    breaks = _breaks(table, time, reading)
    if not (time or counter or labels) and corrections["missing"] == "auto":
        breaks = np.union1d(breaks, _blank_breaks(table, signals, reading))
    rate = None if time else rate_without_time(table.preamble, stated, corrections, reading)
    for own, trials in split_rows(labels, count):
        if breaks.size:
            trials = [part for rows in trials for part in _split_at(rows, breaks)]
        channels = _present(signals, trials, reading) if labels else signals
        names, mark = [column.name for column in channels], corrections["missing_value"]
        data = [with_missing(_samples(channels, rows), names, mark, reading) for rows in trials]
        if time:
            found = timed(data, trials, time, stated, corrections, reading)
        else:
            found = untimed(data, trials, counter, table, rate, corrections, reading)
        own["name"] = " ".join([stem, *own["name"]])
        own["labels"] = further_labels(about, [rows[0] for rows in trials])
        system = as_system(found.trials if found.trials[1:] else found.trials[0], stated=True)
        system = system.replace(rate=found.rate, channels=names, starts=found.starts, **own)
        reading.systems.append(with_events(system, _events(markers, trials, found)))
    shorten_report(reading)


def _events(markers: Sequence[Column], trials: Sequence[Ints], found: Timed) -> list[list[Event]]:
    """Those of each trial on even steps, each at the first step that is not before its row."""
    events: list[list[Event]] = []
    for origin, kept in zip(found.origins, found.rows, strict=True):
        events.append([])
        for column in markers:
            values, order = column.values[trials[origin]], np.argsort(kept, kind="stable")
            rows = onsets(values)
            rows = rows[(rows >= kept.min()) & (rows <= kept.max())]
            steps = order[np.searchsorted(kept[order], rows)] / (found.rate or 1.0)
            prefix = f"{column.name} " * (column.numeric and len(markers) > 1)
            labels = (prefix + event_label(value).strip() for value in values[rows])
            events[-1] += map(Event, steps.tolist(), labels)
    return events


def shorten_report(reading: Reading) -> None:
    """Say each thing once, and give only the first few of many that differ in their numbers."""
    for messages in (reading.notes, reading.warnings):
        alike: dict[str, list[str]] = {}
        for message in dict.fromkeys(messages):
            alike.setdefault(re.sub(r"[\d.,]+(?:e[-+]\d+)?", "", message)[:40], []).append(message)
        messages[:] = [message for same in alike.values() for message in same[:3]]


def _present(signals: list[Column], trials: Sequence[Ints], reading: Reading) -> list[Column]:
    """The channels that one system of a table has values for."""
    rows = np.concatenate(trials)
    absent = [c for c in signals if np.isnan(c.values[rows[0]]) and np.isnan(c.values[rows]).all()]
    if not absent or len(absent) == len(signals):
        return signals
    names = listed([column.name for column in absent], 8)
    reading.warnings.append(f"Left out of the systems that have no values for them: {names}.")
    return [column for column in signals if column not in absent]


def _samples(signals: Sequence[Column], rows: Ints) -> Floats:
    samples = np.empty((len(rows), len(signals)))
    block = max(2**18 // len(signals), 2048)  # columns may be strided views of one large array
    for start in range(0, len(rows), block):
        own = rows[start : start + block]
        samples[start : start + block] = np.array([column.values[own] for column in signals]).T
    return samples


def _split_at(rows: Ints, breaks: Ints) -> list[Ints]:
    return np.split(rows, np.flatnonzero(np.diff(np.searchsorted(breaks, rows, "right"))) + 1)


def _breaks(table: Table, time: Column | None, reading: Reading) -> Ints:
    """The rows that start a trial because of what stands above them in the file."""
    breaks = np.array(table.breaks, dtype=np.intp)
    if time and breaks.size:  # where time carries on, so does the trial
        steps = np.nan_to_num(np.diff(time.values.clip(-1e100, 1e100)))
        usual = np.median(steps)
        breaks = breaks[np.abs(steps[breaks - 1] - usual) > 0.6 * np.abs(usual)]
        # Time that goes back only part of the way may be that of rows written again.
        breaks = breaks[(steps[breaks - 1] > 0) | (time.values[breaks] <= time.values[0])]
    if 8 * len(breaks) > len(table.columns[0] if breaks.size else ()):
        breaks = breaks[:0]  # a logger that writes its header before every few samples
    if breaks.size:
        (reading.notes if time else reading.warnings).append(
            f"Headers or other text divide the rows into {len(breaks) + 1:,} blocks, which were "
            "taken as trials."
        )
    return breaks


def _blank_breaks(table: Table, signals: Sequence[Column], reading: Reading) -> Ints:
    """The rows that start a trial because a blank line ends a long block, and the signal breaks."""
    seams, count = np.unique(np.array(table.blank_lines, dtype=np.intp)), len(signals[0].values)
    if not seams.size or np.diff(seams, prepend=0, append=count).min() < _SHORTEST_BLOCK:
        return seams[:0]
    if not skips(_samples(signals[:: -(-len(signals) // 16)], np.arange(count)), seams):
        return seams[:0]
    reading.warnings.append(
        f"The signal breaks at blank lines, so the {len(seams) + 1:,} blocks between them were "
        "taken as trials. If they stand for missing samples, set missing to fill."
    )
    return seams
