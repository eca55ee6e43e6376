"""The numbers behind the figures."""

import numpy as np
import pytest
from numpy.linalg import norm
from numpy.testing import assert_allclose
from reference import coloured, tone
from scipy.cluster import hierarchy
from scipy.spatial.distance import pdist, squareform
from sklearn.manifold import MDS

import koopcore
from koopcore import Cache, Job, System, analysis, plot
from koopcore._methods import resolve
from koopcore.analysis import Inspection, moves


def on_a_line(*places):
    return np.abs(np.subtract.outer(places, places)).astype(float)


def inspect(system, method="koopstd-weighted", **settings):
    return Inspection(Job.at_rate(system, resolve(method, settings)[0], None), Cache())


def test_neighbours_of_the_same_subject_do_not_count():
    distances = on_a_line(0, 1, 10, 11)
    groups = ["a", "a", "b", "b"]
    plain = analysis.nearest_neighbours(distances, groups, [None] * 4)
    assert (plain.accuracy, plain.chance) == (1, pytest.approx(1 / 3))
    assert analysis.nearest_neighbours(distances, groups, ["s"] * 4) == plain
    assert analysis.nearest_neighbours(distances, list("abab"), list("sstt")).accuracy == 0.5
    assert analysis.nearest_neighbours(distances, groups, list("sstt")) is None
    assert analysis.nearest_neighbours(distances, groups, list("stst")).chance == 0.5


def test_a_useless_distance_scores_at_chance():
    score = analysis.nearest_neighbours(np.zeros((5, 5)), list("aaaab"), [None] * 5)
    assert score.accuracy == score.chance


def test_silhouettes_by_hand_and_without_groups():
    values = analysis.silhouettes(on_a_line(0, 2, 10, 12, 99), [*"aabb", None])
    assert_allclose(values, [9 / 11, 7 / 9, 7 / 9, 9 / 11, np.nan])
    for groups in ([None] * 3, list("aaa"), list("abc")):
        assert analysis.silhouettes(on_a_line(0, 1, 2), groups) is None


def test_within_and_between():
    within, between = analysis.within_and_between(on_a_line(0, 2, 10, 99), [*"aab", None])["a"]
    assert (within.tolist(), between.tolist()) == ([2], [10, 8])


@pytest.mark.parametrize(("count", "dimensions"), [(2, 2), (2, 3), (3, 3), (30, 2), (30, 3)])
def test_mds_recovers_points_that_fit(count, dimensions):
    distances = pdist(np.random.default_rng(0).random((count, dimensions)) * 1e-5)
    layout = analysis.mds(squareform(distances), dimensions)
    assert_allclose(pdist(layout.coordinates), distances, rtol=1e-6)
    assert layout.stress < 1e-6


def test_mds_reports_the_stress_of_points_that_do_not_fit():
    # The best flat picture of a regular tetrahedron is a square.
    stress = analysis.mds(squareform([1, 1.001, 1, 1, 1.001, 1])).stress
    assert stress == pytest.approx(np.sqrt(1 - (4 + 2 * 2**0.5) ** 2 / 48), abs=2e-3)
    assert analysis.mds(np.zeros((3, 3))).stress == 0


def test_the_tree_is_drawn_as_scipy_draws_it():
    linkage = analysis.tree(squareform(pdist(np.random.default_rng(0).random((12, 2)))))
    drawn = hierarchy.dendrogram(linkage, no_plot=True)
    x, y = (part.reshape(-1, 5)[:, :4] for part in analysis.branches(linkage))
    expected = np.c_[(np.array(drawn["icoord"]) - 5) / 10, drawn["dcoord"]]
    assert_allclose(np.c_[x, y], expected[expected[:, 5].argsort()])


def test_thinning_keeps_peaks_and_gaps():
    values = np.random.default_rng(0).standard_normal(1_000_003)
    values[[17, 500_001, 999_999]] = 50, np.nan, -50
    kept = plot.keep_peaks(values)
    assert len(kept) < 2100
    assert {17, 500_001, 999_999} <= set(kept)


