"""The pictures of the lessons on distances, and on tuning."""

import numpy as np
import plotly.graph_objects as go

from koopcore import Spectrum
from koopcore.plot.style import COLOURS, FAINT, GREY, Trace
from koopcore.typing import Complexes
from koopui.figures.board import (
    ESTIMATE,
    HEIGHT,
    LETTERS,
    THIRD,
    TRUE,
    axis,
    dots,
    figure,
    line,
    parts,
    plane,
    rings,
    sizes,
)
from koopui.lessons.comparing import Carried, Changed, Trio
from koopui.lessons.tuning import Fooled

_A, _B, _C = ESTIMATE, COLOURS[5], THIRD
_WIDTH = 600  # of the drawing of three orbits
_TRACE_SECONDS = 6


def carrying(found: Carried) -> go.Figure:
    """An arrow for each move of weight, in the upper half plane."""
    first, second = found.spectra
    notes: list[dict[str, object]] = []
    terms = []
    plan = found.plan
    for source, target, weight in zip(plan.sources, plan.targets, plan.weights, strict=True):
        start, end = first.eigenvalues[source], second.eigenvalues[target]
        if weight > 0.01 and (length := abs(end - start)) > 0.02:
            place = {"ax": start.real, "ay": start.imag, "x": end.real, "y": end.imag}
            look = {"arrowcolor": GREY, "arrowwidth": 1.5 + 6 * weight, "arrowhead": 2}
            look |= {"arrowsize": 0.8, "standoff": min(14, 40 * length)}
            notes.append(place | look | {"axref": "x", "ayref": "y", "text": ""})
            terms.append(f"{weight:.2f} × {length:.2f}")
    work = f"weight × length<br><b>{' + '.join(terms) or 'nothing moves'}</b>"
    notes.append({"x": 0, "y": 0.16, "text": work, "showarrow": False, "font": LETTERS})
    for frequency, point in zip(first.frequencies, first.eigenvalues, strict=True):
        if frequency > 0:
            tone = {"text": f"{frequency:.0f} Hz", "showarrow": False, "font": LETTERS}
            notes.append(tone | {"x": point.real, "y": point.imag, "yshift": 30})
    traces = [_modes(first, _A, "A", ring=True), _modes(second, _B, "B")]
    drawn = plane(traces, (-1.2, 1.25), (-0.1, 1.4), annotations=notes)
    drawn.layout.xaxis.zeroline = False
    return drawn


def carrying_cost(found: Carried) -> go.Figure:
    traces = [
        line(found.frequencies, found.curve, TRUE, 4, name="true"),
        dots([found.frequency], [found.readings[0].estimate], ESTIMATE, 16, name="fitted"),
    ]
    xaxis = axis("B's fast tone (Hz)", range=[2.8, 9.2])
    return figure(traces, xaxis=xaxis, yaxis=axis("Distance from A", range=[-0.06, 1.4]))


def trio_motion(found: Trio) -> str:
    """An SVG in which a dot travels each orbit in real time, above that orbit's recording.

    Plotly cannot keep an animation running, and speed is the one thing a still orbit hides.
    """
    titles = (("A", "the original"), ("B", "same shape"), ("C", "same dynamics"))
    panels = [
        f'<g transform="translate({place * _WIDTH // 3})">{_orbit(*own, *titles[place])}</g>'
        for place, own in enumerate(zip(found.outlines, found.laps, (_A, _B, _C), strict=True))
    ]
    panels.append(
        f'<text x="{_WIDTH / 2}" y="343" fill="{GREY}">'
        f"Each dot's height, over {_TRACE_SECONDS} s</text>"
    )
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {_WIDTH} {HEIGHT}" '
        f'width="{_WIDTH}" height="{HEIGHT}" font-family="sans-serif" text-anchor="middle" '
        'font-size="21" stroke-linejoin="round"><style>@media (prefers-reduced-motion) '
        f"{{circle {{display: none}}}}</style>{''.join(panels)}</svg>"
    )


def _orbit(outline: Complexes, lap: float, colour: str, letter: str, title: str) -> str:
    centre, scale = _WIDTH / 6, 86 / 1.62
    path = centre + 142j + scale * np.r_[outline, outline[0]].conj()
    times = np.linspace(0, _TRACE_SECONDS, 300)
    laps = np.arange(len(outline)) / len(outline)
    heights = np.interp(times / lap, laps, outline.imag, period=1)
    trace = 14 + times / _TRACE_SECONDS * (2 * centre - 28) + 1j * (282 - 24 * heights)
    stroke = f'fill="none" stroke="{colour}"'
    return (
        f'<text x="{centre}" y="24" fill="{colour}">'
        f'<tspan font-weight="bold">{letter}</tspan>: {title}</text>'
        f'<polyline points="{_points(path, " ")}" {stroke} stroke-width="3.5" opacity="0.75"/>'
        f'<circle r="10" fill="{colour}"><animateMotion dur="{lap:.3f}s" calcMode="linear" '
        f'repeatCount="indefinite" values="{_points(path, ";")}"/></circle>'
        f'<polyline points="{_points(trace, " ")}" {stroke} stroke-width="2"/>'
    )


