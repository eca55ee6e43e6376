"""Every embedding with every way of selecting modes."""

import itertools
from collections.abc import Iterable
from typing import Any

import numpy as np

from koopcore._compare import gather
from koopcore._embed import Embedding
from koopcore._errors import KoopscopeError, SettingsError
from koopcore._job import Job
from koopcore._methods import DEFAULT_METHOD, METHODS, defaults, resolve
from koopcore._result import Call, Table
from koopcore._runtime._cache import default_cache
from koopcore._runtime._parallel import count_jobs
from koopcore._settings import SETTINGS
from koopcore.analysis import mds
from koopcore.evidence import ALPHA
from koopcore.tuning import _cost as cost
from koopcore.tuning._axes import Point
from koopcore.tuning._batch import Batch
from koopcore.tuning._estimates import INTERVALS, Estimate
from koopcore.tuning._pool import split, spread
from koopcore.tuning._result import Sweep
from koopcore.tuning._sample import Sample
from koopcore.tuning._scorer import Scorer, contest_objective
from koopcore.tuning._sweep import starting
from koopcore.typing import Progress, Record

EMBEDDINGS = {"delays": "Delays", "stft": "STFT", "wavelet": "Wavelets"}
SELECTIONS = {"truncation": "truncation", "residual": "least residual", "weighted": "weighted"}
MOST_MAPPED = 300
MOST_SPECTRA = 40
_MOST_CHECKED = 2  # rows of distances, on which two cells must agree to be called equal
_MAP_SECONDS = 0.1

_ROTATED = "a rectangular complex STFT is the delay embedding, rotated"
_NO_CHOICE = "no more modes are fitted than are kept, so the residuals have nothing to choose"
_INVERTIBLE = (
    "both keep every direction of the same window, and an invertible map moves no eigenvalue or "
    "residual"
)


def ablation(
    systems: Iterable[Any],
    method: str = DEFAULT_METHOD,
    *,
    part: str = "real",
    basis: str = "variance",
    objective: str | None = None,
    sample: Sample | None = None,
    progress: Progress | None = None,
    jobs: int = 1,
    **settings: Any,
) -> "Grid":
    """Score three embeddings with three ways of selecting modes, each with a 95% interval.

    Args:
        systems: Each a `System`, or anything that `System` accepts as data.
        method: One that fits an operator. The cells share its frame length, rank and preparation.
        part: Of the STFT. With the defaults, four cells are Figure 12 of Zhang et al. (2025).
        basis: The directions that are fitted.
        objective: accuracy, silhouette or identifiability. By default accuracy, with groups.
        sample: As for `sweep`.
        progress: Called as progress("cells", done, total).
        jobs: Processes to use; -1 for one a core.
        **settings: Those that the cells share.

    Raises:
        KoopscopeError: For bad data or settings, or if no cell is possible.
    """
    systems, start = gather(systems), starting(method, settings)
    name, cache = contest_objective(systems, objective), default_cache(keep_memory=True)
    scorer = Scorer(systems, name, start, cache, jobs=count_jobs(jobs), sample=sample)
    return Grid(scorer, part, basis).finish(progress)


def title(point: Point) -> str:
    return f"{EMBEDDINGS[point[0]]}, {SELECTIONS[point[1]]}"


