"""Finds recordings that were saved twice, so that no test counts one as two."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import PurePosixPath

import numpy as np
from scipy.spatial import KDTree

from koopcore._system import System
from koopcore.io._reading import Reading
from koopcore.typing import Floats

_PROBED = 2048
_MARK = re.compile(r"^copy of |([\W_]+(copy|export(ed)?|backup)( \d+)?| ?\(\d+\))+$")
_Place = tuple[int, int]
"""Of a file among the readings, and of a system within it."""


def counted_once(readings: Sequence[Reading]) -> list[Reading]:
    """A copy under the same name is left out. One under another name shares a subject."""
    result = [replace(own, systems=[*own.systems], warnings=[*own.warnings]) for own in readings]
    places = [
        (i, j) for i, own in enumerate(result) if own.corrections for j in range(len(own.systems))
    ]
    # The original comes first: text is rounded, and a copy's name is longer.
    ranks = [(own.kind in ("text", "workbook"), len(own.name)) for own in result]
    places.sort(key=lambda place: ranks[place[0]])
    pairs = dict(_copies(result, places))
    renamed = [copy for copy, kept in pairs.items() if not _same_name(result, copy, kept)]
    for (i, j), (k, m) in pairs.items():
        copy, kept = result[i].systems[j], result[k].systems[m]
        if (i, j) not in renamed:
            result[k].systems[m] = _completed(kept, copy)
            result[i].warnings.append(
                f"It repeats the samples of {result[k].name}, and was left out."
            )
        elif len(pairs) + 1 < len(places):  # if all are one recording, there is nothing to test
            subject = kept.subject or copy.subject or kept.name
            result[k].systems[m] = kept.replace(subject=subject)
            result[i].systems[j] = copy.replace(subject=subject)
            result[i].warnings.append(
                f"It repeats the samples of {result[k].name}, so the two have one subject."
            )
    for i, j in sorted(pairs.keys() - renamed, reverse=True):
        del result[i].systems[j]
    return [replace(own, warnings=list(dict.fromkeys(own.warnings))) for own in result]


def _copies(readings: Sequence[Reading], places: list[_Place]) -> Iterator[tuple[_Place, _Place]]:
    """Each system that repeats an earlier one in another file, with that one."""
    alike: dict[object, list[_Place]] = {}
    for i, j in places:
        alike.setdefault(readings[i].systems[j].samples.shape, []).append((i, j))
    for own in (own for own in alike.values() if len({i for i, _ in own}) > 1):
        probes = np.array([_probe(readings[i].systems[j]) for i, j in own])
        sketches = probes @ np.random.default_rng(0).normal(size=(probes.shape[1], 6))
        nearest = KDTree(sketches).query(sketches, min(len(own), 8))[1]
        originals: dict[int, int] = {}
        for copy, others in enumerate(nearest.tolist()):
            for other in sorted({0, *others}):
                kept = originals.get(other, other)
                if kept >= copy or own[kept][0] == own[copy][0]:
                    continue
                if _same(probes[kept], probes[copy]):
                    originals[copy] = kept
                    yield own[copy], own[kept]
                    break


def _probe(system: System) -> Floats:
    samples = system.samples
    places = np.linspace(0, samples.size - 1, min(samples.size, _PROBED)).astype(np.intp)
    return np.nan_to_num(samples.flat[places].astype(np.float64)).clip(-1e100, 1e100)


def _same(first: Floats, second: Floats) -> bool:
    """Whether one is the other, rounded to some number of decimals or of digits."""
    error = np.abs(first - second)
    if not error.std() < 0.3 * first.std() or np.mean(first == np.median(first)) > 0.99:
        return False
    for coarse in (first, second):
        size = 10 ** np.floor(np.log10(np.maximum(np.abs(coarse), 1e-100)))
        for step in (unit * 10.0**-places for unit in (1, size) for places in range(13)):
            slack = 2e-7 * np.abs(coarse)  # either may have passed through single precision
            if np.any(error > 0.5 * step + slack):
                continue
            off = np.abs(coarse - np.round(coarse / step) * step)
            if np.all(off <= slack):
                return True
    return False


def _same_name(readings: Sequence[Reading], copy: _Place, kept: _Place) -> bool:
    """Whether the files' names differ only in their format, or by a mark such as "(1)"."""
    one, other = (PurePosixPath(readings[i].name.lower()) for i, _ in (copy, kept))
    stems = {
        _MARK.sub("", path.name.removesuffix(".gz").rsplit(".", 1)[0]) for path in (one, other)
    }
    return len(stems) == 1 and (one.suffix != other.suffix or one.parent == other.parent)


def _completed(kept: System, copy: System) -> System:
    """With what only the copy states, as a table does its rate and its channels' names."""
    labels = {
        role: getattr(kept, role) or getattr(copy, role) for role in ("rate", "group", "subject")
    }
    unnamed = all(name.isdigit() for name in kept.channels)
    return kept.replace(**labels, channels=copy.channels if unnamed else kept.channels)
