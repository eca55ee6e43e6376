"""A label belongs to its samples."""

import io

import numpy as np
import pytest

from koopcore.io import Source
from koopui.datasets import Dataset

SIGNAL = np.c_[np.arange(1200.0) ** 1.5, np.random.default_rng(0).normal(size=1200)]
"""The first channel tells where a sample lies in the file."""


def labelled(groups, signal=SIGNAL):
    """12 s at 100 Hz, in segments of 1 s."""
    np.savez(file := io.BytesIO(), data=signal, rate=100)
    dataset = Dataset("", "")
    dataset.add_files([Source("f.npz", file.getvalue())])
    dataset.amend("f.npz", {"cut": 1, "missing": "keep", "time_column": "none"})
    dataset.edit((row, {"group": g}) for row, g in zip(dataset.rows, groups, strict=True))
    return dataset


def steps(system):
    own = np.concatenate(system.trials)[:, 0]
    return np.round(own[np.isfinite(own)] ** (2 / 3)).astype(int)


def by_sample(dataset):
    groups = np.full(1200, ".")
    for system in dataset.systems:
        groups[steps(system)] = system.group or "-"
    return "".join(groups)


def spread(groups, length=100):
    return "".join(group * length for group in groups)


@pytest.mark.parametrize(
    ("groups", "rate", "count"),
    [("ab" * 6, 50, 24), ("ab" * 6, 200, 12), ("aabb" * 3, 200, 6), ("abc" * 4, 70, 12)],
)
@pytest.mark.parametrize("in_table", [False, True])
def test_labels_stay_on_their_samples_when_the_rate_is_corrected(groups, rate, count, in_table):
    dataset = labelled(groups)
    if in_table:
        dataset.edit([(dataset.rows[3], {"rate": rate})])
    else:
        dataset.amend("f.npz", {"rate": rate})
    assert by_sample(dataset) == spread(groups)
    assert [system.rate for system in dataset.systems] == [rate] * count
    assert dataset.parts["f.npz"].corrections["cut"] == pytest.approx(1200 / count / rate)


def test_a_refused_cut_changes_nothing():
    dataset = labelled("ab" * 6)
    dataset.amend("f.npz", {"cut": 0.001})
    assert by_sample(dataset) == spread("ab" * 6)
    assert "under two samples" in dataset.parts["f.npz"].refusal


def test_labels_that_a_cut_cannot_show_are_counted_and_return():
    dataset = labelled("aaabbbbbbbbb")
    dataset.edit([(dataset.rows[5], {"name": "stimulus"})])
    dataset.amend("f.npz", {"cut": 2})
    assert by_sample(dataset) == spread("a-bbbb", 200)
    assert "cannot show 3 labels" in dataset.readings["f.npz"].warnings[-1]
    for cut in (None, 1):
        dataset.amend("f.npz", {"cut": cut})
        assert len(dataset.systems) == (12 if cut else 1)
    assert by_sample(dataset) == spread("aaabbbbbbbbb")
    assert dataset.systems[5].name == "stimulus"
    assert dataset.parts["f.npz"].waiting is None


def test_samples_that_were_left_out_stay_out():
    dataset = labelled("a" * 12)
    dataset.edit([(dataset.rows[2], {"use": False})])
    dataset.amend("f.npz", {"cut": 1.5})
    assert by_sample(dataset) == spread("a.aaaaaa", 150)
    dataset.amend("f.npz", {"cut": None})
    dataset.edit([(dataset.rows[0], {"use": True, "group": "b"})])
    assert by_sample(dataset) == "b" * 1200


@pytest.mark.parametrize("missing", ["split", "drop-steps"])
def test_labels_follow_samples_that_mending_moves(missing):
    signal = SIGNAL.copy()
    signal[125:175] = np.nan
    dataset = labelled("abcdefghijkl", signal)
    dataset.amend("f.npz", {"missing": missing, "cut": 0.25})
    assert by_sample(dataset) == spread("abcdefghijkl").replace("b" * 100, spread("b..b", 25))


def test_a_set_of_channels_keeps_its_own_labels():
    dataset = labelled("ab" * 6)
    dataset.amend("f.npz", {"split_channels": "x: 1; y: 2"})
    dataset.edit([(dataset.rows[0], {"subject": "odd"})])
    dataset.amend("f.npz", {"cut": 0.5, "split_channels": "y: 2; x: 1"})
    assert "".join(system.group for system in dataset.systems) == "aabb" * 12
    odd = [system.name for system in dataset.systems if system.subject == "odd"]
    assert odd == ["f x part 01", "f x part 02"]
