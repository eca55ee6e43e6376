"""Figures of what goes with the systems' labels: a number, two labels, and the channels."""

from typing import Any

import numpy as np
import plotly.graph_objects as go

from koopcore._errors import DataError
from koopcore.evidence import ALPHA, Association, Differences, Grid, Tracks
from koopcore.plot import style
from koopcore.plot._evidence import HEIGHT, weight_by_frequency
from koopcore.plot._palette import Palette
from koopcore.plot.style import COLOURS, GREY, SYMBOLS, Trace, axis, figure, label
from koopcore.typing import Floats

_MOST_POINTS = 3000
_STEPS = 8  # of a line through a cloud of points
_MOST_CHANNELS = 24
_MOST_WRITTEN = 12  # cells a side, for a number in each
_MOST_TICKS = 25


def association(found: Association) -> go.Figure:
    """Each pair's distance against its gap in the number."""
    count = found.pairs.shape[1]
    shown = np.random.default_rng(0).choice(count, min(count, _MOST_POINTS), replace=False)
    x, y = found.pairs[:, shown].astype(np.float32)
    marker = {"color": GREY, "size": 7 if count < 200 else 4, "opacity": 0.4}
    hover = {"hovertemplate": "%{x:.3g}, %{y:.3g}<extra></extra>"}
    name = "Pairs within a subject" if found.design == "within subjects" else "Pairs of systems"
    points = {"x": x, "y": y, "mode": "markers", "marker": marker, "name": name}
    line = _medians(*found.pairs) | {
        "name": "Their median",
        "line": {"color": "#b07d56", "width": 3},
    }
    return figure(
        [points | hover, line],
        HEIGHT,
        showlegend=True,
        xaxis=axis(f"Gap in {label(found.label)}", rangemode="tozero"),
        yaxis=axis(
            "Distance" + ", less the covariates" * bool(found.covariates), rangemode="tozero"
        ),
    )


def tracks(found: Tracks) -> go.Figure:
    """Frequency above and decay below. Only a clear trend gets a line."""
    traces: list[Trace] = []
    for kind, place in enumerate(("y", "y2")):
        for number, track in enumerate(found.modes):
            values = (track.frequencies, track.decay_rates)[kind]
            seen, colour = np.flatnonzero(np.isfinite(values)), COLOURS[number]
            own = {"yaxis": place, "name": f"Mode {number + 1}", "legendgroup": str(number)}
            marker = {"color": colour, "symbol": SYMBOLS[number], "size": 7, "opacity": 0.7}
            traces.append(
                own
                | {"x": found.values[seen], "y": values[seen], "mode": "markers", "marker": marker}
                | {"hovertext": [label(found.names[i], 60) for i in seen], "showlegend": not kind}
                | {"hovertemplate": "%{hovertext}<br>%{x:.4g}, <b>%{y:.3g}</b>"}
            )
            if track.p_values[kind] <= ALPHA:
                line = _medians(found.values[seen], values[seen])
                traces.append(own | line | {"line": {"color": colour}, "showlegend": False})
    low, middle, high = np.quantile(found.values, [0, 0.5, 1])
    scale = {"type": "log"} if low > 0 and high > 100 * low and high > 8 * middle else {}
    return figure(
        traces,
        440,
        showlegend=True,
        xaxis=axis(label(found.label), anchor="y2", **scale),
        yaxis=axis(style.frequency_title(found.rate), domain=[0.53, 1]),
        yaxis2=style.decay_axis(style.decay_title(found.rate, found.decay_name), found.rate)
        | {"domain": [0, 0.47]},
    )


