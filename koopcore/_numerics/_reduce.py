"""Stage 3: the leading singular vectors U of the frames, and their sums over snapshot pairs."""

import contextlib
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace

import numpy as np
from scipy import linalg
from scipy.sparse.linalg import ArpackError, LinearOperator, eigsh

from koopcore._embed import Embedding, Frames
from koopcore._numerics._lagged import SHORT_WINDOW, LagGram, convolve_frames
from koopcore._runtime._resources import CHUNK, one_blas_thread
from koopcore.typing import Floats

FLOOR = 1e-6
"""Directions with σ < FLOOR · σ₁ are never kept: a Gram matrix cannot resolve them."""

TIE = 1e-9
"""Singular values with a smaller relative gap are equal."""

_WELL_CONDITIONED = 1e-3  # down to this σ / σ₁, the Gram matrix alone gives ten digits
_SPARE = 32  # extra directions that absorb the Gram matrix's error below that
_SMALL = 160  # up to this size, a dense eigensolver beats Lanczos
_DENSE_PRODUCTS = 640  # up to this size, a dense product beats one by FFT


@dataclass(frozen=True)
class Moments:
    """Sums over snapshot pairs, where X and Y are the coordinates of frames t and t + 1."""

    xx: Floats
    xy: Floats
    yy: Floats
    x: Floats  # column sums
    y: Floats
    total: Floats  # column sums over all frames
    xs: Floats  # of X with S, the samples at which its frames end
    s: Floats

    def in_basis(self, change: Floats) -> "Moments":
        xx, xy, yy = (change.T @ matrix @ change for matrix in (self.xx, self.xy, self.yy))
        x, y, total = (sums @ change for sums in (self.x, self.y, self.total))
        return Moments(xx, xy, yy, x, y, total, change.T @ self.xs, self.s)

    def centred(self, pairs: int) -> "Moments":
        return replace(
            self,
            xx=self.xx - np.outer(self.x, self.x) / pairs,
            xy=self.xy - np.outer(self.x, self.y) / pairs,
            yy=self.yy - np.outer(self.y, self.y) / pairs,
            xs=self.xs - np.outer(self.x, self.s) / pairs,
        )


@dataclass(frozen=True)
class Stretches:
    """Centred sums of products over frames t, t + lag and t + lag + 1 of one trial."""

    count: int
    past: Floats  # of t with itself
    future: Floats  # of t + lag with itself
    later: Floats  # of t with t + lag
    after: Floats  # of t with t + lag + 1


@dataclass(frozen=True)
class Reduction:
    singular_values: Floats
    moments: Moments
    basis: Floats
    """(features, k) with U = Z @ basis; or U itself, if `by_frame`."""
    by_frame: bool
    projected: tuple[list[Floats], Floats] | None = None
    """If they were small enough to keep: pieces, and the matrix that takes them to U."""

    def in_basis(self, change: Floats, singular_values: Floats) -> "Reduction":
        moments = self.moments.in_basis(change)
        projected = self.projected and (self.projected[0], self.projected[1] @ change)
        return Reduction(singular_values, moments, self.basis @ change, self.by_frame, projected)

    def leading(self, count: int) -> "Reduction":
        if count == len(self.singular_values):
            return self
        return self.in_basis(np.eye(len(self.singular_values), count), self.singular_values[:count])

    def coordinates(self, frames: Frames) -> Iterable[Floats]:
        """U, in consecutive pieces."""
        return [self.basis] if self.by_frame else project(frames, self.basis)


def reduce(frames: Frames, count: int, spare: int = _SPARE) -> Reduction:
    """Up to `count` leading singular directions of Z, as far as they lie above the floor.

    `spare` more are sought where the last of them would otherwise be inexact.
    """
    make_gram = _route(frames.embedding, len(frames.values), frames.count, count)
    gram, wide = make_gram(frames), make_gram is Frames.outer_gram
    power, vectors = _leading(gram, count)
    # A Gram matrix squares the condition number. Where that matters, its eigenvectors serve only
    # as a first guess, and the singular values come from the data projected onto them.
    refine = power[:count][-1] < _WELL_CONDITIONED**2 * power[0]
    wanted = count
    if refine:
        wanted = min(count + spare, int(np.sum(power > (FLOOR / 2) ** 2 * power[0])) + _SPARE)
        if len(power) < min(wanted, len(gram)):
            power, vectors = _leading(gram, wanted)
    power, vectors = power[:wanted], np.ascontiguousarray(vectors[:, :wanted])
    if not refine and isinstance(gram, LagGram) and _worth_lags(frames, count):
        kept = np.sqrt(power)
        return Reduction(kept, _sum_lags(frames, vectors / kept), vectors / kept, False)
    if refine and wide:
        vectors, wide = np.linalg.qr(frames.transpose_times(vectors)).Q, False
    pieces: Iterable[Floats] = [vectors] if wide else project(frames, vectors)
    held = list(pieces) if wide or frames.count * wanted <= 4 * CHUNK else None
    products, moments = _sum_pairs(frames, held or pieces)
    if refine:
        singular_values, rotation = _graded_svd(products)
    else:
        singular_values, rotation = np.sqrt(power), np.eye(len(power))
    kept = singular_values[singular_values > FLOOR * singular_values[0]][:count]
    change = rotation[:, : len(kept)] / (1.0 if wide else kept)
    projected = (held, change) if held else None
    return Reduction(kept, moments.in_basis(change), vectors @ change, wide, projected)


