"""Properties and labels of the recordings that go with the groups, and could pass for dynamics."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from koopcore._compare import gather
from koopcore._comparison import Comparison
from koopcore._errors import Notice
from koopcore._grouping import Column, is_numeric, label_table
from koopcore._mend import unpadded
from koopcore._result import Result, Table
from koopcore._system import System
from koopcore.evidence import _permanova as permanova, _words as words
from koopcore.evidence._design import Design
from koopcore.evidence._labelled import is_grouping
from koopcore.evidence._matching import LARGE_SHARE, goes_with
from koopcore.evidence._model import dummies
from koopcore.evidence._words import ALPHA
from koopcore.typing import Floats

_FIRING = "firing rate"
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
        name: trial length, channel count, trial count, sampling rate, recordings a subject,
            firing rate (spikes a second a unit), or a label.
        means: Its mean in each group. An unknown rate counts as 0.
        advice: Why it matters, and what to do.
        level: For a label of text, its most uneven value. `means` is then the share that has it.
        is_label: Whether it is a label, and so can be a covariate.
    """

    name: str
    means: dict[str, float]
    advice: str
    level: str | None = None
    is_label: bool = False

    @property
    def heading(self) -> str:
        if self.level is not None:
            return f"Share with {self.name} {self.level}"
        return f"Mean {self.name}" if self.is_label else self.name.capitalize()

    @property
    def sentence(self) -> str:
        least, *_, most = sorted(self.means, key=self.means.__getitem__)
        shown = words.percent if self.level else words.number if self.is_label else _shown
        low, high = (shown(self.means[group]) for group in (least, most))
        unit = " spikes a second a unit" * (self.name == _FIRING and not self.is_label)
        how = (
            f"{self.level} makes up {low} of {least} and {high} of {most}"
            if self.level
            else f"on average {low}{unit} in {least} and {high} in {most}"
        )
        return (
            f"The groups differ in {self.name} ({how}), which could pass for a difference in "
            "dynamics."
        )


@dataclass(frozen=True)
class Confounds(Result):
    """The result of `confounds`: those `found`, and the `means` of every property by group."""

    found: tuple[Confound, ...]
    means: dict[str, dict[str, float]]
    labels: tuple[str, ...] = ()
    """The other labels that were checked."""
    title = "Confounds"
    warnings = ()

    @property
    def sentence(self) -> str:
        if not self.found:
            names = ["Length", "channel count", "trial count", "sampling rate"]
            *names, last = *names, *[_FIRING] * (_FIRING in self.means), *self.labels
            return (
                f"{', '.join(names)} and {last} do not clearly go with the groups; other "
                "confounds, such as device or day, can be checked only if they are labels."
            )
        return " ".join(confound.sentence for confound in self.found)

    @property
    def details(self) -> list[str]:
        return list(dict.fromkeys(confound.advice for confound in self.found))

    @property
    def table(self) -> Table:
        groups = list(self.means["trial length"])
        properties = {
            name.capitalize(): [means[group] or None for group in groups]
            for name, means in self.means.items()
        }
        labels = {c.heading: list(map(c.means.get, groups)) for c in self.found if c.is_label}
        return {"Group": groups} | properties | labels

    @property
    def prose(self) -> str:
        return (
            f"The recordings' properties ({', '.join(self.means)}) were each compared between the "
            "groups by a permutation test on ranks, under the design of the group test."
        ) + bool(self.labels) * (
            f" So were the other labels ({', '.join(self.labels)}), those of text by their levels."
        )


