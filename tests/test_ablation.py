"""The ablation grid, the methods side by side, and the noise curve."""

import runpy
import sys

import numpy as np
import pytest
from scipy import stats
from statsmodels.stats.multitest import multipletests
from test_tuning import START, family

import koopcore
import koopcore.export
from benchmarks.held_out import calibrate
from koopcore import METHODS, Cache, DataError, Project, SettingsError
from koopcore.analysis import silhouettes
from koopcore.tuning import (
    NOISE_LEVELS,
    OBJECTIVES,
    Estimate,
    Grid,
    NoiseCurve,
    Scorer,
    SideBySide,
    Tuned,
)

SYSTEMS = family(copies=2, angles=(0.4, 0.8))
CACHE = Cache()


def finished(batch):
    return batch.finish()


def scorer(systems=SYSTEMS, cache=None, **settings):
    return Scorer(systems, "silhouette", START | settings, cache or CACHE)


def silhouette(systems=SYSTEMS, **settings):
    result = koopcore.compare(systems, cache=CACHE, **settings)
    return pytest.approx(silhouettes(result.distances, result.groups).mean())


def test_the_grid_holds_the_published_methods_and_the_weighted_one():
    cells = koopcore.ablation(SYSTEMS, objective="silhouette", rank=10, **START).cells
    assert cells["stft", "residual"].score == silhouette(method="koopstd")
    assert cells["delays", "truncation"].score == silhouette(method="dsa-wasserstein")
    assert cells["delays", "weighted"].score == silhouette(**START, rank=10)


def test_with_predictive_directions_the_grid_holds_the_default_and_no_published_method():
    grid, published = finished(Grid(scorer(), "complex", "predictive")), Grid(scorer(), "complex")
    assert grid.cells["stft", "weighted"].score == silhouette() != silhouette(**START)
    assert [point for point in grid.points if grid.role(point)] == [("stft", "weighted")]
    assert not any("Figure" in Grid(scorer(), "real", "predictive").role(p) for p in grid.points)
    assert grid.title != published.title
    for point in grid.points:
        assert grid.settings(point)["basis"] == "predictive"
        assert grid.cells[point].score == silhouette(**grid.settings(point))


@pytest.mark.parametrize(
    ("part", "settings", "reason"),
    [
        ("complex", {"rank": 6}, "rotated"),
        ("real", {"rank": 6, "selection": "residual", "dictionary": 6}, "nothing to choose"),
        ("real", {"window": 4}, "nothing to choose"),
        ("complex", {"rank": 6, "window": 8, "taper": "hamming"}, "invertible"),
        ("complex", {"embedding": "delays", "delay_interval": 3, "rank": 6}, None),
    ],
)
def test_cells_are_called_equal_just_when_their_scores_are(part, settings, reason):
    grid = finished(Grid(scorer(**settings), part))

    def origin(point):
        return origin(equal[0]) if (equal := grid.equal(point)) else point

    for a in grid.points:
        for b in grid.points:
            same = abs(grid.cells[a].score - grid.cells[b].score) < 1e-7
            assert same == (origin(a) == origin(b)), (a, b)
    assert reason in " ".join(grid.details) if reason else not grid.details


def test_cells_are_not_called_equal_if_they_differ_on_the_halves_that_are_scored():
    systems, start = family(copies=2, steps=60), START | {"window": 8, "taper": "hamming"}
    grid = finished(Grid(Scorer(systems, "identifiability", start, Cache()), "complex"))
    assert grid.equal(("stft", "truncation")) is None
    assert finished(Grid(Scorer(systems, "accuracy", start, Cache()), "complex")).equal(
        ("stft", "truncation")
    )


def test_the_chosen_method_is_scored_with_the_chosen_stages():
    batch = SideBySide(scorer(selection="truncation"), START | {"selection": "truncation"})
    batch.step(own := (START["method"],))
    assert batch.cells[own].score == silhouette(**START, selection="truncation")
    assert "selection truncation" in batch.table["Settings"][0]


def test_a_setting_that_is_moved_and_moved_back_changes_no_method():
    plain, back = (SideBySide(scorer(**more), START | more) for more in ({}, {"rank": 24}))
    assert all(plain.settings(point) == back.settings(point) for point in plain.points)


def test_an_impossible_row_is_marked():
    grid = finished(Grid(scorer(window=2), "real"))
    assert {point[0] for point, cell in grid.cells.items() if cell.score is None} == {"wavelet"}
    assert grid.table["Silhouette"][-1] is None


def test_methods_share_the_frame_and_are_timed_without_the_cache(fits):
    cache, chosen = Cache(), START | {"window": 8, "rank": 4, "selection": "weighted"}
    scorer(cache=cache).measure(chosen)
    fits.clear()
    batch = finished(SideBySide(scorer(cache=cache), chosen))
    assert len(fits) >= 4 * len(SYSTEMS)
    assert batch.points[0] == ("power-spectrum",)
    assert {point[0] for point in batch.whole} == {*METHODS, "spectral-measure-same"}
    assert batch.cells["spectral-measure-same",].score == silhouette(
        method="spectral-measure", sensors="same"
    )
    assert batch.cells["dsa",].score == silhouette(method="dsa", delays=8, rank=4)
    assert not any(SideBySide(scorer(cache=cache), chosen).costs().values())


def test_a_method_that_loses_systems_is_not_ranked():
    systems = [*SYSTEMS, family(copies=1, steps=150)[0].replace(name="shorter")]
    batch = finished(SideBySide(scorer(systems), START | {"rank": 2}))
    assert batch.cells["cka",].lost == 1
    assert ("cka",) not in batch.whole


