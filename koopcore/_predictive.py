"""Stages 3 and 4 of the default: keep the directions of a frame that predict a later one.

The directions of most variance are no state of the system, so stepping them is not its map. Those
that predict the next frame without overlap are (Arun and Kung 1990), and that frame's noise is
its own, which lets it serve as an instrument that takes the noise's bias out of the fit.
"""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray
from scipy import linalg

from koopcore._embed import Frames
from koopcore._numerics._reduce import Reduction, Stretches, cut, sum_stretches
from koopcore._types import Complexes, Floats

SPARE = 24
"""Leading directions beyond the rank, among which the predictive ones are sought."""

_EXACT = 1e-11  # a share of variance that is round-off
_ABOVE_CHANCE = 1.15  # times the largest canonical correlation that unrelated frames would show
_GAP = 2.0  # between successive correlations, from which the data are a few modes in noise
_STRETCHES_A_DIRECTION = 12


@dataclass(frozen=True)
class Predictive:
    """Matrices have a row for each of the reduction's directions."""

    reduction: Reduction
    """With centred moments, so that the operator needs no direction for a constant."""
    blocks: list[Floats]
    """Orthonormal directions. Each block is fitted apart from the others."""
    correction: Floats
    """Takes the first block's least-squares operator to the unbiased one, in `unbiased`."""
    next_link: Floats
    link: Floats
    """Each direction's correlation with the predictable directions of the later frame."""
    chance: float
    loadings: Floats
    """Each direction's covariance with the later frame, or with its own if there is no noise."""
    tied: bool

    def unbiased(self, operator: Floats) -> Floats:
        """The first block's operator, moved so that its errors do not predict the later frame."""
        block = self.blocks[0]
        errors = block.T @ self.next_link - operator @ (block.T @ self.link)
        return operator + errors @ self.correction

    def background(self, vectors: Complexes) -> NDArray[np.bool_]:
        """Which eigenfunctions of unit norm predict the later frame no better than chance."""
        return np.asarray(np.linalg.norm(self.link.T @ vectors, axis=0) <= self.chance)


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
    white = _whitening(moments.xx)
    explained = white.T @ moments.xy
    if np.abs(moments.yy - explained.T @ explained).max() < _EXACT or not white.size:
        white = white if white.size else np.eye(len(scales), 1)
        block, tied = _strongest(white, moments.xx * scales, rank)
        none = np.zeros((len(scales), 0))
        return Predictive(
            reduction,
            [block],
            none[: block.shape[1]].T,
            none,
            none,
            -1.0,
            moments.xx * scales,
            tied,
        )

    sums = sum_stretches(frames, reduction, lag(frames)[0])
    # Chance correlations grow with the directions for each stretch, so few stretches test few.
    size = max(sums.count // _STRETCHES_A_DIRECTION, min(rank, sums.count // 6), 1)
    size = cut(scales, size)[0]
    share = size / max(sums.count, 2 * size)
    chance = _ABOVE_CHANCE * 2 * float(np.sqrt(share * (1 - share)))
    pasts, correlations, futures = _canonical(sums, size)
    order = int(np.sum(correlations > chance))
    ahead = np.r_[correlations[1:], np.inf]
    gaps = np.flatnonzero(
        (correlations > np.maximum(chance, _GAP * ahead)) & (ahead < 1.25 * chance)
    )
    loadings = sums.later * scales

    if gaps.size and gaps[-1] < rank:
        # Spare directions would split the true modes, so they are fitted on their own.
        order = int(gaps[-1]) + 1
        states = pasts[:, :order] @ _whitening(pasts[:, :order].T @ moments.xx @ pasts[:, :order])
        others = white @ linalg.null_space(states.T @ moments.xx @ white)
        spare, tied = _strongest(others, moments.xx * scales, rank - order)
        blocks = [states, spare] if spare.size else [states]
    else:
        leading = np.eye(len(scales), cut(scales, max(size, rank))[0])
        leading = leading @ _whitening(leading.T @ moments.xx @ leading)
        block, tied = _strongest(leading if leading.size else white, loadings, rank)
        blocks = [block]
    # On the scale of all pairs, of which the stretches are a part.
    instruments = futures[:, :order] * np.sqrt(frames.pairs / sums.count)
    link, next_link = sums.later @ instruments, sums.after @ instruments
    # A direction whose link is near chance keeps its least-squares fit, which is steadier.
    own = blocks[0].T @ link
    correction = own.T @ np.linalg.inv(own @ own.T + 2 * chance**2 * np.eye(len(own)))
    return Predictive(reduction, blocks, correction, next_link, link, chance, loadings, tied)


def _canonical(sums: Stretches, size: int) -> tuple[Floats, Floats, Floats]:
    """Canonical directions of a frame, their correlations, and those of the later frame."""
    leading = np.eye(len(sums.past), size)
    past, future = (leading @ _whitening(own[:size, :size]) for own in (sums.past, sums.future))
    left, correlations, right = np.linalg.svd(past.T @ sums.later @ future, full_matrices=False)
    return past @ left, correlations, future @ right.T


def _whitening(covariance: Floats) -> Floats:
    power, axes = np.linalg.eigh(covariance)
    seen = power > _EXACT
    return np.asarray(axes[:, seen] / np.sqrt(power[seen]))


def _strongest(white: Floats, loadings: Floats, count: int) -> tuple[Floats, bool]:
    """The `count` combinations of orthonormal directions that explain the most."""
    if not count or not white.size:
        return white[:, :0], False
    axes, strengths, _ = np.linalg.svd(white.T @ loadings, full_matrices=False)
    kept, tied = cut(strengths, count)
    return white @ axes[:, :kept], tied
