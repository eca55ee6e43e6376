"""A recording on its own clock, with its events: as traces, or as a raster if it counts spikes."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np
import plotly.graph_objects as go
from numpy.typing import NDArray

from koopcore import Event, System
from koopcore.plot import style
from koopcore.plot._signals import MOST_CHANNELS, traces
from koopcore.plot.style import COLOURS, GREY, Trace, axis, figure, label
from koopcore.typing import Floats

_MOST_LABELS = 6  # of events; the rarer ones share a colour
_MOST_EVENTS = 2000
MOST_UNITS, _MOST_MARKS = 100, 20_000


def recording(
    system: System, trial: int = 0, *, colour: str = COLOURS[0], height: int = 300
) -> go.Figure:
    """One trial, or all of them if they follow one another."""
    times, trials = system.times, system.trials
    shown = range(len(trials)) if times.in_turn else [trial]
    gap = np.full((1, len(system.channels)), np.nan, system.samples.dtype)
    width = MOST_UNITS if system.counts_spikes else MOST_CHANNELS
    values = np.concatenate([part[:, :width] for n in shown for part in (trials[n], gap)])
    clock = np.concatenate(
        [times.starts[n] + np.arange(times.lengths[n] + 1) / times.rate for n in shown]
    )
    if system.counts_spikes:
        drawn = _raster(values, clock, system, colour, height)
    else:
        drawn = traces(values, system.channels, system.rate, colour, height, clock)
    events = [event for event in system.events if clock[0] <= event.onset <= clock[-1]]
    marks = event_lines(events, (0.6 - values.shape[1], 0.5), colour)
    drawn.add_traces(marks)
    return drawn.update_layout(showlegend=bool(marks), margin_t=36 if marks else 10)


def event_lines(events: Sequence[Event], span: tuple[float, float], avoid: str = "") -> list[Trace]:
    """An upright line for each event, in a colour for each of the commonest labels."""
    counts = Counter(event.label for event in events)
    common = [name for name, _ in counts.most_common(_MOST_LABELS)]
    colours = dict(zip(common, (own for own in COLOURS[1:] if own != avoid), strict=False))
    lines = []
    for name in [*common, None]:
        onsets = [e.onset for e in events if (e.label if e.label in colours else None) == name]
        some = onsets[:: -(-len(events) // _MOST_EVENTS) or 1]
        lines += [
            {
                "x": np.repeat(some, 3),
                "y": [*span, None] * len(some),
                "mode": "lines",
                "name": f"{'other events' if name is None else label(name, 18)} ({len(onsets):,})",
                "line": {"color": colours.get(name or "", GREY), "width": 1},
                "opacity": 0.7,
                "hovertemplate": "%{x:.5g}",
            }
        ] * bool(onsets)
    return lines


def _raster(
    counts: NDArray[Any], clock: Floats, system: System, colour: str, height: int
) -> go.Figure:
    """A mark for each bin with spikes. Past a screenful, neighbouring bins share one."""
    steps, units = np.nonzero(counts > 0)
    size = 1
    while len(steps) > _MOST_MARKS:
        size *= 2
        steps, units = np.unique([steps // size * size, units], axis=1)
    rows = counts.shape[1]
    marks = {
        "x": clock[steps].astype(np.float32),
        "y": -units,
        "mode": "markers",
        "marker": {
            "symbol": "line-ns-open",
            "color": colour,
            "size": max(2, min(16, 0.5 * height / rows)),
            "line": {"width": 0.6},
        },
        "showlegend": False,
        "hoverinfo": "skip",
    }
    named = range(0, rows, -(-rows // 10))
    ticks = {
        "tickvals": [-n for n in named],
        "ticktext": [label(system.channels[n], 14) for n in named],
    }
    yaxis = axis("Unit", range=[0.4 - rows, 0.6], showgrid=False, **ticks)
    return figure([marks], height, xaxis=axis(style.time_title(system.rate)), yaxis=yaxis)
