"""The evidence that is quick enough to go into every report."""

from collections.abc import Callable

from koopcore._comparison import Comparison
from koopcore._errors import DataError
from koopcore._grouping import is_graded
from koopcore._result import Finding
from koopcore.evidence._association import association
from koopcore.evidence._confounds import confounds
from koopcore.evidence._group_test import group_test
from koopcore.evidence._groups import GroupTest
from koopcore.evidence._labelled import grouping_label
from koopcore.evidence._words import GROUP_TEST


def quick_findings(
    comparison: Comparison, test: Callable[[Comparison], GroupTest] = group_test
) -> list[Finding]:
    """The group test and the confounds, as far as the labels allow them.

    If the groups are the many values of a number, it is their association.
    """
    if (name := grouping_label(comparison)) and is_graded(comparison.labels[name]):
        try:
            return [Finding.of(association(comparison, name))]
        except DataError as error:
            return [Finding(GROUP_TEST, str(error))]
    try:
        suspects = Finding.of(confounds(comparison.systems))
    except DataError:  # there are no two groups
        return []
    try:
        return [Finding.of(test(comparison)), suspects]
    except DataError as error:
        return [Finding(GROUP_TEST, str(error)), suspects]
