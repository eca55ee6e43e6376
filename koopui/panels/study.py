"""The parts of the Studies page: what to run, running it, and its outcome."""

import io
import zipfile
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, partial
from typing import Any, TypeVar

import streamlit as st

from koopcore import Setting
from koopcore.typing import Progress
from koopstudies import (
    AS_PUBLISHED,
    NOT_REPRODUCED,
    REPRODUCED,
    SIZES,
    Exhibit,
    Outcome,
    Study,
    Table,
    compute,
    find,
    loads,
)
from koopui import address, charts, jobs, results, shell, study_files, widgets
from koopui.figures import studies as figures
from koopui.inputs import Inputs
from koopui.jobs import Job
from koopui.panels import running
from koopui.paths import SAMPLES
from koopui.state import STUDY, Session
from koopui.text import count, markdown

T = TypeVar("T")

_SIZES = dict(zip(SIZES, ("Quick", "Standard", "Full size"), strict=True))
_BADGES = {REPRODUCED: ("green", "check"), NOT_REPRODUCED: ("red", "close")}
_OWN = Setting("own", "", bool, False, "Load and label your recordings on the Data page.")
_QUICK: dict[str, Outcome] = {}
"""Each study's quick run. It holds none of a user's data, so sessions share it."""


@dataclass(frozen=True)
class Request:
    name: str
    settings: dict[str, Any]
    data_key: object = None
    """Set if the study is to run on the user's data."""

    @property
    def key(self) -> tuple[object, dict[str, Any]]:
        return self.data_key, self.settings


@dataclass(frozen=True)
class Run:
    asked: Request
    outcome: Outcome
    recorded: bool = False
    """The outcome is that of an earlier run of the command, which ships with Koopscope."""


def preset(study: Study, size: str) -> dict[str, Any]:
    """The size's settings, with those that only the command may change at their defaults."""
    values = study.resolve(size)
    return study.resolve() | {name: values[name] for name in study.page_settings}


def controls(current: Session, name: str) -> Request:
    """The form, which starts with the opening run's settings. Only Run starts anything."""
    study, inputs, start = find(name), Inputs(f"study-{name}-"), _opening(name).settings
    own = study.takes_systems and inputs.value(_OWN)
    values = start | {key: inputs.value(s, start[key]) for key, s in study.page_settings.items()}
    asked = Request(name, values, current.data_key if own else None)

    def fill(size: str | None) -> None:
        for key, value in preset(study, size).items() if size else ():
            inputs.store(key, start[key], value)

    def forget() -> None:
        inputs.reset([*study.page_settings, _OWN.name])
        keys = [key for key, _ in current.jobs.named(f"study-{name}")]
        current.jobs.drop(lambda key: any(key is mine for mine in keys))

    opened = address.bound("study-form", False)
    with st.expander("Run with other settings", **opened):
        size = next((size for size in SIZES if preset(study, size) == values), None)
        bound = widgets.bound("study-size", size, fill)
        st.pills("Start from", SIZES, format_func=_SIZES.__getitem__, **bound)
        for key, setting in study.page_settings.items():
            inputs.field(setting, start[key])
        if study.takes_systems:
            label = f"Use the current data: {markdown(current.titles[current.data])}"
            st.toggle(label, help=_OWN.help, **widgets.bound(*inputs.state(_OWN)))
        if size == "full":
            st.caption("This can take many minutes. It goes on while you use other pages.")
        _run_button(current, asked, "study-run")
    if asked != _opening(name) or current.jobs.named(f"study-{name}"):
        st.button(
            "Drop my runs and settings", icon=":material/undo:", type="tertiary", on_click=forget
        )
    return asked


def to_show(current: Session, asked: Request) -> Run:
    """The run with the form's settings, or else the latest, or the opening one. Says which."""
    mine = [
        (Request(asked.name, settings, data_key), job)
        for (data_key, settings), job in current.jobs.named(f"study-{asked.name}")
        if data_key in (None, current.data_key)
    ]
    unfinished = [(own, job) for own, job in mine if not job.done and (job.running or own == asked)]
    for number, (_, job) in enumerate(unfinished):
        running.live(job, partial(running.controls, job, "Run", f"study-job-{number}"))
    runs = [Run(own, job.result) for own, job in mine if job.result]
    run = next((own for own in runs if own.asked == asked), None)
    if run is None:
        latest = runs and asked != _opening(asked.name)
        run = runs[-1] if latest else _recorded(asked.name) or _quick(current, asked.name)
    if run.asked != asked:
        with st.container(horizontal=True, vertical_alignment="center"):
            st.info(markdown(_difference(run.asked, asked)), icon=":material/info:")
            if not unfinished:
                _run_button(current, asked, "study-run-form")
    return run


