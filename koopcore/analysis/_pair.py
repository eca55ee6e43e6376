"""Which modes carry the distance between spectra."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from koopcore._comparison import Comparison
from koopcore._distance import Atoms, transport_plan
from koopcore._spectrum import Spectrum
from koopcore.typing import Floats, Ints

_MOST_PAIRS = 150


@dataclass(frozen=True)
class Moves:
    """The optimal transport plan, as its moves, the costliest first."""

    sources: Ints
    """Indices into the first spectrum's modes."""
    targets: Ints
    weights: Floats
    shares: Floats
    """Of the total cost, which is the distance to the power p."""


def moves(first: Spectrum, second: Spectrum, p: float) -> Moves:
    """Where both spectra are symmetric, a move stands for itself and its mirror image."""
    whole = [Atoms.of(first), Atoms.of(second)]
    indices = [np.arange(len(atoms.points)) for atoms in whole]
    source, target = whole
    if (a := source.folded()) is not None and (b := target.folded()) is not None:
        source, target = a, b
        indices = [np.flatnonzero(atoms.points.imag >= 0) for atoms in whole]
    plan = transport_plan(source, target, p)
    rows, columns = np.nonzero(plan > 1e-12)
    weights = plan[rows, columns]
    costs = weights * np.abs(source.points[rows] - target.points[columns]) ** p
    order = np.argsort(-costs, kind="stable")
    shares = costs / (costs.sum() or 1.0)
    return Moves(indices[0][rows][order], indices[1][columns][order], weights[order], shares[order])


@dataclass(frozen=True)
class Separation:
    """The modes that carry the distances among some systems, or from one to all the others."""

    shares: dict[int, Floats]
    """For each system that took part, by row: each mode's share of the summed transport cost."""
    band: tuple[float, float] | None
    """The narrowest range of frequencies with half of that cost; None if background has it."""
    plan: Moves | None
    """If it is of one pair."""


def separation(result: Comparison, rows: Sequence[int]) -> Separation | None:
    """None where the distance is no transport, or is 0. Of many pairs, an even sample is taken."""
    if "p" not in result.settings or not result.spectra or not rows:
        return None
    others = [(rows[0], row) for row in range(len(result.names)) if row != rows[0]]
    some = rows[:: -(-len(rows) // _MOST_PAIRS)]
    pairs = list(itertools.combinations(some, 2)) or others
    shares: dict[int, Floats] = {}
    plan, p = None, result.settings["p"]
    for pair in pairs[:: -(-len(pairs) // _MOST_PAIRS) or 1]:
        first, second = (result.spectra[row] for row in pair)
        plan = moves(first, second, p)
        for row, modes in zip(pair, (plan.sources, plan.targets), strict=True):
            own = shares.setdefault(row, np.zeros(len(result.spectra[row].eigenvalues)))
            np.add.at(own, modes, plan.shares * result.distances[pair] ** p)
    if not (total := sum(own.sum() for own in shares.values())):
        return None
    shares = {row: own / total for row, own in shares.items()}
    spectra = [result.spectra[row] for row in shares]
    frequencies = np.concatenate([s.frequencies if s.iq else abs(s.frequencies) for s in spectra])
    facts = np.concatenate([shares[n] * ~result.spectra[n].background for n in shares])
    return Separation(shares, _half(frequencies, facts), plan if len(pairs) == 1 else None)


def _half(places: Floats, shares: Floats) -> tuple[float, float] | None:
    order = np.argsort(places)
    places, sums = places[order], np.r_[0, np.cumsum(shares[order])]
    ends = np.searchsorted(sums, sums[:-1] + 0.5 - 1e-9) - 1
    if not (starts := np.flatnonzero(ends < len(places))).size:
        return None
    best = starts[np.argmin(places[ends[starts]] - places[starts])]
    return float(places[best]), float(places[ends[best]])
