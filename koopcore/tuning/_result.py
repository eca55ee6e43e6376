"""What a sweep found, in numbers and in words."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from koopcore._errors import Notice
from koopcore._methods import METHODS, defaults, resolve
from koopcore._result import Call, Finding, Result, Table, columns
from koopcore._settings import SETTINGS
from koopcore.evidence import p_text
from koopcore.tuning._axes import (
    MOST_STEPS,
    Axes,
    describe,
    joined,
    ladder,
    named,
    settings_at,
    word,
)
from koopcore.tuning._objectives import CLOSE, OBJECTIVES, caveat
from koopcore.tuning._pool import split
from koopcore.tuning._sample import Sample

if TYPE_CHECKING:
    import pandas as pd

RECORD_KIND = "sweep"
_MOST_REPORTED = 40
_MOST_WARNINGS = 10
_MOST_LISTED = 12


@dataclass(frozen=True)
class Cell:
    """One combination of the swept settings."""

    values: tuple[Any, ...]
    """Where both the window and the delays are swept, the one that it lacks is None."""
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
    grid: Axes | None = field(default=None, repr=False)
    """The values that were planned, if `sweep` made it."""
    seed: int = field(default=0, repr=False)
    extend: bool = field(default=False, repr=False)
    folds: int = field(default=0, repr=False)
    repeats: int = field(default=1, repr=False)
    sample: Sample | None = field(default=None, repr=False)
    rivals: int = field(default=0, repr=False)
    """The cells of other methods among which it was chosen too."""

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
            share, rest = f" ({good / len(counted):.0%})", len(self.cells) - len(counted)
            if len(counted) == 1:
                where = describe(named(self.swept, counted[0].values))
                return (
                    f"“{objective.claim}” {'holds' if good else 'fails'} at {where}, the only "
                    f"setting that {'could be scored' if self.complete else 'is scored so far'}."
                )
            return (
                f"{objective.claim} at {good:,} of the {len(counted):,} settings that could be "
                f"scored{so_far}{share}{f'; {rest:,} more could not' if rest else ''}."
            )
        where = describe(named(self.swept, self.best.values))
        score = objective.text(self.best.score)
        chance = "" if self.chance is None else f" (chance: {objective.text(self.chance)})"
        if len(self.cells) == 1 and not self.rivals:
            return f"At {where}, the {objective.noun} is {score}{chance}."
        extreme = "highest" if objective.sign > 0 else "lowest"
        found = f"The {objective.noun} is {extreme}{so_far} at {where} ({score})"
        if self.rivals:
            found = (
                f"“{METHODS[self.start['method']].title}” at {where}, with a {objective.noun} of "
                f"{score}, was chosen among {len(self.cells) + self.rivals:,} settings of methods"
            )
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
    def details(self) -> list[str]:
        """How the grid was extended, and whether the best is still at its edge."""
        if not (self.grid and self.best and self.complete) or self.search:
            return []
        added, edges = [], []
        for place, (name, planned) in enumerate(self.grid.items()):
            tried = {cell.values[place] for cell in self.cells} - {None}
            if beyond := sorted(tried - set(planned)):
                added.append(f"{name.replace('_', ' ')} ({', '.join(map(word, beyond))})")
            value, rungs = self.best.values[place], ladder(name, sorted(tried))
            if value in rungs[1:-1] and value in (min(tried), max(tried)):
                edges.append(name.replace("_", " "))
        lines = [f"Winners at the grid's edge extended it to {joined(added)}."] * bool(added)
        edge = f"The best is at the grid's edge in {joined(edges)}, so a better one may lie beyond."
        return lines + [edge] * (bool(edges) and not caveat(self.objective, self.swept))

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
        return settings_at(self.start, self.swept, cell.values)

    @property
    def title(self) -> str:
        objective = OBJECTIVES[self.objective]
        kind = "Tuning" if objective.threshold is None else "Robustness"
        return f"{kind} over {self._names}: {objective.noun}"

    @property
    def _names(self) -> str:
        return joined([name.replace("_", " ") for name in self.swept])

    @property
    def table(self) -> Table:
        """The cells that count, the best first."""
        objective, shown = OBJECTIVES[self.objective], self.counted
        if objective.threshold is None:
            shown = sorted(shown, key=lambda cell: -objective.sign * (cell.score or 0.0))
        rows = []
        for cell in shown[:_MOST_REPORTED]:
            own = named(self.swept, cell.values)
            rows.append((*(word(own[n]) if n in own else "" for n in self.swept), cell.score))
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
        objective = OBJECTIVES[self.objective]
        names = joined([self._range(name) for name in self.swept])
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
        if {"window", "delays"} <= set(self.swept):
            method += " Each setting had either a window or delays."
        if self.extend:
            method += (
                " Where the best setting, on all systems or in a fold, lay at the grid's edge, the "
                f"next value beyond was tried, up to {MOST_STEPS} steps."
            )
        if self.rivals:
            method += f" The choice was also among {self.rivals:,} settings of other methods."
        if self.held_out is not None and self.held:
            method += f" {held_out_prose(self.held, self.folds, self.repeats, self.seed)}"
        if self.p_value:
            method += (
                " The group test's p-value allows for the search by the permutation distribution "
                "of the largest standardised R² of any setting (as in Nichols and Holmes 2002)"
            )
            led = self.grid and (self.extend or self.search)
            method += (
                ", and is no less than that of the settings planned beforehand." if led else "."
            )
        return method

    def _range(self, name: str) -> str:
        tried = dict.fromkeys(named(self.swept, cell.values).get(name) for cell in self.cells)
        words = [word(value) for value in (self.grid[name] if self.grid else tried)]
        if self.search and self.grid:
            words = [f"from {words[0]} to {words[-1]}"]
        elif len(words) > _MOST_LISTED:
            words = [f"{len(words):,} values from {words[0]} to {words[-1]}"]
        return f"{name.replace('_', ' ')} ({', '.join(words)})"

    @property
    def call(self) -> Call | None:
        if self.grid is None or not self.complete:
            return None
        how = {"objective": self.objective, "search": self.search, "extend": self.extend}
        how |= {"seed": self.seed, "independent": self.independent}
        how |= {"sample": list(self.sample)} if self.sample else {}
        return Call("sweep", {"vary": self.grid} | how | self.start)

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
            "grid": self.grid,
            "search": self.search,
            "extend": self.extend,
            "seed": self.seed,
            "folds": self.folds,
            "repeats": self.repeats,
            "sample": self.sample and list(self.sample),
            "rivals": self.rivals,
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


def held_out_prose(unit: str, folds: int, repeats: int, seed: int) -> str:
    if not folds:  # a record that does not say
        return f"The choice was scored on held-out {unit}."
    scheme = f"{folds}-fold cross-validation" if folds > 1 else "one split that held out a third"
    again = f", repeated {repeats} times" * (repeats > 1)
    return (
        f"The choice was scored on held-out {unit}, by {scheme}{again}, with the {unit} dealt out "
        f"evenly over the groups (seed {seed})."
    )
