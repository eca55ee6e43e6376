"""Finds the column that holds a table's time, or the columns that hold its parts."""

import itertools
import re
from collections.abc import Sequence
from typing import Any

import numpy as np

from koopcore.io._reading import Reading
from koopcore.io._tables._columns import Column, find_column, is_counter, word_set
from koopcore.io._tables._dates import CLOCK, DATE, clock_times
from koopcore.io._time_units import SECONDS
from koopcore.io._timing import TAKEN_AS_TIME, ask_if_time, rises
from koopcore.typing import Settings

_TIME = word_set(
    "time times timestamp timestamps datetime date zeit datum temps tiempo tijd czas время "
    "时间 時間 시간"
)
_CLOCKS = word_set("t ts stamp elapsed clock epoch unix utc tempo uptime ticks second seconds")
_CALENDAR = {
    "year": word_set("year yr yy yyyy"),
    "month": word_set("month mon mo mm"),
    "day": word_set("day dy dd"),
    "hour": word_set("hour hr hh"),
    "minute": word_set("minute min mn mm"),
    "second": word_set("second sec ss"),
}
_COMPACT = re.compile(r"(?:19|20)\d\d(?:0[1-9]|1[0-2])[0-3]\d(?:[0-2]\d(?:[0-5]\d){1,2})?")


def time_column(
    columns: Sequence[Column], corrections: Settings, reading: Reading
) -> tuple[Column | None, list[Column]]:
    """The time as numbers, with any unit in its header, and all the columns that hold time."""
    if corrections["time_column"] == "none":
        return None, []
    dated = {c: part for c in columns if c.numeric and (part := _calendar_part(c))}
    dated |= _abbreviated_calendar(columns)
    parts = {part: column for column, part in dated.items()}
    coarser = [parts[part] for part in _CALENDAR if part in parts][:-1]
    # Minutes with fractions beside seconds are two clocks, and not the parts of one.
    calendar = list(dated) if coarser and all(column.whole for column in coarser) else []
    clocks = [column for column in columns if is_time(column) and column not in calendar]
    if corrections["time_column"] != "auto":
        chosen = find_column(columns, corrections["time_column"], "time_column")
        return _as_numbers(chosen, corrections, reading), [chosen, *clocks, *calendar]
    if calendar and not clocks:
        return _from_calendar(parts), calendar
    if clocks:
        return _as_numbers(_finest(clocks), corrections, reading), clocks + calendar
    first, *others = [column for column in columns if column.numeric] or columns[:1]
    rising = [first] if others and first.evenly_rising else []
    rising += [c for c in others if len(c.values) > 20 and rises(c.values[:10_000], 0.05)]
    rising = [column for column in rising if not is_counter(column, [first, *others])]
    if not rising and not first.header and first.numeric and not is_counter(first, columns):
        ask_if_time(first.name, first.values, [column.values for column in others])
    if not rising or (rising[0] is not first and rising[1:]):
        return None, []
    time = rising[0]
    reading.warnings.append(TAKEN_AS_TIME.format(time.name))
    return time, [time] + [
        c for c in others if c is not time and np.array_equal(c.values[:99], time.values[:99])
    ]


def unit_of(time: Column) -> float | None:
    words = " ".join(time.words).replace("of day", "").split()
    return next((SECONDS[word] for word in reversed(words) if word in SECONDS), None)


def _finest(clocks: Sequence[Column]) -> Column:
    """The clock that changes most often. A date and a time of day make one clock."""

    def merit(column: Column) -> tuple[float, bool]:
        values = column.values[:1000]
        known = not column.numeric or unit_of(column) is not None or abs(values[0]) > 6e8
        changes = (
            np.mean((values[1:] != values[:-1]) & (values[1:] == values[1:]))
            if len(values) > 1
            else 0
        )
        return round(float(changes), 1) + 0.25 * known, column.numeric

    best = max(clocks, key=merit)
    texts = [column for column in clocks if column.values.dtype == object]
    dates = [column for column in texts if not CLOCK.match(column.values[0])]
    times = [column for column in texts if not DATE.search(column.values[0])]
    if dates and times and best in (dates[0], times[0]):
        joined = dates[0].values + " " + times[0].values
        return Column(f"{dates[0].name} and {times[0].name}", "", joined)
    return best


def _as_numbers(time: Column, corrections: Settings, reading: Reading) -> Column:
    values = time.values
    if time.numeric:
        sample = [f"{value:.0f}" for value in values[:: len(values) // 50 + 1]]
        compact = time.whole and all(map(_COMPACT.fullmatch, sample))
        if not compact or (len(sample[0]) == 8 and "date" not in time.words):
            return time
        values = np.array([f"{value:.0f}" for value in values], dtype=object)  # 20240131
    values, units = clock_times(values, f"column {time.name}", corrections, reading)
    if units[1:] and (form := re.search(r"(?i)(h(?:ours?)?|m(?:in)?) ?: ?[ms]", time.header)):
        units = ("min",) if form[1][0] in "hH" else ("s",)
    return Column(time.name, "", values, units)


def is_time(column: Column) -> bool:
    words = set(column.words)
    if column.values.dtype.kind in "Mm":
        return True
    if not column.numeric:
        cells = column.values[:20]
        return 2 * sum(bool(CLOCK.match(c) or DATE.search(c)) for c in cells) > len(cells)
    if words & _TIME and words <= _TIME | set(SECONDS):
        return not np.isnan(column.values).all()
    if words & _TIME or (column.header[:1] == "t" and column.words[0] == "t"):
        return column.direction != 0
    if column.words[:1] == ["x"] and {"x"} < words <= {"x", "value", "axis", *SECONDS}:
        return len(column.steps) > 0 and bool(np.mean(column.steps > 0) > 0.9)
    # T may be a temperature, and S or H anything, so only a steady rise makes them time.
    if not ((words and words <= set(SECONDS)) or words & _CLOCKS):
        return False
    plain = words <= _CLOCKS | set(SECONDS) and words.isdisjoint(("t", "s", "h"))
    return column.evenly_rising or (plain and column.direction == 1 and column.steps.min() >= 0)


def _calendar_part(column: Column) -> str | None:
    words = [word.removesuffix("s") for word in column.words if word not in ("utc", "local")]
    return words[0] if len(words) == 1 and words[0] in _CALENDAR else None


def _abbreviated_calendar(columns: Sequence[Column]) -> dict[Column, str]:
    """Names such as mm and hr are parts of a date only in their order, after the year."""
    dated = itertools.dropwhile(lambda c: _CALENDAR["year"].isdisjoint(c.words), columns)
    parts = {}
    for column, (part, names) in zip(dated, _CALENDAR.items(), strict=False):
        if not (column.numeric and column.words and names.issuperset(column.words)):
            break
        parts[column] = part
    return parts if len(parts) > 1 else {}


def _from_calendar(parts: dict[str, Column]) -> Column:
    def part(name: str, default: float) -> Any:
        return parts[name].values if name in parts else np.float64(default)

    months = np.nan_to_num((part("year", 2000) - 1970) * 12 + part("month", 1) - 1)
    days = (
        np.asarray(months.clip(-1e6, 1e6)).astype(int).astype("M8[M]").astype("M8[D]").astype(float)
    )
    with np.errstate(all="ignore"):
        hours = (days + part("day", 1)) * 24 + part("hour", 0)
        seconds = (hours * 60 + part("minute", 0)) * 60 + part("second", 0)
    return Column(", ".join(column.name for column in parts.values()), "", seconds, ("s",))
