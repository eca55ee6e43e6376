"""Sweeps, their objectives, and their records."""

import functools
import json

import numpy as np
import pytest
from scipy.spatial.distance import pdist, squareform
from scipy.stats import spearmanr

import koopcore
from benchmarks import shuffled
from koopcore import Cache, DataError, Job, SettingsError, System, compare
from koopcore._methods import resolve
from koopcore._runtime._cache import NO_CACHE
from koopcore.analysis import nearest_neighbours, silhouettes
from koopcore.evidence import group_test
from koopcore.simulate import linear
from koopcore.tuning import Sweeper, from_record, parse, sample_for, sweep
from koopcore.tuning._labelled import Labels
from koopcore.tuning._predict import prediction_error

START = {"method": "koopstd-weighted"}


@functools.cache
def _system(angle, steps, seed):
    return linear([0.95 * np.exp(1j * angle)], steps=steps, channels=2, drive=1, seed=seed)


def family(copies=6, steps=200, angles=(0.4, 1.2), subjects=None):
    return [
        _system(angle, steps, 10 * g + k).replace(
            name=f"{g}.{k}", group=g, subject=subjects and k % subjects
        )
        for g, angle in enumerate(angles)
        for k in range(copies)
    ]


def labelled(groups, subjects):
    return [System([0, 1], group=g, subject=s) for g, s in zip(groups, subjects, strict=True)]


def sweeper(systems, over, objective=None, cache=None, **more):
    return Sweeper(systems, over, START, objective, cache or Cache(), **more)


def error(system, horizon, **settings):
    job = Job.at_rate(system, resolve("koopstd-weighted", settings)[0], None)
    return prediction_error(job.signal(NO_CACHE), job.settings, horizon)


def test_cells_hold_the_scores_of_a_plain_comparison():
    systems = family(angles=(0.4, 0.5))
    over = {"window": [8, 2], "rank": [2, 6]}
    accuracy, width = (sweep(systems, over, objective=o) for o in ("accuracy", "silhouette"))
    assert [cell.values for cell in accuracy.cells] == [(2, 2), (2, 6), (8, 2), (8, 6)]
    for first, second in zip(accuracy.cells, width.cells, strict=True):
        plain = koopcore.compare(systems, window=first.values[0], rank=first.values[1])
        expected = nearest_neighbours(plain.distances, plain.groups, plain.subjects)
        assert (first.score, accuracy.chance) == pytest.approx((expected.accuracy, expected.chance))
        assert second.score == pytest.approx(silhouettes(plain.distances, plain.groups).mean())
    assert width.best.score == max(cell.score for cell in width.cells)
    assert koopcore.compare(systems, **width.settings).settings == width.settings


def test_pairs_from_one_subject_play_no_part():
    rng = np.random.default_rng(0)
    groups, subjects = list("aaaabbbbcccc"), list("ppqqrrssttuu")
    labels = Labels.of_systems(labelled(groups, subjects))
    distances = squareform(pdist(rng.normal(size=(12, 2))))
    twins = distances * (labels.subjects[:, None] != labels.subjects)
    for score in (labels.accuracy, labels.silhouettes):
        assert np.array_equal(score(distances), score(twins))
    expected = nearest_neighbours(distances, groups, subjects).accuracy
    assert labels.accuracy(distances).mean() == pytest.approx(expected)


def test_each_repeat_holds_out_whole_subjects_once():
    subjects = np.repeat(np.arange(7), 3)
    folds = Labels.of_systems(labelled(subjects % 2, subjects)).folds(5, seed=0, repeats=3)
    assert np.all(np.reshape(folds, (3, 5, 21)).sum(axis=1) == 1)
    assert not np.array_equal(folds[:5], folds[5:10])
    assert not any(set(subjects[fold]) & set(subjects[~fold]) for fold in folds)


@pytest.mark.parametrize("design", ["independent", "between", "within"])
def test_on_shuffled_labels_the_reported_score_and_p_value_stay_at_chance(design, monkeypatch):
    monkeypatch.setitem(shuffled.OVER, "grid", {"window": [1, 2, 8], "rank": [1, 2]})
    monkeypatch.setattr("koopcore.tuning._sweep.REPEATS", 2)
    naive, reported, chance, plain, allowed = shuffled.simulate(design, "accuracy", 16, 16).T
    excess = reported - chance
    assert abs(excess.mean()) < 3 * excess.std() / np.sqrt(len(excess))
    assert (naive - chance).mean() > 0.08
    assert plain.mean() + 0.1 < allowed.mean()
    assert np.sum(allowed <= 0.05) <= 3


