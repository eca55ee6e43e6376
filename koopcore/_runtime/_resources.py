"""Limits on memory and on BLAS threads."""

import functools
import math
import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path, PurePosixPath

import psutil
from threadpoolctl import ThreadpoolController

from koopcore._errors import ResourceError, SettingsError

CHUNK = 2**19
"""Numbers in one working array, wherever long data are processed in pieces."""

_OWN_GROUPS, _GROUPS = Path("/proc/self/cgroup"), Path("/sys/fs/cgroup")
# By the controller's name, which version 2 leaves out: its limit, its use, and the use for files.
_CONTROLLERS = {
    "": ("memory.max", "memory.current", ("active_file", "inactive_file")),
    "memory": (
        "memory.limit_in_bytes",
        "memory.usage_in_bytes",
        ("total_active_file", "total_inactive_file"),
    ),
}


def megabytes_from_environment(variable: str) -> int | None:
    """The bytes that an environment variable gives in megabytes, if it is set."""
    text = os.environ.get(variable, "").strip()
    if not text:
        return None
    try:
        megabytes = float(text)
    except ValueError:
        megabytes = math.nan
    if not 0 < megabytes < math.inf:
        raise SettingsError(f"{variable} is {text!r}. Set it to a positive number of megabytes.")
    return int(megabytes * 1e6)


def require_memory(needed: float, work: str, remedy: str) -> None:
    """Refuse `work` if its estimate in bytes exceeds the free memory or KOOPSCOPE_MEMORY_MB."""
    limit = megabytes_from_environment("KOOPSCOPE_MEMORY_MB")
    if limit is None and needed < 100e6:  # less than Python itself takes, and slow to look up
        return
    limit = limit or memory_bounds()[1]
    if needed > limit:
        raise ResourceError(
            f"{work} needs about {_size(needed)} of memory, and {_size(limit)} is available. "
            f"{remedy}"
        )


def memory_bounds() -> tuple[int, int]:
    """The bytes of memory in all, and those that are free, within any container's limit."""
    machine = psutil.virtual_memory()
    totals, free = zip((machine.total, machine.available), *_group_bounds(), strict=True)
    return min(totals), max(0, min(free))


def _group_bounds() -> Iterator[tuple[int, int]]:
    """Of the process's control group and each above it. A container sees its own as the root."""
    try:
        lines = [line.split(":", 2) for line in _OWN_GROUPS.read_text().splitlines()]
    except (OSError, ValueError):
        return
    for _, names, path in lines:
        for name in _CONTROLLERS.keys() & names.split(","):
            limit, use, files = _CONTROLLERS[name]
            own = PurePosixPath(path.lstrip("/"))
            for folder in (_GROUPS / name / level for level in (own, *own.parents)):
                with suppress(OSError, ValueError):  # it is out of sight, or its limit is "max"
                    total = int((folder / limit).read_text())
                    yield total, total
                    words = (folder / "memory.stat").read_text().split()
                    counts = dict(zip(words[::2], words[1::2], strict=True))
                    cached = sum(int(counts.get(kind, 0)) for kind in files)  # given up on demand
                    yield total, total - int((folder / use).read_text()) + cached


def _size(count: float) -> str:
    return f"{count / 1e9:,.1f} GB" if count >= 1e9 else f"{count / 1e6:,.0f} MB"


_controller = functools.cache(ThreadpoolController)
_limiting = threading.Lock()


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """Threads slow small matrices down several times over.

    The limit belongs to the process, so only one caller at a time sets and restores it.
    """
    if not _limiting.acquire(blocking=False):
        yield
        return
    try:
        with _controller().limit(limits=1, user_api="blas"):
            yield
    finally:
        _limiting.release()
