"""Figures of the Evidence page."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import plotly.graph_objects as go

from koopcore import System
from koopcore.evidence import (
    ALPHA,
    TOLERANCE,
    Differences,
    Dispersion,
    GroupTest,
    Interval,
    NoiseFloor,
    SelfCheck,
    Surrogates,
    p_text,
)
from koopcore.plot import style
from koopcore.plot._palette import Palette
from koopcore.plot.style import COLOURS, FAINT, GREY, Trace, axis, figure, label
from koopcore.typing import Floats

HEIGHT = 340
_ACCENT, _PLAIN = "#ff4b4b", "#b07d56"  # no group has these
_MOST_POINTS = 3000
_MOST_WRITTEN = 10  # groups, for a number in each cell
_SHOWN_STEPS = 400


def shuffles(test: GroupTest) -> go.Figure:
    values = np.append(test.null, test.effect_size)
    low, high = min(0.0, values.min()), max(values.max(), 0.01)
    edges = np.linspace(low, high * 1.02, 81)
    what = f"{label(test.label)} accounts" if test.covariates else "the groups account"
    return figure(
        [_histogram(test.null, edges, "Shuffled labels", GREY)],
        HEIGHT,
        xaxis=axis(f"Variation that {what} for (R²)", range=[low, high * 1.12])
        | {"tickformat": ".1~%"},
        yaxis=axis("Share of shuffles", tickformat=".0%"),
        **_marks([(test.effect_size, "Your labels", _ACCENT)]),
    )


def contrasts(test: GroupTest, palette: Palette) -> go.Figure:
    names = sorted(map(str, test.labelling.names), key=palette.rank)
    size = len(names) - 1
    effects = np.full((size, size), np.nan)
    written, hover = (np.full((size, size), "", dtype=object) for _ in range(2))
    for contrast in test.contrasts:
        column, row = sorted(names.index(str(g)) for g in (contrast.first, contrast.second))
        cell, clear = (row - 1, column), contrast.adjusted_p <= ALPHA
        effects[cell] = contrast.effect_size
        share = f"{max(contrast.effect_size, 0):.0%}"
        written[cell] = (share if len(names) <= _MOST_WRITTEN else "") + "*" * clear
        hover[cell] = (
            f"{label(names[column], 60)}<br>{label(names[row], 60)}<br>"
            f"<b>R² {share}</b>, adjusted p {p_text(contrast.adjusted_p)}"
        )
    cells = {
        "type": "heatmap",
        "z": effects,
        "text": written.tolist(),
        "texttemplate": "%{text}",
        "hovertext": hover.tolist(),
        "hovertemplate": "%{hovertext}<extra></extra>",
        "hoverongaps": False,
        "colorscale": [[0, "#eef1f4"], [1, "#c99a73"]],
        "textfont": {"color": "#222222"},
        "zmin": 0,
        "showscale": False,
        "xgap": 2,
        "ygap": 2,
    }
    common = {"tickvals": list(range(size)), "showgrid": False, "zeroline": False}
    ticks = [label(name, 20) for name in names]
    fit = size * max(map(len, ticks)) <= 45
    return figure(
        [cells],
        HEIGHT,
        margin={"l": 130, "b": 80},
        xaxis=common | {"ticktext": ticks[:-1], "tickangle": 0 if fit else -30},
        yaxis=common | {"ticktext": ticks[1:], "autorange": "reversed"},
    )


def spreads(dispersion: Dispersion, palette: Palette) -> go.Figure:
    means = {str(group): mean for group, mean in dispersion.spreads.items()}
    return by_group(means, "Mean distance to the group's centre", palette, HEIGHT)


def by_group(values: dict[str, float], title: str, palette: Palette, height: int) -> go.Figure:
    names = sorted(values, key=palette.rank)
    bars = {
        "type": "bar",
        "y": [values[name] for name in names],
        "width": 0.6,
        "marker": {"color": list(map(palette.colour, names))},
        "hovertext": [label(name, 60) for name in names],
        "hovertemplate": "%{hovertext}<br><b>%{y:.4g}</b><extra></extra>",
    }
    ticks = [label(name, 20) for name in names] if len(names) <= 24 else []
    xaxis = axis("Group", tickvals=list(range(len(ticks))), ticktext=ticks)
    if len(ticks) * max(map(len, ticks), default=0) > 45:  # or those at the right would be hidden
        xaxis["tickangle"] = -30
    return figure([bars], height, xaxis=xaxis, yaxis=axis(label(title, 40)))


def mode_clouds(found: Differences, palette: Palette) -> go.Figure:
    traces: list[Trace] = []
    heaviest = max(cloud[2].max(initial=0.0) for cloud in found.clouds)
    for group, cloud in zip(map(str, found.groups), found.clouds, strict=True):
        frequency, decay, weight = cloud[:, np.argsort(-cloud[2])[:_MOST_POINTS]]
        marker = {"color": palette.colour(group), "symbol": palette.symbol(group), "opacity": 0.45}
        traces.append(
            {
                "x": frequency.astype(np.float32),
                "y": decay.astype(np.float32),
                "mode": "markers",
                "name": label(group),
                "marker": marker
                | {"size": 2 + 14 * np.sqrt(weight / heaviest), "line": {"width": 0}},
                "hovertemplate": "%{x:.3g}, %{y:.3g}",
            }
        )
    notes = [
        {"x": mode.frequency, "y": mode.decay_rate, "text": f"<b>{number}</b>"}
        | {"ax": 18 if number % 2 else -18, "ay": -26 - 10 * number, "arrowcolor": GREY}
        | {"bgcolor": palette.colour(str(mode.group)), "font": {"color": "white"}, "borderpad": 3}
        for number, mode in enumerate(found.modes, 1)
    ]
    return figure(
        traces,
        HEIGHT,
        showlegend=True,
        annotations=notes,
        xaxis=axis(style.frequency_title(found.rate), range=_extent(found, 0)),
        yaxis=axis(style.decay_title(found.rate), range=_extent(found, 1)),
    )


def weight_by_frequency(found: Differences, palette: Palette) -> go.Figure:
    if found.by_power:
        return _mean_powers(found, palette)
    extent = _extent(found, 0)
    edges = np.linspace(0, extent[1], 61)
    bands = [mode.band for mode in found.modes if mode.band]
    for low, high in bands:  # one bar each, as high as the sentence and the table say
        margin = extent[1] / 150
        edges = edges[(edges < low - margin) | (edges > high + margin)]
    edges = np.union1d(edges, np.ravel(bands))
    traces = [
        _histogram(cloud[0], edges, label(group), palette.colour(group), cloud[2])
        for group, cloud in zip(map(str, found.groups), found.clouds, strict=True)
    ]
    return figure(
        traces,
        HEIGHT,
        showlegend=True,
        barmode="overlay",
        annotations=[
            {"x": sum(mode.band) / 2, "y": mode.weight, "text": f"<b>{number}</b>"}
            | {"showarrow": False, "yanchor": "bottom"}
            for number, mode in enumerate(found.modes, 1)
            if mode.band
        ],
        xaxis=axis(style.frequency_title(found.rate), range=extent),
        yaxis=axis("Mean weight", tickformat=".0%"),
    )


def _mean_powers(found: Differences, palette: Palette) -> go.Figure:
    traces = [
        {
            "x": cloud[0],
            "y": cloud[2] / np.gradient(cloud[0]),
            "name": label(group),
            "mode": "lines",
        }
        | {"line": {"color": palette.colour(group)}}
        for group, cloud in zip(map(str, found.groups), found.clouds, strict=True)
    ]
    shade = {
        "type": "rect",
        "yref": "paper",
        "y0": 0,
        "y1": 1,
        "opacity": 0.15,
        "line": {"width": 0},
    }
    bands = [
        shade | {"x0": m.band[0], "x1": m.band[1], "fillcolor": palette.colour(str(m.group))}
        for m in found.modes
        if m.band
    ]
    yaxis = axis("Mean density of power", type="log", exponentformat="power")
    xaxis = axis(style.frequency_title(found.rate))
    return figure(traces, HEIGHT, showlegend=True, shapes=bands, xaxis=xaxis, yaxis=yaxis)


def ratios(floor: NoiseFloor) -> go.Figure:
    kinds = {kind: np.log10(np.maximum(r, 0.01)) for kind, r in floor.by_kind.items()}
    everything = np.concatenate([*kinds.values(), [-0.3, 0.3]])
    edges = np.linspace(everything.min() - 0.05, everything.max() + 0.05, 51)
    traces = [
        _histogram(values, edges, kind.capitalize(), colour) | {"hoverinfo": "skip"}
        for (kind, values), colour in zip(kinds.items(), (_PLAIN, GREY), strict=False)
    ]
    steps = (1, 2, 5) if np.ptp(edges) < 3 else (1,)
    ticks = [step * 10.0**power for power in range(-2, 9) for step in steps]
    xaxis = axis("Distance, in times the floor", tickvals=np.log10(ticks))
    return figure(
        traces,
        HEIGHT,
        showlegend=True,
        barmode="overlay",
        xaxis=xaxis | {"ticktext": [f"{tick:g}" for tick in ticks]},
        yaxis=axis("Share of pairs", tickformat=".0%"),
        **_marks([(0.0, "Floor", _ACCENT)]),
    )


def interval(found: Interval, floor: float) -> go.Figure:
    marks = [(found.distance, "Distance", _PLAIN)]
    marks += [] if np.isnan(floor) else [(floor, "Floor", _ACCENT)]
    top = 1.15 * max(found.high, found.samples.max(), *(mark[0] for mark in marks)) or 1.0
    layout = _marks(marks)
    band = {"type": "rect", "x0": found.low, "x1": found.high, "yref": "paper", "y0": 0, "y1": 1}
    layout["shapes"].append(band | {"fillcolor": _PLAIN, "opacity": 0.15, "line": {"width": 0}})
    return figure(
        [_histogram(found.samples, np.linspace(0, top, 61), "Resamples", GREY)],
        220,
        xaxis=axis("Distance", range=[0, top]),
        yaxis=axis("Share of resamples", tickformat=".0%"),
        **layout,
    )


def with_surrogate(system: System, surrogate: System, palette: Palette) -> go.Figure:
    """The start of the channel that varies most, with the surrogate's drawn below it."""
    first, second = (source.trials[0][:_SHOWN_STEPS] for source in (system, surrogate))
    channel = int(np.ptp(first, axis=0).argmax())
    time = np.arange(len(first)) / (system.rate or 1.0)
    traces = [
        {"x": time, "y": values[:, channel], "yaxis": place, "name": name, "mode": "lines"}
        | {"line": {"color": colour, "width": 1.5}}
        for values, place, name, colour in (
            (first, "y", label(system.name), palette.colour(system.group)),
            (second, "y2", "Its surrogate", GREY),
        )
    ]
    title = label(system.channels[channel], 16)
    return figure(
        traces,
        HEIGHT,
        showlegend=True,
        xaxis=axis(style.time_title(system.rate), anchor="y2"),
        yaxis=axis(title, domain=[0.53, 1]),
        yaxis2=axis(title, domain=[0, 0.47], matches="y"),
    )


