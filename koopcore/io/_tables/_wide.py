"""Tables in which time runs along the rows: a row for each channel, or for each recording."""

import re
from collections.abc import Sequence

import numpy as np

from koopcore._errors import ReadError, listed
from koopcore._system import System
from koopcore.io._arrays._axes import time_is_in_columns
from koopcore.io._reading import Reading, smoother_along_rows
from koopcore.io._tables._columns import label_role, label_texts
from koopcore.io._tables._table import Table
from koopcore.typing import Floats, Settings


def upright(table: Table, corrections: Settings, reading: Reading) -> Table:
    """The table, transposed if it has a row for each channel."""
    numeric = [i for i, column in enumerate(table.columns) if column.dtype.kind == "f"]
    count = len(table.columns[0])
    if corrections["time_axis"] == "auto":
        if len(numeric) < 16 and len(numeric) <= count:
            return table
        named = 2 * sum(_name(table, i)[:1].isalpha() for i in numeric) > len(numeric)
        timed = any(column.dtype.kind in "Mm" for column in table.columns)
        timed = timed or (len(numeric) <= count and (named or _has_clock(table, numeric)))
        if timed or (
            named
            and not (_numbered(table, numeric) and _independent(_corner(table, numeric), False))
        ):
            return table
    if not numeric:
        return table
    shown = np.broadcast_to(0.0, (count, len(numeric)))
    if corrections["time_axis"] == "auto":
        shown = np.array([table.columns[i] for i in numeric]).T
    if not time_is_in_columns(shown, corrections):
        return table
    if len(numeric) > 1 and _numbers_the_rows(table, numeric[0]):
        numeric = numeric[1:]
    texts = [column for column in table.columns if column.dtype == object]
    headers = [[column[row] for column in texts if column[row]] for row in range(count)]
    columns = list(np.array([table.columns[i] for i in numeric]).T)
    names = [_name(table, i).replace(",", ".") for i in numeric]
    if all(re.fullmatch(r"-?\d+\.?\d*", name) for name in names):  # the header holds the times
        times = np.array(names, dtype=np.float64)
        if np.all(np.diff(times) > 0) and np.any(np.diff(times) != 1):
            headers = [cells or [str(row)] for row, cells in enumerate(headers, 1)]
            headers, columns = (
                [["time", *table.headers[0][:1] * bool(texts)], *headers],
                [times, *columns],
            )
    return Table(columns, headers, table.preamble)


def read_recordings(table: Table, stem: str, corrections: Settings, reading: Reading) -> bool:
    """Read a table that has a recording in each row, as classification sets do, if it is one."""
    asked = corrections["layout"] == "recordings"
    guessed = corrections["layout"] == corrections["time_axis"] == "auto"
    if not asked and not (guessed and len(table.columns) > 12 and len(table.columns[0]) >= 4):
        return False
    ends = dict.fromkeys(i % len(table.columns) for i in (0, 1, 2, -1, -2))
    roles = {role: i for i in ends if (role := label_role(_name(table, i)))}
    numeric = [i for i, column in enumerate(table.columns) if column.dtype.kind == "f"]
    if "group" not in roles:
        unnamed = (i for i in (0, len(table.columns) - 1) if i not in roles.values())
        if (found := next((i for i in unnamed if _is_class(table, i)), None)) is not None:
            roles["group"] = found
    numeric = [i for i in numeric if i not in roles.values()]
    if numeric[1:] and _numbers_the_rows(table, numeric[0]):
        numeric = numeric[1:]
    if not asked:
        if "group" not in roles or len(numeric) < 12 or not _numbered(table, numeric):
            return False
        if not _independent(_corner(table, numeric), not _name(table, numeric[0])):
            return False
    if not numeric:
        raise ReadError("It has no numbers besides its labels. Set layout to auto.")
    labels = {role: label_texts(table.columns[i]) for role, i in roles.items()}
    rows = np.array([table.columns[i] for i in numeric]).T
    for index, row in enumerate(rows):
        own = {role: texts[index] or None for role, texts in labels.items()}
        name = own.get("system") or f"{index + 1:0{len(str(len(rows)))}}"
        length = len(row) - int(np.argmin(np.isnan(row[::-1])))  # less any padding
        system = System(row[:length], None, f"{stem} {name}", own.get("group"), own.get("subject"))
        reading.systems.append(system)
    where = listed([_name(table, i) or str(i + 1) for i in roles.values()])
    (reading.notes if asked else reading.warnings).append(
        f"Each of the {len(rows):,} rows was taken as a recording of one channel"
        + f", with its labels in column {where}" * bool(roles)
        + "."
        + " If the rows are time steps or channels, set time_axis." * (not asked)
    )
    return True


def _has_clock(table: Table, numeric: Sequence[int]) -> bool:
    """Whether the first column rises in even steps, as time does."""
    steps = np.diff(table.columns[numeric[0]][:1000])
    return bool(steps.min() > 0 and steps.max() < 1.5 * steps.min())


def _name(table: Table, index: int) -> str:
    return " ".join(table.headers[index])


def _numbered(table: Table, columns: Sequence[int]) -> bool:
    """Whether the columns' names differ only by a number, as in V1, V2 and so on."""
    return len({re.sub(r"[-\d.]+", "", _name(table, i)) for i in columns[1:]}) == 1


def _corner(table: Table, columns: Sequence[int]) -> Floats:
    corner = np.array([table.columns[i][:256] for i in columns[:4096]]).T
    corner = np.nan_to_num(corner, posinf=0.0, neginf=0.0)
    return np.asarray(corner / (np.abs(corner).max() or 1.0))


def _independent(corner: Floats, unnamed: bool) -> bool:
    """Whether each row looks like a series of its own, and not like the step after the last."""
    centred = corner - corner.mean(axis=0)
    if smoother_along_rows(centred):
        return bool(np.sum(np.diff(centred, axis=0) ** 2) > 0.3 * np.sum(centred**2))
    spreads = corner.std(axis=1)
    standardised = (
        np.all(np.abs(corner.mean(axis=1)) < 1e-3 * spreads) and np.ptp(spreads) < 0.01 * spreads[0]
    )
    wide = unnamed and corner.shape[1] > len(corner) and not smoother_along_rows(corner.T)
    return bool(standardised or wide)


def _is_class(table: Table, index: int) -> bool:
    """Whether a column holds a few texts or small whole numbers, unlike the column beside it."""
    values = table.columns[index][:1000]
    if len(table.columns) < 2:
        return False
    if _name(table, index).lower() not in ("", "0", "y", "target") or values.dtype.kind in "Mm":
        return False
    distinct = len(set(values.tolist()))
    if not 2 <= distinct <= 0.75 * len(values):
        return False
    if values.dtype == object:
        return True
    beside = table.columns[index - 1 if index else 1][:1000]
    small = np.all(np.isin(values, np.arange(-1, 100)))
    return bool(small) and len(set(beside.tolist())) > 1.3 * distinct


def _numbers_the_rows(table: Table, index: int) -> bool:
    values = table.columns[index]
    if (
        len(values) > 2
        and values[0] in (0, 1)
        and np.array_equal(values, values[0] + np.arange(len(values)))
    ):
        return True
    return not table.headers[index] and bool(table.headers[-1])
