"""A cache of stage results, keyed by content and settings and bounded in bytes."""

import contextlib
import functools
import hashlib
import json
import math
import os
import re
import threading
from collections import OrderedDict
from importlib import metadata
from pathlib import Path

import numpy as np
import platformdirs

from koopcore._runtime._resources import megabytes_from_environment
from koopcore._runtime._writing import write_files
from koopcore.typing import Record

_MEMORY_BYTES = 256_000_000
_DISK_BYTES = 512_000_000
_OWN_FILE = re.compile(r"[0-9a-f]{64}\.entry|\.?[0-9a-f]{64}\.[0-9a-f]{32}\.part")
_FILE_BLOCK = 4096
_ARRAY_OVERHEAD = 200


@functools.cache
def numerics_version() -> str:
    """A hash of the core's source and its libraries' versions; any change retires old entries."""
    digest = hashlib.sha256(source_version().encode())
    digest.update(repr([metadata.version(name) for name in ("numpy", "scipy", "pot")]).encode())
    return digest.hexdigest()


@functools.cache
def source_version() -> str:
    """A hash of all the core's source, so that no code escapes it by moving."""
    sources = sorted(Path(__file__).parents[1].rglob("*.py"))
    text = "".join(path.read_text(encoding="utf-8") for path in sources)
    return hashlib.sha256(text.encode()).hexdigest()


def make_key(*parts: object) -> str:
    return hashlib.sha256(repr((numerics_version(), parts)).encode()).hexdigest()


class Cache:
    """Records in memory and, given a folder, on disk. The least recently used go first.

    A disk that is full or read-only, or a damaged entry, costs only the time to compute again.
    """

    def __init__(
        self,
        folder: Path | None = None,
        memory_bytes: int = _MEMORY_BYTES,
        disk_bytes: int = _DISK_BYTES,
    ) -> None:
        self.enabled = folder is not None or memory_bytes > 0
        self._disk = None if folder is None else _Disk(folder, disk_bytes)
        self._limit = memory_bytes
        self._records: OrderedDict[str, tuple[Record, int]] = OrderedDict()
        self._bytes = 0
        self._lock = threading.Lock()

    def __reduce__(self) -> tuple[type, tuple[None, int]]:
        """Another process gets a cache that keeps nothing; its results are stored here."""
        return Cache, (None, 0)

    def get(self, key: str) -> Record | None:
        with self._lock:
            if key in self._records:
                self._records.move_to_end(key)
                return self._records[key][0]
        record = self._disk.read(key) if self._disk else None
        if record is not None:
            self.put(key, record, persist=False)
        return record

    def put(self, key: str, record: Record, persist: bool = True) -> None:
        for array in record.values():
            array.flags.writeable = False
        size = sum(array.nbytes + _ARRAY_OVERHEAD for array in record.values())
        with self._lock:
            if key not in self._records and size <= self._limit // 4:
                self._records[key] = (record, size)
                self._bytes += size
            while self._bytes > self._limit:
                self._bytes -= self._records.popitem(last=False)[1][1]
        if persist and self._disk:
            self._disk.write(key, record)


NO_CACHE = Cache(None, 0)


def default_cache(keep_memory: bool = False) -> Cache:
    """The cache that KOOPSCOPE_CACHE names. "off" keeps nothing, unless `keep_memory` is set."""
    place = os.environ.get("KOOPSCOPE_CACHE") or platformdirs.user_cache_dir("koopscope")
    if place.strip().lower() == "off":
        return _shared(None, _MEMORY_BYTES if keep_memory else 0, 0)
    limit = megabytes_from_environment("KOOPSCOPE_CACHE_MB") or _DISK_BYTES
    return _shared(Path(place).expanduser().absolute(), _MEMORY_BYTES, limit)


_shared = functools.lru_cache(maxsize=2)(Cache)


class _Disk:
    """One file an entry, renamed into place when whole, so that processes need no lock."""

    def __init__(self, folder: Path, limit: int) -> None:
        self._folder = folder
        self._limit = limit
        # The folder is measured after each twentieth of the limit that this process writes, and
        # cut to four fifths, which leaves room for four processes that write at once.
        self._allowance = limit // 20
        self._written = math.inf

    def read(self, key: str) -> Record | None:
        path = self._folder / f"{key}.entry"
        try:
            record = _decode(key, path.read_bytes())
        except (OSError, ValueError):
            return None
        with contextlib.suppress(OSError):
            os.utime(path)
        return record

    def write(self, key: str, record: Record) -> None:
        content = _encode(key, record)
        size = _on_disk(len(content))
        if size > self._limit // 5:
            return
        try:
            self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            if self._written + size > self._allowance:
                self._trim()
            self._written += size
            write_files(self._folder, {f"{key}.entry": content}, durable=False)
        except OSError:
            self._written = math.inf

    def _trim(self) -> None:
        """Delete the oldest entries and leftovers of killed writes, and no other file."""
        files = []
        with os.scandir(self._folder) as entries:
            for entry in entries:
                if _OWN_FILE.fullmatch(entry.name):
                    with contextlib.suppress(OSError):
                        status = entry.stat()
                        files.append((status.st_mtime_ns, _on_disk(status.st_size), entry.path))
        excess = sum(size for _, size, _ in files) - self._limit * 4 // 5
        for _, size, path in sorted(files):
            if excess <= 0:
                break
            with contextlib.suppress(OSError):
                os.unlink(path)
            excess -= size
        self._written = 0


def _on_disk(size: int) -> int:
    return -(-size // _FILE_BLOCK) * _FILE_BLOCK


def _encode(key: str, record: Record) -> bytes:
    """A checksum, a line of JSON that lists the arrays, and their bytes. Nothing is pickled."""
    layout = [(name, array.dtype.str, array.shape) for name, array in record.items()]
    body = b"".join([json.dumps(layout).encode(), b"\n", *(a.tobytes() for a in record.values())])
    return _checksum(key, body) + body


def _decode(key: str, content: bytes) -> Record:
    checksum, body = content[:32], content[32:]
    if checksum != _checksum(key, body):
        raise ValueError("damaged cache entry")
    offset = body.index(b"\n") + 1
    record = {}
    for name, dtype, shape in json.loads(body[:offset]):
        record[name] = np.frombuffer(body, dtype, math.prod(shape), offset).reshape(shape).copy()
        offset += record[name].nbytes
    return record


def _checksum(key: str, body: bytes) -> bytes:
    return hashlib.sha256(key.encode() + body).digest()
