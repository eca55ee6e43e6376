"""Wording and references that the results share."""

import math
from collections.abc import Sequence

from koopcore.analysis import Cell
from koopcore.evidence._design import Design

ALPHA = 0.05
"""A p-value up to this is worded as a finding."""

GROUP_TEST = "Group test"
SEARCHED = ", allowing for the tuning"

ANDERSON_2001 = (
    "Anderson, M. J. (2001). A new method for non-parametric multivariate analysis of variance. "
    "Austral Ecology 26, 32–46."
)
ANDERSON_2006 = (
    "Anderson, M. J. (2006). Distance-based tests for homogeneity of multivariate dispersions. "
    "Biometrics 62, 245–253."
)
BENJAMINI_1995 = (
    "Benjamini, Y. and Hochberg, Y. (1995). Controlling the false discovery rate: a practical and "
    "powerful approach to multiple testing. Journal of the Royal Statistical Society B 57, 289–300."
)
KUNSCH_1989 = (
    "Künsch, H. R. (1989). The jackknife and the bootstrap for general stationary observations. "
    "The Annals of Statistics 17, 1217–1241."
)
NICHOLS_2002 = (
    "Nichols, T. E. and Holmes, A. P. (2002). Nonparametric permutation tests for functional "
    "neuroimaging: a primer with examples. Human Brain Mapping 15, 1–25."
)
PRICHARD_1994 = (
    "Prichard, D. and Theiler, J. (1994). Generating surrogate data for time series with several "
    "simultaneously measured variables. Physical Review Letters 73, 951–954."
)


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


def columns(headings: Sequence[str], rows: Sequence[Sequence[Cell]]) -> dict[str, list[Cell]]:
    """An infinite F, of groups without spread, is left empty."""
    return {
        heading: [None if row[i] == math.inf else row[i] for row in rows]
        for i, heading in enumerate(headings)
    }


def too_few(design: Design, smallest: float) -> str:
    clips = design.together and design.repeats
    what = "systems" if design.kind in ("independent", "one subject") and not clips else "subjects"
    return (
        f"There are too few {what} for a test: however much the groups differ, the smallest "
        f"possible p is {p_text(smallest)}, so add {what} before drawing a conclusion."
    ) + clips * (
        " A subject's recordings of one group count once, since they may be clips of one session. "
        "If each was recorded on its own, state that they are independent."
    )


def times(ratio: float) -> str:
    return f"{ratio:.1f} times" if ratio < 10 else f"{number(ratio, 2)} times"
