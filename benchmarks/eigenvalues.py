"""How near each method's eigenvalues lie to the truth, and what else moves its distance."""

from collections.abc import Sequence
from typing import Any

import numpy as np

import koopcore
from benchmarks.harness import header, row
from koopcore.typing import Floats

RATE, DRAWS = 100.0, 20
HERTZ, DECAYS = np.array([4.0, 11.0, 23.0]), np.array([2.0, 5.0, 10.0])
METHODS = ("koopstd-predictive", "koopstd-weighted")


def driven(hertz: Floats, sensors: int, noise: float, seed: int) -> Floats:
    """A minute of three noise-driven modes."""
    eigenvalues = np.exp((2j * np.pi * hertz - DECAYS) / RATE).tolist()
    system = koopcore.simulate.linear(
        eigenvalues, steps=6000, channels=sensors, drive=1, noise=noise, seed=seed
    )
    return system.trials[0]


def errors(recordings: Sequence[Floats], **settings: Any) -> str:
    """Of the fitted mode nearest to each true one: median decay over truth; frequency's error."""
    found = []
    for samples in recordings:
        own = koopcore.spectrum(koopcore.System(samples, RATE), **settings)
        poles = 2j * np.pi * own.frequencies - own.decay_rates
        found.append(poles[np.abs(poles[:, None] - (2j * np.pi * HERTZ - DECAYS)).argmin(axis=0)])
    decays = np.median(-np.real(found) / DECAYS, axis=0)
    hertz = np.median(np.abs(np.imag(found) / (2 * np.pi * HERTZ) - 1), axis=0)
    return f"{', '.join(f'{ratio:.2f}' for ratio in decays)}; {hertz.max():.1%}"


def moved(method: str, sensors: int, seed: int) -> Floats:
    """The distance to three spoiled copies, over that to a copy with 10 Hz moved to 12."""
    clean, other = (driven(np.array([4, hertz, 23.0]), sensors, 0.3, seed) for hertz in (10, 12))
    spike, first, spread = clean.copy(), clean.copy(), clean.std(axis=0)
    spike[len(clean) // 3] += 50 * spread
    first[0] += 200 * spread
    noisy = clean + 0.7 * spread * np.random.default_rng(seed).standard_normal(clean.shape)
    found = koopcore.compare([clean], method, against=[other, spike, first, noisy]).distances[0]
    return np.asarray(found[1:] / found[0])


def main() -> None:
    header("Sensors", "Noise", "Rank 6", "Rank 24", "Weighted, rank 6", "Weighted, rank 24")
    for sensors in (1, 3, 16, 64):
        for noise in (0.0, 0.5):
            recordings = [driven(HERTZ, sensors, noise, seed) for seed in range(DRAWS)]
            cells = [errors(recordings, method=m, rank=rank) for m in METHODS for rank in (6, 24)]
            row([str(sensors), f"{noise:.0%}", *cells])
    print()
    header("Method", "Sensors", "One sample of 50 SD", "A first step of 200 SD", "70% more noise")
    for method in METHODS:
        for sensors in (1, 6):
            ratios = np.array([moved(method, sensors, seed) for seed in range(DRAWS)]).T
            cells = [f"{np.median(own):.2f} ({own.max():.2f})" for own in ratios]
            row([f"`{method}`", str(sensors), *cells])


if __name__ == "__main__":
    main()
