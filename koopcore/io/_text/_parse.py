"""Walks through a text file, and finds its tables among preambles, comments and footers."""

import itertools
import re
from collections.abc import Iterator
from dataclasses import replace

from koopcore._errors import ReadError
from koopcore.io._reading import Reading
from koopcore.io._tables._columns import is_label
from koopcore.io._tables._stated import stated_rate
from koopcore.io._tables._table import Table, titles
from koopcore.io._text._cells import Cells
from koopcore.io._text._dialect import choose_dialect
from koopcore.io._text._layout import Layout, find_layout, fits, head, is_row
from koopcore.io._text._lines import Lines
from koopcore.io._text._names import find_headers
from koopcore.typing import Settings

_TOTAL = (
    r"[\t ,;|\"]*(?i:(?:grand )?totals?|sum|mean|average|avg|min|max|std|sd|summe|mittelwert)\b"
)
_MARKUP = re.compile(r"\s*(?:\{\s*[\"{\\]|\[\s*[\[{]|(?i:<(?:\?xml|!doctype|html|svg|table))|%PDF)")
_MOST_TABLES = 1000


def parse(text: Lines, size: int, corrections: Settings, reading: Reading) -> list[Table]:
    """The tables in a text of `size` bytes. A table may go on below a repeated header."""
    if _MARKUP.match(text.block[:1000]):
        raise ReadError("It holds JSON, XML or other markup, not a table. Export it as CSV.")
    layout: Layout | None = _first_layout(text, corrections, reading)
    tables: list[Table] = []
    while layout:
        text.skip(layout.start)
        tables.append(_Walk(text, layout, size, corrections).table(reading))
        if not any(map(is_row, lines := head(text.ahead()))):
            break
        scraps = sum(len(table.columns[0]) < 5 for table in tables)
        found = {**corrections, "first_line": None}
        layout = find_layout(lines, layout.dialect, found, Reading(reading.name))
        if not layout or scraps > 3 or len(tables) == _MOST_TABLES:
            reading.warnings.append(f"The text from line {text.number} on was left out.")
            break
    return tables


def _first_layout(text: Lines, corrections: Settings, reading: Reading) -> Layout:
    text.undo_habits(list(filter(is_row, itertools.islice(text.ahead(), 100))))
    ahead = text.ahead()
    skipped = list(itertools.islice(ahead, (corrections["first_line"] or 1) - 1))
    lines = head(ahead)
    rows = list(filter(is_row, lines))
    if not any(re.search(r"\d[.,]\d", row) for row in rows[-100:]):  # the fractions come later
        later = filter(re.compile(r"\d,\d").search, itertools.islice(ahead, 100_000))
        rows += itertools.islice(filter(is_row, later), 10)
    dialect = choose_dialect(rows, corrections, reading)
    if dialect and (layout := find_layout(skipped + lines, dialect, corrections, reading)):
        named = len(text.keys) == layout.width
        return replace(layout, headers=[[key] for key in text.keys]) if named else layout
    raise ReadError(
        "It has no rows of numbers that form a table. Give a row for each time step and a column "
        "for each channel; if they follow a long text, set first_line."
    )


