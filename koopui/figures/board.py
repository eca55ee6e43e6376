"""The look of the lessons: large enough to project, with true answers in orange."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import plotly.graph_objects as go

from koopcore import Spectrum
from koopcore.plot import style
from koopcore.plot.style import COLOURS, FAINT, Trace
from koopcore.typing import Complexes

HEIGHT = 350
ESTIMATE = "#2f86c5"  # the groups' first blue is too dark to project on a dark page
TRUE, THIRD = COLOURS[1:3]
LETTERS = {"size": 16}


def figure(traces: Sequence[Trace], **layout: Any) -> go.Figure:
    """Traces with a name are in the legend."""
    listed = [trace | {"showlegend": "name" in trace} for trace in traces]
    legend = {"orientation": "h", "x": 0, "y": 1.01, "yanchor": "bottom", "font": LETTERS}
    margin = {"l": 64, "t": 36, "b": 52} | layout.pop("margin", {})
    fixed = {"legend": legend, "showlegend": True, "margin": margin, "dragmode": False}
    return style.figure(listed, HEIGHT, **fixed | layout)


def axis(title: str, **more: Any) -> dict[str, Any]:
    heading = {"text": title, "standoff": 8, "font": LETTERS}
    return style.axis(title, tickfont={"size": 14}) | {"title": heading} | more


def line(x: Any, y: Any, colour: str, width: float = 3, dash: str = "solid", **more: Any) -> Trace:
    look = {"color": colour, "width": width, "dash": dash}
    return {"x": x, "y": y, "mode": "lines", "line": look, "hoverinfo": "skip"} | more


def dots(x: Any, y: Any, colour: Any, size: Any = 12, **more: Any) -> Trace:
    marker = {"color": colour, "size": size, "opacity": 1, "line": {"width": 0}}
    hover = "%{x:.3f}, %{y:.3f}<extra></extra>"
    return {"x": x, "y": y, "mode": "markers", "marker": marker, "hovertemplate": hover} | more


def rings(x: Any, y: Any, colour: str = TRUE, size: Any = 24, **more: Any) -> Trace:
    trace = dots(x, y, colour, size, **more)
    trace["marker"] |= {"symbol": "circle-open", "line": {"width": 3}}
    return trace


def parts(values: Complexes | Sequence[complex]) -> tuple[Any, Any]:
    return np.real(values), np.imag(values)


def sizes(spectrum: Spectrum) -> Any:
    """Marker areas that follow the weights. A mode with next to none is not drawn."""
    return 42 * np.sqrt(spectrum.weights) * (spectrum.weights > 1e-3)


def plane(
    traces: Sequence[Trace],
    across: tuple[float, float] = (-1.2, 1.2),
    up: tuple[float, float] = (-1.2, 1.2),
    **layout: Any,
) -> go.Figure:
    """The complex plane, with the unit circle."""
    circle = line(*parts(np.exp(1j * np.linspace(0, 2 * np.pi, 181))), FAINT, 2)
    shared = {"constrain": "domain", "showgrid": False, "zeroline": True, "zerolinecolor": FAINT}
    xaxis = axis("Real part of λ", range=across, dtick=0.5, tickangle=0, **shared)
    yaxis = axis("Imaginary part", range=up, dtick=0.5, scaleanchor="x", **shared)
    yaxis["title"]["standoff"] = 18
    return figure([circle, *traces], xaxis=xaxis, yaxis=yaxis, **layout)
