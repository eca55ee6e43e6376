"""The method "spectral-measure": the Koopman spectral measure of several observables.

Chaotic and noisy systems have a continuous spectrum, which no set of eigenvalues holds. Its measure
for an observable is that observable's power spectrum (Korda et al. 2020). The observables are the
channels, and their envelopes in a few bands. Each block of numbers is on a logarithmic scale.
"""

import functools
from collections.abc import Iterator, Sequence

import numpy as np
from scipy import fft
from scipy.ndimage import uniform_filter1d
from scipy.spatial.distance import cdist

from koopcore._numerics._subspace import principal
from koopcore._prepare import Signal
from koopcore._runtime._resources import CHUNK, one_blas_thread
from koopcore.typing import Complexes, Floats, Record, Settings

_SEGMENT, _LEAST_POINTS = 4096, 1024
_COMPONENTS = 8  # of the channels, whose cross-spectra and envelopes are taken
_MOST_CROSSED = 64  # channels; of more, each one's own spectrum is taken
_FINE, _BANDS = 28, 8  # bands of the power spectrum, and with an envelope

_WEIGHTS = {
    "total": (1.0, 1.0),  # the power spectrum over all channels
    "share": (2.4, 0.0),  # how many directions hold each band's power
    "shape": (0.0, 0.46),  # which directions do
    "level": (0.0, 0.69),  # the channels' covariance
    "turning": (0.33, 0.33),  # how far each band circles, and does not swing
    "sides": (2.0, 2.0),  # which way, in a complex signal
    "rhythm": (0.12, 0.12),  # the envelopes' spectra
    "rhythm shape": (0.18, 0.18),  # the same, less their level
    "regularity": (0.31, 0.31),  # how peaked those are
    "coupling": (0.18, 0.36),  # how the envelopes vary together
    "course": (0.28, 1.1),  # the same, for slow changes
    "depth": (0.59, 0.59),  # how much each envelope varies
    "size": (1.1, 1.1),  # the distribution of the signal's norm
    "loud": (0.53, 0.53),  # the spectrum when it is loud, against when it is quiet
}
"""Of each block, for any sensors and for the same. The distance is the weighted sum of theirs."""


def spectral_measure(signal: Signal, settings: Settings) -> Record:
    with one_blas_thread():
        values = signal.values / np.sqrt(
            np.vdot(signal.values, signal.values) / signal.values.shape[1]
        )
        leading = principal(values, _COMPONENTS) if len(values) > _COMPONENTS else values
        blocks = _of_envelopes(leading, signal.lengths) | _of_channels(
            values, leading, signal, settings
        )
    return {name: np.ravel(own) for name, own in blocks.items()}


def between_measures(
    rows: Sequence[Record], columns: Sequence[Record], firsts: Sequence[int], settings: Settings
) -> Floats:
    block = np.zeros((len(rows), len(columns)))
    for name, weights in _WEIGHTS.items():
        if weight := weights[settings["sensors"] == "same"]:
            block += weight * cdist(*([own[name] for own in side] for side in (rows, columns)))
    return np.asarray(block * (np.arange(len(columns)) >= np.array(firsts)[:, None]))


def band_powers(signal: Signal, count: int) -> tuple[Floats, Floats]:
    """The edges of bands in cycles a sample, and the share of the power in each."""
    edges = np.geomspace(1 / 32, 0.5 + 1 / 32, count + 1) - 1 / 32
    power = np.zeros(count)
    for pieces, points, taper in _segments(signal.values, signal.lengths):
        own = np.cumsum(_power(fft.rfft(pieces * taper, points)).sum(axis=(0, 1))) / points
        power += np.diff(np.interp(edges, fft.rfftfreq(points) + 0.5 / points, own, left=0))
    return edges, power / power.sum()


def _of_channels(values: Floats, leading: Floats, signal: Signal, settings: Settings) -> Record:
    same, channels = settings["sensors"] == "same", len(values)
    crossed = values if same and channels <= _MOST_CROSSED else leading
    fine, each, sides = np.zeros(_FINE), np.zeros((channels, 12)), np.zeros(12)
    cross = np.zeros((12, len(crossed), len(crossed)), np.complex128)
    both = zip(*(_segments(own, signal.lengths) for own in (values, crossed)), strict=True)
    for (pieces, points, taper), (few, _, _) in both:
        transform = fft.rfft(pieces * taper, points)
        power, bank = _power(transform).sum(axis=0), _bank(points, 12)
        fine += _bank(points, _FINE, knee=1 / 32) @ power.sum(axis=0)
        each += power @ bank.T
        if signal.iq and not signal.axes.size:  # the excess of positive over negative frequencies
            sides += (
                2 * bank @ (transform[:, ::2] * transform[:, 1::2].conj()).imag.sum(axis=(0, 1))
            )
        transform = transform if crossed is values else fft.rfft(few * taper, points)
        for band, weights in enumerate(bank):
            at = np.flatnonzero(weights > 1e-4 * weights.max())[[0, -1]]
            part = transform[..., at[0] : at[1] + 1] * np.sqrt(weights[at[0] : at[1] + 1])
            cross[band] += (part @ part.conj().transpose(0, 2, 1)).sum(axis=0)
    totals = each.sum(axis=0) + 1e-12 * each.max()
    cross /= np.trace(cross, axis1=1, axis2=2).real[:, None, None] + 1e-12 * each.max()
    total = np.log(fine + 1e-12 * fine.max())
    blocks = {
        "total": (total - total.mean()) / np.sqrt(_FINE),
        "sides": sides / totals,
        "turning": np.log(0.01 + (cross.imag**2).sum(axis=(1, 2))) / np.sqrt(12),
    }
    shares = np.maximum(np.linalg.eigvalsh(cross)[:, ::-1][:, :_COMPONENTS], 0)
    shares = np.pad(shares, ((0, 0), (0, _COMPONENTS - shares.shape[1])))
    blocks["share"] = np.log(0.01 + shares) / np.sqrt(shares.size)
    if same and channels <= _MOST_CROSSED:
        shape = _logarithm(cross, 0.01 / channels).view(np.float64)
        level = _logarithm(values @ values.T / values.shape[1], 0.001 / channels)
    elif same:
        shape = np.log(each / totals + 0.01 / channels)
        level = np.log(values.var(axis=1) + 0.001 / channels)
    if same:
        blocks |= {"shape": shape / np.sqrt(12 * channels), "level": level / np.sqrt(channels)}
    return blocks