def _difference(ran: Request, asked: Request) -> str:
    def words(value: object) -> str:
        return (
            "not set"
            if value is None
            else {"True": "on", "False": "off"}.get(own := str(value), own)
        )

    changes = [
        f"{setting.label.lower()} {words(ran.settings[key])}, not {words(asked.settings[key])}"
        for key, setting in find(ran.name).page_settings.items()
        if ran.settings[key] != asked.settings[key]
    ]
    if ran.data_key != asked.data_key:
        changes.append("your data" if ran.data_key else "the study's data, not yours")
    return f"The run below is not the form's. It has {'; '.join(changes)}."


def _run_button(current: Session, asked: Request, key: str) -> None:
    def start() -> None:
        systems = current.dataset.systems if asked.data_key else []
        work = jobs.apart(partial(compute, asked.name, asked.settings, SAMPLES, systems))
        make = partial(Job, work, find(asked.name).title, "Studies")
        running.keep(current, f"study-{asked.name}", asked.key, make).start()

    empty = bool(asked.data_key and not current.dataset.systems)
    st.button(
        "Run", key, on_click=start, type="primary", icon=":material/play_arrow:", disabled=empty
    )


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


def actions(current: Session, run: Run) -> None:
    """Open the systems in the other pages, or take the results away."""
    asked, found = run.asked, run.outcome
    lacking = run.recorded and not find(asked.name).remake  # a record holds no systems
    with st.container(horizontal=True):
        for number, exhibit in enumerate(found.exhibits):
            label = f"Open{' those of a quick run' * lacking}: {markdown(exhibit.title)}"
            hint = "Makes these systems and the study's settings current on every page."
            hint += " The recorded run's own do not ship with Koopscope." * lacking
            if st.button(label, f"study-open-{number}", hint, icon=shell.PAGES["Compare"][1]):
                _open(current, run, exhibit)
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


def _open(current: Session, run: Run, exhibit: Exhibit) -> None:
    title, systems = exhibit.title, exhibit.systems
    if run.recorded and (remake := find(run.asked.name).remake):
        settings = run.asked.settings
        with st.spinner("Simulating the run's systems", show_time=True):
            work = jobs.apart(lambda _: remake(settings))
            systems = _awaited(current, "study-systems", run.asked.name, work)
    elif run.recorded:
        fresh = _quick(current, run.asked.name).outcome.exhibits
        exhibit = next((other for other in fresh if other.title == title), fresh[0])
        title, systems = f"{exhibit.title}, quick run", exhibit.systems
        st.toast(f"These {count(len(systems), 'system')} are a quick run's.", duration="long")
    current.show(STUDY, title, exhibit.description, systems)
    current.apply(exhibit.method, {**AS_PUBLISHED, **exhibit.settings})
    st.switch_page(shell.PAGES["Compare"][0])


def _opening(name: str) -> Request:
    return run.asked if (run := _recorded(name)) else Request(name, preset(find(name), "quick"))


def _quick(current: Session, name: str) -> Run:
    """It takes seconds, once for the server, so the page waits for it."""
    asked = Request(name, preset(find(name), "quick"))
    if name not in _QUICK:
        work = partial(compute, name, asked.settings, SAMPLES, [])
        _QUICK[name] = _awaited(current, "quick-study", name, work)
    return Run(asked, _QUICK[name])


def _awaited(current: Session, name: str, study: str, work: Callable[[Progress], T]) -> T:
    """Ends the page if the work fails or is stopped."""
    job = running.keep(current, name, study, lambda: Job(work))
    running.wait(job, "Run")
    with results.explained():
        if job.error:
            raise job.error
    if job.result is None:
        st.stop()
    return job.result


@cache
def _recorded(name: str) -> Run | None:
    path = SAMPLES / "studies" / f"{name}.json"
    if not path.exists():
        return None
    settings, found = loads(path.read_text(encoding="utf-8"))
    return Run(Request(name, settings), found, recorded=True)
