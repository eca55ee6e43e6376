"""What the studies compute, against plain versions and known answers."""

import gc
import weakref

import nibabel
import numpy as np
import pandas as pd
import pytest
from scipy.signal import lfilter
from sklearn.metrics import silhouette_score

import koopcore
from koopcore import DataError, ResourceError, System
from koopcore.simulate import matched_sets
from koopcore.simulate._decision import decision_attractors
from koopstudies import _decision, _fmri, _metrics, _paper, _table_1
from koopstudies._outcome import NOT_REPRODUCED, REPRODUCED, UNDECIDED
from koopstudies._study import Context
from koopui.cli import main
from koopui.paths import SAMPLES

DEFAULT = "koopstd-weighted"


def relaxing(pole, rng, steps=400):
    return lfilter([1.0], [1.0, -pole], rng.standard_normal(steps))


def tones(hidden, seed):
    """Two groups that differ only in a tone of the faint channel, or only in that of the loud."""
    rng, time = np.random.default_rng(seed), np.arange(300)
    systems = []
    for group in (0, 0, 0, 1, 1, 1):
        telling, other = 0.5 + group, rng.uniform(0.5, 1.5)
        loud, faint = (np.sin(w * time) for w in ((other, telling) if hidden else (telling, other)))
        systems.append(System(np.c_[loud, 1e-3 * faint], group=group))
    return systems


def test_scores_are_silhouettes_of_the_distances_and_of_their_squares():
    systems = decision_attractors(systems=2, trials=4, steps=60)
    scores = _metrics.score(systems, [{"window": 3, "rank": 2}], Context(SAMPLES))
    assert tuple(scores) == _metrics.METRICS
    assert scores["dsa"].comparison.settings["delays"] == 3
    groups = [system.group for system in systems]
    for found in scores.values():
        for power, value in ((1, found.rooted), (2, found.squared)):
            distances = found.comparison.distances**power
            assert value == pytest.approx(silhouette_score(distances, groups, metric="precomputed"))


def test_tuning_looks_at_the_pilot_alone():
    candidates, method = [{"standardise": False}, {"standardise": True}], "power-spectrum"

    def chosen(systems, pilot):
        found = _metrics.score(systems, candidates, Context(SAMPLES), [method], pilot)
        return found[method].comparison.settings["standardise"]

    assert chosen(tones(True, 0), None)
    assert not chosen(tones(True, 0), tones(False, 1))
    assert all(_paper.pilot_seed({"seed": seed}) != seed for seed in (0, 2**32 - 1, 2**32))


def test_the_bars_are_means_within_and_between_groups():
    systems = tones(False, 0)
    found = _metrics.score(systems, [{}], Context(SAMPLES), ["power-spectrum"])
    [bars] = _metrics.spread_figure(found, "").charts
    distances = found["power-spectrum"].comparison.distances
    within = [distances[:3, :3].sum() / 6, distances[3:, 3:].sum() / 6, np.nan]
    np.testing.assert_allclose(bars.values["within a kind"], within)
    assert bars.values["between kinds"][2] == pytest.approx(distances[:3, 3:].mean())


@pytest.mark.parametrize("method", ["koopstd", DEFAULT])
def test_a_stream_gives_the_distances_of_one_comparison(method):
    sets, settings = list(matched_sets(3, 4, 100, 0.0, 0)), {"window": 8, "hop": 2, "rank": 4}
    stream = _paper.Stream(method, settings, Context(SAMPLES))
    for systems in sets:
        stream.add(systems)
    whole = koopcore.compare([system for some in sets for system in some], method, **settings)
    streamed = stream.score().comparison
    assert (streamed.names, streamed.groups) == (whole.names, whole.groups)
    np.testing.assert_allclose(streamed.distances, whole.distances, atol=1e-12)


def test_no_whole_decision_system_outlives_its_turn(monkeypatch):
    made, alive = [], []

    def watched(*arguments):
        for systems in matched_sets(*arguments):
            gc.collect(1)
            alive.append(sum(reference() is not None for reference in made))
            made.extend(weakref.ref(system.samples) for system in systems)
            yield systems

    monkeypatch.setattr(_decision, "matched_sets", watched)
    given = {"systems": 4, "trials": 2, "steps": 1500, "paper_settings": True, "algorithm_1": 2}
    systems, scores = _decision._generate(_decision.STUDY.resolve(given=given), Context(SAMPLES))
    assert alive == [0, 3, 3, 3]
    assert [len(found.comparison.names) for found in scores.values()] == [6, 12, 12]
    whole = decision_attractors(systems=4, trials=2, steps=1500)
    for thin, system in zip(systems, whole, strict=True):
        assert thin.rate == 10
        assert np.array_equal(thin.trials, np.array(system.trials)[:, ::10])


def test_only_a_run_like_the_papers_decides_a_claim():
    verdicts = [_paper.claim("", h, d, "").verdict for d in (True, False) for h in (True, False)]
    assert verdicts == [REPRODUCED, NOT_REPRODUCED, UNDECIDED, UNDECIDED]


def brains(region_effect, subjects=8):
    """Subjects differ a lot. With an effect, region c is slower than a and b in each."""
    rng = np.random.default_rng(0)
    return [
        System(
            np.array([relaxing(own + region_effect * (r == "c"), rng) for r in "abc"]).T,
            name=f"s{number}",
            channels="abc",
        )
        for number, own in enumerate(np.linspace(-0.6, 0.5, subjects))
    ]