def _of_envelopes(values: Floats, lengths: Sequence[int]) -> Record:
    """A band's envelope is its norm over all channels, which no rotation changes."""
    found = []
    for pieces, points, taper in _segments(values, lengths):
        bank = _bank(points, _BANDS)
        gains = np.sqrt(bank / bank.max(axis=1, keepdims=True))
        transform, steps = fft.rfft(pieces, points), pieces.shape[2]
        bands = [
            _power(fft.ifft(transform * gain, points)[..., :steps]).sum(axis=1) for gain in gains
        ]
        found.append((np.array(bands), points, taper))
    power = np.hstack([own.reshape(_BANDS, -1) for own, _, _ in found])
    floor = 1e-12 * power.mean()
    power += floor
    mean_power, mean = power.mean(axis=1, keepdims=True), np.sqrt(power).mean(axis=1, keepdims=True)
    rhythm, logs = np.zeros((_BANDS, 8)), np.zeros((_BANDS, 4))
    for own, points, taper in found:
        change = np.sqrt(own + floor) / mean[..., None] - 1
        spectra = _power(fft.rfft(change * taper, points)) / (taper @ taper) + 1e-9
        share = own[0].size / power.shape[1]
        rhythm += share * spectra.mean(axis=1) @ _bank(points, 8, 0.25, 1 / 512).T
        slow = _bank(points, 4, 0.1, 1 / 512).T
        logs += share * (np.log(spectra @ slow) - np.log(spectra) @ slow).mean(axis=1)
    envelopes = np.sqrt(power) / mean
    smooth = np.log(np.maximum(uniform_filter1d(power, 32, axis=1), 0) / mean_power + 0.01)
    size = np.sqrt((values**2).sum(axis=0))
    loudness = (power / mean_power).mean(axis=0)
    loud = np.log(power @ (loudness >= np.median(loudness))) - np.log(
        power @ (loudness <= np.median(loudness))
    )
    rhythm = np.log(0.001 + rhythm)
    return {
        "rhythm": rhythm / 8,
        "rhythm shape": (rhythm - rhythm.mean(axis=1, keepdims=True)) / 8,
        "regularity": logs / np.sqrt(logs.size),
        "coupling": _logarithm(np.cov(np.log(envelopes + 0.05)), 0.01) / np.sqrt(_BANDS),
        "course": _logarithm(np.cov(smooth) / _BANDS, 0.003) / np.sqrt(_BANDS),
        "depth": np.log(envelopes.std(axis=1) + 0.01) / np.sqrt(_BANDS),
        "size": np.log(np.quantile(size / size.mean(), [0.05, 0.25, 0.5, 0.75, 0.95, 0.99]) + 0.05)
        / np.sqrt(6),
        "loud": (loud - loud.mean()) / np.sqrt(_BANDS),
    }


def _segments(values: Floats, lengths: Sequence[int]) -> Iterator[tuple[Floats, int, Floats]]:
    """Centred (pieces, channels, steps) in batches, with their transform's size and a taper."""
    starts: dict[int, list[int]] = {}
    for end, length in zip(np.cumsum(lengths).tolist(), lengths, strict=True):
        if length > 1:
            count = -(-length // _SEGMENT)
            starts.setdefault(length // count, []).extend(
                range(end - length, end, length // count)[:count]
            )
    for steps, own in starts.items():
        ramp = np.minimum(np.arange(steps) + 0.5, np.arange(steps)[::-1] + 0.5) / (0.1 * steps)
        taper = np.sin(np.minimum(ramp, 1.0) * np.pi / 2) ** 2
        points = max(_LEAST_POINTS, 1 << (steps - 1).bit_length())
        for first in range(0, len(own), batch := max(1, CHUNK // (64 * points))):
            pieces = np.array(
                [values[:, start : start + steps] for start in own[first : first + batch]]
            )
            yield pieces - pieces.mean(axis=2, keepdims=True), points, taper


@functools.cache
def _bank(points: int, count: int, top: float = 0.5, knee: float = 1 / 128) -> Floats:
    """Gaussian bands that each sum to 1, evenly spaced in log(frequency + knee)."""
    centres = np.linspace(np.log(knee), np.log(top + knee), count)
    gaps = (np.log(fft.rfftfreq(points) + knee) - centres[:, None]) / (
        0.7 * (centres[1] - centres[0])
    )
    weights = np.exp(-0.5 * np.minimum(gaps**2, 200))
    return np.asarray(weights / weights.sum(axis=1, keepdims=True))


def _power(transform: Complexes) -> Floats:
    return np.asarray(transform.real**2 + transform.imag**2)


def _logarithm(matrices: Complexes | Floats, floor: float) -> Floats:
    power, axes = np.linalg.eigh(matrices)
    scaled = axes * np.log(np.maximum(power, 0) + floor)[..., None, :]
    return np.asarray(scaled @ axes.conj().swapaxes(-1, -2))
