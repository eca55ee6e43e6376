"""What a recording holds that is not dynamics: padding, wraps, glitches, baselines and hum."""

import math
from collections.abc import Sequence

import numpy as np

from koopcore._errors import Choice, DataError, Notice, listed
from koopcore._system import System
from koopcore.typing import Floats, Ints

NOTCH_QUALITY = 30.0
_LEAST_LEFT = 32  # steps; a briefer event among zeros is the signal, and they are no padding
_GLITCH = 20.0  # times the size of a usual step
_TURNS = (2 * math.pi, 360.0)
_STEADY_ROTATION = (
    Choice("Its sine, which oscillates once a turn", {"angles": "sine"}),
    Choice("The unwrapped angle, which keeps rising", {"angles": "unwrap"}),
    Choice("The values as they are", {"angles": "keep"}),
)


def unpadded(system: System) -> System:
    """Without the steps at either end of a trial at which every channel is missing, or zero.

    Zeros are padding only if they last far longer than any run of zeros within the trials.
    """
    samples, stops = system.samples, np.cumsum(system.lengths)
    starts = stops - system.lengths
    if not _blank(samples[np.r_[starts, stops - 1]]).any():
        return system
    missing = np.isnan(samples).all(axis=1)
    starts, stops = _inside(~missing, starts, stops)
    filled = ~_blank(samples)
    firsts, lasts = _inside(filled, starts, stops)
    if (lasts - firsts).sum() >= _LEAST_LEFT:
        rows = np.flatnonzero(filled)
        within = np.diff(np.searchsorted(lasts, rows, side="right")) == 0
        least = 4 * int(np.diff(rows)[within].max(initial=1)) - 2
        lead, empty = firsts - starts, firsts == lasts
        # Trials that all start alike from rest are not padded.
        if lead.max() >= least and (len(lead) == 1 or np.ptp(lead) > 0):
            starts = firsts
        if (stops - lasts).max() >= least:
            stops = lasts
        starts = np.where(empty & (stops - starts >= least), stops, starts)
    kept = np.flatnonzero(stops > starts)
    if (stops - starts).sum() == len(samples) or not len(kept):
        return system
    zeros = np.cumsum(system.lengths) - system.lengths
    return system.cut((n, starts[n] - zeros[n], stops[n] - zeros[n]) for n in kept.tolist())


def unwrap(trials: Sequence[Floats], channels: Sequence[str], choice: str) -> list[Notice]:
    """Mend each channel that is an angle, in place. Trials are (channels, time)."""
    low = np.min([trial.min(axis=1) for trial in trials], axis=0)
    high = np.max([trial.max(axis=1) for trial in trials], axis=0)
    mended = []
    for turn in _TURNS:
        fits = (high / 2 - low / 2 > turn / 4) & (low > -0.501 * turn)
        fits &= high < np.where(low < 0, 0.501, 1.001) * turn
        if fits.any():
            jumps = [np.abs(np.diff(trial[fits])).max(axis=1, initial=0.0) for trial in trials]
            fits[fits] = np.max(jumps, axis=0) > 0.6 * turn
        for channel in np.flatnonzero(fits).tolist():
            radians = [trial[channel] * (2 * math.pi / turn) for trial in trials]
            if not _wraps(radians):
                continue
            angles = [np.unwrap(own) for own in radians]
            if choice == "auto" and _rotates(angles):
                raise DataError(
                    f"Channel {channels[channel]} looks like an angle that keeps turning. Set "
                    "angles to sine to analyse its rotation, to unwrap for its changes of speed, "
                    "or to keep if it is no angle.",
                    _STEADY_ROTATION,
                )
            centre = np.angle(sum(len(own) * np.exp(1j * own.mean()) for own in angles))
            for trial, own in zip(trials, angles, strict=True):
                own -= 2 * math.pi * np.round((own.mean() - centre) / (2 * math.pi))
                trial[channel] = (np.sin(own) if choice == "sine" else own) * turn / (2 * math.pi)
            mended.append(channels[channel])
    done = "replaced by their sines" if choice == "sine" else "unwrapped"
    undo = Choice("Keep the values as they are", {"angles": "keep"})
    return [Notice(f"Angles were {done}: {listed(mended)}.", "angles", remedy=undo)] * bool(mended)


