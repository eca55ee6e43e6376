"""The studies motifs, ratio, curriculum and mamba, and their statistics."""

import itertools
import json
import shutil
from dataclasses import replace

import numpy as np
import pytest
from scipy import stats
from scipy.spatial.distance import cdist

import koopcore
from koopcore import DataError, ReadError
from koopstudies import (
    _benchmarks,
    _cohort_statistics as statistics,
    _cohorts,
    _curriculum,
    _mamba,
    _motifs,
    _ratio,
)
from koopstudies._cohorts import FULL, GROUPS, MASTER, PARTIAL, UNTRAINED
from koopstudies._outcome import NOT_REPRODUCED, REPRODUCED, UNDECIDED
from koopstudies._study import AS_PUBLISHED, Context
from koopui.paths import SAMPLES

CONTEXT = Context(SAMPLES)
TINY = {"seeds": 2, "components": 2, "rank": 2, "window": 4}


def measured(seed, size=5, shift=0.0, offset=0.0):
    """Random points, of which Partial's are `shift` further from Master's."""
    random = np.random.default_rng(seed)
    groups = np.repeat(GROUPS, size)
    points = random.normal(size=(len(groups), 6))
    points[groups == PARTIAL, 0] += shift
    final = np.linalg.norm(points[:, None] - points, axis=-1) + offset * (1 - np.eye(len(groups)))
    parts = itertools.cycle(["a", "bc", "b", "ac"])
    networks = [
        _cohorts.Network(
            group,
            frozenset(next(parts) if group == PARTIAL else "abc"),
            True,
            [0, 1, 2],
            [*random.uniform(0.5, 0.9, 2), 1.0],
            0.0,
            ["recorded"],
        )
        for group in groups
    ]
    course = random.random((len(groups), 3))
    cohort = _cohorts.Cohort("random", {}, networks)
    return _cohorts.Measured(cohort, final, course, course, [size] * len(groups), [])


def to_master(own, group):
    return own.final[own.groups == group][:, own.groups == MASTER]


def test_tests_against_full_agree_with_scipy():
    own = measured(0, shift=2.5)
    found, full = statistics.against([own], FULL, 0), to_master(own, FULL)
    by_pair, by_network = [], []
    for group, contrast in found.items():
        by_pair.append(stats.ttest_ind(to_master(own, group).ravel(), full.ravel()).pvalue)
        means = to_master(own, group).mean(1), full.mean(1)
        by_network.append(stats.permutation_test(means, lambda a, b: a.mean() - b.mean()).pvalue)
        interval = contrast.difference - contrast.reach, contrast.difference + contrast.reach
        assert interval == pytest.approx(tuple(stats.ttest_ind(*means).confidence_interval()))
    assert len(found) == 4
    assert [c.t_p for c in found.values()] == pytest.approx(stats.false_discovery_control(by_pair))
    exact = stats.false_discovery_control(by_network)
    assert [c.permutation_p for c in found.values()] == pytest.approx(exact, abs=0.025)


def test_a_configurations_own_level_is_no_group_difference():
    def test(offset):
        second = measured(2, offset=offset)
        rows = np.flatnonzero((second.groups != PARTIAL) | (np.arange(30) % 5 == 0))
        cohort = replace(second.cohort, trained=[second.cohort.trained[row] for row in rows])
        second = replace(second, cohort=cohort, final=second.final[np.ix_(rows, rows)])
        return statistics.contrast([measured(1), second], PARTIAL, FULL, MASTER, 0)

    level, raised = test(0), test(100)
    assert raised.networks == (6, 10)
    assert raised.difference == pytest.approx(level.difference)
    assert raised.permutation_p == level.permutation_p


def test_permuting_networks_holds_its_level_where_the_t_test_does_not(monkeypatch):
    monkeypatch.setattr(statistics, "PERMUTATIONS", 199)
    found = [statistics.contrast([measured(s)], PARTIAL, FULL, MASTER, s) for s in range(300)]
    assert np.mean([own.permutation_p < 0.05 for own in found]) < 0.08
    assert np.mean([own.t_p < 0.05 for own in found]) > 0.15


