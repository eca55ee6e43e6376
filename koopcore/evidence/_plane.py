"""Weighted modes in the complex plane: patches of it, and the moves between two spectra."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from koopcore._distance import Atoms, transport_plan
from koopcore._runtime._resources import CHUNK
from koopcore.typing import Complexes, Floats

_RADII = 0.5 ** np.arange(1, 8)  # of a patch, relative to the spread of all eigenvalues
_PATCHES = 150  # of each radius
_MOST_ATOMS = 600  # on one side of the transport between the groups' average spectra


def _binned(points: Complexes, weights: Floats, size: float) -> Atoms:
    """The weight in each square of a lattice, at its centre of mass."""
    cells = np.unique(np.round(points / size), return_inverse=True)[1]
    totals, real, imaginary = (
        np.bincount(cells, weights * factor).astype(np.float64)
        for factor in (1.0, points.real, points.imag)
    )
    return Atoms(np.asarray((real + 1j * imaginary) / totals, np.complex128), totals)


def patches(points: Complexes, weights: Floats, offsets: Floats) -> tuple[Complexes, Floats]:
    """Centres and radii, where the weight is. They do not depend on the labels."""
    deviations = np.abs(points - np.average(points, weights=weights))
    spread = max(2 * float(np.sqrt(np.average(deviations**2, weights=weights))), 1e-6)
    centres = []
    for radius in spread * _RADII:
        cells = _binned(points + offsets, weights, radius / 2)
        centres.append(cells.points[np.argsort(-cells.weights, kind="stable")[:_PATCHES]])
    return np.concatenate(centres), np.repeat(spread * _RADII, list(map(len, centres)))


def masses(weights: Any, points: Complexes, centres: Complexes, radii: Floats) -> Floats:
    """Each row of `weights` summed under each tent, which falls from 1 at its centre to 0."""
    batch = max(1, CHUNK // len(points))
    parts = []
    for start in range(0, len(centres), batch):
        gaps = np.abs(points[:, None] - centres[start : start + batch])
        parts.append(weights @ np.maximum(1 - gaps / radii[start : start + batch], 0.0))
    return np.concatenate(parts, axis=-1)


def core(points: Complexes, excess: Floats, centre: complex, radius: float) -> Floats:
    """The richer group's weights around the spot in a patch where its excess is densest."""
    spots = _binned(points[excess > 0], excess[excess > 0], radius / 8).points
    near = np.full(len(spots), radius / 3)
    heights = masses(excess, points, spots, near) * (1 - np.abs(spots - centre) / radius)
    tent = np.maximum(1 - np.abs(points - spots[heights.argmax()]) / near[0], 0.0)
    return np.asarray(np.maximum(excess, 0.0) * tent)


def reach(gaps: Floats, excess: Floats) -> float:
    """The distance from a patch's centre within which the excess is greatest."""
    steps, index = np.unique(gaps, return_inverse=True)
    return float(steps[np.bincount(index, excess).cumsum().argmax()])


def median(values: Floats, weights: Floats) -> float:
    return float(np.quantile(values, 0.5, weights=weights, method="inverted_cdf"))


def pooled(points: Complexes, weights: Floats) -> Atoms:
    """A group's average spectrum, on the finest lattice that leaves few enough atoms."""
    size = 1e-4 * max(float(np.abs(points - points[0]).max()), 1e-6)
    while len((atoms := _binned(points, weights, size)).points) > _MOST_ATOMS:
        size *= 1.5
    return atoms


def moves(averages: Sequence[Atoms]) -> tuple[Complexes, Floats]:
    """The two ends of each move from one average spectrum to the other, and its share of W₁."""
    source, target = averages
    plan = transport_plan(source, target, 1.0)
    rows, columns = np.nonzero(plan)
    ends = np.array([source.points[rows], target.points[columns]])
    costs = plan[rows, columns] * np.abs(ends[0] - ends[1])
    return ends, costs / (costs.sum() or 1.0)
