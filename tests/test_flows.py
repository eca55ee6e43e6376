"""The differential equations against what is known of them, and their families and limits."""

import itertools
import re
from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.interpolate import CubicSpline
from scipy.linalg import expm
from scipy.optimize import brentq
from scipy.special import ellipk
from scipy.stats import spearmanr

import koopcore
from koopcore import ResourceError, SettingsError, simulate
from koopcore.analysis import mds
from koopcore.simulate import SIMULATORS
from koopcore.simulate._equations import FLOWS


def orbit(name, **settings):
    return simulate.systems(name, copies=1, **settings)[0].trials[0]


def peaks(values, dt):
    """The times and heights of the maxima."""
    curve = CubicSpline(dt * np.arange(len(values)), values)
    times = curve.derivative().roots(extrapolate=False)
    times = times[curve(times, 2) < 0]
    return times, curve(times)


def period(values, dt):
    return np.diff(peaks(values, dt)[0]).mean()


@pytest.mark.parametrize(("swing", "length"), [(5, 1.0), (90, 0.3), (170, 2.5)])
def test_the_pendulum_has_its_elliptic_period_and_keeps_its_swing(swing, length):
    angle = orbit("pendulum", swing=swing, length=length, dt=0.005)[:, 0]
    exact = 4 * np.sqrt(length / 9.81) * ellipk(np.sin(np.radians(swing) / 2) ** 2)
    assert period(angle, 0.005) == pytest.approx(exact, rel=1e-6)
    assert_allclose(peaks(angle, 0.005)[1], np.radians(swing), rtol=1e-6)


def test_a_small_damped_swing_decays_at_half_the_damping():
    times, heights = peaks(orbit("pendulum", swing=1, damping=0.4, duration=20)[:, 0], 0.05)
    assert np.polyfit(times, np.log(heights), 1)[0] == pytest.approx(-0.2, rel=1e-3)


@pytest.mark.parametrize(
    ("mu", "exact", "amplitude"),
    [
        (0.1, 2 * np.pi * (1 + 0.1**2 / 16), 2 + 0.1**2 / 96),  # Lindstedt's series
        (1, 6.663287, 2.008620),
        (10, 19.07837, 2.014285),
    ],
)
def test_van_der_pol_has_its_period_and_amplitude(mu, exact, amplitude):
    x = orbit("van-der-pol", mu=mu, discard=200, dt=0.005)[:, 0]
    assert period(x, 0.005) == pytest.approx(exact, rel=1e-6)
    assert peaks(x, 0.005)[1].mean() == pytest.approx(amplitude, rel=1e-6)


@pytest.mark.parametrize(("sigma", "rho", "beta"), [(10, 10, 8 / 3), (16, 20, 4), (10, 0.5, 1)])
def test_lorenz_comes_to_its_fixed_point(sigma, rho, beta):
    x, y, z = orbit("lorenz-orbit", sigma=sigma, rho=rho, beta=beta, duration=80)[-1]
    height = max(rho - 1, 0)
    assert_allclose([abs(x), abs(y), z], [np.sqrt(beta * height)] * 2 + [height], atol=1e-6)


def test_the_two_lorenz_integrators_agree():
    times = 0.01 * np.arange(300)
    own = FLOWS["lorenz-orbit"].orbit((-8, 8, 27), (10, 28, 8 / 3), times)
    assert_allclose(own, simulate.lorenz(28, duration=3).trials[0], atol=1e-5)


def test_rossler_comes_to_its_fixed_point():
    a, b, c = 0.05, 2, 3
    z = (c - np.sqrt(c**2 - 4 * a * b)) / (2 * a)
    assert_allclose(orbit("rossler", a=a, b=b, c=c, discard=0)[-1], [a * z, -z, z], atol=1e-7)


