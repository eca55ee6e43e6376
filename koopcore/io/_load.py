"""The table of readers, and the way from a path to systems."""

import os
import re
import warnings
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path, PurePosixPath
from typing import Any

from koopcore._errors import KoopscopeError, ReadError, ReadWarning, listed
from koopcore._runtime._extras import require_extra
from koopcore._settings import check_all
from koopcore._system import System
from koopcore.io._apart import run_apart
from koopcore.io._bids import with_sidecars
from koopcore.io._corrections import CORRECTIONS
from koopcore.io._files._recognise import (
    is_result,
    other_kind,
    refuse_if_unreadable,
    true_suffix,
)
from koopcore.io._files._zips import STREAMS, decompressed
from koopcore.io._formats._edf import read_edf
from koopcore.io._formats._hdf5 import read_hdf5
from koopcore.io._formats._instruments import (
    read_abf,
    read_atf,
    read_c3d,
    read_tdms,
    read_wfdb,
    read_xdf,
)
from koopcore.io._formats._matlab import read_matlab
from koopcore.io._formats._mne import read_brainvision, read_eyelink, read_fif
from koopcore.io._formats._nifti import read_nifti
from koopcore.io._formats._numpy import read_npy, read_npz, read_safetensors
from koopcore.io._formats._parquet import read_parquet
from koopcore.io._formats._records import read_records
from koopcore.io._formats._sound import read_sound
from koopcore.io._formats._text import read_text
from koopcore.io._formats._ts import read_ts
from koopcore.io._formats._workbook import read_workbook
from koopcore.io._kinds import with_kinds
from koopcore.io._limits import check_file_size
from koopcore.io._metadata import KIND, rows_if_metadata
from koopcore.io._reading import Reading, Source
from koopcore.io._sets import with_atlas
from koopcore.io._shaping import all_one, reshaped
from koopcore.io._sources import (
    files_in,
    find_sources,
    unzipped,
)
from koopcore.io._together import settled
from koopcore.typing import Settings


@dataclass(frozen=True)
class Reader:
    kind: str
    read: Callable[[Source, Settings, Reading], None]
    corrections: tuple[str, ...] = ()
    """The names or stages of those that apply, besides rate, subjects and the stage "shape"."""
    apart: bool = False
    """A damaged file can crash its library, so it runs in a process of its own."""
    library: str | None = None
    """That of the extra "formats" which it needs."""


def _through(library: str, kind: str, read: Callable[..., None], *corrections: str) -> Reader:
    return Reader(kind, read, corrections, apart=True, library=library)


_TABLE = ("text", "time_axis", "spikes")
_COLUMNS = (
    *("time_axis", "layout", "time_column", "time_unit", "stamps", "date_order"),
    *("missing_value", "label_columns", "extra_columns", "spikes"),
)
_ARRAY = (
    *("array", "time_axis", "time_column", "time_unit", "stamps", "missing_value"),
    *("layout", "spikes"),
)
_TREE = (*_ARRAY, "variable")
_TEXT = Reader("text", read_text, _TABLE)
READERS = {
    suffix: reader
    for suffixes, reader in {
        ".csv .tsv .txt": _TEXT,
        ".xlsx .xlsm .xls .xlsb .ods": Reader("workbook", read_workbook, (*_TABLE, "variable")),
        ".parquet .pq .feather .arrow .arrows": Reader("Parquet", read_parquet, _COLUMNS),
        ".ts": Reader("aeon", read_ts, ("encoding", "time_unit", "stamps", "date_order")),
        ".npy": Reader("array", read_npy, _ARRAY),
        ".npz": Reader("array", read_npz, _TREE),
        ".safetensors": Reader("safetensors", read_safetensors, _TREE),
        ".mat .set": Reader("MATLAB", read_matlab, _TREE, apart=True),
        ".h5 .hdf5 .hdf .nwb": Reader("HDF5", read_hdf5, _TREE, apart=True),
        ".edf .bdf": Reader("EDF", read_edf, ("variable",)),
        ".wav .flac .aif .aiff .ogg .mp3": Reader("sound", read_sound, apart=True),
        ".vhdr": _through("mne", "BrainVision", read_brainvision),
        ".fif": _through("mne", "FIF", read_fif),
        ".asc": _through("mne", "EyeLink", read_eyelink),
        ".hea": _through("wfdb", "WFDB", read_wfdb),
        ".xdf": _through("pyxdf", "XDF", read_xdf, "variable"),
        ".c3d": _through("ezc3d", "C3D", read_c3d, "variable"),
        ".tdms": _through("nptdms", "TDMS", read_tdms, "variable", *_COLUMNS),
        ".abf": _through("pyabf", "ABF", read_abf),
        ".atf": Reader("ATF", read_atf, _TABLE),
        ".nii": _through("nibabel", "NIfTI", read_nifti, "image"),
    }.items()
    for suffix in suffixes.split()
}


