"""Reads Excel and OpenDocument workbooks. Each sheet is read as the text table that it shows."""

import contextlib
import zipfile
from functools import partial

from koopcore._errors import ReadError, listed
from koopcore._runtime._resources import require_memory
from koopcore.io._apart import run_apart
from koopcore.io._formats._sheet_text import Sheet, sheets
from koopcore.io._formats._text import read_text
from koopcore.io._limits import check_entries, check_unpacked
from koopcore.io._reading import Reading, Source
from koopcore.io._tables._rates import NO_RATE, rate_without_time
from koopcore.io._tables._stated import stated_rate
from koopcore.typing import Settings


def read_workbook(source: Source, corrections: Settings, reading: Reading) -> None:
    if not is_workbook(source):  # instruments often give this extension to plain text
        read_text(source, corrections, reading)
        return
    filled = [sheet for sheet in load_sheets(source, corrections["decimal"]) if sheet.text.strip()]
    reading.variables = [sheet.name for sheet in filled]
    wanted = corrections["variable"]
    chosen = [s for s in filled if s.name == wanted or (wanted == "auto" and not s.hidden)]
    if not chosen:
        raise ReadError(
            f'It has no sheet "{wanted}". Set variable to one of {listed(reading.variables, 12)}.'
            if filled
            else "Its sheets are empty. Give a row for each time step."
        )
    for sheet in chosen:  # a summary below the table does no harm
        require_values([cell for cell, among_numbers in sheet.uncomputed.items() if among_numbers])
    parts = {sheet.name: _read_sheet(sheet, corrections) for sheet in chosen}
    steps = {name: sum(len(t) for s in p.systems for t in s.trials) for name, p in parts.items()}
    # A few numbers beside a recording are its settings or its summary.
    least = max(1, min(20, max(steps.values()) // 2))
    kept = [name for name in parts if steps[name] >= least]
    if not kept:
        name = max(chosen, key=lambda sheet: len(sheet.text)).name
        raise ReadError(f"Sheet {name}: {parts[name].error}")
    for name in kept:
        part, prefix = parts[name], f"Sheet {name}: " * (len(kept) > 1)
        for system in part.systems:
            own = f" {name}" * (len(kept) > 1) + system.name.removeprefix("sheet")
            reading.systems.append(system.replace(name=source.stem + own))
        reading.notes += [prefix + note for note in part.notes]
        reading.warnings += [prefix + warning for warning in part.warnings]
    remarks = (line for s in chosen if s.name not in kept for line in s.text.split("\n")[:200])
    if not any(s.rate for s in reading.systems) and (stated := stated_rate(list(remarks))):
        reading.notes[:] = [note for note in reading.notes if not note.endswith(NO_RATE)]
        rate = rate_without_time((), stated, corrections, reading)
        reading.systems = [system.replace(rate=rate) for system in reading.systems]
    reading.notes.insert(0, f"Sheet{'s' * (len(kept) > 1)} read: {listed(kept, 8)}.")
    if left := [name for name in reading.variables if name not in kept]:
        long = any(s.text.count("\n") > 50 for s in chosen if s.name in left)
        (reading.warnings if long or any(map(steps.get, left)) else reading.notes).append(
            f"Sheets left out: {listed(left, 8)}. To read one of them, set variable to its name."
        )


def _read_sheet(sheet: Sheet, corrections: Settings) -> Reading:
    part = Reading(sheet.name)
    fixed = {"delimiter": "tab", "decimal": sheet.decimal, "encoding": "utf-8"}
    try:
        read_text(Source("sheet", sheet.text.encode()), {**corrections, **fixed}, part)
    except ReadError as error:
        if error.choices:
            raise error.about(f"Sheet {sheet.name}") from None
        return Reading(sheet.name, error=str(error))
    return part


def require_values(formulas: list[str]) -> None:
    if formulas:
        raise ReadError(
            f"It has formulas with no saved value ({listed(formulas)}). Open it in a spreadsheet "
            "program and save it, which works them out."
        )


def is_workbook(source: Source) -> bool:
    with source.open() as file:
        return file.read(4) in (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")


def load_sheets(source: Source, decimal: str) -> list[Sheet]:
    unpacked = source.size
    with source.open() as file:
        with contextlib.suppress(zipfile.BadZipFile), zipfile.ZipFile(file) as archive:
            check_entries(len(archive.infolist()))
            unpacked = sum(member.file_size for member in archive.infolist())
        check_unpacked(unpacked, source.size)
        require_memory(4 * unpacked, "Reading it", "Save the sheet as CSV.")
        file.seek(0)
        content = file.read()
    try:
        found = run_apart(partial(sheets, content, decimal, 300 * 10**6 + 30 * unpacked), unpacked)
    except ReadError:
        found = "too large a grid, or a crash of the parser"
    if isinstance(found, str):
        raise ReadError(
            f"It is damaged, has a password, or spans too many cells ({found[:200]}). Delete any "
            "stray cells far from the table and save it again, or save the sheet as CSV."
        )
    return found