def test_block_means():
    assert plot.block_means(np.arange(9.0).reshape(3, 3), 2).tolist() == [[2, 3.5], [6.5, 8]]


@pytest.mark.parametrize("settings", [{}, {"p": 2}, {"method": "koopstd", "rank": 3}], ids=str)
def test_the_moves_add_up_to_the_distance(settings):
    result = koopcore.compare([coloured(0), coloured(1)], **settings)
    (first, second), p = result.spectra, result.settings["p"]
    plan = moves(first, second, p)
    lengths = np.abs(first.eigenvalues[plan.sources] - second.eigenvalues[plan.targets])
    assert (plan.weights @ lengths**p) ** (1 / p) == pytest.approx(result.distances[0, 1])
    assert plan.shares.sum() == pytest.approx(1)


def test_the_costliest_move_is_the_planted_difference():
    pair = [System(tone(3, 100, 20) + tone(hertz, 100, 20), 100) for hertz in (11, 17)]
    first, second = koopcore.compare(pair).spectra
    plan = moves(first, second, 1)
    ends = first.frequencies[plan.sources[0]], second.frequencies[plan.targets[0]]
    assert ends == pytest.approx((11, 17))


@pytest.mark.parametrize("padding", [0, 3000])
@pytest.mark.parametrize("window", [16, 50])
def test_a_mode_shows_its_own_channel_and_course(padding, window):
    data = np.c_[2 * tone(3, 100, 2), tone(11, 100, 2), np.zeros((200, padding))]
    inspection = inspect(System(data, 100), window=window)
    mode = inspection.mode(int(np.abs(inspection.spectrum.frequencies - 11).argmin()))
    assert mode.channel_shares[1] > 0.99
    assert_allclose(np.angle(mode.course[1:] / mode.course[:-1]), 2 * np.pi * 0.11)
    found = inspection.spectrogram
    assert found.frequencies[found.decibels.mean(axis=1).argmax()] == pytest.approx(3, abs=3)


def test_the_pseudospectrum_of_a_rotation_is_the_distance_to_its_eigenvalues():
    inspection = inspect(System(tone(10, 100, 200.15)))
    points = np.array([[0.5j, 1.0], [0.8 + 0.6j, -0.3]])
    expected = np.abs(points[..., None] - inspection.spectrum.eigenvalues).min(axis=-1)
    assert_allclose(inspection.pseudospectrum(points), expected, atol=1e-2)


def test_the_pseudospectrum_of_a_large_fit_lies_at_or_below_the_residuals():
    inspection = inspect(System(coloured(0, 900, 8)), "koopstd")
    found = inspection.spectrum
    values = inspection.pseudospectrum(found.eigenvalues[None])[0]
    assert np.all((0.5 * found.residuals < values) & (values <= found.residuals + 1e-9))


def test_a_map_of_thousands_by_landmarks_recovers_a_plane_and_its_stress():
    points = np.random.default_rng(0).normal(size=(2100, 3)) * [3, 1, 0.4]
    for own in (points[:, :2], points):
        layout = analysis.mds(squareform(wanted := pdist(own)))
        stress = np.linalg.norm(pdist(layout.coordinates) - wanted) / np.linalg.norm(wanted)
        assert layout.stress == pytest.approx(stress, rel=0.1, abs=3e-3)
        assert stress < (3e-3 if own.shape[1] == 2 else 0.04)


@pytest.mark.parametrize("dimensions", [2, 3])
def test_a_map_is_as_good_as_scikit_learns(dimensions):
    wanted = pdist(np.random.default_rng(1).normal(size=(60, 6)), "cityblock")
    other = MDS(dimensions, metric="precomputed", init="classical_mds", n_init=1, eps=1e-5)
    theirs = pdist(other.fit_transform(squareform(wanted)))
    layout = analysis.mds(squareform(wanted), dimensions)
    assert_allclose(pdist(layout.coordinates), theirs, atol=0.02 * wanted.max())
    assert layout.stress == pytest.approx(norm(theirs - wanted) / norm(wanted), rel=1e-3)
