"""Reads Parquet and Feather tables."""

import contextlib
import json
import re
from collections.abc import Mapping
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray

from koopcore._errors import KoopscopeError, ReadError, listed
from koopcore._runtime._resources import require_memory
from koopcore.io._limits import check_array, check_unpacked
from koopcore.io._reading import Reading, Source, smoother_along_rows
from koopcore.io._tables._assemble import read_columns, shorten_report
from koopcore.io._tables._columns import Column, is_label, label_role, label_texts
from koopcore.io._tables._long import further_labels
from koopcore.io._tables._table import Table
from koopcore.io._tables._time_column import is_time
from koopcore.typing import Settings

_Array = NDArray[Any]


def read_parquet(source: Source, corrections: Settings, reading: Reading) -> None:
    import pyarrow as pa

    try:
        with source.open() as file:
            table = _load(file, source.size)
        preamble, index = _about(table.schema.metadata or {})
        for span in [own for own in index if isinstance(own, dict) and own["name"]]:
            steps = span["start"] + span["step"] * np.arange(
                table.num_rows
            )  # pandas stores no values
            table = table.add_column(0, str(span["name"]), pa.array(steps))
        while any(pa.types.is_struct(kind) for kind in table.schema.types):
            table = table.flatten()
        plain: dict[str, _Array] = {}
        lists: dict[str, list[_Array]] = {}
        other = []
        named = zip(table.column_names, table.columns, strict=True)
        for name, column in sorted(named, key=lambda pair: pair[0] not in index):
            if (values := _values(column)) is not None:
                plain[name] = values if is_label(name, corrections) else _as_numbers(values)
            elif (rows := _rows(column)) is not None:
                lists[name] = rows
            else:
                other.append(name)
    except KoopscopeError:
        raise
    except (pa.ArrowException, OSError, ValueError) as error:
        raise ReadError(
            f"It is not a Parquet or Feather table, or is damaged ({str(error)[:200].strip()}). "
            "Save or copy it again."
        ) from None
    if not table.num_rows:
        raise ReadError("It has no rows. Give a row for each time step.")
    if other:
        reading.notes.append(f"Left out as neither numbers nor text: {listed(other, 8)}.")
    if lists and _rows_are_recordings(plain, lists, corrections, reading):
        _read_recordings(plain, lists, preamble, source.stem, corrections, reading)
        return
    for name, rows in lists.items():
        plain |= _spread(name, np.stack(rows))
    read_columns(_table(plain, preamble), source.stem, corrections, reading)


def _load(file: IO[bytes], size: int) -> Any:
    import pyarrow as pa
    from pyarrow import feather, parquet

    magic = file.read(6)
    file.seek(0)
    if magic.startswith(b"FEA1"):  # the first version of Feather, which packs nothing
        return feather.read_table(file)
    if not magic.startswith(b"PAR1"):
        if magic == b"ARROW1":
            reader = pa.ipc.open_file(file)
            stored = map(reader.get_batch, range(reader.num_record_batches))
        else:
            stored = reader = pa.ipc.open_stream(file)
        batches, unpacked = [], 0
        for batch in stored:  # Arrow states no unpacked size
            batches.append(batch)
            unpacked += batches[-1].nbytes
            check_unpacked(unpacked, size)
            require_memory(3 * unpacked, "Reading it", "Split it into smaller files.")
        return pa.Table.from_batches(batches, reader.schema)
    reader = parquet.ParquetFile(file)
    groups = [reader.metadata.row_group(i) for i in range(reader.num_row_groups)]
    count = sum(group.column(i).num_values for group in groups for i in range(group.num_columns))
    check_unpacked(sum(group.total_byte_size for group in groups), size)
    check_array([count], 24)
    return reader.read()


def _about(metadata: Mapping[bytes, bytes]) -> tuple[list[str], list[Any]]:
    """The file's attributes as "key: value" lines, and the columns of its pandas index."""
    about = {
        key.decode(errors="replace"): v.decode(errors="replace") for key, v in metadata.items()
    }
    index = json.loads(about.pop("pandas", "{}")).get("index_columns", [])
    about |= json.loads(about.pop("PANDAS_ATTRS", "{}"))
    return [f"{key}: {value}" for key, value in about.items()], index


def _values(column: Any) -> _Array | None:
    """A column as float64, NumPy times or text, or None if it holds something else."""
    import pyarrow as pa

    kind, types = column.type, pa.types
    if types.is_dictionary(kind):
        return _values(column.cast(kind.value_type))
    if types.is_integer(kind) or types.is_floating(kind) or types.is_decimal(kind):
        return np.asarray(column.cast(pa.float64(), safe=False), dtype=np.float64)
    if types.is_timestamp(kind) or types.is_duration(kind) or types.is_date(kind):
        return np.asarray(column)
    if types.is_nested(kind) or "binary" in str(kind) or isinstance(kind, pa.BaseExtensionType):
        return None
    return np.asarray(column.cast(pa.large_string()).fill_null(""), dtype=object)


