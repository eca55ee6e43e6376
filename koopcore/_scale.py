"""The time scale that signals call for, read from their power spectra."""

import math
from collections.abc import Sequence
from dataclasses import astuple, dataclass

import numpy as np
from scipy import fft, ndimage, special

from koopcore._mend import noiseless
from koopcore._prepare import FILTER_REACH, Signal
from koopcore._runtime._resources import CHUNK
from koopcore._types import Floats

LONGEST_WINDOW = 256
_NEARLY_ALL = 0.999
_LONGEST_SEGMENT = 2**16


@dataclass(frozen=True)
class Scale:
    """What one signal holds. Frequencies are in cycles a sample."""

    fastest: float
    """Below this lies nearly all power that is not white noise."""
    slowest: float
    """The slowest strong oscillation; 0.5 if there is none."""
    onset: float
    """The steps in which a trial spends the first eighth of its energy."""
    exact: float
    """1 if it has no noise."""

    @classmethod
    def of(cls, signal: Signal) -> "Scale":
        frequencies, power, excess = _spectrum(signal)
        fastest = slowest = 0.5
        if excess.any():
            edge = np.searchsorted(np.cumsum(excess), _NEARLY_ALL * excess.sum())
            fastest = float(frequencies[min(edge, len(excess) - 1)])
            # A peak with a deep valley below it, and a twentieth of the power around it.
            around = ndimage.uniform_filter1d(excess, 5, mode="constant") * 5
            valley = np.minimum.accumulate(ndimage.uniform_filter1d(power, 2))
            peaks = (power == ndimage.maximum_filter1d(power, 5)) & (power > 30 * valley)
            peaks &= around > 0.05 * excess.sum()
            slowest = float(frequencies[peaks].min(initial=0.5))
        energy = np.zeros(max(signal.lengths))
        for trial in signal.trials:
            energy[: trial.shape[1]] += np.einsum("ct,ct->t", trial, trial)
        onset = min(np.searchsorted(np.cumsum(energy), energy.sum() / 8), len(energy) / 8)
        longest = max(signal.trials, key=lambda trial: trial.shape[1])[:, :4096]
        series = longest[:, np.abs(longest).sum(axis=0).argmax()] @ longest
        return cls(fastest, slowest, float(onset), float(noiseless(series)))

    def as_array(self) -> Floats:
        return np.array(astuple(self))


def choose(scales: Sequence[Scale], window: int, fixed: bool) -> tuple[int, int]:
    """The downsampling and the window for all these signals. A `fixed` window stays as it is.

    A window should span a few cycles of the fastest content and half a cycle of the slowest
    oscillation. Downsampling gets there as far as it loses nothing; a longer window does the rest.
    """
    fastest = max(scale.fastest for scale in scales)
    slowest = float(np.quantile([scale.slowest for scale in scales], 0.25, method="lower"))
    usual = max(window, 16)
    if usual * fastest > 0.5 and usual * slowest > 1 / 12:
        return 1, window
    span = max(min(4 / fastest, 1 / slowest), 0.5 / slowest) if slowest < 0.5 else 2 / fastest
    # Each end of a trial loses the filter's reach, which must not take a ring-down with it.
    onset = float(np.quantile([scale.onset for scale in scales], 0.1, method="lower"))
    # Without noise there is nothing to average away, and eigenvalues can stay those of one step.
    exact = all(scale.exact for scale in scales)
    needed = span / (LONGEST_WINDOW if exact else usual)
    step = max(1, math.floor(min(0.25 / fastest, onset / FILTER_REACH, needed, 10_000)))
    if fixed:
        return 1 if exact else step, window
    wanted = min(round(span / step), LONGEST_WINDOW)
    return step, wanted if wanted >= 1.5 * window else window


def share_above(signal: Signal, frequency: float) -> float:
    """Of the power that is not white noise, the share above this many cycles a sample."""
    frequencies, _, excess = _spectrum(signal)
    return float(excess[frequencies > frequency].sum() / (excess.sum() or 1.0))


def _spectrum(signal: Signal) -> tuple[Floats, Floats, Floats]:
    """Frequencies, their power, and the part of it that stands clear of the white noise."""
    size = min(max(signal.lengths), _LONGEST_SEGMENT)
    length = fft.next_fast_len(size, real=True)
    power = np.zeros(length // 2 + 1)
    for trial in signal.trials:
        count = -(-trial.shape[1] // size)
        steps = min(size, trial.shape[1])
        # Flat over most of the segment, so that an event near its start still counts.
        ramp = np.minimum(np.arange(steps) + 0.5, np.arange(steps)[::-1] + 0.5) / (0.1 * steps)
        taper = np.sin(np.minimum(ramp, 1.0) * np.pi / 2) ** 2
        for start in np.linspace(0, trial.shape[1] - steps, min(count, 8)).astype(int):
            for first in range(0, len(trial), batch := max(1, CHUNK // length)):
                piece = trial[first : first + batch, start : start + steps]
                transform = fft.rfft((piece - piece.mean(axis=1, keepdims=True)) * taper, length)
                power += (transform.real**2 + transform.imag**2).sum(axis=0)
    frequencies, power = fft.rfftfreq(length)[1:], power[1:]
    # A line stands out in one bin, and a broad band only in the mean of many.
    width = max(1, len(power) // 16)
    level = ndimage.uniform_filter1d(power, width)
    clear = np.zeros(len(power), dtype=bool)
    floor = max(float(np.quantile(level, 0.2)), 1e-12 * float(power.mean()))
    for bins in {1, min(8, width), min(64, width), width}:
        limit = special.gammainccinv(0.7 * bins, 1e-5 / len(power)) / (0.7 * bins)
        mean = ndimage.uniform_filter1d(np.where(clear, floor, power), bins)
        clear |= mean > 1.2 * limit * floor
    return frequencies, power, np.where(clear, np.maximum(power - floor, 0.0), 0.0)