def test_medians_leave_out_a_networks_zero_to_itself():
    own = measured(0, size=2)
    medians = statistics.medians([own])
    assert medians[1, 1] == own.final[2, 3]
    assert medians[1, 4] == medians[4, 1] == np.median(to_master(own, FULL))


def test_the_regression_on_accuracy_agrees_with_scipy():
    own = measured(3, size=2)
    gaps = 1 - np.array([network.accuracies for network in own.cohort.kept[2:]])
    values = own.to_master[2:]
    fit, line = statistics.on_accuracy([own], 0), stats.linregress(gaps.ravel(), values.ravel())
    expected = (line.slope, line.intercept, line.rvalue**2, line.pvalue)
    assert (fit.slope, fit.intercept, fit.r_squared, fit.pair_p) == pytest.approx(expected)
    trends = [np.cov(x, y)[0, 1] for x, y in zip(gaps, values, strict=True)]
    exact = stats.permutation_test([trends], np.mean, permutation_type="samples").pvalue
    assert fit.network_p == pytest.approx(exact, abs=0.02)


def test_the_regression_on_shared_tasks_finds_a_planted_line():
    own = measured(0)
    assert statistics.on_shared_tasks([own], 0).network_p > 0.05
    taught = np.array([[task in n.pretraining for task in "abc"] for n in own.cohort.kept])

    fit = statistics.on_shared_tasks([replace(own, final=cdist(taught, taught, "jaccard"))], 0)
    assert (fit.slope, fit.intercept, fit.r_squared) == pytest.approx((-1, 1, 1))
    assert len(fit.points) == 45
    assert (fit.slopes(-1, True), fit.slopes(1, True)) == (REPRODUCED, NOT_REPRODUCED)


@pytest.mark.parametrize(
    ("difference", "reach", "p", "differs", "alike"),
    [
        (0.5, 0.1, 0.01, REPRODUCED, NOT_REPRODUCED),
        (-0.5, 0.1, 0.01, NOT_REPRODUCED, NOT_REPRODUCED),
        (0.05, 0.1, 0.4, UNDECIDED, REPRODUCED),
        (0.05, 0.5, 0.9, UNDECIDED, UNDECIDED),
    ],
)
def test_verdicts(difference, reach, p, differs, alike):
    found = statistics.Contrast((5, 5), 1.0, difference, reach, 0.0, p)
    assert (found.differs(True), found.alike(True)) == (differs, alike)
    assert NOT_REPRODUCED not in (found.differs(False), found.alike(False))


def test_attractors_obey_the_lorenz_equations():
    trial = _benchmarks.attractor(30, 1, np.random.default_rng(0))[0]
    x, y, z = np.random.default_rng(0).random(3)
    orbit = []
    for _ in range(200):
        orbit.append((x, y, z))
        x, y, z = x + 0.1 * (y - x), y + 0.01 * (x * (30 - z) - y), z + 0.01 * (x * y - 8 / 3 * z)
    np.testing.assert_allclose(trial, (orbit - np.min(orbit)) / np.ptp(orbit), atol=1e-9)