class Grid(Batch):
    """The cells share the frame's span, the rank and all else of the scorer's starting settings.

    A record holds the `coordinates` of the `mapped` systems with their `stress`, and some
    systems' `eigenvalues` with their `weights` and `owners`, and a `sample` of the distances.
    """

    def __init__(self, scorer: Scorer, part: str, basis: str = "variance") -> None:
        super().__init__(scorer, list(itertools.product(EMBEDDINGS, SELECTIONS)))
        start = defaults(scorer.start["method"]) | scorer.start
        if not METHODS[start["method"]].spectral:
            raise SettingsError(
                f"{start['method']} has no embedding to vary. Give one such as {DEFAULT_METHOD}."
            )
        frame = Embedding.from_settings(start)
        self._shared = start | {
            "method": DEFAULT_METHOD,
            "part": SETTINGS["part"].check(part),
            "basis": SETTINGS["basis"].check(basis),
            "window": frame.span,
            "delays": frame.taps,
            "delay_interval": frame.interval,
        }

    def settings(self, point: Point) -> dict[str, Any]:
        named = {("delays", "truncation"): "dsa-wasserstein"}
        if self._shared["part"] == "real":
            named["stft", "residual"] = "koopstd"
        choice = {"embedding": point[0], "selection": point[1]}
        method = named.get(point, "koopstd-weighted") if self._published else DEFAULT_METHOD
        return resolve(method, split(self._shared | choice)[1])[0]

    def as_sweep(self, point: Point) -> Sweep:
        """For the history, once this cell is applied."""
        swept = ("embedding", "selection")
        start = self._shared | {"method": self.settings(point)["method"]}
        start |= {name: self.scorer.start[name] for name in swept}
        return self._as_sweep(start, swept, {own: own for own in self.points})

    def estimate(self, point: Point) -> Estimate | None:
        """The cell's score, with its interval."""
        return (
            Estimate.of(self.scorer, self.records[point]["values"])
            if point in self.records
            else None
        )

    def role(self, point: Point) -> str:
        """What the cell is known as."""
        known = "KoopSTD, weighted" if self._published else "the default method"
        roles = {("stft" if self._rotated else "delays", "weighted"): known}
        if self._shared["part"] == "real" and self._published:
            roles |= {
                ("delays", "truncation"): "DSA's fit; Figure 12",
                ("delays", "residual"): "Figure 12",
                ("stft", "truncation"): "Figure 12",
                ("stft", "residual"): "Algorithm 1; Figure 12",
            }
        return roles.get(point, "") if self._plain or point[1] != "weighted" else ""

    def equal(self, point: Point) -> tuple[Point, str] | None:
        """An earlier cell that this one equals by mathematics, and why.

        Which directions are kept depends on the data, so it is checked on all that was scored.
        """
        embedding, selection = point
        reasons = []
        if embedding == "stft" and self._rotated:
            reasons.append((("delays", selection), _ROTATED))
        if selection == "residual" and self._nothing_to_choose(embedding):
            reasons.append(((embedding, "truncation"), _NO_CHOICE))
        if embedding != "delays" and selection != "weighted":
            reasons.append((("delays", selection), _INVERTIBLE))
        return next((reason for reason in reasons if self._agree(point, reason[0])), None)

    def _agree(self, *points: Point) -> bool:
        if not all(point in self.records for point in points):
            return False
        first, second = (
            np.append(self.records[p]["sample"], self.records[p]["values"].mean()) for p in points
        )
        return first.shape == second.shape and np.allclose(first, second, rtol=0, atol=1e-6)

    @property
    def details(self) -> list[str]:
        """A sentence for each reason why cells are equal."""
        pairs: dict[str, list[str]] = {}
        for point in self.points:
            if found := self.equal(point):
                pairs.setdefault(found[1], []).append(f"“{title(point)}” = “{title(found[0])}”")
        return [f"Equal by mathematics, since {why}: {'; '.join(p)}." for why, p in pairs.items()]

    @property
    def sentence(self) -> str:
        objective, scores = self.scorer.objective, self.whole
        if not scores:
            return "Which matters more here: how the signal is embedded, or how modes are chosen?"
        (best, high), (worst, low) = (list(scores.items())[end] for end in (0, -1))
        if len(scores) == 1:
            return f"With “{title(best)}”, the {objective.noun} is {objective.text(high)}."
        so_far = " so far" if self.waiting else ""
        if objective.text(high) == objective.text(low):
            return f"The {objective.noun} is {objective.text(high)} in every cell{so_far}."
        first, last = (Estimate.of(self.scorer, self.records[p]["values"]) for p in (best, worst))
        # The widest of all pairs' gaps was picked.
        pairs, units = len(scores) * (len(scores) - 1) / 2, len(set(first.units))
        clear = (first - last).p_value * pairs <= ALPHA
        verdict = f"As the widest of many, that gap is {'' if clear else 'not '}significant."
        if 2.0 ** (1 - units) * pairs > ALPHA:
            verdict = f"{units} {self.scorer.unit} are too few to test the widest of so many gaps."
        return (
            f"The {objective.noun} ranges{so_far} from {objective.text(low)} with "
            f"“{title(worst)}” to {objective.text(high)} with “{title(best)}”. {verdict}"
        )

    @property
    def title(self) -> str:
        return "Ablation" if self._published else "Ablation, predictive directions"

    @property
    def table(self) -> Table:
        rows = {title(point): self.estimate(point) for point in self.points}
        lost = [self.cells[p].lost if p in self.measures else None for p in self.points]
        return {**self._scores("Embedding and selection", rows), "Systems lost": lost}

    @property
    def call(self) -> Call | None:
        own = {name: self._shared[name] for name in ("part", "basis")}
        return (
            None
            if self.waiting
            else Call("ablation", self.scorer.start | own | self.scorer.keywords)
        )

    @property
    def prose(self) -> str:
        shared = self._shared
        return (
            f"Delays, the STFT ({shared['part']} part) and Morlet wavelets were each combined with "
            "truncation, selection by residual and weighting, as in and beyond a published "
            f"ablation (Zhang et al. 2025), with frames of {shared['window']:,} samples and rank "
            f'{shared["rank"]:,}, in the directions chosen as "{shared["basis"]}". '
            + INTERVALS.format(unit=self.scorer.unit)
        )

    @property
    def _published(self) -> bool:
        """Whether the directions are those of most variance, as in the papers."""
        return bool(self._shared["basis"] == "variance")

    @property
    def _plain(self) -> bool:
        return bool(self._shared["delay_interval"] == 1)

    @property
    def _rotated(self) -> bool:
        return self._plain and (self._shared["part"], self._shared["taper"]) == (
            "complex",
            "rectangular",
        )

    def _nothing_to_choose(self, embedding: str) -> bool:
        try:
            settings = self.settings((embedding, "residual"))
        except KoopscopeError:
            return False
        frame, rank, dictionary = (
            Embedding.from_settings(settings),
            settings["rank"],
            settings["dictionary"],
        )
        jobs = (Job.at_rate(system, settings, self.scorer.rate) for system in self.scorer.systems)
        limits = (min(j.channels * frame.width, frame.count_pairs(j.lengths) // 2) for j in jobs)
        return all(min(dictionary or most, most) == min(rank, most) for most in limits)

    def _compute(self, point: Point, progress: Progress | None) -> Record:
        settings = self.settings(point)
        record = self.scorer.record(settings, progress)
        result = self.scorer.compare(settings, progress)
        rows, indices = spread(range(len(result.names)), MOST_MAPPED), np.array(result.indices)
        layout = mds(result.distances[np.ix_(rows, rows)])
        shown = spread(range(len(result.names)), MOST_SPECTRA)
        spectra = [result.spectra[row] for row in shown]
        scored = [result]
        if self.scorer.name == "identifiability":
            scored.append(self.scorer.compare_halves(settings, progress))
        return record | {
            "sample": np.concatenate([each.distances[:_MOST_CHECKED].ravel() for each in scored]),
            "mapped": indices[rows],
            "coordinates": layout.coordinates,
            "stress": np.array(layout.stress),
            "eigenvalues": np.concatenate([spectrum.eigenvalues for spectrum in spectra]),
            "weights": np.concatenate([spectrum.weights for spectrum in spectra]),
            "owners": np.repeat(indices[shown], [len(spectrum.weights) for spectrum in spectra]),
        }

    def _seconds(self, point: Point, planned: set[str]) -> float:
        scorer, settings = self.scorer, self.settings(point)
        whole = cost.seconds([scorer.systems], settings, scorer.rate, scorer.cache, planned)
        halves = scorer.seconds(settings, planned) if scorer.name == "identifiability" else 0.0
        return whole and whole + halves + _MAP_SECONDS
