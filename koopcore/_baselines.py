"""Measures that do not fit an operator: CKA, Procrustes, cross-correlation, the power spectrum.

Each has a function that summarises one prepared signal, and one that compares two summaries.
"""

from collections.abc import Sequence

import numpy as np
from scipy import fft

from koopcore._errors import DataError
from koopcore._prepare import Signal, welch, without_spare_channels
from koopcore.typing import Floats, Record, Settings


def geometry(signal: Signal, settings: Settings) -> Record:
    """The centred samples as (channels, time), with unit norm."""
    values = without_spare_channels(signal.values - signal.values.mean(axis=1, keepdims=True))
    values /= np.linalg.norm(values)
    return {"values": values, "gram_norm": np.array(np.linalg.norm(values @ values.T))}


def cka(a: Record, b: Record) -> float:
    """Linear centred kernel alignment (Kornblith et al. 2019), as an angle from 0 to 1."""
    cross = a["values"] @ b["values"].T
    return _angle(np.vdot(cross, cross) / (a["gram_norm"] * b["gram_norm"]))


def procrustes(a: Record, b: Record) -> float:
    """The angle left after the best rotation of the channels (Williams et al. 2021), 0 to 1."""
    return _angle(np.linalg.svd(a["values"] @ b["values"].T, compute_uv=False).sum())


def waveform(signal: Signal, settings: Settings) -> Record:
    """(trials × channels, time) with unit norm; short trials end in zeros."""
    values = np.zeros((len(signal.lengths), len(signal.values), max(signal.lengths)))
    for padded, trial in zip(values, signal.trials, strict=True):
        padded[:, : trial.shape[1]] = trial
    return {"values": values.reshape(-1, values.shape[2]) / np.linalg.norm(values)}


def cross_correlation(
    rows: Sequence[Record], columns: Sequence[Record], firsts: Sequence[int], settings: Settings
) -> Floats:
    """1 − the peak over lags of the correlation, summed over matching trials and channels."""
    longest = sum(max(item["values"].shape[1] for item in side) for side in (rows, columns))
    length = fft.next_fast_len(longest - 1, real=True)
    transforms = [fft.rfft(item["values"], length) for item in columns]
    block = np.zeros((len(rows), len(columns)))
    for i, (row, first) in enumerate(zip(rows, firsts, strict=True)):
        own = fft.rfft(row["values"], length).conj()
        for j, other in enumerate(transforms[first:], first):
            block[i, j] = 1 - fft.irfft(np.einsum("cf,cf->f", own, other), length).max()
    return np.clip(block, 0.0, 1.0)


def power(signal: Signal, settings: Settings) -> Record:
    """The cumulative power spectrum, times the width of a bin in cycles a sample."""
    shares = welch(signal, settings["segment"], centre=True)
    if not shares.any():
        raise DataError("No segment of it varies, so it has no power spectrum. Use longer trials.")
    return {"cumulative": np.cumsum(shares) / settings["segment"]}


def power_distance(a: Record, b: Record) -> float:
    """W₁ on a line is the area between the cumulative distributions."""
    return float(np.abs(a["cumulative"] - b["cumulative"]).sum())


def amplitude(signal: Signal, settings: Settings) -> Record:
    sizes = signal.values.std(axis=1)
    unit = np.log(signal.scale) if (signal.spreads == 1).all() else 0.0
    return {"levels": np.log(np.maximum(sizes, 1e-6 * sizes.max())) + unit}


def amplitude_distance(a: Record, b: Record) -> float:
    return float(np.sqrt(np.mean((a["levels"] - b["levels"]) ** 2)))


def samples_to_match(lengths: Sequence[int], channels: int) -> str:
    steps = ", ".join(f"{length:,}" for length in lengths[: 1 if len(set(lengths)) == 1 else None])
    return f"{len(lengths):,} × {steps} samples (trials × steps)"


def channels_to_match(lengths: Sequence[int], channels: int) -> str:
    return f"{len(lengths):,} × {channels:,} series (trials × channels)"


def _angle(similarity: float) -> float:
    return float(np.arccos(min(similarity, 1.0)) * 2 / np.pi)
