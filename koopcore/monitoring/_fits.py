"""Summarises the windows of a timeline at one time scale, and compares them."""

from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from koopcore._embed import Embedding
from koopcore._errors import DataError, KoopscopeError, Notice, unpack
from koopcore._job import Job
from koopcore._methods import defaults
from koopcore._plan import plan
from koopcore._runtime._cache import NO_CACHE
from koopcore._scale import Scale
from koopcore._spectrum import Spectrum, select
from koopcore.monitoring import _quick as quick
from koopcore.monitoring._windows import Clock, Windows
from koopcore.typing import Floats, Progress, Record, Settings

ALREADY_CUT = {"padding": "keep", "stuck": "keep"}
"""Both are left out before the windows are laid."""

_PROBES = 12  # windows, from which the time scale is read
_PROBE_VALUES = 2**19
_MOST_WORK = 30_000  # windows times (64 + a frame's features): several seconds of fits
_MOST_TRANSPORTED = 400  # windows; several seconds again
_PLACED = ("flat", "clipped")  # notices that name a place, which a window counts from its start
_SHARED = Notice(
    "To save time, all windows were fitted in the directions that best predict the whole "
    "recording, so a brief mode of another shape can be missed. Set exact to fit each on its own.",
    "inexact",
)
_SLICED = Notice(
    "To save time, distances are sliced Wasserstein distances, which are somewhat smaller than "
    "those of exact transport.",
    "inexact",
)


def time_scale(clock: Clock, given: Settings) -> tuple[int, float]:
    """The steps of the frame that the recording calls for, and of its slowest strong cycle."""
    system = clock.system
    size = min(max(system.lengths), max(_PROBE_VALUES // len(system.channels), 256))
    for own in (size, size // 8, size // 64):  # a shorter stretch may avoid what is missing
        with suppress(DataError):
            probes = Windows.of(clock, max(own, 4), max(own, len(system.samples) // 16, 1))
            some = probes.systems(range(0, len(probes), -(-len(probes) // 3)))
            planned = plan(list(some), {**given, **ALREADY_CUT}, NO_CACHE)
            jobs, step = (
                [j for j in planned.jobs if isinstance(j, Job)],
                planned.settings["downsample"],
            )
            slowest = max((Scale.of(j.signal(NO_CACHE)).slowest_strong for j in jobs), default=0.5)
            return Embedding.from_settings(planned.settings).span * step, step / slowest
    return defaults(given["method"])["window"], 0.0


@dataclass(frozen=True, eq=False)
class Fits:
    """The windows that could be summarised, by their position."""

    job: Job
    """That of any one window."""
    records: dict[int, Record]
    spectra: dict[int, Spectrum]
    notices: list[Notice]

    @classmethod
    def of(cls, windows: Windows, given: Settings, exact: bool, report: Progress) -> "Fits":
        probes = windows.systems(range(0, len(windows), -(-len(windows) // _PROBES)))
        planned = plan(list(probes), {**given, **ALREADY_CUT}, NO_CACHE)
        job = next((job for job in planned.jobs if isinstance(job, Job)), planned.jobs[0])
        if not isinstance(job, Job):
            cause = f"A window has {windows.size:,} steps, and cannot be analysed as a trial."
            raise type(job)(f"{cause} {job}", job.choices)
        settings, notices = planned.settings, list(planned.notices)
        found: Iterator[Record | KoopscopeError]
        if not exact and quick.can_share(job) and _work(job, windows) > _MOST_WORK:
            found = quick.shared_fits(windows, settings)
            notices.append(_SHARED)
        else:
            jobs = (Job.at_rate(system, settings, None) for system in windows.systems())
            found = (own.summarise(NO_CACHE) for own in jobs)
        records, spectra, failure = {}, {}, None
        # Without a rate, frequencies are in cycles a sample of the recording, as its times are.
        rate = job.rate or 1 / float(job.step)
        seen: Counter[str] = Counter()
        examples: dict[str, Notice] = {}
        for index, record in enumerate(found):
            report("fit", index + 1, len(windows))
            if isinstance(record, KoopscopeError):
                failure = record
                continue
            notes = unpack(record["notes"])
            if job.method.item:
                spectrum = select("", record, rate, settings)
                spectra[index] = replace(spectrum, shapes=spectrum.shapes[:0].copy())
                record, notes = {}, list(spectrum.warnings)
            records[index] = record
            seen.update({notice.kind for notice in notes})
            examples |= {notice.kind: notice for notice in notes}
        if failure and 2 * len(records) <= len(windows) * bool(failure.choices):
            raise failure  # none is left, or most wait for an answer
        for kind, count in seen.items():
            if 2 * count > len(records) and kind not in _PLACED:
                notices.append(examples[kind].about(job.system.name))
        return cls(job, records, spectra, notices)

    def distances(self, exact: bool, report: Progress) -> tuple[Floats, list[Notice]]:
        method, settings = self.job.method, self.job.settings
        item, count = method.item, len(self.records)
        items: list[Any] = (
            [item(own) for own in self.spectra.values()] if item else [*self.records.values()]
        )
        if "p" in settings and count > _MOST_TRANSPORTED and not exact:
            return quick.sliced(items, settings["p"]), [_SLICED]
        distances, size = np.zeros((count, count)), method.block(settings)
        for first in range(0, count, size):
            rows = items[first : first + size]
            firsts = range(1, len(rows) + 1)
            distances[first : first + size, first:] = method.between(
                rows, items[first:], firsts, settings
            )
            report("compare", first + len(rows), count)
        return distances + distances.T, []


def _work(job: Job, windows: Windows) -> float:
    features = job.channels * Embedding.from_settings(job.settings).width
    return len(windows) * (64 + features) * max(1.0, sum(job.lengths) / 2000)
