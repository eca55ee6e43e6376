"""Jobs on a page and in the sidebar: their progress, and the buttons that stop and resume them."""

from collections.abc import Callable
from typing import Any, TypeVar

import streamlit as st

from koopui import jobs
from koopui.jobs import Job
from koopui.state import Session
from koopui.text import markdown

T = TypeVar("T")

_REDRAW = 1.0  # seconds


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
            st.progress(job.share, markdown(job.status))
        elif note:
            st.caption(note)
    if job.error:
        st.error(markdown(job.error), icon=":material/error:")


def sidebar(current: Session) -> None:
    """Each job that was running when the page began."""

    def shown() -> list[Job[Any]]:
        return [job for job in current.jobs if job.running and job.title]

    @st.fragment(run_every=_REDRAW if shown() else None)
    def part() -> None:
        for job in shown():
            with st.container(horizontal=True, vertical_alignment="center", wrap=False):
                st.progress(job.share, markdown(f"{job.title}. {job.status}"))
                st.button("Stop", f"stop-{id(job)}", on_click=job.stop, type="tertiary")

    part()
