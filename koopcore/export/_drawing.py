"""Draws each exported figure with Matplotlib."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from koopcore._spectrum import Spectrum, decay_name
from koopcore.analysis import (
    GREY,
    NO_GROUP,
    SYMBOLS,
    branches,
    leaf_order,
    shorten,
    tree,
    within_and_between,
)
from koopcore.export._analysis import Analysis

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_MARKERS = dict(zip(SYMBOLS, "osD^PXv", strict=True))
_MOST_NAMES = 24
_MOST_VECTORS = 1000  # points; more would make an SVG too slow to edit


def heatmap(figure: "Figure", analysis: Analysis) -> None:
    result, palette, axes = analysis.comparison, analysis.palette, figure.subplots()
    members = palette.members(result.groups)
    order = [index for indices in members.values() for index in indices]
    values, count = result.distances[np.ix_(order, order)], len(order)
    # A few outliers would otherwise take most of the colour scale.
    top = float(np.quantile(values, 0.99) if count > 30 else values.max()) or 1.0
    image = axes.imshow(values, vmin=0, vmax=top, interpolation="none" if count < 500 else "auto")
    clipped: Any = "max" if values.max() > top else "neither"
    figure.colorbar(image, label="Distance", shrink=0.7, extend=clipped).outline.set_visible(False)
    ticks, start = {}, -0.5
    for group, indices in members.items() if list(members) != [None] else ():
        stop, look = start + len(indices), {"fc": palette.colour(group), "lw": 0, "clip_on": False}
        axes.axhspan(start, stop, -0.03, -0.008, in_layout=False, **look)
        axes.axvspan(start, stop, -0.03, -0.008, in_layout=False, **look)
        ticks[(start + stop) / 2] = _label(group)
        start = stop
    numbered = count <= _MOST_NAMES  # columns have room for a number, but not for a name
    if numbered:
        ticks = {k: f"{_label(result.names[i])} · {k + 1}" for k, i in enumerate(order)}
    ticks = ticks if len(ticks) <= _MOST_NAMES else {}
    small: dict[str, Any] = {"fontsize": 5} if len(ticks) > 12 else {}
    axes.set_yticks(list(ticks), list(ticks.values()), **small)
    numbers = range(0, count * numbered, 1 + count // 17)
    axes.set_xticks(numbers, [str(number + 1) for number in numbers], **small)
    axes.tick_params(length=0, pad=8)
    axes.spines[:].set_visible(False)
    axes.set(xlim=(-0.5, count - 0.5), ylim=(count - 0.5, -0.5))


def scatter_map(figure: "Figure", analysis: Analysis) -> None:
    axes, layout = figure.subplots(), analysis.layout
    count = len(layout.coordinates)
    for members, look in _groups(analysis):
        size = 24 if count <= 50 else 13 if count <= 400 else 5
        x, y = layout.coordinates[members].T
        axes.scatter(x, y, s=size, alpha=0.85, **look)
    if count <= 12 and len(set(analysis.comparison.groups)) == 1:
        for name, (x, y) in zip(analysis.comparison.names, layout.coordinates, strict=True):
            place: dict[str, Any] = {"textcoords": "offset points", "ha": "center", "fontsize": 6}
            axes.annotate(_label(name), (x, y), (0, 4), **place)
        axes.margins(0.15)
    axes.set(xlabel=f"MDS 1 (stress {layout.stress:.2f})", ylabel="MDS 2")
    axes.set_aspect("equal", adjustable="datalim")
    _legend(figure, analysis)


def eigenvalues(figure: "Figure", analysis: Analysis) -> None:
    axes, spectra = figure.subplots(), analysis.comparison.spectra
    circle = np.exp(2j * np.pi * np.linspace(0, 1, 721))
    axes.plot(circle.real, circle.imag, color=GREY, linewidth=0.6, zorder=0)
    values = [spectrum.eigenvalues for spectrum in spectra]
    _scatter_modes(axes, analysis, [(own.real, own.imag) for own in values], upper_only=False)
    axes.set(xlabel="Real part", ylabel="Imaginary part")
    axes.set_aspect("equal", adjustable="datalim")
    _legend(figure, analysis, marker="o")


def modes(figure: "Figure", analysis: Analysis) -> None:
    axes, spectra = figure.subplots(), list(analysis.comparison.spectra)
    rated = all(spectrum.rate for spectrum in spectra)
    spectra = spectra if rated else [replace(spectrum, rate=None) for spectrum in spectra]
    _scatter_modes(axes, analysis, [(abs(s.frequencies), s.decay_rates) for s in spectra], True)
    axes.set_xlabel("Frequency (Hz)" if rated else "Frequency (cycles a sample)")
    axes.set_ylabel(f"{decay_name(spectra[0].settings)} ({'1/s' if rated else 'per sample'})")
    _fit_decay_axis(axes, spectra)
    _legend(figure, analysis, marker="o")


def dendrogram(figure: "Figure", analysis: Analysis) -> None:
    axes, result = figure.subplots(), analysis.comparison
    linkage = tree(result.distances)
    order = leaf_order(linkage)
    places, heights = branches(linkage)
    axes.plot(heights, places, color="0.35", linewidth=0.6 if len(order) < 100 else 0.35)
    for members, look in _groups(analysis):
        own, size = np.argsort(order)[members], 14 if len(order) < 50 else 4
        axes.scatter(np.zeros(len(own)), own, s=size, zorder=3, **look)
    names = [_label(result.names[i]) for i in order] if len(order) <= _MOST_NAMES else []
    axes.set_yticks(range(len(names)), names, fontsize=7 if len(names) <= 12 else 5)
    axes.tick_params("y", length=0)
    axes.spines["left"].set_visible(False)
    axes.invert_yaxis()
    axes.set_xlabel("Mean distance")
    _legend(figure, analysis)


def within_between(figure: "Figure", analysis: Analysis) -> None:
    axes, result, palette = figure.subplots(), analysis.comparison, analysis.palette
    distances = within_and_between(result.distances, result.groups, result.subjects)
    groups = sorted(distances, key=palette.rank)
    for place, group in enumerate(groups):
        sides = zip(distances[group], (-0.18, 0.18), (palette.colour(group), "0.8"), strict=True)
        for values, shift, colour in sides:
            if values.size:
                line = {"color": "0.15", "linewidth": 0.6}
                axes.boxplot(
                    values,
                    positions=[place + shift],
                    widths=0.3,
                    whis=(0, 100),
                    orientation="horizontal",
                    patch_artist=True,
                    manage_ticks=False,
                    showcaps=False,
                    boxprops={"facecolor": colour, "linewidth": 0},
                    medianprops=line,
                    whiskerprops=line,
                )
    named = groups if len(groups) <= _MOST_NAMES else []
    axes.set_yticks(range(len(named)), list(map(_label, named)))
    axes.set(xlabel="Distance within (colour) and between (grey)", xlim=(0, None))
    axes.invert_yaxis()


def _scatter_modes(
    axes: "Axes", analysis: Analysis, places: Sequence[tuple[Any, Any]], upper_only: bool
) -> None:
    """Heavy modes are drawn first and groups take turns, so that no group hides the others."""
    spectra, palette = analysis.comparison.spectra, analysis.palette
    x, y = (np.concatenate(values) for values in zip(*places, strict=True))
    weights = np.concatenate([spectrum.weights for spectrum in spectra])
    owners = zip(spectra, analysis.comparison.groups, strict=True)
    colours = np.array([palette.colour(group) for own, group in owners for _ in own.weights])
    order = np.lexsort((np.random.default_rng(0).random(len(x)), -weights))
    if upper_only:  # the background is no fact about a system, and has no place on physical axes
        order = order[
            ~np.concatenate([s.background | (s.eigenvalues.imag < 0) for s in spectra])[order]
        ]
    sizes = (1.5 + 90 * weights[order]) * (1.0 if len(spectra) <= 30 else 0.5)
    many = len(order) > _MOST_VECTORS
    axes.scatter(x[order], y[order], sizes, colours[order], alpha=0.6, lw=0, rasterized=many)


def _fit_decay_axis(axes: "Axes", spectra: Sequence[Spectrum]) -> None:
    """A few modes that vanish at once would flatten the rest, so the axis turns logarithmic."""
    rates = np.abs(np.concatenate([spectrum.decay_rates for spectrum in spectra]))
    if (typical := float(np.quantile(rates, 0.95))) > 0 and rates.max() > 4 * typical:
        from matplotlib.ticker import FuncFormatter, SymmetricalLogLocator

        linear = 10.0 ** round(np.log10(typical))
        axes.set_yscale("symlog", linthresh=linear)
        axes.yaxis.set_major_locator(SymmetricalLogLocator(None, [1, 3], linear, 10))
        axes.yaxis.set_major_formatter(FuncFormatter(lambda v, _: f"{v:g}".replace("-", "−")))
        axes.autoscale_view()


def _groups(analysis: Analysis) -> Iterator[tuple[list[int], dict[str, Any]]]:
    palette = analysis.palette
    for group, members in palette.members(analysis.comparison.groups).items():
        marker = _MARKERS[palette.symbol(group)]
        yield members, {"color": palette.colour(group), "marker": marker, "linewidth": 0}


def _legend(figure: "Figure", analysis: Analysis, **same: Any) -> None:
    from matplotlib.lines import Line2D

    names = list(map(_label, analysis.palette.members(analysis.comparison.groups)))
    if 1 < len(names) <= _MOST_NAMES:
        keys = [Line2D([], [], markersize=4, **look | same) for _, look in _groups(analysis)]
        entry = 0.3 + 0.05 * max(len(name.encode("utf-8")) for name in names)  # inches
        columns = max(1, int(figure.get_figwidth() / entry))
        spacing = {"columnspacing": 0.8, "handletextpad": 0.1}
        figure.legend(keys, names, loc="outside upper center", ncols=columns, **spacing)


def _label(name: str | None) -> str:
    """Control characters have no glyph, and would break an SVG."""
    text = NO_GROUP if name is None else shorten(name)
    return "".join(character if character.isprintable() else " " for character in text)
