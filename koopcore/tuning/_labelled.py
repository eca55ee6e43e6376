"""The folds that keep choosing apart from reporting."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from koopcore._system import System, spelled_alike
from koopcore.analysis import Coded
from koopcore.typing import Ints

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

    def folds(self, count: int, seed: int, repeats: int = 1) -> list[Mask]:
        """The systems that each fold holds out: whole subjects, dealt out evenly over the groups.

        The subjects are dealt again for each repeat, unless each is a fold of its own. There are
        none if what some fold leaves could not be scored.
        """
        rng, every, folds = np.random.default_rng(seed), np.unique(self.subjects), []
        groups = {unit: np.unique(self.groups[self.subjects == unit]).tolist() for unit in every}
        for _ in range(repeats if len(every) > count else 1):
            units = sorted(rng.permutation(every).tolist(), key=groups.__getitem__)
            folds += [
                np.isin(self.subjects, units[k::count]) for k in range(min(count, len(units)))
            ]
        return folds if all(self.only(np.flatnonzero(~f)).scorable for f in folds) else []
