"""Three lessons on the distance: transport, shape against dynamics, and invariance."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from koopcore import Atoms, Spectrum
from koopcore.analysis import Moves, moves
from koopcore.typing import Complexes, Floats
from koopui.lessons.common import (
    BY_POWER,
    Reading,
    Slider,
    compared,
    exact_distance,
    sliders,
    tones,
    white,
)

_RATE = 20
_LAP = 0.23  # Hz; no whole number of samples, so that they fill the outline
_LAP_RATE = 8
_POINTS = 0.45  # the size of the star's second circle, relative to its first
_OUTLINE = np.linspace(0, 2 * np.pi, 240, endpoint=False)


@dataclass(frozen=True)
class _Change:
    record: Callable[[Floats, float], Floats]
    """The changed recording, from the times and the amount."""
    exact: Callable[[float], Atoms]


def _two_tones(times: Floats) -> Floats:
    return np.cos(2 * np.pi * np.outer(times, (1.5, 4.0)) + (0, 1))


def _turn(angle: float) -> Floats:
    return np.array([[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]])


def _unchanged(_: float) -> Atoms:
    return tones((1.5, 4.0), (1, 1), _RATE)


_CHANGES = {
    "Rescale": _Change(lambda t, a: (1 + a) * _two_tones(t) + a / 2, _unchanged),
    "Rotate": _Change(lambda t, a: _two_tones(t) @ _turn(a * np.pi / 2), _unchanged),
    "Start later": _Change(lambda t, a: _two_tones(t + a), _unchanged),
    "Stretch x": _Change(
        lambda t, a: _two_tones(t) * (1 + a, 1),
        lambda a: tones((1.5, 4.0), ((1 + a) ** 2, 1), _RATE),
    ),
    # cos² is a constant plus half a cosine at twice the frequency.
    "Bend": _Change(
        lambda t, a: _two_tones(t) + 2 * a * _two_tones(t)[:, :1] ** 2 * (0, 1),
        lambda a: tones((1.5, 4.0, 3.0), (1, 1, a**2), _RATE),
    ),
    "Speed up": _Change(
        lambda t, a: _two_tones(t * (1 + a / 2)),
        lambda a: tones((1.5 * (1 + a / 2), 4.0 * (1 + a / 2)), (1, 1), _RATE),
    ),
}

# fmt: off
TRANSPORT = sliders(
    Slider("frequency", "Frequency of B's fast tone (Hz)", float, 7.0,
           "A's fast tone is at 5 Hz. Both have a slow one at 2 Hz.", low=3, high=9, step=0.1),
    Slider("share", "Its share of B's power", float, 0.7,
           "In A the two tones have half each.", low=0.1, high=0.9, step=0.05),
)
SHAPE = sliders(
    Slider("speed", "Speed of B, relative to A", float, 2.0,
           "B follows A's path exactly, at this many times the pace.", low=0.5, high=3, step=0.1),
    Slider("sensors", "Change of C's sensors", float, 1.0,
           "C is the same motion as A, seen through other mixtures of its four state variables.",
           low=0, high=1, step=0.05),
)
INVARIANCE = sliders(
    Slider("change", "Change to the recording", str, "Rotate",
           "What is done to a copy before it is compared with the original.",
           choices=tuple(_CHANGES)),
    Slider("amount", "Amount", float, 0.6, "At 0 the copy is unchanged.", low=0, high=1, step=0.05),
)
# fmt: on


@dataclass(frozen=True)
class Carried:
    spectra: tuple[Spectrum, ...]
    plan: Moves
    frequency: float
    frequencies: Floats
    curve: Floats
    """The true distance at each of `frequencies`."""
    readings: tuple[Reading, ...]


def transport(frequency: float, share: float) -> Carried:
    """Two systems of two tones each, which share the slow one."""
    times = np.arange(1000) / _RATE
    both = [((2.0, 5.0), (0.5, 0.5)), ((2.0, frequency), (1 - share, share))]
    samples = [
        np.cos(2 * np.pi * np.outer(times, own)) @ np.sqrt(powers) + 0.02 * white(times.shape, seed)
        for seed, (own, powers) in enumerate(both)
    ]
    result = compared(samples, _RATE, BY_POWER, window=32, rank=4)
    first, second = result.spectra

    def true(fast: float) -> float:
        return exact_distance(tones(*both[0], _RATE), tones((2.0, fast), both[1][1], _RATE))

    fast = second.frequencies.argmax()
    readings = (
        Reading("Distance", result.distances[0, 1], true(frequency), "{:.3f}"),
        Reading("B's fast tone", second.frequencies[fast], frequency, "{:.2f} Hz"),
        Reading("Its weight", 2 * second.weights[fast], share, "{:.2f}"),
    )
    frequencies = np.linspace(3, 9, 61)
    curve = np.array([true(own) for own in frequencies])
    return Carried(result.spectra, moves(first, second, 1), frequency, frequencies, curve, readings)


@dataclass(frozen=True)
class Trio:
    """A, then B with A's shape, then C with A's dynamics."""

    outlines: tuple[Complexes, ...]
    """One lap of each, as x + iy at equal steps of time."""
    laps: tuple[float, ...]
    """Seconds for a lap."""
    spectra: tuple[Spectrum, ...]
    readings: tuple[Reading, ...]


def shape(speed: float, sensors: float) -> Trio:
    """Shape is compared by Procrustes, between the recorded points put in order along the lap.

    Matched by time instead, B's points would differ from A's merely by being out of step.
    """
    mixing = sensors * np.pi / 2
    times = np.arange(2400) / _LAP_RATE
    speeds, mixings = (1.0, speed, 1.0), (0.0, 0.0, mixing)
    phases = [2 * np.pi * _LAP * own * times for own in speeds]
    paths = [_star(phase, own) for phase, own in zip(phases, mixings, strict=True)]
    outlines = tuple(
        np.interp(_OUTLINE, phase, path, period=2 * np.pi)
        for phase, path in zip(phases, paths, strict=True)
    )
    result = compared([np.c_[path.real, path.imag] for path in paths], _LAP_RATE, BY_POWER)
    dynamics = result.distances[0]
    shapes = compared([np.c_[own.real, own.imag] for own in outlines], 1, "procrustes").distances

    a, b = (tones((2 * _LAP * s, 3 * _LAP * s), (1, _POINTS**2), _LAP_RATE) for s in (1, speed))
    overlap = (1 + _POINTS**2 * np.cos(mixing)) / (1 + _POINTS**2)
    readings = (
        Reading("Shape distance, A to B", shapes[0, 1], 0, "{:.2f}"),
        Reading("Shape distance, A to C", shapes[0, 2], np.arccos(overlap) * 2 / np.pi, "{:.2f}"),
        Reading("Dynamics distance, A to B", dynamics[1], exact_distance(a, b), "{:.2f}"),
        Reading("Dynamics distance, A to C", dynamics[2], 0, "{:.2f}"),
    )
    return Trio(outlines, tuple(1 / (_LAP * s) for s in speeds), result.spectra, readings)


def _star(phase: Floats, mixing: float) -> Complexes:
    """Two circular motions, of two and three turns a lap, as two sensors see them.

    At a `mixing` of 0 the second is seen to turn backwards, which draws a five-pointed star. At
    π/2 it is seen to turn forwards. Its share of the power is the same throughout.
    """
    second = np.cos(mixing) * np.exp(-3j * phase) + np.sin(mixing) * np.exp(3j * phase)
    return np.asarray(1j * (np.exp(2j * phase) + _POINTS * second))


@dataclass(frozen=True)
class Changed:
    change: str
    paths: tuple[Floats, Floats]
    """Two seconds of the original and of the copy, finely sampled."""
    spectra: tuple[Spectrum, Spectrum]
    distances: tuple[Reading, ...]
    """One for each change, at this amount."""
    readings: tuple[Reading, ...]


def invariance(change: str, amount: float) -> Changed:
    """One tone on each of two channels, against changed copies of itself."""
    times, fine = np.arange(1200) / _RATE, np.linspace(0, 2, 500)
    copies = [own.record(times, amount) for own in _CHANGES.values()]
    result = compared([_two_tones(times), *copies], _RATE, BY_POWER, window=40)
    distances = tuple(
        Reading(name, found, exact_distance(_unchanged(0), own.exact(amount)), "{:.3f}")
        for (name, own), found in zip(_CHANGES.items(), result.distances[0, 1:], strict=True)
    )
    index = list(_CHANGES).index(change)
    copy, exact = result.spectra[index + 1], _CHANGES[change].exact(amount)
    turning = np.flatnonzero(copy.frequencies > 0.1)
    slow = turning[copy.frequencies[turning].argmin()]
    true_slow = np.angle(exact.points[0]) * _RATE / (2 * np.pi)
    readings = (
        Reading("Distance", distances[index].estimate, distances[index].true, "{:.3f}"),
        Reading("The copy's slow tone", copy.frequencies[slow], true_slow, "{:.2f} Hz"),
        Reading("Its weight", 2 * copy.weights[slow], 2 * exact.weights[0], "{:.2f}"),
    )
    paths = _two_tones(fine), _CHANGES[change].record(fine, amount)
    return Changed(change, paths, (result.spectra[0], copy), distances, readings)
