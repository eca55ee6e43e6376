"""Long work on a thread of its own. It belongs to a workspace, so no page or tab ends it."""

import os
import threading
import time
import traceback
import weakref
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from typing import Any, Generic, TypeVar

import psutil

from koopcore import KoopscopeError, ResourceError
from koopcore.typing import Progress
from koopui import workers

T = TypeVar("T")

_STAGES = {"fit": "Fitting systems", "compare": "Comparing pairs"}
_LONGEST_PAUSE, _SHORTEST_TURN = 2.0, 0.2  # seconds, so that a busy server still gets on
_MOST_KEPT = 8  # of one name
_urgent: weakref.WeakSet[threading.Thread] = weakref.WeakSet()
_every: weakref.WeakSet["Job[Any]"] = weakref.WeakSet()
_lock = threading.RLock()


class _StoppedError(Exception):
    pass


@dataclass
class Pace:
    """How far some work is, and how long it has left once there is something to go by."""

    stage: tuple[str, int, int] = ("", 0, 0)
    _first: tuple[float, int] = (0.0, 0)

    def note(self, stage: str, done: int, total: int) -> None:
        if stage != self.stage[0]:  # timed from here, after what the cache supplied
            self._first = time.monotonic(), done
        self.stage = stage, done, total

    @property
    def share(self) -> float:
        return min(1.0, self.stage[1] / max(self.stage[2], 1))

    @property
    def words(self) -> str:
        (stage, done, total), (since, start) = self.stage, self._first
        words = f"{_STAGES.get(stage, stage)}: {done:,} of {total:,}" if total else "Starting"
        if (spent := time.monotonic() - since) > 2 and done > start:
            left = spent / (done - start) * (total - done)
            words += f", about {left / 60:.0f} min left" if left > 90 else f", {left:.0f} s left"
        return words


@dataclass(eq=False)
class Job(Generic[T]):
    """`work` is given `report`, and must call it often: that is where it pauses and stops.

    After a stop, `start` calls `work` again, which resumes from whatever it keeps or caches.
    """

    work: Callable[[Progress], T]
    title: str = ""
    """For the sidebar, which passes over a job without one."""
    page: str = ""
    held: Any = None
    """What the work fills in, for a page to draw while it runs."""
    result: T | None = None
    error: KoopscopeError | None = None
    started: bool = False
    """Whether it runs, has ended, or was stopped by the user."""
    done: bool = False
    pace: Pace = field(default_factory=Pace)
    seconds: float = 0.0
    """How long its last turn took."""
    _thread: threading.Thread | None = None
    _stop: threading.Event = field(default_factory=threading.Event)
    _resumed: float = 0.0

    @property
    def running(self) -> bool:
        return bool(self._thread and self._thread.is_alive() and not self._stop.is_set())

    def start(self) -> None:
        with _lock:
            if self.running or self.done:
                return
            self.started, self.error, self.pace = True, None, Pace()
            self._stop, earlier = threading.Event(), self._thread
            self._thread = threading.Thread(
                None, self._run, args=(self._stop, earlier), daemon=True
            )
            self._thread.start()
            _every.add(self)

    def stop(self) -> None:
        self._stop.set()

    def pause(self) -> None:
        """A stop that the user did not ask for, so that a page may start it again by itself."""
        if self.running:
            self.started = False
            self.stop()

    def wait(self, seconds: float | None = None) -> bool:
        """Whether it has ended by then. Meanwhile it has the place of the page that waits."""
        if thread := self._thread:
            with _in_place_of(threading.current_thread(), thread):
                thread.join(seconds)
        return not self.running

    def _run(self, stop: threading.Event, earlier: threading.Thread | None) -> None:
        def report(stage: str, done: int, total: int) -> None:
            self._give_way(stop)
            if stop.is_set():
                raise _StoppedError
            self.pace.note(stage, done, total)

        if earlier:
            earlier.join()
        try:
            report(*self.pace.stage)
            start = time.monotonic()
            self.result = self.work(report)
            self.done, self.seconds = True, time.monotonic() - start
        except _StoppedError:
            pass
        except KoopscopeError as error:
            self.error = error.with_traceback(None)
        except MemoryError:
            self.error = ResourceError("It ran out of memory. Use fewer or shorter recordings.")
        except Exception as error:  # a fault of ours, whose words may hold the server's paths
            traceback.print_exc()
            self.error = KoopscopeError(
                f"It failed with {type(error).__name__}. The server's terminal has the details."
            )

    def _give_way(self, stop: threading.Event) -> None:
        """Python runs one thread at a time, so a job would slow every page that is being drawn."""
        if (start := time.monotonic()) < self._resumed + _SHORTEST_TURN:
            return
        while _is_another_urgent() and not stop.wait(0.01):
            if time.monotonic() > start + _LONGEST_PAUSE:
                self._resumed = time.monotonic()
                return


