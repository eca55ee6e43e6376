"""Figures of confirmed modes: their intervals, their evidence, their shapes and what they carry."""

from typing import Any

import numpy as np
import plotly.graph_objects as go
from numpy.typing import NDArray

from koopcore import Modes, Spectrum
from koopcore.plot import style
from koopcore.plot._thin import keep_peaks
from koopcore.plot.style import COLOURS, GREY, Trace, axis, colourbar, figure, label

_CONFIRMED = "#e8590c"
_SWING = [[0, "#2166ac"], [0.5, "#f7f7f7"], [1, "#b2182b"]]
_WHEEL = [[0, "#2f1436"], [0.25, "#6276ba"], [0.5, "#e2d9e2"], [0.75, "#b25652"], [1, "#2f1436"]]
_PHASES, _MOST_BARS, _MOST_POINTS = 16, 32, 96


def modes(found: Modes, *, height: int = 400) -> go.Figure:
    """Frequency against decay, with 95% intervals."""
    xaxis = axis(style.frequency_title(found.rate))
    yaxis = style.decay_axis(style.decay_title(found.rate, "Decay rate"), found.rate)
    return figure(intervals(found), height, xaxis=xaxis, yaxis=yaxis, showlegend=False)


def intervals(found: Modes, plane: Spectrum | None = None, per: float = 1.0) -> list[Trace]:
    """Each mode in its box: by frequency and decay, or in the complex plane of a spectrum's hop."""
    ramp, rest = np.linspace(0, 1, 9), np.zeros(9)
    across, up = (
        np.r_[ramp, rest + 1, ramp[::-1], rest, np.nan],
        np.r_[rest, ramp, rest + 1, ramp[::-1], np.nan],
    )
    frequency, decay = (
        (ends[:, :1] + np.diff(ends) * share).ravel()
        for ends, share in ((found.frequency_intervals, across), (found.decay_intervals, up))
    )
    boxes, centres = frequency + 1j * decay, found.frequencies + 1j * found.decay_rates
    if plane:
        step = plane.settings.get("hop", 1) / (plane.rate or 1.0)
        step *= 1 if plane.rate else plane.settings["downsample"] / found.settings["downsample"]
        with np.errstate(invalid="ignore"):
            boxes, centres = (
                np.exp(step * (2j * np.pi * z.real - z.imag)) for z in (boxes, centres)
            )
    boxes, centres = boxes / per, centres / per
    shared = {"legendgroup": "confirmed", "name": "Confirmed, 95%"}
    outline: Trace = {
        "mode": "lines",
        "line": {"color": _CONFIRMED, "width": 1.5},
        "hoverinfo": "skip",
    }
    marks: Trace = {
        "mode": "markers",
        "marker": {"color": _CONFIRMED, "symbol": "cross", "size": 7},
    }
    marks |= {"hovertemplate": "%{hovertext}<extra></extra>", "showlegend": False}
    marks["hovertext"] = [f"Mode {i + 1} {found.described(i)}" for i in range(len(centres))]
    return [
        {"x": z.real, "y": z.imag} | shared | own for z, own in ((boxes, outline), (centres, marks))
    ]


def stabilisation(found: Modes, *, height: int = 360) -> go.Figure:
    """The frequencies at each order. A real mode is a column, and confirmed ones have a line."""
    tried, points = found.stabilisation, []
    for order, values in tried.items():
        for value in values[(values.imag >= 0) | found.system.iq]:
            before = np.concatenate([tried.get(order - back, []) for back in (1, 2)])
            stays = np.abs(before - value).min(initial=9) <= 0.1 * abs(1 - abs(value)) + 1e-3
            points.append((np.angle(value) / (2 * np.pi) * (found.rate or 1.0), order, stays))
    x, y, stay = np.reshape(points, (-1, 3)).T
    traces = [
        {
            "x": x[stay == kind],
            "y": y[stay == kind],
            "mode": "markers",
            "name": name,
            "marker": look,
        }
        for kind, name, look in (
            (1, "As at a lower order", {"color": COLOURS[0], "size": 7}),
            (0, "New or moved", {"color": GREY, "size": 6, "symbol": "circle-open"}),
        )
    ]
    upright = {"type": "line", "yref": "paper", "y0": 0, "y1": 1, "layer": "below"}
    lines = [
        upright | {"x0": f, "x1": f, "line": {"color": _CONFIRMED, "width": 1}}
        for f in found.frequencies
    ]
    axes = {"xaxis": axis(style.frequency_title(found.rate)), "yaxis": axis("Order of the model")}
    return figure(traces, height, shapes=lines, showlegend=True, **axes)


