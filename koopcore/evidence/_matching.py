"""What a fair test may use: each recording once, and recordings of the same size in all groups.

Fewer samples or channels give a noisier spectrum, and resampling averages noise away. Where such a
property goes with the groups, they lie apart whatever their dynamics.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import chain

import numpy as np
from scipy import fft

from koopcore._compare import compare
from koopcore._comparison import Comparison
from koopcore._errors import DataError, KoopscopeError, Notice, listed
from koopcore._mend import unpadded
from koopcore._prepare import AS_MENDED, SAME_RATE
from koopcore._system import System
from koopcore.evidence import _permanova as permanova
from koopcore.evidence._design import Design
from koopcore.evidence._halves import by_condition, mended
from koopcore.typing import Floats, Ints, Progress, Settings

_TOLERANCES = {
    "trial length": 0.1,
    "channel count": 0.0,
    "trial count": 0.1,
    "sampling rate": SAME_RATE,
    "recordings a subject": 0.5,
    "firing rate": 0.1,
}
"""Group means that differ by a smaller share than this do no harm."""

LARGE_SHARE = 0.5  # of the variance in ranks, which counts even where a test cannot
_SUSPECT = 0.2  # the p up to which a property is matched: needless matching costs only some power
_PASS_BAND = 0.8  # of half the sampling rate: what a device's anti-alias filter leaves alone
_ROUNDED = 1e-4  # the relative error of a copy that went through a text file
_PROBES = 256
_SHORT = 0.1  # the quantile to which a property is cut where it follows a number


@dataclass(frozen=True, eq=False)
class Fair:
    """The comparison on which groups are tested, and its design."""

    comparison: Comparison
    design: Design
    rows: Ints
    """The positions of the design's systems in the comparison that was given."""
    notes: tuple[Notice, ...] = ()
    matched: tuple[str, ...] = ()
    """The properties in which the recordings were made alike."""

    @classmethod
    def of(cls, comparison: Comparison, design: Design, progress: Progress | None = None) -> "Fair":
        if len(comparison.systems) != len(comparison.distances):
            return cls(comparison, design, design.rows)
        systems = [comparison.systems[row] for row in design.rows]
        kept, notes = distinct(systems, design.groups.tolist())
        design = design.keep(kept)
        if len(level := _level_subjects(design.coarse)) < len(kept):
            text = (
                "Some groups have many more recordings of each subject, so each subject's later "
                f"ones were left out of the test ({len(kept) - len(level):,})."
            )
            notes.append(Notice(text, "levelled"))
            kept, design = kept[level], design.keep(level)
        rows = design.rows
        versions, names = matched([systems[index] for index in kept], design, comparison.settings)
        if not versions:
            return cls(comparison, design, rows, tuple(notes))
        design, settings = (
            replace(design, rows=np.arange(len(kept))),
            comparison.settings | AS_MENDED,
        )
        method, found, failures = settings.pop("method"), [], []
        for version in versions:
            try:
                found.append(compare(version, method, progress=progress, **settings))
            except KoopscopeError as error:
                failures.append(error)
        if not found:
            raise DataError(
                f"The groups differ in {' and '.join(names)}, so only matched recordings can be "
                f"tested, and those cannot be analysed. {failures[0]}"
            )
        closest = min(found, key=lambda each: permanova.effect(each.distances, design.coarse))
        return cls(closest, design, rows, (*notes, about_matching(names, design)), tuple(names))


def _level_subjects(design: Design) -> Ints:
    """The systems to keep, so that a group's subjects are not measured better than another's."""
    sizes = np.bincount(design.groups) / np.bincount(design.labels)
    uneven = sizes.max() > (1 + _TOLERANCES["recordings a subject"]) * sizes.min()
    if not uneven or design.kind != "between subjects":
        return np.arange(len(design.units))
    turns = np.tril(design.units[:, None] == design.units).sum(axis=1)
    return np.flatnonzero(turns <= np.ceil(sizes.min()))


