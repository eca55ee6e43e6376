"""Five lessons on one system's spectrum: eigenvalues, delays, aliasing, spurious modes and bias."""

from dataclasses import dataclass

import numpy as np
from scipy.signal import lfilter

from koopcore import Spectrum, System, modes
from koopcore.typing import Complexes, Floats
from koopui.lessons.common import Reading, Slider, fitted, sliders, tones, white

# fmt: off
EIGENVALUE = sliders(
    Slider("angle", "Angle of λ (degrees)", int, 20,
           "How far the state turns from one sample to the next.", low=5, high=175),
    Slider("modulus", "Modulus of λ", float, 0.97,
           "What each sample multiplies the state's size by.", low=0.8, high=1.03, step=0.005),
)
BIAS = sliders(
    Slider("noise", "Sensor noise", float, 0.5,
           "Its standard deviation, as a share of the signal's.", low=0, high=1, step=0.05),
    Slider("decay", "True decay rate (1/s)", float, 2.0,
           "How fast the mode forgets a kick.", low=1, high=5, step=0.5),
)
DELAYS = sliders(
    Slider("delays", "Delays", int, 2,
           "Successive samples of the sensor that make one frame.", low=1, high=30),
    Slider("noise", "Sensor noise", float, 0.0,
           "Its standard deviation, as a share of the signal's.", low=0, high=0.5, step=0.05),
)
ALIASING = sliders(
    Slider("window", "Window (samples)", int, 64, "Samples in a frame.", low=4, high=100, step=2),
    Slider("hop", "Hop (samples)", int, 5, "Samples from one frame to the next.", low=1, high=12),
)
SPURIOUS = sliders(
    Slider("rank", "Rank", int, 20, "The number of modes fitted.", low=4, high=40, step=2),
    Slider("noise", "Noise", float, 0.3,
           "Its standard deviation, as a share of the signal's.", low=0.05, high=1, step=0.05),
)
# fmt: on


@dataclass(frozen=True)
class Ringing:
    times: Floats
    states: Complexes
    """The recorded pair of channels, as x + iy."""
    true: complex
    estimate: complex
    readings: tuple[Reading, ...]


def eigenvalue(angle: float, modulus: float) -> Ringing:
    """A state that is multiplied by λ at each sample, recorded with a little noise."""
    rate, steps = 20, np.arange(80)
    true = complex(modulus * np.exp(1j * np.radians(angle)))
    samples = np.c_[(true**steps).real, (true**steps).imag] + 0.002 * white((len(steps), 2))
    found = fitted(samples, rate, window=4, rank=2)
    mode = found.eigenvalues.imag.argmax()
    estimate = complex(found.eigenvalues[mode])
    readings = (
        Reading("Angle", np.degrees(np.angle(estimate)), angle, "{:.1f}°"),
        Reading("Frequency", found.frequencies[mode], angle / 360 * rate, "{:.2f} Hz"),
        Reading("Modulus", abs(estimate), modulus, "{:.3f}"),
        Reading("Decay rate", found.decay_rates[mode], -np.log(modulus) * rate, "{:z.2f} /s"),
    )
    return Ringing(steps / rate, samples @ np.array([1, 1j]), true, estimate, readings)


@dataclass(frozen=True)
class Hidden:
    times: Floats
    sensor: Floats
    hidden: Floats
    recovered: Floats
    """The best linear read-out of the hidden mass from each frame; NaN before the first."""
    true: Complexes
    spectrum: Spectrum
    readings: tuple[Reading, ...]


def delays(delays: int, noise: float) -> Hidden:
    """Two equal masses on springs, of which only the first has a sensor."""
    rate, frequencies = 20, (1.0, 2.3)
    times = np.arange(2000) / rate
    together, opposed = np.cos(2 * np.pi * np.outer(frequencies, times))
    sensor, hidden = together + opposed + noise * white(times.shape), together - opposed
    found = fitted(sensor, rate, embedding="delays", delays=delays, rank=4)
    frames = np.lib.stride_tricks.sliding_window_view(sensor, delays)
    target = hidden[delays - 1 :]
    readout = frames @ np.linalg.lstsq(frames, target, rcond=1e-9)[0]
    rising = np.sort(found.frequencies[found.eigenvalues.imag > 0])
    slow, fast = (rising[0], rising[-1]) if len(rising) else (np.nan, np.nan)
    readings = (
        Reading(
            "Hidden motion recovered", 1 - np.var(target - readout) / np.var(target), 1, "{:z.0%}"
        ),
        Reading("Slow mode", slow, frequencies[0], "{:.2f} Hz"),
        Reading("Fast mode", fast if len(rising) > 1 else np.nan, frequencies[1], "{:.2f} Hz"),
    )
    recovered = np.r_[np.full(delays - 1, np.nan), readout]
    true = tones(frequencies, (1, 1), rate).points
    return Hidden(times, sensor, hidden, recovered, true, found, readings)


