"""What the user's data may need next, each with the button that leads there."""

import streamlit as st

from koopui import address, shell
from koopui.datasets import Dataset
from koopui.text import count


def trials(dataset: Dataset) -> None:
    """A stack of trials, such as a batch of sequences, can be one system or many."""
    stacks = {k: p for k, p in dataset.parts.items() if "first_axis" in p.original.corrections}
    pooled = {
        key: len(part.original.systems[0].trials)
        for key, part in stacks.items()
        if len(part.original.systems) == 1
        and len(part.original.systems[0].trials) > 1
        and part.corrections.get("first_axis") != "systems"
    }
    apart = [
        key
        for key, part in stacks.items()
        if part.corrections.get("first_axis") == "systems" and len(part.original.systems) > 1
    ]

    def switch() -> None:
        for key in pooled or apart:
            dataset.amend(key, {"first_axis": "systems" if pooled else "trials"})

    if pooled:
        st.button(
            f"Compare the {count(sum(pooled.values()), 'trial')} one by one",
            help="Makes a system of each trial or sequence. A fit to a whole file is less noisy.",
            icon=":material/call_split:",
            type="tertiary",
            on_click=switch,
        )
    elif apart:
        st.button(
            "Pool the trials",
            help="Makes one system of each file's trials.",
            icon=":material/call_merge:",
            type="tertiary",
            on_click=switch,
        )


def tab_link(page: str, tab: str, label: str) -> None:
    """Opens a page at one of its tabs."""
    script, icon = shell.PAGES[page]
    if st.button(label, icon=icon, type="tertiary"):
        address.open_tab(f"{page.lower()}-tab", tab)
        st.switch_page(script)
