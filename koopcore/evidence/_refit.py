"""Repeats a comparison on altered copies of its systems."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from koopcore._compare import compare, gather
from koopcore._comparison import Comparison
from koopcore._job import Job
from koopcore._methods import METHODS, Method
from koopcore._plan import plan
from koopcore._prepare import AS_PREPARED
from koopcore._runtime._cache import NO_CACHE
from koopcore._settings import SETTINGS
from koopcore._system import System, as_system
from koopcore.typing import Floats, Progress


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
        given = gather(systems)
        return cls(given, compare(given, method, progress=progress, **settings), progress)

    @property
    def method(self) -> Method:
        return METHODS[self.comparison.settings["method"]]

    def system(self, row: int) -> System:
        return as_system(self.given[self.comparison.indices[row]], self.comparison.names[row])

    def prepared(self, row: int) -> System:
        """Without a rate, so that it is never resampled again."""
        job = self._jobs[self.comparison.indices[row]]
        assert isinstance(job, Job), "it is in the comparison"
        return job.prepared(NO_CACHE).replace(rate=None, name=self.comparison.names[row])

    def among(self, copies: Sequence[System]) -> Floats:
        """The distances among copies of prepared systems."""
        return self._compare(copies, self.progress)

    def between(self, first: System, second: System) -> float:
        return float(self._compare([first, second], None)[0, 1])

    def report(self, stage: str, done: int, total: int) -> None:
        if self.progress:
            self.progress(stage, done, total)

    def _compare(self, copies: Sequence[System], progress: Progress | None) -> Floats:
        settings = dict(self.comparison.settings)
        method = settings.pop("method")
        later = {n: value for n, value in settings.items() if SETTINGS[n].stage != "prepare"}
        # Altered copies are seen once, and would push the user's results out of the cache.
        return compare(
            copies, method, progress=progress, cache=False, **later | AS_PREPARED
        ).distances

    @cached_property
    def _jobs(self) -> Sequence[object]:
        return plan(self.given, self.comparison.settings).jobs
