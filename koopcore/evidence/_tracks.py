"""Each mode's frequency and decay, followed from system to system along a number."""

from dataclasses import dataclass, field

import numpy as np
from scipy.optimize import linear_sum_assignment

from koopcore._comparison import Comparison
from koopcore._errors import Notice, SettingsError
from koopcore._result import Call, Result, Table, columns
from koopcore._spectrum import Spectrum, decay_name
from koopcore.evidence import _labelled as labelled, _permanova as permanova, _words as words
from koopcore.evidence._design import Design
from koopcore.evidence._groups import INDEPENDENT, check_shuffling
from koopcore.evidence._words import ALPHA, p_text, too_few
from koopcore.typing import Complexes, Floats, Ints, Progress

_MOST_TRACKS = 6
_LEAST_WEIGHT = 0.02
_LEAST_SYSTEMS, _LEAST_SHARE = 3, 0.2  # in which a track must be found
_REACH = 0.5  # the gap between two matched modes' exponents, over their mean size
_BY_WEIGHT, _BY_SUPPORT = 0.05, 0.1  # costs, on the scale of that gap
_ROUND_OFF = 1e-7  # of the sampling rate


@dataclass(frozen=True, eq=False)
class Track:
    """One mode. Arrays have an entry for each system, which is NaN where it was not found.

    Attributes:
        frequencies: In Hz, or cycles a sample if the rate is unknown.
        decay_rates: Per second, or per sample.
        weights: Its share of the system's spectrum.
        slopes: Of frequency and of decay against the number, within subjects where it varies there.
        p_values: For a steady rise or fall in each, corrected for all tracks.
    """

    frequencies: Floats
    decay_rates: Floats
    weights: Floats
    slopes: tuple[float, float]
    p_values: tuple[float, float]


@dataclass(frozen=True, eq=False)
class Tracks(Result):
    """The result of `tracks`.

    Attributes:
        label: The number.
        values: Each system's number.
        names: The systems.
        modes: Up to six tracks, the heaviest first.
        smallest_p: No data with these labels could have given a lower p-value.
        rate: The sampling rate after preparation, if it is known for all systems.
        decay_name: "Decay rate", or "Fitted decay" under a method that biases it.
    """

    label: str
    values: Floats = field(repr=False)
    names: tuple[str, ...] = field(repr=False)
    modes: tuple[Track, ...] = field(repr=False)
    smallest_p: float
    rate: float | None
    decay_name: str
    warnings: tuple[Notice, ...]
    labelling: Design = field(repr=False)
    call: Call | None = field(default=None, repr=False)

    @property
    def title(self) -> str:
        return f"Modes against {self.label}"

    @property
    def sentence(self) -> str:
        if not self.modes:
            return "No mode above the background recurs in enough systems to be followed."
        head = f"{len(self.modes)} mode{'s were' if self.modes[1:] else ' was'} followed"
        if self.smallest_p > ALPHA:
            return f"{head}. {too_few(self.labelling, self.smallest_p)}"
        unit, what = (
            "Hz" if self.rate else "cycles a sample",
            ("frequency", self.decay_name.lower()),
        )
        trends = [
            f"the {what[kind]} of mode {number}, near "
            f"{words.number(float(np.nanmedian(track.frequencies)))} {unit}, "
            f"{'rises' if track.slopes[kind] > 0 else 'falls'} (p = {p_text(p)})"
            for number, track in enumerate(self.modes, 1)
            for kind, p in enumerate(track.p_values)
            if p <= ALPHA
        ]
        if not trends:
            return f"{head}, and no frequency or decay clearly rises or falls with {self.label}."
        return f"{head}. As {self.label} grows, {'; '.join(trends)}."

    @property
    def table(self) -> Table:
        unit, per = ("Hz", "1/s") if self.rate else ("cycles a sample", "per sample")
        headings = (
            *("Mode", "Systems", "Weight"),
            *(f"Frequency ({unit})", "Its slope", "Its p"),
            *(f"{self.decay_name} ({per})", "Decay's slope", "Decay's p"),
        )
        rows = [
            (
                *(number, int(np.isfinite(t.weights).sum()), float(np.nanmean(t.weights))),
                *(float(np.nanmedian(t.frequencies)), t.slopes[0], t.p_values[0]),
                *(float(np.nanmedian(t.decay_rates)), t.slopes[1], t.p_values[1]),
            )
            for number, t in enumerate(self.modes, 1)
        ]
        return columns(headings, rows)

    @property
    def prose(self) -> str:
        return (
            "Modes above the background were matched between systems by optimal assignment, each "
            f"system to the nearest before it, without regard to {self.label}. Trends were tested "
            "by rank correlation, corrected by the permutation distribution of the largest "
            f"(Nichols and Holmes 2002). {self.labelling.description}"
        )


