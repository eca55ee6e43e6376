"""Covariates, two factors, numbers, grids and channels, against answers known independently."""

import cmath
import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from scipy.spatial.distance import cdist
from statsmodels.stats.anova import AnovaRM

import koopcore as kc
from benchmarks.calibration import recording
from benchmarks.labels import sensed
from koopcore import evidence, plot


def placed(points, subjects=None, **labels):
    """A comparison whose distances are those between the points."""
    points = np.reshape(points, (len(points), -1))
    subjects = [None] * len(points) if subjects is None else list(map(str, subjects))
    noise = np.random.default_rng(0).standard_normal((len(points), 20))
    systems = tuple(
        kc.System(noise[i], subject=subjects[i], labels={n: v[i] for n, v in labels.items()})
        for i in range(len(points))
    )
    names, none = tuple(map(str, range(len(points)))), (None,) * len(points)
    return kc.Comparison(
        cdist(points, points),
        names,
        none,
        tuple(subjects),
        (),
        (),
        names,
        kc.defaults(kc.DEFAULT_METHOD),
        (),
        (),
        systems,
    )


def added(frame, smaller, larger):
    """R² and F of what the larger least-squares model adds."""
    less, more = (smf.ols(f"y ~ {terms}", frame).fit() for terms in (smaller, larger))
    return pytest.approx((more.rsquared - less.rsquared, more.compare_f_test(less)[0]))


def test_unbalanced_factors_and_covariates_agree_with_least_squares():
    rng = np.random.default_rng(0)
    labels = {n: rng.choice(list(own), 40) for n, own in {"a": "pq", "b": "xyz", "c": "uv"}.items()}
    labels["dose"] = rng.choice([1, 2, 5], 40)
    frame = pd.DataFrame(labels).assign(y=rng.standard_normal(40) + (labels["a"] == "p"))
    test = kc.group_test(placed(frame.y, **labels), by=["a", "b"], covariates=["c", "dose"])
    found = {name: (term.effect_size, term.statistic) for name, term in test.terms.items()}
    rest = "c + C(dose)"
    assert found["a"] == added(frame, f"b + {rest}", f"a + b + {rest}")
    assert found["b"] == added(frame, f"a + {rest}", f"a + b + {rest}")
    assert found["a × b"] == added(frame, f"a + b + {rest}", f"a * b + {rest}")
    assert test.dispersion is None

    test = kc.group_test(placed(frame.y, **labels), by="b", covariates="a")
    for pair in test.contrasts:
        own = frame[frame.b.isin([pair.first, pair.second])]
        assert (pair.effect_size, pair.statistic) == added(own, "a", "a + b")
    assert len(test.contrasts) == 3


def test_a_number_is_allowed_for_by_a_natural_spline():
    rng = np.random.default_rng(1)
    labels = {"a": np.repeat(["p", "q"], 8), "age": rng.uniform(20, 80, 16)}
    frame = pd.DataFrame(labels).assign(y=rng.standard_normal(16))
    test = kc.group_test(placed(frame.y, **labels), by="a", covariates=["age"])
    curve = (
        f"cr(age, knots={np.quantile(frame.age, [1 / 3, 2 / 3]).tolist()}, constraints='center')"
    )
    assert (test.effect_size, test.statistic) == added(frame, curve, f"a + {curve}")


def test_each_term_of_a_split_plot_has_its_own_error_and_shuffles():
    subject, time = np.repeat(np.arange(9), 2), np.tile(["pre", "post"], 9)
    drug, rng = np.where(subject < 3, "p", "q"), np.random.default_rng(2)
    y = 3 * rng.standard_normal(9)[subject] + rng.standard_normal(18)
    terms = kc.group_test(placed(y, subject, drug=drug, time=time), by=["drug", "time"]).terms
    # Each is a one-way test of the subjects' sums or of their changes, and as exact.
    for name, values in (("drug", y[::2] + y[1::2]), ("drug × time", y[::2] - y[1::2])):
        plain = kc.group_test(np.abs(values[:, None] - values), drug[::2])
        assert terms[name].statistic == pytest.approx(plain.statistic)
        assert terms[name].p_value == pytest.approx(plain.p_value)
    assert (terms["time"].design, terms["time"].permutations) == ("within subjects", 2**9 - 1)


