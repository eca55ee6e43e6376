"""Takes one system through its stages: check, prepare and summarise, with caching."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cached_property, partial
from typing import Any

import numpy as np

from koopcore._embed import Embedding
from koopcore._errors import DataError, KoopscopeError, Notice, pack, unpack
from koopcore._fit import directions, plan_fit
from koopcore._flaws import unstuck
from koopcore._mend import unpadded
from koopcore._methods import METHODS, Method, defaults
from koopcore._prepare import Signal, check_values, decimation, prepare, prepared_lengths
from koopcore._runtime._cache import Cache, make_key
from koopcore._runtime._parallel import Runner, run_here
from koopcore._runtime._resources import require_memory
from koopcore._settings import SETTINGS
from koopcore._spectrum import Spectrum, select
from koopcore._system import DESCRIPTION, System
from koopcore.typing import Record, Settings

_ONLY_NAMES = ("name", "group", "subject", "labels", "events", "starts")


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
        padding = len(system.samples) - len(own.samples)
        own = unstuck(own) if settings["stuck"] == "drop" else own
        return cls(own, settings, decimation(system, settings, rate), padding)

    def under(self, settings: Settings, rate: float | None) -> "Job":
        """The same system at another rate or time scale."""
        return replace(self, settings=settings, step=decimation(self.system, settings, rate))

    @property
    def method(self) -> Method:
        return METHODS[self.settings["method"]]

    @cached_property
    def lengths(self) -> tuple[int, ...]:
        return prepared_lengths(self.system.lengths, self.step)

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
        if not self.method.spectral:
            return max(self.lengths) >= 2
        return Embedding.from_settings(self.settings).count_pairs(self.lengths) >= 2

    @property
    def summary_size(self) -> int:
        """About how many numbers the summary holds."""
        if self.method.spectral:
            features = self.channels * Embedding.from_settings(self.settings).width
            return min(directions(self.settings) or features, features, sum(self.lengths) // 2) ** 2
        if self.method.must_match:
            return 3 * self.channels * sum(self.lengths)
        crossed = 25 * min(self.channels, 64) ** 2 * self.method.by_channel(self.settings)
        return int(self.settings.get("segment", 1000 + 60 * self.channels + crossed))

    @cached_property
    def signal_key(self) -> str:
        """Holds all that the system holds, except what only names it or marks its time."""
        system = self.system
        own = [getattr(system, name) for name in DESCRIPTION if name not in _ONLY_NAMES]
        inputs = system.inputs and system.inputs.digest
        return make_key(system.digest, own, inputs, self.step, self._preparation)

    @cached_property
    def summary_key(self) -> str:
        """Holds every setting that `summarise` is given, and so cannot miss one."""
        name = getattr(self.method.summarise, "__qualname__", self.settings["method"])
        return make_key(self.signal_key, name, self.method.needs(self.settings))

    def check(self, at_once: int) -> None:
        """Refuse the job, before any work, if it is bound to fail."""
        check_values(self.system)
        if (
            self.system.inputs
            and self.method.uses_inputs
            and not np.isfinite(self.system.inputs.samples).all()
        ):
            raise DataError("Its inputs have missing or infinite values. Fill them in.")
        if self.system.iq and not self.method.signed:
            raise DataError(
                f"It is complex, and {self.settings['method']} cannot tell a positive frequency "
                "from a negative one. Use the default method, subspace or spectral-measure."
            )
        if max(self.lengths) < 2:
            resampled = " after resampling" if self.step != 1 else ""
            raise DataError(
                f"Its longest trial has {max(self.lengths)} steps{resampled}, which is too short. "
                "Check that time is the first axis and that the sampling rates are right."
            )
        needed = 8 * self.system.samples.size * 2
        if self.method.spectral:
            needed += plan_fit(self.lengths, self.channels, self.settings)
        remedy = "Lower the window, delays, rank or jobs, or reduce the channels with pca."
        require_memory(needed * at_once, "The fit", remedy)

    def signal(self, cache: Cache) -> Signal:
        """The prepared signal. It is cached only if it took work, and never on disk."""
        steps = self._preparation
        plain = self.step == 1 and steps.items() <= defaults(self.settings["method"]).items()
        if plain or not cache.enabled:
            return prepare(self.system, steps, self.step)
        if (record := cache.get(self.signal_key)) is None:
            signal = prepare(self.system, steps, self.step)
            arrays = {n: own for n, own in vars(signal).items() if isinstance(own, np.ndarray)}
            cache.put(self.signal_key, record := arrays | {"notes": pack(signal.notes)}, False)
        kept: dict[str, Any] = record | {"notes": tuple(unpack(record["notes"]))}
        return Signal(
            **kept,
            lengths=self.lengths,
            rate=self.rate,
            resampled=self.step != 1,
            iq=self.system.iq,
        )

    def prepared(self, cache: Cache) -> System:
        return self.signal(cache).as_system(self.system, self.channel_names)

    def summarise(self, cache: Cache) -> Record | KoopscopeError:
        """An error is returned, not raised, so that it does not stop the other systems."""
        try:
            signal = self.signal(cache)
            record = self.method.summarise(signal, self.method.needs(self.settings))
        except KoopscopeError as error:
            return error
        return record | {"notes": pack([*signal.notes, *unpack(record.get("notes", pack([])))])}

    def spectrum(self, cache: Cache, notes: Sequence[Notice] = ()) -> Spectrum:
        [(_, record)] = summarise_all([self], cache)
        if isinstance(record, KoopscopeError):
            raise record
        return select(self.system.name, record, self.rate, self.settings, notes)

    @cached_property
    def _preparation(self) -> dict[str, Any]:
        return {n: self.settings[n] for n, own in SETTINGS.items() if own.stage == "prepare"}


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
            # What is matched sample by sample is a copy of the user's data.
            cache.put(key, result, persist=not jobs[0].method.must_match)
        yield from ((index, result) for index in waiting[key])
