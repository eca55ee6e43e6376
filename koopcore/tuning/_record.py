"""Reads a sweep back from its record in the history."""

import math
from collections.abc import Sequence
from typing import Any

from koopcore._errors import Notice, SettingsError
from koopcore._methods import resolve
from koopcore._system import System
from koopcore.tuning._axes import (
    FRAMES,
    MOST_CELLS,
    Point,
    cells_of,
    checked,
    count_cells,
    declared,
    named,
)
from koopcore.tuning._objectives import OBJECTIVES
from koopcore.tuning._pool import fingerprint, split
from koopcore.tuning._result import RECORD_KIND, Cell, Sweep
from koopcore.tuning._sample import checked_sample
from koopcore.tuning._sweep import starting
from koopcore.typing import Settings


def from_record(record: Any) -> Sweep | None:
    """None for anything but a sound record. Fields that it does not know are passed over."""
    try:
        return _read(record)
    except (ValueError, TypeError, LookupError, OverflowError):
        return None


def runs_on(history: Sequence[Any], systems: Sequence[System]) -> list[Sweep]:
    data = fingerprint(systems) if history else None
    return [run for run in map(from_record, history) if run and run.data == data]


def bearing_on(
    history: Sequence[Any], systems: Sequence[System], settings: Settings
) -> list[Sweep]:
    """The runs on these very systems. A robustness map holds only for the settings it surrounds."""
    return [run for run in runs_on(history, systems) if run.best or same(run.start, settings)]


def same(first: Settings, second: Settings) -> bool:
    try:
        return resolve(*split(first))[0] == resolve(*split(second))[0]
    except SettingsError:  # a sweep can start from settings that only its cells make possible
        return False


def grid_of(result: Sweep) -> list[Point]:
    """The cells' values, with the gaps that a stopped sweep left between them."""
    points = [cell.values for cell in result.cells]
    planned = cells_of(result.grid) if result.grid and not result.search else []
    return list(dict.fromkeys([*planned, *points]))


def _read(record: Any) -> Sweep:
    _require(_typed(record, dict)["kind"] == RECORD_KIND)
    objective = OBJECTIVES[record["objective"]]
    swept = tuple(declared(name).name for name in _typed(record["swept"], list))
    _require(len(set(swept)) == len(swept) > 0)
    _require(0 < len(_typed(record["cells"], list)) <= 2 * MOST_CELLS)  # with those that extend it
    cells = tuple(
        Cell(
            _point(swept, _typed(cell["values"], list)),
            _number(cell["score"]),
            _count(cell.get("lost", 0)),
            _typed(cell.get("problem", ""), str),
            _number(cell.get("p_value")),
        )
        for cell in record["cells"]
    )
    held_out, unit = _number(record["held_out"]), record["held_out_unit"]
    _require(unit in ((None,) if held_out is None else ("subjects", "systems")))
    result = Sweep(
        objective=record["objective"],
        swept=swept,
        cells=cells,
        best=None if record["best"] is None else cells[_count(record["best"])],
        held_out=held_out,
        chance=_number(record["chance"]),
        warnings=tuple(Notice(_typed(line, str)) for line in _typed(record["warnings"], list)),
        start=starting(*split(_typed(record["start"], dict))),
        search=_typed(record["search"], bool),
        complete=_typed(record["complete"], bool),
        held=unit,
        error=_number(record["held_out_error"]),
        systems=_count(record["systems"]),
        data=_typed(record["data"], str),
        independent=_typed(record.get("independent", False), bool),
        grid=None if record.get("grid") is None else checked(record["grid"]),
        seed=_count(record.get("seed", 0)),
        extend=_typed(record.get("extend", False), bool),
        folds=_count(record.get("folds", 0)),
        repeats=_count(record.get("repeats", 1)),
        sample=checked_sample(record.get("sample")),
        rivals=_count(record.get("rivals", 0)),
    )
    _require(result.grid is None or tuple(result.grid) == swept)
    _require(all(cell.p_value is None or 0 < cell.p_value <= 1 for cell in cells))
    columns = [set(values) for values in zip(*(cell.values for cell in cells), strict=True)]
    if result.search:
        _require(all(type(value) in (int, float) for values in columns for value in values))
    elif result.grid:
        _require(count_cells(result.grid) <= MOST_CELLS)
    else:
        _require(math.prod(map(len, columns)) <= MOST_CELLS)
    chooses = objective.threshold is None and bool(result.counted)
    _require(result.best in result.counted if chooses else result.best is None)
    _require(result.settings is not None or not chooses)  # raises if the best cannot be applied
    return result


def _point(swept: Sequence[str], values: Sequence[Any]) -> Point:
    found = {name: declared(name).check(v) for name, v in named(swept, tuple(values)).items()}
    _require(len(found) == len(swept) or bool(found.keys() & FRAMES))
    return tuple(map(found.get, swept))


def _require(condition: bool) -> None:
    if not condition:
        raise ValueError("not a sweep's record")


def _typed(value: Any, kind: type) -> Any:
    _require(type(value) is kind)
    return value


def _count(value: Any) -> int:
    _require(_typed(value, int) >= 0)
    return int(value)


def _number(value: Any) -> float | None:
    _require(value is None or (type(value) in (int, float) and math.isfinite(value)))
    return None if value is None else float(value)
