"""Windows along a recording, and its change points."""

import json

import numpy as np
import pytest

import koopcore
from benchmarks.monitoring import STATIONARY, changing, mode, seen
from koopcore import KoopscopeError, System, plot, timeline
from koopcore.monitoring import _fits


@pytest.fixture
def quick(monkeypatch):
    """The shortcuts of a long recording, on a short one."""
    monkeypatch.setattr(_fits, "_MOST_WORK", 0)
    monkeypatch.setattr(_fits, "_MOST_TRANSPORTED", 0)


@pytest.fixture(scope="module")
def stepped():
    system = changing(np.random.default_rng(0), [(10, 26), (12, 22)], 2)
    system = system.replace(name="<b>rec", starts=[100.0], events=[(110, "a"), (140, "<i>b")])
    return timeline(system, 4.0, 2.0)


def test_a_change_of_frequency_is_placed_in_the_recording_s_own_time(stepped):
    assert stepped.times.tolist() == list(range(102, 147, 2))
    assert stepped.changes == pytest.approx([126], abs=2)
    before, after = stepped.times < 124, stepped.times > 128
    assert np.median(stepped.frequencies[before, 0]) == pytest.approx(10, abs=0.3)
    assert np.median(stepped.frequencies[after, 0]) == pytest.approx(12, abs=0.3)
    assert np.median(stepped.decay_rates[before | after, 0]) == pytest.approx(2, rel=0.4)


def test_distances_are_those_of_compare(stepped):
    windows = [stepped.system.crop(time - 2, time + 2) for time in stepped.times[::6]]
    expected = koopcore.compare(windows, **stepped.settings).distances
    assert stepped.exact
    np.testing.assert_allclose(stepped.distances[::6, ::6], expected, atol=1e-9)


def test_stretches_hold_every_sample_and_event_under_one_subject(stepped):
    first, second = stepped.stretches()
    np.testing.assert_array_equal(np.r_[first.samples, second.samples], stepped.system.samples)
    assert (first.subject, second.subject) == ("<b>rec",) * 2
    assert [own.labels["stretch"] for own in (first, second)] == [1, 2]
    assert (first.events, second.events) == (((110, "a"),), ((140, "<i>b"),))
    assert second.starts == pytest.approx(stepped.changes)


def test_its_call_repeats_it_and_its_figure_prints(stepped):
    keywords = json.loads(json.dumps(stepped.call.keywords))
    assert keywords.pop("system") == "<b>rec"
    np.testing.assert_array_equal(timeline(stepped.system, **keywords).distances, stepped.distances)
    figure = plot.timeline(stepped)
    assert {"Change", "a", "&lt;i&gt;b"} <= {trace.name for trace in figure.data}
    assert plot.render(figure, "png", dots_per_inch=40)


def test_the_shortcuts_are_named_and_keep_the_modes_and_distances(stepped, quick):
    found = timeline(stepped.system, 4.0, 2.0)
    assert not found.exact
    assert [notice.kind for notice in found.warnings] == ["inexact"] * 2
    assert found.changes == pytest.approx([126], abs=2)
    assert np.median(np.abs(found.frequencies[:, 0] - stepped.frequencies[:, 0])) < 0.1
    assert np.median(found.decay_rates[:, 0]) == pytest.approx(2, rel=0.4)
    assert found.distances[:10, -8:].mean() == pytest.approx(2 * np.pi * 2 / 100, rel=0.25)


@pytest.mark.parametrize("p", [1, 2])
def test_between_pure_tones_the_sliced_distance_is_the_chord(quick, p):
    time = np.arange(2000) / 100
    tones = System(np.sin(2 * np.pi * np.where(time < 10, 10.3, 12.1) * time), 100)
    found = timeline(tones, 1.0, 1.0, p=p)
    assert found.distances[0, -1] == pytest.approx(2 * np.sin(np.pi * 1.8 / 100), rel=0.02)
    assert found.changes.tolist() == [10]


