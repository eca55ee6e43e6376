"""What is not dynamics is left out by default, and what is stays."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from reference import coloured, noiseless, tone, with_conjugates, worst_miss

import koopcore
from koopcore import DataError, System

both = pytest.mark.parametrize("method", ["koopstd-predictive", "koopstd-weighted"])


def tones(hertz, rate=100, seconds=2, trials=12, noise=0.3, seed=0):
    rng = np.random.default_rng(seed)
    clean = np.array([tone(hertz, rate, seconds, rng.uniform(0, 7)) for _ in range(trials)])
    return clean + noise * rng.standard_normal(clean.shape)


def moved(original, copy, stranger, rate=100, **settings):
    """The copy's distance, over the stranger's."""
    systems = [System(data, rate) for data in (original, copy, stranger)]
    distances = koopcore.compare(systems, **settings).distances
    return distances[0, 1] / distances[0, 2]


@both
@pytest.mark.parametrize(("trials", "noise"), [(12, 0.3), (2, 0.3), (12, 0)])
def test_baselines_are_not_dynamics(method, trials, noise):
    data = tones(10, trials=trials, noise=noise)
    offsets = 3 * data.std() * np.linspace(-1, 1, trials)[:, None, None]
    assert moved(data, data + offsets, tones(20), method=method) < 0.03
    assert moved(data, data + offsets, tones(20), method=method, baselines="keep") > 0.3


@both
@pytest.mark.parametrize("modes", [[0.999, 0.9], [0.5], [0.99, 0.95 + 0.2j], [1, 0.9 + 0.1j]])
def test_noiseless_decays_from_different_starts_stay_exact(method, modes):
    modes = with_conjugates(*modes)
    trials = [noiseless(modes, 100, seed=seed) for seed in range(6)]
    found = koopcore.spectrum(trials, method)
    assert worst_miss(found.eigenvalues, modes) < 1e-8
    assert not any("baselines" in warning for warning in found.warnings)


def test_attractors_and_slow_modes_are_no_baselines():
    rng = np.random.default_rng(0)
    wells = rng.choice([-1, 1], (20, 1, 1)) * (1 - 0.8 ** np.arange(200))[:, None]
    slow = koopcore.simulate.linear([0.97], steps=60, trials=40, drive=0.3, noise=0.2)
    decision = koopcore.simulate.systems("decision")[0]
    for system in (wells + 0.05 * rng.standard_normal(wells.shape), slow, decision):
        auto, kept = (koopcore.spectrum(system, baselines=own) for own in ("auto", "keep"))
        assert np.array_equal(auto.eigenvalues, kept.eigenvalues)


@pytest.mark.parametrize("method", ["koopstd-predictive", "dsa-wasserstein", "power-spectrum"])
@pytest.mark.parametrize("value", [0, np.nan])
@pytest.mark.parametrize("side", [(0, 1), (1, 0)])
def test_padding_is_left_out(method, value, side):
    trials = [coloured(seed, steps) + 2 for seed, steps in enumerate([120, 119, 60, 85])]
    batch = [
        np.pad(own, [np.multiply(side, 120 - len(own)), (0, 0)], constant_values=value)
        for own in trials
    ]
    batch = np.array([*batch, np.full((120, 3), value)])
    result = koopcore.compare([trials, batch], method)
    assert result.distances[0, 1] == 0
    assert any("216 steps of padding" in warning for warning in result.warnings)


def test_zeros_that_belong_to_the_signal_stay():
    counts = np.random.default_rng(0).poisson(0.2, (40, 100, 1))
    from_rest = np.array([coloured(seed, 80) for seed in range(3)])
    from_rest[:, :3] = 0
    for data in (counts, from_rest):
        assert not any("padding" in warning for warning in koopcore.spectrum(data).warnings)


@both
@pytest.mark.parametrize(("turn", "low"), [(2 * np.pi, -np.pi), (2 * np.pi, 0), (360, 0)])
@pytest.mark.parametrize("size", [0.05, 0.6])
def test_an_angle_that_wraps_is_unwrapped(method, turn, low, size):
    angle, other = (low + size * turn * tones(hertz, noise=0.02, trials=3) for hertz in (4, 6))
    wrapped = (angle - low) % turn + low
    assert moved(angle, wrapped, other, method=method) < 1e-6


def test_an_angle_that_keeps_turning_is_a_question():
    phase = System((2 * np.pi * 4 * np.arange(1000) / 100) % (2 * np.pi), 100)
    with pytest.raises(DataError, match="Set angles to sine") as asked:
        koopcore.compare([phase, phase], on_error="skip")
    found = koopcore.spectrum(phase, **asked.value.choices[0].keywords)
    assert found.frequencies[0] == pytest.approx(4)


def test_other_signals_in_an_angles_range_are_left_alone():
    rng = np.random.default_rng(0)
    bursts = np.clip(rng.standard_normal(3000) * np.repeat([5, 5, 70], 1000), -128, 127)
    square = 3 * np.sign(tone(1, 100, 30)[:, 0]) + 0.01 * rng.standard_normal(3000)
    data = np.c_[bursts, square, rng.uniform(-np.pi, np.pi, 3000), 3 * tone(40, 100, 30)]
    assert [own.kind for own in koopcore.spectrum(data).warnings] == ["loud-channel"]
    spikes = 0.1 * rng.standard_normal((300, 1))
    spikes[[50, 51, 200, 201], 0] = 2.9, -3, -2.8, 3
    for states in (0.6 * rng.standard_t(5, (100, 2000)), spikes):
        assert not any("Angles" in warning for warning in koopcore.spectrum(states).warnings)


@both
@pytest.mark.parametrize(("rate", "mains"), [(250, 50), (1000, 50.1)])
def test_a_notch_removes_the_hum_from_short_trials(method, rate, mains):
    clean, other = (tones(hertz, rate, 1) for hertz in (10, 12))
    hum = 10 * tones(mains, rate, 1, noise=0, seed=1)
    assert moved(clean, clean + hum, other, rate, method=method, notch=50) < 0.02
    found = koopcore.spectrum(System(clean + hum, rate), method, notch=50)
    assert found.frequencies[0] == pytest.approx(10, rel=0.1)
    near = np.abs(np.abs(found.frequencies) - 50) < 4
    assert found.background[near].all() or method == "koopstd-weighted"


@both
@pytest.mark.parametrize(("hop", "window"), [(4, 16), (3, 16), (7, 16), (20, 8)])
def test_a_hop_does_not_fold_frequencies(method, hop, window):
    data = tone(23, 100, 60) + 0.7 * tone(41, 100, 60) + 0.1 * coloured(0, 6000, 1) / 5
    found = koopcore.spectrum(System(data, 100), method, hop=hop, window=window, rank=4)
    assert_allclose(np.sort(found.frequencies), [-41, -23, 23, 41], atol=0.05)
    assert any("Lower the hop" in warning for warning in found.warnings)


def test_a_rate_that_would_cut_off_the_signal_is_a_question():
    systems = [System(tones(hertz, 500, 4, 1)[0], 500) for hertz in (40, 60)]
    systems.append(System(tones(10, 50, 4, 1)[0], 50, "slow"))
    with pytest.raises(DataError, match=r"50 Hz \(slow\).*mixed_rates") as asked:
        koopcore.compare(systems, on_error="skip")
    left_out, accepted = (
        koopcore.compare(systems, on_error="skip", **choice.keywords)
        for choice in asked.value.choices
    )
    assert_allclose([found.frequencies[0] for found in left_out.spectra], [40, 60], rtol=0.01)
    assert [found.rate for found in accepted.spectra] == [50] * 3


def test_losing_only_white_noise_is_no_question():
    systems = [System(tones(5, rate, 10, 1, noise=1)[0], rate) for rate in (50, 500)]
    assert koopcore.compare(systems).spectra[1].frequencies[0] == pytest.approx(5, rel=0.01)


def test_a_missing_rate_among_known_ones_is_a_question():
    systems = [System(coloured(0), 256), System(coloured(1), 256), coloured(2)]
    with pytest.raises(DataError, match=r"no sampling rate \(system 3\)"):
        koopcore.compare(systems, on_error="skip")
    assert koopcore.compare(systems, on_error="skip", mixed_rates="leave-out").indices == (0, 1)
    assert "sample by sample" in koopcore.compare(systems, mixed_rates="accept").warnings[0]


def test_sparse_events_are_no_glitches():
    rng = np.random.default_rng(0)
    rare = np.zeros(5000)
    rare[[1000, 3000]] = 1
    frequent = 0.01 * rng.standard_normal(5000) + (np.arange(5000) % 100 == 50)
    for data in (rare, frequent):
        kept = koopcore.spectrum(data, glitches="keep")
        assert np.array_equal(koopcore.spectrum(data).eigenvalues, kept.eigenvalues)
