"""The lesson on tuning: labels that mean nothing, and the best of many settings."""

import functools
from dataclasses import dataclass

import numpy as np

from koopcore.simulate import linear
from koopcore.typing import Floats
from koopui.lessons.common import Reading, Slider, compared, sliders

_GRID = [(window, rank) for rank in (2, 4, 6, 8) for window in (8, 12, 16, 24, 32)]
_POOL, _FRESH = 30, 10
_STUDIES = 500

# fmt: off
TUNING = sliders(
    Slider("tried", "Settings tried", int, 12,
           "Pairs of window and rank, of which the best is kept.", low=1, high=len(_GRID)),
    Slider("recordings", "Recordings in the study", int, 10,
           "All come from one system, and a coin gives each its label.",
           low=6, high=_POOL - _FRESH, step=2),
)
# fmt: on


@dataclass(frozen=True)
class Fooled:
    settings: list[tuple[int, int]]
    """The window and rank of each setting tried."""
    scores: Floats
    """The accuracy under each in a typical study: one whose best is nearest to the mean."""
    tuned: Floats
    """The best accuracy among the first 1, 2, ... settings, averaged over studies."""
    fresh: Floats
    """The accuracy of that best setting on recordings that played no part in choosing it."""
    readings: tuple[Reading, ...]


def tuning(tried: int, recordings: int) -> Fooled:
    """Many studies, each of which draws recordings from one pool and labels them by coin."""
    rng = np.random.default_rng(0)
    drawn = rng.permuted(np.tile(np.arange(_POOL), (_STUDIES, 1)), axis=1)[:, : recordings + _FRESH]
    labels = rng.integers(2, size=drawn.shape)
    hits = []
    for setting in _GRID[:tried]:
        candidates = _distances(*setting)[drawn[:, :, None], drawn[:, None, :recordings]]
        hits.append(np.take_along_axis(labels, candidates.argmin(axis=2), axis=1) == labels)
    own, fresh = (part.mean(axis=2) for part in np.split(np.array(hits), [recordings], axis=2))
    best = np.array([own[: count + 1].argmax(axis=0) for count in range(tried)])
    tuned, kept = (np.take_along_axis(part, best, axis=0).mean(axis=1) for part in (own, fresh))
    typical = np.abs(own.max(axis=0) - tuned[-1]).argmin()
    readings = (
        Reading(f"Best score, mean of {_STUDIES} studies", tuned[-1], 0.5, "{:.0%}"),
        Reading("Those settings on new data", kept[-1], 0.5, "{:.0%}"),
    )
    return Fooled(_GRID[:tried], own[:, typical], tuned, kept, readings)


@functools.cache
def _distances(window: int, rank: int) -> Floats:
    """Labels play no part in these. No recording is its own neighbour."""
    distances = compared(_pool(), 1, window=window, rank=rank).distances
    return distances + np.diag(np.full(_POOL, np.inf))


@functools.cache
def _pool() -> list[Floats]:
    return linear([0.8 + 0.4j], steps=150, trials=_POOL, channels=1, drive=1, noise=1).trials
