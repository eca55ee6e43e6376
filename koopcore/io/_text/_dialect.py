"""Works out how the cells of a text file are written: their delimiter and decimal mark."""

import csv
import math
import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from koopcore._errors import Choice, ReadError
from koopcore.io._reading import Reading
from koopcore.io._tables._dates import CLOCK, DATE, STAMP
from koopcore.io._text._units import UNIT
from koopcore.typing import Settings

DELIMITERS = {"tab": "\t", "semicolon": ";", "comma": ",", "bar": "|", "space": " "}
_MARKS = {"point": ".", "comma": ","}
_MISSING = re.compile(
    r"[-–—?.]*|[+-]?nan(?:\(ind\))?|#?n\.?/?a\.?|<na>|nat|null|none|missing|-?1\.#(?:ind|qnan)0*",
    re.IGNORECASE,
)
_PLAIN = {mark: re.compile(rf"[+-]?[0-9]+(?:[{mark}][0-9]+)?(?:[eE][+-]?[0-9]+)?") for mark in ".,"}


def _number_pattern(mark: str, thousands: str) -> re.Pattern[str]:
    whole = rf"(?:[1-9]\d{{0,2}}(?:[{thousands}'’ ]\d{{3}})+|\d+)"
    digits = rf"(?:{whole}(?:[{mark}]\d+{'|[.]' * (mark == '.')})?|[{mark}]\d+)"
    return re.compile(
        rf"(?P<open>\()?(?P<sign>[+-]?)[$€£]?(?P<digits>{digits}(?:[eEdD][+-]?\d+)?|"
        rf"(?i:inf(?:inity)?))(?(open)\)|(?P<minus>-)?) ?(?P<unit>{UNIT.pattern})?"
    )


_NUMBER = {".": _number_pattern(".", ","), ",": _number_pattern(",", ".")}


@dataclass(frozen=True)
class Dialect:
    delimiter: str
    mark: str

    def split(self, line: str) -> list[str]:
        if '"' not in line:
            cells = line.split(None if self.delimiter == " " else self.delimiter)
            return [cell.strip() for cell in cells]
        line = line.strip().replace("\t", " ") if self.delimiter == " " else line
        try:
            cells = next(csv.reader([line], delimiter=self.delimiter, skipinitialspace=True), [])
        except csv.Error:
            cells = [line]
        return [cell.strip() for cell in cells]

    def quantity(self, cell: str) -> tuple[float, str] | None:
        """A cell's number and unit. The number is NaN for a missing value; text gives None."""
        if _PLAIN[self.mark].fullmatch(cell):
            return float(cell.replace(",", ".")), ""
        cell = unicodedata.normalize("NFKC", cell).strip().removeprefix("'")
        cell = cell[2:-1] if cell.startswith('="') else cell
        if _MISSING.fullmatch(cell):
            return math.nan, ""
        if not (match := _NUMBER[self.mark].fullmatch(cell.replace("−", "-").replace("–", "-"))):
            return None
        plain = re.sub(rf"[^\w+\-{self.mark}]", "", match["digits"]).replace(",", ".")
        negative = match["sign"] == "-" or match["open"] or match["minus"]
        return float(plain.lower().replace("d", "e")) * (-1 if negative else 1), match["unit"] or ""

    def kind(self, cell: str) -> str:
        """n: a number. u: one with a unit. c: a date or clock time. t: text. Space: nothing."""
        if (found := self.quantity(cell)) is None:
            return "c" if len(cell) < 48 and (DATE.search(cell) or CLOCK.match(cell)) else "t"
        return " " if math.isnan(found[0]) else "u" if found[1] else "n"

    def kinds(self, line: str) -> str:
        plain = _PLAIN[self.mark].fullmatch
        return "".join(
            "n" if plain(cell) else self.kind(cell) for cell in self.split(line)
        ).rstrip()


def choose_dialect(lines: Sequence[str], corrections: Settings, reading: Reading) -> Dialect | None:
    """The dialect that explains most of the text as numbers, in rows of one length."""
    delimiters = [d for name, d in DELIMITERS.items() if corrections["delimiter"] in ("auto", name)]
    marks = [mark for name, mark in _MARKS.items() if corrections["decimal"] in ("auto", name)]
    lines = [line[:1000] for line in lines]
    sample = lines[-min(100, max(8, 20_000 // max(map(len, lines), default=1))) :]
    unkeyed = [line for line in sample if not line.lstrip('"')[:1].isalpha()]
    if len(unkeyed) >= 3 and unkeyed[-2:] == sample[-2:]:  # then a preamble has no say
        sample = unkeyed
    present = [d for d in delimiters if any(d in line for line in sample)]
    scores = {}
    for dialect in [Dialect(d, mark) for d in [*present, delimiters[0]] for mark in marks]:
        numbers = {line: cells for line in sample if (cells := _numbers(dialect, line, True))}
        if numbers and dialect not in scores:
            widths = Counter(len(dialect.split(line)) for line in numbers if len(line) < 1000)
            fitting = max(widths.values()) / widths.total() if widths else 1
            digits = sum(sum(map(str.isdigit, "".join(cells))) for cells in numbers.values())
            scores[dialect] = digits * (1 + fitting)
    if not scores:
        return None
    tied = [dialect for dialect in scores if scores[dialect] == max(scores.values())]
    return _settle_commas(tied, lines, reading)


def _numbers(dialect: Dialect, line: str, dates: bool = False) -> list[str]:
    cells = dialect.split(line)
    return [c for c in cells if dialect.kind(c) in "nu" or (dates and STAMP.fullmatch(c))]


def _settle_commas(tied: list[Dialect], lines: Sequence[str], reading: Reading) -> Dialect:
    """Choose among dialects that fit equally well, and say so where the numbers depend on it."""
    first = tied[0]
    decimal = next((d for d in tied if d.mark == "," and d.delimiter != ","), None)
    if decimal is None:
        return first
    rows = [line for line in lines if any("," in cell for cell in _numbers(decimal, line))]
    if not rows:
        return first
    if first.delimiter == ",":  # is 12,5 one number or two?
        names = [len(first.split(line)) for line in lines if "n" not in first.kinds(line)]
        if names[-1:] == [1] or any(re.search(r"^\s*-0,|,0\d", line) for line in rows):
            return decimal
        if names:
            return first
        # Decimals mostly outnumber the digits before them; two channels have like sizes.
        halves = np.array([[len(cell) for cell in line.split(",")[:2]] for line in rows])
        long_tails = np.median(halves[:, 1] - halves[:, 0]) >= 2
        tails = {line.partition(",")[2].strip() for line in rows}
        if len(rows) >= 20 and len(tails) > 6 and tails <= set("0123456789"):
            raise ReadError(
                f'"{rows[0].strip()[:40]}" may be one number or two. Set delimiter to semicolon '
                "if commas are decimal marks, or to comma if they separate columns.",
                [
                    Choice("One column, with decimal commas", {"delimiter": "semicolon"}),
                    Choice("Two columns", {"delimiter": "comma"}),
                ],
            )
        reading.warnings.append(
            "Commas were taken as decimal marks. If they separate columns, set delimiter to comma."
            if long_tails
            else "Commas were taken to separate columns. If they are decimal marks, set delimiter "
            "to semicolon."
        )
        return decimal if long_tails else first
    if first.mark == ".":
        reading.warnings.append(
            "Commas were taken as decimal marks. If they separate thousands, set decimal to point."
        )
    return decimal
