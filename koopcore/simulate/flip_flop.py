"""The 3-bit flip-flop task (Sussillo and Barak 2013), and recurrent networks run from weights.

Training needs torch. Running a trained network needs only this.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.signal import lfilter
from scipy.special import expit

from koopcore.typing import Floats

FILE = "flip_flop.npz"
BITS = 3
STEPS = 125
CRITERION = 0.001
"""A network is kept if its mean squared error falls below this."""
ARCHITECTURES = ("RNN", "LSTM", "GRU")
FLIP_FLOP, FADING, UNTRAINED = TASKS = ("flip-flop", "fading", "untrained")
WEIGHTS = ("weight_ih", "weight_hh", "bias_ih", "bias_hh", "weight_out", "bias_out")

Weights = Mapping[str, NDArray[Any]]

_PULSE_CHANCE = 0.05
_FADE = 0.8


def group(architecture: str, task: str) -> str:
    return architecture if task == FLIP_FLOP else f"{architecture} {task}"


def pulses(rng: np.random.Generator, trials: int, steps: int = STEPS) -> Floats:
    """(trials, steps, 3) of rare pulses of ±1. The first step sets every bit."""
    draws = rng.random((trials, steps, BITS, 2))
    present = draws[..., 0] < _PULSE_CHANCE
    present[:, 0] = True
    return np.where(draws[..., 1] < 0.5, -1.0, 1.0) * present


def targets(inputs: Floats, task: str = FLIP_FLOP) -> Floats:
    """Each channel's last pulse; in the fading task, a trace of its pulses that dies away."""
    if task == FADING:
        return np.asarray(lfilter([1.0], [1.0, -_FADE], inputs, axis=1))
    times = np.arange(inputs.shape[1])[:, None] * (inputs != 0)
    return np.take_along_axis(inputs, np.maximum.accumulate(times, axis=1), axis=1)


def hidden_states(architecture: str, weights: Weights, inputs: Floats) -> Floats:
    """(trials, steps, units) from a state of zeros, by the equations of torch's cells."""
    w_in, w_back, b_in, b_back = (weights[name].astype(np.float64) for name in WEIGHTS[:4])
    states = np.empty((*inputs.shape[:2], w_back.shape[1]))
    h = c = np.zeros_like(states[:, 0])
    for step in range(inputs.shape[1]):
        drive, back = inputs[:, step] @ w_in.T + b_in, h @ w_back.T + b_back
        if architecture == "RNN":
            h = np.tanh(drive + back)
        elif architecture == "LSTM":
            write, keep, new, show = _gates(drive + back, 4)
            c = expit(keep) * c + expit(write) * np.tanh(new)
            h = expit(show) * np.tanh(c)
        else:
            reset, keep, _ = _gates(expit(drive + back), 3)
            new = np.tanh(_gates(drive, 3)[2] + reset * _gates(back, 3)[2])
            h = keep * h + (1 - keep) * new
        states[:, step] = h
    return states


def outputs(weights: Weights, states: Floats) -> Floats:
    return np.asarray(states @ weights["weight_out"].T + weights["bias_out"])


def _gates(values: Floats, count: int) -> Floats:
    return values.reshape(len(values), count, -1).swapaxes(0, 1)
