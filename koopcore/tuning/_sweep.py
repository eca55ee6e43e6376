"""Runs a sweep or a search, one cell at a time."""

import itertools
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from koopcore._compare import gather
from koopcore._errors import DataError, KoopscopeError, Notice, SettingsError
from koopcore._methods import DEFAULT_METHOD, applicable, defaults
from koopcore._runtime._cache import Cache, default_cache
from koopcore._runtime._parallel import WorkerError, count_jobs
from koopcore._settings import SETTINGS, check_all
from koopcore._system import System
from koopcore.tuning import _axes as axes
from koopcore.tuning._axes import Point
from koopcore.tuning._estimates import judged, winner
from koopcore.tuning._objectives import caveat
from koopcore.tuning._result import Cell, Sweep
from koopcore.tuning._sample import Sample
from koopcore.tuning._scorer import FOLDS, REPEATS, Measure, Scorer, default_objective
from koopcore.tuning._search import NARROWINGS, POINTS, Span, plan_rounds
from koopcore.typing import Progress, Settings

_SEARCH_FOLDS = 3  # of which one is held out
_SEARCH_ROUND = 130  # cells, at most


def sweep(
    systems: Iterable[Any],
    vary: Mapping[str, Iterable[Any]] | None = None,
    method: str = DEFAULT_METHOD,
    *,
    objective: str | None = None,
    search: bool = False,
    extend: bool | None = None,
    seed: int = 0,
    independent: bool = False,
    sample: Sample | None = None,
    progress: Progress | None = None,
    jobs: int = 1,
    **settings: Any,
) -> Sweep:
    """Score every combination of the values of some settings.

    Args:
        systems: Each a `System`, or anything that `System` accepts as data.
        vary: The values of each setting, as in {"window": [8, 16, 32]}. By default, the frame
            length and the rank. With both window and delays, a cell has one or the other.
        method: One of the methods in docs/reference.md.
        objective: accuracy, silhouette, identifiability, prediction or residual; or, for a
            robustness map, group-test or agreement. By default accuracy, if there are groups.
        search: Search from coarse to fine between each setting's least and greatest value.
        extend: Where a winner lies at the grid's edge, try up to two steps beyond. By default,
            only if `vary` is not given.
        seed: For the choice of held-out subjects, and for the group test.
        independent: As for `group_test`.
        sample: (systems, steps): score only so many systems, on so many first steps. Either may
            be None.
        progress: Called as progress("sweep", done, total), in cells.
        jobs: Processes to use; -1 for one a core.
        **settings: Those that stay fixed.

    Raises:
        KoopscopeError: For bad data or settings, or if no cell is possible.
    """
    systems, start = gather(systems), starting(method, settings)
    cache = default_cache(keep_memory=True)
    how = search, seed, jobs, independent, extend, sample
    return Sweeper(systems, vary, start, objective, cache, *how).finish(progress)


def starting(method: str, settings: Settings) -> dict[str, Any]:
    defaults(method)
    return {"method": method} | check_all(SETTINGS, settings)


