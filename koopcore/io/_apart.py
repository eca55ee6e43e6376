"""Runs a reader in a process of its own, where a damaged file can crash or hang only that.

The compiled parsers of HDF5, MAT and sound files trust their input. One process is started at
the first such file and serves all later ones. Its pipes carry only objects that Koopscope made.
"""

import atexit
import math
import os
import pickle
import subprocess
import sys
import threading
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TypeVar

import psutil

from koopcore._errors import ReadError
from koopcore._runtime._resources import memory_bounds
from koopcore.io._limits import most_unpacked

SECONDS = 10.0
"""Of processor time for a small file. It grows with the square root of the size."""

_T = TypeVar("_T")
_MEMORY = "KOOPSCOPE_MEMORY_MB"
_turn = threading.Lock()
_workers: dict[int, subprocess.Popen[bytes]] = {}  # by owner, since a fork must not share one


def run_apart(work: Callable[[], _T], size: int) -> _T:
    """The result of `work`, which reads a file of `size` bytes and raises nothing."""
    with _turn:
        worker = _worker()
        assert worker.stdin
        assert worker.stdout
        done, causes = threading.Event(), ["its parser crashed"]
        watch = threading.Thread(target=_watch, args=(worker, size, done, causes), daemon=True)
        watch.start()
        try:
            pickle.dump((work, os.environ.get(_MEMORY, "")), worker.stdin, protocol=5)
            worker.stdin.flush()
            result: _T = pickle.load(worker.stdout)
        except (EOFError, OSError, pickle.UnpicklingError):
            stop_worker()
            raise ReadError(f"It is damaged ({causes[-1]}). Save or copy it again.") from None
        except BaseException:
            stop_worker()
            raise
        finally:
            done.set()
            watch.join()
        return result


@contextmanager
def allocating_at_most(count: int) -> Iterator[None]:
    """Within the worker, on Linux, make a larger allocation fail at once instead of being tried."""
    process = psutil.Process()
    if not hasattr(process, "rlimit") or process.rlimit(psutil.RLIMIT_AS)[0] >= 0:
        yield
        return
    before = process.rlimit(psutil.RLIMIT_AS)
    process.rlimit(psutil.RLIMIT_AS, (process.memory_info().vms + count, before[1]))
    try:
        yield
    finally:
        process.rlimit(psutil.RLIMIT_AS, before)


@atexit.register
def stop_worker() -> None:
    if worker := _workers.pop(os.getpid(), None):
        with suppress(OSError), worker:
            for process in _family(worker):
                with suppress(psutil.Error):
                    process.kill()


def _worker() -> subprocess.Popen[bytes]:
    if (worker := _workers.get(os.getpid())) and worker.poll() is None:
        return worker
    stop_worker()
    # The same libraries as here, but none from the working folder, which may be full of data.
    home = str(Path(__file__).parents[2])
    paths = [path for path in sys.path if path]
    paths = paths if home in paths else [home, *paths]
    worker = _workers[os.getpid()] = subprocess.Popen(
        [sys.executable, "-P", "-c", f"from {__name__} import _serve; _serve()"],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        env={**os.environ, "PYTHONPATH": os.pathsep.join(paths), "OPENBLAS_NUM_THREADS": "1"},
    )
    if not (worker.stdout and worker.stdout.readline()):
        raise ReadError(f"The process that reads it did not start. Check {sys.executable}.")
    return worker


def _family(worker: subprocess.Popen[bytes]) -> list[psutil.Process]:
    """On Windows, a virtual environment's Python is a launcher whose child does the work."""
    with suppress(psutil.Error):
        if worker.poll() is None:
            process = psutil.Process(worker.pid)
            return [process, *(process.children() if os.name == "nt" else ())]
    return []


def _watch(
    worker: subprocess.Popen[bytes], size: int, done: threading.Event, causes: list[str]
) -> None:
    """Kill the worker if it takes far more time or memory than such a file can need."""
    memory = min(memory_bounds()[1], 4 * most_unpacked(size))
    with suppress(psutil.Error, IndexError):
        process = _family(worker)[-1]
        deadline = sum(process.cpu_times()[:2]) + SECONDS * (1 + 2 * math.sqrt(size / 1e6))
        while not done.wait(0.05):
            if sum(process.cpu_times()[:2]) > deadline:
                causes.append("its parser did not finish")
            elif process.memory_info().rss > memory:
                causes.append("its parser ran out of memory")
            else:
                continue
            process.kill()
            return


def _serve() -> None:
    """Answer requests until the pipe closes."""
    answers = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # whatever a library prints must not reach the pipe
    warnings.simplefilter("ignore")
    answers.write(b"ready\n")
    while True:
        answers.flush()
        work, os.environ[_MEMORY] = pickle.load(sys.stdin.buffer)
        pickle.dump(work(), answers, protocol=5)
        del work
