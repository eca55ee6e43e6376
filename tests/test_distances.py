"""Each distance against a second way to compute it."""

import numpy as np
import ot
import pytest
from numpy.testing import assert_allclose
from reference import SPECTRAL, coloured, noiseless, rotation, tone, wasserstein, with_conjugates
from scipy import linalg, signal, spatial, stats

import koopcore
from koopcore import DataError, System

SYSTEMS = [coloured(0), coloured(1, 300, 1), coloured(2, 25, 2), coloured(3, 500, 5)]


@pytest.mark.parametrize("method", SPECTRAL)
@pytest.mark.parametrize("p", [1, 2, 3])
@pytest.mark.parametrize("rank", [3, 7])
def test_wasserstein_is_the_rooted_linear_programme(method, p, rank):
    result = koopcore.compare(SYSTEMS, method, p=p, rank=rank)
    expected = [[wasserstein(a, b, p) for b in result.spectra] for a in result.spectra]
    assert_allclose(result.distances**p, np.array(expected) ** p, atol=1e-9)


def test_tiny_distances_keep_their_precision():
    angles = np.array([0.01, 0.02, 0.035])
    close = [
        noiseless(with_conjugates(*np.exp(1j * (angles + shift))), 4000) for shift in (0, 1e-6)
    ]
    result = koopcore.compare([*close, coloured(0, 20)], "dsa-wasserstein", rank=6, p=2, delays=12)
    assert result.distances[0, 1] == pytest.approx(wasserstein(*result.spectra[:2], 1), rel=1e-2)


def test_more_systems_than_one_block():
    systems = [coloured(seed, 60, 1) for seed in range(80)]
    calls = []
    result = koopcore.compare(systems, rank=4, progress=lambda *call: calls.append(call))
    for i, j in [(0, 79), (75, 3), (71, 72), (78, 73)]:
        expected = wasserstein(result.spectra[i], result.spectra[j], 1)
        assert result.distances[i, j] == pytest.approx(expected, abs=1e-9)
    assert ("fit", 80, 80) in calls
    assert calls[-1] == ("compare", 3160, 3160)
    corner = koopcore.compare(systems[:3], against=systems, rank=4)
    assert_allclose(corner.distances, result.distances[:3], atol=1e-12)
    assert len(corner.column_names) == 80


@pytest.mark.parametrize("bandwidth", [0.03, 0.2])
def test_jensen_shannon_matches_scipy_on_a_fine_grid(bandwidth):
    result = koopcore.compare(SYSTEMS[:2], distance="jensen-shannon", bandwidth=bandwidth, rank=6)
    axis = np.linspace(-2.5, 2.5, 701)
    grid = (axis + 1j * axis[:, None]).reshape(-1, 1)
    densities = [
        np.exp(-0.5 * np.abs((grid - found.eigenvalues) / bandwidth) ** 2) @ found.weights + 1e-200
        for found in result.spectra
    ]
    expected = spatial.distance.jensenshannon(*densities, base=2)
    assert result.distances[0, 1] == pytest.approx(expected, abs=2e-3)


@pytest.mark.parametrize(
    ("score", "expected"), [("angle", 0.2), ("euclidean", 8**0.5 * np.sin(0.1))]
)
def test_alignment_of_two_rotations(score, expected):
    turns = [noiseless(with_conjugates(np.exp(1j * angle)), 20_000) for angle in (0.3, 0.5)]
    result = koopcore.compare(turns, "dsa", rank=2, score=score)
    assert result.distances[0, 1] == pytest.approx(expected, abs=1e-3)


def test_alignment_takes_operators_of_different_sizes():
    result = koopcore.compare(SYSTEMS, "dsa", rank=6)
    assert {len(found.operator) for found in result.spectra} == {4, 6}
    assert np.all((result.distances > 0.01) | np.eye(4, dtype=bool))


