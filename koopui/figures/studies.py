"""Draws the charts that a study declares."""

import html
from collections import Counter
from collections.abc import Sequence
from itertools import groupby
from typing import Any

import numpy as np
import plotly.graph_objects as go

from koopcore.io import natural_order
from koopcore.plot import block_means, cell_size
from koopcore.plot.style import (
    COLOURS,
    FAINT,
    GREY,
    SYMBOLS,
    Trace,
    axis,
    colourbar,
    escaped,
    figure as styled,
    label,
    shorten,
)
from koopstudies import Bars, Chart, Figure, Heatmap, Plot, Series

_HEIGHTS = {1: 400, 2: 360, 3: 290}  # by the number of columns; any more get _LOW
_LOW = 220
_GLYPHS = dict(zip(SYMBOLS, "●■◆▲✚✖▼", strict=True))
_SYMBOLS_3D = ("circle", "square", "diamond")
_MOST_PRINTED = 12  # cells along a side that have room for their numbers
_MOST_TICKS = 30
_EVERY_TICK = {"showgrid": False, "automargin": True, "tickfont": {"size": 11}}
_EVERY_TICK |= {"ticklabeloverflow": "allow", "autotickangles": [0, -45, -90]}


def columns(figure: Figure) -> int:
    return max(1, min(figure.columns, len(figure.charts)))


def draw(figure: Figure, among: Sequence[Figure] = ()) -> list[go.Figure]:
    """A Plotly figure for each chart. They have no legends of their own: see `legend`."""
    palette, height = _Palette(figure, among), _HEIGHTS.get(columns(figure), _LOW)
    return [_chart(chart, palette, height) for chart in figure.charts]


def legend(figure: Figure, among: Sequence[Figure] = ()) -> str:
    """One line of HTML for all charts; empty if there is nothing to tell apart."""
    palette = _Palette(figure, among)
    entries: dict[str, tuple[str, str]] = {}
    for chart in figure.charts:
        if isinstance(chart, Bars):
            entries |= {name: (palette.colour(name), "■") for name in chart.values}
        for series in chart.series if isinstance(chart, Plot) else ():
            marked = _GLYPHS[_symbol(series, palette)] if "markers" in series.style else "━"
            glyph = "╍" if series.style == "dashed" else marked
            entries.setdefault(series.name, (_colour(series, palette), glyph))
    items = [
        f'<span><span style="color:{colour}">{glyph}</span> {html.escape(shorten(name, 60))}</span>'
        for name, (colour, glyph) in entries.items()
        if name
    ]
    style = "display:flex;flex-wrap:wrap;gap:0 1.2em;font-size:0.85rem"
    return f'<div style="{style}">{"".join(items)}</div>' if 1 < len(items) <= _MOST_TICKS else ""


class _Palette:
    """Names that recur in a study's figures come first, so that they keep their colours."""

    def __init__(self, figure: Figure, among: Sequence[Figure]) -> None:
        uses = Counter(name for other in among for name in _names(other))
        names = sorted(_names(figure), key=lambda name: (-uses[name], natural_order(name), name))
        self._places = {name: place for place, name in enumerate(names)}

    def rank(self, name: str) -> int:
        return self._places[name]

    def colour(self, name: str) -> str:
        return COLOURS[self.rank(name) % len(COLOURS)]

    def symbol(self, name: str) -> str:
        return SYMBOLS[self.rank(name) % len(SYMBOLS)]


def _names(figure: Figure) -> set[str]:
    names: set[str] = set()
    for chart in figure.charts:
        if isinstance(chart, Plot):
            names |= {series.name for series in chart.series if not series.neutral}
        elif isinstance(chart, Bars):
            names |= set(chart.values)
    return names


def _colour(series: Series, palette: _Palette) -> str:
    return GREY if series.neutral else palette.colour(series.name)


def _symbol(series: Series, palette: _Palette) -> str:
    if np.shape(series.points)[1:] == (3,):
        return "diamond" if series.neutral else _SYMBOLS_3D[palette.rank(series.name) % 3]
    return "x" if series.neutral else palette.symbol(series.name)


def _chart(chart: Chart, palette: _Palette, height: int) -> go.Figure:
    if isinstance(chart, Plot):
        traces, layout = _plot(chart, palette)
    else:
        traces, layout = _bars(chart, palette) if isinstance(chart, Bars) else _heatmap(chart)
    title = {"text": escaped(chart.title), "font": {"size": 13}, "x": 0, "xref": "container"}
    title |= {"y": 1, "yanchor": "top", "pad": {"t": 6, "l": 2}}
    margin = {"t": 28 if chart.title else 10, "l": 56, "b": 44} | layout.pop("margin", {})
    return styled(traces, height, title=title, showlegend=False, margin=margin, **layout)


def _plot(plot: Plot, palette: _Palette) -> tuple[list[Trace], dict[str, Any]]:
    solid = len(plot.axes) == 3
    traces = [_series(series, palette, len(plot.axes)) for series in plot.series]
    titles = [escaped(title) for title in plot.axes]
    if solid:
        scene: dict[str, Any] = {
            f"{name}axis": {"title": {"text": title, "font": {"size": 11}}, "showticklabels": False}
            for name, title in zip("xyz", titles, strict=True)
        }
        scene |= {"aspectmode": "data" if plot.equal else "cube"}
        scene |= {"camera": {"eye": {"x": 1.6, "y": 1.4, "z": 0.9}}}
        return traces, {"scene": scene, "margin": {"l": 0, "r": 0, "b": 0}}
    log = {"type": "log", "dtick": "D2", "tickformat": ","}
    axes = {
        f"{name}axis": _axis(title, **(log if name in plot.log else {}))
        for name, title in zip("xy", titles, strict=True)
    }
    if plot.equal:
        axes["yaxis"]["scaleanchor"] = "x"
    return traces, axes


