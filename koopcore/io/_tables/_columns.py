"""Tells the columns of a table apart: counters, labels and signals."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from koopcore._errors import ReadError, listed
from koopcore.typing import Floats, Settings


def word_set(words: str) -> frozenset[str]:
    return frozenset(words.split())


_INDEX = word_set(
    "index idx sample samples frame frames subframe step timestep timepoint row id unnamed n no "
    "nr sequence seq record scan counter packet year tr point iteration iter"
)
_QUALIFIERS = word_set("id no nr num number name index idx unique")
_QUALITY = word_set("likelihood confidence conf score visibility")
ROLES = {
    role: words.split()
    for role, words in {
        "system": "system recording id file filename series instance",
        "subject": "subject participant patient animal mouse rat monkey person speaker user subj",
        "group": "group label class condition diagnosis category genotype treatment cohort "
        "activity",
        "trial": "trial epoch run session sweep repetition rep replicate episode trajectory traj",
        "channel": "channel ch chan variable var signal sensor electrode roi region feature neuron",
    }.items()
}


def _words(header: str) -> list[str]:
    spaced = re.sub(r"(?<=[a-z]{2})(?<![Mm]illi|[Mm]icro)(?<![Nn]ano)(?=[A-Z])", " ", header)
    return re.findall(r"[^\W_]+", spaced.lower())


@dataclass(frozen=True, eq=False)
class Column:
    name: str
    header: str
    values: NDArray[Any]
    units: tuple[str, ...] | None = None
    """For times that were written as dates or clock times, the units that they may now be in."""

    @cached_property
    def words(self) -> list[str]:
        return _words(self.header)

    @property
    def numeric(self) -> bool:
        return self.values.dtype.kind == "f"

    @cached_property
    def steps(self) -> Floats:
        """The first steps, which are enough to tell a clock or a counter by."""
        values = self.values[:100_000] if self.numeric else np.zeros(0)
        return np.diff(values[np.abs(values) < 1e100])

    @property
    def whole(self) -> bool:
        values = self.values[:100_000]
        return self.numeric and bool(np.all((np.round(values) == values) | np.isnan(values)))

    @property
    def direction(self) -> int:
        """1 if nearly every step rises or stays, -1 if nearly every one falls, otherwise 0."""
        rises, falls = np.sum(self.steps > 0), np.sum(self.steps < 0)
        return int(rises > 0 and rises >= 4 * falls) - int(falls > 0 and falls >= 4 * rises)

    @property
    def evenly_rising(self) -> bool:
        """Apart from a few gaps or fresh starts, and from rounding."""
        if len(self.steps) < 2 or self.direction != 1:
            return False
        if not (usual := np.median(self.steps)) > 0:
            return False
        steps = self.steps / usual
        exact = np.abs(steps - np.clip(np.rint(steps), 1, 5)) <= 0.02  # rows were dropped
        return bool(max(np.mean(exact), np.mean(np.abs(steps - 1) <= 0.4)) >= 0.9)


def label_role(name: str) -> str | None:
    words = _words(name)
    words = [word for word in words if word not in _QUALIFIERS] or ["id"] * ("id" in words)
    return next((role for role in ROLES if len(words) == 1 and words[0] in ROLES[role]), None)


def named_labels(corrections: Settings) -> dict[str, str] | None:
    """The role of each column that the user named, or None if the roles are to be guessed."""
    if (wanted := corrections["label_columns"].strip()) in ("auto", "none", ""):
        return {} if wanted == "none" else None
    roles = {}
    for part in filter(str.strip, wanted.split(";")):
        role, _, name = (text.strip() for text in part.partition(":"))
        if role not in ROLES or not name:
            raise ReadError(
                f'label_columns has "{part.strip()}". Give a role and a column, as in "subject: '
                f'rat; trial: lap". The roles are {", ".join(ROLES)}.'
            )
        roles[name] = role
    return roles


def is_label(name: str, corrections: Settings) -> bool:
    named = named_labels(corrections)
    return label_role(name) not in (None, "channel") if named is None else name in named


def label_texts(values: NDArray[Any]) -> list[str]:
    if values.dtype.kind != "f":
        return [re.sub(r"^(-?\d+)\.0+$", r"\1", str(value)) for value in values]
    return ["" if np.isnan(value) else f"{value:.15g}" for value in values]


def find_column(columns: Sequence[Column], name: str, correction: str) -> Column:
    for column in columns:
        if column.name == name:
            return column
    names = listed([column.name for column in columns], 12)
    raise ReadError(f'It has no column "{name}". In {correction}, give one of {names}, or "none".')


def is_counter(column: Column, columns: Sequence[Column]) -> bool:
    """Whether a column numbers the rows."""
    words, first = set(column.words), column is columns[0]
    if not column.numeric:
        return False
    if not (first or words & _INDEX or column.header in ("#", "count")):
        steps = np.diff(column.values[:1000])
        return len(steps) >= 20 and bool(np.mean(steps == 1) > 0.95) and column.whole
    if len(column.steps) < 2 or not column.whole:
        return False
    if column.words[:1] in (["unnamed"], ["index"]):
        return True
    if first and not column.header and any(other.header for other in columns):
        return True
    if np.mean(column.steps == 1) > 0.8:
        return True
    # Frames repeat or skip, and sub-frames go round; a population named N does neither.
    numbering = bool(words) and words <= (_INDEX | _QUALIFIERS | {"sub"}) - {"n", "no"}
    return numbering and (column.direction == 1 or set(column.steps[column.steps > 0]) <= {1})


def extras(signals: Sequence[Column], stated: int | None) -> dict[str, list[Column]]:
    """The columns of numbers that are plainly not signal, by the reason."""
    stems = [re.sub(r"\d+", "", column.header) for column in signals]
    if stated and stated < len(signals):
        alike = len(set(stems[:stated])) == 1 and (not stems[0] or stems[stated] != stems[0])
        if alike:
            return {f"beyond the {stated} channels that the file states": list(signals[stated:])}
    scores = [
        column
        for column in signals
        if column.words[-1:]
        and column.words[-1] in _QUALITY
        and not np.any(np.abs(column.values) > 1.1)
    ]
    tracked = any("x" in column.words for column in signals)
    return {"confidences of tracking": scores if tracked else []}
