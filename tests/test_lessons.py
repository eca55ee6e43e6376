"""Each lesson's claim holds across its sliders, against answers worked out here."""

import itertools
import re

import numpy as np
import pytest
from numpy.testing import assert_allclose
from reference import worst_miss
from scipy.linalg import toeplitz
from scipy.optimize import linprog
from scipy.stats import binom

import koopcore
from koopui.figures.lessons_comparing import trio_motion
from koopui.lessons import comparing, fitting, tuning


def stops(slider, most=None):
    """Every position, or `most` of them that include both ends."""
    count = round((slider.high - slider.low) / slider.step) + 1
    places = np.linspace(0, count - 1, min(count, most or count)).round()
    return [slider.kind(round(slider.low + place * slider.step, 9)) for place in places]


def grid(sliders, most=None):
    return itertools.product(*(stops(slider, most) for slider in sliders.values()))


def check(found, expected, atol):
    """Both the estimates and the answers that the page calls true."""
    assert_allclose([own.true for own in found.readings], expected, atol=1e-7)
    misses = np.abs(np.array([own.estimate for own in found.readings]) - expected)
    assert np.all(misses <= atol), found.readings


def chord(first, second, rate):
    return 2 * np.abs(np.sin(np.pi * np.subtract.outer(first, second) / rate))


def two_piles(first, a, second, b, rate):
    """W₁ between two pairs of tones, of which the first have the weights a and b.

    The plan has one free number and the cost is linear in it, so the optimum is at one end.
    """
    ends = (max(0, a + b - 1), min(a, b))
    plans = [[[m, a - m], [b - m, 1 - a - b + m]] for m in ends]
    return min(np.sum(plan * chord(first, second, rate)) for plan in plans)


def test_the_fitted_eigenvalue_gives_the_frequency_and_the_decay():
    for angle, modulus in grid(fitting.EIGENVALUE, 5):
        expected = [angle, angle / 18, modulus, -20 * np.log(modulus)]
        check(fitting.eigenvalue(angle, modulus), expected, [0.6, 0.04, 0.01, 0.25])


def test_four_delays_recover_four_variables_and_fewer_do_not():
    true = np.exp(2j * np.pi * np.array([1, -1, 2.3, -2.3]) / 20)
    for delays in stops(fitting.DELAYS["delays"]):
        found = fitting.delays(delays, 0)
        if delays >= 4:
            check(found, [1, 1, 2.3], 1e-7)
            assert worst_miss(found.spectrum.eigenvalues, true) < 1e-8
        else:
            assert found.readings[0].estimate < 0.9
            assert np.isnan(found.readings[2].estimate)


def test_the_hidden_mass_is_recovered_as_well_as_wieners_filter_can():
    for delays, noise in grid(fitting.DELAYS, 4):
        slow, fast = np.cos(2 * np.pi * np.outer([1, 2.3], np.arange(delays)) / 20) / 2
        covariance = toeplitz(slow + fast) + noise**2 * np.eye(delays)
        share = (slow - fast) @ np.linalg.pinv(covariance, 1e-12) @ (slow - fast)
        found = fitting.delays(delays, noise)
        assert found.readings[0].estimate == pytest.approx(share, abs=0.03)
        if delays == 30:
            check(found, [1, 1, 2.3], [0.05, 0.005, 0.005])


@pytest.mark.parametrize("hop", stops(fitting.ALIASING["hop"]))
def test_a_hop_folds_the_eigenvalues_and_a_short_window_merges_the_tones(hop):
    folded = np.arccos(np.cos(2 * np.pi * np.array([7, 8]) * hop / 100)) * 100 / (2 * np.pi * hop)
    assert np.allclose(folded, [7, 8]) == (hop <= 6)
    for window in (40, 64, 100):
        found = fitting.aliasing(window, hop)
        assert_allclose(found.folded, folded, atol=1e-9)
        assert_allclose(np.sort(found.angles), np.sort(folded), atol=0.02)
        check(found, [7, 8], 0.02)
    for window in (4, 6, 10):
        estimates = [own.estimate for own in fitting.aliasing(window, hop).readings]
        assert not np.allclose(estimates, [7, 8], atol=0.2)
        assert not np.any(np.abs(np.subtract(estimates, 7.5)) > 2), "a noise mode is no tone"


def test_residuals_part_the_genuine_modes_from_the_spurious():
    for rank, noise in itertools.product(stops(fitting.SPURIOUS["rank"], 7), (0.05, 0.5, 1)):
        found = fitting.spurious(rank, noise)
        assert_allclose([own.estimate for own in found.readings], [rank, 4, 1.5, 4], atol=0.005)
        assert np.array_equal(found.genuine, found.spectrum.residuals < 0.1)
        if rank >= 10:
            assert np.median(np.abs(found.spectrum.eigenvalues[~found.genuine])) > 0.9


