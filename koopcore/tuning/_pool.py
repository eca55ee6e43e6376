"""The systems that a tuning run works on. Here `settings` always include the method."""

import hashlib
import json
from collections.abc import Sequence
from typing import Any, TypeVar

import numpy as np

from koopcore._errors import KoopscopeError, Notice
from koopcore._job import Job
from koopcore._methods import resolve
from koopcore._plan import plan
from koopcore._system import System
from koopcore.typing import Settings

T = TypeVar("T")
_ANSWERS = ("mixed_rates", "padding")  # what the user has said about the data


def split(settings: Settings) -> tuple[str, dict[str, Any]]:
    """The method, and the other settings."""
    return settings["method"], {name: v for name, v in settings.items() if name != "method"}


def jobs_for(systems: Sequence[System], settings: Settings) -> dict[int, Job]:
    """The jobs, by position, of the systems that pass their checks. Raises if none does."""
    planned = plan(systems, settings).jobs
    jobs = {index: job for index, job in enumerate(planned) if isinstance(job, Job)}
    if not jobs and isinstance(first := planned[0], KoopscopeError):
        raise first.about(systems[0].name)
    return jobs


def usable(systems: Sequence[System], settings: Settings) -> tuple[list[System], list[Notice]]:
    """The systems that pass their checks, and a warning for each of the others.

    Where most fail, the settings are at fault and other cells may do better. Then only the
    systems that no settings could analyse are left out.
    """
    planned = plan(systems, resolve(*split(settings))[0])
    if 2 * sum(isinstance(job, Job) for job in planned.jobs) <= len(systems):
        anything = resolve("power-spectrum", {n: settings[n] for n in _ANSWERS if n in settings})[0]
        jobs_for(systems, anything)
        planned = plan(systems, anything)
    kept = []
    notes = [*planned.notices]
    for system, job in zip(systems, planned.jobs, strict=True):
        if isinstance(job, Job):
            kept.append(system)
        else:
            notes.append(Notice(f"Left out {job.about(system.name)}", "left-out", [system.name]))
    return kept, notes


def fingerprint(systems: Sequence[System]) -> str:
    """Changes with the systems' samples, rates and labels."""
    parts = [(s.digest, s.name, s.rate, s.group, s.subject, s.conditions) for s in systems]
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()[:32]


def spread(items: Sequence[T], most: int) -> list[T]:
    """At most this many, evenly spaced."""
    places = np.linspace(0, len(items) - 1, min(most, len(items)))
    return [items[round(place)] for place in places]
