"""Noise floors, intervals, surrogates, confounds, the self-check, and what differs."""

import cmath
import re
from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial.distance import cdist

import koopcore
from benchmarks.calibration import poles, recording
from koopcore import METHODS, DataError, SettingsError, System, evidence
from koopcore.evidence import halves, quick_findings
from koopcore.evidence._bootstrap import blocks_of


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def two_groups(rng, first, second, count=6, rate=None):
    return [
        System(recording(own, rng), rate, group=group)
        for group, own in (("a", first), ("b", second))
        for _ in range(count)
    ]


@pytest.mark.parametrize(
    ("groups", "subjects", "naive"),
    [
        (np.repeat([0, 1], 18), np.repeat(np.arange(12), [1, 2, 3, 3, 4, 5] * 2), (0.3, 1)),
        (np.tile([0, 1], 14), np.repeat(np.arange(14), 2), (0, 0.015)),
    ],
    ids=["between", "within"],
)
def test_false_positives_are_five_percent_only_with_subjects(groups, subjects, naive, rng):
    found = []
    for _ in range(600):
        points = 2 * rng.standard_normal((14, 3))[subjects] + rng.standard_normal((len(groups), 3))
        distances = cdist(points, points)
        found.append(
            [
                evidence.group_test(distances, groups, s, permutations=99).p_value
                for s in (subjects, None)
            ]
        )
    respected, ignored = np.mean(np.array(found) <= 0.05, axis=0)
    assert 0.025 <= respected <= 0.075
    assert naive[0] <= ignored <= naive[1]


def test_halves_share_no_sample_and_keep_conditions_level():
    numbered = np.arange(8)[:, None, None] + np.linspace(0, 0.5, 11)[:, None]
    first, second = halves(System(numbered, 5.0, "x", "g", "s", conditions="aabbbbbc"))
    assert [[int(t[0, 0]) for t in half.trials] for half in (first, second)] == [
        [0, 2, 4, 7],
        [1, 3, 5, 7],
    ]
    assert first.conditions == second.conditions == tuple("abbc")
    assert first.lengths == second.lengths == (11, 11, 11, 5)
    assert not np.intersect1d(first.samples, second.samples).size
    assert (second.rate, second.name, second.group, second.subject) == (5.0, "x", "g", "s")


@pytest.mark.parametrize("method", METHODS)
def test_the_floor_is_the_distance_between_halves(method, rng):
    arrays = [recording(poles(angle), rng, 600)[0] for angle in (0.5, 0.9)]
    settings = {"rank": 4} if METHODS[method].spectral else {}
    found = evidence.noise_floor(arrays, method, **settings)
    floors = [
        koopcore.compare([a[:300], a[300:]], method, **settings).distances[0, 1] for a in arrays
    ]
    assert found.floors == pytest.approx(floors, rel=1e-4)
    assert found.ratios[0, 1] == pytest.approx(
        found.comparison.distances[0, 1] / np.mean(floors), rel=1e-4
    )
    [shown] = re.findall(r"([\d.]+) times the floor", found.pair_sentence(0, 1))
    assert float(shown) == pytest.approx(found.ratios[0, 1], rel=0.05, abs=0.05)
    assert bool(found.warnings) == (METHODS[method].must_match is not None)


def test_ratios_are_under_one_for_noise_and_well_above_for_a_difference(rng):
    found = evidence.noise_floor(two_groups(rng, poles(0.5), poles(1.0), 8))
    assert 0.55 < np.median(found.ratios[:8, :8][np.triu_indices(8, 1)]) < 1.05
    assert np.median(found.ratios[:8, 8:]) > 1.5
    assert "different groups" in found.sentence


def test_halves_are_cut_after_resampling_to_the_common_rate(rng):
    fast, slow = (System(recording(poles(0.2), rng, 2000), rate) for rate in (200, 100))
    assert evidence.noise_floor([fast, slow]).floors[0] == pytest.approx(
        evidence.noise_floor([fast], downsample=2).floors[0]
    )


def test_mirror_images_do_not_pass_for_a_floor_of_zero(rng):
    two_trials = recording(poles(), rng, 500, 2)
    assert evidence.noise_floor([two_trials], subtract_average=True).floors[0] > 0.01


def test_a_system_too_short_to_halve_has_no_floor(rng):
    long, short = rng.standard_normal((200, 2)), System(rng.standard_normal((30, 2)), name="short")
    found = evidence.noise_floor([long, long[::-1], short], window=16)
    assert np.isnan(found.floors).tolist() == [False, False, True]
    assert "No floor for short" in found.warnings[0]
    with pytest.raises(DataError, match="No system has a noise floor"):
        evidence.noise_floor([short], window=16)


@pytest.mark.parametrize(("span", "step"), [(17, 1), (20, 4), (256, 128), (1, 1)])
def test_every_frame_lies_in_exactly_one_block(span, step):
    def frames(trials):
        return [(t[i], t[i + span - 1]) for t in trials for i in range(0, len(t) - span + 1, step)]

    trials = [np.arange(1001), np.arange(5000, 5700)]
    blocks = blocks_of(trials, span, step)
    assert len(blocks) >= 8
    assert frames(blocks) == frames(trials)


