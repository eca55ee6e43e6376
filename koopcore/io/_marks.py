"""The labels that a user gives to segments and sets of channels. They belong to the samples."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from koopcore._system import System
from koopcore.io._reading import Stretch

_ANCHOR = 8  # steps by which each end of a stretch is recognised


@dataclass(eq=False)
class Mark:
    stretch: Stretch
    label: str
    """One of name, group and subject, or "use" for whether the samples are compared."""
    value: Any


def labels_of(
    marks: Sequence[Mark], pieces: Sequence[tuple[System, Stretch]]
) -> tuple[list[dict[str, Any]], int]:
    """The labels of each piece of one recording, and how many marks this cut cannot show.

    A later mark covers an earlier one. A piece takes a label that all of its samples have.
    """
    found: list[dict[str, Any]] = [{} for _ in pieces]
    met: set[Mark] = set()
    waiting: set[Mark] = set()
    bases: dict[System, list[int]] = {}
    for index, (_, stretch) in enumerate(pieces if marks else ()):
        bases.setdefault(stretch.of, []).append(index)
    for base, members in bases.items():
        title = pieces[members[0]][1].title
        spans = {mark: span for mark in marks if (span := _span(mark.stretch, base, title))}
        for name in {mark.label for mark in spans}:
            own = [mark for mark in spans if mark.label == name]
            top = np.full(len(base.samples), -1, np.int32)
            for number, mark in enumerate(own):
                top[slice(*spans[mark])] = number
            met |= set(own) - {own[n] for n in np.unique(top) if n >= 0}  # covered by later ones
            for index in members:
                system, stretch = pieces[index]
                numbers = np.unique(top[stretch.start : stretch.stop])
                if not (over := [own[n] for n in numbers if n >= 0]):
                    continue
                met.update(over)
                values = {mark.value for mark in over}
                if numbers[0] < 0:
                    values.add(getattr(system, name, True))
                exact = (spans[over[0]], over[0].stretch.title) == (stretch.span, title)
                if len(values) == 1 and (exact or name != "name"):
                    found[index][name] = values.pop()
                elif name == "use":  # samples that were left out stay out
                    found[index][name] = False
                else:
                    waiting.update(over)
                    if name == "group" and system.name != stretch.recording:
                        found[index][name] = None
    return found, len(waiting | (set(marks) - met))


def _span(stretch: Stretch, base: System, title: str | None) -> tuple[int, int] | None:
    """Where the stretch's samples lie in `base`, which may have been read or mended anew."""
    old = stretch.of
    if stretch.title not in (None, title) and not set(base.channels) <= set(old.channels):
        return None
    if old.samples is base.samples:
        return stretch.span
    if not (shared := [name for name in old.channels if name in base.channels]):
        return stretch.span if old.lengths == base.lengths else None  # its other channels
    then = old.samples[stretch.start : stretch.stop]
    column = max((old.channels.index(name) for name in shared), key=lambda c: _changes(then[:, c]))
    then, now = then[:, column], base.samples[:, base.channels.index(old.channels[column])]
    same = now[stretch.start : stretch.stop]
    if len(same) == len(then) and not np.any((same != then) & np.isfinite(same + then)):
        return stretch.span
    then, present = then[np.isfinite(then)], np.flatnonzero(np.isfinite(now))
    text, ends = now[present].astype(np.float64).tobytes(), []
    for anchor in (then[:_ANCHOR], then[-_ANCHOR:]):
        wanted = anchor.astype(np.float64).tobytes()
        if (place := text.find(wanted)) < 0 or place != text.rfind(wanted):
            return None
        ends += [int(present[place // 8]), int(present[place // 8 + len(anchor) - 1]) + 1]
    return ends[0], ends[-1]


def _changes(samples: Any) -> int:
    return int(np.sum(np.abs(np.diff(samples)) > 0))