def _as_numbers(values: _Array) -> _Array:
    """Numbers that were stored as text; anything else stays as it is."""
    if values.dtype == object:
        with contextlib.suppress(ValueError):
            return np.where(values == "", "nan", values).astype(np.float64)
    return values


def _rows(column: Any) -> list[_Array] | None:
    """The array in each row of a column of lists, or of lists of equally long lists."""
    import pyarrow.compute as compute

    if "list" not in str(column.type).split("<")[0]:
        return None
    flat = compute.list_flatten(column)
    values = _values(flat)
    if values is None and (inner := _rows(flat)) and len({row.shape for row in inner}) == 1:
        values = np.stack(inner)
    if values is None or values.dtype == object or values.ndim > 2:
        return None
    lengths = np.asarray(compute.list_value_length(column).fill_null(0))
    return np.split(values, np.cumsum(lengths)[:-1])


def _rows_are_recordings(
    plain: Mapping[str, _Array],
    lists: Mapping[str, list[_Array]],
    corrections: Settings,
    reading: Reading,
) -> bool:
    """Whether each list runs through time, as opposed to holding the channels of one step."""
    if any(len({len(row) for row in rows}) > 1 or rows[0].ndim > 1 for rows in lists.values()):
        return True
    if corrections["layout"] != "auto":
        return bool(corrections["layout"] == "recordings")
    if any(is_time(Column(name, name, rows[0])) for name, rows in lists.items()):
        return True
    longest = max(lists.values(), key=lambda rows: len(rows[0]))
    timed = any(is_time(Column(name, name, values)) for name, values in plain.items())
    long = len(longest[0]) > len(longest) or smoother_along_rows(np.stack(longest[:256]))
    recordings = len(longest[0]) >= 16 and long and not (timed and len(longest) >= 32)
    taken, other = ("a recording", "wide") if recordings else ("one time step", "recordings")
    (reading.notes if timed and not recordings else reading.warnings).append(
        f"Each row of lists was taken as {taken}. If that is wrong, set layout to {other}."
    )
    return recordings


def _read_recordings(
    plain: Mapping[str, _Array],
    lists: Mapping[str, list[_Array]],
    preamble: list[str],
    stem: str,
    corrections: Settings,
    reading: Reading,
) -> None:
    roles = {role: name for name in plain if (role := label_role(name)) not in (None, "channel")}
    labels = {role: label_texts(plain[name]) for role, name in roles.items()}
    count = len(next(iter(lists.values())))
    taken = (roles.get("system"), roles.get("subject"), "group")
    about = [Column(name, name, values) for name, values in plain.items() if name not in taken]
    for row in range(count):
        length = max(len(rows[row]) for rows in lists.values())
        columns: dict[str, _Array] = {}
        for name, rows in lists.items():
            if len(rows[row]) == length:
                columns |= _spread(name, rows[row])
            else:
                reading.warnings.append(f"Left out where shorter than the other lists: {name}.")
        if not length:
            reading.warnings.append(f"Row {row + 1} is empty, and was left out.")
            continue
        own = {role: texts[row] for role, texts in labels.items()}
        stated = [f"{name}: {values[row]}" for name, values in plain.items()] + preamble
        name = f"{stem} {own.get('system') or f'{row + 1:0{len(str(count))}}'}"
        before = len(reading.systems)
        read_columns(_table(columns, stated), name, {**corrections, "layout": "wide"}, reading)
        further = further_labels(about, [row])
        reading.systems[before:] = [
            system.replace(group=own.get("group"), subject=own.get("subject"), labels=further)
            for system in reading.systems[before:]
        ]
    if not reading.systems:
        raise ReadError("Its lists are all empty. Give each row the samples of a recording.")
    shorten_report(reading)
    reading.notes.insert(0, f"Each of the {count:,} rows is a recording.")
    if about:
        reading.notes.append(f"Read as labels: {listed([column.name for column in about], 8)}.")


def _spread(name: str, values: _Array) -> dict[str, _Array]:
    if values.ndim == 1:
        return {name: values}
    return {f"{name} {index}": column for index, column in enumerate(values.T, 1)}


def _table(columns: Mapping[str, _Array], preamble: list[str]) -> Table:
    """pandas writes an unnamed index as __index_level_0__, and levels of names as a tuple."""
    headers = [
        []
        if name.startswith("__index_level_")
        else re.findall(r"'([^']+)'", name)
        if name.startswith("('")
        else [name]
        for name in columns
    ]
    return Table(list(columns.values()), headers, preamble)
