"""Overview: the current result at a glance."""

import streamlit as st

from koopui import charts, results, shell
from koopui.panels import naming, summary, upload
from koopui.text import markdown

current = shell.start("Overview", "Do these systems share their dynamics?")
result = results.comparison(current)
palette = charts.palette(current)

naming.offer(current)
st.markdown(f"{markdown(current.dataset.description)} {summary.verdict(result)}")
left, right = st.columns(2, gap="medium")
with left:
    summary.heatmap(result, palette)
with right:
    summary.scatter_map(result, palette)
results.comparison_notes(current, result)

left, right = st.columns(2, gap="medium")
with left:
    upload.uploader(current, "Compare your own recordings, or open a project")
with right, st.container(gap="xsmall"):
    st.caption("Next")
    shell.link("Compare", "See which modes make two systems differ")
    shell.link("Spectrum", "Follow one system from signal to eigenvalues")
    shell.link("Evidence", "Test whether the groups really differ")
    shell.link("Tune", "See whether the result survives other settings")
    shell.link("Learn", "Learn the ideas in nine short lessons")
    shell.link("Data", "Label groups, prepare signals or simulate")
