"""Every route through the fast path gives what a dense SVD of the frames gives."""

import tracemalloc
from functools import partial

import numpy as np
import pytest
from numpy.testing import assert_allclose
from reference import coloured, dense_fit, dense_predictive, match, worst_miss

import koopcore
from koopcore import _embed
from koopcore._fit import plan_fit
from koopcore._methods import resolve
from koopcore._numerics import _lagged, _reduce

WEIGHTED = "koopstd-weighted"
SHAPES = {
    "small": ([400], 3, 16),
    "one channel": ([500], 1, 24),
    "short window, many channels": ([700], 40, 8),
    "long window": ([2500], 3, 120),
    "ragged, with trials too short": ([900, 30, 61, 60, 700, 350], 4, 60),
    "many trials": ([40] * 40, 12, 20),
    "wide": ([99], 300, 32),
    "wide and ragged": ([50, 70, 10, 64], 40, 24),
    "wide and large": ([420], 60, 10),
    "wide and long": ([600], 10, 70),
}
EMBEDDINGS = [
    {},
    {"hop": 3},
    {"taper": "hann"},
    {"taper": "blackman", "part": "real"},
    {"taper": "hamming", "part": "magnitude", "hop": 2},
    {"part": "real"},
    {"embedding": "wavelet"},
    {"ridge": 0.05},
]


def trials_of(shape):
    lengths, channels, taps = SHAPES[shape]
    return np.split(coloured(1, sum(lengths), channels) + 5, np.cumsum(lengths)[:-1]), taps


def assert_same(found, dense, tolerance=1e-7):
    eigenvalues, residuals, energies, singular_values = dense
    assert len(found.eigenvalues) == len(eigenvalues)
    order = match(found.eigenvalues, eigenvalues)
    assert_allclose(found.eigenvalues[order], eigenvalues, atol=tolerance)
    assert_allclose(found.residuals[order], residuals, atol=10 * tolerance)
    assert_allclose(found.singular_values, singular_values, rtol=tolerance)
    if found.settings["selection"] == "weighted":
        weights = energies * np.maximum(1 - residuals, 0.01)
        assert_allclose(found.weights[order], weights / weights.sum(), atol=10 * tolerance)


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("settings", EMBEDDINGS, ids=str)
def test_weighted_fit(shape, settings):
    trials, window = trials_of(shape)
    found = koopcore.spectrum(trials, WEIGHTED, window=window, rank=10, **settings)
    assert_same(found, dense_fit(trials, 10, window, **settings))


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("settings", [{}, {"hop": 3}, {"taper": "hann"}], ids=str)
def test_predictive_fit(shape, settings):
    trials, window = trials_of(shape)
    found = koopcore.spectrum(trials, window=window, rank=10, downsample=1, **settings)
    assert worst_miss(found.eigenvalues, dense_predictive(trials, 10, window, **settings)) < 1e-7


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize(("interval", "hop"), [(1, 1), (2, 1), (2, 3)])
def test_delay_fit(shape, interval, hop):
    trials, taps = trials_of(shape)
    delays = taps * 3 // 4
    found = koopcore.spectrum(
        trials, "dsa-wasserstein", delays=delays, delay_interval=interval, hop=hop, rank=8
    )
    assert_same(found, dense_fit(trials, 8, delays, hop, interval, embedding="delays"))


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("dictionary", [None, 12])
def test_algorithm_1_keeps_the_least_residuals(shape, dictionary):
    trials, window = trials_of(shape)
    found = koopcore.spectrum(trials, "koopstd", window=window, rank=7, dictionary=dictionary)
    eigenvalues, residuals, _, _ = dense_fit(trials, dictionary, window, part="real")
    best = np.lexsort((-eigenvalues.imag, residuals.round(9)))[:7]
    assert worst_miss(found.eigenvalues, eigenvalues[best]) < 1e-7
    assert len(found.eigenvalues) + len(found.dropped_eigenvalues) == len(eigenvalues)
    assert_allclose(found.weights, 1 / 7)


