"""Stage 5: what each eigenpair says: its residual, energy, shape and true frequency."""

import numpy as np
from scipy import linalg

from koopcore._embed import Frames
from koopcore._numerics._reduce import Moments, Reduction
from koopcore.typing import Complexes, Floats, Record

_EXACT = 1e-12  # a squared norm that is round-off
_REPEATED = 1e-9  # gap between eigenvalues


def judge(operator: Floats, moments: Moments) -> tuple[Complexes, Complexes, Floats]:
    """The eigenpairs, and the residual of each (Colbrook and Townsend 2024)."""
    eigenvalues, vectors = (np.asarray(part, np.complex128) for part in np.linalg.eig(operator))
    upper = eigenvalues.imag >= 0  # a conjugate follows its partner, and has its residual
    values, own = eigenvalues[upper], vectors[:, upper]
    norms, cross, successors = (
        (own.conj() * _times(matrix, own)).sum(axis=0)
        for matrix in (moments.xx, moments.xy, moments.yy)
    )
    errors = (successors - 2 * values.conj() * cross).real / np.maximum(norms.real, _EXACT)
    residuals = np.sqrt(np.maximum(errors + np.abs(values) ** 2, 0.0))
    return eigenvalues, vectors, residuals[upper.cumsum() - 1]


def mode_energies(
    eigenvalues: Complexes, vectors: Complexes, xx: Floats, loadings: Floats, shared: bool = False
) -> Floats:
    """The energy that each mode explains. If `shared`, what several explain is counted once."""
    norms = (vectors.conj() * _times(xx, vectors)).real.sum(axis=0)
    vectors = vectors / np.sqrt(np.maximum(norms, _EXACT))
    # A repeated eigenvalue has no eigenvectors of its own, so its modes share their span's energy.
    repeats = np.abs(eigenvalues[:, None] - eigenvalues) < _REPEATED
    leaders = (repeats.sum(axis=1) > 1) & (repeats.argmax(axis=1) == np.arange(len(repeats)))
    for members in repeats[leaders]:
        span = linalg.orth(vectors[:, members])
        vectors[:, members] = 0.0
        vectors[:, np.flatnonzero(members)[: span.shape[1]]] = _orthonormal(span, xx)
    vectors = _orthonormal(vectors, xx) if shared else vectors
    energies = (np.abs(_times(loadings.T, vectors)) ** 2).sum(axis=0)
    for members in repeats[leaders]:
        energies[members] = energies[members].mean()
    return _paired(eigenvalues, energies)


def mode_shapes(vectors: Complexes, moments: Moments) -> Complexes:
    """(channels, modes): what multiplies each eigenfunction when they sum to the present sample."""
    gram = vectors.conj().T @ _times(moments.xx, vectors)
    gram[np.diag_indices_from(gram)] += _EXACT * gram.diagonal().real + _EXACT**2
    return np.asarray(np.linalg.solve(gram, vectors.conj().T @ moments.xs).T, np.complex128)


def unit_shapes(shapes: Complexes) -> Complexes:
    """Each with unit norm, and turned so that its largest entry is real and positive."""
    largest = shapes[np.abs(shapes).argmax(axis=0), np.arange(shapes.shape[1])]
    shapes = shapes / np.where(largest == 0, 1.0, largest)
    return np.asarray(shapes / np.maximum(np.linalg.norm(shapes, axis=0), 1.0))


def signed(shapes: Complexes) -> tuple[Complexes, Floats]:
    """For pairs of I and Q channels: shapes over the complex channels, and each mode's side.

    A fit to the two parts has every mode with its mirror image. The side is 2 for the one that the
    complex signal has, 0 for the other, and 1 if it has both alike.
    """
    own = shapes[::2] + 1j * shapes[1::2]
    return own, (np.abs(own) ** 2).sum(axis=0) / np.maximum(
        (np.abs(shapes) ** 2).sum(axis=0), 1e-300
    )


def signed_record(record: Record) -> Record:
    shapes, sides = signed(record["shapes"])
    return record | {"shapes": unit_shapes(shapes), "sides": np.where(sides.any(), sides, 1.0)}


def _times(matrix: Floats, vectors: Complexes) -> Complexes:
    """In real arithmetic, which takes half the time."""
    parts = np.ascontiguousarray(vectors, np.complex128).view(np.float64)
    return (matrix @ parts).view(np.complex128)


def _orthonormal(vectors: Complexes, xx: Floats) -> Complexes:
    """The orthonormal functions that lie nearest to these."""
    power, axes = np.linalg.eigh(vectors.conj().T @ xx @ vectors)
    axes, power = axes[:, power > _EXACT], power[power > _EXACT]
    return np.asarray(vectors @ (axes / np.sqrt(power)) @ axes.conj().T)


def _paired(eigenvalues: Complexes, values: Floats) -> Floats:
    """LAPACK lists each conjugate right after its partner. Make the two agree to the last bit."""
    lower = np.flatnonzero(eigenvalues.imag < 0)
    values[lower] = values[lower - 1]
    return values


def whole_turns(
    frames: Frames, reduction: Reduction, eigenvalues: Complexes, vectors: Complexes
) -> Floats:
    """The whole turns that each mode makes in a hop, which its eigenvalue cannot show.

    Of the frequencies that fold onto the eigenvalue, it has the one that is strongest in the
    samples that follow each of its values.
    """
    embedding, hop = frames.embedding, frames.embedding.hop
    if hop == 1 or not embedding.linear:
        return np.zeros(len(eigenvalues))
    taps = (embedding.span // hop + 1) * hop
    windows = np.lib.stride_tricks.sliding_window_view(frames.values, taps, axis=1)
    products, row = np.zeros((len(frames.values), taps, len(vectors))), 0
    for piece in reduction.coordinates(frames):
        rows = range(row, row := row + len(piece))
        paired = ~np.isin(rows, frames.last_rows)
        starts, piece = frames.starts(rows)[paired], piece[paired]
        for channel, own in zip(windows, products, strict=True):
            own += channel[starts].T @ piece
    turns, upper = np.zeros(len(eigenvalues)), np.flatnonzero(eigenvalues.imag >= 0)
    shapes = _times(products, vectors[:, upper].conj())
    for mode, shape in zip(upper, np.moveaxis(shapes, 2, 0), strict=True):
        angle = np.angle(eigenvalues[mode]) / (2 * np.pi)
        shape *= np.exp(-2j * np.pi * angle / hop * np.arange(taps))
        folds = np.fft.fft(shape.reshape(len(shape), -1, hop).sum(axis=1))
        cycles = ((angle + (np.abs(folds) ** 2).sum(axis=0).argmax()) / hop + 0.5) % 1 - 0.5
        turns[mode] = round((cycles if eigenvalues[mode].imag else abs(cycles)) * hop - angle)
    lower = np.flatnonzero(eigenvalues.imag < 0)
    turns[lower] = -turns[lower - 1]
    return turns
