"""How well a system's modes predict samples that they were not fitted to."""

import math

import numpy as np

from koopcore._embed import Embedding, Frames
from koopcore._errors import DataError
from koopcore._fit import fit_model
from koopcore._prepare import Signal, without_spare_channels
from koopcore._runtime._resources import CHUNK, one_blas_thread
from koopcore._spectrum import rank_modes
from koopcore.typing import Complexes, Floats, Ints, Settings

_MOST_TARGETS = 2000


def prediction_error(signal: Signal, settings: Settings, horizon: int) -> float:
    """The RMS error in the second half of each trial, over that of the first halves' mean.

    Each sample is predicted from the frame that ends `horizon` samples before it. So the targets,
    and how far ahead they lie, are the same whatever the window, hop and rank. The selected modes
    are advanced by their eigenvalues, and turned back into a sample by a map from the first half.
    """
    embedding = Embedding.from_settings(settings)
    values = without_spare_channels(signal.values) if embedding.linear else signal.values
    lengths = np.array(signal.lengths)
    starts, halves = np.cumsum(lengths) - lengths, lengths // 2
    steps = math.ceil(horizon / embedding.hop)
    lead = embedding.span - 1 + horizon  # from a frame's first sample to its target
    slack = steps * embedding.hop - horizon
    fitted = _samples(starts + lead, starts + halves - slack)
    if len(fitted) < 4 or embedding.count_pairs(halves.tolist()) < 2:
        raise DataError(
            f"Half of its longest trial has {halves.max():,} steps, too few for frames of "
            f"{embedding.span:,} and a prediction {horizon:,} ahead. Shorten the window or hop."
        )
    targets = _samples(starts + halves, starts + lengths)
    # A trial too short to give a target its frame is predicted by the mean, and not passed over.
    reached = targets - lead >= starts[np.searchsorted(starts, targets, side="right") - 1]

    first = np.hstack([values[:, a : a + n] for a, n in zip(starts, halves, strict=True)])
    mean = first.mean(axis=1)
    frames = Frames(first - mean[:, None], halves.tolist(), embedding)
    with one_blas_thread():
        model = fit_model(frames, settings)
        fit = {name: getattr(model, name) for name in ("eigenvalues", "residuals", "energies")}
        order, weights = rank_modes(fit, settings)
        kept = order[: len(weights)]
        basis = model.reduction.basis
        if model.reduction.by_frame:
            basis = frames.transpose_times(basis) / model.reduction.singular_values**2

        def modes(firsts: Ints) -> Complexes:
            return _coordinates(values, mean, firsts, embedding, basis) @ model.vectors[:, kept]

        later = modes(fitted - lead + steps * embedding.hop)
        readout = np.linalg.lstsq(later, values[:, fitted].T - mean, rcond=1e-10)[0]
        truth = values[:, targets].T - mean
        errors = truth.copy()
        with np.errstate(over="ignore", invalid="ignore"):
            advanced = modes(targets[reached] - lead) * model.eigenvalues[kept] ** steps
            errors[reached] -= (advanced @ readout).real
            error = float(np.linalg.norm(errors) / (np.linalg.norm(truth) or 1.0))
    return error if math.isfinite(error) else math.inf


def _samples(firsts: Ints, stops: Ints) -> Ints:
    """An even selection from the samples in these ranges."""
    counts = np.maximum(stops - firsts, 0)
    ends = np.cumsum(counts)
    places = np.linspace(0, ends[-1] - 1, min(ends[-1], _MOST_TARGETS)).round().astype(np.intp)
    trials = np.searchsorted(ends, places, side="right")
    return np.asarray(firsts[trials] + places - (ends - counts)[trials])


def _coordinates(
    values: Floats, mean: Floats, firsts: Ints, embedding: Embedding, basis: Floats
) -> Floats:
    """The coordinates of the frames that begin at these samples."""
    view = np.lib.stride_tricks.sliding_window_view(values, embedding.span, axis=1)
    windows = view.transpose(1, 0, 2)[:, :, :: embedding.interval]
    batch = max(1, CHUNK // (len(values) * embedding.taps))
    pieces = (windows[firsts[k : k + batch]] - mean[:, None] for k in range(0, len(firsts), batch))
    return np.concatenate([embedding.apply(p).reshape(len(p), -1) @ basis for p in pieces])
