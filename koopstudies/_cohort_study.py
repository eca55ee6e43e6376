"""The analysis that the studies curriculum and mamba share."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from koopcore import DataError, Setting
from koopcore.simulate import SEED
from koopcore.typing import Entry, Settings
from koopstudies import (
    _benchmarks as shared,
    _cohort_report as report,
    _cohort_statistics as statistics,
)
from koopstudies._benchmarks import LEVEL, TITLES
from koopstudies._cohort_statistics import Contrast, Regression
from koopstudies._cohorts import (
    ARCHITECTURES,
    FROZEN,
    FULL,
    PARTIAL,
    UNFROZEN,
    UNTRAINED,
    has_masters,
    load,
    measure,
)
from koopstudies._outcome import (
    NOT_REPRODUCED,
    REPRODUCED,
    UNDECIDED,
    Claim,
    Exhibit,
    Outcome,
    Table,
    Verdict,
)
from koopstudies._study import Context

TESTED = (UNTRAINED, FROZEN, PARTIAL, UNFROZEN)
ALL = "All"
_SOURCE_TRIALS = 50 * 10_000
_IN_WORDS = {
    UNTRAINED: "untrained",
    FROZEN: "frozen",
    PARTIAL: "partly pretrained",
    UNFROZEN: "unfrozen",
}

# fmt: off
SETTINGS = (
    Setting("seeds", "Seeds", int, None, "Use only this many networks of each group.",
            low=2, high=1000),
    Setting("components", "Principal components", int, 20, "Of each network's states.",
            low=1, high=20),
    shared.DELAYS,
    replace(shared.INTERVAL, default=None,
            help="Steps between delayed copies. By default 6 for 200 steps, in proportion."),
    replace(shared.RANK, default=20),
    *shared.KOOPSTD,
    Setting("recordings", "Recordings", str, None,
            "A folder that koopscope record wrote, in place of the recordings that ship."),
    replace(SEED, help="Seeds the permutation tests."),
)
# fmt: on
FULL_SIZE = {"rank": 50}
QUICK = {"components": 4, "rank": 4}


@dataclass(frozen=True)
class Source:
    """What the source reports for one of the two studies."""

    name: str
    scale: str
    learnt: float
    """The share of networks that reached the criterion."""
    p_values: Mapping[tuple[str, str], Sequence[float | None]]
    """Of the TESTED groups against Full, by architecture (or ALL) and metric."""
    to_master: Mapping[str, float]
    """DSA's medians. Without them, the direction of a difference is not known."""
    accuracy_fits: Mapping[str, tuple[float, float]]
    baselines: Sequence[str] = (FULL,)


