"""A whole analysis, which can be saved, reopened and exported."""

import hashlib
import io
import json
import os
import zipfile
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import KW_ONLY, dataclass, field
from functools import cached_property, partial
from pathlib import Path
from typing import IO, Any

import numpy as np

from koopcore._compare import compare
from koopcore._comparison import Comparison
from koopcore._errors import DataError, KoopscopeError, Notice, ReadError
from koopcore._grouping import grouped
from koopcore._methods import DEFAULT_METHOD, defaults
from koopcore._plan import plan
from koopcore._prepare import AS_MENDED
from koopcore._result import Finding, Result
from koopcore._runtime._cache import NO_CACHE
from koopcore._runtime._writing import Writer, require_writable, write_files
from koopcore._settings import SETTINGS, check_all, unknown
from koopcore._system import System, as_system, unique_names
from koopcore.analysis import prepared_system
from koopcore.export import _figures, _report, _script, _tables
from koopcore.export._analysis import Analysis, versions
from koopcore.export._archive import (
    SUFFIX,
    damaged,
    data_hash,
    holds_unused,
    read_archive,
    write_archive,
)
from koopcore.tuning import Sweep

PARTS = ("project", "tables", "figures", "report", "script")
PROJECT_FILE = f"analysis{SUFFIX}"
_REPORT_FILE, _SCRIPT_FILE = "report.html", "repeat.py"


