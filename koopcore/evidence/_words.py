"""Wording that the results share."""

from koopcore._errors import Choice, Notice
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
    text = (
        f"There are too few {what} for a test: however much the groups differ, the smallest "
        f"possible p is {p_text(smallest)}, so add {what} before drawing a conclusion."
    ) + clips * (
        " A subject's recordings of one group count once, since they may be clips of one session. "
        "If each was recorded on its own, state that they are independent."
    )
    remedy = Choice("They are independent", {"independent": True}) if clips else None
    return Notice(text, "too-few", numbers={"smallest_p": smallest}, remedy=remedy)


def times(ratio: float) -> str:
    return f"{ratio:.1f} times" if ratio < 10 else f"{number(ratio, 2)} times"