def load(
    path: str | os.PathLike[str],
    *,
    metadata: str | os.PathLike[str] | None = None,
    atlas: str | os.PathLike[str] | None = None,
    **corrections: Any,
) -> list[System]:
    """The systems in a file, or in a folder or zip, whose names give groups and subjects.

    What is left out, such as a file in a folder that cannot be read, gives a `ReadWarning`.

    Args:
        path: A file of any kind in docs/formats.md, or a folder or zip of them.
        metadata: A table that gives each file or system its group, subject, rate or other labels.
        atlas: A 3-D NIfTI image whose regions, or whose mask, 4-D images are read in.
        **corrections: rate, time_axis and the others in docs/formats.md.

    Raises:
        ReadError: If nothing could be read, or a file has two plausible readings.
    """
    readings = read_all(find_sources(path), corrections, metadata, atlas)
    for message in doubts(readings):
        warnings.warn(message, ReadWarning, stacklevel=2)
    return [system for reading in readings for system in reading.systems]


def read_all(
    sources: Iterable[Source],
    corrections: Mapping[str, Any],
    metadata: str | os.PathLike[str] | None = None,
    atlas: str | os.PathLike[str] | None = None,
) -> list[Reading]:
    """A report on each file, labelled and reshaped, as long as at least one gives a system."""
    tables = []
    if atlas is not None:
        sources = with_atlas(list(sources), files_in(atlas)[0])
    if metadata is not None:
        place = Path(metadata).expanduser().resolve()
        tables = [read_metadata(Source(place.name, place))]
        if tables[0].error:
            raise ReadError(tables[0].error)
        sources = [
            s for s in sources if not (isinstance(s.content, Path) and s.content.resolve() == place)
        ]
    readings = settled([read(source, corrections) for source in sources] + tables)
    if asking := next((reading for reading in readings if reading.choices), None):
        raise ReadError(str(asking.error), asking.choices)
    alone = all_one(system.subject for own in readings for system in own.systems)
    readings = [reshaped(own, corrections, alone) if own.systems else own for own in readings]
    if not any(reading.systems for reading in readings):
        causes = [reading.error for reading in readings if reading.error] or [
            f"{reading.name}: {' '.join(reading.warnings or reading.notes)}" for reading in readings
        ]
        raise ReadError(" ".join(causes[:3]) or "There are no recordings. Check the path.")
    return readings


def doubts(readings: Iterable[Reading]) -> list[str]:
    """Each file that was left out, and each distinct warning with the files that it concerns."""
    concerned: dict[str, list[str]] = {}
    errors = []
    for reading in readings:
        if reading.error:
            errors.append(f"Left out {reading.error}")
        for warning in reading.warnings:
            concerned.setdefault(warning, []).append(reading.name)
    return errors + [f"{listed(names)}: {warning}" for warning, names in concerned.items()]


def read(source: Source, corrections: Mapping[str, Any]) -> Reading:
    """One file's systems with a report. A file that cannot be read gives a report that says why."""
    given = check_all(CORRECTIONS, corrections)
    settings = {name: setting.default for name, setting in CORRECTIONS.items()} | given
    if what := other_kind(source.name):
        return _passed_over(source, what)
    try:
        reading = _read(source, settings)
    except Exception as error:
        return Reading(source.name, error=f"{source.name}: {_cause(error)}")
    folder = PurePosixPath(source.name).parent.as_posix()
    if folder != ".":
        reading.systems = [
            system.replace(name=f"{folder}/{system.name}", group=system.group or folder)
            for system in reading.systems
        ]
    if any(system.counts_spikes for system in reading.systems):
        reading.rate_was_set = True  # by the bins, whatever the rate of the recording was
    elif settings["rate"] and reading.systems:
        reading.systems = [system.replace(rate=settings["rate"]) for system in reading.systems]
        reading.notes.append(f"The rate was set to {settings['rate']:g} Hz.")
        reading.rate_was_set = True
    return reading


