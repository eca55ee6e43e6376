"""A table of columns, as text, workbooks, Parquet and arrays of records all give."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from koopcore._system import unique_names

BRACKETED = re.compile(r"[(\[].*[)\]]")


@dataclass(frozen=True)
class Table:
    """Columns of float64, of text (as objects), or of NumPy's times."""

    columns: list[NDArray[Any]]
    headers: list[list[str]]
    """For each column, its cells in the rows above the data."""
    preamble: Sequence[str] = ()
    empty_rows: Sequence[int] = ()
    """The rows that followed an empty one, which may be layout or may be a missing sample."""
    breaks: Sequence[int] = ()
    """The rows that followed a repeated header or other text."""
    line: int = 1
    """Where its rows start in the file."""
    spacers: Sequence[int] = ()
    """The rows that followed a blank line, if those are few or evenly spaced, as layout is."""
    blank_lines: Sequence[int] = ()
    """The rows that followed a blank line, however they are spaced."""


def titles(headers: Sequence[Sequence[str]]) -> list[str]:
    """Each column's name: its header cells, less units and any cell that most columns share."""
    counts = Counter(cell for cells in headers for cell in set(cells))
    names = []
    for number, cells in enumerate(headers, 1):
        own = [c for c in cells if 2 * counts[c] <= len(headers) and not BRACKETED.fullmatch(c)]
        names.append(" ".join(dict.fromkeys(own or cells[:1])) or str(number))
    return unique_names(names)


def is_aside(column: NDArray[Any]) -> bool:
    """Whether a column is empty, but for any settings or results beside the first rows."""
    rest = column[min(40, len(column) // 4) :]
    parts = (rest[:100], rest)
    return all(np.all(part == "" if part.dtype == object else np.isnan(part)) for part in parts)
