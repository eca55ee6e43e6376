"""Methods side by side: their scores and times, and their scores under added noise."""

import contextlib
import copy
import time
from collections.abc import Sequence
from typing import Any

import numpy as np

from koopcore._errors import KoopscopeError, Notice
from koopcore._methods import METHODS, applicable, defaults
from koopcore._plan import plan
from koopcore._prepare import AS_MENDED
from koopcore._result import Table
from koopcore._runtime._cache import NO_CACHE
from koopcore._runtime._resources import require_memory
from koopcore._settings import SETTINGS
from koopcore.evidence import mended
from koopcore.simulate import observed
from koopcore.tuning._axes import word
from koopcore.tuning._batch import Batch, Point, summary
from koopcore.tuning._pool import split
from koopcore.tuning._scorer import Scorer
from koopcore.typing import Progress, Record, Settings

BASELINE = "power-spectrum"
NOISE_LEVELS = (0.0, 0.1, 0.25, 0.5, 1.0, 2.0)


def method_settings(scorer: Scorer, chosen: Settings) -> dict[str, dict[str, Any]]:
    """The scorer's own method as it stands, and the others with as much of that as suits them.

    All have the same preparation and frames of one length. The others keep the choices that make
    them what they are, and their own default for whatever `chosen` leaves at the scorer's.
    """
    start = {name: chosen.get(name, value) for name, value in scorer.start.items()}
    usual = defaults(start["method"])
    own = {name for entry in METHODS.values() for name in entry.defaults if SETTINGS[name].choices}
    frame = start.get("window") or start["delays"]
    shared = {n: v for n, v in split(chosen)[1].items() if n not in own and v != usual[n]}
    shared |= {n: v for n, v in split(start)[1].items() if SETTINGS[n].stage == "prepare"}
    shared |= {"window": frame, "delays": frame}
    settings = {}
    for method in METHODS:
        settings[method] = {"method": method} | shared
        with contextlib.suppress(KoopscopeError):  # its cell will say so
            settings[method] = plan(scorer.systems, settings[method], scorer.cache).settings
    return settings | {start["method"]: start}


class _Methods(Batch):
    def __init__(self, scorer: Scorer, chosen: Settings, points: Sequence[Point]) -> None:
        super().__init__(scorer, points)
        self._settings = method_settings(scorer, chosen)
        self._uncached = copy.copy(scorer)
        self._uncached.cache = NO_CACHE

    def settings(self, point: Point) -> dict[str, Any]:
        return self._settings[point[0]]

    def described(self, method: str) -> str:
        """The method's frame and rank, and every setting that is not its default."""
        settings, usual = self._settings[method], defaults(method)
        return ", ".join(
            f"{name.replace('_', ' ')} {word(settings[name])}"
            for name in applicable(method, usual | settings)
            if name in settings
            and (name in ("window", "delays", "rank") or settings[name] != usual[name])
        )

    @property
    def warnings(self) -> list[Notice]:
        """One for each method that fails or loses systems, and what all of them left out."""
        problems = {point[0]: cell.problem for point, cell in self.cells.items() if cell.problem}
        own = [Notice(f"{METHODS[name].title}: {why}", "lost") for name, why in problems.items()]
        return own + self.scorer.warnings

    def _seconds(self, point: Point, planned: set[str]) -> float:
        return self._uncached.seconds(self.settings(point), planned)


class SideBySide(_Methods):
    """Every method, the baseline first and then the quickest. A record holds the `seconds`."""

    title = "Methods side by side"
    prose = (
        "Each method was run once on the same prepared data, without a cache, with the settings in "
        "the table and its own defaults elsewhere."
    )

    def __init__(self, scorer: Scorer, chosen: Settings) -> None:
        super().__init__(scorer, chosen, [(method,) for method in METHODS])
        self.points.sort(key=lambda point: (point != (BASELINE,), self._seconds(point, set())))

    @property
    def sentence(self) -> str:
        objective, scores = self.scorer.objective, self.whole
        if not scores:
            return "Does any method beat the plain power spectrum on these data?"
        best, score = next(iter(scores.items()))
        if len(scores) == 1:
            return f"{_name(best)} has a {objective.noun} of {objective.text(score)}."
        so_far, plain = " so far" if self.waiting else "", scores.get((BASELINE,))
        if plain == score:
            return (
                f"No method{so_far} beats the plain power spectrum, whose {objective.noun} is "
                f"{objective.text(score)}."
            )
        against = f", against {objective.text(plain or 0)} for the plain power spectrum"
        return (
            f"{_name(best)} has the highest {objective.noun}{so_far}: {objective.text(score)}"
            f"{'' if plain is None else against}."
        )

    def time(self, point: Point) -> float | None:
        return float(self.records[point]["seconds"]) if point in self.records else None

    @property
    def table(self) -> Table:
        cells = sorted(self.cells.values(), key=lambda c: (c.score is None, -(c.score or 0.0)))
        return {
            "Method": [METHODS[cell.values[0]].title for cell in cells],
            "Settings": [self.described(cell.values[0]) for cell in cells],
            self.scorer.objective.title: [cell.score for cell in cells],
            "Systems lost": [None if cell.score is None else cell.lost for cell in cells],
            "Seconds": [self.time(cell.values) for cell in cells],
        }

    def _compute(self, point: Point, progress: Progress | None) -> Record:
        warm_up = copy.copy(self._uncached)  # or the first method would be timed for imports
        warm_up.systems = warm_up.systems[:2]
        with contextlib.suppress(KoopscopeError):
            warm_up.compare(self.settings(point))
        start = time.perf_counter()
        measure = self._uncached.measure(self.settings(point), progress)
        return summary(measure) | {"seconds": np.array(time.perf_counter() - start)}


