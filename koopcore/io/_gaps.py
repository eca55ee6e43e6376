"""Deals with missing values, as the correction `missing` says."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from koopcore._errors import Choice, DataError, listed
from koopcore._system import System
from koopcore.io._channels import with_channels
from koopcore.io._filling import LONGEST_FILL, filled, runs
from koopcore.io._reading import Reading

WAYS_TO_MEND = (
    Choice("Fill them in", {"missing": "fill"}),
    Choice("Start a new trial after each", {"missing": "split"}),
    Choice("Leave out those channels", {"missing": "drop-channels"}),
)

_Trial = NDArray[Any]


def without_gaps(systems: list[System], how: str, reading: Reading) -> list[System]:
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
        system = with_channels(system, np.flatnonzero(usable).tolist())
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
