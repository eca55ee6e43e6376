"""New recordings against a reference: the function, the estimator, the commands and the tabs."""

import csv
import io
import json
import pickle

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV, GroupKFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from test_imports import modules_after
from test_pages import run, start, tab, visit, words

import koopcore
from benchmarks.monitoring import changing, mode, seen
from koopcore import KoopmanClassifier, KoopscopeError, Project, System, classify, plot
from koopcore.monitoring._novelty import calibrate
from koopui.cli import main

CACHE = koopcore.Cache()


def recording(seed, hertz, seconds=6, rate=100, **labels):
    rng = np.random.default_rng(seed)
    return System([seen(rng, [mode(rng, seconds * rate, hertz, rate=rate)], 2)], rate, **labels)


@pytest.fixture(scope="module")
def reference():
    return [
        recording(n, hertz, name=f"{group} {n}", group=group, subject=n % 10, labels={"Hz": hertz})
        for n, (group, hertz) in enumerate([("slow", 8)] * 10 + [("fast", 12)] * 10)
    ]


def test_labels_neighbours_and_novelty(reference):
    queries = [recording(50, 8), recording(51, 12), recording(52, 25)]
    found = classify(queries, reference, cache=CACHE)
    assert found.labels[:2] == ("slow", "fast")
    assert found.novel.tolist() == [False, False, True]
    matrix = koopcore.compare(queries, against=reference, cache=CACHE, **found.settings).distances
    np.testing.assert_allclose(found.to_reference, matrix, atol=1e-12)
    np.testing.assert_allclose(found.distances, matrix.min(axis=1))
    assert [n.name for n in found.neighbours[0]] == [
        reference[n].name for n in matrix[0].argsort()[:3]
    ]
    assert classify(queries, reference, by="Hz", neighbours=3, cache=CACHE).labels[:2] == (8, 12)
    assert plot.render(plot.classification(found), "png", dots_per_inch=40)


def test_no_query_changes_another_and_each_gets_a_right_outcome(reference):
    ordinary = recording(50, 8)
    others = [recording(53, 12, rate=50), recording(54, 8, rate=400), recording(55, 12, 2)]
    others += [recording(56, 8, 30), recording(57, 2, 60, rate=8), np.zeros((99, 2)), "text"]
    alone = classify([ordinary], reference, cache=CACHE)
    found = classify([*others, ordinary], reference, cache=CACHE)
    np.testing.assert_array_equal(found.to_reference[-1], alone.to_reference[0])
    assert (found.thresholds[-1], found.settings) == (alone.threshold, alone.settings)
    assert found.labels == ("fast", "slow", "fast", "slow", None, None, None, "slow")
    assert "out of reach" in found.failures[4]
    assert {"slower", "resampled", "shorter", "longer"} <= {own.kind for own in found.warnings}
    assert found.thresholds[2] > found.threshold
    assert plot.classification(found).data


def test_a_slower_query_meets_a_downsampled_reference_as_it_is(reference):
    found = classify([recording(58, 12, rate=50)], reference, downsample=2, cache=CACHE)
    assert found.labels == ("fast",)
    assert found.thresholds[0] == found.threshold


def test_channels_are_matched_by_name(reference):
    named = [own.replace(channels=["x", "y"]) for own in reference[::2]]
    queries = [named[1].pick([1, 0]), named[1].pick([0])]
    found = classify(queries, named, "spectral-measure", sensors="same")
    assert found.distances[0] == pytest.approx(0, abs=1e-9)
    assert "1 channels" in found.failures[1]