def mend_glitches(values: Floats, lengths: Sequence[int]) -> list[Notice]:
    """Replace, in place, each lone step that is far out by its neighbours' mean."""
    energies = np.einsum("ct,ct->t", values, values)
    out = 1 + np.flatnonzero(energies[1:-1] > 50 * np.maximum(energies[:-2], energies[2:]))
    if not out.size:
        return []
    usual, ends = np.mean(np.minimum(energies, 25 * np.median(energies))), np.cumsum(lengths)
    out = out[(energies[out] > _GLITCH**2 * usual) & ~np.isin(out, np.r_[ends, ends - 1])]
    if not 0 < len(out) <= max(1, len(energies) // 1000):  # frequent ones are events
        return []
    if not np.median(np.abs(np.diff(energies))):  # or they are all that happens
        return []
    values[:, out] = (values[:, out - 1] + values[:, out + 1]) / 2
    values -= values.mean(axis=1, keepdims=True)
    text = "Lone samples far outside the signal were replaced by their neighbours' mean."
    return [Notice(text, "glitches", remedy=Choice("Keep them", {"glitches": "keep"}))]


def has_baselines(trials: Sequence[Floats]) -> bool:
    """Whether centred trials lie apart by offsets that hold from their first step to their last.

    Trials that decay from different starts, or that settle in different attractors, also differ
    in their means. They are told apart by moving along those differences.
    """
    trials = [trial for trial in trials if trial.shape[1] >= 8]
    if len(trials) < 2:
        return False
    parts = np.array([[q.mean(axis=1) for q in np.array_split(t, 4, axis=1)] for t in trials])
    parts -= parts.mean(axis=0)  # what all trials share is a response
    offsets = parts.mean(axis=1)
    between = float(np.mean(offsets**2))
    total = float(np.mean([np.einsum("ct,ct->", trial, trial) / trial.size for trial in trials]))
    # An F ratio of 20, which a mode reaches only if it outlasts the trial.
    if between < 0.01 * total or between < 20 / 3 * np.mean((parts - offsets[:, None]) ** 2):
        return False
    steps = min(trial.shape[1] for trial in trials)
    course = sum(own @ trial[:, :steps] for own, trial in zip(offsets, trials, strict=True))
    course = course / np.sum(offsets**2)  # 1 wherever the trials are as far apart as on average
    early, late = course[: steps // 4], course[-(steps // 4) :]
    moved = max(abs(course[0] - late.mean()), 2 * abs(early.mean() - late.mean()))
    if moved > max(0.4, 3.5 * late.std()):
        return False
    if not noiseless(course):
        return True
    steady = 0.5 * late.std() < early.std() < 2 * late.std()
    return bool(steady and abs(early.mean() - late.mean()) < course.std())


def noiseless(series: Floats) -> bool:
    """Whether each value follows from the few before it, to within rounding."""
    series = series[:4096] - series[:4096].mean()
    frames = np.lib.stride_tricks.sliding_window_view(series, min(32, (len(series) + 1) // 2))
    values = np.linalg.svd(frames[:: max(1, len(frames) // 256)], compute_uv=False)
    return bool(values[-1] <= 1e-6 * values[0])


def subtract_hum(trial: Floats, cycles_a_sample: float) -> None:
    """Subtract a tone whose size and phase drift within the notch's band, by least squares.

    A notch filter takes many cycles to settle, and would leave the hum at both ends of a trial.
    """
    from scipy.interpolate import BSpline
    from scipy.sparse import eye_array, hstack
    from scipy.sparse.linalg import splu

    time = np.arange(trial.shape[1], dtype=np.float64)
    cycles = len(time) * cycles_a_sample
    if cycles < 2:
        return
    degree = min(3, int(cycles / 10))
    knots = np.linspace(0, len(time), 1 + max(1, int(cycles / NOTCH_QUALITY)))
    envelopes = BSpline.design_matrix(time, np.pad(knots, degree, "edge"), degree)
    phase = 2 * math.pi * cycles_a_sample * time[:, None]
    tones = hstack([envelopes * np.cos(phase), envelopes * np.sin(phase)], format="csc")
    solver = splu((tones.T @ tones + 1e-12 * eye_array(tones.shape[1])).tocsc())
    for channel in trial:
        channel -= tones @ solver.solve(tones.T @ (channel - channel.mean()))


def _blank(rows: Floats) -> np.typing.NDArray[np.bool_]:
    return np.asarray(np.isnan(rows).all(axis=1) | ~rows.any(axis=1))


def _inside(wanted: np.typing.NDArray[np.bool_], starts: Ints, stops: Ints) -> tuple[Ints, Ints]:
    """Each range, narrowed to its first and last wanted rows; empty at its start if it has none."""
    rows = np.r_[np.flatnonzero(wanted), len(wanted)]
    first, stop = np.searchsorted(rows, starts), np.searchsorted(rows, stops)
    some = stop > first
    return np.where(some, rows[first], starts), np.where(some, rows[stop - 1] + 1, starts)


def _wraps(radians: Sequence[Floats]) -> bool:
    """Whether it jumps, and on a circle moves as smoothly across the jumps as elsewhere."""
    steps = np.concatenate([np.diff(own) for own in radians])
    if not (jumps := np.abs(steps) > math.pi).any() or jumps.all():
        return False
    turns = np.exp(1j * steps)
    sizes = np.abs(np.angle(turns))
    across = np.median(sizes[jumps])
    beside = np.convolve(jumps, np.ones(5), "same")[: len(jumps)] > 0
    usual, near = (np.sqrt(np.mean(sizes[own] ** 2)) for own in (~jumps, beside))
    # A wide jump might be an outlier, unless the steps have a course or such jumps abound.
    coherent = np.angle(turns[1:]) @ np.angle(turns[:-1]) > 0 or jumps.mean() > 0.1
    smooth = across < min(1.7 * near, math.pi / 4) or (coherent and across < 1.7 * usual)
    # A spike that swings both ways reaches the edge in one leap, where an angle draws near it.
    leaps = np.maximum(np.r_[0, sizes[:-1]], np.r_[sizes[1:], 0])[jumps]
    spike = np.median(leaps) > max(math.pi / 2, 2 * np.median(sizes))
    return bool(abs(turns.mean()) > 0.6 and smooth and not spike)


def _rotates(angles: Sequence[Floats]) -> bool:
    """Whether it makes several turns, mostly one way."""
    net = sum(abs(own[-1] - own[0]) for own in angles)
    path = sum(np.abs(np.diff(own[:: max(1, len(own) // 64)])).sum() for own in angles)
    return bool(net > 4 * math.pi * len(angles) and net > 0.8 * path)
