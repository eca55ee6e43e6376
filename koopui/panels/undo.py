"""The buttons that take back a change to the data, or the closing of them."""

from functools import partial

import streamlit as st

from koopcore.plot.style import shorten
from koopui import sessions
from koopui.datasets import Dataset
from koopui.samples import SAMPLE_SETS
from koopui.state import Session
from koopui.text import markdown


def buttons(dataset: Dataset) -> None:
    for verb, words, act in (
        ("Undo", dataset.to_undo, dataset.undo),
        ("Redo", dataset.to_redo, dataset.redo),
    ):
        if words:
            st.button(
                f"{verb} {markdown(shorten(words, 48))}",
                key=verb.lower(),
                icon=f":material/{verb.lower()}:",
                type="tertiary",
                on_click=act,
            )


def closing(current: Session) -> None:
    if current.data not in SAMPLE_SETS:
        with st.popover("Close these data", icon=":material/close:", type="tertiary"):
            st.caption(
                "They stay among the recent work on the first page."
                if sessions.is_saving()
                else "You can undo this until you close others. The Export page can save them."
            )
            st.button("Close them", icon=":material/close:", on_click=current.close)
    for key, dataset in list(current.closed.items()):
        with st.container(horizontal=True, horizontal_alignment="distribute", wrap=False):
            st.button(
                f"Undo closing {markdown(shorten(dataset.title, 18))}",
                key="undo-closing",
                icon=":material/undo:",
                type="tertiary",
                on_click=partial(current.reopen, key),
            )
            st.button(
                "Dismiss",
                type="tertiary",
                help="Frees their memory. This cannot be undone.",
                on_click=current.closed.clear,
            )
