"""Turns lines of a known layout into columns, a batch at a time."""

import contextlib
import itertools
import sys
from collections.abc import Collection, Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from koopcore.io._limits import check_array
from koopcore.io._reading import Reading
from koopcore.io._tables._table import is_aside
from koopcore.io._text._dialect import Dialect
from koopcore.io._text._lines import BLOCK
from koopcore.io._text._units import factor
from koopcore.typing import Floats


class Cells:
    """The rows read so far. Text in a column of numbers becomes a missing value."""

    def __init__(self, dialect: Dialect, width: int, texts: Collection[int], size: int) -> None:
        self.count = 0
        self.units: dict[int, str] = {}
        self._dialect, self._width, self._size = dialect, width, size
        self._numeric = [i for i in range(width) if i not in texts]
        self._numbers = bytearray()  # grows in place, where a list of arrays would be copied
        self._texts: dict[int, list[str]] = {i: [] for i in sorted(texts)}
        self._lines: list[str] = []
        self._line_numbers: list[int] = []
        self._pending = self._read = 0
        self._bad: dict[int, dict[int, str]] = {}
        """By column and row, the text where a number was expected."""
        self._first_bad: dict[int, tuple[int, str]] = {}

    def add(self, lines: Sequence[str], first_number: int) -> None:
        self._lines += lines
        self._line_numbers += range(first_number, first_number + len(lines))
        self.count += len(lines)
        self._pending += sum(map(len, lines)) + len(lines)
        if self._pending > BLOCK:
            self._convert()
            expected = self.count * self._width * max(1, self._size / self._read)
            check_array([int(expected)], 20 - len(self._numbers) / expected)

    def columns(self, names: Sequence[str], reading: Reading) -> list[NDArray[Any]]:
        self._convert()
        numbers = np.frombuffer(self._numbers).reshape(self.count, len(self._numeric))
        columns = dict(zip(self._numeric, numbers.T, strict=True))
        columns |= {i: np.array(texts, dtype=object) for i, texts in self._texts.items()}
        for i, (number, cell) in sorted(self._first_bad.items(), key=lambda item: item[1]):
            known, bad = columns[i][np.isfinite(columns[i])], len(self._bad[i])
            if bad >= len(known) or (bad > 1 and not known.any()):  # markers that start late
                words = np.full(self.count, "", dtype=object)
                words[np.isfinite(columns[i])] = [f"{value:.15g}" for value in known]
                words[list(self._bad[i])] = list(self._bad[i].values())
                columns[i] = words
                continue
            if is_aside(columns[i]):
                continue
            others = f", as were {bad - 1:,} more such cells" * (bad > 1)
            reading.warnings.append(
                f'Line {number} has "{cell[:40]}" among the numbers of column {names[i]}. It was '
                f"taken as a missing value{others}."
            )
        return [columns[i] for i in range(self._width)]

    def _convert(self) -> None:
        if not self._lines:
            return
        numbers, texts = self._by_arrow() or self._by_cell()
        self._numbers += numbers.tobytes()
        for column, cells in zip(self._texts.values(), texts, strict=True):
            shared = {cell: cell.strip() for cell in cells}  # one string for each label
            column += map(shared.__getitem__, cells)
        self._lines, self._line_numbers = [], []
        self._read, self._pending = self._read + self._pending, 0

    def _by_arrow(self) -> tuple[Floats, Iterable[Sequence[str]]] | None:
        """The fast way, for rows of one length in which every number is plain."""
        import pyarrow as pa
        from pyarrow import csv

        lines, delimiter = self._lines, self._dialect.delimiter
        if not self._numeric or ' "' in lines[0] or delimiter == self._dialect.mark:
            return None
        text = "\n".join(map(" ".join, map(str.split, lines)) if delimiter == " " else lines)
        types = {
            f"f{i}": pa.string() if i in self._texts else pa.float64() for i in range(self._width)
        }
        try:
            table = csv.read_csv(
                pa.BufferReader(text.encode()),
                csv.ReadOptions(
                    autogenerate_column_names=True, use_threads=False, block_size=2**30
                ),
                csv.ParseOptions(delimiter=delimiter),
                csv.ConvertOptions(
                    column_types=types,
                    decimal_point=self._dialect.mark,
                    include_columns=list(types),
                    include_missing_columns=True,
                ),
            )
        except pa.ArrowInvalid:
            return None
        numbers = np.array([table[i].to_numpy() for i in self._numeric]).T
        texts = [table[i].fill_null("").to_pylist() for i in self._texts]
        return (numbers, texts) if len(numbers) == len(lines) else None

    def _by_cell(self) -> tuple[Floats, Iterable[Sequence[str]]]:
        rows = [*map(self._dialect.split, self._lines), [""] * self._width]
        columns = [cells[:-1] for cells in itertools.zip_longest(*rows, fillvalue="")]
        numbers = np.array([self._values(i, columns[i]) for i in self._numeric])
        return numbers.T, [columns[i] for i in self._texts]

    def _values(self, column: int, cells: Sequence[str]) -> list[float]:
        with contextlib.suppress(ValueError):
            if self._dialect.mark == ".":
                return [float(cell or "nan") for cell in cells]
            return [float(cell.replace(".", "?").replace(",", ".") or "nan") for cell in cells]
        values = []
        rows = range(self.count - len(cells), self.count)
        for row, number, cell in zip(rows, self._line_numbers, cells, strict=True):
            value, unit = self._dialect.quantity(cell) or (np.nan, None)
            scale = factor(unit, self.units.setdefault(column, unit)) if unit else 1.0
            if unit is None or scale is None:
                self._bad.setdefault(column, {})[row] = sys.intern(cell.strip())
                self._first_bad.setdefault(column, (number, cell))
            values.append(np.nan if scale is None else value * scale)
        return values
