"""Stands in for the method's own fit and transport where windows are too many for them."""

import functools
from collections.abc import Iterator, Sequence

import numpy as np
from scipy.spatial.distance import pdist, squareform

from koopcore._distance import Atoms
from koopcore._embed import Embedding, Frames
from koopcore._errors import DataError, pack
from koopcore._fit import fit_model
from koopcore._job import Job
from koopcore._judge import judge, mode_energies
from koopcore._numerics._reduce import Moments
from koopcore._predictive import ABOVE_CHANCE, strongest, whitening
from koopcore._prepare import Signal
from koopcore._runtime._cache import NO_CACHE
from koopcore._runtime._resources import CHUNK
from koopcore.monitoring._windows import Piece, Windows
from koopcore.typing import Floats, Record, Settings

_SAMPLED, _SAMPLE_STEPS = 256, 256  # the pieces from which the directions are found
_ROWS = 256  # frames that are projected at once
_BACKGROUND = 8  # directions
_ANGLES, _LEVELS = 8, 16


def can_share(job: Job) -> bool:
    """At a longer hop, or in a complex signal, a frequency needs its mode's shape."""
    own = job.settings
    predictive = own.get("basis") == "predictive" and own.get("part") != "magnitude"
    return predictive and own["hop"] == 1 and not job.system.iq


