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
    form = panel.controls(current, name)

with st.container():
    run = panel.to_show(current, form)
    asked, found = run.asked, run.outcome
    st.markdown(f"**{markdown(study.title)}.** {markdown(found.sentence)}")
if found.figures:
    panel.figure(found, 0, name)
st.markdown(f"**{'A recorded run' if run.recorded else 'This run'}:** {markdown(found.scale)}")
panel.actions(current, run)

titles = ["Claims and tables", *(markdown(figure.title) for figure in found.figures[1:])]
numbers, *others = address.tabs(f"study-tab-{name}", titles)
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