def confounds(systems: Iterable[Any]) -> Confounds:
    """Whether a property of the recordings, or another label, differs with the systems' groups.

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
        table[name] = _means(values, design)
        if goes_with(name, values, design, ALPHA):
            found.append(Confound(name, table[name], entry.advice))
    if firing := _firing(grouped, design):
        table[_FIRING] = firing[0].means
        found += [firing[0]] * firing[1]
    labels = _other_labels(label_table(given), design)
    return Confounds((*found, *_of_labels(labels, design)), table, tuple(labels))


def about_confounds(
    comparison: Comparison, design: Design, tested: str, allowed: Sequence[str]
) -> list[Notice]:
    """What goes with the tested label, and is neither allowed for nor matched."""
    if len(comparison.systems) != len(comparison.names):
        return []
    labels = _other_labels(comparison.labels, design)
    labels = {name: own for name, own in labels.items() if name not in allowed}
    labels = {name: own for name, own in labels.items() if name != tested or not design.ordered}
    found = _of_labels(labels, design.coarse)
    firing = _firing([comparison.systems[row] for row in design.rows], design.coarse)
    found += [firing[0]] if firing and firing[1] else []
    return [
        Notice(
            f"{confound.name} goes with {tested}, and could pass for its effect. {confound.advice}"
            if design.ordered
            else f"{confound.sentence} {confound.advice}",
            "confound",
        )
        for confound in found
    ]


def _firing(systems: Sequence[System], design: Design) -> tuple[Confound, bool] | None:
    """If all systems count spikes: their firing rate, and whether it goes with the groups."""
    if not all(system.rate and "spikes" in (system.kinds or ()) for system in systems):
        return None
    rates = np.array(
        [np.nanmean(s.samples[:, np.array(s.kinds) == "spikes"]) * s.rate for s in systems]
    )
    advice = (
        "Counts of fewer spikes are noisier, and no test here allows for that. Thin the spikes to "
        "one rate, or give each system its rate as a label and allow for it as a covariate."
    )
    found = Confound(_FIRING, _means(rates, design), advice)
    return found, goes_with(_FIRING, rates, design, ALPHA)


def _other_labels(labels: Mapping[str, Column], design: Design) -> dict[str, Column]:
    """For the design's systems. Subjects, the groups themselves and names of files are none."""
    groups, others = [design.names[group] for group in design.groups], {}
    for name, column in labels.items():
        own = tuple(column[row] for row in design.rows)
        known = [value for value in own if value is not None]
        varied = len(set(known)) > 1 and (is_numeric(own) or 2 * len(set(known)) <= len(known))
        if name != "subject" and varied and not is_grouping(name, own, groups):
            others[name] = own
    return others


def _of_labels(labels: Mapping[str, Column], whole: Design) -> list[Confound]:
    from scipy.stats import rankdata  # slow to import

    found = []
    for name, column in labels.items():
        kept = np.flatnonzero([value is not None for value in column])
        design = whole.keep(kept).only(np.unique(whole.groups[kept]).tolist())
        values, numeric = np.array([column[index] for index in kept]), is_numeric(column)
        if not 1 < len(design.names) < len(kept):
            continue
        features = rankdata(values)[:, None] if numeric else dummies(values)
        centred = features - features.mean(axis=0)
        test = permanova.location(centred @ centred.T / np.vdot(centred, centred), design, 999, 0)
        chance = (len(design.names) - 1) / (len(kept) - 1)
        if test.p_value > ALPHA and test.observed < chance + LARGE_SHARE * (1 - chance):
            continue
        advice = f"Allow for {name} as a covariate, to see what remains."
        if numeric:
            found.append(Confound(name, _means(values, design), advice, None, True))
            continue
        shares = [_means(level, design) for level in features.T]
        top = int(np.argmax([np.ptp(list(own.values())) for own in shares]))
        if len(set(zip(values, design.groups, strict=True))) == len(shares):
            advice = f"Each {name} occurs in one group only, so no test can tell the two apart."
        found.append(Confound(name, shares[top], advice, str(np.unique(values)[top]), True))
    return found


def _means(values: Floats, design: Design) -> dict[str, float]:
    means = np.bincount(design.groups, values) / np.bincount(design.groups)
    return dict(zip(map(str, design.names), means.tolist(), strict=True))


def _shown(mean: float) -> str:
    return words.number(mean) if mean else "unknown"
