"""`koopscope timeline`: where the dynamics of recordings change."""

import argparse
import json
from typing import Any

import koopcore
from koopcore import SETTINGS, Finding, KoopscopeError, plot
from koopcore.export import csv_text, encoded
from koopui.commands import common

FILES = ("timeline.csv", "changes.csv", "timeline-settings.json", "timeline-warnings.txt")
FIGURE = "timeline.png"


def parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        "koopscope timeline",
        usage="%(prog)s PATH [PATH ...] --out DIR [--length S] [--step S] [options]",
        description="Slide a window along each recording, and find where its dynamics change. "
        f"Write {', '.join(FILES)}, and for a single recording {FIGURE}.",
        allow_abbrev=False,
    )
    common.add_inputs(parser)
    add = parser.add_argument
    add(
        "--length",
        type=float,
        metavar="S",
        help="of a window, in seconds, or in samples without a rate; by default from the recording",
    )
    add("--step", type=float, metavar="S", help="from one window to the next")
    add("--exact", action="store_true", help="fit each window on its own, however long it takes")
    add("--system", metavar="NAME", help="only the recording of this name")
    return parser


def run(arguments: argparse.Namespace) -> None:
    systems, warnings = common.load_inputs(arguments, [*FILES, FIGURE])
    named = {system.name: system for system in koopcore.gather(systems)}
    if arguments.system is not None:
        if arguments.system not in named:
            raise koopcore.unknown("recording", arguments.system, named)
        named = {arguments.system: named[arguments.system]}
    options = {name: getattr(arguments, name) for name in ("length", "step", "method", "exact")}
    options |= common.given(arguments, SETTINGS)
    rows: list[list[Any]] = []
    changes: list[list[Any]] = []
    calls, failures = [], []
    for name, system in named.items():
        try:
            result = koopcore.timeline(system, progress=common.ProgressLine(), **options)
        except KoopscopeError as error:
            if error.choices:
                raise
            failures.append(error)
            continue
        table = Finding.of(result).table
        rows += [[name, *cells] for cells in zip(*table.values(), strict=True)]
        changes += [[name, time, result.unit] for time in result.changes.tolist()]
        calls.append(result.settings | dict(result.call.keywords))
        warnings += [f"{name}: {line}" for line in result.warnings]
        print(result.sentence)
    if not calls:
        raise failures[0]
    contents = (
        encoded(csv_text(["system", *table], rows)),
        encoded(csv_text(["system", "time", "unit"], changes)),
        (json.dumps(calls, indent=2) + "\n").encode(),
        common.warned([*(f"Left out {failure}" for failure in failures), *warnings]),
    )
    figure = plot.render(plot.timeline(result), "png", 140, 200) if len(calls) == 1 else None
    koopcore.write_files(arguments.out, dict(zip(FILES, contents, strict=True)) | {FIGURE: figure})
    print(f"The results are in {arguments.out}")
