"""Runs independent tasks in this process, on several cores, or on a Dask cluster."""

import itertools
import numbers
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Executor, Future, wait
from contextlib import closing, contextmanager
from functools import partial
from typing import Any

from koopcore._errors import ResourceError, SettingsError
from koopcore._runtime._cache import source_version
from koopcore._runtime._resources import one_blas_thread

Task = tuple[Any, Callable[[], Any]]
"""A tag, and the work to do."""

Runner = Callable[[Iterable[Task]], Iterator[tuple[Any, Any]]]
"""Yields (tag, result) as tasks finish, in any order, and draws tasks only as it needs them."""

_CONNECT_SECONDS = 10
_WORKER_SECONDS = 120


class WorkerError(ResourceError):
    """Says nothing about the data or the settings, so it must not pass for a fault of theirs."""


def count_jobs(jobs: int) -> int:
    if isinstance(jobs, bool) or not isinstance(jobs, numbers.Integral) or jobs == 0 or jobs < -1:
        raise SettingsError(f"jobs is {jobs!r}. Give a number of processes, or -1 for all cores.")
    if jobs == 1:
        return 1
    from joblib import cpu_count

    cores: int = cpu_count()
    return cores if jobs == -1 else min(int(jobs), max(cores, 2))


def run_here(tasks: Iterable[Task]) -> Iterator[tuple[Any, Any]]:
    return ((tag, work()) for tag, work in tasks)


@contextmanager
def runner(jobs: int, scheduler: str | Executor | None) -> Iterator[Runner]:
    if isinstance(scheduler, Executor):
        yield partial(_run_on_executor, scheduler, jobs)
    elif scheduler is not None:
        with closing(_connect(scheduler)) as client:
            yield partial(_run_on_cluster, client)
    else:
        yield run_here if jobs == 1 else partial(_run_on_cores, jobs)


def _in_worker(version: str, tag: Any, work: Callable[[], Any]) -> tuple[Any, Any]:
    if version != source_version():
        raise ResourceError(
            "A worker runs another version of Koopscope. Install the same one on every worker."
        )
    with one_blas_thread():  # the workers already fill the cores
        return tag, work()


def _run_on_cores(jobs: int, tasks: Iterable[Task]) -> Iterator[tuple[Any, Any]]:
    from joblib import Parallel, delayed

    parallel = Parallel(jobs, backend="loky", return_as="generator_unordered", max_nbytes=None)
    with _workers_watched():
        yield from parallel(delayed(_in_worker)(source_version(), *task) for task in tasks)


def _run_on_executor(
    executor: Executor, jobs: int, tasks: Iterable[Task]
) -> Iterator[tuple[Any, Any]]:
    """Few tasks wait at a time, so a caller that pauses or stops soon leaves the workers free."""
    waiting = iter(tasks)
    running: set[Future[tuple[Any, Any]]] = set()
    with _workers_watched():
        while True:
            for task in itertools.islice(waiting, 3 * jobs - len(running)):
                running.add(executor.submit(_in_worker, source_version(), *task))
            if not running:
                return
            done, running = wait(running, return_when=FIRST_COMPLETED)
            yield from (future.result() for future in done)


@contextmanager
def _workers_watched() -> Iterator[None]:
    try:
        yield
    except (BrokenExecutor, MemoryError):
        raise WorkerError(
            "A worker process was ended, most often for lack of memory. Run again with fewer "
            "jobs; what was finished is in the cache, unless that is off."
        ) from None


def _connect(address: str) -> Any:
    try:
        import distributed
    except ImportError:
        raise ResourceError(
            'A scheduler needs Dask. In the project\'s folder, run: pip install ".[cluster]"'
        ) from None
    connect: Any = distributed.Client
    try:
        return connect(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError, TypeError) as error:
        raise ResourceError(
            f"No Dask scheduler answers at {address} ({error}). Check the address, or start one "
            "with: dask scheduler"
        ) from None


def _run_on_cluster(client: Any, tasks: Iterable[Task]) -> Iterator[tuple[Any, Any]]:
    """Each task carries its own data, so the scheduler can rerun it when its worker dies."""
    import distributed

    wait_for: Any = distributed.wait
    waiting = iter(tasks)
    running: set[Any] = set()
    try:
        room = 8 * max(1, sum(client.nthreads().values()))
        while True:
            for task in itertools.islice(waiting, room - len(running)):
                job = partial(_in_worker, source_version(), *task)
                running.add(client.submit(job, pure=False))
            if not running:
                return
            try:
                with client.as_current():
                    done, running = wait_for(running, _WORKER_SECONDS, "FIRST_COMPLETED")
            except TimeoutError:
                if not client.nthreads():
                    raise ResourceError(
                        f"The scheduler has had no worker for {_WORKER_SECONDS} s. "
                        "Start one with: dask worker ADDRESS"
                    ) from None
            else:
                yield from client.gather(list(done))
    except (distributed.KilledWorker, distributed.CancelledError, OSError) as error:
        raise ResourceError(
            f"The cluster could not finish the work ({error}). Check its logs and run again; "
            "what was finished is in the cache."
        ) from None
