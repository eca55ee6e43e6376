"""The four decision tasks of Guilhot et al. (2024), and their weighted accuracy."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

TASKS = ("Pro", "Anti", "Delay", "DelayAnti")
MASTER = "DelayAnti"
INPUTS = 3 + len(TASKS)
"""Fixation, two stimuli, and a one-hot rule."""
OUTPUTS = 3
"""Fixate, choice 1, choice 2."""

_CONTRAST = (0.05, 0.25)
_NOISE = 0.1


@dataclass(frozen=True)
class Trials:
    """A batch, with time first."""

    inputs: NDArray[np.float32]
    """(time, trials, INPUTS)"""
    targets: NDArray[np.int64]
    """(time, trials): the output that should be largest."""
    mask: NDArray[np.float32]
    """(time,): each step's weight in the loss and the accuracy."""


def trials(
    task: str, count: int, steps: int, random: np.random.Generator, *, test: bool = False
) -> Trials:
    """`count` trials whose stimulus lasts `steps`; the other periods keep their published share.

    At 200 steps the response lasts 25, and the delay 25, 50 or 75 in training and 100 in a test.
    """
    response = steps // 8
    delay = response * (4 if test else int(random.integers(1, 4))) if "Delay" in task else 0
    go = steps + delay

    contrast = random.uniform(*_CONTRAST, count) * random.choice([-1, 1], count)
    stimuli = 0.5 + np.outer(contrast, [1, -1]) + random.normal(0, _NOISE, (steps, count, 2))
    inputs = np.zeros((go + response, count, INPUTS), np.float32)
    inputs[:go, :, 0] = 1
    inputs[:steps, :, 1:3] = stimuli
    inputs[:, :, 3 + TASKS.index(task)] = 1

    means = stimuli.mean(axis=0)
    targets = np.zeros((go + response, count), np.int64)
    targets[go:] = 1 + (means.argmin(axis=1) if "Anti" in task else means.argmax(axis=1))
    mask = np.concatenate([np.ones(go), np.linspace(1, 5, response)]).astype(np.float32)
    return Trials(inputs, targets, mask)


def weighted_accuracy(outputs: NDArray[np.float32], batch: Trials) -> float:
    """The share of steps at which the right output is largest, weighted by the mask."""
    right = outputs.argmax(axis=-1) == batch.targets
    return float(np.average(right.mean(axis=1), weights=batch.mask))
