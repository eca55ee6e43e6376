"""The states that a collection can go back to."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from koopcore.io._corrections import CORRECTIONS
from koopcore.io._parts import Part
from koopcore.io._reading import Reading

MOST_STEPS = 50
MOST_BYTES = 50_000_000
UNREAD = Reading("")
"""Stands for the samples of a file, which take more memory than it is worth to read them again."""
_WORDS = {
    "the crop": {"crop_start", "crop_stop"},
    "the epochs": {"events", "epochs", "epochs_as"},
    "the bins": {"bin_width"},
    "the cut": {"cut"},
}


@dataclass(eq=False)
class Step:
    """How things were before one action of the user's."""

    what: str
    parts: dict[str, Part]
    context: dict[str, Any]
    """Attributes of the collection that go back with the parts."""
    keys: dict[str, None] = field(default_factory=dict)
    """The parts that `what` has a place for."""

    @property
    def words(self) -> str:
        several = f"{len(self.keys):,} files"
        return self.what.format(next(iter(self.keys)) if len(self.keys) == 1 else several)

    @cached_property
    def held(self) -> dict[int, int]:
        """With an estimate for its labels."""
        parts = self.parts.values()
        entries = sum(2 + len(p.edits) + sum(map(len, p.marks.values())) // 30 for p in parts)
        return held(parts) | {id(self): 300 * entries}


def copied(part: Part, original: Reading) -> Part:
    edits = {name: dict(own) for name, own in part.edits.items()}
    marks = {name: list(own) for name, own in part.marks.items()}
    return Part(original, part.source, dict(part.corrections), edits, marks)


def snapshot(parts: Mapping[str, Part]) -> dict[str, Part]:
    """A file on disk may have gone by the time that it would be read again, which then says so."""
    return {key: copied(own, UNREAD if own.source else own.original) for key, own in parts.items()}


def reworded(step: Step, parts: Mapping[str, Part], context: Mapping[str, Any]) -> Step:
    """The step that leads back from this one."""
    return replace(step, parts=snapshot(parts), context={n: context[n] for n in step.context})


def correction_words(before: Mapping[str, Any], after: Mapping[str, Any]) -> str:
    changed = {name for name in CORRECTIONS if before.get(name) != after.get(name)}
    known = (words for words, names in _WORDS.items() if changed <= names)
    return f"{next(known, 'the correction')} of {{}}"


def held(parts: Iterable[Part]) -> dict[int, int]:
    """The bytes of each array and upload that these keep in memory, by its identity."""
    sizes = {}
    for part in parts:
        for array in (system.samples for system in part.held):
            owner = array.base if isinstance(array.base, np.ndarray) else array
            sizes[id(owner)] = owner.nbytes
        for source in (part.source, *part.source.companions) if part.source else ():
            if not isinstance(source.content, Path):
                sizes[id(source.content)] = source.size
    return sizes
