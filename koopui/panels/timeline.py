"""One system over time: its modes, its changes, and the stretches between them."""

from dataclasses import replace
from functools import partial

import streamlit as st

import koopcore
from koopcore import KoopscopeError, System, Timeline, plot
from koopui import address, charts, results, selection, widgets
from koopui.panels import question
from koopui.state import Session
from koopui.tables import as_csv
from koopui.text import count, markdown


def show(current: Session, system: System) -> None:
    summary, unit = st.container(), "s" if system.rate else "samples"
    with st.container(horizontal=True, vertical_alignment="bottom"):
        length, step = (
            st.number_input(
                f"{label} ({unit})",
                value=None,
                step=1.0,
                format="%g",
                placeholder="to suit the data",
                width=190,
                **widgets.bound(name, address.get(name, 0.0) or None, partial(address.put, name)),
            )
            for name, label in (("length", "Length of a window"), ("step", "Step"))
        )
        exact = st.toggle(
            "Exact",
            help="Takes no shortcut where windows are many, and is slower.",
            **address.bound("exact", False),
        )
        buttons = st.container(horizontal=True)
    key = (current.key, system.name, length, step, exact)
    if st.session_state.get("timeline-found", (None,))[0] != key:
        try:
            with results.progress_bar("timeline") as progress:
                found = koopcore.timeline(
                    system,
                    length,
                    step,
                    current.method,
                    exact=exact,
                    progress=progress,
                    **current.given(),
                )
        except KoopscopeError as error:
            if error.choices:
                question.about_systems(current, error)
            else:
                st.info(markdown(error), icon=":material/info:")
            return
        st.session_state["timeline-found"] = key, found
    result: Timeline = st.session_state["timeline-found"][1]
    current.remember(result)
    summary.markdown(markdown(result.sentence))
    charts.show(plot.timeline(result), "timeline", "Modes and distances over time")
    st.caption(
        f"A window starts every {result.step:.4g} {unit}. Dark squares along the diagonal are "
        "stretches whose windows are alike. A slow drift can show as changes, or as none."
    )
    results.notes(result.warnings, current)
    with buttons:
        if len(result.changes):
            st.button(
                f"Make {count(len(result.changes) + 1, 'system')} of the stretches",
                icon=":material/content_cut:",
                help="They take the recording's place in comparisons. It stays in the Data page's "
                "table, where you can use it again.",
                on_click=_split,
                args=(current, result),
            )
        st.download_button(
            "Timeline as CSV",
            lambda: as_csv(result),
            "timeline.csv",
            "text/csv",
            icon=":material/download:",
            on_click="ignore",
        )


def _split(current: Session, result: Timeline) -> None:
    dataset, name = current.dataset, result.system.name
    # Another tab may have changed the data. A row has its own group, and not the sidebar's.
    row = next((row for row in dataset.rows if row.use and row.system.name == name), None)
    if row and row.system.digest == result.system.digest:
        stretches = replace(result, system=row.system).stretches()
        dataset.edit([(row, {"use": False})])
        dataset.add_systems(f"Stretches of {name}", stretches)
        selection.choose(current, [own.name for own in stretches])
