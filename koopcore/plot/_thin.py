"""Makes long signals and large matrices small enough to draw."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from koopcore.typing import Floats, Ints


def keep_peaks(values: NDArray[np.floating], most: int = 2000) -> Ints:
    """About `most` indices that include each stretch's lowest and highest value, and any gap."""
    if len(values) <= most:
        return np.arange(len(values))
    size = -(-len(values) // (most // 2))
    stretches = np.pad(values, (0, -len(values) % size), "edge").reshape(-1, size)
    missing = np.isnan(stretches)
    picks = [
        np.where(missing, np.inf, stretches).argmin(axis=1),
        np.where(missing, -np.inf, stretches).argmax(axis=1),
    ]
    starts = np.arange(len(stretches)) * size
    gaps = (starts + missing.argmax(axis=1))[missing.any(axis=1)]
    indices = np.concatenate([starts + picks[0], starts + picks[1], gaps, [0, len(values) - 1]])
    return np.unique(np.minimum(indices, len(values) - 1))


def block_means(matrix: Floats, size: int, order: Sequence[int] | None = None) -> Floats:
    """The means over squares of `size` × `size` cells; those at the edges may be smaller."""
    starts = np.arange(0, len(matrix), size)
    counts = np.diff(starts, append=len(matrix))
    places = np.arange(len(matrix)) if order is None else np.asarray(order)
    rows = np.array([matrix[places[start : start + size]].sum(axis=0) for start in starts])
    sums = np.add.reduceat(rows[:, places], starts, axis=1)
    return np.asarray(sums / np.outer(counts, counts))
