"""Runs a sweep or a search, one cell at a time."""

import itertools
import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from koopcore._compare import gather
from koopcore._errors import DataError, KoopscopeError, Notice, SettingsError
from koopcore._methods import DEFAULT_METHOD, applicable, defaults
from koopcore._runtime._cache import Cache, default_cache
from koopcore._runtime._parallel import count_jobs
from koopcore._settings import SETTINGS, check_all
from koopcore._system import System
from koopcore.evidence import INDEPENDENT, SHUFFLING
from koopcore.tuning import _axes as axes
from koopcore.tuning._labelled import standard_error
from koopcore.tuning._result import Cell, Sweep
from koopcore.tuning._scorer import Measure, Scorer, default_objective
from koopcore.tuning._search import NARROWINGS, Span, plan_rounds
from koopcore.typing import Progress, Settings

_FOLDS = 5
_SEARCH_FOLDS = 3  # of which one is held out

Point = tuple[Any, ...]


def sweep(
    systems: Iterable[Any],
    vary: Mapping[str, Iterable[Any]] | None = None,
    method: str = DEFAULT_METHOD,
    *,
    objective: str | None = None,
    search: bool = False,
    seed: int = 0,
    independent: bool = False,
    progress: Progress | None = None,
    jobs: int = 1,
    **settings: Any,
) -> Sweep:
    """Score every combination of the values of one or two settings.

    Args:
        systems: Each a `System`, or anything that `System` accepts as data.
        vary: The values of each setting, as in {"window": [8, 16, 32]}. By default, the frame
            length and the rank.
        method: One of the methods in docs/reference.md.
        objective: accuracy, silhouette, identifiability, prediction or residual; or, for a
            robustness map, group-test or agreement. By default accuracy, if there are groups.
        search: Search from coarse to fine between each setting's least and greatest value.
        seed: For the choice of held-out subjects, and for the group test.
        independent: As for `group_test`.
        progress: Called as progress("sweep", done, total), in cells.
        jobs: Processes to use; -1 for one a core.
        **settings: Those that stay fixed.

    Raises:
        KoopscopeError: For bad data or settings, or if no cell is possible.
    """
    systems, start = gather(systems), starting(method, settings)
    cache = default_cache(keep_memory=True)
    sweeper = Sweeper(systems, vary, start, objective, cache, search, seed, jobs, independent)
    return sweeper.finish(progress)


def starting(method: str, settings: Settings) -> dict[str, Any]:
    defaults(method)
    return {"method": method} | check_all(SETTINGS, settings)


