"""The phase portrait and the time course of simulated orbits."""

from collections.abc import Sequence

import numpy as np
import plotly.graph_objects as go

from koopcore import System
from koopcore.plot import style
from koopcore.plot._palette import Palette
from koopcore.plot.style import Trace, axis, figure, label


def orbits(
    systems: Sequence[System], pair: tuple[int, int], palette: Palette, height: int
) -> go.Figure:
    """Every trial, with a dot where it starts. A lone channel is drawn against its next sample."""
    names = systems[0].channels
    lone = len(names) == 1
    traces: list[Trace] = []
    for system in systems:
        colour, name = palette.colour(system.group), label(system.group, 30)
        paths = [np.c_[t[:-1], t[1:]] if lone else t[:, pair] for t in system.trials]
        joined = np.concatenate([np.r_[path, [[np.nan, np.nan]]] for path in paths])
        starts = np.array([path[0] for path in paths])
        shared = {"name": name, "legendgroup": name, "hoverinfo": "name"}
        x, y = joined.astype(np.float32).T
        line = {"color": colour, "width": 1.2}
        traces.append({"x": x, "y": y, "mode": "lines", "line": line, "opacity": 0.85} | shared)
        dots = {"x": starts[:, 0], "y": starts[:, 1], "marker": {"color": colour, "size": 8}}
        traces.append(dots | {"mode": "markers", "showlegend": False} | shared)
    titles = ("Channel 1", "One step later") if lone else [_title(names[i]) for i in pair]
    axes = {"xaxis": axis(titles[0]), "yaxis": axis(titles[1])}
    margin = {"t": 36 if len(systems) <= 3 else 56, "b": 44}
    return figure(traces, height, showlegend=len(systems) > 1, margin=margin, **axes)


def first_channels(systems: Sequence[System], palette: Palette, height: int) -> go.Figure:
    """The first channel of each system's first trial."""
    rate = systems[0].rate
    traces = [
        {
            "y": system.trials[0][:, 0].astype(np.float32),
            "dx": 1 / (rate or 1),
            "mode": "lines",
            "line": {"color": palette.colour(system.group), "width": 1.2},
            "hoverinfo": "skip",
        }
        for system in systems
    ]
    axes = {"xaxis": axis(style.time_title(rate)), "yaxis": axis(_title(systems[0].channels[0]))}
    return figure(traces, height, showlegend=False, margin={"t": 0, "b": 44}, **axes)


def _title(channel: str) -> str:
    return f"Channel {channel}" if channel.isdigit() else label(channel)
