"""Where in the complex plane, and so at which frequencies and decay rates, two groups differ."""

import math
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np
from scipy import sparse

from koopcore._comparison import Comparison
from koopcore._errors import DataError, Notice, SettingsError, listed
from koopcore._job import Job
from koopcore._plan import plan
from koopcore._result import Result, Table, columns
from koopcore._runtime._cache import NO_CACHE
from koopcore._spectrum import Spectrum
from koopcore.evidence import _plane as plane, _words as words
from koopcore.evidence._bands import differing_bands
from koopcore.evidence._design import Design
from koopcore.evidence._groups import INDEPENDENT, check_shuffling
from koopcore.evidence._matching import Fair
from koopcore.evidence._peaks import Peaks
from koopcore.evidence._words import ALPHA, p_text, percent, too_few
from koopcore.typing import Complexes, Floats, Ints, Progress

_MOST_MODES = 6
_LEAST_SCORE = 0.03  # relative to the first mode's
_LEAST_EXCESS = 0.05  # of both groups' weight in a band, for the band to tell the difference
_ROUND_OFF = 1e-9


@dataclass(frozen=True)
class ModeDifference:
    """A patch of the complex plane on which one group has more weight than the other.

    Attributes:
        group: The group that has more.
        frequency: Of that group's excess, in Hz, or cycles a sample if the rate is unknown.
        decay_rate: Of the excess, per second or per sample. NaN for a method that fits no modes.
        weight: The group's mean weight in `band`, or without one, around that frequency and decay.
        other_weight: The other group's.
        share: Of the cost of moving one group's average spectrum onto the other's, the part that
            leaves this patch or arrives in it. A move has two ends, so each group's shares can
            add up to 1.
        p_value: Corrected for the search over all patches.
        band: The frequencies that the weights cover, at any decay rate. None where the groups
            differ in decay rather than in frequency.
    """

    group: Hashable
    frequency: float
    decay_rate: float
    weight: float
    other_weight: float
    share: float
    p_value: float
    band: tuple[float, float] | None = None


@dataclass(frozen=True, eq=False)
class Differences(Result):
    """The result of `what_differs`.

    Attributes:
        groups: The two groups.
        modes: The largest differences first. If any has p ≤ 0.05, only such are listed.
        smallest_p: No data with these labels could have given a lower p-value.
        rate: The sampling rate after preparation, if it is known for all systems.
        warnings: Which copies were left out, and in what the recordings were matched.
    """

    groups: tuple[Hashable, Hashable]
    modes: tuple[ModeDifference, ...]
    smallest_p: float
    rate: float | None
    warnings: tuple[Notice, ...]
    clouds: tuple[Floats, Floats] = field(repr=False)
    """For each group, rows of frequency, decay rate and weight for all modes of its systems."""
    _design: Design = field(repr=False)

    def after_search(self, p_value: float) -> "Differences":
        """After a choice of settings or of groups, no mode is surer than a test that covers it."""
        modes = tuple(replace(mode, p_value=max(mode.p_value, p_value)) for mode in self.modes)
        return replace(self, modes=modes)

    @property
    def by_power(self) -> bool:
        """Whether power spectra were compared, since the method fits no modes."""
        return bool(np.isnan(self.clouds[0][1]).any())

    @property
    def sentence(self) -> str:
        if not any(cloud.size for cloud in self.clouds):
            return f"Neither {self.groups[0]} nor {self.groups[1]} has a mode above the background."
        if not self.modes:
            return f"{self.groups[0]} and {self.groups[1]} have the same average spectrum."
        leading = list({mode.group: None for mode in self.modes})
        firsts = [next(mode for mode in self.modes if mode.group == group) for group in leading]
        where = ", and ".join(map(self._describe, firsts))
        if self.smallest_p > ALPHA:
            return f"In this sample, {where}. {too_few(self._design, self.smallest_p)}"
        if self.modes[0].p_value > ALPHA:
            return f"No mode stands out from chance; the likeliest lead is that {where}."
        return f"The largest clear difference is that {where}."

    def _describe(self, mode: ModeDifference) -> str:
        unit, per = ("Hz", "second") if self.rate else ("cycles a sample", "sample")
        change = "decaying" if mode.decay_rate >= 0 else "growing"
        tested = f", p = {p_text(mode.p_value)}" if self.smallest_p <= ALPHA else ""
        if self.by_power:
            return (
                f"{mode.group} stands out near {words.number(mode.frequency)} {unit} against the "
                f"rest of its spectrum ({words.number(100 * mode.weight)}% of its power against "
                f"{words.number(100 * mode.other_weight)}%{tested})"
            )
        return (
            f"{mode.group} has more weight near {words.number(mode.frequency)} {unit}, {change} in "
            f"the fit at {words.number(abs(mode.decay_rate))} a {per} ({percent(mode.weight)} "
            f"against {percent(mode.other_weight)}{' at that decay' * (mode.band is None)}{tested})"
        )

    @property
    def title(self) -> str:
        return f"What differs between {self.groups[0]} and {self.groups[1]}"

    @property
    def table(self) -> Table:
        unit, per = ("Hz", "1/s") if self.rate else ("cycles a sample", "per sample")
        headings = ("More in", f"Frequency ({unit})", f"Fitted decay ({per})", "Its weight")
        rows = [
            (str(m.group), m.frequency, m.decay_rate, m.weight, m.other_weight, m.share, m.p_value)
            for m in self.modes
        ]
        table = columns((*headings, "The other's", "Share of distance", "p"), rows)
        if self.by_power:
            del table[headings[2]]
        if not self.rate:  # as with tokens, where a period says more than a frequency
            table["Period (samples)"] = [1 / row[1] if row[1] else None for row in rows]
        return table

    @property
    def prose(self) -> str:
        what = (
            "log power, less its median difference from the mean spectrum, was compared in 64 bands"
            if self.by_power
            else "spectral weight was compared on overlapping patches of the complex plane at "
            "seven scales, each within one peak of their joint spectrum"
        )
        return (
            f"The groups' {what}, and p-values were "
            "corrected for the search by the permutation distribution of the largest statistic "
            f"(Nichols and Holmes 2002). {self._design.description}"
        )


