"""Turns whatever was given as data into trials, end to end."""

import numbers
from typing import Any

import numpy as np
from numpy.typing import NDArray

from koopcore._errors import DataError
from koopcore._order import Order
from koopcore._runtime._resources import require_memory
from koopcore._times import seconds

_SHAPES = "Give (time, channels), (trials, time, channels), or a list of (time, channels)."


def as_trials(data: Any, own: bool, stated: bool) -> tuple[NDArray[Any], tuple[int, ...], bool]:
    """Read-only (time, channels) of all trials end to end, their lengths, and if they are I/Q.

    `own` asks for a copy, and `stated` says that the order of the axes is known to be right.
    """
    samples, lengths = _stack(data, own)
    named = any(isinstance(column, str) for column in getattr(data, "columns", ()))
    if not (stated or named or _is_trial_list(data)):
        _check_order(samples.real.reshape(len(lengths), lengths[0], -1))
    iq = samples.dtype.kind == "c"
    samples = samples.view(samples.real.dtype)
    samples.flags.writeable = False
    return samples, lengths, iq


def as_counts(
    times_by_unit: Any, given: Any, start: float | None, stop: float | None
) -> tuple[NDArray[Any], float]:
    """(bins of the `given` width, units), and the second at which the first bin starts."""
    if not isinstance(given, numbers.Real) or not 0 < (width := float(given)) < np.inf:
        raise DataError(f"The bin width is {given!r}. Give a positive number of seconds.")
    try:
        units = [np.asarray(times, np.float64) for times in times_by_unit]
        times = np.concatenate(units)
    except (TypeError, ValueError):
        raise DataError("Give a list of spike times, in seconds, for each unit.") from None
    bounded = start is not None and stop is not None
    if times.ndim > 1 or not (times.size or bounded) or not np.isfinite(times).all():
        raise DataError("The spike times are empty, missing or nested. Give a list for each unit.")
    first = np.floor(times.min(initial=0) / width + 1e-9) * width if start is None else start
    bins = np.floor((times - seconds(first)) / width + 1e-9)
    count = bins.max() + 1 if stop is None else np.floor((seconds(stop) - first) / width + 1e-9)
    if count < 1:
        raise DataError(f"No whole bin lies after {first:g} s. Check start, stop and bin_width.")
    remedy = "Check that the times are in seconds, or widen the bins."
    require_memory(4 * count * len(units), "Counting the spikes", remedy)
    counts = np.zeros((int(count), len(units)), np.float32)
    owners, kept = np.repeat(np.arange(len(units)), list(map(len, units))), bins < count
    kept &= bins >= 0
    np.add.at(counts, (bins[kept].astype(np.intp), owners[kept]), 1)
    return counts, float(first)


def _stack(data: Any, own: bool) -> tuple[NDArray[Any], tuple[int, ...]]:
    if _is_trial_list(data):
        trials = [_numbers(trial, own=False) for trial in data]
        trials = [trial[:, None] if trial.ndim == 1 else trial for trial in trials]
        for number, trial in enumerate(trials, 1):
            if trial.ndim != 2:
                raise DataError(f"Trial {number} has {trial.ndim} dimensions. {_SHAPES}")
            if trial.shape[1] != trials[0].shape[1]:
                raise DataError(
                    f"Trial {number} has {trial.shape[1]} channels but trial 1 has "
                    f"{trials[0].shape[1]}. Give each trial the same channels, as (time, channels)."
                )
        return np.concatenate(trials), tuple(len(trial) for trial in trials)
    array = _numbers(data, own)
    if not 1 <= array.ndim <= 3:
        raise DataError(f"The data have {array.ndim} dimensions. {_SHAPES}")
    if array.ndim == 3:
        return array.reshape(-1, array.shape[2]), (array.shape[1],) * array.shape[0]
    return array.reshape(len(array), -1), (len(array),)


def _check_order(array: NDArray[Any]) -> None:
    """Refuse (trials, time, channels) if time is plainly elsewhere."""
    trials, steps, channels = array.shape
    found = Order(array)
    if found.plainly(2, 1):
        where, remedy = "last", "data.T" if trials == 1 else "data.transpose(0, 2, 1)"
    elif (trials > steps and found.plainly(0, 1)) or (
        (trials > steps or steps == channels) and found.is_film()
    ):
        where = "first"
        remedy = (
            "data.reshape(len(data), -1), or data.transpose(1, 0, 2) if the second counts trials"
        )
    else:
        return
    shape, insist = (array.shape[1:], "[data]") if trials == 1 else (array.shape, "list(data)")
    raise DataError(
        f"Time seems to run along the {where} axis of this {shape} array, but the order is "
        f"({'trials, ' * (trials > 1)}time, channels). To transpose it, give {remedy}. If the "
        f"order is right, give it as a list of trials: {insist}."
    )


def _is_trial_list(data: Any) -> bool:
    """Rows of equal length are the time steps of one trial; any other nesting lists trials."""
    if isinstance(data, np.ndarray) and data.dtype == object and data.ndim == 1:
        data = list(data)
    if not isinstance(data, list | tuple) or not data:
        return False
    try:
        depth = np.ndim(data[0])
        return depth >= 2 or (depth == 1 and len({len(row) for row in data}) > 1)
    except (TypeError, ValueError):
        return False


def _numbers(data: Any, own: bool) -> NDArray[Any]:
    try:
        array = np.asarray(data)
        kind = array.dtype.kind
        if kind in "biufcO":
            dtype = (
                array.dtype if array.dtype in (np.float32, np.complex64, np.complex128) else float
            )
            array = np.array(array, dtype=dtype, order="C", copy=own or None)
    except (TypeError, ValueError, RuntimeError) as error:
        raise DataError(f"The data are not an array of numbers ({error}). {_SHAPES}") from None
    if kind not in "biufcO":
        raise DataError(f"The data are not numbers (type {array.dtype}). {_SHAPES}")
    if array.size == 0:
        raise DataError(f"The data are empty (shape {array.shape}). {_SHAPES}")
    if np.ma.is_masked(data):
        array = np.where(np.ma.getmaskarray(data), np.nan, array)
    return array