def grid(found: Grid, every_pair: bool = False) -> go.Figure:
    """Each cell's distance from the reference in its row, or from every other cell."""
    first, second = (label(name) for name in found.labels)
    if every_pair:
        kept = np.flatnonzero(found.counts)
        values = found.distances.reshape(found.counts.size, -1)[np.ix_(kept, kept)]
        cells = [f"{row}, {column}" for row in found.rows for column in found.columns]
        rows = columns = tuple(cells[index] for index in kept)
        first = second = f"{first}, {second}"
        title = "Mean distance"
    else:
        values, rows, columns = found.means, found.rows, found.columns
        title = f"Distance from {second} {label(found.reference, 16)}"
    trace: Trace = {
        "type": "heatmap",
        "z": values.astype(np.float32),
        "colorscale": "Viridis",
        "zmin": 0,
        "zmax": float(np.nanmax(values, initial=0.0)) or 1.0,
        "colorbar": style.colourbar(title),
        "hoverongaps": False,
        "hovertemplate": "<b>%{z:.3g}</b><extra></extra>",
    }
    if values.size <= _MOST_POINTS:
        trace["hovertext"] = [[f"{label(r, 60)}<br>{label(c, 60)}" for c in columns] for r in rows]
        trace["hovertemplate"] = "%{hovertext}<br>" + trace["hovertemplate"]
    if max(values.shape) <= _MOST_WRITTEN:
        trace["text"] = [["" if np.isnan(v) else f"{v:.2g}" for v in row] for row in values]
        trace |= {"texttemplate": "%{text}", "xgap": 1, "ygap": 1}
    return figure(
        [trace],
        420,
        xaxis=axis(second, showgrid=False, **_ticks(columns)),
        yaxis=axis(first, showgrid=False, autorange="reversed", **_ticks(rows)),
    )


def differences(found: Differences, palette: Palette | None = None) -> go.Figure:
    """Both groups' weight by frequency, and under it the channels, if the systems share some."""
    palette = palette or Palette(map(str, found.groups))
    if not any(cloud.size for cloud in found.clouds):
        return figure([], HEIGHT, xaxis=axis(style.frequency_title(found.rate)))
    above = weight_by_frequency(found, palette)
    if found.localised is None:
        return above
    below, layout = channel_ratios(found, palette), above.layout.to_plotly_json()
    own = below.layout.to_plotly_json()
    for shape in layout.get("shapes", ()):
        shape["yref"] = "y domain"
    layout["yaxis"] |= {"domain": [0.6, 1]}
    layout["xaxis2"] = own["xaxis"] | {"anchor": "y2"}
    layout["yaxis2"] = own["yaxis"] | {"domain": [0, 0.4], "anchor": "x2"}
    traces = [trace.to_plotly_json() for trace in above.data]
    traces += [trace.to_plotly_json() | {"xaxis": "x2", "yaxis": "y2"} for trace in below.data]
    del layout["height"]
    return figure(traces, 520, **layout)


def channel_ratios(found: Differences, palette: Palette) -> go.Figure:
    """The channels that differ most. Only those that are named have a colour."""
    if (own := found.localised) is None:
        raise DataError("The systems do not share two channels, so those cannot be compared.")
    names, group = own.names[:_MOST_CHANNELS], str(own.group)
    bars = {
        "type": "bar",
        "y": 10 * np.log10(own.ratios[:_MOST_CHANNELS]),
        "width": 0.7,
        "marker": {"color": [palette.colour(group) if n in own.named else GREY for n in names]},
        "hovertext": [label(name, 60) for name in names],
        "hovertemplate": "%{hovertext}<br><b>%{y:.2g} dB</b><extra></extra>",
        "showlegend": False,
    }
    some = f" ({len(names)} of {len(own.names):,})" * (len(own.names) > len(names))
    unit = "Hz" if found.rate else "cycles a sample"
    return figure(
        [bars],
        260,
        xaxis=axis(f"Channel{some}, near {own.frequency:.3g} {unit}", **_ticks(names)),
        yaxis=axis(f"More in {label(group, 14)} (dB)"),
    )


def _medians(x: Floats, y: Floats) -> Trace:
    """A line through the medians of stretches of x that hold about as many points each."""
    steps = int(np.clip(len(x) // 4, 3, _STEPS))
    bins = np.unique(x, return_inverse=True)[1]
    if bins.max() >= _STEPS:
        bins = np.searchsorted(np.quantile(x, np.arange(1, steps) / steps), x)
    points = np.array([[np.median(own[bins == b]) for own in (x, y)] for b in np.unique(bins)])
    return {"x": points[:, 0], "y": points[:, 1], "mode": "lines", "hoverinfo": "skip"}


def _ticks(names: Any) -> dict[str, Any]:
    step = -(-len(names) // _MOST_TICKS)
    places = list(range(0, len(names), step))
    return {"tickvals": places, "ticktext": [label(names[place], 20) for place in places]}
