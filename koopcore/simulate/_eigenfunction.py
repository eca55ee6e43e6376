"""The function of the state that a given Koopman eigenvalue multiplies at each step."""

import itertools
from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from koopcore.typing import Complexes, Floats

_DEGREES = (1, 3, 5)
_MOST_PAIRS = 1500


@dataclass(frozen=True, eq=False)
class Eigenfunction:
    """A polynomial φ for which φ(next state) ≈ eigenvalue × φ(state). Call it on states.

    It has a mean square of 1 over the orbits, and is known only where they went.

    Attributes:
        residual: The relative error of that equation over the orbits.
    """

    eigenvalue: complex
    residual: float
    _terms: Callable[[Floats], Floats] = field(repr=False)
    _weights: Complexes = field(repr=False)

    def __call__(self, states: Floats) -> Complexes:
        """From (..., variables) to (...)."""
        return self._terms(np.asarray(states, dtype=float)) @ self._weights


def eigenfunction(orbits: Floats, eigenvalue: complex) -> Eigenfunction:
    """The least residual, as in residual DMD, at the lowest degree that comes near the best.

    The degree matters: on a closed orbit φ|φ|² has the same eigenvalue as φ.
    """
    count = orbits.shape[-1]
    before, after = (part.reshape(-1, count) for part in (orbits[:, :-1], orbits[:, 1:]))
    pairs = np.random.default_rng(0).permutation(len(before))[:_MOST_PAIRS]
    fits = [_fit(before[pairs], after[pairs], eigenvalue, degree) for degree in _DEGREES]
    least = min(fit.residual for fit in fits)
    return next(fit for fit in fits if fit.residual <= 1.5 * least + 0.003)


def _fit(before: Floats, after: Floats, eigenvalue: complex, degree: int) -> Eigenfunction:
    centre, spread = before.mean(axis=0), before.std(axis=0) + 1e-300
    every = itertools.product(range(degree + 1), repeat=len(centre))
    powers = np.array([own for own in every if sum(own) <= degree])

    def terms(states: Floats) -> Floats:
        ladders = np.polynomial.polynomial.polyvander((states - centre) / spread, degree)
        return np.asarray(ladders[..., np.arange(len(centre)), powers].prod(axis=-1))

    basis, sizes, turn = np.linalg.svd(terms(before), full_matrices=False)
    kept = sizes > 1e-7 * sizes[0]
    whiten = turn[kept].T / sizes[kept]
    misses = terms(after) @ whiten - eigenvalue * basis[:, kept]
    squares, vectors = np.linalg.eigh(misses.conj().T @ misses)
    values = basis[:, kept] @ vectors[:, 0]
    # Any factor would do. This one keeps the colours in place from one parameter to the next.
    along = np.vdot(values, before[:, 0] - centre[0])
    weights = whiten @ vectors[:, 0] * np.sqrt(len(before)) * np.exp(1j * np.angle(along))
    return Eigenfunction(eigenvalue, float(np.sqrt(max(squares[0], 0))), terms, weights)
