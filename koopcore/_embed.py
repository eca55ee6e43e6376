"""Stage 2: cut trials into frames. The matrix Z of all frames is only ever formed in pieces."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from koopcore._runtime._resources import CHUNK
from koopcore.typing import Floats, Ints, Settings

_TAPERS = {"hann": np.hanning, "hamming": np.hamming, "blackman": np.blackman}
_MORLET_RADIANS = 6.0  # phase advance over one standard deviation of the envelope
_WAVELETS_PER_OCTAVE = 4
_LONG_COSINES = 100  # taps, beyond which an FFT beats a product with the cosines


@dataclass(frozen=True)
class Embedding:
    """Takes `taps` samples of a channel, `interval` apart, to that channel's features."""

    taps: int
    interval: int
    hop: int
    taper: str
    transform: str  # complex, real, magnitude or wavelet

    @classmethod
    def from_settings(cls, settings: Settings) -> "Embedding":
        hop = settings["hop"]
        if settings["embedding"] == "delays":
            return cls(
                settings["delays"], settings["delay_interval"], hop, "rectangular", "complex"
            )
        if settings["embedding"] == "wavelet":
            return cls(settings["window"], 1, hop, "rectangular", "wavelet")
        return cls(settings["window"], 1, hop, settings["taper"], settings["part"])

    @property
    def span(self) -> int:
        return (self.taps - 1) * self.interval + 1

    @property
    def linear(self) -> bool:
        return self.transform != "magnitude"

    @property
    def width(self) -> int:
        """Features for each channel."""
        if self.transform == "wavelet":
            return 2 * len(self._wavelet_frequencies)
        return self.taps if self.transform == "complex" else self.taps // 2 + 1

    def count_frames(self, lengths: Sequence[int]) -> list[int]:
        return [max(0, (length - self.span) // self.hop + 1) for length in lengths]

    def count_pairs(self, lengths: Sequence[int]) -> int:
        return sum(max(0, (length - self.span) // self.hop) for length in lengths)

    def apply(self, windows: Floats) -> Floats:
        """(..., taps) to (..., width).

        The complex STFT is an orthogonal map of the tapered window, and no later stage can see an
        orthogonal map of the features. So it is not carried out.
        """
        by_fft = self.transform == "real" and self.taps > _LONG_COSINES
        if not by_fft and self._bank is not None:
            return _times(windows, self._bank)
        if self._weights is not None:
            windows = windows * self._weights
        if by_fft:
            return np.ascontiguousarray(np.fft.rfft(windows).real)
        return windows if self.linear else np.abs(np.fft.rfft(windows))

    def transpose(self, features: Floats) -> Floats:
        """(..., width) to (..., taps): the transpose of a linear `apply`."""
        if self._bank is not None:
            return _times(features, self._bank.T)
        return features if self._weights is None else features * self._weights

    @cached_property
    def _weights(self) -> Floats | None:
        if self.taper == "rectangular":
            return None
        return np.asarray(_TAPERS[self.taper](self.taps + 1)[:-1], dtype=np.float64)

    @cached_property
    def _bank(self) -> Floats | None:
        time = np.arange(self.taps)[:, None]
        if self.transform == "real":
            cosines: Floats = np.cos(2 * np.pi * time * np.arange(self.width) / self.taps)
            return cosines if self._weights is None else cosines * self._weights[:, None]
        if self.transform == "wavelet":
            radians = 2 * np.pi * self._wavelet_frequencies
            # A slow wavelet is narrowed until three standard deviations fit on each side.
            spread = np.minimum(_MORLET_RADIANS / radians, self.taps / 6)
            offset = time - (self.taps - 1) / 2
            envelope = np.exp(-0.5 * (offset / spread) ** 2)
            waves = envelope / np.linalg.norm(envelope, axis=0) * np.exp(1j * radians * offset)
            return np.hstack([waves.real, waves.imag])
        return None

    @property
    def _wavelet_frequencies(self) -> Floats:
        count = round(_WAVELETS_PER_OCTAVE * np.log2(self.taps / 2)) + 1
        return np.geomspace(1 / self.taps, 0.5, count, dtype=np.float64)


class Frames:
    """Z, with a row for each frame and a column for each (channel, feature).

    `sensors` are the channels over which modes have their shapes, if `values` are rotated ones.
    """

    def __init__(
        self,
        values: Floats,
        lengths: Sequence[int],
        embedding: Embedding,
        sensors: Floats | None = None,
    ) -> None:
        self.values = values
        self.sensors = values if sensors is None else sensors
        self.lengths = lengths
        self.embedding = embedding
        counts = np.array(embedding.count_frames(lengths))
        used = counts > 0
        self._offsets = (np.cumsum(lengths) - lengths)[used]
        self.last_rows: Ints = np.cumsum(counts[used]) - 1
        self.first_rows: Ints = self.last_rows + 1 - counts[used]
        self.count = int(counts.sum())
        self.pairs = self.count - int(used.sum())
        self.features = len(values) * embedding.width

    def starts(self, rows: range) -> Ints:
        """The sample at which each of these frames begins."""
        row = np.arange(rows.start, rows.stop)
        trial = np.searchsorted(self.last_rows, row)
        return np.asarray(
            self._offsets[trial] + (row - self.first_rows[trial]) * self.embedding.hop
        )

    def present(self, rows: range) -> Floats:
        """The sample at which each of these frames ends: (channels, frames)."""
        return self.sensors.take(self.starts(rows) + self.embedding.span - 1, axis=1)

    def block(self, rows: range, channels: slice = slice(None)) -> Floats:
        embedding = self.embedding
        view = np.lib.stride_tricks.sliding_window_view(self.values[channels], embedding.span, 1)
        windows = view.transpose(1, 0, 2)[:, :, :: embedding.interval][self.starts(rows)]
        return embedding.apply(windows).reshape(len(rows), -1)

    def chunks(self, size: int | None = None) -> Iterator[range]:
        """Consecutive ranges of rows; by default, as many as make a modest `block`."""
        size = size or max(64, CHUNK // (len(self.values) * self.embedding.taps))
        return (range(row, min(row + size, self.count)) for row in range(0, self.count, size))

    def gram(self) -> Floats:
        """ZᵀZ, summed over groups of frames."""
        gram = np.zeros((self.features, self.features))
        for rows in self.chunks(max(self.features // 2, len(next(self.chunks())))):
            block = self.block(rows)
            gram += block.T @ block
        return gram

    def outer_gram(self) -> Floats:
        """ZZᵀ, summed over groups of channels."""
        gram = np.zeros((self.count, self.count))
        batch = max(1, max(CHUNK // self.count, self.count // 2) // self.embedding.taps)
        for first in range(0, len(self.values), batch):
            block = self.block(range(self.count), slice(first, first + batch))
            gram += block @ block.T
        return gram

    def transpose_times(self, columns: Floats) -> Floats:
        """Zᵀ @ columns."""
        product = np.zeros((self.features, columns.shape[1]))
        for rows in self.chunks():
            product += self.block(rows).T @ columns[rows.start : rows.stop]
        return product


def _times(array: Floats, matrix: Floats) -> Floats:
    """array @ matrix as one BLAS call, where NumPy would make one for each leading index."""
    return (array.reshape(-1, len(matrix)) @ matrix).reshape(*array.shape[:-1], -1)