def test_blocks_make_no_false_transitions():
    tones = [np.sin(angle * np.arange(2000)) for angle in (0.3, 0.5)]
    found = evidence.distance_interval(*tones, rank=2, resamples=40)
    assert found.samples == pytest.approx(2 * np.sin(0.1), abs=1e-6)


@pytest.mark.parametrize(
    ("steps", "trials", "pieces"), [(1000, 1, "16 blocks"), (100, 10, "10 trials")]
)
def test_the_bootstrap_spread_is_the_spread_over_new_recordings(steps, trials, pieces, rng):
    def pair():
        return [recording(poles(angle), rng, steps, trials) for angle in (0.5, 0.9)]

    spread = np.std([koopcore.compare(pair(), rank=4).distances[0, 1] for _ in range(60)])
    found = [evidence.distance_interval(*pair(), rank=4, resamples=40) for _ in range(4)]
    assert np.mean([f.samples.std() for f in found]) == pytest.approx(spread, rel=0.4)
    assert all(f.low < f.distance < f.high and f.resampled == (pieces, pieces) for f in found)


def test_matched_methods_are_resampled_in_step(rng):
    data = rng.standard_normal((300, 3))
    assert evidence.distance_interval(data, -data, "cka", resamples=40).high < 1e-6
    with pytest.raises(DataError, match="lengths differ"):
        evidence.distance_interval(data, data[:200], "cross-correlation")
    with pytest.raises(DataError, match="too short to cut"):
        evidence.distance_interval(data[:40], data)


@pytest.mark.parametrize("steps", [200, 201])
def test_surrogates_keep_cross_spectra_and_lose_the_waveform(steps, rng):
    data = recording(poles(), rng, steps, 2) + 3
    surrogate = np.array(evidence.phase_randomised(data).trials)
    before, after = (np.fft.rfft(x, axis=1) for x in (data, surrogate))
    np.testing.assert_allclose(
        *(f[..., None] * f[..., None, :].conj() for f in (before, after)), atol=1e-7
    )
    assert abs(np.corrcoef(data.ravel(), surrogate.ravel())[0, 1]) < 0.5


def test_only_a_nonlinear_embedding_loses_a_difference_to_surrogates(rng):
    """Both groups are white noise; one of them comes in slow bursts."""
    bursts = np.sin(np.arange(4000) / 40)[:, None] ** 4
    systems = [
        System(rng.standard_normal((4000, 2)) * gain, group=group)
        for group, gain in (("steady", 1), ("bursts", bursts))
        for _ in range(6)
    ]
    found = evidence.surrogate_check(systems, part="magnitude", rank=4, hop=16)
    assert found.tests[0].effect_size > 0.8 > 0.4 > found.tests[1].effect_size
    assert "also rests on" in found.sentence
    linear = evidence.surrogate_check(two_groups(rng, poles(0.5), poles(0.9)))
    assert linear.change < 0.1
    assert "does not show that the dynamics are linear" in koopcore.Finding.of(linear).sentence


@pytest.mark.parametrize(
    ("name", "shape", "rate"),
    [
        ("trial length", (2, 90, 2), 10),
        ("channel count", (2, 60, 3), 10),
        ("trial count", (3, 60, 2), 10),
        ("sampling rate", (2, 60, 2), 20),
        ("sampling rate", (2, 60, 2), None),
    ],
)
@pytest.mark.parametrize("count", [1, 3, 10])
def test_each_confound_is_named_only_if_it_goes_with_group(name, shape, rate, count):
    usual, other = System(np.ones((2, 60, 2)), 10), System(np.ones(shape), rate)
    found = evidence.confounds([usual.replace(group="a"), other.replace(group="b")] * count)
    assert [confound.name for confound in found.found] == [name]
    assert name in found.sentence
    level = [system.replace(group=group) for system in (usual, other) for group in "ab"] * count
    assert not evidence.confounds(level).found


def test_recordings_a_subject_matter_only_between_subjects():
    def found(subject):
        labels = [(g, subject(g, s)) for s in range(5) for g in (0, 1, 1, 1)]
        systems = [System(np.ones(9), group=g, subject=s) for g, s in labels]
        return [confound.name for confound in evidence.confounds(systems).found]

    assert found(lambda g, s: (g, s)) == ["recordings a subject"]
    assert found(lambda g, s: s) == []


def test_trifling_and_chance_differences_are_not_confounds(rng):
    close = [System(np.ones(1000 + g), 100 + 0.01 * g, group=g) for g in (0, 1) for _ in range(8)]
    assert not evidence.confounds(close).found
    alarms = [
        bool(
            evidence.confounds(
                [System(np.ones(n), group=i % 2) for i, n in enumerate(lengths)]
            ).found
        )
        for lengths in rng.integers(50, 500, (100, 20))
    ]
    assert np.mean(alarms) < 0.12


