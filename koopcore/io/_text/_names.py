"""Finds the names of the columns in the lines above a table."""

import itertools
import re
from collections.abc import Sequence

from koopcore.io._tables._table import BRACKETED
from koopcore.io._text._dialect import Dialect
from koopcore.io._text._units import UNIT

_PERCENT_OF = re.compile(r"% ?(?:[A-Z]\w*\d|RH|MVC|FS)\b|%[^%]+[,;\t] *%")  # "% O2" is no comment
_COMMENT = re.compile(r" *(?:#+(?!\d+[,;\t]#)!?|%+|//|;(?= )|@)(?![,;\t|]) *")
_NAMES_KEY = re.compile(r"(?:channel|column|signal)[ _]?(?:title|name|label)s?\W*|fields:?", re.I)
_NUMBERED = re.compile(r"\W*col(?:umn)?\.? *(\d+) *[:=] *(.+)", re.IGNORECASE)
_ARRAY = re.compile(r"(?i)(?:column|label|name)s?\W{1,4}\[([^\[\]]+)\]")  # "columns": ["a", "b"]
_PLOTTED = re.compile(r'@ *(?:([xy])axis +label|s(\d+) +legend) +"(.+)"')
_DESCRIBED = re.compile(r'(?:^\w+=)?"([^"]+)" [^"/\t;,]*/ *([^\t;,]*)')  # "Height" h / m
_TIME = re.compile(r"(?i)\b(?:time|timestamp|date|zeit)\b(?![:=])")


def find_headers(above: Sequence[str], dialect: Dialect, usual: str) -> list[list[str]]:
    """For each column, its header cells from the top down, with units in brackets."""
    above = above[-400:]
    rows = _listed(above, dialect, len(usual)) or _header_rows(above, dialect, usual)
    width = max((i + 1 for row in rows for i, cell in enumerate(row) if cell), default=0)
    rows = [(row + [""] * width)[:width] for row in rows]
    for index, row in enumerate(rows):
        if any(map(_is_units, rows[1 : index + 1])):
            row[:] = [f"({c})" if c and not BRACKETED.fullmatch(c) else c for c in row]
        elif index + 1 < len(rows) and not _is_units(below := rows[index + 1]):
            for i in range(1, width):  # a name that spans columns is written once
                row[i] = row[i] or (row[i - 1] if below[i] else "")
    return [[row[i] for row in rows if row[i]] for i in range(width)]


def statements(above: Sequence[str], dialect: Dialect) -> list[str]:
    """The lines above a table, and "key: value" for each number that stands below its key."""
    rows = [dialect.split(line[:1000]) for line in above]
    return list(above) + [
        f"{key}: {value}"
        for keys, values in itertools.pairwise(rows)
        if len(keys) > 1 and "n" not in map(dialect.kind, keys)
        for key, value in zip(keys, values, strict=False)
        if dialect.kind(value) in "nu"
    ]


def _listed(above: Sequence[str], dialect: Dialect, width: int) -> list[list[str]]:
    """Names that the preamble lists, on one line after a key or on a line each."""
    named: dict[int, str] = {}
    for index, line in enumerate(above):
        key, *cells = dialect.split(
            _COMMENT.sub("", line, 1) if _COMMENT.match(line) else line
        ) or [""]
        cells = [cell for cell in cells if cell]
        if _NAMES_KEY.fullmatch(key) and cells and width - 2 <= len(cells) <= width:
            if not (_is_names(dialect.kinds(above[-1]), width) and _TIME.search(above[-1])):
                return [[""] * (width - len(cells)) + cells]
        elif key.lower() == "marker_names" and width - 3 * len(cells) in (0, 2):
            axes = [f"{marker} {axis}" for marker in cells for axis in "XYZ"]
            return [["Frame", "Time"][: width - len(axes)] + axes]
        elif lists := [n for own in _ARRAY.findall(line) if len(n := own.split(",")) == width]:
            return [[name.strip(" \"'") for name in lists[0]]]
        elif match := _NUMBERED.fullmatch(line):
            named[int(match[1])] = match[2].strip()
        elif match := re.match(r"(?i)@attribute\s+('[^']+'|\S+)", line):
            named[len(named) + 1] = match[1].strip("'")
        elif match := _PLOTTED.match(line):
            named[int(match[2]) + 2 if match[2] else "xy".index(match[1]) + 1] = match[3]
        elif (match := re.fullmatch(r"(\d{1,4}) channels\W*", line)) and int(match[1]) <= width:
            count = int(match[1])  # then a name and a unit for each channel
            pairs, rest = above[index + 1 :][: 2 * count], above[index + 1 + 2 * count :]
            if len(pairs) == 2 * count and len(rest) <= 3 and width - count < 2:
                time = [dialect.split(rest[0])[0] if rest else ""] * (width - count)
                return [time + [name.strip(" \t,;") for name in pairs[::2]]]
    if named and width - 1 <= len(named) + (width <= 2) and len(named) <= width:
        first = 0 if 0 in named else 1
        return [[named.get(first + i, "") for i in range(width)]]
    return []


