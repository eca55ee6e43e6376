"""A finished run as JSON, so that the page can open on one that took many minutes."""

import json
import math
from dataclasses import fields, is_dataclass
from typing import Any

import numpy as np

from koopcore import System
from koopcore.typing import Settings
from koopstudies._outcome import (
    Bars,
    Claim,
    Exhibit,
    Figure,
    Heatmap,
    Outcome,
    Plot,
    Series,
    Table,
)

_KINDS = {
    kind.__name__: kind
    for kind in (Outcome, Claim, Table, Figure, Plot, Series, Bars, Heatmap, Exhibit)
}


def dumps(settings: Settings, outcome: Outcome) -> str:
    """Exhibits lose their systems, and the charts' numbers are rounded to six digits."""
    record = {"settings": dict(settings), "outcome": _plain(outcome)}
    return json.dumps(record, ensure_ascii=False, allow_nan=False, separators=(",", ":")) + "\n"


def loads(text: str) -> tuple[dict[str, Any], Outcome]:
    record = json.loads(text, object_hook=_rebuilt)
    return record["settings"], record["outcome"]


def _plain(value: Any, rounded: bool = False) -> Any:
    if is_dataclass(value):
        own = {field.name: _plain(getattr(value, field.name)) for field in fields(value)}
        return {"__kind__": type(value).__name__, **own}
    if isinstance(value, np.ndarray | np.generic):
        return _plain(value.tolist(), rounded=value.ndim > 0)
    if isinstance(value, dict):
        return {name: _plain(part) for name, part in value.items()}
    if isinstance(value, list | tuple | range):
        return [_plain(part, rounded) for part in value if not isinstance(part, System)]
    if isinstance(value, float):
        return None if not math.isfinite(value) else float(f"{value:.6g}") if rounded else value
    return value


def _rebuilt(values: dict[str, Any]) -> Any:
    return _KINDS[values.pop("__kind__")](**values) if "__kind__" in values else values
