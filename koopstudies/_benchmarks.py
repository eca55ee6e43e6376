"""What the studies of Guilhot et al. (2024) share: the metrics, and the Lorenz attractors."""

from dataclasses import replace
from typing import Any

import numpy as np

from koopcore import METHODS, Setting
from koopcore.typing import Floats, Settings
from koopstudies._metrics import settings_for
from koopstudies._outcome import NOT_REPRODUCED, REPRODUCED, UNDECIDED, Verdict
from koopstudies._study import OWN_METHODS, WEIGHTED, Context

TITLES = {"dsa": "DSA"} | {
    method: METHODS[method].title
    for method in ("cka", "procrustes", "koopstd", WEIGHTED, *OWN_METHODS)
}
"""The source's three metrics, then those that it did not run."""
PUBLISHED_METRICS = ("dsa", "cka", "procrustes")
LEVEL = 0.05
STEPS = 200
DT = 0.01
TUNING = (
    "No metric was tuned here. Unless you change them, DSA has the source's delays, and the "
    "other methods have Koopscope's defaults."
)

# fmt: off
DELAYS = Setting("delays", "DSA delays", int, 33, "Delayed copies in a frame.", low=1, high=1000)
INTERVAL = Setting("delay_interval", "DSA delay interval", int, 6,
                   "Steps between one delayed copy and the next.", low=1, high=1000)
RANK = Setting("rank", "DSA rank", int, 50, "The size of the operators that are aligned.",
               low=1, high=100)
KOOPSTD = (
    Setting("window", "KoopSTD window", int, 16, "Steps in a frame.", low=1, high=1000),
    Setting("koopstd_rank", "KoopSTD rank", int, None,
            "Modes that are compared. By default 10 for Algorithm 1, and 24 weighted.",
            low=1, high=200),
)
TRIALS = Setting("trials", "Trials", int, 200, "Trials of each attractor.", low=4, high=2000)
# fmt: on


def method_settings(method: str, settings: Settings) -> dict[str, Any]:
    """What `compare` takes for `method`, from a study's settings."""
    wanted = {name: settings[name] for name in ("delays", "delay_interval", "window")}
    rank = settings["rank" if method == "dsa" else "koopstd_rank"]
    return settings_for(method, wanted | ({"rank": rank} if rank else {}))


def describe(settings: Settings) -> str:
    return (
        f"DSA has {settings['delays']} delays at interval {settings['delay_interval']} and rank "
        f"{settings['rank']}; KoopSTD has a window of {settings['window']}."
    )


def during(context: Context, stage: str, done: int, total: int) -> Context:
    """For one of many small comparisons: its progress is shown as that of the whole stage."""
    return replace(context, progress=lambda *_: context.progress(stage, done, total))


def verdict(holds: bool, as_published: bool) -> Verdict:
    """A run that differs from the source's cannot refute it."""
    return REPRODUCED if holds else NOT_REPRODUCED if as_published else UNDECIDED


def attractor(rho: float, trials: int, random: np.random.Generator) -> Floats:
    """(trials, STEPS, 3) by Euler steps from starts in [0, 1)³, each trial scaled to [0, 1]."""
    states = np.empty((STEPS, 3, trials))
    states[0] = random.random((3, trials))
    for step in range(1, STEPS):
        x, y, z = states[step - 1]
        slope = np.array([10 * (y - x), x * (rho - z) - y, x * y - 8 / 3 * z])
        states[step] = states[step - 1] + DT * slope
    states -= states.min(axis=(0, 1))
    return np.asarray(states / states.max(axis=(0, 1))).transpose(2, 0, 1)