def what_differs(
    comparison: Comparison,
    first: Any = None,
    second: Any = None,
    *,
    permutations: int = 999,
    seed: int = 0,
    independent: bool = False,
    progress: Progress | None = None,
) -> Differences:
    """The frequencies and decay rates that carry the distance between two groups.

    Args:
        comparison: By a method that fits spectra. Its groups and subjects are used.
        first: A group. With only two groups, both may be left out.
        second: Another group.
        permutations: As for `group_test`.
        seed: As for `group_test`.
        independent: As for `group_test`.
        progress: As for `group_test`.

    Raises:
        KoopscopeError: If the comparison has no spectra, or not these groups.
    """
    shuffling = check_shuffling(permutations, seed)
    design = _two_groups(comparison, first, second, INDEPENDENT.check(independent))
    fair = Fair.of(comparison, design, progress)
    design = fair.design
    if not comparison.spectra:
        return _by_bands(fair, shuffling)
    spectra = [fair.comparison.spectra[row] for row in design.rows]
    owners = np.repeat(np.arange(len(spectra)), [len(s.weights) for s in spectra])
    places, rate = _places(spectra)
    sides = design.groups[owners]
    weights = np.concatenate([s.weights for s in spectra])
    shares = weights / np.bincount(design.groups)[sides]  # each group's sum to 1
    # The eigenvalues of one sample, since those of a hop fold different frequencies together.
    points = np.exp((2j * np.pi * places[0] - places[1]) / (rate or 1.0))
    moves = plane.moves([plane.pooled(points[sides == s], shares[sides == s]) for s in (0, 1)])

    facts = np.concatenate([~np.broadcast_to(s.background, s.weights.shape) for s in spectra])
    modes: list[ModeDifference] = []
    smallest = max(design.least_p, 1 / (shuffling[0] + 1))
    if facts.any():
        peaks = Peaks(places[0, facts], places[1, facts], weights[facts])
        modes, smallest = _search(
            peaks, points[facts], owners[facts], moves, rate, design, shuffling
        )
    table = np.array([*places, shares])
    clouds = table[:, facts & (sides == 0)], table[:, facts & (sides == 1)]
    groups = design.names[0], design.names[1]
    return Differences(groups, tuple(modes), smallest, rate, fair.notes, clouds, design)


def _by_bands(fair: Fair, shuffling: tuple[int, int]) -> Differences:
    design, planned = fair.design, plan(fair.comparison.systems, fair.comparison.settings).jobs
    signals = [job.signal(NO_CACHE) for row in design.rows if isinstance(job := planned[row], Job)]
    rate = signals[0].rate if all(signal.rate for signal in signals) else None
    test = partial(_corrected_p, design=design, permutations=shuffling[0], seed=shuffling[1])
    runs, centres, means, smallest = differing_bands(signals, design, test)
    unit = rate or 1.0
    modes = [
        ModeDifference(
            design.names[side],
            unit * peak,
            math.nan,
            weights[0],
            weights[1],
            share,
            p,
            (unit * low, unit * high),
        )
        for side, peak, (low, high), weights, share, p in runs[:_MOST_MODES]
    ]
    first, second = (np.array([unit * centres, np.full(len(own), np.nan), own]) for own in means)
    groups = design.names[0], design.names[1]
    return Differences(groups, tuple(modes), smallest, rate, fair.notes, (first, second), design)