def _points(values: Complexes, separator: str) -> str:
    return separator.join(f"{value.real:.1f},{value.imag:.1f}" for value in values)


def trio_plane(found: Trio) -> go.Figure:
    a, b, c = found.spectra
    traces = [_modes(a, _A, "A", ring=True), _modes(b, _B, "B"), _modes(c, _C, "C")]
    traces[1]["marker"]["symbol"] = "diamond"  # its corners show when it lies under C
    return plane(traces, (-0.2, 1.15), (-0.1, 1.15))


def changed_path(found: Changed) -> go.Figure:
    traces = []
    for path, colour, name in zip(found.paths, (GREY, ESTIMATE), ("original", "copy"), strict=True):
        x, y = path.T
        traces += [line(x, y, colour, 2, name=name), dots(x[:1], y[:1], colour)]
    shared = {"constrain": "domain", "showgrid": False, "dtick": 1, "tickangle": 0}
    xaxis = axis("x", **shared)
    yaxis = axis("y", scaleanchor="x", **shared)
    return figure(traces, xaxis=xaxis, yaxis=yaxis, margin={"l": 48})


def changed_plane(found: Changed) -> go.Figure:
    original, copy = found.spectra
    traces = [_modes(original, GREY, "original", ring=True), _modes(copy, ESTIMATE, "copy")]
    return plane(traces, (-0.45, 1.15), (-0.2, 1.2))


def changed_distances(found: Changed) -> go.Figure:
    names = [reading.label for reading in found.distances]
    bars = {"type": "bar", "orientation": "h", "y": names, "width": 0.5, "hoverinfo": "x"}
    bars["x"] = [reading.estimate for reading in found.distances]
    bars["marker"] = {"color": [ESTIMATE if name == found.change else FAINT for name in names]}
    true = rings([reading.true for reading in found.distances], names, size=16, name="true")
    ticks = [f"<b>{name}</b>" if name == found.change else name for name in names]
    yaxis = axis("", autorange="reversed", tickvals=names, ticktext=ticks, tickfont=LETTERS)
    xaxis = axis("Distance", range=[-0.03, 0.47])
    return figure(
        [bars, true | {"hovertemplate": "%{x:.3f}<extra></extra>"}],
        xaxis=xaxis,
        yaxis=yaxis,
        margin={"l": 96},
    )


def one_study(found: Fooled) -> go.Figure:
    places, best = np.arange(1, len(found.scores) + 1), found.scores.argmax()
    bars = {"type": "bar", "x": places, "y": found.scores, "customdata": found.settings}
    bars["marker"] = {"color": [_B if place == best + 1 else FAINT for place in places]}
    bars["hovertemplate"] = "window %{customdata[0]}, rank %{customdata[1]}<extra></extra>"
    top = {"x": best + 1, "y": found.scores[best], "yanchor": "bottom", "showarrow": False}
    top |= {"text": "best", "font": LETTERS | {"color": _B}}
    return _accuracy([bars], "Each setting, in a typical study", annotations=[top])


def many_studies(found: Fooled) -> go.Figure:
    places = np.arange(1, len(found.tuned) + 1)
    traces = [
        line(places, values, colour, name=name) | {"mode": "lines+markers", "marker": {"size": 9}}
        for values, colour, name in (
            (found.tuned, _B, "best score"),
            (found.fresh, _A, "on new data"),
        )
    ]
    return _accuracy(traces, "Settings tried; mean of all studies")


def _accuracy(traces: list[Trace], title: str, **layout: object) -> go.Figure:
    chance = line([0, 21], [0.5, 0.5], TRUE, 3, "dash", name="true: chance")
    yaxis = axis("Accuracy", range=[0, 1.09], tickformat=".0%", dtick=0.25)
    return figure([chance, *traces], xaxis=axis(title, range=[0.3, 20.7]), yaxis=yaxis, **layout)


def _modes(spectrum: Spectrum, colour: str, name: str, ring: bool = False) -> Trace:
    """The upper half plane, sized by weight. A ring leaves room for a dot of the same weight."""
    size = sizes(spectrum)
    shown = (size > 0) & (spectrum.eigenvalues.imag >= 0)
    place = parts(spectrum.eigenvalues[shown])
    if ring:
        return rings(*place, colour, size[shown] + 10, name=name)
    return dots(*place, colour, size[shown], name=name)
