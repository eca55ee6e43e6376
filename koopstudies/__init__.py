"""The papers' experiments, each a function of its settings and a seed.

The dashboard and the command use these names. This package has no public Python interface.
"""

from koopstudies._catalogue import STUDIES, compute, find
from koopstudies._metrics import Score
from koopstudies._outcome import (
    NOT_REPRODUCED,
    REPRODUCED,
    Bars,
    Chart,
    Exhibit,
    Figure,
    Heatmap,
    Outcome,
    Plot,
    Series,
    Table,
)
from koopstudies._record import dumps, loads
from koopstudies._stamp import stamp
from koopstudies._study import AS_PUBLISHED, SIZES, Context, Study

__all__ = [
    "AS_PUBLISHED",
    "NOT_REPRODUCED",
    "REPRODUCED",
    "SIZES",
    "STUDIES",
    "Bars",
    "Chart",
    "Context",
    "Exhibit",
    "Figure",
    "Heatmap",
    "Outcome",
    "Plot",
    "Score",
    "Series",
    "Study",
    "Table",
    "compute",
    "dumps",
    "find",
    "loads",
    "stamp",
]
