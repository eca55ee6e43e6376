"""The two entry points: the spectrum of one system, and the distances between many."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any, Literal

import numpy as np

from koopcore._errors import DataError, KoopscopeError, SettingsError, listed
from koopcore._methods import DEFAULT_METHOD, METHODS
from koopcore._plan import plan, settle
from koopcore._runtime._cache import Cache, default_cache, make_key
from koopcore._runtime._parallel import Runner, Task, count_jobs, runner
from koopcore._runtime._resources import one_blas_thread, require_memory
from koopcore._spectrum import Spectrum, select
from koopcore._stages import Job, summarise_all
from koopcore._system import System, as_system, spelled_alike, unique_names
from koopcore._types import Floats, Progress, Record, Settings


@dataclass(frozen=True, eq=False)
class Comparison:
    """Distances between systems.

    Attributes:
        distances: (rows, columns). Without `against` it is symmetric, with a zero diagonal.
        names: The rows' names, made unique.
        groups: Each row's group, or None.
        subjects: Each row's subject, or None.
        indices: Each row's position among the systems that were given.
        spectra: Each row's spectrum; empty for a method that fits none.
        column_names: The names of `against`, or `names` again.
        settings: The method and every setting that applied; `compare(systems, **settings)`
            repeats the comparison.
        warnings: What was lowered, resampled, folded or left out.
        skipped: Under on_error="skip", why each system that is missing here was left out.
    """

    distances: Floats
    names: tuple[str, ...]
    groups: tuple[str | None, ...] = field(repr=False)
    subjects: tuple[str | None, ...] = field(repr=False)
    indices: tuple[int, ...] = field(repr=False)
    spectra: tuple[Spectrum, ...] = field(repr=False)
    column_names: tuple[str, ...] = field(repr=False)
    settings: dict[str, Any]
    warnings: tuple[str, ...]
    skipped: tuple[str, ...]
    _systems: tuple[System, ...] = field(default=(), repr=False)
    """Each row's system, so that a test can find copies and match the recordings."""


def spectrum(system: Any, method: str = DEFAULT_METHOD, **settings: Any) -> Spectrum:
    """The Koopman modes of one system.

    Args:
        system: A `System`, or anything that `System` accepts as data.
        method: koopstd-predictive, koopstd-weighted, koopstd, dsa-wasserstein or dsa.
        **settings: window, hop, rank, delays and the others in docs/reference.md.

    Raises:
        KoopscopeError: For bad data or settings, naming the cause and the remedy.
    """
    system = as_system(system)
    try:
        resolved, notes = settle([system], method, settings)
        if not METHODS[method].spectral:
            known = ", ".join(name for name, entry in METHODS.items() if entry.spectral)
            raise SettingsError(f"{method} fits no spectrum. Use it in compare, or choose {known}.")
        [job], more = plan([system], resolved)
        if not isinstance(job, Job):
            raise job
        return job.spectrum(default_cache(), notes + more)
    except KoopscopeError as error:
        raise error.about(system.name) from None


def compare(
    systems: Iterable[Any],
    method: str = DEFAULT_METHOD,
    *,
    against: Iterable[Any] | None = None,
    on_error: Literal["raise", "skip"] = "raise",
    progress: Progress | None = None,
    jobs: int = 1,
    scheduler: str | None = None,
    **settings: Any,
) -> Comparison:
    """The distances between all pairs of systems.

    Args:
        systems: Each a `System`, or anything that `System` accepts as data.
        method: One of the methods in docs/reference.md.
        against: Other systems, to be the columns of a rectangular matrix.
        on_error: "skip" leaves out a system that cannot be analysed, and says why in the result.
        progress: Called as progress(stage, done, total), with stage "fit" and then "compare".
        jobs: Processes to use; -1 for one a core.
        scheduler: The address of a Dask scheduler to run on instead.
        **settings: window, hop, rank, delays, p and the others in docs/reference.md.

    Raises:
        KoopscopeError: For bad data or settings, naming the system, the cause and the remedy.
    """
    if on_error not in ("raise", "skip"):
        raise SettingsError(f'on_error is {on_error!r}. Give "raise" or "skip".')
    run = Run(default_cache(), on_error == "skip", progress, count_jobs(jobs), scheduler)
    return run.compare(systems, method, settings, against)


