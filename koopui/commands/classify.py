"""`koopscope classify`: new recordings against a reference, in batch."""

import argparse
import json
from typing import Any

import koopcore
from koopcore import SETTINGS, ReadError
from koopcore.export import SUFFIX
from koopui.commands import common
from koopui.tables import as_csv

FILES = ("classification.csv", "classification-settings.json", "classification-warnings.txt")


def parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        "koopscope classify",
        usage="%(prog)s PATH [PATH ...] --reference PROJECT_OR_FOLDER --out DIR [options]",
        description="Give each recording its nearest label in the reference, and flag those that "
        f"are like nothing there. Write {', '.join(FILES)}.",
        allow_abbrev=False,
    )
    common.add_inputs(parser)
    add = parser.add_argument
    add(
        "--reference",
        required=True,
        metavar="PATH",
        help="a project, whose settings are used, or a file or folder of recordings",
    )
    add("--by", metavar="LABEL", help="the label to give; by default the group")
    add("--neighbours", type=int, default=1, metavar="N", help="the nearest references that vote")
    return parser


def run(arguments: argparse.Namespace) -> None:
    koopcore.require_writable(arguments.out, FILES)
    if common.names_project(arguments):
        raise ReadError("A project can only be the reference. Give it as --reference.")
    if arguments.settings:
        common.take_settings(arguments, {})
    reference: Any
    if arguments.reference.lower().endswith(SUFFIX):
        reference = koopcore.open_project(arguments.reference)
        doubts = list(reference.warnings)
    else:
        reference, doubts = common.read_files(arguments, [arguments.reference], FILES)
    queries, unread = common.read_files(arguments, arguments.paths, FILES)
    result = koopcore.classify(
        queries,
        reference,
        arguments.method,
        by=arguments.by,
        neighbours=arguments.neighbours,
        progress=common.ProgressLine(),
        **common.given(arguments, SETTINGS),
    )
    settings = json.dumps(result.call.keywords, indent=2) + "\n"
    warnings = common.warned([*unread, *result.warnings, *(f"Reference: {own}" for own in doubts)])
    contents = (as_csv(result), settings.encode(), warnings)
    koopcore.write_files(arguments.out, dict(zip(FILES, contents, strict=True)))
    print(f"{result.sentence} The results are in {arguments.out}")