def test_the_threshold_flags_one_in_twenty_whatever_subjects_and_copies():
    """On points, where a subject's recordings lie close together."""
    rng, shares = np.random.default_rng(0), []
    for _ in range(150):
        points = np.repeat(rng.standard_normal((40, 4)), 2, axis=0) + rng.normal(0, 0.01, (80, 4))
        points, subjects = np.r_[points, points[:20]], [*np.arange(80) // 2, *range(50, 70)]
        among = np.linalg.norm(points - points[:, None], axis=2)
        limit = calibrate(among, [None] * 100, subjects, np.arange(100) < 80).threshold
        new = np.linalg.norm(points - rng.standard_normal((40, 1, 4)), axis=2).min(axis=1)
        shares.append(np.mean(new > limit))
    assert np.mean(shares) == pytest.approx(0.05, abs=0.02)


def test_a_reference_without_labels_flags_and_its_copies_do_not_count(reference):
    healthy = [own.replace(group=None, subject=None) for own in reference[:10]]
    copies = [own.with_trials([3 * own.samples]) for own in healthy]
    queries = [recording(50, 8), reference[-1]]
    found, doubled = (classify(queries, own, cache=CACHE) for own in (healthy, healthy + copies))
    assert (found.labels, found.novel.tolist()) == ((None, None), [False, True])
    assert doubled.threshold == pytest.approx(found.threshold)
    assert "small-reference" in [own.kind for own in doubled.warnings]
    tiny = classify(queries, healthy[:2], cache=CACHE)
    assert not tiny.novel.any()
    assert "none can be tested" in tiny.sentence


def test_a_project_lends_its_settings_and_the_call_repeats_it(reference):
    project = Project(reference, {"rank": 4})
    found = classify([], project, held_out=True, cache=CACHE)
    assert found.settings["rank"] == 4
    assert found.labels == found.known
    subjects = {own.name: own.subject for own in reference}
    for name, near in zip(found.names, found.neighbours, strict=True):
        assert subjects[name] not in [subjects[own.name] for own in near]
    keywords = json.loads(json.dumps(found.call.keywords))
    again = classify([], Project(reference), cache=CACHE, **keywords)
    np.testing.assert_array_equal(again.to_reference, found.to_reference)


@pytest.mark.parametrize(
    ("queries", "keywords", "message"),
    [
        ([], {}, "no queries"),
        ([np.ones((99, 2))], {}, "rate is unknown"),
        ([], {"by": "hz"}, "no label 'hz'"),
        ([], {"neighbours": 0}, "at least 1"),
    ],
)
def test_bad_input_is_refused(reference, queries, keywords, message):
    with pytest.raises(KoopscopeError, match=message):
        classify(queries, reference[:2], cache=CACHE, **keywords)


def test_the_estimator_works_in_a_search_over_grouped_folds(reference):
    X, y = np.array([own.samples for own in reference[4:16]]), np.repeat([3, 7], 6)
    groups = np.arange(12) % 3
    pipeline = make_pipeline(FunctionTransformer(np.negative), KoopmanClassifier(rank=4, window=8))
    grid = {"koopmanclassifier__method": ["amplitude", "koopstd-predictive"]}
    search = GridSearchCV(pipeline, grid, cv=GroupKFold(3), error_score="raise")
    search.fit(X, y, groups=groups)
    assert (search.best_score_, search.best_index_) == (1, 1)
    fitted = pickle.loads(pickle.dumps(search.best_estimator_[-1]))
    assert fitted.settings_["window"] == 8
    assert fitted.predict(X[[0, -1]]).tolist() == [3, 7]
    assert clone(fitted).set_params(hop=2).get_params() == fitted.get_params() | {"hop": 2}
    assert not hasattr(clone(fitted), "classes_")


def test_the_estimator_takes_systems_and_ragged_arrays(reference):
    y = ["A"] * 3 + ["a"] * 3
    ragged = [own.samples[: 600 - 9 * n] for n, own in enumerate(reference[7:13])]
    for X in (reference[7:13], ragged):
        assert cross_val_score(KoopmanClassifier(rank=2), X, y, cv=3).tolist() == [1, 1, 1]
    fitted = KoopmanClassifier(rank=2).fit(reference[5:15])
    assert fitted.classify([recording(52, 25)]).novel.all()


def test_the_functions_do_not_load_the_estimator():
    loaded = modules_after("from koopcore import classify, timeline")
    assert not loaded & {"sklearn", "pandas", "plotly"}


def rows(path):
    return list(csv.DictReader(io.StringIO(path.read_text("utf-8-sig"))))


def test_the_commands(reference, tmp_path):
    Project(reference[5:15], {"rank": 4}).save(saved := tmp_path / "library.koopscope")
    (new := tmp_path / "new").mkdir()
    np.save(new / "=1+1.npy", recording(50, 8).samples)
    np.save(new / "flat.npy", np.ones((600, 2)))
    np.save(new / "long.npy", changing(np.random.default_rng(0), [(25, 12), (30, 12)], 2).samples)
    out = ["--rate", "100", "--out", str(tmp_path)]
    assert main(["classify", str(new), "--reference", str(saved), *out]) == 0
    first, flat, long = rows(tmp_path / "classification.csv")
    assert (first["system"], first["label"]) == ("'=1+1", "slow")
    expected = classify([recording(50, 8)], koopcore.open_project(saved))
    assert float(first["distance"]) == pytest.approx(expected.distances[0])
    assert (long["novel"], flat["novel"], "constant" in flat["problem"]) == ("True", "", True)
    assert main(["timeline", str(new / "long.npy"), "--length", "2", "--step", "2", *out]) == 0
    assert [float(row["time"]) for row in rows(tmp_path / "changes.csv")] == [12]
    assert len(rows(tmp_path / "timeline.csv")) == 12
    assert (tmp_path / "timeline.png").stat().st_size


def test_the_tabs(reference):
    long = changing(np.random.default_rng(0), [(8, 12), (12, 12)], 2).replace(name="long")
    app = start(data="linear", rank="4")
    current = app.session_state["session"]
    current.show("simulation", "Library", "", [long, *reference[7:13]])
    tab(visit(app, "Spectrum"), "Spectrum", "Over time")
    assert "dynamics of long change near" in words(app.markdown)
    app.session_state["spectrum-tab"] = "Over time"
    run(next(own for own in app.button if "stretches" in own.label).click())
    stretches = [own for own in current.dataset.systems if own.subject == "long"]
    assert sum(len(own.samples) for own in stretches) == 2400
    assert app.session_state["overlaid"] == [own.name for own in stretches]
    assert [row.use for row in current.dataset.rows if row.system.name == "long"] == [False]

    tab(visit(app, "Compare"), "Compare", "Classify")
    assert "6 of the reference's 6" in words(app.markdown)
    np.savez(file := io.BytesIO(), data=recording(51, 12).samples, fs=100)
    app.file_uploader[0].upload("new.npz", file.getvalue())
    tab(app, "Compare", "Classify")
    assert "1 is nearest to fast" in words(app.markdown)
    assert len(current.dataset.systems) == 8
    assert "Classification" in [own.title for own in current.findings]
