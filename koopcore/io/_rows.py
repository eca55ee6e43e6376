"""Finds the rows that were written twice or out of order, and the numbers that mean "missing"."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from koopcore._errors import listed
from koopcore.io._filling import runs
from koopcore.io._reading import Reading
from koopcore.typing import Floats, Ints

_NINES = re.compile(r"-999+(\.9+)?|-999\.25")
_MARKS = re.compile(  # those of loggers, 16-bit converters, netCDF, climate models and SCPI
    r"-99|-?99\.9+|999+(\.9+)?|-3276[78]|9\.96921e\+36|-?(1|9\.9+1?|3\.40\d*)e\+[23]\d"
)


def with_missing(
    samples: NDArray[Any], channels: Sequence[str], mark: float | None, reading: Reading
) -> NDArray[Any]:
    """The samples with NaN for `mark`, or else for a customary mark far from a channel's values."""
    if mark is not None:
        with np.errstate(over="ignore"):
            marked = samples == samples.dtype.type(mark)
        return np.where(marked, np.nan, samples) if marked.any() else samples
    extremes = np.array([np.fmin.reduce(samples, axis=0), np.fmax.reduce(samples, axis=0)])
    found: dict[float, list[str]] = {}
    for index in np.flatnonzero((np.abs(extremes) >= 99).any(axis=0)).tolist():
        for value in extremes[:, index]:
            if _is_mark(value, samples[:, index]):
                samples = samples if found else samples.copy()
                samples[samples[:, index] == value, index] = np.nan
                found.setdefault(float(value), []).append(channels[index])
    reading.warnings += [
        f"The value {value:g} lies far from all others in {listed(names)}, and was taken as "
        "missing. If it is a measurement, set missing_value to a number that does not occur."
        for value, names in found.items()
    ]
    return with_missing(samples, channels, None, reading) if found else samples


def _is_mark(value: float, channel: NDArray[Any]) -> bool:
    if _NINES.fullmatch(text := f"{value:.7g}"):
        return not np.any((channel > value) & (channel < value / 2))
    if not _MARKS.fullmatch(text):
        return False
    others = np.unique(channel[np.isfinite(channel) & (channel != value)]).astype(np.float64)
    far = len(others) > 2 and np.abs(others - value).min() > 4 * (others[-1] - others[0])
    return bool(far and np.mean(channel == value) < 0.3)  # or it is one level of a switch


def repeated(samples: NDArray[Any], times: Floats | None, reading: Reading) -> NDArray[np.bool_]:
    """Which rows are a second copy, with any stamps, of earlier ones."""
    if (again := _repeated(samples, times)).any():
        reading.warnings.append(
            f"Rows that were written twice were counted once: {again.sum():,}, the first after "
            f"sample {again.argmax():,}."
        )
    return again


def _repeated(samples: NDArray[Any], times: Floats | None) -> NDArray[np.bool_]:
    again = np.zeros(len(samples), bool)
    if times is not None and np.all(times[1:] > times[:-1]):
        return again
    keys = np.zeros(len(samples), np.uint64)
    for column in [*samples.T[:: -(-samples.shape[1] // 16)], *([] if times is None else [times])]:
        keys = (keys ^ (keys >> np.uint64(29))) * np.uint64(0x9E3779B97F4A7C15)
        keys += column.astype(np.float64).view(np.uint64)
    _, firsts, codes = np.unique(keys, return_index=True, return_inverse=True)
    copies = firsts[codes] < np.arange(len(keys))
    starts, stops = runs(copies)
    if times is None:  # a periodic signal also repeats, but more than once, or from end to end
        for start, stop in zip(*(at[stops - starts >= 8] for at in (starts, stops)), strict=True):
            first = firsts[codes[start]]
            stop = min(stop, 2 * start - first) if stop < 2 * start - first + 4 else start
            fresh = (first > 0 or stop < len(keys)) and 2 * np.sum(
                ~copies[first:start]
            ) > start - first
            same = np.array_equal(samples[first:start], samples[start:stop], equal_nan=True)
            again[start:stop] = fresh and same and stop - start >= 8
        return again
    latest = np.r_[-np.inf, np.fmax.accumulate(times)]
    behind = times[starts] < latest[starts]
    for start, stop in zip(starts[behind], stops[behind], strict=True):
        if stop < len(times):  # trials that start alike go on to differ while time is still behind
            again[start:stop] = times[stop] >= latest[stop]
        else:
            again[start:stop] = times[start] > times[0] or times[-1] == latest[-1]
    tied = (times == latest[:-1]) & ~again
    if tied.any() and copies[tied].mean() > 0.95:  # a coarse clock has ties with other values
        again |= tied & copies
    return again


def in_time_order(times: Floats, reading: Reading) -> list[Ints]:
    """The rows as trials in which time rises."""
    rows = np.arange(len(times))
    falls = np.flatnonzero(times[1:] < times[:-1]) + 1
    if not falls.size:
        return [rows]
    if np.all(times[1:] <= times[:-1]):
        reading.notes.append("The rows run backwards in time, and were reversed.")
        return [rows[::-1]]
    steps = np.diff(np.sort(times))
    shuffled = 4 * len(falls) > len(times) and np.all(steps > 0)
    if shuffled or steps.min() > 0.75 * np.median(np.abs(np.diff(times))):  # each fits a hole
        reading.warnings.append("The rows were out of order, and were sorted by their time.")
        return [np.argsort(times)]
    starts, ends = times[np.r_[0, falls[:-1]]], times[falls - 1]
    if 2 * len(falls) < len(times) and np.all(times[falls] <= starts + 0.25 * (ends - starts)):
        reading.warnings.append("Time starts over, and each start was taken as a new trial.")
        return np.split(rows, falls)
    return [rows]
