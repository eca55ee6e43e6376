"""The folds that keep choosing apart from reporting."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from koopcore._system import System, spelled_alike
from koopcore.analysis import Coded
from koopcore.typing import Floats, Ints

Mask = NDArray[np.bool_]


class Labels(Coded):
    @classmethod
    def of_systems(cls, systems: Sequence[System]) -> "Labels":
        systems = spelled_alike(systems)
        groups, subjects = [s.group for s in systems], [s.subject for s in systems]
        return cls.of(groups, subjects, range(len(systems)))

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
