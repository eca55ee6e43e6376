"""A sweep as a curve or a heatmap, and a search as the points that it tried.

Of more than two settings it shows two, and at each of their cells the best of the rest.
"""

import textwrap
from collections.abc import Sequence
from typing import Any

import numpy as np
import plotly.graph_objects as go

from koopcore import SETTINGS, SettingsError
from koopcore.plot.style import (
    COLOURS,
    FAINT,
    GREY,
    Trace,
    axis,
    colourbar,
    escaped,
    figure,
)
from koopcore.tuning import (
    FRAMES,
    OBJECTIVES,
    Cell,
    Point,
    Sweep,
    grid_of,
    named,
    optional,
    ordered,
    word,
)

_EMPTY = "rgba(138, 143, 152, 0.12)"
_MARK = "#ff4b4b"
_FINE = 1000  # a click comes back in whole units, so a search's axes have this many
_MOST_WORDED = 12
_IN_SAMPLES = ("window", "hop", "delay_interval", "segment")


def sweep(
    result: Sweep, *, show: Sequence[str] = (), scale: Sequence[float] = (), height: int = 420
) -> go.Figure:
    """The score at each setting.

    `show` names one or two of the swept settings; by default, the first two. The colours or the
    vertical axis also take in `scale`.
    """
    return SweepChart(result, grid_of(result), show=show).figure(height, scale=scale)


