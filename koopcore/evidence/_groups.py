"""Do labelled groups differ? PERMANOVA, with a dispersion check and pairwise contrasts."""

import itertools
import math
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from koopcore._errors import DataError, Notice, listed
from koopcore._grouping import Column
from koopcore._result import Call, Result, Table, columns
from koopcore._settings import Setting, table
from koopcore.evidence import _permanova as permanova, _words as words
from koopcore.evidence._design import Design
from koopcore.evidence._model import Effect, checked_model
from koopcore.evidence._parts import Contrast, Dispersion
from koopcore.evidence._words import ALPHA, p_text, percent, too_few
from koopcore.typing import Entry, Floats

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


@dataclass(frozen=True, eq=False)
class GroupTest(Result):
    """The result of `group_test`. With two labels its numbers are the first's; see `terms`.

    Attributes:
        p_value: The share of fair relabellings that separate the groups at least as well.
        effect_size: R², the share of the summed squared distances that lies between groups.
        statistic: The pseudo-F of Anderson (2001).
        smallest_p: No data with these labels could have given a lower p-value.
        design: independent, between subjects, within subjects, mixed or one subject.
        permutations: The number of other labellings that were tried.
        exact: Whether those are all there are.
        warnings: What was left out or assumed, and whether the samples are too few.
        label: The label that was tested, if it has a name.
        covariates: The labels that were allowed for, a second factor among them.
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
    label: str = "group"
    _others: Mapping[str, Column] = field(default_factory=dict, repr=False)
    _later: tuple["GroupTest", ...] = field(default=(), repr=False)
    """Of the second label, and of the interaction."""
    interaction: bool = field(default=False, repr=False)
    """Whether it is that term. `labelling` is then of the label that was shuffled."""
    _named: bool = field(default=False, repr=False)
    """Whether the label is another than the comparison's groups, so that the title must say so."""
    call: Call | None = field(default=None, repr=False)

    @property
    def covariates(self) -> tuple[str, ...]:
        return tuple(self._others)

    @property
    def terms(self) -> dict[str, "GroupTest"]:
        """The test of each label, allowing for the other, and then of such as "drug × time"."""
        return {term.label: term for term in (replace(self, _later=()), *self._later)}

    def after_search(self, p_value: float) -> "GroupTest":
        """No pair of groups, and no spread, can then be surer than the groups as a whole."""
        p_value = max(p_value, self.p_value)
        return replace(self, p_value=p_value, _searched=p_value)

    @cached_property
    def dispersion(self) -> Dispersion | None:
        """Of the groups with at least three systems; None unless there are two such groups.

        None too if other labels were allowed for, since they would still count as spread.
        """
        large = np.flatnonzero(np.bincount(self.labelling.groups) >= 3).tolist()
        if len(large) < 2 or self._others:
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
        if count > MOST_CONTRASTED or self._later or self.interaction:
            return ()
        designs = [self.labelling.only(pair) for pair in itertools.combinations(range(count), 2)]
        # With fewer shuffles, a pair that alone differs could not survive the correction.
        permutations = max(self._shuffling[0], math.ceil(len(designs) / ALPHA))
        tests = []
        for design in designs:
            at = np.searchsorted(self.labelling.rows, design.rows)
            others = {name: tuple(own[i] for i in at) for name, own in self._others.items()}
            with suppress(DataError):  # the covariates tell this pair apart
                tests.append(
                    run(self._distances, design, permutations, self._shuffling[1], (), others)
                )
        designs = [test.labelling for test in tests]
        tests = [test.after_search(self._searched) for test in tests] if self._searched else tests
        adjusted = false_discovery_control([test.p_value for test in tests]).tolist()
        return tuple(
            Contrast(d.names[0], d.names[1], t.statistic, t.effect_size, t.p_value, q, t.smallest_p)
            for d, t, q in zip(designs, tests, adjusted, strict=True)
        )

    @property
    def sentence(self) -> str:
        if self._later or self.interaction:
            return self._of_terms
        if self.smallest_p > ALPHA:
            return too_few(self.labelling, self.smallest_p)
        share = (
            f"{percent(self.effect_size)} of the variation between "
            f"{'matched ' * bool(self.matched)}systems, against "
            f"{percent(float(self.null.mean()))} with shuffled labels "
            f"(p = {p_text(self.p_value)}){words.SEARCHED * bool(self._searched)}"
        )
        if self.p_value <= ALPHA:
            text = (
                f"the groups differ by more than chance readily explains: they account for {share}."
            )
        else:
            text = (
                "these data do not show that the groups differ, nor that they are alike: the "
                f"groups account for {share}."
            )
        return words.allowing(self.covariates, text)

    @property
    def _of_terms(self) -> str:
        verdicts, terms = [], list(self.terms.values())
        for term in terms:
            what = f"{'the interaction' if term.interaction else 'an effect of'} {term.label}"
            sign = "evidence for" if term.p_value <= ALPHA else "no clear sign of"
            share = f"{percent(term.effect_size)} of the variation, p = {p_text(term.p_value)}"
            verdicts.append(
                f"too few samples to test {what} (the least p is {p_text(term.smallest_p)})"
                if term.smallest_p > ALPHA
                else f"{sign} {what} ({share})"
            )
        verdicts[-1] = "and " * bool(self._later) + verdicts[-1]
        text = f"the data give {'; '.join(verdicts)}."
        if terms[2:] and terms[2].p_value <= ALPHA:
            text += f" So the effect of {terms[0].label} seems to depend on {terms[1].label}."
        return words.allowing(self.covariates[bool(self._later) :], text)

    @property
    def contrast_sentence(self) -> str:
        if not self.contrasts and self._others:
            return "No pair of groups can be tested while allowing for the other labels."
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
        if not self._others and not self._named:
            return words.GROUP_TEST + words.SEARCHED * bool(self._searched)
        names = " and ".join(list(self.terms)[:2])
        rest = words.allowed(self.covariates[bool(self._later) :])
        return f"{words.GROUP_TEST} of {names}{rest}{words.SEARCHED * bool(self._searched)}"

    @property
    def details(self) -> list[str]:
        spread = [self.dispersion.sentence] if self.dispersion else []
        return spread + [self.contrast_sentence] * bool(self._pairs)

    @property
    def table(self) -> Table:
        rows: list[tuple[Entry, ...]] = [
            (name if self._later else "All groups", t.statistic, t.effect_size, t.p_value, None)
            for name, t in self.terms.items()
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
            + words.adjustment(self.covariates)
            + "".join(f" For {t.label}: {t.labelling.description}" for t in self._later[:1])
            + "".join(
                f" {t.label} was tested beyond both main effects, by shuffling {t.covariates[0]}."
                for t in self._later[1:]
            )
            + " Spread was compared by PERMDISP, with centroids (Anderson 2006)."
            * bool(self.dispersion)
            + " Pairwise p-values were adjusted for the false discovery rate (Benjamini and "
            "Hochberg 1995)." * bool(self._pairs)
        )

    @property
    def _pairs(self) -> tuple[Contrast, ...]:
        return self.contrasts if len(self.labelling.names) > 2 else ()


