"""The group test for settings that a sweep chose on the same labels."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from koopcore._comparison import Comparison
from koopcore._errors import Notice
from koopcore._methods import defaults
from koopcore._result import Call
from koopcore._system import System
from koopcore.evidence import GROUP_TEST, GroupTest, group_test
from koopcore.tuning._axes import named
from koopcore.tuning._objectives import OBJECTIVES
from koopcore.tuning._record import runs_on, same
from koopcore.tuning._result import Cell, Sweep
from koopcore.typing import Settings


@dataclass(frozen=True)
class Tuned:
    """How some settings came from the sweeps of these systems. False if they came from none."""

    choices: tuple[tuple[Sweep, Cell], ...] = ()
    searches: int = 0
    """The sweeps that the user could choose among."""

    @classmethod
    def of(cls, history: Sequence[Any], systems: Sequence[System], settings: Settings) -> "Tuned":
        runs = [
            (run, _chosen(run, settings))
            for run in runs_on(history, systems)
            if OBJECTIVES[run.objective].needs_groups and len(run.counted) + run.rivals > 1
        ]
        # A robustness map chooses nothing, unless one of its cells was applied.
        runs = [(run, cell) for run, cell in runs if cell or run.best]
        tried = {_tried(run) for run, _ in runs}
        widest = [own for own in tried if not any(own < other for other in tried)]
        choices = [(run, cell) for run, cell in runs if cell]
        choices = [pair for pair in choices if _tried(pair[0]) in widest] or choices
        return cls(tuple(choices), len(widest))

    def __bool__(self) -> bool:
        return bool(self.choices)

    @property
    def warnings(self) -> list[Notice]:
        best = any(cell is run.best for run, cell in self.choices)
        text = (
            f"These settings are {'the best' if best else 'a cell'} of a sweep on these groups, "
            "which flatters their scores. Quote the held-out score, and the p-value of the group "
            "test, which allows for the tuning."
        )
        return [Notice(text, "tuned")] * bool(self)

    def test(self, comparison: Comparison, **options: Any) -> GroupTest:
        """With the sweep's own p where that applies, and else by Bonferroni over its cells."""
        options.setdefault("independent", any(run.independent for run, _ in self.choices))
        test = group_test(comparison, **options)
        if not self:
            return test
        plain = test.title == GROUP_TEST  # as the sweep's own test is
        p_values = [
            cell.p_value
            if cell.p_value
            and plain
            and run.independent == options["independent"]
            and same(run.settings_of(cell), comparison.settings)
            else test.p_value * (len(run.cells) + run.rivals)
            for run, cell in self.choices
        ]
        call = test.call and Call("tuned_test", test.call.keywords)
        return replace(test.after_search(min(1.0, self.searches * min(p_values))), call=call)


def _chosen(run: Sweep, settings: Settings) -> Cell | None:
    """The cell whose values the settings have, unless they had them before the sweep."""

    def has(own: Settings, cell: Cell) -> bool:
        return all(own.get(n) == value for n, value in named(run.swept, cell.values).items())

    cell = next((cell for cell in run.cells if has(settings, cell)), None)
    if cell is None or run.start["method"] != settings["method"]:
        return None
    stayed = cell is run.best and same(run.settings_of(cell), settings)
    return cell if stayed or not has(run.start, cell) else None


def _tried(run: Sweep) -> frozenset[object]:
    usual = defaults(run.start["method"])
    return frozenset(frozenset((usual | run.settings_of(cell)).items()) for cell in run.cells)