def tracks(
    comparison: Comparison,
    label: str,
    *,
    permutations: int = 999,
    seed: int = 0,
    independent: bool = False,
    progress: Progress | None = None,
) -> Tracks:
    """Follow each mode along a number, and test its frequency and decay for a trend.

    The keywords are those of `group_test`. Two modes whose frequencies cross may trade tracks.

    Raises:
        KoopscopeError: If the method fits no modes, or the label is not a number that varies.
    """
    from scipy.stats import rankdata  # slow to import

    shuffling, independent = check_shuffling(permutations, seed), INDEPENDENT.check(independent)
    if not labelled.among_themselves(comparison).spectra:
        raise SettingsError(
            f"{comparison.settings['method']} fits no modes, so none can be followed. Choose a "
            "method that fits a spectrum."
        )
    fair = labelled.along(comparison, label, (), independent, progress)
    design, rows = fair.design, fair.design.rows
    spectra = [fair.comparison.spectra[row] for row in rows]
    rate = spectra[0].rate if all(spectrum.rate for spectrum in spectra) else None
    distances = fair.comparison.distances[np.ix_(rows, rows)]
    exponents, weights = _followed([_modes(own, rate) for own in spectra], distances)
    counts = np.isfinite(weights).sum(axis=0)
    order = np.argsort(-np.nansum(weights, axis=0), kind="stable")
    order = order[counts[order] >= max(_LEAST_SYSTEMS, _LEAST_SHARE * len(rows))][:_MOST_TRACKS]

    modes, smallest = [], max(design.least_p, 1 / (shuffling[0] + 1))
    if len(order):
        series = np.hstack([exponents.imag[:, order] / (2 * np.pi), -exponents.real[:, order]])
        steady = np.nanstd(series, axis=0) < _ROUND_OFF * (rate or 1.0)
        ranks = _within(rankdata(series, axis=0, nan_policy="omit"), design.strata) * ~steady
        p_values, smallest = permanova.corrected_p(ranks, design, *shuffling)
        along = _within(np.where(np.isnan(series), np.nan, design.values[:, None]), design.strata)
        spread = (along**2).sum(axis=0)
        slopes = (along * _within(series, design.strata)).sum(axis=0) / np.where(spread, spread, 1)
        # A slope that an outlier has turned round would be worded as the wrong trend.
        p_values[slopes * (design.groups @ ranks) <= 0] = 1.0
        for first, track in enumerate(order):
            both = [first, first + len(order)]
            (a, b), (p, q) = slopes[both].tolist(), p_values[both].tolist()
            modes.append(
                Track(series[:, first], series[:, both[1]], weights[:, track], (a, b), (p, q))
            )
    how = {"permutations": shuffling[0], "seed": shuffling[1], "independent": independent}
    return Tracks(
        label=label,
        values=np.array(labelled.labels_at(comparison, [label], fair.rows)[label], np.float64),
        names=tuple(comparison.names[row] for row in fair.rows),
        modes=tuple(modes),
        smallest_p=smallest,
        rate=rate,
        decay_name=decay_name(comparison.settings),
        warnings=fair.notes,
        labelling=design,
        call=Call("tracks", {"label": label} | how),
    )


def _modes(spectrum: Spectrum, rate: float | None) -> tuple[Complexes, Floats]:
    """The exponents and weights of those that count, with one entry for a conjugate pair."""
    frequencies = spectrum.frequencies if spectrum.iq else np.abs(spectrum.frequencies)
    exponents = 2j * np.pi * frequencies - spectrum.decay_rates
    exponents /= 1.0 if rate else spectrum.rate or 1.0
    exponents, pairs = np.unique(exponents, return_inverse=True)
    weights = np.bincount(pairs, spectrum.weights * ~spectrum.background).astype(np.float64)
    kept = weights >= _LEAST_WEIGHT
    return np.asarray(exponents[kept], np.complex128), weights[kept]


def _followed(modes: list[tuple[Complexes, Floats]], distances: Floats) -> tuple[Complexes, Floats]:
    """(systems, tracks) of exponents and of weights, NaN in a gap.

    Systems are taken in the order of their minimum spanning tree. The number plays no part, or
    following it through a cloud of modes would make a trend of its own.
    """
    count = len(modes)
    exponents, weights = np.empty((count, 0), np.complex128), np.empty((count, 0))
    done, gaps = np.zeros(count, bool), distances.sum(axis=1)
    for step in range(count):
        system = int(np.where(done, np.inf, gaps).argmin())
        gaps = np.minimum(gaps, distances[system]) if step else distances[system]
        own, sizes = modes[system]
        seen, each = np.isfinite(weights), np.arange(weights.shape[1])
        nearest = np.where(seen, distances[system][:, None], np.inf).argmin(axis=0)
        known = exponents[nearest, each]
        apart = np.abs(own[:, None] - known) / ((np.abs(own)[:, None] + np.abs(known)) / 2 + 1e-12)
        apart /= 1 + 2 * ((own.imag[:, None] == 0) & (known.imag == 0))  # decay alone varies more
        costs = apart + _BY_WEIGHT * np.abs(np.log(sizes[:, None] / weights[nearest, each]))
        costs -= _REACH + _BY_SUPPORT * seen.sum(axis=0) / max(step, 1)
        costs = np.where(apart < _REACH, np.minimum(costs, 0.0), 0.0) * np.sqrt(sizes)[:, None]
        found, tracks = linear_sum_assignment(costs)
        matched = costs[found, tracks] < 0
        places = np.full(len(own), -1)
        places[found[matched]] = tracks[matched]
        if new := int((places < 0).sum()):
            places[places < 0] = len(each) + np.arange(new)
            exponents = np.hstack([exponents, np.full((count, new), complex(np.nan, np.nan))])
            weights = np.hstack([weights, np.full((count, new), np.nan)])
        exponents[system, places], weights[system, places], done[system] = own, sizes, True
    return exponents, weights


def _within(values: Floats, strata: Ints) -> Floats:
    """Each column less its mean in the stratum, with 0 in a gap."""
    levels, codes = np.unique(strata, return_inverse=True)
    members, seen = permanova.indicator(codes, len(levels)), np.isfinite(values)
    means = (members @ np.nan_to_num(values)) / np.maximum(members @ seen.astype(np.float64), 1)
    return np.where(seen, values - means[codes], 0.0)
