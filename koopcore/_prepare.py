"""Stage 1: check a system, centre it, and apply the optional preparation steps."""

import math
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from fractions import Fraction
from typing import Any

import numpy as np
from numpy.typing import NDArray

from koopcore._errors import Choice, DataError, Notice, listed
from koopcore._flaws import loud_channel, rising, stuck
from koopcore._mend import NOTCH_QUALITY, has_baselines, mend_glitches, subtract_hum, unwrap
from koopcore._runtime._resources import CHUNK
from koopcore._system import System
from koopcore.typing import Complexes, Floats, Settings

# SciPy's signal package takes most of a second to import, so the steps that need it import it.

SAME_RATE = 0.005
"""Rates this close are clock drift, and not worth the samples that resampling costs."""

FILTER_REACH = 32
"""Output samples on each side of the anti-alias filter."""

AS_MENDED: dict[str, Any] = {
    "padding": "keep",
    "angles": "keep",
    "baselines": "keep",
    "stuck": "keep",
    "rising": "keep",
    "channel_kinds": "keep",
}
"""Settings under which no method mends a signal's padding, angles, baselines or units."""

AS_PREPARED: dict[str, Any] = AS_MENDED | {"glitches": "keep", "downsample": 1}
"""Settings under which a prepared signal is not prepared again."""

_FILTER_ORDER = 4
_ROUND_OFF = 8 * np.finfo(np.float64).eps
_CONSTANT = (
    "The signal is constant, so it has no dynamics. "
    "Check that the right columns were read, or leave this system out."
)
_BASELINES = Notice(
    "Its trials have baselines of their own, which were removed.",
    "baselines",
    remedy=Choice("Keep them", {"baselines": "keep"}),
)
_BALANCED = Notice(
    "Its channels are of several kinds, which were brought to one size.",
    "kinds",
    remedy=Choice("Keep their units", {"channel_kinds": "keep"}),
)


@dataclass(frozen=True)
class Signal:
    """Prepared trials, end to end, as (channels, time). Their size is near 1."""

    values: Floats
    lengths: tuple[int, ...]
    rate: float | None
    notes: tuple[Notice, ...] = ()
    resampled: bool = False
    spreads: Floats = field(default_factory=lambda: np.ones(1))
    """What each of the system's channels was divided by, up to a common factor."""
    axes: Floats = field(default_factory=lambda: np.empty(0))
    """(channels, components), if the values are principal components."""
    scale: Floats = field(default_factory=lambda: np.ones(()))
    """Takes what `on_channels` gives to the data's own units."""
    inputs: Floats = field(default_factory=lambda: np.empty(0))
    """(inputs, time), prepared alike."""
    iq: bool = False

    def on_channels(self, patterns: Complexes) -> Complexes:
        """Columns over these values, as columns over the system's own channels."""
        return self.spreads[:, None] * (self.axes @ patterns if self.axes.size else patterns)

    @property
    def trials(self) -> list[Floats]:
        return _split(self.values, self.lengths)

    def as_system(self, system: System, channels: Sequence[str]) -> System:
        """In the units of the `system` that it comes from, unless its channels were evened."""
        scale = self.scale if (self.spreads == 1).all() else 1.0
        kept = [index for index, length in enumerate(self.lengths) if length]
        trials, inputs = self.trials, _split(self.inputs, self.lengths) if self.inputs.size else []
        # Resampling takes as much from the start of a trial as from its end.
        times = system.times
        lost = (times.ends - times.starts - np.divide(self.lengths, self.rate or 1.0)) / 2
        return system.with_trials(
            (trials[index].T * scale for index in kept),
            starts=(times.starts + lost * bool(self.rate and self.resampled))[kept],
            rate=self.rate,
            channels=channels,
            conditions=system.conditions and [system.conditions[index] for index in kept],
            inputs=[inputs[index].T for index in kept] if inputs else None,
        )


