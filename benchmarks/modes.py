"""How true the modes and their intervals are, and how often noise is taken for a mode."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from scipy.signal import lfilter

import koopcore
from benchmarks.eigenvalues import DECAYS, HERTZ, RATE, driven
from benchmarks.harness import header, row
from koopcore import System
from koopcore.typing import Floats

DRAWS = 100
Rng = np.random.Generator


def three(sensors: int, noise: float, seed: int) -> System:
    return System(driven(HERTZ, sensors, noise, seed), RATE)


def one(hertz: float, decay: float, settings: dict[str, Any], seed: int) -> System:
    pole = np.exp((2j * np.pi * hertz - decay) / RATE)
    return koopcore.simulate.linear([pole], rate=RATE, seed=seed, **settings)


def scored(make: Callable[[int], System], hertz: Floats, decays: Floats) -> list[str]:
    """Each true mode is matched to the nearest in frequency, if one lies within 20%."""
    ratios, errors, covered, spare = [], [], [], 0
    for seed in range(DRAWS):
        found = koopcore.modes(make(seed))
        spare += len(found.frequencies)
        for frequency, decay in zip(hertz, decays, strict=True):
            gaps = np.abs(found.frequencies / frequency - 1)
            if gaps.size and gaps.min() < 0.2:
                own, spare = gaps.argmin(), spare - 1
                ratios.append(found.decay_rates[own] / decay)
                errors.append(gaps[own])
                ends = found.frequency_intervals[own], found.decay_intervals[own]
                covered.append(
                    [a <= v <= b for (a, b), v in zip(ends, (frequency, decay), strict=True)]
                )
    coverage = " and ".join(f"{share:.0%}" for share in np.mean(covered, axis=0))
    share = len(ratios) / (DRAWS * len(hertz))
    return [
        f"{share:.0%}",
        f"{np.median(ratios):.2f}",
        f"{np.median(errors):.1%}",
        coverage,
        f"{spare / DRAWS:.2f}",
    ]


NOISES: dict[str, Callable[[Rng, int], Floats]] = {
    "White noise": lambda rng, n: rng.normal(size=(3000, n)),
    "Poisson counts, 0.1 a bin": lambda rng, n: rng.poisson(0.1, (3000, n)).astype(float),
    "AR(1), 0.9; oscillating only": lambda rng, n: lfilter(
        [1], [1, -0.9], rng.normal(size=(3000, n)), axis=0
    ),
}


def main() -> None:
    header(
        "Signal",
        "Found",
        "Decay over truth",
        "Frequency's error",
        "Coverage, of both",
        "Other modes",
    )
    for sensors in (1, 3, 16, 64):
        for noise in (0.1, 0.5):
            cells = scored(partial(three, sensors, noise), HERTZ, DECAYS)
            row([f"Three driven modes, {sensors} × {noise:.0%} noise", *cells])
    single = {
        "A ring-down in 10% noise": (5.0, 1.0, {"steps": 1000, "channels": 1, "noise": 0.1}),
        "200 trials of 30 steps": (
            10.0,
            5.0,
            {"steps": 30, "trials": 200, "drive": 1, "noise": 0.5},
        ),
        "200 samples a cycle": (
            0.5,
            0.3,
            {"steps": 20_000, "channels": 1, "drive": 1, "noise": 0.5},
        ),
    }
    for title, (hertz, decay, settings) in single.items():
        cells = scored(partial(one, hertz, decay, settings), np.array([hertz]), np.array([decay]))
        row([title, *cells])
    header("Draws with a mode", "1 channel", "4", "32")
    for title, make in NOISES.items():
        shares = []
        for channels in (1, 4, 32):
            found = [
                koopcore.modes(make(np.random.default_rng(seed), channels)) for seed in range(100)
            ]
            least = 0 if "oscillating" in title else -1
            shares.append(np.mean([np.any(own.frequencies > least) for own in found]))
        row([title, *(f"{share:.0%}" for share in shares)])


if __name__ == "__main__":
    main()
