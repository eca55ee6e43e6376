"""The Export page's downloads. Each file is made when its button is pressed."""

import io
import mimetypes
from collections.abc import Callable
from functools import partial
from typing import IO, Any

import streamlit as st

from koopcore import Project, listed, plot
from koopcore.export import PROJECT_FILE, Analysis, pictures
from koopui import address, widgets
from koopui.state import Session
from koopui.text import markdown

_WIDTHS = {"One column": plot.COLUMN_MM, "Wide": 120.0, "Two columns": 183.0}
_PREVIEW_PIXELS = 900


def project_file(project: Project) -> None:
    what = "Data, labels, settings, results and tuning history, in one file."
    what += " It keeps the recordings that you left out." if project.unused else ""
    _button("Save the project", project.write, PROJECT_FILE, type="primary", help=what)


def everything(project: Project, analysis: Analysis) -> None:
    what = "For sharing: it lacks the samples of recordings that you left out. It takes a moment."
    _button("Everything as a zip", partial(project.write_zip, analysis), "analysis.zip", help=what)


def figure(current: Session, analysis: Analysis) -> None:
    st.subheader("Figures", anchor=False)
    own, seen = pictures(analysis), st.session_state.get("seen", {})
    titles = {name: picture.title for name, picture in own.items()}
    titles |= {f"last-{key}": f"As last shown: {alt}" for key, (alt, _) in seen.items()}
    with st.container(horizontal=True):
        name = st.selectbox(
            "Figure",
            titles,
            format_func=titles.__getitem__,
            **address.bound("export-figure", next(iter(titles)), titles),
            label_visibility="collapsed",
        )
        size = st.selectbox(
            "Width",
            _WIDTHS,
            format_func=lambda size: f"{size}, {_WIDTHS[size]:.0f} mm",
            **address.bound("export-width", next(iter(_WIDTHS)), _WIDTHS),
            label_visibility="collapsed",
        )
    width = _WIDTHS[size]
    shown = None if name in own else seen[name.removeprefix("last-")][1]
    key = (current.key, len(analysis.runs), repr(analysis.results), name, width, id(shown))
    if st.session_state.get("export-preview", (None,))[0] != key:
        drawn = shown or own[name].draw(analysis)
        preview = plot.render(drawn, "png", width, _PREVIEW_PIXELS * 25.4 / width)
        st.session_state["export-preview"] = key, preview, drawn
    drawn = st.session_state["export-preview"][2]

    def write(kind: str, file: IO[bytes]) -> None:
        file.write(plot.render(drawn, kind, width))

    with st.container(horizontal=True, vertical_alignment="center"):
        for kind in ("svg", "pdf", "png"):
            _button(kind.upper(), partial(write, kind), f"{name.removeprefix('last-')}.{kind}")
        st.caption("Text stays text, and the PNG has 600 dpi.")
    with st.container(width=_PREVIEW_PIXELS // 2):  # the image's own width would resample it
        st.image(st.session_state["export-preview"][1], width="stretch")
    st.caption(own[name].caption if name in own else "With the data and settings of that moment.")
    st.toggle(
        "On other pages, a figure's camera button saves SVG, not PNG",
        **widgets.bound("svg", st.session_state.get("save-svg", False), _choose_svg),
    )


def report(project: Project, analysis: Analysis) -> None:
    st.subheader("Report", anchor=False)
    titles = [finding.title for finding in analysis.results]
    more = f"It also holds: {listed(titles, 8)}." if titles else ""
    st.caption(
        "One offline page with the figures, the test of the groups, warnings, methods, versions "
        "and data hashes. Results from Tune, Ablation and Evidence join it. " + markdown(more)
    )
    with st.container(horizontal=True):
        _button("Report", project.files(["report"], analysis)["report.html"], "report.html")
        with st.popover("Methods paragraph"):
            st.code(analysis.methods, language=None, wrap_lines=True)


def tables(project: Project, analysis: Analysis) -> None:
    st.subheader("Tables", anchor=False)
    makers = project.files(["tables"], analysis)
    for table in dict.fromkeys(name.partition(".")[0] for name in makers):
        with st.container(horizontal=True, vertical_alignment="center"):
            st.text(table.capitalize(), width=100)
            for name in (name for name in makers if name.startswith(table)):
                _button(name.partition(".")[2].upper(), makers[name], name)


def script(project: Project, analysis: Analysis) -> None:
    st.subheader("Script", anchor=False)
    st.caption(
        f"Repeats the comparison and its tests. Put it beside the project, `{PROJECT_FILE}`."
    )
    _button("Script", project.files(["script"], analysis)["repeat.py"], "repeat.py")


def _choose_svg(on: bool) -> None:
    st.session_state["save-svg"] = on


def _button(label: str, write: Callable[[IO[bytes]], object], name: str, **arguments: Any) -> None:
    def make() -> bytes:
        write(file := io.BytesIO())
        return file.getvalue()

    kind = mimetypes.guess_type(name)[0] or "application/octet-stream"
    arguments |= {"key": f"download-{name}", "icon": ":material/download:", "on_click": "ignore"}
    st.download_button(label, make, name, kind, **arguments)
