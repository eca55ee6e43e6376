"""The table of what a sweep can measure."""

from collections.abc import Sequence
from dataclasses import dataclass

from koopcore._settings import SETTINGS
from koopcore.evidence import ALPHA, p_text

CLOSE = 0.02
"""Scores this near the best count as being as good."""


@dataclass(frozen=True)
class Objective:
    title: str
    summary: str
    worst: float
    """What a system scores in a cell that cannot analyse it."""
    sign: int = 1
    """-1 where lower is better."""
    form: str = ".2f"
    needs_groups: bool = False
    pairs: int = 1
    """The distances that it needs, in triangles of the matrix. With 0, it judges fits alone."""
    threshold: float | None = None
    """For a conclusion, which is mapped and never optimised: the score from which it holds."""
    claim: str = ""
    overlap: int = 1
    """At most how many times a mean's variance exceeds that of as many independent scores.

    Neighbours are often mutual, and a silhouette's distances all count for two systems.
    """

    @property
    def noun(self) -> str:
        return self.title[0].lower() + self.title[1:]

    @property
    def is_share(self) -> bool:
        return "%" in self.form

    def gap(self, difference: float) -> str:
        """A difference between two scores, with its sign."""
        text = f"{round(100 * difference):+}" if self.is_share else f"{difference:+{self.form}}"
        return text.replace("-", "−")

    def text(self, score: float) -> str:
        return p_text(score) if self.form == ".2g" else f"{score:{self.form}}".replace("-", "−")

    def holds(self, score: float) -> bool:
        return self.threshold is not None and self.sign * score >= self.sign * self.threshold


OBJECTIVES = {
    "accuracy": Objective(
        "Nearest-neighbour accuracy",
        "The share of systems whose most similar one, never of the same subject, is in their "
        "group.",
        worst=0.0,
        form=".0%",
        needs_groups=True,
        overlap=2,
    ),
    "silhouette": Objective(
        "Silhouette",
        "How much nearer a system is to its own group than to the next, from −1 to 1, leaving out "
        "pairs from one subject.",
        worst=-1.0,
        needs_groups=True,
        overlap=4,
    ),
    "identifiability": Objective(
        "Split-half identifiability",
        "The share of systems whose first half is nearest to their own second half.",
        worst=0.0,
        form=".0%",
        pairs=2,
    ),
    "prediction": Objective(
        "Prediction error",
        "The error with which modes fitted to the first half of each trial predict the signal in "
        "the second, one autocorrelation time ahead. The mean alone would give 1.",
        worst=2.0,
        sign=-1,
        form=".3f",
        pairs=0,
    ),
    "residual": Objective(
        "Mean residual",
        "The error with which the compared modes predict themselves one hop ahead, by weight.",
        worst=1.0,
        sign=-1,
        form=".3f",
        pairs=0,
    ),
    "group-test": Objective(
        "P-value of the group test",
        "PERMANOVA, shuffled as the subjects allow. The conclusion holds up to p = 0.05.",
        worst=1.0,
        sign=-1,
        form=".2g",
        needs_groups=True,
        threshold=ALPHA,
        claim="The groups differ (p ≤ 0.05)",
    ),
    "agreement": Objective(
        "Agreement with the starting distances",
        "Spearman's correlation with the distances at the starting settings. The conclusion holds "
        "from 0.8.",
        worst=-1.0,
        threshold=0.8,
        claim="Pairs of systems keep their order from alike to unlike (rank correlation ≥ 0.8)",
    ),
}


def caveat(objective: str, swept: Sequence[str]) -> str | None:
    """Why the cells of this sweep cannot be ranked, if they cannot."""
    stages = {SETTINGS[name].stage for name in swept}
    if objective == "residual" and stages - {"fit"}:
        return (
            "Residuals fall as frames overlap more, as the signal is smoothed and as fewer modes "
            "are kept, whatever the dynamics, so the lowest need not be the best."
        )
    if objective == "prediction" and "prepare" in stages:
        return (
            "Preparation changes the signal that is predicted, and a smoother one is easier, so "
            "only cells with the same preparation can be compared."
        )
    return None