def about_matching(names: Sequence[str], design: Design | None = None) -> Notice:
    what = "Systems with low and high values" if design and design.ordered else "The groups"
    text = (
        f"{what} differ in {' and '.join(names)}, so they were tested on recordings that were "
        "matched in that. Other distances and scores are of the whole recordings."
    )
    return Notice(text, "matched")


def distinct(systems: Sequence[System], groups: Sequence[object]) -> tuple[Ints, list[Notice]]:
    """The positions of the systems that repeat no earlier one of their group, and a note.

    A copy may have another unit, offset or padding, and may have been rounded.
    """
    systems = list(map(unpadded, systems))
    alike: dict[object, list[int]] = {}
    for index, (system, group) in enumerate(zip(systems, groups, strict=True)):
        alike.setdefault((group, system.samples.shape), []).append(index)
    copies = {}
    for members in alike.values():
        arrays = [systems[index].samples for index in members]
        steps, channels = (max(1, size // _PROBES) for size in arrays[0].shape)
        probes = np.array([_pattern(array[::steps, ::channels]) for array in arrays])
        parts = np.split(probes, range(256, len(probes), 256))
        gaps = (np.square(own).sum(axis=1, keepdims=True) - own @ probes.T for own in parts)
        for later, row in enumerate(chain.from_iterable(gaps)):
            for earlier in np.flatnonzero(row[:later] <= _ROUNDED**2):
                if np.linalg.norm(_pattern(arrays[later]) - _pattern(arrays[earlier])) <= _ROUNDED:
                    copies[members[later]] = systems[members[earlier]].name
                    break
    pairs = [f"{systems[index].name} (of {name})" for index, name in copies.items()]
    text = f"Copies are no new evidence, and were left out: {listed(pairs)}."
    notes = [Notice(text, "copies", [systems[index].name for index in copies])] if pairs else []
    return np.setdiff1d(np.arange(len(systems)), list(copies)), notes


def groups_less_copies(comparison: Comparison) -> list[str | None]:
    """Each system's group, and None for a copy, which would only find its original."""
    groups = list(comparison.groups)
    if len(comparison.systems) != len(groups):
        return groups
    kept = set(distinct(comparison.systems, groups)[0].tolist())
    return [group if row in kept else None for row, group in enumerate(groups)]


def _pattern(samples: Floats) -> Floats:
    values = samples.astype(np.float64) / (np.abs(samples).max() or 1.0)
    values = (values - values.mean(axis=0)).ravel()
    return np.asarray(values / (np.linalg.norm(values) or 1.0))


def matched(
    systems: Sequence[System], design: Design, settings: Settings
) -> tuple[list[list[System]], list[str]]:
    """Mended versions of the systems that are alike in all groups, and the properties that weren't.

    There is none if nothing needs matching, and two if the rates do. The data cannot say whether
    a slower device has the same noise in each sample or in each hertz, so the groups must differ
    under both: the version in which they differ least is the one to test.
    """
    rates = np.array([system.rate or 0.0 for system in systems])
    resample = rates.all() and goes_with("sampling rate", rates, design, _SUSPECT)
    bare = list(map(unpadded, systems) if settings["padding"] == "drop" else systems)
    if not resample and not _cut(bare, design)[1]:
        return [], []
    systems = [mended(system, settings) for system in systems]
    versions, names = [list(systems)], []
    if resample:
        rng, lowest = np.random.default_rng(0), float(rates.min())
        versions = [
            [_at_rate(system, lowest, rng) for system in systems],
            [_at_rate(system, _PASS_BAND * lowest, None) for system in systems],
        ]
        names.append("sampling rate")
    cut = [_cut(version, design) for version in versions]
    names += cut[0][1]
    return [version for version, _ in cut], names


def goes_with(name: str, values: Floats, design: Design, level: float) -> bool:
    """Whether the groups' means differ by enough to matter, and by more than chance."""
    design = design.coarse
    means = np.bincount(design.groups, values) / np.bincount(design.groups)
    if means.max() <= (1 + _TOLERANCES[name] + 1e-9) * means.min():
        return False
    from scipy.stats import rankdata  # slow to import

    ranks = rankdata(values) - (len(values) + 1) / 2
    test = permanova.location(np.outer(ranks, ranks / (ranks @ ranks)), design, 999, 0)
    return test.p_value <= level or test.observed >= LARGE_SHARE


def _at_rate(system: System, rate: float, rng: np.random.Generator | None) -> System:
    """Without `rng`, what lies above half the new rate is removed. With it, that is kept as noise.

    At a whole ratio this picks samples, as a slower device would. At any other, the power that
    cannot be folded evenly comes back as white noise.
    """
    ratio = (system.rate or rate) / rate
    whole = int(ratio * (1 + SAME_RATE)) if rng else 1
    trials = []
    for trial in system.trials:
        if ratio > whole * (1 + SAME_RATE):
            terms = fft.dct(trial.astype(np.float64), axis=0, norm="forward")
            size = max(1, round(len(trial) * whole / ratio))
            trial = fft.idct(terms[:size], axis=0, norm="forward")
            if rng:
                terms[:size] = 0.0
                trial += rng.permutation(fft.idct(terms, axis=0, norm="forward"))[:size]
        trials.append(trial[::whole])
    return system.with_trials(trials, rate=rate)


def _cut(systems: list[System], design: Design) -> tuple[list[System], list[str]]:
    """With the same trial lengths, trial counts and channel counts in every group."""
    names = []

    def level(name: str, given: Sequence[float]) -> Floats:
        """Each value, lowered to the least that any group has at the same quantile."""
        values = np.array(given, dtype=np.float64)
        if not goes_with(name, values, design, _SUSPECT):
            return values
        names.append(name)
        if design.ordered:
            return np.minimum(values, np.quantile(values, _SHORT, method="inverted_cdf"))
        members = [np.flatnonzero(design.groups == group) for group in range(len(design.names))]
        lowered = values.copy()
        for own in members:
            places = (np.argsort(np.argsort(values[own], kind="stable")) + 0.5) / len(own)
            ends = [np.quantile(values[m], places, method="inverted_cdf") for m in members]
            lowered[own] = np.min(ends, axis=0)
        return lowered

    lengths = [np.mean(system.lengths) / (system.rate or 1.0) for system in systems]
    if not all(system.rate for system in systems):
        lengths = [np.mean(system.lengths) for system in systems]
    shares = level("trial length", lengths) / lengths
    pieces = [_pieces(system, share) for system, share in zip(systems, shares, strict=True)]
    counts = level("trial count", list(map(len, pieces)))
    if len(names) == 2 and len({len(system.lengths) for system in systems}) == 1:
        names.pop()  # the counts differ only because long trials give several pieces
    widths = level("channel count", [len(system.channels) for system in systems])
    if not names:
        return systems, names
    shared, cut = set.intersection(*(set(system.channels) for system in systems)), []
    for system, own, count, width in zip(systems, pieces, counts, widths, strict=True):
        order = np.argsort([name not in shared for name in system.channels], kind="stable")
        cut.append(system.cut(own[: int(count)]).pick(sorted(order[: int(width)])))
    return cut, names


def _pieces(system: System, share: float) -> list[tuple[int, int, int]]:
    """Stretches of this share of each trial: the trials' starts first, and conditions in turn."""
    pieces = []
    for members in by_condition(system).values():
        for turn, trial in enumerate(members):
            size = max(1, round(share * system.lengths[trial]))
            pieces += [(k, turn, trial, size) for k in range(system.lengths[trial] // size)]
    return [(trial, k * size, (k + 1) * size) for k, _, trial, size in sorted(pieces)]
