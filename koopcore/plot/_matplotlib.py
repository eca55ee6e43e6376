"""Draws with Matplotlib as much of Plotly's description of a figure as Koopscope's figures use."""

import html
import re
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib import colormaps, colors, lines, patches, ticker, transforms
from matplotlib.cm import ScalarMappable
from matplotlib.figure import Figure
from plotly.colors import unlabel_rgb

from koopcore.plot.style import COLOURS, GREY, SYMBOLS

Part = Mapping[str, Any]

_POINTS = 0.55  # for a pixel
_MARKERS = dict(zip((*SYMBOLS, "star", "x-thin"), "osD^PXv*x", strict=True))
_DASHES = {"dash": "--", "dot": ":"}
_MOST_VECTORS = 1000  # points; more would make an SVG too slow to edit
_RAISED = str.maketrans("0123456789−", "⁰¹²³⁴⁵⁶⁷⁸⁹⁻")


def draw(page: Figure, traces: Sequence[Part], layout: Part) -> None:
    pairs = [(trace.get("xaxis", "x"), trace.get("yaxis", "y")) for trace in traces]
    panels = list(dict.fromkeys(pairs)) or [("x", "y")]
    abreast = len({x for x, _ in panels}) > 1 and "domain" not in layout.get("yaxis2", {})
    grid = (1, len(panels)) if abreast else (len(panels), 1)
    solid = {"projection": "3d"} if "scene" in layout else {}
    places = page.subplots(*grid, squeeze=False, subplot_kw=solid).ravel()
    keys: dict[str, Any] = {}
    for number, (panel, axes) in enumerate(zip(panels, places, strict=True)):
        own = [trace for trace, pair in zip(traces, pairs, strict=True) if pair == panel]
        scale: Any = None
        for trace in own:
            kind, given = trace.get("type", "scatter"), _scale(trace, layout)
            if kind == "bar" and layout.get("barmode") == "group":
                width = 0.8 / len(own)
                shift = width * (0.5 + [t is trace for t in own].index(True)) - 0.4
                trace = {**trace, "x": np.add(trace["x"], shift), "width": width}
            key = _TRACES[kind](axes, trace, given and given[0])
            scale = given if given and given[1] is not None else scale
            if key and trace.get("name") and trace.get("showlegend", True):
                keys.setdefault(_text(trace["name"]), key)
        for name, side in zip("xy", panel, strict=True):
            _axis(axes, name, layout.get(f"{name}axis{side[1:]}", {}), number > 0 and side == "y")
        if scale:
            bar = page.colorbar(scale[0], ax=axes, shrink=0.7, aspect=25)
            bar.outline.set_visible(False)
            _ticks(bar.ax.yaxis, scale[1])
    _decorate(places[0], layout)
    if 1 < len(keys) <= 30 and layout.get("showlegend", True):
        entry = 0.3 + 0.05 * max(len(name.encode("utf-8")) for name in keys)  # inches
        spacing: dict[str, Any] = {"columnspacing": 0.8, "handletextpad": 0.3, "handlelength": 1.2}
        spacing["ncols"] = max(1, int(page.get_figwidth() / entry))
        page.legend(keys.values(), keys, loc="outside upper center", **spacing)