def cut(singular_values: Floats, count: int) -> tuple[int, bool]:
    """How many directions to keep, and whether `count` splits a tie, which is then dropped."""
    if len(singular_values) <= count:
        return len(singular_values), False
    clear = int(np.sum(singular_values > (1 + TIE) * singular_values[count]))
    return clear or count, clear < count


def sum_stretches(frames: Frames, reduction: Reduction, lag: int) -> Stretches:
    pieces, change = reduction.projected or (
        project(frames, reduction.basis),
        np.eye(len(reduction.singular_values)),
    )
    size = len(change)
    products, totals, count = np.zeros((4, size, size)), np.zeros((3, size)), 0
    rest, first = np.zeros((0, size)), 0
    for piece in pieces:
        piece = np.concatenate([rest, piece])
        rows = first + np.arange(max(len(piece) - lag - 1, 0))
        within = rows + lag < frames.last_rows[np.searchsorted(frames.last_rows, rows)]
        chosen = slice(None) if within.all() else within
        past, future, after = (piece[n : n + len(rows)][chosen] for n in (0, lag, lag + 1))
        products += [past.T @ past, future.T @ future, past.T @ future, past.T @ after]
        totals += [np.ones(len(past)) @ own for own in (past, future, after)]
        rest, first, count = piece[len(rows) :], first + len(rows), count + len(past)
    means = totals[[0, 1, 0, 0], :, None] * totals[[0, 1, 1, 2], None, :] / count
    return Stretches(count, *(change.T @ (products - means) @ change))


def project(frames: Frames, basis: Floats) -> Iterator[Floats]:
    """Z @ basis, in consecutive pieces."""
    if _convolves(frames.embedding):
        return convolve_frames(frames, basis)
    return (frames.block(rows) @ basis for rows in frames.chunks())


def working_bytes(embedding: Embedding, channels: int, frames: int, trials: int, count: int) -> int:
    """An upper estimate of the memory that `reduce` takes, beyond the signal itself."""
    features = channels * embedding.width
    size = min(frames, features)
    lagged = _route(embedding, channels, frames, count) is LagGram
    count = min(size, count + _SPARE)
    windows = channels * embedding.taps
    numbers = 12 * max(CHUNK, 64 * windows) + 4 * features * count + 16 * count**2
    if embedding.transform in ("real", "wavelet"):
        numbers += 4 * embedding.taps * embedding.width
    if _convolves(embedding):
        numbers += 16 * (channels + 2) * embedding.span * count
    if lagged:
        numbers += 8 * windows * (channels + 2 * trials * embedding.interval)
        dense = features <= _DENSE_PRODUCTS or not _iterates(features, count)
        numbers += dense * (2 * features**2 + (windows**2 if windows != features else 0))
    else:
        numbers += 2 * size**2 + 3 * frames * embedding.taps * (frames < features)
    return 8 * (numbers + (0 if _iterates(size, count) else 4 * size**2))


def _convolves(embedding: Embedding) -> bool:
    return embedding.linear and embedding.taps > SHORT_WINDOW * embedding.hop


def _route(
    embedding: Embedding, channels: int, frames: int, count: int
) -> Callable[[Frames], Floats | LagGram]:
    """The cheapest Gram matrix for this shape. The thresholds are measured break-even points."""
    features = channels * embedding.width
    sliding = embedding.linear and embedding.hop == 1 and embedding.taps > 1
    if frames >= features:
        return LagGram if sliding and frames * features**2 > 3e7 else Frames.gram
    long = frames**2 > 6000 * channels and _iterates(frames, count + _SPARE)
    return LagGram if sliding and long else Frames.outer_gram


def _iterates(size: int, count: int) -> bool:
    return size > max(_SMALL, 5 * count)


def _leading(gram: Floats | LagGram, count: int) -> tuple[Floats, Floats]:
    """At least the `count` largest eigenvalues, in falling order, and their vectors."""
    iterate = _iterates(len(gram), count)
    if isinstance(gram, LagGram) and (not iterate or len(gram) <= _DENSE_PRODUCTS):
        gram = gram.dense()
    if iterate:
        # NumPy and SciPy each bring a pool of threads, and Lanczos would set them competing.
        with (
            one_blas_thread(),
            contextlib.suppress(ArpackError),
        ):  # then the dense solver takes over
            return _lanczos(gram, count)
    power, vectors = np.linalg.eigh(gram.dense() if isinstance(gram, LagGram) else gram)
    return power[::-1], vectors[:, ::-1]


