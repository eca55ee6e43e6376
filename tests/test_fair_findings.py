"""Equal groups must not seem to differ through their recordings' size, copies or tuned settings."""

from itertools import chain

import numpy as np
import pytest

import koopcore
from benchmarks.calibration import poles, recording
from koopcore import Project, System, evidence
from koopcore.plot import Palette, weight_by_frequency
from koopcore.tuning import sweep


def group(name, rng, angle=0.5, count=6, **shape):
    return [System(recording(poles(angle), rng, **shape), 100, group=name) for _ in range(count)]


def noisy(steps, rng, step=1, noise=1.0):
    data = recording([pole ** (1 / step) for pole in poles()], rng, steps)[0]
    return data + noise * rng.standard_normal(data.shape)


@pytest.mark.parametrize(
    ("shape", "cut", "name"),
    [
        ((1, 3000, 3), np.s_[:, :300], "trial length"),
        ((6, 300, 3), np.s_[:1], "trial count"),
        ((1, 300, 9), np.s_[..., :3], "channel count"),
    ],
)
def test_larger_recordings_are_tested_as_if_they_had_been_cut(shape, cut, name):
    rng = np.random.default_rng(0)
    small, large = group("a", rng, count=4, steps=300), rng.standard_normal((4, *shape))
    whole, by_hand = (
        koopcore.compare([*small, *(System(x[part], 100, group="b") for x in large)], window=8)
        for part in (np.s_[:], cut)
    )
    found, expected = koopcore.group_test(whole), koopcore.group_test(by_hand)
    assert found.statistic == pytest.approx(expected.statistic)
    assert name in found.warnings[0]
    assert not expected.warnings
    modes = [evidence.what_differs(each).modes[0] for each in (whole, by_hand)]
    assert modes[0].weight == pytest.approx(modes[1].weight)


@pytest.mark.parametrize("ratio", [4, 2.5])
def test_a_faster_rate_with_the_same_noise_a_sample_is_no_finding(ratio):
    rng, plain, fair = np.random.default_rng(0), [], []
    for _ in range(3):
        systems = [
            System(noisy(int(4000 * step), rng, step), 100 * step, group=step)
            for step in (1, ratio)
            for _ in range(5)
        ]
        result = koopcore.compare(systems, "koopstd-weighted", window=8, rank=8)
        plain.append(koopcore.group_test(result.distances, result.groups).effect_size)
        fair.append(koopcore.group_test(result).effect_size)
    assert np.mean(fair) < 0.15 < np.mean(plain)  # chance is 1/9


def test_a_real_difference_survives_matching():
    rng = np.random.default_rng(0)
    faster = [System(recording(np.sqrt(poles(0.9)), rng, 6000), 200, group="b") for _ in range(6)]
    result = koopcore.compare([*group("a", rng, steps=600), *faster])
    assert koopcore.group_test(result).p_value < 0.01
    mode = next(mode for mode in evidence.what_differs(result).modes if mode.group == "b")
    assert mode.frequency == pytest.approx(90 / (2 * np.pi), abs=1)


def test_subjects_with_many_recordings_are_tested_on_as_few_as_the_other_groups():
    rng = np.random.default_rng(0)
    once, *repeats = (
        [s.replace(subject=f"{name}{k}") for k, s in enumerate(group(name, rng, count=4, steps=99))]
        for name in "abbb"
    )
    whole, level = (koopcore.compare(list(chain(once, *repeats[:n]))) for n in (3, 1))
    assert koopcore.group_test(whole).statistic == pytest.approx(
        koopcore.group_test(level).statistic
    )


def test_copies_count_once_even_if_they_were_rounded_or_rescaled():
    rng = np.random.default_rng(0)
    systems = [*group("a", rng, count=4, steps=200), *group("b", rng, count=4, steps=200)]
    copies = [System(np.round(1000 * s.trials[0], 3), 100, group=s.group) for s in systems]
    once, thrice = (koopcore.compare(each) for each in (systems, systems + copies + systems))
    found, expected = koopcore.group_test(thrice), koopcore.group_test(once)
    assert (found.p_value, found.smallest_p) == (expected.p_value, 2 / 70)
    assert "Copies" in found.warnings[0]
    assert evidence.what_differs(thrice).smallest_p == 2 / 70
    assert sweep(systems + copies, {"rank": [4]}).best == sweep(systems, {"rank": [4]}).best


def test_the_report_gives_the_sweeps_p_value_for_tuned_settings(tmp_path):
    rng = np.random.default_rng(0)
    systems = [*group("a", rng, steps=150), *group("b", rng, steps=150)]
    found = sweep(systems, {"window": [2, 4, 8], "rank": [2, 4]})
    plain = koopcore.group_test(koopcore.compare(systems, **found.settings))
    assert found.p_value > plain.p_value
    assert (
        sweep(systems, {"rank": [found.settings["rank"]]}, **found.settings).p_value
        == plain.p_value
    )
    [path] = Project(systems, found.settings, results=[found, plain]).export(tmp_path, "report")[
        -1:
    ]
    report = path.read_text(encoding="utf-8")
    assert f"p = {found.p_value:.3g}), allowing for the tuning" in report
    assert plain.sentence not in report


def tones(hertz, name, rng):
    time = np.arange(600)[:, None] / 100
    data = sum(np.sin(2 * np.pi * f * time + rng.uniform(0, 7, 2)) for f in hertz)
    return System(data + 0.05 * rng.standard_normal(data.shape), 100, group=name)


def test_two_tones_are_not_added_under_one_frequency_and_the_chart_agrees():
    rng = np.random.default_rng(0)
    systems = [tones(f, name, rng) for name, f in (("a", (5, 11)), ("b", (5, 11, 30))) * 6]
    found = evidence.what_differs(koopcore.compare(systems))
    weights = {round(m.frequency): (m.weight, m.other_weight) for m in found.modes}
    assert [*weights[5], *weights[11], *weights[30]] == pytest.approx(
        [1 / 2, 1 / 3, 1 / 2, 1 / 3, 1 / 3, 0], abs=0.03
    )
    bars = dict(zip("ab", weight_by_frequency(found, Palette("ab")).data, strict=True))
    for mode in found.modes:
        own = bars[mode.group]
        bar = np.argmin(np.abs(np.array(own["x"]) - sum(mode.band) / 2))
        assert own["y"][bar] == pytest.approx(mode.weight)
