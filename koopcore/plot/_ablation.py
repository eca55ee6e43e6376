"""Figures of the ablations."""

import textwrap
from collections.abc import Sequence
from typing import Any

import numpy as np
import plotly.graph_objects as go

from koopcore import METHODS, System
from koopcore.plot._palette import Palette
from koopcore.plot._sweeps import level, wrapped
from koopcore.plot.style import COLOURS, FAINT, GREY, SYMBOLS, Trace, axis, escaped, figure
from koopcore.tuning import BASELINE, NOISE_LEVELS, NoiseCurve, Objective, SideBySide
from koopcore.typing import Ints, Record

_HOVER = {"hovertemplate": "%{hovertext}<extra></extra>"}


def ablation_cell(
    record: Record, systems: Sequence[System], palette: Palette, height: int
) -> go.Figure:
    """The map of the systems, beside their eigenvalues."""

    def points(x: Any, y: Any, owners: Ints, size: Any) -> Trace:
        groups = [systems[owner].group for owner in owners]
        marker = {"color": list(map(palette.colour, groups)), "size": size, "opacity": 0.75}
        marker |= {"symbol": list(map(palette.symbol, groups)), "line": {"width": 0}}
        names = [escaped(systems[owner].name) for owner in owners]
        return {"x": x, "y": y, "mode": "markers", "marker": marker, "hovertext": names} | _HOVER

    values, weights = record["eigenvalues"], record["weights"]
    across, up = record["coordinates"].T
    sizes = np.clip(12 * np.sqrt(weights), 1.5, 8).round(1)
    turn = np.exp(2j * np.pi * np.linspace(0, 1, 181))
    circle = {"x": turn.real, "y": turn.imag, "mode": "lines", "hoverinfo": "skip"}
    second = {"xaxis": "x2", "yaxis": "y2"}
    traces = [
        points(across, up, record["mapped"], 5 if len(systems) > 50 else 7),
        circle | second | {"line": {"color": FAINT, "width": 1}},
        points(values.real, values.imag, record["owners"], sizes) | second,
    ]
    # A square around the eigenvalues and 1, since slow modes would otherwise lie in one spot.
    left, right = min(values.real.min(), 1.0), max(values.real.max(), 1.0)
    half, centre = 1.15 * max((right - left) / 2, values.imag.max(), 1e-3), (left + right) / 2
    hidden = {"visible": False}
    return figure(
        traces,
        height,
        showlegend=False,
        margin={"l": 0, "r": 0, "t": 0, "b": 0},
        xaxis=hidden | {"domain": [0, 0.5]},
        yaxis=hidden | {"scaleanchor": "x"},
        xaxis2=hidden
        | {"range": [centre - half, centre + half], "domain": [0.52, 1], "anchor": "y2"},
        yaxis2=hidden | {"range": [-half, half], "scaleanchor": "x2", "anchor": "x2"},
    )


def side_by_side(batch: SideBySide) -> go.Figure:
    objective = batch.scorer.objective
    order = [*batch.whole, *(point for point in batch.points if point not in batch.whole)]
    names = [
        "<br>".join(
            [f"<b>{METHODS[method].title}</b>", *textwrap.wrap(batch.described(method), 44)]
        )
        for (method,) in order
    ]
    cells = [batch.cells.get(point) for point in order]
    times = [batch.time(point) for point in order]
    words = [
        ""
        if found is None
        else "not possible"
        if found.score is None
        else objective.text(found.score) + (f", {found.lost:,} lost" if found.lost else "")
        for found in cells
    ]
    bars: Trace = {"type": "bar", "orientation": "h", "y": names, "textposition": "outside"}
    bars |= {"cliponaxis": False}
    scores = bars | {
        "x": [(found and found.score) or 0 for found in cells],
        "text": words,
        "marker": {"color": [_colour(p[0]) if p in batch.whole else FAINT for p in order]},
        "hovertext": [
            "<br>".join([name, *wrapped(found.problem if found else "Not run yet")])
            for name, found in zip(names, cells, strict=True)
        ],
    }
    clock = bars | {
        "x": [seconds or 0 for seconds in times],
        "text": ["" if seconds is None else f"{float(f'{seconds:.2g}'):g} s" for seconds in times],
        "marker": {"color": FAINT},
        "xaxis": "x2",
        "hoverinfo": "skip",
    }
    lowest = min([0.0, *(1.3 * score - 0.1 for score in batch.whole.values() if score < 0)])
    chance = batch.scorer.chance()
    longest = max([0.1, *filter(None, times)])
    return figure(
        [scores | _HOVER, clock],
        80 + len(names) * max(36, 18 + 16 * max(name.count("<br>") for name in names)),
        showlegend=False,
        margin={"l": 280, "t": 24},
        shapes=[level("chance", chance, upright=True)] if chance else [],
        xaxis=_score_axis(objective) | {"domain": [0, 0.62], "range": [lowest, 1.09]},
        xaxis2=axis("Time without the cache (s)", domain=[0.7, 1], range=[0, 1.25 * longest]),
        yaxis={"autorange": "reversed", "type": "category"},
    )


def noise(batch: NoiseCurve) -> go.Figure:
    objective, chance = batch.scorer.objective, batch.scorer.chance()
    levels = [f"{share:.0%}" for share in NOISE_LEVELS]
    traces = [
        {
            "x": list(range(len(levels))),
            "y": batch.curve(method),
            "name": METHODS[method].title,
            "mode": "lines+markers",
            "line": {"color": _colour(method), "dash": "dot" if method == BASELINE else "solid"},
            "marker": {"size": 8, "symbol": SYMBOLS[list(METHODS).index(method) % len(SYMBOLS)]},
            "hovertemplate": "%{y}",
        }
        for method in batch.methods
    ]
    xaxis = axis(
        "Added noise, as a share of each channel's standard deviation",
        tickvals=list(range(len(levels))),
        ticktext=levels,
        range=[-0.2, len(levels) - 0.8],
    )
    return figure(
        traces,
        400,
        showlegend=True,
        shapes=[level("chance", chance)] if chance else [],
        xaxis=xaxis,
        yaxis=_score_axis(objective) | {"rangemode": "tozero"},
    )


def _colour(method: str) -> str:
    return GREY if method == BASELINE else COLOURS[list(METHODS).index(method) % len(COLOURS)]


def _score_axis(objective: Objective) -> dict[str, Any]:
    return axis(objective.title, tickformat=objective.form)
