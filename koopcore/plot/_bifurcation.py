"""A phase portrait, a spectrum and a distance that play along a parameter, in the browser."""

from typing import TYPE_CHECKING, Any

import numpy as np
import plotly.graph_objects as go

from koopcore import unknown
from koopcore.plot.style import COLOURS, FAINT, GREY, Trace, axis, colourbar, figure, label
from koopcore.typing import Floats

if TYPE_CHECKING:
    from koopcore.simulate import Bifurcation

_BLUE, _ORANGE = "#2f86c5", COLOURS[1]
_WHEEL = ("#8a6fd1", "#2f86c5", "#009e73", "#e6b800", "#e0562b", "#cc5fa7", "#8a6fd1")
_MOST_DOTS, _MOST_POINTS = 600, 5000  # in a frame
_FRAME_MS = 300
_SPECTRUM, _DISTANCE = {"xaxis": "x2", "yaxis": "y2"}, {"xaxis": "x3", "yaxis": "y3"}


def bifurcation(
    found: "Bifurcation",
    colour: str = "phase",
    mode: int = 0,
    pair: tuple[int, int] = (0, 1),
    index: int = -1,
    height: int = 560,
) -> go.Figure:
    """The orbits, the eigenvalues and the distance from the first value, with a play button.

    Args:
        found: From `simulate.bifurcation`.
        colour: "phase" or "size" of an eigenfunction, for up to three variables; or "none".
            Under "phase", a dot's area follows the size.
        mode: The eigenfunction's, which is ringed. Where there are fewer, the last is taken.
        pair: The variables on the portrait's axes. A lone variable is drawn against time.
        index: The value that is shown first, and in print.
        height: In pixels.
    """
    if colour not in ("phase", "size", "none"):
        raise unknown("colour", colour, ("phase", "size", "none"))
    names, count = found.systems[0].channels, len(found.values)
    colour = colour if len(names) <= 3 else "none"
    places, titles = _places(found, pair)
    moving = [_frame(found, places[i], i, colour, mode) for i in range(count)]
    circle, leading = np.exp(1j * np.linspace(0, 2 * np.pi, 121)), found.leading
    trail = np.r_[leading, leading.conj()]
    still = [
        _line(circle.real, circle.imag, GREY) | _SPECTRUM,
        _dots(trail.real, trail.imag, color=FAINT, size=4) | _SPECTRUM | {"hoverinfo": "skip"},
    ]
    top = [0.38 if count > 1 else 0, 1]
    square = {"range": [-1.15, 1.15], "constrain": "domain", "dtick": 1, "showgrid": False}
    square |= {"zeroline": True, "zerolinecolor": FAINT}
    layout: dict[str, Any] = {
        "xaxis": _axis(titles[0], "y", [0, 0.47], range=_ends(places[..., 0])),
        "yaxis": _axis(titles[1], "x", top, range=_ends(places[..., 1])),
        "xaxis2": _axis("Eigenvalues λ", "y2", [0.51, 1], **square),
        "yaxis2": _axis("", "x2", top, scaleanchor="x2", showticklabels=False, **square),
        "margin": {"l": 56, "r": 4, "t": 56 if colour != "none" else 10, "b": 44},
    }
    if colour != "none":
        layout["coloraxis"] = _scale(colour)
    if count > 1:
        still.append(_line(found.values, found.distances, _BLUE, 2.5) | _DISTANCE)
        ends = _ends(found.values, 0.02)[:: 1 if found.values[0] < found.values[-1] else -1]
        named = {"tickprefix": f"{label(found.parameter)} = ", "showtickprefix": "first"}
        layout["xaxis3"] = _axis("", "y3", [0, 1], range=ends, **named)
        heights = _ends(found.distances, 0.15)
        layout["yaxis3"] = _axis("Distance from<br>the start", "x3", [0, 0.22], range=heights)
        layout |= _player([label(system.group) for system in found.systems], index % count)
        layout["margin"]["b"] = 104
    first, rest = moving[index][:2], moving[index][2:]
    drawn = figure([*first, *still, *rest], height, showlegend=False, dragmode=False, **layout)
    if count > 1:
        changed = [0, 1, *range(2 + len(still), len(drawn.data))]
        drawn.frames = [
            {"name": str(number), "data": own, "traces": changed}
            for number, own in enumerate(moving)
        ]
    return drawn


def _places(found: "Bifurcation", pair: tuple[int, int]) -> tuple[Floats, list[str]]:
    """(values, trials, time, 2), and the axes' titles."""
    names, orbits, first = found.systems[0].channels, found.orbits, found.systems[0]
    if len(names) > 1:
        return orbits[..., pair], [label(names[own]) for own in pair]
    duration = len(first.trials[0]) / (first.rate or 1)
    times = np.linspace(0, duration, orbits.shape[2], endpoint=False)[:, None]
    return np.concatenate(np.broadcast_arrays(times, orbits), -1), ["Time (s)", label(names[0])]


