"""Three attractors for decisions whose average responses are the same (Ostrow et al. 2023)."""

from collections.abc import Iterator

import numpy as np

from koopcore._runtime._resources import require_memory
from koopcore._settings import Setting, check_all, table
from koopcore._system import System
from koopcore.simulate._common import NOISE, SEED, observed
from koopcore.typing import Floats

ATTRACTORS = ("bistable", "line", "point")
_INPUTS = {"left": -0.1, "right": 0.1}
_DT = 0.01
_SPREAD = 0.05  # of the noise that is added to the derivative
_LINE_VECTORS = np.array([[1.0, np.sqrt(0.5)], [0.0, np.sqrt(0.5)]])  # 45° apart

# fmt: off
DECISION_SETTINGS = table(
    Setting("systems", "Systems of each kind", int, 8,
            "Each has its own parameters and its own noise.", low=1, high=1000),
    Setting("trials", "Trials of each condition", int, 20,
            "There are two conditions, with opposite inputs.", low=2, high=10_000),
    Setting("steps", "Steps", int, 500, "The length of a trial, in Euler steps of 0.01 s.",
            low=20, high=1_000_000),
    NOISE,
    SEED,
)
# fmt: on


def decision_attractors(
    *, systems: int = 8, trials: int = 20, steps: int = 500, noise: float = 0.0, seed: int = 0
) -> list[System]:
    """Bistable, line and point attractors in two dimensions, grouped by kind.

    The line and the point attractor of each set get the input that steers each condition's
    average onto the bistable one's, so the three differ only in what varies from trial to trial.
    """
    given = {"systems": systems, "trials": trials, "steps": steps, "noise": noise, "seed": seed}
    check_all(DECISION_SETTINGS, given)
    require_memory(96 * (systems + 2) * trials * steps, "The simulation", "Lower systems or steps.")
    sets = list(matched_sets(int(systems), int(trials), int(steps), noise, int(seed)))
    return [system for kind in zip(*sets, strict=True) for system in kind]


def matched_sets(
    count: int, trials: int, steps: int, noise: float, seed: int
) -> Iterator[list[System]]:
    """One system of each kind at a time, made when it is asked for. The set is their subject."""
    require_memory(320 * trials * steps, "The simulation", "Lower the trials or the steps.")
    conditions = np.repeat(list(_INPUTS), trials).tolist()
    for number, rng in enumerate(np.random.default_rng(seed).spawn(count), 1):
        yield [
            System(
                list(observed(states.reshape(-1, steps, 2), noise, rng)),
                1 / _DT,
                f"{kind} {number}",
                kind,
                f"set {number}",
                channels="xy",
                conditions=conditions,
            )
            for kind, states in zip(ATTRACTORS, _states(trials, steps, rng), strict=True)
        ]


def _states(trials: int, steps: int, rng: np.random.Generator) -> Iterator[Floats]:
    """(conditions, trials, steps, 2) for each kind."""
    a, b, c, line, slow, fast = rng.uniform([-5, 4, -4, -3, -5, -9], [-4, 5, -3, -2, -4, -8])
    shape = (len(_INPUTS), trials, steps, 2)

    pushes = _SPREAD * rng.standard_normal(shape)
    pushes += np.reshape(list(_INPUTS.values()), (-1, 1, 1, 1))
    bistable = np.stack([_double_well(a, b, pushes[..., 0]), _leak(c, pushes[..., 1])], axis=-1)
    yield bistable

    # By superposition, an input that all trials share moves their average and nothing else.
    average = bistable.mean(axis=1, keepdims=True)
    for values, vectors in (((0.0, line), _LINE_VECTORS), ((slow, fast), np.eye(2))):
        pushes = _SPREAD * rng.standard_normal(shape) @ np.linalg.inv(vectors).T
        modes = [_leak(value, pushes[..., i]) for i, value in enumerate(values)]
        free = np.stack(modes, axis=-1) @ vectors.T
        free += average - free.mean(axis=1, keepdims=True)
        yield free


def _leak(rate: float, pushes: Floats) -> Floats:
    """Euler steps of ẋ = rate · x + push from 0, along the last axis."""
    from scipy.signal import lfilter

    return np.asarray(lfilter([0.0, _DT], [1.0, -1.0 - _DT * rate], pushes))


def _double_well(a: float, b: float, pushes: Floats) -> Floats:
    """Euler steps of ẋ = ax³ + bx + push from 0, along the last axis."""
    kicks = _DT * np.ascontiguousarray(np.moveaxis(pushes, -1, 0))
    states = np.zeros(kicks.shape)
    for x, kick, following in zip(states, kicks, states[1:], strict=False):
        np.add(x * (1 + _DT * b + _DT * a * x * x), kick, out=following)
    return np.moveaxis(states, 0, -1)
