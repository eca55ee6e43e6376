"""What the Lorenz and the decision studies share: thinning, streaming, goals and verdicts."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from koopcore import METHODS, Atoms, Comparison, Setting, System, between_spectra
from koopcore.typing import Settings
from koopstudies._metrics import Score, changed
from koopstudies._outcome import NOT_REPRODUCED, REPRODUCED, UNDECIDED, Claim, Table
from koopstudies._study import WEIGHTED, Context

EVERY = 10
"""The table of metrics is measured on every tenth of the paper's samples."""
TOLERANCE = 0.05
"""Silhouettes this close count as the same."""
STRUCTURE = 0.25
"""A lower silhouette is read as no separation."""
WINDOWED = ("koopstd", WEIGHTED, "koopstd-predictive")
"""The methods that can take the paper's window, hop and rank."""

TUNE = Setting(
    "tune",
    "Tune each metric",
    bool,
    True,
    "Offer every metric the same eight settings, and keep its best on a separate draw.",
)


def pilot_seed(settings: Settings) -> int:
    """The draw to tune on: the same for nearly all seeds, and never the one that is scored."""
    return 2**32 if settings["seed"] != 2**32 else 2**32 - 1


def thinned(system: System) -> System:
    return system.with_trials((t[::EVERY] for t in system.trials), rate=(system.rate or 0) / EVERY)


@dataclass
class Stream:
    """A comparison by eigenvalues that keeps no system, and no operator, once it is fitted."""

    method: str
    settings: Settings
    context: Context
    _atoms: list[Atoms] = field(default_factory=list)
    _parts: list[Comparison] = field(default_factory=list)

    def add(self, systems: Sequence[System]) -> None:
        quiet = replace(self.context, progress=lambda stage, done, total: None)
        part = quiet.compare(systems, self.method, self.settings)
        self._atoms += map(Atoms.of, part.spectra)
        self._parts.append(replace(part, spectra=(), systems=()))

    def score(self) -> Score:
        count, first = len(self._atoms), self._parts[0]
        upper = between_spectra(self._atoms, self._atoms, range(1, count + 1), first.settings)
        names, groups, subjects = (
            tuple(label for part in self._parts for label in getattr(part, kind))
            for kind in ("names", "groups", "subjects")
        )
        whole = replace(first, names=names, column_names=names, groups=groups, subjects=subjects)
        return Score.of(replace(whole, distances=upper + upper.T, indices=tuple(range(count))))


def paper_table(scores: Mapping[str, Score], published: Mapping[str, float]) -> Table:
    return Table(
        "At the paper's settings",
        {
            "Metric": [METHODS[method].title for method in scores],
            "Systems": [len(found.comparison.names) for found in scores.values()],
            "Published": [published.get(method) for method in scores],
            "Rooted": [found.rooted for found in scores.values()],
            "Squared": [found.squared for found in scores.values()],
            "Settings": [changed(found.comparison) for found in scores.values()],
        },
        "Every sample, with the paper's window, hop and rank, and no tuning. Subspace and the "
        "spectral measure have none of these settings.",
    )


def goals_table(goals: Mapping[str, tuple[float, Score]]) -> Table:
    return Table(
        "Goals for weighted KoopSTD",
        {
            "Data": list(goals),
            "Goal, rooted": [goal for goal, _ in goals.values()],
            "Rooted": [found.rooted for _, found in goals.values()],
            "Squared": [found.squared for _, found in goals.values()],
            "Met": ["yes" if found.rooted >= goal else "no" for goal, found in goals.values()],
            "Settings": [changed(found.comparison) for _, found in goals.values()],
        },
        f"{METHODS[WEIGHTED].title}, at fixed settings.",
    )


def claim(statement: str, holds: bool, decisive: bool, evidence: str) -> Claim:
    """Only a run that is `decisive`, like the paper's own, counts for or against a statement."""
    if decisive:
        return Claim(statement, REPRODUCED if holds else NOT_REPRODUCED, evidence)
    leaning = "This run agrees" if holds else "This run does not agree"
    return Claim(statement, UNDECIDED, f"{leaning}, but cannot settle it. {evidence}")


def reaches(statement: str, published: float, found: Score, where: str, decisive: bool) -> Claim:
    """The paper's scale is uncertain, so the higher of the two silhouettes counts."""
    holds = max(found.rooted, found.squared) >= published - TOLERANCE
    evidence = f"Algorithm 1 scores {both(found)} {where}."
    return claim(statement, holds, decisive, evidence)


def geometry_fails(statement: str, scores: Mapping[str, Score], decisive: bool) -> Claim:
    found = [scores["cka"], scores["procrustes"]]
    holds = all(score.rooted < STRUCTURE for score in found)
    evidence = f"CKA scores {found[0].rooted:.2f} and Procrustes {found[1].rooted:.2f}."
    return claim(statement, holds, decisive, evidence)


def beats_dsa(scores: Mapping[str, Score], decisive: bool) -> Claim:
    own, dsa = scores["koopstd"], scores["dsa"]
    return claim(
        "KoopSTD separates the classes better than DSA.",
        own.rooted > max(dsa.rooted, STRUCTURE),
        decisive and abs(own.rooted - dsa.rooted) > TOLERANCE,
        f"With the same tuning, Algorithm 1 scores {both(own)} and DSA {both(dsa)}.",
    )


def both(found: Score) -> str:
    return f"{found.rooted:z.2f} ({found.squared:z.2f} squared)"
