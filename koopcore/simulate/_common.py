"""Settings and steps that simulators share."""

import numpy as np

from koopcore._errors import ResourceError
from koopcore._runtime._resources import require_memory
from koopcore._settings import Setting
from koopcore.typing import Floats

NOISE = Setting(
    "noise",
    "Observation noise",
    float,
    0.0,
    "The standard deviation of added white noise, as a share of each channel's own.",
    low=0,
    high=100,
    slider=1,
)
SEED = Setting("seed", "Seed", int, 0, "The same seed gives the same data.", low=0, high=2**32)
TRIALS = Setting("trials", "Trials", int, 1, "Trials of each system.", low=1, high=1000)

_MOST_NUMBERS = 50_000_000
_MOST_SYSTEMS = 5000


def observed(samples: Floats, noise: float, rng: np.random.Generator) -> Floats:
    """(..., time, channels) samples with observation noise."""
    if not noise:
        return samples
    spread = samples.reshape(-1, samples.shape[-1]).std(axis=0)
    return np.asarray(samples + noise * spread * rng.standard_normal(samples.shape))


def require_modest(systems: int, numbers_each: float, remedy: str) -> None:
    """Refuse a set that would not fit in memory, or would take minutes to make."""
    numbers = systems * numbers_each
    require_memory(8 * numbers, "The simulation", remedy)
    if numbers > _MOST_NUMBERS or systems > _MOST_SYSTEMS:
        raise ResourceError(
            f"The simulation would make {numbers:,.0f} numbers in {systems:,} systems; the limits "
            f"are {_MOST_NUMBERS:,} and {_MOST_SYSTEMS:,}. {remedy}"
        )
