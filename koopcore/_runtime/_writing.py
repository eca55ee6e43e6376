"""The one way in which files reach the disk: whole and together, or not at all."""

import errno
import glob
import os
import shutil
import tempfile
import uuid
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import IO

Writer = Callable[[IO[bytes]], object]
Content = bytes | Writer
"""A file's bytes, or what writes them."""

_OPEN_FILES = "/proc/self/fd"


def write_files(folder: Path, files: Mapping[str, Content | None], durable: bool = True) -> None:
    """Replace these files in `folder`, and remove those that are None. No other is touched.

    All are written out of sight before any is replaced, and a failure puts the old ones back.
    The cache checks and clears its own files, so it need not be `durable`.

    Raises:
        OSError: Its message names the file.
    """
    with _made(folder, keep=True), ExitStack() as cleanup:
        _require_replaceable(folder, files)
        drafts = {}
        for name, content in files.items():
            if content is not None:
                with _about(folder / name):
                    draft = drafts[folder / name] = _Draft(folder / name, cleanup)
                    draft.write(content, durable)
        _swap([folder / name for name in files], drafts)
    for name in files if durable else ():  # what a killed save of the same file had to leave
        for leftover in folder.glob(_hidden(glob.escape(name[:64]), "[0-9a-f]" * 32)):
            with suppress(OSError):
                leftover.unlink()


def require_writable(folder: Path, names: Iterable[str] = ()) -> None:
    """Fail now as `write_files` would after the work, and leave no trace."""
    with _made(folder, keep=False):
        _require_replaceable(folder, names)
        with _about(folder), tempfile.TemporaryFile(dir=folder, buffering=0) as probe:
            probe.write(b"\0")


class _Draft:
    """A file being written. On Linux it has no name until it is whole, so a kill leaves nothing."""

    def __init__(self, target: Path, cleanup: ExitStack) -> None:
        self._target, self._path = target, _beside(target)
        cleanup.callback(self._discard)
        self._nameless: int | None = None
        if (flag := getattr(os, "O_TMPFILE", 0)) and os.path.isdir(_OPEN_FILES):
            with suppress(OSError):  # not every file system has it
                self._nameless = os.open(target.parent, flag | os.O_WRONLY, 0o666)
                cleanup.callback(os.close, self._nameless)

    def write(self, content: Content, durable: bool) -> None:
        with open(self._path if self._nameless is None else os.dup(self._nameless), "wb") as file:
            if callable(content):
                content(file)
            else:
                file.write(content)
            if durable:
                file.flush()
                os.fsync(file.fileno())

    def named(self) -> Path:
        if self._nameless is not None:
            # Python follows the link to the open file only if it is given a descriptor. With an
            # absolute path, which one it is does not matter.
            os.link(f"{_OPEN_FILES}/{self._nameless}", self._path, src_dir_fd=self._nameless)
        with suppress(OSError):  # a private file stays private
            shutil.copymode(self._target, self._path)
        return self._path

    def _discard(self) -> None:
        with suppress(OSError):
            self._path.unlink()


def _swap(targets: list[Path], drafts: Mapping[Path, _Draft]) -> None:
    """Of several files, all old ones leave before a new one comes, so that they never mix."""
    new, old, placed = {}, {}, []
    for target, draft in drafts.items():
        with _about(target):
            new[target] = draft.named()
    at_once = len(targets) == len(new) == 1
    try:
        for target in () if at_once else filter(os.path.lexists, targets):
            old[target] = _beside(target)
            with _about(target):
                os.replace(target, old[target])
        for target, path in new.items():
            placed += [] if at_once else [target]
            with _about(target):
                os.replace(path, target)
    except BaseException:
        for target in placed:
            with suppress(OSError):
                target.unlink()
        for target, path in old.items():
            with suppress(OSError):
                os.rename(path, target)
        raise
    for path in old.values():
        with suppress(OSError):
            path.unlink()


def _require_replaceable(folder: Path, names: Iterable[str]) -> None:
    for path in (folder / name for name in names):
        with _about(path):
            if path.is_dir():
                raise IsADirectoryError(errno.EISDIR, "a folder has that name")
            if path.exists() and not os.access(path, os.W_OK):
                raise PermissionError(errno.EACCES, "it is read-only")


@contextmanager
def _made(folder: Path, keep: bool) -> Iterator[None]:
    """The folder exists meanwhile. What was made for it goes again, unless it is kept and used."""
    missing = [path for path in (folder, *folder.parents) if not os.path.lexists(path)]
    try:
        with _about(folder):
            if os.path.isfile(folder):
                raise NotADirectoryError(errno.ENOTDIR, "it is a file, not a folder")
            folder.mkdir(parents=True, exist_ok=True)
        yield
        missing = [] if keep else missing
    finally:
        for path in missing:
            with suppress(OSError):
                path.rmdir()


@contextmanager
def _about(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        cause = error.strerror or error
        named = type(error)(f"{path}: It cannot be written ({cause}). Nothing was replaced.")
        named.errno = error.errno
        raise named from None


def _beside(target: Path) -> Path:
    return target.with_name(_hidden(target.name[:64], uuid.uuid4().hex))


def _hidden(name: str, mark: str) -> str:
    return f".{name}.{mark}.part"
