"""All that the exported files are made from."""

import platform
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from importlib import metadata
from typing import Any

from koopcore import plot
from koopcore._comparison import Comparison
from koopcore._errors import Notice
from koopcore._result import Finding
from koopcore._system import System
from koopcore.analysis import Layout, mds
from koopcore.tuning import Sweep, Tuned, bearing_on


@dataclass(frozen=True, eq=False)
class Analysis:
    comparison: Comparison
    systems: Sequence[System]
    """All that were given to the comparison, with any that it skipped."""
    unused: Sequence[System]
    findings: Sequence[Finding]
    history: Sequence[Mapping[str, Any]]
    notes: Sequence[str]
    warnings: Sequence[Notice]

    @cached_property
    def runs(self) -> list[Sweep]:
        return bearing_on(self.history, self.systems, self.comparison.settings)

    @cached_property
    def tuned(self) -> Tuned:
        return Tuned.of(self.history, self.systems, self.comparison.settings)

    @property
    def notices(self) -> list[Notice]:
        """All warnings that bear on the comparison."""
        return [*self.tuned.warnings, *self.comparison.warnings, *self.warnings]

    @cached_property
    def palette(self) -> "plot.Palette":
        return plot.Palette(system.group for system in (*self.systems, *self.unused))

    @cached_property
    def layout(self) -> Layout:
        return mds(self.comparison.distances, 2)

    @property
    def methods(self) -> str:
        """A paragraph for a paper."""
        result = self.comparison
        rates, count = sorted({s.rate or 0 for s in result.systems}), len(result.names)
        sampled = f", sampled at {rates[0]:g}{f' to {rates[-1]:g}' if rates[1:] else ''} Hz,"
        return (
            f"We analysed {count:,} system{'s' * (count != 1)}{sampled * bool(rates[0])} with "
            f"Koopscope {versions()['Koopscope']} (method {result.settings['method']}). "
            f"{result.prose}"
        )


def versions() -> dict[str, str]:
    found = {}
    for name in ("Koopscope", "NumPy", "SciPy", "POT", "scikit-learn"):
        try:
            found[name] = metadata.version(name)
        except metadata.PackageNotFoundError:
            found[name] = "(version unknown)"
    return found | {"Python": platform.python_version()}
