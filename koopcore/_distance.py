"""Stage 7: distances between spectra.

Each function takes the spectra of a block's rows and columns, and for each row the first column
that is wanted. It returns the block, with zeros where no value was wanted.
"""

import functools
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.special import rel_entr

from koopcore._errors import DataError
from koopcore._numerics._align import align
from koopcore._spectrum import Spectrum
from koopcore.typing import Complexes, Floats, Record, Settings

Between = Callable[[Sequence[Any], Sequence[Any], Sequence[int], Settings], Floats]

_KERNEL_REACH = 8  # bandwidths; the Gaussian beyond is below round-off
_SIMPLEX_ITERATIONS = 100_000_000
_OPTIMAL = 1


@dataclass(frozen=True)
class Atoms:
    """Weighted points in the complex plane."""

    points: Complexes
    weights: Floats

    @classmethod
    def of(cls, spectrum: Spectrum) -> "Atoms":
        return cls(spectrum.eigenvalues, spectrum.weights)

    def folded(self) -> "Atoms | None":
        """The upper half plane with doubled weights, unless the spectrum is not symmetric."""
        side = np.sign(self.points.imag)
        if side.sum() != 0 or abs(self.weights @ self.points.imag) > 1e-12:
            return None
        return Atoms(self.points[side >= 0], (self.weights * (1 + side))[side >= 0])


def between_spectra(
    rows: Sequence[Atoms], columns: Sequence[Atoms], firsts: Sequence[int], settings: Settings
) -> Floats:
    if settings["distance"] == "jensen-shannon":
        return _jensen_shannon(rows, columns, firsts, settings["bandwidth"])
    return _wasserstein(rows, columns, firsts, settings["p"])


def between_operators(
    rows: Sequence[Floats], columns: Sequence[Floats], firsts: Sequence[int], settings: Settings
) -> Floats:
    wanted = np.arange(len(columns)) >= np.array(firsts)[:, None]
    block = np.zeros(wanted.shape)
    pairs = [(rows[i], columns[j]) for i, j in np.argwhere(wanted)]
    if pairs:
        block[wanted] = align(pairs, settings["score"])
    return block


def transport_plan(source: Atoms, target: Atoms, p: float) -> Floats:
    """The weight that moves from each source point to each target point."""
    costs = np.abs(source.points[:, None] - target.points)
    return _simplex(source.weights, target.weights, (costs / (costs.max() or 1.0)) ** p)[0]


def _wasserstein(
    rows: Sequence[Atoms], columns: Sequence[Atoms], firsts: Sequence[int], p: float
) -> Floats:
    everything = [*rows, *columns]
    assignment = all(
        len(atoms.points) == len(rows[0].points) and np.ptp(atoms.weights) == 0
        for atoms in everything
    )
    if not assignment:
        # Two symmetric spectra have a symmetric optimal plan, so half the plane is enough.
        folded = [half for atoms in everything if (half := atoms.folded()) is not None]
        if len(folded) == len(everything):
            rows, columns = folded[: len(rows)], folded[len(rows) :]
    points = np.concatenate([atoms.points for atoms in columns])
    sizes = np.array([len(atoms.points) for atoms in columns])
    edges = np.concatenate([[0], np.cumsum(sizes)])
    bounds = edges.tolist()
    block = np.zeros((len(rows), len(columns)))
    for i, (row, first) in enumerate(zip(rows, firsts, strict=True)):
        # One row's costs against all columns at once. The solver's tolerance is absolute, so each
        # pair's costs are scaled to at most 1.
        costs = np.abs(points[:, None] - row.points)
        scales = np.maximum.reduceat(costs.ravel(), edges[:-1] * len(row.points))
        costs /= np.repeat(np.where(scales > 0, scales, 1.0), sizes)[:, None]
        costs **= p
        for j in range(first, len(columns)):
            cost = costs[bounds[j] : bounds[j + 1]]
            if assignment:
                block[i, j] = sum(cost[linear_sum_assignment(cost)].tolist()) / len(cost)
            else:
                block[i, j] = _simplex(columns[j].weights, row.weights, cost)[1]
        block[i] = scales * np.maximum(block[i], 0.0) ** (1 / p)
    return block


def _simplex(source: Floats, target: Floats, costs: Floats) -> tuple[Floats, float]:
    plan, cost, _, _, status = _solver()(source, target, costs, _SIMPLEX_ITERATIONS, 1)
    if status != _OPTIMAL:
        raise DataError(f"The transport solver stopped with status {status}. Lower the rank.")
    return plan, cost


@functools.cache
def _solver() -> Any:
    """POT's compiled solver. `ot.emd` spends four times as long on checks as on solving."""
    from ot.lp.emd_wrap import emd_c  # POT is slow to import, and assignment does not need it

    return emd_c


def _jensen_shannon(
    rows: Sequence[Atoms], columns: Sequence[Atoms], firsts: Sequence[int], bandwidth: float
) -> Floats:
    """The square root of the divergence in bits, which is a metric between 0 and 1."""
    smoothed = [_smooth(atoms, bandwidth) for atoms in columns]
    block = np.zeros((len(rows), len(columns)))
    for i, (row, first) in enumerate(zip(rows, firsts, strict=True)):
        nodes, masses = _smooth(row, bandwidth)
        for j, (other_nodes, other_masses) in enumerate(smoothed[first:], first):
            place = np.minimum(np.searchsorted(nodes, other_nodes), len(nodes) - 1)
            shared = nodes[place] == other_nodes
            a, b = masses[place[shared]], other_masses[shared]
            overlap = (rel_entr(a, (a + b) / 2) + rel_entr(b, (a + b) / 2)).sum() / np.log(2)
            alone = np.delete(masses, place[shared]).sum() + other_masses[~shared].sum()
            block[i, j] = (overlap + alone) / 2
    return np.sqrt(np.clip(block, 0.0, 1.0))


def _smooth(atoms: Atoms, bandwidth: float) -> tuple[Complexes, Floats]:
    """A Gaussian at each point, sampled on the lattice with one node a bandwidth.

    The lattice is the same for every spectrum, so the triangle inequality holds exactly. Only
    nodes near a point are listed, in sorted order, with their masses.
    """
    steps = np.arange(-_KERNEL_REACH, _KERNEL_REACH + 1)
    centres = atoms.points[:, None] / bandwidth
    nodes = np.round(centres) + (steps[:, None] + 1j * steps).ravel()
    masses = atoms.weights[:, None] * np.exp(-0.5 * np.abs(nodes - centres) ** 2)
    unique, index = np.unique(nodes.ravel(), return_inverse=True)
    return unique, np.bincount(index, masses.ravel()) / masses.sum()


def pair_by_pair(distance: Callable[[Record, Record], float]) -> Between:
    def between(
        rows: Sequence[Record], columns: Sequence[Record], firsts: Sequence[int], _: Settings
    ) -> Floats:
        block = np.zeros((len(rows), len(columns)))
        for i, (row, first) in enumerate(zip(rows, firsts, strict=True)):
            block[i, first:] = [distance(row, column) for column in columns[first:]]
        return block

    return between
