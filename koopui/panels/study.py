"""The parts of the Studies page: what to run, running it, and its outcome."""

import io
import zipfile
from dataclasses import dataclass
from functools import cache, partial
from typing import Any

import streamlit as st

from koopstudies import (
    AS_PUBLISHED,
    NOT_REPRODUCED,
    REPRODUCED,
    SIZES,
    Context,
    Outcome,
    Study,
    Table,
    find,
    loads,
)
from koopui import charts, results, shell, study_files, widgets
from koopui.figures import studies as figures
from koopui.paths import SAMPLES
from koopui.state import STUDY, Session
from koopui.text import markdown

_REQUEST = "study-request"
_SIZES = dict(zip(SIZES, ("Quick", "Standard", "Full size"), strict=True))
_BADGES = {REPRODUCED: ("green", "check"), NOT_REPRODUCED: ("red", "close")}
_QUICK: dict[str, Outcome] = {}
"""Each study's quick run. It holds none of a user's data, so sessions share it."""


@dataclass
class Request:
    name: str
    settings: dict[str, Any]
    data_key: object = None
    """Set if the study is to run on the user's data."""
    outcome: Outcome | None = None
    recorded: bool = False
    """The outcome is that of an earlier run of the command, which ships with Koopscope."""


def preset(study: Study, size: str) -> dict[str, Any]:
    """The size's settings, with those that only the command may change at their defaults."""
    values = study.resolve(size)
    return study.resolve() | {name: values[name] for name in study.page_settings}


def request(current: Session, name: str) -> Request:
    """The run that was last asked for, if of this study and these data; or the opening one."""
    last: Request | None = st.session_state.get(_REQUEST)
    if last and last.name == name and (last.data_key is None or last.data_key == current.data_key):
        return last
    _forget()
    return _recorded(name) or _quick(name)


def outcome(current: Session, asked: Request) -> Outcome:
    study = find(asked.name)
    quick = asked.data_key is None and asked.settings == preset(study, "quick")
    found = asked.outcome or (_QUICK.get(asked.name) if quick else None)
    if found is None:
        if asked.data_key:
            results.require_systems(current)
        systems = current.dataset.systems if asked.data_key else []
        with (
            results.explained(),
            results.progress_bar() as progress,
            st.spinner("Running the study"),
        ):
            context = Context(SAMPLES, progress, results.cache(), systems=systems)
            found = asked.outcome = study.compute(asked.settings, context)
            if quick:
                _QUICK[asked.name] = found
    return found


def controls(current: Session, name: str) -> None:
    """Nothing changes until Run is pressed."""
    study = find(name)
    with st.expander("Run with other settings", key="study-controls"):
        size = st.radio(
            "Start from", SIZES, format_func=_SIZES.__getitem__, key=f"study-size-{name}"
        )
        if size == "full":
            st.caption("This can take many minutes. It resumes if you stop it.")
        with st.form(f"study-{name}-{size}", border=False):
            values, key = preset(study, size), f"study-{name}-{size}"
            values |= widgets.fields(list(study.page_settings.values()), values, key, 1)
            own = study.takes_systems and st.toggle(
                f"Use the current data: {markdown(current.titles[current.data])}",
                help="Load and label your recordings on the Data page.",
                key="study-own",
            )
            if st.form_submit_button("Run", type="primary", icon=":material/play_arrow:"):
                with results.explained():
                    settings = study.resolve(given=values)
                data_key = current.data_key if own else None
                st.session_state[_REQUEST] = Request(name, settings, data_key)
    if request(current, name) is st.session_state.get(_REQUEST):
        st.button("Drop this run", icon=":material/undo:", type="tertiary", on_click=_forget)


def figure(found: Outcome, number: int, key: str) -> None:
    shown = found.figures[number]
    with st.container(gap="xsmall"):
        if legend := figures.legend(shown, found.figures):
            st.html(legend)
        drawn, count = figures.draw(shown, found.figures), figures.columns(shown)
        for start in range(0, len(drawn), count):
            for index, column in zip(range(start, len(drawn)), st.columns(count), strict=False):
                with column:
                    alt = f"{shown.title}. {shown.charts[index].title}"
                    charts.show(drawn[index], f"{key}-{number}-{index}", alt)
        st.caption(markdown(shown.caption))


def claims(found: Outcome) -> None:
    for claim in found.claims:
        colour, icon = _BADGES.get(claim.verdict, ("gray", "question_mark"))
        left, right = st.columns([1, 4])
        left.markdown(f":{colour}-badge[:material/{icon}: {claim.verdict.capitalize()}]")
        right.markdown(f"**{markdown(claim.statement)}**  \n{markdown(claim.evidence)}")


def table(shown: Table) -> None:
    st.markdown(f"**{markdown(shown.title)}**")
    cells = {name: list(map(study_files.shown, cells)) for name, cells in shown.columns.items()}
    numbers = {
        name: st.column_config.TextColumn(alignment="right")
        for name, column in shown.columns.items()
        if not any(isinstance(cell, str) for cell in column)
    }
    rows = max(map(len, cells.values()), default=0)
    height: Any = "content" if rows <= 21 else "auto"
    st.dataframe(cells, hide_index=True, column_config=numbers, height=height)
    if shown.caption:
        st.caption(markdown(shown.caption))


def actions(current: Session, asked: Request, found: Outcome) -> None:
    """Open the systems in the other pages, or take the results away."""
    with st.container(horizontal=True):
        for number, exhibit in enumerate(found.exhibits):
            label, icon = f"Open: {markdown(exhibit.title)}", shell.PAGES["Compare"][1]
            hint = "Makes these systems and the study's settings current on every page."
            hint += " They come from a quick run." if asked.recorded else ""
            if st.button(label, f"study-open-{number}", hint, icon=icon):
                _open(current, asked, number, found)
        st.download_button(
            "Tables and figures",
            partial(archive, asked, found),
            f"{asked.name}.zip",
            "application/zip",
            icon=":material/download:",
            on_click="ignore",
        )


def archive(asked: Request, found: Outcome) -> bytes:
    """The files that the command writes."""
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED) as zipped:
        files = study_files.files(asked.name, find(asked.name), asked.settings, found)
        for name, text in files.items():
            zipped.writestr(name, text.encode(errors="replace"))
    return content.getvalue()


def _open(current: Session, asked: Request, number: int, found: Outcome) -> None:
    exhibit = found.exhibits[number]
    if asked.recorded:  # a record holds no systems
        fresh = outcome(current, _quick(asked.name)).exhibits
        exhibit = next((other for other in fresh if other.title == exhibit.title), fresh[0])
    current.show(STUDY, exhibit.title, exhibit.description, exhibit.systems)
    current.apply(exhibit.method, {**AS_PUBLISHED, **exhibit.settings})
    st.switch_page(shell.PAGES["Compare"][0])


def _quick(name: str) -> Request:
    return Request(name, preset(find(name), "quick"))


@cache
def _recorded(name: str) -> Request | None:
    path = SAMPLES / "studies" / f"{name}.json"
    if not path.exists():
        return None
    settings, found = loads(path.read_text(encoding="utf-8"))
    return Request(name, settings, outcome=found, recorded=True)


def _forget() -> None:
    st.session_state.pop(_REQUEST, None)