def _scatter(axes: Any, trace: Part, scale: Any) -> Any:
    count = len(trace["y"])
    given = {"x": np.arange(count) * trace.get("dx", 1), **trace}
    points = [_numbers(axes, name, given[name]) for name in "xyz" if name in given]
    mode, line, marker = trace.get("mode", "lines"), trace.get("line", {}), trace.get("marker", {})
    key: dict[str, Any] = {"linestyle": "none", "markersize": 4, "markeredgewidth": 0}
    if "lines" in mode:
        key |= _line(line)
        axes.plot(*points, alpha=trace.get("opacity"), **_line(line))
    if "error_y" in trace:
        axes.errorbar(*points, trace["error_y"]["array"], fmt="none", **_line(trace["error_y"]))
    if "markers" in mode and count:
        own = marker.get("color", line.get("color", COLOURS[0]))
        faces = scale.to_rgba(np.asarray(own, float)) if scale else _colours(own, count)
        faces[:, 3] *= marker.get("opacity", 1.0)
        sizes = np.broadcast_to(marker.get("size", 6), count) * _POINTS
        symbols = np.broadcast_to(marker.get("symbol", "circle"), count)
        for symbol in dict.fromkeys(symbols.tolist()):
            at, shape = symbols == symbol, _MARKERS[symbol.removesuffix("-open")]
            edge = marker.get("line", {})
            look = {"c": faces[at], "linewidths": edge.get("width", 0) * _POINTS}
            if shape == "x":
                look["linewidths"] = 0.6
            elif symbol.endswith("-open"):
                look = {"facecolors": "none", "edgecolors": faces[at], "linewidths": 0.6}
            else:
                look["edgecolors"] = _colours(edge.get("color", "#444444"))
            place = [values[at] for values in points]
            axes.scatter(
                *place, s=sizes[at] ** 2, marker=shape, rasterized=count > _MOST_VECTORS, **look
            )
            key = {"marker": shape, "color": faces[0, :3]} | key
    if "text" in mode:
        right = "right" in trace.get("textposition", "")
        for word, *place in zip(trace["text"], *points[:2], strict=True):
            _write(axes, word, place, (5, -2) if right else (0, 4), "left" if right else "center")
    return lines.Line2D([], [], **key)


def _bar(axes: Any, trace: Part, scale: Any) -> Any:
    level = trace.get("orientation") == "h"
    along, lengths = ("y", trace["x"]) if level else ("x", trace["y"])
    places = _numbers(axes, along, trace.get(along, range(len(lengths))))
    faces = _colours(trace["marker"]["color"], len(lengths))
    faces[:, 3] *= trace["marker"].get("opacity", 1.0)
    bars = (axes.barh if level else axes.bar)(places, lengths, trace.get("width", 0.8), color=faces)
    if "error_y" in trace:
        errors = trace["error_y"]
        axes.errorbar(places, lengths, errors["array"], fmt="none", **_line(errors))
    if "text" in trace:
        axes.bar_label(bars, list(map(_text, trace["text"])), padding=2, fontsize=6)
    return patches.Patch(color=faces[0]) if len(faces) else None


def _box(axes: Any, trace: Part, scale: Any) -> None:
    names = {
        "whislo": "lowerfence",
        "q1": "q1",
        "med": "median",
        "q3": "q3",
        "whishi": "upperfence",
    }
    line = {"color": "0.15", "linewidth": 0.6}
    axes.bxp(
        [{name: trace[own][0] for name, own in names.items()}],
        trace["x"],
        widths=trace["width"],
        patch_artist=True,
        manage_ticks=False,
        showcaps=False,
        showfliers=False,
        boxprops={"facecolor": _colours(trace["marker"]["color"])[0], "linewidth": 0},
        medianprops=line,
        whiskerprops=line,
    )


def _heatmap(axes: Any, trace: Part, scale: Any) -> None:
    values = np.array(trace["z"], dtype=float)
    x, y = (
        _numbers(axes, name, trace.get(name, range(size)))
        for name, size in zip("xy", values.shape[::-1], strict=True)
    )
    look = {"cmap": scale.cmap, "norm": scale.norm}
    if trace["type"] == "contour":
        axes.contourf(x, y, values, trace["ncontours"], **look)
        return
    halves = [np.ptp(side) / max(len(side) - 1, 1) / 2 or 0.5 for side in (x, y)]
    ends = x[0] - halves[0], x[-1] + halves[0], y[0] - halves[1], y[-1] + halves[1]
    smoothing = "none" if max(values.shape) < 500 else "auto"
    axes.imshow(values, origin="lower", extent=ends, aspect="auto", interpolation=smoothing, **look)
    for (row, column), word in np.ndenumerate(np.array(trace.get("text", [[]]), dtype=object)):
        *shade, opacity = scale.to_rgba(values[row, column])
        ink = "white" if opacity > 0.5 and np.dot(shade, [0.3, 0.6, 0.1]) < 0.5 else "0.1"
        axes.text(x[column], y[row], _text(word), c=ink, size=5, ha="center", va="center")


