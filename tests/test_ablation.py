"""The ablation grid, the methods side by side, and the noise curve."""

import numpy as np
import pytest
from test_tuning import START, family

import koopcore
from koopcore import METHODS, Cache
from koopcore.analysis import silhouettes
from koopcore.tuning import NOISE_LEVELS, Grid, NoiseCurve, Scorer, SideBySide

SYSTEMS = family(copies=3, angles=(0.4, 0.8))


def finished(batch):
    for point in batch.points:
        batch.step(point)
    return batch


def scorer(systems=SYSTEMS, cache=None, **settings):
    return Scorer(systems, "silhouette", START | settings, cache or Cache())


def silhouette(systems=SYSTEMS, **settings):
    result = koopcore.compare(systems, **settings)
    return pytest.approx(silhouettes(result.distances, result.groups).mean())


def test_the_grid_holds_the_published_methods_and_the_weighted_one():
    cells = finished(Grid(scorer(rank=10), "real")).cells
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
    systems, start = family(copies=3, steps=60), START | {"window": 8, "taper": "hamming"}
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
    assert {point[0] for point in batch.whole} == set(METHODS)
    assert batch.cells["dsa",].score == silhouette(method="dsa", delays=8, rank=4)
    assert not any(SideBySide(scorer(cache=cache), chosen).costs().values())


def test_a_method_that_loses_systems_is_not_ranked():
    systems = [*SYSTEMS, family(copies=1, steps=150)[0].replace(name="shorter")]
    batch = finished(SideBySide(scorer(systems), START | {"rank": 2}))
    assert batch.cells["cka",].lost == 1
    assert ("cka",) not in batch.whole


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
