"""Turns the sheets of a workbook into tab-separated text."""

import datetime
import io
import re
import zipfile
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from koopcore.io._apart import allocating_at_most

_UNCOMPUTED = re.compile(  # a formula that gives empty text has the type "str"
    rb'<c r="([A-Z]+)(\d+)"(?![^>]*t="str")[^>]*><f[^>]*(?:/>|>[^<]*</f>)(?:<v ?/>|<v></v>)?</c>'
)
_COMMA = re.compile(r"[+\-−(]?\d[\d. ]*,(\d+)(?:[eE][+-]?\d+)?[-)]?")


@dataclass(frozen=True)
class Sheet:
    name: str
    hidden: bool
    decimal: str
    text: str
    uncomputed: dict[str, bool]
    """The formulas with no saved value, by cell, and whether their row holds numbers."""


def sheets(content: bytes, decimal: str, memory: int) -> list[Sheet] | str:
    """The sheets, or why they cannot be read.

    Run it apart. Calamine holds a sheet as a dense grid, so two distant cells can take gigabytes,
    and it aborts the process when it cannot have them.
    """
    try:
        from python_calamine import SheetTypeEnum, SheetVisibleEnum, load_workbook

        found = []
        with allocating_at_most(memory):
            book = load_workbook(io.BytesIO(content))
            for number, about in enumerate(book.sheets_metadata, 1):
                if about.typ == SheetTypeEnum.WorkSheet:
                    hidden = about.visible != SheetVisibleEnum.Visible
                    sheet = book.get_sheet_by_name(about.name)
                    found.append(_sheet(sheet, hidden, decimal, _uncomputed(content, number)))
    except Exception as error:
        return str(error) or type(error).__name__
    return found


def _uncomputed(content: bytes, number: int) -> list[tuple[bytes, bytes]]:
    """Programs write formulas without their values, and Calamine gives those as empty cells."""
    with suppress(zipfile.BadZipFile, KeyError):
        xml = zipfile.ZipFile(io.BytesIO(content)).read(f"xl/worksheets/sheet{number}.xml")
        return _UNCOMPUTED.findall(xml) if b"<f" in xml else []
    return []


def _sheet(sheet: Any, hidden: bool, decimal: str, formulas: list[tuple[bytes, bytes]]) -> Sheet:
    rows = sheet.to_python()
    mark = _mark(rows, decimal)
    lines = ("\t".join(_text(cell, mark or ".") for cell in row) + "\n" for row in rows)
    text = "\n" * (sheet.start or (0, 0))[0] + "".join(lines)  # so that lines count as rows do
    first = 1 + (sheet.start or (0, 0))[0]
    numeric = {n for n, row in enumerate(rows, first) if formulas and float in map(type, row)}
    cells = {(column + row).decode(): int(row) in numeric for column, row in formulas}
    return Sheet(sheet.name, hidden, {".": "point", ",": "comma", "": "auto"}[mark], text, cells)


def _mark(rows: list[list[Any]], decimal: str) -> str:
    """The decimal mark of the numbers that are stored as text, or "" if that is in doubt."""
    if decimal != "auto":
        return "," if decimal == "comma" else "."
    texts = (cell.strip() for row in rows for cell in row if isinstance(cell, str))
    commas = [match for match in map(_COMMA.fullmatch, texts) if match]
    if any(len(match[1]) != 3 or match[0].lstrip("+-−(")[0] == "0" for match in commas):
        return ","
    fractions = any(isinstance(cell, float) and cell % 1 for row in rows for cell in row)
    return "" if commas and not fractions else "."


def _text(cell: Any, mark: str) -> str:
    if isinstance(cell, float):
        return repr(cell).removesuffix(".0").replace(".", mark)
    if isinstance(cell, datetime.timedelta):
        minutes, seconds = divmod(abs(cell.total_seconds()), 60)
        return f"{'-' * (cell.days < 0)}{minutes // 60:.0f}:{minutes % 60:02.0f}:{seconds:09.6f}"
    text = re.sub(r"[\0-\x1f]+", " ", str(cell)).strip()
    return '"' + text.replace('"', '""') + '"' if '"' in text else text
