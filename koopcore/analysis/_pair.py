"""Which modes carry the distance between two spectra."""

from dataclasses import dataclass

import numpy as np

from koopcore._distance import Atoms, transport_plan
from koopcore._spectrum import Spectrum
from koopcore.typing import Floats, Ints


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