def test_main_effects_within_subjects_agree_with_repeated_measures():
    frame = pd.MultiIndex.from_product(
        [range(7), [*"pq"], [*"xyz"]], names=["s", "a", "b"]
    ).to_frame(index=False)
    frame["y"] = np.random.default_rng(3).standard_normal(len(frame))
    known = AnovaRM(frame, "y", "s", ["a", "b"]).fit().anova_table["F Value"]
    terms = kc.group_test(placed(frame.y, frame.s, a=frame.a, b=frame.b), by=["a", "b"]).terms
    assert [terms[name].statistic for name in "ab"] == pytest.approx(list(known[:2]))


def test_an_arch_in_age_is_no_group_effect_but_is_named_and_associated():
    rng, drug = np.random.default_rng(4), np.repeat(["p", "q"], [24, 8])
    p_values = []
    for _ in range(40):
        age = rng.normal(np.where(drug == "p", 42, 58), 10)
        points = np.c_[((age - 42) / 10) ** 2, 0 * age] + 0.3 * rng.standard_normal((32, 2))
        null, real = (
            placed(points + np.outer(drug == "q", [0, s]), drug=drug, age=age) for s in (0, 1)
        )
        how = {"by": "drug", "permutations": 99}
        plain = kc.group_test(null, **how)
        adjusted = [kc.group_test(own, covariates=["age"], **how) for own in (null, real)]
        named = any(w.kind == "confound" and "age" in w for w in plain.warnings)
        assert not any(w.kind == "confound" for w in adjusted[0].warnings)
        p_values.append([plain.p_value, not named, *(test.p_value for test in adjusted)])
    plain, named, false, power = (np.array(p_values) <= 0.05).mean(axis=0)
    assert min(plain, named, power) > 0.7
    assert false <= 0.15


def test_a_change_that_depends_on_age_is_no_interaction():
    subject, time = np.repeat(np.arange(30), 2), np.tile([0, 1], 30)
    rng, drug = np.random.default_rng(5), np.repeat(np.arange(30) % 2, 2)
    age = rng.normal(40 + 15 * drug[::2], 8)[subject]
    own = placed(
        time * age / 5 + 0.2 * rng.standard_normal(60), subject, drug=drug, time=time, age=age
    )
    plain, adjusted = (
        kc.group_test(own, by=["drug", "time"], covariates=names).terms["drug × time"]
        for names in ([], ["age"])
    )
    assert plain.p_value < 0.01
    assert adjusted.effect_size < plain.effect_size / 100


def test_labels_that_are_missing_or_allow_no_test():
    drug = np.repeat(["p", "q"], 8)
    age = [None, None, *range(14)]
    own = placed(
        np.arange(16.0), drug=drug, age=age, site=np.repeat(list("wxyz"), 4), same=[1] * 16
    )
    test = kc.group_test(own, by="drug", covariates=["age"])
    assert len(test.labelling.rows) == 14
    assert "Systems without age were left out (2)." in test.warnings
    assert "no-overlap" in {warning.kind for warning in test.warnings}
    for message, call in {
        "wholly determined by site": lambda: kc.group_test(own, by="drug", covariates=["site"]),
        "determined by site": lambda: kc.group_test(own, by=["drug", "site"]),
        "both tested and": lambda: kc.group_test(own.by("drug"), covariates=["drug"]),
        "agee": lambda: kc.group_test(own, by="drug", covariates=["agee"]),
        "one or two labels": lambda: kc.group_test(own, by=["drug", "site", "age"]),
        "result of compare": lambda: kc.group_test(own.distances, drug, covariates=["age"]),
        "holds text": lambda: kc.association(own, "site"),
        "the same same": lambda: kc.association(own, "same"),
        "two different": lambda: evidence.grid(own, "site", "site"),
        "Choose from p, q": lambda: evidence.grid(own, "site", "drug", reference="r"),
    }.items():
        with pytest.raises(kc.KoopscopeError, match=message):
            call()


