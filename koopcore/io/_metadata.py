"""Gives systems their group, subject and rate from a table that names them."""

import math
import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import PurePosixPath
from typing import Any

from koopcore._errors import ReadError, listed
from koopcore._labels import one_spelling, typed
from koopcore._system import System
from koopcore.io._formats._records import read_records
from koopcore.io._parts import LABEL
from koopcore.io._reading import Reading, Source
from koopcore.io._tables._columns import ROLES

KIND = "metadata"
_COLUMNS = {
    "group": " ".join([*ROLES["group"], "groups task state"]),
    "subject": " ".join(f"{word} {word}id" for word in [*ROLES["subject"], "sub"]),
    "rate": "rate fs sfreq srate samplingrate samplerate samplingfrequency",
}
_KEYS = "file filename filepath path recording record system name id"
_HEADING = re.compile(
    "|".join(f"(?<![a-z]){word}" for word in " ".join([_KEYS, *_COLUMNS.values()]).split()).encode()
)
_NAME = re.compile(r"(.*[\W_])?(meta_?data|participants)|meta|manifest", re.IGNORECASE)
_LARGEST = 20_000_000
_Row = dict[str, str]


def _is_named_so(name: str) -> bool:
    return bool(_NAME.fullmatch(PurePosixPath(name).stem))


def rows_if_metadata(source: Source, reading: Reading) -> list[_Row]:
    """The cells of a table that may label other files. Only `with_metadata` can tell."""
    try:
        rows = read_records(source) if _is_worth_a_look(source, reading) else []
        if _is_named_so(source.name) or any(_can_name(c, rows) for c in rows[0]):
            return rows
    except Exception as error:  # then it is none, and its reading stands
        if _is_named_so(source.name) and isinstance(error, ReadError):
            reading.systems, reading.error = [], f"{source.name}: {error}"
    return []


def _is_worth_a_look(source: Source, reading: Reading) -> bool:
    """A cheap first look, so that few recordings are parsed a second time."""
    if _is_named_so(source.name):
        return source.size <= _LARGEST
    if reading.kind != "text":
        return source.size <= 50_000
    with source.open() as file:
        head = file.read(400).replace(b"\0", b"").lower()
    return source.size <= 500_000 and bool(reading.error or _HEADING.search(head))


def with_metadata(readings: Sequence[Reading]) -> list[Reading]:
    """The readings after each metadata table among them has labelled the others.

    Such a table's own reading has no systems, the kind "metadata", and a report on the match.
    """
    result = list(readings)
    tables = [i for i, reading in enumerate(readings) if reading.rows]
    # The table that was named comes last, and a deeper one after a shallower, so that they win.
    tables.sort(key=lambda i: (readings[i].kind == KIND, readings[i].name.count("/")))
    owners = Counter(name for own in readings if tables for name in _name_set(own))
    for index in tables:
        table, others = readings[index], []
        cells = {*table.rows[0], *(cell for row in table.rows for cell in row.values())}
        own = _name_set(table)
        if any(owners[key] > (key in own) for cell in cells for key in _keys(cell)):
            others = [i for i, other in enumerate(result) if i != index and other.kind != KIND]
        folder = table.name[: table.name.rfind("/") + 1]
        if table.kind != KIND:
            others = [
                i for i in others if result[i].name.startswith(folder) and result[i].systems
            ] or others
        report, labelled = _applied(table, [result[i] for i in others])
        if report:
            result[index] = report
            for i, reading in zip(others, labelled, strict=True):
                result[i] = reading
    return result


