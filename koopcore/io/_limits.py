"""Limits on what a file may hold. Each is checked from sizes and headers, before any work."""

import math
from collections.abc import Sequence

from koopcore._errors import DataError, ResourceError
from koopcore._runtime._resources import require_memory

FILE_BYTES = 16 * 10**9
"""One file, on disk or in a zip."""
UNPACKED_BYTES = 32 * 10**9
"""All that one zip, workbook or other compressed file unpacks to."""
INFLATION = 500
"""How many times its own size a file may unpack to, once that is more than `_FREELY`."""
ENTRIES = 100_000
"""Files in a zip or folder, or variables in a file."""
VALUES = 2 * 10**9
"""Numbers in one array."""
SYSTEMS = 20_000
"""That one file may be cut and split into."""

_FREELY = 10**9
_SPLIT = "Split it into smaller files."


def check_file_size(size: int) -> None:
    if size > FILE_BYTES:
        raise ResourceError(f"It is {_gb(size)}, and the limit is {_gb(FILE_BYTES)}. {_SPLIT}")


def most_unpacked(packed: int) -> int:
    return min(UNPACKED_BYTES, max(_FREELY, INFLATION * packed))


def check_unpacked(unpacked: int, packed: int) -> None:
    """Refuse a file of `packed` bytes whose headers promise `unpacked` bytes."""
    if unpacked > (limit := most_unpacked(packed)):
        raise ResourceError(
            f"It would unpack to {_gb(unpacked)}, and the limit for a file of its size is "
            f"{_gb(limit)}. If it is sound, unpack it or save it without compression."
        )


def check_entries(count: int, what: str = "entries") -> None:
    if count > ENTRIES:
        raise ResourceError(f"It has more than {ENTRIES:,} {what}, which is the limit. {_SPLIT}")


def check_systems(count: int) -> None:
    if count > SYSTEMS:
        raise DataError(
            f"That would make {count:,} systems, and the limit for one file is {SYSTEMS:,}. "
            "Cut longer segments, or make fewer sets of channels."
        )


def check_array(shape: Sequence[int], bytes_per_value: float) -> None:
    """Refuse an array that is too large, or whose reading would not fit in memory."""
    count = math.prod(map(int, shape))
    if count > VALUES:
        raise ResourceError(
            f"It claims an array of {' × '.join(f'{n:,}' for n in shape)} values, and the limit "
            f"is {VALUES:,}. {_SPLIT}"
        )
    require_memory(count * bytes_per_value, "Reading it", _SPLIT)


def _gb(count: int) -> str:
    return f"{count / 1e9:,.1f} GB"
