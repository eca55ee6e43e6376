"""The preparation steps, against SciPy, scikit-learn and known tones."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from reference import coloured, tone
from scipy import signal, stats
from sklearn.decomposition import PCA

import koopcore
from koopcore import DataError, System
from koopcore._methods import resolve
from koopcore._prepare import prepare


def assert_prepared(system, expected, **settings):
    """Equal up to the overall scale, which no method sees."""
    found = prepare(system, resolve("koopstd", settings)[0]).values.T
    assert_allclose(found / np.linalg.norm(found), expected / np.linalg.norm(expected), atol=1e-9)


def test_centring_is_over_all_trials():
    trials = [coloured(0, 50) + 3, coloured(1, 80) - 1]
    joined = np.concatenate(trials)
    assert_prepared(System(trials), joined - joined.mean(axis=0))


def test_standardise():
    data = coloured(0) * [1, 100, 0.01]
    assert_prepared(System(data), stats.zscore(data), standardise=True)


def test_detrend_works_within_each_trial():
    trials = [coloured(seed, 60 + seed) + np.arange(60 + seed)[:, None] for seed in range(2)]
    expected = np.concatenate([signal.detrend(trial, axis=0) for trial in trials])
    assert_prepared(System(trials), expected, detrend=True)


@pytest.mark.parametrize("shape", [(200, 6), (30, 100)])
def test_pca(shape):
    data = coloured(0, *shape)
    scores = PCA(3, svd_solver="full").fit_transform(data)
    scores *= np.sign(scores[np.abs(scores).argmax(axis=0), range(3)])
    assert_prepared(System(data), scores, pca=3)


def test_the_trial_average_is_subtracted_within_each_condition():
    trials = np.array([coloured(seed, 40) for seed in range(4)])
    expected = trials.copy()
    for members in ([0, 2], [1, 3]):
        expected[members] -= trials[members].mean(axis=0)
    system = System(trials, conditions="abab")
    assert_prepared(system, expected.reshape(-1, 3), subtract_average=True)


def test_ragged_trials_are_averaged_as_far_as_they_reach():
    system = System([np.array([1.0, 2, 3, 9]), np.array([3.0, 6, 1])])
    assert_prepared(system, np.array([[-1.0, -2, 1, 0, 1, 2, -1]]).T, subtract_average=True)


THREE_TONES = System(tone(2, 200, 20) + tone(20, 200, 20) + tone(50, 200, 20), 200)


@pytest.mark.parametrize(
    ("settings", "left"),
    [
        ({"highpass": 8}, {20, 50}),
        ({"lowpass": 8}, {2}),
        ({"highpass": 10, "lowpass": 30}, {20}),
        ({"notch": 50}, {2, 20}),
        ({"downsample": 3}, {2, 20}),  # 50 Hz must vanish, not fold to 16.7 Hz
    ],
)
def test_filters_leave_the_right_tones(settings, left):
    found = koopcore.spectrum(THREE_TONES, window=64, **settings)
    assert set(np.abs(found.frequencies[found.weights > 0.01]).round(1)) == left


@pytest.mark.parametrize(
    ("system", "settings", "message"),
    [
        (System(coloured(0)), {"notch": 50}, "rate is unknown"),
        (THREE_TONES, {"lowpass": 100}, "less than 100 Hz"),
        (THREE_TONES, {"subtract_average": True}, "one trial"),
        (System([coloured(0)] * 2), {"subtract_average": True}, "Nothing is left"),
        (System(np.arange(99.0)), {"detrend": True, "rising": "keep"}, "Nothing is left"),
        (System(coloured(0)), {"downsample": 500}, "after resampling"),
    ],
)
def test_impossible_preparation_is_explained(system, settings, message):
    with pytest.raises(DataError, match=message):
        koopcore.spectrum(system, **settings)


def test_an_unusable_slow_system_does_not_lower_the_rate_of_the_rest():
    broken = System(np.full(100, np.nan), 1)
    flat = System(np.ones(100), 2)
    result = koopcore.compare([broken, flat, THREE_TONES, THREE_TONES], on_error="skip")
    assert [found.rate for found in result.spectra] == [200, 200]


def test_rates_that_differ_by_rounding_are_not_resampled():
    result = koopcore.compare([System(coloured(0), 256), System(coloured(1), 256.5)])
    assert result.warnings == ()


def test_a_far_slower_system_is_blamed_and_not_the_rest():
    systems = [System(coloured(seed), 100) for seed in range(3)]
    result = koopcore.compare([*systems, System(coloured(3), 0.1, "slow")], on_error="skip")
    assert result.indices == (0, 1, 2)
    assert result.skipped[0].startswith("slow: At its rate of 0.1 Hz")
    with pytest.raises(DataError, match=r"system 1: It was resampled to the lowest rate, 2 Hz"):
        koopcore.compare([systems[0], System(coloured(3), 2)], window=16, mixed_rates="accept")
