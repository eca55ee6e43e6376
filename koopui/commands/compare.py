"""`koopscope compare`: distances without a browser."""

import argparse
import json
import sys
from dataclasses import replace
from typing import Any

import koopcore
from koopcore import SETTINGS, Comparison, Finding, KoopscopeError, Notice, Result, evidence
from koopcore.evidence import INDEPENDENT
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
    add(
        "--by",
        action="append",
        default=[],
        metavar="LABEL",
        help="test this label, and write tests.json; twice for two factors and their grid",
    )
    add(
        "--covariate",
        action="append",
        default=[],
        metavar="LABEL",
        help="allow for this label in the test; can be repeated",
    )
    common.add_flags(parser, "tests", [INDEPENDENT])
    common.add_workers(add)
    return parser


def run(arguments: argparse.Namespace) -> None:
    systems, doubts = common.load_inputs(arguments, [*RESULT_FILES, common.TESTS])
    by = arguments.by or ["group"] * bool(arguments.covariate)
    for label in (*by, *arguments.covariate):
        koopcore.grouped(systems, label)  # refuses an unknown one before the work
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
    files, failure = comparison_files(comparison.by(by[0]) if by else comparison), None
    try:
        found = [Finding.of(result) for result in _tests(comparison, by, arguments)]
    except KoopscopeError as error:  # the distances are saved all the same
        found, failure = [], error
    if found:
        files[common.TESTS] = json.dumps([own.to_json() for own in found], indent=1).encode()
    common.save(arguments.out, files)
    for own in found:
        print(f"{own.title}: {' '.join([own.sentence, *own.warnings])}")
    print(f"Compared {len(comparison.names):,} systems. The results are in {arguments.out}")
    if failure:
        raise failure


def _tests(comparison: Comparison, by: list[str], arguments: argparse.Namespace) -> list[Result]:
    how: dict[str, Any] = {"independent": hasattr(arguments, "independent")}
    allowing: dict[str, Any] = how | {"covariates": arguments.covariate}
    match by:
        case []:
            return []
        case [label] if koopcore.is_graded(comparison.labels.get(label, ())):
            tracks = [evidence.tracks(comparison, label, **how)] if comparison.spectra else []
            return [koopcore.association(comparison, label, **allowing), *tracks]
        case [label]:
            test = koopcore.group_test(comparison, by=label, **allowing)
            return [test, evidence.confounds(comparison.by(label).systems)]
    return [koopcore.group_test(comparison, by=by, **allowing), evidence.grid(comparison, *by)]
