"""Choosing a cell without the systems that judge it, and how sure a mean score is."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TypeVar

import numpy as np

from koopcore.tuning._labelled import Mask
from koopcore.tuning._objectives import Objective
from koopcore.tuning._scorer import Measure, Scorer
from koopcore.typing import Floats, Ints

K = TypeVar("K")

INTERVALS = (
    "Intervals and paired t-tests took the {unit} as the independent units. The variance was "
    "doubled for accuracy and quadrupled for the silhouette, since each distance counts for two "
    "systems."
)


@dataclass(frozen=True, eq=False)
class Estimate:
    """The mean of the systems' scores. One less another is their paired difference."""

    values: Floats = field(repr=False)
    units: Ints = field(repr=False)
    """The subject of each. Values of one subject are not independent."""
    objective: Objective = field(repr=False)
    rows: Mask = field(repr=False)
    """The systems that were scored."""
    paired: bool = False

    @classmethod
    def of(cls, scorer: Scorer, values: Floats) -> "Estimate":
        return cls(values, scorer.labels.subjects, scorer.objective, np.ones(len(values), bool))

    def __sub__(self, other: "Estimate") -> "Estimate":
        return replace(self, values=self.values - other.values, paired=True)

    @property
    def score(self) -> float:
        return float(self.values.mean())

    @property
    def error(self) -> float | None:
        """The standard error; None with a single subject."""
        codes = np.unique(self.units, return_inverse=True)[1]
        if (count := len(sums := np.bincount(codes, self.values - self.score))) < 2:
            return None
        return math.sqrt(self.objective.overlap * (sums @ sums) * count / (count - 1)) / len(codes)

    @property
    def interval(self) -> tuple[float, float]:
        """Of 95%: Student's, or for a share Wilson's at the effective number of systems."""
        from scipy.special import stdtrit

        score, error, count = self.score, self.error or 0.0, len(set(self.units))
        t = float(stdtrit(max(count - 1, 1), 0.975))
        if self.paired and self.objective.is_share and error < 1e-9:
            error = t / (count + t**2)  # so many more subjects could differ, by Wilson's bound
        if self.paired or not self.objective.is_share:
            most = 1.0 - self.objective.worst if self.paired else 1.0
            return max(score - t * error, -most), min(score + t * error, most)
        worth = score * (1 - score) / error**2 if error > 1e-9 else count
        pull = t**2 / min(worth, len(self.values))
        half = math.sqrt(pull * score * (1 - score) + pull**2 / 4)
        return max(0.0, (score + pull / 2 - half) / (1 + pull)), min(
            1.0, (score + pull / 2 + half) / (1 + pull)
        )

    @property
    def p_value(self) -> float:
        """That a difference is none. It is no less than if every subject had the same sign."""
        from scipy.special import stdtr

        if abs(self.score) < 1e-9 or (error := self.error) is None:
            return 1.0
        count = len(set(self.units))
        student = 2 * float(stdtr(count - 1, -abs(self.score) / max(error, 1e-12)))
        return max(student, 2.0 ** (1 - count))

    def __str__(self) -> str:
        text = self.objective.gap if self.paired else self.objective.text
        unit = " points" * (self.paired and self.objective.is_share)
        return f"{text(self.score)}{unit} ({' to '.join(map(text, self.interval))})"


def winner(measures: Mapping[K, Measure], fold: int = 0) -> K:
    """The best cell, on all systems or on those that a fold leaves, of those that lose the fewest.

    Losing a hard system helps the others too, so a penalty alone could not make it fair.
    """
    return max(measures, key=lambda key: (-measures[key].lost, measures[key].merits[fold]))


def judged(scorer: Scorer, chosen: Sequence[Measure]) -> Estimate:
    """Each system under the cells that were `chosen`, one a fold, by the folds that held it out."""
    folds = np.array(scorer.folds[: len(chosen)])
    rows = folds.sum(axis=0) > 0
    values = (folds * [own.values for own in chosen]).sum(axis=0)[rows] / folds.sum(axis=0)[rows]
    return Estimate(values, scorer.labels.subjects[rows], scorer.objective, rows)


def tuned(scorer: Scorer, measures: Mapping[K, Measure]) -> Estimate:
    """The held-out score of choosing among these cells. Without folds, that of the best."""
    if not scorer.folds:
        return Estimate.of(scorer, measures[winner(measures)].values)
    return judged(scorer, [measures[winner(measures, k + 1)] for k in range(len(scorer.folds))])