def check_values(system: System) -> None:
    """Refuse a constant signal, and missing and infinite values, naming the first."""
    samples = system.samples
    if np.isfinite(samples.min()) and np.isfinite(samples.max()):
        if len(samples) > 1 and (samples[0] == samples[-1]).all() and (samples == samples[0]).all():
            raise DataError(_CONSTANT)
        return
    missing = np.isnan(samples)
    bad = missing if missing.any() else np.isinf(samples)
    row, column = np.unravel_index(bad.argmax(), bad.shape)
    ends = np.cumsum(system.lengths)
    trial = int(np.searchsorted(ends, row, side="right"))
    place = f"step {row - ends[trial] + system.lengths[trial] + 1:,}"
    place += f" of trial {trial + 1}" if len(ends) > 1 else ""
    count = int(bad.sum())
    kind = "missing (NaN)" if bad is missing else "infinite"
    raise DataError(
        f"{count:,} {'value is' if count == 1 else 'values are'} {kind}, first at {place} in "
        f"channel {system.channels[column]}. Fill them in, drop that channel, or split the "
        "recording there: load a file with missing set to fill, drop-channels or split."
    )


def decimation(system: System, settings: Settings, rate: float | None) -> Fraction:
    """Input samples for each prepared sample, when systems are brought to `rate`."""
    ratio = system.rate / rate if system.rate and rate else 1.0
    if ratio < 1 + SAME_RATE:
        return Fraction(settings["downsample"])
    nearest = Fraction(ratio).limit_denominator(max(1, int(2000 / ratio)))
    return nearest * int(settings["downsample"])


def prepared_lengths(lengths: Sequence[int], step: Fraction) -> tuple[int, ...]:
    if step == 1:
        return tuple(lengths)
    reach = _reach(lengths, step)
    return tuple(max(0, math.ceil(length / step) - 2 * reach) for length in lengths)


def prepare(system: System, settings: Settings, step: Fraction = Fraction(1)) -> Signal:
    values, lengths = np.array(system.samples.T, dtype=np.float64, order="C"), system.lengths
    notes = stuck(system)
    clocks = rising(system) if settings["rising"] == "drop" else []
    notes += _without_clocks(values, clocks, system.channels)
    if settings["angles"] != "keep":
        notes += unwrap(_split(values, lengths), system.channels, settings["angles"])
    scale = _centre(values, system.channels, notes, clocks)
    spreads, axes = np.ones(len(values)), np.empty(0)
    if settings["channel_kinds"] == "balance" and len(set(system.kinds or ())) > 1:
        spreads = _sizes_by_kind(values, np.array(system.kinds))
        values /= spreads[:, None]
        notes.append(_BALANCED)
    if settings["glitches"] == "mend":
        notes += mend_glitches(values, lengths)
    found = settings["baselines"] == "auto" and has_baselines(_split(values, lengths))
    if found or settings["baselines"] == "remove":
        for trial in _split(values, lengths):
            trial -= trial.mean(axis=1, keepdims=True)
        notes += [_BASELINES] * found
    if settings["detrend"]:
        _detrend(_split(values, lengths))
    if any(settings[name] for name in ("highpass", "lowpass", "notch")):
        _filter(_split(values, lengths), system.rate, settings)
    if settings["subtract_average"]:
        _subtract_average(_split(values, lengths), system.conditions)
    if step != 1:
        values, lengths = _resample(values, lengths, step), prepared_lengths(lengths, step)
    if max(values.max(), -values.min()) < 1e-12:
        raise DataError(
            "Nothing is left of the signal after preparation. "
            "Turn off detrending, filtering or subtracting the trial average."
        )
    if settings["standardise"]:
        sizes = np.array([channel.std() or 1.0 for channel in values])
        values /= sizes[:, None]
        spreads = spreads * sizes
    notes += loud_channel(values, system.channels)
    if settings["pca"] and settings["pca"] < len(values):
        scores = _principal_components(values, settings["pca"])
        values, axes = scores, values @ scores.T / np.maximum((scores**2).sum(axis=1), 1e-24)
    rate = system.rate / step if system.rate else None
    inputs = np.empty(0)
    if system.inputs:
        alike = dict(settings) | AS_PREPARED | {"standardise": True, "pca": None}
        alike["baselines"] = "remove" if found else settings["baselines"].replace("auto", "keep")
        with suppress(DataError):  # inputs that never change explain nothing
            own = system.inputs.replace(rate=system.rate, conditions=system.conditions)
            inputs = prepare(own, alike, step).values
    facts = tuple(notes), step != 1, spreads, axes, scale, inputs, system.iq
    return Signal(values, lengths, rate, *facts)


