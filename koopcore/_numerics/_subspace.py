"""Subspace identification: the linear system whose state carries the past into the future.

The state is what the past and the future of the signal have in common: their leading canonical
variates (Larimore 1990). The past is the instrument with which the state's map is fitted, so that
neither sensor noise nor a short horizon biases it. Past and future are taken in bins that widen
with distance, which lets one fit see slow and fast modes alike, with none folded.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import linalg

from koopcore._errors import DataError
from koopcore.typing import Complexes, Floats, Ints

MOST_STATES = 30
LONGEST_HORIZON = 2048
_EXACT = 1e-11  # a share of variance that is round-off
_ABOVE_CHANCE = 1.15  # times the largest canonical correlation that white noise would show
_STRETCHES_A_DIRECTION = 12
_MOST_FEATURES, _MOST_STRETCHES = 128, 40_000  # they bound the work


class Series:
    """Trials end to end: the principal components of (channels, time) values, and any inputs."""

    def __init__(self, values: Floats, lengths: Sequence[int], inputs: Floats) -> None:
        self.values, self.lengths = values, np.array(lengths)
        self.components, self.inputs = principal(values, _MOST_FEATURES // 2), principal(inputs, 8)
        both = np.vstack([self.inputs, self.components]).T
        self._sums = np.vstack([np.zeros(both.shape[1]), np.cumsum(both, axis=0)])

    def times(self, horizon: int) -> Ints:
        """The steps with a whole past before them, and a whole future from the next one on."""
        ends = np.cumsum(self.lengths)
        spans = zip(ends - self.lengths + horizon, ends - horizon, strict=True)
        return np.concatenate([np.arange(first, stop) for first, stop in spans])

    def binned(self, times: Ints, edges: Ints, columns: slice) -> Floats:
        """The means between these edges around each time. The inputs' columns come first."""
        sums = self._sums[:, columns][np.clip(times[:, None] + edges, 0, len(self._sums) - 1)]
        return np.asarray(np.diff(sums, axis=1) / np.diff(edges)[:, None]).reshape(len(times), -1)