def test_window_hop_rank_and_delays_are_swept_together():
    systems, over = (
        family(copies=3, steps=80),
        {"window": [4], "hop": [1, 2], "rank": [2], "delays": [3]},
    )
    result = sweep(systems, over | {"delay_interval": [1, 3]}, objective="silhouette", **START)
    assert [(cell.values[0], *cell.values[3:]) for cell in result.cells] == [
        *[(4, None, None)] * 2,
        *[(None, 3, 1), (None, 3, 3)] * 2,
    ]
    for cell, frame in (
        (result.cells[1], {"window": 4}),
        (result.cells[5], {"embedding": "delays"}),
    ):
        plain = compare(systems, **START, **frame, hop=2, rank=2, delays=3, delay_interval=3)
        assert cell.score == pytest.approx(silhouettes(plain.distances, plain.groups).mean())
    assert compare(systems, **result.settings).settings == result.settings
    assert from_record(json.loads(json.dumps(result.record))) == result
    assert "hop (1, 2)" in result.prose
    assert "5-fold cross-validation, repeated 10 times" in result.prose


def test_a_winner_at_the_edge_extends_the_grid_by_two_steps_at_most():
    tones = [np.sin(np.arange(120) * step) + np.sin(np.arange(120) * 2.0) for step in (0.3, 0.4)]
    fixed, extended = (
        sweep(tones, {"window": [1, 2]}, objective="prediction", extend=on, **START)
        for on in (None, True)
    )
    assert fixed.best.values == (2,)
    assert "at the grid's edge in window" in fixed.details[0]
    assert [cell.values for cell in extended.cells] == [(1,), (2,), (4,), (8,)]
    assert extended.best.score < 1e-3 < fixed.best.score  # two tones need four samples
    assert "extended it to window (4, 8)" in extended.details[0]


def test_an_extension_reaches_neither_the_held_out_labels_nor_the_p_value(monkeypatch):
    monkeypatch.setattr("koopcore.tuning._sweep.REPEATS", 2)
    systems, over = family(copies=4, angles=(0.4, 0.45), steps=80), {"window": [2, 3]}
    runs = [sweeper(systems, over, "silhouette", extend=on) for on in (True, False)]
    extended, fixed = (run.finish() for run in runs)
    assert len(extended.cells) > 2
    assert min(c.p_value for c in extended.cells) >= min(c.p_value for c in fixed.cells)
    # Each fold's choice is that of a whole sweep which never saw it.
    scores, scorer = np.zeros(len(systems)), runs[0].scorer
    for held in scorer.folds:
        rest = [system for system, out in zip(systems, held, strict=True) if not out]
        own = Sweeper(rest, over, scorer.start, "silhouette", scorer.cache, extend=True)
        own.scorer.folds, own._beyond = [], [[]]
        scores[held] += scorer.measure(own.finish().settings).values[held]
    assert extended.held_out == pytest.approx(scores.mean() / extended.repeats)


def test_large_data_are_scored_on_a_stated_subsample():
    systems = family(copies=8)
    part = [system.with_trials([system.trials[0][:90]]) for system in systems[::5]]
    found, expected = (
        sweep(own, {"rank": [2, 4]}, objective="silhouette", sample=sample, **START)
        for own, sample in ((systems, (4, 90)), (part, None))
    )
    assert found.cells == expected.cells
    assert "4 of the 16 systems" in found.warnings[0]
    assert "first 90 steps" in found.warnings[0]
    assert sample_for(systems, START) is None
    assert 24 <= sample_for(systems * 60, START)[0] <= 300
    assert sample_for([System(np.zeros((2_000_000, 1)))] * 9, START) == (None, 16_000)


def test_a_real_difference_survives_holding_out():
    result = sweep(family(subjects=3), {"window": [1, 8]})
    assert result.held_out == 1
    assert "subjects that played no part" in result.sentence
    few = sweep(family(copies=2)[:3], {"window": [1, 8]})
    assert few.held_out is None
    assert "optimistic" in few.sentence


