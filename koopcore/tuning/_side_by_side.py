"""Methods side by side: each tuned on the same budget, and judged on the same held-out subjects."""

import contextlib
import copy
import math
import time
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from koopcore._compare import gather
from koopcore._errors import DataError, KoopscopeError, Notice, SettingsError
from koopcore._methods import DEFAULT_METHOD, METHODS, defaults, resolve
from koopcore._result import Call, Table
from koopcore._runtime._cache import NO_CACHE, Cache, default_cache
from koopcore._runtime._parallel import count_jobs
from koopcore._settings import Setting, unknown
from koopcore._system import System
from koopcore.evidence import ALPHA, p_text
from koopcore.tuning import _axes as axes, _cost as cost
from koopcore.tuning._axes import Axes, Point
from koopcore.tuning._batch import Batch
from koopcore.tuning._contest import BASELINE, described, method_settings
from koopcore.tuning._estimates import INTERVALS, Estimate, tuned, winner
from koopcore.tuning._pool import split
from koopcore.tuning._result import Sweep, held_out_prose
from koopcore.tuning._sample import Sample
from koopcore.tuning._scorer import FOLDS, Measure, Scorer, contest_objective
from koopcore.tuning._sweep import starting
from koopcore.typing import Progress, Record, Settings

SAME_SENSORS = "spectral-measure-same"
_BUDGET = Setting("budget", "Budget", int, 12, "Settings that each method tries.", low=1, high=200)
_SLOW = 10.0  # seconds for one comparison


def compare_methods(
    systems: Iterable[Any],
    methods: Iterable[str] | None = None,
    *,
    budget: int = 12,
    objective: str | None = None,
    seed: int = 0,
    sample: Sample | None = None,
    progress: Progress | None = None,
    jobs: int = 1,
    **settings: Any,
) -> "SideBySide":
    """Tune each method on the same budget, and score all on the same held-out subjects.

    Args:
        systems: Each a `System`, or anything that `System` accepts as data.
        methods: Their names; "spectral-measure-same" is that method with the same sensors. By
            default all, but for any that would be far slower than the rest. Each is tested
            against the power spectrum if that is among them, and else against the first.
        budget: The most settings that each method tries. With 1, none is tuned.
        objective: accuracy, silhouette or identifiability. By default accuracy, with groups.
            Tuning needs groups.
        seed: For the choice of held-out subjects.
        sample: As for `sweep`.
        progress: Called as progress("cells", done, total).
        jobs: Processes to use; -1 for one a core.
        **settings: Those from which all start, and perhaps the `method` that they were made for.

    Raises:
        KoopscopeError: For bad data or settings, or if no method is possible.
    """
    systems, start = gather(systems), starting(settings.pop("method", DEFAULT_METHOD), settings)
    name, cache = contest_objective(systems, objective), default_cache(keep_memory=True)
    scorer = Scorer(systems, name, start, cache, FOLDS, seed, count_jobs(jobs), sample=sample)
    return SideBySide(scorer, start, methods, budget).finish(progress)


def entry_title(name: str) -> str:
    return "Spectral measure, same sensors" if name == SAME_SENSORS else METHODS[name].title


def entries(systems: Sequence[System]) -> list[str]:
    """The methods, and the spectral measure with the same sensors if all have the same several."""
    channels = {frozenset(system.channels) for system in systems}
    return [*METHODS, *[SAME_SENSORS] * (len(channels) == 1 and len(channels.pop()) > 1)]


