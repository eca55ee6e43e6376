"""A reference, summarised once, to which queries are brought one at a time."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from fractions import Fraction
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from koopcore._compare import distance_matrix, items_of
from koopcore._errors import Choice, DataError, KoopscopeError, Notice
from koopcore._job import Job, summarise_all
from koopcore._plan import plan
from koopcore._prepare import SAME_RATE
from koopcore._runtime._cache import NO_CACHE, Cache, default_cache
from koopcore._runtime._parallel import run_here
from koopcore._scale import share_above
from koopcore._system import System
from koopcore.evidence import distinct
from koopcore.monitoring._novelty import Calibration, calibrate
from koopcore.typing import Floats, Progress, Settings

_SHORTER, _LONGER = 0.8, 2.0  # times the reference's lengths, beyond which a query's is matched
_MOST_PIECES = 16
_MOST_LOST = 0.5  # of a typical recording's signal, at a slower query's rate
_MOST_FORGONE = 0.1  # of the accuracy, likewise
_ACCEPT = {"mixed_rates": "accept"}


def _silent(stage: str, done: int, total: int) -> None:
    pass


@dataclass(eq=False)
class View:
    """The reference's recordings at one rate and length, by their position in it."""

    jobs: dict[int, Job]
    items: list[Any]
    labels: list[Any]
    failures: list[KoopscopeError]
    distances: Floats | None = None

    @classmethod
    def of(
        cls, jobs: dict[int, Job], labels: Sequence[Any], cache: Cache, report: Progress = _silent
    ) -> "View":
        indices, records, failures = list(jobs), {}, []
        for done, (n, record) in enumerate(summarise_all([*jobs.values()], cache), 1):
            if isinstance(record, KoopscopeError):
                failures.append(record.about(jobs[indices[n]].system.name))
            else:
                records[indices[n]] = record
            report("fit", done, len(jobs))
        jobs = {index: jobs[index] for index in sorted(records)}
        items = items_of(jobs, records, jobs[min(jobs)].settings)[0] if jobs else {}
        return cls(jobs, [items[i] for i in jobs], [labels[i] for i in jobs], failures)

    @property
    def first(self) -> Job:
        return next(iter(self.jobs.values()))

    def among(self, cache: Cache = NO_CACHE, report: Progress = _silent) -> Floats:
        if self.distances is None:
            rows = list(self.jobs)
            items = dict(zip(rows, self.items, strict=True))
            self.distances = distance_matrix(rows, rows, self.jobs, items, cache, run_here, report)
        return self.distances

    def to(self, job: Job, cache: Cache) -> Floats:
        """One query's distances. A row at a time, so that no other query can touch them."""
        if (own := View.of({0: job}, [None], cache)).failures:
            raise own.failures[0]
        return job.method.between(own.items, self.items, [0], job.settings).ravel()


@dataclass(frozen=True, eq=False)
class Match:
    view: View
    distances: Floats
    """To the recordings of the view."""
    notices: list[Notice]


