"""The fast path for linear embeddings: products with Z and ZᵀZ by FFT, without forming Z.

Let a window slide over all trials joined end to end and padded with zeros. The Gram matrix of
those windows is block Toeplitz, and holds the channels' cross-correlations. ZᵀZ is that matrix less
the windows that straddle a trial's edge. Both parts are convolutions a few windows long, so once
the correlations are summed, a product with ZᵀZ costs the same however long the recording is.
"""

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property

import numpy as np
from scipy import fft

from koopcore._embed import Frames
from koopcore._runtime._resources import CHUNK
from koopcore.typing import Complexes, Floats

SHORT_WINDOW = 32
"""Up to this many taps, matrix products beat FFTs."""


class LagGram:
    """ZᵀZ for a linear embedding at hop 1."""

    def __init__(self, frames: Frames) -> None:
        self._embedding = replace(frames.embedding, interval=1)
        self._features = frames.features
        taps = frames.embedding.taps
        values, lengths = _unit_interval(frames)
        self._correlations = _correlations(values, taps)
        # The stretch around each edge; its frames are the windows that straddle that edge.
        ends = np.cumsum([0, *lengths])
        self._edges = np.stack([_padded(values, end - taps + 1, end + taps - 1) for end in ends], 1)
        self._length = fft.next_fast_len(2 * taps - 1, real=True)

    def __len__(self) -> int:
        return self._features

    def __matmul__(self, vector: Floats) -> Floats:
        taps, length = self._embedding.taps, self._length
        toeplitz, edges = self._spectra
        kernel = self._embedding.transpose(vector.reshape(len(self._edges), -1))
        spectrum = fft.rfft(kernel.T, length, axis=0).conj()
        straddling = fft.irfft(_each(edges, spectrum), length, axis=0)[: taps - 1]
        straddling = fft.rfft(straddling, length, axis=0).conj()
        total = _each(toeplitz, spectrum).conj() - _each(edges.transpose(0, 2, 1), straddling)
        return self._embedding.apply(fft.irfft(total.T, length)[:, :taps]).ravel()

    def dense(self) -> Floats:
        embedding, lags = self._embedding, self._correlations
        both_sides = np.concatenate([lags[:0:-1].transpose(0, 2, 1), lags]).transpose(1, 2, 0)
        view = np.lib.stride_tricks.sliding_window_view(both_sides.copy(), embedding.taps, axis=2)
        toeplitz = embedding.apply(view[:, :, ::-1].transpose(0, 2, 1, 3))
        half = toeplitz.reshape(len(self._edges), embedding.taps, -1).transpose(2, 0, 1)
        gram = embedding.apply(half).reshape(len(self), len(self))
        channels, count, length = self._edges.shape
        return gram - Frames(self._edges.reshape(channels, -1), [length] * count, embedding).gram()

    @cached_property
    def _spectra(self) -> tuple[Complexes, Complexes]:
        """Both are (frequencies, ..., channels), ready for batched matrix products."""
        edges = np.ascontiguousarray(fft.rfft(self._edges, self._length).T)
        return _two_sided_spectrum(self._correlations, self._length), edges


def convolve_frames(frames: Frames, basis: Floats) -> Iterator[Floats]:
    """Z @ basis in consecutive pieces, by overlap-save convolution."""
    embedding = frames.embedding
    channels, count = len(frames.values), basis.shape[1]
    length = _fft_length(embedding.span, frames.values.shape[1])
    kernels = np.zeros((count, channels, embedding.span))
    kernels[..., :: embedding.interval] = embedding.transpose(basis.T.reshape(count, channels, -1))
    spectrum = np.ascontiguousarray(fft.rfft(kernels, length).conj().T)
    stride = length - embedding.span + 1
    pieces = max(1, CHUNK // (length * max(channels, count)))
    for rows in frames.chunks(max(1, pieces * stride // embedding.hop)):
        starts = frames.starts(rows)
        needed = (starts[-1] - starts[0]) // stride + 1
        segments = _segments(frames.values, starts[0], needed, length, stride)
        product = np.ascontiguousarray(fft.rfft(segments).T) @ spectrum
        projected = fft.irfft(product.transpose(1, 0, 2), length, axis=1)
        yield projected[np.divmod(starts - starts[0], stride)]


def _each(matrices: Complexes, vectors: Complexes) -> Complexes:
    """Each matrix times its vector. For tiny ones, a BLAS call each would take most of the time."""
    if matrices[0].size <= 64:
        return np.asarray(np.einsum("fab,fb->fa", matrices, vectors))
    return np.asarray(matrices @ vectors[:, :, None])[:, :, 0]


def _unit_interval(frames: Frames) -> tuple[Floats, list[int]]:
    """Trials whose frames at interval 1 are these frames: every d-th sample, from each phase."""
    taps, interval = frames.embedding.taps, frames.embedding.interval
    if interval == 1 and min(frames.lengths) >= taps:
        return frames.values, list(frames.lengths)
    trials = np.split(frames.values, np.cumsum(frames.lengths[:-1], dtype=np.intp), axis=1)
    phases = [trial[:, phase::interval] for trial in trials for phase in range(interval)]
    phases = [phase for phase in phases if phase.shape[1] >= taps]
    return np.hstack(phases), [phase.shape[1] for phase in phases]


def _correlations(values: Floats, taps: int) -> Floats:
    """R[lag, a, b] = Σₜ values[a, t] · values[b, t + lag], for lags below `taps`."""
    channels, steps = values.shape
    if taps <= SHORT_WINDOW:
        return np.stack([values[:, : steps - lag] @ values[:, lag:].T for lag in range(taps)])
    length = _fft_length(taps, steps)
    stride = length - taps + 1
    pieces = max(16, CHUNK // (length * channels))
    cross = np.zeros((length // 2 + 1, channels, channels), dtype=np.complex128)
    for start in range(0, steps, pieces * stride):
        needed = min(pieces, -(-(steps - start) // stride))
        segments = _segments(values, start, needed, length, stride)
        heads = np.ascontiguousarray(fft.rfft(segments[..., :stride], length).conj().T)
        cross += heads.transpose(0, 2, 1) @ np.ascontiguousarray(fft.rfft(segments).T)
    return np.array(fft.irfft(cross, length, axis=0)[:taps])


def _two_sided_spectrum(correlations: Floats, length: int) -> Complexes:
    """The transform over positive and negative lags, using R[−lag] = R[lag]ᵀ."""
    spectrum: Complexes = fft.rfft(correlations, length, axis=0)
    for start in range(0, len(spectrum), batch := max(1, CHUNK // correlations[0].size)):
        part = spectrum[start : start + batch]
        part += part.conj().transpose(0, 2, 1) - correlations[0]
    return spectrum


def _fft_length(span: int, steps: int) -> int:
    return int(fft.next_fast_len(min(4 * span, steps + span), real=True))


def _segments(values: Floats, start: int, count: int, length: int, stride: int) -> Floats:
    """(channels, count, length) overlapping stretches from `start` on."""
    stretch = _padded(values, start, start + (count - 1) * stride + length)
    return np.lib.stride_tricks.sliding_window_view(stretch, length, axis=1)[:, ::stride]


def _padded(values: Floats, start: int, stop: int) -> Floats:
    """values[:, start:stop], with zeros outside the recording."""
    result = np.zeros((len(values), stop - start))
    inside = values[:, max(start, 0) : stop]
    result[:, max(-start, 0) :][:, : inside.shape[1]] = inside
    return result
