"""The Export page's downloads. Each file is made when its button is pressed."""

import io
import mimetypes
from collections.abc import Callable
from functools import partial
from typing import Any

import streamlit as st

from koopcore import Project, listed
from koopcore.export import (
    PROJECT_FILE,
    Analysis,
    _figures,
    _report,
    _script,
    _tables,
    methods_paragraph,
)
from koopui import widgets
from koopui.state import Session
from koopui.text import markdown

_WIDTHS = {"One column": _figures.COLUMN_MM, "Wide": 120.0, "Two columns": 183.0}
_PREVIEW_PIXELS = 900


def project_file(project: Project) -> None:
    def make() -> bytes:
        project._write(file := io.BytesIO())
        return file.getvalue()

    what = "Data, labels, settings, results and tuning history, in one file."
    what += " It keeps the recordings that you left out." if project.unused else ""
    _button("Save the project", make, PROJECT_FILE, type="primary", help=what)


def everything(project: Project, analysis: Analysis) -> None:
    make = partial(project._zip, analysis)
    what = "For sharing: it lacks the samples of recordings that you left out. It takes a moment."
    _button("Everything as a zip", make, "analysis.zip", help=what)


def figure(current: Session, analysis: Analysis) -> None:
    st.subheader("Figures", anchor=False)
    with st.container(horizontal=True):
        name = st.selectbox(
            "Figure",
            _figures.pictures(analysis),
            format_func=lambda name: _figures.PICTURES[name].title,
            key="export-figure",
            persist_state="session",
            label_visibility="collapsed",
        )
        size = st.selectbox(
            "Width",
            _WIDTHS,
            format_func=lambda size: f"{size}, {_WIDTHS[size]:.0f} mm",
            key="export-width",
            persist_state="session",
            label_visibility="collapsed",
        )
    width = _WIDTHS[size]
    key = (current.key, name, width)
    if st.session_state.get("export-preview", (None,))[0] != key:
        preview = _figures.render(name, "png", analysis, width, _PREVIEW_PIXELS * 25.4 / width)
        st.session_state["export-preview"] = key, preview
    with st.container(horizontal=True, vertical_alignment="center"):
        for kind in ("svg", "png"):
            make = partial(_figures.render, name, kind, analysis, width)
            _button(kind.upper(), make, f"{name}.{kind}")
        st.caption("The SVG's text can be edited. The PNG has 600 dpi.")
    with st.container(width=_PREVIEW_PIXELS // 2):  # the image's own width would resample it
        st.image(st.session_state["export-preview"][1], width="stretch")
    st.caption(_figures.PICTURES[name].caption)
    st.toggle(
        "On other pages, a figure's camera button saves SVG, not PNG",
        **widgets.bound("svg", st.session_state.get("save-svg", False), _choose_svg),
    )


def report(analysis: Analysis) -> None:
    st.subheader("Report", anchor=False)
    titles = [finding.title for finding in analysis.findings]
    more = f"It also holds: {listed(titles, 8)}." if titles else ""
    st.caption(
        "One offline page with the figures, the test of the groups, warnings, methods, versions "
        "and data hashes. Results from Tune, Ablation and Evidence join it. " + markdown(more)
    )
    with st.container(horizontal=True):
        _button("Report", partial(_report.report, analysis), "report.html")
        with st.popover("Methods paragraph"):
            st.code(methods_paragraph(analysis), language=None, wrap_lines=True)


def tables(analysis: Analysis) -> None:
    st.subheader("Tables", anchor=False)
    makers = _tables.tables(analysis)
    for table in dict.fromkeys(name.partition(".")[0] for name in makers):
        with st.container(horizontal=True, vertical_alignment="center"):
            st.text(table.capitalize(), width=100)
            for name in (name for name in makers if name.startswith(table)):
                _button(name.partition(".")[2].upper(), partial(makers[name], analysis), name)


def script(project: Project, analysis: Analysis) -> None:
    st.subheader("Script", anchor=False)
    st.caption(f"Repeats the comparison in Python. Put it beside the project, `{PROJECT_FILE}`.")

    def make() -> bytes:
        return _script.script(PROJECT_FILE, project.fingerprint, analysis)

    _button("Script", make, "repeat.py")


def _choose_svg(on: bool) -> None:
    st.session_state["save-svg"] = on


def _button(label: str, make: Callable[[], bytes], name: str, **arguments: Any) -> None:
    kind = mimetypes.guess_type(name)[0] or "application/octet-stream"
    arguments |= {"key": f"download-{name}", "icon": ":material/download:", "on_click": "ignore"}
    st.download_button(label, make, name, kind, **arguments)
