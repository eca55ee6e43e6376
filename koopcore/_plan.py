"""Settles what a set of systems has in common, its rate and its time scale, and checks each."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from koopcore._embed import Embedding
from koopcore._errors import Choice, DataError, KoopscopeError, Notice, listed
from koopcore._job import Job
from koopcore._methods import least_window, resolve
from koopcore._prepare import SAME_RATE, Signal, check_values, prepared_lengths
from koopcore._runtime._cache import Cache, default_cache, make_key
from koopcore._scale import Scale, choose, share_above
from koopcore._system import System
from koopcore.typing import Floats, Settings

_ENOUGH_PAIRS = 20  # for a shortened default window to be worth fitting
_MUCH_POWER = 0.2
_WINDOWS_A_TRIAL = 2.5  # leaves room for a frame and the one that it predicts


@dataclass(frozen=True)
class Plan:
    settings: dict[str, Any]
    """The method and every setting that applies."""
    jobs: list[Job | KoopscopeError]
    """A checked job for each system, or the reason why there is none."""
    rate: float | None
    """The rate to which faster systems are resampled, if rates differ."""
    notices: list[Notice]


def plan(
    systems: Sequence[System], given: Settings, cache: Cache | None = None, at_once: int = 1
) -> Plan:
    """`given` holds the method. The time scale, where it is not given, is made to suit the data."""
    given, cache = dict(given), cache or default_cache()
    settings, notices = resolve(given.pop("method"), given)
    jobs = [Job.at_rate(system, settings, None) for system in systems]
    if jobs and jobs[0].method.by_channel(settings) and not jobs[0].method.must_match:
        jobs = _in_one_order(jobs)
    if rate := _common_rate(jobs, cache):
        jobs = [job.under(settings, rate) for job in jobs]
    planned = _checked(jobs, rate, at_once)
    if jobs and jobs[0].method.spectral:
        scaled = _time_scale(jobs, _passed(planned), given, cache)
        if scaled != settings:
            notices += _about_scale(settings, scaled)
            settings = scaled
            planned = _checked([job.under(settings, rate) for job in jobs], rate, at_once)
    return Plan(settings, planned, rate, notices + _about_jobs(_passed(planned), rate))


def _in_one_order(jobs: list[Job]) -> list[Job]:
    """Systems that have the first one's channels in another order are put in its order."""
    names, ordered = jobs[0].system.channels, []
    for job in jobs:
        own = job.system.channels
        if own != names and sorted(own) == sorted(set(names)):
            job = replace(job, system=job.system.pick(list(map(own.index, names))))
        ordered.append(job)
    return ordered


def _passed(planned: Iterable[Job | KoopscopeError]) -> list[Job]:
    return [job for job in planned if isinstance(job, Job)]


def _checked(jobs: Sequence[Job], rate: float | None, at_once: int) -> list[Job | KoopscopeError]:
    mixed = len({job.rate is None for job in jobs}) > 1

    def attempt(job: Job) -> Job | KoopscopeError:
        try:
            job.check(at_once)
        except KoopscopeError as error:
            if job.step != job.settings["downsample"] and not job.long_enough:
                return type(error)(f"It was resampled to the lowest rate, {rate:g} Hz. {error}")
            return error
        if rate and job.system.rate and job.system.rate < rate:
            return DataError(
                f"At its rate of {job.system.rate:g} Hz, too little would be left of the other "
                "systems. Correct its rate, or leave it out."
            )
        if mixed and not job.rate and job.settings["mixed_rates"] == "leave-out":
            return DataError("Its sampling rate is unknown, and the others have one. Give it.")
        return job

    return _refuse_unmatched(list(map(attempt, jobs)))


def _about_jobs(jobs: Sequence[Job], rate: float | None) -> list[Notice]:
    """What is done to the systems. Raises a question if only some have a rate."""
    notices = []
    if padded := [job.system.name for job in jobs if job.padding]:
        steps = sum(job.padding for job in jobs)
        text = f"{listed(padded)}: {steps:,} steps of padding were left out."
        undo = Choice("Keep the padding", {"padding": "keep"})
        notices.append(Notice(text, "padding", padded, {"steps": steps}, undo))
    if driven := [
        job.system.name for job in jobs if job.system.inputs and not job.method.uses_inputs
    ]:
        text = f"This method ignores the inputs of {listed(driven)}. They count as dynamics."
        notices.append(
            Notice(text, "inputs", driven, remedy=Choice("Use subspace", {"method": "subspace"}))
        )
    if rate and (fast := [j.system.name for j in jobs if j.step != j.settings["downsample"]]):
        text = (
            f"{len(fast)} of {len(jobs)} systems were resampled to {rate:g} Hz, the lowest rate, "
            "which drops up to 32 samples at each end of a trial."
        )
        notices.append(Notice(text, "resampled", fast, {"rate": rate}))
    if 0 < len(unknown := [job.system.name for job in jobs if job.rate is None]) < len(jobs):
        fact = f"{len(unknown)} of {len(jobs)} systems have no sampling rate ({listed(unknown)})"
        if jobs[0].settings["mixed_rates"] == "ask":
            raise _question(
                f"{fact}, so their time cannot be matched to the others'. Give their rates",
                "Take them to be at the others' lowest rate",
                "Leave them out",
            )
        text = f"{fact}, and are compared sample by sample with the rest."
        notices.append(Notice(text, "unknown-rate", unknown))
    return notices


def _frame_name(settings: Settings) -> str:
    return "delays" if settings["embedding"] == "delays" else "window"