@pytest.mark.parametrize(
    ("name", "settings", "loops"),
    [
        ("rossler", {"c": 2.5}, 1),
        ("rossler", {"c": 3.5}, 2),
        ("rossler", {"c": 4.0}, 4),
        ("duffing", {"gamma": 0.2}, 1),
        ("duffing", {"gamma": 0.28}, 2),
        ("duffing", {"gamma": 0.29}, 4),
    ],
)
def test_periods_double(name, settings, loops):
    heights = peaks(orbit(name, discard=1000, duration=100, dt=0.02, **settings)[:, 0], 0.02)[1]
    repeats = [n for n in range(1, 9) if np.abs(heights[n:] - heights[:-n]).max() < 1e-3]
    assert repeats[0] == loops


def test_duffing_without_its_cube_has_the_linear_response():
    x = orbit("duffing", gamma=0.7, omega=1.1, delta=0.5, alpha=1.5, beta=0, duration=30, dt=0.1)
    times = 100 + 0.1 * np.arange(300)
    response = 0.7 * np.exp(1.1j * times) / (1.5 - 1.1**2 + 0.5j * 1.1)
    assert_allclose(x[:, 0], response.real, atol=1e-7)


def test_undriven_duffing_rests_in_a_well():
    end = orbit("duffing", gamma=0, alpha=-2, beta=3, discard=0)[-1]
    assert_allclose(end, [np.sqrt(2 / 3), 0], atol=1e-7)


def test_coupled_oscillators_have_their_normal_modes():
    [system] = simulate.systems("fast-slow", copies=1, slow=0.7, fast=3, coupling=150, damping=0.2)
    stiffness = np.diag((2 * np.pi * np.array([0.7, 3])) ** 2) + 150 * np.array([[1, -1], [-1, 1]])
    exact = np.sqrt(np.linalg.eigvalsh(stiffness) - 0.1**2) / (2 * np.pi)
    found = koopcore.spectrum(system, rank=4)
    assert_allclose(np.sort(found.frequencies)[2:], exact, rtol=1e-6)
    assert_allclose(found.decay_rates, 0.1, rtol=1e-5)


@pytest.mark.parametrize(("trace", "determinant"), [(-3, 1), (-0.3, 2), (0, 4), (-1, -0.2)])
def test_the_linear_flow_follows_its_matrix_exponential(trace, determinant):
    states = orbit("planar", trace=trace, determinant=determinant)
    step = expm(0.1 * np.array([[0, 1], [-determinant, trace]]))
    assert_allclose(states[1:], states[:-1] @ step.T, atol=1e-7)


def test_a_family_has_a_group_for_each_value_and_is_seeded():
    first, again, other = (
        simulate.systems("van-der-pol", mu=[-0.5, 0, 0.25], copies=2, trials=3, seed=seed)
        for seed in (1, 1, 2)
    )
    assert [system.group for system in first[::2]] == ["μ = −0.50", "μ = 0.00", "μ = 0.25"]
    assert len({system.name for system in first}) == 6
    assert (np.shape(first[0].trials), first[0].rate) == ((3, 500, 2), 5)
    assert np.array_equal(first[3].trials, again[3].trials)
    starts = {trial[0, 0] for system in (first[2], first[3], other[3]) for trial in system.trials}
    assert len(starts) == 9


def test_close_values_keep_their_own_groups():
    family = simulate.systems("planar", trace=[-1, -1.00001, -1], copies=1)
    assert [system.group for system in family] == ["τ = −1.00000", "τ = −1.00001"]


def test_noise_is_a_share_of_each_channel_and_differs_between_groups():
    clean, noisy = (
        np.array(
            [s.trials[0] for s in simulate.systems("pendulum", swing=[30, 60], copies=1, noise=n)]
        )
        for n in (0, 0.3)
    )
    added = (noisy - clean) / clean.std(axis=1, keepdims=True)
    assert_allclose(added.std(axis=1), 0.3, rtol=0.1)
    assert abs(np.corrcoef(added.reshape(2, -1))[0, 1]) < 0.1


def positions(name):
    """The values of the family that is offered first, and their places on the map."""
    varied, low, high = SIMULATORS[name].family
    values = np.linspace(low, high, 9)
    family = simulate.systems(name, copies=1, **{varied: values})
    return values, mds(koopcore.compare(family).distances).coordinates


