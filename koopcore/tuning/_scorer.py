"""Scores one set of systems under any settings, through the cache."""

import contextlib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np

from koopcore._compare import compare
from koopcore._comparison import Comparison
from koopcore._errors import DataError, KoopscopeError, Notice, SettingsError, listed
from koopcore._job import Job
from koopcore._methods import METHODS, resolve
from koopcore._plan import plan
from koopcore._prepare import AS_MENDED
from koopcore._runtime._cache import NO_CACHE, Cache, make_key
from koopcore._runtime._parallel import WorkerError
from koopcore._settings import unknown
from koopcore._system import System
from koopcore.evidence import INDEPENDENT, SHUFFLING, Shuffled, distinct, halves, mended
from koopcore.tuning import _cost as cost
from koopcore.tuning._labelled import Labels, Mask
from koopcore.tuning._objectives import OBJECTIVES
from koopcore.tuning._pool import fingerprint, jobs_for, split, spread, usable
from koopcore.tuning._predict import prediction_error
from koopcore.tuning._sample import Sample, subsample
from koopcore.tuning._shuffles import Shuffles
from koopcore.tuning._timescales import autocorrelation_time
from koopcore.typing import Floats, Ints, Progress, Record, Settings

FOLDS, REPEATS = 5, 10
_TIE_BREAK = 1e-7  # how much the silhouette counts where accuracies are equal


@dataclass(frozen=True, eq=False)
class Measure:
    """The scores under one choice of settings."""

    values: Floats
    """For each system. One that was lost has the objective's worst."""
    merits: Floats
    """What is maximised: on all systems, and then on those that each fold leaves."""
    lost: int
    reason: str
    """Why the first of them was lost."""
    effects: Floats
    """The groups' R² under each relabelling, or nothing where there is no test."""

    @classmethod
    def of(cls, record: Record) -> "Measure":
        lost, reason = int(record["lost"]), str(record["reason"]).strip()
        return cls(record["values"], record["merits"], lost, reason, record["effects"])

    @property
    def score(self) -> float:
        return float(self.values.mean())


def default_objective(systems: Sequence[System]) -> str:
    grouped = [system for system in systems if system.group is not None]
    if Labels.of_systems(grouped).scorable:
        return "accuracy"
    return "identifiability" if len(systems) > 2 else "prediction"


def contest_objective(systems: Sequence[System], name: str | None) -> str:
    """One that gives every system a score from distances, which all methods have."""
    if name is None:
        return "accuracy" if default_objective(systems) == "accuracy" else "identifiability"
    if name not in ("accuracy", "silhouette", "identifiability"):
        raise SettingsError(
            f"The objective is {name!r}. Give accuracy, silhouette or identifiability."
        )
    return name


