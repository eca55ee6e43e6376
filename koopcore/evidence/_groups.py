"""Do labelled groups differ? PERMANOVA, with a dispersion check and pairwise contrasts."""

import itertools
import math
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from koopcore._comparison import Comparison
from koopcore._errors import DataError, Notice, listed
from koopcore._result import Result, Table, columns
from koopcore._settings import Setting, table
from koopcore.evidence import _permanova as permanova, _words as words
from koopcore.evidence._design import Design
from koopcore.evidence._matching import Fair
from koopcore.evidence._words import ALPHA, p_text, percent, too_few
from koopcore.typing import Entry, Floats, Progress

MOST_CONTRASTED = 20
"""Groups. More have too many pairs to read."""

# fmt: off
SHUFFLING = table(
    Setting("permutations", "Shuffles", int, 999,
            "Random relabellings. The p-value cannot fall below 1 / (shuffles + 1).",
            low=19, high=1_000_000),
    Setting("seed", "Seed", int, 0, "The same seed gives the same result.", low=0, high=2**32),
)
INDEPENDENT = Setting(
    "independent", "A subject's recordings of one group are independent", bool, False,
    "Not if they are clips of one session: a change of session would pass for a change of group.")
# fmt: on


@dataclass(frozen=True)
class Contrast:
    """The test of two of the groups. `adjusted_p` is corrected for the number of pairs."""

    first: Hashable
    second: Hashable
    statistic: float
    effect_size: float
    p_value: float
    adjusted_p: float
    smallest_p: float


@dataclass(frozen=True)
class Dispersion:
    """Whether some groups vary more than others. `spreads` are mean distances to the centre."""

    statistic: float
    p_value: float
    smallest_p: float
    spreads: dict[Hashable, float]

    @property
    def sentence(self) -> str:
        if self.smallest_p > ALPHA:
            return (
                "There are too few samples to check whether some groups vary more than others: "
                f"the smallest possible p is {p_text(self.smallest_p)}."
            )
        if self.p_value > ALPHA:
            return (
                "The check found no clear sign that some groups vary more than others "
                f"(p = {p_text(self.p_value)}), though it can miss a modest difference."
            )
        least, *_, most = sorted(self.spreads, key=self.spreads.__getitem__)
        return (
            f"Some groups vary more than others (p = {p_text(self.p_value)}; {most} the most, "
            f"{least} the least), so a difference between the groups may lie in their spread as "
            "well as, or instead of, their typical dynamics."
        )


