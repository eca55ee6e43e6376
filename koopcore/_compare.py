"""The two entry points: the spectrum of one system, and the distances between many."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import Executor
from functools import partial
from typing import Any, Literal

import numpy as np

from koopcore._comparison import Comparison
from koopcore._errors import DataError, KoopscopeError, Notice, SettingsError
from koopcore._job import Job, summarise_all
from koopcore._methods import DEFAULT_METHOD, METHODS
from koopcore._plan import plan
from koopcore._runtime._cache import NO_CACHE, Cache, default_cache, make_key
from koopcore._runtime._parallel import Runner, Task, count_jobs, runner
from koopcore._runtime._resources import one_blas_thread, require_memory
from koopcore._spectrum import Spectrum, merged, notes_of, select
from koopcore._system import System, as_system, spelled_alike, unique_names
from koopcore.typing import Floats, Progress, Record, Settings

_Fail = Callable[[KoopscopeError], None]
_NO_SYSTEMS = "There are no systems to compare. Give at least one."


def spectrum(system: Any, method: str = DEFAULT_METHOD, **settings: Any) -> Spectrum:
    """The Koopman modes of one system.

    Args:
        system: A `System`, or anything that `System` accepts as data.
        method: One that fits eigenvalues.
        **settings: window, hop, rank, delays and the others in docs/reference.md.

    Raises:
        KoopscopeError: For bad data or settings, naming the cause and the remedy.
    """
    system = as_system(system)
    try:
        planned = plan([system], settings | {"method": method})
        if not METHODS[method].item:
            known = ", ".join(name for name, entry in METHODS.items() if entry.item)
            raise SettingsError(f"{method} fits no spectrum. Use it in compare, or choose {known}.")
        if not isinstance(job := planned.jobs[0], Job):
            raise job
        return job.spectrum(default_cache(), planned.notices)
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
    scheduler: str | Executor | None = None,
    cache: Cache | bool = True,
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
        scheduler: The address of a Dask scheduler to run on instead, or an `Executor` with `jobs`
            workers.
        cache: A `Cache` to use in place of the usual one, or False to keep nothing.
        **settings: window, hop, rank, delays, p and the others in docs/reference.md.

    Raises:
        KoopscopeError: For bad data or settings, naming the system, the cause and the remedy.
    """
    if on_error not in ("raise", "skip"):
        raise SettingsError(f'on_error is {on_error!r}. Give "raise" or "skip".')
    store = cache if isinstance(cache, Cache) else default_cache() if cache else NO_CACHE
    workers, report = count_jobs(jobs), progress or (lambda stage, done, total: None)
    failures: list[KoopscopeError] = []

    def fail(error: KoopscopeError) -> None:
        if error.choices or on_error == "raise":
            raise error from None
        failures.append(error)

    def require(found: object) -> None:
        if not found and failures:
            raise type(failures[0])(f"No system could be analysed. {failures[0]}")
        if not found:
            raise DataError(_NO_SYSTEMS)

    require(given := by_position(systems, 0, fail))
    split = max(given) + 1
    if against is not None:
        require(others := by_position(against, split, fail))
        given |= others
    planned = plan(
        [*given.values()], settings | {"method": method}, store, min(workers, len(given))
    )
    work = {}
    for (index, system), job in zip(given.items(), planned.jobs, strict=True):
        if isinstance(job, Job):
            work[index] = job
        else:
            fail(job.about(system.name))
    rows = sum(index < split for index in work)
    _require_room(list(work.values()), rows * (rows if against is None else len(work) - rows))

    with runner(workers, scheduler) as run:
        records = _summarise(work, store, run, report, fail)
        top = [index for index in sorted(records) if index < split]
        side = top if against is None else [i for i in sorted(records) if i >= split]
        require(top and side)
        items, spectra = items_of(work, records, planned.settings)
        distances = distance_matrix(top, side, work, items, store, run, report)

    own = merged(
        notice
        for index, record in sorted(records.items())
        for notice in (spectra[index].warnings if spectra else notes_of(record, given[index].name))
    )
    left_out = (Notice(f"Left out {failure}", "left-out") for failure in failures)
    return Comparison(
        distances=distances,
        names=tuple(given[index].name for index in top),
        groups=tuple(given[index].group for index in top),
        subjects=tuple(given[index].subject for index in top),
        indices=tuple(top),
        spectra=tuple(spectra[index] for index in top if index in spectra),
        column_names=tuple(given[index].name for index in side),
        settings=planned.settings,
        warnings=(*planned.notices, *own, *left_out),
        skipped=tuple(map(str, failures)),
        systems=tuple(given[index] for index in top),
    )


def gather(systems: Iterable[Any]) -> list[System]:
    """Systems with unique names and one spelling of each label, as `compare` takes them."""
    if not (found := by_position(systems, 0, None)):
        raise DataError(_NO_SYSTEMS)
    return list(found.values())


def by_position(given: Iterable[Any], first: int, fail: _Fail | None) -> dict[int, System]:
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
            if fail is None:
                raise
            fail(error)
    alike = spelled_alike(list(systems.values()))
    names = unique_names([system.name for system in alike])
    return {
        index: system if system.name == name else system.replace(name=name)
        for index, system, name in zip(systems, alike, names, strict=True)
    }


def _summarise(
    jobs: Mapping[int, Job], cache: Cache, run: Runner, report: Progress, fail: _Fail
) -> dict[int, Record]:
    indices, records = list(jobs), {}
    report("fit", 0, len(jobs))
    for done, (position, result) in enumerate(summarise_all([*jobs.values()], cache, run), 1):
        if isinstance(result, KoopscopeError):
            fail(result.about(jobs[indices[position]].system.name))
        else:
            records[indices[position]] = result
        report("fit", done, len(jobs))
    return records


def distance_matrix(
    top: list[int],
    side: list[int],
    jobs: Mapping[int, Job],
    items: Mapping[int, Any],
    cache: Cache,
    run: Runner,
    report: Progress,
) -> Floats:
    """The matrix, block by block. Finished blocks are cached, so an interrupted run resumes."""
    settings = jobs[top[0]].settings
    symmetric, size = top is side, jobs[top[0]].method.block(settings)
    distances = np.zeros((len(top), len(side)))
    done, total = 0, len(top) * (len(top) - 1) // 2 if symmetric else distances.size

    def place(i: int, j: int, block: Floats) -> None:
        nonlocal done
        distances[i : i + size, j : j + size] = block
        if symmetric:
            distances[j : j + size, i : i + size] += block.T
        done += len(block) * (len(block) - 1) // 2 if symmetric and i == j else block.size
        report("compare", done, total)

    report("compare", 0, total)
    tasks: list[Task] = []
    for i in range(0, len(top), size):
        for j in range(i if symmetric else 0, len(side), size):
            rows, columns = top[i : i + size], side[j : j + size]
            keys = [[jobs[index].summary_key for index in part] for part in (rows, columns)]
            triangle = symmetric and i == j
            key = make_key(keys, triangle, settings)
            if (record := cache.get(key)) is not None:
                place(i, j, record["block"])
            else:
                sides = [[items[index] for index in part] for part in (rows, columns)]
                tasks.append(((i, j, key), partial(_block, sides, keys, triangle, settings)))
    for (i, j, key), block in run(tasks):
        cache.put(key, {"block": block})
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


def items_of(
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
