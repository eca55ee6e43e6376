"""Groups and subjects from names, and scores that leave a subject's own pairs out."""

import itertools

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.spatial.distance import cdist
from sklearn.metrics import silhouette_samples

from koopcore import System
from koopcore.analysis import _scores
from koopcore.io import guess, joined, pieces
from koopcore.tuning._labelled import Labels
from koopui.datasets import Dataset

DESIGN = list(itertools.product(range(1, 6), ("rest", "task", "run"), (1, 2)))


def guessed(names):
    return [piece and list(piece.values) for piece in guess(pieces(names))]


@pytest.mark.parametrize(
    ("pattern", "subject"),
    [
        ("sub-0{s}_{g}", "sub-0{s}"),
        ("study/sub-0{s}_{g}_{r}", "sub-0{s}"),
        ("s0{s}_{g}_run{r}", "s0{s}"),
        ("sub-{s}/eeg/sub-{s}_task-{g}_run-{r}_eeg", "sub-{s}"),
        ("{g}/Subject {s} trial {r}", "Subject {s}"),
        ("rat{s}/day{r}/{g}", "rat{s}"),
        ("{g}-P{s}-{r}", "P{s}"),
        ("2024-03-0{r}_AB0{s}_{g}", "AB0{s}"),
        ("m{s}{g}", "m{s}"),
        ("被试{s}_{g}", "被试{s}"),
        ("{g}_{s}{r}", None),
    ],
)
def test_the_group_and_the_subject_are_found(pattern, subject):
    names = [pattern.format(s=s, g=g, r=r) for s, g, r in DESIGN]
    subjects = subject and [subject.format(s=s) for s, _, _ in DESIGN]
    assert guessed(names) == [[g for _, g, _ in DESIGN], subjects]


def test_groups_of_several_words_odd_spellings_and_a_stray_file():
    names = [f"s{n:02}_{g}_2024" for n in range(6) for g in ("eyes_open", "rest")]
    groups, subjects = guessed([*names, "S1_Rest_2024", "calibration"])
    assert groups == ["eyes open", "rest"] * 6 + ["rest", None]
    assert subjects[-2:] == ["s01", None]


def test_a_code_can_be_both_subject_and_group():
    names = [f"{g}{n}_{r}" for g in ("ctrl", "pat") for n in (1, 2, 3) for r in (1, 2)]
    assert guessed(names) == [["ctrl"] * 6 + ["pat"] * 6, [name[:-2] for name in names]]


def test_pieces_can_be_crossed():
    kind, width = pieces(["base_d64", "base_d192", "tuned_d64", "tuned_d192"])
    assert guess([kind, width]) == (kind, None)
    assert joined([kind, width])[1:3] == ("base d192", "tuned d64")


@pytest.mark.parametrize("names", [[], [""], ["a"], ["a", "b"], ["1", "2"], ["x_1", "x_2", "_/"]])
def test_names_without_a_pattern_suggest_nothing(names):
    assert guessed(names) == [None, None]


def test_segments_inherit_labels_however_they_are_cut_later():
    noise = np.random.default_rng(0).normal(size=(120, 2))
    dataset = Dataset.of("mine", "", [System(noise, name=name) for name in ("s1_a", "s2_b")])
    dataset.amend("mine", {"cut": 60})
    dataset.label({"group": ["a", "b"], "subject": ["s1", "s2"]})
    dataset.amend("mine", {"cut": 40})
    assert [(s.group, s.subject) for s in dataset.systems] == [("a", "s1")] * 3 + [("b", "s2")] * 3


def test_a_new_cut_keeps_the_edits_that_all_segments_share():
    noise = np.random.default_rng(0).normal(size=(120, 2))
    dataset = Dataset.of("mine", "", [System(noise, name=name) for name in ("a", "a b")])
    dataset.amend("mine", {"cut": 60})
    dataset.edit((row, {"group": g}) for row, g in zip(dataset.rows, "xxyz", strict=True))
    dataset.amend("mine", {"cut": 40})
    assert [system.group for system in dataset.systems] == ["x", "x", "x", "y", None, "z"]
    assert dataset.parts["mine"].waiting


def test_a_subjects_own_pairs_do_not_flatter_the_groups():
    rng = np.random.default_rng(0)
    points = np.repeat(rng.normal(size=(4, 50)), 5, axis=0) + 0.01 * rng.normal(size=(20, 50))
    distances, groups, subjects = cdist(points, points), [*"a" * 10, *"b" * 10], sorted("wxyz" * 5)
    flattered = _scores.silhouettes(distances, groups)
    assert_allclose(flattered, silhouette_samples(distances, groups, metric="precomputed"))
    fair = _scores.silhouettes(distances, groups, subjects)
    assert abs(fair.mean()) < 0.1 < 0.3 < flattered.mean()
    systems = [System(points, group=g, subject=s) for g, s in zip(groups, subjects, strict=True)]
    assert_allclose(fair, Labels.of_systems(systems).silhouettes(distances))
    within, between = _scores.within_and_between(distances, groups, subjects)["a"]
    assert_allclose(within, distances[:5, 5:10].ravel())
    assert len(between) == 100