def fmri(systems, **given):
    return _fmri.STUDY.run(Context(SAMPLES, systems=systems), window=2, **given)


def test_regions_are_tested_within_subjects():
    for effect in (0.3, 0.0):
        tests = fmri(brains(effect)).tables[0].columns
        assert set(tests["Design"]) == {"within subjects"}
        assert all((p < 0.05) == bool(effect) for p in tests["p"])


def test_the_region_matrix_leaves_out_a_subjects_own_pairs():
    settings = _fmri.STUDY.resolve()
    systems = _fmri.region_systems(brains(0.3, subjects=3), settings)
    result = koopcore.compare(systems, window=2)
    cells = result.distances.reshape(3, 3, 3, 3)  # subject, region, subject, region
    pairs = [cells[i, :, j, :] for i in range(3) for j in range(3) if i != j]
    np.testing.assert_allclose(_fmri.region_matrix(result), np.mean(pairs, axis=0))
    assert _fmri.region_systems(systems, settings) == systems  # regions as groups


def test_one_subject_gives_a_matrix_and_no_test():
    outcome = fmri(brains(0.3, subjects=1))
    assert "nothing to test" in outcome.sentence
    matrix = outcome.tables[0].columns
    assert matrix["a"][0] is None
    assert matrix["a"][2] == matrix["c"][0] > matrix["a"][1]


def test_sides_are_joined_and_unequal_regions_are_flagged():
    systems = [system.replace(channels=["x_L", "y", "x_R"]) for system in brains(0.0, subjects=3)]
    outcome = fmri(systems)
    assert [s.channels for s in outcome.exhibits[0].systems[::3]] == [("x_L", "x_R"), ("y",)]
    assert any("from 1 to 2 channels" in note for note in outcome.notes)
    assert "3 regions" in fmri(systems, join_sides=False).scale


@pytest.mark.parametrize("name", ["sub-{:03}_task-pieman_desc-clean_bold", "scan{}x"])
def test_one_command_goes_from_images_and_an_atlas_to_the_region_matrix(name, tmp_path, capsys):
    rng, atlas = np.random.default_rng(0), np.repeat([24, 204, 174, 104, 7], 2).reshape(5, 2, 1)
    nibabel.Nifti1Image(atlas.astype("i2"), np.eye(4)).to_filename(tmp_path / "parcels.nii.gz")
    (tmp_path / "data").mkdir()
    for number in range(6):
        voxels = [relaxing(0.8 if region == 104 else -0.2, rng) for region in atlas.ravel()]
        image = nibabel.Nifti1Image(np.reshape(voxels, (5, 2, 1, -1)), np.eye(4))
        image.to_filename(tmp_path / "data" / f"{name.format(number)}.nii.gz")
    command = ["study", "fmri", "--data", str(tmp_path / "data"), "--out", str(tmp_path / "out")]
    command += ["--window", "2", "--atlas", str(tmp_path / "parcels.nii.gz"), "--atlas-regions"]
    assert main([*command, "A1: 24, 204; LBelt: 174; RI: 104"]) == 0
    printed = capsys.readouterr().out
    assert "the regions differ" in printed
    assert "3 regions × 6 subjects" in printed
    assert "from 2 to 4 channels" in printed
    matrix = pd.read_csv(tmp_path / "out" / "regions-by-koopstd-weighted.csv", index_col=0)
    assert matrix["A1"]["RI"] > 2 * matrix["A1"]["LBelt"]
    for text, cause in (("A1: 9", "No voxel of A1"), ("A1 24", "Give a name and its numbers")):
        assert main([*command, text]) == 2
        assert cause in capsys.readouterr().err


def test_unsuitable_regions_are_refused():
    with pytest.raises(DataError, match="no group or no subject"):
        fmri(brains(0.0), regions_are="groups")
    with pytest.raises(ResourceError, match="voxels"):
        fmri([System(np.ones((4, 20_000)))])


def test_table_1_gives_means_and_spreads_and_decides_only_clear_margins(monkeypatch):
    def draw(settings, seed, context):
        """On Lorenz DSA always leads. On the attractors the lead changes with the seed."""
        rows = {}
        for name in _table_1._PUBLISHED:
            values = dict.fromkeys(_metrics.METRICS, 0.0)
            if name != "Flip-flop":
                values |= {"dsa": 0.9 if "Lorenz" in name else 0.58, "koopstd": 0.1 * seed}
            rooted = np.array([list(values.values())])
            rows[name] = _table_1._Row(rooted, rooted**2, [""] * len(values))
        return rows

    monkeypatch.setattr(_table_1, "_draw", draw)
    outcome = _table_1.STUDY.run(Context(SAMPLES), seed=5, seeds=3)
    assert [claim.verdict for claim in outcome.claims] == [NOT_REPRODUCED, UNDECIDED, REPRODUCED]
    wide, long = (table.columns for table in outcome.tables)
    assert wide["KoopSTD, Algorithm 1"][:3] == pytest.approx([0.94, 0.6, 1.1 / 3])
    assert long["Rooted SD"][4] == pytest.approx(0.1)
