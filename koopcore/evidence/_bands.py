"""Where two groups' power spectra differ, for methods that compare statistics and fit no modes."""

from collections.abc import Callable

import numpy as np

from koopcore._measure import band_powers
from koopcore._prepare import Signal
from koopcore.evidence._design import Design
from koopcore.evidence._words import ALPHA
from koopcore.typing import Floats

_BANDS = 64


def differing_bands(
    signals: list[Signal], design: Design, test: Callable[[Floats], tuple[Floats, float]]
) -> tuple[
    list[tuple[int, float, tuple[float, float], Floats, float, float]], Floats, Floats, float
]:
    """Runs of bands, the largest difference first; all bands' centres and powers; the least p.

    A run has its richer group, its peak and its ends in cycles a sample, each group's share of the
    power in it, its part of the squared difference in log power, and its p.
    """
    edges, powers = (
        band_powers(signals[0], _BANDS)[0],
        np.array([band_powers(s, _BANDS)[1] for s in signals]),
    )
    logs = np.log(powers + 1e-12)
    logs -= logs.mean(axis=0)
    logs -= np.median(logs, axis=1, keepdims=True)  # or one peak would lower all other bands
    p_values, smallest = test(logs)
    first, second = (design.groups == side for side in (0, 1))
    gaps = logs[second].mean(axis=0) - logs[first].mean(axis=0)
    means, centres = (
        np.array([powers[first].mean(axis=0), powers[second].mean(axis=0)]),
        (edges[:-1] + edges[1:]) / 2,
    )
    left = (p_values <= max(ALPHA, p_values.min())) & (np.abs(gaps) > 1e-6)
    found = []
    while left.any():
        peak = int(np.argmax(np.abs(gaps) * left))
        ends = np.flatnonzero(~left | (gaps * gaps[peak] <= 0))
        low, high = ends[ends < peak].max(initial=-1) + 1, ends[ends > peak].min(initial=_BANDS)
        left[low:high], side = False, int(gaps[peak] > 0)
        share = float(gaps[low:high] @ gaps[low:high] / (gaps @ gaps))
        band, weights = (
            (float(edges[low]), float(edges[high])),
            means[[side, 1 - side], low:high].sum(axis=1),
        )
        found.append(
            (side, float(centres[peak]), band, weights, share, float(p_values[low:high].min()))
        )
    return found, centres, means, smallest