@dataclass(eq=False)
class Library:
    systems: Sequence[System]
    labels: Sequence[Any]
    whole: View
    rate: float | None
    """That of the recordings, or the lowest."""
    notices: list[Notice]
    views: dict[tuple[float | None, float | None], View] = field(default_factory=dict)
    calibrations: dict[View, Calibration] = field(default_factory=dict)

    @classmethod
    def of(
        cls,
        systems: Sequence[System],
        labels: Sequence[Any],
        given: Settings,
        cache: Cache | None = None,
        report: Progress = _silent,
    ) -> "Library":
        """A recording that cannot be analysed is left out, with a notice."""
        planned = plan(systems, given, cache := cache or default_cache())
        jobs = {n: job for n, job in enumerate(planned.jobs) if isinstance(job, Job)}
        view = View.of(jobs, labels, cache, report)
        refused = zip(planned.jobs, systems, strict=True)
        failures = [j.about(s.name) for j, s in refused if not isinstance(j, Job)] + view.failures
        if question := next((failure for failure in failures if failure.choices), None):
            raise question
        if not view.jobs:
            raise type(failures[0])(f"No reference could be analysed. {failures[0]}")
        left_out = [Notice(f"Left out of the reference: {own}", "left-out") for own in failures]
        rate = planned.rate or next(filter(None, (j.system.rate for j in view.jobs.values())), None)
        return cls(systems, labels, view, rate, [*planned.notices, *left_out])

    @property
    def settings(self) -> dict[str, Any]:
        return dict(self.whole.first.settings)

    def calibration(self, view: View, cache: Cache = NO_CACHE) -> Calibration:
        if view not in self.calibrations:
            rows = list(view.jobs)
            subjects = [self.systems[row].subject for row in rows]
            own = self._originals[rows]
            self.calibrations[view] = calibrate(view.among(cache), view.labels, subjects, own)
        return self.calibrations[view]

    def match(self, query: System, cache: Cache) -> Match:
        """The query meets the reference as it is, or else a slower or shorter copy of it."""
        query, notices = self._with_channels(query)
        query = self._with_rate(query, notices)
        job, slower = self._job(query, self.whole), None
        if job.step < 1:
            slower = query.rate
            job = Job.at_rate(query, self.settings | {"downsample": 1}, None)
        elif query.rate and self.rate and abs(query.rate / self.rate - 1) > SAME_RATE:
            text = f"Resampled to the reference's {self.whole.first.rate:g} Hz."
            notices.append(Notice(text, "resampled"))
        job.check(1)
        size, (short, usual, longest) = _duration(job), self._durations
        shorter = None
        if size < _SHORTER * short:  # on a ladder, so that similar queries share a copy
            shorter = usual * 2 ** (round(3 * math.log2(size / usual)) / 3)
            text = (
                "Shorter than the reference's recordings, and so compared with as much of each, "
                "under a threshold found at that length."
            )
            notices.append(Notice(text, "shorter"))
        if slower:
            notices.append(self._about_slower(slower, cache))
        view = self._view(slower, shorter, cache)
        jobs = [job]
        if size > _LONGER * longest:
            jobs = _pieces(job, usual, self._trial)
            text = (
                "Longer than the reference's recordings, and so cut to their length. A typical "
                "piece stands for the whole; timeline finds a brief change."
            )
            notices.append(Notice(text, "longer"))
        rows, failure = [], None
        for own in jobs:
            try:
                _check(own, view.first)
                rows.append(view.to(own, cache))
            except KoopscopeError as error:
                failure = error
        if failure and not rows:
            raise type(failure)(str(failure).removeprefix(f"{query.name}: "), failure.choices)
        return Match(view, _typical(np.array(rows), view.labels), notices)

    @cached_property
    def _originals(self) -> NDArray[np.bool_]:
        """Which recordings are no copy of an earlier one."""
        rows, own = np.array(list(self.whole.jobs)), np.zeros(len(self.systems), bool)
        own[rows[distinct([self.systems[row] for row in rows], [None] * len(rows))[0]]] = True
        return own

    @cached_property
    def _durations(self) -> list[float]:
        """Of a short, a usual and a long recording."""
        sizes = list(map(_duration, self.whole.jobs.values()))
        return [float(own) for own in np.quantile(sizes, [0.1, 0.5, 0.9], method="nearest")]

    @cached_property
    def _trial(self) -> float:
        jobs = self.whole.jobs.values()
        return float(np.median([max(job.system.lengths) / (job.system.rate or 1) for job in jobs]))

    def _with_channels(self, query: System) -> tuple[System, list[Notice]]:
        """With the reference's channels in their order, if it has them all by name."""
        jobs = self.whole.jobs.values()
        names, own = self.whole.first.system.channels, query.channels
        numbered = names == tuple(str(n) for n in range(1, len(names) + 1))
        shared = all(set(job.system.channels) == set(names) for job in jobs)
        if own != names and shared and len(set(names)) == len(names) and set(names) <= set(own):
            if len(own) == len(names):
                return query.pick(list(map(own.index, names))), []
            if not numbered:
                text = "Channels that the reference lacks were left out."
                return query.pick(list(map(own.index, names))), [Notice(text, "channels")]
        counts = [len(job.system.channels) for job in jobs]
        if min(counts) <= len(own) <= max(counts):
            return query, []
        text = "The number of channels is not the reference's, which alone can raise a flag."
        return query, [Notice(text, "channels")]

    def _with_rate(self, query: System, notices: list[Notice]) -> System:
        if bool(query.rate) == bool(self.rate):
            return query
        if self.rate and self.settings["mixed_rates"] != "accept":
            raise DataError(
                "Its sampling rate is unknown, and the reference has one. Give it, or set "
                "mixed_rates to accept.",
                [Choice(f"Take it to be {self.rate:g} Hz", _ACCEPT)],
            )
        whose = "Without a sampling rate" if self.rate else "The reference has no sampling rate"
        notices.append(Notice(f"{whose}, so compared sample by sample.", "unknown-rate"))
        return query.replace(rate=self.rate)

    def _job(self, query: System, view: View) -> Job:
        """At the rate at which the reference is analysed. A step below 1 cannot reach it."""
        job = Job.at_rate(query, view.first.settings, self.rate)
        if query.rate and self.rate and (ratio := query.rate / self.rate) < 1 - SAME_RATE:
            ratio *= job.settings["downsample"]
            step = Fraction(1 if abs(ratio - 1) < SAME_RATE else ratio).limit_denominator(200)
            job = replace(job, step=step)
        return job

    def _view(self, rate: float | None, duration: float | None, cache: Cache) -> View:
        if rate is None and duration is None:
            return self.whole
        if (rate, duration) not in self.views:
            jobs, failure = {}, None
            for index, job in self.whole.jobs.items():
                job = job.under(self.settings | {"downsample": 1}, rate) if rate else job
                job = _pieces(job, duration, duration)[0] if duration else job
                try:
                    job.check(1)
                    jobs[index] = job
                except KoopscopeError as error:
                    failure = error
            view = View.of(jobs, self.labels, cache)
            if 2 * len(view.jobs) <= len(self.whole.jobs):
                raise DataError(
                    f"It is too {'slow' if rate else 'short'} for this reference, which cannot be "
                    f"analysed like it. {failure or view.failures[0]}"
                )
            self.views[rate, duration] = view
        return self.views[rate, duration]

    def _about_slower(self, rate: float, cache: Cache) -> Notice:
        """Raises a question if the rate is too low to show what the reference holds."""
        view = self._view(rate, None, cache)
        top = 0.5 * rate / (self.whole.first.rate or rate)
        jobs = list(self.whole.jobs.values())
        some = (job.signal(cache) for job in jobs[:: -(-len(jobs) // 16)])
        shares = [share_above(own, top) for own in some]
        lost = float(np.quantile(shares, 0.5, method="lower"))
        fact = f"At {rate:g} Hz, {lost:.0%} of a typical reference's signal is out of reach"
        before, after = (self.calibration(own, cache).accuracy for own in (self.whole, view))
        if before is not None and after is not None:
            fact += f", and the reference labels {after:.0%} of itself rightly, not {before:.0%}"
            fact = fact.removesuffix(f", not {after:.0%}")
        # Where no signal is lost, a fall in accuracy is chance.
        forgone = (before or 0) - (after or 0) > _MOST_FORGONE and max(shares) > 0.01
        too_slow = lost > _MOST_LOST or forgone
        if too_slow and self.settings["mixed_rates"] != "accept":
            raise DataError(
                f"{fact}. Record faster, correct the rate, or set mixed_rates to accept.",
                [Choice(f"Compare below {rate / 2:g} Hz only", _ACCEPT)],
            )
        text = f"Slower than the reference, and so compared with a copy at its own rate. {fact}."
        return Notice(text, "slower", numbers={"rate": rate, "lost": lost})


def _duration(job: Job) -> float:
    return len(job.system.samples) / (job.system.rate or 1.0)


def _pieces(job: Job, duration: float, trial: float) -> list[Job]:
    """Parts that last about `duration`, in trials no longer than `trial`, spread over the whole."""
    system, rate = job.system, job.system.rate or 1.0
    size, wanted = max(round(trial * rate), 1), duration * rate
    cuts = [
        (n, first, min(first + size, length))
        for n, length in enumerate(system.lengths)
        for first in range(0, max(length - size, 0) + 1, size)
    ]
    each = min(
        max(round(wanted / np.mean([stop - first for _, first, stop in cuts])), 1), len(cuts)
    )
    starts = range(0, len(cuts) - each + 1, each)
    chosen = starts[:: -(-len(starts) // _MOST_PIECES)]
    return [replace(job, system=system.cut(cuts[n : n + each])) for n in chosen]


def _check(job: Job, reference: Job) -> None:
    job.check(1)
    describe = job.method.must_match
    if describe is None and job.method.by_channel(job.settings):
        describe = lambda _, channels: f"{channels:,} channels"  # noqa: E731
    if describe:
        own, wanted = (describe(each.lengths, each.channels) for each in (job, reference))
        if own != wanted:
            raise DataError(
                f"{job.settings['method']} needs matched systems, but this one has {own} and the "
                f"reference has {wanted}. Give it that shape, or use another method."
            )


def _typical(rows: Floats, labels: Sequence[Any]) -> Floats:
    """Of the pieces with the commonest nearest label, the one at the middle distance."""
    nearest = [labels[column] for column in rows.argmin(axis=1)]
    common = max(nearest, key=nearest.count)
    rows = rows[[label == common for label in nearest]]
    return np.asarray(rows[np.argsort(rows.min(axis=1))[len(rows) // 2]])
