"""How well a distance matrix separates labelled groups."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from koopcore._runtime._resources import CHUNK
from koopcore.typing import Floats, Ints

Labels = Sequence[str | None]


@dataclass(frozen=True, eq=False)
class Coded:
    """Codes for each system's group and subject, and each system's scores against them."""

    groups: Ints
    subjects: Ints

    @classmethod
    def of(cls, groups: Labels, subjects: Labels, rows: Sequence[int]) -> Self:
        """A system without a subject is its own, and so is each if there are not two subjects."""
        several = _several(rows, subjects)
        units = (subjects[row] if several and subjects[row] is not None else row for row in rows)
        return cls(_codes(groups[row] for row in rows), _codes(units))

    @property
    def allowed(self) -> NDArray[np.bool_]:
        """The pairs of two subjects.

        The others are close for reasons of their own. Where a subject has one group, they would
        make any labelling of the subjects look good.
        """
        return np.asarray(self.subjects[:, None] != self.subjects)

    def chance(self) -> Floats:
        """The accuracy with a neighbour picked at random."""
        return self.accuracy(np.broadcast_to(0.0, (len(self.groups),) * 2))

    def accuracy(self, distances: Floats, rows: Sequence[int] | None = None) -> Floats:
        """`rows` are these systems' places, if `distances` holds others too."""
        found, count = [], len(self.groups)
        for start in range(0, count, size := max(1, CHUNK // count)):
            part = slice(start, start + size)
            own = distances[part] if rows is None else distances[np.ix_(rows[part], rows)]
            candidates = np.where(self.subjects[part, None] != self.subjects, own, np.inf)
            nearest = candidates == candidates.min(axis=1, keepdims=True)
            same = self.groups[part, None] == self.groups
            found.append((nearest & same).sum(axis=1) / nearest.sum(axis=1))
        return np.concatenate(found)

    def silhouettes(self, distances: Floats) -> Floats:
        own, allowed = self.groups[:, None] == np.unique(self.groups), self.allowed
        members = own.astype(np.float64)
        with np.errstate(invalid="ignore", divide="ignore"):
            means = (distances * allowed) @ members / (allowed @ members)
            within, between = means[own], np.where(own | np.isnan(means), np.inf, means).min(axis=1)
            return np.asarray(np.nan_to_num((between - within) / np.maximum(between, within)))


@dataclass(frozen=True)
class Neighbours:
    accuracy: float
    """The share of systems whose nearest neighbour is in their own group."""
    chance: float
    """The same share for a neighbour picked at random."""
    across_subjects: bool
    count: int
    """The systems that have a group, and so were scored."""


def nearest_neighbours(distances: Floats, groups: Labels, subjects: Labels) -> Neighbours | None:
    """Scores the systems that have a group; None without two groups, or if none could find its own.

    A system is never matched to one of the same subject, unless there is only one subject.
    Ties share the credit.
    """
    if (rows := _scorable(groups)) is None:
        return None
    coded = Coded.of(groups, subjects, rows)
    if not (chance := coded.chance()).any():
        return None
    accuracy = coded.accuracy(distances, rows).mean()
    return Neighbours(float(accuracy), float(chance.mean()), _several(rows, subjects), len(rows))


def silhouettes(distances: Floats, groups: Labels, subjects: Labels = ()) -> Floats | None:
    """Each system's silhouette (Rousseeuw 1987), and NaN for one without a group.

    Pairs from one subject are left out. A system with no other in its group scores 0.
    """
    if (rows := _scorable(groups)) is None:
        return None
    values = np.full(len(groups), np.nan)
    values[rows] = Coded.of(groups, subjects, rows).silhouettes(distances[np.ix_(rows, rows)])
    return values


def within_and_between(
    distances: Floats, groups: Labels, subjects: Labels = ()
) -> dict[str, tuple[Floats, Floats]]:
    """For each group, the distances among its members and from them to the other groups.

    Pairs from one subject are left out.
    """
    rows = [row for row, group in enumerate(groups) if group is not None]
    labels = np.array([groups[row] for row in rows], dtype=object)
    allowed, among = Coded.of(groups, subjects, rows).allowed, distances[np.ix_(rows, rows)]
    result = {}
    for group in dict.fromkeys(labels):
        own = labels == group
        within, between = np.ix_(own, own), np.ix_(own, ~own)
        result[group] = among[within][np.triu(allowed[within])], among[between][allowed[between]]
    return result


def extreme_pairs(distances: Floats) -> tuple[tuple[int, int], tuple[int, int]]:
    """The closest and the farthest pair of different systems."""

    def extreme(find: Callable[[Any], Any]) -> tuple[int, int]:
        pairs = [(i, i + 1 + int(find(row[i + 1 :]))) for i, row in enumerate(distances[:-1])]
        return pairs[int(find([distances[pair] for pair in pairs]))]

    return extreme(np.argmin), extreme(np.argmax)


def _scorable(groups: Labels) -> list[int] | None:
    rows = [row for row, group in enumerate(groups) if group is not None]
    return rows if 2 <= len({groups[row] for row in rows}) < len(rows) else None


def _several(rows: Sequence[int], subjects: Labels) -> bool:
    return len(subjects) > 0 and len({subjects[row] for row in rows} - {None}) > 1


def _codes(labels: Iterable[object]) -> Ints:
    seen: dict[object, int] = {}
    return np.array([seen.setdefault(label, len(seen)) for label in labels], dtype=np.intp)
