"""What one signal says about its own bandwidth, memory and dimension."""

import math

import numpy as np
from scipy import fft

from koopcore._embed import Embedding, Frames
from koopcore._numerics._reduce import reduce
from koopcore._prepare import Signal, welch, without_spare_channels
from koopcore._runtime._resources import CHUNK, one_blas_thread
from koopcore.typing import Floats

NEARLY_ALL = 0.999
_ABOVE_NOISE = 3.0


def autocorrelation_time(signal: Signal) -> float:
    """The lag, in samples, at which the autocorrelation summed over channels falls to 1/e."""
    longest = min(max(signal.lengths), CHUNK)
    size = fft.next_fast_len(2 * longest, real=True)
    power = np.zeros(size // 2 + 1)
    batch = max(1, CHUNK // size)
    for trial in signal.trials:
        for first in range(0, len(trial), batch):
            power += (np.abs(fft.rfft(trial[first : first + batch, :longest], size)) ** 2).sum(0)
    correlation = fft.irfft(power, size)[: longest + 1]
    level = correlation[0] / math.e
    lag = max(1, int(np.argmax(correlation <= level)))
    before, after = correlation[lag - 1 : lag + 1]
    return float(lag - 1 + (before - level) / (before - after)) if before > after else 1.0


def bandwidth(signal: Signal) -> float:
    """The frequency, in cycles a sample, below which lies nearly all power that is not noise."""
    power = _power(signal)
    # White noise fills every band. Where a signal is oversampled, the median bin holds only that.
    power *= power > _ABOVE_NOISE * np.median(power)
    if not power.any():
        return 0.5
    edge = np.searchsorted(np.cumsum(power), NEARLY_ALL * power.sum())
    return min(0.5, 0.5 * float(edge + 1) / (len(power) - 1))


def count_directions(signal: Signal, window: int, share: float, most: int) -> int:
    """The singular directions of a window that hold `share` of its energy and stand above noise."""
    values = without_spare_channels(signal.values)
    frames = Frames(values, signal.lengths, Embedding(window, 1, 1, "rectangular", "complex"))
    with one_blas_thread():
        energies = reduce(frames, most).singular_values ** 2
    total = 0.0
    for trial in signal.trials:
        steps = np.arange(length := trial.shape[1])
        covers = np.clip(np.minimum(steps + 1, length - steps), 0, min(window, length - window + 1))
        total += np.einsum("ct,ct->t", trial, trial) @ np.maximum(covers, 0)
    # The weakest tenth of the spectrum lies a little below the white noise, whose own singular
    # values end at the edge of the Marchenko-Pastur law.
    power = _power(signal)
    noise = np.quantile(power, 0.1) * len(power) * total / frames.features
    edge = noise * (1 + math.sqrt(frames.features / frames.count)) ** 2
    enough = int(np.searchsorted(np.cumsum(energies), share * total)) + 1
    return min(enough, int(np.sum(energies > _ABOVE_NOISE * edge)))


def _power(signal: Signal) -> Floats:
    """Welch's estimate, over about 15 segments of the longest trial."""
    return welch(signal, 2 * int(np.clip(max(signal.lengths) // 16, 4, 32_768)))