def gather(systems: Iterable[Any]) -> list[System]:
    """Systems with unique names, as `compare` takes them."""
    return list(Run(Cache(None, 0)).gather(systems).values())


@dataclass
class Run:
    """How one comparison is carried out, and what has gone wrong in it so far."""

    cache: Cache
    skip: bool = False
    progress: Progress | None = None
    jobs: int = 1
    scheduler: str | None = None
    failures: list[KoopscopeError] = field(default_factory=list)

    def compare(
        self,
        rows: Iterable[Any],
        method: str,
        given: Mapping[str, Any],
        against: Iterable[Any] | None = None,
    ) -> Comparison:
        systems = self.gather(rows)
        split = max(systems) + 1
        if against is not None:
            systems |= self.gather(against, split)
        settings, notes = settle(list(systems.values()), method, given)
        jobs, planning_notes = self._plan(systems, settings)
        columns_wanted = len(jobs) if against is None else sum(index >= split for index in jobs)
        _require_room(list(jobs.values()), sum(index < split for index in jobs) * columns_wanted)

        with runner(self.jobs, self.scheduler) as run:
            records = self._summarise(jobs, run)
            top = [index for index in sorted(records) if index < split]
            side = top if against is None else [i for i in sorted(records) if i >= split]
            if not top or not side:
                raise self._nothing_left()
            items, spectra = _items(jobs, records, settings)
            distances = self._distances(top, side, jobs, items, settings, run)

        notes += planning_notes + _merge_warnings(spectra.values())
        skipped = tuple(map(str, self.failures))
        return Comparison(
            distances=distances,
            names=tuple(systems[index].name for index in top),
            groups=tuple(systems[index].group for index in top),
            subjects=tuple(systems[index].subject for index in top),
            indices=tuple(top),
            spectra=tuple(spectra[index] for index in top if index in spectra),
            column_names=tuple(systems[index].name for index in side),
            settings=settings,
            warnings=(*notes, *(f"Left out {reason}" for reason in skipped)),
            skipped=skipped,
            _systems=tuple(systems[index] for index in top),
        )

    def _fail(self, error: KoopscopeError) -> None:
        if error.choices or not self.skip:
            raise error from None
        self.failures.append(error)

    def _nothing_left(self) -> KoopscopeError:
        if not self.failures:
            return DataError("There are no systems to compare. Give at least one.")
        return type(self.failures[0])(f"No system could be analysed. {self.failures[0]}")

    def _report(self, stage: str, done: int, total: int) -> None:
        if self.progress:
            self.progress(stage, done, total)

    def gather(self, given: Iterable[Any], first: int = 0) -> dict[int, System]:
        """Systems by position, with unique names."""
        one_table = getattr(given, "ndim", 3) < 3 and getattr(given, "dtype", None) != np.dtype("O")
        if one_table or isinstance(given, str | Mapping) or not isinstance(given, Iterable):
            raise DataError(
                f"This takes a list of systems or arrays, not one {type(given).__name__}. "
                "Put the systems in a list; koopcore.load makes one from files."
            )
        systems = {}
        for index, data in enumerate(given, first):
            try:
                systems[index] = as_system(data, f"system {index + 1}")
            except KoopscopeError as error:
                self._fail(error)
        if not systems:
            raise self._nothing_left()
        systems = dict(zip(systems, spelled_alike(list(systems.values())), strict=True))
        names = unique_names([system.name for system in systems.values()])
        return {
            index: system if system.name == name else system.replace(name=name)
            for (index, system), name in zip(systems.items(), names, strict=True)
        }

    def _plan(
        self, systems: dict[int, System], settings: Settings
    ) -> tuple[dict[int, Job], list[str]]:
        planned, notes = plan(list(systems.values()), settings, min(self.jobs, len(systems)))
        jobs = {}
        for (index, system), job in zip(systems.items(), planned, strict=True):
            if isinstance(job, Job):
                jobs[index] = job
            else:
                self._fail(job.about(system.name))
        return jobs, notes

    def _summarise(self, jobs: dict[int, Job], run: Runner) -> dict[int, Record]:
        indices, records = list(jobs), {}
        self._report("fit", 0, len(jobs))
        results = summarise_all(list(jobs.values()), self.cache, run)
        for done, (position, result) in enumerate(results, 1):
            if isinstance(result, KoopscopeError):
                self._fail(result.about(jobs[indices[position]].system.name))
            else:
                records[indices[position]] = result
            self._report("fit", done, len(jobs))
        return records

    def _distances(
        self,
        top: list[int],
        side: list[int],
        jobs: dict[int, Job],
        items: Mapping[int, Any],
        settings: Settings,
        run: Runner,
    ) -> Floats:
        """The matrix, block by block. Finished blocks are cached, so an interrupted run resumes."""
        symmetric, size = top is side, METHODS[settings["method"]].block(settings)
        distances = np.zeros((len(top), len(side)))
        done, total = 0, len(top) * (len(top) - 1) // 2 if symmetric else distances.size

        def place(i: int, j: int, block: Floats) -> None:
            nonlocal done
            distances[i : i + size, j : j + size] = block
            if symmetric:
                distances[j : j + size, i : i + size] += block.T
            done += len(block) * (len(block) - 1) // 2 if symmetric and i == j else block.size
            self._report("compare", done, total)

        self._report("compare", 0, total)
        tasks: list[Task] = []
        for i in range(0, len(top), size):
            for j in range(i if symmetric else 0, len(side), size):
                rows, columns = top[i : i + size], side[j : j + size]
                keys = [[jobs[index].summary_key for index in part] for part in (rows, columns)]
                triangle = symmetric and i == j
                key = make_key(keys, triangle, settings)
                if (record := self.cache.get(key)) is not None:
                    place(i, j, record["block"])
                else:
                    sides = [[items[index] for index in part] for part in (rows, columns)]
                    tasks.append(((i, j, key), partial(_block, sides, keys, triangle, settings)))
        for (i, j, key), block in run(tasks):
            self.cache.put(key, {"block": block})
            place(i, j, block)
        return distances