def test_motifs_reports_the_gap_of_its_own_systems():
    outcome = _motifs.STUDY.run(CONTEXT, trials=10, rank=3, window=4)
    systems = outcome.exhibits[0].systems
    distances = koopcore.compare(systems, "cka").distances
    pairs = list(itertools.combinations(range(9), 2))
    within = np.mean([distances[i, j] for i, j in pairs if i // 3 == j // 3])
    across = np.mean([distances[i, j] for i, j in pairs if i // 3 != j // 3])
    assert outcome.tables[0].columns["Gap"][1] == pytest.approx(across - within)
    assert {claim.verdict for claim in outcome.claims} == {UNDECIDED}


def test_the_ratio_models_hold_what_they_should():
    assert set(_ratio._PAIRS) == set(itertools.permutations(range(7), 2))
    family = _ratio.families(1, 40, 0)[0]
    random = np.random.default_rng(0)
    a, _, _, b = (_benchmarks.attractor(rho, 40, random) for rho in (0.5, 5, 10, 15))
    for (one, two, three), share in zip(family, (1, 0.5, 0.25), strict=True):
        noises = [one.trials - a, two.trials - a, three.trials - a - share * (b - b[:, :1])]
        covariance = np.cov(np.reshape(noises, (3, -1))) / (0.01 * share) ** 2
        np.testing.assert_allclose(covariance, np.eye(3), atol=0.04)


def test_gap_and_linearity_agree_with_scipy():
    values = np.random.default_rng(0).random((2, 4, 3))
    response = _ratio.Response(values)
    fits = [[stats.linregress([1, 0.5, 0.25], row).rvalue ** 2 for row in part] for part in values]
    assert response.linearity == pytest.approx(np.mean(fits, axis=1))
    assert response.gap == pytest.approx(values[..., 0].mean(1) - values[..., 2].mean(1))
    assert _ratio.Response(np.ones((2, 4, 3))).score == 0


def test_the_search_shows_its_best_beside_the_published_choice():
    outcome = _ratio.STUDY.run(CONTEXT, "quick", pairs=1, trials=6, rank=2, search_rank=2)
    choice, tried = (table.columns for table in outcome.tables[1:])
    assert (choice["Delays"][0], choice["Interval"][0]) == (33, 6)
    searched = zip(tried["Delays"], tried["Interval"], tried["Score"], strict=True)
    assert choice["Score"][1] >= max(score for *point, score in searched if point != [33, 6])


@pytest.mark.parametrize(("name", "least"), [("curriculum", 5), ("mamba", 3)])
def test_the_shipped_recordings_hold_the_networks_that_met_the_criterion(name, least):
    for cohort in _cohorts.load(SAMPLES / name, name, bool, {"seeds": None, "components": 1}):
        assert min(sum(n.group == group for n in cohort.trained) for group in GROUPS) >= least
        for network in cohort.trained:
            learnt = network.accuracies[-1] >= 0.99
            assert bool(network.states) == (learnt or network.group == UNTRAINED)


def test_a_hidden_state_that_only_rises_is_not_taken_for_a_clock():
    rng = np.random.default_rng(0)
    rising = np.cumsum(rng.uniform(0.1, 1, (2, 200, 1)), axis=1)
    systems = [koopcore.System(np.hstack([own, rng.normal(size=(200, 2))])) for own in rising]
    # Beside an integrator's range the noise hardly counts, so the two look alike only with it.
    assert CONTEXT.compare(systems, "cka", {}).distances[0, 1] < 0.05
    assert koopcore.compare(systems, "cka").distances[0, 1] > 0.9


def test_the_course_is_each_checkpoints_own_distance():
    settings = _curriculum.STUDY.resolve("quick", TINY)
    cohort = _cohorts.load(SAMPLES / "curriculum", "curriculum", bool, settings)[0]
    own = _cohorts.measure(cohort, "procrustes", settings, CONTEXT)
    for row, network in enumerate(cohort.kept):
        partner = cohort.kept[own.partners[row]]
        assert partner.group == MASTER
        assert partner is not network
        ends = [network.states[-1], partner.states[-1]]
        result = koopcore.compare(network.states, "procrustes", against=ends, **AS_PUBLISHED)
        expected = result.distances
        np.testing.assert_allclose(np.c_[own.to_end[row], own.to_master[row]], expected, atol=1e-7)


def test_bad_recordings_are_named_with_the_remedy(tmp_path):
    def run():
        _mamba.STUDY.run(CONTEXT, "quick", recordings=str(tmp_path))

    with pytest.raises(DataError, match="koopscope record mamba"):
        run()
    shipped = next((SAMPLES / "mamba").glob("*.npz"))
    path = tmp_path / shipped.name
    for content in (b"", b"text", shipped.read_bytes()[:5000]):
        path.write_bytes(content)
        with pytest.raises(ReadError, match=shipped.name):
            run()
    with np.load(shipped) as archive:
        about = json.loads(str(archive["about"]))
    np.savez(path, about=json.dumps(about))
    with pytest.raises(ReadError, match="not a recording"):
        run()
    np.savez(path, about=json.dumps(about | {"networks": []}))
    with pytest.raises(DataError, match="two Master networks"):
        run()
    np.savez(path, about=json.dumps(about | {"networks": [], "steps": 200}))
    shutil.copy(shipped, tmp_path / "other.npz")
    with pytest.raises(DataError, match="different steps"):
        run()
