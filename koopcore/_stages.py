"""Takes one system through its stages: check, prepare and summarise, with caching."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property, partial
from typing import Any

import numpy as np

from koopcore._embed import Embedding
from koopcore._errors import DataError, KoopscopeError
from koopcore._fit import directions, plan_fit
from koopcore._mend import unpadded
from koopcore._methods import METHODS, defaults
from koopcore._prepare import Signal, check_values, decimation, prepare, prepared_lengths
from koopcore._runtime._cache import Cache, make_key
from koopcore._runtime._parallel import Runner, run_here
from koopcore._runtime._resources import require_memory
from koopcore._settings import SETTINGS
from koopcore._spectrum import Spectrum, select
from koopcore._system import System
from koopcore._types import Record, Settings


@dataclass(frozen=True)
class Job:
    """One system with its settings, to be decimated by `step`."""

    system: System
    settings: Settings
    step: Fraction
    padding: int = 0
    """The steps that were left out of the system as padding."""

    @classmethod
    def at_rate(cls, system: System, settings: Settings, rate: float | None) -> "Job":
        own = unpadded(system) if settings["padding"] == "drop" else system
        padding = len(system._samples) - len(own._samples)
        return cls(own, settings, decimation(system, settings, rate), padding)

    @cached_property
    def lengths(self) -> tuple[int, ...]:
        return prepared_lengths(self.system._lengths, self.step)

    @property
    def channels(self) -> int:
        return min(len(self.system.channels), self.settings["pca"] or len(self.system.channels))

    @property
    def channel_names(self) -> tuple[str, ...]:
        if self.channels == len(self.system.channels):
            return self.system.channels
        return tuple(f"PC {i}" for i in range(1, min(self.channels, sum(self.lengths)) + 1))

    @property
    def rate(self) -> float | None:
        return self.system.rate / self.step if self.system.rate else None

    @property
    def long_enough(self) -> bool:
        if not METHODS[self.settings["method"]].spectral:
            return max(self.lengths) >= 2
        return Embedding.from_settings(self.settings).count_pairs(self.lengths) >= 2

    @property
    def summary_size(self) -> int:
        """About how many numbers the summary holds."""
        if METHODS[self.settings["method"]].spectral:
            features = self.channels * Embedding.from_settings(self.settings).width
            return min(directions(self.settings) or features, features, sum(self.lengths) // 2) ** 2
        return int(self.settings.get("segment", 3 * self.channels * sum(self.lengths)))

    @cached_property
    def signal_key(self) -> str:
        system = self.system
        labels = (system.rate, system.conditions, system.channels)
        return make_key(system._digest, labels, self.step, self._of_stages("prepare"))

    @cached_property
    def summary_key(self) -> str:
        """Leaves out all that the summary does not depend on, so that more of it is reused."""
        method = METHODS[self.settings["method"]]
        if not method.spectral:
            return make_key(self.signal_key, method.summarise.__name__, self._of_stages("power"))
        embedding = Embedding.from_settings(self.settings)
        return make_key(
            self.signal_key, embedding, directions(self.settings), self._of_stages("fit")
        )

    def check(self, at_once: int) -> None:
        """Refuse the job, before any work, if it is bound to fail."""
        check_values(self.system)
        if max(self.lengths) < 2:
            resampled = " after resampling" if self.step != 1 else ""
            raise DataError(
                f"Its longest trial has {max(self.lengths)} steps{resampled}, which is too short. "
                "Check that time is the first axis and that the sampling rates are right."
            )
        needed = 8 * self.system._samples.size * 2
        if METHODS[self.settings["method"]].spectral:
            needed += plan_fit(self.lengths, self.channels, self.settings)
        remedy = "Lower the window, delays, rank or jobs, or reduce the channels with pca."
        require_memory(needed * at_once, "The fit", remedy)

    def signal(self, cache: Cache) -> Signal:
        """The prepared signal. It is cached only if it took work, and never on disk."""
        usual = defaults(self.settings["method"])
        plain = self.step == 1 and all(v == usual[n] for n, v in self._of_stages("prepare"))
        if plain or not cache.enabled:
            return prepare(self.system, self.settings, self.step)
        if (record := cache.get(self.signal_key)) is None:
            signal = prepare(self.system, self.settings, self.step)
            record = {"values": signal.values, "notes": np.array(signal.notes, dtype=np.str_)}
            cache.put(self.signal_key, record, persist=False)
        notes = tuple(record["notes"].tolist())
        return Signal(record["values"], self.lengths, self.rate, notes, self.step != 1)

    def summarise(self, cache: Cache) -> Record | KoopscopeError:
        """An error is returned, not raised, so that it does not stop the other systems."""
        try:
            return METHODS[self.settings["method"]].summarise(self.signal(cache), self.settings)
        except KoopscopeError as error:
            return error

    def spectrum(self, cache: Cache, notes: Sequence[str] = ()) -> Spectrum:
        [(_, record)] = summarise_all([self], cache)
        if isinstance(record, KoopscopeError):
            raise record
        return select(self.system.name, record, self.rate, self.settings, notes)

    def _of_stages(self, *stages: str) -> list[tuple[str, Any]]:
        names = [name for name in SETTINGS if SETTINGS[name].stage in stages]
        return [(name, self.settings[name]) for name in names if name in self.settings]


def summarise_all(
    jobs: Sequence[Job], cache: Cache, run: Runner = run_here
) -> Iterator[tuple[int, Record | KoopscopeError]]:
    """(index, summary) as each is found in the cache or computed. Equal jobs are run once."""
    waiting: dict[str, list[int]] = {}
    for index, job in enumerate(jobs):
        key = job.summary_key if cache.enabled else str(index)
        if (record := cache.get(key)) is not None:
            yield index, record
        else:
            waiting.setdefault(key, []).append(index)
    tasks = ((key, partial(jobs[same[0]].summarise, cache)) for key, same in waiting.items())
    for key, result in run(tasks):
        if isinstance(result, dict):
            # Other summaries are quick to make, and some are copies of the user's data.
            cache.put(key, result, persist=METHODS[jobs[0].settings["method"]].spectral)
        yield from ((index, result) for index in waiting[key])
