"""The table in which the user edits names, groups, subjects, rates and any other label."""

import weakref
from functools import partial
from typing import Any

import pandas as pd
import streamlit as st

from koopcore.io import LABEL
from koopui import widgets
from koopui.datasets import Dataset
from koopui.panels import naming

_COLUMNS = {
    "use": st.column_config.CheckboxColumn("Use", width="small"),
    "name": st.column_config.TextColumn("Name", required=True),
    "group": st.column_config.TextColumn("Group"),
    "subject": st.column_config.TextColumn("Subject"),
    "rate": st.column_config.NumberColumn("Rate (Hz)", min_value=1e-9, format="%g"),
    **{
        name: st.column_config.NumberColumn(name.title(), disabled=True)
        for name in ("trials", "steps", "channels")
    },
}


def show(dataset: Dataset) -> None:
    rows = dataset.rows
    if not rows:
        st.caption("No systems yet.")
        return
    # The editor keeps its key, and so its scroll position, while the edits are its own.
    editor = st.session_state.get("editor")
    if (
        editor is None
        or editor["dataset"]() is not dataset
        or editor["version"] != dataset.version
        or editor["added"] != dataset.new_labels
        or editor["key"] not in st.session_state
    ):
        number = editor["number"] + 1 if editor else 0
        table = _table(dataset)
        editor = {"dataset": weakref.ref(dataset), "version": dataset.version, "table": table}
        editor |= {"number": number, "key": f"labels-{number}", "stored": {}}
        editor["added"] = [*dataset.new_labels]
        st.session_state["editor"] = editor

    def store() -> None:
        # The editor reports all its edits each time. Another tab may have overruled the old ones.
        edited, stored = st.session_state[editor["key"]]["edited_rows"], editor["stored"]
        cells = {(int(i), name): value for i, own in edited.items() for name, value in own.items()}
        shown = _plain(editor["table"])
        new = {cell: shown.at[cell] for cell in stored} | cells  # an undone edit may be absent
        dataset.edit(
            (rows[index], _cleaned({name: value}))
            for (index, name), value in new.items()
            if value != stored.get((index, name), shown.at[index, name])
        )
        editor["stored"] = cells
        for cell, value in cells.items():
            shown.at[cell] = value
        # Another tab's edits, a name made unique or a new rate need a new table to show them.
        if shown.equals(_plain(_table(dataset))):
            editor["version"] = dataset.version

    with st.container():
        for waiting in dict.fromkeys(filter(None, (p.waiting for p in dataset.parts.values()))):
            st.warning(waiting)
        naming.show(dataset)
    st.data_editor(
        editor["table"],
        column_config=_COLUMNS
        | {
            name: st.column_config.TextColumn(name.removeprefix(LABEL))
            for name in editor["table"]
            if name.startswith(LABEL)
        },
        hide_index=True,
        key=editor["key"],
        on_change=store,
        placeholder="",
        height=min(318, 35 * len(rows) + 38),
    )
    with st.container(horizontal=True, vertical_alignment="center"):
        st.caption(
            "Edit a cell, or paste a column from a spreadsheet. "
            "With subjects, scores never match a system to its own subject."
        )
        st.text_input(
            "Add a label",
            placeholder="Add a label, such as age",
            label_visibility="collapsed",
            width=220,
            **widgets.bound("new-label", "", partial(_add_label, dataset)),
        )
        if any(part.edits for part in dataset.parts.values()):  # undo does not outlive a restart
            st.button("Reset all labels", type="tertiary", on_click=dataset.restore_labels)


def _add_label(dataset: Dataset, name: str) -> None:
    if name.strip().casefold() not in ("", "group", "subject"):
        dataset.new_labels.append(name.strip())


def _table(dataset: Dataset) -> pd.DataFrame:
    rows = dataset.rows
    systems = [row.system for row in rows]
    further = dict.fromkeys([*(name for s in systems for name in s.labels), *dataset.new_labels])
    return pd.DataFrame(
        {"use": [row.use for row in rows]}
        | {
            n: pd.array([getattr(s, n) for s in systems], "string")
            for n in ("name", "group", "subject")
        }
        | {LABEL + n: pd.array([s.labels.get(n) for s in systems], "string") for n in further}
        | {
            "rate": pd.array([system.rate for system in systems], "Float64"),
            "trials": [len(system.trials) for system in systems],
            "steps": [max(map(len, system.trials)) for system in systems],
            "channels": [len(system.channels) for system in systems],
        }
    )


def _plain(table: pd.DataFrame) -> pd.DataFrame:
    return table.astype(object).where(table.notna(), None)


def _cleaned(cells: dict[str, Any]) -> dict[str, Any]:
    """An emptied cell means no label; a name cannot be empty."""
    labels = {
        key: (value.strip() if isinstance(value, str) else value) or None
        for key, value in cells.items()
    }
    if "use" in labels:
        labels["use"] = bool(labels["use"])
    return {key: value for key, value in labels.items() if key != "name" or value}
