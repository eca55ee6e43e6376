"""Settings that are suggested from the signals."""

import numpy as np
import pytest

import koopcore
from koopcore import DataError, SettingsError, System
from koopcore._prepare import Signal
from koopcore.analysis import silhouettes
from koopcore.simulate import linear, lorenz_regimes
from koopcore.tuning import suggest_settings
from koopcore.tuning._timescales import autocorrelation_time, bandwidth, count_directions

RNG = np.random.default_rng(0)
TIME = np.arange(20_000)


def signal(values):
    values = np.atleast_2d(values)
    return Signal(values - values.mean(axis=1, keepdims=True), (values.shape[1],), None)


def tones(*frequencies, noise=0.0):
    waves = sum(np.sin(2 * np.pi * frequency * TIME) for frequency in frequencies)
    return waves + noise * np.random.default_rng(0).normal(size=len(TIME))


def test_autocorrelation_times_have_their_closed_forms():
    cycle = 2 * np.pi / np.arccos(1 / np.e)
    assert autocorrelation_time(signal(tones(0.01))) == pytest.approx(100 / cycle, rel=0.01)
    decay = linear([0.9], steps=50_000, channels=1, drive=1).trials[0].T
    assert autocorrelation_time(signal(decay)) == pytest.approx(-1 / np.log(0.9), rel=0.1)


@pytest.mark.parametrize("noise", [0.0, 0.5])
def test_bandwidth_and_directions_are_those_of_the_tones_and_not_of_the_noise(noise):
    mixed = signal(tones(0.011, 0.03, 0.07, noise=noise))
    assert bandwidth(mixed) == pytest.approx(0.07, abs=0.002)
    assert count_directions(mixed, 64, 0.99, 40) == 6


def test_white_noise_keeps_the_defaults():
    noise = RNG.normal(size=(3, 4000, 1))
    assert suggest_settings(noise).settings == koopcore.compare(noise).settings


def test_oversampled_lorenz_clips_separate():
    systems = lorenz_regimes(dt=0.001, clips=3)
    suggestion = suggest_settings(systems, "koopstd-weighted")
    assert f"downsample by {suggestion.settings['downsample']}" in suggestion.sentence
    result = koopcore.compare(systems, **suggestion.settings)
    assert silhouettes(result.distances, result.groups).mean() > 0.85  # orbits vary by processor


def test_a_suggestion_keeps_the_slow_tone_that_the_default_finds():
    data = tones(0.002, 0.2, noise=0.2)
    found = koopcore.spectrum(data, **suggest_settings([data]).settings)
    assert sorted(found.frequencies[:4])[2:] == pytest.approx([0.002, 0.2], rel=0.02)


def test_labels_and_the_settings_that_are_replaced_play_no_part():
    arrays = [tones(0.004, 0.01 * k, noise=0.1) for k in (1, 2)]
    plain = suggest_settings(arrays, "koopstd", detrend=True)
    systems = [System(array, group=k, subject=k) for k, array in enumerate(arrays)]
    assert suggest_settings(systems, "koopstd", detrend=True, window=3, downsample=7) == plain
    assert plain.settings["detrend"]
    assert plain.settings["rank"] == plain.settings["dictionary"] == 4


def test_the_order_of_many_systems_plays_no_part():
    arrays = [np.sin(TIME[:200] * step) for step in np.geomspace(0.05, 2, 44)]
    assert suggest_settings(arrays[::2] + arrays[1::2]) == suggest_settings(arrays)


@pytest.mark.parametrize("method", ["koopstd-weighted", "koopstd", "dsa"])
@pytest.mark.parametrize("shape", [(5, 2), (30, 10, 2), (40, 300), (3000, 1)])
def test_what_is_suggested_can_be_run(method, shape):
    arrays = [np.random.default_rng(k).normal(size=shape).cumsum(axis=-2) for k in range(2)]
    suggestion = suggest_settings([*arrays, np.full(50, np.nan)], method)
    assert koopcore.compare(arrays, **suggestion.settings).distances[0, 1] > 0


def test_refusals_name_their_cause():
    with pytest.raises(SettingsError, match="no window or rank"):
        suggest_settings([tones(0.1)], "cka")
    with pytest.raises(DataError, match="constant"):
        suggest_settings([np.ones(50)])
