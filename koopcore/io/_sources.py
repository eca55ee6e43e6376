"""Finds the files in folders and zips."""

import os
import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path, PurePosixPath
from posixpath import basename, dirname

from koopcore._errors import KoopscopeError, ReadError
from koopcore.io._files._recognise import is_recording, other_kind, true_suffix
from koopcore.io._files._zips import members
from koopcore.io._limits import check_entries, check_unpacked
from koopcore.io._reading import Source, common_depth, natural_order
from koopcore.io._sets import joined, partner_names


def find_sources(path: str | os.PathLike[str]) -> list[Source]:
    return expand_all(files_in(path))


def gather_sources(paths: Sequence[str]) -> list[Source]:
    """The files at several paths. If those lie in different folders, each folder is a group."""
    found = [(Path(path).expanduser().resolve(), files_in(path)) for path in paths]
    folders = [place if place.is_dir() else place.parent for place, _ in found]
    if len(set(folders)) < 2:
        return expand_all(source for _, sources in found for source in sources)
    return expand_all(
        replace(source, name=f"{folder.name}/{source.name}")
        for folder, (_, sources) in zip(folders, found, strict=True)
        for source in sources
    )


def expand_all(sources: Iterable[Source]) -> list[Source]:
    """Files that were chosen together, with each zip expanded and each set of files joined."""
    sources = list(sources)
    several = sum(source.suffix == ".zip" for source in sources) > 1
    sources = [member for source in sources for member in expand(source, several)]
    left_out = _study_results(sources)
    return joined([source for source in sources if source.name not in left_out])


def _study_results(sources: Sequence[Source]) -> set[str]:
    """The tables that `koopscope study` wrote. Its outcome.json has their titles."""
    found = set()
    for outcome in (source for source in sources if basename(source.name) == "outcome.json"):
        with suppress(OSError, KoopscopeError), outcome.open() as file:
            titles = re.findall(
                r'"title": ?"((?:[^"\\]|\\.)*)"', file.read(10**7).decode("latin-1")
            )
            stems = {_letters(title) for title in (*titles, "claims", "summary") if titles}
            beside = (s for s in sources if dirname(s.name) == dirname(outcome.name))
            found |= {
                s.name for s in beside if s.suffix in (".csv", ".txt") and _letters(s.stem) in stems
            }
    return found


def _letters(title: str) -> str:
    return re.sub(r"\\u....|[^a-z0-9]", "", title.lower())


def expand(source: Source, among_others: bool = False) -> list[Source]:
    """The files in a zip. Any other file, and a zip that cannot be opened, stands for itself."""
    try:
        return unzipped(source, among_others) if _is_zip(source) else [source]
    except Exception:  # reading it meets the same error, and reports it
        return [source]


def unzipped(source: Source, among_others: bool = False) -> list[Source]:
    """The files in a zip, and in any zips directly within it."""
    found: list[Source] = []
    inside, size = _below(source, among_others), 0
    several = sum(member.suffix == ".zip" for member in inside) > 1
    for member in inside:
        try:
            own = _below(member, several) if member.suffix == ".zip" else [member]
        except Exception:  # as in `expand`
            own = [member]
        found += own
        size += sum(file.size for file in own)
        check_entries(len(found))
        check_unpacked(size, source.size)
    return found


def _below(archive: Source, among_others: bool) -> list[Source]:
    """Named from the zip's own folder. A flat zip among other zips is a folder itself."""
    inside = [member for member in members(archive) if is_recording(member.name)]
    if not inside:
        raise ReadError("The zip has no recordings. Check that it is the right one.")
    paths = [PurePosixPath(member.name) for member in inside]
    top = common_depth([path.parts for path in paths])
    paths = [PurePosixPath(*path.parts[top:]) for path in paths]
    folder = PurePosixPath(archive.name).parent
    if among_others and len(paths) > 1 and all(len(path.parts) == 1 for path in paths):
        folder /= archive.stem
    return [
        replace(member, name=(folder / path).as_posix())
        for member, path in zip(inside, paths, strict=True)
    ]


def _is_zip(source: Source) -> bool:
    if source.suffix == ".koopscope" or other_kind(source.name):
        return False
    return true_suffix(source) == ".zip"


def files_in(path: str | os.PathLike[str]) -> list[Source]:
    if not isinstance(path, str | os.PathLike):
        raise ReadError(f"load takes the path of a file or folder, not a {type(path).__name__}.")
    root = Path(path).expanduser()
    if not (os.path.isfile(root) or os.path.isdir(root)):
        raise ReadError(f"{root}: There is no such file or folder. Check the path.")
    if not root.is_dir():
        wanted = {name.lower() for name in partner_names(_source(root, root.parent))}
        beside = (
            [own for own in root.parent.iterdir() if own.name.lower() in wanted] if wanted else []
        )
        return [
            _source(file, root.parent) for file in dict.fromkeys([root, *beside]) if file.is_file()
        ]
    # What cannot be followed or opened is kept, so that it is reported. A pipe or device is not.
    files: list[Path] = []
    for folder, folders, names in os.walk(root, onerror=lambda e: files.append(Path(e.filename))):
        folders[:] = [name for name in folders if is_recording(f"{name}/x")]
        own = [Path(folder, name) for name in names if is_recording(name)]
        files.extend(file for file in own if os.path.isfile(file) or not os.path.exists(file))
        files.extend(Path(folder, name) for name in folders if os.path.islink(Path(folder, name)))
        try:
            check_entries(len(files), "files")
        except KoopscopeError as error:
            raise ReadError(f"{root}: {error}") from None
    if not files:
        raise ReadError(f"{root}: The folder has no recordings. Check the path.")
    sources = (_source(file, root) for file in files)
    return sorted(sources, key=lambda source: (natural_order(source.name), source.name))


def _source(file: Path, root: Path) -> Source:
    """A name in an old encoding is no valid text, and would fail wherever it is written."""
    name = file.relative_to(root).as_posix()
    return Source(name.encode("utf-8", "replace").decode(), file)