def _search(
    peaks: Peaks,
    points: Complexes,
    owners: Ints,
    moves: tuple[Complexes, Floats],
    rate: float | None,
    design: Design,
    shuffling: tuple[int, int],
) -> tuple[list[ModeDifference], float]:
    """The largest differences, and the smallest possible p."""
    sides, weights = design.groups[owners], peaks.weights
    shares = weights / np.bincount(design.groups)[sides]
    # Each peak is moved to a part of the plane of its own, so that no patch adds up two of them.
    gap = 8 * float(np.abs(points).max())
    offsets = gap * peaks.of(peaks.frequencies).astype(np.float64)
    centres, radii = plane.patches(points, weights, offsets)
    points = points + offsets
    ends, costs = moves
    ends = ends + gap * peaks.of(np.abs(np.angle(ends)) / (2 * np.pi) * (rate or 1.0))

    shape = (len(design.groups), len(owners))
    by_system = sparse.csr_array((weights, (owners, np.arange(len(owners)))), shape)
    masses = plane.masses(by_system, points, centres, radii)
    p_values, smallest = _corrected_p(np.sqrt(masses), design, *shuffling)
    means = np.array([masses[design.groups == side].mean(axis=0) for side in (0, 1)])
    # Weight times distance is a transport cost. The roots put a mode that one group lacks before
    # a shared one whose weight has merely made room for it.
    scores = radii * np.diff(np.sqrt(means), axis=0)[0] ** 2
    if (p_values <= ALPHA).any():
        scores[p_values > ALPHA] = 0.0

    richer = means.argmax(axis=0)
    modes: list[ModeDifference] = []
    floor = max(_LEAST_SCORE * scores.max(), _ROUND_OFF**2)
    while len(modes) < _MOST_MODES and scores[best := scores.argmax()] > floor:
        side, centre, radius = richer[best], centres[best], radii[best]
        scores[(richer == side) & (np.abs(centres - centre) < radii + radius)] = 0.0
        gaps, excess = np.abs(points - centre), np.where(sides == side, shares, -shares)
        inside = gaps < radius
        core = plane.core(points[inside], excess[inside], centre, radius)
        frequency, decay_rate = (
            plane.median(values[inside], core) for values in (peaks.frequencies, peaks.decay_rates)
        )
        inside = gaps <= plane.reach(gaps[inside], excess[inside])
        low, high = peaks.band(excess, frequency)
        banded = (low <= peaks.frequencies) & (peaks.frequencies < high)
        least = min(excess[inside].sum() / 2, _LEAST_EXCESS * shares[banded].sum())
        band = (low, high) if excess[banded].sum() > least else None
        if band and any(m.band and low < m.band[1] and m.band[0] < high for m in modes):
            band = None
        counted = banded if band else inside
        own, other = (shares[counted & (sides == s)].sum() for s in (side, 1 - side))
        share = costs[np.abs(ends[side] - centre) < radius].sum()
        numbers = float(own), float(other), float(share), float(p_values[best])
        modes.append(ModeDifference(design.names[side], frequency, decay_rate, *numbers, band))
    return modes, smallest


def _two_groups(comparison: Comparison, first: Any, second: Any, independent: bool) -> Design:
    if not isinstance(comparison, Comparison):
        raise DataError("This needs the spectra behind the distances. Give the result of compare.")
    if not (comparison.spectra or {"sensors", "segment"} & comparison.settings.keys()):
        raise SettingsError(
            f"{comparison.settings['method']} fits no modes and sees no frequency, so none can be "
            "singled out. Choose a method that fits a spectrum."
        )
    design = Design.read(comparison.groups, comparison.subjects, len(comparison.names), independent)
    names = list(map(str, design.names))
    wanted = {str(group) for group in (first, second) if group is not None}
    if len(names) == 2 and wanted <= set(names):
        return design
    if len(wanted.intersection(names)) != 2:
        raise DataError(f"Name two different groups, out of {listed(names, 10)}.")
    return design.only(sorted(map(names.index, wanted)))


def _corrected_p(
    values: Floats, design: Design, permutations: int, seed: int
) -> tuple[Floats, float]:
    """Each column's correlation with the groups, against the largest under each relabelling."""
    values = values - values.mean(axis=0)
    values /= np.maximum(np.linalg.norm(values, axis=0), _ROUND_OFF**0.5)

    def correlations(batch: Ints) -> Floats:
        labels = batch[:, design.units].astype(np.float64)
        labels -= labels.mean(axis=1, keepdims=True)
        return np.asarray(np.abs(labels @ values) / np.linalg.norm(labels, axis=1, keepdims=True))

    batches = design.relabellings(permutations, seed)
    largest = np.sort(np.concatenate([correlations(batch).max(axis=1) for batch in batches]))
    below = np.searchsorted(largest, correlations(design.labels[None])[0] - _ROUND_OFF)
    smallest = max(design.least_p, 1 / len(largest))
    return np.maximum((len(largest) - below) / len(largest), smallest), smallest


def _places(spectra: Sequence[Spectrum]) -> tuple[Floats, float | None]:
    """All modes' frequencies and decay rates, by the sample unless every rate is known."""
    known = all(spectrum.rate for spectrum in spectra)
    places = [
        np.array([np.abs(s.frequencies), s.decay_rates]) / (1.0 if known else s.rate or 1.0)
        for s in spectra
    ]
    return np.concatenate(places, axis=1), spectra[0].rate if known else None
