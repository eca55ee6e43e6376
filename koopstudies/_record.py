"""A finished run as JSON, so that the page can open on one that took many minutes.

The file holds plain values. What each is follows from where it stands, and a chart's kind from
whether it has "series", "categories" or neither.
"""

import json
import math
from collections.abc import Mapping
from dataclasses import fields, is_dataclass
from typing import Any, TypeVar

import numpy as np

from koopcore import System
from koopcore.typing import Settings
from koopstudies._outcome import (
    Bars,
    Chart,
    Claim,
    Exhibit,
    Figure,
    Heatmap,
    Outcome,
    Plot,
    Series,
    Table,
)

Part = TypeVar("Part", Outcome, Claim, Table, Figure, Plot, Series, Bars, Heatmap, Exhibit)


def dumps(settings: Settings, outcome: Outcome, stamp: Mapping[str, Any]) -> str:
    """Exhibits lose their systems, and the charts' numbers are rounded to six digits."""
    record = {"settings": dict(settings), "stamp": stamp, "outcome": _plain(outcome)}
    return json.dumps(record, ensure_ascii=False, allow_nan=False, separators=(",", ":")) + "\n"


def loads(text: str) -> tuple[dict[str, Any], Outcome]:
    record = json.loads(text)
    stored = record["outcome"]
    return record["settings"], _built(
        Outcome,
        stored,
        claims=[_built(Claim, claim) for claim in stored["claims"]],
        tables=[_built(Table, table) for table in stored["tables"]],
        figures=[_built(Figure, f, charts=[*map(_chart, f["charts"])]) for f in stored["figures"]],
        exhibits=[_built(Exhibit, exhibit) for exhibit in stored["exhibits"]],
    )


def _plain(value: Any, rounded: bool = False) -> Any:
    if is_dataclass(value):
        return {field.name: _plain(getattr(value, field.name)) for field in fields(value)}
    if isinstance(value, np.ndarray | np.generic):
        return _plain(value.tolist(), rounded=value.ndim > 0)
    if isinstance(value, dict):
        return {name: _plain(part) for name, part in value.items()}
    if isinstance(value, list | tuple | range):
        return [_plain(part, rounded) for part in value if not isinstance(part, System)]
    if isinstance(value, float):
        return None if not math.isfinite(value) else float(f"{value:.6g}") if rounded else value
    return value


def _chart(stored: Mapping[str, Any]) -> Chart:
    if "series" in stored:
        return _built(Plot, stored, series=[_built(Series, one) for one in stored["series"]])
    return _built(Bars, stored) if "categories" in stored else _built(Heatmap, stored)


def _built(kind: type[Part], stored: Mapping[str, Any], **parts: Any) -> Part:
    known = {field.name for field in fields(kind)}
    return kind(**{name: stored[name] for name in known & set(stored)} | parts)
