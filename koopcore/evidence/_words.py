"""Wording that the results share."""

from collections.abc import Mapping, Sequence

import numpy as np

from koopcore._errors import Choice, Notice
from koopcore._grouping import Column, is_numeric
from koopcore.evidence._design import Design

ALPHA = 0.05
"""A p-value up to this is worded as a finding."""

GROUP_TEST = "Group test"
SEARCHED = ", allowing for the tuning"


def number(value: float, digits: int = 3) -> str:
    """A few digits, and no exponent for thousands."""
    return f"{value:,.0f}" if 10**digits - 1 < abs(value) < 1e9 else f"{value:.{digits}g}"


def p_text(p: float) -> str:
    """Three digits, or more where three would hide that p is above the level."""
    digits = next(n for n in range(3, 18) if p <= ALPHA or float(f"{p:.{n}g}") > ALPHA)
    return f"{p:.{digits}g}"


def percent(share: float) -> str:
    share = min(max(share, 0.0), 1.0)
    return f"{share:.0%}" if 0.095 <= share <= 0.99 or share in (0, 1) else f"{share:.1%}"


def too_few(design: Design, smallest: float) -> Notice:
    clips = design.together and design.repeats
    what = "systems" if design.kind in ("independent", "one subject") and not clips else "subjects"
    they = "they" if design.ordered else "the groups"
    text = (
        f"There are too few {what} for a test: however much {they} differ, the smallest "
        f"possible p is {p_text(smallest)}, so add {what} before drawing a conclusion."
    ) + clips * (
        " A subject's recordings of one group count once, since they may be clips of one session. "
        "If each was recorded on its own, state that they are independent."
    )
    remedy = Choice("They are independent", {"independent": True}) if clips else None
    return Notice(text, "too-few", numbers={"smallest_p": smallest}, remedy=remedy)


def about_subjects(design: Design) -> list[Notice]:
    unknown = int((design.subjects < 0).sum())
    text = f"Systems without a subject ({unknown:,}) each count as a subject."
    notice = Notice(text, "no-subject", numbers={"systems": unknown})
    return [notice] * (0 < unknown < len(design.rows))


def about_overlap(design: Design, others: Mapping[str, Column], rank: int) -> list[Notice]:
    """Where the groups have too little in common for other labels to be allowed for."""
    texts = []
    for name, own in others.items():
        if is_numeric(own):
            ranges = [np.array(own)[design.groups == group] for group in range(len(design.names))]
            ranges.sort(key=np.min)
            tops = np.maximum.accumulate([values.max() for values in ranges])
            if any(values.min() > top for values, top in zip(ranges[1:], tops, strict=False)):
                texts.append(
                    f"The groups do not overlap in {name}, so allowing for it rests on a smooth "
                    "curve across the gap. The test can miss much, and a sharp change in the gap "
                    "would pass for a difference between the groups."
                )
    if rank < len(design.names) - 1:
        texts.append(
            f"Some groups are told apart by {' and '.join(others)} alone, so only the differences "
            "among the rest were tested."
        )
    return [Notice(text, "no-overlap") for text in texts]


def allowed(names: Sequence[str]) -> str:
    return f", allowing for {' and '.join(names)}" if names else ""


def allowing(names: Sequence[str], text: str) -> str:
    """A sentence from its words, which start in lower case."""
    return f"Allowing for {' and '.join(names)}, {text}" if names else text[0].upper() + text[1:]


def adjustment(names: Sequence[str]) -> str:
    return bool(names) * (
        f" A linear model of the distances (McArdle and Anderson 2001) allowed for "
        f"{' and '.join(names)}, text by its levels and a number by a natural cubic spline. Only "
        "the tested label was shuffled (Draper and Stoneman 1966), and R² is what it adds."
    )


def times(ratio: float) -> str:
    return f"{ratio:.1f} times" if ratio < 10 else f"{number(ratio, 2)} times"
