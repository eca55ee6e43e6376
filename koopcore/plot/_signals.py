"""Figures in time: traces, phase portraits, spectrograms and a mode's course."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import plotly.graph_objects as go
from numpy.typing import NDArray

from koopcore.analysis import Mode, Spectrogram
from koopcore.plot import style
from koopcore.plot._thin import keep_peaks
from koopcore.plot.style import GREY, axis, colourbar, figure, label
from koopcore.typing import Floats

MOST_CHANNELS = 8
PORTRAIT_STEPS = 5000
_MOST_BARS = 24


def traces(
    trial: NDArray[Any],
    names: Sequence[str],
    rate: float | None,
    colour: str,
    height: int,
    times: Floats | None = None,
) -> go.Figure:
    """The first channels of a (time, channels) trial, stacked, each scaled to its own range."""
    names = names[:MOST_CHANNELS]
    lines = []
    for place in range(len(names)):
        kept = keep_peaks(trial[:, place])
        values = trial[kept, place].astype(np.float64)
        values[~np.isfinite(values)] = np.nan
        low, high = (0.0, 0.0) if np.isnan(values).all() else (np.nanmin(values), np.nanmax(values))
        half = (high / 2 - low / 2) or 1.0
        lines.append(
            {
                "x": kept / (rate or 1.0) if times is None else times[kept],
                "y": 0.45 * (values - (high / 2 + low / 2)) / half - place,
                "customdata": values,
                "mode": "lines",
                "showlegend": False,
                "line": {"color": colour, "width": 1},
                "hovertemplate": "%{x:.5g}: <b>%{customdata:.5g}</b><extra></extra>",
            }
        )
    ticks = {"tickvals": -np.arange(len(names)), "ticktext": [label(name, 14) for name in names]}
    axes = {"xaxis": axis(style.time_title(rate)), "yaxis": axis("Channel", **ticks)}
    return figure(lines, height, showlegend=False, **axes)


def portrait(
    trial: NDArray[Any], names: Sequence[str], pair: tuple[int, int], colour: str, height: int
) -> go.Figure:
    """One channel against another, or against its own later self."""
    first, second = pair
    x, y = (trial[:PORTRAIT_STEPS, channel].astype(np.float64) for channel in pair)
    titles = [label(names[first]), label(names[second])]
    if first == second:
        lag = min(5, len(x) // 2) or 1
        x, y, titles[1] = x[:-lag], y[lag:], f"{titles[0]}, {lag} samples later"
    line = {"x": x, "y": y, "mode": "lines", "line": {"color": colour, "width": 1}, "opacity": 0.8}
    return figure([line], height, xaxis=axis(titles[0]), yaxis=axis(titles[1]))


def spectrogram(found: Spectrogram, rate: float | None, height: int) -> go.Figure:
    cells = {
        "type": "heatmap",
        "x": found.times,
        "y": found.frequencies,
        "z": found.decibels.astype(np.float32),
        "zmin": -60,
        "zmax": 0,
        "colorscale": "Viridis",
        "colorbar": colourbar("Power (dB)"),
        "hovertemplate": "%{x:.4g}, %{y:.4g}: <b>%{z:.0f} dB</b><extra></extra>",
    }
    axes = {"xaxis": axis(style.time_title(rate)), "yaxis": axis(style.frequency_title(rate))}
    return figure([cells], height, **axes)


def mode_course(mode: Mode, rate: float | None, colour: str) -> go.Figure:
    lines = []
    parts: tuple[tuple[str, Floats, str], ...] = (
        ("real part", mode.course.real, colour),
        ("amplitude", np.abs(mode.course), GREY),
    )
    for name, values, own in parts:
        kept = keep_peaks(values)
        line = {"color": own, "width": 1.2}
        lines.append(
            {"x": mode.times[kept], "y": values[kept], "name": name, "mode": "lines", "line": line}
        )
    return figure(lines, 320, xaxis=axis(style.time_title(rate)), yaxis=axis("Eigenfunction"))


def mode_channels(mode: Mode, names: Sequence[str], colour: str) -> go.Figure:
    shown = np.sort(np.argsort(-mode.channel_shares)[:_MOST_BARS])
    bars = {
        "type": "bar",
        "y": mode.channel_shares[shown],
        "marker": {"color": colour},
        "hovertemplate": "%{y:.1%}<extra></extra>",
    }
    title = "Channel" if len(shown) == len(names) else f"The {_MOST_BARS} strongest channels"
    ticks = {"tickvals": np.arange(len(shown)), "ticktext": [label(names[i], 14) for i in shown]}
    return figure(
        [bars], 320, xaxis=axis(title, **ticks), yaxis=axis("Share of energy", tickformat=".0%")
    )