def read_metadata(source: Source) -> Reading:
    """A table that the user named as metadata, for `with_metadata`."""
    try:
        if not (rows := read_records(source)):
            raise ReadError("It has no rows. Give it the columns file, group and subject.")
    except Exception as error:
        return Reading(source.name, KIND, error=f"{source.name}: {_cause(error)}")
    return Reading(source.name, KIND, rows=rows)


def _read(source: Source, settings: Settings) -> Reading:
    name = source.name
    if source.suffix == ".koopscope":
        refuse_if_unreadable(source.suffix)
    check_file_size(source.size)
    source = source.unpacked()
    if (found := true_suffix(source)) in STREAMS:
        source = decompressed(source, found)
        found = true_suffix(source)
    if found == ".pdf" and source.suffix not in READERS:
        return _passed_over(replace(source, name=name), "a document or image")
    if is_result(source, found):
        return Reading(name, "other", notes=["Passed over: it holds results from Koopscope."])
    reader = _reader(source, found)
    work = partial(_attempt, reader, source, settings, name)
    reading = (
        run_apart(work, sum(own.size for own in (source, *source.companions)))
        if reader.apart
        else work()
    )
    if reader is not READERS.get(source.suffix, reader) and source.suffix != ".asc":
        reading.notes.insert(0, f"Its content is {reader.kind}, whatever its extension says.")
    if reader.kind in ("text", "workbook"):
        reading.rows = rows_if_metadata(source, reading)
    return reading


def _reader(source: Source, found: str | None) -> Reader:
    named = READERS.get(source.suffix, _TEXT)
    if found in (None, ".txt"):
        refuse_if_unreadable(source.suffix)
    if found == ".zip" and named.kind != "workbook":
        unzipped(source)  # says why, if it is damaged or too large
        raise ReadError("It is a zip within zips. Unpack it, and open the folder.")
    if found == ".txt":
        return named if named.kind in ("aeon", "workbook", "WFDB", "ATF") else _TEXT
    if found == "web page" and named.kind == "workbook":
        return named
    refuse_if_unreadable(found or "")
    return READERS.get(found or "", named)


def _attempt(reader: Reader, source: Source, settings: Settings, name: str) -> Reading:
    applicable = (*reader.corrections, "rate", "subjects", "shape")
    corrections = tuple(
        n for n, s in CORRECTIONS.items() if n in applicable or s.stage in applicable
    )
    # A correction that is meant for other files in the folder must not spoil this one.
    own = {n: settings[n] if n in corrections else s.default for n, s in CORRECTIONS.items()}
    reading = Reading(name, reader.kind, corrections=corrections, subjects=own["subjects"])
    try:
        if not source.size:
            raise ReadError("It is empty, as if it was cut short. Save or copy it again.")
        if reader.library:
            require_extra(reader.library, "formats", f"Reading {reader.kind} files")
        reader.read(source, own, reading)
        reading.systems = [
            with_kinds(with_sidecars(system, source, own["rate"], reading), reading)
            for system in reading.systems
        ]
    except Exception as error:  # a parser may raise anything at a damaged file
        reading.systems, reading.notes, reading.warnings = [], [], []
        reading.choices = error.choices if isinstance(error, KoopscopeError) else ()
        return replace(reading, error=f"{name}: {_cause(error)}")
    reading.notes = list(dict.fromkeys(reading.notes))
    reading.warnings = list(dict.fromkeys(reading.warnings))
    return reading


def _passed_over(source: Source, what: str) -> Reading:
    note = f"Passed over: it is {what}. If it holds a recording, export that as CSV."
    return Reading(source.name, "other", notes=[note])


def _cause(error: Exception) -> str:
    if isinstance(error, KoopscopeError):
        return str(error)
    if isinstance(error, MemoryError):
        return "It is damaged, or does not fit in memory. Save it again, or in smaller files."
    if isinstance(error, ImportError):
        return f"Reading it needs a library that is missing ({error}). Install Koopscope again."
    if isinstance(error, IsADirectoryError):
        return "It is a folder, or a link to one, which is not followed. Open it by its own path."
    if isinstance(error, FileNotFoundError | PermissionError):
        return f"It cannot be opened ({error.strerror}). Check the path and its permissions."
    text = re.sub(r"\S*koopscope-\w+[/\\]", "", str(error))  # the folder of a temporary copy
    detail = " ".join(text.split())[:150] or type(error).__name__
    return f"It is damaged or cut short ({detail}). Save or copy it again."
