"""The figures that an export holds."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING

from koopcore import plot
from koopcore.analysis import silhouettes
from koopcore.export import _calls
from koopcore.export._analysis import Analysis

if TYPE_CHECKING:
    import plotly.graph_objects as go


@dataclass(frozen=True)
class Picture:
    title: str
    caption: str
    draw: Callable[[Analysis], "go.Figure"]
    applies: Callable[[Analysis], object] = lambda analysis: len(analysis.comparison.names) > 1


PICTURES = {
    "heatmap": Picture(
        "Heatmap",
        "The distance between each pair of systems, ordered by group. Darker is more alike.",
        lambda a: plot.heatmap(a.comparison, palette=a.palette, height=360),
    ),
    "map": Picture(
        "Map",
        "Metric multidimensional scaling. Near systems are alike.",
        lambda a: plot.mds(a.comparison, layout=a.layout, palette=a.palette, height=480),
    ),
    "eigenvalues": Picture(
        "Eigenvalues",
        "The compared eigenvalues of all systems, with the unit circle. Size is weight.",
        lambda a: plot.eigenvalues(a.comparison, palette=a.palette, height=480),
        lambda a: a.comparison.spectra,
    ),
    "modes": Picture(
        "Frequency and decay",
        "The same modes by frequency and decay, one for each conjugate pair, less any background.",
        lambda a: plot.frequency_decay(a.comparison, palette=a.palette),
        lambda a: a.comparison.spectra,
    ),
    "dendrogram": Picture(
        "Dendrogram",
        "Average linkage. Systems that join low are alike.",
        lambda a: plot.dendrogram(a.comparison, palette=a.palette),
    ),
    "within-between": Picture(
        "Within and between",
        "Distances within each group (colour) and to the other groups (grey). Boxes span the "
        "middle half, and whiskers the whole range. With several subjects, pairs from one are "
        "left out.",
        lambda a: plot.within_between(a.comparison, palette=a.palette),
        lambda a: silhouettes(a.comparison.distances, a.comparison.groups) is not None,
    ),
    "sweep": Picture(
        "Sweep",
        "The score at each setting of the last sweep of these data, and of more than two settings "
        "the best of the rest. × marks what is impossible.",
        lambda a: plot.sweep([run for run in a.runs if not run.rivals][-1]),
        lambda a: any(not run.rivals for run in a.runs),
    ),
}
KINDS = ("svg", "png")
_NAMES = [*PICTURES, *(kind.figure for kind in _calls.KINDS.values() if kind.figure)]
FIGURE_FILES = [f"{name}.{kind}" for name in _NAMES for kind in KINDS]


def pictures(analysis: Analysis) -> dict[str, Picture]:
    """Those of the comparison, and then those of the user's results."""
    return {name: picture for name, picture in PICTURES.items() if picture.applies(analysis)} | {
        name: Picture(finding.title, kind.caption, partial(_of_result, name))
        for name, (finding, kind, _) in analysis.drawable.items()
    }


def _of_result(name: str, analysis: Analysis) -> "go.Figure":
    return getattr(plot, name)(analysis.drawable[name][2])


def figure_file(picture: Picture, kind: str, analysis: Analysis) -> bytes:
    return plot.render(picture.draw(analysis), kind)
