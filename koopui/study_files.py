"""A study's outcome as files: tables as CSV, and figures as HTML that needs no network."""

import json
import re
import shlex
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from koopcore.export import csv_text
from koopcore.typing import Entry, Settings
from koopstudies import SIZES, Figure, Outcome, Study, Table, dumps, loads, stamp
from koopui.figures import studies as figures
from koopui.paths import SAMPLES

ALWAYS = ("report.html", "plotly.min.js", "settings.json", "outcome.json", "summary.txt")
"""The files of every study."""


def files(name: str, study: Study, settings: Settings, outcome: Outcome) -> dict[str, str]:
    """Text by file name. report.html stands alone; each figure's page needs plotly.min.js."""
    import jinja2
    from plotly.offline import get_plotlyjs

    templates = jinja2.Environment(loader=jinja2.PackageLoader("koopui", "."), autoescape=True)
    page = partial(templates.get_template("study.html").render, shown=shown, zip=zip)
    tables, script = _tables(outcome), get_plotlyjs()
    drawn = [_drawn(figure, outcome.figures) for figure in outcome.figures]
    result = {
        f"{stem}.csv": csv_text(list(table.columns), zip(*table.columns.values(), strict=True))
        for stem, table in zip(_stems(tables), tables, strict=True)
    }
    for stem, own in zip(_stems(outcome.figures), drawn, strict=True):
        result[f"{stem}.html"] = page(title=own["title"], figures=[own])
    words = (f"{study.question} {study.source}.", outcome.sentence, outcome.scale, *outcome.notes)
    report = page(title=study.title, script=script, words=words, tables=tables, figures=drawn)
    return result | {
        "report.html": report,
        "plotly.min.js": script,
        "settings.json": json.dumps({"study": name, **settings}, indent=2) + "\n",
        "outcome.json": dumps(settings, outcome, stamp(name, SAMPLES)),
        "summary.txt": "".join(f"{line}\n" for line in summary(outcome)),
    }


def written_in(folder: Path) -> list[str]:
    """The files of the study whose outcome is in `folder`, if there is one."""
    try:
        _, outcome = loads((folder / "outcome.json").read_text(encoding="utf-8"))
    except (OSError, ValueError, KeyError, TypeError, AttributeError):
        return []
    tables = [f"{stem}.csv" for stem in _stems(_tables(outcome))]
    return [*ALWAYS, *tables, *(f"{stem}.html" for stem in _stems(outcome.figures))]


def summary(outcome: Outcome) -> list[str]:
    claims = [f"[{c.verdict}] {c.statement} {c.evidence}" for c in outcome.claims]
    return [outcome.sentence, outcome.scale, *claims, *(f"Note: {n}" for n in outcome.notes)]


def claims_table(outcome: Outcome) -> Table:
    rows = [(claim.statement, claim.verdict, claim.evidence) for claim in outcome.claims]
    headings = ("Claim", "Verdict", "Evidence")
    return Table("Claims", dict(zip(headings, zip(*rows, strict=True), strict=True)))


def command(name: str, study: Study, settings: Settings) -> str:
    """The shortest command that runs the study with these settings."""

    def flags(size: str) -> list[str]:
        words, preset = [] if size == "default" else [f"--{size}"], study.resolve(size)
        for key, value in settings.items():
            if value != preset[key]:
                flag = ("no-" if value is False else "") + key.replace("_", "-")
                words += [f"--{flag}"] if isinstance(value, bool) else [f"--{flag}", str(value)]
        return words

    # No flag unsets a value, so a size that sets it will not do.
    shortest = min(map(flags, SIZES), key=lambda words: ("None" in words, len(words)))
    return shlex.join(["koopscope", "study", name, *shortest, "--out", name])


def shown(cell: Entry) -> str:
    """A cell for reading. The CSV files hold every digit."""
    if cell is None or cell != cell:
        return ""
    if isinstance(cell, float):
        return f"{cell:.3f}" if cell == 0 or 5e-4 <= abs(cell) < 1e5 else f"{cell:.1e}"
    return str(cell)


def _tables(outcome: Outcome) -> Sequence[Table]:
    return [claims_table(outcome), *outcome.tables] if outcome.claims else outcome.tables


def _stems(parts: Sequence[Table | Figure]) -> Iterator[str]:
    taken = {"report"}
    for part in parts:
        stem = re.sub(r"[^a-z0-9]+", "-", part.title.lower()).strip("-") or "part"
        while stem in taken:
            stem += "-2"
        taken.add(stem)
        yield stem


def _drawn(figure: Figure, among: Sequence[Figure]) -> dict[str, Any]:
    """The charts and the legend are HTML."""
    from plotly.io import to_html

    charts = ""
    for chart in figures.draw(figure, among):
        plain = chart.to_dict()
        plain["layout"]["template"] = {}  # Streamlit's, if it is loaded, has placeholder colours
        options = {"include_plotlyjs": False, "full_html": False, "validate": False}
        charts += to_html(plain, {"displaylogo": False}, **options)
    legend, columns = figures.legend(figure, among), figures.columns(figure)
    return vars(figure) | {"charts": charts, "legend": legend, "columns": columns}
