"""Figures of a timeline and of a classification."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import plotly.graph_objects as go

from koopcore._grouping import group_names
from koopcore.monitoring import Classification, Timeline
from koopcore.plot import style
from koopcore.plot._palette import Palette
from koopcore.plot.style import COLOURS, GREY, Trace, axis, colourbar, escaped, figure, label
from koopcore.typing import Floats

_MOST_CELLS = 300  # along a side
_MOST_EVENTS, _MOST_EVENT_LABELS = 2000, 6
_MOST_ROWS = 24
_ALARM = "#d55e00"
_EVENT_COLOURS = (*COLOURS[1:5], *COLOURS[6:])


def timeline(result: Timeline, *, height: int = 640) -> go.Figure:
    """Frequency and decay over time, above the distances between windows; changes and events."""
    rate, times = result.system.rate, result.times
    ends = [times[0] - result.length / 2, times[-1] + result.length / 2]
    found = np.isfinite(result.weights)
    x, weights = np.broadcast_to(times[:, None], found.shape)[found], result.weights[found]
    largest = float(np.clip(900 / len(times), 4, 9))
    marker = {"size": 1.5 + largest * np.sqrt(weights), "color": COLOURS[0], "opacity": 0.75}
    modes = {
        "type": "scatter",
        "mode": "markers",
        "x": x,
        "marker": marker | {"line": {"width": 0}},
    }
    modes |= {"name": "Modes, by weight", "hovertemplate": "%{x:.6g}: %{y:.4g}<extra></extra>"}
    frequencies, decays = result.frequencies[found], result.decay_rates[found]
    least = 1e-4 * (rate or 1.0)  # so that round-off does not fill an axis
    spans = [_span(frequencies, weights, least, 1.0), _span(decays, weights, least, 0.98), ends]
    traces: list[Trace] = [
        modes | {"y": frequencies, "yaxis": "y"},
        modes | {"y": decays, "yaxis": "y2", "showlegend": False},
        _matrix(result) | {"yaxis": "y3"},
    ]
    for side, span in zip(("y", "y2", "y3"), spans, strict=True):
        line = {"color": _ALARM, "width": 2, "dash": "dash"}
        look = {"yaxis": side, "name": "Change", "showlegend": side == "y", "legendgroup": "change"}
        traces += [_upright(result.changes, span, line) | look] * bool(len(result.changes))
    traces += _events(result, ends, spans[0])
    note = {"text": "No mode stands out from chance", "showarrow": False, "font": {"color": GREY}}
    note |= {"xref": "x domain", "yref": "y domain", "x": 0.5, "y": 0.5}
    unit, decay = ("Hz", "1/s") if rate else ("cycles a sample", "per sample")
    titles = (
        f"Frequency<br>({unit})",
        f"{'Decay' if result.unbiased else 'Fitted decay'}<br>({decay})",
    )
    return figure(
        traces,
        height,
        showlegend=True,
        annotations=[] if found.any() else [note],
        xaxis=axis(style.time_title(rate), range=ends, anchor="y3", showgrid=False),
        yaxis=axis(titles[0], domain=[0.72, 1], range=spans[0]),
        yaxis2=axis(titles[1], domain=[0.5, 0.68], range=spans[1]),
        yaxis3=axis(style.time_title(rate), domain=[0, 0.46], range=ends, showgrid=False),
    )


def _span(values: Floats, weights: Floats, least: float, share: float) -> list[float]:
    """From zero to where this share of the weight lies, with room above."""
    if not len(values):
        return [0.0, 1.0]
    low, high = np.quantile(values, [1 - share, share], weights=weights, method="inverted_cdf")
    low, high = min(low, 0.0), max(high, least)
    return [low - 0.04 * (high - low), high + 0.2 * (high - low)]


def _matrix(result: Timeline) -> Trace:
    """Means over cells that are even in time, and blank where there is no window."""
    times = result.times
    width = result.step * np.ceil((np.ptp(times) / result.step + 1) / _MOST_CELLS)
    cells = ((times - times[0] + result.step / 2) // width).astype(np.intp)
    filled, starts, counts = np.unique(cells, return_index=True, return_counts=True)
    sums = np.add.reduceat(np.add.reduceat(result.distances, starts, axis=0), starts, axis=1)
    values = np.full((cells[-1] + 1,) * 2, np.nan, np.float32)
    values[np.ix_(filled, filled)] = sums / np.outer(counts, counts)
    centres = times[0] - result.step / 2 + width * (np.arange(len(values)) + 0.5)
    return {
        "type": "heatmap",
        "z": values,
        "x": centres,
        "y": centres,
        "zmin": 0,
        "zmax": float(np.nanquantile(values, 0.99)) or 1.0,
        "colorscale": "Viridis",
        "colorbar": colourbar("Distance", len=0.46, y=0, yanchor="bottom", xpad=4),
        "hoverongaps": False,
        "hovertemplate": "%{x:.6g} and %{y:.6g}<br><b>%{z:.4g}</b><extra></extra>",
    }


def _upright(places: Sequence[float] | Floats, span: Sequence[float], line: Trace) -> Trace:
    return {
        "type": "scatter",
        "mode": "lines",
        "x": np.repeat(places, 3),
        "y": np.tile([*span, np.nan], len(places)),
        "line": line,
        "hoverinfo": "x+name",
    }


def _events(result: Timeline, ends: Sequence[float], span: Sequence[float]) -> list[Trace]:
    """A mark for each, along the top of the first panel."""
    events = [own for own in result.system.events if ends[0] <= own.onset <= ends[1]]
    events = events[:: -(-len(events) // _MOST_EVENTS) or 1]
    few = len({own.label for own in events}) <= _MOST_EVENT_LABELS
    names = [own.label if few else "Events" for own in events]
    traces = []
    for name, colour in zip(dict.fromkeys(names), _EVENT_COLOURS, strict=False):
        own = [event for event, its in zip(events, names, strict=True) if its == name]
        onsets, look = [e.onset for e in own], {"name": label(name), "legendgroup": f"event {name}"}
        if len(events) <= 40:
            line = {"color": colour, "width": 1, "dash": "dot"}
            traces.append(_upright(onsets, span, line) | look | {"showlegend": False})
        marks: Trace = {"type": "scatter", "mode": "markers", "x": onsets}
        marks |= {"y": [span[1] - 0.05 * (span[1] - span[0])] * len(own)}
        marks |= {"marker": {"symbol": "triangle-down", "size": 9, "color": colour}}
        marks |= {"hovertext": [escaped(e.label) for e in own], "hoverinfo": "x+text"}
        traces.append(marks | look)
    return traces


def classification(result: Classification, *, palette: Palette | None = None) -> go.Figure:
    """Each query's distance to its nearest reference, in the row of the label that it was given."""
    groups = group_names(result.by, result.labels)
    palette = palette or Palette(group_names(result.by, result.reference_labels))
    done = np.flatnonzero(np.isfinite(result.distances))
    # Queries that have thresholds of their own can share an axis only as shares of them.
    limits = result.thresholds[done]
    relative = np.isfinite([result.threshold, *limits]).all() and (limits != result.threshold).any()
    x = result.distances / (result.thresholds if relative else 1.0)
    unit = result.threshold if relative else 1.0
    rows = palette.members([groups[index] for index in done])
    labelled = any(own is not None for own in result.reference_labels)
    names = [label(group) if labelled else "Recordings" for group in rows]
    y = np.zeros(len(x))
    for row, members in enumerate(rows.values()):
        y[done[members]] = row + _spread(len(members))
    pairs = zip(result.known, result.labels, strict=True)
    wrong = np.array([labelled and result.held_out and a not in (None, b) for a, b in pairs])
    kinds = {
        "Own label" if result.held_out and labelled else "Ordinary": (~wrong, "circle"),
        "Another label": (wrong, "circle-open"),
    }
    if not result.held_out:
        kinds = {"New recording": (~result.novel, "circle"), "Novel": (result.novel, "diamond")}
    traces: list[Trace] = []
    for name, (chosen, symbol) in kinds.items():
        if own := done[chosen[done]].tolist():
            colours = [_ALARM if name == "Novel" else palette.colour(groups[n]) for n in own]
            marker: Trace = {
                "color": colours,
                "symbol": symbol,
                "size": 9 if len(done) < 200 else 5,
            }
            words = [_about(result, index) for index in own]
            traces.append(_points(name, x[own], y[own], marker, words))
    if len(result.ordinary) and not result.held_out:
        places = len(names) + _spread(len(result.ordinary))
        marker = {"color": GREY, "size": 5, "opacity": 0.7}
        traces.append(_points("Reference, held out", result.ordinary / unit, places, marker, None))
        names.append("Reference")
    span = [len(names) - 0.5, -0.5]
    if np.isfinite(result.threshold):
        line = {"color": _ALARM, "width": 1.5, "dash": "dash"}
        traces.append(_upright([result.threshold / unit], span, line) | {"name": "Threshold"})
    every = -(-len(names) // _MOST_ROWS)
    ticks = {"tickvals": list(range(len(names)))[::every], "ticktext": names[::every]}
    title = "Distance to the nearest reference" + ", over its threshold" * bool(relative)
    usual = result.threshold / unit
    wide = (
        x[done].min() > 1e-3 * usual and x[done].max() > 5 * usual
    )  # or one would squash the rest
    return figure(
        traces,
        int(np.clip(130 + 38 * len(names), 260, 620)),
        showlegend=True,
        xaxis=axis(title, type="log", dtick="D2") if wide else axis(title, rangemode="tozero"),
        yaxis=axis("Nearest label" * labelled, range=span, **ticks),
    )


def _spread(count: int) -> Floats:
    """Evenly scattered about 0, the first at it."""
    return np.asarray(0.6 * ((0.5 + 0.618034 * np.arange(count)) % 1 - 0.5))


def _points(name: str, x: Floats, y: Floats, marker: dict[str, Any], words: Any) -> Trace:
    trace = {"type": "scatter", "mode": "markers", "name": name, "x": x, "y": y, "marker": marker}
    return trace | ({"hovertext": words, "hoverinfo": "text"} if words else {"hoverinfo": "x"})


def _about(result: Classification, index: int) -> str:
    near = (f"{escaped(own.name)}: {own.distance:.3g}" for own in result.neighbours[index][:5])
    return "<br>".join([f"<b>{escaped(result.names[index])}</b>", *near])