@dataclass(frozen=True, eq=False)
class Project:
    """Systems, settings and results that belong together.

    Attributes:
        systems: Those that are compared. Arrays are accepted, and names are made unique.
        settings: As `compare` takes them, with the method; or a Comparison, for its settings.
        by: The label that stands as the systems' group, in figures and tests.
        queries: New recordings to be classified, with the systems as the reference.
        unused: Systems that are not compared. `save` keeps their samples, and `export` does not.
        results: Results of tests and tuning, for the report. A reopened one has its `title`,
            `sentence` and `table`.
        history: The tuning runs, as plain dictionaries. Sweeps among the results join it.
        notes: How the data were read.
        warnings: What was guessed or left out in reading them.
    """

    systems: Sequence[System] = field(repr=False)
    settings: Mapping[str, Any] = field(default_factory=dict)
    _: KW_ONLY
    by: str = "group"
    queries: Sequence[System] = field(default=(), repr=False)
    unused: Sequence[System] = field(default=(), repr=False)
    results: Sequence[Any] = field(default=(), repr=False)
    history: Sequence[Mapping[str, Any]] = field(default=(), repr=False)
    notes: Sequence[str] = field(default=(), repr=False)
    warnings: Sequence[str] = field(default=(), repr=False)

    def __post_init__(self) -> None:
        given = dict(getattr(self.settings, "settings", self.settings))
        method = given.pop("method", DEFAULT_METHOD)
        defaults(method)  # refuses an unknown method
        used = _systems(self.systems)
        both = used + _systems(self.unused)
        names = unique_names([system.name for system in both])
        both = [s if s.name == n else s.replace(name=n) for s, n in zip(both, names, strict=True)]
        grouped(used, self.by)  # refuses an unknown label
        history, results = list(map(dict, self.history)), _several(self.results)
        runs = [result.record for result in results if isinstance(result, Sweep)]
        vars(self).update(
            systems=tuple(both[: len(used)]),
            unused=tuple(both[len(used) :]),
            queries=tuple(_systems(self.queries)),
            settings={"method": method} | check_all(SETTINGS, given),
            results=results,
            history=(*history, *(run for run in runs if run not in history)),
            notes=tuple(map(str, _several(self.notes))),
            warnings=tuple(map(_notice, _several(self.warnings))),
            _findings=tuple(map(_finding, results)),
        )

    @cached_property
    def fingerprint(self) -> str:
        """A hash of all about the compared systems that a distance can depend on."""
        parts = [(data_hash(s), s.lengths, s.rate, s.conditions) for s in self.systems]
        return hashlib.sha256(json.dumps(parts).encode()).hexdigest()[:16]

    def compare(self) -> Comparison:
        """The distances. A system that cannot be analysed is left out, as on the dashboard."""
        return compare(grouped(self.systems, self.by), on_error="skip", **self.settings)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the project file. An older file there is replaced only once the new is whole."""
        path = Path(path).expanduser()
        write_files(path.parent, {path.name: self.write})

    def export(self, folder: str | os.PathLike[str], parts: Iterable[str] = PARTS) -> list[Path]:
        """Write any of project, tables, figures, report and script, and return the files.

        The script reads the project file, so it brings that along. An export is made to be
        shared, so its project lacks the `unused` systems. The files appear together or not at all.
        """
        parts = [parts] if isinstance(parts, str) else list(parts)
        for part in parts:
            if part not in PARTS:
                raise unknown("part", part, PARTS)
        place = Path(folder).expanduser()
        require_writable(place)
        if {"project", "script"} & set(parts) and holds_unused(place / PROJECT_FILE):
            raise DataError(
                f"{place / PROJECT_FILE} holds recordings that are left out, and an export would "
                "replace it with a project without them. Move it, or export to another folder."
            )
        files = self.files(parts, None if set(parts) <= {"project"} else self.analysis())
        # What an earlier export has and this one lacks, such as spectra, must not pass for its own.
        kinds = (list(_tables.TABLES), _figures.FIGURE_FILES)
        again = [k for k in kinds if all(n in files and (place / n).exists() for n in k[:2])]
        write_files(place, {name: None for names in again for name in names} | files)
        return [place / name for name in files]

    def analysis(self, comparison: Comparison | None = None) -> Analysis:
        """All that exported files are made from. `comparison` saves making it again."""
        return Analysis(
            comparison or self.compare(),
            grouped(self.systems, self.by),
            self.unused,
            vars(self)["_findings"],
            self.history,
            self.notes,
            tuple(map(_notice, self.warnings)),
            self.by,
            self.queries,
        )

    def files(self, parts: Sequence[str], analysis: Analysis | None) -> dict[str, Writer]:
        """What writes each file of these parts, by name. All but the project need the analysis."""
        makers: dict[str, Callable[[Analysis], bytes]] = {}
        if analysis and "tables" in parts:
            makers |= _tables.tables(analysis)
        if analysis and "figures" in parts:
            makers |= {
                f"{name}.{kind}": partial(_figures.figure_file, picture, kind)
                for name, picture in _figures.pictures(analysis).items()
                for kind in _figures.KINDS
            }
        if "report" in parts:
            makers[_REPORT_FILE] = _report.report
        if "script" in parts:
            makers[_SCRIPT_FILE] = partial(_script.script, PROJECT_FILE, self.fingerprint)
        files: dict[str, Writer] = {}
        if "project" in parts or "script" in parts:
            files[PROJECT_FILE] = partial(self.write, shared=True)
        return files | {name: partial(_fill, make, analysis) for name, make in makers.items()}

    def write_zip(self, analysis: Analysis, file: IO[bytes]) -> None:
        """All that `export` writes."""
        with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, True, 1) as archive:
            for name, write in self.files(PARTS, analysis).items():
                write(content := io.BytesIO())
                packed = zipfile.ZIP_STORED if name == PROJECT_FILE else None  # it is a zip
                archive.writestr(name, content.getbuffer(), packed)

    def write(self, file: IO[bytes], shared: bool = False) -> None:
        """The project file. One that is `shared` lacks the unused systems."""
        fields = {
            "saved_by": versions(),
            "settings": self.settings,
            "by": self.by,
            "applied": _applied(self.systems, self.settings),
            "history": self.history,
            "results": [finding.to_json() for finding in vars(self)["_findings"]],
            "notes": self.notes,
            "warnings": [_notice(line).to_json() for line in self.warnings],
        }
        unused = () if shared else self.unused
        systems = [(s, True) for s in self.systems] + [(s, False) for s in unused]
        write_archive(file, systems, self.queries, fields)


def open_project(path: str | os.PathLike[str]) -> Project:
    """The project that `Project.save` or the Export page wrote.

    Raises:
        ReadError: If the file is missing, damaged, or from a newer format version.
    """
    path = Path(path).expanduser()
    try:
        with path.open("rb") as file:
            return read_project(file, path.name)
    except OSError as error:
        raise ReadError(
            f"{path}: It cannot be opened ({error.strerror}). Check the path."
        ) from None


def read_project(file: IO[bytes], name: str) -> Project:
    try:
        systems, fields = read_archive(file)
        used = [system for system, use in systems if use]
        try:
            # A default that has changed since must not change the result.
            settings = _unmended(used, fields["applied"]) | fields["settings"]
            now = _applied(used, settings)
            pinned = {n: v for n, v in fields["applied"].items() if now.get(n, v) != v}
            return Project(
                used,
                settings | pinned,
                by=fields.get("by", "group"),
                queries=fields["queries"],
                unused=[system for system, use in systems if not use],
                results=[Finding.from_json(entry) for entry in fields["results"]],
                history=fields["history"],
                notes=fields["notes"],
                warnings=list(map(Notice.from_json, fields["warnings"])),
            )
        except (KeyError, TypeError, ValueError, AttributeError) as error:
            raise damaged(error) from None
    except KoopscopeError as error:
        raise error.about(name) from None


def exported_names() -> list[str]:
    """The files that an export can put beside the project file."""
    return [*_tables.TABLES, *_figures.FIGURE_FILES, _REPORT_FILE, _SCRIPT_FILE]


def _several(given: Any) -> tuple[Any, ...]:
    return tuple(given) if isinstance(given, Iterable) and not isinstance(given, str) else (given,)


def _systems(given: Any) -> list[System]:
    if isinstance(given, str | Mapping) or getattr(given, "ndim", 3) < 3:
        given = None
    if not isinstance(given, Iterable):
        raise DataError("A project takes a list of systems; koopcore.load makes one from files.")
    named = ((data, f"system {number}") for number, data in enumerate(given, 1))
    return [
        as_system(d, name) if isinstance(d, System) else System(d, name=name) for d, name in named
    ]


def _applied(systems: Sequence[System], settings: Mapping[str, Any]) -> dict[str, Any]:
    """Every setting that applies. Work can be saved even while its settings contradict."""
    try:
        return plan(systems, settings).settings if systems else {}
    except KoopscopeError:
        return {}


def _unmended(systems: Sequence[System], applied: Mapping[str, Any]) -> dict[str, str]:
    """For a project that ran before signals were mended: what keeps its numbers, if anything."""
    later = {name: value for name, value in AS_MENDED.items() if name not in applied}
    if not applied or not later:
        return {}

    def prepared(system: System, steps: Mapping[str, str]) -> Any:
        with suppress(KoopscopeError):
            return prepared_system(system, steps, NO_CACHE).samples
        return None

    same = all(np.array_equal(prepared(own, {}), prepared(own, later)) for own in systems)
    mixed = len({system.rate for system in systems}) > 1 and "mixed_rates" not in applied
    return ({} if same else later) | ({"mixed_rates": "accept"} if mixed else {})


def _finding(result: Any) -> Finding:
    if not isinstance(result, Result):
        raise DataError(
            f"A project cannot report a {type(result).__name__}. Give Koopscope's own results, "
            "such as that of group_test."
        )
    return Finding.of(result)


def _notice(line: object) -> Notice:
    return line if isinstance(line, Notice) else Notice(str(line))


def _fill(make: Callable[[Any], bytes], analysis: Analysis | None, file: IO[bytes]) -> None:
    file.write(make(analysis))
