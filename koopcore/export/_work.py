"""Work that is saved as it changes: a small index, beside large files that are written once.

work.jsonl has two lines, so that a list of work reads only the first. Samples are project files.
"""

import hashlib
import json
import os
import re
import shutil
import sys
import uuid
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import IO, Any

import numpy as np

from koopcore._errors import Choice, KoopscopeError, Notice, ReadError
from koopcore._runtime._resources import require_memory
from koopcore._runtime._writing import write_files
from koopcore._system import System
from koopcore.export._archive import read_archive, write_archive
from koopcore.io import Collection, Mark, Packed, Part, Reading, Source, Stretch

VERSION = 1
_FORMAT, _INDEX, _LOCK = "koopscope-work", "work.jsonl", "lock"
_PIECE = re.compile(r"[0-9a-f]{32}\.(samples|upload)")
_OWN = re.compile(rf"{_PIECE.pattern}|\..*\.[0-9a-f]{{32}}\.part")
_SPARE = 20_000_000  # bytes of the disk that a large file must leave free
_READING = ("name", "kind", "error", "holes", "variables", "rows", "rate_was_set", "subjects")
_LOST = "Its file has moved or changed, so it cannot be read in another way. These are its samples."


class WorkFolder:
    """Anyone may read it. Only the process that has claimed it may save or delete it."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._lock: IO[bytes] | None = None
        self._index = b""
        # By the identity of what a file holds, which is kept with it so that no other takes that.
        self._files: dict[int | str, tuple[object, dict[str, Any]]] = {}
        self._used: set[int | str] = set()

    def claim(self) -> bool:
        """False if another process has it. A claim ends with its process, however that ends."""
        if self._lock is None:
            self.path.mkdir(mode=0o700, exist_ok=True)
            lock = (self.path / _LOCK).open("ab")
            try:
                if sys.platform == "win32":
                    import msvcrt

                    msvcrt.locking(lock.fileno(), msvcrt.LK_NBLCK, 1)
                else:
                    import fcntl

                    fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except OSError as error:
                lock.close()
                if isinstance(error, BlockingIOError | PermissionError):
                    return False
                raise
            self._lock = lock
        return True

    def release(self) -> None:
        if self._lock:
            self._lock.close()
        self._lock, self._index, self._files = None, b"", {}

    def delete(self) -> None:
        """The index goes first, so that what a kill leaves does not pass for work."""
        (self.path / _INDEX).unlink(missing_ok=True)
        self.release()
        shutil.rmtree(self.path, ignore_errors=True)

    def about(self) -> dict[str, Any]:
        """What `save` was told about it, with the time at which it was `saved`, and its `bytes`."""
        with _reading(), (self.path / _INDEX).open("rb") as file:
            return _header(file.readline()) | {"saved": os.fstat(file.fileno()).st_mtime}

    def save(
        self,
        about: Mapping[str, Any],
        collections: Mapping[str, Collection],
        fields: Mapping[str, Any],
    ) -> None:
        """`about` and `fields` are JSON values. The earlier state holds until this one is whole."""
        self._used = set()
        described = {
            name: {key: self._part(part) for key, part in list(own.parts.items())}
            for name, own in collections.items()
        }
        files = {key: self._files[key] for key in self._used}
        sizes = {entry["file"]: entry["bytes"] for _, entry in files.values() if "file" in entry}
        header = {"format": _FORMAT, "version": VERSION, **about, "bytes": sum(sizes.values())}
        lines = (header, {**fields, "collections": described})
        index = "".join(f"{json.dumps(line, default=_plain)}\n" for line in lines).encode()
        if index != self._index:
            write_files(self.path, {_INDEX: index})
        self._index, self._files = index, files
        for name in os.listdir(self.path):
            if _OWN.fullmatch(name) and name not in sizes:
                with suppress(OSError):
                    (self.path / name).unlink()

    def read(self) -> tuple[dict[str, dict[str, Part]], dict[str, Any]]:
        """The parts of each collection, and the fields with what was told about it."""
        with _reading():
            first, second = (self.path / _INDEX).read_bytes().splitlines()
            fields = _header(first) | json.loads(second)
            require_memory(1.5 * fields["bytes"], "Opening it", "Close other data first.")
            loaded: dict[str, Any] = {}
            return {
                name: {key: self._read_part(own, loaded) for key, own in parts.items()}
                for name, parts in fields.pop("collections").items()
            }, fields

    def _part(self, part: Part) -> dict[str, Any]:
        reading = part.original
        samples = self._once(reading, partial(self._samples, reading.systems))
        places = {id(system.samples): n for n, system in enumerate(reading.systems)}

        def marked(mark: Mark) -> dict[str, Any]:
            base = mark.stretch.of
            if (place := places.get(id(base.samples))) is None:
                of = self._once(_content(base), partial(self._samples, [base])) | {"system": 0}
            else:
                of = samples | {"system": place}
            return {**vars(mark.stretch), "of": of, "label": mark.label, "value": mark.value}

        source = None
        with suppress(ReadError, FileNotFoundError):  # damaged in its zip, or gone from the disk
            source = part.source and self._source(part.source)
        return {
            "reading": {name: getattr(reading, name) for name in _READING}
            | {name: list(map(_text, getattr(reading, name))) for name in ("notes", "warnings")}
            | {"corrections": reading.corrections, "choices": list(map(asdict, reading.choices))},
            "samples": samples,
            "source": source,
            "corrections": part.corrections,
            "edits": {name: dict(own) for name, own in list(part.edits.items())},
            "marks": {name: list(map(marked, own)) for name, own in list(part.marks.items())},
        }

    def _source(self, source: Source) -> dict[str, Any]:
        """A file on disk stays where it is."""

        def stored() -> dict[str, Any]:
            if isinstance(source.content, Path):
                return _stamp(source.content)
            with source.open() as file:
                content = file.read()
            checks = {"sha256": hashlib.sha256(content).hexdigest()}
            packed = {"crc": source.content.checksum} if isinstance(source.content, Packed) else {}
            return self._write("upload", len(content), lambda f: f.write(content)) | checks | packed

        return {
            "name": source.name,
            "content": self._once(source.content, stored),
            "companions": list(map(self._source, source.companions)),
        }

    def _samples(self, systems: list[System]) -> dict[str, Any]:
        used, size = [(own, True) for own in systems], sum(own.samples.nbytes for own in systems)
        return self._write("samples", size, lambda f: write_archive(f, used, (), {}, False))

    def _write(self, kind: str, size: int, write: Callable[[IO[bytes]], object]) -> dict[str, Any]:
        if shutil.disk_usage(self.path).free < size + _SPARE:
            raise OSError("The disk is full.")
        write_files(self.path, {(name := f"{uuid.uuid4().hex}.{kind}"): write})
        return {"file": name, "bytes": (self.path / name).stat().st_size}

    def _once(self, held: object, make: Callable[[], dict[str, Any]]) -> dict[str, Any]:
        if (key := held if isinstance(held, str) else id(held)) not in self._files:
            self._files[key] = held, make()
        self._used.add(key)
        return self._files[key][1]

    def _read_part(self, entry: Mapping[str, Any], loaded: dict[str, Any]) -> Part:
        def systems(piece: Mapping[str, Any]) -> list[System]:
            if piece["file"] not in loaded:
                with self._piece(piece).open("rb") as file:
                    loaded[piece["file"]] = [system for system, _ in read_archive(file)[0]]
            return list(loaded[piece["file"]])

        def mark(own: Mapping[str, Any]) -> Mark:
            base = systems(own["of"])[own["of"]["system"]]
            self._files[_content(base)] = None, dict(own["of"])
            stretch = Stretch(own["recording"], own["title"], base, own["start"], own["stop"])
            return Mark(stretch, own["label"], own["value"])

        own = entry["reading"]
        reading = Reading(
            **{name: own[name] for name in _READING},
            systems=systems(entry["samples"]),
            notes=list(map(_notice, own["notes"])),
            warnings=list(map(_notice, own["warnings"])),
            corrections=tuple(own["corrections"]),
            choices=tuple(Choice(**choice) for choice in own["choices"]),
        )
        self._files[id(reading)] = reading, entry["samples"]
        try:
            source = entry["source"] and self._read_source(entry["source"], loaded)
        except OSError:
            source, reading.choices = None, ()
            reading.notes += [_LOST] * bool(reading.systems)
        marks = {name: list(map(mark, marks)) for name, marks in entry["marks"].items()}
        return Part(reading, source, entry["corrections"], entry["edits"], marks)

    def _read_source(self, entry: Mapping[str, Any], loaded: dict[str, Any]) -> Source:
        piece = entry["content"]
        content: Any
        if "path" in piece:
            if _stamp(content := Path(piece["path"])) != piece:
                raise OSError
        elif (content := loaded.get(piece["file"])) is None:
            content = raw = self._piece(piece).read_bytes()
            if hashlib.sha256(raw).hexdigest() != piece["sha256"]:
                raise OSError
            if "crc" in piece:
                content = Packed(len(raw), piece["crc"], lambda: raw)
            loaded[piece["file"]] = content
        self._files[id(content)] = content, piece
        companions = tuple(self._read_source(own, loaded) for own in entry["companions"])
        return Source(entry["name"], content, companions)

    def _piece(self, entry: Mapping[str, Any]) -> Path:
        if not _PIECE.fullmatch(entry["file"]):
            raise ValueError("its index names a file that is not its own")
        return self.path / str(entry["file"])


def _header(line: bytes) -> dict[str, Any]:
    header: dict[str, Any] = json.loads(line)
    if header["format"] != _FORMAT:
        raise ValueError("its index names another format")
    if header["version"] > VERSION:
        raise ReadError("It was saved by a newer Koopscope. Update Koopscope to open it.")
    return header


@contextmanager
def _reading() -> Iterator[None]:
    try:
        yield
    except KoopscopeError:
        raise
    except (OSError, LookupError, TypeError, ValueError, AttributeError) as error:
        cause = getattr(error, "strerror", None) or error
        raise ReadError(f"It is damaged or gone ({cause}). Add its files again.") from None


def _content(system: System) -> str:
    """A crop is made anew when its recording is relabelled, so its identity says too little."""
    return f"{system.digest} {system.channels}"


def _stamp(path: Path) -> dict[str, Any]:
    status = path.stat()
    return {"path": str(path.absolute()), "size": status.st_size, "changed": status.st_mtime_ns}


def _text(line: str) -> object:
    return line.to_json() if isinstance(line, Notice) else line


def _notice(line: Any) -> str:
    return line if isinstance(line, str) else Notice.from_json(line)


def _plain(value: object) -> Any:
    return np.asarray(value).tolist() if isinstance(value, np.generic | np.ndarray) else str(value)
