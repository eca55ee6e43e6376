"""What follows a test of the groups: each pair of them, and their spread."""

from collections.abc import Hashable
from dataclasses import dataclass

from koopcore.evidence._words import ALPHA, p_text


@dataclass(frozen=True)
class Contrast:
    """The test of two of the groups. `adjusted_p` is corrected for the number of pairs."""

    first: Hashable
    second: Hashable
    statistic: float
    effect_size: float
    p_value: float
    adjusted_p: float
    smallest_p: float


@dataclass(frozen=True)
class Dispersion:
    """Whether some groups vary more than others. `spreads` are mean distances to the centre."""

    statistic: float
    p_value: float
    smallest_p: float
    spreads: dict[Hashable, float]

    @property
    def sentence(self) -> str:
        if self.smallest_p > ALPHA:
            return (
                "There are too few samples to check whether some groups vary more than others: "
                f"the smallest possible p is {p_text(self.smallest_p)}."
            )
        if self.p_value > ALPHA:
            return (
                "The check found no clear sign that some groups vary more than others "
                f"(p = {p_text(self.p_value)}), though it can miss a modest difference."
            )
        least, *_, most = sorted(self.spreads, key=self.spreads.__getitem__)
        return (
            f"Some groups vary more than others (p = {p_text(self.p_value)}; {most} the most, "
            f"{least} the least), so a difference between the groups may lie in their spread as "
            "well as, or instead of, their typical dynamics."
        )
