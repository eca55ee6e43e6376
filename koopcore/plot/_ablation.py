"""Figures of the ablations."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import plotly.graph_objects as go

from koopcore import METHODS, DataError, Result, System
from koopcore.plot._palette import Palette
from koopcore.plot._sweeps import level
from koopcore.plot.style import COLOURS, FAINT, GREY, SYMBOLS, Trace, axis, escaped, figure
from koopcore.tuning import (
    BASELINE,
    CHANCE,
    HIGH,
    LOW,
    NOISE_LEVELS,
    OBJECTIVES,
    NoiseCurve,
    Objective,
)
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


def ablation(result: Result) -> go.Figure:
    """Each embedding with each selection of modes: its score, and the 95% interval."""
    return _intervals(result, lambda row, name: COLOURS[row // 3 % len(COLOURS)])


def methods(result: Result) -> go.Figure:
    """The result of `compare_methods`: each one's score, and the 95% interval."""
    plain = METHODS[BASELINE].title
    return _intervals(result, lambda row, name: GREY if name == plain else COLOURS[0])


def _intervals(result: Result, colour: Callable[[int, str], str]) -> go.Figure:
    """From the table alone, which is all that a project keeps. Names lie over their intervals."""
    table = result.table
    try:
        objective = next(own for own in OBJECTIVES.values() if own.title in table)
        names = [str(name) for name in next(iter(table.values()))]
        rows = np.array([table[own] for own in (objective.title, LOW, HIGH, CHANCE)], float).T
        chance, named = float(rows[0, 3]), list(zip(names, rows, strict=True))
    except (StopIteration, LookupError, TypeError, ValueError):
        raise DataError(f"{result.title} has no scores with intervals to draw.") from None
    known = rows[np.isfinite(rows)]
    left, right = (
        (0.0, 1.0) if objective.is_share else (known.min(initial=0), known.max(initial=0.1))
    )
    spare, words, faint = 0.02 * (right - left), [], {"mode": "lines", "hoverinfo": "skip"}
    rails = [(x, row) for row in range(len(names)) for x in (left, right, None)]
    traces: list[Trace] = [_path(rails) | faint | {"line": {"color": FAINT, "width": 1}}]
    if chance > 0:  # a tick on each rail, since a line would cross the names
        ticks = [(chance, y) for row in range(len(names)) for y in (row - 0.12, row + 0.12, None)]
        word = {"x": [chance], "y": [len(names) - 0.7], "text": ["chance"], "mode": "text"}
        traces += [_path(ticks) | faint | {"line": {"color": GREY, "width": 2}}, faint | word]
    for row, (name, (score, low, high, _)) in enumerate(named):
        if np.isnan(score):
            words.append(f"{escaped(name)}: not scored")
            continue
        words.append(f"{escaped(name)}: <b>{objective.text(score)}</b>")
        hover = f"{words[-1]}<br>95%: {objective.text(low)} to {objective.text(high)}"
        line = {"color": colour(row, name), "width": 3}
        point = {"mode": "markers", "marker": {"color": line["color"], "size": 10}}
        traces += [
            {"x": [low, high], "y": [row, row], "mode": "lines", "line": line, "hoverinfo": "skip"},
            {"x": [score], "y": [row], "hovertext": [hover]} | point | _HOVER,
        ]
    labels = {"x": [left] * len(names), "y": np.arange(len(names)) - 0.32, "text": words}
    traces.append(labels | {"mode": "text", "textposition": "middle right", "hoverinfo": "skip"})
    title = f"{objective.title}, with 95% interval"
    return figure(
        traces,
        80 + 42 * len(names),
        showlegend=False,
        margin={"l": 14, "r": 24, "t": 8},
        xaxis=axis(title, tickformat=objective.form, range=[left - spare, right + spare]),
        yaxis={
            "range": [len(names) - 0.45, -0.7],
            "showticklabels": False,
            "showgrid": False,
            "zeroline": False,
        },
    )


def _path(points: Sequence[tuple[float | None, float | None]]) -> Trace:
    return {"x": [x for x, _ in points], "y": [y for _, y in points]}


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
