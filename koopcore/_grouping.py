"""The labels of several systems as a table, and any of its columns as their groups."""

from collections.abc import Sequence

from koopcore._errors import DataError
from koopcore._labels import one_spelling
from koopcore._settings import unknown
from koopcore._system import System

Column = tuple[str | float | None, ...]
"""One label of each system, or None. Those of a column are all numbers, or all text."""

_MOST_GROUPED = 5


def label_table(systems: Sequence[System]) -> dict[str, Column]:
    """Every label that some system has, by name, with "group" and "subject" first."""
    given: dict[str, list[str | float | None]] = {
        "group": [system.group for system in systems],
        "subject": [system.subject for system in systems],
    }
    for name in dict.fromkeys(name for system in systems for name in system.labels):
        given[name] = [system.labels.get(name) for system in systems]
    return {
        name: tuple(values if is_numeric(values) else one_spelling(values))
        for name, values in given.items()
        if any(value is not None for value in values)
    }


def label_column(systems: Sequence[System], name: str) -> Column:
    """Raises an error that lists the labels, if no system has this one."""
    if not (table := label_table(systems)):
        raise DataError(f"The systems have no labels, so there is no {name!r}. Give them some.")
    if not isinstance(name, str) or name not in table:
        raise unknown("label", name, table)
    return table[name]


def is_numeric(values: Sequence[object]) -> bool:
    return not any(isinstance(value, str) for value in values)


def is_graded(values: Sequence[object]) -> bool:
    """Whether these are numbers with too many values to be tested as groups."""
    return is_numeric(values) and len(set(values) - {None}) > _MOST_GROUPED


def group_names(name: str, values: Column) -> list[str | None]:
    """Numbers become such as "dose = 2.5", which figures put in order on a colour scale."""
    return [v if v is None or isinstance(v, str) else f"{name} = {v:.12g}" for v in values]


def grouped(systems: Sequence[System], by: str) -> list[System]:
    """The systems with this label as their group. Their own group stays, as the label "group"."""
    if by == "group" and not any("group" in system.labels for system in systems):
        return list(systems)
    groups = group_names(by, label_column(systems, by))
    if groups == [system.group for system in systems]:
        return list(systems)
    own = label_table(systems).get("group", [None] * len(systems))
    return [
        system.replace(group=group, labels={**system.labels, "group": first})
        for system, group, first in zip(systems, groups, own, strict=True)
    ]