@dataclass(frozen=True, eq=False)
class GroupTest(Result):
    """The result of `group_test`.

    Attributes:
        p_value: The share of fair relabellings that separate the groups at least as well.
        effect_size: R², the share of the summed squared distances that lies between groups.
        statistic: The pseudo-F of Anderson (2001).
        smallest_p: No data with these labels could have given a lower p-value.
        design: independent, between subjects, within subjects, mixed or one subject.
        permutations: The number of other labellings that were tried.
        exact: Whether those are all there are.
        warnings: What was left out or assumed, and whether the samples are too few.
    """

    p_value: float
    effect_size: float
    statistic: float
    smallest_p: float
    design: str
    permutations: int
    exact: bool
    warnings: tuple[Notice, ...]
    null: Floats = field(repr=False)
    """R² under the other labellings."""
    _distances: Floats = field(repr=False)
    labelling: Design = field(repr=False)
    _shuffling: tuple[int, int] = field(repr=False)
    matched: tuple[str, ...] = field(default=(), repr=False)
    """The properties in which the recordings were made alike."""
    _searched: float = field(default=0.0, repr=False)
    """If the settings were tuned on these labels, the p that allows for that."""

    def after_search(self, p_value: float) -> "GroupTest":
        """No pair of groups, and no spread, can then be surer than the groups as a whole."""
        p_value = max(p_value, self.p_value)
        return replace(self, p_value=p_value, _searched=p_value)

    @cached_property
    def dispersion(self) -> Dispersion | None:
        """Of the groups with at least three systems; None unless there are two such groups."""
        large = np.flatnonzero(np.bincount(self.labelling.groups) >= 3).tolist()
        if len(large) < 2:
            return None
        design = self.labelling.only(large)
        products, unit = permanova.inner_products(self._distances, design)
        found = permanova.spread(products, design, *self._shuffling)
        radii = unit * permanova.to_centres(products, design.groups[None], len(large))[0]
        means = np.bincount(design.groups, radii) / np.bincount(design.groups)
        spreads = dict(zip(design.names, means.tolist(), strict=True))
        statistic = permanova.f_ratio(found.observed, design)
        return Dispersion(statistic, max(found.p_value, self._searched), found.smallest_p, spreads)

    @cached_property
    def contrasts(self) -> tuple[Contrast, ...]:
        """Every pair of groups, each shuffled as its own subjects allow."""
        from scipy.stats import false_discovery_control  # slow to import

        count = len(self.labelling.names)
        if count > MOST_CONTRASTED:
            return ()
        designs = [self.labelling.only(pair) for pair in itertools.combinations(range(count), 2)]
        # With fewer shuffles, a pair that alone differs could not survive the correction.
        permutations = max(self._shuffling[0], math.ceil(len(designs) / ALPHA))
        tests = [run(self._distances, d, permutations, self._shuffling[1]) for d in designs]
        tests = [test.after_search(self._searched) for test in tests] if self._searched else tests
        adjusted = false_discovery_control([test.p_value for test in tests]).tolist()
        return tuple(
            Contrast(d.names[0], d.names[1], t.statistic, t.effect_size, t.p_value, q, t.smallest_p)
            for d, t, q in zip(designs, tests, adjusted, strict=True)
        )

    @property
    def sentence(self) -> str:
        if self.smallest_p > ALPHA:
            return too_few(self.labelling, self.smallest_p)
        share = (
            f"{percent(self.effect_size)} of the variation between "
            f"{'matched ' * bool(self.matched)}systems, against "
            f"{percent(float(self.null.mean()))} with shuffled labels "
            f"(p = {p_text(self.p_value)}){words.SEARCHED * bool(self._searched)}"
        )
        if self.p_value <= ALPHA:
            return (
                f"The groups differ by more than chance readily explains: they account for {share}."
            )
        return (
            f"These data do not show that the groups differ, nor that they are alike: the groups "
            f"account for {share}."
        )

    @property
    def contrast_sentence(self) -> str:
        if not self.contrasts:
            return f"Pairs are tested for up to {MOST_CONTRASTED} groups. Merge or leave out some."
        clear = sum(contrast.adjusted_p <= ALPHA for contrast in self.contrasts)
        count = len(self.contrasts)
        least = min(contrast.smallest_p for contrast in self.contrasts)
        if least > ALPHA:
            return (
                "There are too few samples to test any pair of groups: the smallest possible p is "
                f"{p_text(least)}."
            )
        rest = "; the others are undecided, not shown to be alike" if clear < count else ""
        return (
            f"After allowing for the number of tests, {clear} of the {count} pairs of groups "
            f"{'differs' if clear == 1 else 'differ'} by more than chance readily explains{rest}."
        )

    @property
    def title(self) -> str:
        return words.GROUP_TEST + words.SEARCHED * bool(self._searched)

    @property
    def details(self) -> list[str]:
        spread = [self.dispersion.sentence] if self.dispersion else []
        return spread + [self.contrast_sentence] * bool(self._pairs)

    @property
    def table(self) -> Table:
        rows: list[tuple[Entry, ...]] = [
            ("All groups", self.statistic, self.effect_size, self.p_value, None)
        ]
        if spread := self.dispersion:
            rows.append(("Equal spread", spread.statistic, None, spread.p_value, None))
        rows += [
            (f"{c.first} against {c.second}", c.statistic, c.effect_size, c.p_value, c.adjusted_p)
            for c in self._pairs
        ]
        table = columns(("Test", "F", "R²", "p", *["Adjusted p"] * bool(self._pairs)), rows)
        return table | {"F": [None if f == math.inf else f for f in table["F"]]}  # no spread

    @property
    def prose(self) -> str:
        tried = f"all {self.permutations + 1:,}" if self.exact else f"{self.permutations:,} random"
        return (
            f"Groups were compared by PERMANOVA (Anderson 2001) over {tried} relabellings, with R² "
            f"as the effect size. {self.labelling.description}"
            + " Spread was compared by PERMDISP, with centroids (Anderson 2006)."
            * bool(self.dispersion)
            + " Pairwise p-values were adjusted (Benjamini and Hochberg 1995)." * bool(self._pairs)
        )

    @property
    def _pairs(self) -> tuple[Contrast, ...]:
        return self.contrasts if len(self.labelling.names) > 2 else ()