class Sweeper:
    """A sweep in progress. An exception from `progress` stops a step, and loses no finished one."""

    def __init__(
        self,
        systems: Sequence[System],
        over: Mapping[str, Iterable[Any]] | None,
        start: Settings,
        objective: str | None,
        cache: Cache,
        search: bool = False,
        seed: int = 0,
        jobs: int = 1,
        independent: bool = False,
    ) -> None:
        self._independent = INDEPENDENT.check(independent)
        self.search = search
        name = default_objective(systems) if objective is None else objective
        folds, seed = _SEARCH_FOLDS if search else _FOLDS, SHUFFLING["seed"].check(seed)
        self.scorer = scorer = Scorer(
            systems, name, start, cache, folds, seed, count_jobs(jobs), self._independent
        )
        if over is None:
            choose = axes.usual_values if scorer.objective.threshold is None else axes.nearby_values
            names = axes.default_names(scorer.start)
            over = {name: choose(name, scorer.systems, scorer.start) for name in names}
        self.axes = axes.checked(over)
        self._check()
        # A search follows the scores, so it must be steered without the systems that judge it.
        self._steering = int(search and bool(scorer.folds))
        self._outcomes: dict[Point, Measure | str] = {}

    @property
    def points(self) -> list[Point]:
        """The cells that are decided so far. A search adds to them after each round."""
        if not self.search:
            return list(itertools.product(*self.axes.values()))
        return list(dict.fromkeys(itertools.chain(*self._rounds())))

    @property
    def waiting(self) -> list[Point]:
        return [point for point in self.points if point not in self._outcomes]

    @property
    def done(self) -> int:
        return len(self._outcomes)

    @property
    def total(self) -> int:
        """For a search, the most that it may come to."""
        points = len(self.points)
        return points + self._rounds_left() * len(self._rounds()[0]) if self.search else points

    def costs(self) -> dict[Point, float]:
        """About how many seconds each waiting cell will take; 0 if it is cached or impossible."""
        planned: set[str] = set()
        return {point: self.scorer.seconds(self.settings(point), planned) for point in self.waiting}

    def settings(self, point: Point) -> dict[str, Any]:
        return self.scorer.start | dict(zip(self.axes, point, strict=True))

    def step(self, point: Point, progress: Progress | None = None) -> None:
        try:
            self._outcomes[point] = self.scorer.measure(self.settings(point), progress)
        except KoopscopeError as error:
            self._outcomes[point] = str(error)

    def finish(self, progress: Progress | None = None) -> Sweep:
        while waiting := self.waiting:
            total = self.total
            for point in waiting:
                self.step(point)
                if progress:
                    progress("sweep", self.done, total)
        result = self.result()
        if result.share is None:
            raise DataError(result.sentence)
        return result

    def result(self) -> Sweep:
        """Of the cells that are finished."""
        scorer, points = self.scorer, self.points
        p_values = self._p_values()
        cells = {p: self._cell(p, p_values.get(p)) for p in points if p in self._outcomes}
        eligible = self._eligible(list(cells))
        best, held_out, error, chance = None, None, None, scorer.chance()

        def choose(fold: int) -> Point:
            return max(eligible, key=lambda point: eligible[point].merits[fold])

        if eligible and scorer.objective.threshold is None:
            best = cells[choose(self._steering)]
            if folds := scorer.folds[: 1 if self.search else None]:
                judged = [eligible[choose(k)].values[held] for k, held in enumerate(folds, 1)]
                held_out = float(np.concatenate(judged).mean())
                units = np.concatenate([scorer.labels.subjects[held] for held in folds])
                error = standard_error(np.concatenate(judged), units)
                chance = scorer.chance(np.any(folds, axis=0))
        result = Sweep(
            objective=scorer.name,
            swept=tuple(self.axes),
            cells=tuple(cells.values()),
            best=best,
            held_out=held_out,
            chance=chance,
            warnings=(),
            start=scorer.start,
            search=self.search,
            complete=len(cells) == len(points),
            held=None
            if held_out is None
            else "subjects"
            if scorer.labels.by_subject
            else "systems",
            error=error,
            systems=len(scorer.systems),
            data=scorer.data,
            independent=self._independent,
        )
        tests = scorer.shuffles.notes if scorer.shuffles and result.counted else []
        return replace(result, warnings=(*scorer.warnings, *tests, *_about_losses(result)))

    def _p_values(self) -> dict[Point, float]:
        measures = {p: m for p, m in self._outcomes.items() if isinstance(m, Measure)}
        effects = {point: m.effects for point, m in measures.items() if m.effects.size}
        if not effects or self.scorer.shuffles is None:
            return {}
        p_values = self.scorer.shuffles.p_values(list(effects.values()))
        return dict(zip(effects, p_values, strict=True))

    def _cell(self, point: Point, p_value: float | None) -> Cell:
        outcome = self._outcomes[point]
        if isinstance(outcome, str):
            return Cell(point, None, problem=outcome)
        score = round(float(outcome.merits[1]), 6) if self._steering else outcome.score
        return Cell(point, score, outcome.lost, outcome.reason.strip(), p_value)

    def _eligible(self, points: Iterable[Point]) -> dict[Point, Measure]:
        """Losing a hard system helps the others too, so a penalty alone could not make it fair."""
        measures = {p: m for p in points if isinstance(m := self._outcomes[p], Measure)}
        fewest = min((measure.lost for measure in measures.values()), default=0)
        return {point: measure for point, measure in measures.items() if measure.lost == fewest}

    def _rounds(self) -> list[list[Point]]:
        spans = [Span(min(v), max(v), SETTINGS[n].kind is int) for n, v in self.axes.items()]
        if set(self.axes) == {"delays", "delay_interval"}:
            steps = axes.typical_steps(self.scorer.systems, self.scorer.start)
            most = max(list(self.axes.values())[1])
            spans[1] = replace(spans[1], high=lambda first: min(most, steps / first))
        # Merits lie within ±2, so each lost system outweighs any score.
        scores = {
            point: None if isinstance(m, str) else float(m.merits[self._steering]) - 4 * m.lost
            for point, m in self._outcomes.items()
        }
        return plan_rounds(scores, spans)

    def _rounds_left(self) -> int:
        return NARROWINGS + 1 - len(self._rounds()) if self.waiting else 0

    def _check(self) -> None:
        start, objective = self.scorer.start, self.scorer.objective
        values = defaults(start["method"]) | start
        for name, tried in self.axes.items():
            setting = SETTINGS[name]
            parents = self.axes.get(setting.when[0], []) if setting.when else []
            variants = [values | {setting.when[0]: p} for p in parents if setting.when] or [values]
            if not any(name in applicable(start["method"], variant) for variant in variants):
                raise SettingsError(
                    f"{name} has no effect on {start['method']} with these settings. "
                    f"Sweep one of {', '.join(axes.sweepable(start))}."
                )
            if not objective.pairs and setting.stage in ("compare", "align"):
                raise SettingsError(
                    f"{name} changes only distances, and the {objective.noun} uses none. "
                    "Choose another setting or objective."
                )
            if self.search and (setting.kind not in (int, float) or None in tried):
                raise SettingsError(
                    f"A search needs a range of numbers, and {name} has other values. "
                    "Give two numbers, or sweep without the search."
                )
        if self.search and objective.threshold is not None:
            raise SettingsError(
                "Searching for the settings that favour a conclusion would make it worthless. "
                "Map it without the search."
            )
        if not self.search and (count := math.prod(map(len, self.axes.values()))) > axes.MOST_CELLS:
            raise SettingsError(
                f"The sweep has {count:,} cells, and the limit is {axes.MOST_CELLS:,}. "
                "Give fewer values, or use the search."
            )


def _about_losses(result: Sweep) -> list[Notice]:
    counted, notes = result.counted, []
    if fewest := counted[0].lost if counted else 0:
        text = f"Every cell loses at least {fewest:,} of the {result.systems:,} systems."
        notes.append(Notice(f"{text} {counted[0].problem}", "lost", numbers={"systems": fewest}))
    if losing := [cell for cell in result.cells if cell.lost > fewest]:
        text = (
            f"Cells that lose systems ({len(losing):,}) are shown but take no part in the result. "
            f"To let them, leave those systems out. {losing[0].problem}"
        )
        notes.append(Notice(text, "losing-cells", numbers={"cells": len(losing)}))
    return notes
