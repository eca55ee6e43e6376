"""Reshapes what was read, step by step: a crop, channels, gaps, epochs and segments."""

import itertools
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import partial

from koopcore._errors import DataError, KoopscopeError
from koopcore._system import System
from koopcore._times import span_words
from koopcore.io._channels import by_channels, channel_items, with_inputs, without_channels
from koopcore.io._corrections import CORRECTIONS
from koopcore.io._epochs import by_events, epoch_spans, singly
from koopcore.io._gaps import without_gaps
from koopcore.io._limits import check_systems
from koopcore.io._reading import Reading, Stretch
from koopcore.typing import Settings

_Origins = dict[str, tuple[str, str | None]]
"""By a part's name, its recording and its title."""


def reshaped(reading: Reading, corrections: Settings, one_subject: bool = False) -> Reading:
    """The reading after the corrections of the stage "shape". It says why, if they cannot apply.

    `one_subject` says that all systems, in all files, have the same subject.
    """
    result = replace(reading, notes=[*reading.notes], warnings=[*reading.warnings])
    systems = reading.systems
    if one_subject and (corrections.get("cut") or corrections.get("split_channels")):
        # Otherwise the parts of one recording would pass for independent repeats.
        systems = [system.replace(subject=system.name) for system in systems]
        result.notes.append("All are from one subject, so each recording stands as a subject.")
    try:
        if (crop := (corrections.get("crop_start"), corrections.get("crop_stop"))) != (None, None):
            systems = _each(systems, lambda system: [system.between(*crop)], result)
            unit = "s" if systems[0].rate else "samples"
            result.notes.append(f"Cropped to what lies {span_words(*crop)} {unit}.")
        if unwanted := corrections.get("drop_channels"):
            systems = [without_channels(system, unwanted, result) for system in systems]
        if drive := corrections.get("input_channels"):
            systems = [with_inputs(system, drive, result) for system in systems]
        origins: _Origins = {}
        if rule := corrections.get("split_channels"):
            sets = [(s.name, *own) for s in systems for own in by_channels(s, rule, result).items()]
            systems = [part for _, _, part in sets]
            origins = {part.name: (recording, title) for recording, title, part in sets}
        events, how = (
            channel_items(corrections.get("events", "")),
            corrections.get("missing", "auto"),
        )
        if not events or how not in ("auto", "keep"):  # or else epochs with holes are dropped
            systems = without_gaps(systems, how, result)
        if events:
            cut = partial(
                _epochs, events=events, corrections=corrections, origins=origins, reading=result
            )
            systems = without_gaps(_each(systems, cut, result), "auto", result)
        result.stretches = [
            Stretch(*origins.get(s.name, (s.name, None)), s, 0, len(s.samples)) for s in systems
        ]
        if length := corrections.get("cut"):
            systems, result.stretches = _cut(result.stretches, length, result)
    except KoopscopeError as error:
        return replace(reading, systems=[], error=f"{reading.name}: {error}")
    notes, warnings = (list(dict.fromkeys(lines)) for lines in (result.notes, result.warnings))
    return replace(result, systems=systems, notes=notes, warnings=warnings)


def _epochs(
    system: System, events: list[str], corrections: Settings, origins: _Origins, reading: Reading
) -> Iterable[System]:
    """Adds each to the `origins`."""
    spans = epoch_spans(corrections.get("epochs") or CORRECTIONS["epochs"].default)
    recording, channels = origins.get(system.name, (system.name, None))
    for title, own in by_events(system, events, spans, reading).items():
        apart = corrections.get("epochs_as") == "systems"
        check_systems(len(origins) + len(own.lengths) * apart)
        for number, part in (singly(own) if apart else {"": own}).items():
            origins[part.name] = recording, f"{channels or ''} {title} {number}".strip()
            yield part


def _each(
    systems: Sequence[System], make: Callable[[System], Iterable[System]], reading: Reading
) -> list[System]:
    """What is made of each system. One of which nothing can be made is left out, unless all are."""
    made, failures = [], []
    for system in systems:
        try:
            made += list(make(system))
        except DataError as error:
            failures.append(str(error).removeprefix(f"{system.name}: "))
            reading.warnings.append(f"Left out {system.name}: {failures[-1]}")
    if not made:
        raise DataError(failures[0])
    return made


def all_one(subjects: Iterable[str | None]) -> bool:
    different = set(subjects)
    return len(different) == 1 and None not in different


def _cut(
    wholes: list[Stretch], length: float, reading: Reading
) -> tuple[list[System], list[Stretch]]:
    """Segments of one recording are not independent, so they share a subject."""
    result: list[System] = []
    stretches: list[Stretch] = []
    for whole in wholes:
        system = whole.of
        longest, unit = max(system.lengths), "s" if system.rate else "samples"
        steps = round(min(length * (system.rate or 1.0), longest + 1))
        if steps < 2:
            raise DataError(f"A cut of {length:g} {unit} is under two samples. Make it longer.")
        if steps > longest:
            reading.warnings.append(
                f"{system.name} was not cut: at {longest / (system.rate or 1.0):g} {unit}, it is "
                "shorter than one segment."
            )
            result.append(system)
            stretches.append(whole)
            continue
        count = sum(own // steps for own in system.lengths)
        check_systems(len(result) + count)
        trials = itertools.pairwise(itertools.accumulate(system.lengths, initial=0))
        starts = (
            (number, start - first, start)
            for number, (first, end) in enumerate(trials)
            for start in range(first, end - steps + 1, steps)
        )
        for index, (number, step, start) in enumerate(starts, 1):
            name = f"{system.name} part {index:0{len(str(count))}}"
            subject = system.subject or system.name
            result.append(system.cut([(number, step, step + steps)], name=name, subject=subject))
            stretches.append(replace(whole, start=start, stop=start + steps))
        rest = sum(system.lengths) - count * steps
        reading.notes.append(
            f"Cut into {count:,} segments of {steps:,} steps"
            + (f"; {rest:,} steps that fill no segment were left out." if rest else ".")
        )
    return result, stretches