class SideBySide(Batch):
    """The result of `compare_methods`.

    A point is (method,) for its starting settings, whose record holds the `seconds`, and
    (method, k) for the others. All get a turn in each round, the quickest first; slow ones wait.
    """

    def __init__(
        self,
        scorer: Scorer,
        chosen: Settings,
        methods: Iterable[str] | None = None,
        budget: int = 1,
    ) -> None:
        super().__init__(scorer, [])
        self.budget, self._chosen = _BUDGET.check(budget), dict(chosen)
        if budget > 1 and not scorer.folds:
            raise DataError(
                "Tuned methods are judged on held-out subjects, which needs two groups, one of "
                "them with three subjects, and accuracy or the silhouette. Or give a budget of 1."
            )
        self._uncached = copy.copy(scorer)
        self._uncached.cache = NO_CACHE
        self._starts = starts = method_settings(scorer, chosen)
        starts[SAME_SENSORS] = starts["spectral-measure"] | {"sensors": "same"}
        names = entries(scorer.systems) if methods is None else _checked(methods)
        if SAME_SENSORS in names:
            starts["spectral-measure"] = starts["spectral-measure"] | {"sensors": "any"}
        seconds = {name: self._uncached.seconds(starts[name], set()) for name in names}
        limit = max(_SLOW, 10 * seconds.get(DEFAULT_METHOD, min(seconds.values())))
        slow = [name for name in names if seconds[name] > limit]
        self.left_out = {name: seconds[name] for name in slow if methods is None}
        """About how long one setting of each would take."""
        self.methods = [name for name in names if name not in self.left_out]
        self.reference = BASELINE if BASELINE in self.methods else self.methods[0]
        self._tried = {name: _candidates(scorer, starts[name], budget) for name in self.methods}
        turns = [(name, k) for name, own in self._tried.items() for k in range(len(own))]
        turns.sort(key=lambda t: (t[0] in slow, t[1], t[0] != self.reference, seconds[t[0]]))
        self.points = [(name, k) if k else (name,) for name, k in turns]

    def settings(self, point: Point) -> dict[str, Any]:
        return self._starts[point[0]] | self._tried[point[0]][sum(point[1:])]

    def best(self, method: str) -> dict[str, Any]:
        """The method with the settings that score best on all systems, for `compare`."""
        return resolve(*split(self.settings(winner(self._scored(method)))))[0]

    @property
    def scores(self) -> dict[str, Estimate]:
        """Of the methods that lose the fewest systems, the best first. Tuned ones are held out."""
        whole = {point[0] for point in self.whole}
        found = {n: tuned(self.scorer, self._scored(n)) for n in self.methods if n in whole}
        return dict(sorted(found.items(), key=lambda item: -item[1].score))

    def versus(self, first: str, second: str) -> Estimate:
        """The first's score less the second's, with its `interval` and the paired `p_value`."""
        ours, theirs = (tuned(self.scorer, self._scored(name)) for name in (first, second))
        return ours - theirs

    def as_sweep(self, method: str) -> Sweep:
        """For the history, once this method is applied."""
        start, tried = self._starts[method], self._tried[method]
        own = {p: tuple(tried[sum(p[1:])].values()) for p in self.points if p[0] == method}
        return self._as_sweep(start, list(tried[0]), own)

    @property
    def title(self) -> str:
        return "Methods side by side, tuned" if self.budget > 1 else "Methods side by side"

    @property
    def sentence(self) -> str:
        noun, scores = self.scorer.objective.noun, self.scores
        if not scores:
            return "Does any method beat the plain power spectrum on these data?"
        (best, own), *others = scores.items()
        noun, so_far = "held-out " * (self.budget > 1) + noun, " so far" * bool(self.waiting)
        if not others:
            return f"With “{entry_title(best)}”, the {noun} is {own}."
        level = [name for name in scores if own.score - scores[name].score < 1e-9]
        if self.reference in level:
            return (
                f"No method{so_far} beats “{entry_title(self.reference)}”, whose {noun} is {own}."
            )
        words: str = f"“{entry_title(best)}” has the highest {noun}{so_far}: {own}"
        words += f", level with {len(level) - 1} more." if level[1:] else "."
        if not level[1:] and (second := others[0][0]) != self.reference:
            pairs = len(scores) * len(others) / 2  # these two were picked from all
            clear = (own - scores[second]).p_value * pairs <= ALPHA
            words += (
                f" Its lead over “{entry_title(second)}” is {'' if clear else 'not '}significant."
            )
        if lead := self._leads(scores).get(best):
            words += f" Against “{entry_title(self.reference)}” that is {lead[0]}"
            words += f", p = {p_text(lead[1])}."
        return words

    @property
    def warnings(self) -> list[Notice]:
        """One for each method that fails, loses systems or is left out, and those of all."""
        ranked, notes = {point[0] for point in self.whole}, []
        for name in (name for name in self.methods if name not in ranked and (name,) in self.cells):
            notes.append(Notice(f"{entry_title(name)}: {self.cells[name,].problem}", "lost"))
        for name, seconds in self.left_out.items():
            text = (
                f"“{entry_title(name)}” takes {cost.duration(seconds)} a setting, and is left out"
            )
            notes.append(Notice(f"{text}. Add it to the methods to score it.", "slow-method"))
        return notes + self.scorer.warnings

    @property
    def table(self) -> Table:
        scores, measures = self.scores, self.measures
        names, leads = list(dict.fromkeys([*scores, *self.methods])), self._leads(scores)
        first = [self.records.get((name,)) for name in names]
        return {
            **self._scores("Method", {entry_title(name): scores.get(name) for name in names}),
            f"Against {entry_title(self.reference)}": [
                str(leads[n][0]) if n in leads else "" for n in names
            ],
            "p (Holm)": [leads[name][1] if name in leads else None for name in names],
            "Settings": [
                described(self.best(n) if n in scores else self._starts[n]) for n in names
            ],
            "Tried": [sum(point[0] == name for point in measures) for name in names],
            "Seconds": [record and float(record["seconds"]) for record in first],
        }

    @property
    def prose(self) -> str:
        scorer, words = self.scorer, "Each method was run once on the same prepared data."
        if self.budget > 1:
            grids = [f"{entry_title(n)}: {_ranges(tried)}" for n, tried in self._tried.items()]
            folds = len(scorer.folds) // scorer.repeats
            words = (
                f"Each method was tuned over up to {self.budget} settings, spread evenly over its "
                f"grid without regard to the labels ({'; '.join(grids)}). "
                f"{held_out_prose(scorer.unit, folds, scorer.repeats, scorer.seed)} "
                "All methods had the same folds."
            )
        return (
            f"{words} {INTERVALS.format(unit=scorer.unit)} The tests against "
            f"{entry_title(self.reference)} were adjusted by Holm's method (Holm 1979)."
        )

    @property
    def call(self) -> Call | None:
        own = {"methods": self.methods, "budget": self.budget, "seed": self.scorer.seed}
        return (
            None
            if self.waiting
            else Call("compare_methods", own | self.scorer.keywords | self._chosen)
        )

    def _scored(self, method: str) -> dict[Point, Measure]:
        if method not in self.methods:
            raise unknown("method", method, self.methods)
        if not (found := {p: own for p, own in self.measures.items() if p[0] == method}):
            raise DataError(f"{method} could not be scored. The warnings say why.")
        return found

    def _leads(self, scores: dict[str, Estimate]) -> dict[str, tuple[Estimate, float]]:
        """Each method's difference from the reference, with its p by Holm's method."""
        if (reference := scores.get(self.reference)) is None:
            return {}
        gaps = {name: own - reference for name, own in scores.items() if own is not reference}
        found, p_value = {}, 0.0
        for place, name in enumerate(sorted(gaps, key=lambda name: gaps[name].p_value)):
            p_value = max(p_value, min(1.0, gaps[name].p_value * (len(gaps) - place)))
            found[name] = gaps[name], p_value
        return found

    def _seconds(self, point: Point, planned: set[str]) -> float:
        return (self.scorer if point[1:] else self._uncached).seconds(self.settings(point), planned)

    def _compute(self, point: Point, progress: Progress | None) -> Record:
        settings, paused = self.settings(point), 0.0
        if point[1:]:
            return self.scorer.record(settings, progress)
        warm_up, fresh = copy.copy(self._uncached), copy.copy(self.scorer)
        warm_up.systems, fresh.cache = warm_up.systems[:2], Cache()
        with contextlib.suppress(KoopscopeError):  # or the first method would be timed for imports
            warm_up.compare(settings)

        def report(stage: str, done: int, total: int) -> None:
            nonlocal paused
            if progress:
                before = time.perf_counter()
                progress(stage, done, total)
                paused += time.perf_counter() - before

        start = time.perf_counter()
        (fresh.compare_halves if fresh.name == "identifiability" else fresh.compare)(
            settings, report
        )
        seconds = time.perf_counter() - start - paused
        return fresh.record(settings, progress) | {"seconds": np.array(seconds)}