class Sweeper:
    """A sweep in progress. An exception from `progress` stops a step, and loses no finished one.

    One thread may step while others read.
    """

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
        extend: bool | None = None,
        sample: Sample | None = None,
    ) -> None:
        self.search, extend = bool(search), over is None if extend is None else extend
        name = default_objective(systems) if objective is None else objective
        folds, repeats = (_SEARCH_FOLDS, 1) if search else (FOLDS, REPEATS)
        self.scorer = scorer = Scorer(
            systems, name, start, cache, folds, seed, count_jobs(jobs), independent, repeats, sample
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
        self._planned = self._rounds()[0] if search else axes.cells_of(self.axes)
        self.points = list(self._planned)
        """The cells that are decided so far. A search or an extension adds to them."""
        ranks = scorer.objective.threshold is None and not caveat(name, list(self.axes))
        self._extends = bool(extend and ranks and not search)
        self._beyond: list[list[Point]] = [[] for _ in range(1 + len(scorer.folds))]
        """The cells that were added for all systems, and for those that each fold leaves."""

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
        return axes.settings_at(self.scorer.start, self.axes, point)

    def step(self, point: Point, progress: Progress | None = None) -> None:
        outcome: Measure | str
        try:
            outcome = self.scorer.measure(self.settings(point), progress)
        except WorkerError:
            raise
        except KoopscopeError as error:
            outcome = str(error)
        self._outcomes = self._outcomes | {point: outcome}
        while self.done == len(self.points) and self._grow():
            pass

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
        scorer, outcomes, points = self.scorer, self._outcomes, self.points
        measures = {p: m for p in points if isinstance(m := outcomes.get(p), Measure)}
        p_values = self._p_values(measures)
        cells = {p: self._cell(p, p_values.get(p)) for p in points if p in outcomes}
        best, held_out, chance = None, None, scorer.chance()
        folds = scorer.folds[: 1 if self.search else None]
        if measures and scorer.objective.threshold is None:
            best = cells[winner(measures, self._steering)]
            if folds:
                # A fold chooses among the cells that it would have come to without the others.
                chosen = [winner(self._own(measures, k), k) for k in range(1, len(folds) + 1)]
                held_out = judged(scorer, [measures[point] for point in chosen])
                chance = scorer.chance(held_out.rows)
        result = Sweep(
            objective=scorer.name,
            swept=tuple(self.axes),
            cells=tuple(cells.values()),
            best=best,
            held_out=held_out.score if held_out else None,
            chance=chance,
            warnings=(),
            start=scorer.start,
            search=self.search,
            complete=len(cells) == len(points),
            held=scorer.unit if held_out else None,
            error=held_out.error if held_out else None,
            systems=len(scorer.systems),
            data=scorer.data,
            independent=scorer.independent,
            grid=self.axes,
            seed=scorer.seed,
            extend=self._extends,
            folds=len(folds) // scorer.repeats,
            repeats=scorer.repeats,
            sample=scorer.sample,
        )
        tests = scorer.shuffles.notes if scorer.shuffles and result.counted else []
        notes = (*scorer.warnings, *tests, *self._about_frames(), *_about_losses(result))
        return replace(result, warnings=notes)

    def _own(self, measures: Mapping[Point, Measure], fold: int) -> Mapping[Point, Measure]:
        if not self._extends:
            return measures
        return {p: measures[p] for p in (*self._planned, *self._beyond[fold]) if p in measures}

    def _grow(self) -> bool:
        """Decides the next cells, once all are scored. Returns whether there are any."""
        measures = {p: m for p, m in self._outcomes.items() if isinstance(m, Measure)}
        new = list(itertools.chain(*self._rounds())) if self.search else []
        for fold, beyond in enumerate(self._beyond if self._extends and measures else ()):
            steps = self._outward(winner(self._own(measures, fold), fold), beyond)
            beyond += steps
            new += steps
        self.points = list(dict.fromkeys([*self.points, *new]))
        return bool(new) and not self.search

    def _outward(self, point: Point, beyond: Sequence[Point]) -> list[Point]:
        """The cell's next neighbour along each setting, if it is at the edge of those tried."""
        found = []
        for place, (name, planned) in enumerate(self.axes.items()):
            if (value := point[place]) in (rungs := axes.ladder(name, planned)):
                tried, at = {*planned, *(own[place] for own in beyond)}, rungs.index(value)
                steps = (step for step in rungs[max(at - 1, 0) : at + 2] if step not in tried)
                found += [(*point[:place], step, *point[place + 1 :]) for step in steps]
        return found

    def _p_values(self, measures: Mapping[Point, Measure]) -> dict[Point, float]:
        """The labels led to the later cells, so none of these is surer than the planned ones."""
        if (shuffles := self.scorer.shuffles) is None:
            return {}
        planned = {point: measures[point].effects for point in self._planned if point in measures}
        least = min(shuffles.p_values(planned).values(), default=1.0)
        found = shuffles.p_values({point: own.effects for point, own in measures.items()})
        return {point: max(p_value, least) for point, p_value in found.items()}

    def _about_frames(self) -> list[Notice]:
        values = defaults(self.scorer.start["method"]) | self.scorer.start
        plain = {"taper": "rectangular", "part": "complex", "delay_interval": 1}
        alike = plain.items() <= values.items() and values["embedding"] != "wavelet"
        if alike and self.axes.keys() & {*axes.FRAMES, *plain, "embedding"} == set(axes.FRAMES):
            text = (
                "A rectangular complex STFT is the delay embedding, rotated, so a window scores as "
                "that many delays do. They differ with a delay interval, a taper or another part."
            )
            return [Notice(text, "same-frames")]
        return []

    def _cell(self, point: Point, p_value: float | None) -> Cell:
        outcome = self._outcomes[point]
        if isinstance(outcome, str):
            return Cell(point, None, problem=outcome)
        score = round(float(outcome.merits[1]), 6) if self._steering else outcome.score
        return Cell(point, score, outcome.lost, outcome.reason, p_value)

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
        points = min(POINTS, int(_SEARCH_ROUND ** (1 / len(spans))))
        return plan_rounds(scores, spans, points)

    def _rounds_left(self) -> int:
        return NARROWINGS + 1 - len(self._rounds()) if self.waiting else 0

    def _check(self) -> None:
        start, objective = self.scorer.start, self.scorer.objective
        if not self.search and (count := axes.count_cells(self.axes)) > axes.MOST_CELLS:
            raise SettingsError(
                f"The sweep has {count:,} cells, and the limit is {axes.MOST_CELLS:,}. "
                "Give fewer values, or use the search."
            )
        if self.search and (len(self.axes) > 4 or set(axes.FRAMES) <= self.axes.keys()):
            raise SettingsError(
                "A search takes up to four settings, and only one of window and delays. "
                "Give fewer, or sweep without the search."
            )
        kinds = {n: v if SETTINGS[n].choices else v[:1] for n, v in self.axes.items()}
        values = defaults(start["method"]) | start
        variants = [axes.settings_at(values, kinds, point) for point in axes.cells_of(kinds)]
        for name, tried in self.axes.items():
            setting = SETTINGS[name]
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
