"""Evidence from altered copies of the systems: halves, resamples, surrogates and rotations."""

import numpy as np
import streamlit as st

from koopcore import plot
from koopcore.evidence import (
    NoiseFloor,
    floor_of,
    interval_of,
    limits,
    phase_randomised,
    self_check,
    surrogates_of,
)
from koopui import charts, results
from koopui.panels import pair
from koopui.panels.evidence import Evidence, choose, table
from koopui.text import markdown

_MOST_PREVIEWED = 20_000  # steps; a longer recording is cut before its surrogate is drawn


def floor(page: Evidence, resamples: int) -> None:
    found = page.result("floor", (), floor_of, None if page.quick else "Measure the noise floor")
    lead = st.container()
    left, right = st.columns(2, gap="medium")
    if found:
        page.current.remember(found)
        lead.markdown(markdown(found.sentence))
        with left:
            charts.show(plot.ratios(found), "ratios", "Distances as multiples of the floor")
            st.caption(
                "A half holds half the data and is noisier than the whole, so these ratios err on "
                "the low side: two recordings of one system typically give 0.5 to 0.9. Drift "
                "within a recording raises its floor."
            )
            results.notes(found.warnings)
    else:
        left.caption(
            "The floor is the distance between the two halves of one system. Measuring it takes "
            "about as long as fitting all systems twice."
        )
    with right:
        _pair(page, found, resamples)


def _pair(page: Evidence, floor: NoiseFloor | None, resamples: int) -> None:
    row, column = pair.pickers(page.current, page.comparison, st.columns(2))
    if floor:
        st.markdown(markdown(floor.pair_sentence(row, column)))
    found = page.result(
        "interval",
        (row, column, resamples, page.seed),
        lambda refit: interval_of(refit, row, column, resamples, page.seed),
        "Find its 95% interval",
    )
    if found:
        page.current.remember(found)
        level = float(floor.floors[[row, column]].mean()) if floor else np.nan
        charts.show(plot.interval(found, level), "interval", "The distance in each resample")
        st.caption(f"{markdown(found.sentence)} Resampled: {' and '.join(found.resampled)}.")


def surrogates(page: Evidence) -> None:
    found = page.result(
        "surrogates",
        (page.seed, page.independent),
        lambda refit: surrogates_of(refit, page.seed, page.independent),
        None if page.quick else "Compare surrogates of all systems",
    )
    if found:
        page.current.remember(found)
        st.markdown(markdown(found.sentence))
    left, right = st.columns(2, gap="medium")
    with left:
        system = page.refit.system(page.selected[0])
        start = system.cut([(0, 0, min(system.lengths[0], _MOST_PREVIEWED))])
        figure = plot.with_surrogate(start, phase_randomised(start, seed=page.seed), page.palette)
        charts.show(figure, "surrogate", "A recording and its surrogate")
        st.caption("A surrogate has the same frequencies at the same strength, at random phases.")
    if found:
        with right:
            figure = plot.surrogate_distances(found)
            charts.show(figure, "surrogates", "Distances before and after scrambling")
            st.caption("Each point is a pair of systems. On the line, scrambling changed nothing.")
    st.info(markdown(limits(page.comparison)), icon=":material/info:")


def copies(page: Evidence) -> None:
    names, distances = page.comparison.names, page.comparison.distances
    with st.container(width=420):
        row = names.index(choose("System", names, page.selected[0], "check-system"))
    settings = page.comparison.settings
    found = page.result("check", row, lambda refit: self_check(refit.system(row), **settings))
    if found is None:
        return
    page.current.remember(found)
    if found.passed:
        st.markdown(markdown(found.sentence))
    else:
        st.warning(markdown(found.sentence), icon=":material/warning:")
    left, right = st.columns([3, 2], gap="medium")
    with left:
        typical = float(np.median(np.delete(distances[row], row)))
        charts.show(plot.self_check(found, typical), "check", "Each copy's distance")
    with right:
        table(found)
        st.caption(
            "Mixing the channels by a rotation, or changing their unit, does not alter the "
            "dynamics. Each copy is fitted from the start, with your settings."
        )
