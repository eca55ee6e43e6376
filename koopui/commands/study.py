"""`koopscope study`: the papers' experiments without a browser."""

import argparse
import sys
import time
from dataclasses import replace
from pathlib import Path

from koopcore import DEFAULT_METHOD, count_jobs, default_cache, require_writable
from koopcore.typing import Progress
from koopstudies import STUDIES, Context, Study, find
from koopui import study_files
from koopui.commands import common
from koopui.paths import SAMPLES

_LOG_SECONDS = 10


def parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        "koopscope study",
        usage="%(prog)s NAME [--quick | --full] --out DIR [options]",
        description="Run one of the papers' experiments. Write its tables as CSV, and its figures "
        "and report.html as HTML that opens offline.",
        epilog="For a study's settings, see: koopscope study NAME --help",
        allow_abbrev=False,
    )
    names = parser.add_subparsers(dest="name", metavar="NAME", required=True, prog=parser.prog)
    for name in STUDIES:
        study = find(name)
        own = names.add_parser(
            name,
            usage="%(prog)s [--quick | --full] --out DIR [options]",
            help=study.question.replace("%", "%%"),
            description=f"{study.question} {study.source}.",
            allow_abbrev=False,
        )
        _add_flags(own, study)
    return parser


def run(arguments: argparse.Namespace) -> None:
    study = find(arguments.name)
    settings = study.resolve(arguments.size, common.given(arguments, study.settings))
    jobs = count_jobs(arguments.jobs)
    own = study.takes_systems and arguments.paths
    require_writable(arguments.out, study_files.ALWAYS)
    systems, doubts = common.load_inputs(arguments, study_files.ALWAYS) if own else ([], [])
    cache = default_cache(keep_memory=True)
    context = Context(SAMPLES, _progress(), cache, jobs, arguments.scheduler, systems)
    outcome = study.compute(settings, context)
    outcome = replace(outcome, notes=(*doubts, *outcome.notes))
    texts = study_files.files(arguments.name, study, settings, outcome)
    files = {name: text.encode(errors="replace") for name, text in texts.items()}
    common.save(arguments.out, files)
    lines = [*study_files.summary(outcome), f"The results are in {arguments.out}"]
    # A Windows pipe has no ρ, and the files are already written.
    encoding = sys.stdout.encoding or "utf-8"
    print("\n".join(lines).encode(encoding, "replace").decode(encoding))


def _progress() -> Progress:
    """A study has hundreds of short stages, so a line is printed only now and then."""
    live = sys.stderr.isatty()
    due = time.monotonic() + (1 if live else _LOG_SECONDS)

    def report(stage: str, done: int, total: int) -> None:
        nonlocal due
        if time.monotonic() >= due:
            due = time.monotonic() + (0.2 if live else _LOG_SECONDS)
            line = f"{stage}: {done:,} of {total:,}"
            print(f"{line:<72}\r" if live else f"{line}\n", end="", file=sys.stderr, flush=True)

    return report


def _add_flags(parser: argparse.ArgumentParser, study: Study) -> None:
    add = parser.add_argument
    add("--out", required=True, type=Path, metavar="DIR", help="the folder to write to")
    sizes = parser.add_mutually_exclusive_group()
    for size, words in (("quick", "a small run of a few seconds"), ("full", "the source's size")):
        sizes.add_argument(f"--{size}", dest="size", action="store_const", const=size, help=words)
    parser.set_defaults(size="default")
    common.add_workers(add)

    # A size may turn a switch on, so each has a --no- form too.
    switches = [setting for setting in study.settings.values() if setting.kind is bool]
    common.add_flags(parser, "settings", (s for s in study.settings.values() if s not in switches))
    group = parser.add_argument_group("switches")
    for setting in switches:
        group.add_argument(
            "--" + setting.name.replace("_", "-"),
            action=argparse.BooleanOptionalAction,
            default=argparse.SUPPRESS,
            help=setting.help.replace("%", "%%"),
        )
    if study.takes_systems:
        add("--data", dest="paths", nargs="+", metavar="PATH", help="your own files or folders")
        parser.set_defaults(method=DEFAULT_METHOD)  # load_inputs reads it; a study has its own
        common.add_reading(parser)