def _applied(table: Reading, readings: list[Reading]) -> tuple[Reading | None, list[Reading]]:
    declared = table.kind == KIND or _is_named_so(table.name)
    names = [_all_names(reading) for reading in readings]
    if not declared and sum(_is_numeric(column, table.rows) for column in table.rows[0]) > 8:
        # Its rows may be recordings themselves, of the same subjects as those in other files.
        names = [[_names(reading)] * max(1, len(reading.systems)) for reading in readings]
    rows, (key, index, matched) = table.rows, _key_column(table.rows, names, declared)
    known = (name for own in names for each in own for name in each)
    if (declared or table.error) and _plain(key) in known:
        headings = {name: f"column {number}" for number, name in enumerate(rows[0], 1)}
        rows = [{headings[n]: c for n, c in r.items()} for r in ({n: n for n in rows[0]}, *rows)]
        key, index, matched = _key_column(rows, names, declared)  # it has no header
    if not declared and not (matched and (2 * len(matched) >= len(rows) or table.error)):
        return None, readings
    report = Reading(table.name, KIND)
    columns = _label_columns(rows, key, report)
    if not matched or not columns:
        lack = "column of labels" if matched else "column that names the recordings"
        report.warnings.append(
            f"This metadata table was not used: it has no {lack}. Give it the columns file, group "
            "and subject."
        )
        return report, readings
    result, without = [], []
    for reading, own in zip(readings, names, strict=True):
        found = [next((index[name] for name in each if name in index), []) for each in own]
        labels = [_labels([rows[i] for i in each], key, columns, report) for each in found]
        without += [s.name for s, each in zip(reading.systems, found, strict=False) if not each]
        result.append(_labelled(reading, labels, table.name))
    given = ", ".join(
        f"{role} from {column}" for role, column in columns.items() if role in _COLUMNS
    )
    report.notes.append(
        f"A metadata table, whose {key} names the recordings." + f" It gives {given}." * bool(given)
    )
    if unused := [row[key] for i, row in enumerate(rows) if i not in matched and row.get(key)]:
        report.warnings.append(f"These rows match no file or system: {listed(unused, 8)}.")
    if without:
        report.warnings.append(f"It has no row for {listed(without, 8)}.")
    report.warnings = list(dict.fromkeys(report.warnings))
    return report, result


def _plain(text: str) -> str:
    text = unicodedata.normalize("NFKC", text).strip().casefold().replace("\\", "/")
    return text.lstrip("0") or text if text.isdigit() else text.removeprefix("./").rstrip("/")


def _name_set(reading: Reading) -> set[str]:
    return {name for names in _all_names(reading) for name in names}


def _all_names(reading: Reading) -> list[list[str]]:
    return [_names(reading, system) for system in reading.systems] or [_names(reading)]


def _names(reading: Reading, system: System | None = None) -> list[str]:
    """What a row may call a system or file, from the most exact to the least.

    A name that starts with a slash stands for any path that ends so.
    """
    path = PurePosixPath(reading.name)
    stem = path.name.partition(".")[0]
    whole = [reading.name, str(path.parent / path.stem)]
    files = [*whole, *(f"/{name}" for name in whole), *_tails(whole[0]), *_tails(whole[1]), stem]
    if system is None:
        return [_plain(name) for name in files if name]
    own = [system.name, *_tails(system.name)]
    own.append(own[-1].removeprefix(f"{path.stem} "))
    subjects = [system.subject, *path.parent.parts[::-1], re.split(r"[_ ]", stem)[0]]
    ordered = [*own, *files] if len(reading.systems) > 1 else [*files, *own]
    return [_plain(name) for name in (*ordered, *subjects) if name]


def _tails(path: str) -> list[str]:
    """The path less its first folder, less its first two, and so on."""
    return [path[match.end() :] for match in re.finditer("/", path)]


def _keys(cell: str) -> list[str]:
    """A row's path may start higher up than the folder that was opened."""
    text = _plain(cell)
    return list(dict.fromkeys([text, *(f"/{tail}" for tail in _tails(text))]))


def _key_column(
    rows: Sequence[_Row], names: list[list[list[str]]], declared: bool
) -> tuple[str, dict[str, list[int]], set[int]]:
    """The column that best names the systems; its rows by name; and the rows that found one."""
    best: tuple[str, dict[str, list[int]], set[int]] = ("", {}, set())
    most = (False, 0)
    for place, column in enumerate(rows[0]):
        headed = _heading(column) in _KEYS.split()
        if not (_can_name(column, rows) or (declared and (headed or place == 0))):
            continue
        index: dict[str, list[int]] = {}
        for number, row in enumerate(rows):
            for key in _keys(row.get(column, "")):
                index.setdefault(key, []).append(number)
        used = {next((n for n in each if n in index), "") for own in names for each in own} - {""}
        if used and (headed, len(used)) > most:
            most = (headed, len(used))
            best = (column, index, {number for name in used for number in index[name]})
    return best