class Scorer:
    """The systems are those that the `start` settings can analyse, and are the same for all cells.

    With `folds`, a labelled objective is also scored without each fold's subjects, and the groups
    are tested.
    """

    def __init__(
        self,
        systems: Sequence[System],
        name: str,
        start: Settings,
        cache: Cache,
        folds: int = 0,
        seed: int = 0,
        jobs: int = 1,
        independent: bool = False,
        repeats: int = REPEATS,
        sample: Sample | None = None,
    ) -> None:
        if not isinstance(name, str) or name not in OBJECTIVES:
            raise unknown("objective", name, OBJECTIVES)
        self.name, self.objective = name, OBJECTIVES[name]
        self.cache, self._jobs, self.data = cache, jobs, fingerprint(systems)
        self.seed, self.independent = SHUFFLING["seed"].check(seed), INDEPENDENT.check(independent)
        systems, self.sample, notes = subsample(systems, sample)
        self.start = dict(start) | plan(systems, start, cache).settings
        self.systems, self.warnings = usable(systems, self.start)
        self.warnings += notes
        if self.objective.needs_groups:
            if loose := [system.name for system in self.systems if system.group is None]:
                text = f"Systems without a group are not scored: {listed(loose)}."
                self.warnings.append(Notice(text, "no-group", loose))
            self.systems = [system for system in self.systems if system.group is not None]
            kept, notes = distinct(self.systems, [system.group for system in self.systems])
            self.systems, self.warnings = [self.systems[i] for i in kept], self.warnings + notes
        self.labels = Labels.of_systems(self.systems)
        self._halved: dict[tuple[str, ...], tuple[list[System], list[System]]] = {}
        self._check()
        tests = self.objective.needs_groups and folds
        self.shuffles = Shuffles(self.systems, self.start, seed, independent) if tests else None
        chooses = self.objective.needs_groups and self.objective.threshold is None
        self.folds: list[Mask] = (
            self.labels.folds(folds, seed, repeats) if chooses and folds else []
        )
        self.repeats = int(sum(fold[0] for fold in self.folds)) or 1
        self._left: dict[bytes, Labels | None] = {}
        mapped = self.start if name in ("agreement", "prediction") else None
        self._key = (name, fingerprint(self.systems), folds, repeats, seed, independent, mapped)

    def chance(self, rows: Mask | slice = slice(None)) -> float | None:
        if self.name == "accuracy":
            return float(self.labels.chance()[rows].mean())
        return 1 / len(self.systems) if self.name == "identifiability" else None

    @property
    def unit(self) -> str:
        """What is held out, and counts as independent."""
        return "subjects" if self.labels.by_subject else "systems"

    @property
    def keywords(self) -> dict[str, Any]:
        """What a public function needs to make this scorer again."""
        return {"objective": self.name, **({"sample": list(self.sample)} if self.sample else {})}

    def key(self, settings: Settings) -> str:
        return make_key(self._key, resolve(*split(settings))[0])

    def compare(self, settings: Settings, progress: Progress | None = None) -> Comparison:
        return self._compare(self.systems, settings, progress)

    def _compare(
        self, systems: list[System], settings: Settings, progress: Progress | None, **more: Any
    ) -> Comparison:
        how = {"on_error": "skip", "progress": progress, "jobs": self._jobs, "cache": self.cache}
        return compare(systems, **{**settings, **how, **more})

    def measure(self, settings: Settings, progress: Progress | None = None) -> Measure:
        """Raises KoopscopeError if these settings are impossible."""
        return Measure.of(self.record(settings, progress))

    def record(self, settings: Settings, progress: Progress | None = None) -> Record:
        key = self.key(settings)
        if (record := self.cache.get(key)) is None:
            record = self._record(settings, progress)
            self.cache.put(key, record)
        return record

    def seconds(self, settings: Settings, planned: set[str]) -> float:
        """The work that is left. `planned` collects the fits that earlier cells will have made."""
        try:
            if self.cache.get(self.key(settings)) is not None:
                return 0.0
            halved = self.name == "identifiability"
            sides = self._halves(settings) if halved else (self.systems,)
        except KoopscopeError:
            return 0.0
        return cost.seconds(
            sides,
            resolve(*split(settings))[0] | (AS_MENDED if halved else {}),
            self.rate,
            # Prediction makes fits of its own, which nothing else shares.
            NO_CACHE if self.name == "prediction" else self.cache,
            planned,
            self.objective.pairs,
        )

    def _check(self) -> None:
        title, method = self.objective.title, self.start["method"]
        if self.objective.needs_groups and not self.labels.scorable:
            raise DataError(
                f"{title} needs two groups, one of them with two systems of different subjects. "
                "Set the groups, or choose an objective without labels."
            )
        if not self.objective.pairs and not METHODS[method].spectral:
            raise SettingsError(
                f"{title} judges fitted modes, and {method} fits none. "
                "Choose another objective or method."
            )
        least = {"identifiability": 2, "agreement": 4}.get(self.name, 1)
        if len(self.systems) < least:
            raise DataError(f"{title} needs at least {least} systems. Add more recordings.")

    def _record(self, settings: Settings, progress: Progress | None) -> Record:
        merits: list[float] = []
        effects = np.zeros(0)
        if self.objective.pairs == 0:
            rows, found, reasons = self._judge_fits(settings, progress)
        elif self.name == "identifiability":
            rows, found, reasons = self._identify(settings, progress)
        else:
            result = self.compare(settings, progress)
            rows, reasons = np.array(result.indices), list(result.skipped)
            if self.name == "agreement":
                found = np.full(len(self.systems), self._agreement(result, progress))
            elif self.name == "group-test":
                effects = self._effects(result, progress)
                assert self.shuffles
                p_value = Shuffled.of(effects, self.shuffles.design).p_value
                found = np.full(len(self.systems), p_value)
            else:
                found, merits = self._against_labels(result.distances, rows, reasons)
                try:
                    effects = self._effects(result, progress)
                except KoopscopeError as error:
                    if isinstance(error, WorkerError):
                        raise
        values = found
        if len(found) < len(self.systems):
            values = np.full(len(self.systems), self.objective.worst)
            values[rows] = found
        return {
            "values": values,
            "merits": np.array(merits or [self.objective.sign * values.mean()]),
            "lost": np.array(len(self.systems) - len(rows)),
            "reason": np.array(reasons[0] if reasons else " "),
            "effects": effects,
        }

    def _against_labels(
        self, distances: Floats, rows: Ints, reasons: Sequence[str]
    ) -> tuple[Floats, list[float]]:
        if not self.labels.only(rows).scorable:
            raise DataError(f"Too few systems are left to score. {reasons[0]}")
        found, merits = [], []
        for held in (np.zeros(len(self.systems), dtype=bool), *self.folds):
            left = np.flatnonzero(~held[rows])
            values = widths = np.zeros(0)
            if (key := rows[left].tobytes()) not in self._left:
                self._left[key] = own if (own := self.labels.only(rows[left])).scorable else None
            if labels := self._left[key]:
                widths = labels.silhouettes(among := distances[left][:, left])
                values = labels.accuracy(among) if self.name == "accuracy" else widths
            count = int((~held).sum())
            lost = self.objective.worst * (count - len(values))
            merits.append(float(values.sum() + lost + _TIE_BREAK * widths.sum()) / count)
            found.append(values)
        return found[0], merits

    def _effects(self, result: Comparison, progress: Progress | None) -> Floats:
        if self.shuffles is None:
            return np.zeros(0)
        if refusal := self.shuffles.refusal:
            raise DataError(refusal)
        again = partial(self._compare, settings=result.settings | AS_MENDED, progress=progress)
        return self.shuffles.effects(result, again)

    def _agreement(self, result: Comparison, progress: Progress | None) -> float:
        from scipy.stats import rankdata  # slow to import

        both = (result, self.compare(self.start, progress))
        shared = np.intersect1d(both[0].indices, both[1].indices)
        upper = np.triu_indices(len(shared), 1)
        places = [np.searchsorted(side.indices, shared) for side in both]
        ranks = [
            rankdata(side.distances[np.ix_(at, at)][upper])
            for side, at in zip(both, places, strict=True)
        ]
        if len(shared) < 4:
            raise DataError("Fewer than four systems are left to compare. Shorten the window.")
        return float(np.corrcoef(ranks)[0, 1]) if all(np.ptp(r) for r in ranks) else 0.0

    def compare_halves(self, settings: Settings, progress: Progress | None) -> Comparison:
        first, second = self._halves(settings)
        try:
            return self._compare(first, {**settings, **AS_MENDED}, progress, against=second)
        except KoopscopeError as error:
            raise type(error)(f"Cut in half: {error}") from None

    def _identify(
        self, settings: Settings, progress: Progress | None
    ) -> tuple[Ints, Floats, list[str]]:
        result = self.compare_halves(settings, progress)
        columns = {name: column for column, name in enumerate(result.column_names)}
        both = [row for row, name in enumerate(result.names) if name in columns]
        reasons = [f"Cut in half: {reason}" for reason in result.skipped]
        if len(both) < 2:
            raise DataError(f"Too few systems are left to score. {reasons[0]}")
        distances = result.distances[np.ix_(both, [columns[result.names[row]] for row in both])]
        nearest = distances == distances.min(axis=1, keepdims=True)
        return np.array(result.indices)[both], nearest.diagonal() / nearest.sum(axis=1), reasons

    def _judge_fits(
        self, settings: Settings, progress: Progress | None
    ) -> tuple[Ints, Floats, list[str]]:
        found, reasons = {}, []
        planned = plan(self.systems, settings, self.cache).jobs
        for index, job in enumerate(planned):
            try:
                if not isinstance(job, Job):
                    raise job
                found[index] = min(self._judge(job), self.objective.worst)
            except KoopscopeError as error:
                reasons.append(str(error.about(self.systems[index].name)))
            if progress:
                progress("fit", index + 1, len(planned))
        if not found:
            raise DataError(f"No system could be analysed. {reasons[0]}")
        return np.array(list(found)), np.array(list(found.values())), reasons

    def _judge(self, job: Job) -> float:
        if self.name == "prediction":
            horizon = max(1, round(self._horizon / job.settings["downsample"]))
            return prediction_error(job.signal(self.cache), job.settings, horizon)
        spectrum = job.spectrum(self.cache)
        return float(spectrum.weights @ spectrum.residuals)

    def _halves(self, settings: Settings) -> tuple[list[System], list[System]]:
        settings = resolve(*split(settings))[0]
        key = tuple(settings[name] for name in AS_MENDED)
        if key not in self._halved:
            pairs = [halves(mended(system, settings)) for system in self.systems]
            self._halved[key] = [first for first, _ in pairs], [second for _, second in pairs]
        return self._halved[key]

    @cached_property
    def rate(self) -> float | None:
        return plan(self.systems, self.start, self.cache).rate

    @cached_property
    def _horizon(self) -> float:
        """The median autocorrelation time before downsampling, up to a tenth of a trial."""
        times = []
        light = self.start | {"method": "power-spectrum"}
        for job in spread(list(jobs_for(self.systems, light).values()), 20):
            with contextlib.suppress(KoopscopeError):
                time = min(autocorrelation_time(job.signal(self.cache)), max(job.lengths) / 10)
                times.append(time * job.settings["downsample"])
        return float(np.median(times or [1.0]))
