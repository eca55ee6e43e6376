"""All that the exported files are made from."""

import platform
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from importlib import metadata
from typing import Any

from koopcore._comparison import Comparison
from koopcore._system import System
from koopcore.analysis import Finding, Layout, Palette, mds
from koopcore.tuning import Tuned


@dataclass(frozen=True, eq=False)
class Analysis:
    comparison: Comparison
    systems: Sequence[System]
    """All that were given to the comparison, with any that it skipped."""
    unused: Sequence[System]
    findings: Sequence[Finding]
    history: Sequence[Mapping[str, Any]]
    notes: Sequence[str]
    warnings: Sequence[str]

    @property
    def compared(self) -> list[System]:
        return [self.systems[index] for index in self.comparison.indices]

    @cached_property
    def tuned(self) -> Tuned:
        return Tuned.of(self.history, self.systems, self.comparison.settings)

    @property
    def notices(self) -> list[str]:
        """All warnings that bear on the comparison."""
        return [*self.tuned.warnings, *self.comparison.warnings, *self.warnings]

    @cached_property
    def palette(self) -> Palette:
        return Palette(system.group for system in (*self.systems, *self.unused))

    @cached_property
    def layout(self) -> Layout:
        return mds(self.comparison.distances, 2)


def versions() -> dict[str, str]:
    found = {}
    for name in ("Koopscope", "NumPy", "SciPy", "POT", "scikit-learn"):
        try:
            found[name] = metadata.version(name)
        except metadata.PackageNotFoundError:
            found[name] = "(version unknown)"
    return found | {"Python": platform.python_version()}
