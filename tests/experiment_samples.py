"""What the tests of events, labels, spikes and passed objects share."""

import warnings

import numpy as np
import pandas as pd

import koopcore as kc

RATE = 100.0


def noise(*shape, seed=0):
    return np.random.default_rng(seed).normal(size=shape)


def load(path, **corrections):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        systems = kc.load(path, **corrections)
    return systems, " ".join(str(own.message) for own in caught)


def recording(steps=2000, seed=0):
    frame = pd.DataFrame(noise(steps, 2, seed=seed), columns=["C3", "C4"])
    frame.insert(0, "time (s)", np.arange(steps) / RATE)
    return frame
