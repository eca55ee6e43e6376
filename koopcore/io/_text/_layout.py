"""Finds where a table starts in a text, and what its columns hold, from the first lines alone."""

import itertools
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from koopcore.io._reading import Reading
from koopcore.io._text._dialect import Dialect
from koopcore.io._text._names import find_headers, statements
from koopcore.typing import Settings

# Not blank and not a comment. A spreadsheet's #DIV/0! or #N/A starts no comment.
is_row = re.compile(r"(?!\s*(?:#(?![A-Z/0]+[!?]|N/A)|%|//|@|; [A-Za-z]|sep=.$)).*?[^\s,;|\"]").match
_NUMBERS_ONLY = re.compile(r"[-+\d\s.,;|\"eE]+").fullmatch


@dataclass(frozen=True)
class Layout:
    dialect: Dialect
    usual: str
    """The kinds of the cells in the commonest row."""
    texts: frozenset[int]
    """The columns that mostly hold text."""
    width: int
    start: int
    """Lines above the data."""
    headers: list[list[str]]
    preamble: list[str]


def head(lines: Iterable[str], most: int = 200) -> list[str]:
    """Enough lines to judge the first table by: up to `most` rows of mainly digits."""
    found: list[str] = []
    rows = digits = size = run = 0
    for line in itertools.islice(lines, 100_000):
        if is_row(line):
            if run >= 10 and re.match(r"[\s,;\"]*(?!nan?\b)[^\W\d]", line, re.IGNORECASE):
                break  # text after a table, and perhaps another table
            start = line[:200]
            run = run + 1 if _NUMBERS_ONLY(start) else 0
            digits += sum(map(str.isdigit, start)) > 2 * sum(map(str.isalpha, start))
            rows, size = rows + 1, size + len(line)
        found.append(line)
        if digits >= most or rows >= 1000 or (size > 300_000 and rows >= 8):
            break
    return found


def find_layout(
    lines: Sequence[str], dialect: Dialect, corrections: Settings, reading: Reading
) -> Layout | None:
    """None if the lines hold no table."""
    first = (corrections["first_line"] or 1) - 1
    places = [i for i, line in enumerate(lines) if i >= first and is_row(line)]
    rows = [lines[i] for i in places]
    kinds = [dialect.kinds(row) for row in rows]
    counts = Counter(reversed([own for own in kinds[-250:] if "n" in own or "u" in own]))
    if not counts:
        return None
    # Lines of a preamble start with their key, and hold few numbers.
    usual = max(counts, key=lambda own: counts[own] * (1 if own[0] == "t" else 4) * _weight(own))
    start = 0 if corrections["first_line"] else _first_row(rows, kinds, dialect, usual)
    keys = {dialect.split(row)[0] for row in rows[:start]}  # they recur where a header does
    fitting = [
        own
        for own, row in zip(kinds[start:], rows[start:], strict=True)
        if own == usual
        or (fits(own, usual) and not (own[0] == "t" and dialect.split(row)[0] in keys))
    ]
    if _is_prose(len(fitting), kinds, start, dialect, usual):
        return None
    stated: list[str] = []
    if corrections["header"] == "names":
        start += 1
    elif corrections["header"] == "auto" and not corrections["first_line"]:
        start += _rows_that_are_not_samples(rows, start, dialect, usual, stated, reading)
    if start >= len(rows):
        return None
    above = list(lines[: places[start]])
    headers = [] if stated else find_headers(_trimmed(above), dialect, usual)
    if "t" not in usual and (lost := kinds[: max(start - 2, 0)].count(usual)) and not first:
        reading.warnings.append(
            f"The data were taken to start on line {places[start] + 1}, below {lost} more rows of "
            "numbers. If those are data too, set first_line."
        )
    columns = list(itertools.zip_longest(*fitting, fillvalue=" "))
    texts = [i for i, own in enumerate(columns) if _mostly_text(own)]
    ragged = len(usual) > 10 * len(fitting)  # a row for each channel, and of any length
    width = max(len(usual), len(headers), len(columns) * ragged, max(texts, default=-1) + 1)
    headers += [[] for _ in range(width - len(headers))]
    preamble = stated + statements([line for line in above if line.strip()][-400:], dialect)
    return Layout(dialect, usual, frozenset(texts), width, places[start], headers, preamble)


def fits(kinds: str, usual: str) -> bool:
    """Whether a row has numbers where the usual one does, and no text in the place of one."""
    if kinds == usual:
        return True
    pairs = set(zip(kinds, usual, strict=False))
    clashes = {("t", "n"), ("c", "n"), ("u", "n"), ("t", "u"), ("t", "c")}
    return bool(pairs & {("n", "n"), ("u", "u"), ("n", "u"), ("c", "c")}) and not pairs & clashes


def _weight(kinds: str) -> int:
    return min(3, len(kinds) - kinds.count("t") - kinds.count(" "))


def _mostly_text(kinds: Sequence[str]) -> bool:
    return kinds.count("t") + kinds.count("c") > kinds.count("n") + kinds.count("u")


def _trimmed(lines: list[str]) -> list[str]:
    while lines and not lines[-1].strip():
        lines = lines[:-1]
    return lines


