"""Puts time-stamped samples on even steps and finds their rate, for every kind of file."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from koopcore._errors import Choice, ReadError, listed
from koopcore.io._clock import Clock, counter_clock, find_clock
from koopcore.io._filling import LONGEST_FILL, filled, resampled
from koopcore.io._limits import check_array
from koopcore.io._reading import Reading
from koopcore.io._rows import in_time_order, repeated
from koopcore.io._time_units import SECONDS, plausible_units, which_unit
from koopcore.typing import Floats, Ints, Settings

TAKEN_AS_TIME = (
    'Column {} rises evenly, and was taken as time. If it is a signal, set time_column to "none".'
)
_GROWTH = 10  # how many times longer interpolation may make a recording
_MOST_FILLED = 0.4
_FEW = 20  # rows, which are too few to analyse, and so to ask about
_Samples = NDArray[Any]


@dataclass(frozen=True)
class Stamps:
    times: Sequence[Floats]
    """For each trial."""
    where: str
    unit: float | None = None
    """In seconds, if the file names it."""
    units: tuple[str, ...] | None = None
    """If their form limits it, the units that they may be in. Counts have none."""


@dataclass(frozen=True)
class Timed:
    trials: list[_Samples]
    origins: list[int]
    """The trial that each one comes from."""
    rate: float | None
    rows: list[Ints]
    """For each step, the row of that trial at or before it."""
    firsts: list[float]
    """The steps from the first row of its stretch of rising time, across any gaps."""

    @property
    def starts(self) -> list[float]:
        return [first / (self.rate or 1.0) for first in self.firsts]


@np.errstate(all="ignore")  # any stamp may be infinite or missing
def on_even_steps(
    trials: Sequence[_Samples],
    stamps: Stamps,
    stated: float | None,
    corrections: Settings,
    reading: Reading,
) -> Timed:
    """Trials in which each row is one step after the last, with a report of what that took.

    A `stated` rate holds unless the stamps contradict it. A trial that needs nothing is not copied.
    """
    how, where = corrections["missing"], stamps.where
    origins, parts, times, places = [], [], [], []
    for number, (trial, own) in enumerate(zip(trials, stamps.times, strict=True)):
        trial, own, kept = _real_rows(trial, own, how, reading)
        for rows in in_time_order(own, reading) if np.any(own[1:] < own[:-1]) else [slice(None)]:
            origins.append(number)
            parts.append(trial[rows])
            times.append(own[rows])
            places.append(kept[rows])
    found = Timed(parts, origins, stated, places, [0.0] * len(parts))
    steps = np.concatenate([np.diff(own, append=np.nan) for own in times])[:-1]
    steps[np.abs(steps) > 1e100] = np.nan
    some = [part[:, :: -(-part.shape[1] // 16)] for part in parts]
    samples = some[0] if len(some) == 1 else np.concatenate(some)
    if stamps.units == ():
        clock: Clock | None = counter_clock(steps)
    else:
        rate, unit = corrections["rate"] or stated, SECONDS.get(corrections["time_unit"])
        expected = rate and 1 / (rate * (unit or stamps.unit or 1))
        clock = find_clock(steps, samples, corrections["stamps"], expected, where)
    if clock is None:
        reading.warnings.append(f"The values in {where} do not rise, so they give no rate.")
        return found
    start = float(np.fmin.reduce(np.concatenate([own[:100] for own in times])))
    clock, rate = _with_rate(clock, stamps, start, stated, corrections, reading)
    if clock.bursts:
        reading.notes.append(
            f"The stamps in {where} are coarse, or mark when the samples arrived, so the samples "
            "were spread evenly between them."
        )
    return _mended(replace(found, rate=rate), clock, where, how, reading)


def _real_rows(
    samples: _Samples, times: Floats, how: str, reading: Reading
) -> tuple[_Samples, Floats, Ints]:
    """Less the rows that hold no values, and the second copies of others; and which are left."""
    rows: Any = np.arange(len(times), dtype=np.int32)
    if how != "keep" and np.isnan(samples[:, 0]).any():
        absent = np.isnan(samples)
        empty = absent.all(axis=1)
        # Rows that keep only their stamp were lost too, unless cells are missing here and there.
        lost = samples.shape[1] > 1 and empty.sum() > 3 and not absent[~empty].any()
        empty &= np.isnan(times) | (lost and how == "auto")
        if not empty.all():
            samples, times, rows = samples[~empty], times[~empty], rows[~empty]
    times = _complete(times)
    if how != "keep" and (again := repeated(samples, times, reading)).any():
        return samples[~again], times[~again], rows[~again]
    return samples, times, rows


def rises(values: _Samples, tolerance: float) -> bool:
    """Whether every step rises, and nearly all by 1 to 5 usual ones, within this fraction."""
    with np.errstate(all="ignore"):
        steps = np.diff(values.astype(np.float64))
        if not steps.min() > 0:
            return False
        steps /= np.median(steps)
        return bool(np.mean(np.abs(steps - np.clip(np.rint(steps), 1, 5)) <= tolerance) > 0.98)


def ask_if_time(name: str, values: _Samples, others: Sequence[_Samples]) -> None:
    """An unnamed first column that keeps rising, beside one that swings, may be uneven time."""
    if len(values) < _FEW or not (values[0] >= 0 and np.all(values[1:] > values[:-1])):
        return
    middle = (np.median(values) - values[0]) / (values[-1] - values[0])
    falls = (np.mean(other[1:] < other[:-1]) for other in others[:16])
    if 0.25 < middle < 0.75 and any(0.2 < share < 0.8 for share in falls):
        raise ReadError(
            f"Column {name} keeps rising, but by uneven steps. If it is time, set time_column to "
            f'{name}. If it is a signal, set time_column to "none".',
            [
                Choice("It is time", {"time_column": name}),
                Choice("It is a signal", {"time_column": "none"}),
            ],
        )


def _complete(times: Floats) -> Floats:
    """Time stamps with any missing ones put evenly between their neighbours."""
    known = np.isfinite(times)
    if known.all() or known.sum() < 2:
        return times
    rows = np.flatnonzero(known)
    every = np.arange(len(times))
    slope = (times[rows[-1]] - times[rows[0]]) / (rows[-1] - rows[0])
    beyond = every - np.clip(every, rows[0], rows[-1])
    return np.asarray(np.interp(every, rows, times[rows]) + slope * beyond)


def _with_rate(
    clock: Clock,
    stamps: Stamps,
    start: float,
    stated: float | None,
    corrections: Settings,
    reading: Reading,
) -> tuple[Clock, float | None]:
    """The rate, and the clock at that rate if the samples are to be resampled anyway."""
    named, units, where = corrections["time_unit"], stamps.units, stamps.where
    if units == () or named == "none":
        return clock, stated
    if units is None:
        unit = SECONDS.get(named, stamps.unit)
    else:
        unit = SECONDS[named] if named in units else None if units[1:] else SECONDS[units[0]]
    if rate := corrections["rate"] or stated:
        possible = [unit] if unit else [SECONDS[name] for name in units or SECONDS]
        ratio = min((rate * clock.step * own for own in possible), key=lambda r: abs(np.log(r)))
        if not clock.even and 0.5 < ratio < 2:
            return replace(clock, step=clock.step / ratio, widths=clock.widths * ratio), rate
        counts = not (unit or units) and clock.step % 1 == 0 and rate >= 2  # samples, or ticks
        if corrections["rate"] or counts or abs(ratio - 1) < (0.1 if clock.bursts else 0.02):
            return clock, rate
    if not unit:
        units = units or plausible_units(start, clock.step, where, reading)
        if units[1:] and len(clock.widths) >= _FEW:
            raise which_unit(units, clock.step, where)
        if units[1:]:
            reading.warnings.append(f"There is no unit for {where}. Set time_unit for a rate.")
        if len(units) != 1:
            return clock, stated
        unit = SECONDS[units[0]]
    rate = clock.rate(unit)
    reading.notes.append(f"The rate of {rate:g} Hz comes from {where}.")
    if stated:
        reading.warnings.append(
            f"The file states {stated:g} Hz, but {where} gives {rate:g} Hz, which was used. If "
            "that is wrong, set the rate."
        )
    return clock, rate


def _mended(found: Timed, clock: Clock, where: str, how: str, reading: Reading) -> Timed:
    """Resamples uneven steps, and fills in or splits at each gap, as `how` says."""
    lengths = [len(trial) for trial in found.trials]
    bounds = np.cumsum([0, *lengths])
    widths, gaps = np.r_[clock.widths, np.nan], np.r_[clock.gaps, False]
    if clock.even and not gaps.any() and np.isnan(widths).sum() == len(lengths):
        return found
    missed = np.where(gaps, widths - 1, 0)
    short = gaps & (missed <= {"split": 0, "interpolate": np.inf}.get(how, LONGEST_FILL))
    if how == "interpolate" and missed.sum() > _GROWTH * len(widths):
        raise ReadError(
            f"Filling the gaps in {where} would make {missed.sum() + len(widths):,.0f} samples out "
            f"of {len(widths):,}. Set missing to split instead."
        )
    while how != "interpolate" and missed[short].sum() > _MOST_FILLED * np.sum(1 + missed * short):
        short &= missed < missed[short].max()
    cuts = np.isnan(widths) | (gaps & ~short)
    if how == "keep":
        reading.warnings.append(
            f"The steps in {where} are uneven{_places(found, clock, gaps)}. The samples were "
            "joined up, because missing is set to keep, which shifts their frequencies."
        )
        return found
    check_array((int(np.nansum(widths[~cuts])) + cuts.sum(), found.trials[0].shape[1]), 24)
    trials, origins, wanted, rows, firsts = [], [], [], [], []
    for trial, origin, own, start in zip(
        found.trials, found.origins, found.rows, bounds, strict=False
    ):
        stops = np.flatnonzero(cuts[start : start + len(trial)]) + 1
        places = np.r_[0, np.nancumsum(widths[start : start + len(trial)])]
        for first, stop in zip(np.r_[0, stops], stops, strict=False):
            steps = slice(start + first, start + stop - 1)
            if stop - first > 1 or len(stops) == 1:
                on_grid = _on_grid(trial[first:stop], widths[steps], gaps[steps], clock.even, how)
                trials.append(on_grid[0])
                wanted.append(on_grid[1])
                rows.append(own[first + on_grid[2]])
                origins.append(origin)
                firsts.append(float(places[first]))
    if not trials:
        raise ReadError(f"By {where}, no two samples are adjacent. Check time_column.")
    told = reading.notes if how in ("fill", "split", "interpolate") else reading.warnings
    if not clock.even:
        spread = (_span(end(widths[~cuts & ~gaps]), found, clock) for end in (np.min, np.max))
        told.append(
            f"The steps in {where} are uneven, from {' to '.join(spread)}. The samples were "
            "resampled onto even steps, along a spline."
        )
    if short.any():
        way = "along straight lines" if how == "interpolate" else "from the samples around them"
        told.append(
            f"Samples are missing from {where}{_places(found, clock, short)}. "
            f"{sum(map(np.sum, wanted)):,} of {sum(map(len, wanted)):,} were filled in {way}."
        )
        trials = trials if how == "interpolate" else filled(trials, wanted)
    if cuts.sum() > len(lengths):
        told.append(
            f"There are breaks in {where}{_places(found, clock, gaps & cuts)}. A new trial starts "
            "after each."
        )
    return Timed(trials, origins, found.rate, rows, firsts)


def _on_grid(
    samples: _Samples, widths: Floats, gaps: NDArray[np.bool_], even: bool, how: str
) -> tuple[_Samples, NDArray[np.bool_], Ints]:
    """The samples at whole steps, which of those fall in a gap, and the row before each."""
    places = np.r_[0, np.cumsum(widths)]
    grid = np.arange(int(places[-1] + 1e-6) + 1)
    before = np.searchsorted(places, grid, "right") - 1
    inside = np.minimum(grid - places[before], np.r_[places, np.inf][before + 1] - grid) > 0.5
    new = np.r_[gaps, False][before] & inside
    result = samples[before] if even else resampled(samples, places)
    result[new] = np.nan
    if how == "interpolate":
        for channel, own in zip(result.T, samples.T, strict=True):
            channel[new] = np.interp(grid[new], places, own)
    return result, new, before


def _span(width: float, found: Timed, clock: Clock) -> str:
    return f"{width / found.rate:.4g} s" if found.rate else f"{width * clock.step:.4g}"


def _places(found: Timed, clock: Clock, gaps: NDArray[np.bool_]) -> str:
    """The sizes and places of the first gaps, to follow a statement."""
    bounds, places = np.cumsum([0, *map(len, found.trials)]), []
    for row in np.flatnonzero(gaps)[:3]:
        trial = int(np.searchsorted(bounds, row, "right")) - 1
        places.append(
            f"{_span(clock.widths[row], found, clock)} after sample {row - bounds[trial] + 1:,}"
            + f" of trial {trial + 1}" * (len(found.trials) > 1)
        )
    count = "a gap" if gaps.sum() == 1 else f"{gaps.sum():,} gaps"
    return f", with {count}: {listed(places)}{' and more' * int(gaps.sum() > 3)}" * bool(places)
