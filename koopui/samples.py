"""The datasets that are there from the start."""

import functools
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

import koopcore
from koopcore import System
from koopcore.simulate import SIMULATORS
from koopui.paths import SAMPLES

_EXERCISES = {
    "PEN": "pendulum",
    "ABD": "abduction",
    "FEL": "forward elevation",
    "IR": "internal rotation",
    "ER": "external rotation",
    "TRAP": "trapezius extension",
    "ROW": "upright row",
}


@dataclass(frozen=True)
class Sample:
    title: str
    description: str
    make: Callable[[], list[System]]


@functools.cache
def _watch() -> list[System]:
    systems = []
    for system in koopcore.load(SAMPLES / "watch_exercises.npz"):
        exercise, side = _EXERCISES[str(system.group)], system.labels["side"]
        systems.append(system.replace(name=f"{exercise} {system.subject} {side}", group=exercise))
    return sorted(systems, key=lambda system: system.name)


def _simulated(name: str, **settings: Any) -> Sample:
    simulator = SIMULATORS[name]
    make = functools.cache(functools.partial(simulator.run, **settings))
    return Sample(simulator.title, simulator.summary, make)


SAMPLE_SETS = {
    "watch": Sample(
        "Smartwatch exercises",
        "Real wrist motion of 10 people doing 7 shoulder exercises (Burns et al. 2018).",
        _watch,
    ),
    "lorenz": _simulated("lorenz"),
    "linear": _simulated("linear"),
    "bifurcation": replace(
        _simulated("duffing", gamma=np.linspace(0.2, 0.36, 9)),
        title="A bifurcation",
        description="A ball in two wells, driven ever harder (Duffing). Past γ = 0.3 it starts to "
        "hop between them.",
    ),
}
