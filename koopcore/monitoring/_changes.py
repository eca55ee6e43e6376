"""Change points, from the distances among windows.

Windows that overlap share their noise, so the test uses only those that lie end to end. All are
then used to place a change. Change-point libraries ask for a penalty or a number of changes, and
hold no rate of false alarms, which is why none is used.
"""

import math

import numpy as np
from scipy import linalg

from koopcore.typing import Floats, Ints

LEAST_APART = 8
"""With fewer windows end to end, no order of them is rare enough."""

_FIRST_LEVEL, _LATER_LEVEL = 0.025, 0.01
_SHUFFLES, _ENOUGH = 399, 99  # the second, if none does as well
_SHORTEST = 2  # windows end to end, on each side of a change
_MOST_TESTED = 1000
_DIMENSIONS = 16
_STEP = 16.0  # the least t² of a step, against a wander
_MOST_ASSUMED = 0.7  # correlation of successive windows
_ROUND_OFF = 1e-6


def apart(firsts: Ints, size: int) -> Ints:
    """As many windows as do not overlap."""
    kept, free = [], firsts[0]
    for index, first in enumerate(firsts.tolist()):
        if first >= free:
            kept.append(index)
            free = first + size
    return np.array(kept)


def changes(distances: Floats, firsts: Ints, size: int, fading: float) -> Ints:
    """The first window after each change.

    `fading` is the decay of the longest-lived mode over one window. Such a mode waxes and wanes,
    and a short recording cannot show that otherwise. Short fits overstate it, hence the third.
    """
    memory = min(float(np.exp(-max(fading, 0.0) / 3)), _MOST_ASSUMED)
    tested = apart(firsts, size)
    tested = tested[:: -(-len(tested) // _MOST_TESTED)]
    among = distances[np.ix_(tested, tested)]
    # The fewest windows have so few orders that the usual level would be out of reach.
    level = max(_FIRST_LEVEL, 3 / math.comb(len(tested), len(tested) // 2))
    cuts = [0, *_cuts(among, level, memory, np.random.default_rng(0)), len(tested)]
    edges = np.r_[tested, len(firsts)][cuts]
    for n in range(1, len(edges) - 1):
        edges[n] = _placed(distances, firsts, size, *edges[n - 1 : n + 2])
    return np.asarray(edges[1:-1])


def _cuts(distances: Floats, level: float, memory: float, rng: np.random.Generator) -> list[int]:
    """Seeded binary segmentation, with each cut tested by shuffling the windows."""
    count = len(distances)
    if count < LEAST_APART or distances.max() < _ROUND_OFF:
        return []
    points, splits = _points(distances), _splits(count)
    gains, beaten = _gains(points, splits), 0
    for done in range(_SHUFFLES):
        if done == _ENOUGH and not beaten:
            break
        beaten += _gains(rng.permutation(points), splits).max() >= gains.max() * (1 - 1e-9)
        if beaten + 1 > level * (_SHUFFLES + 1):
            return []
    start, _, stop = splits[:, gains.argmax()].tolist()
    splits = _within(start, stop, 1)
    cut = int(splits[1, _gains(points, splits).argmax()])
    if not _is_step(distances[start:stop, start:stop], cut - start, memory):
        return []
    before, after = (
        _cuts(own, _LATER_LEVEL, memory, rng)
        for own in (distances[:cut, :cut], distances[cut:, cut:])
    )
    return [*before, cut, *(cut + own for own in after)]


def _points(distances: Floats) -> Floats:
    """The leading axes of points whose squared distances are these, as in the energy statistic.

    They are half whitened, or one mode's swelling would hide the rest, and outliers are drawn in.
    """
    count, means = len(distances), distances.mean(axis=0)
    inner = (means + means[:, None] - means.mean() - distances) / 2
    size = min(_DIMENSIONS, count // 3)
    power, axes = linalg.eigh(inner, subset_by_index=(count - size, count - 1))
    points = axes * np.maximum(power, 0) ** 0.25
    points -= np.median(points, axis=0)
    norms = np.linalg.norm(points, axis=1, keepdims=True)
    limit = max(2 * float(np.median(norms)), _ROUND_OFF * norms.max())
    return np.asarray(points * limit / np.maximum(norms, limit))


def _splits(count: int) -> Ints:
    """(start, cut, stop) in columns, for stretches that halve in length and overlap by half."""
    found, size = [], float(count)
    while size >= 2 * _SHORTEST:
        starts = np.linspace(0, count - size, round(2 * count / size) - 1)
        found += [_within(round(own), round(own + size), 1 + int(size / 16)) for own in starts]
        size /= 2
    return np.hstack(found)


def _within(start: int, stop: int, every: int) -> Ints:
    cuts = np.arange(start + _SHORTEST, stop - _SHORTEST + 1, every)
    return np.array(np.broadcast_arrays(start, cuts, stop))


def _gains(points: Floats, splits: Ints) -> Floats:
    """How much each cut lowers its stretch's sum of squares."""
    sums = np.zeros((len(points) + 1, points.shape[1]), np.float64)
    np.cumsum(points, axis=0, out=sums[1:])
    (start, cut, stop), (left, right) = sums[splits], np.diff(splits, axis=0)
    gaps = (cut - start) / left[:, None] - (stop - cut) / right[:, None]
    return np.asarray(np.einsum("sd,sd->s", gaps, gaps) * left * right / (left + right))


def _is_step(distances: Floats, cut: int, memory: float) -> bool:
    """Whether the sides differ by more than a wander would make them, which shuffling ignores.

    A slow mode makes neighbouring windows alike. Each window's leaning to one side is taken as a
    step plus first-order autoregressive noise, whose correlation is at least `memory`.
    """
    count = len(distances)
    later = np.arange(count) >= cut
    left = distances[:, :cut].sum(axis=1) / (cut - 1 + later)
    right = distances[:, cut:].sum(axis=1) / (count - cut - later)
    sides = np.split(left - right, [cut])
    rest = np.concatenate([side - side.mean() for side in sides])
    memory = np.clip(rest[1:] @ rest[:-1] / (rest @ rest or 1.0) + 2 / count, memory, 0.9)
    variance = rest @ rest / (count - 2) * (1 + memory) / (1 - memory)
    step = max(sides[1].mean() - sides[0].mean(), 0.0)
    return bool(step**2 > _STEP * variance * (1 / cut + 1 / (count - cut)))


def _placed(distances: Floats, firsts: Ints, size: int, start: int, cut: int, stop: int) -> int:
    """The cut that best parts the windows that lean to either side of this one."""
    own, places = distances[start:stop, start:stop], firsts[start:stop]
    free = np.abs(places - places[:, None]) >= size
    means = [
        np.sum(own[:, side], axis=1, where=free[:, side]) / np.maximum(free[:, side].sum(axis=1), 1)
        for side in (slice(cut - start), slice(cut - start, None))
    ]
    leaning = means[0] - means[1]
    levels = [np.median(side) for side in np.split(leaning, [cut - start])]
    leaning = np.clip(leaning, min(levels), max(levels)) - np.mean(levels)
    return start + 1 + int(np.cumsum(leaning)[:-1].argmin())
