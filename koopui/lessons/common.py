"""What the lessons share: their sliders, their readings, and exact spectra to check against."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from koopcore import (
    DEFAULT_METHOD,
    Atoms,
    Comparison,
    Setting,
    Spectrum,
    System,
    compare,
    transport_plan,
)
from koopcore.typing import Floats

BY_POWER = "koopstd-weighted"
"""Its weight for a steady tone is the tone's share of the power, which a lesson can state."""


@dataclass(frozen=True)
class Slider(Setting):
    step: float = 1


def sliders(*declared: Slider) -> dict[str, Slider]:
    return {slider.name: slider for slider in declared}


@dataclass(frozen=True)
class Reading:
    """An estimate beside the true answer."""

    label: str
    estimate: float
    true: float
    form: str
    """A template for either number."""


def compared(
    samples: Sequence[Floats], rate: float, method: str = DEFAULT_METHOD, **settings: Any
) -> Comparison:
    """Without the cache, which a slider would only fill with fits that take a millisecond."""
    return compare([System(own, rate) for own in samples], method, cache=False, **settings)


def fitted(samples: Floats, rate: float, **settings: Any) -> Spectrum:
    return compared([samples], rate, **settings).spectra[0]


def tones(frequencies: Sequence[float], powers: Sequence[float], rate: float) -> Atoms:
    """The exact spectrum of a sum of sinusoids: each one's pair of eigenvalues shares its power."""
    upper = np.exp(2j * np.pi * np.asarray(frequencies) / rate)
    return Atoms(np.r_[upper, upper.conj()], np.tile(powers, 2) / (2 * np.sum(powers)))


def exact_distance(first: Atoms, second: Atoms) -> float:
    costs = np.abs(first.points[:, None] - second.points)
    return float(np.sum(transport_plan(first, second, 1.0) * costs))


def white(shape: tuple[int, ...], seed: int = 0) -> Floats:
    """The same noise at every position of a slider, so that only the slider changes the picture."""
    return np.random.default_rng(seed).standard_normal(shape)
