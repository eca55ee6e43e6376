"""Stages 3 and 4 of the default: keep the directions of a frame that predict a later one.

The directions of most variance are no state of the system, so stepping them is not its map. Those
that predict the next frame without overlap are (Arun and Kung 1990), and that frame's noise is
its own, which lets it serve as an instrument that takes the noise's bias out of the fit.
"""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray
from scipy import linalg

from koopcore._embed import Embedding, Frames
from koopcore._numerics._reduce import Reduction, Stretches, cut, sum_stretches
from koopcore.typing import Complexes, Floats

_EXACT = 1e-11  # a share of variance that is round-off
ABOVE_CHANCE = 1.15  # times the largest canonical correlation that unrelated frames would show
_GAP = 2.0  # between successive correlations, from which the data are a few modes in noise
_STRETCHES_A_DIRECTION = 12


@dataclass(frozen=True)
class Predictive:
    """Matrices have a row for each of the reduction's directions."""

    reduction: Reduction
    """With centred moments, so that the operator needs no direction for a constant."""
    blocks: list[Floats]
    """Orthonormal directions. Each block is fitted apart from the others."""
    loadings: Floats
    """Each direction's covariance with the later frame, or with its own if there is no noise."""
    tied: bool
    stretches: Stretches | None = None
    """With the later frames in their predictable directions. None if there is no noise."""
    chance: float = 0.0
    doubt: float = 0.0
    """A direction that correlates less keeps its least-squares fit, which is steadier."""

    def unbiased(self, operator: Floats) -> Floats:
        """The first block's operator, moved so that it also steps what the block predicts."""
        if self.stretches is None:
            return operator
        block, sums = self.blocks[0], self.stretches
        white = whitening(past := block.T @ sums.past @ block)
        link, next_link = (white.T @ block.T @ own for own in (sums.later, sums.after))
        errors = white @ next_link - operator @ white @ link
        left, strengths, right = np.linalg.svd(link, full_matrices=False)
        inverse = (right.T * strengths**3 / (strengths**4 + self.doubt**4)) @ left.T
        return np.asarray(operator + errors @ inverse @ white.T @ past)

    def background(self, vectors: Complexes, energies: Floats) -> NDArray[np.bool_]:
        """The modes that predict no better than chance, or outnumber the directions that do."""
        if self.stretches is None:
            return np.zeros(vectors.shape[1], dtype=bool)
        predicted = (np.abs(self.stretches.later.T @ vectors) ** 2).sum(axis=0)
        whole = (vectors.conj() * (self.stretches.past @ vectors)).real.sum(axis=0)
        predicts = predicted > self.chance**2 * whole
        stronger = (energies[predicts] > energies[:, None]).sum(axis=1)
        return np.asarray(~predicts | (stronger >= len(self.stretches.future)))


def spare(embedding: Embedding) -> int:
    """Leading directions beyond the rank, among which the predictive ones are sought.

    In a very long window they are slow to find, and were measured to add nothing.
    """
    return 24 if embedding.taps <= 256 else 6


def lag(frames: Frames) -> tuple[int, bool]:
    """Frames from one to the later one, and whether the trials are so short that they overlap."""
    counts = frames.last_rows - frames.first_rows
    apart = -(-frames.embedding.span // frames.embedding.hop)
    lags = range(apart, -1, -1)
    found = next(n for n in lags if 4 * np.maximum(counts - n, 0).sum() >= frames.pairs)
    return found, found < apart


def directions(frames: Frames, reduction: Reduction, rank: int) -> Predictive:
    """At most `rank` combinations of the reduction's leading directions."""
    moments = reduction.moments.centred(frames.pairs)
    reduction = replace(reduction, moments=moments)
    scales = reduction.singular_values / reduction.singular_values[0]
    white, present = whitening(moments.xx), moments.xx * scales
    explained = white.T @ moments.xy
    if np.abs(moments.yy - explained.T @ explained).max() < _EXACT or not white.size:
        white = white if white.size else np.eye(len(scales), 1)
        block, tied = strongest(white, present, rank)
        return Predictive(reduction, [block], present, tied)

    sums = sum_stretches(frames, reduction, apart := lag(frames)[0])
    # Chance correlations grow with the directions for each stretch, so few stretches test few.
    size = max(sums.count // _STRETCHES_A_DIRECTION, min(rank, sums.count // 6), 1)
    size = cut(scales, size)[0]
    # A few directions of a long window are narrow bands, and correlate as much as all of it would.
    share = min(max(size / sums.count, min(apart / sums.count, 1 / 6)), 0.5)
    chance = ABOVE_CHANCE * 2 * float(np.sqrt(share * (1 - share)))
    pasts, correlations, futures = _canonical(sums, size)
    order = int(np.sum(correlations > chance))
    ahead = np.r_[correlations[1:], np.inf]
    clear = correlations > np.maximum(chance, _GAP * ahead)
    gaps = np.flatnonzero(clear & (ahead < 1.25 * chance))
    loadings = sums.later * scales

    if gaps.size and gaps[-1] < rank:
        # Spare directions would split the true modes, so they are fitted on their own.
        order = int(gaps[-1]) + 1
        states = pasts[:, :order] @ whitening(pasts[:, :order].T @ moments.xx @ pasts[:, :order])
        others = white @ linalg.null_space(states.T @ moments.xx @ white)
        rest, tied = strongest(others, present, rank - order)
        blocks, doubt = [states, rest] if rest.size else [states], 0.5 * chance
    else:
        leading = np.eye(len(scales), cut(scales, max(size, rank))[0])
        leading = leading @ whitening(leading.T @ moments.xx @ leading)
        ranking = loadings if order else present  # a brief ring-down is over before the later frame
        block, tied = strongest(leading if leading.size else white, ranking, rank)
        blocks, doubt = [block], 1.4 * chance
    later, after = (own @ futures[:, :order] for own in (sums.later, sums.after))
    sums = replace(sums, future=np.eye(order), later=later, after=after)
    return Predictive(reduction, blocks, loadings, tied, sums, chance, doubt)


def _canonical(sums: Stretches, size: int) -> tuple[Floats, Floats, Floats]:
    """Canonical directions of a frame, their correlations, and those of the later frame."""
    leading = np.eye(len(sums.past), size)
    past, future = (leading @ whitening(own[:size, :size]) for own in (sums.past, sums.future))
    left, correlations, right = np.linalg.svd(past.T @ sums.later @ future, full_matrices=False)
    return past @ left, correlations, future @ right.T


def whitening(covariance: Floats) -> Floats:
    """Combinations with unit variance and no covariance, as many as stand above round-off."""
    factor, order, rank, _ = linalg.lapack.dpstrf(covariance, tol=_EXACT)
    rank *= bool(covariance.diagonal().max() > _EXACT)
    white = np.zeros((len(covariance), rank))
    if rank:
        white[order[:rank] - 1] = linalg.lapack.dtrtri(np.triu(factor[:rank, :rank]))[0]
    return white


def strongest(white: Floats, loadings: Floats, count: int) -> tuple[Floats, bool]:
    """The `count` combinations of orthonormal directions that explain the most."""
    if not count or not white.size:
        return white[:, :0], False
    axes, strengths, _ = np.linalg.svd(white.T @ loadings, full_matrices=False)
    kept, tied = cut(strengths, count)
    return white @ axes[:, :kept], tied
