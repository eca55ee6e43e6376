"""Which axis of an array is time, as far as its values tell.

Along time, a slice can be predicted from those before it. Along channels or trials it cannot,
unless they too have an order, as the points of a field do.
"""

import math
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from koopcore.typing import Floats

SLIGHT = 0.1
"""An order this weak predicts a tenth of the variance."""
SMOOTH = 3.0
"""The strongest order that is told apart: it predicts 95% of the variance."""

_STEPS = 128
_SERIES = 64
_LAGS = 8


class Order:
    """For each axis, −log of the share of variance that the slices before leave unpredicted.

    It reads a few thousand values, however large the array.
    """

    def __init__(self, array: NDArray[Any]) -> None:
        self.array, self.shape = array.real, array.shape

    def seen(self, axis: int) -> float:
        """All that there is, which along a short axis may be chance."""
        return self._measured[axis][0]

    def sure(self, axis: int) -> float:
        """The same, or 0 if chance could give as much."""
        return self._measured[axis][1]

    def beats(self, axis: int, other: int) -> bool:
        return self.sure(axis) > 2 * self.seen(other)

    def plainly(self, axis: int, usual: int, least: int = 100) -> bool:
        """Whether time runs along `axis`, beyond doubt, and not along `usual`.

        Unless it is twice as long, it needs `least` steps.
        """
        length, steps = self.shape[axis], self.shape[usual]
        if length < min(least, max(32, 2 * steps)):
            return False
        if length > steps and axis > usual and self.levelled(usual):
            return self.sure(usual) == 0 < self.sure(axis)
        if not self._along(axis)[1]:  # the common case, for a fraction of the work
            return False
        if axis < usual and steps < 16:  # so few steps cannot be sure to show their order
            return steps > 3 and self.seen(usual) < SLIGHT and self.sure(axis) > 3 * SLIGHT
        few = steps <= 32 and length >= 10 * steps
        clear = self.beats(axis, usual) and self.sure(axis) > 2 * SLIGHT
        return clear and self.seen(usual) < (0.8 if few else 2 * SLIGHT)

    def only(self, axis: int, usual: int) -> bool:
        """Whether there is a clear order along `axis`, and none where `usual` could show one."""
        if min(self.shape[axis], self.shape[usual]) < 16 or self._along(usual)[1] > SLIGHT:
            return False
        return self.seen(usual) < SLIGHT and max(self.sure(axis), self._along(axis)[1]) > 3 * SLIGHT

    def pace(self, axis: int) -> float:
        """The typical change from one slice to the next."""
        with np.errstate(all="ignore"):
            corner = self.array[(slice(32),) * len(self.shape)].astype(np.float64)
            return float(np.nan_to_num(np.abs(np.diff(corner, axis=axis))).mean())

    def is_film(self) -> bool:
        """Whether it is smooth along every axis, as frames of a field are and trials are not."""
        axes = range(len(self.shape))
        return min(self.shape) >= 16 and all(
            self._along(axis)[1] and self.sure(axis) > 0.5 for axis in axes
        )

    def coupling(self, axis: int) -> float:
        """The mean squared correlation between slices, once what all share is taken out."""
        block = self._block(axis, 1, 16, 8192)
        slices = (block - block.mean(axis=0)).reshape(len(block), -1)
        slices -= slices.mean(axis=1, keepdims=True)
        # Centring alone makes them anticorrelated.
        return _coupling(_gram(slices) + 1 / (len(block) - 1)) if len(block) > 2 else 0.0

    @cached_property
    def _measured(self) -> list[tuple[float, float]]:
        """Levels that stay put, such as a smooth baseline over the channels, are no sign. A signal
        that all channels share looks like one, and so counts only where there is nothing else."""
        axes = range(len(self.shape))
        found = [self._along(axis, centred=True) for axis in axes]
        found = [(0.0, 0.0) if f[1] < 0.5 and self.levelled(a) else f for a, f in enumerate(found)]
        if any(sure for _, sure in found):
            return found
        found = [self._along(axis) for axis in axes]
        return [(s, sure * (self.shape[a] == max(self.shape))) for a, (s, sure) in enumerate(found)]

    def levelled(self, axis: int) -> bool:
        """Whether each slice has a level of its own, far from its neighbour's, as channels do."""
        block = self._block(axis, 1, 32)
        slices = block.reshape(len(block), -1)
        if len(slices) < 2 or slices.shape[1] < 8:
            return False
        jump = np.median(np.abs(np.diff(slices.mean(axis=1))))
        return jump > 2 * np.median(slices.std(axis=1)) > 0 and self._along(axis)[1] < 1

    def _along(self, axis: int, centred: bool = False) -> tuple[float, float]:
        if self.shape[axis] < 4:
            return 0.0, 0.0
        found = []
        for stride in {1, max(1, self.shape[axis] // _STEPS)}:  # a slow signal shows at the wider
            block = self._block(axis, stride)
            for other in range(1, block.ndim if centred else 0):
                block = block - block.mean(axis=other, keepdims=True) * (block.shape[other] > 1)
            # The mean would lend a few loud channels to all the quiet ones, and make those alike.
            slices = (block - np.median(block, axis=0)).reshape(len(block), -1)
            found.append(_predictable(slices))
        return max(seen for seen, _ in found), max(sure for _, sure in found)

    def _block(self, axis: int, stride: int, steps: int = _STEPS, room: float = _SERIES) -> Floats:
        """A stretch from the middle of that axis, which comes first, for a spread of the others."""
        places = {}
        others = sorted(set(range(len(self.shape))) - {axis}, key=lambda own: self.shape[own])
        for done, own in enumerate(others):
            count = min(self.shape[own], max(2, round(room ** (1 / (len(others) - done)))))
            places[own] = (2 * np.arange(count) + 1) * self.shape[own] // (2 * count)
            room /= count
        steps = min(self.shape[axis], steps)
        places[axis] = (self.shape[axis] - steps * stride) // 2 + stride * np.arange(steps)
        with np.errstate(all="ignore"):
            block = self.array[np.ix_(*(places[own] for own in sorted(places)))].astype(np.float64)
        block = np.moveaxis(block, axis, 0)
        known = np.isfinite(block)
        block = np.where(known, block, 0.0)
        block /= np.abs(block).max() or 1.0
        return np.where(known, block, block.sum(axis=0) / np.maximum(known.sum(axis=0), 1))


def _gram(slices: Floats) -> Floats:
    """Of centred slices. None may outweigh the rest, as an outlier or a loud channel would."""
    sizes = np.linalg.norm(slices, axis=1, keepdims=True)
    most = 1.5 * np.sort(sizes, axis=0)[3 * (len(sizes) - 1) // 4, 0] + 1e-6 * sizes.max()
    if sizes.max() < 1e-11:  # only rounding is left
        return np.eye(len(slices))
    slices = slices * most / np.maximum(sizes, most)
    return np.asarray(slices @ slices.T / np.mean(np.sum(slices**2, axis=1)))


def _coupling(gram: Floats) -> float:
    off = np.sum(gram**2) - np.sum(np.diag(gram) ** 2)
    return float(off / (len(gram) * (len(gram) - 1)) / np.mean(np.diag(gram)) ** 2)


def _predictable(slices: Floats) -> tuple[float, float]:
    """By one autoregression for all series: as fitted, and if shuffled slices would fall short."""
    gram, count = _gram(slices), len(slices)
    lags = min(_LAGS, max(1 + (count >= 8), count // 12))
    running = np.lib.stride_tricks.sliding_window_view(gram, (lags + 1, lags + 1))
    sums = running.diagonal().sum(axis=-1)
    weights = np.linalg.lstsq(sums[:-1, :-1], sums[:-1, -1], rcond=1e-10)[0]
    left = 1 - weights @ sums[:-1, -1] / (sums[-1, -1] or 1.0)
    order = -math.log(max(left, math.exp(-SMOOTH)))
    chance = _coupling(gram) / (count - lags) * (20 + 3 * lags)  # χ², beyond one in 100,000
    return order, order if order > max(chance, 0.02) else 0.0
