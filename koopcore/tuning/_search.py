"""The coarse-to-fine search of Guilhot et al. (2024), for any objective of a few settings."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from koopcore._errors import DataError, SettingsError
from koopcore.typing import Progress

POINTS = 10
NARROWINGS = 2

Point = tuple[float, ...]
Scores = Mapping[Point, float | None]
"""Higher is better. None marks a point that cannot be scored."""


@dataclass(frozen=True)
class Span:
    """The range of one setting. Its `high` may be a function of the earlier ones' values."""

    low: float
    high: float | Callable[[float], float]
    whole: bool = True


@dataclass(frozen=True)
class Search:
    best: Point
    scores: dict[Point, float | None]
    """Every point that was tried, in order."""
    rounds: list[list[Point]]
    """Each round's grid, with the points that an earlier round had already scored."""


def coarse_to_fine(
    objective: Callable[..., float | None],
    spans: Sequence[Span],
    *,
    points: int = POINTS,
    narrowings: int = NARROWINGS,
    progress: Progress | None = None,
) -> Search:
    """Maximise `objective(first, ...)`, calling it once for each point.

    Each round tries `points` evenly spaced values of each setting. The next round's range for a
    setting lies between its two best values so far. Of equal scores, the earlier wins.
    """
    scores: dict[Point, float | None] = {}
    while True:
        rounds = plan_rounds(scores, spans, points, narrowings)
        waiting = [point for point in rounds[-1] if point not in scores]
        if not waiting:
            break
        for done, point in enumerate(waiting, 1):
            score = objective(*point)
            scores[point] = None if score is None or math.isnan(score) else float(score)
            if progress:
                progress(f"Search round {len(rounds)}", done, len(waiting))
    if not (ranked := _ranked(scores, list(scores))):
        raise DataError("No setting in the search's range could be scored. Try a lower range.")
    return Search(ranked[0], scores, rounds)


def plan_rounds(
    scores: Scores, spans: Sequence[Span], points: int = POINTS, narrowings: int = NARROWINGS
) -> list[list[Point]]:
    """The rounds that `scores` decide. The search is over when all of the last one is scored."""
    if not spans or callable(spans[0].high) or points < 2:
        raise SettingsError(
            "A search takes at least one range, the first with fixed ends, and at least two points."
        )
    bounds = [(span.low, math.inf) for span in spans]
    rounds: list[list[Point]] = []
    while True:
        grid: list[Point] = [()]
        for span, (low, high) in zip(spans, bounds, strict=True):
            grid = [(*at, value) for at in grid for value in _values(span, at, low, high, points)]
        rounds.append(grid)
        if len(rounds) > narrowings or any(point not in scores for point in grid):
            return rounds
        if not (ranked := _ranked(scores, [point for tried in rounds for point in tried])):
            return rounds
        two_best = [list(dict.fromkeys(values))[:2] for values in zip(*ranked, strict=True)]
        bounds = [(min(values), max(values)) for values in two_best]


def _values(span: Span, earlier: Point, low: float, high: float, points: int) -> list[float]:
    end = span.high(*earlier) if callable(span.high) else span.high
    high = min(high, math.floor(end) if span.whole else end)
    if high < span.low:
        return []
    values = np.linspace(min(low, high), high, points).tolist()
    return list(dict.fromkeys(round(v) if span.whole else float(f"{v:.6g}") for v in values))


def _ranked(scores: Scores, tried: Sequence[Point]) -> list[Point]:
    known = {point: score for point in tried if (score := scores[point]) is not None}
    return sorted(known, key=lambda point: -known[point])