def surrogate_distances(found: Surrogates) -> go.Figure:
    rows, columns = np.triu_indices(len(found.distances), 1)
    shown = np.random.default_rng(0).choice(len(rows), min(len(rows), _MOST_POINTS), replace=False)
    before, after = (
        matrix[rows[shown], columns[shown]].astype(np.float32)
        for matrix in (found.comparison.distances, found.distances)
    )
    top = 1.05 * float(max(before.max(), after.max())) or 1.0
    few = len(shown) < 200
    marker = {"color": _PLAIN, "size": 8 if few else 4, "opacity": 0.8 if few else 0.35}
    points = {"x": before, "y": after, "mode": "markers", "marker": marker}
    return figure(
        [points | {"hovertemplate": "%{x:.3g}, %{y:.3g}<extra></extra>"}],
        HEIGHT,
        shapes=[{"type": "line", "x0": 0, "y0": 0, "x1": top, "y1": top, "line": {"color": FAINT}}],
        xaxis=axis("Distance between two recordings", range=[0, top]),
        yaxis=axis("Between their surrogates", range=[0, top]),
    )


def self_check(found: SelfCheck, typical: float) -> go.Figure:
    least = 1e-16
    points = {
        "x": np.log10([max(check.distance, least) for check in found.checks]),
        "y": [check.name.capitalize() for check in found.checks],
        "text": [f"{check.distance:.2g}" for check in found.checks],
        "textposition": "middle right",
        "mode": "markers+text",
        "hoverinfo": "skip",
        "marker": {
            "size": 14,
            "color": [
                COLOURS[2] if c.passed else GREY if c.excuse else _ACCENT for c in found.checks
            ],
        },
    }
    marks = [(np.log10(TOLERANCE), "Counts as 0", GREY)]
    marks += [(np.log10(typical), "Typical distance", _PLAIN)] if typical > least else []
    powers = list(range(-16, 1, 2))
    ticks = ["0", *(f"10<sup>{power}</sup>".replace("-", "−") for power in powers[1:-1]), "1"]
    return figure(
        [points],
        260,
        xaxis=axis("Distance from the original", range=[-17, 2], tickvals=powers, ticktext=ticks),
        yaxis={"range": [2.5, -1.2]},
        **_marks(marks),
    )