def group_test(
    distances: Any,
    groups: Any = None,
    subjects: Any = None,
    *,
    permutations: int = 999,
    seed: int = 0,
    independent: bool = False,
    progress: Progress | None = None,
) -> GroupTest:
    """Test whether systems of different groups lie further apart than chance would put them.

    Args:
        distances: A square matrix, or a `Comparison`, whose labels serve unless others are given.
            With a `Comparison`, copies count once, and recordings whose length, rate or number of
            channels goes with the groups are matched and compared again.
        groups: A label for each system. A system with None or NaN is left out.
        subjects: Who or what each system was recorded from. Whole subjects are shuffled if each
            is in one group, and labels within a subject if it is in several.
        permutations: Random relabellings. If there are no more than this, or than 5,000, all
            are tried.
        seed: For the random relabellings.
        independent: States that a subject's recordings of one group are not clips of one session,
            so that they are shuffled singly where the subject is in several groups.
        progress: As for `compare`, while matched recordings are compared.

    Raises:
        KoopscopeError: For a matrix that is not of distances, or labels that allow no test.
    """
    shuffling = check_shuffling(permutations, seed)
    comparison = distances if isinstance(distances, Comparison) else None
    if comparison:
        if distances.names != distances.column_names:
            raise DataError("A test needs the distances among one set of systems. Omit `against`.")
        groups = distances.groups if groups is None else groups
        subjects = distances.subjects if subjects is None else subjects
        distances = distances.distances
    groups, subjects = (_in_order(labels, distances) for labels in (groups, subjects))
    matrix = permanova.checked(distances)
    design = Design.read(groups, subjects, len(matrix), INDEPENDENT.check(independent))
    if len(design.names) == len(design.groups):
        raise DataError(
            "Every group has one system, which is too few: the smallest possible p is 1. "
            "Give at least four systems in each of two groups."
        )
    left_out = len(matrix) - len(design.rows)
    text = f"Systems without a group were left out ({left_out:,})."
    notes = [Notice(text, "no-group", numbers={"systems": left_out})] if left_out else []
    if comparison is None:
        return run(matrix, design, *shuffling, notes)
    fair = Fair.of(comparison, design, progress)
    matrix = fair.comparison.distances if fair.matched else matrix
    test = run(matrix, fair.design, *shuffling, [*notes, *fair.notes])
    return replace(test, matched=fair.matched)


def _in_order(labels: Any, distances: Any) -> Any:
    """A pandas series is matched to a table's rows by name, if both have the same names."""
    if hasattr(labels, "reindex") and hasattr(distances, "reindex"):
        names = distances.index
        if names.is_unique and len(labels) == len(names) and set(labels.index) == set(names):
            return labels.reindex(names)
    return labels


def check_shuffling(permutations: int, seed: int) -> tuple[int, int]:
    return SHUFFLING["permutations"].check(permutations), SHUFFLING["seed"].check(seed)


def run(
    distances: Floats, design: Design, permutations: int, seed: int, notes: Sequence[Notice] = ()
) -> GroupTest:
    """The test, on input that has been checked."""
    products, _ = permanova.inner_products(distances, design)
    found = permanova.location(products, design, permutations, seed)
    warnings = []
    if found.smallest_p > ALPHA:
        warnings.append(too_few(design, found.smallest_p))
    warnings += notes
    if 0 < (unknown := int((design.subjects < 0).sum())) < len(design.rows):
        text = f"Systems without a subject ({unknown:,}) each count as a subject."
        warnings.append(Notice(text, "no-subject", numbers={"systems": unknown}))
    if design.kind in ("between subjects", "mixed") and found.smallest_p <= ALPHA:
        sizes = np.bincount(design.labels)
        if lone := [str(design.names[group]) for group in np.flatnonzero(sizes == 1)]:
            text = f"A group with one subject says little about others: {listed(lone)}."
            warnings.append(Notice(text, "lone-subject"))
    return GroupTest(
        p_value=found.p_value,
        effect_size=found.observed,
        statistic=permanova.f_ratio(found.observed, design),
        smallest_p=found.smallest_p,
        design=design.kind,
        permutations=len(found.null),
        exact=design.is_exact(permutations),
        warnings=tuple(warnings),
        null=found.null,
        _distances=distances,
        labelling=design,
        _shuffling=(permutations, seed),
    )
