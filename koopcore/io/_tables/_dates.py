"""Turns dates and clock times into seconds."""

import re
import warnings
from typing import Any

import numpy as np
from numpy.typing import NDArray

from koopcore.io._reading import Reading
from koopcore.typing import Floats, Settings

_DAY = 86400.0
_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
DATE = re.compile(
    rf"\b\d{{4}}[-/.]\d\d?[-/.]\d\d?(?!\d)|\b\d\d?[-/.]\d\d?[-/.](?:\d\d){{1,2}}\b|^\d{{4}}-\d\d$"
    rf"|\b\d\d?[ -]{_MONTH}[ ,-]+\d\d|\b{_MONTH}\.? +\d\d?,? \d\d|^\d{{8}}[T_]\d{{6}}"
    r"|\d{4}[年년] ?\d\d?[月월] ?\d\d?",
    re.IGNORECASE,
)
CLOCK = re.compile(r"(?:.*[^\w:.,;])?\d+:\d\d")
STAMP = re.compile(  # a cell that is a date or a time, and nothing else
    rf"(?:[a-z]{{3}},? )?(?:{DATE.pattern})(?:\d\d)?"
    r"(?:[ T]?\d*:[\d:.]+(?: ?[AP]M| \d{4})?)?|\d+:[\d:.]+",
    re.IGNORECASE,
)
_DURATION = re.compile(
    r"(-?)(?:(\d+)(?: days?,? |\.(?=\d+:)))?(?:(\d+):)?(\d+):(\d\d?(?:[.,:]\d+)?) ?([ap]m)?", re.I
)
_YEAR_FIRST = re.compile(  # forms that pandas does not know: 20240131_1200, 2024年1月31日
    r"^(\d{4})(?:[-年년] ?)?(\d\d?)(?:[-月월] ?)?(\d\d?)[日일]?"
    r"(?:[ _T]?(\d\d)[-:]?(\d\d)(?:[-:]?(\d\d))?)?"
)
_ORDERED = re.compile(r"\d\d?([-/.])\d\d?\1(\d{4}|\d\d)")


def clock_times(
    cells: NDArray[Any], where: str, corrections: Settings, reading: Reading
) -> tuple[Floats, tuple[str, ...]]:
    """Texts or NumPy times as numbers, and the units that those may be in. NaN is no time."""
    texts = cells[: 0 if cells.dtype.kind in "Mm" else 99]
    if any(texts) and all(re.fullmatch(r"\d+:\d\d|", cell) for cell in texts):
        values = np.fromiter(map(_duration, cells), np.float64, len(cells))
        if not np.any(values % 1 > 0):  # 01:30 is 90 seconds or 90 minutes
            period = 60.0 * (60 if np.nanmax(values) >= 24 * 60 else 24)
            unwrapped = _unwrapped(values, period)
            if np.any(unwrapped > values):  # where it starts over tells which
                return unwrapped, ("s",) if period == 3600 else ("min",)
            ticking = period == 3600 and np.nanmedian(np.diff(values)) <= 1
            return values, ("s",) if ticking else ("s", "min")
    return _seconds(cells, where, corrections, reading), ("s",)


def _seconds(cells: NDArray[Any], where: str, corrections: Settings, reading: Reading) -> Floats:
    if cells.dtype.kind in "Mm":
        known = cells[~np.isnat(cells)]
        return np.asarray((cells - (known if known.size else cells)[0]) / np.timedelta64(1, "s"))
    first = next((cell for cell in cells if CLOCK.search(cell) or DATE.search(cell)), "")
    if match := _DURATION.fullmatch(first):
        return _durations(cells, bool(match[3]), bool(match[6]))
    if re.search(r":\d\d[,:]\d{3}|:\d\d,\d", first):  # a comma or colon before the fraction
        fraction = re.compile(r"(:\d\d:\d\d)[,:](?=\d)")
        cells = np.array([fraction.sub(r"\1.", cell) for cell in cells], dtype=object)
    if re.search(r"[_年년]", first) or re.fullmatch(r"\d{12,14}", cells[0]):
        cells = np.array([_YEAR_FIRST.sub(_iso, cell) for cell in cells], dtype=object)
    if not (match := _ORDERED.match(first)):
        return _dates(cells, ("ISO8601", None, "mixed"))
    orders = {"day first": "%d{0}%m{0}{1}", "month first": "%m{0}%d{0}{1}"}
    found = {}
    for name, form in orders.items():
        if corrections["date_order"] in ("auto", name.replace(" ", "-")):
            date = form.format(match[1], "%Y" if len(match[2]) == 4 else "%y")
            found[name] = _ordered_dates(cells, date)
    best, *other = sorted(found, key=lambda name: _disorder(found[name]))
    if any(np.isfinite(found[o]).all() and not np.allclose(found[o], found[best]) for o in other):
        reading.warnings.append(
            f"The dates in {where} were taken as {best}, which gives the shorter and steadier "
            "steps. If that is wrong, set date_order."
        )
    return found[best]