def _checked(methods: Iterable[str]) -> list[str]:
    names = (
        [methods]
        if isinstance(methods, str)
        else list(methods)
        if isinstance(methods, Iterable)
        else []
    )
    if not names:
        raise SettingsError('Give a list of methods, as in ["koopstd", "power-spectrum"].')
    for name in names:
        if name not in (known := (*METHODS, SAME_SENSORS)):
            raise unknown("method", name, known)
    return list(dict.fromkeys(names))


def _candidates(scorer: Scorer, start: Settings, budget: int) -> list[dict[str, Any]]:
    """The method's own values, and then others that are spread evenly over its usual grid.

    A method with fewer values than the budget may also downsample, so that it has as many tries.
    """
    names = [name for name in axes.default_names(start) if name not in ("sensors", "downsample")]
    grid: Axes = {name: axes.usual_values(name, scorer.systems, start) for name in names}
    values = defaults(start["method"]) | dict(start)
    if not grid or axes.count_cells(grid) < budget:
        grid["downsample"] = [values["downsample"] * factor for factor in (1, 2, 4, 8)]
    points = [tuple(values[name] for name in grid)]
    if budget > 1:
        from scipy.stats.qmc import Halton  # slow to import

        shares = Halton(len(grid), scramble=False).random(8 * budget)[1:]
        for row in shares:
            own = zip(grid.values(), row, strict=True)
            points.append(tuple(tried[math.floor(share * len(tried))] for tried, share in own))
    return [dict(zip(grid, point, strict=True)) for point in list(dict.fromkeys(points))[:budget]]


def _ranges(tried: Sequence[Settings]) -> str:
    words = {name: map(axes.word, axes.ordered(own[name] for own in tried)) for name in tried[0]}
    return axes.joined([f"{name} {'/'.join(own)}" for name, own in words.items()])
