"""`koopscope compare`: distances without a browser."""

import argparse
import sys
from dataclasses import replace

import koopcore
from koopcore import SETTINGS, Notice
from koopcore.export import RESULT_FILES, comparison_files
from koopui.commands import common


def parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        "koopscope compare",
        usage="%(prog)s PATH [PATH ...] --out DIR [--method M] [options]",
        description="Write distances.csv, spectra.csv, settings.json and warnings.txt.",
        allow_abbrev=False,
    )
    common.add_inputs(parser)
    add = parser.add_argument
    add(
        "--on-error",
        choices=("raise", "skip"),
        help="skip, the default for a project: leave out a system that cannot be analysed. A file "
        "that cannot be read is always named and left out",
    )
    common.add_workers(add)
    return parser


def run(arguments: argparse.Namespace) -> None:
    systems, doubts = common.load_inputs(arguments, RESULT_FILES)
    comparison = koopcore.compare(
        systems,
        arguments.method,
        on_error=arguments.on_error or ("skip" if common.names_project(arguments) else "raise"),
        progress=common.ProgressLine(),
        jobs=arguments.jobs,
        scheduler=arguments.scheduler,
        **common.given(arguments, SETTINGS),
    )
    comparison = replace(comparison, warnings=(*map(Notice, doubts), *comparison.warnings))
    for warning in comparison.warnings:
        print(f"warning: {warning}", file=sys.stderr)
    common.save(arguments.out, comparison_files(comparison))
    print(f"Compared {len(comparison.names):,} systems. The results are in {arguments.out}")
