"""One system's traces and phase portrait, raw or prepared."""

import streamlit as st

from koopcore import KoopscopeError, check_values, plot, unpadded
from koopcore.analysis import prepared_system
from koopui import charts, results
from koopui.panels.files import shape
from koopui.state import Session
from koopui.text import markdown

_HEIGHT = 270


def show(current: Session) -> None:
    systems = {row.system.name: row.system for row in current.dataset.rows}
    if not systems:
        return
    controls = st.container(horizontal=True, vertical_alignment="bottom")
    system = systems[
        controls.selectbox("System", systems, key="previewed", width=320, persist_state="session")
    ]
    problem = None
    try:
        check_values(unpadded(system))
        if current.preparation and controls.toggle("Prepared", value=True):
            system = prepared_system(system, current.preparation, results.cache())
    except KoopscopeError as error:
        problem = error.about(system.name)
    trials, names, rate = system.trials, system.channels, system.rate
    number = controls.number_input("Trial", 1, len(trials), width=130) if len(trials) > 1 else 1
    x, y = (
        controls.selectbox(
            title, range(len(names)), min(index, len(names) - 1), names.__getitem__, width=140
        )
        for index, title in enumerate(("Portrait x", "Portrait y"))
    )
    if problem:
        st.warning(markdown(problem), icon=":material/warning:")
    trial, colour = trials[number - 1], charts.palette(current).colour(system.group)
    left, right = st.columns([5, 2])
    with left:
        charts.show(
            plot.traces(trial, names, rate, colour, _HEIGHT),
            "traces",
            "Channels over time",
            grow=True,
        )
        first = (
            f" The first {plot.MOST_CHANNELS} are drawn." if len(names) > plot.MOST_CHANNELS else ""
        )
        st.caption(f"{shape(system)}.{first}")
    with right:
        charts.show(
            plot.portrait(trial, names, (x, y), colour, _HEIGHT),
            "portrait",
            "Phase portrait",
            grow=True,
        )
        cut = (
            f" of the first {plot.PORTRAIT_STEPS:,} steps"
            if len(trial) > plot.PORTRAIT_STEPS
            else ""
        )
        st.caption(f"Phase portrait{cut}.")
