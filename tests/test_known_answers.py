"""Systems whose spectra are known in closed form."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from reference import SPECTRAL, noiseless, tone, with_conjugates, worst_miss

import koopcore
from koopcore import System

MODES = with_conjugates(0.99 * np.exp(0.3j), 0.97 * np.exp(1.1j), 0.9)
every_method = pytest.mark.parametrize("method", SPECTRAL)


@every_method
@pytest.mark.parametrize("channels", [1, 2])
@pytest.mark.parametrize("rank", [{}, {"rank": 5}, {"rank": 6}], ids=str)
def test_hidden_modes_are_recovered(method, channels, rank):
    found = koopcore.spectrum(noiseless(MODES, channels=channels), method, **rank)
    assert worst_miss(found.eigenvalues, MODES) < 1e-9
    assert found.residuals.max() < 1e-6


@every_method
@pytest.mark.parametrize("steps", [60, 3000])
def test_close_slow_modes_are_recovered_although_ill_conditioned(method, steps):
    modes = with_conjugates(0.999 * np.exp(0.1j), 0.998 * np.exp(0.16j), 0.97)
    found = koopcore.spectrum(noiseless(modes, steps, channels=2), method, downsample=1)
    assert found.singular_values[-1] < 0.02
    assert worst_miss(found.eigenvalues, modes) < 1e-7


@every_method
@pytest.mark.parametrize("hop", [1, 2, 3, 4])
def test_frequency_and_decay_are_physical_at_any_hop(method, hop):
    rate, hertz, decay = 200.0, np.array([7.0, 19.0]), np.array([0.5, 1.5])
    modes = with_conjugates(*np.exp((2j * np.pi * hertz - decay) / rate))
    found = koopcore.spectrum(System(noiseless(modes, 800), rate), method, hop=hop)
    upper = np.argsort(found.frequencies)[-2:]
    assert_allclose(found.frequencies[upper], hertz, atol=1e-6)
    assert_allclose(found.decay_rates[upper], decay, atol=1e-6)
    assert not any("folds" in warning for warning in found.warnings)


@every_method
def test_negative_real_pole(method):
    found = koopcore.spectrum(System(noiseless([-0.95, 0.8], 120, 1), 10), method)
    assert worst_miss(found.eigenvalues, [-0.95, 0.8]) < 1e-8
    assert found.frequencies.max() == pytest.approx(5)


@every_method
def test_standing_waves(method):
    time, place = np.arange(400)[:, None], np.linspace(0, np.pi, 20)
    field = np.sin(place) * np.cos(0.2 * time) + 0.5 * np.sin(2 * place) * np.cos(0.5 * time)
    expected = with_conjugates(np.exp(0.2j), np.exp(0.5j))
    assert worst_miss(koopcore.spectrum(field, method).eigenvalues, expected) < 1e-8


@every_method
@pytest.mark.parametrize("explicit", [True, False])
def test_fifty_ragged_trials_of_about_ten_steps(method, explicit):
    rng = np.random.default_rng(1)
    modes = with_conjugates(0.9 * np.exp(0.7j))
    mixing = rng.standard_normal((1, 2)) + 1j * rng.standard_normal((1, 2))
    starts = rng.standard_normal(50) + 1j * rng.standard_normal(50)
    trials = [
        (c * modes[0] ** np.arange(rng.integers(8, 13))[:, None] * mixing).real for c in starts
    ]
    settings = {"delays" if method == "dsa-wasserstein" else "window": 4} if explicit else {}
    found = koopcore.spectrum(trials, method, **settings)
    assert worst_miss(found.eigenvalues, modes) < 1e-8
    assert any("was lowered to" in warning for warning in found.warnings) != explicit


@every_method
def test_far_more_channels_than_steps(method):
    found = koopcore.spectrum(noiseless(MODES, steps=60, channels=2000), method)
    assert worst_miss(found.eigenvalues, MODES) < 1e-8


@every_method
@pytest.mark.parametrize("standardise", [False, True])
def test_a_dead_channel_changes_nothing_and_is_named(method, standardise):
    data = 1e-9 * noiseless(MODES)
    dead = System(np.c_[data, np.full(len(data), 1e6 / 3)], channels=["a", "b", "flat"])
    found = koopcore.spectrum(dead, method, standardise=standardise)
    assert worst_miss(found.eigenvalues, MODES) < 1e-8
    assert any("flat" in warning for warning in found.warnings)


@every_method
@pytest.mark.parametrize("dtype", [np.int16, np.uint8, np.int64, bool])
def test_integer_samples_equal_their_floats(method, dtype):
    data = (127 + 120 * tone(3, 50, 10)).astype(dtype) if dtype is not bool else tone(3, 50, 10) > 0
    as_given, as_floats = (koopcore.spectrum(x, method) for x in (data, data.astype(float)))
    assert np.array_equal(as_given.eigenvalues, as_floats.eigenvalues)


def test_white_noise_has_no_memory_and_no_trustworthy_mode():
    noise = np.random.default_rng(0).standard_normal((20_000, 4))
    found = koopcore.spectrum(noise, window=1)
    assert np.abs(found.eigenvalues).max() < 0.03
    assert_allclose(found.residuals, 1, atol=0.01)


@every_method
def test_white_noise_gives_stable_modes_and_is_far_from_a_tone(method):
    noises = np.random.default_rng(0).standard_normal((2, 2000, 3))
    result = koopcore.compare([*noises, tone(3, 100, 20)], method)
    assert np.abs(result.spectra[0].eigenvalues).max() < 1.001
    assert result.distances[0, 1] < result.distances[0, 2]


@every_method
@pytest.mark.parametrize("rates", [(100, 200), (100, 250), (256, 250), (128, 1000), (8000, 44100)])
@pytest.mark.parametrize("cycles", [50, 53.7])
def test_one_tone_at_two_rates(method, rates, cycles):
    hertz = 0.05 * min(rates)
    seconds = round(cycles / hertz * np.gcd(*rates)) / np.gcd(*rates)
    systems = [System(tone(hertz, rate, seconds), rate) for rate in rates]
    other = System(tone(1.5 * hertz, rates[0], seconds), rates[0])
    result = koopcore.compare([*systems, other], method)
    assert result.distances[0, 1] < 0.01 * result.distances[0, 2]
    assert all(spectrum.rate == pytest.approx(min(rates)) for spectrum in result.spectra)
    assert any("resampled" in warning for warning in result.warnings)


@every_method
@pytest.mark.parametrize("p", [1, 2, 3.5])
def test_distance_between_two_rotations_is_the_chord(method, p):
    turns = [noiseless(with_conjugates(np.exp(1j * angle))) for angle in (0.3, 0.5)]
    distance = koopcore.compare(turns, method, rank=2, p=p).distances[0, 1]
    assert distance == pytest.approx(2 * np.sin(0.1), abs=1e-7)


def test_a_cut_through_a_conjugate_pair_keeps_the_upper_one():
    found = koopcore.spectrum(tone(5, 100, 10), "koopstd", rank=1)
    assert_allclose(found.eigenvalues, [np.exp(0.1j * np.pi)], atol=1e-9)
    assert_allclose(found.dropped_eigenvalues[0], np.exp(-0.1j * np.pi), atol=1e-9)


def test_the_real_part_under_a_hann_taper_loses_the_direction_of_time():
    found = koopcore.spectrum(tone(5, 100, 10), "koopstd-weighted", part="real", taper="hann")
    assert_allclose(found.eigenvalues, [np.cos(0.1 * np.pi)], atol=1e-3)


@every_method
@pytest.mark.parametrize("place", [0, 50, -1])
def test_a_lone_spike_gives_finite_numbers(method, place):
    spike = np.zeros(100)
    spike[place] = 1
    found = koopcore.spectrum(spike, method)
    for values in (found.eigenvalues, found.residuals, found.weights, found.decay_rates):
        assert np.isfinite(values).all()


@pytest.mark.parametrize("stored", [lambda x: x.astype(np.float32), lambda x: x.round(6)])
def test_rounded_samples_at_the_exact_rank(stored):
    steps = np.arange(300)
    found = koopcore.spectrum(stored(0.99**steps + 0.9**steps), rank=2)
    assert worst_miss(found.eigenvalues, [0.99, 0.9]) < 1e-5