BY_CHANNEL = ("cross-correlation", "amplitude")


def test_the_self_check_expects_amplitude_to_see_a_rescaling(rng):
    found = evidence.self_check(recording(poles(), rng, 400), "amplitude")
    assert found.checks[2].distance == pytest.approx(np.log(1000))
    assert found.passed


@pytest.mark.parametrize(
    ("settings", "excuse"),
    [
        *(({"method": method}, None) for method in METHODS if method not in BY_CHANNEL),
        ({"method": "spectral-measure", "sensors": "same"}, "channel with channel"),
        ({"method": "cross-correlation"}, "channel with channel"),
        ({"standardise": True}, "standardising"),
        ({"part": "magnitude"}, "magnitude"),
    ],
)
def test_the_self_check_fails_only_where_it_is_expected_to(settings, excuse, rng):
    found = evidence.self_check(recording(poles(), rng, 400) * [1, 3, 10], **settings)
    assert [check.passed for check in found.checks] == [True, excuse is None, True]
    assert found.passed
    assert (excuse or "as they should") in found.sentence


def test_the_self_check_catches_a_fit_that_does_not_repeat(rng, monkeypatch):
    from koopcore import _fit

    solve = _fit._solve
    monkeypatch.setattr(_fit, "_solve", lambda *given: solve(*given) * rng.uniform(0.9, 1))
    found = evidence.self_check(recording(poles(), rng, 400))
    assert not any(check.passed for check in found.checks)
    assert not found.passed
    assert "expected" not in found.sentence


@pytest.mark.parametrize("count", [1, 6])
@pytest.mark.parametrize(("hertz", "decay"), [(35.0, 3.0), (44.0, 10.0)])
def test_a_planted_mode_is_found(count, hertz, decay, rng):
    pole = cmath.exp((-decay + 2j * np.pi * hertz) / 100)
    systems = two_groups(rng, poles(), [*poles(), pole], count, rate=100)
    found = evidence.what_differs(koopcore.compare(systems))
    mode = found.modes[0]
    assert mode.group == "b"
    assert mode.frequency == pytest.approx(hertz, abs=1)
    assert mode.decay_rate == pytest.approx(decay, rel=0.5)
    assert mode.share > 0.5
    assert mode.weight > 0.1 > mode.other_weight
    assert found.smallest_p == (1 if count == 1 else 2 / 924)
    assert (mode.p_value <= 0.05) == (count > 1)
    assert ("too few" in found.sentence) == (count == 1)


def test_a_difference_in_decay_alone_is_placed(rng):
    slow, fast = ([cmath.rect(modulus, 1.0)] for modulus in (0.98, 0.85))
    modes = evidence.what_differs(
        koopcore.compare(two_groups(rng, slow, fast), rank=2, window=1)
    ).modes
    firsts = {mode.group: mode for mode in reversed(modes)}
    assert [2 * np.pi * firsts[group].frequency for group in "ab"] == pytest.approx(
        [1, 1], abs=0.05
    )
    assert [np.exp(-firsts[group].decay_rate) for group in "ab"] == pytest.approx(
        [0.98, 0.85], abs=0.03
    )


def test_equal_groups_seldom_have_a_mode_that_differs(rng):
    comparison = koopcore.compare(two_groups(rng, poles(), poles(), 10))
    shuffled = (
        replace(comparison, groups=tuple(rng.permutation(comparison.groups))) for _ in range(60)
    )
    found = [evidence.what_differs(each, permutations=99) for each in shuffled]
    assert np.mean([f.modes[0].p_value <= 0.05 for f in found]) < 0.14
    assert all(("No mode stands out" in f.sentence) == (f.modes[0].p_value > 0.05) for f in found)


def test_what_differs_needs_spectra_and_two_named_groups(rng):
    noise = koopcore.compare([System(rng.standard_normal((100, 2)), group=g) for g in (1, 2)])
    assert "above the background" in evidence.what_differs(noise).sentence
    data = recording(poles(), rng)
    systems = [System(data, group=group) for group in (1, 2, 3)]
    comparison = koopcore.compare(systems)
    assert "same average spectrum" in evidence.what_differs(comparison, 1, 3).sentence
    for groups in ((), (1, 1), (1, 7)):
        with pytest.raises(DataError, match="out of 1, 2, 3"):
            evidence.what_differs(comparison, *groups)
    with pytest.raises(SettingsError, match="fits no modes"):
        evidence.what_differs(koopcore.compare(systems, "cka"), 1, 2)


def test_quick_findings_follow_the_labels_and_pass_over_skipped_systems(rng):
    systems = [System(np.ones((9, 9)), group="a"), *two_groups(rng, poles(), poles(1.0), 4)]
    test, confounds = quick_findings(koopcore.compare(systems, on_error="skip"))
    assert test.table["p"][0] == pytest.approx(2 / 70)
    assert confounds.table["Channel count"] == [3, 3]
    plain = [system.replace(group=None) for system in systems[1:]]
    assert quick_findings(koopcore.compare(plain)) == []
