"""Runs the core for the current data and settings, with progress and plain messages."""

import hashlib
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial

import numpy as np
import streamlit as st

from koopcore import (
    Cache,
    Comparison,
    KoopscopeError,
    Notice,
    compare,
    default_cache,
    make_key,
    plan,
)
from koopcore.analysis import Inspection, Layout, mds
from koopcore.io import doubts
from koopcore.tuning import Tuned
from koopcore.typing import Floats, Progress
from koopui import ahead, shell, workers
from koopui.jobs import Job, Pace
from koopui.panels import question, running, upload
from koopui.state import Session
from koopui.text import count, markdown

_LEADING = ("tuned", "hum", "flat", "clipped", "loud-channel")  # these come first
_SHOWN_MESSAGES = 3
_FIRST_UPDATE, _NEXT_UPDATE = 0.5, 0.3  # seconds


def cache() -> Cache:
    """With the disk cache off, the dashboard still remembers results in memory."""
    return default_cache(keep_memory=True)


@contextmanager
def explained(current: Session | None = None) -> Iterator[None]:
    """Ends the page with a message if the input is bad, or with a question for the session."""
    try:
        yield
    except KoopscopeError as error:
        if current and error.choices:
            question.about_systems(current, error)
        else:
            st.error(markdown(error), icon=":material/error:")
        st.stop()


def comparison(current: Session) -> Comparison:
    """The comparison of all systems that can be analysed. Ends the page if there are not two."""
    require_systems(current)
    dataset = current.dataset
    job = running.keep(current, "comparison", current.key, partial(_comparing, current))
    with st.container(key="waiting"):  # always there, so that the old figures keep their places
        running.wait(job, "Compare")
    if job.error:
        job.started = False  # the cause may pass, as a lack of memory does
        with explained(current):
            raise job.error
    if (result := job.result) is None:
        st.stop()
    ahead.prepare(current, job.seconds, cache())
    with st.container():
        left_out([*dataset.errors, *result.skipped])
    if len(result.names) < 2:
        st.info("There is only one system, and a comparison needs two.")
        upload.uploader(current, "Add more recordings")
        shell.link("Spectrum", "See its spectrum")
        st.stop()
    return result


def _comparing(current: Session) -> Job[Comparison]:
    given = {"method": current.method, "on_error": "skip", "cache": cache(), **current.given()}
    systems = current.dataset.systems
    work = partial(compare, systems, **given)
    return Job(lambda report: work(progress=report, **workers.ready(systems)), "Comparison")


def require_systems(current: Session) -> None:
    """Asks any open question about a file. Ends the page if nothing could be read."""
    with st.container():
        question.about_files(current.dataset)
    if not current.dataset.systems:
        left_out(current.dataset.errors)
        if any(reading.choices for reading in current.dataset.readings.values()):
            st.stop()
        st.info("There are no systems to analyse. Add files, or choose a sample in the sidebar.")
        upload.uploader(current, "Add recordings")
        shell.link("Data", "See how the files were read")
        st.stop()


def inspections(current: Session, names: Sequence[str]) -> list[Inspection]:
    """The named systems' fits, at the rate that a comparison of all systems would use."""
    systems, method = current.dataset.systems, current.spectral_method
    with explained(current):
        planned = plan(systems, current.given(method) | {"method": method}, cache())
    jobs = dict(zip([system.name for system in systems], planned.jobs, strict=True))
    found, failures = {}, []
    for name in names:
        job = jobs[name]
        try:
            if isinstance(job, KoopscopeError):
                raise job.about(name)
            key = (job.summary_key, planned.settings)
            earlier = current.inspections[1].get(name)
            with st.spinner(f"Fitting {markdown(name)}"):
                found[name] = (
                    earlier if earlier and earlier[0] == key else (key, Inspection(job, cache()))
                )
        except KoopscopeError as error:
            if error.choices:
                question.about_systems(current, error)
                st.stop()
            failures.append(str(error))
    current.inspections = current.data_key, found
    with st.container():
        left_out(failures)
        notes(planned.notices)
    return [inspection for _, inspection in found.values()]


def layout(distances: Floats, dimensions: int) -> Layout:
    key = make_key("mds", hashlib.sha256(distances.data).hexdigest(), dimensions)
    if (record := cache().get(key)) is None:
        found = mds(distances, dimensions)
        record = {"coordinates": found.coordinates, "stress": np.array(found.stress)}
        cache().put(key, record)
    return Layout(record["coordinates"], float(record["stress"]))


def left_out(reasons: Sequence[str]) -> None:
    for reason in reasons[:_SHOWN_MESSAGES]:
        st.warning(f"**Left out** {markdown(reason)}", icon=":material/warning:")
    if rest := reasons[_SHOWN_MESSAGES:]:
        with st.expander(f"{len(rest):,} more left out"):
            st.text("\n".join(rest))


def notes(messages: Sequence[str], current: Session | None = None) -> None:
    """What was lowered, resampled or folded. With the session, a remedy is one click."""
    messages = sorted(messages, key=lambda line: getattr(line, "kind", "") not in _LEADING)
    for number, message in enumerate(messages[:_SHOWN_MESSAGES]):
        with st.container(horizontal=True, vertical_alignment="center", wrap=False):
            st.info(markdown(message), icon=":material/info:")
            if current and isinstance(message, Notice) and (remedy := message.remedy):
                key = f"remedy-{number}-{hash(message)}"
                st.button(remedy.label, key, on_click=current.answer, args=(remedy.keywords,))
    if rest := messages[_SHOWN_MESSAGES:]:
        with st.expander(count(len(rest), "more note")):
            st.text("\n".join(rest))


def comparison_notes(current: Session, result: Comparison) -> None:
    """All warnings but those about what was left out, which head the page."""
    tuned = Tuned.of(current.dataset.history, current.dataset.systems, result.settings).warnings
    with st.container():
        notes(
            [
                *tuned,
                *(line for line in result.warnings if line.kind != "left-out"),
                *reading_notes(current),
            ],
            current,
        )


def reading_notes(current: Session) -> list[str]:
    return doubts(reading for reading in current.dataset.readings.values() if not reading.error)


@contextmanager
def progress_bar(name: str = "") -> Iterator[Progress]:
    """A bar at the top of the window, where it moves nothing, once the work proves long.

    Each update is also where Streamlit stops a run that a newer one has replaced. A page's
    second bar needs a `name`. A stage other than "fit" and "compare" is shown as it is worded.
    """
    key = f"progress{name}"
    bar = st.container(key=key, horizontal=True, vertical_alignment="bottom", wrap=False)
    place, resume = bar.empty(), bar.empty()
    resume.button("Resume", key=f"resume{name}")  # the page's style shows it only after Stop
    due = time.monotonic() + _FIRST_UPDATE
    pace = Pace()

    def report(stage: str, done: int, total: int) -> None:
        nonlocal due
        if (now := time.monotonic()) < due:
            return
        due = now + _NEXT_UPDATE
        pace.note(stage, done, total)
        place.progress(pace.share, pace.words)

    def clear() -> None:
        place.empty()
        resume.empty()

    try:
        yield report
    except KoopscopeError:
        clear()
        raise
    clear()
