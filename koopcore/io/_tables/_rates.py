"""Settles a table's rate, between its time column and what the file states."""

import math
import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from koopcore.io._filling import continuity, skips
from koopcore.io._reading import Reading
from koopcore.io._rows import repeated
from koopcore.io._tables._columns import Column, word_set
from koopcore.io._tables._stated import stated_rate
from koopcore.io._tables._table import Table
from koopcore.io._tables._time_column import unit_of
from koopcore.io._time_units import SECONDS
from koopcore.io._timing import Stamps, Timed, on_even_steps
from koopcore.typing import Floats, Ints, Settings

NO_RATE = "The file gives no rate."
_Stated = tuple[float, str] | None
_RESTARTING = word_set("index unnamed frame step timestep timepoint tr iteration iter")
"""Counters of samples and packets go round, whereas these start over with each trial."""


def rate_in_a_column(columns: Sequence[Column], left: dict[str, list[Column]]) -> _Stated:
    """The rate in a constant column such as fs, which is then added to those `left` out."""
    for column in columns:
        if column.numeric and column.values[0] == column.values[-1] and column.header:
            stated = stated_rate([f"{column.header}: {column.values[0]:.15g}"])
            if stated and np.all(column.values == column.values[0]):
                left["the rate"] = [column]
                return stated
    return None


def rate_without_time(
    preamble: Sequence[str], stated: _Stated, corrections: Settings, reading: Reading
) -> float | None:
    if corrections["rate"]:
        return None
    if stated:
        reading.notes.append(f'The rate of {stated[0]:g} Hz is stated in the file: "{stated[1]}".')
        return stated[0]
    top = [line.strip(' \t,;"') for line in preamble[:2]]
    if (
        len(top) == 2
        and top[0].replace(" ", "").isalpha()
        and re.fullmatch(r"[1-9]\d{1,4}(\.\d+)?", top[1])
    ):
        reading.warnings.append(
            f"The {top[1]} below the title was taken as the rate in Hz. If it is not, set the rate."
        )
        return float(top[1])
    reading.notes.append(NO_RATE)
    return None


def timed(
    data: list[Floats],
    trials: Sequence[Ints],
    time: Column,
    stated: _Stated,
    corrections: Settings,
    reading: Reading,
) -> Timed:
    """One system's trials on even steps, and its rate."""
    unit = unit_of(time)
    if not unit and "date" in time.words and 25_569 < time.values[0] < 73_050:
        unit = SECONDS["day"]  # as spreadsheets count dates
    stamps = Stamps([time.values[rows] for rows in trials], f"column {time.name}", unit, time.units)
    found = on_even_steps(data, stamps, stated and stated[0], corrections, reading)
    if not found.rate or (stated and found.rate == stated[0]):
        rate_without_time((), stated, corrections, reading)
    return found


def untimed(
    data: list[Floats],
    trials: Sequence[Ints],
    counter: Column | None,
    table: Table,
    rate: float | None,
    corrections: Settings,
    reading: Reading,
) -> Timed:
    """A table without time still shows its gaps in a counter, or in its empty rows."""
    how = corrections["missing"]
    if counter and (counts := _counts(data, trials, counter, reading)):
        stamps = Stamps(counts, f"column {counter.name}", units=())
        return on_even_steps(data, stamps, rate, corrections, reading)
    places, kept = [], {}
    for number, rows in enumerate(trials):
        own = np.arange(len(rows)) + np.searchsorted(table.empty_rows, rows, "right")
        spaced = np.searchsorted(table.spacers, rows, "right")
        seams = np.flatnonzero(np.diff(spaced)) + 1
        if len(seams) > 3 and skips(data[number], seams):
            own += spaced
        seams = np.flatnonzero(np.diff(own) > 1) + 1
        few = seams.size and how == "auto" and own[-1] - own[0] < len(own) + 3
        if few and continuity(data[number], seams) != "broken":
            reading.warnings.append(
                f"{own[-1] - own[0] + 1 - len(own)} empty rows were skipped, as the signal shows "
                "no break there. If they stand for missing samples, set missing to fill."
            )
            own = np.arange(len(rows))
        if how != "keep" and (again := repeated(data[number], None, reading)).any():
            data[number], own = data[number][~again], (own - np.cumsum(again))[~again]
            kept[number] = np.flatnonzero(~again)
        places.append(own.astype(np.float64))
    stamps = Stamps(places, "the rows", units=())
    found = on_even_steps(data, stamps, rate, corrections, reading)
    pairs = zip(found.origins, found.rows, strict=True)
    return replace(found, rows=[kept[n][own] if n in kept else own for n, own in pairs])


def _counts(
    data: Sequence[Floats], trials: Sequence[Ints], counter: Column, reading: Reading
) -> list[Floats]:
    """Each trial's counts, if they number its samples. Those that go round are unwound."""
    counts = [counter.values[rows] for rows in trials]
    if goes_round := _RESTARTING.isdisjoint(counter.words or ["index"]):
        period = np.ptp(counter.values) + 1
        unwound = [np.unwrap(own, period=period) for own in counts]
        counts = unwound if period >= 16 and math.log2(period) % 1 == 0 else counts
    elif 10 * np.sum(counter.steps < 0) > len(counter.steps):
        return []
    quiet = Reading(reading.name)
    once = (own[~repeated(rows, own, quiet)] for rows, own in zip(data, counts, strict=True))
    steps = np.concatenate([np.diff(own) for own in once])
    if not goes_round:
        steps = steps[~(steps < 0)]
    return counts if steps.size and steps.min() > 0 and np.mean(steps == steps.min()) > 0.5 else []