@pytest.mark.parametrize(
    ("window", "settings"), [(104, {"part": "real"}), (60, {"part": "complex", "taper": "hamming"})]
)
def test_every_direction_of_a_long_recording_comes_from_its_lags(window, settings, monkeypatch):
    trials = np.split(coloured(1, 4000, 2) + 5, [1500, 1530, 1530 + window])
    fit = partial(koopcore.spectrum, trials, "koopstd", window=window, **settings)
    with monkeypatch.context() as patch:
        patch.delattr(_reduce, "_sum_pairs")
        found = fit()
    eigenvalues, residuals, _, _ = dense_fit(trials, None, window, **settings)
    best = np.lexsort((-eigenvalues.imag, residuals.round(9)))[:10]
    assert_allclose(found.eigenvalues, eigenvalues[best], atol=1e-8)
    assert_allclose(found.residuals, residuals[best], atol=1e-7)
    monkeypatch.setattr(_reduce, "_worth_lags", lambda *_: False)
    assert_allclose(found.shapes, fit(dictionary=4000).shapes, atol=1e-6)


@pytest.mark.parametrize(("steps", "window"), [(2000, 16), (2000, 100), (150, 64)])
def test_smooth_data_down_to_the_floor(steps, window):
    trial = koopcore.simulate.lorenz(28, duration=steps * 0.002, dt=0.002).trials[0]
    found = koopcore.spectrum(trial, WEIGHTED, window=window, rank=40)
    assert 1e-6 < found.singular_values[-1] < 1e-4
    assert_same(found, dense_fit([trial], 40, window))
    assert any("below 1e-06" in warning for warning in found.warnings)


def test_repeated_singular_values_are_all_found():
    time = np.arange(2099)[:, None] * 2 * np.pi * np.array([0.01, 0.03, 0.07, 0.11])
    found = koopcore.spectrum(np.c_[np.cos(time), np.sin(time)], window=100, rank=10)
    expected = np.exp(1j * np.r_[time[1], -time[1]])
    assert worst_miss(found.eigenvalues, expected) < 1e-9


@pytest.mark.parametrize("shape", ["small", "ragged, with trials too short", "wide and ragged"])
@pytest.mark.parametrize("hop", [1, 2])
def test_chunk_borders_leave_no_trace(shape, hop, monkeypatch):
    for module in (_embed, _lagged, _reduce):
        monkeypatch.setattr(module, "CHUNK", 500)
    trials, window = trials_of(shape)
    found = koopcore.spectrum(trials, WEIGHTED, window=window, hop=hop, rank=10)
    assert_same(found, dense_fit(trials, 10, window, hop))
    found = koopcore.spectrum(trials, window=window, hop=hop, rank=10, downsample=1)
    assert worst_miss(found.eigenvalues, dense_predictive(trials, 10, window, hop)) < 1e-7


def test_a_rectangular_complex_stft_is_the_delay_embedding():
    trials = [coloured(2)]
    by_transform = dense_fit(trials, 10, 16, embedding="stft")[0]
    by_delays = koopcore.spectrum(trials, "dsa-wasserstein", delays=16, rank=10)
    assert worst_miss(by_delays.eigenvalues, by_transform) < 1e-9
    assert worst_miss(koopcore.spectrum(trials, WEIGHTED, rank=10).eigenvalues, by_transform) < 1e-9


def peak_bytes(data, **settings):
    tracemalloc.start()
    koopcore.spectrum(data, **settings)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


@pytest.mark.parametrize("settings", [{"window": 16}, {"window": 500}, {"window": 64, "hop": 8}])
def test_memory_stays_near_the_size_of_the_input(settings):
    data = coloured(0, 1_000_000)
    assert peak_bytes(data, rank=10, **settings) < 2.2 * data.nbytes


@pytest.mark.parametrize(
    ("shape", "settings"),
    [
        ((4000, 200), {"window": 10}),
        ((6000, 30), {"window": 200}),
        ((4000, 20), {"window": 64, "hop": 2}),
        ((1200, 300), {"window": 16}),
        ((1500, 30), {"window": 32, "method": "koopstd"}),
    ],
)
def test_the_memory_estimate_is_an_upper_bound_and_not_wild(shape, settings):
    data = coloured(0, *shape)
    given = dict(settings)
    resolved, _ = resolve(given.pop("method", "koopstd-weighted"), given)
    estimate = plan_fit(shape[:1], shape[1], resolved) + 2 * data.nbytes
    assert estimate / 8 < peak_bytes(data, **settings) < estimate
