"""Flags, loading, saving and progress that the subcommands share."""

import argparse
import itertools
import json
import sys
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from koopcore import (
    DEFAULT_METHOD,
    METHODS,
    SETTINGS,
    KoopscopeError,
    ReadError,
    Setting,
    SettingsError,
    System,
    carried_over,
    check_all,
    defaults,
    grouped,
    open_project,
    require_writable,
    write_files,
)
from koopcore.export import RESULT_FILES, SUFFIX, TABLES, encoded
from koopcore.io import CORRECTIONS, WAYS_TO_MEND, doubts, gather_sources, read_all
from koopui import study_files

TESTS = "tests.json"


def add_inputs(parser: argparse.ArgumentParser) -> None:
    """The paths, --out, --method, and a flag for each setting and correction."""
    add = parser.add_argument
    add("paths", nargs="+", metavar="PATH", help="files or folders, or one project")
    add("--out", required=True, type=Path, metavar="DIR", help="the folder to write to")
    add(
        "--method",
        metavar="M",
        help=f"one of {', '.join(METHODS)}; by default the first",
    )
    add(
        "--settings",
        type=Path,
        metavar="FILE",
        help="a settings.json that a command wrote; flags override it",
    )
    add_flags(parser, "settings (defaults depend on the method)", SETTINGS.values())
    add_reading(parser)


def add_reading(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--metadata", metavar="FILE", help="a table that gives each file's group and subject")
    add("--atlas", metavar="FILE", help="a NIfTI atlas or mask, in which 4-D images are read")
    add_flags(parser, "corrections to how files are read", CORRECTIONS.values())


def add_flags(parser: argparse.ArgumentParser, title: str, settings: Iterable[Setting]) -> None:
    group = parser.add_argument_group(title)
    for setting in settings:
        how: dict[str, Any] = {"type": setting.kind, "choices": setting.choices or None}
        group.add_argument(
            "--" + setting.name.replace("_", "-"),
            default=argparse.SUPPRESS,
            help=setting.help.replace("%", "%%").replace("×", "x"),
            **({"action": "store_true"} if setting.kind is bool else how),
        )


def given(arguments: argparse.Namespace, declared: Mapping[str, Setting]) -> dict[str, Any]:
    """The `declared` settings whose flags were typed."""
    return {name: getattr(arguments, name) for name in declared if hasattr(arguments, name)}


def add_workers(add: Callable[..., object], cluster: bool = True) -> None:
    add("--jobs", type=int, default=1, metavar="N", help="processes to use; -1 for one a core")
    if cluster:
        add("--scheduler", metavar="ADDRESS", help="run on this Dask scheduler")


def names_project(arguments: argparse.Namespace) -> bool:
    return any(path.lower().endswith(SUFFIX) for path in arguments.paths)


def load_inputs(
    arguments: argparse.Namespace, results: Sequence[str]
) -> tuple[list[System], list[str]]:
    """The systems at the paths, and the warnings about how they were read.

    A project's method and settings are put into `arguments`, where no flag has set them. First
    it checks that the files named in `results` can be written, and would replace no recording.
    """
    require_writable(arguments.out, results)
    if names_project(arguments):
        corrections = given(arguments, CORRECTIONS)
        if len(arguments.paths) > 1 or corrections or arguments.metadata or arguments.atlas:
            raise ReadError("A project is complete as it is. Give it alone, without corrections.")
        project = open_project(arguments.paths[0])
        systems, warnings = grouped(project.systems, project.by), list(project.warnings)
        stored = project.settings
    else:
        systems, warnings = read_files(arguments, arguments.paths, results)
        stored = {"method": DEFAULT_METHOD}
    take_settings(arguments, stored)
    return systems, warnings


def take_settings(arguments: argparse.Namespace, stored: Mapping[str, Any]) -> None:
    """Where no flag has set them: those of --settings, or else the `stored` ones."""
    if path := getattr(arguments, "settings", None):
        stored = _read_settings(path)
    arguments.method = arguments.method or stored["method"]
    for name, value in carried_over(stored, stored["method"], arguments.method).items():
        vars(arguments).setdefault(name, value)


def _read_settings(path: Path) -> dict[str, Any]:
    try:
        found = json.loads(path.expanduser().read_bytes())
    except OSError as error:
        raise ReadError(
            f"{path}: It cannot be opened ({error.strerror}). Check the path."
        ) from None
    except (ValueError, RecursionError):
        found = None
    if not isinstance(found, dict):
        raise ReadError(f'{path}: It holds no settings. Give JSON such as {{"window": 32}}.')
    try:
        defaults(method := found.pop("method", DEFAULT_METHOD))  # refuses an unknown method
        return {"method": method} | check_all(SETTINGS, found)
    except KoopscopeError as error:
        raise error.about(str(path)) from None


def read_files(
    arguments: argparse.Namespace, paths: Sequence[str], results: Sequence[str]
) -> tuple[list[System], list[str]]:
    """The systems in files or folders, and the warnings. None may be among the `results`."""
    sources = gather_sources(paths)
    readings = read_all(sources, given(arguments, CORRECTIONS), arguments.metadata, arguments.atlas)
    gapped = [reading for reading in readings if reading.holes]
    if gapped and getattr(arguments, "on_error", "skip") != "skip":
        raise ReadError(f"{gapped[0].name}: {gapped[0].holes}", WAYS_TO_MEND)
    read = {reading.name for reading in readings if reading.systems}
    inputs = {
        s.content.resolve() for s in sources if s.name in read and isinstance(s.content, Path)
    }
    for path in (arguments.out / name for name in results):
        if path.resolve() in inputs:
            raise SettingsError(
                f"The results would replace {path}, which is read as a recording. "
                "Give another --out."
            )
    return [system for reading in readings for system in reading.systems], doubts(readings)


def warned(warnings: Iterable[str]) -> bytes:
    """Prints the warnings, and returns them as a file."""
    lines = [f"{warning}\n" for warning in dict.fromkeys(warnings)]
    sys.stderr.writelines(f"warning: {line}" for line in lines)
    return encoded("".join(lines), for_spreadsheet=False)


def save(out: Path, files: Mapping[str, bytes]) -> None:
    """Write a run's results.

    An earlier run that they would replace only in part moves to a subfolder, so that none mix.
    """
    exported = [name for name in TABLES if (out / name).is_file()]
    runs = (
        exported if "distances.npz" in exported else [],
        RESULT_FILES,
        (*RESULT_FILES, TESTS),
        study_files.written_in(out),
    )
    there = (set(run) for run in runs if all((out / name).is_file() for name in run))
    moved = [name for run in there if run & files.keys() and run - files.keys() for name in run]
    aside = next(p for n in itertools.count(1) if not (p := out / f"earlier-{n}").exists())
    if moved:
        write_files(aside, {name: (out / name).read_bytes() for name in moved})
        print(f"The results that were in {out} are kept in {aside}", file=sys.stderr)
    write_files(out, dict.fromkeys(moved) | dict(files))


class ProgressLine:
    """A line that updates in a terminal; in a log, a line at each tenth of long work."""

    def __init__(self) -> None:
        self._shown: tuple[str, int] | None = None
        self._start = time.monotonic()

    def __call__(self, stage: str, done: int, total: int) -> None:
        live = sys.stderr.isatty()
        mark = (stage, done * (100 if live else 10) // max(total, 1))
        if mark != self._shown and time.monotonic() - self._start > 1:
            self._shown = mark
            end = "\r" if live and done < total else "\n"
            print(f"{stage}: {done:,} of {total:,}", end=end, file=sys.stderr, flush=True)