def _histogram(
    values: Floats, edges: Floats, name: str, colour: str, weights: Floats | None = None
) -> Trace:
    heights = np.histogram(values, edges, weights=weights)[0]
    return {
        "type": "bar",
        "x": (edges[:-1] + edges[1:]) / 2,
        "y": heights / max(len(values), 1) if weights is None else heights,
        "width": np.diff(edges),
        "name": name,
        "marker": {"color": colour, "opacity": 0.65, "line": {"width": 0}},
    }


def _marks(marks: Sequence[tuple[float, str, str]]) -> dict[str, Any]:
    """Upright lines, each at a place, with a title and a colour."""
    return {
        "shapes": [
            {"type": "line", "x0": x, "x1": x, "yref": "paper", "y0": 0, "y1": 1}
            | {"line": {"color": colour, "width": 2}}
            for x, _, colour in marks
        ],
        "annotations": [
            {"x": x, "yref": "paper", "y": 1 - 0.12 * row, "text": title, "showarrow": False}
            | {"xanchor": "right", "yanchor": "top", "xshift": -3, "font": {"color": colour}}
            for row, (x, title, colour) in enumerate(marks)
        ],
    }


def _extent(found: Differences, row: int) -> list[float]:
    """A range of frequency (row 0) or decay rate (1) with nearly all weight and every finding."""
    both = np.concatenate(found.clouds, axis=1)
    ends = np.quantile(both[row], [0.002, 0.98], weights=both[2], method="inverted_cdf")
    places = [0.0, *ends, *((mode.frequency, mode.decay_rate)[row] for mode in found.modes)]
    margin = 0.05 * (max(places) - min(places)) or 0.01
    return [min(places) - margin, max(places) + 3 * margin]
