"""Data: bring systems in, check how they were read, label and prepare them."""

import streamlit as st

from koopcore import SETTINGS
from koopui import address, results, shell
from koopui.panels import (
    events,
    files,
    labels,
    naming,
    preview,
    prompts,
    question,
    recent,
    shaping,
    simulate,
    undo,
    upload,
)
from koopui.text import count, markdown

current = shell.start("Data", "Data")
dataset = current.dataset
groups = {system.group for system in dataset.systems} - {None}
subjects = {system.subject for system in dataset.systems} - {None}
GAPS, LABELS = "Gaps, segments and channels", "Groups and subjects"

with st.container(horizontal=True, vertical_alignment="center"):
    st.markdown(
        f"{markdown(dataset.description)} **{count(len(dataset.systems), 'system')}**"
        + (f" in {count(len(groups), 'group')}" if groups else ", without groups")
        + (f", from {count(len(subjects), 'subject')}." if subjects else "."),
        width="content",
    )
    shell.link("Compare", "Compare them")
    prompts.trials(dataset)
    events.offer(dataset)
    undo.buttons(dataset)
    st.space("stretch")
    recent.status(current)
with st.container():
    question.about_files(dataset)
    results.left_out(dataset.errors)
    if st.session_state.get("data-tab") not in (LABELS, "Simulate"):
        naming.offer(current)

names = ["Add", "How files were read", GAPS, events.TAB, LABELS, "Prepare", "Simulate"]
adding, reading, reshaping, epoching, labelling, preparing, simulating = address.tabs(
    "data-tab", names
)
if adding.open:
    with adding:
        upload.show(current)
elif reading.open:
    with reading:
        files.show(dataset)
elif reshaping.open:
    with reshaping:
        shaping.show(dataset)
elif epoching.open:
    with epoching:
        events.show(dataset)
elif labelling.open:
    with labelling:
        labels.show(dataset)
elif preparing.open:
    with preparing:
        st.caption("Channels are always centred. These steps follow, in order, for every system.")
        steps = [name for name, setting in SETTINGS.items() if setting.stage == "prepare"]
        for start in range(0, len(steps), 4):
            row = st.columns(4, vertical_alignment="bottom")
            for name, column in zip(steps[start:], row, strict=False):
                with column:
                    shell.setting_input(current, name)
if simulating.open:
    with simulating:
        simulate.show(current)
else:
    preview.show(current)