class Jobs:
    """A workspace's jobs, by name and by a key that holds all that their work depends on."""

    def __init__(self) -> None:
        self._kept: list[tuple[str, object, Job[Any]]] = []

    def __deepcopy__(self, memo: object) -> "Jobs":
        return Jobs()

    def __iter__(self) -> Iterator[Job[Any]]:
        return iter([job for _, _, job in self._kept])

    def named(self, name: str) -> list[tuple[Any, Job[Any]]]:
        """Keys and jobs, with the one that was last asked for at the end."""
        return [(key, job) for own, key, job in self._kept if own == name]

    def keep(self, name: str, key: object, make: Callable[[], Job[T]]) -> Job[T]:
        """The job with an equal key, or a new one. Of those that rest, the oldest are dropped."""
        job = next((job for own, job in self.named(name) if own == key), None) or make()
        with _lock:
            resting = [own for _, own in self.named(name) if own is not job and not own.running]
            gone = [job, *resting[: 1 - _MOST_KEPT]]
            self._kept = [*(own for own in self._kept if own[2] not in gone), (name, key, job)]
        return job

    def drop(self, unwanted: Callable[[object], bool] = lambda key: True) -> None:
        """Stop and forget the jobs with such a key."""
        with _lock:
            for _, key, job in self._kept:
                if unwanted(key):
                    job.stop()
            self._kept = [own for own in self._kept if not unwanted(own[1])]


def go_first() -> None:
    """Jobs pause for as long as the calling thread lives."""
    with _lock:
        _urgent.add(threading.current_thread())


def stop_all() -> None:
    with _lock:
        jobs = list(_every)
    for job in jobs:
        job.stop()


def apart(work: Callable[[Progress], T]) -> Callable[[Progress], T]:
    """The same work in a process of low priority, for what reports too seldom to give way.

    The work and its result must pickle. A stop ends the process at once.
    """

    def run(report: Progress) -> T:
        from joblib.externals.loky.backend import get_context  # the standard one reruns the page

        context = get_context("loky")
        ours, theirs = context.Pipe(duplex=False)
        process = context.Process(target=_serve, args=(work, theirs, os.getpid()))
        process.start()
        theirs.close()
        stage = ("", 0, 0)
        try:
            while True:
                while ours.poll(0.1):
                    kind, value = ours.recv()
                    if kind == "result":
                        return value  # type: ignore[no-any-return]
                    if kind == "error":
                        raise value
                    stage = value
                report(*stage)
        except EOFError:
            raise ResourceError(
                "Its process was ended, most often for lack of memory. Try a smaller size."
            ) from None
        finally:
            with suppress(psutil.Error):
                parent = psutil.Process(process.pid)
                for own in (*parent.children(recursive=True), parent):
                    own.kill()
            process.join()

    return run


def _serve(work: Callable[[Progress], object], pipe: Any, server: int) -> None:
    due = 0.0

    def report(*stage: object) -> None:
        nonlocal due
        if time.monotonic() > due:
            due = time.monotonic() + 0.2
            pipe.send(("stage", stage))

    psutil.Process().nice(getattr(psutil, "IDLE_PRIORITY_CLASS", 19))
    workers.end_with(server)
    try:
        pipe.send(("result", work(report)))
    except KoopscopeError as error:
        pipe.send(("error", error))
    except Exception as error:
        traceback.print_exc()
        pipe.send(("error", RuntimeError(type(error).__name__)))


def _is_another_urgent() -> bool:
    with _lock:
        alive = [thread for thread in _urgent if thread.is_alive()]
    return bool(alive) and threading.current_thread() not in alive


@contextmanager
def _in_place_of(page: threading.Thread, job: threading.Thread) -> Iterator[None]:
    with _lock:
        was = page in _urgent
        _urgent.discard(page)
        _urgent.add(job)
    try:
        yield
    finally:
        with _lock:
            _urgent.discard(job)
            _urgent.update([page] * was)