def _is_prose(fitting: int, kinds: Sequence[str], start: int, dialect: Dialect, usual: str) -> bool:
    """Whether the numbers are strays in a text, such as a letter, a log or a program."""
    words, rows = usual.count("t"), len(kinds)
    named = start > 0 and kinds[start - 1] == "t" * len(usual) and fitting > 0.9 * (rows - start)
    if dialect.delimiter == " " and words > max(2, len(usual) - words) and not named:
        return True
    if fitting < min(5, (rows - start) / 4):
        return True
    return fitting < (5 if words else 2) and fitting < rows - 2


def _first_row(rows: Sequence[str], kinds: Sequence[str], dialect: Dialect, usual: str) -> int:
    """The start of the first long run of rows like the usual one. A preamble has short runs."""
    widths = [len(dialect.split(row)) for row in rows]

    def is_data(i: int) -> bool:
        return fits(kinds[i], usual) and widths[i] >= len(usual)

    def may_be_data(i: int) -> bool:
        numbers = not {("n", "n"), ("c", "c")}.isdisjoint(zip(kinds[i], usual, strict=False))
        return is_data(i) or not kinds[i] or (numbers and 2 * widths[i] > len(usual))

    runs = [list(run) for good, run in itertools.groupby(range(len(rows)), may_be_data) if good]
    runs = [run for run in runs if any(kinds[i] == usual for i in run)]
    enough = min(30 if "t" in usual else 3, max(map(len, runs)))
    run = next(run for run in runs if len(run) >= enough)
    start = next(filter(is_data, run))
    below_names = run[0] > 0 and kinds[run[0] - 1].count("t") >= max(1, len(usual) - 1)
    while start and _is_flawed(rows[start - 1], dialect, usual, below_names and start > run[0]):
        start -= 1
    return start


def _is_flawed(line: str, dialect: Dialect, usual: str, below_names: bool) -> bool:
    """Whether a row is data with bad or missing cells, which must not pass for a header."""
    cells = dialect.split(line)
    if not len(usual) / 2 < len(cells) <= len(usual) + (not cells[-1]):
        return False
    if below_names and len(usual) > 1 and usual[0] == dialect.kind(cells[0]) in ("c", "n"):
        return True
    cells = [cell for cell, kind in zip(cells, usual, strict=False) if kind in "nu"]
    texts = [cell for cell in cells if dialect.kind(cell) in "tc"]
    numbers = [cell for cell in cells if dialect.kind(cell) == "n"]
    if not texts:
        if any(dialect.kind(cell) == "u" for cell in cells) or not fits(
            dialect.kinds(line) or usual, usual
        ):
            return False
        whole = len(dialect.split(line)) >= len(usual) or below_names
        return whole and any(cell.strip("-–—") for cell in cells)  # dashes are a row of units
    if all(re.search(r"^#.*[!?]$|^[-<>~]?\d+[.,]\d+\W?$", cell) for cell in texts):
        return bool(numbers) or len(usual) == 1
    fractions = any(dialect.mark in cell for cell in numbers)
    return len(numbers) >= len(texts) and (below_names or (fractions and cells[0] not in texts))


def _rows_that_are_not_samples(
    rows: Sequence[str],
    start: int,
    dialect: Dialect,
    usual: str,
    stated: list[str],
    reading: Reading,
) -> int:
    """How many of the first rows of numbers hold names, counts, or a start time and a rate."""
    first, *rest = map(dialect.split, rows[start : start + 20])
    numeric = [i for i, kind in enumerate(usual) if kind == "n"][:200]
    rest = [row for row in rest if len(row) >= len(usual)]
    if len(rest) < 2 or len(first) < len(usual) or not numeric:
        return 0
    own, *below = values = np.array(
        [[(dialect.quantity(row[i]) or (np.nan,))[0] for i in numeric] for row in [first, *rest]]
    ).clip(-1e100, 1e100)
    later = np.nan_to_num(values[1:])
    if 1e9 < own[0] < 4e9 and len(set(own)) == len(set(below[0])) == 1 and 0 < below[0][0] < 1e5:
        stated.append(f"rate: {below[0][0]:g}")
        reading.warnings.append(
            "The first two rows were taken as a start time and a rate. If they are data, set "
            "header to data."
        )
        return 2
    cells = [first[i] for i in numeric if first[i]]
    if not cells or not all(map(str.isdecimal, cells)):
        return 0
    unled = not first[0] and all(row[0] for row in rest)
    if start and len(dialect.kinds(rows[start - 1])) >= len(usual):  # below the names
        counts = (
            unled
            and len(set(cells)) == 1
            and int(cells[0]) > max(len(rest), later[:, 1:].max(initial=0))
        )
        if counts:
            reading.notes.append("Left out: a row that counts the samples.")
        return int(counts)
    if len(set(cells)) < len(cells):
        return 0
    if unled:  # the empty name of an index
        return 1
    clock = np.diff(values[:, 0])
    if len(usual) > 1 and clock[0] > 0 and np.allclose(clock, clock[0]):
        return 0
    counts = any(cells == [str(i + base) for i in range(len(cells))] for base in (0, 1))
    apart = np.all(np.abs(own - later[0]) > 5 * np.ptp(later, axis=0))
    if not ((counts and len(cells) > 3) or (np.any(later % 1 != 0) and (counts or apart))):
        return 0
    (reading.notes if counts and len(cells) > 2 else reading.warnings).append(
        "The first row of numbers was taken as names. If it is data, set header to data."
    )
    return 1
