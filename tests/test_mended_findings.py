"""Evidence and tuning work on the signal that was compared: mended once, at its own time scale."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import koopcore
from benchmarks.calibration import poles, recording
from koopcore import DEFAULT_METHOD, Cache, System, evidence
from koopcore.analysis import silhouettes
from koopcore.tuning import Grid, NoiseCurve, Scorer, SideBySide, sweep

START = {"method": DEFAULT_METHOD}


def tones(frequencies, rate, seconds, count=5, noise=0.3):
    """A group for each frequency."""
    rng, time = np.random.default_rng(0), np.arange(seconds * rate)[:, None] / rate
    return [
        System(wave + noise * wave.std() * rng.standard_normal(wave.shape), rate, group=f"{hertz}")
        for hertz in frequencies
        for _ in range(count)
        for wave in [np.sin(2 * np.pi * (hertz * time + rng.random(2)))]
    ]


def leading(comparison):
    modes = evidence.what_differs(comparison).modes
    assert all(mode.p_value <= 0.05 for mode in modes)
    return {mode.group: mode.frequency for mode in reversed(modes)}


def test_a_hop_does_not_fold_what_differs():
    found = leading(koopcore.compare(tones((9, 23), 100, 10), hop=4))
    assert found == pytest.approx({"9": 9, "23": 23}, abs=0.1)


@pytest.fixture(scope="module")
def oversampled():
    return tones((6, 10), 5000, 4)


def test_oversampled_groups_differ_at_their_own_frequencies(oversampled):
    assert leading(koopcore.compare(oversampled)) == pytest.approx({"6": 6, "10": 10}, abs=0.1)


def test_copies_of_oversampled_signals_keep_the_time_scale(oversampled):
    pair = oversampled[::5]
    assert evidence.noise_floor(pair).ratios[0, 1] > 5
    assert evidence.surrogate_check(pair).change < 0.2
    interval = evidence.distance_interval(*pair, resamples=40)
    assert np.median(interval.samples) == pytest.approx(interval.distance, rel=0.1)
    assert evidence.self_check(pair[0]).passed


def test_cells_score_the_settings_that_they_show(oversampled):
    systems = oversampled[2:8]

    def silhouette(settings):
        result = koopcore.compare(systems, **settings)
        assert result.settings["downsample"] == koopcore.compare(systems).settings["downsample"] > 1
        return pytest.approx(silhouettes(result.distances, result.groups).mean())

    result = sweep(systems, {"window": [8, 24]}, objective="silhouette")
    assert result.best.score == silhouette(result.settings)
    scorer = Scorer(systems, "silhouette", START, Cache())
    for batch, point in (
        (Grid(scorer, "real", "predictive"), ("delays", "weighted")),
        (SideBySide(scorer, START), ("koopstd",)),
    ):
        batch.step(point)
        assert batch.cells[point].score == silhouette(batch.settings(point))


def padded(fill):
    return lambda trials: [
        np.pad(t, ((0, 700 - len(t)), (0, 0)), constant_values=fill) for t in trials
    ]


def wrapped(trials):
    return [(trial + np.pi) % (2 * np.pi) - np.pi for trial in trials]


@pytest.fixture(params=[padded(0), padded(np.nan), wrapped], ids=["zeros", "NaN", "wraps"])
def twins(request):
    """Angles that swing about π, and the same as stored. One group's are longer and faster."""
    rng, clean = np.random.default_rng(0), []
    for group, steps, rate in (("a", 150, 100), ("b", 600, 200)):
        for _ in range(4):
            trials = recording([pole**0.5 for pole in poles()], rng, steps, 2)
            clean.append(System(list(np.pi + 0.5 * trials), rate, group=group))
    return clean, [System(request.param(s.trials), s.rate, group=s.group) for s in clean]


def test_evidence_is_that_of_the_clean_recordings(twins):
    def findings(systems):
        test = evidence.group_test(koopcore.compare(systems, rank=6))
        assert evidence.self_check(systems[0]).passed
        return [
            test.effect_size,
            *evidence.confounds(systems).means["trial length"].values(),
            *evidence.noise_floor(systems[:2]).floors,
            evidence.surrogate_check(systems[:2]).change,
        ]

    assert_allclose(*map(findings, twins), rtol=1e-4)


def test_tuning_scores_are_those_of_the_clean_recordings(twins):
    def scores(systems):
        start = START | {"rank": 6}
        scorer = Scorer(systems, "silhouette", start, Cache(), folds=2)
        curve = NoiseCurve(scorer, start, [DEFAULT_METHOD])
        curve.step(point := (DEFAULT_METHOD, 0.5))
        return [
            curve.cells[point].score,
            scorer.measure(scorer.start).effects[0],
            *scorer.compare_halves(scorer.start, None).distances.ravel(),
        ]

    assert_allclose(*map(scores, twins), rtol=1e-4)
