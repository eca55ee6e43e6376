"""What methods share when they are compared, and their scores under added noise."""

import contextlib
import copy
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
from koopcore.tuning._axes import Point, word
from koopcore.tuning._batch import Batch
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
    values = usual | start
    frame = values["delays" if values["embedding"] == "delays" else "window"]
    shared = {n: v for n, v in split(chosen)[1].items() if n not in own and v != usual[n]}
    shared |= {n: v for n, v in split(start)[1].items() if SETTINGS[n].stage == "prepare"}
    shared |= {"window": frame, "delays": frame}
    settings = {}
    for method in METHODS:
        settings[method] = {"method": method} | shared
        with contextlib.suppress(KoopscopeError):  # its cell will say so
            settings[method] = plan(scorer.systems, settings[method], scorer.cache).settings
    return settings | {start["method"]: start}


def described(settings: Settings) -> str:
    """The method's frame and rank, and every setting that is not its default."""
    usual = defaults(settings["method"])
    return ", ".join(
        f"{name.replace('_', ' ')} {word(settings[name])}"
        for name in applicable(settings["method"], usual | dict(settings))
        if name in settings
        and (name in ("window", "delays", "rank") or settings[name] != usual[name])
    )


class NoiseCurve(Batch):
    """A point is (method, level). Every method sees the same noise, scaled to each level."""

    title = "Added noise"

    def __init__(self, scorer: Scorer, chosen: Settings, methods: Sequence[str]) -> None:
        self.methods = list(dict.fromkeys([*methods, BASELINE]))
        points = [(method, level) for level in NOISE_LEVELS for method in self.methods]
        super().__init__(scorer, points)
        self._settings, self._noisy = method_settings(scorer, chosen), (0.0, scorer)
        self._uncached = copy.copy(scorer)
        self._uncached.cache = NO_CACHE

    def settings(self, point: Point) -> dict[str, Any]:
        return self._settings[point[0]]

    @property
    def warnings(self) -> list[Notice]:
        """One for each method that fails or loses systems, and what all of them left out."""
        problems = {point[0]: cell.problem for point, cell in self.cells.items() if cell.problem}
        own = [Notice(f"{METHODS[name].title}: {why}", "lost") for name, why in problems.items()]
        return own + self.scorer.warnings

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
            f"With noise of {level:.0%} of the signal's size added, “{METHODS[best[0]].title}” "
            f"has the highest {objective.noun}{shared}: {objective.text(score)}{before}."
        )

    @property
    def details(self) -> list[str]:
        named = [
            (METHODS[method].title, described(self._settings[method])) for method in self.methods
        ]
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
        record = self._noisy[1].record(settings, progress)
        if self.waiting == [point]:
            self._noisy = 0.0, self.scorer  # lets go of the copy
        return record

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
