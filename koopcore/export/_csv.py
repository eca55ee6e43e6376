"""Results as CSV, in which users' text stays text."""

import csv
import io
import itertools
import json
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from koopcore._comparison import Comparison

if TYPE_CHECKING:
    from koopcore.tuning import Sweep

RESULT_FILES = ("distances.csv", "spectra.csv", "settings.json", "warnings.txt")
_SPECTRA_HEADER = (
    *("system", "group", "subject", "mode", "real", "imag"),
    *("frequency", "decay_rate", "residual", "weight", "rate", "background"),
)
# A spreadsheet may split a line elsewhere than at its commas, and then heeds no quotes.
_SEPARATOR = re.compile(r"[;|\t\r\n]")
_FORMULA = re.compile(
    rf"""(?:^|(?<={_SEPARATOR.pattern}))(?=[\s"]*[-=+@])  # at the start of a possible cell
    | (?<=[ :])(?="*[-=+@](?![\d.]*(?:\s|$)))  # or of a word that is no lone sign or number""",
    re.VERBOSE,
)


def distances_csv(comparison: Comparison) -> str:
    rows = zip(comparison.names, comparison.distances, strict=True)
    return csv_text(
        ("system", *comparison.column_names), ([name, *row.tolist()] for name, row in rows)
    )


def spectra_csv(comparison: Comparison) -> str:
    """A row for each mode that enters the distance; no rows for a method that fits none."""
    return csv_text(_SPECTRA_HEADER, _mode_rows(comparison))


def cells_csv(result: "Sweep") -> str:
    cells = result.every_cell
    return csv_text(list(cells), zip(*cells.values(), strict=True))


def comparison_files(comparison: Comparison) -> dict[str, bytes]:
    texts = (
        distances_csv(comparison),
        spectra_csv(comparison),
        json.dumps(comparison.settings, indent=2) + "\n",
        "".join(f"{warning}\n" for warning in comparison.warnings),
    )
    named = zip(RESULT_FILES, texts, strict=True)
    return {name: encoded(text, for_spreadsheet=name.endswith(".csv")) for name, text in named}


def encoded(text: str, for_spreadsheet: bool = True) -> bytes:
    """UTF-8. Without a byte-order mark, Excel would garble names that are not ASCII."""
    marked = for_spreadsheet and not text.isascii()
    return text.encode("utf-8-sig" if marked else "utf-8", errors="replace")


def _mode_rows(comparison: Comparison) -> Iterator[list[Any]]:
    labelled = zip(comparison.spectra, comparison.groups, comparison.subjects, strict=False)
    for found, group, subject in labelled:
        values = found.eigenvalues
        columns = (values.real, values.imag, found.frequencies, found.decay_rates)
        table = np.column_stack([*columns, found.residuals, found.weights])
        for mode, numbers in enumerate(table.tolist(), 1):
            yield [
                found.name,
                group,
                subject,
                mode,
                *numbers,
                found.rate,
                int(found.background[mode - 1]),
            ]


def csv_text(header: Sequence[str], rows: Iterable[Sequence[Any]]) -> str:
    text = io.StringIO()
    plain, quoted = csv.writer(text), csv.writer(text, quoting=csv.QUOTE_NONNUMERIC)
    for row in itertools.chain([header], rows):
        divisible = any(isinstance(cell, str) and _SEPARATOR.search(cell) for cell in row)
        (quoted if divisible else plain).writerow(map(_inert, row))
    return text.getvalue()


def _inert(cell: Any) -> Any:
    """An apostrophe keeps a spreadsheet from running a name, or a piece of one, as a formula."""
    return _FORMULA.sub("'", cell) if isinstance(cell, str) else cell