@dataclass(frozen=True)
class Folding:
    times: Floats
    signal: Floats
    frames: Floats
    """The times at which the first few frames begin and end."""
    limit: float
    true: Floats
    folded: Floats
    """Where the true frequencies appear to something that looks once a hop."""
    angles: Floats
    """The frequencies that the fitted eigenvalues' angles give."""
    spectrum: Spectrum
    readings: tuple[Reading, ...]


def aliasing(window: int, hop: int) -> Folding:
    """Two close tones in noise."""
    rate, true = 100, np.array([7.0, 8.0])
    times = np.arange(3000) / rate
    signal = np.cos(2 * np.pi * np.outer(times, true)).sum(axis=1) + 0.3 * white(times.shape)
    found = fitted(signal, rate, window=window, hop=hop, rank=4)
    looks = rate / hop
    folded = np.abs(true - looks * np.round(true / looks))
    # A mode that carries next to nothing, or predicts no better than chance, is not a tone.
    heard = (found.eigenvalues.imag > 0) & (found.weights > 0.01) & ~found.background
    angles = np.angle(found.eigenvalues[heard]) / (2 * np.pi) * looks
    reported = np.sort(np.abs(found.frequencies[heard]))
    estimates = np.full(2, np.nan)
    if len(reported) == 2:
        estimates = reported
    elif len(reported):
        estimates[np.abs(true - reported[0]).argmin()] = reported[0]
    readings = tuple(
        Reading(f"{name} tone", estimate, frequency, "{:.2f} Hz")
        for name, estimate, frequency in zip(("Lower", "Upper"), estimates, true, strict=True)
    )
    frames = (hop * np.arange(4)[:, None] + [0, window]) / rate
    return Folding(times, signal, frames, looks / 2, true, folded, angles, found, readings)


@dataclass(frozen=True)
class Crowd:
    true: Complexes
    spectrum: Spectrum
    genuine: np.typing.NDArray[np.bool_]
    """Which fitted modes are the nearest to a true one."""
    readings: tuple[Reading, ...]


def spurious(rank: int, noise: float) -> Crowd:
    """Two tones in noise, fitted with more modes than they have, as the papers fit them."""
    rate, frequencies = 20, (1.5, 4.0)
    times = np.arange(2000) / rate
    signal = np.cos(2 * np.pi * np.outer(times, frequencies)).sum(axis=1)
    samples = signal + noise * white(times.shape)
    found = fitted(samples, rate, method="koopstd-weighted", window=64, rank=rank)
    true = tones(frequencies, (1, 1), rate).points
    genuine = np.zeros(len(found.eigenvalues), dtype=bool)
    genuine[np.abs(true[:, None] - found.eigenvalues).argmin(axis=1)] = True
    ranked = np.argsort(found.residuals)
    slow, _, _, fast = np.sort(np.abs(found.frequencies[ranked[:4]]))
    readings = (
        Reading("Modes fitted", len(ranked), len(true), "{:.0f}"),
        Reading("With residual below 0.1", int(np.sum(found.residuals < 0.1)), len(true), "{:.0f}"),
        Reading("Best slow mode", slow, frequencies[0], "{:.2f} Hz"),
        Reading("Best fast mode", fast, frequencies[1], "{:.2f} Hz"),
    )
    return Crowd(true, found, genuine, readings)


@dataclass(frozen=True)
class Bias:
    true: complex
    one_step: complex
    confirmed: Complexes
    times: Floats
    memory: Complexes
    """The signal's correlation with itself at each of the `times`."""
    readings: tuple[Reading, ...]


def bias(noise: float, decay: float) -> Bias:
    """One mode that is kicked at random, seen by two noisy sensors a quarter turn apart."""
    rate, steps = 20, 20_000
    true = complex(np.exp((2j * np.pi * 2 - decay) / rate))
    state = lfilter([1], [1, -true], white((steps, 2)) @ [1, 1j])
    seen = state / state.std() + noise * (white((steps, 2), 1) @ [1, 1j]) / np.sqrt(2)
    memory = np.array([np.vdot(seen[: steps - lag], seen[lag:]) for lag in range(21)]) / np.vdot(
        seen, seen
    )
    found = modes(System(seen, rate), horizon=8)
    readings = (
        Reading("One-step fit", -np.log(abs(memory[1])) * rate, decay, "{:.1f} /s"),
        Reading("The same, by theory", decay + np.log(1 + noise**2) * rate, decay, "{:.1f} /s"),
        Reading("Past to future", found.decay_rates[0], decay, "{:.1f} /s"),
    )
    confirmed = np.exp((2j * np.pi * found.frequencies - found.decay_rates) / rate)
    return Bias(true, memory[1], confirmed, np.arange(21) / rate, memory, readings)
