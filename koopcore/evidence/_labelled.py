"""From the names of labels to the systems and the design on which they can be tested."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from koopcore._comparison import Comparison
from koopcore._errors import DataError, Notice, listed
from koopcore._grouping import Column, group_names, is_numeric, label_column
from koopcore.evidence._design import Design
from koopcore.evidence._matching import Fair
from koopcore.typing import Progress


def among_themselves(comparison: Any) -> Comparison:
    if not isinstance(comparison, Comparison):
        raise DataError("This needs the systems behind the distances. Give the result of compare.")
    if comparison.names != comparison.column_names:
        raise DataError("This needs the distances among one set of systems. Omit `against`.")
    return comparison


def label_names(given: Any, what: str) -> tuple[str, ...]:
    """One name may be given without a list."""
    names = [given] if isinstance(given, str) else [] if given is None else given
    if not isinstance(names, Sequence) or not all(isinstance(name, str) for name in names):
        raise DataError(f"Give `{what}` as the name of a label, or a list of names.")
    return tuple(dict.fromkeys(names))


def is_grouping(name: str, values: Column, groups: Sequence[object]) -> bool:
    """Whether the groups are just this label."""
    texts = [None if group is None else str(group).casefold() for group in groups]
    plain = [v if v is None or isinstance(v, str) else f"{v:.12g}" for v in values]
    return any(
        texts == [text and text.casefold() for text in own]
        for own in (plain, group_names(name, values))
    )


def grouping_label(comparison: Comparison) -> str | None:
    """The label that the comparison is grouped by, under a name that holds however it is."""
    labels = comparison.labels
    last = [name for name in ("group", "subject") if name in labels]
    names = [name for name in labels if name not in last] + last
    groups = list(comparison.groups)
    return next((name for name in names if group_names(name, labels[name]) == groups), None)


def design_of(
    comparison: Comparison,
    groups: Any,
    subjects: Any,
    needed: Sequence[str],
    independent: bool,
    ordered: bool = False,
) -> tuple[Design, list[Notice]]:
    """Of the systems that have a group and each needed label, with a count of the others."""
    table = {name: label_column(comparison.systems, name) for name in needed}
    lacking = {
        name: np.array([v is None for v in own]) for name, own in table.items() if None in own
    }
    count, read = len(comparison.names), Design.read_numbers if ordered else Design.read
    design = read(groups, subjects, count, independent)
    missing = np.any([np.zeros(count, bool), *lacking.values()], axis=0)
    reasons = ["a group"] * (not np.delete(missing, design.rows).all())
    reasons += ["a group" if name == "group" else name for name in lacking]
    if missing[design.rows].any():
        kept = np.flatnonzero(~missing[design.rows])
        if len(left := np.unique(design.groups[kept])) < 2:
            raise DataError(f"Too few systems have {' and '.join(reasons)}. Label more of them.")
        design = replace(design.keep(kept).only(left.tolist()), ordered=ordered)
    return design, left_out(count - len(design.rows), reasons)


def left_out(count: int, lacking: Sequence[str]) -> list[Notice]:
    text = f"Systems without {' or '.join(lacking)} were left out ({count:,})."
    return [Notice(text, "no-group", numbers={"systems": count})] if count else []


def along(
    comparison: Comparison,
    label: str,
    covariates: Sequence[str],
    independent: bool,
    progress: Progress | None,
) -> Fair:
    """The systems on which a number can be fairly tested."""
    values = label_column(among_themselves(comparison).systems, label)
    if not is_numeric(values):
        texts = sorted({value for value in values if isinstance(value, str)})
        raise DataError(
            f"{label} holds text ({listed(texts)}), and this needs numbers. Test it as groups."
        )
    if len(set(values) - {None}) < 2:
        raise DataError(f"All systems have the same {label}. Give some that differ in it.")
    if label in covariates:
        raise DataError(f"{label} cannot be both tested and allowed for. Take it out of one.")
    needed = [label, *covariates]
    design, notes = design_of(comparison, values, comparison.subjects, needed, independent, True)
    if design.crossed.any() and (whole := design.by_subject) is not design:
        text = f"{label} hardly varies within a subject, so each subject's mean was tested."
        design, notes = whole, [*notes, Notice(text, "subject-means")]
    fair = Fair.of(comparison, design, progress)
    return replace(fair, notes=(*notes, *fair.notes))


def labels_at(comparison: Comparison, names: Sequence[str], rows: Any) -> dict[str, Column]:
    table = comparison.labels if names else {}
    return {name: tuple(table[name][row] for row in rows) for name in names}
