"""Estimates a signal between its samples, and tells whether it runs on across a seam."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from koopcore.typing import Floats, Ints

# SciPy is slow to import, so the functions that need it import it.

LONGEST_FILL = 10
"""Steps. A longer gap starts a new trial."""

_ORDER = 32
_ROUNDS = 12
_ENOUGH = 4096  # samples to fit a predictor to
_Samples = NDArray[Any]


def runs(marked: NDArray[np.bool_]) -> tuple[Ints, Ints]:
    """Where each run of True starts and stops."""
    edges = np.flatnonzero(np.diff(marked, prepend=False, append=False))
    return edges[::2], edges[1::2]


def filled(trials: Sequence[_Samples], wanted: Sequence[NDArray[np.bool_]]) -> list[_Samples]:
    """The trials with the missing values of the `wanted` steps predicted from those around them.

    A straight line across a gap would damp whatever is fast. So each channel gets an
    autoregressive model, and the values that make its errors least; the two are fitted in turn.
    """
    samples, rows = np.concatenate(trials), np.concatenate(wanted)
    lengths = [len(trial) for trial in trials]
    places = np.concatenate([np.arange(length) for length in lengths])
    typical = int(np.median(np.repeat(lengths, lengths)))
    order = max(1, min(_ORDER, typical // 4, len(samples) // 12))
    for channel in samples.T:
        absent = ~np.isfinite(channel)
        if (absent & rows).any() and not absent.all():
            channel[absent & rows] = _predicted(channel, absent, places, order)[absent & rows]
    return np.split(samples, np.cumsum(lengths[:-1], dtype=np.intp))


def _predicted(channel: _Samples, absent: NDArray[np.bool_], places: Ints, order: int) -> Floats:
    known = channel[~absent].astype(np.float64)
    values = np.interp(np.arange(len(channel)), np.flatnonzero(~absent), known)
    size = np.abs(known).max() or 1.0
    centre, spread = (known / size).mean(), (known / size).std()
    if spread < 1e-14:
        return values
    values = (values / size - centre) / spread
    whole = places >= order  # the steps with enough before them in their trial
    start = max(0, min(int(absent.argmax()), len(values) - _ENOUGH))
    part = slice(start, start + _ENOUGH)
    for _ in range(_ROUNDS):
        taps = _predictor(values[part, None], (whole & ~absent)[part], order)
        change = _solve(values[part], absent[part], whole[part], taps)
        if change < 0.1 * np.median(np.abs(np.correlate(values[part], taps))) + 1e-6:
            break
    if len(values) > _ENOUGH:
        _solve(values, absent, whole, taps)
    return np.asarray((values * spread + centre) * size)


def _predictor(values: Floats, targets: NDArray[np.bool_], order: int) -> Floats:
    """The weights, oldest first and ending in 1, that turn a window into its prediction error."""
    windows = sliding_window_view(values, order + 1, axis=0)[targets[order:]]
    windows = windows.reshape(-1, order + 1)
    gram = windows.T @ windows
    ridge = 1e-10 * (len(windows) + 1) * np.eye(order)
    return np.append(np.linalg.solve(gram[:-1, :-1] + ridge, -gram[:-1, -1]), 1.0)


def _solve(
    values: Floats, absent: NDArray[np.bool_], whole: NDArray[np.bool_], taps: Floats
) -> float:
    """Set the absent values to minimise the errors, forwards and backwards. Gives their change."""
    from scipy import sparse
    from scipy.sparse.linalg import spsolve

    order, unknown = len(taps) - 1, np.flatnonzero(absent)
    ends = unknown[:, None] + np.arange(order + 1)  # of the windows that hold each
    used = np.r_[np.zeros(order, bool), whole[order:], np.zeros(order, bool)][ends]
    pattern = (ends[used] - order, np.r_[0, np.cumsum(used.sum(axis=1))])
    normal, slope = 1e-9 * sparse.identity(len(unknown), format="csr"), np.zeros(len(unknown))
    for own in (taps, taps[::-1]):
        weights = np.broadcast_to(own[::-1], used.shape)[used]
        effects = sparse.csr_matrix((weights, *pattern), (len(unknown), len(values) - order))
        normal += effects @ effects.T
        slope += effects @ np.correlate(values, own, "valid")
    change = spsolve(normal, slope, permc_spec="NATURAL")
    values[unknown] -= change
    return float(np.sqrt(np.mean(change**2)))


def resampled(samples: _Samples, places: Floats) -> _Samples:
    """A spline through samples at rising `places`, at 0, 1, 2 and so on. NaN stays NaN."""
    from scipy.interpolate import make_interp_spline

    grid = np.arange(int(places[-1] + 1e-6) + 1)
    # Samples that nearly coincide would turn their noise into a steep slope.
    kept = np.flatnonzero(np.diff(np.floor(2 * places), prepend=-1) > 0)
    kept = kept[np.diff(places[kept], prepend=-1) > 0.25]
    places, samples = places[kept], samples[kept]
    steps = np.diff(places)
    smooth = len(steps) > 8 and np.quantile(np.abs(np.diff(np.log(steps))), 0.9) < 0.3
    nearest = np.rint(np.interp(grid, places, np.arange(len(places)))).astype(np.intp)
    even = np.full((len(grid), samples.shape[1]), np.nan, np.result_type(samples, np.float32))
    for channel, result in zip(samples.T, even.T, strict=True):
        if (known := np.isfinite(channel)).any():
            degree = min(5 if smooth else 3, int(known.sum()) - 1)
            degree -= degree == 4
            spline = make_interp_spline(places[known], channel[known], degree)
            result[known[nearest]] = spline(grid[known[nearest]])
    return even


def continuity(samples: _Samples, seams: Ints, order: int = 8) -> str:
    """Whether the signal is "broken" or "smooth" as it reaches these steps, or that is "unknown".

    It is broken if they are harder than others to predict from the `order` steps before them.
    """
    count = min(len(samples), 8 * _ENOUGH)
    start = max(0, min(int(seams[0]) - 100, len(samples) - count)) if seams.size else 0
    seams = seams[(seams >= start + order) & (seams < start + count)] - start - order
    if count < 32 or not seams.size:
        return "unknown"
    values = samples[start : start + count, :: -(-samples.shape[1] // 16)].astype(np.float64)
    values = np.nan_to_num(values, posinf=0.0, neginf=0.0)
    values /= np.abs(values).max(axis=0) + 1e-300
    values = (values - values.mean(axis=0)) / (values.std(axis=0) + 1e-12)
    every = np.ones(count, bool)
    squares = np.array(
        [np.correlate(own, _predictor(own[:, None], every, order)) ** 2 for own in values.T]
    )
    usual = squares.mean(axis=1, keepdims=True) + 1e-4  # below that, errors are only rounding
    errors = np.maximum((squares / usual).mean(axis=0), 1e-4 / usual.min())
    surprise = -np.log(1 - np.searchsorted(np.sort(errors), errors[seams]) / len(errors))
    if surprise.sum() > max(1.25 * len(seams), len(seams) + 3 * len(seams) ** 0.5 + 1):
        return "broken"
    return "smooth" if np.median(usual) < 0.3 and surprise.mean() < 1.6 else "unknown"


def skips(samples: _Samples, seams: Ints) -> bool:
    """Whether the signal is broken at seams so regular that a long predictor might learn them."""
    return any(continuity(samples, seams, order) == "broken" for order in (2, 8))