def _is_names(kinds: str, width: int) -> bool:
    return kinds.count("t") >= width


def _is_units(cells: Sequence[str]) -> bool:
    filled = [cell for cell in cells if cell.strip("-–—+.0123456789eE")]
    filled = [cell for cell in filled if cell.lower() != "sequence"]  # the unit of a counter
    units = sum(bool(UNIT.fullmatch(cell) or BRACKETED.fullmatch(cell)) for cell in filled)
    return 2 * units + (len(filled) > 2) > len(filled) and not any(
        _TIME.search(cell) and not BRACKETED.fullmatch(cell) for cell in filled
    )


def _header_rows(above: Sequence[str], dialect: Dialect, usual: str) -> list[list[str]]:
    """The rows just above the data that have a cell for most columns."""
    rows: list[list[str]] = []
    index_name, lead = "", len(usual) - len(usual.lstrip())
    for line in reversed(above):
        comment = _COMMENT.match(line)
        if len(above) == 1 and _PERCENT_OF.match(line):
            comment = None
        cells = _cells(line[comment.end() if comment else 0 :], dialect, len(usual))
        filled = [i for i, cell in enumerate(cells) if cell.strip("-–—=*_+:")]
        named = not all(map(_is_units, rows))
        if not filled or (comment and len(cells) != len(usual)):
            if named:
                break
            continue  # a rule, or a comment, unless it is a header as numpy.savetxt writes one
        if len(usual) - lead > 1 and filled[-1] <= lead and not line.startswith('"",'):
            if rows:
                break
            if len(cells) == len(usual) and line is above[-1]:
                index_name = cells[0]  # pandas puts it below several rows of names
                continue
            if len(usual) > 2 or not line.startswith('"'):
                continue  # a title
        if len(cells) == len(usual) - 1 > 0 and not rows:
            cells = ["", *cells]  # R leaves out the name of its row labels
        if _is_setting(cells, dialect, rows) or (named and (comment or not _adds(cells, rows))):
            if named:
                break
            continue
        if len(cells) >= len(usual) or (rows and len(filled) > 1 and "" in cells):
            rows.insert(0, cells)
        elif rows:
            break
    if rows and index_name:
        rows = [["", *row[1:]] for row in rows[:-1]] + [[index_name, *rows[-1][1:]]]
    return rows[-5:]


def _cells(line: str, dialect: Dialect, width: int) -> list[str]:
    line = _DESCRIBED.sub(lambda m: f"{m[1]} ({m[2]})" if m[2].strip() else m[1], line)
    cells = [re.sub(r"^'(.*)'$", r"\1", cell) for cell in dialect.split(line)]
    if dialect.delimiter == " " and all(cell.endswith(",") for cell in cells[:-1]):
        cells = [cell.removesuffix(",") for cell in cells]
    if dialect.delimiter == " " and len(cells) != width:
        for pattern in (r"\s{2,}|\t", r"\s+(?![(\[\s])", r"\s*[,;|]\s*"):  # names with spaces
            if len(other := re.split(pattern, line.strip())) == width:
                return other
        if len(cells) > width and not all(re.fullmatch(r"\w+", cell) for cell in cells):
            return re.split(r"\s{2,}|\t", line.strip())
        return cells if len(cells) < width else [line]
    return cells


def _is_setting(cells: Sequence[str], dialect: Dialect, below: Sequence[Sequence[str]]) -> bool:
    """Whether a row gives a value for each column, such as "Range=, 10 V, 10 V"."""
    values = [cell for cell in cells[1:] if cell]
    numbers = bool(values) and all(dialect.kind(cell) != "t" for cell in values)
    keyed = cells[0].endswith(("=", ":")) or bool(re.match(r"\w+ ?[=:] ?[-\d]", cells[0]))
    if keyed or not numbers:
        return keyed
    names = len(set(values)) == len(values) and (len(values) > 2 or "." not in values[0])
    return not names and not (below and not cells[0])  # numbers may name columns, or groups of them


def _adds(cells: Sequence[str], rows: Sequence[Sequence[str]]) -> bool:
    """Whether a row belongs to the names below it, as opposed to the preamble."""
    width = max(map(len, rows))
    names = [name for name in itertools.zip_longest(*rows, fillvalue="") if any(name)]
    filled = [cell for cell in cells if cell]
    if len(filled) > width or width == 1:
        return False
    if not cells[0] or len(set(names)) < len(names) or (not rows[0][0] and rows[0][1:2] == [""]):
        return True
    words = len(filled) == len(set(filled)) == len(names) and all(c[0].isalpha() for c in filled)
    return (
        words
        and not _TIME.search(" ".join(rows[0]))
        and (width > 2 or bool(_TIME.search(cells[0]) and not re.search(r"\d", cells[1])))
    )