class SweepChart:
    """`points` are all the cells, finished or not. With a `rate`, lengths also show in seconds."""

    def __init__(
        self,
        result: Sweep,
        points: Sequence[Point],
        rate: float | None = None,
        show: Sequence[str] = (),
    ) -> None:
        self.result, self.objective = result, OBJECTIVES[result.objective]
        self._rate = None if "downsample" in result.swept else rate
        show = [show] if isinstance(show, str) else list(show) or self.axes(result.swept)[:2]
        if len(show) > 2 or not set(show) <= set(result.swept):
            raise SettingsError(f"Show one or two of {', '.join(result.swept)}.")
        both = set(FRAMES) <= set(result.swept)
        self._shown = list(dict.fromkeys(FRAMES if both and n in FRAMES else (n,) for n in show))
        self.hidden = [name for name in result.swept if not any(name in own for own in self._shown)]
        self._counted = counted = set(result.counted)
        # A conclusion is shown at its worst, so that the map cannot flatter it.
        sign = self.objective.sign * (1 if self.objective.threshold is None else -1)
        ranked = sorted(
            result.cells,
            key=lambda c: (
                c is result.best,
                c in counted,
                c.score is not None,
                sign * (c.score or 0),
            ),
        )
        self._points = {self._spot(point): point for point in reversed(points)}
        self._cells = {self._spot(cell.values): cell for cell in ranked}
        self._values = [self._in_order(index, points) for index in range(len(self._shown))]

    @staticmethod
    def axes(swept: Sequence[str]) -> list[str]:
        """What can be shown. The window and the delays share an axis, under the first's name."""
        return [n for n in swept if n not in [own for own in swept if own in FRAMES][1:]]

    def place(self, point: Point) -> list[float]:
        pairs = zip(self._values, self._spot(point), strict=True)
        if not self.result.search:
            return [values.index(value) for values, value in pairs]
        return [_FINE * (v[0] - own[0][0]) / (own[-1][0] - own[0][0] or 1) for own, v in pairs]

    def clicked(self, row: int, column: int) -> Point | None:
        """The cell at a click, unless it is impossible."""
        click = np.array([column, row][: len(self._values)])
        gaps = {s: float(np.linalg.norm(self.place(p) - click)) for s, p in self._points.items()}
        spot = min(gaps, key=gaps.__getitem__)
        cell = self._cells.get(spot, Cell(self._points[spot], 0.0))
        near = gaps[spot] <= (_FINE / 20 if self.result.search else 0)
        return cell.values if near and cell.score is not None else None

    def _spot(self, point: Point) -> Point:
        """Its values along each axis."""
        values = dict(zip(self.result.swept, point, strict=True))
        return tuple(tuple(values[name] for name in names) for names in self._shown)

    def _in_order(self, index: int, points: Sequence[Point]) -> list[Point]:
        found = list(dict.fromkeys(self._spot(point)[index] for point in points))
        if SETTINGS[self._shown[index][0]].choices:
            return found
        ranks = [ordered(values) for values in zip(*found, strict=True)]
        return sorted(found, key=lambda own: list(map(list.index, ranks, own))[::-1])

    def figure(
        self, height: int, marked: Point | None = None, scale: Sequence[float] = ()
    ) -> go.Figure:
        """`marked` is outlined. The colours or the vertical axis also take in `scale`."""
        scores = [*scale, *(cell.score for cell in self.result.cells if cell.score is not None)]
        low, high = min(scores, default=0.0), max(scores, default=1.0)
        spare = max(0.0, 0.05 - (high - low)) / 2  # or a difference of nothing would look large
        low, high = low - spare, high + spare
        if self.objective.is_share:  # a share: a few points are noise, and none is above 1
            high = min(high, 1.0)
            low = max(0.0, min(low, high - 0.2))
        layout: dict[str, Any] = {"xaxis": self._axis(0), "showlegend": False, "dragmode": False}
        layout["margin"] = {"t": 28}  # or the toolbar would cover cells that can be clicked
        ticks = {"tickformat": ".0%"} if self.objective.is_share else {}
        marked = marked if marked and self._spot(marked) in self._points else None
        if len(self._values) == 1:
            traces, layout["shapes"] = self._curve(marked)
            ends = [low, high, *filter(None, (self.result.chance, self.objective.threshold))]
            span = [min(ends) - 0.1 * np.ptp(ends), max(ends) + 0.1 * np.ptp(ends)]
            layout["yaxis"] = axis(self.objective.title, range=span, **ticks)
            return figure(traces, height, **layout)
        layout["yaxis"] = self._axis(1)
        layout["coloraxis"] = {
            "colorscale": "Viridis",
            "reversescale": self.objective.sign < 0,
            "cmin": low,
            "cmax": high,
            "colorbar": colourbar(self.objective.title, **ticks),
        }
        if self.objective.threshold is not None:
            two = [[0, COLOURS[1]], [0.5, COLOURS[1]], [0.5, COLOURS[0]], [1, COLOURS[0]]]
            key = colourbar("", tickvals=[0.25, 0.75], ticktext=["fails", "holds"], len=0.3)
            layout["coloraxis"] = {"colorscale": two, "cmin": 0, "cmax": 1, "colorbar": key}
        if self.result.search:
            return figure(self._scatter(marked), height, **layout)
        if marked:
            x, y = self.place(marked)
            box = {"x0": x - 0.48, "x1": x + 0.48, "y0": y - 0.48, "y1": y + 0.48}
            layout["shapes"] = [{"type": "rect", "line": {"color": _MARK, "width": 3}, **box}]
        return figure(self._heatmap(), height, **layout)

    def _heatmap(self) -> list[Trace]:
        """Cells that count in colour, over a grey layer of the others."""
        across, up = self._values
        grid = [[(x, y) for x in across] for y in up]
        counted = {p: c.score or 0.0 for p, c in self._cells.items() if c in self._counted}
        if self.objective.threshold is not None:
            counted = {p: float(self.objective.holds(score)) for p, score in counted.items()}
        worded = max(len(across), len(up)) <= _MOST_WORDED
        common = {
            "type": "heatmap",
            "xgap": 2 * worded,
            "ygap": 2 * worded,
            "hovertext": [[self._hover(p) for p in row] for row in grid],
            "hovertemplate": "%{hovertext}<extra></extra>",
            "hoverongaps": False,
            "texttemplate": "%{text}",
        }

        def layer(coloured: bool) -> Trace:
            own = [[p if (p in counted) == coloured else None for p in row] for row in grid]
            return common | {
                "z": [[p and counted.get(p, 0.0) for p in row] for row in own],
                "text": [[self._label(p, worded) if p else "" for p in row] for row in own],
            }

        grey = {"colorscale": [[0, _EMPTY], [1, _EMPTY]], "showscale": False}
        return [
            layer(False) | grey | {"textfont": {"color": GREY, "size": 12}},
            layer(True) | {"coloraxis": "coloraxis", "textfont": {"size": 12}},
        ]

    def _curve(self, marked: Point | None) -> tuple[list[Trace], list[dict[str, Any]]]:
        counted = sorted(self._drawn(), key=lambda cell: self.place(cell.values))
        others = self._others()
        losing = [cell for cell in others if cell.score is not None]
        impossible = [cell for cell in others if cell.score is None]
        best = [self.result.best] if self.result.best else []
        joined = len(self._shown[0]) == 1 and not SETTINGS[self._shown[0][0]].choices
        traces = [
            self._markers(counted, color=COLOURS[0], size=9)
            | {"mode": "lines+markers" if joined else "markers", "line": {"color": COLOURS[0]}},
            self._markers(losing, color=GREY, size=9, symbol="circle-open"),
            self._markers(best, color=COLOURS[1], size=16, symbol="star"),
        ]
        shapes: list[dict[str, Any]] = []
        half = _FINE / 100 if self.result.search else 0.45
        for cell in impossible:
            [x] = self.place(cell.values)
            band = {"type": "rect", "x0": x - half, "x1": x + half, "yref": "paper", "y0": 0}
            label = {"text": "×", "font": {"color": GREY}}
            shapes.append(
                band | {"y1": 1, "fillcolor": _EMPTY, "line": {"width": 0}, "label": label}
            )
        if marked:
            [x] = self.place(marked)
            line = {"type": "line", "x0": x, "x1": x, "yref": "paper", "y0": 0, "y1": 1}
            shapes.append(line | {"line": {"color": _MARK, "width": 1.5}})
        for name, y in (("chance", self.result.chance), ("limit", self.objective.threshold)):
            if y is not None:
                shapes.append(level(name, y))
        return traces, shapes

    def _scatter(self, marked: Point | None) -> list[Trace]:
        counted = sorted(self._drawn(), key=lambda c: self.objective.sign * (c.score or 0))
        waiting = [Cell(p, None) for spot, p in self._points.items() if spot not in self._cells]
        best = [self.result.best] if self.result.best else []
        scores = [cell.score for cell in counted]
        return [
            self._markers(waiting, color=FAINT, size=5),
            self._markers(self._others(), color=GREY, size=7, symbol="x-thin-open"),
            self._markers(counted, color=scores, coloraxis="coloraxis", size=12),
            self._markers(best, color="white", size=15, symbol="star", line={"width": 1}),
            self._markers(
                [cell for cell in counted if cell.values == marked],
                color=_MARK,
                size=22,
                symbol="square-open",
            ),
        ]

    def _drawn(self) -> list[Cell]:
        return [cell for cell in self._cells.values() if cell in self._counted]

    def _others(self) -> list[Cell]:
        """The cells that are impossible or lose systems."""
        return [cell for cell in self._cells.values() if cell not in self._counted]

    def _markers(self, cells: Sequence[Cell], **marker: Any) -> Trace:
        places = [[*self.place(cell.values), cell.score] for cell in cells]
        return {
            "x": [place[0] for place in places],
            "y": [place[1] for place in places],
            "mode": "markers",
            "marker": marker,
            "hovertext": [self._hover(self._spot(cell.values)) for cell in cells],
            "hovertemplate": "%{hovertext}<extra></extra>",
        }

    def _label(self, spot: Point, worded: bool) -> str:
        if (cell := self._cells.get(spot)) is None:
            return ""
        if cell.score is None:
            return "×"
        star = "★<br>" if cell is self.result.best and len(self._cells) > 1 else ""
        lost = f"<br>{cell.lost:,} lost" if cell.lost else ""
        return f"{star}{self.objective.text(cell.score)}{lost}" if worded else star[:1]

    def _hover(self, spot: Point) -> str:
        if (cell := self._cells.get(spot)) is None:
            return "Not scored yet" if spot in self._points else "Not tried"
        values = named(self.result.swept, cell.values).items()
        lines = [", ".join(f"{SETTINGS[name].label} {word(value)}" for name, value in values)]
        score = "Impossible" if cell.score is None else self.objective.text(cell.score)
        lines.append(f"<b>{score}</b>" + (f", {cell.lost:,} lost" if cell.lost else ""))
        return "<br>".join([*lines, *wrapped(cell.problem)])

    def _axis(self, index: int) -> dict[str, Any]:
        names, values = self._shown[index], self._values[index]
        setting = SETTINGS[names[0]]
        if self.result.search:
            low, high = values[0][0], values[-1][0]
            even = np.linspace(low, high, 6).tolist()
            ticks = sorted({round(v) if setting.kind is int else float(f"{v:.3g}") for v in even})
            places = [_FINE * (value - low) / (high - low or 1) for value in ticks]
            span, spots = [-0.05 * _FINE, 1.05 * _FINE], [(value,) for value in ticks]
        else:
            places = list(range(0, len(values), -(-len(values) // _MOST_WORDED)))
            spots, span = [values[int(place)] for place in places], [-0.5, len(values) - 0.5]

        def tick(value: Any, delays: Any = None) -> str:
            if value is None and optional(setting.name):
                return "none" if delays is None else f"{delays}<br>delays"
            timed = setting.name in _IN_SAMPLES and self._rate
            return f"{value}<br>{value / (self._rate or 1):.3g} s" if timed else word(value)

        words = [tick(*spot) for spot in spots]
        unit = " (samples)" * (setting.name in _IN_SAMPLES) + " or delays" * (len(names) > 1)
        return axis(
            setting.label + unit,
            tickvals=places,
            ticktext=words,
            range=span,
            showgrid=False,
        )


def level(name: str, value: float) -> dict[str, Any]:
    """A named, dashed line across a plot."""
    label = {"text": name, "textposition": "end", "font": {"color": GREY, "size": 11}}
    line = {"type": "line", "line": {"color": GREY, "dash": "dash", "width": 1}, "label": label}
    return line | {"xref": "paper", "x0": 0, "x1": 1, "y0": value, "y1": value}


def wrapped(message: str) -> list[str]:
    """Lines that fit a hover label."""
    return [escaped(line) for line in textwrap.wrap(message, 60, max_lines=6)]
