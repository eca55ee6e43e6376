"""The look that all figures share."""

from collections.abc import Sequence
from typing import Any

import plotly.graph_objects as go

from koopcore.analysis import (
    COLOURS as COLOURS,
    GREY as GREY,
    NO_GROUP as NO_GROUP,
    SYMBOLS as SYMBOLS,
    Palette as Palette,
)
from koopui import text

Trace = dict[str, Any]

FAINT = "rgba(138, 143, 152, 0.45)"
_VALIDATE = False  # it takes longer than drawing; the tests turn it on


def label(name: str | None, most: int = 26) -> str:
    return text.plotly(text.shorten(NO_GROUP if name is None else name, most))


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
    return go.Figure(list(traces), base | layout, _validate=_VALIDATE)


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
