"""How well a distance matrix separates labelled groups."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from koopcore.typing import Floats

Labels = Sequence[str | None]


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
    same_group = _equal([groups[row] for row in rows])
    allowed, across = _allowed(rows, subjects), _several(rows, subjects)
    if not (allowed & same_group).any():
        return None
    candidates = np.where(allowed, distances[np.ix_(rows, rows)], np.inf)
    nearest = candidates == candidates.min(axis=1, keepdims=True)
    accuracy, chance = (
        float(np.mean((picked & same_group).sum(axis=1) / picked.sum(axis=1)))
        for picked in (nearest, allowed)
    )
    return Neighbours(accuracy, chance, across, len(rows))


def silhouettes(distances: Floats, groups: Labels, subjects: Labels = ()) -> Floats | None:
    """Each system's silhouette (Rousseeuw 1987), and NaN for one without a group.

    Pairs from one subject are left out. A system with no other in its group scores 0.
    """
    if (rows := _scorable(groups)) is None:
        return None
    allowed = _allowed(rows, subjects)
    labels = np.array([groups[row] for row in rows], dtype=object)
    own = labels[:, None] == np.array(list(dict.fromkeys(labels)), dtype=object)
    members, values = own.astype(np.float64), np.full(len(groups), np.nan)
    with np.errstate(invalid="ignore", divide="ignore"):
        means = (distances[np.ix_(rows, rows)] * allowed) @ members / (allowed @ members)
        within, between = means[own], np.where(own | np.isnan(means), np.inf, means).min(axis=1)
        values[rows] = np.nan_to_num((between - within) / np.maximum(between, within))
    return values


def within_and_between(
    distances: Floats, groups: Labels, subjects: Labels = ()
) -> dict[str, tuple[Floats, Floats]]:
    """For each group, the distances among its members and from them to the other groups.

    Pairs from one subject are left out.
    """
    rows = [row for row, group in enumerate(groups) if group is not None]
    labels = np.array([groups[row] for row in rows], dtype=object)
    allowed, among = _allowed(rows, subjects), distances[np.ix_(rows, rows)]
    result = {}
    for group in dict.fromkeys(labels):
        own = labels == group
        within, between = np.ix_(own, own), np.ix_(own, ~own)
        result[group] = among[within][np.triu(allowed[within])], among[between][allowed[between]]
    return result


def extreme_pairs(distances: Floats) -> tuple[tuple[int, int], tuple[int, int]]:
    """The closest and the farthest pair of different systems."""
    rows, columns = np.triu_indices(len(distances), 1)
    values = distances[rows, columns]
    near, far = values.argmin(), values.argmax()
    return (int(rows[near]), int(columns[near])), (int(rows[far]), int(columns[far]))


def _scorable(groups: Labels) -> list[int] | None:
    rows = [row for row, group in enumerate(groups) if group is not None]
    return rows if 2 <= len({groups[row] for row in rows}) < len(rows) else None


def _several(rows: list[int], subjects: Labels) -> bool:
    return len(subjects) > 0 and len({subjects[row] for row in rows} - {None}) > 1


def _allowed(rows: list[int], subjects: Labels) -> np.typing.NDArray[np.bool_]:
    """The pairs of two subjects; or of two systems, if there are not two subjects."""
    several = _several(rows, subjects)
    return ~_equal([subjects[row] if several else None for row in rows])


def _equal(labels: Labels) -> np.typing.NDArray[np.bool_]:
    """Which pairs share a label. None equals nothing."""
    codes: dict[object, int] = {}
    keys = [row if label is None else label for row, label in enumerate(labels)]
    numbers = np.array([codes.setdefault(key, len(codes)) for key in keys])
    return np.asarray(numbers[:, None] == numbers)
