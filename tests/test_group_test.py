"""The group test against scikit-bio, against brute force, and on bad input."""

import itertools

import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import cdist
from scipy.stats import f_oneway

import koopcore
from koopcore.evidence import group_test


def cloud(count, seed=0, shift=0.0, metric="euclidean"):
    points = np.random.default_rng(seed).standard_normal((count, 3))
    points[:, 0] += shift
    return cdist(points, points, metric)


def pseudo_f(distances, groups):
    groups, squared = np.array(groups), distances**2
    n, names = len(groups), set(groups)
    within = sum(squared[np.ix_(groups == g, groups == g)].sum() / sum(groups == g) for g in names)
    return (squared.sum() / n - within) / (len(names) - 1) / (within / (n - len(names)))


@pytest.mark.parametrize("sizes", [(9, 9), (4, 7, 12), (3,) * 15])
@pytest.mark.parametrize("metric", ["euclidean", "cityblock"])
def test_the_statistic_is_scikit_bios(sizes, metric):
    stats = pytest.importorskip("skbio.stats.distance")
    groups = np.repeat(np.arange(len(sizes)), sizes)
    distances = cloud(len(groups), shift=0.3 * groups, metric=metric)
    theirs = stats.permanova(stats.DistanceMatrix(distances), groups, permutations=499, seed=0)
    ours = group_test(distances, groups)
    assert ours.statistic == pytest.approx(theirs["test statistic"], rel=1e-10)
    assert ours.p_value == pytest.approx(theirs["p-value"], abs=0.08)
    for subjects in (np.arange(len(groups)) % 3, groups * 2 + np.arange(len(groups)) % 2):
        assert group_test(distances, groups, subjects).statistic == pytest.approx(ours.statistic)


def test_in_one_dimension_it_is_analysis_of_variance():
    values, groups = np.random.default_rng(1).standard_normal(21), np.repeat([0, 1, 2], [5, 7, 9])
    parts = [values[groups == group] for group in range(3)]
    result = group_test(np.abs(values[:, None] - values), groups)
    assert result.statistic == pytest.approx(f_oneway(*parts).statistic)
    assert result.effect_size == pytest.approx(
        1 - sum(p.var() * len(p) for p in parts) / 21 / values.var()
    )
    radii = [np.abs(part - part.mean()) for part in parts]  # Levene's test
    assert result.dispersion.statistic == pytest.approx(f_oneway(*radii).statistic)
    assert list(result.dispersion.spreads.values()) == pytest.approx([r.mean() for r in radii])


def fair(labels, groups, subjects):
    """Whether a relabelling is allowed, from the definition."""
    whole = []
    for subject in set(subjects):
        old, new = (
            [x for x, s in zip(side, subjects, strict=True) if s == subject]
            for side in (groups, labels)
        )
        if len(set(old)) > 1:
            if sorted(old) != sorted(new):
                return False
        elif len(set(new)) > 1:
            return False
        else:
            whole.append((old[0], new[0]))
    return sorted(old for old, _ in whole) == sorted(new for _, new in whole)


@pytest.mark.parametrize(
    ("groups", "subjects", "design"),
    [
        ("aaaabbbb", "12345678", "between subjects"),
        ("aaaaabbbbb", "1112345566", "between subjects"),
        ("ababababab", "1122334455", "within subjects"),
        ("abcabcab", "11122233", "within subjects"),
        ("aabbaab", "1111222", "within subjects"),
        ("ababaaabbb", "1122334566", "mixed"),
        ("aaabbcc", "1111111", "one subject"),
    ],
)
def test_exact_p_values_equal_brute_force(groups, subjects, design):
    groups, subjects = list(groups), list(subjects)
    everything = itertools.product(sorted(set(groups)), repeat=len(groups))
    allowed = [labels for labels in everything if fair(labels, groups, subjects)]
    shift = np.array([ord(group) for group in groups])
    for distances in (cloud(len(groups)), cloud(len(groups), shift=100 * shift)):
        values = np.array([pseudo_f(distances, labels) for labels in allowed])
        result = group_test(distances, groups, subjects, independent=True)
        assert (result.design, result.exact, result.permutations) == (
            design,
            True,
            len(allowed) - 1,
        )
        assert result.p_value == pytest.approx(
            np.mean(values >= pseudo_f(distances, groups) * (1 - 1e-9))
        )
    assert result.p_value == pytest.approx(result.smallest_p)


