"""Figures of a distance matrix."""

import html
import textwrap
from collections.abc import Sequence
from unicodedata import east_asian_width

import numpy as np
import plotly.graph_objects as go
from numpy.typing import NDArray

from koopcore import Comparison, DataError, analysis
from koopcore.analysis import Layout, branches, leaf_order
from koopcore.plot._palette import Palette
from koopcore.plot._thin import block_means
from koopcore.plot.style import FAINT, GREY, MARKED, Trace, axis, colourbar, escaped, figure, label
from koopcore.typing import Floats

_MOST_CELLS = 500  # along a side; a screen has no more pixels for it
_MOST_NAMES = 24
_MOST_STEPS = 12  # values of a number; more get a colour bar in place of a legend
_SYMBOLS_3D = ("circle", "square", "diamond")


def cell_size(count: int) -> int:
    """The systems along one side of a heatmap cell."""
    return -(-count // _MOST_CELLS)


def heatmap(
    result: Comparison,
    *,
    order: Sequence[int] | None = None,
    marked: Sequence[int] = (),
    palette: Palette | None = None,
    height: int = 410,
) -> go.Figure:
    """The distances, by group unless an `order` is given.

    Of `marked` systems, a pair's cell is outlined, and each one's row and column are pointed at.
    """
    palette = palette or Palette(result.groups)
    order = palette.order(result.groups) if order is None else order
    if result.names != result.column_names:
        return _against(result, order, height)
    size = cell_size(len(order))
    shown = list(order[::size])
    suffix = f" and the next {size - 1}" if size > 1 else ""
    names = [escaped(result.names[i]) + suffix for i in shown]
    groups = [result.groups[i] for i in shown]
    values = block_means(result.distances, size, order).astype(np.float32)
    cells = _cells(values, names, names)
    grouped = any(group is not None for group in groups)
    runs = _runs(groups) if grouped else []
    shapes = [
        {"type": "rect", "fillcolor": palette.colour(group), "line": {"width": 0}, **place}
        for group, start, stop in runs
        for place in (
            {"xref": "x domain", "x0": -0.025, "x1": -0.005, "y0": start - 0.5, "y1": stop - 0.5},
            {"yref": "y domain", "y0": -0.025, "y1": -0.005, "x0": start - 0.5, "x1": stop - 0.5},
        )
    ]
    if len(runs) == len(set(groups)) <= _MOST_NAMES:
        line = {"color": "white", "width": 1}
        shapes += [
            _square(a - 0.5, b - 0.5, a - 0.5, b - 0.5, line) for _, a, b in runs if b > a + 1
        ]
    places = np.argsort(order)[list(marked)] // size
    if len(places) == 2:
        (row, column), reach = places, max(0.5, len(shown) / 90)
        ends = (column - reach, column + reach, row - reach, row + reach)
        shapes.append(_square(*ends, {"color": MARKED, "width": 2}))
    pointed = _runs([str(n in places) for n in range(len(shown))]) if len(places) else []
    shapes += [
        {"type": "rect", "fillcolor": MARKED, "line": {"color": MARKED, "width": 1}, **place}
        for chosen, start, stop in pointed
        if chosen == "True"
        for place in (
            {"xref": "x domain", "x0": 1.003, "x1": 1.02, "y0": start - 0.5, "y1": stop - 0.5},
            {"yref": "y domain", "y0": 1.003, "y1": 1.02, "x0": start - 0.5, "x1": stop - 0.5},
        )
    ]
    numbered = len(shown) <= _MOST_NAMES  # columns have room for a number, but not for a name
    if numbered:
        ticks = {names[k]: f"{label(result.names[i], 20)} · {k + 1}" for k, i in enumerate(shown)}
    elif len(runs) == len(set(groups)) <= _MOST_NAMES:
        tall = min((stop - start for _, start, stop in runs), default=0) * height > 36 * len(shown)
        ticks = {
            names[(a + b) // 2]: _wrapped(group) if tall else label(group) for group, a, b in runs
        }
    elif palette.ordered and len(runs) == len(set(groups)):
        ticks = {names[k]: label(groups[k]) for k in np.linspace(0, len(shown) - 1, 6, dtype=int)}
    else:
        ticks = {}
    numbers = [str(k + 1) for k in range(len(shown))] if numbered else []
    common = {"type": "category", "constrain": "domain", "showgrid": False, "automargin": False}
    common |= {"tickvals": list(ticks), "ticktext": list(ticks.values()), "ticklabelstandoff": 8}
    return figure(
        [cells],
        height,
        shapes=shapes,
        margin={
            "l": 32 + max(map(_width, "<br>".join(ticks.values()).split("<br>"))),
            "r": 68,
            "b": 36,
            "t": 16,
        },
        xaxis=common | {"ticktext": numbers, "tickvals": names[: len(numbers)], "tickangle": 0},
        yaxis=common | {"autorange": "reversed", "scaleanchor": "x"},
    )


def _square(x0: float, x1: float, y0: float, y1: float, line: Trace) -> Trace:
    return {"type": "rect", "x0": x0, "x1": x1, "y0": y0, "y1": y1, "line": line}


def _against(result: Comparison, order: Sequence[int], height: int) -> go.Figure:
    rows = [escaped(result.names[i]) for i in order]
    cells = _cells(result.distances[list(order)], [*map(escaped, result.column_names)], rows)
    side = {"type": "category", "automargin": True}
    return figure([cells], height, xaxis=side, yaxis=side | {"autorange": "reversed"})


def _cells(values: NDArray[np.floating], across: list[str], down: list[str]) -> Trace:
    # A few outliers would otherwise take most of the colour scale.
    top = float(np.quantile(values, 0.99) if len(values) > 30 else values.max()) or 1.0
    return {
        "type": "heatmap",
        "z": values,
        "x": across,
        "y": down,
        "zmin": 0,
        "zmax": top,
        "colorscale": "Viridis",
        "colorbar": colourbar("Distance", len=0.6, xpad=6),
        "hovertemplate": "%{y}<br>%{x}<br><b>%{z:.4g}</b><extra></extra>",
    }


def _among(result: Comparison) -> Floats:
    if result.names != result.column_names or len(result.names) < 2:
        raise DataError("This figure needs the distances among several systems. Omit `against`.")
    return result.distances


def mds(
    result: Comparison,
    dimensions: int = 2,
    *,
    layout: Layout | None = None,
    marked: Sequence[int] = (),
    legend: bool = True,
    palette: Palette | None = None,
    height: int = 410,
) -> go.Figure:
    """A map in 2 or 3 dimensions, on which similar systems lie close together.

    If some are `marked`, the others fade.
    """
    layout = layout or analysis.mds(_among(result), dimensions)
    palette = palette or Palette(result.groups)
    dimensions, count = layout.coordinates.shape[1], len(result.names)
    named = _with_room(layout.coordinates) if count <= 12 else set()
    traces, chosen = [], set(marked)
    for group, members in palette.members(result.groups).items():
        size = 11 if count <= 50 else 8 if count <= 400 else 5
        marker = {"color": palette.colour(group), "symbol": palette.symbol(group), "size": size}
        if dimensions == 3:
            marker |= {"symbol": _SYMBOLS_3D[palette.rank(group) % 3], "size": size / 2}
        elif chosen:
            marker["opacity"] = [1.0 if i in chosen else 0.25 for i in members]
            if len(chosen) <= 2:
                marker["size"] = [size + 6 * (i in chosen) for i in members]
                marker["line"] = {"width": 0}
        traces.append(
            {
                "type": "scatter3d" if dimensions == 3 else "scatter",
                "mode": "markers+text" if named else "markers",
                **dict(zip("xyz", layout.coordinates[members].T, strict=False)),
                "name": label(group),
                "text": [label(result.names[i], 18) if i in named else "" for i in members],
                "textposition": "top center",
                "hovertext": [escaped(result.names[i]) for i in members],
                "customdata": members,
                "hovertemplate": "%{hovertext}<extra></extra>",
                "marker": {"opacity": 0.85} | marker,
            }
            | ({"cliponaxis": False} if dimensions == 2 else {})
        )
    legend = legend and 1 < len(traces) <= _MOST_NAMES
    top = 20 * -(-len(traces) // (3 + 2 * palette.ordered))
    scale: dict[str, Trace] = {}
    if palette.ordered and len(traces) > _MOST_STEPS:
        legend, scale = False, {"coloraxis": palette.scale()}
        nowhere = {name: [None] for name in "xyz"[:dimensions]} | {"mode": "markers"}
        bar = {"type": traces[0]["type"], "marker": {"color": [0], "coloraxis": "coloraxis"}}
        traces.append(nowhere | bar)
    elif palette.ordered:  # the path that the parameter takes
        steps = [own for group, own in palette.members(result.groups).items() if group is not None]
        centres = np.array([layout.coordinates[own].mean(axis=0) for own in steps])
        path = {"type": traces[0]["type"], "mode": "lines", "line": {"color": FAINT, "width": 1.5}}
        path |= {"hoverinfo": "skip", "showlegend": False}
        traces.insert(0, path | dict(zip("xyz", centres.T, strict=False)))
    if dimensions == 3:
        view = {"aspectmode": "data", "camera": {"eye": {"x": 1.9, "y": 1.9, "z": 1.4}}}
        scene = {f"{name}axis": {"title": {"text": f"MDS {i}"}} for i, name in enumerate("xyz", 1)}
        return figure(
            traces, height, showlegend=legend, margin={"l": 0, "b": 0}, scene=scene | view, **scale
        )
    axes = {
        "xaxis": axis(f"MDS 1 (stress {layout.stress:.2f})"),
        "yaxis": axis("MDS 2", scaleanchor="x"),
    }
    margin = {"t": min(16 + legend * top, 120)}
    return figure(traces, height, showlegend=legend, margin=margin, **axes, **scale)


def dendrogram(result: Comparison, *, palette: Palette | None = None) -> go.Figure:
    """The average-linkage tree. Systems that join low are alike."""
    linkage, palette = analysis.tree(_among(result)), palette or Palette(result.groups)
    order = leaf_order(linkage).tolist()
    x, y = branches(linkage)
    line = {"color": GREY, "width": 1}
    traces: list[Trace] = [
        {"x": x, "y": y, "mode": "lines", "line": line, "hoverinfo": "skip", "showlegend": False}
    ]
    members = palette.members([result.groups[i] for i in order])
    for group, places in members.items():
        traces.append(
            {
                "x": places,
                "y": [0] * len(places),
                "mode": "markers",
                "name": label(group),
                "text": [escaped(result.names[order[place]]) for place in places],
                "hovertemplate": "%{text}<extra></extra>",
                "marker": {
                    "color": palette.colour(group),
                    "symbol": palette.symbol(group),
                    "size": 7,
                },
            }
        )
    names = [label(result.names[i]) for i in order] if len(order) <= 50 else []
    xaxis = axis("Systems", tickvals=list(range(len(names))), ticktext=names, showgrid=False)
    legend = 1 < len(members) <= _MOST_NAMES
    return figure(traces, 420, xaxis=xaxis, yaxis=axis("Mean distance"), showlegend=legend)


def within_between(result: Comparison, *, palette: Palette | None = None) -> go.Figure:
    """Each group's own distances, in colour, beside those to the other groups."""
    distances = analysis.within_and_between(_among(result), result.groups, result.subjects)
    palette = palette or Palette(result.groups)
    groups = sorted(distances, key=palette.rank)
    traces = []
    for place, group in enumerate(groups):
        for values, shift, colour, kind in zip(
            distances[group],
            (-0.18, 0.18),
            (palette.colour(group), GREY),
            ("within", "to other groups"),
            strict=True,
        ):
            if values.size:
                quantiles = np.quantile(values, [0, 0.25, 0.5, 0.75, 1])[:, None]
                parts = ("lowerfence", "q1", "median", "q3", "upperfence")
                traces.append(
                    {"type": "box", "x": [place + shift], "width": 0.3, "marker": {"color": colour}}
                    | {"name": f"{label(group)}, {kind}", "hoverinfo": "y+name"}
                    | dict(zip(parts, quantiles, strict=True))
                )
    xaxis = axis("Group", tickvals=list(range(len(groups))), ticktext=list(map(label, groups)))
    return figure(
        traces, 400, xaxis=xaxis, yaxis=axis("Distance", rangemode="tozero"), showlegend=False
    )


def silhouette(result: Comparison, values: Floats, palette: Palette) -> go.Figure:
    traces, start = [], 0
    for group, members in palette.members(result.groups).items():
        if group is not None:
            members.sort(key=lambda i: -values[i])
            traces.append(
                {
                    "type": "bar",
                    "x": np.arange(len(members)) + start,
                    "y": values[members],
                    "name": label(group),
                    "hovertext": [escaped(result.names[i]) for i in members],
                    "hovertemplate": "%{hovertext}<br><b>%{y:.2f}</b><extra></extra>",
                    "marker": {"color": palette.colour(group), "line": {"width": 0}},
                }
            )
            start += len(members) + 1
    mean = float(np.nanmean(values))
    line = {"type": "line", "xref": "paper", "x0": 0, "x1": 1, "y0": mean, "y1": mean}
    return figure(
        traces,
        400,
        shapes=[line | {"line": {"color": GREY, "dash": "dash", "width": 1}}],
        xaxis=axis("Systems, by group", showticklabels=False),
        yaxis=axis("Silhouette", zeroline=True, zerolinecolor=FAINT),
        showlegend=len(traces) <= _MOST_NAMES,
        bargap=0.1,
    )


def _wrapped(group: str | None) -> str:
    """On two lines, if it is long and has room."""
    lines = textwrap.wrap(group or "", max(12, len(group or "") // 2 + 3), break_long_words=False)
    return "<br>".join(map(label, lines)) if len(lines) == 2 else label(group)


def _width(tick: str) -> int:
    """About how many pixels a tick label takes."""
    return round(
        sum(
            12 if east_asian_width(c) in "WF" else 8 if c.isupper() else 5.8
            for c in html.unescape(tick)
        )
    )


def _with_room(coordinates: Floats) -> set[int]:
    """The points whose names would not cover another point or its name."""
    room = np.ptp(coordinates, axis=0).max() * np.array([0.2, 0.07])
    gaps = np.abs(coordinates[:, None, :2] - coordinates[:, :2])
    return set(np.flatnonzero((gaps <= room).all(axis=2).sum(axis=1) == 1).tolist())


def _runs(groups: Sequence[str | None]) -> list[tuple[str | None, int, int]]:
    starts = [i for i, group in enumerate(groups) if i == 0 or group != groups[i - 1]]
    return [(groups[a], a, b) for a, b in zip(starts, [*starts[1:], len(groups)], strict=True)]