@pytest.mark.parametrize("channels", [4, 300])
def test_cka_matches_the_kernel_form(channels):
    a, b = coloured(0, 120, channels), coloured(1, 120, 7)
    centring = np.eye(120) - 1 / 120
    k, m = (centring @ x @ x.T @ centring for x in (a, b))
    similarity = np.sum(k * m) / np.sqrt(np.sum(k * k) * np.sum(m * m))
    as_trials = [x.reshape(3, 40, -1) for x in (a, b)]
    found = koopcore.compare(as_trials, "cka").distances[0, 1]
    assert found == pytest.approx(2 / np.pi * np.arccos(similarity))


def test_procrustes_matches_scipy():
    a, b = coloured(0, 200, 4), coloured(1, 200, 4)
    units = [(x - x.mean(axis=0)) / np.linalg.norm(x - x.mean(axis=0)) for x in (a, b)]
    similarity = linalg.orthogonal_procrustes(*units)[1]
    result = koopcore.compare([a, b, 3 * a @ rotation(4) + 1], "procrustes")
    assert result.distances[0, 1] == pytest.approx(2 / np.pi * np.arccos(similarity))
    assert result.distances[0, 2] < 1e-7


def test_cross_correlation_matches_scipy_and_is_zero_for_a_copy():
    a, b = coloured(0, 200), coloured(1, 330)
    x, y = (data - data.mean(axis=0) for data in (a, b))
    correlation = sum(signal.correlate(x[:, i], y[:, i], method="direct") for i in range(3))
    expected = 1 - correlation.max() / np.linalg.norm(x) / np.linalg.norm(y)
    result = koopcore.compare([a, b, 2 * a + 1], "cross-correlation")
    assert result.distances[0, 1] == pytest.approx(expected)
    assert result.distances[0, 2] < 1e-12


@pytest.mark.parametrize("segment", [64, 101, 256])
def test_power_spectrum_matches_scipy(segment):
    pair = [coloured(0, 1000), coloured(1, 700, 2)]
    spectra = [signal.welch(x, nperseg=segment, axis=0) for x in pair]
    (frequencies, a), (_, b) = spectra
    expected = stats.wasserstein_distance(frequencies, frequencies, a.sum(axis=1), b.sum(axis=1))
    found = koopcore.compare(pair, "power-spectrum", segment=segment).distances[0, 1]
    assert found == pytest.approx(expected)


def test_power_spectrum_of_two_tones_at_two_rates():
    systems = [System(tone(5, 100, 30), 100), System(tone(12, 250, 30), 250)]
    found = koopcore.compare(systems, "power-spectrum").distances[0, 1]
    assert found == pytest.approx(7 / 100, rel=0.01)


@pytest.mark.parametrize(
    ("method", "odd"),
    [
        ("cka", coloured(2, 99)),
        ("procrustes", coloured(2, 99)),
        ("cross-correlation", tone(1, 9, 9)),
    ],
)
def test_unmatched_systems_are_named(method, odd):
    systems = [System(odd, name="odd one"), coloured(0), coloured(1)]
    with pytest.raises(DataError, match=r"odd one.*needs matched.*spectral method"):
        koopcore.compare(systems, method)
    assert koopcore.compare(systems, method, on_error="skip").indices == (1, 2)


@pytest.mark.parametrize("p", [1, 2])
@pytest.mark.parametrize("sizes", [(1, 1), (1, 6), (12, 16), (20, 22), (25, 30)], ids=str)
@pytest.mark.parametrize("tied", [False, True])
def test_transport_side_by_side_matches_pot(sizes, p, tied):
    rng = np.random.default_rng(sizes)

    def draw():
        count = rng.integers(sizes[0], sizes[1] + 1)
        points, weights = rng.normal(size=(count, 2)) @ [1, 1j], rng.random(count) ** 8
        if tied:  # equal costs and equal partial sums make pivots that move nothing
            points, weights = points.round(), np.ones(count)
        return koopcore.Atoms(points, weights / weights.sum())

    spectra = [draw() for _ in range(12)]
    found = koopcore.between_spectra(
        spectra, spectra, [0] * 12, {"distance": "wasserstein", "p": p}
    )
    expected = [
        [ot.emd2(a.weights, b.weights, np.abs(a.points[:, None] - b.points) ** p) for b in spectra]
        for a in spectra
    ]
    assert_allclose(found**p, expected, atol=1e-12)