class Analysis:
    """Every metric's dissimilarities, tests and regressions on the chosen recordings."""

    def __init__(
        self,
        source: Source,
        wanted: Callable[[Settings], bool],
        settings: Settings,
        context: Context,
    ) -> None:
        folder = Path(settings["recordings"] or context.samples / source.name)
        self.source, self.loaded = source, load(folder, source.name, wanted, settings)
        self.cohorts = list(filter(has_masters, self.loaded))
        if not self.cohorts:
            raise DataError(
                "No configuration has two Master networks that reached the criterion. Use more "
                "seeds, or train for more epochs."
            )
        interval = max(1, 6 * self.cohorts[0].about["steps"] // shared.STEPS)
        self.settings = {**settings, "delay_interval": settings["delay_interval"] or interval}
        self._published_dsa = {"delays": 33, "delay_interval": interval, **FULL_SIZE}
        self.measured = {
            method: [measure(cohort, method, self.settings, context) for cohort in self.cohorts]
            for method in TITLES
        }
        seed = settings["seed"]
        self.tests = {m: statistics.against(own, FULL, seed) for m, own in self.measured.items()}
        self.on_accuracy, self.on_shared_tasks = (
            {m: fit for m, own in self.measured.items() if (fit := regress(own, seed))}
            for regress in (statistics.on_accuracy, statistics.on_shared_tasks)
        )

    def as_published(self, method: str) -> bool:
        """Whether this metric has the source's settings, so that it can refute the source."""
        published = {"components": 20} | (self._published_dsa if method == "dsa" else {})
        return published.items() <= self.settings.items()

    def group_claim(self, statement: str, method: str, groups: Sequence[str]) -> Claim:
        """On the published tests of these groups against Full, taken together."""
        published = dict(zip(TESTED, self.source.p_values[ALL, method], strict=True))
        found = [(group, self.tests[method].get(group)) for group in groups]
        verdicts = [self._judge(method, own, published[group]) or UNDECIDED for group, own in found]
        return Claim(statement, together(verdicts), " ".join(evidence(*item) for item in found))

    def slope_claim(
        self, statement: str, fits: Mapping[str, Regression], methods: Sequence[str], sign: int
    ) -> Claim:
        verdicts, words = [], []
        for method in methods:
            fit = fits.get(method)
            verdicts.append(fit.slopes(sign, self.as_published(method)) if fit else UNDECIDED)
            words.append(
                f"{TITLES[method]}: slope {fit.slope:.2g}, R² {fit.r_squared:.2f}, "
                f"p = {fit.network_p:.2g} by network."
                if fit
                else f"{TITLES[method]}: too few networks."
            )
        return Claim(statement, together(verdicts), " ".join(words))

    def outcome(self, claims: Sequence[Claim]) -> Outcome:
        medians = {method: statistics.medians(own) for method, own in self.measured.items()}
        accuracy = report.regression_parts(
            "Regression on accuracy",
            "Each checkpoint's dissimilarity to a trained Master network, against their "
            "difference in weighted accuracy.",
            "Difference in accuracy",
            self.on_accuracy,
            self.source.accuracy_fits,
        )
        tasks = report.regression_parts(
            "Regression on shared tasks",
            "Pairs of Partial and Full networks, against the share of their pretraining tasks "
            "that both were taught.",
            "Share of tasks in common",
            self.on_shared_tasks,
            {},
        )
        tests = [table for group in self.source.baselines for table in self._tests_table(group)]
        first = self.cohorts[0]
        return Outcome(
            self._sentence(),
            self._scale(),
            [*claims, self._learning_claim()],
            [
                *tests,
                *report.medians_table(medians),
                *accuracy[0],
                *tasks[0],
                *report.networks_table(self.loaded),
            ],
            [
                report.to_master_figure(medians, self.source.to_master),
                report.matrices_figure(medians),
                *accuracy[1],
                *tasks[1],
                *report.course_figures(self.measured),
            ],
            [
                Exhibit(
                    "Networks by curriculum",
                    f"{first.name}: the states at the end of training.",
                    [network.states[-1] for network in first.kept],
                    "dsa",
                    shared.method_settings("dsa", self.settings),
                )
            ],
            self._notes(),
        )

    def _judge(
        self, method: str, found: Contrast | None, published: float | None
    ) -> Verdict | None:
        if found is None or published is None:
            return None
        if published >= LEVEL:
            return found.alike(self.as_published(method))
        return found.differs(self.as_published(method), either_way=not self.source.to_master)

    def _tests_table(self, baseline: str) -> list[Table]:
        present = list(dict.fromkeys(cohort.about["architecture"] for cohort in self.cohorts))
        rows: list[dict[str, Entry]] = []
        for scope in [ALL, *(present if present[1:] else ())]:
            for method, cohorts in self.measured.items():
                own = [c for c in cohorts if scope in (ALL, c.cohort.about["architecture"])]
                theirs = self.source.p_values.get((scope, method), ()) if baseline == FULL else ()
                published = dict(zip(TESTED, theirs, strict=False))
                for group, found in statistics.against(
                    own, baseline, self.settings["seed"]
                ).items():
                    row: dict[str, Entry] = {
                        "Architecture": ARCHITECTURES.get(scope, scope),
                        "Metric": TITLES[method],
                        "Group": group,
                        "Networks": "{} and {}".format(*found.networks),
                        "Difference": found.difference,
                        "± (95%)": found.reach,
                        "p, t-test": found.t_p,
                        "p, permutation": found.permutation_p,
                    }
                    if baseline == FULL:
                        row["Published p"] = published.get(group)
                        row["Verdict"] = self._judge(method, found, published.get(group))
                    rows.append(row)
        caption = (
            f"Each group's mean dissimilarity to Master, less {baseline}'s. The t-test takes pairs "
            "as samples, as the source does, though each network is in many. The permutation test "
            "takes networks. Both are adjusted by Benjamini-Hochberg over a metric's groups."
        )
        return report.from_rows(f"Tests against {baseline}", rows, caption)

    def _sentence(self) -> str:
        if not (tests := self.tests["dsa"]):
            return "Too few networks reached the criterion for any group to be tested against Full."
        clear = [group for group, own in tests.items() if own.permutation_p < LEVEL]
        if not clear:
            return (
                "DSA finds no clear effect of a network's training on how closely it resembles "
                "those taught the whole task."
            )
        sides: dict[str, list[str]] = {}
        for group in clear:
            side = "more" if tests[group].difference > 0 else "less"
            sides.setdefault(side, []).append(_IN_WORDS[group])
        parts = [f"{side} than {' or '.join(own)} ones do" for side, own in sides.items()]
        return (
            "By DSA, fully pretrained networks resemble those taught the whole task "
            f"{', and '.join(parts)}."
        )

    def _scale(self) -> str:
        about, names = self.cohorts[0].about, [cohort.name for cohort in self.cohorts]
        networks = [network for cohort in self.cohorts for network in cohort.trained]
        kept = sum(len(cohort.kept) for cohort in self.cohorts)
        minutes = sum(network.seconds for network in networks) / 60
        which = f"{len(names)} configurations" if names[1:] else f"one configuration ({names[0]})"
        return (
            f"{kept} of {len(networks)} networks in {which}, trained in {minutes:.0f} "
            f"CPU-minutes. Each gives {about['trials']} trials of {about['steps']} steps and "
            f"{self.settings['components']} components. {shared.describe(self.settings)} The "
            f"source has {self.source.scale}, 200 steps, 20 components and rank 50."
        )

    def _learning_claim(self) -> Claim:
        from scipy.stats import binomtest

        trained = [n for cohort in self.loaded for n in cohort.trained if n.group != UNTRAINED]
        learnt = sum(bool(network.states) for network in trained)
        fewer = binomtest(learnt, len(trained), self.source.learnt, "less").pvalue < LEVEL
        budget = min(c.about["epochs"] * c.about["epoch_trials"] for c in self.loaded)
        return Claim(
            f"{self.source.learnt:.0%} of the networks learn the master task to 99% accuracy.",
            shared.verdict(not fewer, budget >= _SOURCE_TRIALS),
            f"{learnt} of {len(trained)} did ({learnt / len(trained):.0%}), within {budget:,} "
            f"trials; the source allows {_SOURCE_TRIALS:,}.",
        )

    def _notes(self) -> list[str]:
        notes = [shared.TUNING]
        if not self.as_published("dsa"):
            notes.append(
                "A contrary result counts as undecided for a metric whose settings differ from "
                "the source's, as DSA's do here. The full size has the source's."
            )
        notes += [
            f"{cohort.name} is left out: fewer than two Master networks reached the criterion."
            for cohort in self.loaded
            if cohort not in self.cohorts
        ]
        said: dict[str, list[str]] = {}
        for method, cohorts in self.measured.items():
            if warned := next((own for own in cohorts if own.warnings), None):
                for warning in warned.warnings:
                    said.setdefault(f"{warned.cohort.name}: {warning}", []).append(TITLES[method])
        return notes + [
            f"{'; '.join(titles)}, {text}" if len(titles) < len(self.measured) else text
            for text, titles in said.items()
        ]


def together(verdicts: Sequence[Verdict]) -> Verdict:
    """A claim of several parts fails with any one of them, and holds only with all."""
    if NOT_REPRODUCED in verdicts:
        return NOT_REPRODUCED
    return UNDECIDED if UNDECIDED in verdicts else REPRODUCED


def evidence(label: str, found: Contrast | None) -> str:
    if found is None:
        return f"{label}: too few networks reached the criterion."
    return (
        f"{label}: {found.difference:+.2g} ± {found.reach:.2g} from {found.baseline:.2g}, "
        f"p = {found.permutation_p:.2g}."
    )
