"""Overview: a workbench of linked figures, under the sentence that they come to."""

import streamlit as st

from koopui import results, selection, shell
from koopui.panels import events, naming, recent, summary, upload
from koopui.text import count, markdown

current = shell.start("Overview", "Do these systems share their dynamics?")
recent.row(current)
result = results.comparison(current)

naming.offer(current)
st.markdown(
    f"{markdown(current.dataset.description)} {summary.verdict(result, current.dataset.by)}"
)
left, right = st.columns([3, 2], gap="small")
with left, st.container(gap="xxsmall"):
    summary.heatmap(current, result, height=490)
with right, st.container(gap="xxsmall"):
    summary.scatter_map(current, result, height=290)
    summary.plane(current, result, height=250)
with st.container(horizontal=True, vertical_alignment="center"):
    if chosen := selection.names(current):
        st.button(
            f"Clear the selection of {count(len(chosen), 'system')}",
            icon=":material/deselect:",
            type="tertiary",
            on_click=selection.choose,
            args=(current, []),
        )
    shell.link("Spectrum", "From signal to modes")
    shell.link("Compare", "Why two differ")
    shell.link("Evidence", "Test the groups")
    shell.link("Tune", "Try other settings")
    shell.link("Learn", "Learn the ideas")
    events.offer(current.dataset)
results.comparison_notes(current, result)
upload.uploader(current, "Compare your own recordings, or open a project")
