"""One file of a collection: how it is corrected and cut, and how the user has labelled it."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from koopcore._labels import typed
from koopcore._system import System, spelled_alike, unique_names
from koopcore.io._marks import Mark, labels_of
from koopcore.io._reading import Reading, Source, Stretch
from koopcore.io._shaping import reshaped

LABEL = "label "
"""In an edit, before the name of any label but the group and the subject."""


@dataclass(frozen=True)
class Row:
    part: "Part"
    key: str
    """The unedited name of its recording."""
    system: System
    use: bool
    stretch: Stretch | None = None
    """Its samples, once the recording is reshaped."""
    marked: Mapping[str, Any] = field(default_factory=dict)
    """The labels that it has from marks."""
    is_piece: bool = False
    """Whether it is a segment or a set of channels."""


@dataclass(frozen=True)
class _Shape:
    state: object
    reading: Reading
    cut: float | None
    rates: Mapping[str, float]
    """By recording; 1 where it is unknown, as a cut then counts samples."""


@dataclass(eq=False)
class Part:
    """One file, sample or simulation."""

    original: Reading
    """Before the metadata table, the edits and any reshaping."""
    source: Source | None = None
    corrections: dict[str, Any] = field(default_factory=dict)
    edits: dict[str, dict[str, Any]] = field(default_factory=dict)
    """By a recording's unedited name: labels, and "use" for whether it is compared."""
    marks: dict[str, list[Mark]] = field(default_factory=dict)
    """By the same names: the edits to its segments and sets of channels, oldest first."""
    whole: list[Row] = field(default_factory=list)
    """Its systems as edited, before any are cut or split."""
    refusal: str | None = None
    """Why the cut that was last asked for was not made."""
    waiting: str | None = None
    """Says how many marks the present cut cannot show."""
    _shaped: _Shape | None = None

    @property
    def channels(self) -> list[str]:
        """What can be left out: each kind of channel, if there are several, and each channel."""
        systems = self.original.systems
        kinds = list(dict.fromkeys(kind for system in systems for kind in system.kinds or ()))
        return list(
            dict.fromkeys([*kinds * (len(kinds) > 1), *(c for s in systems for c in s.channels)])
        )

    @property
    def held(self) -> list[System]:
        """All systems whose samples it keeps in memory."""
        marked = (mark.stretch.of for marks in self.marks.values() for mark in marks)
        shaped = self._shaped.reading.systems if self._shaped else []
        return [*self.original.systems, *shaped, *marked]

    def read_as(self, reading: Reading) -> None:
        self.original, self._shaped = reading, self._shaped and replace(self._shaped, state=None)

    def forget_shape(self) -> None:
        """Frees its segments, and its rows, which refer to it and so would keep it in memory."""
        self._shaped, self.whole, self.refusal = None, [], None

    def edit(self, row: Row, labels: Mapping[str, Any]) -> None:
        """A recording has one rate. Any other label of a piece goes to that piece's samples."""
        edits, marks = self.edits.setdefault(row.key, {}), self.marks.get(row.key, [])
        for name, value in labels.items():
            if row.stretch and row.is_piece and name != "rate":
                marks.append(Mark(row.stretch, name, value))
                continue
            # An edit of the uncut recording covers all marks, and any edit those that repeat it.
            old = edits.get(name)
            marks = [m for m in marks if m.label != name or not (row.stretch or m.value == old)]
            edits[name] = value
        self.marks[row.key] = marks

    def generalise(self, rows: list[Row]) -> bool:
        """Give a recording the labels that all its rows were given. Says if anything changed."""
        edits = self.edits[rows[0].key]
        shared = {
            name: value
            for name, value in rows[0].marked.items()
            if name in ("group", "subject") and all((name, value) in r.marked.items() for r in rows)
        }
        changed = not shared.items() <= edits.items()
        edits.update(shared)
        return changed

    def label(self, labelled: Reading) -> None:
        """Edits come first, so that segments inherit them."""
        keys = unique_names([system.name for system in labelled.systems])
        pairs = zip(keys, labelled.systems, strict=True)
        self.whole = unique([Row(self, k, *_edited(s, self.edits.get(k, {}))) for k, s in pairs])

    def build(self, labelled: Reading, one_subject: bool) -> tuple[Reading, list[Row]]:
        """Reshapes what was labelled, and applies the marks."""
        used = [row.system for row in self.whole if row.use]
        labels = [(id(s.samples), s.name, s.group, s.subject, s.rate, s.labels) for s in used]
        inputs = (labels, one_subject, labelled.notes, labelled.warnings, labelled.error)
        if self._shaped is None or self._shaped.state != (inputs, self.corrections):
            rates = {row.key: row.system.rate or 1.0 for row in self.whole}
            reading = replace(labelled, systems=used)
            reading = self._reshaped(reading, one_subject, rates) if used else reading
            cut = self.corrections.get("cut")
            self._shaped = _Shape((inputs, self.corrections), reading, cut, rates)
        reading = self._shaped.reading
        rows, waiting = self._rows(reading)
        self.waiting = None
        if waiting:
            self.waiting = (
                f"The present cut cannot show {waiting:,} label{'s' * (waiting > 1)} that you gave "
                "to segments. Go back to the earlier cut to see or save all labels."
            )
            reading = replace(reading, warnings=[*reading.warnings, self.waiting])
        return reading, rows

    def _reshaped(self, reading: Reading, one_subject: bool, rates: Mapping[str, float]) -> Reading:
        """The earlier segments stay if a new cut is refused, or a new rate would merge labels."""
        asked, before = reshaped(reading, self.corrections, one_subject), self._shaped
        if before is None:
            return asked
        cut = self.corrections.get("cut")
        ratios = {before.rates[key] / rate for key, rate in rates.items() if key in before.rates}
        earlier = before.cut and before.cut * (ratios.pop() if len(ratios) == 1 else 1)
        waiting = self._rows(asked)[1]
        if cut == earlier or not (asked.error or (waiting and cut == before.cut)):
            return asked
        corrections = {n: v for n, v in self.corrections.items() if n != "cut"}
        corrections |= {"cut": earlier} if earlier else {}
        kept = reshaped(reading, corrections, one_subject)
        if kept.error or not (asked.error or self._rows(kept)[1] < waiting):
            return asked
        self.corrections, self.refusal = corrections, asked.error
        if not asked.error:
            kept.notes.append(
                f"The cut was changed from {cut:g} to {earlier:g} with the rate, so that the "
                "labelled segments keep their samples."
            )
        return kept

    def _rows(self, reading: Reading) -> tuple[list[Row], int]:
        """With the number of marks that they cannot show."""
        pieces: dict[str, list[tuple[System, Stretch]]] = {}
        for system, stretch in zip(reading.systems, reading.stretches, strict=False):
            pieces.setdefault(stretch.recording, []).append((system, stretch))
        rows, waiting = [], 0
        for whole in self.whole:
            if not whole.use:
                rows.append(whole)
                continue
            own = pieces.get(whole.system.name, [])
            found, more = labels_of(self.marks.get(whole.key, []), own)
            waiting += more
            rows += [
                Row(
                    self,
                    whole.key,
                    *_edited(system, labels),
                    stretch,
                    labels,
                    system.name != stretch.recording,
                )
                for (system, stretch), labels in zip(own, found, strict=True)
            ]
        return rows, waiting


def _edited(system: System, edits: Mapping[str, Any]) -> tuple[System, bool]:
    labels = dict(edits)
    use = labels.pop("use", True)
    if further := [name for name in labels if name.startswith(LABEL)]:
        own = {name.removeprefix(LABEL): typed(labels.pop(name)) for name in further}
        labels["labels"] = {**system.labels, **own}
    return system.replace(**labels) if labels else system, use


def unique(rows: list[Row]) -> list[Row]:
    names = unique_names([row.system.name for row in rows])
    systems = spelled_alike([row.system for row in rows])
    return [
        replace(row, system=system if name == system.name else system.replace(name=name))
        for row, system, name in zip(rows, systems, names, strict=True)
    ]