_TRACES: dict[str, Any] = {"scatter": _scatter, "scatter3d": _scatter, "bar": _bar, "box": _box}
_TRACES |= {"heatmap": _heatmap, "contour": _heatmap}


def _scale(trace: Part, layout: Part) -> tuple[ScalarMappable, Part | None] | None:
    """How the trace's numbers become colours, and the colour bar if it has one."""
    shared = "coloraxis" in trace or "coloraxis" in trace.get("marker", {})
    own = layout["coloraxis"] if shared else trace
    if (stops := own.get("colorscale")) is None:
        return None
    if isinstance(stops, str):
        ramp = colormaps[stops.lower()]
    else:
        stops = [(place, _colours(colour)[0]) for place, colour in stops]
        ramp = colors.LinearSegmentedColormap.from_list("", stops)
    low, high = (own.get(f"{'c' if shared else 'z'}{end}") for end in ("min", "max"))
    scale = ScalarMappable(
        colors.Normalize(low, high), ramp.reversed() if own.get("reversescale") else ramp
    )
    return scale, own.get("colorbar", {}) if own.get("showscale", True) else None


def _axis(axes: Any, name: str, given: Part, repeated: bool) -> None:
    axis = getattr(axes, f"{name}axis")
    if log := given.get("type") == "log":
        axes.set(**{f"{name}scale": "log"})
        axis.set_major_formatter("{x:g}")
        axis.set_minor_formatter(ticker.NullFormatter())
    _ticks(axis, given, axes)
    if repeated or given.get("showticklabels") is False:
        axis.set_ticks([])
    if given.get("visible") is False:
        axes.set_axis_off()
    if "range" in given:
        axes.set(**{f"{name}lim": np.power(10.0, given["range"]) if log else given["range"]})
    elif given.get("rangemode") == "tozero":
        low, high = axis.get_view_interval()
        axes.set(**{f"{name}lim": (min(low, 0), high)})
    if given.get("autorange") == "reversed":
        axis.set_inverted(True)
    if "scaleanchor" in given:
        axes.set_aspect("equal", "box" if "range" in given or "constrain" in given else "datalim")
    if axes.images:
        axes.spines[:].set_visible(False)
        axes.tick_params(length=0, pad=7)


def _ticks(axis: Any, given: Part, axes: Any = None) -> None:
    axis.set_label_text(_text(given.get("title", {}).get("text", "")))
    if "%" in given.get("tickformat", ""):
        axis.set_major_formatter(ticker.PercentFormatter(1))
    if "tickvals" in given:
        words = [_text(str(own)) for own in given.get("ticktext", given["tickvals"])]
        limits = tuple(axis.get_view_interval())
        places = _numbers(axes, axis.axis_name, given["tickvals"])
        small = len(words) > 12
        room = 2.5 * axis.figure.get_figwidth() * (7 if small else 5)  # letters
        widest = max((len(line) for word in words for line in word.split("\n")), default=0)
        crowded = axis.axis_name == "x" and widest > 3 and len(words) * widest > room
        slant = {"rotation": 90 if small else 40, "ha": "right", "rotation_mode": "anchor"}
        axis.set_ticks(
            places, words, **{"fontsize": 5} if small else {}, **slant if crowded else {}
        )
        axis.set_view_interval(*limits, ignore=True)


