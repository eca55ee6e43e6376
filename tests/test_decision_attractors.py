"""The decision attractors, against their equations."""

import numpy as np
import pytest

from koopcore import ResourceError, SettingsError
from koopcore.simulate import matched_sets
from koopcore.simulate._decision import decision_attractors


def by_condition(system):
    trials = np.array(system.trials)
    return trials.reshape(2, -1, *trials.shape[1:])


def generator(system):
    """The least-squares A of ẋ = Ax, from what is left after each condition's average."""
    trials = by_condition(system)
    left = trials - trials.mean(axis=1, keepdims=True)
    before, after = left[:, :, :-1].reshape(-1, 2), left[:, :, 1:].reshape(-1, 2)
    return np.linalg.lstsq(before, (after - before) / 0.01)[0].T


@pytest.fixture(scope="module")
def one_set():
    return next(matched_sets(1, 100, 1000, 0.0, 0))


@pytest.mark.parametrize("trials", [2, 100])
def test_the_averages_of_each_condition_match(trials):
    for bistable, *others in matched_sets(2, trials, 1000, 0.0, 1):
        target = by_condition(bistable).mean(axis=1)
        assert target[0, -1, 0] < -0.8 < 0.8 < target[1, -1, 0]
        for other in others:
            assert other.conditions == ("left",) * trials + ("right",) * trials
            assert np.abs(by_condition(other).mean(axis=1) - target).max() < 1e-3
            assert np.abs(by_condition(other) - by_condition(bistable)).max() > 1e-3


def test_the_bistable_system_follows_its_equation(one_set):
    trials = by_condition(one_set[0])
    assert not trials[:, :, 0].any()
    x, y = trials[:, :, :-1].reshape(-1, 2).T
    dx, dy = np.diff(trials, axis=2).reshape(-1, 2).T / 0.01
    u = np.repeat([-0.1, 0.1], len(x) // 2)
    (a, b), error, *_ = np.linalg.lstsq(np.c_[x**3, x], dx - u)
    assert -5 < a < -4
    assert 4 < b < 5
    assert -4 < y @ (dy - u) / (y @ y) < -3
    assert np.sqrt(error[0] / len(x)) == pytest.approx(0.05, rel=0.01)


def test_the_linear_systems_have_their_eigenvalues(one_set):
    values, vectors = np.linalg.eig(generator(one_set[1]))
    assert -3.2 < values.min() < -1.8
    assert values.max() == pytest.approx(0, abs=0.05)
    assert np.degrees(np.arccos(abs(vectors[:, 0] @ vectors[:, 1]))) == pytest.approx(45, abs=3)
    fast, slow = np.sort(np.linalg.eigvals(generator(one_set[2])))
    assert -9.3 < fast < -7.7
    assert -5.3 < slow < -3.7


def test_a_seed_gives_the_same_systems_however_many_are_made():
    few, more = (decision_attractors(systems=count, trials=3, steps=30) for count in (1, 2))
    assert [system.group for system in more] == ["bistable"] * 2 + ["line"] * 2 + ["point"] * 2
    assert all(np.array_equal(a.trials, b.trials) for a, b in zip(few, more[::2], strict=True))
    other = decision_attractors(systems=1, trials=3, steps=30, seed=1)
    assert not np.array_equal(few[0].trials, other[0].trials)


def test_bad_sizes_are_refused():
    with pytest.raises(SettingsError, match="trials"):
        decision_attractors(trials=1)
    with pytest.raises(ResourceError, match="memory"):
        decision_attractors(systems=1000, trials=10_000, steps=1_000_000)
