"""Rewrites the manual's tables from their declarations: `python -m tools.make_docs`."""

import argparse
import re
from collections.abc import Iterable, Sequence
from pathlib import Path

from koopcore import METHODS, SETTINGS, Setting
from koopcore.io import CORRECTIONS
from koopui import cli
from koopui.commands import classify, compare, sweep, timeline

PAGES = sorted((Path(__file__).parents[1] / "docs").glob("*.md"))


def _table(headings: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    return "".join(f"| {' | '.join(row)} |\n" for row in (headings, ["---"] * len(headings), *rows))


def _settings(title: str, settings: Iterable[Setting]) -> str:
    def values(own: Setting) -> str:
        default = "off" if own.default in (None, "") or own.default is False else own.default
        others = [f"`{choice}`" for choice in own.choices if choice != own.default]
        return ", ".join([f"**{default}**", *others])

    rows = (
        [f"`{own.name}`", values(own), re.sub(r"[*|]", r"\\\g<0>", own.help)] for own in settings
    )
    return _table([title, "**Default**, and choices", "Meaning"], rows)


def _methods() -> str:
    rows = (
        [f"`{name}`", own.summary, ", ".join(f"`{n}={v!r}`" for n, v in own.defaults.items())]
        for name, own in METHODS.items()
    )
    return _table(["Method", "What it compares", "Its own defaults"], rows)


def _flags() -> str:
    """Those that are no setting or correction, each with the commands that take it."""
    commands = {"compare": compare, "sweep": sweep, "classify": classify, "timeline": timeline}
    parsers = {"dashboard": cli.parser()} | {f"`{n}`": own.parser() for n, own in commands.items()}
    found: dict[tuple[str, str], list[str]] = {}
    for command, parser in parsers.items():
        for action in parser._actions:  # noqa: SLF001
            if action.option_strings and action.default is not argparse.SUPPRESS:
                value = action.metavar or ",".join(action.choices or ())
                flag = f"{action.option_strings[0]} {value}".strip()
                found.setdefault((f"`{flag}`", str(action.help)), []).append(command)
    rows = ([flag, ", ".join(of), text] for (flag, text), of in found.items())
    return _table(["Flag", "Of", "Meaning"], rows)


def filled(text: str) -> str:
    tables = {
        "settings": _settings("Setting", SETTINGS.values()),
        "corrections": _settings("Correction", CORRECTIONS.values()),
        "methods": _methods(),
        "flags": _flags(),
    }
    marked = r"(?s)(<!-- generated: (\w+) -->\n).*?(?=<!-- end -->)"
    return re.sub(marked, lambda match: match[1] + tables[match[2]], text)


if __name__ == "__main__":
    for page in PAGES:
        page.write_text(filled(page.read_text(encoding="utf-8")), encoding="utf-8")
