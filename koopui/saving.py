"""Saves the owner's work as it changes, on a thread of its own, and opens it again."""

import atexit
import os
import re
import secrets
import threading
import time
import traceback
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import platformdirs

from koopcore import (
    METHODS,
    SETTINGS,
    Finding,
    KoopscopeError,
    ReadError,
    listed,
    require_writable,
    write_files,
)
from koopcore.export import WorkFolder
from koopcore.io import Collection
from koopcore.plot.style import shorten
from koopui.datasets import Dataset
from koopui.paths import WORK_VARIABLE
from koopui.samples import SAMPLE_SETS
from koopui.state import OWN, PROJECT, SIMULATION, STUDY, Session

_EVERY, _RETRY = 1.0, 5.0  # seconds
_NAME = re.compile(r"[0-9a-f]{16}")
_OFF = "saving-is-off"
_FIELDS = ("history", "naming_declined", "independent", "chosen_label", "new_labels")


@dataclass(frozen=True)
class Saved:
    name: str
    key: str
    title: str
    time: float
    size: int


@dataclass(eq=False)
class _Entry:
    dataset: Dataset
    folder: WorkFolder
    key: str
    settings: tuple[str, dict[str, Any]]
    homes: list[Session] = field(default_factory=list)
    """A session of each workspace that has had it."""
    saved: object = None
    """Its state when it was last saved."""
    probed: int | None = None
    problem: str | None = None
    due: float = 0.0

    @property
    def places(self) -> list[tuple[dict[str, Dataset], str]]:
        """Wherever a workspace has it, open or just closed."""
        every = [own for home in self.homes for own in (home.datasets, home.closed)]
        return [(own, k) for own in every for k, data in list(own.items()) if data is self.dataset]

    @property
    def state(self) -> object:
        data = self.dataset
        return (
            (data.version, data.queries.version, self.settings),
            [part.corrections for part in list(data.parts.values())],  # a refused cut changes them
            [list(own) if isinstance(own := getattr(data, n), list) else own for n in _FIELDS],
            dict(data.findings),
        )


