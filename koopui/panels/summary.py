"""The heatmap, the map and the one-sentence verdict of a comparison."""

from collections.abc import Sequence

import streamlit as st

from koopcore import Comparison, plot
from koopcore.analysis import extreme_pairs, nearest_neighbours
from koopcore.evidence import groups_less_copies
from koopcore.plot import Palette
from koopui import charts, results
from koopui.text import markdown


def verdict(result: Comparison) -> str:
    """In Markdown."""
    groups = groups_less_copies(result)
    score = nearest_neighbours(result.distances, groups, result.subjects)
    if score:
        whose = " from another subject" if score.across_subjects else ""
        which = "systems" + " with a group" * (None in result.groups)
        which = "distinct " * (groups != list(result.groups)) + which
        return (
            f"For **{score.accuracy:.0%}** of the {score.count:,} {which}, the most similar "
            f"one{whose} is in the same group; chance would give {score.chance:.0%}."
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
    result: Comparison,
    palette: Palette,
    order: Sequence[int] | None = None,
    marked: tuple[int, int] | None = None,
) -> None:
    figure = plot.heatmap(result, order=order, marked=marked, palette=palette)
    charts.show(
        figure, "heatmap", "Heatmap of the distance between each pair of systems", grow=True
    )
    size = plot.cell_size(len(result.names))
    cell = "one pair of systems" if size == 1 else f"the mean over {size} × {size} pairs"
    hint = " Click one." if marked else ""
    st.caption(f"Each cell is {cell}; the darker, the more alike.{hint}")


def scatter_map(result: Comparison, palette: Palette, dimensions: int = 2) -> None:
    layout = results.layout(result.distances, dimensions)
    figure = plot.mds(result, layout=layout, palette=palette)
    charts.show(
        figure, f"map-{dimensions}", "Map in which similar systems lie close together", grow=True
    )
    quality = "faithful" if layout.stress < 0.1 else "fair" if layout.stress < 0.2 else "rough"
    st.caption(
        f"Near systems are alike. MDS stress is {layout.stress:.2f}, so the map is {quality}."
    )
