"""The default method's eigenvalues and time scale, on systems whose modes are known."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from reference import coloured, noiseless, tone, with_conjugates, worst_miss

import koopcore
from koopcore import System

HERTZ, DECAYS = np.array([4.0, 11.0, 23.0]), np.array([2.0, 5.0, 10.0])


def driven(hertz=HERTZ, decays=DECAYS, rate=100, **options):
    poles = np.exp((2j * np.pi * np.array(hertz) - np.array(decays)) / rate)
    return koopcore.simulate.linear(poles, rate=rate, **{"steps": 6000, "drive": 1} | options)


def noisy(data, level, seed=0):
    return data + level * data.std() * np.random.default_rng(seed).standard_normal(data.shape)


def nearest(spectra, hertz, decays):
    """The median frequencies and decay rates of the modes nearest to these."""
    true = 2j * np.pi * np.array(hertz) - np.array(decays)
    found = [2j * np.pi * own.frequencies - own.decay_rates for own in spectra]
    found = np.array([own[np.abs(own[:, None] - true).argmin(axis=0)] for own in found])
    return np.median(found.imag, axis=0) / (2 * np.pi), np.median(-found.real, axis=0)


def facts(spectrum):
    """The frequencies of the modes that are offered as the system's."""
    return np.sort(spectrum.frequencies[~spectrum.background & (spectrum.frequencies >= 0)])


@pytest.mark.parametrize("rank", [6, 24])
@pytest.mark.parametrize("channels", [1, 4, 32])
def test_noise_biases_neither_decay_nor_frequency(channels, rank):
    systems = [driven(channels=channels, noise=0.5, seed=seed) for seed in range(9)]
    hertz, decays = nearest(koopcore.compare(systems, rank=rank).spectra, HERTZ, DECAYS)
    assert_allclose(hertz, HERTZ, rtol=0.02)
    assert_allclose(decays, DECAYS, rtol=0.15)


@pytest.mark.parametrize(
    ("shape", "settings"),
    [
        ({"steps": 30, "trials": 1500}, {}),
        ({}, {"hop": 3}),
        ({}, {"window": 40}),
        ({}, {"taper": "hann"}),
        ({}, {"embedding": "delays", "delays": 8, "delay_interval": 2}),
    ],
    ids=str,
)
def test_it_stays_true_on_short_trials_and_in_other_frames(shape, settings):
    systems = [driven(channels=4, noise=0.3, seed=seed, **shape) for seed in range(7)]
    hertz, decays = nearest(koopcore.compare(systems, **settings).spectra, HERTZ, DECAYS)
    assert_allclose(hertz, HERTZ, rtol=0.03)
    assert_allclose(decays, DECAYS, rtol=0.2)


def test_a_steady_tone_in_noise_does_not_fade():
    found = koopcore.spectrum(System(noisy(tone(10, 100, 60), 1.0), 100))
    assert found.frequencies[0] == pytest.approx(10, abs=0.01)
    assert abs(found.decay_rates[0]) < 0.05


def test_only_the_true_modes_are_offered_as_facts():
    found = koopcore.spectrum(driven(channels=6, noise=0.3))
    assert len(found.eigenvalues) == 24
    assert_allclose(facts(found), HERTZ, rtol=0.03)
    assert found.weights[found.background].sum() < 0.05
    assert worst_miss(np.linalg.eigvals(found.operator), found.eigenvalues) < 1e-9


@pytest.mark.parametrize("shape", [(200, 1), (3000, 1), (3000, 8), (99, 300), (50, 300)])
def test_white_noise_is_all_background(shape):
    noises = np.random.default_rng(0).standard_normal((10, *shape))
    spectra = koopcore.compare(list(noises)).spectra
    assert sum(not found.background.all() for found in spectra) <= 1


@pytest.mark.parametrize(
    "change", [{"window": 24}, {"hop": 2}, {"rank": 4}, {"embedding": "delays", "delays": 8}]
)
def test_each_slider_acts(change):
    pair = [coloured(0), coloured(1)]
    usual, other = (koopcore.compare(pair, **own).distances[0, 1] for own in ({}, change))
    assert abs(other / usual - 1) > 1e-3


@pytest.mark.parametrize("channels", [1, 6])
def test_outliers_and_sensor_noise_move_a_system_less_than_its_dynamics_do(channels):
    clean, other = (
        driven([hertz, 23], [3, 6], channels=channels, noise=0.2).trials[0] for hertz in (10, 12)
    )
    spike, first = clean.copy(), clean.copy()
    spike[2000] += 50 * clean.std(axis=0)
    first[0] += 200 * clean.std(axis=0)
    copies = [other, spike, first, noisy(clean, 0.7)]
    change, *moves = koopcore.compare([clean], against=copies).distances[0]
    assert np.all(np.array(moves) / change < [0.5, 0.5, 1])


