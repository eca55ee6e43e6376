"""Subjects in names, recordings that were saved twice, and Koopscope's own results in a folder."""

import itertools
import shutil

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from reference import coloured
from scipy.spatial.distance import cdist

import koopcore
from koopcore import ReadWarning
from koopcore.io import find_sources
from koopui import cli
from koopui.datasets import Dataset
from koopui.panels.summary import verdict

pytestmark = pytest.mark.filterwarnings("error::koopcore.ReadWarning")
PEOPLE = ["ann", "bob", "cy", "di", "ed", "flo"]


def write(folder, names):
    for seed, name in enumerate(names):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        np.save(folder / name, coloured(seed, 120))
    return folder


@pytest.mark.parametrize(
    ("pattern", "subject"),
    [
        ("{g}/sub-0{s}_run-{r}", "sub-0{s}"),
        ("{g}/s0{s}/run{r}", "s0{s}"),
        ("{g}/rat{n}/day{r}/lfp", "rat{n}"),
        ("s{s}/{g}/{r}", "s{s}"),
        ("{g}_s{n}/{r}", "s{n}"),
        ("{g}/{g[0]}0{s}_{r}", "{g[0]}0{s}"),
        ("{g}/0{s}/run{r}", "0{s}"),
        ("{g}/{g}_0{n}_trial{r}", "0{n}"),
        ("{g}/{who}/{r}", "{who}"),
        ("{g}/S00{n}R0{r}", "S00{n}"),
        ("{g}/{who}_{r}", "{who}"),
        ("{g}/rec{s}{r}", None),
        ("{g}/run{s}_part{r}", None),
    ],
)
def test_subjects_come_from_names(tmp_path, pattern, subject):
    expected = {}
    for (k, g), s, r in itertools.product(enumerate(["drug", "saline"]), range(3), range(2)):
        words = {"g": g, "s": s + 1, "r": r, "n": 3 * k + s + 1, "who": PEOPLE[3 * k + s]}
        expected[pattern.format(**words)] = (g, subject and subject.format(**words))
    dataset = Dataset("mine", "")
    dataset.add_files(find_sources(write(tmp_path, expected)))
    for systems in (koopcore.load(tmp_path), dataset.systems):
        assert {s.name: (s.group, s.subject) for s in systems} == expected


@pytest.mark.parametrize(
    "groups", [("rat1", "rat2"), ("old/rest", "old/task", "new/rest", "new/task")]
)
def test_folders_that_are_only_groups(tmp_path, groups):
    systems = koopcore.load(write(tmp_path, [f"{g}/run{r}" for g in groups for r in (1, 2)]))
    assert {(s.group, s.subject) for s in systems} == {(group, None) for group in groups}


def test_controls_and_patients_are_different_people_however_they_are_numbered(tmp_path):
    write(
        tmp_path, [f"{g}/s{s}/run{r}" for g in ("control", "ill") for s in (1, 2) for r in (1, 2)]
    )
    found = [system.subject for system in koopcore.load(tmp_path)]
    assert found[::2] == ["control s1", "control s2", "ill s1", "ill s2"]
    assert {s.subject for s in koopcore.load(tmp_path, subjects="shared")} == {"s1", "s2"}


def test_a_number_within_a_file_is_no_subject(tmp_path):
    for name in ("train", "test"):
        np.savez(tmp_path / name, X=[coloured([n, len(name)]) for n in range(6)], y=list("aaabbb"))
    assert {system.subject for system in koopcore.load(tmp_path)} == {None}


def test_subjects_can_be_corrected(tmp_path):
    write(tmp_path, [f"{g}/s{s}/run{r}" for g in "ab" for s in (1, 2) for r in (1, 2)])
    assert len({s.subject for s in koopcore.load(tmp_path, subjects="per-group")}) == 4
    first = koopcore.load(tmp_path, subjects="none")[0]
    assert (first.group, first.subject) == ("a/s1", None)
    (tmp_path / "metadata.csv").write_text("file,subject\na,x\nb,y\n")
    assert {(s.group, s.subject) for s in koopcore.load(tmp_path)} == {("a", "x"), ("b", "y")}


