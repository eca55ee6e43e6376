"""Reshapes what was read: leaves out or splits channels, deals with gaps, and cuts in time."""

import csv
import io
import itertools
import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from fnmatch import fnmatchcase
from typing import Any

import numpy as np
from numpy.typing import NDArray

from koopcore._errors import Choice, DataError, KoopscopeError, listed
from koopcore._system import System
from koopcore._times import span_words
from koopcore.io._corrections import CORRECTIONS
from koopcore.io._epochs import as_piece, by_events, epoch_spans
from koopcore.io._filling import LONGEST_FILL, filled, runs
from koopcore.io._reading import Reading, Stretch
from koopcore.typing import Settings

MOST_SYSTEMS = 20_000
"""That one file may be cut and split into."""

WAYS_TO_MEND = (
    Choice("Fill them in", {"missing": "fill"}),
    Choice("Start a new trial after each", {"missing": "split"}),
    Choice("Leave out those channels", {"missing": "drop-channels"}),
)

_Trial = NDArray[Any]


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
            systems = [_without(system, unwanted, result) for system in systems]
        if drive := corrections.get("input_channels"):
            systems = [_with_inputs(system, drive, result) for system in systems]
        origins: dict[str, tuple[str, str | None]] = {}
        if rule := corrections.get("split_channels"):
            sets = [
                (s.name, *own) for s in systems for own in _by_channels(s, rule, result).items()
            ]
            systems = [part for _, _, part in sets]
            origins = {part.name: (recording, title) for recording, title, part in sets}
        events, how = (
            channel_items(corrections.get("events", "")),
            corrections.get("missing", "auto"),
        )
        if not events or how not in ("auto", "keep"):  # or else epochs with holes are dropped
            systems = _mended(systems, how, result)
        if events:
            spans = epoch_spans(corrections.get("epochs") or CORRECTIONS["epochs"].default)

            def epochs(system: System) -> Iterable[System]:
                recording, channels = origins.get(system.name, (system.name, None))
                for title, own in by_events(system, events, spans, result).items():
                    origins[own.name] = recording, f"{channels or ''} {title}".strip()
                    yield own

            systems = _mended(_each(systems, epochs, result), "auto", result)
            _require_few(len(systems))
        result.stretches = [
            Stretch(*origins.get(s.name, (s.name, None)), s, 0, len(s.samples)) for s in systems
        ]
        if length := corrections.get("cut"):
            systems, result.stretches = _cut(result.stretches, length, result)
    except KoopscopeError as error:
        return replace(reading, systems=[], error=f"{reading.name}: {error}")
    notes, warnings = (list(dict.fromkeys(lines)) for lines in (result.notes, result.warnings))
    return replace(result, systems=systems, notes=notes, warnings=warnings)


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


def _with_channels(system: System, kept: Sequence[int], **labels: Any) -> System:
    whole = len(kept) == len(system.channels)
    return system.replace(**labels) if whole else system.pick(kept, **labels)


def _without(system: System, text: str, reading: Reading) -> System:
    dropped = _select(system, text, reading)
    if dropped:
        reading.notes.append(f"Left out: {listed([system.channels[i] for i in dropped], 8)}.")
    return _with_channels(system, sorted(set(range(len(system.channels))) - set(dropped)))


def _with_inputs(system: System, text: str, reading: Reading) -> System:
    if not (chosen := _select(system, text, reading)):
        return system
    reading.notes.append(f"Taken as inputs: {listed([system.channels[i] for i in chosen], 8)}.")
    others = sorted(set(range(len(system.channels))) - set(chosen))
    return system.pick(others, inputs=system.pick(chosen, inputs=None))


