"""A script that repeats an analysis. The user's text enters it only as escaped literals."""

import textwrap

from koopcore.export._analysis import Analysis
from koopcore.export._calls import kind_of, source_code
from koopcore.export._report import reported
from koopcore.tuning import from_record

_SCRIPT = '''"""Repeats a Koopscope analysis: python repeat.py [PROJECT FILE]"""

import sys
from pathlib import Path

import numpy as np

import koopcore

path = sys.argv[1] if len(sys.argv) > 1 else Path(__file__).with_name("{project_file}")
project = koopcore.open_project(path)
if project.fingerprint != "{fingerprint}":
    sys.exit(f"{{path}} holds other data than this analysis used. Give its own project file.")

result = koopcore.compare(
    project.systems,
{settings}
    on_error="skip",
){by}
for warning in result.warnings:
    print("warning:", warning, file=sys.stderr)

np.savez("repeated.npz", distances=result.distances, names=result.names)
print(f"Compared {{len(result.names)}} systems. The distances are in repeated.npz")
'''
_HISTORY = """
# The tuning runs, for which the group test allows. Any that are not repeated stay as recorded.
history = list(project.history)
"""
_SWEEP = """
run = {call}
print(f"{{run.title}}: {{run.sentence}}")
history[{number}] = run.record
"""
_RESULTS = """
systems = {{system.name: system for system in project.systems}}
for found in [
{calls}
]:
    label = found.call and found.call.keywords.get("by")
    print(f"{{found.title}}{{f' ({{label}})' if label else ''}}: {{found.sentence}}")
"""


def script(project_file: str, fingerprint: str, analysis: Analysis) -> bytes:
    # The settings are checked numbers, switches and fixed words.
    lines = [
        f"    {name}={value!r},".replace("'", '"')
        for name, value in analysis.comparison.settings.items()
    ]
    filled = {"project_file": project_file, "fingerprint": fingerprint}
    by = "" if analysis.by == "group" else f".by({analysis.by!a})"
    text = _SCRIPT.format(**filled, settings="\n".join(lines), by=by)
    text += _HISTORY
    numbers = {
        repr(run.call): number
        for number, run in enumerate(map(from_record, analysis.history))
        if run in analysis.runs and run.call
    }
    calls = []
    for own in filter(kind_of, reported(analysis)):
        code = source_code(own, analysis.by)
        if not own.by and (number := numbers.get(repr(own.call))) is not None:
            text += _SWEEP.format(call=code, number=number)
        else:
            calls.append(textwrap.indent(f"{code},", "    "))
    return (text + _RESULTS.format(calls="\n".join(calls)) * bool(calls)).encode()