@pytest.mark.parametrize(("same_people", "groups"), [(False, "ab"), (True, ["control", "drug"])])
def test_the_test_is_fair_even_if_the_codes_mislead(tmp_path, same_people, groups):
    names = [f"{g}/sub-0{s}_run-{r}" for g in groups for s in range(6) for r in range(4)]
    systems, rng, found = koopcore.load(write(tmp_path, names)), np.random.default_rng(0), 0
    for _ in range(200):
        people = rng.normal(size=(2, 6, 1, 3)) + 2 * same_people * rng.normal(size=(6, 1, 3))
        points = (people + 0.5 * rng.normal(size=(2, 6, 4, 3))).reshape(-1, 3)
        labels = [s.group for s in systems], [s.subject for s in systems]
        found += koopcore.group_test(cdist(points, points), *labels).p_value <= 0.05
    assert found <= 18


@pytest.mark.parametrize("form", ["%.18e", "%.6f", "%.1f", "%.3g"])
@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_a_recording_saved_twice_counts_once(tmp_path, form, dtype):
    for seed in range(3):
        np.save(tmp_path / f"{seed}.npy", coloured(seed).astype(dtype))
        table = np.column_stack([np.arange(400) / 50, coloured(seed)])
        how = {"fmt": ["%g", *[form] * 3], "header": "time_s x y z", "comments": ""}
        np.savetxt(tmp_path / f"{seed}.csv", table, **how)
    with pytest.warns(ReadWarning, match="repeats the samples"):
        systems = koopcore.load(tmp_path)
    assert_array_equal(
        [s.trials[0] for s in systems], [coloured(n).astype(dtype) for n in range(3)]
    )
    assert {(s.rate, s.channels) for s in systems} == {(50, ("x", "y", "z"))}


def test_a_copy_under_another_name_shares_a_subject_and_a_near_miss_does_not(tmp_path):
    write(tmp_path, ["a", "b"])
    shutil.copy(tmp_path / "a.npy", tmp_path / "a (1).npy")
    shutil.copy(tmp_path / "b.npy", tmp_path / "best.npy")
    np.savetxt(tmp_path / "b.csv", coloured(1, 120) + 1e-3 * coloured(9, 120))
    with pytest.warns(ReadWarning, match="repeats the samples"):
        found = [(s.name, s.subject) for s in koopcore.load(tmp_path)]
    assert found == [("a", None), ("b", None), ("b", "b"), ("best", "b")]


def test_own_results_are_no_recordings(tmp_path):
    data = write(tmp_path / "data", [f"{g}/{g}{n}x" for g in "ab" for n in range(4)])
    names = [system.name for system in koopcore.load(data)]
    koopcore.Project(koopcore.load(data)).export(data / "export", "tables")
    cli.main(["compare", str(data), "--out", str(data)])
    (data / "distances.csv").rename(data / "a" / "earlier.csv")
    (data / "sweep.csv").write_text("window,silhouette,lost,best,problem\n8,0.1,0,0,\n9,0.2,0,1,\n")
    (data / "outcome.json").write_text('{"tables": [{"title": "Scores, by seed"}]}')
    (data / "scores-by-seed.csv").write_text("seed,score\n1,0.5\n2,0.7\n3,0.6\n")
    for place in (data, shutil.make_archive(tmp_path / "all", "zip", data)):
        assert sorted(system.name for system in koopcore.load(place)) == names


def test_a_copy_is_no_nearest_neighbour():
    systems = [koopcore.System(coloured(n, 120), group="ab"[n % 2]) for n in range(8)]
    alone, doubled = (verdict(koopcore.compare(own)) for own in (systems, 2 * systems))
    assert doubled.partition(",")[0] == alone.partition(",")[0].replace("8 ", "8 distinct ")