def test_a_huge_first_token_does_not_lead_a_short_wide_recording():
    clean, other = (
        driven([hertz], [3], steps=99, channels=256, noise=0.3).trials[0] for hertz in (10, 12)
    )
    first = clean.copy()
    first[0] += 200 * clean.std() * np.random.default_rng(0).standard_normal(256)
    change, moved = koopcore.compare([clean], against=[other, first]).distances[0]
    assert moved < 0.5 * change


def test_a_noiseless_system_gets_its_own_modes_and_no_other():
    modes = with_conjugates(0.999 * np.exp(0.01j), 0.99, 0.1)
    found = koopcore.spectrum(noiseless(modes, 3000))
    assert len(found.eigenvalues) == len(modes)
    assert worst_miss(found.eigenvalues, modes) < 1e-7
    assert not found.background.any()


@pytest.mark.parametrize("seconds", [1, 10])
def test_an_oversampled_tone_is_read_at_its_own_time_scale(seconds):
    systems = [System(noisy(tone(hz, 5000, seconds), 0.3, hz), 5000) for hz in (6, 10)]
    result = koopcore.compare(systems)
    assert result.settings["downsample"] > 1
    assert_allclose(np.concatenate([facts(found) for found in result.spectra]), [6, 10], rtol=0.01)
    assert np.array_equal(koopcore.compare(systems, **result.settings).distances, result.distances)
    assert koopcore.spectrum(systems[1], window=32).frequencies[0] == pytest.approx(10, rel=0.01)
    dead = System(np.random.default_rng(0).standard_normal(5000 * seconds), 5000)
    assert koopcore.compare([*systems, dead]).settings == result.settings
    assert koopcore.compare(systems, downsample=1).settings["window"] == 16


@pytest.mark.parametrize(
    ("hertz", "rate", "seconds", "noise"),
    [
        ([0.08, 0.4, 0.8], 100, 60, 0.05),
        ([0.08, 0.4, 0.8], 100, 300, 0.05),
        ([0.08, 0.4, 0.8], 100, 60, 0),
        ([0.15, 0.5, 0.9], 200, 100, 0.2),
        ([0.5, 50], 250, 40, 0.2),
        ([2, 300], 5000, 5, 0.1),
        ([4, 6], 250, 20, 0.3),
    ],
)
def test_slow_tones_are_all_found(hertz, rate, seconds, noise):
    data = noisy(sum(tone(hz, rate, seconds, hz) for hz in hertz), noise)
    found = koopcore.spectrum(System(data, rate))
    assert_allclose(facts(found), hertz, rtol=0.02)


@pytest.mark.parametrize(("rate", "channels"), [(350, 1), (2000, 2)])
def test_an_oversampled_driven_system_keeps_its_decay_rates(rate, channels):
    options = {"rate": rate, "steps": 60 * rate, "channels": channels, "noise": 0.3}
    systems = [driven(seed=seed, **options) for seed in range(5)]
    hertz, decays = nearest(koopcore.compare(systems).spectra, HERTZ, DECAYS)
    assert_allclose(hertz, HERTZ, rtol=0.02)
    assert_allclose(decays, DECAYS, rtol=0.15)


def test_an_oversampled_ring_down_is_not_trimmed_away():
    data = tone(100, 50_000, 0.5) * np.exp(-40 * np.arange(25_000) / 50_000)[:, None]
    found = koopcore.spectrum(System(noisy(data, 0.3), 50_000))
    assert found.frequencies[0] == pytest.approx(100, rel=0.02)
    assert found.decay_rates[0] == pytest.approx(40, rel=0.15)


@pytest.mark.parametrize("modulus", [0.8, 0.9])
def test_a_ring_down_briefer_than_the_usual_window_is_found(modulus):
    mode = modulus * np.exp(0.5j)
    found = koopcore.spectrum(noisy(noiseless([mode], 80), 0.03))
    assert abs(found.eigenvalues[0] - mode) < 0.02
    assert not found.background[0]


def test_well_sampled_data_stay_as_they_are():
    walks = list(np.random.default_rng(0).standard_normal((4, 2000, 2)).cumsum(axis=1))
    watch = koopcore.load("sample_data/watch_exercises.npz")[::4]
    for systems in ([driven(noise=0.3)], [noisy(walk, 0.02) for walk in walks], watch):
        result = koopcore.compare(systems)
        assert (result.settings["downsample"], result.settings["window"]) == (1, 16)
        assert result.warnings == ()