def _frame(found: "Bifurcation", places: Floats, index: int, colour: str, mode: int) -> list[Trace]:
    # Thinning would cut an orbit's corners, so fewer orbits are drawn instead.
    places = places[: max(1, _MOST_POINTS // places.shape[1]), :_MOST_POINTS]
    gaps = np.full((len(places), 1, 2), np.nan)
    x, y = np.concatenate([places, gaps], axis=1).reshape(-1, 2).T
    modes, spectrum = found.modes(index), found.comparison.spectra[index]
    mode = min(mode, len(modes) - 1)
    ring = _dots([modes[mode].real], [modes[mode].imag], color=_ORANGE, size=26)
    ring["marker"] |= {"symbol": "circle-open", "line": {"width": 2}}
    if colour == "none":
        traces = [_line(x, y, _BLUE), _dots(*places[:, 0].T, color=_BLUE, size=7)]
        ring = _dots([], [])
    else:
        function, chosen = found.eigenfunction(index, mode), _spaced(places)
        values = function(found.orbits[index][chosen])
        sizes = np.abs(values) / (np.abs(values).max() or 1)
        look: dict[str, Any] = {"color": sizes.astype(np.float32), "size": 7}
        if colour == "phase":
            look["color"] = np.degrees(np.angle(values)).round().astype(np.int16)
            look["size"] = (3 + 7 * np.sqrt(sizes)).astype(np.float32)
        dots = _dots(*places[chosen].T, coloraxis="coloraxis", **look)
        traces = [_line(x, y, FAINT, 0.7), dots]
        words = f"Its eigenfunction has a residual of {function.residual:.2g}"
        ring["hovertemplate"] = f"%{{x:.3f}}, %{{y:.3f}}<br>{words}<extra></extra>"
    values, sizes = spectrum.eigenvalues, 3 + 20 * np.sqrt(spectrum.weights)
    shades = [FAINT if own else _BLUE for own in spectrum.background]
    traces += [_dots(values.real, values.imag, color=shades, size=sizes) | _SPECTRUM]
    traces += [ring | _SPECTRUM]
    if len(found.values) > 1:
        here = found.values[index : index + 1], found.distances[index : index + 1]
        traces.append(_dots(*here, color=_ORANGE, size=13) | _DISTANCE)
    return traces


def _spaced(places: Floats) -> tuple[Any, ...]:
    """One point in each cell of a grid that the orbits pass, so that no attractor is crowded."""
    flat = places.reshape(-1, 2)
    shares = (flat - flat.min(axis=0)) / (np.ptp(flat, axis=0) + 1e-300)
    for cells in (80, 56, 40, 28, 20):
        chosen = np.unique((shares * cells).round() @ [1, 1000], return_index=True)[1]
        if len(chosen) <= _MOST_DOTS:
            break
    return np.unravel_index(chosen, places.shape[:2])


def _player(names: list[str], active: int) -> dict[str, Any]:
    def how(milliseconds: int, **more: Any) -> dict[str, Any]:
        frame = {"duration": milliseconds, "redraw": True}
        return {"frame": frame, "transition": {"duration": 0}, "mode": "immediate"} | more

    buttons = [
        {"label": "Play", "method": "animate", "args": [None, how(_FRAME_MS, fromcurrent=True)]},
        {"label": "Pause", "method": "animate", "args": [[None], how(0)]},
    ]
    steps = [
        {"label": name, "method": "animate", "args": [[str(number)], how(0)]}
        for number, name in enumerate(names)
    ]
    place = {"x": 0, "y": 0, "xanchor": "left", "yanchor": "top"}
    menu = {"type": "buttons", "direction": "right", "showactive": False, "buttons": buttons}
    menu |= {"bgcolor": "#dcecf8", "bordercolor": _BLUE, "font": {"color": "#12344d", "size": 14}}
    slider: dict[str, Any] = {"steps": steps, "active": active, "ticklen": 0, "minorticklen": 0}
    slider |= {"font": {"color": "rgba(0,0,0,0)", "size": 1}, "transition": {"duration": 0}}
    slider |= {"currentvalue": {"xanchor": "right", "font": {"size": 18, "color": _BLUE}}}
    slider |= {"bgcolor": "#dcecf8", "bordercolor": _BLUE}
    return {
        "updatemenus": [menu | place | {"pad": {"t": 38}}],
        "sliders": [slider | place | {"pad": {"t": 48}}],
    }


def _scale(colour: str) -> dict[str, Any]:
    bar = colourbar(f"Eigenfunction's {colour}", orientation="h", thickness=8, len=0.47)
    bar |= {"x": 0, "xanchor": "left", "y": 1, "yanchor": "bottom", "xpad": 0, "ypad": 4}
    bar["title"] |= {"side": "top", "font": {"size": 13}}
    if colour == "size":
        bar |= {"tickvals": [0, 1], "ticktext": ["0", "largest"]}
        return {"colorscale": "Viridis", "cmin": 0, "cmax": 1, "colorbar": bar}
    bar |= {"tickvals": [-180, 0, 180], "ticktext": ["−180°", "0°", "180°"]}
    stops = [[place / (len(_WHEEL) - 1), own] for place, own in enumerate(_WHEEL)]
    return {"colorscale": stops, "cmin": -180, "cmax": 180, "colorbar": bar}


def _axis(title: str, anchor: str, domain: list[float], **more: Any) -> dict[str, Any]:
    heading = {"text": title, "standoff": 10, "font": {"size": 14}}
    return axis(title, anchor=anchor, domain=domain, tickangle=0, **more) | {"title": heading}


def _ends(values: Floats, margin: float = 0.05) -> list[float]:
    room = margin * (float(np.ptp(values)) or 1.0)
    return [float(values.min()) - room, float(values.max()) + room]


def _line(x: Any, y: Any, colour: str, width: float = 1.2) -> Trace:
    look = {"mode": "lines", "line": {"color": colour, "width": width}, "hoverinfo": "skip"}
    return {"type": "scatter", "x": np.float32(x), "y": np.float32(y)} | look


def _dots(x: Any, y: Any, **marker: Any) -> Trace:
    look = {"mode": "markers", "marker": {"opacity": 1, "line": {"width": 0}} | marker}
    look["hovertemplate"] = "%{x:.3f}, %{y:.3f}<extra></extra>"
    return {"type": "scatter", "x": np.float32(x), "y": np.float32(y)} | look
