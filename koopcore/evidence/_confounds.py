"""Properties of the recordings that go with the groups, and could pass for dynamics."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from koopcore._compare import gather
from koopcore._mend import unpadded
from koopcore._result import Result, Table
from koopcore._system import System
from koopcore.evidence import _words as words
from koopcore.evidence._design import Design
from koopcore.evidence._matching import goes_with
from koopcore.evidence._words import ALPHA

_MATCHED = "The group test allows for it by matching the recordings; distances and scores do not."


@dataclass(frozen=True)
class _Property:
    measure: Callable[[Sequence[System]], Sequence[float]]
    advice: str
    design: str | None = None
    """The only design under which it matters, if there is just one."""


def _recordings_of_subject(systems: Sequence[System]) -> list[int]:
    counts = Counter(system.subject for system in systems)
    return [1 if s.subject is None else counts[s.subject] for s in systems]


PROPERTIES = {
    "trial length": _Property(
        lambda systems: [len(s.samples) / len(s.lengths) for s in systems],
        f"Shorter recordings give noisier spectra. {_MATCHED}",
    ),
    "channel count": _Property(
        lambda systems: [len(s.channels) for s in systems],
        f"More channels can reveal more modes. {_MATCHED}",
    ),
    "trial count": _Property(
        lambda systems: [len(s.lengths) for s in systems],
        f"Fewer trials give noisier spectra. {_MATCHED}",
    ),
    "sampling rate": _Property(
        lambda systems: [s.rate or 0.0 for s in systems],
        "Resampling averages noise away. If all rates are known, the group test allows for it by "
        "matching the recordings; distances and scores do not.",
    ),
    "recordings a subject": _Property(
        _recordings_of_subject,
        "More recordings measure a subject better. The group test allows for it by keeping fewer.",
        "between subjects",
    ),
}


@dataclass(frozen=True)
class Confound:
    """A property that differs with group.

    Attributes:
        name: trial length, channel count, trial count, sampling rate or recordings a subject.
        means: Its mean in each group. An unknown rate counts as 0.
        advice: Why it matters, and what to do.
    """

    name: str
    means: dict[str, float]
    advice: str

    @property
    def sentence(self) -> str:
        least, *_, most = sorted(self.means, key=self.means.__getitem__)
        low, high = (_shown(self.means[group]) for group in (least, most))
        return (
            f"The groups differ in {self.name} (on average {low} in {least} and {high} in {most}), "
            "which could pass for a difference in dynamics."
        )


@dataclass(frozen=True)
class Confounds(Result):
    """The result of `confounds`: those `found`, and the `means` of every property by group."""

    found: tuple[Confound, ...]
    means: dict[str, dict[str, float]]
    title = "Confounds"
    warnings = ()

    @property
    def sentence(self) -> str:
        if not self.found:
            return (
                "Length, channel count, trial count and sampling rate do not clearly go with the "
                "groups; other confounds, such as device or day, cannot be checked here."
            )
        return " ".join(confound.sentence for confound in self.found)

    @property
    def details(self) -> list[str]:
        return list(dict.fromkeys(confound.advice for confound in self.found))

    @property
    def table(self) -> Table:
        groups = list(self.means["trial length"])
        return {"Group": groups} | {
            name.capitalize(): [means[group] or None for group in groups]
            for name, means in self.means.items()
        }

    @property
    def prose(self) -> str:
        return (
            f"The recordings' properties ({', '.join(self.means)}) were each compared between the "
            "groups by a permutation test on ranks, under the design of the group test."
        )


def confounds(systems: Iterable[Any]) -> Confounds:
    """Whether length, channel count, trial count or rate differs with the systems' groups.

    Raises:
        KoopscopeError: If there are not two groups.
    """
    given = gather(systems)
    design = Design.read([s.group for s in given], [s.subject for s in given], len(given))
    grouped = [unpadded(given[row]) for row in design.rows]
    found, table = [], {}
    for name, entry in PROPERTIES.items():
        if entry.design not in (None, design.kind):
            continue
        values = np.array(entry.measure(grouped), dtype=np.float64)
        means = np.bincount(design.groups, values) / np.bincount(design.groups)
        table[name] = dict(zip(map(str, design.names), means.tolist(), strict=True))
        if goes_with(name, values, design, ALPHA):
            found.append(Confound(name, table[name], entry.advice))
    return Confounds(tuple(found), table)


def _shown(mean: float) -> str:
    return words.number(mean) if mean else "unknown"