class NoiseCurve(_Methods):
    """A point is (method, level). Every method sees the same noise, scaled to each level."""

    title = "Added noise"

    def __init__(self, scorer: Scorer, chosen: Settings, methods: Sequence[str]) -> None:
        self.methods = list(dict.fromkeys([*methods, BASELINE]))
        points = [(method, level) for level in NOISE_LEVELS for method in self.methods]
        super().__init__(scorer, chosen, points)
        self._noisy = 0.0, scorer

    @property
    def sentence(self) -> str:
        objective, scores = self.scorer.objective, self.whole
        levels = [
            level
            for level in NOISE_LEVELS[1:-1]
            if all((method, level) in self.cells for method in self.methods)
        ]
        found = [(p, score) for p, score in scores.items() if levels and p[1] == levels[-1]]
        if not found:
            return "How much measurement noise can each method bear?"
        (best, score), level = found[0], levels[-1]
        ties = sum(other == score for _, other in found) - 1
        shared = f", level with {ties} more" if ties else ""
        clean = scores.get((best[0], 0.0))
        before = "" if clean is None else f" ({objective.text(clean)} without the noise)"
        return (
            f"With noise of {level:.0%} of the signal's size added, {_name(best)} has the highest "
            f"{objective.noun}{shared}: {objective.text(score)}{before}."
        )

    @property
    def details(self) -> list[str]:
        named = [(METHODS[method].title, self.described(method)) for method in self.methods]
        return [f"{title}: {settings or 'its defaults'}." for title, settings in named]

    def curve(self, method: str) -> list[float | None]:
        cells = (self.cells.get((method, level)) for level in NOISE_LEVELS)
        return [cell.score if cell else None for cell in cells]

    @property
    def table(self) -> Table:
        curves = {METHODS[method].title: self.curve(method) for method in self.methods}
        return {"Noise": list(NOISE_LEVELS), **curves}

    @property
    def prose(self) -> str:
        return (
            "White Gaussian noise, in proportion to each channel's standard deviation, was added "
            f"before preparation, and each method scored by its {self.scorer.objective.noun}."
        )

    def _seconds(self, point: Point, planned: set[str]) -> float:
        scorer = self._uncached if point[1] else self.scorer
        return scorer.seconds(self.settings(point), planned)

    def _compute(self, point: Point, progress: Progress | None) -> Record:
        if point[1] != self._noisy[0]:
            self._noisy = point[1], self._with_noise(point[1])
        settings = self.settings(point) | (AS_MENDED if point[1] else {})
        measure = self._noisy[1].measure(settings, progress)
        if self.waiting == [point]:
            self._noisy = 0.0, self.scorer  # lets go of the copy
        return summary(measure)

    def _with_noise(self, level: float) -> Scorer:
        scorer, rng = self.scorer, np.random.default_rng(0)
        size = sum(system.samples.size for system in scorer.systems)
        require_memory(24 * size, "A noisy copy of the data", "Use fewer or shorter recordings.")
        systems = []
        for system in (mended(system, scorer.start) for system in scorer.systems):
            noisy = observed(system.samples.astype(np.float64), level, rng)
            trials = np.split(noisy, np.cumsum(system.lengths[:-1], dtype=np.intp))
            systems.append(system.with_trials(trials))
        return Scorer(systems, scorer.name, scorer.start | AS_MENDED, scorer.cache)


def _name(point: Point) -> str:
    return f"“{METHODS[point[0]].title}”"
