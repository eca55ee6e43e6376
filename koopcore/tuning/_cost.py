"""About how long a comparison takes. The constants come from timings on one core."""

import math
from collections.abc import Collection, Sequence

from koopcore._embed import Embedding
from koopcore._fit import directions
from koopcore._job import Job
from koopcore._methods import METHODS
from koopcore._runtime._cache import Cache, make_key
from koopcore._system import System
from koopcore.tuning._pool import spread
from koopcore.typing import Settings

_SAMPLE = 5


def seconds(
    sides: Sequence[Sequence[System]],
    settings: Settings,
    rate: float | None,
    cache: Cache,
    planned: set[str],
    triangles: int = 1,
) -> float:
    """To fit one or two lists of systems, and to fill so many triangles of their matrix.

    A few systems stand for all. Fits cost nothing if they are in the cache, or among those that
    earlier work has `planned`, to which these are added.
    """

    def jobs_of(systems: Sequence[System]) -> list[Job]:
        return [job for s in systems if (job := Job.at_rate(s, settings, rate)).long_enough]

    sample = spread(sides[0], _SAMPLE)
    if not (new := (jobs := jobs_of(sample))):
        return 0.0
    count = len(sides[0]) * len(jobs) / len(sample)
    if cache.enabled:
        keys = {job.summary_key: job for job in jobs if job.summary_key not in planned}
        new = [job for key, job in keys.items() if cache.get(key) is None]
        planned.update(keys)
    fit = sum(map(_fit_seconds, new)) / len(jobs)
    pair = sum(map(_pair_seconds, jobs)) / len(jobs) * triangles
    if pair and not new and _pairs_cached(list(map(jobs_of, sides)), cache):
        pair = 0.0
    return count * len(sides) * (2e-4 + fit) + count * (count - 1) / 2 * (3e-7 + pair)


def _fit_seconds(job: Job) -> float:
    reading = 1e-8 * job.system.samples.size * (1 if job.step == 1 else 6)
    if not METHODS[job.settings["method"]].spectral:
        if "horizon" in job.settings:
            return 5e-3 + 2e-5 * min(sum(job.lengths), 40_000) * min(job.channels, 6) / 6
        return 2e-3 + 40 * reading if "sensors" in job.settings else 2e-4 + 2 * reading
    frames, size, count = _shape(job)
    solving = 2e-5 * size + 1.5e-9 * count**3
    return 5e-4 + reading + solving + 1.2e-8 * frames * count * math.sqrt(job.channels)


def _pair_seconds(job: Job) -> float:
    settings = job.settings
    if not METHODS[settings["method"]].spectral:
        return 1e-5 + 4e-9 * job.summary_size
    rank: int = min(settings["rank"], _shape(job)[2])
    if "score" in settings:
        return 1.5e-3 + 9e-5 * rank**2
    return 1.3e-5 * rank if "bandwidth" in settings else 1e-5 + 3.5e-8 * rank**2


def _pairs_cached(sides: Sequence[Sequence[Job]], cache: Cache) -> bool:
    """Whether the matrix's last diagonal block, which `compare` fills last, is in the cache."""
    settings = sides[0][0].settings
    size = METHODS[settings["method"]].block(settings)
    keys = [
        [job.summary_key for job in side[(len(side) - 1) // size * size :]]
        for side in (sides[0], sides[-1])
    ]
    return cache.get(make_key(keys, len(sides) == 1, settings)) is not None


def remaining(costs: Collection[float], cells: int) -> float:
    """For this many `cells`. Those that a search has yet to decide cost as much as the others."""
    paid = [seconds for seconds in costs if seconds]
    return sum(paid) * (1 + (cells - len(costs)) / max(len(paid), 1))


def duration(seconds: float) -> str:
    """In words, and no finer than the estimate is."""
    if seconds < 1:
        return "under a second"
    unit, size = ("s", 1) if seconds < 90 else ("min", 60) if seconds < 5400 else ("hours", 3600)
    return f"about {float(f'{seconds / size:.2g}'):,.0f} {unit}"


def _shape(job: Job) -> tuple[int, int, int]:
    """The frames, the size of the eigenproblem, and the directions that are fitted."""
    embedding = Embedding.from_settings(job.settings)
    frames, features = embedding.count_pairs(job.lengths), job.channels * embedding.width
    count = min(directions(job.settings) or features, features, frames // 2)
    return frames, min(features, 2 * frames, 4000), count
