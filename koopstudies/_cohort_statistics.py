"""Tests and regressions on the networks' dissimilarities, and the rules for their verdicts.

Each has the p-value that the source reports, which takes every pair as an independent sample, and
one that takes networks as the samples. Verdicts rest on the second.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy import stats

from koopcore.typing import Floats, Ints
from koopstudies._benchmarks import LEVEL, verdict
from koopstudies._cohorts import FULL, GROUPS, MASTER, PARTIAL, UNTRAINED, Measured
from koopstudies._outcome import REPRODUCED, UNDECIDED, Verdict

PERMUTATIONS = 9999
MARGIN = 0.2
"""Two groups count as alike if they differ by less than this share. The source finds a difference
at 26% (Partial), and none at 15% (Full & unfrozen)."""


@dataclass(frozen=True)
class Contrast:
    """A group's dissimilarity to a reference group, less that of a baseline group."""

    networks: tuple[int, int]
    """Of the group and of the baseline, in the cohorts that have both."""
    baseline: float
    difference: float
    reach: float
    """Half the width of the difference's 95% interval, over networks."""
    t_p: float
    permutation_p: float

    def differs(self, as_published: bool, either_way: bool = False) -> Verdict:
        """On the claim that the group lies further from the reference."""
        if self.permutation_p >= LEVEL:
            return UNDECIDED
        return verdict(either_way or self.difference > 0, as_published)

    def alike(self, as_published: bool) -> Verdict:
        """On the claim that the two do not differ. A large p alone does not show that."""
        if self.permutation_p < LEVEL:
            return verdict(False, as_published)
        close = abs(self.difference) + self.reach < MARGIN * self.baseline
        return REPRODUCED if close else UNDECIDED


@dataclass(frozen=True, eq=False)
class Regression:
    points: Floats
    slope: float
    intercept: float
    r_squared: float
    pair_p: float
    network_p: float
    network_sign: float
    """The direction of the trend that `network_p` tests."""

    def slopes(self, sign: float, as_published: bool) -> Verdict:
        if self.network_p >= LEVEL or self.network_sign * self.slope <= 0:
            return UNDECIDED
        return verdict(self.slope * sign > 0, as_published)


def _rows(measured: Measured, group: str, reference: str) -> Floats:
    """(group, reference) dissimilarities. A network is never compared with itself."""
    final = np.where(np.eye(len(measured.final)), np.nan, measured.final)
    return np.asarray(final[np.ix_(measured.groups == group, measured.groups == reference)])


def medians(cohorts: Sequence[Measured]) -> Floats:
    """(groups, groups), over the pairs of all cohorts; NaN where there is no pair."""

    def median(first: str, second: str) -> float:
        values = np.concatenate([_rows(own, first, second).ravel() for own in cohorts])
        return float(np.nanmedian(values)) if np.isfinite(values).any() else np.nan

    return np.array([[median(first, second) for second in GROUPS] for first in GROUPS])


def contrast(
    cohorts: Sequence[Measured], group: str, baseline: str, reference: str, seed: int
) -> Contrast | None:
    """None without two networks on each side. The three groups must be different ones.

    A network's value is its mean dissimilarity to its cohort's reference networks. Labels are
    permuted within cohorts, and the difference is that of a model with a mean for each cohort.
    """
    blocks = [[_rows(own, name, reference) for name in (group, baseline)] for own in cohorts]
    blocks = [block for block in blocks if block[0].size and block[1].size]
    counts = [sum(len(block[side]) for block in blocks) for side in (0, 1)]
    if min(counts) < 2:
        return None
    pairs = [np.concatenate([block[side].ravel() for block in blocks]) for side in (0, 1)]
    values = [_centred(np.concatenate(block).mean(axis=1)) for block in blocks]
    labels = [_centred(np.repeat([1.0, 0.0], list(map(len, block)))) for block in blocks]
    x, y = np.concatenate(labels), np.concatenate(values)
    difference = x @ y / (x @ x)
    freedom = len(x) - len(blocks) - 1
    error = np.sqrt(np.sum((y - difference * x) ** 2) / freedom / (x @ x))
    random = np.random.default_rng(seed)
    null = sum(
        own[_orders(len(own), random)] @ label for own, label in zip(values, labels, strict=True)
    )
    return Contrast(
        (counts[0], counts[1]),
        float(pairs[1].mean()),
        float(difference),
        float(error * stats.t.ppf(0.975, freedom)),
        float(np.nan_to_num(stats.ttest_ind(*pairs).pvalue, nan=1.0)),
        _two_sided(float(x @ y), np.asarray(null)),
    )


