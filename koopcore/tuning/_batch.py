"""A list of scored comparisons that is worked through one at a time, and cached."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any

import numpy as np

from koopcore._errors import KoopscopeError, Notice
from koopcore._result import Result
from koopcore._runtime._cache import make_key
from koopcore.tuning._result import Cell
from koopcore.tuning._scorer import Measure, Scorer
from koopcore.typing import Progress, Record

Point = tuple[Any, ...]


class Batch(Result, ABC):
    """An exception from `progress` stops a step, and loses no finished one."""

    def __init__(self, scorer: Scorer, points: Sequence[Point]) -> None:
        self.scorer, self.points = scorer, list(points)
        self.cells: dict[Point, Cell] = {}
        self.records: dict[Point, Record] = {}

    @abstractmethod
    def settings(self, point: Point) -> dict[str, Any]: ...

    @abstractmethod
    def _compute(self, point: Point, progress: Progress | None) -> Record:
        """At least what `summary` gives."""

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
        except KoopscopeError as error:
            self.cells[point] = Cell(point, None, problem=str(error))
            return
        self.records[point] = record
        reason = str(record["reason"]).strip()
        self.cells[point] = Cell(point, float(record["score"]), int(record["lost"]), reason)

    def _key(self, point: Point) -> str:
        return make_key(type(self).__name__, point, self.scorer.key(self.settings(point)))


def summary(measure: Measure) -> Record:
    parts = {"score": measure.score, "lost": measure.lost, "reason": measure.reason}
    return {name: np.array(value) for name, value in parts.items()}