def test_an_empty_cell_leaves_the_main_effects():
    a, b = np.repeat(list("ppq"), 5), np.repeat(list("xyx"), 5)
    test = kc.group_test(placed(np.arange(15.0), a=a, b=b), by=["a", "b"])
    assert list(test.terms) == ["a", "b"]
    assert "no-interaction" in {warning.kind for warning in test.warnings}


def test_confounds_name_other_labels_and_firing_rate_but_not_the_grouping():
    rng, drug = np.random.default_rng(6), np.repeat([1, 2], 8)
    labels = {"drug": drug, "site": list("xxxxxxxyyyyyyyyy"), "sex": list("fm") * 8}
    systems = [
        kc.System(
            rng.poisson(0.1 * drug[i], (4000, 2)),
            100,
            kinds=["spikes"] * 2,
            labels={n: v[i] for n, v in labels.items()},
        )
        for i in range(16)
    ]
    found = {c.name: c for c in evidence.confounds(kc.grouped(systems, "drug")).found}
    assert set(found) == {"site", "firing rate"}
    assert list(found["firing rate"].means.values()) == pytest.approx([10, 20], rel=0.05)
    assert sorted(found["site"].means.values()) in ([0, 7 / 8], [1 / 8, 1])


def test_association_agrees_with_regression_between_and_within_subjects():
    rng, subject = np.random.default_rng(7), np.repeat(np.arange(8), 4)
    frame = pd.DataFrame({"s": subject, "dose": rng.uniform(size=32), "age": 3.0 * subject})
    frame["y"] = subject + 3 * frame.dose + 0.2 * rng.standard_normal(32)
    own = placed(frame.y, subject, dose=frame.dose, age=frame.age, visit=frame.age + frame.dose / 9)
    dose, age, visit = (kc.association(own, name) for name in ("dose", "age", "visit"))
    assert (dose.design, age.design) == ("within subjects", "between subjects")
    assert (dose.effect_size, dose.statistic) == added(frame, "C(s)", "C(s) + dose")
    assert age.effect_size == pytest.approx(frame.y.corr(frame.age) ** 2)
    assert max(dose.p_value, age.p_value, visit.p_value) < 0.01
    assert visit.design == "between subjects"
    arch = kc.association(placed((frame.age - 10.5) ** 2, age=frame.age), "age")
    assert arch.curved
    assert arch.p_value < 0.01


def test_association_counts_subjects_and_not_their_recordings():
    rng, subject = np.random.default_rng(8), np.repeat(np.arange(10), 4)
    p_values = []
    for _ in range(40):
        points = rng.standard_normal((10, 2))[subject] + 0.1 * rng.standard_normal((40, 2))
        own = placed(points, subject, age=rng.uniform(size=10)[subject])
        both = own, replace(own, subjects=(None,) * 40)
        p_values.append([kc.association(c, "age", permutations=99).p_value for c in both])
    respected, ignored = (np.array(p_values) <= 0.05).mean(axis=0)
    assert respected <= 0.15 < 0.4 < ignored


def test_association_leaves_out_copies_and_matches_lengths():
    rng = np.random.default_rng(9)
    systems = [
        kc.System(recording([0.9j], rng, 150 + 60 * i), name=str(i), labels={"age": i})
        for i in range(9)
    ]
    found = kc.association(kc.compare([*systems, systems[0]], rank=4), "age")
    assert {"copies", "matched"} <= {warning.kind for warning in found.warnings}
    assert len(found.labelling.rows) == 9


def test_grid_holds_the_mean_of_each_pair_of_cells():
    model, layer = ["b", "b", "a", "a", "a", "a", None], [2, 10, 2, 2, 10, 10, 2]
    found = evidence.grid(
        placed([0, 5, 1, 2, 10, 14, 99], model=model, layer=layer), "model", "layer"
    )
    assert (found.rows, found.columns) == (("a", "b"), ("2", "10"))
    np.testing.assert_allclose(found.means, [[1, 10.5], [np.nan, 5]])
    assert found.distances[0, 1, 1, 0] == 12
    assert found.warnings[0].numbers == {"systems": 1}


