"""The look that all figures share."""

import html
from collections.abc import Sequence
from typing import Any

import plotly.graph_objects as go

# After Okabe and Ito, and Tol: distinct under colour blindness, and visible on light and dark.
COLOURS = (
    *("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9"),
    *("#d55e00", "#8a6fd1", "#999933", "#44aa99", "#aa4465"),
)
SYMBOLS = ("circle", "square", "diamond", "triangle-up", "cross", "x", "triangle-down")
GREY = "#8a8f98"
MARKED = "#ff4b4b"
NO_GROUP = "no group"
FAINT = "rgba(138, 143, 152, 0.45)"

Trace = dict[str, Any]


def escaped(text: object) -> str:
    """Plotly renders some HTML, and users' text must stay text."""
    return html.escape(str(text), quote=False)


def shorten(text: str, most: int = 26) -> str:
    return text if len(text) <= most else f"{text[: most // 2 - 1]}…{text[-(most // 2) :]}"


def label(name: str | None, most: int = 26) -> str:
    return escaped(shorten(NO_GROUP if name is None else name, most))


def figure(traces: Sequence[Trace], height: int, **layout: Any) -> go.Figure:
    # Plotly redraws everything each time a margin has to grow, up to ten times for a square plot.
    # So the margins start with room for the axes, a legend and a colour bar.
    scaled = "coloraxis" in layout or any("colorbar" in trace for trace in traces)
    top = 36 if layout.get("showlegend") else 10
    margin = {"l": 72, "r": 84 if scaled else 10, "t": top, "b": 56} | layout.pop("margin", {})
    base = {
        "height": height,
        "margin": margin,
        "legend": {
            "orientation": "h",
            "x": 0,
            "y": 1,
            "yanchor": "bottom",
            "itemsizing": "constant",
        },
        "modebar": {"orientation": "v"},  # along the top, it would cover the legend
        "hoverlabel": {"namelength": -1},
    }
    # Validating takes longer than drawing. Later changes need it, since it also reads shorthand.
    drawn = go.Figure(list(traces), base | layout, _validate=False)
    for part in (drawn, drawn.layout, *drawn.data):
        part._validate = True  # noqa: SLF001
    return drawn


def axis(title: str, **more: Any) -> dict[str, Any]:
    return {"title": {"text": title, "standoff": 12}, "zeroline": False, "automargin": True} | more


def colourbar(title: str, **more: Any) -> dict[str, Any]:
    return {"title": {"text": title, "side": "right"}, "thickness": 10, "outlinewidth": 0} | more


def time_title(rate: float | None) -> str:
    return "Time (s)" if rate else "Time (samples)"


def frequency_title(rate: float | None) -> str:
    return "Frequency (Hz)" if rate else "Frequency (cycles a sample)"


def decay_title(rate: float | None, name: str = "Fitted decay") -> str:
    return f"{name} ({'1/s' if rate else 'per sample'})"


def decay_axis(title: str, rate: float | None) -> dict[str, Any]:
    """It has a least span, so that round-off in steady modes does not fill it."""
    least = {"include": [-1e-4 * (rate or 1.0), 1e-4 * (rate or 1.0)]}
    return axis(title, zeroline=True, zerolinecolor=FAINT, autorangeoptions=least)