def test_a_cell_cannot_win_by_losing_the_systems_that_confuse_it():
    systems = family(copies=8)
    twins = [
        System(s.trials[0][:100], name=f"short {s.name}", group="other") for s in systems[:8:3]
    ]
    systems = [System(np.tile(s.trials[0][:100], (2, 1)), group=s.group) for s in systems] + twins
    result = sweep(systems, {"window": [8, 100]}, objective="silhouette", rank=2)
    whole, losing = result.cells
    assert (whole.lost, losing.lost) == (0, 3)
    assert losing.score > whole.score  # even with the worst score for each that was lost
    assert result.best == whole
    assert "short 0.0" in result.warnings[-1]


def test_impossible_cells_are_marked_and_bad_systems_left_out():
    systems = [*family(), System(np.full(50, np.nan), name="broken", group=0)]
    result = sweep(systems, {"window": [2, 8, 500]}, taper="hann")
    assert [cell.score is None for cell in result.cells] == [True, False, True]
    assert "too short" in result.cells[2].problem
    assert result.warnings[0].startswith("Left out broken")
    with pytest.raises(DataError, match="No setting could be scored"):
        sweep(systems, {"window": [500]})


def test_identifiability_is_high_only_where_systems_differ():
    distinct = family(copies=1, steps=1000, angles=np.linspace(0.3, 2.7, 8))
    alike = family(copies=16, angles=(0.4,))
    high, low = (sweep(s, {"rank": [4]}, objective="identifiability") for s in (distinct, alike))
    assert (high.best.score, high.chance) == (1, 1 / 8)
    assert low.best.score <= 0.25


@pytest.mark.parametrize(
    "settings", [{"window": 1}, {"window": 12}, {"window": 1, "hop": 5}, {"window": 6, "hop": 3}]
)
def test_prediction_error_is_the_closed_form_of_an_autoregression_whatever_the_frame(settings):
    system = linear([0.9], steps=20_000, channels=1, drive=1)
    assert error(system, 5, **settings) == pytest.approx(np.sqrt(1 - 0.9**10), abs=0.02)


def test_prediction_is_exact_for_an_oscillation_and_useless_for_noise():
    for channels in (2, 300):
        assert error(linear([np.exp(0.3j)], steps=120, channels=channels), 7, window=4) < 1e-6
    noise = System(np.random.default_rng(0).normal(size=(2000, 2)))
    assert 0.99 < error(noise, 1, window=64) < 1.1
    residuals = sweep([noise], {"window": [2, 48]}, objective="residual", rank=96)
    assert residuals.cells[1].score < residuals.cells[0].score / 2
    assert "whatever the dynamics" in residuals.sentence
    assert "Preparation" in sweep([noise], {"downsample": [1, 2]}).sentence


def test_robustness_counts_the_settings_at_which_the_conclusion_holds():
    systems, over = family(), {"hop": [1, 2, 16, 500]}
    tested = sweep(systems, over, objective="group-test", rank=1)
    agreed = sweep(systems, over, objective="agreement", rank=1)
    start = squareform(koopcore.compare(systems, rank=1).distances)
    for test, agreement in zip(tested.cells[:3], agreed.cells[:3], strict=True):
        plain = koopcore.compare(systems, hop=test.values[0], rank=1)
        assert test.score == pytest.approx(group_test(plain).p_value)
        expected = spearmanr(squareform(plain.distances), start).statistic
        assert agreement.score == pytest.approx(expected)
    assert agreed.share == np.mean([cell.score >= 0.8 for cell in agreed.cells[:3]]) < 1
    assert tested.share == np.mean([cell.score <= 0.05 for cell in tested.cells[:3]])
    assert (tested.best, tested.settings) == (None, None)
    with pytest.raises(DataError, match="smallest possible p"):
        sweep(family(copies=2), over, objective="group-test")


def test_a_search_never_sees_the_labels_that_judge_it():
    systems = family(copies=3, angles=(0.4, 0.5), steps=120)
    first = sweeper(systems, {"window": [1, 19]}, "silhouette", search=True)
    found = first.finish()
    held = first.scorer.folds[0]
    rng = np.random.default_rng(0)
    changed = [
        System(rng.normal(size=(120, 2)), group=system.group) if out else system
        for system, out in zip(systems, held, strict=True)
    ]
    again = sweep(changed, {"window": [1, 19]}, objective="silhouette", search=True, **START)
    assert again.cells == found.cells
    assert len(found.cells) > 10
    assert again.held_out != found.held_out


