"""One small recording, to be saved in each of the labs' formats and read back."""

import numpy as np
from reference import coloured

import koopcore

X = coloured(0, 1000, 3)
X = 40 * X / np.abs(X).max()
NAMES = ["Fz", "Cz", "Pz"]


def one(path, **corrections):
    [system] = koopcore.load(path, **corrections)
    return system


def distance(first, second, **settings):
    return koopcore.compare([first, second], **settings).distances[0, 1]
