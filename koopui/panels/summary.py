"""The linked figures of a comparison, and its verdict in one sentence."""

from collections.abc import Sequence
from functools import partial

import numpy as np
import plotly.graph_objects as go
import streamlit as st

from koopcore import Comparison, KoopscopeError, association, compare, is_graded, listed, plot
from koopcore.analysis import Separation, extreme_pairs, nearest_neighbours, separation
from koopcore.evidence import groups_less_copies
from koopui import charts, results, selection
from koopui.state import Session
from koopui.text import count, markdown

_MOST_FITTED = 12  # for the plane alone, under a method that has no modes


def verdict(result: Comparison, by: str = "group") -> str:
    """In Markdown."""
    if by != "group" and is_graded(result.labels.get(by, ())):
        try:
            return markdown(association(result, by).sentence)
        except KoopscopeError as error:
            return markdown(error)
    groups = groups_less_copies(result)
    score = nearest_neighbours(result.distances, groups, result.subjects)
    if score:
        whose = " from another subject" if score.across_subjects else ""
        same = "is in the same group" if by == "group" else f"has the same {markdown(by)}"
        which = "systems" + " with a group" * (None in result.groups)
        which = "distinct " * (groups != list(result.groups)) + which
        return (
            f"For **{score.accuracy:.0%}** of the {score.count:,} {which}, the most similar "
            f"one{whose} {same}; chance would give {score.chance:.0%}."
        )
    near, far = (
        f"**{markdown(result.names[i])}** and **{markdown(result.names[j])}** "
        f"({result.distances[i, j]:.3g})"
        for i, j in extreme_pairs(result.distances)
    )
    if len(result.names) == 2:
        return f"There is one distance, between {near}."
    return f"Most alike are {near}; least alike are {far}."


def heatmap(
    current: Session, result: Comparison, order: Sequence[int] = (), height: int = 410
) -> None:
    """A click on a cell selects its pair."""
    palette, size = charts.palette(current), plot.cell_size(len(result.names))
    order = order or palette.order(result.groups)
    marked = selection.rows(current, result.names)
    figure = plot.heatmap(result, order=order, marked=marked, palette=palette, height=height)
    charts.show(figure, "heatmap", "Heatmap of the distance between each pair of systems", True)
    cell = "one pair of systems" if size == 1 else f"the mean over {size} × {size} pairs"
    st.caption(f"Each cell is {cell}; the darker, the more alike. Click one.")

    def clicked(*cell: int) -> None:
        _select(current, result, [order[np.clip(n * size, 0, len(order) - 1)] for n in cell])

    charts.on_cell_click("heatmap", clicked)


def scatter_map(
    current: Session, result: Comparison, dimensions: int = 2, height: int | None = None
) -> None:
    """With a `height` it is compact, and the heatmap beside it names the colours."""
    layout, marked = (
        results.layout(result.distances, dimensions),
        selection.rows(current, result.names),
    )
    figure = plot.mds(
        result,
        layout=layout,
        marked=marked,
        legend=not height or len(result.names) <= 24,
        palette=charts.palette(current),
        height=height or 410,
    )
    alt = "Map in which similar systems lie close together"
    _selectable(current, result, figure, f"map-{dimensions}", alt, grow=not height)
    quality = "faithful" if layout.stress < 0.1 else "fair" if layout.stress < 0.2 else "rough"
    hint = " Click one, or lasso several." * (dimensions == 2)
    st.caption(f"Near systems are alike; the map is {quality}.{hint}")


def plane(current: Session, result: Comparison, height: int) -> None:
    """The selected systems' modes, or everyone's."""
    rows, whose = selection.rows(current, result.names), ""
    found = separation(result, rows)
    words = _about(result, rows, found)
    if not result.spectra:
        rows = rows[:_MOST_FITTED] or [*extreme_pairs(result.distances)[1]]
        method, systems = current.spectral_method, [result.systems[row] for row in rows]
        whose = f"This method has no modes, so these are the default's, of {_named(result, rows)}."
        try:
            result, rows = (
                compare(systems, method, cache=results.cache(), **current.given(method)),
                [],
            )
        except KoopscopeError as error:
            st.info(markdown(error))
            return
    figure = plot.plane(result, rows, found, height=height)
    _selectable(current, result, figure, "plane", "Eigenvalues in the complex plane")
    st.caption(whose or words)


def _about(result: Comparison, rows: Sequence[int], found: Separation | None) -> str:
    if not rows:
        return "The heaviest modes of all systems. Near the circle, a mode lasts long."
    if len(rows) == 2:
        first, second = (_named(result, [row]) for row in rows)
        words = f"{first} (●) and {second} (◆) are {result.distances[*rows]:.3g} apart."
    else:
        words = f"The modes of {count(len(rows), 'system') if rows[1:] else _named(result, rows)}."
    if not found:
        return words
    what = "what separates them" if rows[1:] else "what sets it apart from the rest"
    if not found.band:
        return f"{words} Much of {what} is background, which describes the noise."
    unit = "Hz" if all(own.rate for own in result.spectra) else "cycles a sample"
    band = " to ".join(dict.fromkeys(f"{end:.3g}" for end in found.band))
    return f"{words} Half of {what} lies at **{band} {unit}**; rings mark the largest parts."


def _named(result: Comparison, rows: Sequence[int]) -> str:
    return listed([f"**{markdown(plot.style.shorten(result.names[row], 32))}**" for row in rows], 2)


def _selectable(
    current: Session, result: Comparison, figure: go.Figure, key: str, alt: str, grow: bool = False
) -> None:
    if "scene" not in figure.layout.to_plotly_json():
        figure.layout.dragmode = "lasso"
    charts.show(figure, key, alt, grow)
    charts.on_points(key, partial(_select, current, result))


def _select(current: Session, result: Comparison, rows: Sequence[int]) -> None:
    known = (row for row in dict.fromkeys(rows) if 0 <= row < len(result.names))
    selection.choose(current, [result.names[row] for row in known])
