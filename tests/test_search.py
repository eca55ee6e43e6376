"""The coarse-to-fine search."""

import pytest

from koopcore import DataError, SettingsError
from koopcore.tuning import Span, coarse_to_fine


def test_each_round_lies_between_the_two_best_values():
    found = coarse_to_fine(lambda x: -abs(x - 37), [Span(1, 100)])
    assert found.rounds[0] == [(x,) for x in range(1, 101, 11)]
    assert (found.rounds[1][0], found.rounds[1][-1]) == ((34,), (45,))
    assert len(found.rounds) == 3
    assert found.best == (37,)


def test_real_values_are_found_to_the_last_rounds_spacing():
    found = coarse_to_fine(lambda x: -((x - 0.4321) ** 2), [Span(0, 1, whole=False)])
    assert found.best[0] == pytest.approx(0.4321, abs=0.5 / 9**3)


def test_the_second_range_follows_the_first_and_no_point_is_scored_twice():
    calls = []

    def objective(delays, interval):
        calls.append((delays, interval))
        return -abs(delays - 30) - abs(interval - 5)

    found = coarse_to_fine(objective, [Span(1, 100), Span(1, lambda delays: 200 / delays)])
    assert found.best == (30, 5)
    assert len(calls) == len(set(calls))
    assert all(1 <= delays * interval <= 200 for delays, interval in calls)
    assert (1, 200) in calls


def test_points_without_a_score_are_passed_over():
    found = coarse_to_fine(lambda x: None if x > 60 else x or float("nan"), [Span(0, 90)])
    assert found.best == (60,)
    assert found.scores[(0,)] is None
    with pytest.raises(DataError, match="could be scored"):
        coarse_to_fine(lambda x: None, [Span(1, 5)])
    with pytest.raises(SettingsError, match="at least one"):
        coarse_to_fine(lambda: 1, [])
