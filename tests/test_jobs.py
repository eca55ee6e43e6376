"""Background jobs: stopping, resuming, failing, and giving way to a page."""

import os
import threading

import pytest

from koopcore import DataError
from koopui import jobs
from koopui.jobs import Job, Jobs


def counting(steps, gate):
    """Adds to `steps` up to three, one each time the gate lets it."""

    def work(report):
        while len(steps) < 3:
            report("Counting", len(steps), 3)
            if gate.acquire(timeout=0.01):
                steps.append(len(steps))
        return sum(steps)

    return work


def test_a_stopped_job_resumes_where_it_was():
    steps, gate = [], threading.Semaphore(1)
    job = Job(counting(steps, gate))
    job.start()
    while job.pace.stage[1] < 1:
        job.wait(0.01)
    assert (job.running, job.pace.words) == (True, "Counting: 1 of 3")
    job.stop()
    assert job.wait()
    assert (job.started, job.done, steps) == (True, False, [0])
    gate.release(2)
    job.start()
    job.wait()
    assert (job.done, job.result, job.running) == (True, 3, False)


def test_a_job_gives_way_to_a_page_until_it_ends():
    began, end, order = threading.Event(), threading.Event(), []

    def page():
        jobs.go_first()
        began.set()
        end.wait()
        order.append("page")

    threading.Thread(target=page).start()
    began.wait()
    job = Job(lambda report: order.append("job"))
    job.start()
    threading.Timer(0.1, end.set).start()
    while job.running:
        end.wait()
    assert order == ["page", "job"]


def refuse(report):
    raise DataError("Too short.")


def break_down(report):
    raise KeyError("/home/someone")


def die(report):
    os._exit(1)


@pytest.mark.parametrize(
    ("work", "words"),
    [
        (refuse, "Too short."),
        (break_down, "It failed with KeyError."),
        (jobs.apart(refuse), "Too short."),
        (jobs.apart(die), "Its process was ended"),
    ],
)
def test_a_failure_is_a_plain_message(work, words):
    job = Job(work)
    job.start()
    job.wait()
    assert str(job.error).startswith(words)
    assert "someone" not in str(job.error)


def test_a_workspace_keeps_the_latest_jobs_and_all_that_run():
    kept, busy = Jobs(), Job(counting([], threading.Semaphore(0)))
    kept.keep("a", "busy", lambda: busy).start()
    for key in range(20):
        kept.keep("a", key, lambda: Job(print))
    assert [key for key, _ in kept.named("a")] == ["busy", *range(12, 20)]
    assert kept.keep("a", "busy", list) is busy
    kept.drop(lambda key: key == "busy")
    assert not busy.running