@pytest.fixture(scope="module")
def ageing():
    """One mode quickens with age, one stays, and every third system lacks that one."""
    rng, systems = np.random.default_rng(10), []
    for index, age in enumerate(rng.permutation(np.linspace(20, 80, 15))):
        poles = [
            cmath.rect(0.97, 2 * np.pi * (0.04 + age / 1000)),
            cmath.rect(0.95, 2 * np.pi * 0.3),
        ]
        labels = {"age": age, "luck": rng.uniform(), "old": str(age > 50), "site": "xy"[index % 2]}
        systems.append(kc.System(recording(poles[: 2 - (index % 3 == 0)], rng), 100, labels=labels))
    return kc.compare(systems)


def test_tracks_follow_each_mode_through_gaps(ageing):
    found = evidence.tracks(ageing, "age")
    moving, steady = found.modes
    assert moving.frequencies == pytest.approx(4 + found.values / 10, abs=0.5)
    assert moving.slopes[0] == pytest.approx(0.1, rel=0.1)
    assert moving.p_values[0] < 0.01
    assert np.isnan(steady.frequencies).tolist() == [True, False, False] * 5
    assert np.nanmean(steady.frequencies) == pytest.approx(30, abs=0.5)
    assert found.sentence.count("p = ") == 1
    other = evidence.tracks(ageing, "luck")
    assert "no frequency or decay clearly" in other.sentence
    np.testing.assert_array_equal(other.modes[0].frequencies, moving.frequencies)


def test_each_result_repeats_from_its_call_and_prints(ageing):
    grouped = ageing.by("old")
    for found, draw in (
        (kc.group_test(grouped, covariates=["luck"], seed=3), plot.shuffles),
        (kc.group_test(ageing, by=["old", "site"]), plot.shuffles),
        (kc.association(ageing, "age", covariates="site"), plot.association),
        (evidence.tracks(ageing, "age"), plot.tracks),
        (evidence.grid(ageing, "old", "site", reference="y"), plot.grid),
        (evidence.what_differs(grouped).after_search(0.04), plot.differences),
    ):
        keywords = json.loads(json.dumps(found.call.keywords))
        again = getattr(evidence, found.call.function)(ageing, **keywords)
        assert again.sentence == found.sentence
        assert again.to_frame().equals(found.to_frame())
        assert plot.render(draw(found), "png", dots_per_inch=40).startswith(b"\x89PNG")


@pytest.mark.parametrize("settings", [{}, {"standardise": True, "pca": 8}])
def test_planted_channels_are_named_whatever_their_order_and_units(settings):
    rng, systems = np.random.default_rng(11), []
    units = np.geomspace(1, 1000 if settings else 2, 16)
    for group in (0, 1) * 5:
        order = rng.permutation(16)
        data = sensed(group * np.isin(np.arange(16), (3, 11)), rng, 600) * units
        systems.append(
            kc.System(data[:, order], 100, group=group, channels=[f"E{i}" for i in order])
        )
    found = evidence.what_differs(kc.compare(systems, **settings))
    assert set(found.channels) == set(found.localised.names[:2]) == {"E3", "E11"}
    assert "E11" in found.sentence
    assert found.localised.frequency == pytest.approx(35, abs=1.5)
    assert not found.after_search(0.5).channels


def test_no_channel_is_named_for_a_difference_everywhere_or_without_shared_names():
    rng = np.random.default_rng(12)
    systems = [kc.System(sensed(np.full(16, g), rng, 600), group=g) for g in (0, 1) * 5]
    found = evidence.what_differs(kc.compare(systems))
    assert not found.channels
    assert "most channels differ" in found.sentence
    apart = [s.replace(channels=[f"{i} {c}" for c in s.channels]) for i, s in enumerate(systems)]
    assert evidence.what_differs(kc.compare(apart)).localised is None
