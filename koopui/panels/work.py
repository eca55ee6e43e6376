"""What Tune and Ablation share: cells that a job scores, on a subsample if the data are large."""

import copy
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

import streamlit as st

from koopcore import applicable
from koopcore.tuning import Batch, Sample, Sweep, Sweeper, duration, remaining, sample_for
from koopcore.typing import Progress
from koopui import address, results
from koopui.jobs import Job
from koopui.panels import history, running
from koopui.state import Session

W = TypeVar("W", bound=Sweeper | Batch)

_FIRST_DRAW = 0.4  # seconds that a page waits, so that what is cached shows at once


@dataclass(eq=False)
class Run(Generic[W]):
    work: W
    runs: list[dict[str, Any]]
    """The dataset's history."""
    opened: dict[str, Any]
    """The sidebar's values when it was made."""
    asked: bool = False
    """Whether it waits for the user to start it."""
    counts: bool = False
    """Whether the user started it or chose from it. Only then is it in the history."""
    record: dict[str, Any] | None = None
    cost: str = ""

    def __call__(self, report: Progress) -> None:
        work, self.counts = self.work, self.counts or self.asked
        try:
            while waiting := work.waiting:
                stage = "Scored", work.done, work.total
                report(*stage)
                work.step(waiting[0], lambda *_, stage=stage: report(*stage))
        finally:
            if self.counts and isinstance(work, Sweeper):
                self.save(work.result())

    @property
    def now(self) -> W:
        """What is finished, in a copy that the job does not change."""
        return copy.copy(self.work)

    def save(self, result: Sweep) -> None:
        self.counts = True
        if len(result.counted) + result.rivals > 1:
            self.record = history.save(self.runs, result, self.record)


def settled(current: Session) -> dict[str, Any]:
    """The method with all its settings, which stay the same if the user applies them."""
    values = current.values
    return {"method": current.method} | {n: values[n] for n in applicable(current.method, values)}


def sample(current: Session, start: dict[str, Any]) -> Sample | None:
    """The subsample, if the data are large and the user has not asked for all."""
    if (found := sample_for(current.dataset.systems, start)) is None:
        return None
    count, steps = found
    parts = [f"{count} of the {len(current.dataset.systems):,} systems"] * bool(count)
    parts += [f"the first {steps or 0:,} steps of each system"] * bool(steps)
    with st.container(horizontal=True, vertical_alignment="center"):
        whole = st.toggle("Use all the data", **address.bound("all-data", False))
        if not whole:
            st.caption(f"To be quick, this uses a subsample: {', and '.join(parts)}.")
    return None if whole else found


def keep(
    current: Session, title: str, key: object, make: Callable[[], W], unasked: bool = True
) -> tuple[Job[None], Run[W]]:
    """The workspace's job for this key. It starts by itself, or else shows what is cached."""

    def new() -> Job[None]:
        run = Run(make(), current.dataset.history, dict(current.values), not unasked)
        while not unasked and (costs := run.work.costs()):
            if all(costs.values()):
                left = remaining(costs.values(), run.work.total - run.work.done)
                run.cost = f": {duration(left)}"
                break
            for point in (point for point, seconds in costs.items() if not seconds):
                run.work.step(point)
        return Job(run, title, held=run, done=not run.work.waiting)

    with results.explained(current):
        job = running.keep(current, title, (current.data_key, key), new)
    if unasked and not job.started:
        job.start()
        job.wait(_FIRST_DRAW)
    return job, job.held


def controls(job: Job[None], label: str = "Start") -> None:
    work = job.held.now
    if job.done:
        st.caption(f"All {work.total:,} done")
    else:
        most, cost = "Up to " * getattr(work, "search", False), job.held.cost * (not job.started)
        note = f"{most}{work.total - work.done:,} to go{cost}"
        running.controls(job, label, f"run-{job.title}", note)


def notes(current: Session, warnings: Any) -> None:
    """The subsample is stated beside its switch."""
    own = [line for line in warnings if line.kind != "subsample"]
    results.notes([*own, *results.reading_notes(current)])
