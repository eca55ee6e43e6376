"""What a set of systems has in common: its rate and its time scale."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np

from koopcore._embed import Embedding
from koopcore._errors import Choice, DataError, KoopscopeError, listed
from koopcore._methods import METHODS, least_window, resolve
from koopcore._prepare import SAME_RATE, Signal, check_values, prepared_lengths
from koopcore._runtime._cache import default_cache, make_key
from koopcore._scale import Scale, choose, share_above
from koopcore._stages import Job
from koopcore._system import System
from koopcore._types import Floats, Settings

_ENOUGH_PAIRS = 20  # for a shortened default window to be worth fitting
_MUCH_POWER = 0.2
_WINDOWS_A_TRIAL = 2.5  # leaves room for a frame and the one that it predicts


def plan(
    systems: Sequence[System], settings: Settings, at_once: int = 1
) -> tuple[list[Job | KoopscopeError], list[str]]:
    """A checked job for each system, or the reason why there is none; and warnings."""
    rate = common_rate(systems, settings)
    unrated = [system.name for system in systems if not system.rate]
    mixed = 0 < len(unrated) < len(systems)

    def attempt(system: System) -> Job | KoopscopeError:
        job = Job.at_rate(system, settings, rate)
        try:
            job.check(at_once)
        except KoopscopeError as error:
            if job.step != settings["downsample"] and not job.long_enough:
                return type(error)(f"It was resampled to the lowest rate, {rate:g} Hz. {error}")
            return error
        if rate and system.rate and system.rate < rate:
            return DataError(
                f"At its rate of {system.rate:g} Hz, too little would be left of the other "
                "systems. Correct its rate, or leave it out."
            )
        if mixed and not system.rate and settings["mixed_rates"] == "leave-out":
            return DataError("Its sampling rate is unknown, and the others have one. Give it.")
        return job

    planned = _refuse_unmatched(list(map(attempt, systems)), settings)
    jobs = [job for job in planned if isinstance(job, Job)]
    notes = []
    if padded := [job.system.name for job in jobs if job.padding]:
        steps = sum(job.padding for job in jobs)
        notes.append(f"{listed(padded)}: {steps:,} steps of padding were left out.")
    if resampled := sum(job.step != settings["downsample"] for job in jobs):
        notes.append(
            f"{resampled} of {len(jobs)} systems were resampled to {rate:g} Hz, the lowest rate, "
            "which drops up to 32 samples at each end of a trial."
        )
    if 0 < len(unknown := [job.system.name for job in jobs if job.rate is None]) < len(jobs):
        fact = f"{len(unknown)} of {len(jobs)} systems have no sampling rate ({listed(unknown)})"
        if settings["mixed_rates"] == "ask":
            raise _question(
                f"{fact}, so their time cannot be matched to the others'. Give their rates",
                "Take them to be at the others' lowest rate",
                "Leave them out",
            )
        notes.append(f"{fact}, and are compared sample by sample with the rest.")
    return planned, notes


def settle(
    systems: Sequence[System], method: str, given: Mapping[str, Any]
) -> tuple[dict[str, Any], list[str]]:
    """The full settings. Those of the time scale that are not given are made to suit the data."""
    settings, notes = resolve(method, given)
    if not METHODS[method].spectral:
        return settings, notes
    name = "delays" if settings["embedding"] == "delays" else "window"
    usual, rate = settings[name], common_rate(systems, settings)
    jobs = [Job.at_rate(system, settings, rate) for system in systems]
    if METHODS[method].scales and "downsample" not in given:
        used = (job for job in plan(systems, settings)[0] if isinstance(job, Job))
        measured = (_measure(job, "scale", lambda own: Scale.of(own).as_array()) for job in used)
        if scales := [Scale(*values) for values in measured if values is not None]:
            span = Embedding.from_settings(settings).span
            fixed = name in given or span != usual
            settings["downsample"], window = choose(scales, span, fixed)
            settings[name] = usual if fixed else window
    if name not in given:
        settings[name] = _frame_that_fits(jobs, settings, name)
    changes = [f"downsampled by {settings['downsample']:,}"] * (
        settings["downsample"] != given.get("downsample", 1)
    ) + [f"read in frames of {settings[name]} samples"] * (settings[name] > usual)
    if changes:
        notes.append(f"The signals change slowly for their rate, and were {' and '.join(changes)}.")
    if settings[name] < usual:
        notes.append(
            f"The default {name} of {usual} was lowered to {settings[name]} to fit the trials."
        )
    return settings, notes


def common_rate(systems: Sequence[System], settings: Settings) -> float | None:
    """The lowest rate, except that one bad or far slower system must not ruin the others."""
    if len({system.rate for system in systems} - {None}) < 2:
        return None
    jobs = (Job.at_rate(system, settings, None) for system in systems if system.rate)
    valid = [job for job in jobs if _has_valid_values(job.system)]
    usable = [job for job in valid if job.long_enough]
    tried = 0.0
    for rate in sorted({job.system.rate for job in usable if job.system.rate}):
        if rate > 1.1 * tried:
            lost = sum(not Job.at_rate(job.system, settings, rate).long_enough for job in usable)
            if 2 * lost <= len(usable) and _keeps_the_power(usable, rate):
                return rate
            tried = rate if 2 * lost > len(usable) else tried
    return min((job.system.rate for job in valid if job.system.rate), default=None)


def _keeps_the_power(jobs: Sequence[Job], rate: float) -> bool:
    """Whether resampling to `rate` is harmless or accepted. If neither was said, this asks."""
    choice = jobs[0].settings["mixed_rates"]
    for job in jobs if choice != "accept" else ():
        if (ratio := (job.system.rate or rate) / rate) < 1 + SAME_RATE:
            continue
        share = _measure(job, ratio, partial(share_above, frequency=0.5 / ratio))
        if share is None or share <= _MUCH_POWER:
            continue
        if choice == "leave-out":
            return False
        slow = [other.system.name for other in jobs if other.system.rate == rate]
        raise _question(
            f"The lowest rate is {rate:g} Hz ({listed(slow)}), and resampling to it would remove "
            f"{share:.0%} of the signal in {job.system.name}. Correct the rate if it is wrong",
            f"Compare all, below {rate / 2 / job.step:g} Hz only",
            "Leave out the systems that are too slow",
        )
    return True


def _question(cause: str, accept: str, leave_out: str) -> DataError:
    labels = {"leave-out": leave_out, "accept": accept}
    choices = [Choice(label, {"mixed_rates": value}) for value, label in labels.items()]
    return DataError(f"{cause}, or set mixed_rates to accept or to leave-out.", choices)


def _measure(job: Job, what: object, function: Callable[[Signal], Any]) -> Floats | None:
    """A few numbers about the prepared signal; None if it has a fault, which its fit will name."""
    cache = default_cache()
    key = make_key(job.signal_key, what) if cache.enabled else ""
    if (record := cache.get(key)) is not None:
        return record["values"]
    with suppress(KoopscopeError):
        values = np.array(function(job.signal(cache)))
        cache.put(key, {"values": values}, persist=False)
        return values
    return None


def _has_valid_values(system: System) -> bool:
    try:
        check_values(system)
    except DataError:
        return False
    return True


def _frame_that_fits(jobs: Sequence[Job], settings: Settings, name: str) -> int:
    """The window, or number of delays, shortened if most systems are too short for it."""
    embedding = Embedding.from_settings(settings)
    job = sorted(jobs, key=lambda job: max(job.lengths))[len(jobs) // 2]
    step = job.step * settings["downsample"] / job.settings["downsample"]
    lengths = prepared_lengths(job.system._lengths, step)
    fits = max(lengths) >= embedding.span + 2 * embedding.hop
    windows = _WINDOWS_A_TRIAL if settings["basis"] == "predictive" else 2
    if fits and (windows == 2 or max(lengths) >= windows * embedding.span):
        return embedding.taps
    typical = sorted(lengths)[len(lengths) // 2]
    taps = min(embedding.taps, int(typical / windows) // embedding.interval)
    taps = max(least_window(settings), taps)
    pairs = Embedding.from_settings({**settings, name: taps}).count_pairs(lengths)
    return taps if fits or pairs >= _ENOUGH_PAIRS else embedding.taps


def _refuse_unmatched(
    planned: list[Job | KoopscopeError], settings: Settings
) -> list[Job | KoopscopeError]:
    """For a method that needs equal shapes, refuse the systems that lack the commonest."""
    describe = METHODS[settings["method"]].must_match
    jobs = {index: job for index, job in enumerate(planned) if isinstance(job, Job)}
    if describe is None or not jobs:
        return planned
    shapes = {index: describe(job.lengths, job.channels) for index, job in jobs.items()}
    common = Counter(shapes.values()).most_common(1)[0][0]
    return [
        job
        if shapes.get(index, common) == common
        else DataError(
            f"{settings['method']} needs matched systems, but this one has {shapes[index]} and "
            f"others have {common}. Cut them to one shape, or use a spectral method."
        )
        for index, job in enumerate(planned)
    ]
