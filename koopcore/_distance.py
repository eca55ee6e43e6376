"""Stage 7: distances between spectra.

Each function takes the spectra of a block's rows and columns, and for each row the first column
that is wanted. It returns the block, with zeros where no value was wanted.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import rel_entr

from koopcore._numerics._align import align
from koopcore._numerics._transport import cheapest_plan, least_costs
from koopcore._runtime._resources import CHUNK
from koopcore._spectrum import Spectrum
from koopcore.typing import Complexes, Floats, Record, Settings

Between = Callable[[Sequence[Any], Sequence[Any], Sequence[int], Settings], Floats]

_KERNEL_REACH = 8  # bandwidths; the Gaussian beyond is below round-off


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
    return cheapest_plan(source.weights, target.weights, (costs / (costs.max() or 1.0)) ** p)


def _wasserstein(
    rows: Sequence[Atoms], columns: Sequence[Atoms], firsts: Sequence[int], p: float
) -> Floats:
    everything = [*rows, *columns]
    if np.ptp(np.concatenate([atoms.weights for atoms in everything])):  # or it is an assignment
        # Two symmetric spectra have a symmetric optimal plan, so half the plane is enough.
        folded = [half for atoms in everything if (half := atoms.folded()) is not None]
        if len(folded) == len(everything):
            rows, columns = folded[: len(rows)], folded[len(rows) :]
    (sources, supply), (targets, demand) = _as_columns(rows), _as_columns(columns)
    wanted = np.nonzero(np.arange(len(columns)) >= np.array(firsts)[:, None])
    block = np.zeros((len(rows), len(columns)))
    for start in range(0, len(wanted[0]), batch := max(1, CHUNK // len(sources) // len(targets))):
        i, j = (own[start : start + batch] for own in wanted)
        costs = np.abs(sources.take(i, axis=1)[:, None] - targets.take(j, axis=1))
        scales = costs.max(axis=(0, 1))
        costs /= np.where(scales > 0, scales, 1.0)
        costs **= p
        least = least_costs(supply.take(i, axis=1), demand.take(j, axis=1), costs)
        block[i, j] = scales * np.maximum(least, 0.0) ** (1 / p)
    return block


def _as_columns(spectra: Sequence[Atoms]) -> tuple[Complexes, Floats]:
    """Points and weights in order of angle. A shorter spectrum repeats a point without weight."""
    shape = max(len(atoms.points) for atoms in spectra), len(spectra)
    points, weights = np.zeros(shape, np.complex128), np.zeros(shape)
    for k, atoms in enumerate(spectra):
        order = np.argsort(np.angle(atoms.points))
        points[:, k] = atoms.points[order[-1]]
        points[: len(order), k] = atoms.points[order]
        weights[: len(order), k] = atoms.weights[order]
    return points, weights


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