def against(cohorts: Sequence[Measured], baseline: str, seed: int) -> Mapping[str, Contrast]:
    """Each other group against `baseline`, by dissimilarity to Master, with adjusted p-values."""
    others = [group for group in GROUPS if group not in (baseline, MASTER)]
    tried = {group: contrast(cohorts, group, baseline, MASTER, seed) for group in others}
    found = {group: own for group, own in tried.items() if own}
    if not found:
        return {}
    raw = [(own.t_p, own.permutation_p) for own in found.values()]
    adjusted = stats.false_discovery_control(raw, axis=0).tolist()
    return {
        group: replace(own, t_p=t_p, permutation_p=permutation_p)
        for (group, own), (t_p, permutation_p) in zip(found.items(), adjusted, strict=True)
    }


def on_accuracy(cohorts: Sequence[Measured], seed: int) -> Regression | None:
    """Each checkpoint's dissimilarity to a trained Master network, on their gap in accuracy.

    By network: whether the trend within a network leans one way, by flipping the trends' signs.
    """
    series = []
    for own in cohorts:
        kept = own.cohort.kept
        for network, partner, values in zip(kept, own.partners, own.to_master, strict=True):
            if network.group != UNTRAINED:
                gaps = np.abs(np.subtract(network.accuracies, kept[partner].accuracies[-1]))
                series.append(np.c_[gaps, values][np.unique(network.epochs, return_index=True)[1]])
    trends = np.array([_centred(points[:, 0]) @ points[:, 1] for points in series])
    signs = np.random.default_rng(seed).choice(
        np.array([-1, 1], np.int8), (PERMUTATIONS, len(trends))
    )
    return _regression(series, trends.sum(), np.array([row @ trends for row in signs]))


def on_shared_tasks(cohorts: Sequence[Measured], seed: int) -> Regression | None:
    """Pairs of Partial and Full networks, on the share of their tasks that both were taught.

    By network: the curricula are permuted among a cohort's networks, as in a Mantel test.
    """
    random = np.random.default_rng(seed)
    series, trend, null = [], 0.0, np.zeros(PERMUTATIONS)
    for own in cohorts:
        rows = np.flatnonzero(np.isin(own.groups, (PARTIAL, FULL)))
        if len(rows) < 2:
            continue
        kept = own.cohort.kept
        tasks = [kept[row].pretraining for row in rows]
        shares = np.array([[len(a & b) / len(a | b) for b in tasks] for a in tasks])
        first, second = np.triu_indices(len(rows), 1)
        values = own.final[rows[first], rows[second]]
        series.append(np.c_[shares[first, second], values])
        centred = _centred(values)
        trend += shares[first, second] @ centred
        null += [shares[to[first], to[second]] @ centred for to in _orders(len(rows), random)]
    return _regression(series, trend, null)


def _regression(series: Sequence[Floats], trend: float, null: Floats) -> Regression | None:
    points = np.concatenate([np.empty((0, 2)), *series])
    if len(points) < 3 or not np.ptp(points, axis=0).all():
        return None
    fit = stats.linregress(*points.T)
    numbers = (fit.slope, fit.intercept, fit.rvalue**2, fit.pvalue)
    slope, intercept, r_squared, pair_p = map(float, numbers)
    network_p = _two_sided(trend, null)
    return Regression(points, slope, intercept, r_squared, pair_p, network_p, np.sign(trend))


def _centred(values: Floats) -> Floats:
    return np.asarray(values - values.mean())


def _orders(count: int, random: np.random.Generator) -> Ints:
    return random.permuted(np.tile(np.arange(count), (PERMUTATIONS, 1)), axis=1)


def _two_sided(observed: float, null: Floats) -> float:
    """Round-off must not break a tie with the observed arrangement."""
    return float((1 + np.sum(np.abs(null) >= abs(observed) * (1 - 1e-9))) / (1 + len(null)))
