"""The systems that the user has picked. They hold on every page, and in the address."""

import zlib
from collections.abc import Sequence

from koopui import address
from koopui.state import Session

_NAME = "selected"
_MOST_NAMED = 12  # the names of more would make an address too long to load


def names(current: Session) -> list[str]:
    """In the order in which they were picked. Those that these data lack are passed over."""
    known = [system.name for system in current.dataset.systems]
    match given := address.get(_NAME, list[str]()):
        case [text] if text.startswith(mark := _mark(known)):
            digits = text.removeprefix(mark)
            bits = int(digits, 16) if digits and set(digits) <= set("0123456789abcdef") else 0
            return [name for place, name in enumerate(known) if bits >> place & 1]
    return [name for name in dict.fromkeys(given) if name in known]


def rows(current: Session, among: Sequence[str]) -> list[int]:
    places = {name: place for place, name in enumerate(among)}
    return [places[name] for name in names(current) if name in places]


def choose(current: Session, chosen: Sequence[str]) -> None:
    """Call it from a callback."""
    if len(chosen) > _MOST_NAMED:
        known, wanted = [system.name for system in current.dataset.systems], set(chosen)
        bits = sum(1 << place for place, name in enumerate(known) if name in wanted)
        chosen = [f"{_mark(known)}{bits:x}"]
    address.put(_NAME, list(chosen) or None)


def _mark(known: Sequence[str]) -> str:
    return f"of-{zlib.crc32(repr(known).encode()):x}-"
