"""What a study returns: plain data, from which the page and the command both draw.

All text is plain. Whoever shows it escapes it.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

from numpy.typing import ArrayLike

from koopcore import System
from koopcore.typing import Entry, Settings

Verdict = Literal["reproduced", "not reproduced", "undecided at this scale"]
REPRODUCED: Verdict = "reproduced"
NOT_REPRODUCED: Verdict = "not reproduced"
UNDECIDED: Verdict = "undecided at this scale"


@dataclass(frozen=True)
class Claim:
    """A published statement, and what this run's numbers say about it."""

    statement: str
    verdict: Verdict
    evidence: str


@dataclass(frozen=True)
class Table:
    """Columns by heading. The title also names the CSV file. None is an empty cell."""

    title: str
    columns: Mapping[str, Sequence[Entry]]
    caption: str = ""


@dataclass(frozen=True, eq=False)
class Series:
    """Points in 2-D or 3-D.

    Attributes:
        name: Shown in the legend. Within a figure, one name has one colour.
        points: (points, 2 or 3). A row of NaN breaks a line.
        style: "faint" is a thin line, for many trials behind their average.
        errors: Half the length of each point's vertical error bar.
        labels: Shown when the pointer is over a point.
        neutral: Grey, and takes no colour from the groups: for fixed points, fits and references.
    """

    name: str
    points: ArrayLike
    style: Literal["markers", "line", "line+markers", "dashed", "faint"] = "markers"
    errors: ArrayLike | None = None
    labels: Sequence[str] = ()
    neutral: bool = False
    width: float = 2.0


@dataclass(frozen=True, eq=False)
class Plot:
    """A scatter, trajectories or lines. Three axis titles make it 3-D."""

    title: str
    series: Sequence[Series]
    axes: tuple[str, ...]
    equal: bool = False
    """One unit has the same length on both axes, as in a map."""
    log: Literal["", "x", "y", "xy"] = ""


@dataclass(frozen=True, eq=False)
class Bars:
    """For each name in `values`, a bar in each category. NaN leaves a gap."""

    title: str
    categories: Sequence[str]
    values: Mapping[str, ArrayLike]
    unit: str
    errors: Mapping[str, ArrayLike] = field(default_factory=dict)


@dataclass(frozen=True, eq=False)
class Heatmap:
    """A label for each row and column. A run of equal labels, such as a group, is named once."""

    title: str
    values: ArrayLike
    rows: Sequence[str]
    columns: Sequence[str]
    unit: str = "Distance"


Chart = Plot | Bars | Heatmap


@dataclass(frozen=True, eq=False)
class Figure:
    """A grid of charts with one legend. The title also names the HTML file."""

    title: str
    caption: str
    charts: Sequence[Chart]
    columns: int = 3


@dataclass(frozen=True, eq=False)
class Exhibit:
    """Systems that open in the other pages, under the method and settings that the study used."""

    title: str
    description: str
    systems: Sequence[System]
    method: str
    settings: Settings


@dataclass(frozen=True, eq=False)
class Outcome:
    """The result of one run.

    Attributes:
        sentence: What was found, in plain words. The page leads with it and the first figure.
        scale: What was run, beside what the source ran.
        notes: What was lowered, left out or done otherwise.
    """

    sentence: str
    scale: str
    claims: Sequence[Claim] = ()
    tables: Sequence[Table] = ()
    figures: Sequence[Figure] = ()
    exhibits: Sequence[Exhibit] = ()
    notes: Sequence[str] = ()
