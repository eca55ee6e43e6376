import numpy as np
import pytest
from numpy.testing import assert_allclose
from reference import with_conjugates, worst_miss
from scipy.integrate import solve_ivp

import koopcore
from koopcore import ResourceError, SettingsError, simulate
from koopcore.analysis import silhouettes
from koopcore.simulate import SIMULATORS, _lorenz


def test_lorenz_agrees_with_another_integrator():
    def field(_, u):
        return 10 * (u[1] - u[0]), u[0] * (28 - u[2]) - u[1], u[0] * u[1] - 8 / 3 * u[2]

    times = np.arange(500) * 0.01
    other = solve_ivp(field, (0, 5), (-8, 8, 27), "DOP853", times, rtol=1e-12, atol=1e-12)
    system = simulate.lorenz(28, duration=5)
    assert_allclose(system.trials[0], other.y.T, atol=1e-6)
    assert system.rate == 100


@pytest.mark.parametrize("rho", [10, 20])
def test_the_spirals_have_the_eigenvalues_of_their_fixed_point(rho):
    x = np.sqrt(8 / 3 * (rho - 1))
    rates = np.linalg.eigvals([[-10, 10, 0], [1, -1, -x], [x, x, -8 / 3]])
    spiral = rates[rates.imag.argmax()]
    orbit = simulate.lorenz(rho, start=(x + 0.01, x, rho - 1), duration=10)
    found = koopcore.spectrum(orbit)
    assert found.frequencies[0] == pytest.approx(spiral.imag / (2 * np.pi), rel=1e-3)
    assert found.decay_rates[0] == pytest.approx(-spiral.real, rel=1e-2)


def test_the_accurate_regimes_decay_where_they_should_and_separate():
    systems = simulate.lorenz_regimes(clips=4)
    for system in systems:
        early, late = (part.std(axis=0).max() for part in np.split(system.trials[0], 2))
        assert (late < 0.5 * early) == ("spiral" in system.group)
    result = koopcore.compare(systems, window=64)
    assert len(set(result.groups)) == 5
    assert silhouettes(result.distances, result.groups).mean() > 0.85


def test_the_published_recipe_shows_solver_error_where_the_true_orbit_is_at_rest(monkeypatch):
    monkeypatch.setattr(_lorenz, "_REGIMES", {10: _lorenz._REGIMES[10]})  # each takes seconds
    line = simulate.lorenz_regimes(clips=1, duration=5, recipe="published")[0]
    assert "solver error" in line.group
    assert 1e-4 < line.trials[0].std(axis=0).max() < 0.1
    assert simulate.lorenz(10, duration=100).trials[0][-500:].std(axis=0).max() < 1e-9


@pytest.mark.parametrize("given", [[0.9 + 0.3j, -0.8], [0.9 - 0.3j, -0.8, 0.9 + 0.3j]])
def test_linear_has_the_chosen_eigenvalues(given):
    system = simulate.linear(given, steps=50, channels=3)
    samples = system.trials[0]
    operator = np.linalg.lstsq(samples[:-1], samples[1:])[0]
    assert worst_miss(np.linalg.eigvals(operator), with_conjugates(0.9 + 0.3j, -0.8)) < 1e-10


def test_a_driven_pole_has_its_autocorrelation_and_noise_dilutes_it():
    for noise, expected in ((0, 0.8), (1, 0.4)):
        x = simulate.linear([0.8], steps=50_000, channels=1, drive=1, noise=noise).trials[0][:, 0]
        assert np.corrcoef(x[:-1], x[1:])[0, 1] == pytest.approx(expected, abs=0.02)


def test_families_are_seeded_and_grouped():
    first, again, other = (
        SIMULATORS["linear"].run(eigenvalues="0.9@0.3; 0.5 + 0.5i", copies=2, seed=seed)
        for seed in (1, 1, 2)
    )
    assert [system.group for system in first] == ["λ = 0.9@0.3"] * 2 + ["λ = 0.5 + 0.5i"] * 2
    assert np.array_equal(first[3].trials, again[3].trials)
    assert not np.array_equal(first[3].trials, other[3].trials)


@pytest.mark.parametrize(
    ("name", "settings", "message"),
    [
        ("linear", {"eigenvalues": "1.5"}, "diverges"),
        ("linear", {"eigenvalues": "big"}, "not an eigenvalue"),
        ("linear", {"eigenvalues": " ; "}, "at least one"),
        ("linear", {"steps": 10**8, "channels": 10**5}, "needs about"),
        ("lorenz", {"dt": 0}, "dt"),
    ],
)
def test_bad_simulations_are_explained(name, settings, message):
    with pytest.raises((SettingsError, ResourceError), match=message):
        SIMULATORS[name].run(**settings)


def test_regimes_from_the_table_are_the_same_clips_and_can_be_joined_as_trials():
    clips = simulate.lorenz_regimes(clips=6, noise=0.1)
    listed = simulate.systems("lorenz", clips=6, noise=0.1)
    assert [(s.name, s.digest) for s in listed] == [(s.name, s.digest) for s in clips]
    joined = simulate.systems("lorenz", clips=2, trials=3, noise=0.1)
    assert [system.group for system in joined] == [system.group for system in clips[::3]]
    assert np.array_equal(joined[3].trials, [clip.trials[0] for clip in clips[7:12:2]])


@pytest.mark.parametrize("name", [name for name, own in SIMULATORS.items() if own.suits])
def test_the_suggested_settings_separate_the_groups_better(name):
    systems = simulate.systems(name, **{"lorenz": {"clips": 4}, "decision": {"systems": 3}}[name])
    usual, suited = (
        silhouettes(result.distances, result.groups).mean()
        for result in (koopcore.compare(systems, **own) for own in ({}, SIMULATORS[name].suits))
    )
    assert suited > max(usual, 0.6)
