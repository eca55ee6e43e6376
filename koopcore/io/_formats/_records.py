"""Reads a small table of text, such as one that gives each file its group and subject."""

import itertools
from collections import Counter

from koopcore._errors import ReadError
from koopcore._system import unique_names
from koopcore.io._formats._workbook import is_workbook, load_sheets, require_values
from koopcore.io._limits import ENTRIES, check_entries
from koopcore.io._reading import Reading, Source
from koopcore.io._text._dialect import DELIMITERS, Dialect
from koopcore.io._text._lines import open_lines


def read_records(source: Source) -> list[dict[str, str]]:
    """Each row by its header's names, with the cells as they were typed.

    Titles above the header and empty rows are passed over. Of a workbook, the first sheet is read.
    """
    if is_workbook(source):
        shown = [s for s in load_sheets(source, "point") if s.text.strip() and not s.hidden][:1]
        require_values([cell for sheet in shown for cell in sheet.uncomputed])
        lines, delimiters = "".join(sheet.text for sheet in shown).split("\n"), ["\t"]
    else:
        with open_lines(source, {"encoding": "auto"}, Reading(source.name)) as text:
            lines = [line for _, line in itertools.islice(text, ENTRIES + 1)]
        delimiters = [d for d in DELIMITERS.values() if d != " " and d in "".join(lines[:50])]
    check_entries(len(lines), "rows")
    lines = [line for line in lines if line.strip() and not line.startswith(("# ", "sep="))]

    def rows(delimiter: str, count: int | None = None) -> list[list[str]]:
        return [row for row in map(Dialect(delimiter, ".").split, lines[:count]) if any(row)]

    def agreement(delimiter: str) -> int:
        widths = Counter(len(row) for row in rows(delimiter, 50) if len(row) > 1)
        return max(widths.values(), default=0)

    table = rows(max(delimiters or [" "], key=agreement))
    if not table:
        raise ReadError("It is empty. Give a row of column names, and a row for each recording.")
    filled = [sum(map(bool, row)) for row in table]
    top = next(i for i, count in enumerate(filled) if count >= min(2, max(filled)))
    names = unique_names(table[top])
    return [
        {name: cell for name, cell in itertools.zip_longest(names, row, fillvalue="") if name}
        for row in table[top + 1 :]
    ]
