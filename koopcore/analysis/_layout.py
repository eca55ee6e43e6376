"""Arranges systems by their distances: a map, a tree, an order."""

from dataclasses import dataclass

import numpy as np
from scipy.cluster import hierarchy
from scipy.spatial.distance import cdist, pdist, squareform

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
    from sklearn.manifold import ClassicalMDS, smacof  # slow to import

    if len(distances) > _MOST_MAPPED:
        return _by_landmarks(distances, dimensions)
    count, scale = len(distances), float(distances.max())
    coordinates = np.zeros((count, dimensions))
    if scale == 0:
        return Layout(coordinates, 0.0)
    unit = distances / scale
    with np.errstate(invalid="ignore"):  # a dimension that no Euclidean layout has stays at 0
        classical = ClassicalMDS(dimensions, metric="precomputed").fit_transform(unit)
    coordinates[:, : classical.shape[1]] = np.nan_to_num(classical)
    # A rule for the signs keeps the map from flipping as a setting changes a little.
    coordinates *= np.where(np.sum(coordinates**3, axis=0) < 0, -1.0, 1.0)
    if _stress(coordinates, unit) > 1e-7:
        iterations = int(np.clip(_SMACOF_WORK / count**2, 10, 300))
        with one_blas_thread():
            start = {"n_components": dimensions, "init": coordinates, "n_init": 1}
            coordinates = smacof(unit, **start, max_iter=iterations, eps=1e-5)[0]
    return Layout(coordinates * scale, _stress(coordinates, unit))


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
        for _ in range(30):  # SMACOF's step, with the landmarks held
            gaps = cdist(points, marks)
            pulls = np.divide(wanted, gaps, out=np.zeros_like(gaps), where=gaps > 0) / _LANDMARKS
            points = marks.mean(axis=0) + points * pulls.sum(axis=1, keepdims=True) - pulls @ marks
        parts.append(points)
        misfit += float(np.sum((cdist(points, marks) - wanted) ** 2))
        total += float(np.sum(wanted**2))
    return Layout(np.concatenate(parts), (misfit / (total or 1.0)) ** 0.5)


def _stress(coordinates: Floats, distances: Floats) -> float:
    target = squareform(distances, checks=False)
    return float(np.linalg.norm(pdist(coordinates) - target) / np.linalg.norm(target))
