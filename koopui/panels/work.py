"""Long work that fills its figure in as it runs, can be stopped, and outlives a page switch."""

import time
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Generic, TypeVar

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from koopcore.tuning import Batch, Point, Sweeper, duration, remaining
from koopui import results

W = TypeVar("W", bound=Sweeper | Batch)

_AT_ONCE = 2.5  # seconds that one cell may take, unasked, to give a page its first figure
_SLICE = 1.0  # seconds of work between redraws
_UPDATE = 0.3


@dataclass
class Task(Generic[W]):
    name: str
    key: object
    work: W
    running: bool = False
    started: bool = False
    """Whether the user has ever started it."""
    record: dict[str, Any] | None = None
    """What the history holds of it."""
    spent: float = 0.0
    expected: float = 0.0
    """The estimate for the work that took `spent` seconds."""

    _costs: dict[Point, float] = field(default_factory=dict)

    @property
    def costs(self) -> dict[Point, float]:
        """Of the waiting cells. They are estimated once, and again for each round of a search."""
        waiting = self.work.waiting
        if any(point not in self._costs for point in waiting):
            self._costs = self.work.costs()
        return {point: self._costs[point] for point in waiting}

    @property
    def seconds(self) -> float:
        """Once there is something to go by, this computer's pace corrects the estimate."""
        pace = self.spent / self.expected if self.expected > 2 else 1.0
        return pace * remaining(self.costs.values(), self.work.total - self.work.done)


def keep(name: str, key: object, make: Callable[[], W], first: Point | None = None) -> Task[W]:
    """The session's task, for as long as `key` stays equal.

    A new one starts with the cells that are cached, and with `first` if that is quick.
    """
    task: Task[W] | None = st.session_state.get(f"task-{name}")
    if task is None or task.key != key:
        st.session_state.pop(f"task-{name}", None)
        task = Task(name, key, make())
        with results.progress_bar(name) as progress:
            while quick := [
                point
                for point, seconds in task.costs.items()
                if seconds <= (_AT_ONCE if point == first else 0)
            ]:
                for point in quick:
                    task.work.step(point, progress)
        st.session_state[f"task-{name}"] = task
    return task


def button(task: Task[Any], label: str) -> DeltaGenerator:
    """Start with the expected cost, or Stop. Returns the place for `advance` to report in."""
    work = task.work
    task.running = task.running and bool(work.waiting)
    with st.container(horizontal=True, vertical_alignment="center", wrap=False):
        st.button(
            "Stop" if task.running else label,
            key=f"run-{task.name}",
            icon=":material/stop:" if task.running else ":material/play_arrow:",
            type="secondary" if task.running else "primary",
            disabled=not work.waiting,
            on_click=setattr,
            args=(task, "running", not task.running),
        )
        place = st.empty()
    if task.running:
        place.progress(work.done / work.total, _status(task))
    elif work.waiting:
        most = "Up to " if getattr(work, "search", False) else ""
        place.caption(f"{most}{work.total - work.done:,} to go: {duration(task.seconds)}")
    else:
        place.caption(f"All {work.total:,} done")
    return place


def advance(task: Task[Any], place: DeltaGenerator) -> None:
    """Work for a moment and draw the page again. It comes last, so that all else is on show."""
    if not task.running:
        return
    work, start, task.started = task.work, time.monotonic(), True
    due, total, status = start + _UPDATE, work.total, _status(task)

    def report(stage: str, done: int, count: int) -> None:
        nonlocal due
        # An update is also where Streamlit ends this run, if Stop or another page was pressed.
        if (now := time.monotonic()) > due:
            due = now + _UPDATE
            share = (stage == "compare") / 2 + done / max(count, 1) / 2
            place.progress(min(1.0, (work.done + share) / total), status)

    for point, seconds in task.costs.items():
        before = time.monotonic()
        work.step(point, report)
        task.spent += time.monotonic() - before
        task.expected += seconds
        if time.monotonic() - start > _SLICE:
            break
    st.rerun()


def _status(task: Task[Any]) -> str:
    return f"{task.work.done:,} of {task.work.total:,}, {duration(task.seconds)} left"