def _lanczos(gram: Floats | LagGram, count: int) -> tuple[Floats, Floats]:
    rng = np.random.default_rng(0)
    start = rng.standard_normal(len(gram))
    # ARPACK's tolerance is relative to each eigenvalue, which those at round-off never meet.
    # A shift leaves the vectors alone and makes the tolerance absolute.
    shift = float(np.linalg.norm(gram @ start) / np.linalg.norm(start))
    shape = (len(gram), len(gram))
    operator = LinearOperator(shape, lambda vector: gram @ vector + shift * vector, dtype=float)
    power, vectors = eigsh(operator, count, which="LA", v0=start, tol=1e-14, rng=rng)
    order = np.argsort(-power)
    return power[order] - shift, vectors[:, order]


def _sum_pairs(frames: Frames, pieces: Iterable[Floats]) -> tuple[Floats, Moments]:
    """The coordinates' Gram matrix over all frames, and their moments over pairs."""
    products = lagged = total = previous = xs = s = np.zeros(1)
    firsts: list[Floats] = []
    lasts: list[Floats] = []
    row = 0
    for piece in pieces:
        products = products + piece.T @ piece
        lagged = lagged + piece[:-1].T @ piece[1:] + np.outer(previous, piece[0])
        total = total + np.ones(len(piece)) @ piece
        for rows, found in ((frames.first_rows, firsts), (frames.last_rows, lasts)):
            low, high = np.searchsorted(rows, (row, row + len(piece)))
            found.append(piece[rows[low:high] - row])
        present = frames.present(range(row, row + len(piece)))
        present[:, rows[low:high] - row] = 0.0  # at the trials' last frames
        xs, s = xs + (present @ piece).T, s + present.sum(axis=1)
        previous, row = piece[-1], row + len(piece)
    # A trial's last frame starts no pair, its first ends none, and no pair joins two trials.
    first, last = np.concatenate(firsts), np.concatenate(lasts)
    return products, Moments(
        xx=products - last.T @ last,
        xy=lagged - last[:-1].T @ first[1:],
        yy=products - first.T @ first,
        x=total - last.sum(axis=0),
        y=total - first.sum(axis=0),
        total=total,
        xs=xs,
        s=s,
    )


def _worth_lags(frames: Frames, count: int) -> bool:
    """Whether all directions are wanted of so many frames that projecting those is the dearer."""
    edges = frames.embedding.taps * (2 * len(frames.values) + len(frames.lengths))
    plain = frames.embedding.interval == 1 and frames.sensors is frames.values
    return count >= frames.features and plain and frames.count > 2 * edges


def _sum_lags(frames: Frames, basis: Floats) -> Moments:
    """The moments of Z @ basis, which is orthonormal. One more tap makes a window hold a pair."""
    taps, channels = frames.embedding.taps, len(frames.values)
    longer = Embedding(taps + 1, 1, 1, "rectangular", "complex")
    gram = LagGram(Frames(frames.values, frames.lengths, longer)).dense()
    kernels = frames.embedding.transpose(basis.T.reshape(basis.shape[1], channels, -1))
    now, later = (
        np.pad(kernels, ((0, 0), (0, 0), ends)).reshape(len(kernels), -1)
        for ends in ((0, 1), (1, 0))
    )
    first, last = (
        np.vstack([frames.block(range(row, row + 1)) for row in rows]) @ basis
        for rows in (frames.first_rows, frames.last_rows)
    )
    sums = np.zeros((channels, taps + 1))
    for trial in np.split(frames.values, np.cumsum(frames.lengths[:-1], dtype=np.intp), axis=1):
        if trial.shape[1] > taps:
            running = np.pad(trial.cumsum(axis=1), ((0, 0), (1, 0)))
            sums += running[:, -taps - 1 :] - running[:, : taps + 1]
    ahead, whole, x = now @ gram, np.eye(len(now)), now @ sums.ravel()
    return Moments(
        xx=whole - last.T @ last,
        xy=ahead @ later.T,
        yy=whole - first.T @ first,
        x=x,
        y=later @ sums.ravel(),
        total=x + last.sum(axis=0),
        xs=ahead[:, taps - 1 :: taps + 1],
        s=sums[:, taps - 1],
    )


def _graded_svd(products: Floats) -> tuple[Floats, Floats]:
    """σ and V of a matrix from its Gram matrix, when its columns are nearly orthogonal.

    Scaling the columns to unit norm first keeps the small σ accurate.
    """
    norms = np.sqrt(products.diagonal())
    norms = np.where(norms > 0, norms, 1.0)
    power, axes = np.linalg.eigh(products / np.outer(norms, norms))
    root = np.sqrt(np.maximum(power, 0.0))[:, None] * axes.T * norms
    driver = "gesvd" if len(root) <= _SMALL else "gesdd"  # the first is surer, but scales badly
    _, singular_values, rotation = linalg.svd(root, lapack_driver=driver, check_finite=False)
    return singular_values, rotation.T
