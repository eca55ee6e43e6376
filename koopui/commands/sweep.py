"""`koopscope sweep`: tuning without a browser."""

import argparse
import json
import sys
from dataclasses import replace
from typing import Any

from koopcore import SETTINGS, Notice, SettingsError, default_cache, gather
from koopcore.export import cells_csv
from koopcore.tuning import (
    OBJECTIVES,
    Sweep,
    Sweeper,
    declared,
    duration,
    joined,
    parse,
    remaining,
    starting,
    suggest_settings,
    usual_values,
)
from koopui.commands import common

_FILES = ("sweep.csv", "sweep.json", "settings.json", "warnings.txt")


def parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        "koopscope sweep",
        usage="%(prog)s PATH [PATH ...] --out DIR [--vary NAME=VALUES] [--objective O] [options]",
        description="Score a range of settings, by default the window against the rank. Write "
        "sweep.csv, sweep.json, warnings.txt, and the best cell as settings.json.",
        allow_abbrev=False,
    )
    common.add_inputs(parser)
    add = parser.add_argument
    add(
        "--vary",
        action="append",
        metavar="NAME[=VALUES]",
        help="a setting to sweep, once for each: window=8,16,32 or rank=4:32:4, or a name "
        "alone for its usual values",
    )
    add(
        "--objective",
        choices=OBJECTIVES,
        help="by default accuracy with groups, and identifiability without; group-test and "
        "agreement make a robustness map",
    )
    add("--search", action="store_true", help="search from coarse to fine between the ends")
    add(
        "--extend",
        action=argparse.BooleanOptionalAction,
        help="try up to two steps beyond a winner at the grid's edge; by default, unless values "
        "are typed",
    )
    add("--suggest", action="store_true", help="start from the settings that the signals suggest")
    add("--estimate", action="store_true", help="print the expected cost, and stop")
    add("--seed", type=int, default=0, metavar="N", help="for the choice of held-out subjects")
    add(
        "--independent",
        action="store_true",
        help="a subject's recordings of one group are not clips of one session",
    )
    common.add_workers(add, cluster=False)
    return parser


def run(arguments: argparse.Namespace) -> None:
    typed = common.given(arguments, SETTINGS)
    wanted = _varied(arguments.vary or [])
    systems, doubts = common.load_inputs(arguments, _FILES)
    systems, start = gather(systems), starting(arguments.method, common.given(arguments, SETTINGS))
    if arguments.suggest:
        suggestion = suggest_settings(systems, **start)
        print(suggestion.sentence)
        start = suggestion.settings | typed
    over = {name: values or usual_values(name, systems, start) for name, values in wanted.items()}
    sweeper = Sweeper(
        systems,
        over or None,
        start,
        arguments.objective,
        default_cache(keep_memory=True),
        arguments.search,
        arguments.seed,
        arguments.jobs,
        arguments.independent,
        not any(wanted.values()) if arguments.extend is None else arguments.extend,
    )
    print(
        f"{'Up to ' if arguments.search else ''}{sweeper.total:,} cells of "
        f"{joined(list(sweeper.axes))} on {len(sweeper.scorer.systems):,} systems: "
        f"{duration(remaining(sweeper.costs().values(), sweeper.total))} on one core.",
        flush=True,
    )
    if arguments.estimate:
        return
    result = sweeper.finish(common.ProgressLine())
    result = replace(result, warnings=(*map(Notice, doubts), *result.warnings))
    for warning in result.warnings:
        print(f"warning: {warning}", file=sys.stderr)
    common.save(arguments.out, _files(result))
    print(result.sentence, *result.details, f"The results are in {arguments.out}", sep="\n")


def _varied(words: list[str]) -> dict[str, list[Any]]:
    """The values of each setting; none where the usual ones are wanted."""
    wanted = {}
    for word in words:
        name, equals, text = word.partition("=")
        name = declared(name.strip().replace("-", "_")).name
        if name in wanted:
            raise SettingsError(f"{name} is varied twice. Give all its values in one --vary.")
        wanted[name] = parse(name, text) if equals else []
    return wanted


def _files(result: Sweep) -> dict[str, bytes]:
    texts = (
        cells_csv(result),
        json.dumps(result.record, indent=2) + "\n",
        # A robustness map has no best cell, and an earlier sweep's must not pass for one.
        json.dumps(result.settings or result.start, indent=2) + "\n",
        "".join(f"{warning}\n" for warning in result.warnings),
    )
    return {name: text.encode(errors="replace") for name, text in zip(_FILES, texts, strict=True)}
