"""The form that mends gaps, crops, cuts segments, and leaves out or splits channels."""

import streamlit as st

from koopcore.io import CORRECTIONS, channel_items, channel_list
from koopui import widgets
from koopui.datasets import Dataset
from koopui.panels import files
from koopui.text import markdown

_FIELDS = [s for name, s in CORRECTIONS.items() if s.stage == "shape" and name != "drop_channels"]


def show(dataset: Dataset) -> None:
    readings = dataset.readings
    keys = [key for key, part in dataset.parts.items() if part.original.systems]
    if not keys:
        st.caption("No recordings yet.")
        return
    gapped = set(dataset.gapped)
    keys.sort(key=lambda key: key not in gapped)
    key = files.choose(dataset, "File", keys, "shaped-file")
    part = dataset.parts[key]
    form = f"shape-{id(part)}-{hash(repr(part.corrections))}"  # outlives another tab's labelling
    dropped = channel_items(part.corrections.get("drop_channels", ""))
    with st.form(form):
        values = widgets.fields(_FIELDS, part.corrections, form, columns=4)
        setting = CORRECTIONS["drop_channels"]
        dropped = st.multiselect(
            setting.label,
            dict.fromkeys([*part.channels, *dropped]),
            dropped,
            key=f"{form}-dropped",
            help="Pick channels or kinds, or type a pattern such as EOG* or a range such as 9-12.",
            accept_new_options=True,
        )
        with st.container(horizontal=True, vertical_alignment="center"):
            one = st.form_submit_button("Apply", type="primary", key="shape-one")
            every = len(keys) > 1 and st.form_submit_button("Apply to all files", key="shape-all")
            st.caption(markdown(f"Now {files.summary(readings[key].systems) or 'nothing'}."))
    if one or every:
        dataset.amend(key, values | {setting.name: channel_list(dropped)}, everywhere=every)
        st.rerun()
    for refusal in filter(None, (own.refusal for own in dataset.parts.values())):
        st.error(markdown(f"{refusal} The cut stays as it was."), icon=":material/error:")
    files.report(readings[key])