def _decorate(axes: Any, layout: Part) -> None:
    axes.set_title(_text(layout.get("title", {}).get("text", "")), loc="left")
    for name in "xyz" if "scene" in layout else "":
        _axis(axes, name, layout["scene"].get(f"{name}axis", {}), False)
    for shape in layout.get("shapes", ()):
        frame, (x0, x1, y0, y1) = _frame(axes, shape), (shape[n] for n in ("x0", "x1", "y0", "y1"))
        look: dict[str, Any] = _line(shape.get("line", {}))
        look |= {
            "transform": frame,
            "clip_on": shape["type"] == "line",
        }
        if shape["type"] == "line":
            axes.add_artist(lines.Line2D([x0, x1], [y0, y1], **look))
        else:
            look |= {"edgecolor": look.pop("color"), "alpha": shape.get("opacity")}
            face = _colours(shape.get("fillcolor", "#00000000"))[0]
            axes.add_artist(patches.Rectangle((x0, y0), x1 - x0, y1 - y0, fc=face, **look))
        if "label" in shape:
            _write(axes, shape["label"]["text"], (x1, y1), (0, 2), "right", xycoords=frame, c=GREY)
    for note in layout.get("annotations", ()):
        shift = note.get("ax", note.get("xshift", 0)) * _POINTS, -note.get("ay", -4) * _POINTS
        look = {"xycoords": _frame(axes, note), "va": note.get("yanchor", "bottom")}
        look["c"] = _colours(note.get("bgcolor", note.get("font", {}).get("color", "black")))[0]
        if "ax" in note:
            look["arrowprops"] = {"arrowstyle": "-", "color": GREY, "linewidth": 0.5}
        _write(
            axes, note["text"], (note["x"], note["y"]), shift, note.get("xanchor", "center"), **look
        )


def _frame(axes: Any, part: Part) -> Any:
    """Each coordinate is in the data's units, or a share of the panel."""
    sides = (axes.transData if part.get(f"{n}ref", n) == n else axes.transAxes for n in "xy")
    return transforms.blended_transform_factory(*sides)


def _write(axes: Any, word: str, place: Any, shift: Any, align: str, **more: Any) -> None:
    axes.annotate(_text(word), place, shift, textcoords="offset points", ha=align, size=6, **more)


def _numbers(axes: Any, name: str, values: Any) -> Any:
    """Names count from 0 along their axis, in the order in which they first appear."""
    if not (len(values) and isinstance(values[0], str)):
        return np.array(values, dtype=float)
    seen = vars(axes).setdefault(f"names_along_{name}", {})
    known = len(seen)
    places = np.array([seen.setdefault(value, len(seen)) for value in values], dtype=float)
    if len(seen) > known:
        step = -(-len(seen) // 30)
        ticks = {"tickvals": list(seen.values())[::step], "ticktext": list(seen)[::step]}
        _ticks(getattr(axes, f"{name}axis"), ticks)
    return places


def _line(line: Part) -> dict[str, Any]:
    return {
        "color": _colours(line.get("color", GREY))[0],
        "linewidth": line.get("thickness", line.get("width", 2)) * _POINTS,
        "linestyle": _DASHES.get(line.get("dash", ""), "-"),
    }


def _colours(given: str | Sequence[str], count: int = 1) -> Any:
    def rgba(colour: str) -> Any:
        if not colour.startswith("rgb"):
            return colors.to_rgba(colour)
        opacity = float(colour[colour.rindex(",") + 1 : -1]) if "rgba" in colour else 1.0
        return (*np.divide(unlabel_rgb(colour), 255), opacity)

    names = [given] * count if isinstance(given, str) else given
    known = {name: rgba(name) for name in set(names)}
    return np.array([known[name] for name in names]).reshape(-1, 4)


def _text(marked: str) -> str:
    """Without Plotly's tags, and without control characters, which would break an SVG."""
    raised = re.sub("<sup>(.*?)</sup>", lambda match: match[1].translate(_RAISED), marked)
    rows = (html.unescape(re.sub("</?b>", "", row)) for row in raised.split("<br>"))
    return "\n".join("".join(c if c.isprintable() else " " for c in row) for row in rows)