def bent(cycles: Floats, signal: Signal, settings: Settings) -> NDArray[np.bool_]:
    """Which frequencies, in cycles a sample, lie at or beyond the edge of a filter."""
    hertz = cycles * (signal.rate or 1.0)
    high, low, notch = (settings[name] or np.nan for name in ("highpass", "lowpass", "notch"))
    filtered = (hertz < 1.4 * high) | (hertz > 0.7 * low) | (np.abs(hertz - notch) < 0.1 * notch)
    return np.asarray(filtered | (signal.resampled & (cycles > 0.4)))


def without_spare_channels(values: Floats) -> Floats:
    """Rotate the channels so that there are no more of them than samples, which loses nothing."""
    return np.asarray(np.linalg.qr(values, mode="r")) if len(values) > values.shape[1] else values


def welch(signal: Signal, segment: int, centre: bool = False) -> Floats:
    """The share of power, over all channels and trials, at rfftfreq(segment) cycles a sample."""
    power = np.zeros(segment // 2 + 1)
    for trial in signal.trials:
        size = min(segment, trial.shape[1])
        if size < 2:
            continue
        taper = np.hanning(size + 1)[:-1]
        pieces = np.lib.stride_tricks.sliding_window_view(trial, size, axis=1)[:, :: -(-size // 2)]
        batch = max(1, CHUNK // (len(trial) * segment))
        for start in range(0, pieces.shape[1], batch):
            some = pieces[:, start : start + batch]
            some = some - some.mean(axis=2, keepdims=True) if centre else some
            transform = np.fft.rfft(some * taper, segment)
            power += (transform.real**2 + transform.imag**2).sum(axis=(0, 1))
    power[1 : (segment + 1) // 2] *= 2
    return power / (power.sum() or 1.0)


def _split(values: Floats, lengths: Sequence[int]) -> list[Floats]:
    return np.split(values, np.cumsum(lengths[:-1], dtype=np.intp), axis=1)


def _without_clocks(values: Floats, clocks: list[int], channels: Sequence[str]) -> list[Notice]:
    if not clocks:
        return []
    values[clocks] = 0.0
    if not np.ptp(values, axis=1).any():
        raise DataError(
            "Its values only rise, as times and counters do, so they are no signal. Give spike "
            "times to System.from_spikes, or set rising to keep to fit them as they are."
        )
    names = listed([channels[index] for index in clocks])
    text = f"Channels that only rise, as times and counters do, play no part: {names}."
    return [Notice(text, "rising", remedy=Choice("Fit them as signals", {"rising": "keep"}))]


def _centre(
    values: Floats, channels: Sequence[str], notes: list[Notice], named: Sequence[int]
) -> Floats:
    """Returns what the values were divided by. The `named` channels have their notice."""
    low, high = values.min(axis=1) / 2, values.max(axis=1) / 2  # halves cannot overflow
    dead = high - low <= _ROUND_OFF * np.maximum(high, -low)
    if dead.all():
        raise DataError(_CONSTANT)
    values[dead] = 0.0
    values /= (scale := np.array((high - low)[~dead].max()))
    values -= values.mean(axis=1, keepdims=True)
    names = [channels[index] for index in np.flatnonzero(dead).tolist() if index not in named]
    notes += [Notice(f"Constant channels play no part: {listed(names)}.", "constant")] * bool(names)
    return scale


def _sizes_by_kind(values: Floats, kinds: NDArray[np.str_]) -> Floats:
    """For each channel, the root mean square of those of its kind that vary."""
    power = np.einsum("ct,ct->c", values, values) / values.shape[1]
    sizes = np.ones(len(values))
    for kind in np.unique(kinds[power > 0]):
        sizes[kinds == kind] = np.sqrt(power[(kinds == kind) & (power > 0)].mean())
    return sizes


def _detrend(trials: list[Floats]) -> None:
    for trial in trials:
        time = np.arange(trial.shape[1]) - (trial.shape[1] - 1) / 2
        for channel in trial:
            size = np.abs(channel).max()
            channel -= channel.mean() + time * (channel @ time / (time @ time or 1.0))
            if np.abs(channel).max() < 1e-12 * size:  # or standardising would amplify round-off
                channel[:] = 0.0


def _filter(trials: list[Floats], rate: float | None, settings: Settings) -> None:
    from scipy import signal

    if rate is None:
        raise DataError("Filters are set in Hz, but the sampling rate is unknown. Give the rate.")
    sections = []
    for name in ("highpass", "lowpass", "notch"):
        edge = settings[name]
        if edge is None:
            continue
        if not 1e-6 * rate <= edge < rate / 2:
            raise DataError(
                f"The setting {name} is {edge:g} Hz. At this sampling rate, give at least "
                f"{1e-6 * rate:g} Hz and less than {rate / 2:g} Hz."
            )
        if name == "notch":
            sections.append(signal.tf2sos(*signal.iirnotch(edge, NOTCH_QUALITY, fs=rate)))
        else:
            sections.append(signal.butter(_FILTER_ORDER, edge, name, fs=rate, output="sos"))
    cascade = np.concatenate(sections)
    for trial in trials:
        if settings["notch"]:
            subtract_hum(trial, settings["notch"] / rate)
        padding = min(3 * (2 * len(cascade) + 1), trial.shape[1] - 1)
        batch = max(1, CHUNK // trial.shape[1])
        for start in range(0, len(trial), batch):
            channels = trial[start : start + batch]
            channels[:] = signal.sosfiltfilt(cascade, channels, padlen=padding)


def _subtract_average(trials: list[Floats], conditions: Sequence[str] | None) -> None:
    """Trials are aligned at their start; a step's average is over the trials that reach it."""
    labels = conditions or [""] * len(trials)
    for label in dict.fromkeys(labels):
        members = [trial for trial, own in zip(trials, labels, strict=True) if own == label]
        if len(members) < 2:
            where = f"Condition {label}" if conditions else "It"
            raise DataError(
                f"{where} has one trial, so subtracting the trial average leaves nothing. "
                "Give at least two trials, or turn subtract_average off."
            )
        total = np.zeros((len(members[0]), max(trial.shape[1] for trial in members)))
        count = np.zeros(total.shape[1])
        for trial in members:
            total[:, : trial.shape[1]] += trial
            count[: trial.shape[1]] += 1
        total /= count
        for trial in members:
            trial -= total[:, : trial.shape[1]]


def _reach(lengths: Sequence[int], step: Fraction) -> int:
    """Short trials get a shorter filter, so that most of a typical one is kept."""
    typical = sorted(lengths)[len(lengths) // 2]
    length = int(typical / step)
    return max(1, min(FILTER_REACH, max(length // 8, min(16, length // 4))))


def _resample(values: Floats, lengths: Sequence[int], step: Fraction) -> Floats:
    """Low-pass filter and decimate, dropping the ends where the filter overhangs the trial.

    The fit would find an edge transient or an alias of 1e-6 and give it modes of its own. So the
    ends go, and the stop band is 150 dB down.
    """
    from scipy import signal

    up, down = step.denominator, step.numerator
    reach = _reach(lengths, step)
    taps = signal.firwin(2 * reach * down + 1, 1 / down, window=("kaiser", min(16.0, 1.0 * reach)))
    kept = prepared_lengths(lengths, step)
    result = np.empty((len(values), sum(kept)))
    for trial, target in zip(_split(values, lengths), _split(result, kept), strict=True):
        if target.size:
            target[:] = signal.resample_poly(trial, up, down, axis=1, window=taps)[:, reach:-reach]
    return result


def _principal_components(values: Floats, count: int) -> Floats:
    values = without_spare_channels(values)
    axes = np.linalg.eigh(values @ values.T).eigenvectors[:, ::-1][:, :count]
    scores: Floats = axes.T @ values
    # A sign taken from the scores is the same however the channels were rotated.
    peaks = np.array([row[np.abs(row).argmax()] for row in scores])
    scores *= np.where(peaks < 0, -1.0, 1.0)[:, None]
    return scores