def _time_scale(
    jobs: Sequence[Job], passed: Sequence[Job], given: Mapping[str, Any], cache: Cache
) -> dict[str, Any]:
    """The jobs' settings, with the downsampling and the frame that the data call for."""
    settings = dict(jobs[0].settings)
    name = _frame_name(settings)
    if jobs[0].method.scales and "downsample" not in given:
        found = (_measure(j, "scale", lambda own: Scale.of(own).as_array(), cache) for j in passed)
        if scales := [Scale(*values) for values in found if values is not None]:
            span = Embedding.from_settings(settings).span
            fixed = name in given or span != settings[name]
            settings["downsample"], window = choose(scales, span, fixed)
            settings[name] = settings[name] if fixed else window
    if name not in given:
        settings[name] = _frame_that_fits(jobs, settings, name)
    return settings


def _about_scale(usual: Settings, scaled: Settings) -> list[Notice]:
    name, notices = _frame_name(usual), []
    numbers = {key: scaled[key] for key in ("downsample", name)}
    changes = [f"downsampled by {scaled['downsample']:,}"] * (
        scaled["downsample"] != usual["downsample"]
    ) + [f"read in frames of {scaled[name]} samples"] * (scaled[name] > usual[name])
    if changes:
        text = f"The signals change slowly for their rate, and were {' and '.join(changes)}."
        notices.append(Notice(text, "time-scale", numbers=numbers))
    if scaled[name] < usual[name]:
        text = (
            f"The default {name} of {usual[name]} was lowered to {scaled[name]} to fit the trials."
        )
        notices.append(Notice(text, "short-frame", numbers=numbers))
    return notices


def _common_rate(jobs: Sequence[Job], cache: Cache) -> float | None:
    """The lowest rate, except that one bad or far slower system must not ruin the others."""
    if len({job.system.rate for job in jobs} - {None}) < 2:
        return None
    valid = [job for job in jobs if job.system.rate and _has_valid_values(job.system)]
    usable = [job for job in valid if job.long_enough]
    tried = 0.0
    for rate in sorted({job.system.rate for job in usable if job.system.rate}):
        if rate > 1.1 * tried:
            lost = sum(not job.under(job.settings, rate).long_enough for job in usable)
            if 2 * lost <= len(usable) and _keeps_the_power(usable, rate, cache):
                return rate
            tried = rate if 2 * lost > len(usable) else tried
    return min((job.system.rate for job in valid if job.system.rate), default=None)


def _keeps_the_power(jobs: Sequence[Job], rate: float, cache: Cache) -> bool:
    """Whether resampling to `rate` is harmless or accepted. If neither was said, this asks."""
    choice = jobs[0].settings["mixed_rates"]
    for job in jobs if choice != "accept" else ():
        if (ratio := (job.system.rate or rate) / rate) < 1 + SAME_RATE:
            continue
        share = _measure(job, ratio, partial(share_above, frequency=0.5 / ratio), cache)
        slow = [other.system for other in jobs if other.system.rate == rate]
        # Such as a field potential beside an animal's position: what is fast in it is its point.
        unlike = (
            ratio > 2
            and job.system.kinds
            and set(job.system.kinds).isdisjoint(slow[0].kinds or job.system.kinds)
        )
        if share is None or not (share > _MUCH_POWER or unlike):
            continue
        if choice == "leave-out":
            return False
        raise _question(
            f"The lowest rate is {rate:g} Hz ({listed([s.name for s in slow])}), and resampling "
            f"to it would remove {share:.0%} of the signal in {job.system.name}. Correct the rate "
            "if it is wrong",
            f"Compare all, below {rate / 2 / job.step:g} Hz only",
            "Leave out the systems that are too slow",
        )
    return True


def _question(cause: str, accept: str, leave_out: str) -> DataError:
    labels = {"leave-out": leave_out, "accept": accept}
    choices = [Choice(label, {"mixed_rates": value}) for value, label in labels.items()]
    return DataError(f"{cause}, or set mixed_rates to accept or to leave-out.", choices)


def _measure(
    job: Job, what: object, function: Callable[[Signal], Any], cache: Cache
) -> Floats | None:
    """A few numbers about the prepared signal; None if it has a fault, which its fit will name."""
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
    lengths = prepared_lengths(job.system.lengths, step)
    fits = max(lengths) >= embedding.span + 2 * embedding.hop
    windows = _WINDOWS_A_TRIAL if settings["basis"] == "predictive" else 2
    if fits and (windows == 2 or max(lengths) >= windows * embedding.span):
        return embedding.taps
    typical = sorted(lengths)[len(lengths) // 2]
    taps = min(embedding.taps, int(typical / windows) // embedding.interval)
    taps = max(least_window(settings), taps)
    pairs = Embedding.from_settings({**settings, name: taps}).count_pairs(lengths)
    return taps if fits or pairs >= _ENOUGH_PAIRS else embedding.taps


def _refuse_unmatched(planned: list[Job | KoopscopeError]) -> list[Job | KoopscopeError]:
    """For a method that needs equal shapes, refuse the systems that lack the commonest."""
    jobs = {index: job for index, job in enumerate(planned) if isinstance(job, Job)}
    if (first := next(iter(jobs.values()), None)) is None:
        return planned
    method, describe, remedy = (
        first.settings["method"],
        first.method.must_match,
        "a spectral method",
    )
    if describe is None and first.method.by_channel(first.settings):
        describe, remedy = lambda _, channels: f"{channels:,} channels", "a method for any sensors"
    if describe is None:
        return planned
    shapes = {index: describe(job.lengths, job.channels) for index, job in jobs.items()}
    common = Counter(shapes.values()).most_common(1)[0][0]
    return [
        job
        if shapes.get(index, common) == common
        else DataError(
            f"{method} needs matched systems, but this one has {shapes[index]} and "
            f"others have {common}. Cut them to one shape, or use {remedy}."
        )
        for index, job in enumerate(planned)
    ]
