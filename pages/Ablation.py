"""Ablation: what each stage of the method adds on the current data, and how the methods compare."""

import streamlit as st

from koopui import address, results, shell
from koopui.panels import ablation, naming

PARTS = {
    "Embedding and selection": ablation.grid,
    "Methods side by side": ablation.side_by_side,
    "Added noise": ablation.noise,
}

current = shell.start("Ablation", "Ablation", needs_modes=True)
results.require_systems(current)
if len(current.dataset.systems) < 2:
    st.info("There is only one system, and an ablation compares several.")
    shell.link("Data", "Add recordings, or cut this one into segments")
    st.stop()

naming.offer(current)
tabs = address.tabs("ablation-tab", list(PARTS))
for tab, show in zip(tabs, PARTS.values(), strict=True):
    if tab.open:
        with tab:
            show(current)
