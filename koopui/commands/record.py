"""`koopscope record`: train or run real networks, and keep their hidden states."""

import argparse
from pathlib import Path

from koopcore import check_all, require_writable
from koopstudies.training import RECORDERS, Run
from koopui.commands import common


def parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        "koopscope record",
        description="Record the hidden states of networks. Run a command again to resume it.",
        allow_abbrev=False,
    )
    kinds = parser.add_subparsers(dest="kind", required=True)
    for kind, recorder in RECORDERS.items():
        summary = recorder.summary
        own = kinds.add_parser(kind, help=summary, description=summary, allow_abbrev=False)
        add = own.add_argument
        add("--out", required=True, type=Path, metavar="DIR", help="the folder to write to")
        common.add_workers(add)
        common.add_flags(own, "settings", recorder.settings.values())
    return parser


def run(arguments: argparse.Namespace) -> None:
    recorder = RECORDERS[arguments.kind]
    settings = {name: setting.default for name, setting in recorder.settings.items()}
    settings |= check_all(recorder.settings, common.given(arguments, recorder.settings))
    require_writable(arguments.out)
    where = Run(arguments.out, common.ProgressLine(), arguments.jobs, arguments.scheduler)
    print(recorder.record(settings, where))
