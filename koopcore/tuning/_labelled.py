"""Scores against group labels, and the folds that keep choosing apart from reporting."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from koopcore._system import System, spelled_alike
from koopcore.typing import Floats, Ints

Mask = NDArray[np.bool_]


@dataclass(frozen=True, eq=False)
class Labels:
    """Codes for each system's group and subject. A system without a subject is its own."""

    groups: Ints
    subjects: Ints

    @classmethod
    def of(cls, systems: Sequence[System]) -> "Labels":
        systems = spelled_alike(systems)
        subjects = [i if s.subject is None else s.subject for i, s in enumerate(systems)]
        if len({system.subject for system in systems} - {None}) < 2:
            subjects = list(range(len(systems)))
        return cls(_codes([system.group for system in systems]), _codes(subjects))

    def only(self, rows: Ints) -> "Labels":
        subjects = self.subjects[rows]
        # Within one subject, all that can be done is to leave out the system itself.
        return Labels(
            self.groups[rows], subjects if len(set(subjects)) > 1 else np.arange(len(rows))
        )

    @property
    def by_subject(self) -> bool:
        return len(set(self.subjects)) < len(self.subjects)

    @property
    def scorable(self) -> bool:
        """Whether there are two groups, and one of them has two subjects."""
        cells = set(zip(self.groups, self.subjects, strict=True))
        return 2 <= len(set(self.groups)) < len(cells)

    def chance(self) -> Floats:
        """Each system's accuracy with a neighbour picked at random."""
        allowed = self.subjects[:, None] != self.subjects
        same = self.groups[:, None] == self.groups
        return np.asarray((allowed & same).sum(axis=1) / allowed.sum(axis=1))

    def scores(self, distances: Floats) -> tuple[Floats, Floats]:
        """Each system's accuracy and silhouette, without the pairs from one subject.

        Such pairs are close for reasons of their own. Where a subject has one group, they would
        make any labelling of the subjects look good.
        """
        allowed = self.subjects[:, None] != self.subjects
        members = (self.groups[:, None] == np.unique(self.groups)).astype(np.float64)
        own = members > 0
        candidates = np.where(allowed, distances, np.inf)
        nearest = candidates == candidates.min(axis=1, keepdims=True)
        accuracy = (nearest @ members)[own] / nearest.sum(axis=1)
        with np.errstate(invalid="ignore", divide="ignore"):
            means = ((distances * allowed) @ members) / (allowed @ members)
            within = means[own]
            between = np.where(own | np.isnan(means), np.inf, means).min(axis=1)
            widths = (between - within) / np.maximum(between, within)
        return accuracy, np.nan_to_num(widths)

    def folds(self, count: int, seed: int) -> list[Mask]:
        """The systems that each fold holds out: whole subjects, dealt out evenly over the groups.

        There are none if what some fold leaves could not be scored.
        """
        units = np.random.default_rng(seed).permutation(np.unique(self.subjects)).tolist()
        units.sort(key=lambda unit: np.unique(self.groups[self.subjects == unit]).tolist())
        folds = [np.isin(self.subjects, units[k::count]) for k in range(min(count, len(units)))]
        return folds if all(self.only(np.flatnonzero(~f)).scorable for f in folds) else []


def standard_error(values: Floats, units: Ints) -> float | None:
    """Of the mean, where the values of one unit are not independent."""
    sums = np.bincount(np.unique(units, return_inverse=True)[1], values - values.mean())
    if len(sums) < 2:
        return None
    return float(np.sqrt(sums @ sums * len(sums) / (len(sums) - 1)) / len(values))


def _codes(labels: Sequence[object]) -> Ints:
    seen: dict[object, int] = {}
    return np.array([seen.setdefault(label, len(seen)) for label in labels], dtype=np.intp)