def test_too_few_samples_give_the_smallest_possible_p():
    groups, subjects = np.repeat([0, 1], 30), np.repeat(np.arange(6), 10)
    result = group_test(cloud(60, shift=50 * groups), groups, subjects)
    assert result.p_value == result.smallest_p == pytest.approx(0.1)
    assert "too few subjects" in result.sentence
    assert "smallest possible p is 0.1" in result.warnings[0]
    assert group_test(cloud(60), groups, groups).p_value == 1
    with pytest.raises(koopcore.DataError, match="smallest possible p is 1"):
        group_test(cloud(3), ["a", "b", "c"])


def test_contrasts_are_tests_of_each_pair_with_benjamini_hochberg():
    groups, subjects = np.tile(["a", "b", "c"], 9), np.repeat(np.arange(9), 3)
    distances = cloud(27, shift=20.0 * (groups == "c"))
    result = group_test(distances, groups, subjects)
    for contrast in result.contrasts:
        rows = np.isin(groups, [contrast.first, contrast.second])
        alone = group_test(distances[np.ix_(rows, rows)], groups[rows], subjects[rows])
        assert (contrast.p_value, contrast.smallest_p) == (alone.p_value, 2 / 2**9)
        assert contrast.effect_size == pytest.approx(alone.effect_size)
    same, *different = result.contrasts
    assert same.adjusted_p == same.p_value > 0.05
    assert [c.adjusted_p for c in different] == pytest.approx([2 / 2**9 * 3 / 2] * 2)
    assert "2 of the 3 pairs" in " ".join(result.details)


def test_dispersion_tells_spread_from_shift():
    points, groups = np.random.default_rng(2).standard_normal((40, 3)), np.repeat([0, 1], 20)
    wider, moved = points * (1 + 3 * groups[:, None]), points + 5 * groups[:, None]
    assert group_test(cdist(wider, wider), groups).dispersion.p_value < 0.01
    assert group_test(cdist(moved, moved), groups).dispersion.p_value > 0.05
    assert group_test(cloud(5), [0, 0, 1, 1, 1]).dispersion is None


@pytest.mark.parametrize("sizes", [(12, 12), (6, 9, 15)])
def test_dispersion_is_scikit_bios_permdisp(sizes):
    stats = pytest.importorskip("skbio.stats.distance")
    groups = np.repeat(np.arange(len(sizes)), sizes)
    points = np.random.default_rng(3).standard_normal((len(groups), 3)) * (1 + groups[:, None] / 5)
    distances = cdist(points, points)
    theirs = stats.permdisp(
        stats.DistanceMatrix(distances),
        groups,
        test="centroid",
        permutations=299,
        dimensions=3,
        seed=0,
    )
    ours = group_test(distances, groups).dispersion
    assert ours.statistic == pytest.approx(theirs["test statistic"], rel=1e-8)
    assert ours.p_value == pytest.approx(theirs["p-value"], abs=0.08)


def test_groups_that_lie_apart_do_not_seem_to_differ_in_spread():
    groups = np.repeat([0, 1], 15)
    found = [
        group_test(cloud(30, seed, 8 * groups), groups, permutations=39).dispersion.p_value
        for seed in range(600)
    ]
    assert 0.01 < np.mean(np.array(found) <= 0.05) < 0.07


