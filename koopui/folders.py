"""The folders on the server that a browser user may load from. By default there are none."""

import os
from pathlib import Path

from koopcore import ReadError, unique_names
from koopcore.io import Source, files_in, natural_order
from koopui.paths import ALLOW_VARIABLE

_MOST_LISTED = 2000


def allowed() -> dict[Path, str]:
    """Each with the name that visitors see."""
    places = filter(None, os.environ.get(ALLOW_VARIABLE, "").split(os.pathsep))
    roots = list(dict.fromkeys(Path(place).expanduser().resolve() for place in places))
    return dict(zip(roots, unique_names([root.name for root in roots]), strict=True))


def choices(root: Path) -> list[str]:
    """What lies in `root`, the shallowest first."""
    found, waiting = ["."], [root]
    while waiting and len(found) < _MOST_LISTED:
        try:
            entries = sorted(waiting.pop(0).iterdir(), key=lambda path: natural_order(path.name))
        except OSError:
            continue
        entries = [e for e in entries if not e.name.startswith(".") and _inside(e)]
        found += [entry.relative_to(root).as_posix() for entry in entries]
        waiting += [entry for entry in entries if entry.is_dir() and not entry.is_symlink()]
    return found[:_MOST_LISTED]


def sources(root: Path, typed: str) -> list[Source]:
    """The files at a path below `root`. A link that leads out of the allowed folders is left."""
    path = Path(os.path.normpath(root / typed))
    # Checked as text first, so that nothing outside is even looked at. No answer tells where
    # `root` lies.
    climbs = Path(typed).is_absolute() or ".." in Path(os.path.normpath(typed)).parts
    if climbs or not (path.is_relative_to(root) and _inside(path)):
        raise ReadError(f"{typed} is outside the folders that this server was allowed to read.")
    try:
        found = files_in(path)
    except (ReadError, OSError) as error:
        cause = getattr(error, "strerror", None) or str(error).removeprefix(f"{path}: ")
        raise ReadError(f"{typed}: {cause}") from None
    return [s for s in found if isinstance(s.content, Path) and _inside(s.content)]


def _inside(path: Path) -> bool:
    try:
        real = path.resolve()
    except (OSError, RuntimeError, ValueError):
        return False
    return any(real.is_relative_to(root) for root in allowed())