def test_a_search_keeps_delays_times_interval_within_the_trials():
    over = {"delays": [1, 100], "delay_interval": [1, 500]}
    run = Sweeper(family(), over, {"method": "dsa-wasserstein"}, None, Cache(), search=True)
    assert (1, 200) in run.points
    assert max(delays * interval for delays, interval in run.points) == 200


def test_a_stopped_sweep_resumes_from_the_disk(tmp_path, fits):
    systems, over = family(), {"window": [4, 6, 8]}
    first = sweeper(systems, over, cache=Cache(tmp_path))
    before = first.costs()
    first.step((4,))
    assert "At window 4" in first.result().sentence
    second = sweeper(systems, over, cache=Cache(tmp_path))
    assert second.costs() == before | {(4,): 0} != before
    assert len(second.finish().cells) == 3
    assert len(fits) == 3 * len(systems)


def test_the_cost_counts_fits_and_distances_that_are_cached():
    systems, cache = family(copies=40, steps=40), Cache()
    cold = sweeper(systems, {"p": [1, 2]}, cache=cache).costs()
    assert cold[(2,)] < cold[(1,)]  # they share their fits
    compare(systems, "koopstd-weighted", cache=cache)
    warm = sweeper(systems, {"p": [1, 2]}, cache=cache).costs()
    assert warm[(1,)] < warm[(2,)] / 3
    assert warm[(2,)] == cold[(2,)]


@pytest.mark.parametrize(
    ("over", "more", "message"),
    [
        ({"windw": [4]}, {}, "Did you mean window"),
        ({"window": 4}, {}, "Give a list"),
        ({"window": [0]}, {}, "whole number"),
        ({"window": []}, {}, "from 1 to"),
        ({"window": range(1, 10**9)}, {}, "from 1 to"),
        ({"window": range(1, 99), "rank": range(1, 99)}, {}, "limit is 2,500"),
        ({}, {}, "at least one"),
        ({"window": [2, 4], "delays": [2, 4]}, {"search": True}, "only one of window and"),
        ({"delay_interval": [4]}, {}, "no effect"),
        (None, {"sample": 5}, "systems, steps"),
        ({"p": [1, 2]}, {"objective": "residual"}, "only distances"),
        ({"taper": ["hann"]}, {"search": True}, "range of numbers"),
        (None, {"objective": "agreement", "search": True}, "worthless"),
        (None, {"objective": "acuracy"}, "Did you mean accuracy"),
        (None, {"objective": "prediction", "method": "cka"}, "fits none"),
    ],
)
def test_bad_requests_are_refused(over, more, message):
    with pytest.raises(SettingsError, match=message):
        sweep(family(copies=2), over, **more)


def test_values_are_read_from_text():
    assert parse("window", "32, 4:8:2 4") == [4, 6, 8, 32]
    assert parse("ridge", "0:0.3:0.1") == [0, 0.1, 0.2, 0.3]
    assert parse("pca", "2, off") == [None, 2]
    assert parse("detrend", "on off") == [False, True]
    for text in ("x", "1:9:0", "9:1", "1:1e9", "nan", "1:inf", "off", "2.5", "1:2:3:4", ""):
        with pytest.raises(SettingsError):
            parse("window", text)


@functools.cache
def recorded():
    result = sweep(family(copies=3), {"window": [4, 500], "pca": [None, 1]})
    return result, json.loads(json.dumps(result.record, allow_nan=False))


def test_a_record_gives_back_the_sweep_and_its_finding():
    result, record = recorded()
    assert from_record(record | {"newer": 1}) == result
    finding = koopcore.Finding.of(from_record(record))
    assert finding == koopcore.Finding.of(result)
    assert finding.table["Window"] == ["4", "4"]
    assert from_record(record | {"best": 2}) is None


@pytest.mark.parametrize(
    "junk",
    [None, True, -1, 10**400, 0.5, float("nan"), "", "é", [], [None, 2], {"": []}],
    ids=lambda junk: repr(junk)[:9],
)
def test_a_damaged_record_is_skipped_or_still_usable(junk):
    assert from_record(junk) is None
    for place in (lambda r: r, lambda r: r["cells"][0], lambda r: r["start"], lambda r: r["grid"]):
        for key in place(recorded()[1]):
            record = json.loads(json.dumps(recorded()[1]))
            place(record)[key] = junk
            if result := from_record(record):
                assert all([result.sentence, result.prose, *result.details])
                assert result.settings["method"]
