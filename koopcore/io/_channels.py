"""Finds channels by what the user typed, and leaves them out, splits them or makes them inputs."""

import csv
import io
import re
from collections.abc import Iterable, Sequence
from fnmatch import fnmatchcase
from typing import Any

from koopcore._errors import DataError, listed
from koopcore._system import System
from koopcore.io._epochs import as_piece
from koopcore.io._limits import check_systems
from koopcore.io._reading import Reading


def channel_list(names: Iterable[str]) -> str:
    """The text that names exactly these channels, whatever they hold."""
    text = io.StringIO()
    csv.writer(text, lineterminator="").writerow(names)
    return text.getvalue()


def channel_items(text: str) -> list[str]:
    items = next(csv.reader([" ".join(text.splitlines())], skipinitialspace=True), [])
    return [item for item in items if item.strip()]


def _select(system: System, text: str, reading: Reading) -> list[int]:
    """An item is a name if there is such a channel, and else a kind, position, range or pattern."""
    channels, kinds = system.channels, [kind.casefold() for kind in system.kinds or ()]
    chosen: set[int] = set()
    for item in channel_items(text):
        found = [i for i, name in enumerate(channels) if name.strip() == item.strip()]
        found = found or [i for i, kind in enumerate(kinds) if kind == item.strip().casefold()]
        if not found and (span := re.fullmatch(r"\s*(\d{1,9})(?:\s*-\s*(\d{1,9}))?\s*", item)):
            found = list(range(len(channels))[max(int(span[1]) - 1, 0) : int(span[2] or span[1])])
        elif not found:
            found = [i for i, name in enumerate(channels) if _matches(name, item.strip())]
        if not found:
            reading.warnings.append(f'No channel matches "{item}" among {listed(channels, 8)}.')
        chosen.update(found)
    return sorted(chosen)


def _matches(name: str, pattern: str) -> bool:
    return fnmatchcase(name.casefold(), re.sub(r"([?\[])", r"[\1]", pattern.casefold()))


def with_channels(system: System, kept: Sequence[int], **labels: Any) -> System:
    whole = len(kept) == len(system.channels)
    return system.replace(**labels) if whole else system.pick(kept, **labels)


def without_channels(system: System, text: str, reading: Reading) -> System:
    dropped = _select(system, text, reading)
    if dropped:
        reading.notes.append(f"Left out: {listed([system.channels[i] for i in dropped], 8)}.")
    return with_channels(system, sorted(set(range(len(system.channels))) - set(dropped)))


def with_inputs(system: System, text: str, reading: Reading) -> System:
    if not (chosen := _select(system, text, reading)):
        return system
    reading.notes.append(f"Taken as inputs: {listed([system.channels[i] for i in chosen], 8)}.")
    others = sorted(set(range(len(system.channels))) - set(chosen))
    return system.pick(others, inputs=system.pick(chosen, inputs=None))


def by_channels(system: System, rule: str, reading: Reading) -> dict[str, System]:
    sets = _channel_sets(system, rule.strip(), reading)
    if not sets:
        raise DataError(f"No channel is in any set. The channels are {listed(system.channels, 8)}.")
    check_systems(len(sets) * len(reading.systems))
    used = {index for members in sets.values() for index in members}
    if rest := [name for index, name in enumerate(system.channels) if index not in used]:
        reading.notes.append(f"In no set of channels, and left out: {listed(rest, 8)}.")
    reading.notes.append(f"The channels were split into {listed(list(sets), 8)}.")
    return {
        title: as_piece(with_channels(system, members), title, {"channels": title})
        for title, members in sets.items()
    }


def _channel_sets(system: System, rule: str, reading: Reading) -> dict[str, list[int]]:
    sets: dict[str, list[int]] = {}
    names = system.channels
    titles: dict[str, Iterable[str]] = {
        "each": names,
        "prefix": map(_prefix, names),
        "kind": system.kinds or ["all"] * len(names),
    }
    if rule in titles:
        for index, title in enumerate(titles[rule]):
            sets.setdefault(title, []).append(index)
        return sets
    for entry in filter(str.strip, re.split(r"[;\n]", rule)):
        title, colon, text = entry.partition(":")
        if not (colon and title.strip()):
            raise DataError(
                f'split_channels has "{entry.strip()}". Give each, kind, prefix, or named sets '
                'such as "front: F*; back: O1, O2, 9-12".'
            )
        if members := _select(system, text, reading):
            sets[title.strip()] = sorted({*sets.get(title.strip(), []), *members})
    return sets


def _prefix(name: str) -> str:
    """A name less its last part: "V1_03" gives "V1", "nose x" gives "nose", and "Fp2" "Fp"."""
    name = name.strip(" ._-")
    parted = re.fullmatch(r"(.+?)[\s_.:/-]+[^\s_.:/-]+", name)
    return parted[1] if parted else name.rstrip("0123456789") or name
