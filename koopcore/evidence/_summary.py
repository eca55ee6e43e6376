"""The evidence that is quick enough to go into every report."""

from collections.abc import Callable

from koopcore._comparison import Comparison
from koopcore._errors import DataError
from koopcore._result import Finding
from koopcore.evidence._confounds import confounds
from koopcore.evidence._group_test import group_test
from koopcore.evidence._groups import GroupTest
from koopcore.evidence._words import GROUP_TEST


def quick_findings(
    comparison: Comparison, test: Callable[[Comparison], GroupTest] = group_test
) -> list[Finding]:
    """The group test and the confounds, as far as the labels allow them."""
    try:
        suspects = Finding.of(confounds(comparison.systems))
    except DataError:  # there are no two groups
        return []
    try:
        return [Finding.of(test(comparison)), suspects]
    except DataError as error:
        return [Finding(GROUP_TEST, str(error)), suspects]