class Fit:
    """The canonical variates at one horizon. `order` of them correlate better than chance."""

    def __init__(self, series: Series, horizon: int) -> None:
        self.series, self.horizon, every = series, horizon, series.times(horizon)
        inputs, stride = len(series.inputs), -(-len(every) // _MOST_STRETCHES)
        self.times, room = every[::stride], len(every) // (_STRETCHES_A_DIRECTION * horizon)
        self._edges = _edges(horizon, 8 if len(series.components) > 2 else 16)
        bins = len(self._edges) - 1
        width = min(max(min(room, _MOST_FEATURES // bins), 1), len(series.components))
        self._own, self._both = slice(inputs, inputs + width), slice(inputs + width)
        past, future = self.past(self.times), self.future(self.times)
        self.means = past.mean(axis=0), future.mean(axis=0)
        self._known = self._to_come()
        past, future = self.unexplained(past), self.unexplained(future)
        white = _whitening(past), _whitening(future)
        left, self.correlations, right = linalg.svd(
            white[0].T @ (past.T @ future) @ white[1] / len(past), full_matrices=False
        )
        self.of_past, self.of_future = white[0] @ left, white[1] @ right.T
        # Neighbouring stretches share a wide bin's samples, so it counts as that many directions.
        free = len(every) - stride * self._known.shape[1]
        reach = np.maximum(np.diff(self._edges), stride).sum() / max(free, 1)
        a, b = np.minimum(reach * np.array([width + inputs, width]), 0.5)
        chance = _ABOVE_CHANCE * (np.sqrt(a * (1 - b)) + np.sqrt(b * (1 - a)))
        chance += 1.4 / np.sqrt(max(free, 1))  # with few directions, the largest varies more
        self.chance = min(float(chance), 1 - 1e-8) if a < 0.5 else 2.0  # no noise passes below that
        self.order = min(int(np.sum(self.correlations > self.chance)), MOST_STATES)

    @property
    def information(self) -> float:
        """What the states tell of the future, beyond what chance would."""
        squares = np.minimum(self.correlations[: self.order] ** 2, 1 - _EXACT)
        return float(np.sum(np.log1p(-(min(self.chance, 0.99) ** 2)) - np.log1p(-squares)))

    def past(self, times: Ints) -> Floats:
        return self.series.binned(times, -self._edges[::-1], self._both)

    def future(self, times: Ints) -> Floats:
        return self.series.binned(times, self._edges, self._own)

    def unexplained(self, rows: Floats) -> Floats:
        """A row for each of `times`, less its mean and all that the inputs to come explain."""
        rows = rows - rows.mean(axis=0)
        return np.asarray(rows - self._known @ (self._known.T @ rows) if self._known.size else rows)

    @cached_property
    def variates(self) -> tuple[Floats, Floats, Floats]:
        """Of the past, of the future, and of the future one step on; with some to spare."""
        count = min(self.order + 10, int(np.sum(self.correlations > 1e-6)))
        rows = self.past(self.times), self.future(self.times), self.future(self.times + 1)
        axes = self.of_past, self.of_future, self.of_future
        past, now, then = (
            self.unexplained(x @ a[:, :count]) for x, a in zip(rows, axes, strict=True)
        )
        return past, now, then

    @cached_property
    def _step(self) -> Floats:
        past, _, then = self.variates
        return np.asarray(then.T @ past / len(past) / self.correlations[: past.shape[1]])

    def operator(self, order: int) -> Floats:
        """The map of the leading future variates, as columns, over one step."""
        return self._step[:order, :order]

    def eigenvalues(self, order: int) -> Complexes:
        return np.linalg.eigvals(self.operator(order)).astype(np.complex128)

    def _to_come(self) -> Floats:
        """An orthonormal basis of the inputs over the future, and over the future one step on."""
        if not (count := len(self.series.inputs)):
            return np.empty((len(self.times), 0))
        edges = np.union1d(self._edges, self._edges + 1)
        rows = self.series.binned(self.times, edges, slice(count))
        rows -= rows.mean(axis=0)
        return np.asarray(rows @ _whitening(rows) / np.sqrt(len(rows)))


@dataclass(frozen=True)
class Model:
    """The modes of a fit at its order. Rows are its `times`, and columns modes."""

    fit: Fit
    eigenvalues: Complexes
    left: Complexes
    """Takes the future variates to the modes' amplitudes."""
    shapes: Complexes
    """(channels, modes): what multiplies each amplitude."""
    amplitudes: Complexes
    following: Complexes
    """The amplitudes one step on."""
    instruments: Complexes
    """Of the past. Each has covariance 1 with its own amplitude, and 0 with the others."""
    predicted: Floats
    """The share of the signal's variance that the past predicts through each mode."""

    @classmethod
    def of(cls, fit: Fit) -> "Model":
        order, values = fit.order, fit.series.values
        eigenvalues, right = (
            np.asarray(p, np.complex128) for p in np.linalg.eig(fit.operator(order))
        )
        left, strengths = np.linalg.pinv(right).astype(np.complex128), fit.correlations[:order]
        past, now, then = (own[:, :order] for own in fit.variates)
        shapes = (values[:, fit.times] @ past / len(past) / strengths) @ right
        power = (np.abs(shapes) ** 2).sum(axis=0) * (np.abs(left * strengths) ** 2).sum(axis=1)
        share = power / (np.vdot(values, values) / values.shape[1])
        instruments = (past / strengths) @ right
        return cls(fit, eigenvalues, left, shapes, now @ left.T, then @ left.T, instruments, share)


def fits(series: Series, horizon: int | None) -> tuple[list[Fit], Fit]:
    """The fits at doubling horizons, and the shortest that sees all states nearly at their best."""
    horizons = [horizon] if horizon else 2 ** np.arange(1, LONGEST_HORIZON.bit_length())
    longest = int(np.max(series.lengths))
    found: list[Fit] = []
    for own in map(int, horizons):
        count = len(series.times(own))
        if count <= 2 * own + 1 or (own > 16 and count < _STRETCHES_A_DIRECTION * own):
            break
        if found and 4 * count < len(series.times(found[0].horizon)):
            break  # most of the samples would be lost at the trials' ends
        found.append(Fit(series, own))
    if not found:
        remedy = "Lower the horizon." if horizon else "Record for longer."
        raise DataError(
            f"Its longest trial has {longest:,} steps, which is too short to tell a past from a "
            f"future. {remedy}"
        )
    fullest = [fit for fit in found if fit.order == max(fit.order for fit in found)]
    enough = 0.9 * max(fit.information for fit in fullest)
    return found, next((fit for fit in fullest if fit.information >= enough), fullest[0])


def _edges(horizon: int, fine: int) -> Ints:
    """`fine` single steps, and then half as many bins for each doubling of the distance."""
    edges = [0]
    while edges[-1] < horizon:
        edges.append(min(horizon, edges[-1] + (1 << (edges[-1] // fine).bit_length())))
    return np.array(edges)


def principal(values: Floats, most: int) -> Floats:
    """The leading components that stand above round-off."""
    if not values.size:
        return np.empty((0, values.shape[1]))
    wide = len(values) > values.shape[1]
    power, axes = linalg.eigh(values.T @ values if wide else values @ values.T)
    kept = np.flatnonzero(power > _EXACT * power[-1])[::-1][:most]
    return np.asarray(
        (axes[:, kept] * np.sqrt(power[kept])).T if wide else axes[:, kept].T @ values
    )


def _whitening(rows: Floats) -> Floats:
    power, axes = linalg.eigh(rows.T @ rows / len(rows))
    kept = power > max(_EXACT * power[-1], 1e-24)
    return np.asarray(axes[:, kept] / np.sqrt(power[kept]))
