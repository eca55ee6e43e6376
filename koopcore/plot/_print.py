"""Sets any figure for print: the same description, drawn by Matplotlib at a journal's size."""

import functools
import io
import os
import threading
import warnings
from pathlib import Path
from typing import Any

import plotly.graph_objects as go
from matplotlib import style
from matplotlib.figure import Figure
from matplotlib.font_manager import fontManager

from koopcore._errors import SettingsError
from koopcore._runtime._writing import write_files
from koopcore.plot._matplotlib import draw

COLUMN_MM = 89.0
"""The usual width of one column of a journal."""

_UNDATED: dict[str, Any] = {"svg": {"Date": None}, "pdf": {"CreationDate": None}, "png": None}
_SCREEN_WIDTH = 480  # pixels, beside which a figure's own height gives its shape
_FONTS = (
    *("Arial", "Helvetica", "Liberation Sans", "DejaVu Sans"),
    *("Noto Sans CJK SC", "Noto Sans CJK JP", "Microsoft YaHei", "Malgun Gothic", "PingFang SC"),
    *("Hiragino Sans", "Arial Unicode MS", "WenQuanYi Zen Hei", "Nirmala UI", "Noto Sans"),
)
_STYLE: dict[Any, Any] = {
    "font.size": 7,
    "axes.linewidth": 0.6,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.titlesize": 7,
    "xtick.major.width": 0.6,
    "ytick.major.width": 0.6,
    "legend.frameon": False,
    "legend.fontsize": 6.5,
    "text.parse_math": False,  # or a name such as $x$ would be set as a formula
    "svg.fonttype": "none",  # text stays text that can be edited
    "svg.hashsalt": "koopscope",
    "pdf.fonttype": 42,
}
_one_at_a_time = threading.Lock()  # Matplotlib's settings belong to the process


def save(figure: go.Figure, path: str | os.PathLike[str], width_mm: float = COLUMN_MM) -> None:
    """Write a figure as .svg, .pdf or .png (600 dpi), exactly this wide and with 7-point text."""
    path = Path(path).expanduser()
    write_files(path.parent, {path.name: render(figure, path.suffix[1:].lower(), width_mm)})


def render(
    figure: go.Figure, kind: str, width_mm: float = COLUMN_MM, dots_per_inch: float = 600
) -> bytes:
    if kind not in _UNDATED:
        raise SettingsError(f"A figure cannot be saved as {kind!r}. Give .svg, .pdf or .png.")
    if not 30 <= width_mm <= 500:
        raise SettingsError(f"The width is {width_mm!r}. Give 30 to 500 millimetres.")
    layout, width, file = figure.layout.to_plotly_json(), width_mm / 25.4, io.BytesIO()
    square = "scaleanchor" in layout.get("yaxis", {})
    tall = layout.get("height", 400) / _SCREEN_WIDTH * (width if square else COLUMN_MM / 25.4)
    # The viewer's fonts draw an SVG.
    fonts = {"font.family": [*_installed(), *["sans-serif"] * (kind == "svg")]}
    with _one_at_a_time, style.context(["default", _STYLE | fonts]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        page = Figure((width, tall), layout="compressed" if square else "constrained")
        draw(page, [trace.to_plotly_json() for trace in figure.data], layout)
        page.savefig(file, format=kind, dpi=dots_per_inch, metadata=_UNDATED[kind])
    return file.getvalue()


@functools.cache
def _installed() -> list[str]:
    names = set(fontManager.get_font_names())
    return [family for family in _FONTS if family in names]
