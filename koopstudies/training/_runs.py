"""What `koopscope record` runs, and the folder that lets a killed run go on."""

import json
import zipfile
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any
from urllib.parse import quote

import numpy as np
import torch

from koopcore import Setting, SettingsError, count_jobs, runner, write_files
from koopcore.typing import Progress, Record, Settings


@dataclass(frozen=True)
class Run:
    """Where a recording goes, and how its pieces are computed."""

    out: Path
    progress: Progress | None = None
    jobs: int = 1
    scheduler: str | None = None

    def claim(self, identity: Settings) -> None:
        """Reserve the folder for the settings that shape each piece, or refuse another run's."""
        wanted = json.loads(json.dumps(dict(identity)))
        path = self._parts / "settings.json"
        if not any(self._parts.glob("*.npz")):
            write_files(self._parts, {path.name: json.dumps(wanted, indent=2).encode()})
            return
        try:
            held = dict(json.loads(path.read_bytes()))
        except (OSError, ValueError, TypeError):
            held = {}
        for name in wanted | held:
            if held.get(name) != wanted.get(name):
                raise SettingsError(
                    f"{self.out} holds a run whose {name} is {held.get(name)!r}, not "
                    f"{wanted.get(name)!r}. Repeat its settings to resume it, or give another "
                    "folder."
                )

    def finish(
        self, stage: str, pieces: Mapping[str, Callable[[], Record]], one_thread: bool = True
    ) -> None:
        """Compute and save each named piece that the folder lacks. `piece` then reads them.

        Threads change rounding, which training magnifies, so by default torch gets one.
        """
        jobs = count_jobs(self.jobs)
        missing = [name for name in pieces if not _is_whole(self._path(name))]
        report = self.progress or (lambda stage, done, total: None)
        report(stage, len(pieces) - len(missing), len(pieces))
        if not missing:
            return
        with runner(jobs, self.scheduler) as run:
            results = run(
                (name, partial(_on_one_thread, pieces[name]) if one_thread else pieces[name])
                for name in missing
            )
            for done, (name, record) in enumerate(results, len(pieces) - len(missing) + 1):
                save(self._path(name), record, np.savez)  # raw floats are slow to zip, for no gain
                report(stage, done, len(pieces))

    def piece(self, name: str, keys: Iterable[str] = ()) -> Record:
        """These of its arrays, or else all."""
        with np.load(self._path(name), allow_pickle=False) as archive:
            return {key: archive[key] for key in keys or archive}

    @property
    def _parts(self) -> Path:
        return self.out / ".parts"  # hidden, so that koopcore.load passes over it

    def _path(self, name: str) -> Path:
        return self._parts / f"{quote(name, safe=' ')}.npz"


@dataclass(frozen=True)
class Recorder:
    """One kind of `koopscope record`."""

    summary: str
    settings: Mapping[str, Setting]
    record: Callable[[Settings, Run], str]
    """Takes every setting, checked, writes into `run.out`, and says what it made."""


def save(path: Path, arrays: Mapping[str, Any], savez: Any = np.savez_compressed) -> None:
    """Write an archive that is either whole or absent, however the process ends."""
    write = partial(savez, allow_pickle=False, **arrays)
    write_files(path.parent, {path.name: write})


def _is_whole(path: Path) -> bool:
    return zipfile.is_zipfile(path)


def _on_one_thread(work: Callable[[], Record]) -> Record:
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)  # decaying states and gradients are otherwise very slow
    try:
        return work()
    finally:
        torch.set_flush_denormal(False)
        torch.set_num_threads(threads)