class _Walk:
    """Reads one table: plain rows in bulk, and any other line by itself."""

    def __init__(self, text: Lines, layout: Layout, size: int, corrections: Settings) -> None:
        self.text, self.layout, self.dialect = text, layout, layout.dialect
        self.names = titles(layout.headers)
        # Labels stay as they were typed, so that subject 007 does not become 7.
        labels = {i for i, name in enumerate(self.names) if is_label(name, corrections)}
        self.texts = layout.texts | labels
        self.usual = "".join("t" if i in labels else k for i, k in enumerate(layout.usual))
        self.usual = self.usual if re.search("[nu]", self.usual) else layout.usual
        self.cells = Cells(self.dialect, layout.width, self.texts, size)
        self.keys = {cell for line in layout.preamble for cell in self.dialect.split(line)[:1]}
        self.empty_rows: list[int] = []
        self.blank_lines: list[int] = []
        self.breaks: list[int] = []
        self.notices: dict[str, int] = {}
        """Warnings with a place for a line number, and the first line that each concerns."""

    def table(self, reading: Reading) -> Table:
        plain, text, first = self._plain_rows(), self.text, self.text.number
        empty = re.compile(r'[\s"]*' if len(self.usual) == 1 else r'[\s"]*[,;|\t][\s",;|]*')
        while (line := next(text.ahead(), None)) is not None:
            if rows := text.take(plain):
                self.cells.add(rows, text.number - len(rows))
            elif not is_row(line):
                if empty.fullmatch(line):
                    self.empty_rows.append(self.cells.count)
                elif not line.strip():
                    self.blank_lines.append(self.cells.count)
                text.skip(1)
            elif not self.cells.count or self._is_sample(line):
                if self._is_whole(line):
                    self.cells.add([line], text.number)
                text.skip(1)
            elif not self._resume():
                break
        reading.warnings += [notice.format(number) for notice, number in self.notices.items()]
        columns = self.cells.columns(self.names, reading)
        headers = [
            [*cells, f"({self.cells.units[i]})"] if i in self.cells.units else cells
            for i, cells in enumerate(self.layout.headers)
        ]
        count = self.cells.count
        breaks = [row for row in self.breaks if 0 < row < count]
        headed = set(breaks)
        blank = [row for row in self.blank_lines if 0 < row < count and row not in headed]
        empty_rows = [row for row in self.empty_rows if 0 < row < count]
        spacers = blank
        if len({b - a for a, b in itertools.pairwise(dict.fromkeys(blank))}) > 2:
            empty_rows, spacers = sorted(empty_rows + blank), []
        if len(set(empty_rows)) >= count - 1:  # double spacing
            empty_rows = []
        preamble = self.layout.preamble
        return Table(columns, headers, preamble, empty_rows, breaks, first, spacers, blank)

    def _plain_rows(self) -> re.Pattern[str]:
        """A pattern for a run of rows that need no closer look."""
        delimiter, mark = self.dialect.delimiter, self.dialect.mark
        spaced = delimiter == " "
        between, ends = ("[ \t]++", " \t") if spaced else (re.escape(delimiter), delimiter)
        digits = f"[-+0-9eE{mark * (mark != delimiter)}]"
        pad = "" if spaced else " *+"
        filled = rf'{pad}(?:{digits}++|"[-+0-9eE{mark}]++"){pad}'
        number = rf'{pad}(?:{digits}++|"[-+0-9eE{mark}]*+"|NaN|nan|NA{"|" * (not spaced)}){pad}'
        word = rf'{pad}(?:"[^"\n]*+"{pad}|[^{ends}"\n]{"++" if spaced else "*+"})'
        cells = [word if i in self.texts else number for i in range(len(self.usual))]
        if "c" in self.usual:
            cells[self.usual.index("c")] = rf"(?=[^{ends}\n0-9]*+[0-9]){word}"
        if "n" in self.usual:
            cells[self.usual.index("n")] = rf"(?=[-+ .,\"]*+[0-9]){filled}"
        row = cells[0] + "".join(
            f"(?:{between}{cell}){{{len(list(same))}}}"
            for cell, same in itertools.groupby(cells[1:])
        )
        rest = f"(?:{between}{word}){{0,{self.layout.width - len(cells)}}}"
        start = f"(?![#%@/]|{_TOTAL})" * bool(self.texts) + "[ \t]*+" * spaced
        if "n" not in self.usual:
            return re.compile("(?!)")
        # The matcher's stack grows with each cell, so a run is kept short.
        most = 20_000 // len(cells) + 1
        return re.compile(rf"(?:{start}{row}{rest}[{ends} ]*+\n){{1,{most}}}")

    def _fits(self, line: str) -> bool:
        kinds = self.dialect.kinds(line)
        keyed = (
            kinds[:1] == "t" and 0 not in self.texts and self.dialect.split(line)[0] in self.keys
        )
        return fits(kinds.replace("u", "n"), self.usual.replace("u", "n")) and not keyed

    def _following(self) -> Iterator[str]:
        return filter(is_row, itertools.islice(self.text.ahead(), 1, 50))

    def _is_sample(self, line: str) -> bool:
        """Whether a row is a sample, though perhaps with bad or missing cells."""
        if re.match(_TOTAL, line):
            others = (row for row in self._following() if not re.match(_TOTAL, row))
            return self._fits(line) and self._fits(next(others, ""))
        if self._fits(line):
            return True
        cells = self.dialect.split(line)
        kinds = [self.dialect.kind(cell) for cell in cells if not re.fullmatch("#.*[!?]", cell)]
        if len(cells) < len(self.usual) or line in self.layout.preamble:
            return False
        if not {"t", "c"} & set(kinds):
            return True
        numbers = sum(own == usual == "n" for own, usual in zip(kinds, self.usual, strict=False))
        if kinds[0] == self.usual[0] != "t":
            return True
        alone = self._fits(next(self._following(), ""))
        return (alone and 2 * numbers >= self.usual.count("n") - 1) or (
            numbers > 0 and 0 in self.texts and self.usual[0] == "t"
        )

    def _is_whole(self, line: str) -> bool:
        """False for a remark, or a last line that was cut off. Too many numbers are an error."""
        cells, number = self.dialect.split(line), self.text.number
        extra = "".join(map(self.dialect.kind, cells[self.layout.width :])).strip()
        beyond = map(self.dialect.kind, cells[len(self.usual) : self.layout.width + 1])
        if extra and set(beyond) == {"n"}:
            raise ReadError(
                f"Line {number} has more cells than the {self.layout.width} of the other rows. "
                "Correct the file, or set the delimiter."
            )
        kinds = self.dialect.kinds(line)
        if kinds.endswith("t") and len(kinds) > len(self.usual) and not re.search("[nu]", kinds):
            self.notices.setdefault(
                "Rows with only a remark, such as line {}, were left out.", number
            )
            return False
        if extra:
            self.notices.setdefault(
                "Remarks beside the table, as on line {}, were left out.", number
            )
        if len(cells) < len(self.usual) and self.cells.count:
            if next(self._following(), None) is None:
                self.notices["Line {} is cut short, and was left out."] = number
                return False
            self.notices.setdefault(
                "Some rows, such as line {}, have too few cells. The last columns were taken to be "
                "the missing ones.",
                number,
            )
        return True

    def _resume(self) -> bool:
        """Move past text that the same table goes on below, if it does."""
        between: list[str] = []
        for line in itertools.islice(self.text.ahead(), 400):
            if between and is_row(line) and self._fits(line):
                width = len(self.dialect.split(line))
                if width >= len(self.usual) and len(self.dialect.kinds(line)) <= self.layout.width:
                    break
                if width > 1:
                    return False
            between.append(line)
        else:
            return False
        if not set(filter(is_row, between)) <= set(self.layout.preamble):
            names = titles(find_headers(between, self.dialect, self.layout.usual))
            rates = [stated_rate(lines) for lines in (between, self.layout.preamble)]
            if names != self.names[: len(names)] or (
                all(rates) and len({r[0] for r in rates if r}) > 1
            ):
                return False
            if not names:
                self.notices.setdefault(
                    "Text among the data, as on line {}, was left out.", self.text.number
                )
        self.text.skip(len(between))
        while self.empty_rows[-1:] == [self.cells.count]:
            self.empty_rows.pop()
        self.breaks.append(self.cells.count)
        return True