def _series(series: Series, palette: _Palette, dimensions: int) -> Trace:
    points = np.asarray(series.points, dtype=np.float64).reshape(-1, dimensions)
    colour, faint = _colour(series, palette), series.style == "faint"
    size = (8 if len(points) <= 50 else 5) * (0.6 if dimensions == 3 else 1)
    width = (1 if faint else series.width) * (1.5 if dimensions == 3 else 1)
    trace: Trace = {
        "type": "scatter3d" if dimensions == 3 else "scatter",
        **dict(zip("xyz", points.T, strict=False)),
        "mode": {"markers": "markers", "line+markers": "lines+markers"}.get(series.style, "lines"),
        "name": label(series.name, 60),
        "marker": {"color": colour, "size": size, "symbol": _symbol(series, palette)},
        "line": {"color": colour, "width": width},
        "opacity": 0.35 if faint else 0.85 if series.style == "markers" else 1,
    }
    if series.style == "dashed":
        trace["line"]["dash"] = "dash"
    if series.errors is not None:
        trace["error_y"] = _errors(series.errors, colour)
    if len(series.labels):
        trace["hovertext"] = [escaped(name) for name in series.labels]
    return trace | ({"hoverinfo": "skip"} if faint else {})


def _bars(bars: Bars, palette: _Palette) -> tuple[list[Trace], dict[str, Any]]:
    places = list(range(len(bars.categories)))
    traces = [
        {
            "type": "bar",
            "x": places,
            "y": np.asarray(values, dtype=np.float64),
            "name": label(name, 60),
            "hovertext": [escaped(category) for category in bars.categories],
            "hovertemplate": "%{hovertext}<br><b>%{y:.3g}</b>",
            "marker": {"color": palette.colour(name)},
        }
        | ({"error_y": _errors(bars.errors[name], GREY)} if name in bars.errors else {})
        for name, values in bars.values.items()
    ]
    xaxis = {"tickvals": places, "ticktext": list(map(label, bars.categories))}
    yaxis = _axis(escaped(bars.unit), zeroline=True, zerolinecolor=FAINT)
    # Where no category has two bars, each bar takes the whole width.
    counts = np.isfinite(np.array(list(bars.values.values()), dtype=np.float64)).sum(axis=0)
    mode = "group" if np.any(counts > 1) else "overlay"
    return traces, {"xaxis": xaxis | _EVERY_TICK, "yaxis": yaxis, "barmode": mode}


def _heatmap(heatmap: Heatmap) -> tuple[list[Trace], dict[str, Any]]:
    values = np.asarray(heatmap.values, dtype=np.float64)
    size = cell_size(len(values)) if len(set(values.shape)) == 1 else 1
    rows, across = heatmap.rows[::size], heatmap.columns[::size]
    cells: Trace = {
        "type": "heatmap",
        "z": (block_means(values, size) if size > 1 else values).astype(np.float32),
        "colorscale": "Viridis",
        "colorbar": colourbar(escaped(heatmap.unit), xpad=4),
        "hoverongaps": False,
        "hovertemplate": "<b>%{z:.3g}</b><extra></extra>",
    }
    if values.size <= 10_000:
        cells["hovertext"] = [[escaped(f"{row} · {c}") for c in across] for row in rows]
        cells["hovertemplate"] = "%{hovertext}<br>" + cells["hovertemplate"]
    if max(values.shape) <= _MOST_PRINTED:
        digits = ".2f" if np.abs(values[np.isfinite(values)]).max(initial=0) >= 0.1 else ".2g"
        cells["text"] = [[f"{v:{digits}}" if np.isfinite(v) else "" for v in row] for row in values]
        cells |= {"texttemplate": "%{text}", "textfont": {"size": 11 if len(across) < 8 else 9}}
    xaxis, yaxis = _ticks(across), _ticks(rows) | {"autorange": "reversed"}
    longest = [max(map(len, side["ticktext"]), default=0) for side in (yaxis, xaxis)]
    margin = {"l": 12 + 6 * longest[0], "b": 24 + 4 * longest[1], "r": 70}
    return [cells], {"xaxis": xaxis, "yaxis": yaxis, "margin": margin}


def _ticks(names: Sequence[str]) -> dict[str, Any]:
    """A name in the middle of each run of equal ones, thinned if there are too many."""
    places, start = [], 0
    for _, run in groupby(names):
        count = len(list(run))
        places.append(start + (count - 1) / 2)
        start += count
    places = places[:: -(-len(places) // _MOST_TICKS)]
    words = [label(names[int(place)], 22) for place in places]
    return {"tickvals": places, "ticktext": words, "zeroline": False} | _EVERY_TICK


def _axis(title: str, **more: Any) -> dict[str, Any]:
    small = {"title": {"text": title, "standoff": 6, "font": {"size": 12}}}
    return axis(title, tickfont={"size": 11}, exponentformat="power", **more) | small


def _errors(lengths: Any, colour: str) -> dict[str, Any]:
    array = np.asarray(lengths, dtype=np.float64)
    return {"type": "data", "array": array, "color": colour, "thickness": 1, "width": 3}