def test_transport_costs_weight_times_length():
    for frequency, share in grid(comparing.TRANSPORT, 4):
        found = comparing.transport(frequency, share)
        exact = two_piles((2, 5), 0.5, (2, frequency), 1 - share, 20)
        check(found, [exact, frequency, share], 0.005)
        assert np.interp(frequency, found.frequencies, found.curve) == pytest.approx(exact)
        first, second = (spectrum.eigenvalues for spectrum in found.spectra)
        lengths = np.abs(first[found.plan.sources] - second[found.plan.targets])
        assert found.plan.weights @ lengths == pytest.approx(found.readings[0].estimate)


def test_shape_sees_only_the_sensors_and_dynamics_only_the_speed():
    speeds, sensors = (stops(slider, 6) for slider in comparing.SHAPE.values())
    ends = itertools.product((0.5, 1, 3), (0, 1))
    slow = 1 / (1 + 0.45**2)
    for speed, mixed in [*zip(speeds, itertools.cycle(sensors)), *ends]:
        found = comparing.shape(speed, mixed)
        shape = np.arccos(slow + (1 - slow) * np.cos(mixed * np.pi / 2)) * 2 / np.pi
        own = np.array([0.46, 0.69])
        check(found, [0, shape, two_piles(own, slow, speed * own, slow, 8), 0], 0.002)


def test_the_third_orbit_is_the_first_ones_state_through_other_linear_sensors():
    phase = np.linspace(0, 2 * np.pi, 240, endpoint=False)
    state = np.c_[np.cos(2 * phase), np.sin(2 * phase), np.cos(3 * phase), np.sin(3 * phase)]
    for outline in comparing.shape(2, 0.6).outlines:
        assert_allclose(state @ np.linalg.lstsq(state, outline)[0], outline, atol=2e-3)


def test_matched_by_time_procrustes_would_see_the_change_of_speed():
    a, b = (comparing._star(2 * np.pi * 0.23 * s * np.arange(1200) / 8, 0) for s in (1, 2))
    paths = [np.c_[own.real, own.imag] for own in (a, b)]
    assert koopcore.compare(paths, "procrustes").distances[0, 1] > 0.9


def test_the_dots_take_a_lap_in_the_true_time():
    drawing = trio_motion(comparing.shape(2.5, 1))
    laps = [float(own) for own in re.findall(r'dur="([\d.]+)s"', drawing)]
    assert_allclose(laps, 1 / (0.23 * np.array([1, 2.5, 1])), atol=1e-3)
    width = float(re.findall(r'width="(\d+)"', drawing)[0])
    assert (
        min(map(float, re.findall(r'font-size="(\d+)"', drawing))) * 358 / width > 12
    )  # on a phone


def test_only_stretching_bending_and_speed_are_seen():
    both = np.array([1.5, 4])
    for amount in stops(comparing.INVARIANCE["amount"], 3):
        heavier, bent = 1 / (1 + (1 + amount) ** -2), np.array([1, 1, amount**2]) / (2 + amount**2)
        sums = np.r_[np.kron(np.eye(2), np.ones(3)), np.kron(np.ones(2), np.eye(3))]
        bend = linprog(chord(both, [1.5, 4, 3], 20).ravel(), A_eq=sums, b_eq=[0.5, 0.5, *bent]).fun
        faster = both * (1 + amount / 2)
        expected = {
            **dict.fromkeys(("Rescale", "Rotate", "Start later"), (0, 1.5, 0.5)),
            "Stretch x": ((heavier - 0.5) * chord(1.5, 4, 20), 1.5, heavier),
            "Bend": (bend, 1.5, bent[0]),
            "Speed up": (two_piles(both, 0.5, faster, 0.5, 20), faster[0], 0.5),
        }
        for change in comparing.INVARIANCE["change"].choices:
            check(comparing.invariance(change, amount), expected[change], 0.002)


def test_tuning_raises_the_score_and_new_recordings_take_it_back():
    gains = []
    for recordings in stops(tuning.TUNING["recordings"]):
        found = tuning.tuning(20, recordings)
        assert found.tuned[0] == pytest.approx(0.5, abs=0.03)
        assert_allclose(found.fresh, 0.5, atol=0.03)
        assert np.all(np.diff(found.tuned) >= 0)
        # The expected best of 20 independent tries, each of as many tosses as recordings. Real
        # settings are alike, which lowers it; mutual neighbours score together, which raises it.
        independent = np.mean(1 - binom.cdf(np.arange(recordings), recordings, 0.5) ** 20)
        assert found.tuned[-1] == pytest.approx(independent, abs=0.06)
        assert found.scores.max() == pytest.approx(found.tuned[-1], abs=0.6 / recordings)
        gains.append(found.readings[0].estimate - 0.5)
    assert np.all(np.diff(gains) < 0)
    assert gains[0] > gains[-1] + 0.05 > 0.2
    assert_allclose(tuning.tuning(7, recordings).tuned, found.tuned[:7])
