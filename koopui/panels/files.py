"""How each file was read, with the means to correct it."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import streamlit as st

from koopcore import System
from koopcore.io import CORRECTIONS, Collection, Reading
from koopui import address, widgets
from koopui.text import count, markdown


def shape(system: System) -> str:
    lengths = sorted({len(trial) for trial in system.trials})
    steps = count(lengths[-1], "step")
    steps = steps if len(lengths) == 1 else f"{lengths[0]:,} to {steps}"
    trials = f"{len(system.trials):,} trials of " if len(system.trials) > 1 else ""
    rate = f"{system.rate:g} Hz" if system.rate else "rate unknown"
    return f"{trials}{steps} × {count(len(system.channels), 'channel')}, {rate}"


def summary(systems: Sequence[System]) -> str:
    if len(systems) < 2:
        return shape(systems[0]) if systems else ""
    alike = len({shape(system) for system in systems}) == 1
    return f"{len(systems):,} systems{' of' if alike else ', the first with'} {shape(systems[0])}"


def show(dataset: Collection) -> None:
    if not (readings := dataset.readings):
        st.caption("No files yet.")
        return
    keys = sorted(readings, key=lambda key: (not readings[key].error, not readings[key].warnings))
    table = {
        "File": keys,
        "Read as": [summary(readings[key].systems) for key in keys],
        "Status": [_status(readings[key]) for key in keys],
    }
    st.dataframe(table, hide_index=True, height=min(178, 35 * len(keys) + 38))
    key = choose(dataset, "Check or correct", keys, "file")
    report(readings[key])
    _corrections(dataset, key)


def choose(dataset: Collection, label: str, keys: Sequence[str], widget: str) -> str:
    """A picker of files, which turns the preview to the file that is picked."""

    def preview() -> None:
        part = dataset.parts.get(st.session_state[widget])
        if row := next((row for row in dataset.rows if row.part is part), None):
            address.put("previewed", row.system.name)

    return st.selectbox(label, keys, key=widget, on_change=preview) if keys[1:] else keys[0]


def report(reading: Reading) -> None:
    if reading.error and not reading.choices:  # a question heads the page
        st.error(markdown(reading.error), icon=":material/error:")
    for warning in reading.warnings[:8]:
        st.warning(markdown(warning), icon=":material/help:")
    if rest := [*reading.warnings[8:], *reading.notes]:
        st.caption(markdown(" ".join(rest[:40])))


def _status(reading: Reading) -> str:
    if reading.choices:
        return "waits for your answer"
    return "not read" if reading.error else "read; please check" if reading.warnings else "read"


def _corrections(dataset: Collection, key: str) -> None:
    part, several = dataset.parts[key], len(dataset.parts) > 1
    if not (part.source or several):
        return
    form = f"correct-{id(part)}-{dataset.version}"
    names = part.original.corrections if part.source else ()
    settings = [CORRECTIONS[name] for name in names if CORRECTIONS[name].stage != "shape"]
    if (variables := part.original.variables) and "variable" in names:
        chosen = part.corrections.get("variable", "auto")
        choices = tuple(dict.fromkeys(["auto", *variables, chosen]))
        settings = [replace(s, choices=choices) if s.name == "variable" else s for s in settings]
    with st.form(form):
        values = widgets.fields(settings, part.corrections, form, columns=4)
        with st.container(horizontal=True):
            one = bool(settings) and st.form_submit_button("Apply", type="primary")
            every = bool(settings) and several and st.form_submit_button("Apply to all files")
            look: dict[str, Any] = {"icon": ":material/delete:", "type": "tertiary"}
            remove = st.form_submit_button("Remove", **look)
            clear = several and st.form_submit_button("Remove all", **look)
    if remove or clear:
        dataset.remove(*(dataset.parts if clear else [key]))
    if one or every:
        dataset.amend(key, values, everywhere=every)
    if one or every or remove or clear:
        st.rerun()
