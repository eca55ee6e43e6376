"""Reads what other libraries hold in memory: MNE's recordings, and pandas tables with time."""

import warnings
from typing import Any

import numpy as np

from koopcore._errors import DataError, ReadError, ReadWarning, listed
from koopcore._system import System
from koopcore.io._corrections import CORRECTIONS
from koopcore.io._formats._mne import from_mne
from koopcore.io._kinds import with_kinds
from koopcore.io._reading import Reading
from koopcore.io._tables._assemble import read_columns
from koopcore.io._tables._columns import Column
from koopcore.io._tables._table import Table
from koopcore.io._tables._time_column import is_time

_AS_GIVEN = {name: setting.default for name, setting in CORRECTIONS.items()} | {
    "layout": "wide",
    "time_axis": "rows",
}


def from_object(data: Any, name: str, rate: float | None) -> System | None:
    """None for a table that has no time, whose columns are all channels."""
    reading = Reading(name)
    try:
        if hasattr(data, "ch_names"):
            from_mne(data, name, reading)
        elif found := _timed_table(data):
            read_columns(found[0], name, _AS_GIVEN | {"rate": rate} | found[1], reading)
    except ReadError as error:
        cause = str(error).partition(". ")[0]
        raise DataError(
            f"{cause}. Give the rate, or name the column of time with its unit, as in time_ms."
        ) from None
    if len(systems := reading.systems) > 1:
        raise DataError(
            f"The table holds {len(systems):,} recordings ({listed([s.name for s in systems])}). "
            "Make a System of each, as with groupby."
        )
    for line in reading.warnings:
        warnings.warn(f"{name}: {line}", ReadWarning, stacklevel=4)
    return with_kinds(systems[0], reading) if systems else None


def _timed_table(data: Any) -> tuple[Table, dict[str, str]] | None:
    """With the correction that names its time, if that is its index."""
    import pandas as pd

    if not isinstance(data, pd.DataFrame | pd.Series) or not len(data):
        return None
    frame = data.to_frame(data.name or "1") if isinstance(data, pd.Series) else data
    levels = [
        _column(name or "", pd.Series(frame.index.get_level_values(number)))
        for number, name in enumerate(frame.index.names)
    ]
    columns = [_column(*item) for item in frame.items()]
    # An index of fractions is no row number.
    fractions = len(levels) == 1 and not levels[0].whole and levels[0].evenly_rising
    if not (fractions or any(map(is_time, levels + columns))):
        return None
    if any(dtype.kind == "c" for dtype in frame.dtypes):
        raise DataError("The table has complex numbers beside time. Give an array, and the rate.")
    levels = [own for own in levels if own.name or fractions or is_time(own)]
    headers = [[own.name or "time"] for own in levels] + [[own.name] for own in columns]
    table = Table([own.values for own in (*levels, *columns)], headers)
    return table, {"time_column": headers[0][0]} if fractions else {}


def _column(name: object, series: Any) -> Column:
    if hasattr(series.dtype, "freq"):  # periods, such as months
        series = series.dt.to_timestamp()
    if (kind := series.dtype.kind) in "Mm":
        values = (series.dt.tz_convert(None) if getattr(series.dt, "tz", None) else series).values
    elif kind in "biufc":
        values = np.real(series.to_numpy(complex if kind == "c" else np.float64, na_value=np.nan))
    else:
        values = series.astype("string").fillna("").to_numpy(object)
    title = " ".join(map(str, name)) if isinstance(name, tuple) else str(name)
    return Column(title, title, np.asarray(values))
