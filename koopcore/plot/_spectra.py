"""Figures of eigenvalues, and of the fit behind them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import cycle
from typing import Any

import numpy as np
import plotly.graph_objects as go

from koopcore import Comparison, DataError, Modes, Spectrum, decay_name
from koopcore.analysis import Moves
from koopcore.plot import style
from koopcore.plot._modes import intervals
from koopcore.plot._palette import Palette
from koopcore.plot.style import COLOURS, FAINT, GREY, SYMBOLS, Trace, axis, colourbar, figure, label
from koopcore.typing import Complexes, Floats

Extent = tuple[float, float, float]
"""Left, right and top of a view of the complex plane that is symmetric about the real axis."""

RESIDUAL_SCALE = [[0, "#2a4a9f"], [0.35, "#1fa187"], [0.7, "#a0cf3a"], [1, "#fdc527"]]


@dataclass(frozen=True)
class Drawn:
    """A spectrum with its look: the colour of its group and a symbol of its own."""

    spectrum: Spectrum
    colour: str
    symbol: str

    @property
    def name(self) -> str:
        return label(self.spectrum.name, 34)


Spectra = Spectrum | Sequence[Spectrum | Drawn] | Comparison


def _drawn(given: Spectra) -> list[Drawn]:
    several = given.spectra if isinstance(given, Comparison) else given
    items = [several] if isinstance(several, Spectrum) else several
    if not items:
        raise DataError("There is no spectrum to draw. Choose a method that fits one.")
    looks = zip(items, cycle(COLOURS), cycle(SYMBOLS), strict=False)
    return [own if isinstance(own, Drawn) else Drawn(own, a, b) for own, a, b in looks]


def extent(spectra: Sequence[Spectrum], zoom: bool) -> Extent:
    values = np.concatenate([spectrum.eigenvalues for spectrum in spectra])
    if not zoom:
        reach = 1.12 * max(1.0, float(np.abs(values).max()))
        return -reach, reach, reach
    half = 1.15 * max(float(np.ptp(values.real)) / 2, float(np.abs(values.imag).max()), 1e-3)
    centre = float(values.real.min() + values.real.max()) / 2
    return centre - half, centre + half, half


def eigenvalues(
    spectra: Spectra,
    *,
    zoom: bool = False,
    confirmed: Sequence[Modes] = (),
    palette: Palette | None = None,
    height: int = 400,
) -> go.Figure:
    """The complex plane. Size is weight; dropped modes are hollow, and background ones faint.

    Colour is the residual or, for a comparison, the group.
    """
    drawn = _drawn(spectra)
    view = extent([item.spectrum for item in drawn], zoom)
    if isinstance(spectra, Comparison):
        modes = [(s.eigenvalues.real, s.eigenvalues.imag, s.weights) for s in spectra.spectra]
        traces = [_unit_circle(), *_by_group(spectra, modes, palette)]
        return figure(traces, height, showlegend=len(traces) > 2, **_plane_axes(view))
    traces = [_unit_circle()]
    for item in drawn:
        spectrum = item.spectrum
        dropped = _points(spectrum.dropped_eigenvalues) | {
            "marker": {"symbol": f"{item.symbol}-open", "color": GREY, "size": 6},
            "customdata": spectrum.dropped_residuals,
            "hovertemplate": "dropped<br>residual %{customdata:.3g}<extra></extra>",
            "legendgroup": item.name,
            "showlegend": False,
        }
        kept: Trace = _modes(item) | _points(spectrum.eigenvalues) | {"showlegend": False}
        kept["marker"] |= {"color": spectrum.residuals, "coloraxis": "coloraxis"}
        kept["marker"]["line"] = {"color": item.colour, "width": 2 if len(drawn) > 1 else 0}
        key = {"symbol": item.symbol, "color": item.colour, "size": 10}
        entry = {"x": [None], "y": [None], "mode": "markers", "marker": key, "name": item.name}
        traces += [dropped, kept, entry | {"legendgroup": item.name}]
    traces += _confirmed([intervals(own, drawn[0].spectrum) for own in confirmed])
    worst = max(0.01, *(float(item.spectrum.residuals.max()) for item in drawn))
    colours = {"colorscale": RESIDUAL_SCALE, "cmin": 0, "cmax": min(1.0, worst)}
    colours["colorbar"] = colourbar("Residual")
    return figure(traces, height, coloraxis=colours, showlegend=True, **_plane_axes(view))


def frequency_decay(
    spectra: Spectra,
    *,
    confirmed: Sequence[Modes] = (),
    palette: Palette | None = None,
    height: int = 400,
) -> go.Figure:
    """One point for each conjugate pair that is not background."""
    drawn = _drawn(spectra)
    rated = all(item.spectrum.rate for item in drawn)  # or the axes could not be in Hz for all
    traces, modes = [], []
    for item in drawn:
        own = item.spectrum
        if not rated:
            own = replace(own, frequencies=own.frequencies / (own.rate or 1.0), rate=None)
        upper = np.flatnonzero(((own.eigenvalues.imag >= 0) | own.iq) & ~own.background)
        modes.append(
            (
                (own.frequencies if own.iq else np.abs(own.frequencies))[upper],
                own.decay_rates[upper],
                own.weights[upper],
            )
        )
        traces.append(_modes(item, upper) | {"x": modes[-1][0], "y": modes[-1][1]})
    rate = drawn[0].spectrum.rate if rated else None
    xaxis = axis(style.frequency_title(rate))
    title = style.decay_title(rate, decay_name(drawn[0].spectrum.settings))
    yaxis = style.decay_axis(title, rate)
    if isinstance(spectra, Comparison):
        traces = _by_group(spectra, modes, palette)
        decays = np.concatenate([own[1] for own in modes])
        if decays.size and 0 < 4 * (typical := np.quantile(decays, 0.95)) < decays.max():
            yaxis["range"] = [min(decays.min(), 0) - 0.1 * typical, 2 * typical]
            yaxis["title"]["text"] += f", {np.sum(decays > 2 * typical):,} faster not shown"
    step = 1 if rated else drawn[0].spectrum.settings["downsample"]
    traces += _confirmed(
        [
            intervals(m, per=1 if rated else (m.rate or 1) * m.settings["downsample"] / step)
            for m in confirmed
        ]
    )
    return figure(traces, height, xaxis=xaxis, yaxis=yaxis, showlegend=True)


def _confirmed(each: Sequence[list[Trace]]) -> list[Trace]:
    """With one entry in the legend."""
    traces = [trace for own in each for trace in own if len(trace["x"])]
    return traces[:1] + [trace | {"showlegend": False} for trace in traces[1:]]


def _by_group(
    result: Comparison, modes: Sequence[tuple[Floats, Floats, Floats]], palette: Palette | None
) -> list[Trace]:
    """Heavy modes are drawn first and groups take turns, so that no group hides the others."""
    palette = palette or Palette(result.groups)
    x, y, weights = map(np.concatenate, zip(*modes, strict=True))
    order = np.lexsort((np.random.default_rng(0).random(len(x)), -weights))
    owners = np.repeat(np.arange(len(modes)), [len(own[0]) for own in modes])[order]
    colours = list(map(palette.colour, result.groups))
    sizes = np.sqrt((5 + 300 * weights[order]) * (1.0 if len(modes) <= 30 else 0.5))
    marker = {"color": [colours[i] for i in owners], "size": sizes, "line": {"width": 0}}
    cloud: Trace = {
        "x": x[order],
        "y": y[order],
        "marker": marker | {"opacity": 0.6},
        "showlegend": False,
    }
    cloud["hovertext"] = [label(result.names[i], 60) for i in owners]
    keys: list[Trace] = [
        {"x": [None], "y": [None], "name": label(group), "marker": {"color": palette.colour(group)}}
        for group in palette.members(result.groups)
    ]
    return [trace | {"mode": "markers"} for trace in (cloud, *keys * (1 < len(keys) <= 24))]


def singular_values(drawn: Sequence[Drawn], values: Sequence[Floats]) -> go.Figure:
    fitted = [len(item.spectrum.singular_values) for item in drawn]
    yaxis = axis(
        "Singular value, relative to the first", type="log", exponentformat="power", dtick=1
    )
    traces, shapes = [], []
    for item, own, cut in zip(drawn, values, fitted, strict=True):
        symbols = [item.symbol + ("" if rank < cut else "-open") for rank in range(len(own))]
        traces.append(
            {"x": np.arange(1, len(own) + 1), "y": own, "mode": "lines+markers", "name": item.name}
            | {"line": {"color": item.colour, "width": 1}, "marker": {"symbol": symbols, "size": 7}}
        )
        if cut < len(own):
            place = {"x0": cut + 0.5, "x1": cut + 0.5, "yref": "paper", "y0": 0, "y1": 1}
            shapes.append(
                {"type": "line", "line": {"color": GREY, "dash": "dash", "width": 1}} | place
            )
    return figure(
        traces, 360, xaxis=axis("Direction"), yaxis=yaxis, shapes=shapes, showlegend=len(drawn) > 1
    )


def residuals(spectra: Spectra) -> go.Figure:
    """Each mode's residual against its modulus. Dropped modes are hollow.

    On the curve √(1 − |λ|²), a residual says no more than how fast the mode fades.
    """
    drawn, moduli = _drawn(spectra), np.sin(np.linspace(0, np.pi / 2, 91))
    curve = {"x": moduli, "y": np.sqrt(1 - moduli**2), "name": "√(1 − |λ|²)", "mode": "lines"}
    traces: list[Trace] = [curve | {"line": {"color": GREY, "dash": "dash", "width": 1}}]
    for item in drawn:
        own, hollow = item.spectrum, {"symbol": f"{item.symbol}-open", "color": item.colour}
        dropped = {
            "x": np.abs(own.dropped_eigenvalues),
            "y": own.dropped_residuals,
            "marker": hollow,
        }
        traces.append(dropped | {"mode": "markers", "name": "dropped", "showlegend": False})
        traces.append(_modes(item) | {"x": np.abs(own.eigenvalues), "y": own.residuals})
    yaxis = axis("Residual", rangemode="tozero")
    return figure(traces, 360, xaxis=axis("Modulus, |λ|"), yaxis=yaxis, showlegend=True)


def pseudospectrum(item: Drawn, points: Complexes, values: Floats, view: Extent) -> go.Figure:
    contours = {
        "type": "contour",
        "x": points[0].real,
        "y": points[:, 0].imag,
        "z": np.minimum(values, 1.0),
        "colorscale": "Viridis",
        "line": {"width": 0},
        "ncontours": 24,
        "colorbar": colourbar("Least residual"),
        "hovertemplate": "%{x:.3f} %{y:+.3f}i<br>least residual %{z:.3g}<extra></extra>",
    }
    marker = {"color": "white", "size": 6, "line": {"color": "black", "width": 1}}
    modes = _modes(item) | _points(item.spectrum.eigenvalues) | {"marker": marker}
    return figure(
        [contours, _unit_circle("white"), modes], 440, showlegend=False, **_plane_axes(view)
    )


def transport(first: Drawn, second: Drawn, plan: Moves, height: int) -> go.Figure:
    """Lines join the modes between which weight moves; thick ones carry more of the distance."""
    starts = first.spectrum.eigenvalues[plan.sources]
    ends = second.spectrum.eigenvalues[plan.targets]
    traces = [_unit_circle()]
    widths = np.round(1 + 5 * plan.shares / (plan.shares.max() or 1.0))
    for width in np.unique(widths):
        chosen = widths == width
        path = np.c_[starts[chosen], ends[chosen], np.full(chosen.sum(), complex(np.nan, np.nan))]
        line = {"color": GREY if width > 1 else FAINT, "width": width}
        traces.append(
            _points(path.ravel())
            | {"mode": "lines", "line": line, "hoverinfo": "skip", "showlegend": False}
        )
    for item, used in ((first, plan.sources), (second, plan.targets)):
        shown = np.unique(used)
        traces.append(_modes(item, shown) | _points(item.spectrum.eigenvalues[shown]))
    both = np.r_[starts, ends]
    pad = 0.08 * max(float(np.ptp(both.real)), float(np.ptp(both.imag)), 1e-3)
    xaxis = axis("Real part", range=[both.real.min() - pad, both.real.max() + pad])
    yaxis = axis(
        "Imaginary part", range=[both.imag.min() - pad, both.imag.max() + pad], scaleanchor="x"
    )
    return figure(traces, height, xaxis=xaxis, yaxis=yaxis, showlegend=True)


def _points(values: Complexes) -> Trace:
    return {"x": values.real, "y": values.imag, "mode": "markers"}


def _modes(item: Drawn, chosen: Any = slice(None)) -> Trace:
    """Markers sized by weight, with each mode's numbers on hover."""
    spectrum = item.spectrum
    unit, per = ("Hz", "/s") if spectrum.rate else ("cycles a sample", " per sample")
    numbers = np.c_[
        spectrum.frequencies, spectrum.decay_rates, spectrum.residuals, spectrum.weights
    ]
    sizes = 6 + 30 * np.sqrt(spectrum.weights[chosen])
    opacity = np.where(spectrum.background[chosen], 0.25, 0.8)
    return {
        "mode": "markers",
        "name": item.name,
        "legendgroup": item.name,
        "marker": {"symbol": item.symbol, "color": item.colour, "size": sizes, "opacity": opacity},
        "text": np.where(spectrum.background[chosen], "background<br>", ""),
        "customdata": numbers[chosen],
        "hovertemplate": f"%{{text}}%{{customdata[0]:.4g}} {unit}<br>"
        f"{decay_name(spectrum.settings).lower()} %{{customdata[1]:.3g}}{per}<br>"
        "residual %{customdata[2]:.3g}<br>weight %{customdata[3]:.1%}",
    }


def _unit_circle(colour: str = FAINT) -> Trace:
    # Dense near 1, where the modes of a finely sampled system sit and the view zooms in.
    angles = np.pi * np.linspace(-1, 1, 361) ** 3
    line = {"color": colour, "width": 1.5}
    return _points(np.exp(1j * angles)) | {
        "mode": "lines",
        "line": line,
        "hoverinfo": "skip",
        "showlegend": False,
    }


def _plane_axes(view: Extent) -> dict[str, Any]:
    left, right, top = view
    return {
        "xaxis": axis("Real part", range=[left, right], constrain="domain"),
        "yaxis": axis("Imaginary part", range=[-top, top], constrain="domain", scaleanchor="x"),
    }
