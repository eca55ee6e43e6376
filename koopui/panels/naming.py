"""Fills groups and subjects in from the systems' names."""

from collections import Counter
from collections.abc import Mapping

import streamlit as st

from koopcore import listed
from koopcore.io import Piece, Values, guess, joined, natural_order, pieces
from koopcore.plot.style import shorten
from koopui.datasets import Dataset
from koopui.state import Session
from koopui.text import count, markdown

_HELP = {
    "group": "Choose several pieces to cross them, such as a drug and a dose.",
    "subject": "Whatever makes recordings alike for a reason of its own: a person, an animal or a "
    "model. If the numbers start again in each group, choose the group's piece too.",
}


def offer(current: Session) -> None:
    """One press for the labels that the user's names hold and their systems lack."""
    dataset, place = current.dataset, st.container()
    if not current.is_own or dataset.naming_declined:
        return
    labels = {role: piece.values for role, piece in _lacking(dataset, _pieces(dataset)).items()}
    if labels:
        with place, st.container(border=True, horizontal=True, vertical_alignment="center"):
            st.markdown(f"The names suggest {_described(labels)}.", width="stretch")
            st.button(
                "Use these labels",
                type="primary",
                on_click=dataset.label,
                args=(labels, dataset.recordings),
            )
            st.button(
                "No", type="tertiary", on_click=setattr, args=(dataset, "naming_declined", True)
            )


def show(dataset: Dataset) -> None:
    if not (found := _pieces(dataset)):
        return
    lacking, labels = _lacking(dataset, found), {}
    row = st.container(horizontal=True, vertical_alignment="bottom")
    for role, advice in _HELP.items():
        chosen = row.multiselect(
            f"{role.capitalize()} from the names",
            range(len(found)),
            [found.index(lacking[role])] if role in lacking else [],
            format_func=lambda index: _examples(found, index),
            key=f"naming-{role}-{id(dataset)}-{hash(tuple(found))}",
            help=advice,
            placeholder="Leave as it is",
        )
        if chosen:
            labels[role] = joined([found[index] for index in chosen])
    same = all(values == _present(dataset, role) for role, values in labels.items())
    row.button(
        "Fill in",
        type="primary",
        disabled=same,
        on_click=dataset.label,
        args=(labels, dataset.recordings),
    )
    if not same:
        st.caption(f"This gives {_described(labels)}.")


def _pieces(dataset: Dataset) -> list[Piece]:
    return pieces([row.system.name for row in dataset.recordings])


def _present(dataset: Dataset, role: str) -> Values:
    return tuple(getattr(row.system, role) for row in dataset.recordings)


def _lacking(dataset: Dataset, found: list[Piece]) -> dict[str, Piece]:
    """The guesses that would add to the labels, and not overrule the user's own."""
    group, subject = guess(found)
    groups, lacking = _present(dataset, "group"), {}
    # A folder makes a group of its files, which is no use if it holds all, or one subject's.
    by_subject = subject and all(
        own and name and own in name for own, name in zip(subject.values, groups, strict=True)
    )
    if group and (len(set(groups) - {None}) < 2 or by_subject or _completes(group, groups)):
        lacking["group"] = group
    repeats = subject and len(subject.distinct) < len(subject.values)
    if subject and repeats and _completes(subject, _present(dataset, "subject")):
        lacking["subject"] = subject
    return lacking


def _completes(piece: Piece, labels: Values) -> bool:
    pairs = zip(labels, piece.values, strict=True)
    return labels != piece.values and all(label in (None, value) for label, value in pairs)


def _examples(found: list[Piece], index: int) -> str:
    values = sorted(found[index].distinct, key=natural_order)
    more = f", … ({len(values):,})" if len(values) > 3 else ""
    words = ", ".join(shorten(value, 16) for value in values[: 2 if more else 3]) + more
    twins = [i for i in range(index) if set(found[i].distinct) == set(values)]
    return f"{words} · {len(twins) + 1}" if twins else words


def _described(labels: Mapping[str, Values]) -> str:
    """In Markdown."""
    words = []
    for role, values in labels.items():
        names = sorted({value for value in values if value}, key=natural_order)
        some = listed(names, 4) if role == "group" else " to ".join(names[:: len(names) - 1 or 1])
        blank = f"; {values.count(None):,} without" if None in values else ""
        words.append(f"**{count(len(names), role)}** ({markdown(some)}{blank})")
    if len(labels) == 2:
        pairs = set(zip(labels["subject"], labels["group"], strict=True))
        spans = {n > 1 for own, n in Counter(own for own, _ in pairs).items() if own}
        share = "each in one group" if True not in spans else "each in several groups"
        words[-1] += f", {share if len(spans) == 1 else 'some in several groups'}"
    return " and ".join(words)