def test_the_map_jumps_where_duffing_leaves_its_well():
    def crosses(gamma):
        x = orbit("duffing", gamma=gamma)[:, 0]
        return x.min() < -0.5 and x.max() > 0.5

    values, places = positions("duffing")
    steps = np.linalg.norm(np.diff(places, axis=0), axis=1)
    jump = steps.argmax()
    assert steps[jump] > 2 * np.delete(steps, jump).max()
    assert [crosses(gamma) for gamma in values[jump : jump + 2]] == [False, True]


@pytest.mark.parametrize("name", ["pendulum", "fast-slow"])
def test_the_map_keeps_a_smooth_family_in_order(name):
    values, places = positions(name)
    assert abs(spearmanr(values, places[:, 0]).statistic) > 0.95


@pytest.mark.parametrize("name", FLOWS)
def test_every_corner_of_the_sliders_gives_a_portrait_or_a_reason(name):
    declared = FLOWS[name].parameters
    drawn, refusals = 0, []
    for corner in itertools.product(*((own.low, own.high) for own in declared.values())):
        try:
            [system] = SIMULATORS[name].preview(**dict(zip(declared, corner, strict=True)))
            drawn += np.isfinite(system.trials).all()
        except SettingsError as error:
            refusals.append(str(error))
    assert drawn
    assert drawn + len(refusals) == 2 ** len(declared)
    assert all(re.search("diverges|come to rest", reason) for reason in refusals)


def test_a_divergence_is_reported_at_the_time_it_happens():
    start = orbit("planar", trace=1, determinant=-1, duration=1)[0]
    matrix = np.array([[0, 1], [1, 1]])
    exact = brentq(lambda time: np.linalg.norm(expm(time * matrix) @ start) - 1e5, 0, 30)
    with pytest.raises(SettingsError, match="τ = 1, Δ = −1: The orbit diverges") as caught:
        simulate.systems("planar", trace=1, determinant=-1)
    assert float(re.search(r"after (\S+) s", str(caught.value))[1]) == pytest.approx(exact, abs=0.1)


def test_a_run_that_would_take_minutes_is_refused_near_its_start():
    calls = []
    flow = FLOWS["lorenz-orbit"]
    counted = replace(flow, field=lambda *given: calls.append(0) or flow.field(*given))
    values = {name: setting.default for name, setting in flow.settings.items()}
    with pytest.raises(ResourceError, match="too long"):
        counted.make(None, **values | {"duration": 100_000, "dt": 1})
    assert len(calls) < 200_000


@pytest.mark.parametrize(
    ("name", "settings", "message"),
    [
        ("rossler", {"a": [0.2, 0.6]}, "a = 0.6: The orbit diverges"),
        ("duffing", {"beta": -1}, "diverges"),
        ("lorenz-orbit", {"rho": 10, "discard": 100}, "come to rest"),
        ("rossler", {"a": [0.1, 0.2], "c": [3, 4]}, "one parameter"),
        ("rossler", {"c": []}, "no values"),
        ("rossler", {"c": [3, 99]}, "from 1 to 18"),
        ("rossler", {"c": np.ones((2, 2))}, "from 1 to 18"),
        ("rossler", {"noise": [0, 1]}, "Give a number"),
        ("rossler", {"rho": 3}, "no setting"),
        ("pendulum", {"duration": 0.1, "dt": 1}, "fewer than two"),
        ("pendulum", {"copies": 1000, "trials": 10}, "10,000 trials"),
        ("pendulum", {"duration": 100_000, "dt": 0.0001}, "or raise the sampling step"),
        ("lorenz", {"clips": 100, "trials": 11}, "at most 1,000"),
        ("decision", {"systems": 1000, "steps": 10**6}, "Lower the systems"),
        ("roessler", {}, "Did you mean rossler"),
    ],
)
def test_bad_simulations_name_the_cause(name, settings, message):
    with pytest.raises((SettingsError, ResourceError), match=message):
        simulate.systems(name, **settings)