def check_shuffling(permutations: int, seed: int) -> tuple[int, int]:
    return SHUFFLING["permutations"].check(permutations), SHUFFLING["seed"].check(seed)


def run(
    distances: Floats,
    design: Design,
    permutations: int,
    seed: int,
    notes: Sequence[Notice] = (),
    others: Mapping[str, Column] | None = None,
    label: str = "group",
    effect: Effect | None = None,
) -> GroupTest:
    """The test, on input that has been checked. It allows for `others`, as any `effect` does."""
    if others and not effect:
        coding = np.eye(len(design.names))
        model = checked_model(distances, design, others, coding, label)
        effect = model.effect(coding, permutations, seed)
        notes = [*notes, *words.about_overlap(design, others, effect.rank)]
    if effect:
        found, statistic = permanova.Shuffled.of(effect.shares, design), effect.statistic
    else:
        products, _ = permanova.inner_products(distances, design)
        found = permanova.location(products, design, permutations, seed)
        statistic = permanova.f_ratio(found.observed, design)
    warnings = [too_few(design, found.smallest_p)] if found.smallest_p > ALPHA else []
    warnings += [*notes, *words.about_subjects(design)]
    if design.kind in ("between subjects", "mixed") and found.smallest_p <= ALPHA:
        sizes = np.bincount(design.labels)
        if lone := [str(design.names[group]) for group in np.flatnonzero(sizes == 1)]:
            text = f"A group with one subject says little about others: {listed(lone)}."
            warnings.append(Notice(text, "lone-subject"))
    return GroupTest(
        p_value=found.p_value,
        effect_size=found.observed,
        statistic=statistic,
        smallest_p=found.smallest_p,
        design=design.kind,
        permutations=len(found.null),
        exact=design.is_exact(permutations),
        warnings=tuple(warnings),
        null=found.null,
        _distances=distances,
        labelling=design,
        _shuffling=(permutations, seed),
        label=label,
        _others=others or {},
    )
