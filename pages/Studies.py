"""Studies: the papers' experiments, published beside measured."""

import streamlit as st

from koopstudies import STUDIES, find
from koopui import address, results, shell, study_files
from koopui.panels import study as panel
from koopui.text import markdown

current = shell.start_plain("Studies", "Studies")
name = address.get("study", next(iter(STUDIES)), STUDIES)
study = find(name)
with st.sidebar:
    st.selectbox(
        "Study",
        STUDIES,
        format_func=lambda name: find(name).title,
        **address.bound("study", next(iter(STUDIES)), STUDIES),
    )
    st.caption(markdown(f"{study.question} {study.source}."))
    panel.controls(current, name)

asked = panel.request(current, name)
with st.container():
    found = panel.outcome(current, asked)
    st.markdown(f"**{markdown(study.title)}.** {markdown(found.sentence)}")
if found.figures:
    panel.figure(found, 0, name)
st.markdown(f"**{'A recorded run' if asked.recorded else 'This run'}:** {markdown(found.scale)}")
panel.actions(current, asked, found)

titles = ["Claims and tables", *(markdown(figure.title) for figure in found.figures[1:])]
numbers, *others = st.tabs(titles, key=f"study-tab-{name}", on_change="rerun")
if numbers.open:
    with numbers:
        panel.claims(found)
        for table in found.tables:
            panel.table(table)
        results.notes(found.notes)
        own = " --data PATH" if asked.data_key else ""
        st.caption("The command for this run:")
        st.code(study_files.command(name, study, asked.settings) + own, language=None)
for number, tab in enumerate(others, 1):
    if tab.open:
        with tab:
            panel.figure(found, number, name)
