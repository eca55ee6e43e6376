"""A study's outcome as files: tables as CSV, and figures as HTML that needs no network."""

import json
import re
import shlex
from collections.abc import Iterator, Sequence
from html import escape
from pathlib import Path

from koopcore.export import csv_text
from koopcore.typing import Entry, Settings
from koopstudies import SIZES, Figure, Outcome, Study, Table, dumps, loads
from koopui.figures import studies as figures

ALWAYS = ("report.html", "plotly.min.js", "settings.json", "outcome.json", "summary.txt")
"""The files of every study."""

_STYLE = """
body {font: 15px/1.5 system-ui, sans-serif; color: #1c1f24; max-width: 76rem; margin: 2rem auto;
      padding: 0 1rem}
table {border-collapse: collapse} th, td {padding: .25rem .7rem; border-bottom: 1px solid #ddd}
th {text-align: left} .number {text-align: right; font-variant-numeric: tabular-nums}
.grid {display: grid; gap: .5rem} .grid > div {min-width: 0} .small {color: #5c626b}
"""


def files(name: str, study: Study, settings: Settings, outcome: Outcome) -> dict[str, str]:
    """Text by file name. report.html stands alone; each figure's page needs plotly.min.js."""
    from plotly.offline import get_plotlyjs

    tables = _tables(outcome)
    drawn = [_figure(figure, outcome.figures) for figure in outcome.figures]
    script = get_plotlyjs()
    result = {
        f"{stem}.csv": csv_text(list(table.columns), zip(*table.columns.values(), strict=True))
        for stem, table in zip(_stems(tables), tables, strict=True)
    }
    for stem, figure, body in zip(_stems(outcome.figures), outcome.figures, drawn, strict=True):
        result[f"{stem}.html"] = _page(figure.title, '<script src="plotly.min.js"></script>', body)
    words = (f"{study.question} {study.source}.", outcome.sentence, outcome.scale, *outcome.notes)
    report = [f"<h1>{escape(study.title)}</h1>", *(f"<p>{escape(line)}</p>" for line in words)]
    report += [*map(_table, tables), *drawn]
    return result | {
        "report.html": _page(study.title, f"<script>{script}</script>", "\n".join(report)),
        "plotly.min.js": script,
        "settings.json": json.dumps({"study": name, **settings}, indent=2) + "\n",
        "outcome.json": dumps(settings, outcome),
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


def _page(title: str, script: str, body: str) -> str:
    head = f'<meta charset="utf-8"><title>{escape(title)}</title><style>{_STYLE}</style>{script}'
    return f'<!doctype html>\n<html lang="en"><head>{head}</head><body>\n{body}\n</body></html>\n'


def _figure(figure: Figure, among: Sequence[Figure]) -> str:
    from plotly.io import to_html

    charts = ""
    for chart in figures.draw(figure, among):
        plain = chart.to_dict()
        plain["layout"]["template"] = {}  # Streamlit's, if it is loaded, has placeholder colours
        options = {"include_plotlyjs": False, "full_html": False, "validate": False}
        charts += to_html(plain, {"displaylogo": False}, **options)
    grid = f"grid-template-columns: repeat({figures.columns(figure)}, 1fr)"
    return (
        f"<h2>{escape(figure.title)}</h2>{figures.legend(figure, among)}"
        f'<div class="grid" style="{grid}">{charts}</div>'
        f'<p class="small">{escape(figure.caption)}</p>'
    )


def _table(table: Table) -> str:
    def cell(value: Entry) -> str:
        kind = "" if isinstance(value, str) else ' class="number"'
        return f"<td{kind}>{escape(shown(value))}</td>"

    head = "".join(f"<th>{escape(heading)}</th>" for heading in table.columns)
    rows = zip(*table.columns.values(), strict=True)
    body = "".join(f"<tr>{''.join(map(cell, row))}</tr>" for row in rows)
    return (
        f"<h2>{escape(table.title)}</h2><table><tr>{head}</tr>{body}</table>"
        f'<p class="small">{escape(table.caption)}</p>'
    )
