"""What a sweep found, in numbers and in words."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from koopcore._errors import Notice
from koopcore._methods import METHODS, defaults, resolve
from koopcore._result import Finding, Result, Table, columns
from koopcore._settings import SETTINGS
from koopcore.evidence import p_text
from koopcore.tuning._axes import describe, word
from koopcore.tuning._objectives import CLOSE, OBJECTIVES, caveat
from koopcore.tuning._pool import split

if TYPE_CHECKING:
    import pandas as pd

RECORD_KIND = "sweep"
_MOST_REPORTED = 40
_MOST_WARNINGS = 10


@dataclass(frozen=True)
class Cell:
    """One combination of the swept settings."""

    values: tuple[Any, ...]
    score: float | None
    """None if the cell is impossible."""
    lost: int = 0
    """The systems that these settings cannot analyse."""
    problem: str = ""
    """Why the cell is impossible, or loses systems."""
    p_value: float | None = field(default=None, compare=False)
    """Of the group test at these settings, allowing for the choice among all cells."""


@dataclass(frozen=True)
class Sweep(Result):
    """The result of `sweep`.

    Attributes:
        objective: What was scored.
        swept: The names of the settings that were varied.
        cells: Each with its `values`, its `score` (None if it is impossible), the number of
            systems that it `lost`, and the `problem` if it has one.
        best: The best cell among those that lose the fewest systems. None for a conclusion, which
            is mapped and not optimised.
        held_out: For an objective with labels, the score on systems that played no part in the
            choice. Report this one: the best cell's own score is optimistic.
        chance: What a neighbour picked at random would score.
        warnings: What was left out, and what cannot be compared.
    """

    objective: str
    swept: tuple[str, ...]
    cells: tuple[Cell, ...] = field(repr=False)
    best: Cell | None
    held_out: float | None
    chance: float | None
    warnings: tuple[Notice, ...]
    start: dict[str, Any] = field(repr=False)
    search: bool = field(repr=False)
    complete: bool = field(repr=False)
    held: str | None = field(repr=False)
    """What was held out: subjects or systems."""
    error: float | None = field(repr=False)
    """The standard error of `held_out`, over what was held out."""
    systems: int = field(repr=False)
    data: str = field(repr=False)
    """The fingerprint of all the systems that were given."""
    independent: bool = field(default=False, repr=False)

    @property
    def p_value(self) -> float | None:
        """Of the group test at the best cell, allowing for the search; None if there is no test."""
        return self.best.p_value if self.best else None

    @property
    def settings(self) -> dict[str, Any] | None:
        """The best cell's method and settings, for `compare(systems, **settings)`."""
        return resolve(*split(self.settings_of(self.best)))[0] if self.best else None

    @property
    def share(self) -> float | None:
        """Of the possible cells, those where the conclusion holds or that are near the best."""
        counted = self.counted
        return len(self.good) / len(counted) if counted else None

    @property
    def sentence(self) -> str:
        objective, counted = OBJECTIVES[self.objective], self.counted
        if not counted:
            problem = self.cells[0].problem if self.cells else ""
            return f"No setting could be scored. {problem}".strip()
        good, so_far = len(self.good), "" if self.complete else " so far"
        if objective.threshold is not None or self.best is None or self.best.score is None:
            share = f" ({good / len(counted):.0%})" if len(counted) > 1 else ""
            rest = len(self.cells) - len(counted)
            return (
                f"{objective.claim} at {good:,} of the {len(counted):,} settings that could be "
                f"scored{so_far}{share}{f'; {rest:,} more could not' if rest else ''}."
            )
        where = describe(dict(zip(self.swept, self.best.values, strict=True)))
        score = objective.text(self.best.score)
        chance = "" if self.chance is None else f" (chance: {objective.text(self.chance)})"
        if len(self.cells) == 1:
            return f"At {where}, the {objective.noun} is {score}{chance}."
        extreme = "highest" if objective.sign > 0 else "lowest"
        found = f"The {objective.noun} is {extreme}{so_far} at {where} ({score})"
        tested = ""
        if self.p_value:
            tested = f" Allowing for the search, the group test gives p = {p_text(self.p_value)}."
        if self.held_out is not None:
            advice = ", which is the figure to report" if self.complete else ""
            error = f" Its standard error is {objective.text(self.error)}." if self.error else ""
            return (
                f"{found}; on {self.held} that played no part in the choice, tuning gives "
                f"{objective.text(self.held_out)}{chance}{advice}.{error}{tested}"
            )
        if objective.needs_groups:
            return (
                f"{found}, which is optimistic, since no subjects or systems were held out.{tested}"
            )
        if reason := caveat(self.objective, self.swept):
            return f"{found}. {reason}"
        return found + (f", where chance is {objective.text(self.chance)}." if self.chance else ".")

    @property
    def counted(self) -> list[Cell]:
        """The cells with a score that lose the fewest systems."""
        scored = [cell for cell in self.cells if cell.score is not None]
        fewest = min((cell.lost for cell in scored), default=0)
        return [cell for cell in scored if cell.lost == fewest]

    @property
    def good(self) -> list[Cell]:
        objective = OBJECTIVES[self.objective]
        scores = [(cell, cell.score) for cell in self.counted if cell.score is not None]
        if self.best is None or (best := self.best.score) is None:
            return [cell for cell, score in scores if objective.holds(score)]
        return [cell for cell, score in scores if abs(score - best) <= CLOSE + 1e-12]

    def settings_of(self, cell: Cell) -> dict[str, Any]:
        return self.start | dict(zip(self.swept, cell.values, strict=True))

    @property
    def title(self) -> str:
        objective = OBJECTIVES[self.objective]
        kind = "Tuning" if objective.threshold is None else "Robustness"
        return f"{kind} over {self._names}: {objective.noun}"

    @property
    def _names(self) -> str:
        return " and ".join(name.replace("_", " ") for name in self.swept)

    @property
    def table(self) -> Table:
        """The cells that count, the best first."""
        objective, shown = OBJECTIVES[self.objective], self.counted
        if objective.threshold is None:
            shown = sorted(shown, key=lambda cell: -objective.sign * (cell.score or 0.0))
        rows = [(*map(word, cell.values), cell.score) for cell in shown[:_MOST_REPORTED]]
        return columns([*(SETTINGS[name].label for name in self.swept), objective.title], rows)

    @property
    def every_cell(self) -> Table:
        headings = (*self.swept, self.objective, "lost", "best", "problem", "p_value")
        rows = [
            (*c.values, c.score, c.lost, c is self.best, c.problem, c.p_value) for c in self.cells
        ]
        return columns(headings, rows)

    def to_frame(self) -> "pd.DataFrame":
        """Every cell, under the names of the settings and of the objective."""
        return Finding(self.title, "", self.every_cell).to_frame()

    @property
    def prose(self) -> str:
        objective, names = OBJECTIVES[self.objective], self._names
        how = " by a coarse-to-fine search (Guilhot et al. 2024)" if self.search else ""
        cited = " (Rousseeuw 1987)" if self.objective == "silhouette" else ""
        usual = defaults(self.start["method"])
        fixed = {
            n: v for n, v in self.start.items() if n not in self.swept and usual.get(n, v) != v
        }
        others = f" ({describe(fixed)})" if fixed else ""
        method = (
            f"{len(self.cells):,} settings of {names} were tried{how} on {self.systems:,} "
            f"systems, with the method {METHODS[self.start['method']].title}{others}, and "
            f"scored by the {objective.noun}{cited}."
        )
        if self.held_out is not None:
            scheme = "one split" if self.search else "cross-validation"
            method += f" The choice was scored on held-out {self.held}, by {scheme}."
        if self.p_value:
            method += (
                " The group test's p-value allows for the search by the permutation distribution "
                "of the largest standardised R² of any setting (as in Nichols and Holmes 2002)."
            )
        return method

    @property
    def record(self) -> dict[str, Any]:
        """As plain JSON values, for the history. docs/formats.md lists the fields."""
        cells = [
            {"values": list(cell.values), "score": cell.score}
            | ({"lost": cell.lost} if cell.lost else {})
            | ({"problem": cell.problem} if cell.problem else {})
            | ({"p_value": cell.p_value} if cell.p_value else {})
            for cell in self.cells
        ]
        return {
            "kind": RECORD_KIND,
            "objective": self.objective,
            "swept": list(self.swept),
            "start": dict(self.start),
            "search": self.search,
            "independent": self.independent,
            "complete": self.complete,
            "systems": self.systems,
            "data": self.data,
            "cells": cells,
            "best": self.cells.index(self.best) if self.best else None,
            "held_out": self.held_out,
            "held_out_unit": self.held,
            "held_out_error": self.error,
            "chance": self.chance,
            "warnings": list(map(str, self.warnings[-_MOST_WARNINGS:])),
        }
