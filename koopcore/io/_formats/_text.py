"""Reads a text table under any extension."""

from koopcore.io._reading import Reading, Source
from koopcore.io._tables._assemble import read_columns
from koopcore.io._text._lines import open_lines
from koopcore.io._text._parse import parse
from koopcore.typing import Settings


def read_text(source: Source, corrections: Settings, reading: Reading) -> None:
    with open_lines(source, corrections, reading) as text:
        tables = parse(text, source.size, corrections, reading)
    # A few rows beside a recording are its settings, events or summary.
    least = min(20, max(len(table.columns[0]) for table in tables) // 2)
    kept = [table for table in tables if len(table.columns[0]) >= least]
    for table in tables:
        if len(table.columns[0]) < least:
            reading.warnings.append(f"The few rows from line {table.line} on were left out.")
    if len(kept) > 1:
        reading.warnings.append(f"It holds {len(kept):,} tables, which were read separately.")
    for number, table in enumerate(kept, 1):
        read_columns(table, source.stem + f" {number}" * (len(kept) > 1), corrections, reading)
