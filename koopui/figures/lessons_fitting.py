"""The pictures of the lessons on one system's spectrum."""

import numpy as np
import plotly.graph_objects as go

from koopcore.plot.style import FAINT, GREY
from koopui.figures.board import (
    ESTIMATE,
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
)
from koopui.lessons.fitting import Bias, Crowd, Folding, Hidden, Ringing


def ringing_plane(found: Ringing) -> go.Figure:
    """λ, and the first steps of a state that starts at 1."""
    steps = np.arange(0, 80, 0.05)
    path = found.true ** steps[abs(found.true) ** steps < 1.25][: 20 * 40]
    path = path[: int(20 * 6 * np.pi / np.angle(found.true))]  # three turns at most
    pair = np.array([found.true, found.estimate])
    return plane(
        [
            line(*parts(path), FAINT, 1),
            dots(*parts(path[::20]), GREY, 6, name="1, λ, λ², …"),
            line(*parts([0, found.true]), TRUE, 2),
            rings(*parts([pair[0], pair[0].conj()]), name="true λ"),
            dots(*parts([pair[1], pair[1].conj()]), ESTIMATE, name="fitted"),
        ]
    )


def ringing_signal(found: Ringing) -> go.Figure:
    steps = np.linspace(0, len(found.times) - 1, 1200)
    times, size = steps * found.times[1], abs(found.true) ** steps
    traces = [
        line(times, size, TRUE, 2, "dash", name="true envelope"),
        line(times, -size, TRUE, 2, "dash"),
        line(times, (found.estimate**steps).real, ESTIMATE, 2.5, name="from the fitted λ"),
        dots(found.times, found.states.real, GREY, 7, name="samples"),
    ]
    return figure(traces, xaxis=axis("Time (s)", range=[0, times[-1]]), yaxis=axis("Signal"))


def hidden_motion(found: Hidden) -> go.Figure:
    """The sensor above, and the hidden mass below."""
    shown = slice(40, 121)
    times = found.times[shown]
    traces = [
        line(times, found.sensor[shown] + 5, GREY, name="sensor"),
        line(times, found.hidden[shown], TRUE, 7, name="true", opacity=0.7),
        line(times, found.recovered[shown], ESTIMATE, name="recovered"),
    ]
    for trace in traces:
        trace["line"]["shape"] = "spline"
    frame = slice(shown.stop - int(np.isnan(found.recovered).sum()) - 1, shown.stop)
    traces.append(dots(found.times[frame], found.sensor[frame] + 5, ESTIMATE, 9, name="one frame"))
    rows = {"tickvals": [0, 5], "ticktext": ["Hidden<br>mass", "Seen<br>mass"], "tickfont": LETTERS}
    xaxis = axis("Time (s)", range=[times[0], times[-1] + 0.05])
    return figure(traces, xaxis=xaxis, yaxis=axis("", range=[-2.6, 8], **rows))


def hidden_plane(found: Hidden) -> go.Figure:
    true = rings(*parts(found.true), name="true λ")
    return plane([true, dots(*parts(found.spectrum.eigenvalues), ESTIMATE, name="fitted")])


def frames(found: Folding) -> go.Figure:
    """The signal, the samples at which frames start, and the first frames as bars."""
    shown, hop = slice(0, 151), round(found.frames[1, 0] / found.times[1])
    times, signal = found.times[shown], found.signal[shown]
    traces = [
        line(times, signal, GREY, 1.5, name="signal"),
        dots(times[::hop], signal[::hop], ESTIMATE, 8, name="a frame starts"),
    ]
    for row, span in enumerate(found.frames):
        named = {} if row else {"name": "frames"}
        traces.append(line(span, [-3.2 - 0.45 * row] * 2, THIRD, 9, **named))
    yaxis = axis("Signal", range=[-5, 3], tickvals=[-2, 0, 2])
    return figure(traces, xaxis=axis("Time (s)", range=[0, times[-1]]), yaxis=yaxis)


def folding(found: Folding) -> go.Figure:
    """True frequencies above, and below, what the eigenvalues' angles make of them."""
    estimates = [reading.estimate for reading in found.readings]
    traces = [
        line([true, folded], [1, 0], FAINT, 2, "dot")
        for true, folded in zip(found.true, found.folded, strict=True)
    ]
    traces += [
        rings(found.true, [1, 1], name="true"),
        rings(found.folded, [0, 0], GREY, name="true, folded"),
        dots(found.angles, np.zeros(len(found.angles)), GREY, 13, name="angle of λ"),
        dots(estimates, [1, 1], ESTIMATE, 13, name="reported"),
    ]
    end = 13
    beyond = {"type": "rect", "x0": found.limit, "x1": max(end, found.limit), "line": {"width": 0}}
    beyond |= {"yref": "paper", "y0": 0, "y1": 1, "fillcolor": FAINT, "opacity": 0.4}
    note = {"x": end, "y": 1.45, "xanchor": "right", "showarrow": False, "font": LETTERS}
    note["text"] = f"folds above {found.limit:.3g} Hz"
    rows = {"tickvals": [0, 1], "ticktext": ["By angle", "Tone"], "tickfont": LETTERS}
    return figure(
        traces,
        shapes=[beyond | {"layer": "below"}],
        annotations=[note],
        margin={"l": 84},
        xaxis=axis("Frequency (Hz)", range=[0, end], dtick=2),
        yaxis=axis("", range=[-0.4, 1.6], **rows),
    )


def crowd_plane(found: Crowd) -> go.Figure:
    values, genuine = found.spectrum.eigenvalues, found.genuine
    return plane(
        [
            rings(*parts(found.true), name="true λ"),
            dots(*parts(values[genuine]), ESTIMATE, name="genuine"),
            dots(*parts(values[~genuine]), GREY, name="spurious"),
        ]
    )


def crowd_residuals(found: Crowd) -> go.Figure:
    order = np.argsort(found.spectrum.residuals)
    residuals, places = found.spectrum.residuals[order], np.arange(1, len(order) + 1)
    genuine = found.genuine[order]
    traces = [
        line([0, len(order) + 1], [0.1, 0.1], TRUE, 2, "dash", name="a cut at 0.1"),
        dots(places[genuine], residuals[genuine], ESTIMATE),
        dots(places[~genuine], residuals[~genuine], GREY),
    ]
    xaxis = axis("Modes, in order of residual", range=[0, len(order) + 1])
    yaxis = axis("Residual", type="log", range=[-3, 0.15], dtick=1)
    return figure(traces, xaxis=xaxis, yaxis=yaxis)


def bias_plane(found: Bias) -> go.Figure:
    traces = [
        rings(*parts([found.true]), name="true λ"),
        dots(*parts([found.one_step]), GREY, name="one step"),
        dots(*parts(found.confirmed), ESTIMATE, name="past to future"),
    ]
    return plane(traces, (0, 1.1), (0, 1.1))


def bias_memory(found: Bias) -> go.Figure:
    lags, sizes = np.arange(len(found.times)), np.abs(found.memory)
    traces = [
        line(found.times, sizes[1] ** lags, GREY, name="one step, repeated"),
        line(found.times[1:], sizes[1] * abs(found.true) ** lags[:-1], TRUE, name="true decay"),
        dots(found.times, sizes, ESTIMATE, name="measured"),
    ]
    return figure(traces, xaxis=axis("Lag (s)"), yaxis=axis("Correlation", range=[0, 1.05]))
