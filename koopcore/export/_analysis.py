"""All that the exported files are made from."""

import platform
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from importlib import metadata
from typing import Any

from koopcore import plot
from koopcore._comparison import Comparison
from koopcore._errors import KoopscopeError, Notice
from koopcore._result import Finding, Result
from koopcore._system import System
from koopcore.analysis import Layout, mds
from koopcore.export._calls import Kind, kind_of, repeated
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
    by: str = "group"
    queries: Sequence[System] = ()

    @cached_property
    def results(self) -> list[Finding]:
        """The findings, once each. Those of another grouping say so in their title."""
        found = {}
        for own in self.findings:
            kind = kind_of(own)
            if own.by in ("", self.by) or (kind and not kind.by_group):
                own = replace(own, by="")
            elif not own.title.endswith(own.by):
                own = replace(own, title=f"{own.title}, by {own.by}")
            found[own.title] = own
        return list(found.values())

    @cached_property
    def drawable(self) -> dict[str, tuple[Finding, Kind, Result]]:
        """By the name of its figure, the last result of each kind that has one and still holds."""
        last = {k.figure: (own, k) for own in self.results if (k := kind_of(own)) and k.figure}
        found = {}
        for name, (own, kind) in last.items():
            with suppress(KoopscopeError):
                found[name] = own, kind, repeated(own, self.comparison, self.systems, self.queries)
        return found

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
        others = self.unused if self.by == "group" else ()
        return plot.Palette(system.group for system in (*self.systems, *others))

    @cached_property
    def layout(self) -> Layout:
        return mds(self.comparison.distances, 2)

    @property
    def methods(self) -> str:
        """A paragraph for a paper."""
        result = self.comparison
        rates, count = sorted({s.rate or 0 for s in result.systems}), len(result.names)
        sampled = f", sampled at {rates[0]:g}{f' to {rates[-1]:g}' if rates[1:] else ''} Hz,"
        tuning = [
            run.prose
            for run in self.runs
            if run.best and run.start["method"] == result.settings["method"]
        ]
        return (
            f"We analysed {count:,} system{'s' * (count != 1)}{sampled * bool(rates[0])} with "
            f"Koopscope {versions()['Koopscope']} (method {result.settings['method']}). "
            + " ".join([result.prose, *dict.fromkeys(tuning)])
        )


def versions() -> dict[str, str]:
    found = {}
    for name in ("Koopscope", "NumPy", "SciPy", "POT", "scikit-learn"):
        try:
            found[name] = metadata.version(name)
        except metadata.PackageNotFoundError:
            found[name] = "(version unknown)"
    return found | {"Python": platform.python_version()}
