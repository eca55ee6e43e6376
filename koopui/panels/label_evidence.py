"""Evidence about other labels than the groups: a number, and the grid of two labels."""

import streamlit as st

from koopcore import plot
from koopcore.evidence import MOST_LEVELS, Tracks, association, grid, tracks
from koopui import charts, results, shell
from koopui.panels.evidence import Evidence, choose, covariates, independence, table
from koopui.text import markdown


def numbers(page: Evidence) -> None:
    if not (names := page.numbers):
        _missing("This needs a label that is a number, such as age, dose or training step.")
        return
    by = page.current.dataset.by
    left, right = st.columns(2, gap="medium")
    with left:
        name = by if by in names else choose("Number", names, 0, "evidence-number")
        if by in names:
            st.caption(f"The number is {markdown(by)}. Choose another under Group by.")
    with right:
        others = covariates(page, [name], "number-covariates")
    left, right = st.columns(2, gap="medium")
    with left:
        _association(page, name, others)
    with right:
        found = _tracks(page, name, bool(others))
    if found and found.modes:
        table(found, ["Weight"])


def _association(page: Evidence, name: str, others: list[str]) -> None:
    found = page.result(
        "association",
        (name, others, page.shuffling),
        lambda refit: association(
            page.comparison, name, covariates=others, progress=refit.progress, **page.shuffling
        ),
    )
    if found is None:
        return
    page.current.remember(found)
    st.markdown(markdown(found.sentence))
    charts.show(plot.association(found), "association", "Distance against the gap in the number")
    st.caption(
        "Pairs share systems, so they are not independent; the test is of the systems. "
        + found.labelling.description
    )
    independence(page.current, found.labelling)
    results.notes([warning for warning in found.warnings if warning != found.sentence])
    table(found, ["R²"])


def _tracks(page: Evidence, name: str, adjusted: bool) -> Tracks | None:
    found = page.result(
        "tracks",
        (name, page.shuffling),
        lambda refit: tracks(page.comparison, name, progress=refit.progress, **page.shuffling),
    )
    if found is None:
        return None
    page.current.remember(found)
    st.markdown(markdown(found.sentence))
    if found.modes:
        charts.show(plot.tracks(found), "tracks", "Each mode's frequency and decay")
        st.caption(
            "Each point is one system's mode, and a line marks a clear trend. Two modes that cross "
            "may trade colours." + " The trends do not allow for the covariates." * adjusted
        )
    return found


def two_labels(page: Evidence) -> None:
    names = [name for name, count in page.levels.items() if count <= MOST_LEVELS]
    if len(names) < 2:
        _missing("This needs two labels, such as model and layer, or layer and checkpoint.")
        return
    by = page.current.dataset.by
    names.sort(key=lambda name: (name != by, name == "subject", page.levels[name]))
    first, second, third = st.columns(3, gap="medium")
    with first:
        rows = choose("Rows", names, 0, "grid-rows")
    with second:
        columns = choose("Columns", [name for name in names if name != rows], 0, "grid-columns")
    plain = page.result("cells", (rows, columns), lambda _: grid(page.comparison, rows, columns))
    if plain is None:
        return
    with third:
        start = choose("Measure from the column", plain.columns, 0, "grid-reference")
    found = grid(page.comparison, rows, columns, reference=start)
    page.current.remember(found)
    st.markdown(markdown(found.sentence))
    results.notes(found.warnings)
    left, right = st.columns(2, gap="medium")
    with left:
        charts.show(plot.grid(found), "grid", "Each cell's distance from the reference in its row")
        st.caption("The reference's own column is the distance among its systems, if it has two.")
    with right:
        charts.show(plot.grid(found, every_pair=True), "cells", "The distance between all cells")
        st.caption("Every cell against every other. These are means, and test nothing.")
    table(found)


def _missing(text: str) -> None:
    st.info(text, icon=":material/info:")
    shell.link("Data", "Add labels")