def test_labels_of_any_kind_give_one_answer():
    distances, codes = cloud(20), np.arange(20) % 2
    expected = group_test(distances, codes)
    for labels in (
        codes.astype(bool),
        [("x", int(code)) for code in codes],
        [1 if code else "1" for code in codes],
        pd.Series(codes, index=range(50, 70), dtype="category"),
    ):
        assert group_test(distances.tolist(), labels).p_value == expected.p_value
    for scale in (1e-200, 1e200):
        assert group_test(distances * scale, codes).statistic == pytest.approx(expected.statistic)


@pytest.mark.parametrize("missing", [None, float("nan"), pd.NA])
def test_missing_labels(missing):
    distances, groups = cloud(12), [0, 1] * 5
    result = group_test(distances, [*groups, missing, missing])
    assert result.p_value == group_test(distances[:10, :10], groups).p_value
    assert "left out (2)" in result.warnings[0]
    result = group_test(distances, [0, 1] * 6, [1, 1, 2, 2, *[missing] * 8])
    assert (result.design, result.permutations + 1) == ("mixed", 4 * 70)
    assert "without a subject (8)" in result.warnings[0]


def test_a_comparison_brings_its_labels():
    systems = [
        koopcore.simulate.linear([pole], drive=1, steps=200, seed=seed).replace(
            group=pole, subject=seed
        )
        for pole in (0.9j, 0.9)
        for seed in range(6)
    ]
    result = group_test(koopcore.compare(systems, rank=2))
    assert (result.design, result.p_value) == ("within subjects", 2 / 2**6)
    with pytest.raises(koopcore.DataError, match="against"):
        group_test(koopcore.compare(systems, against=systems[:3], rank=2))


def test_identical_systems_and_perfect_groups():
    groups = np.repeat([0, 1], 5)
    same = group_test(np.zeros((10, 10)), groups)
    assert (same.p_value, same.effect_size, same.dispersion.p_value) == (1, 0, 1)
    assert "nor that they are alike" in same.sentence
    apart = group_test(groups[:, None] != groups, groups)
    assert (apart.p_value, apart.statistic) == (2 / 252, np.inf)
    assert apart.dispersion.p_value == 1


@pytest.mark.parametrize(
    ("distances", "groups", "message"),
    [
        (np.zeros((4, 3)), [0, 0, 1, 1], "shape"),
        ("text", [0, 0, 1, 1], "real numbers"),
        (cloud(4) * np.nan, [0, 0, 1, 1], "missing"),
        (-cloud(4), [0, 0, 1, 1], "negative"),
        (np.exp(-cloud(4)), [0, 0, 1, 1], "diagonal"),
        (np.triu(cloud(4)), [0, 0, 1, 1], "symmetric"),
        (cloud(4), [0, 0, 1], "3 group labels for 4"),
        (cloud(4), [0, 0, 0, None], "two groups"),
        (cloud(4), np.zeros((4, 2)), "flat list"),
        (cloud(4), None, "flat list"),
    ],
)
def test_bad_input_is_named(distances, groups, message):
    with pytest.raises(koopcore.DataError, match=message):
        group_test(distances, groups)


@pytest.mark.parametrize("people", [1, 4, 6])
def test_clips_of_one_session_move_together_unless_they_are_stated_to_be_independent(people):
    subjects, groups = np.repeat(np.arange(people), 10), np.tile(np.repeat([0, 1], 5), people)
    distances = cloud(len(groups), shift=50 * groups)
    found = group_test(distances, groups, subjects)
    assert found.p_value == pytest.approx(2 / 2**people)
    assert ("clips of one session" in found.sentence) == (people < 6)
    stated = group_test(distances, groups, subjects, independent=True)
    assert stated.p_value == pytest.approx(2 / 252 if people == 1 else 0.001)
    assert "these subjects only" in stated.prose


def test_labels_in_a_series_are_matched_to_the_rows_by_name():
    import pandas as pd

    points, names = np.arange(10.0), list("abcdefghij")
    table = pd.DataFrame(np.abs(points[:, None] - points), names, names)
    groups = pd.Series(points < 5, names).sample(frac=1, random_state=0)
    assert group_test(table, groups).p_value == pytest.approx(2 / 252)