def test_a_slow_method_waits_for_all_the_rest(monkeypatch):
    monkeypatch.setattr("koopcore.tuning._side_by_side._SLOW", 0.01)
    many = Scorer(family(copies=3, steps=60), "accuracy", START, Cache(), folds=5)
    usual, named = (SideBySide(many, START, own, 2) for own in (None, ["dsa", "koopstd", "cka"]))
    assert "dsa" not in usual.methods
    assert "“DSA, alignment” takes " in usual.warnings[0]
    assert [point[0] for point in named.points] == ["cka", "koopstd"] * 2 + ["dsa"] * 2


def test_intervals_and_the_paired_test_are_those_of_the_subjects_means():
    values, subjects = np.random.default_rng(0).random((2, 6, 3)), np.repeat(np.arange(6), 3)
    first, second = (
        Estimate(own.ravel(), subjects, OBJECTIVES["identifiability"], subjects >= 0)
        for own in values
    )
    expected = stats.ttest_rel(*values.mean(axis=2))
    assert first.error == pytest.approx(stats.sem(values[0].mean(axis=1)))
    assert (first - second).p_value == pytest.approx(expected.pvalue)
    assert (first - second).interval == pytest.approx(tuple(expected.confidence_interval()))
    perfect = Estimate(np.ones(18), subjects, OBJECTIVES["accuracy"], subjects >= 0)
    assert perfect.interval == pytest.approx((6 / (6 + stats.t.ppf(0.975, 5) ** 2), 1))


@pytest.mark.parametrize("objective", ["accuracy", "silhouette"])
def test_equally_good_methods_are_seldom_told_apart(objective):
    false, covered = calibrate(objective, "between", 1.5, 150)
    assert false <= 0.07
    assert covered >= 0.92


@pytest.fixture(scope="module")
def contest():
    systems = family(copies=6, angles=(0.4, 0.47), steps=80)
    methods = ["koopstd-weighted", "power-spectrum", "amplitude"]
    return systems, koopcore.compare_methods(systems, methods, budget=3, rank=2, **START)


def test_tuned_methods_have_one_budget_and_the_folds_of_a_sweep(contest):
    systems, found = contest
    table = found.to_frame().set_index("Method")
    assert table["Tried"].tolist() == [3, 3, 3]
    tried = [found.settings(p)["downsample"] for p in found.points if p[0] == "amplitude"]
    alone = koopcore.sweep(systems, {"downsample": tried}, **found.settings(("amplitude",)))
    assert found.scores["amplitude"].score == pytest.approx(alone.held_out)
    assert found.best("amplitude") == alone.settings
    plain = [
        found.versus(name, "power-spectrum").p_value for name in ("koopstd-weighted", "amplitude")
    ]
    holm = table["p (Holm)"][["KoopSTD, weighted", "Amplitude"]]
    assert holm.tolist() == pytest.approx(multipletests(plain, method="holm")[1])
    tuned = Tuned.of([found.as_sweep("amplitude").record], systems, found.best("amplitude"))
    assert tuned.choices[0][1].p_value >= alone.p_value
    with pytest.raises(DataError, match="budget of 1"):
        koopcore.compare_methods([own.replace(group=None) for own in systems])
    with pytest.raises(SettingsError, match="Did you mean cka"):
        koopcore.compare_methods(systems, ["ckaa"])


def test_the_export_draws_the_ablation_and_its_script_repeats_the_session(
    contest, tmp_path, monkeypatch, capsys
):
    systems = [own.replace(group=None, labels={"kind": own.group}) for own in contest[0]]
    grouped = koopcore.grouped(systems, "kind")
    sweep = koopcore.sweep(grouped, {"window": [2, 3, 4], "hop": [1], "rank": [2]}, seed=3, **START)
    other = koopcore.sweep(grouped, {"rank": [1, 3]}, **START)
    results = [
        other,
        sweep,
        koopcore.ablation(grouped, sample=(4, None), rank=2, **START),
        contest[1],
    ]
    Project(systems, sweep.settings, by="kind", results=results).save(tmp_path / "saved")
    project = koopcore.open_project(tmp_path / "saved")
    analysis = project.analysis()
    assert sweep.prose in analysis.methods
    for name, words in (("ablation", "STFT, weighted"), ("methods", "Amplitude")):
        figure = koopcore.export.pictures(analysis)[name].draw(analysis)
        assert words in koopcore.plot.render(figure, "svg").decode()
    project.export(tmp_path, "script")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "argv", ["repeat.py"])
    assert runpy.run_path("repeat.py")["run"] == sweep
    printed = capsys.readouterr().out
    assert all(result.sentence in printed for result in results)
    assert f"(p = {2 * sweep.p_value:.3g}), allowing for the tuning" in printed


def test_noise_has_the_stated_size_and_lowers_the_score():
    batch = finished(NoiseCurve(scorer(), START, ["koopstd-weighted"]))
    assert batch.methods == ["koopstd-weighted", "power-spectrum"]
    curve = batch.curve("koopstd-weighted")
    assert len(curve) == len(NOISE_LEVELS)
    assert curve[0] == silhouette(**START)
    assert curve[-1] < curve[0] - 0.2
    pairs = zip(batch._with_noise(0.5).systems, SYSTEMS, strict=True)
    shares = [(a.trials[0] - b.trials[0]).std(axis=0) / b.trials[0].std(axis=0) for a, b in pairs]
    assert np.mean(shares) == pytest.approx(0.5, abs=0.03)
