"""The table of figures for a paper, and their files."""

import functools
import io
import threading
import warnings
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any

from koopcore.analysis import silhouettes
from koopcore.export import _drawing as drawing
from koopcore.export._analysis import Analysis

if TYPE_CHECKING:
    from matplotlib.figure import Figure

COLUMN_MM = 89.0
"""The usual width of one column of a journal."""

_DOTS_PER_INCH = 600
_FONTS = ("Arial", "Helvetica", "Liberation Sans", "DejaVu Sans")
_FALLBACKS = (
    *("Noto Sans CJK SC", "Noto Sans CJK JP", "Microsoft YaHei", "Malgun Gothic", "PingFang SC"),
    *("Hiragino Sans", "Arial Unicode MS", "WenQuanYi Zen Hei", "Nirmala UI", "Noto Sans"),
)
_STYLE: dict[Any, Any] = {
    "font.size": 7,
    "axes.linewidth": 0.6,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "xtick.major.width": 0.6,
    "ytick.major.width": 0.6,
    "legend.frameon": False,
    "legend.fontsize": 6.5,
    "text.parse_math": False,  # or a name such as $x$ would be set as a formula
    "svg.fonttype": "none",  # text stays text that can be edited
    "svg.hashsalt": "koopscope",
}
_one_at_a_time = threading.Lock()  # Matplotlib's settings belong to the process


@dataclass(frozen=True)
class Picture:
    title: str
    caption: str
    draw: Callable[["Figure", Analysis], None]
    height: float = 0.9
    """As a share of the width."""
    applies: Callable[[Analysis], bool] = lambda analysis: len(analysis.comparison.names) > 1


PICTURES = {
    "heatmap": Picture(
        "Heatmap",
        "The distance between each pair of systems, ordered by group. Darker is more alike.",
        drawing.heatmap,
        0.75,
    ),
    "map": Picture(
        "Map", "Metric multidimensional scaling. Near systems are alike.", drawing.scatter_map, 1.0
    ),
    "eigenvalues": Picture(
        "Eigenvalues",
        "The compared eigenvalues of all systems, with the unit circle. Size is weight.",
        drawing.eigenvalues,
        1.0,
        lambda analysis: bool(analysis.comparison.spectra),
    ),
    "modes": Picture(
        "Frequency and decay",
        "The same modes by frequency and decay, one for each conjugate pair, less any background.",
        drawing.modes,
        0.85,
        lambda analysis: bool(analysis.comparison.spectra),
    ),
    "dendrogram": Picture(
        "Dendrogram", "Average linkage. Systems that join low are alike.", drawing.dendrogram
    ),
    "within-between": Picture(
        "Within and between",
        "Distances within each group (colour) and to the other groups (grey). Boxes span the "
        "middle half, and whiskers the whole range. With several subjects, pairs from one are "
        "left out.",
        drawing.within_between,
        0.75,
        lambda a: silhouettes(a.comparison.distances, a.comparison.groups) is not None,
    ),
}


def pictures(analysis: Analysis) -> list[str]:
    return [name for name, picture in PICTURES.items() if picture.applies(analysis)]


def names(pictured: Iterable[str]) -> list[str]:
    return [f"{name}.{kind}" for name in pictured for kind in ("svg", "png")]


def files(analysis: Analysis) -> dict[str, Callable[[Analysis], bytes]]:
    return {name: partial(render, name[:-4], name[-3:]) for name in names(pictures(analysis))}


def render(
    name: str,
    kind: str,
    analysis: Analysis,
    width_mm: float = COLUMN_MM,
    dots_per_inch: float = _DOTS_PER_INCH,
) -> bytes:
    """One figure as "svg" or "png", exactly `width_mm` wide, with 7-point text."""
    from matplotlib import style  # slow to import
    from matplotlib.figure import Figure

    picture, width, file = PICTURES[name], width_mm / 25.4, io.BytesIO()
    fonts = {"font.family": [*_installed(_FONTS), *_installed(_FALLBACKS)]}
    if kind == "svg":  # the viewer's fonts draw it
        fonts["font.family"].append("sans-serif")
    with _one_at_a_time, style.context(["default", _STYLE | fonts]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        figure = Figure(
            (width, width * picture.height),
            layout="compressed" if name == "heatmap" else "constrained",
        )
        picture.draw(figure, analysis)
        undated = {"Date": None} if kind == "svg" else None
        figure.savefig(file, format=kind, dpi=dots_per_inch, metadata=undated)
    return file.getvalue()


@functools.cache
def _installed(families: tuple[str, ...]) -> list[str]:
    from matplotlib.font_manager import fontManager

    names = set(fontManager.get_font_names())
    return [family for family in families if family in names]
