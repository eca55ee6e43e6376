"""The time scale that signals call for, read from their power spectra."""

import math
from collections.abc import Sequence
from dataclasses import astuple, dataclass

import numpy as np
from scipy import fft, ndimage, special

from koopcore._mend import noiseless
from koopcore._prepare import FILTER_REACH, Signal
from koopcore._runtime._resources import CHUNK
from koopcore.typing import Floats, Ints

LONGEST_WINDOW = 256
_LONGEST_SEGMENT = 2**16


@dataclass(frozen=True)
class Scale:
    """What one signal holds. Frequencies are in cycles a sample."""

    fastest: float
    """Below this lies 99.9% of the power that is not white noise."""
    bulk: float
    """Below this lies 95% of it."""
    slowest: float
    """The slowest oscillation with a twentieth of that power; 0.5 if there is none."""
    slowest_strong: float
    """The same, with a quarter."""
    onset: float
    """The steps in which a trial spends the first eighth of its energy."""
    duration: float
    """The steps in which a transient that holds most of the energy is spent, if there is one."""
    exact: float
    """1 if it has no noise."""
    channels: float

    @classmethod
    def of(cls, signal: Signal) -> "Scale":
        frequencies, power, excess = _spectrum(signal)
        fastest, bulk, slowest = 0.5, 0.5, [0.5, 0.5]
        if excess.any():
            fastest, bulk = _edge(frequencies, excess, 0.999), _edge(frequencies, excess, 0.95)
            # A peak has a deep valley below it. Bands grow with frequency, as a mode's width does.
            level = _in_bands(power, 1.1) / _in_bands(np.ones(len(power)), 1.1)
            peaks = level > 10 * np.minimum.accumulate(level)
            peaks &= level >= level[np.minimum(_above(len(level), 1.2), len(level) - 1)]
            shares = _in_bands(excess, 1.2) / excess.sum()
            slowest = [frequencies[peaks & (shares > s)].min(initial=0.5) for s in (0.05, 0.25)]
        energy = np.zeros(max(signal.lengths))
        for trial in signal.trials:
            energy[: trial.shape[1]] += np.einsum("ct,ct->t", trial, trial)
        onset = min(np.searchsorted(np.cumsum(energy), energy.sum() / 8), len(energy) / 8)
        burst = np.cumsum(energy[1:] - np.median(energy))  # one huge first step is no transient
        brief = burst.max() > energy[1:].sum() / 2
        duration = np.argmax(burst >= 0.9 * burst.max()) + 2 if brief else math.inf
        longest = max(signal.trials, key=lambda trial: trial.shape[1])[:, :4096]
        series = longest[:, np.abs(longest).sum(axis=0).argmax()] @ longest
        numbers = (fastest, bulk, *slowest, onset, duration, noiseless(series), len(longest))
        return cls(*map(float, numbers))

    def as_array(self) -> Floats:
        return np.array(astuple(self))


def choose(scales: Sequence[Scale], window: int, fixed: bool) -> tuple[int, int]:
    """The downsampling and the window for all these signals. A `fixed` window stays as it is.

    A window should span a few cycles of the fastest content and half a cycle of the slowest
    oscillation. Downsampling gets there as far as it loses nothing; a longer window does the rest.
    """
    scales = [scale for scale in scales if scale.bulk < 0.5] or scales  # white noise has no say
    fastest, bulk = np.max([(scale.fastest, scale.bulk) for scale in scales], axis=0).tolist()
    slow = [(scale.slowest, scale.slowest_strong) for scale in scales]
    slowest, strong = np.quantile(slow, 0.5, axis=0, method="lower").tolist()
    exact = all(scale.exact for scale in scales)
    duration = np.median([scale.duration for scale in scales])
    if duration < window and not (exact or fixed):  # it must last into the frame that is predicted
        return 1, max(4, int(duration / 2))
    # Without an oscillation, slow power is drift, and says nothing of where the dynamics lie.
    bulk, usual = bulk if slowest < 0.5 else fastest, max(window, 16)
    # Several channels tell modes apart by their shapes. One or two must do it by time alone.
    few = np.median([scale.channels for scale in scales]) <= 2
    blurred = few and usual * bulk < 1.5 and usual * slowest < 0.4
    if usual * bulk > 0.5 and usual * strong > 1 / 12 and not blurred:
        return 1, window
    span = max(min(4 / bulk, 1 / slowest), 0.5 / slowest, 2 / bulk)
    # Each end of a trial loses the filter's reach, which must not take a ring-down with it.
    onset = float(np.quantile([scale.onset for scale in scales], 0.1, method="lower"))
    # Without noise there is nothing to average away, and eigenvalues can stay those of one step.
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


def _edge(frequencies: Floats, power: Floats, share: float) -> float:
    return float(frequencies[np.argmax(np.cumsum(power) >= share * power.sum())])


def _above(count: int, ratio: float) -> Ints:
    """For each bin, the one at `ratio` times its frequency, or the next."""
    return np.asarray(np.ceil(np.arange(1, count + 1) * ratio) - 1, dtype=np.intp)


def _in_bands(power: Floats, ratio: float) -> Floats:
    """For each bin, the sum over those whose frequency is within a `ratio` of its own."""
    sums, bins = np.r_[0.0, np.cumsum(power)], np.arange(len(power))
    above = _above(len(power), ratio)
    return np.asarray(
        sums[np.minimum(above + 1, len(power))] - sums[np.maximum(2 * bins - above, 0)]
    )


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
