"""Sets up the test of groups: from a matrix or a comparison, by one label or two."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from koopcore._comparison import Comparison
from koopcore._errors import DataError, Notice
from koopcore._grouping import group_names, label_column
from koopcore._result import Call
from koopcore.evidence import _labelled as labelled, _permanova as permanova
from koopcore.evidence._confounds import about_confounds
from koopcore.evidence._design import Design
from koopcore.evidence._groups import INDEPENDENT, GroupTest, check_shuffling, run
from koopcore.evidence._matching import Fair
from koopcore.evidence._model import Model
from koopcore.typing import Floats, Progress


def group_test(
    distances: Any,
    groups: Any = None,
    subjects: Any = None,
    *,
    by: str | Sequence[str] | None = None,
    covariates: str | Sequence[str] = (),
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
        by: The name of a `Comparison`'s label, in place of `groups`. With two names, each label is
            tested allowing for the other, and so is their interaction.
        covariates: Labels, of numbers or text, whose effect is not to count. A system that lacks
            one is left out.
        permutations: Random relabellings. If there are no more than this, or than 5,000, all
            are tried.
        seed: For the random relabellings.
        independent: States that a subject's recordings of one group are not clips of one session,
            so that they are shuffled singly where the subject is in several groups.
        progress: As for `compare`, while matched recordings are compared.

    Raises:
        KoopscopeError: For a matrix that is not of distances, or labels that allow no test.
    """
    shuffling, independent = check_shuffling(permutations, seed), INDEPENDENT.check(independent)
    factors = labelled.label_names(by, "by")
    others = labelled.label_names(covariates, "covariates")
    if not isinstance(distances, Comparison) and not (factors or others):
        groups, subjects = (_in_order(labels, distances) for labels in (groups, subjects))
        matrix = permanova.checked(distances)
        design = _testable(Design.read(groups, subjects, len(matrix), independent))
        notes = labelled.left_out(len(matrix) - len(design.rows), ["a group"])
        return run(matrix, design, *shuffling, notes)
    comparison = labelled.among_themselves(distances)
    if len(factors) > 2 or (factors and groups is not None):
        raise DataError("Give `groups`, or one or two labels as `by`. Others can be covariates.")
    own = labelled.grouping_label(comparison)
    factors = factors or ((own,) if own and groups is None else ())
    if both := [name for name in factors if name in others]:
        raise DataError(f"{both[0]} cannot be both tested and allowed for. Take it out of one.")
    call = None
    if groups is None and subjects is None:
        named = {"by": list(factors) if factors[1:] else factors[0]} if factors else {}
        how = {"permutations": shuffling[0], "seed": shuffling[1], "independent": independent}
        call = Call("group_test", named | {"covariates": list(others)} | how)
    subjects = comparison.subjects if subjects is None else subjects
    matrix = permanova.checked(comparison.distances)
    tester = _Tester(
        comparison, matrix, subjects, factors, others, shuffling, independent, progress
    )
    if not factors:
        return replace(
            tester.main("group", comparison.groups if groups is None else groups), call=call
        )
    first, *later = (tester.main(name, tester.groups(name)) for name in factors)
    crossed, notes = tester.interaction() if later else ([], [])
    notes += [note for term in later + crossed for note in term.warnings if note.kind != "too-few"]
    return replace(
        first,
        warnings=tuple(dict.fromkeys([*first.warnings, *notes])),
        _later=(*later, *crossed),
        _named=tester.groups(factors[0]) != list(comparison.groups),
        call=call,
    )


@dataclass(frozen=True, eq=False)
class _Tester:
    """Each term is tested on the recordings that are fair to it, under its own shuffles."""

    comparison: Comparison
    matrix: Floats
    subjects: Any
    factors: tuple[str, ...]
    covariates: tuple[str, ...]
    shuffling: tuple[int, int]
    independent: bool
    progress: Progress | None

    def groups(self, name: str) -> list[str | None]:
        return group_names(name, label_column(self.comparison.systems, name))

    def main(self, name: str, groups: Any) -> GroupTest:
        design, notes = self._design(groups)
        fair, matrix = self._fair(_testable(design))
        names = [other for other in (*self.factors, *self.covariates) if other != name]
        notes += [*fair.notes, *about_confounds(self.comparison, design, name, names)]
        others = labelled.labels_at(self.comparison, names, fair.rows)
        test = run(matrix, fair.design, *self.shuffling, notes, others, name)
        return replace(test, matched=fair.matched)

    def interaction(self) -> tuple[list[GroupTest], list[Notice]]:
        """The factor that lies most between subjects is shuffled, and the other stays."""
        columns = {name: self.groups(name) for name in self.factors}
        cells = [
            None if None in pair else repr(pair) for pair in zip(*columns.values(), strict=True)
        ]
        fair, matrix = self._fair(self._design(cells)[0])
        designs = {
            name: replace(
                Design.read([own[row] for row in fair.rows], None, len(fair.rows)),
                rows=fair.design.rows,
                subjects=fair.design.subjects,
                together=fair.design.together,
            )
            for name, own in columns.items()
        }
        names = sorted(designs, key=lambda name: designs[name].crossed.mean())
        design, crossing = (designs[name] for name in names)
        others = labelled.labels_at(self.comparison, self.covariates, fair.rows)
        model, coding = Model.of(matrix, design, others, crossing), np.eye(len(design.names))
        label = " × ".join(self.factors)
        if not 0 < model.rank(coding) < model.freedom:
            text = f"Too few combinations were recorded, or too rarely, to test {label}."
            return [], [Notice(text, "no-interaction")]
        effect = model.effect(coding, *self.shuffling)
        others = labelled.labels_at(self.comparison, [*names, *self.covariates], fair.rows)
        test = run(matrix, design, *self.shuffling, fair.notes, others, label, effect)
        return [replace(test, matched=fair.matched, interaction=True)], []

    def _design(self, groups: Any) -> tuple[Design, list[Notice]]:
        needed = (*self.factors, *self.covariates)
        return labelled.design_of(self.comparison, groups, self.subjects, needed, self.independent)

    def _fair(self, design: Design) -> tuple[Fair, Floats]:
        fair = Fair.of(self.comparison, design, self.progress)
        return fair, fair.comparison.distances if fair.matched else self.matrix


def _testable(design: Design) -> Design:
    if len(design.names) == len(design.groups):
        raise DataError(
            "Every group has one system, which is too few: the smallest possible p is 1. "
            "Give at least four systems in each of two groups, or test a number by its association."
        )
    return design


def _in_order(labels: Any, distances: Any) -> Any:
    """A pandas series is matched to a table's rows by name, if both have the same names."""
    if hasattr(labels, "reindex") and hasattr(distances, "reindex"):
        names = distances.index
        if names.is_unique and len(labels) == len(names) and set(labels.index) == set(names):
            return labels.reindex(names)
    return labels
