"""Processes that stay ready, so that a slider's comparison has every core."""

import os
import threading
import time
from collections.abc import Sequence
from concurrent.futures import Future
from contextlib import suppress
from typing import Any

import numpy as np
import psutil

import koopcore
from koopcore import System

_MOST = 6  # each takes about 150 MB
_LEAST_SYSTEMS, _MOST_BYTES = 48, 200e6  # fewer are quick anyway, and more are slow to send
_lock = threading.Lock()
_pool: tuple[Any, int, list[Future[None]]] | None = None


def ready(systems: Sequence[System], start: bool = False) -> dict[str, Any]:
    """Keywords for `compare`: none, unless the workers are up and these systems are worth them."""
    global _pool
    size = sum(system.samples.nbytes for system in systems)
    if len(systems) < _LEAST_SYSTEMS or size > _MOST_BYTES:
        return {}
    with _lock:
        if _pool and not _is_whole(_pool[0]):
            _pool = None
        if _pool is None and start and (count := min(_MOST, koopcore.count_jobs(-1))) > 1:
            from joblib.externals.loky import (
                ProcessPoolExecutor,  # the standard one reruns the page
            )

            executor = ProcessPoolExecutor(count, initializer=_begin, initargs=(os.getpid(),))
            _pool = executor, count, [executor.submit(time.sleep, 0)]
        if _pool is None or not all(own.done() for own in _pool[2]):
            return {}
        return {"scheduler": _pool[0], "jobs": _pool[1]}


def end_with(server: int) -> None:
    """In a helper process, since a server that is killed cannot end it."""

    def follow() -> None:
        with suppress(psutil.NoSuchProcess):  # it may have gone while this one was starting
            psutil.Process(server).wait()
        os._exit(1)

    threading.Thread(target=follow, daemon=True).start()


def _is_whole(executor: Any) -> bool:
    try:
        executor.submit(int)
    except RuntimeError:  # a worker has died
        return False
    return True


def _begin(server: int) -> None:
    end_with(server)
    psutil.Process().nice(getattr(psutil, "BELOW_NORMAL_PRIORITY_CLASS", 5))
    koopcore.compare(np.random.default_rng(0).normal(size=(2, 99, 1)), cache=False)  # imports