def _can_name(column: str, rows: Sequence[_Row]) -> bool:
    """A counter in a recording may equal the names of files such as 1.csv by chance."""
    headed = _heading(column) in (*_KEYS.split(), *_COLUMNS["subject"].split())
    distinct = 2 * len({row.get(column, "") for row in rows}) > len(rows)
    return distinct and (headed or not _is_numeric(column, rows))


def _is_numeric(column: str, rows: Sequence[_Row]) -> bool:
    return all(re.fullmatch(r"[-+\d.,:/ eETZ]*|(?i:nan)", row.get(column, "")) for row in rows)


def _heading(column: str) -> str:
    return re.sub(r"[\W_]", "", column.lower()).removesuffix("hz")


def _label_columns(rows: Sequence[_Row], key: str, report: Reading) -> dict[str, str]:
    headings = {_heading(column): column for column in rows[0]}
    columns = {
        role: headings[word]
        for role, words in _COLUMNS.items()
        for word in reversed(words.split())
        if word in headings
    }
    rest = [column for column in rows[0] if column not in (key, *columns.values())]
    if key and "group" not in columns and rest and (len(rest) == 1 or key == "column 1"):
        values = {row.get(rest[0], "") for row in rows}
        if len(values) <= max(2, len(rows) // 2):
            columns["group"] = rest.pop(0)
            report.warnings.append(
                f"{columns['group']} was taken as the group. If that is wrong, add a group column."
            )
    if rest:
        report.notes.append(f"Kept as further labels: {listed(rest, 8)}.")
    if _heading(named := columns.get("group", "group")) != "group":
        rest.append(named)  # so that it can be asked for by its own name
    return columns | {f"{LABEL}{column}": column for column in rest}


def _labels(rows: list[_Row], key: str, columns: dict[str, str], report: Reading) -> dict[str, Any]:
    labels: dict[str, Any] = {}
    for role, column in columns.items():
        values = set(filter(None, one_spelling(row.get(column) for row in rows)))
        if role.startswith(LABEL):
            if len(values) == 1:
                labels.setdefault("labels", {})[column] = typed(values.pop())
            elif values:
                report.warnings.append(f"Where a recording's rows differ in {column}, it has none.")
        elif len(values) > 1:
            report.warnings.append(
                f"The rows for {rows[0][key]} differ in {column}, so none was used."
            )
        elif values and role != "rate":
            labels[role] = values.pop()
        elif values and (rate := _rate(values.pop(), rows[0][key], report)):
            labels[role] = rate
    return labels


def _rate(cell: str, whose: str, report: Reading) -> float | None:
    text = _plain(cell).replace(" ", "").removesuffix("hz")
    plain = re.fullmatch(r"\d+([.,]\d*)?(e[+-]?\d+)?", text)
    if not (plain and 0 < (rate := float(text.replace(",", "."))) < math.inf):
        report.warnings.append(f'The rate of {whose} is "{cell}", and was not used. Give it in Hz.')
        return None
    if re.fullmatch(r"[1-9]\d{0,2},\d{3}|[1-9]\.\d\d0", text):  # the mark may separate thousands
        report.warnings.append(
            f'The rate "{cell}" was not used, since it may be {rate:g} or {1000 * rate:g} Hz. '
            "Write it as one of those."
        )
        return None
    return float(f"{rate:.12g}")


def _labelled(reading: Reading, labels: list[dict[str, Any]], table: str) -> Reading:
    if reading.rate_was_set:
        labels = [{role: value for role, value in own.items() if role != "rate"} for own in labels]
    roles = [role for role in (*_COLUMNS, "labels") if any(role in own for own in labels)]
    if not roles or not reading.systems:
        return reading
    pairs = list(zip(reading.systems, labels, strict=True))
    warnings = [
        f"The rate of {own['rate']:g} Hz in {table} replaces the file's {system.rate:g} Hz."
        for system, own in pairs
        if system.rate and not math.isclose(own.get("rate", system.rate), system.rate, rel_tol=1e-3)
    ]
    return replace(
        reading,
        systems=[
            s.replace(**own | {"labels": {**s.labels, **own.get("labels", {})}}) for s, own in pairs
        ],
        notes=[*reading.notes, f"From {table}: {', '.join(roles)}."],
        warnings=[*reading.warnings, *dict.fromkeys(warnings)],
    )
