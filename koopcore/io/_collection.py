"""A set of systems as the user builds it: files, corrections and edited labels, with undo."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from koopcore._system import System, unique_names
from koopcore.io import _undo
from koopcore.io._channels import channel_items, channel_list
from koopcore.io._corrections import CORRECTIONS
from koopcore.io._load import read
from koopcore.io._parts import Part, Row, unique
from koopcore.io._reading import Reading, Source
from koopcore.io._shaping import all_one
from koopcore.io._together import settled


@dataclass(eq=False, kw_only=True)
class Collection:
    """All changes up to a call of `end_step` are undone together."""

    parts: dict[str, Part] = field(default_factory=dict)
    version: int = 0
    """Rises with every change."""
    _built: tuple[dict[str, Reading], list[Row]] | None = None
    _past: list[_undo.Step] = field(default_factory=list)
    _future: list[_undo.Step] = field(default_factory=list)
    _open: _undo.Step | None = None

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
        """About how many bytes its samples and uploads take, with those kept for an undo."""
        sizes = _undo.held(list(self.parts.values()))
        for step in (*self._past, *self._future):
            sizes |= step.held
        return sum(sizes.values())

    @property
    def to_undo(self) -> str | None:
        """What `undo` would take back, such as "the crop of a.csv"."""
        return next((step.words for step in self._past[-1:]), None)

    @property
    def to_redo(self) -> str | None:
        return next((step.words for step in self._future[-1:]), None)

    def undo(self) -> None:
        self._travel(self._past, self._future)

    def redo(self) -> None:
        self._travel(self._future, self._past)

    def end_step(self) -> None:
        """Old steps go once all take too much memory. The last stays, whatever it removed."""
        step, self._open = self._open, None
        if step is None:
            return
        now = self._context()
        step.context = {name: own for name, own in step.context.items() if own != now[name]}
        counted, total = set(_undo.held(list(self.parts.values()))), 0
        for age, own in enumerate(self._past[::-1]):
            total += sum(size for key, size in own.held.items() if key not in counted)
            counted.update(own.held)
            if age and (total > _undo.MOST_BYTES or age >= _undo.MOST_STEPS):
                del self._past[:-age]
                break

    def forget_steps(self) -> None:
        self._past, self._future, self._open = [], [], None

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
            part = Part(read(source, {}), source)
            self._begin("adding {}", key)
            self.parts[key] = part
            self._changed()

    def add(self, reading: Reading) -> None:
        """Systems that come from no file, or the reason why there are none."""
        key = unique_names([*self.parts, reading.name])[-1]
        self._begin("adding {}", key)
        self.parts[key] = Part(reading)
        self._changed()

    def add_systems(self, name: str, systems: Iterable[System]) -> None:
        self.add(Reading(name, systems=list(systems)))

    def correct(self, key: str, corrections: Mapping[str, Any]) -> None:
        part = self.parts[key]
        if corrections != part.corrections:
            self._begin(_undo.correction_words(part.corrections, corrections), key)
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
            self._begin("removing {}", key)
            self.parts.pop(key).forget_shape()
        self._changed()

    def edit(self, changes: Iterable[tuple[Row, Mapping[str, Any]]]) -> None:
        marked: dict[tuple[Part, str], list[Row]] = {}
        for row, labels in changes:
            self._begin("the edit of labels")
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
        self._begin("the reset of all labels")
        for part in self.parts.values():
            part.edits, part.marks = {}, {}
        self._changed()

    def _context(self) -> dict[str, Any]:
        """Other attributes that an undo restores, if they changed within its step."""
        return {}

    def _begin(self, what: str, key: str = "") -> None:
        """Comes before each change. The first of a step names it."""
        if (step := self._open) is None:
            step = self._open = _undo.Step(what, _undo.snapshot(self.parts), self._context())
            self._past.append(step)
            self._future.clear()
        if what == step.what:
            step.keys[key] = None

    def _travel(self, origin: list[_undo.Step], other: list[_undo.Step]) -> None:
        self.end_step()
        if not origin:
            return
        step = origin[-1]
        parts = {key: self._restored(key, own) for key, own in step.parts.items()}
        other.append(_undo.reworded(origin.pop(), self.parts, self._context()))
        for key, part in parts.items():
            fresh = _undo.copied(step.parts[key], part.original)
            part.edits, part.marks = fresh.edits, fresh.marks
        for part in (own for key, own in self.parts.items() if own is not parts.get(key)):
            part.forget_shape()
        self.parts = parts
        vars(self).update(step.context)
        self._changed()

    def _restored(self, key: str, then: Part) -> Part:
        """The present part, if only its labels differ. A file is read again only if it must be."""
        now, original = self.parts.get(key), then.original
        if now and now.source is then.source and (then.source or now.original is original):
            if now.corrections == then.corrections:
                return now
            if _for_readers(now.corrections) == _for_readers(then.corrections):
                original = now.original
        if then.source and original is _undo.UNREAD:
            original = read(then.source, then.corrections)
        return _undo.copied(then, original)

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
