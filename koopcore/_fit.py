"""Stage 4: fit the operator, and record what later stages need of it."""

from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray
from scipy import linalg

from koopcore import _predictive as predictive
from koopcore._embed import Embedding, Frames
from koopcore._errors import Choice, DataError, Notice, ResourceError, pack
from koopcore._judge import (
    judge,
    mode_energies,
    mode_shapes,
    signed_record,
    unit_shapes,
    whole_turns,
)
from koopcore._numerics._reduce import FLOOR, TIE, Moments, Reduction, cut, reduce, working_bytes
from koopcore._prepare import Signal, bent, without_spare_channels
from koopcore._runtime._resources import one_blas_thread
from koopcore._settings import COMPARING, SETTINGS
from koopcore.typing import Complexes, Floats, Record, Settings

MOST_DIRECTIONS = 4096
"""Finding the eigenvalues of a larger operator takes many minutes."""

_EXACT = 1e-12  # a squared error that is round-off
_WORTH_THREADS = 1e10  # operations


@dataclass(frozen=True)
class Model:
    """A fitted operator with all that led to it. Eigenfunction j is U @ vectors[:, j]."""

    frames: Frames
    reduction: Reduction
    singular_values: Floats
    """Of the frames, within the directions that were fitted."""
    operator: Floats
    eigenvalues: Complexes
    vectors: Complexes
    residuals: Floats
    energies: Floats
    background: NDArray[np.bool_]
    tied: bool
    """Whether the rank that was asked for falls among equal singular values."""


def directions(settings: Settings) -> int | None:
    """The number of singular directions to fit; None for all."""
    count: int | None = settings["dictionary" if settings["selection"] == "residual" else "rank"]
    return count


def fit_settings(settings: Settings) -> Settings:
    """All that `fit` is given, so that choosing among modes or comparing them fits nothing anew."""
    later = {name for name, setting in SETTINGS.items() if setting.stage in ("select", *COMPARING)}
    own = {name: value for name, value in settings.items() if name not in {*later, "method"}}
    return own | {"selection": "truncation", "rank": directions(settings)}


