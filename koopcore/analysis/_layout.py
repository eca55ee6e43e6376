"""Arranges systems by their distances: a map, a tree, an order."""

from dataclasses import dataclass

import numpy as np
from scipy import linalg
from scipy.cluster import hierarchy
from scipy.spatial.distance import cdist, squareform

from koopcore._runtime._resources import one_blas_thread
from koopcore.typing import Floats, Ints

_SMACOF_WORK = 2e7  # pairs × iterations; keeps a map of 1,500 systems to about a second
_MOST_MAPPED, _LANDMARKS = 2000, 1000
_OPTIMAL_ORDER_UP_TO = 400


@dataclass(frozen=True)
class Layout:
    coordinates: Floats
    stress: float
    """√(Σ(map distance − distance)² / Σ distance²): 0 for a perfect map."""


def mds(distances: Floats, dimensions: int = 2) -> Layout:
    """Metric MDS, started from the classical solution so that it is repeatable."""
    if len(distances) > _MOST_MAPPED:
        return _by_landmarks(distances, dimensions)
    count, scale = len(distances), float(distances.max())
    points = np.zeros((count, dimensions))
    if scale == 0:
        return Layout(points, 0.0)
    unit, kept = distances / scale, min(count, dimensions)
    with one_blas_thread():
        inner = unit**2 - (unit**2).mean(axis=0)
        inner = (inner.mean(axis=1, keepdims=True) - inner) / 2
        power, axes = linalg.eigh(inner, subset_by_index=(count - kept, count - 1))
        points[:, : len(power)] = (axes * np.sqrt(np.maximum(power, 0)))[:, ::-1]
        # A rule for the signs keeps the map from flipping as a setting changes a little.
        points *= np.where(np.sum(points**3, axis=0) < 0, -1.0, 1.0)
        misfit, total = np.inf, np.vdot(unit, unit)
        for _ in range(int(np.clip(_SMACOF_WORK / count**2, 10, 300))):
            before, (moved, misfit) = misfit, _step(points, points, unit)
            if before - misfit < 1e-5 * total or misfit < 1e-14 * total:
                break
            points = moved
    return Layout(points * scale, float(np.sqrt(_step(points, points, unit)[1] / total)))


def tree(distances: Floats) -> Floats:
    """The average-linkage tree, in SciPy's format."""
    condensed = squareform(distances, checks=False)
    optimal = len(distances) <= _OPTIMAL_ORDER_UP_TO
    return np.asarray(hierarchy.linkage(condensed, "average", optimal_ordering=optimal))


def leaf_order(linkage: Floats) -> Ints:
    return np.asarray(hierarchy.leaves_list(linkage), dtype=np.intp)


def branches(linkage: Floats) -> tuple[Floats, Floats]:
    """The tree as one polyline with NaN at its breaks: positions in `leaf_order`, and heights.

    SciPy's own dendrogram recurses, and overflows the stack on a long chain of merges.
    """
    count = len(linkage) + 1
    place, height = np.zeros(2 * count - 1), np.r_[np.zeros(count), linkage[:, 2]]
    place[leaf_order(linkage)] = np.arange(count)
    left, right = linkage[:, :2].astype(np.intp).T
    for node in range(count - 1):
        place[count + node] = (place[left[node]] + place[right[node]]) / 2
    gap, top = np.full(count - 1, np.nan), height[count:]
    x = np.c_[place[left], place[left], place[right], place[right], gap]
    y = np.c_[height[left], top, top, height[right], gap]
    return x.ravel(), y.ravel()


def _by_landmarks(distances: Floats, dimensions: int) -> Layout:
    """Maps a random draw, and fits each system to those. The stress is over the same pairs."""
    chosen = np.sort(np.random.default_rng(0).choice(len(distances), _LANDMARKS, replace=False))
    marks = mds(distances[np.ix_(chosen, chosen)], dimensions).coordinates
    parts, misfit, total = [], 0.0, 0.0
    for start in range(0, len(distances), 100):
        wanted = distances[start : start + 100, chosen]
        points = marks[wanted.argmin(axis=1)]
        for _ in range(30):
            points = _step(points, marks, wanted)[0]
        parts.append(points)
        misfit += _step(points, marks, wanted)[1]
        total += float(np.sum(wanted**2))
    return Layout(np.concatenate(parts), (misfit / (total or 1.0)) ** 0.5)


def _step(points: Floats, others: Floats, wanted: Floats) -> tuple[Floats, float]:
    """SMACOF's move (de Leeuw 1977) towards the wanted distances, and the misfit before it.

    scikit-learn has it too, but takes longer to import than the first page takes to draw.
    """
    gaps = cdist(points, others)
    pulls = np.divide(wanted, gaps, out=np.zeros_like(gaps), where=gaps > 0) / len(others)
    moved = others.mean(axis=0) + points * pulls.sum(axis=1, keepdims=True) - pulls @ others
    return moved, float(np.sum((gaps - wanted) ** 2))
