"""A result's table as a file."""

from koopcore import Finding, Result
from koopcore.export import csv_text, encoded


def as_csv(result: Result) -> bytes:
    table = Finding.of(result).table
    return encoded(csv_text(list(table), zip(*table.values(), strict=True)))
