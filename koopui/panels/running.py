"""Jobs on a page and in the sidebar: their progress, and the buttons that stop and resume them."""

from collections.abc import Callable
from typing import Any, TypeVar

import streamlit as st

from koopui import jobs
from koopui.jobs import Job
from koopui.state import Session
from koopui.text import markdown

T = TypeVar("T")

_REDRAW, _UNANNOUNCED = 1.0, 0.3  # seconds


def keep(current: Session, name: str, key: object, make: Callable[[], Job[T]]) -> Job[T]:
    """The workspace's job for this key. The one that this tab had under the name is stopped."""
    job = current.jobs.keep(name, key, make)
    before = st.session_state.get(f"job-{name}")
    if before is not None and before is not job:
        before.pause()
    st.session_state[f"job-{name}"] = job
    return job


def live(job: Job[Any], draw: Callable[[], object]) -> None:
    """Draws this part alone again and again while the job runs, and the page when it ends."""
    running = job.running

    @st.fragment(run_every=_REDRAW if running else None)
    def part() -> None:
        jobs.go_first()
        if job.running != running:
            st.rerun()
        draw()

    part()


def controls(job: Job[Any], label: str, key: str, note: str = "") -> None:
    """Stop beside the progress; or else the button with this `label`, beside the `note`."""
    with st.container(horizontal=True, vertical_alignment="center", wrap=False):
        st.button(
            "Stop" if job.running else "Resume" if job.started and not job.done else label,
            key=key,
            icon=":material/stop:" if job.running else ":material/play_arrow:",
            type="secondary" if job.running else "primary",
            disabled=job.done,
            on_click=job.stop if job.running else job.start,
        )
        if job.running:
            st.progress(job.pace.share, markdown(job.pace.words))
        elif note:
            st.caption(note)
    if job.error:
        st.error(markdown(job.error), icon=":material/error:")


def wait(job: Job[Any], label: str) -> None:
    """Start the job, unless the user has stopped it, and hold the page until it ends.

    Each update of its progress is where Streamlit ends a run that a newer one has replaced.
    """

    def has_ended(seconds: float) -> bool:
        if not job.started:  # or another tab that waited for it has moved on
            job.start()
        return job.wait(seconds) and job.started

    place = st.empty()
    if not has_ended(_UNANNOUNCED):
        bar = place.container(
            key="progress", horizontal=True, vertical_alignment="bottom", wrap=False
        )
        progress = bar.empty()
        bar.button("Stop", "stop-waiting", on_click=job.stop)
        while not has_ended(0.1):
            progress.progress(job.pace.share, markdown(job.pace.words))
        place.empty()
    if not (job.done or job.error):
        with place.container():
            controls(job, label, "resume-waiting", "Stopped. What was finished is kept.")


def sidebar(current: Session) -> None:
    """Each job that was running when the page began."""

    def shown() -> list[Job[Any]]:
        return [job for job in current.jobs if job.running and job.title]

    @st.fragment(run_every=_REDRAW if shown() else None)
    def part() -> None:
        for job in shown():
            with st.container(horizontal=True, vertical_alignment="center", wrap=False):
                st.progress(job.pace.share, markdown(f"{job.title}. {job.pace.words}"))
                st.button("Stop", f"stop-{id(job)}", on_click=job.stop, type="tertiary")

    part()