def test_several_changes_and_one_that_returns_are_found(quick):
    plan = [(10, 50), (12, 30), (10, 40), (15, 40)]
    found = timeline(changing(np.random.default_rng(1), plan, 3), 4.0, 2.0)
    assert found.changes == pytest.approx([50, 80, 120], abs=4)


def test_stationary_recordings_seldom_get_a_change(quick):
    rng = np.random.default_rng(2)
    systems = [System([make(rng, 3000, 1)], 100) for make in [*STATIONARY.values()] * 2]
    assert sum(len(timeline(own, 2.0, 1.0, rank=8).changes) > 0 for own in systems) <= 1


def test_gaps_are_kept_and_bad_windows_are_counted(quick):
    rng = np.random.default_rng(3)
    first, second = (seen(rng, [mode(rng, 2000, hertz)], 2) for hertz in (10, 12))
    first[250], second[1000:1200] = np.nan, 3.0
    found = timeline(System([second, first], 100, starts=[100, 0]), 2.0, 2.0)
    assert found.times.tolist() == [1, *range(5, 20, 2), *range(101, 110, 2), *range(113, 120, 2)]
    [notice] = [own for own in found.warnings if own.kind == "left-out"]
    assert (notice.numbers["missing"], notice.numbers["flat"]) == (1, 1)
    assert found.changes.tolist() == [60]
    assert [own.starts for own in found.stretches()] == [None, (100,)]


def test_repeats_are_pooled_and_time_counts_samples_without_a_rate():
    rng = np.random.default_rng(4)
    trials = [changing(rng, [(10, 3), (20, 3)], 1).samples for _ in range(6)]
    found = timeline(System(trials), 60, 60)
    assert found.changes.tolist() == [300]
    assert found.frequencies[[0, -1], 0] == pytest.approx([0.1, 0.2], abs=0.01)
    assert [own.lengths for own in found.stretches()] == [(300,) * 6] * 2


def test_unset_sizes_follow_a_slow_signal(quick):
    rng = np.random.default_rng(5)
    parts = [mode(rng, 60_000, hertz, 0.1, 200) for hertz in (0.6, 1.0)]
    found = timeline(System(np.concatenate(parts) + 0.01 * rng.standard_normal(120_000), 200))
    assert found.length >= 10
    assert found.changes == pytest.approx([300], abs=found.length)
    assert np.nanmedian(found.frequencies[found.times < 280, 0]) == pytest.approx(0.6, rel=0.15)


def test_a_method_without_modes_still_shows_frequencies(stepped, quick):
    found = timeline(stepped.system, 4.0, 2.0, "spectral-measure")
    assert found.changes == pytest.approx([126], abs=2)
    assert found.frequencies[0, 0] == pytest.approx(10, abs=0.5)


def test_too_short_a_recording_is_not_called_steady(stepped):
    assert "too short to be tested" in timeline(stepped.system, 12.0, 12.0).sentence


@pytest.mark.parametrize(
    ("keywords", "words"),
    [
        ({"length": 400}, "Give a shorter length"),
        ({"length": 40, "step": 40}, "Only one window"),
        ({"length": float("nan")}, "positive number"),
        ({"step": "1"}, "positive number"),
        ({"length": 0.1, "window": 64}, "A window has 10 steps"),
        ({"windw": 3}, "Did you mean window"),
        ({"length": 1, "step": 0.02, "method": "dsa"}, "too long"),
    ],
)
def test_bad_sizes_are_refused(stepped, keywords, words):
    with pytest.raises(KoopscopeError, match=words):
        timeline(stepped.system, **keywords)


def test_too_many_windows_and_no_good_one_are_refused():
    with pytest.raises(KoopscopeError, match="limit is 10,000"):
        timeline(np.sin(np.arange(30_000.0)), 100, 1)
    with pytest.raises(KoopscopeError, match="missing"):
        timeline(np.c_[np.sin(np.arange(900.0)), np.full(900, np.nan)])
