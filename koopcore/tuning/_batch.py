"""A list of scored comparisons that is worked through one at a time, and cached."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, Self

from koopcore._errors import DataError, KoopscopeError, Notice
from koopcore._result import Result, Table, columns
from koopcore._runtime._cache import make_key
from koopcore._runtime._parallel import WorkerError
from koopcore.tuning._axes import Point
from koopcore.tuning._estimates import Estimate, tuned, winner
from koopcore.tuning._result import Cell, Sweep
from koopcore.tuning._scorer import Measure, Scorer
from koopcore.typing import Progress, Record, Settings

LOW, HIGH, CHANCE = "95% from", "95% to", "Chance"


class Batch(Result, ABC):
    """An exception from `progress` stops a step, and loses no finished one.

    One thread may step while others read a `copy.copy` of it.
    """

    def __init__(self, scorer: Scorer, points: Sequence[Point]) -> None:
        self.scorer, self.points = scorer, list(points)
        self.cells: dict[Point, Cell] = {}
        self.records: dict[Point, Record] = {}

    @abstractmethod
    def settings(self, point: Point) -> dict[str, Any]: ...

    @abstractmethod
    def _compute(self, point: Point, progress: Progress | None) -> Record:
        """At least what the scorer's `record` gives."""

    @abstractmethod
    def _seconds(self, point: Point, planned: set[str]) -> float: ...

    @property
    def warnings(self) -> list[Notice]:
        return self.scorer.warnings

    @property
    def waiting(self) -> list[Point]:
        return [point for point in self.points if point not in self.cells]

    @property
    def done(self) -> int:
        return len(self.cells)

    @property
    def total(self) -> int:
        return len(self.points)

    @property
    def whole(self) -> dict[Point, float]:
        """The scores of the cells that lose no more systems than any other, the best first."""
        scored = [cell for cell in self.cells.values() if cell.score is not None]
        fewest = min((cell.lost for cell in scored), default=0)
        kept = {cell.values: cell.score or 0.0 for cell in scored if cell.lost == fewest}
        return dict(sorted(kept.items(), key=lambda item: -item[1]))

    def costs(self) -> dict[Point, float]:
        """About how many seconds each waiting cell will take; 0 if it is cached or impossible."""
        planned: set[str] = set()
        costs = dict.fromkeys(self.waiting, 0.0)
        for point in costs:
            try:
                if self.scorer.cache.get(self._key(point)) is None:
                    costs[point] = self._seconds(point, planned)
            except KoopscopeError:
                continue
        return costs

    def step(self, point: Point, progress: Progress | None = None) -> None:
        try:
            if (record := self.scorer.cache.get(key := self._key(point))) is None:
                record = self._compute(point, progress)
                self.scorer.cache.put(key, record)
        except WorkerError:
            raise
        except KoopscopeError as error:
            self.cells = self.cells | {point: Cell(point, None, problem=str(error))}
            return
        own, self.records = Measure.of(record), self.records | {point: record}
        self.cells = self.cells | {point: Cell(point, own.score, own.lost, own.reason)}

    def finish(self, progress: Progress | None = None) -> Self:
        for point in self.waiting:
            self.step(point)
            if progress:
                progress("cells", self.done, self.total)
        if not self.records:
            raise DataError(f"Nothing could be scored. {self.cells[self.points[0]].problem}")
        return self

    @property
    def measures(self) -> dict[Point, Measure]:
        scored = (p for p in self.points if p in self.cells and p in self.records)
        return {point: Measure.of(self.records[point]) for point in scored}

    def _scores(self, heading: str, rows: Mapping[str, Estimate | None]) -> Table:
        """The columns that the figure needs, so that a saved result can be drawn again."""
        numbers = [
            (name, *((own.score, *own.interval) if own else [None] * 3), self.scorer.chance())
            for name, own in rows.items()
        ]
        return columns((heading, self.scorer.objective.title, LOW, HIGH, CHANCE), numbers)

    def _as_sweep(self, start: Settings, swept: Sequence[str], own: Mapping[Point, Point]) -> Sweep:
        """For the history, once a cell is applied: to choose it was to tune on the labels.

        `own` has the values of that method's cells. Its p-values and held-out score allow for all.
        """
        scorer, measures = self.scorer, self.measures
        effects = {point: measure.effects for point, measure in measures.items()}
        p_values = scorer.shuffles.p_values(effects) if scorer.shuffles else {}
        cells = {
            point: replace(self.cells[point], values=values, p_value=p_values.get(point))
            for point, values in own.items()
            if point in self.cells
        }
        held_out = tuned(scorer, measures) if scorer.folds else None
        return Sweep(
            objective=scorer.name,
            swept=tuple(swept),
            cells=tuple(cells.values()),
            best=cells[winner({p: measures[p] for p in cells if p in measures})],
            held_out=held_out.score if held_out else None,
            chance=scorer.chance(),
            warnings=tuple(scorer.warnings),
            start=dict(start),
            search=False,
            complete=not self.waiting,
            held=scorer.unit if held_out else None,
            error=held_out.error if held_out else None,
            systems=len(scorer.systems),
            data=scorer.data,
            independent=scorer.independent,
            seed=scorer.seed,
            folds=len(scorer.folds) // scorer.repeats,
            repeats=scorer.repeats,
            sample=scorer.sample,
            rivals=len(self.cells) - len(cells),
        )

    def _key(self, point: Point) -> str:
        return make_key(type(self).__name__, point, self.scorer.key(self.settings(point)))
