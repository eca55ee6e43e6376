"""Repeats a comparison on altered copies of its systems."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from koopcore._compare import Comparison, Run
from koopcore._methods import METHODS, Method
from koopcore._plan import plan
from koopcore._prepare import AS_PREPARED
from koopcore._runtime._cache import Cache, default_cache
from koopcore._settings import SETTINGS
from koopcore._stages import Job
from koopcore._system import System, as_system
from koopcore._types import Floats, Progress

NO_CACHE = Cache(None, 0)
"""Altered copies are seen once, and would push the user's own results out of the cache."""


@dataclass(frozen=True, eq=False)
class Refit:
    """A comparison, with all the systems that were given to it.

    Copies are cut from the prepared signals. A filter then leaves no new edge at each cut, and
    every copy is at the rate that the whole comparison used.
    """

    given: Sequence[System]
    comparison: Comparison
    progress: Progress | None = None

    @classmethod
    def of(
        cls,
        systems: Iterable[Any],
        method: str,
        settings: Mapping[str, Any],
        progress: Progress | None = None,
    ) -> "Refit":
        run = Run(default_cache(), progress=progress)
        given = list(run.gather(systems).values())
        return cls(given, run.compare(given, method, settings), progress)

    @property
    def method(self) -> Method:
        return METHODS[self.comparison.settings["method"]]

    def system(self, row: int) -> System:
        return as_system(self.given[self.comparison.indices[row]], self.comparison.names[row])

    def prepared(self, row: int) -> System:
        """Without a rate, so that it is never resampled again."""
        job = self._jobs[self.comparison.indices[row]]
        assert isinstance(job, Job), "it is in the comparison"
        trials, labels = job.signal(NO_CACHE).trials, job.system.conditions
        kept = [index for index, trial in enumerate(trials) if trial.size]
        conditions = [labels[index] for index in kept] if labels else None
        name = self.comparison.names[row]
        return System([trials[index].T for index in kept], name=name, conditions=conditions)

    def among(self, copies: Sequence[System]) -> Floats:
        """The distances among copies of prepared systems."""
        return self._compare(Run(NO_CACHE, progress=self.progress), copies)

    def between(self, first: System, second: System) -> float:
        return float(self._compare(Run(NO_CACHE), [first, second])[0, 1])

    def report(self, stage: str, done: int, total: int) -> None:
        if self.progress:
            self.progress(stage, done, total)

    def _compare(self, run: Run, copies: Sequence[System]) -> Floats:
        settings = dict(self.comparison.settings)
        method = settings.pop("method")
        later = {n: value for n, value in settings.items() if SETTINGS[n].stage != "prepare"}
        return run.compare(copies, method, later | AS_PREPARED).distances

    @cached_property
    def _jobs(self) -> Sequence[object]:
        return plan(self.given, self.comparison.settings)[0]
