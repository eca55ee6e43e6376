"""Export: the project, the report, figures, tables and a script."""

import streamlit as st

from koopui import projects, results, shell
from koopui.panels import downloads, recent, upload

current = shell.start("Export", "Export")
project = projects.as_project(current)

st.markdown("Save the project to go on another day, or take the results into a paper.")
buttons = st.container(horizontal=True)
with buttons:
    downloads.project_file(project)  # first, so that work can be saved while it gives no result
    with st.popover("Open a project", icon=":material/folder_open:"):
        upload.uploader(current, "A .koopscope file")

analysis = project.analysis(results.comparison(current))
results.comparison_notes(current, analysis.comparison)
with buttons:
    downloads.everything(project, analysis)
    recent.status(current)

left, right = st.columns([6, 5], gap="large")
with left:
    downloads.figure(current, analysis)
with right:
    downloads.report(project, analysis)
    downloads.tables(project, analysis)
    downloads.script(project, analysis)
