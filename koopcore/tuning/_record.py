"""Reads a sweep back from its record in the history."""

import itertools
import math
from collections.abc import Sequence
from typing import Any

from koopcore._errors import Notice, SettingsError
from koopcore._methods import resolve
from koopcore._system import System
from koopcore.tuning._axes import MOST_CELLS, checked, declared
from koopcore.tuning._objectives import OBJECTIVES
from koopcore.tuning._pool import fingerprint, split
from koopcore.tuning._result import RECORD_KIND, Cell, Sweep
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


def grid_of(result: Sweep) -> list[tuple[Any, ...]]:
    """The cells' values, with the gaps that a stopped sweep left between them."""
    points = [cell.values for cell in result.cells]
    if result.search:
        return points
    values = checked(
        dict(zip(result.swept, map(dict.fromkeys, zip(*points, strict=True)), strict=True))
    )
    return list(itertools.product(*values.values()))


def _read(record: Any) -> Sweep:
    _require(_typed(record, dict)["kind"] == RECORD_KIND)
    objective = OBJECTIVES[record["objective"]]
    settings = [declared(name) for name in _typed(record["swept"], list)]
    swept = tuple(setting.name for setting in settings)
    _require(len(set(swept)) == len(swept) in (1, 2))
    _require(0 < len(_typed(record["cells"], list)) <= MOST_CELLS)
    cells = tuple(
        Cell(
            tuple(s.check(v) for s, v in zip(settings, _typed(cell["values"], list), strict=True)),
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
    )
    _require(all(cell.p_value is None or 0 < cell.p_value <= 1 for cell in cells))
    columns = [set(values) for values in zip(*(cell.values for cell in cells), strict=True)]
    if result.search:
        _require(all(type(value) in (int, float) for values in columns for value in values))
    else:
        _require(math.prod(map(len, columns)) <= MOST_CELLS)
    chooses = objective.threshold is None and bool(result.counted)
    _require(result.best in result.counted if chooses else result.best is None)
    _require(result.settings is not None or not chooses)  # raises if the best cannot be applied
    return result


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
