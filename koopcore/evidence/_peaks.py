"""Modes along the frequency axis: which form one peak, and where one group has the more weight."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from koopcore.typing import Floats, Ints

_STEPS = 2000
_FINEST = 1 / 300  # of the frequency below which nearly all weight lies
_VALLEY = 2.0  # how many times lower than the peaks on both sides
_EDGE = 0.02  # of the excess at a band's centre


@dataclass(frozen=True, eq=False)
class Peaks:
    """Each mode is spread over about half its own line width, so that sharp ones stay apart."""

    frequencies: Floats
    decay_rates: Floats
    weights: Floats

    def of(self, frequencies: Floats) -> Ints:
        """The peak to which each frequency belongs. It does not depend on the labels."""
        return np.searchsorted(self._valleys, self._cell(frequencies), side="right")

    def band(self, excess: Floats, frequency: float) -> tuple[float, float]:
        """The frequencies around this one, within its peak, at which there is an excess."""
        own = self.of(self.frequencies) == self.of(np.array(frequency))
        density, centre = self._density(excess * own), int(self._cell(np.array(frequency)))
        if density[centre] <= 0:
            return frequency, frequency
        ends = np.flatnonzero(density < _EDGE * density[centre])
        low = max([0, *(ends[ends < centre] + 1), *self._valleys[self._valleys <= centre]])
        high = min([_STEPS, *ends[ends > centre], *self._valleys[self._valleys > centre]])
        return float(low * self._step), float(high * self._step)

    @cached_property
    def _step(self) -> float:
        return float(self.frequencies.max() or 1.0) / (_STEPS - 0.5)

    @cached_property
    def _valleys(self) -> Ints:
        from scipy.signal import find_peaks  # slow to import

        density = self._density(self.weights)
        depth = -np.log(np.maximum(density, 1e-9 * density.max()))
        return np.asarray(find_peaks(depth, prominence=np.log(_VALLEY))[0])

    def _cell(self, frequencies: Floats) -> Ints:
        return np.asarray(frequencies / self._step).astype(np.intp)

    def _density(self, weights: Floats) -> Floats:
        top = np.quantile(self.frequencies, 0.98, weights=self.weights, method="inverted_cdf")
        widths = np.maximum(self.decay_rates / (4 * np.pi), _FINEST * top) / self._step
        octaves = np.round(np.log2(np.clip(widths, 1, _STEPS)))
        cells, density = self._cell(self.frequencies), np.zeros(_STEPS)
        for octave in np.unique(octaves):
            own = octaves == octave
            kernel = np.exp(-0.5 * (np.arange(1 - _STEPS, _STEPS) / 2**octave) ** 2) / 2**octave
            totals = np.bincount(cells[own], weights[own], _STEPS)
            density += np.convolve(kernel, totals, "valid")
        return density