def _iso(match: re.Match[str]) -> str:
    return "{}-{:0>2}-{:0>2} {}:{}:{}".format(*match.groups("00"))


def _durations(cells: NDArray[Any], hours: bool, half_days: bool) -> Floats:
    """Times of day and elapsed times, which count on past midnight or past the hour."""
    if half_days and not hours:  # 1:30 PM
        cells = np.array([re.sub(r"(?<=:\d\d)", ":00", cell) for cell in cells], dtype=object)
    seconds = np.fromiter(map(_duration, cells), np.float64, len(cells))
    return _unwrapped(seconds, _DAY if hours or half_days else 3600.0)


def _unwrapped(seconds: Floats, period: float) -> Floats:
    wraps = np.diff(seconds, prepend=seconds[0]) < -0.75 * period
    return np.asarray(seconds + period * np.cumsum(wraps))


def _duration(cell: str) -> float:
    if not (match := _DURATION.fullmatch(cell)):
        return np.nan
    sign, days, hours, minutes, seconds, half = match.groups("")
    hour = float(hours or 0) % 12 + 12 * (half.lower() == "pm") if half else float(hours or 0)
    whole = (float(days or 0) * 24 + hour) * 3600 + float(minutes) * 60
    return (whole + float(seconds.replace(",", ".").replace(":", "."))) * (-1 if sign else 1)


def _ordered_dates(cells: NDArray[Any], form: str) -> Floats:
    """Stamps that are a date of this form, then perhaps a time of day."""
    parts = [re.split(r"[ ,T]+", cell, maxsplit=1) for cell in cells]
    days = _dates(np.array([part[0] for part in parts], dtype=object), (form,))
    clocks = (re.sub(r" ?(?:Z|UTC|[+-]\d\d:?\d\d)$", "", " ".join(part[1:])) for part in parts)
    whole = (re.sub(r"^(\d+:\d\d)(?![:\d])", r"\1:00", clock) or "0:00:00" for clock in clocks)
    return np.asarray(days + np.fromiter(map(_duration, whole), np.float64, len(cells)))


def _dates(cells: NDArray[Any], forms: tuple[str | None, ...]) -> Floats:
    import pandas as pd  # slow to import

    def parsed(cells: NDArray[Any], form: str | None) -> Any:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # about inferring the format
            stamps = pd.to_datetime(cells, format=form, errors="coerce", utc=True)
        return stamps.tz_localize(None).to_numpy()

    sample = cells[:: len(cells) // 200 + 1]
    form = min(forms, key=lambda form: np.isnat(parsed(sample, form)).sum())
    stamps = np.concatenate(
        [parsed(cells[i : i + 2**18], form) for i in range(0, len(cells), 2**18)]
    )
    origin = stamps[np.argmin(np.isnat(stamps))]
    return np.asarray((stamps - origin) / np.timedelta64(1, "s"))


def _disorder(seconds: Floats) -> tuple[int, bool, float]:
    """In the wrong order, the first of each month is twelve days and then a leap of a year."""
    steps = np.diff(seconds)
    rising = steps[steps > 0]
    leaps = bool(rising.size and rising.max() > 10 * np.median(rising))
    return int(np.isnan(seconds).sum()), leaps, float(np.nansum(np.abs(steps)))