def _block(
    sides: list[list[Any]], keys: list[list[str]], triangle: bool, settings: Settings
) -> Floats:
    rows, columns = sides
    firsts = range(1, len(rows) + 1) if triangle else [0] * len(rows)
    with one_blas_thread():
        block = METHODS[settings["method"]].between(rows, columns, firsts, settings)
    block[np.array(keys[0])[:, None] == np.array(keys[1])] = 0.0  # a copy is at 0, not round-off
    return block


def _require_room(jobs: Sequence[Job], pairs: int) -> None:
    """Refuse a matrix, with the summaries behind it, that would not fit."""
    numbers = pairs + sum(job.summary_size for job in jobs)
    work = f"Comparing {len(jobs):,} systems"
    require_memory(8 * numbers, work, "Compare fewer at a time, or lower the rank or dictionary.")


def _items(
    jobs: dict[int, Job], records: dict[int, Record], settings: Settings
) -> tuple[Mapping[int, Any], dict[int, Spectrum]]:
    """What the method compares of each system, and the spectra if it has any."""
    item = METHODS[settings["method"]].item
    if item is None:
        return records, {}
    spectra = {
        index: select(jobs[index].system.name, records[index], jobs[index].rate, settings)
        for index in sorted(records)
    }
    return {index: item(found) for index, found in spectra.items()}, spectra


def _merge_warnings(spectra: Iterable[Spectrum]) -> list[str]:
    """One line for each kind of warning, with the systems that it concerns."""
    kinds: dict[tuple[str, str], tuple[list[str], set[int]]] = {}
    for found in spectra:
        for warning in found.warnings:
            # Caps that differ only in where they ended up are given as a range.
            cap = re.fullmatch(r"((?:Rank|Dictionary) [^:]* to )([\d,]+)(:.*)", warning)
            names, ends = kinds.setdefault((cap[1], cap[3]) if cap else (warning, ""), ([], set()))
            names.append(found.name)
            ends.update([int(cap[2].replace(",", ""))] if cap else [])
    lines = []
    for (head, tail), (names, ends) in kinds.items():
        span = (
            f"between {min(ends):,} and {max(ends):,}"
            if len(ends) > 1
            else "".join(map("{:,}".format, ends))
        )
        lines.append(f"{listed(names)}: {head}{span}{tail}")
    return lines