class Keeper:
    """All that one server saves. Two servers never write to the same work."""

    def __init__(self) -> None:
        self._entries: dict[str, _Entry] = {}
        self._writing = threading.RLock()  # pages take it only to open or delete
        self._noting = threading.Lock()
        self._thread: threading.Thread | None = None
        self._listed: dict[Path, tuple[int, Saved]] = {}

    @property
    def folder(self) -> Path | None:
        """None if the environment forbids saving."""
        place = os.environ.get(WORK_VARIABLE) or platformdirs.user_data_path("koopscope") / "work"
        return None if str(place).strip().lower() == "off" else Path(place).expanduser().absolute()

    @property
    def is_on(self) -> bool:
        return self.folder is not None and not os.path.exists(self.folder / _OFF)

    def turn(self, on: bool) -> None:
        """For every server of this user, now and later. What has been saved stays."""
        with self._writing:
            write_files(self._made(), {_OFF: None if on else b""})

    def note(self, current: Session) -> str | None:
        """Follow the session's data from now on. Says why they cannot be saved, if they cannot."""
        if not self.is_on:
            return None
        for key, dataset in list(current.datasets.items()):
            shown = key == current.data
            tuned = shown and key == OWN and bool(current.chosen) and bool(dataset.parts)
            made = key in (SIMULATION, STUDY)
            if dataset.work in self._entries or dataset.is_worked_on or tuned or made:
                entry = self._follow(current, key, dataset)
                if shown:
                    entry.settings = current.method, dict(current.chosen)
                if entry.probed != dataset.version:  # so that this very run can say so
                    entry.probed = dataset.version
                    try:
                        require_writable(self._made())
                    except OSError as error:
                        entry.problem = self._worded(error)
        own = (self._entries.get(dataset.work) for dataset in list(current.datasets.values()))
        return next((entry.problem for entry in own if entry and entry.problem), None)

    def holds(self, dataset: Dataset) -> bool:
        """Whether it is on disk as it is now."""
        entry = self._entries.get(dataset.work)
        return entry is not None and entry.saved == entry.state

    def knows(self, name: str) -> bool:
        return name in self._entries or name in (path.name for path in self._folders())

    def flush(self) -> None:
        """Save what has changed, and let go of what no workspace has any more."""
        with self._writing:
            for name, entry in list(self._entries.items()):
                unused = not entry.places
                if self.is_on and (unused or time.monotonic() >= entry.due):
                    self._save(entry)
                if unused:
                    if self._is_replaced(entry):
                        with suppress(OSError):
                            entry.folder.delete()
                    entry.folder.release()
                    del self._entries[name]

    def recent(self) -> list[Saved]:
        """The latest first."""
        found = {}
        for path in self._folders():
            with suppress(OSError):
                changed = path.stat().st_mtime_ns
                known = self._listed.get(path)
                found[path] = known if known and known[0] == changed else (changed, _about(path))
        self._listed = found
        return sorted((own for _, own in found.values() if own.time), key=lambda own: -own.time)

    def open(self, current: Session, name: str) -> None:
        """Switch to this work, with its settings. What another server has open, opens as a copy."""
        with self._writing:
            entry = self._entries.get(name) or self._read(name)
            dataset, key = entry.dataset, entry.key
            held = [own for own, data in current.datasets.items() if data is dataset]
            other = current.datasets.get(key)
            if not held and other and (other.is_worked_on or key in (SIMULATION, STUDY)):
                key = f"{PROJECT} {dataset.work}"
            current.datasets[key := next(iter(held), key)] = dataset
            for own in [own for own, data in current.closed.items() if data is dataset]:
                del current.closed[own]
            self._house(entry, current)
            self._entries[dataset.work] = entry
        current.choose_data(key)
        current.choose_settings(*entry.settings)
        self._start()

    def delete(self, name: str) -> None:
        """From the disk, and from every tab that has it open."""
        with self._writing:
            entry = self._entries.get(name)
            folder = entry.folder if entry else WorkFolder(self._place(name))
            if not folder.claim():
                raise ReadError("It is open in another Koopscope. Stop that one first.")
            folder.delete()
            if entry:
                for place, key in entry.places:
                    place.pop(key, None)
                del self._entries[name]

    def _follow(self, current: Session, key: str, dataset: Dataset) -> _Entry:
        with self._noting:
            if (entry := self._entries.get(dataset.work)) is None:
                dataset.work = secrets.token_hex(8)
                settings = current.set_aside.get(key, (current.method, {}))
                entry = _Entry(dataset, WorkFolder(self._place(dataset.work)), key, settings)
            self._house(entry, current)
            self._entries[dataset.work] = entry
        self._start()
        return entry

    def _house(self, entry: _Entry, current: Session) -> None:
        if not any(home.datasets is current.datasets for home in entry.homes):
            entry.homes.append(Session(datasets=current.datasets, closed=current.closed))

    def _is_replaced(self, entry: _Entry) -> bool:
        """A simulation that was only looked at gives way to the next, as it does on the page."""
        later = [own for own in list(self._entries.values()) if own.key == entry.key]
        homes = [home.datasets for home in entry.homes]
        return (
            entry.key in (SIMULATION, STUDY)
            and not entry.dataset.is_worked_on
            and any(home.get(own.key) is own.dataset for own in later for home in homes)
        )

    def _save(self, entry: _Entry) -> None:
        dataset = entry.dataset
        try:
            if (state := entry.state) == entry.saved:
                entry.problem = None
                return
            if dataset.parts or dataset.is_worked_on:
                self._made()
                if not entry.folder.claim():
                    raise OSError("Another Koopscope has it open.")
                about = {"key": entry.key, "title": _title(entry.key, dataset)}
                both = {"data": dataset, "queries": dataset.queries}
                entry.folder.save(about, both, _fields(dataset, *entry.settings))
            elif entry.folder.path.exists() and entry.folder.claim():
                entry.folder.delete()
            entry.saved, entry.problem = state, None
        except Exception as error:  # the thread must go on, and the user must be told
            if not isinstance(error, OSError | KoopscopeError):
                traceback.print_exc()
            entry.problem, entry.due = self._worded(error), time.monotonic() + _RETRY

    def _read(self, name: str) -> _Entry:
        if not (_NAME.fullmatch(name) and (place := self._place(name)).is_dir()):
            raise ReadError("It is not saved on this computer, or has been deleted.")
        folder, ours = WorkFolder(place), False
        with suppress(OSError):  # a read-only disk can still be read
            ours = folder.claim()
        try:
            parts, fields = folder.read()
            dataset = _dataset(parts, fields)
        except BaseException:
            folder.release()
            raise
        dataset.work = name if ours else secrets.token_hex(8)
        method = fields["method"] if fields["method"] in METHODS else Session.method
        chosen = {n: v for n, v in fields["chosen"].items() if n in SETTINGS}
        known = fields["key"] in (OWN, SIMULATION, STUDY, *SAMPLE_SETS)
        key = fields["key"] if known or fields["key"].startswith(PROJECT) else f"{PROJECT} {name}"
        folder = folder if ours else WorkFolder(self._place(dataset.work))
        entry = _Entry(dataset, folder, key, (method, chosen))
        entry.saved = entry.state if ours else None
        return entry

    def _folders(self) -> list[Path]:
        with suppress(OSError):
            found = self.folder.iterdir() if self.folder else ()
            return [path for path in found if _NAME.fullmatch(path.name)]
        return []

    def _place(self, name: str) -> Path:
        if self.folder is None:
            raise ReadError(f"Saving is off, since {WORK_VARIABLE} says so.")
        return self.folder / name

    def _made(self) -> Path:
        (folder := self._place("")).mkdir(mode=0o700, parents=True, exist_ok=True)
        return folder

    def _worded(self, error: Exception) -> str:
        number = getattr(error, "errno", None)
        cause = os.strerror(number) if number else str(error).rstrip(".")
        return (
            f"Your work is not being saved: {cause}. Make room in {self.folder} or make it "
            "writable, and saving resumes. Meanwhile the Export page can save a project elsewhere."
        )

    def _start(self) -> None:
        def work() -> None:
            while True:
                time.sleep(_EVERY)
                self.flush()

        with self._noting:
            if self._thread is None:
                self._thread = threading.Thread(target=work, daemon=True)
                self._thread.start()
                atexit.register(self.flush)