def model_spectrum(found: Modes, *, height: int = 360) -> go.Figure:
    """The power spectrum that the confirmed modes and white noise give, over the measured one."""
    frequencies, measured, modelled = found.power_spectra()
    floor = 0.1 * np.quantile(measured, 0.02) + 1e-16
    traces = [
        {"x": frequencies, "y": np.maximum(own, floor), "name": name, "mode": "lines", "line": line}
        for own, name, line in (
            (measured, "Measured", {"color": GREY, "width": 1}),
            (modelled, "The modes, and white noise", {"color": _CONFIRMED, "width": 2}),
        )
    ]
    yaxis = axis("Share of power", type="log", exponentformat="power")
    return figure(
        traces, height, xaxis=axis(style.frequency_title(found.rate)), yaxis=yaxis, showlegend=True
    )


def mode_shape(found: Modes, index: int = 0, *, height: int = 320) -> go.Figure:
    """A mode's size and phase in each channel. That of a field is a picture, and can be played."""
    shape, system = found.shapes[:, index], found.system
    if system.grid is None:
        names = system.channels[:: 1 + system.iq]
        shown = np.sort(np.argsort(-np.abs(shape))[:_MOST_BARS])
        marker = {"color": COLOURS[0]}
        bars = {"type": "bar", "y": np.abs(shape[shown]), "marker": marker, "hoverinfo": "y+text"}
        bars["text"] = [
            f"{phase:.0f}°".replace("-", "−") for phase in np.angle(shape[shown], deg=True) + 1e-9
        ]
        ticks = {
            "tickvals": np.arange(len(shown)),
            "ticktext": [label(names[i], 14) for i in shown],
        }
        return figure(
            [bars], height, xaxis=axis("Channel, with its phase", **ticks), yaxis=axis("Size")
        )
    step = -(-max(system.grid) // _MOST_POINTS)
    picture = shape.reshape(system.grid)[::step, ::step] / np.abs(shape).max()
    turn = np.exp(2j * np.pi * np.sign(found.frequencies[index]) * np.arange(_PHASES) / _PHASES)
    panels = (
        ("Amplitude", np.abs(picture), "Viridis", 0, 1),
        ("Phase (degrees)", np.angle(picture, deg=True), _WHEEL, -180, 180),
        ("Through a cycle", picture.real, _SWING, -1, 1),
    )
    traces, layout = [], {}
    for place, (title, values, colours, low, high) in enumerate(panels):
        own = str(place + 1) * bool(place)
        cells = {"type": "heatmap", "z": values.astype(np.float32), "zmin": low, "zmax": high}
        cells |= {"colorscale": colours, "xaxis": f"x{own}", "yaxis": f"y{own}"}
        traces.append(cells | {"colorbar": colourbar("", x=place / 3 + 0.275, len=0.7)})
        bare = {"showticklabels": False, "showgrid": False, "constrain": "domain"}
        layout[f"xaxis{own}"] = axis(
            title, domain=[place / 3, place / 3 + 0.27], anchor=f"y{own}", **bare
        )
        layout[f"yaxis{own}"] = axis(
            "", autorange="reversed", scaleanchor=f"x{own}", anchor=f"x{own}", **bare
        )
    pace = {"frame": {"duration": 90, "redraw": True}, "mode": "immediate"}
    play = {
        "label": "Play",
        "method": "animate",
        "args": [[str(k % _PHASES) for k in range(3 * _PHASES + 1)], pace],
    }
    button = {
        "type": "buttons",
        "buttons": [play],
        "x": 0.67,
        "y": 1.02,
        "xanchor": "left",
        "yanchor": "bottom",
    }
    button |= {"bgcolor": "#f0f2f6", "font": {"color": "#222222"}}
    drawn = figure(
        traces, height, updatemenus=[button], margin={"l": 0, "r": 10, "t": 40, "b": 36}, **layout
    )
    drawn.frames = [
        {
            "name": str(k),
            "traces": [2],
            "data": [{"type": "heatmap", "z": (picture * z).real.astype(np.float32)}],
        }
        for k, z in enumerate(turn)
    ]
    return drawn


def over_data(
    found: Modes,
    data: NDArray[Any],
    model: NDArray[Any],
    name: str,
    *,
    start: int = 0,
    height: int = 300,
) -> go.Figure:
    """One channel of the data from the step `start` on, under its reconstruction or forecast."""
    traces = []
    for values, title, line in (
        (data, "Data", {"color": GREY, "width": 1}),
        (model, name, {"color": _CONFIRMED, "width": 1.5}),
    ):
        kept = keep_peaks(values := np.asarray(values.real, np.float64))
        times = (start + kept) / (found.system.rate or 1.0)
        traces.append({"x": times, "y": values[kept], "name": title, "mode": "lines", "line": line})
    axes = {"xaxis": axis(style.time_title(found.system.rate)), "yaxis": axis("Value")}
    return figure(traces, height, showlegend=True, **axes)
