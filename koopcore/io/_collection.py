"""A set of systems as the user builds it: files, corrections and edited labels."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from koopcore._system import System, unique_names
from koopcore.io._channels import channel_items, channel_list
from koopcore.io._corrections import CORRECTIONS
from koopcore.io._load import read
from koopcore.io._parts import Part, Row, unique
from koopcore.io._reading import Reading, Source
from koopcore.io._shaping import all_one
from koopcore.io._together import settled


@dataclass(eq=False, kw_only=True)
class Collection:
    parts: dict[str, Part] = field(default_factory=dict)
    version: int = 0
    """Rises with every change."""
    _built: tuple[dict[str, Reading], list[Row]] | None = None

    @property
    def rows(self) -> list[Row]:
        """Every system, as edited, with a unique name."""
        return self._build()[1]

    @property
    def recordings(self) -> list[Row]:
        """The systems before any are cut or split. Their segments inherit their labels."""
        self._build()
        return [row for part in self.parts.values() for row in part.whole]

    @property
    def readings(self) -> dict[str, Reading]:
        """How each part was read and reshaped."""
        return self._build()[0]

    @property
    def systems(self) -> list[System]:
        return [row.system for row in self.rows if row.use]

    @property
    def errors(self) -> list[str]:
        """Why each file that could not be read is left out, unless it waits for an answer."""
        return [own.error for own in self.readings.values() if own.error and not own.choices]

    @property
    def gapped(self) -> list[str]:
        """The files whose missing values have not been dealt with."""
        return [
            key
            for key, part in self.parts.items()
            if self.readings[key].holes and part.source and "missing" not in part.corrections
        ]

    @property
    def size(self) -> int:
        """About how many bytes its samples and uploads take."""
        parts = self.parts.values()
        samples = (system.samples for part in parts for system in part.held)
        owners = (a.base if isinstance(a.base, np.ndarray) else a for a in samples)
        arrays = {id(array): array.nbytes for array in owners}
        held = (p.source for p in parts if p.source and not isinstance(p.source.content, Path))
        return sum(arrays.values()) + sum(source.size for source in held)

    def add_files(self, sources: Iterable[Source]) -> None:
        """A file added before is passed over. A different one with its name is kept too."""
        for source in sources:
            earlier = self.parts.get(source.name)
            if earlier and not earlier.original.error:
                if any(part.source and part.source == source for part in self.parts.values()):
                    continue
                key = unique_names([*self.parts, source.name])[-1]
            else:
                key = source.name
            self.parts[key] = Part(read(source, {}), source)
            self._changed()

    def add(self, reading: Reading) -> None:
        """Systems that come from no file, or the reason why there are none."""
        self.parts[unique_names([*self.parts, reading.name])[-1]] = Part(reading)
        self._changed()

    def add_systems(self, name: str, systems: Iterable[System]) -> None:
        self.add(Reading(name, systems=list(systems)))

    def correct(self, key: str, corrections: Mapping[str, Any]) -> None:
        part = self.parts[key]
        if part.source and _for_readers(corrections) != _for_readers(part.corrections):
            part.read_as(read(part.source, corrections))
            if corrections.get("rate") != part.corrections.get("rate"):
                for labels in part.edits.values():
                    labels.pop("rate", None)  # the newer of the two ways to set it wins
        part.corrections, part.refusal = dict(corrections), None
        self._changed()

    def amend(self, key: str, values: Mapping[str, Any], everywhere: bool = False) -> None:
        """Set some corrections of a file. Everywhere, those that are set add to each file's own."""
        given = {n: v for n, v in values.items() if v not in (CORRECTIONS[n].default, "")}
        before = self.parts[key].corrections
        self.correct(key, {n: v for n, v in before.items() if n not in values} | given)
        for other in [other for other in self.parts if everywhere and other != key]:
            own = self.parts[other].corrections
            # What this file had and no longer has was undone, and is undone wherever it spread.
            kept = {n: v for n, v in own.items() if n not in values or v != before.get(n)}
            lists = (some.get("drop_channels", "") for some in (kept, given))
            dropped = dict.fromkeys(name for text in lists for name in channel_items(text))
            union = {"drop_channels": channel_list(dropped)} if dropped else {}
            self.correct(other, kept | given | union)

    def remove(self, *keys: str) -> None:
        for key in keys:
            del self.parts[key]
        self._changed()

    def edit(self, changes: Iterable[tuple[Row, Mapping[str, Any]]]) -> None:
        marked: dict[tuple[Part, str], list[Row]] = {}
        for row, labels in changes:
            row.part.edit(row, labels)
            if row.is_piece:
                marked[row.part, row.key] = []
        self._changed()
        for row in self.rows if marked else ():
            marked.get((row.part, row.key), []).append(row)
        if [rows for (part, _), rows in marked.items() if rows and part.generalise(rows)]:
            self._changed()

    def label(
        self, columns: Mapping[str, Sequence[str | None]], recordings: Sequence[Row] = ()
    ) -> None:
        """Set a label, such as "group", of each of the `recordings`, as a page showed them."""
        rows = enumerate(recordings or self.recordings)
        self.edit((row, {name: own[i] for name, own in columns.items()}) for i, row in rows)

    def restore_labels(self) -> None:
        for part in self.parts.values():
            part.edits, part.marks = {}, {}
        self._changed()

    def _build(self) -> tuple[dict[str, Reading], list[Row]]:
        if (built := self._built) is None:
            parts = dict(self.parts)
            labelled = settled([part.original for part in parts.values()])
            pairs = list(zip(parts.values(), labelled, strict=True))
            for part, own in pairs:
                part.label(own)
            alone = all_one(
                row.system.subject for part, _ in pairs for row in part.whole if row.use
            )
            found = [part.build(own, alone) for part, own in pairs]
            readings = {key: reading for key, (reading, _) in zip(parts, found, strict=True)}
            built = self._built = readings, unique([row for _, rows in found for row in rows])
        return built

    def _changed(self) -> None:
        self._built = None
        self.version += 1


def _for_readers(corrections: Mapping[str, Any]) -> dict[str, Any]:
    """Those that need the file to be read again. Readers deal with gaps in time stamps."""
    return {
        n: v for n, v in corrections.items() if CORRECTIONS[n].stage != "shape" or n == "missing"
    }