def plan_fit(lengths: Sequence[int], channels: int, settings: Settings) -> int:
    """Refuse a fit that cannot work, from its shape alone. Otherwise, the bytes that it needs."""
    embedding = Embedding.from_settings(settings)
    counts = embedding.count_frames(lengths)
    pairs = embedding.count_pairs(lengths)
    if pairs < 2:
        raise _too_short(lengths, channels, settings)
    if embedding.linear:
        channels = min(channels, sum(lengths))
    possible = min(pairs // 2, channels * embedding.width)
    count = min(directions(settings) or possible, possible)
    spare = predictive.spare(embedding) if settings["basis"] == "predictive" else 0
    needed = working_bytes(embedding, channels, sum(counts), len(counts), count + spare + 2)
    if count > MOST_DIRECTIONS:
        name = "dictionary" if settings["selection"] == "residual" else "rank"
        raise ResourceError(
            f"The fit would keep {count:,} directions and take about {needed / 1e9:,.1f} GB of "
            f"memory; the limit is {MOST_DIRECTIONS:,} directions. Set a lower {name}, shorten "
            "the window, or reduce the channels with pca."
        )
    return needed


def fit(signal: Signal, settings: Settings) -> Record:
    """All that later stages need of one system."""
    embedding = Embedding.from_settings(settings)
    size = len(signal.values) * embedding.width
    frames = signal.values.shape[1] // embedding.hop
    count = min(directions(settings) or size, size, frames)
    heavy = frames * size * max(count, min(size, frames) // 8) > _WORTH_THREADS
    with nullcontext() if heavy else one_blas_thread():
        values = without_spare_channels(signal.values) if embedding.linear else signal.values
        model = fit_model(Frames(values, signal.lengths, embedding, signal.values), settings)
        turns = whole_turns(model.frames, model.reduction, model.eigenvalues, model.vectors)
        shapes = mode_shapes(model.vectors, model.reduction.moments)
    notes = _frame_notes(model, turns, settings)
    singular_values, background = model.singular_values, model.background
    if settings["basis"] == "predictive":
        # A filter bends the noise at its edge, which is predictable and yet no mode.
        cycles = np.abs(np.angle(model.eigenvalues) / (2 * np.pi) + turns) / embedding.hop
        weak = model.energies < 0.02 * model.energies.sum()
        background = background | (weak & bent(cycles, signal, settings))
    if model.tied and singular_values[-1] > (1 - TIE) * singular_values[0]:
        text = "The leading singular values are equal, and a rank among them is arbitrary."
        notes.append(Notice(text, "tied"))
    record = {
        "eigenvalues": model.eigenvalues,
        "turns": turns,
        "background": background,
        "residuals": model.residuals,
        "energies": model.energies,
        "shapes": unit_shapes(signal.on_channels(shapes)),
        "operator": model.operator,
        "singular_values": singular_values / (singular_values[0] or 1.0),
        "size": np.array([model.frames.pairs, len(signal.values) * embedding.width]),
        "tied": np.array(model.tied),
        "notes": pack(notes),
    }
    return signed_record(record) if signal.iq else record


def fit_model(frames: Frames, settings: Settings) -> Model:
    # With more directions than half the pairs, the fit follows the frames' order, not the data.
    count = min(directions(settings) or frames.features, frames.pairs // 2)
    if predicts := settings["basis"] == "predictive":
        sought = min(count + predictive.spare(frames.embedding), frames.pairs // 2 + 1)
        reduction = reduce(frames, sought + 1, spare=0)
        reduction = reduction.leading(cut(reduction.singular_values, sought)[0])
    else:
        reduction = reduce(frames, count + 2)  # one for a constant, and one to tell a tie
    if not len(reduction.singular_values):
        raise DataError(
            "No frame holds any signal. Lower the hop, or choose another taper or STFT part."
        )
    if predicts:
        return _fit_predictive(frames, reduction, count, settings["ridge"])
    reduction = _without_offset(reduction, frames, count)
    kept, tied = cut(reduction.singular_values, count)
    reduction = reduction.leading(kept)
    moments, scales = reduction.moments, reduction.singular_values
    operator = _solve(moments, settings["ridge"])
    eigenvalues, vectors, residuals = judge(operator, moments)
    energies = mode_energies(eigenvalues, vectors, moments.xx, moments.xx * scales / scales[0])
    none = np.zeros(kept, dtype=bool)
    return Model(
        frames, reduction, scales, operator, eigenvalues, vectors, residuals, energies, none, tied
    )


def _fit_predictive(frames: Frames, reduction: Reduction, count: int, ridge: float) -> Model:
    found = predictive.directions(frames, reduction, count)
    moments, modes = found.reduction.moments, []
    operators: list[Floats] = []
    for block in found.blocks:
        own = moments.in_basis(block)
        operator = _solve(own, 0.0)
        operators.append((operator if operators else found.unbiased(operator)) / (1 + ridge))
        eigenvalues, vectors, residuals = judge(operators[-1], own)
        energies = mode_energies(
            eigenvalues, vectors, own.xx, block.T @ found.loadings, shared=True
        )
        modes.append((eigenvalues, block @ vectors, residuals, energies))
    eigenvalues, vectors, residuals, energies = map(np.hstack, zip(*modes, strict=True))
    scales = linalg.svdvals(np.hstack(found.blocks).T @ moments.xx * reduction.singular_values)
    return Model(
        frames,
        found.reduction,
        scales,
        linalg.block_diag(*operators),
        eigenvalues,
        vectors,
        residuals,
        energies,
        found.background(vectors, energies),
        found.tied,
    )


def _solve(moments: Moments, ridge: float) -> Floats:
    """The least-squares A in X A ≈ Y."""
    matrix = moments.xx + ridge * np.eye(len(moments.xx))
    factor, failed = linalg.lapack.dpotrf(matrix)
    if not failed and linalg.lapack.dpocon(factor, 1.0)[0] > _EXACT * len(matrix):
        return np.asarray(linalg.cho_solve((factor, False), moments.xy, check_finite=False))
    # Some direction appears only in the last frames of trials, so its successor is unknown.
    return np.asarray(linalg.pinvh(matrix, atol=_EXACT, rtol=0.0) @ moments.xy)


def _without_offset(reduction: Reduction, frames: Frames, count: int) -> Reduction:
    """Drop the constant direction, if the data are `count` directions plus a constant.

    Centring leaves such a constant in any noiseless linear system. It takes one direction, so at a
    rank equal to the number of modes, a plain cut would bias every eigenvalue.
    """
    values = reduction.singular_values
    if len(values) <= count:
        return reduction
    rest = values[count + 1] if len(values) > count + 1 else FLOOR * values[0]
    isolated = rest < 1e-3 * values[count]  # all else is rounding, as in float32 or a text file
    if not isolated and len(values) > count + 1:
        return reduction
    whole, reduction = reduction, reduction.leading(count + 1)
    moments = reduction.moments
    constant = moments.total / np.sqrt(frames.count)
    unexplained = moments.yy - moments.xy.T @ _solve(moments, 0.0)
    if max(1 - constant @ constant, np.abs(unexplained).max()) > (1e-5 if isolated else _EXACT):
        return whole
    others = linalg.null_space(constant[None, :])
    _, singular_values, rotation = np.linalg.svd(reduction.singular_values[:, None] * others)
    reduction = reduction.in_basis(others @ rotation.T, singular_values)
    return replace(reduction, moments=reduction.moments.centred(frames.pairs))


def _frame_notes(model: Model, turns: Floats, settings: Settings) -> list[Notice]:
    notes, frames = [], model.frames
    if short := sum(count < 2 for count in frames.embedding.count_frames(frames.lengths)):
        text = (
            f"{short} of {len(frames.lengths)} trials are too short for two frames and add no "
            "snapshot pair. Shorten the window to use them."
        )
        notes.append(Notice(text, "short-trials", numbers={"trials": short}))
    noisy = model.residuals.max() > 1e-4
    if settings["basis"] == "predictive" and noisy and predictive.lag(frames)[1]:
        text = (
            "The trials are too short for two frames end to end, so noise cannot be told from "
            "modes. Shorten the window."
        )
        notes.append(Notice(text, "overlap"))
    if model.energies[(turns != 0) & ~model.background].sum() > 0.05 * model.energies.sum():
        text = (
            f"At hop {frames.embedding.hop}, some modes turn by more than half a cycle from frame "
            "to frame. Their frequencies are right, but the distance, which compares eigenvalues, "
            "folds them onto slower ones. Lower the hop."
        )
        notes.append(Notice(text, "folded", remedy=Choice("Set the hop to 1", {"hop": 1})))
    return notes


def _too_short(lengths: Sequence[int], channels: int, settings: Settings) -> DataError:
    embedding, longest = Embedding.from_settings(settings), max(lengths)
    name = "delays" if settings["embedding"] == "delays" else "window"
    if name == "delays":
        frame = f"{embedding.taps:,} delays at interval {embedding.interval:,} span "
    else:
        frame = "The window is "
    cause = (
        f"{frame}{embedding.span:,} samples and the hop is {embedding.hop:,}, but the longest "
        f"trial has {longest:,} steps, which is too short for two pairs of frames."
    )
    most = (longest - 2 * embedding.hop - 1) // embedding.interval + 1
    if most >= 1:
        remedy = f"Lower {name} to {most:,} or less; {max(1, most // 2):,} leaves room to fit."
    else:
        remedy = f"Lower the hop and {name}, downsample less, or use longer recordings."
    if channels > longest:
        remedy += f" If the {channels:,} channels are really time steps, transpose the data."
    return DataError(f"{cause} {remedy}")
