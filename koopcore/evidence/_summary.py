"""The evidence that is quick enough to go into every report."""

from collections.abc import Callable, Sequence

from koopcore._comparison import Comparison
from koopcore._errors import DataError
from koopcore._system import System
from koopcore.analysis import Finding
from koopcore.evidence._confounds import confounds
from koopcore.evidence._groups import GroupTest, group_test
from koopcore.evidence._words import GROUP_TEST


def quick_findings(
    comparison: Comparison,
    systems: Sequence[System],
    test: Callable[[Comparison], GroupTest] = group_test,
) -> list[Finding]:
    """The group test and the confounds, as far as the labels allow them.

    `systems` are all that were given to `compare`, in that order, the skipped ones too.
    """
    try:
        suspects = confounds([systems[index] for index in comparison.indices])._finding
    except DataError:  # there are no two groups
        return []
    try:
        return [test(comparison)._finding, suspects]
    except DataError as error:
        return [Finding(GROUP_TEST, str(error)), suspects]