def shared_fits(windows: Windows, settings: Settings) -> Iterator[Record | DataError]:
    """Each window's modes, fitted in the directions that predict the whole recording.

    The recording is prepared and projected once, and not once for each window that holds a step.
    """
    signal, places = _prepared(windows, settings)
    embedding = Embedding.from_settings(settings)
    basis = _directions(signal, places, embedding, settings)
    size, channels, span = basis.shape[1], len(signal.values), embedding.span
    kernels = embedding.transpose(basis.T.reshape(size, channels, -1)).T.reshape(-1, size)
    zeros = (np.cumsum(signal.lengths) - signal.lengths).tolist()

    @functools.lru_cache(int(8 * CHUNK // (_ROWS * size)))
    def block(number: int) -> Floats:
        """With time as the first axis, a frame is one run of memory, and quick to copy."""
        steps = np.ascontiguousarray(signal.values[:, number * _ROWS :][:, : _ROWS + span - 1].T)
        frames = np.lib.stride_tricks.sliding_window_view(steps, span, axis=0).swapaxes(1, 2)
        frames = np.ascontiguousarray(frames[:, :: embedding.interval])
        return np.asarray(frames.reshape(len(frames), -1) @ kernels)

    def coordinates(trial: int, first: int, stop: int) -> Floats:
        first, stop = zeros[trial] + first, zeros[trial] + stop - span + 1
        blocks = np.concatenate([block(n) for n in range(first // _ROWS, -(-stop // _ROWS))])
        return blocks[first % _ROWS :][: stop - first]

    notes = pack(signal.notes)
    for pieces in places:
        trials = [coordinates(*own) for own in pieces if own[2] - own[1] > span + 2]
        record = _fit(trials, span, settings["ridge"]) if trials else None
        yield record | {"notes": notes} if record else DataError("No frame holds any signal.")


def sliced(spectra: Sequence[Atoms], p: float) -> Floats:
    """The sliced Wasserstein distances, scaled so that a shift counts as in exact transport.

    Along a line, transport compares quantiles. So each spectrum becomes one vector.
    """
    angles = np.pi * (np.arange(_ANGLES) + 0.5) / _ANGLES
    levels, vectors = np.linspace(0, 1, _LEVELS + 1), np.empty((len(spectra), _ANGLES, _LEVELS))
    folded = [half for atoms in spectra if (half := atoms.folded()) is not None]
    for vector, atoms in zip(
        vectors, folded if len(folded) == len(spectra) else spectra, strict=True
    ):
        along = (np.exp(-1j * angles)[:, None] * atoms.points).real
        weights = atoms.weights[np.argsort(along, axis=1)]
        sums = np.zeros((2, _ANGLES, weights.shape[1] + 1))
        sums[..., 1:] = np.cumsum([weights, weights * np.sort(along, axis=1)], axis=2)
        vector[:] = [np.interp(levels[1:], *own) for own in zip(*sums, strict=True)]
    means = np.diff(vectors, prepend=0.0).reshape(len(spectra), -1) * _LEVELS
    gaps = pdist(means, "cityblock") if p == 1 else pdist(means, "minkowski", p=p)
    gaps /= (_LEVELS * np.sum(np.abs(np.cos(angles)) ** p)) ** (1 / p)
    return np.asarray(squareform(gaps))


def _prepared(windows: Windows, settings: Settings) -> tuple[Signal, list[list[Piece]]]:
    """All that the windows cover, and where each lies in it."""
    system = windows.clock.system
    runs: list[list[int]] = []
    run_of = {}
    for trial, first, stop in sorted(piece for own in windows.pieces for piece in own):
        if not runs or runs[-1][0] != trial or first > runs[-1][2]:
            runs.append([trial, first, stop])
        runs[-1][2], run_of[trial, first] = stop, len(runs) - 1
    job = Job.at_rate(system.cut((n, first, stop) for n, first, stop in runs), settings, None)
    job.check(1)
    signal, step = job.signal(NO_CACHE), int(job.step)

    def place(trial: int, first: int, stop: int) -> Piece:
        (_, start, end), kept = runs[run := run_of[trial, first]], signal.lengths[run]
        lost = (-(-(end - start) // step) - kept) // 2  # to the anti-alias filter, at each end
        return run, max((first - start) // step - lost, 0), min((stop - start) // step - lost, kept)

    return signal, [[place(*piece) for piece in own] for own in windows.pieces]


def _directions(
    signal: Signal, places: list[list[Piece]], embedding: Embedding, settings: Settings
) -> Floats:
    """Orthonormal (features, rank). All pieces count alike, so that an artefact cannot lead."""
    pieces, trials = [piece for own in places for piece in own], signal.trials
    steps = max(_SAMPLE_STEPS, 4 * embedding.span)
    parts = [
        trials[trial][:, first:stop][:, :steps]
        for trial, first, stop in pieces[:: -(-len(pieces) // _SAMPLED)]
        if stop > first
    ]
    parts = [part - part.mean(axis=1, keepdims=True) for part in parts]
    values = np.hstack([part / (part.std() or 1.0) for part in parts])
    frames = Frames(values, [part.shape[1] for part in parts], embedding)
    model = fit_model(frames, settings)
    basis, scales = model.reduction.basis, model.reduction.singular_values
    basis = frames.transpose_times(basis) / scales**2 if model.reduction.by_frame else basis
    both = basis @ np.hstack([model.vectors.real, model.vectors.imag])
    span = np.linalg.svd(both, full_matrices=False)[0][:, : len(model.eigenvalues)]
    # By falling variance, since a short window can use only the first few.
    loadings = span.T @ basis * scales**2
    return np.asarray(span @ np.linalg.svd(loadings, full_matrices=False)[0])


def _fit(trials: list[Floats], lag: int, ridge: float) -> Record | None:
    """The directions that predict the frame `lag` later above chance, and apart a few of the rest.

    That frame is the first block's instrument, which takes the noise's bias out of its fit.
    """
    if 4 * sum(max(len(trial) - lag - 1, 0) for trial in trials) < sum(map(len, trials)):
        lag = max(map(len, trials)) // 2 - 1
    trials = [trial for trial in trials if len(trial) > lag + 1]
    count = sum(len(trial) - lag - 1 for trial in trials)
    most = max(count // 6, 1)
    shifted = [
        [trial[n : len(trial) - lag - 1 + n, :most] for trial in trials]
        for n in (0, 1, lag, lag + 1)
    ]
    parts = [np.concatenate(own) if own[1:] else own[0] for own in shifted]
    means = [np.full(count, count**-0.5) @ own for own in parts]
    pairs = ((0, 0), (0, 1), (1, 1), (2, 2), (0, 2), (0, 3))
    sums = np.array([parts[a].T @ parts[b] - means[a][:, None] * means[b] for a, b in pairs])
    xx, xy, yy, ff, later, after = sums / (sums[0].max() or 1.0)
    past, future = whitening(xx), whitening(ff)
    if not (past.size and future.size):
        return None
    left, strengths, right = np.linalg.svd(past.T @ later @ future)
    share = min(max(past.shape[1] / count, min(lag / count, 1 / 6)), 0.5)
    chance = ABOVE_CHANCE * 2 * np.sqrt(share * (1 - share))
    order = len(strengths := strengths[strengths > chance])
    rest = strongest(past @ left[:, order:], xx, _BACKGROUND)[0]
    basis = np.hstack([past @ left[:, :order], rest])
    xy, yy, size = basis.T @ xy @ basis, basis.T @ yy @ basis, basis.shape[1]
    state = np.arange(size) < order
    operator = xy * (state == state[:, None])
    errors = basis[:, :order].T @ after @ future @ right[:order].T - xy[:order, :order] * strengths
    # A weak direction keeps its least-squares fit, which is steadier.
    operator[:order, :order] += errors * strengths**3 / (strengths**4 + chance**4)
    moments = Moments(np.eye(size), xy, yy, *[np.zeros(size)] * 5)
    eigenvalues, vectors, residuals = judge(operator / (1 + ridge), moments)
    return {
        "eigenvalues": eigenvalues,
        "residuals": residuals,
        "energies": mode_energies(eigenvalues, vectors, moments.xx, basis.T @ later, shared=True),
        "background": np.linalg.norm(vectors[state], axis=0) < 0.5,
        "turns": np.zeros(size),
        "shapes": np.empty((0, size)),
        "singular_values": np.empty(0),
        "operator": operator,
    }