def _by_channels(system: System, rule: str, reading: Reading) -> dict[str, System]:
    sets = _channel_sets(system, rule.strip(), reading)
    if not sets:
        raise DataError(f"No channel is in any set. The channels are {listed(system.channels, 8)}.")
    _require_few(len(sets) * len(reading.systems))
    used = {index for members in sets.values() for index in members}
    if rest := [name for index, name in enumerate(system.channels) if index not in used]:
        reading.notes.append(f"In no set of channels, and left out: {listed(rest, 8)}.")
    reading.notes.append(f"The channels were split into {listed(list(sets), 8)}.")
    return {
        title: as_piece(_with_channels(system, members), title, {"channels": title})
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


def _mended(systems: list[System], how: str, reading: Reading) -> list[System]:
    flawed = [s for s in systems if not np.isfinite([s.samples.min(), s.samples.max()]).all()]
    if not flawed:
        return systems
    found = _where_missing(flawed, named=len(systems) > 1)
    if how in ("auto", "keep"):
        if any(_has_holes(trial) for system in flawed for trial in system.trials):
            reading.holes = f"{found}. To analyse it, set missing to fill, split or drop-channels."
            reading.warnings.append(reading.holes)
        return systems
    reading.notes.append(f"{found}.")
    mended = [_mend(system, how, reading) if system in flawed else system for system in systems]
    if not (kept := [system for system in mended if system is not None]):
        raise DataError(f"{found}, and {how} leaves nothing. Choose another way for missing.")
    if lost := [old.name for old, new in zip(systems, mended, strict=True) if new is None]:
        reading.warnings.append(f"Left out, because {how} leaves nothing of them: {listed(lost)}.")
    return kept


def _has_holes(trial: _Trial) -> bool:
    """Whether it misses any value, besides the empty rows that pad its end."""
    length = len(trial) - int(np.argmin(np.isnan(trial[::-1]).all(axis=1)))
    return not np.isfinite(trial[:length]).all()


def _where_missing(flawed: Sequence[System], named: bool) -> str:
    count = sum(int(np.sum(~np.isfinite(system.samples))) for system in flawed)
    system = flawed[0]
    number, bad = next(
        (number, bad)
        for number, trial in enumerate(system.trials, 1)
        if (bad := ~np.isfinite(trial)).any()
    )
    step, channel = (int(index) for index in np.unravel_index(bad.argmax(), bad.shape))
    place = f"step {step + 1:,}" + (f" ({step / system.rate:.6g} s)" if system.rate else "")
    place += f" of trial {number}" if len(system.trials) > 1 else ""
    place += f" in channel {system.channels[channel]}" + (f" of {system.name}" if named else "")
    return f"{count:,} {'value is' if count == 1 else 'values are'} missing, first at {place}"


def _mend(system: System, how: str, reading: Reading) -> System | None:
    present = np.isfinite(system.samples)
    usable = present.all(axis=0) if how == "drop-channels" else present.any(axis=0)
    if not usable.any():
        return None
    if not usable.all():
        names = [system.channels[index] for index in np.flatnonzero(~usable)]
        reading.notes.append(f"Left out for their missing values: {listed(names, 8)}.")
        system = _with_channels(system, np.flatnonzero(usable).tolist())
    if how == "drop-channels":
        return system
    found = [
        (number, first, piece)
        for number, trial in enumerate(system.trials)
        for first, piece in _mend_trial(trial, how, reading)
    ]
    if not found:
        return None
    trials = [piece for _, _, piece in found]
    if how == "fill":
        trials = filled(trials, [np.ones(len(trial), bool) for trial in trials])
    pieces = [(number, first, first + len(piece)) for number, first, piece in found]
    closed_up = how == "drop-steps"  # its events would no longer be at their samples
    return system.cut(pieces, events=() if closed_up else system.events).with_trials(trials)


def _mend_trial(trial: _Trial, how: str, reading: Reading) -> list[tuple[int, _Trial]]:
    """Its pieces, each with the step at which it starts."""
    present = np.isfinite(trial)
    whole = np.asarray(present.all(axis=1))
    if whole.all():
        return [(0, trial)]
    if how == "fill":
        reading.notes.append(
            f"Up to {LONGEST_FILL} in a row were predicted from the samples around them. A new "
            "trial starts after more."
        )
        kept = np.ones(len(trial), bool)
        for channel in present.T:
            for start, stop in zip(*runs(~channel), strict=True):
                kept[start:stop] &= stop - start <= LONGEST_FILL
        return _stretches(trial, kept)
    if how == "split":
        reading.notes.append("A new trial starts after each gap.")
        return _stretches(trial, whole)
    if how == "drop-steps":
        if len(runs(whole)[0]) > 1:
            reading.warnings.append(
                "Steps with missing values were left out, which joins samples that were not "
                "adjacent. Setting missing to fill or split avoids those jumps."
            )
        return [(0, trial[whole])] if whole.any() else []
    if not present.any(axis=0).all():
        reading.warnings.append("Trials in which a channel has no value at all were left out.")
        return []
    joined, steps = trial.copy(), np.arange(len(trial))
    for channel, known in zip(joined.T, present.T, strict=True):
        if not known.all():
            channel[~known] = np.interp(steps[~known], steps[known], channel[known])
    reading.notes.append("They were interpolated; at an end, the nearest value is held.")
    if np.mean(~present, axis=0).max() > 0.1:
        reading.warnings.append(
            "More than a tenth of a channel was interpolated, which adds slow modes. Consider "
            "setting missing to fill or drop-channels."
        )
    return [(0, joined)]


def _stretches(trial: _Trial, kept: NDArray[np.bool_]) -> list[tuple[int, _Trial]]:
    return [(int(a), trial[a:b]) for a, b in zip(*runs(kept), strict=True) if b > a + 1]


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
        _require_few(len(result) + count)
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


def _require_few(count: int) -> None:
    if count > MOST_SYSTEMS:
        raise DataError(
            f"That would make {count:,} systems, and the limit for one file is {MOST_SYSTEMS:,}. "
            "Cut longer segments, or make fewer sets of channels."
        )