KEEPER = Keeper()


def _about(path: Path) -> Saved:
    """What cannot be read is listed too, so that it can say why, and be deleted."""
    try:
        about = WorkFolder(path).about()
        return Saved(path.name, about["key"], about["title"], about["saved"], about["bytes"])
    except (KoopscopeError, KeyError):
        files = [own.stat() for own in path.iterdir()]
        size, changed = sum(own.st_size for own in files), path.stat().st_mtime
        begun = changed > time.time() - 60  # its first save may be under way
        return Saved(path.name, "", "Work that cannot be read", 0 if begun else changed, size)


def _title(key: str, dataset: Dataset) -> str:
    is_files = key == OWN or any(part.source for part in list(dataset.parts.values()))
    return (
        listed([shorten(key, 20) for key in list(dataset.parts)], 1) if is_files else ""
    ) or dataset.title


def _fields(dataset: Dataset, method: str, chosen: dict[str, Any]) -> dict[str, Any]:
    """Results are kept while the data are the same, each with any settings that it rests on."""
    results: list[dict[str, Any]] = []
    for state, found in list(dataset.findings.values()):
        match state:
            case _ if state == dataset.basis(found):
                results.append({"result": found.to_json(), "settings": None})
            case (data, *settings) if data == dataset.basis(found):
                results.append({"result": found.to_json(), "settings": settings})
    return {name: getattr(dataset, name) for name in _FIELDS} | {
        "heading": dataset.title,
        "description": dataset.description,
        "edited": dataset.version != dataset.given,
        "method": method,
        "chosen": chosen,
        "results": results,
    }


def _dataset(parts: dict[str, Any], fields: dict[str, Any]) -> Dataset:
    try:
        dataset = Dataset(
            fields["heading"],
            fields["description"],
            **{name: fields[name] for name in _FIELDS},
            parts=parts["data"],
            queries=Collection(parts=parts["queries"]),
            given=None if fields["edited"] else 0,
        )
        for own in fields["results"]:
            basis = dataset.basis(found := Finding.from_json(own["result"]))
            state = basis if own["settings"] is None else (basis, *own["settings"])
            dataset.findings[found.title, found.by] = state, found
    except (LookupError, TypeError, ValueError) as error:
        raise ReadError(f"It is damaged ({error}). Add its files again.") from None
    return dataset
