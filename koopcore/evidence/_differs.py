"""Where in the complex plane, and so at which frequencies and decay rates, two groups differ."""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from scipy import sparse

from koopcore._comparison import Comparison
from koopcore._errors import DataError, SettingsError, listed
from koopcore._job import Job
from koopcore._plan import plan
from koopcore._result import Call
from koopcore._runtime._cache import NO_CACHE
from koopcore._settings import Setting
from koopcore._spectrum import Spectrum
from koopcore.evidence import _labelled as labelled, _plane as plane
from koopcore.evidence._bands import differing_bands
from koopcore.evidence._channels import by_channel
from koopcore.evidence._design import Design
from koopcore.evidence._differences import Differences, ModeDifference
from koopcore.evidence._groups import INDEPENDENT, check_shuffling
from koopcore.evidence._matching import Fair
from koopcore.evidence._peaks import Peaks
from koopcore.evidence._permanova import corrected_p
from koopcore.evidence._words import ALPHA
from koopcore.typing import Complexes, Floats, Ints, Progress

_MOST_MODES = 6
_LEAST_SCORE = 0.03  # relative to the first mode's
_LEAST_EXCESS = 0.05  # of both groups' weight in a band, for the band to tell the difference
_ROUND_OFF = 1e-9
_LEAST_P = Setting("least_p", "Least p", float, 0.0, "That of a test of all groups.", low=0, high=1)


def what_differs(
    comparison: Comparison,
    first: Any = None,
    second: Any = None,
    *,
    by: str | None = None,
    permutations: int = 999,
    seed: int = 0,
    independent: bool = False,
    least_p: float = 0.0,
    progress: Progress | None = None,
) -> Differences:
    """The frequencies, decay rates and channels that carry the distance between two groups.

    Args:
        comparison: By a method that fits spectra. Its groups and subjects are used.
        first: A group. With only two groups, both may be left out.
        second: Another group.
        by: The label whose values are the groups, if not the comparison's own.
        permutations: As for `group_test`.
        seed: As for `group_test`.
        independent: As for `group_test`.
        least_p: No p-value is given below this: that of a test of all groups, if this pair was
            chosen among several.
        progress: As for `group_test`.

    Raises:
        KoopscopeError: If the comparison has no spectra, or not these groups.
    """
    shuffling = check_shuffling(permutations, seed)
    if not isinstance(comparison, Comparison):
        raise DataError("This needs the spectra behind the distances. Give the result of compare.")
    comparison = comparison if by is None else comparison.by(by)
    design = _two_groups(comparison, first, second, INDEPENDENT.check(independent))
    fair = Fair.of(comparison, design, progress)
    found = (_by_modes if comparison.spectra else _by_bands)(fair, shuffling)
    places = [(mode.frequency, _half_width(mode)) for mode in found.modes]
    channels = tuple(by_channel(fair, places, found.rate, shuffling))
    keywords = {"first": str(design.names[0]), "second": str(design.names[1])}
    keywords |= {"by": name} if (name := by or labelled.grouping_label(comparison)) else {}
    how = {"permutations": shuffling[0], "seed": shuffling[1], "independent": not design.together}
    found = replace(found, by_channel=channels, call=Call("what_differs", keywords | how))
    return found.after_search(least_p) if _LEAST_P.check(least_p) else found


def _half_width(mode: ModeDifference) -> float:
    if mode.band and math.isnan(mode.decay_rate):
        return (mode.band[1] - mode.band[0]) / 4
    return abs(mode.decay_rate) / (2 * np.pi)


def _by_modes(fair: Fair, shuffling: tuple[int, int]) -> Differences:
    design = fair.design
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
    test = partial(corrected_p, design=design, permutations=shuffling[0], seed=shuffling[1])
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
    p_values, smallest = corrected_p(np.sqrt(masses), design, *shuffling)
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


def _places(spectra: Sequence[Spectrum]) -> tuple[Floats, float | None]:
    """All modes' frequencies and decay rates, by the sample unless every rate is known."""
    known = all(spectrum.rate for spectrum in spectra)
    places = [
        np.array([np.abs(s.frequencies), s.decay_rates]) / (1.0 if known else s.rate or 1.0)
        for s in spectra
    ]
    return np.concatenate(places, axis=1), spectra[0].rate if known else None
