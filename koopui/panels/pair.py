"""Why two systems differ: the transport plan between their spectra."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
import streamlit as st

from koopcore import Comparison, Spectrum, plot
from koopcore.analysis import extreme_pairs, moves
from koopcore.plot import Palette, style
from koopcore.typing import Ints
from koopui import charts, selection, widgets
from koopui.state import Session
from koopui.text import markdown


def chosen(current: Session, result: Comparison) -> tuple[int, int]:
    """The farthest pair among the selected systems, or from the one, or else among all."""
    match rows := selection.rows(current, result.names):
        case [first, second]:
            return first, second
        case [only]:
            return only, max(
                set(range(len(result.names))) - {only}, key=result.distances[only].item
            )
    rows = rows or list(range(len(result.names)))
    first, second = extreme_pairs(result.distances[np.ix_(rows, rows)])[1]
    return rows[first], rows[second]


def pickers(current: Session, result: Comparison, columns: Sequence[Any]) -> tuple[int, int]:
    """A choice in either of the two becomes the selection."""
    pair = chosen(current, result)

    def choose(side: int, name: str) -> None:
        names = [result.names[row] for row in pair]
        names[side], names[1 - side] = name, names[side if name == names[1 - side] else 1 - side]
        selection.choose(current, names)

    for side, (column, title) in enumerate(zip(columns, ("First", "Second"), strict=True)):
        bound = widgets.bound(
            f"pair-{title.lower()}", result.names[pair[side]], partial(choose, side)
        )
        column.selectbox(f"{title} system", result.names, **bound)
    return pair


def show(current: Session, result: Comparison, palette: Palette) -> None:
    *columns, value = st.columns([2, 2, 1], vertical_alignment="bottom")
    pair = pickers(current, result, columns)
    value.metric("Distance", f"{result.distances[pair]:.4g}")
    if "p" not in result.settings:
        st.caption("This distance is not a transport between modes, so it has no plan to show.")
        return
    first, second = (result.spectra[index] for index in pair)
    plan = moves(first, second, result.settings["p"])
    colours = [palette.colour(result.groups[index]) for index in pair]
    if colours[0] == colours[1]:
        colours[1] = style.GREY
    if result.distances[pair] > 0:
        st.markdown(
            f"The largest part of the difference, **{plan.shares[0]:.0%}**, lies between the mode "
            f"{_describe(first, plan.sources[0])} and the one {_describe(second, plan.targets[0])}."
        )
    left, right = st.columns(2)
    with left:
        drawn = (
            plot.Drawn(first, colours[0], "circle"),
            plot.Drawn(second, colours[1], "diamond"),
        )
        charts.show(plot.transport(*drawn, plan, 380), "transport", "Transport plan of the pair")
        st.caption("Weight moves along the lines; a thicker one carries more of the distance.")
    with right:
        share = st.column_config.ProgressColumn("Share of cost", format="percent", max_value=1)
        table = {"share": plan.shares} | _columns(first, plan.sources, "From")
        table |= _columns(second, plan.targets, "To")
        numbers = {name: st.column_config.NumberColumn(format="%.3g") for name in table}
        st.dataframe(table, height=380, hide_index=True, column_config=numbers | {"share": share})
        st.caption("Each move, with the fitted frequency and decay at its two ends.")


def _describe(spectrum: Spectrum, mode: int) -> str:
    unit = "Hz" if spectrum.rate else "cycles a sample"
    place = f"at {abs(spectrum.frequencies[mode]):.3g} {unit} in"
    place = "in the background of" if spectrum.background[mode] else place
    return f"{place} *{markdown(spectrum.name)}*"


def _columns(
    spectrum: Spectrum, modes: Ints, side: str
) -> dict[str, np.typing.NDArray[np.float64]]:
    unit, per = ("Hz", "1/s") if spectrum.rate else ("cycles", "1/sample")
    return {
        f"{side} ({unit})": np.abs(spectrum.frequencies[modes]),
        f"{side} ({per})": spectrum.decay_rates[modes],
    }
