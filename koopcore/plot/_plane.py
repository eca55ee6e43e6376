"""The modes of many systems in one complex plane, with those that separate a few of them."""

from collections.abc import Sequence

import numpy as np
import plotly.graph_objects as go

from koopcore import Comparison
from koopcore.analysis import Separation
from koopcore.plot._spectra import RESIDUAL_SCALE
from koopcore.plot.style import FAINT, GREY, MARKED, Trace, axis, colourbar, figure, label
from koopcore.typing import Complexes

_MOST_POINTS = 500  # more would be slow to draw, and would hide one another
_MOST_RINGS = 12
_SYMBOLS = ("circle", "diamond")


def plane(
    result: Comparison,
    rows: Sequence[int] = (),
    found: Separation | None = None,
    *,
    height: int = 300,
) -> go.Figure:
    """The heaviest modes of these rows, or of all. Colour is the residual, and size the weight.

    A mirror image is left out. Rings mark the modes that carry most of what was `found`.
    """
    rows = rows or range(len(result.spectra))
    spectra = [result.spectra[row] for row in rows]
    owners = np.repeat(rows, [len(own.eigenvalues) for own in spectra])
    values, frequencies, residuals, weights, background = (
        np.concatenate([getattr(own, name) for own in spectra])
        for name in ("eigenvalues", "frequencies", "residuals", "weights", "background")
    )
    known = found.shares if found else {}
    shares = np.concatenate([known.get(n, 0 * result.spectra[n].weights) for n in rows])
    signed = any(own.iq for own in spectra)
    upper = np.flatnonzero((values.imag >= 0) | signed)
    ringed = upper[np.argsort(-shares[upper])]
    ringed = ringed[
        : min(_MOST_RINGS, np.searchsorted(np.cumsum(shares[ringed]), shares.sum() / 2) + 1)
    ]
    ringed = ringed[shares[ringed] > 0]
    shown = np.union1d(upper[np.argsort(-weights[upper])[:_MOST_POINTS]], ringed)
    shown = shown[np.argsort(-weights[shown], kind="stable")]
    sizes = (4 + 24 * np.sqrt(weights)) * (1.0 if len(rows) <= 12 else 0.5)
    unit = "Hz" if all(own.rate for own in spectra) else "cycles a sample"
    modes: Trace = {
        "x": values.real[shown].astype(np.float32),
        "y": values.imag[shown].astype(np.float32),
        "mode": "markers",
        "marker": {
            "color": residuals[shown].astype(np.float32),
            "coloraxis": "coloraxis",
            "size": sizes[shown].round(1),
            "opacity": np.where(background[shown], 0.25, 0.8) if background[shown].any() else 0.8,
            "line": {"width": 0},
        },
        "customdata": owners[shown].tolist(),
        "text": [f"{label(result.names[owners[n]], 40)}<br>{frequencies[n]:.3g}" for n in shown],
        "hovertemplate": f"%{{text}} {unit}<br>residual %{{marker.color:.2g}}<extra></extra>",
    }
    if len(rows) == 2:
        modes["marker"]["symbol"] = [_SYMBOLS[int(own == rows[1])] for own in owners[shown]]
    rings = {"symbol": "circle-open", "color": MARKED, "size": sizes[ringed] + 7}
    circle = np.exp(1j * np.pi * np.linspace(-1 if signed else 0, 1, 90) ** 3)
    traces = [_line(circle, FAINT, 1.5)]
    if found and found.plan and len(rows) == 2:
        plan = found.plan
        ends = spectra[0].eigenvalues[plan.sources], spectra[1].eigenvalues[plan.targets]
        paths = np.c_[*ends, np.full(len(plan.shares), complex(np.nan, np.nan))]
        traces.append(_line(paths[plan.shares > 0.03].ravel(), GREY, 1.5))
    traces += [modes, _line(values[ringed], GREY, 0) | {"mode": "markers", "marker": rings}]
    # The view holds the point 1, the rings, and the heavy modes that make up most of the weight.
    most = shown[np.cumsum(weights[shown]) <= 0.97 * weights[shown].sum()]
    held = np.r_[1, values[np.union1d(most, ringed) if len(shown) > 4 else shown]]
    pad = 0.1 * max(float(np.ptp(held.real)), float(np.ptp(held.imag)), 0.05)
    across, up = ([side.min() - pad, side.max() + pad] for side in (held.real, held.imag))
    worst = min(1.0, max(0.01, float(residuals[shown].max())))
    colours = {"colorscale": RESIDUAL_SCALE, "cmin": 0, "cmax": worst}
    return figure(
        traces,
        height,
        showlegend=False,
        coloraxis=colours | {"colorbar": colourbar("Residual", xpad=2)},
        margin={"l": 60, "r": 66, "b": 44},
        xaxis=axis("Real part", range=across, automargin=False),
        yaxis=axis("Imaginary part", range=up, scaleanchor="x", automargin=False),
    )


def _line(points: Complexes, colour: str, width: float) -> Trace:
    line = {"color": colour, "width": width}
    return {"x": points.real, "y": points.imag, "mode": "lines", "line": line, "hoverinfo": "skip"}
