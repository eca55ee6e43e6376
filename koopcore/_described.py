"""Checks what a user says of a system: its rate, its labels, and its channels' layout."""

import math
import numbers
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from koopcore._errors import DataError
from koopcore._labels import label_value


def one_each(values: Any, count: int, what: str, kind: Any) -> tuple[Any, ...] | None:
    if values is not None and len(values) != count:
        raise DataError(
            f"There are {len(values)} labels for {count} {what}s. Give one for each {what}."
        )
    return None if values is None else tuple(map(kind, values))


def paired(names: Iterable[object]) -> tuple[str, ...]:
    return tuple(f"{name} {part}" for name in names for part in "IQ")


def checked_grid(grid: Any, channels: int, iq: bool) -> tuple[int, int] | None:
    if iq and channels % 2:
        raise DataError(f"Its {channels} channels are not pairs of a real and an imaginary part.")
    if grid is not None and (len(grid) != 2 or math.prod(grid) * (1 + iq) != channels):
        raise DataError(f"Its {channels:,} channels do not fill a grid of {grid}.")
    return None if grid is None else (int(grid[0]), int(grid[1]))


def checked_rate(rate: Any) -> float | None:
    if isinstance(rate, np.ndarray) and rate.size == 1:
        rate = rate.item()
    is_number = isinstance(rate, numbers.Real) and not isinstance(rate, bool)
    if rate is not None and not (is_number and 0 < rate < math.inf):
        raise DataError(
            f"The sampling rate is {rate!r}. Give a positive number of samples per second, or none."
        )
    return None if rate is None else float(rate)


def checked_labels(labels: Mapping[str, object]) -> dict[str, str | float]:
    values = {str(key): label_value(value) for key, value in dict(labels).items()}
    return {key: value for key, value in values.items() if value is not None}
