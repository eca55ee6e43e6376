"""What only all the files together can tell: labels, subjects and copies."""

import re
from collections.abc import Sequence
from dataclasses import replace

from koopcore._errors import listed
from koopcore._system import System, spelled_alike
from koopcore.io._copies import counted_once
from koopcore.io._metadata import with_metadata
from koopcore.io._naming import subjects, without_subject
from koopcore.io._reading import Reading

_COHORT = re.compile(
    r"(?<![a-z])(control|ctrl|ctl|hc|healthy|patient|case|sham|wt|wild|ko|mutant|young|old|male)s?"
    r"(?![a-z])",
    re.IGNORECASE,
)
"""Folders so named hold different individuals, even if each numbers them from 1."""


def settled(readings: Sequence[Reading]) -> list[Reading]:
    """The readings, labelled by any metadata table and by their names, with no recording twice."""
    result = counted_once(_with_subjects(with_metadata(readings)))
    systems = iter(spelled_alike([system for own in result for system in own.systems]))
    return [replace(own, systems=[next(systems) for _ in own.systems]) for own in result]


def _with_subjects(readings: list[Reading]) -> list[Reading]:
    """A test is fair whether or not the same code in two groups is one subject, since it moves a
    subject's recordings of one group whole. The choice only bears on its power."""
    files = [own for own in readings if own.subjects != "none"]
    systems = spelled_alike([system for own in files for system in own.systems])
    # A system's number within its file tells nothing.
    names = [
        re.sub(r" \d+$", "", system.name) if len(own.systems) > 1 else system.name
        for own in files
        for system in own.systems
    ]
    found = subjects(names, tuple(system.group for system in systems))
    given = {(system.group, subject) for system, subject in zip(systems, found, strict=True)}
    if len(given) == len(set(found)) == len({group for group, _ in given}) < 4:
        return readings  # two or three folders such as rat1 and rat2 are what is compared
    groups = [_group(system, subject) for system, subject in zip(systems, found, strict=True)]
    cells = {(group, subject) for group, subject in zip(groups, found, strict=True) if subject}
    strangers = len(cells) > len(set(found) - {None}) and any(
        _COHORT.search(name.rpartition("/")[0].partition("/")[0]) for name in names
    )
    labels, result = zip(groups, found, strict=True), []
    for reading in readings:
        if reading.subjects != "none":
            apart = reading.subjects == "per-group" or (reading.subjects == "auto" and strangers)
            reading = _labelled(reading, [next(labels) for _ in reading.systems], apart)
        result.append(reading)
    return result


def _group(system: System, subject: str | None) -> str | None:
    if subject and system.group and f"{system.group}/" in system.name:
        return without_subject(system.group, subject) or system.group
    return system.group


def _labelled(
    reading: Reading, labels: list[tuple[str | None, str | None]], apart: bool
) -> Reading:
    systems, new = [], []
    for system, (group, code) in zip(reading.systems, labels, strict=True):
        subject = f"{group} {code}" if apart and group and code else code
        if subject and not system.subject:
            new.append(subject)
        systems.append(system.replace(group=group, subject=system.subject or subject))
    note = f"The subject comes from the name: {listed(list(dict.fromkeys(new)))}."
    return replace(reading, systems=systems, notes=reading.notes + [note] * bool(new))
