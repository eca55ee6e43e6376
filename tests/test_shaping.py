"""Missing values, segments and sets of channels."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import koopcore
from koopcore import System, simulate
from koopcore.io import Reading, channel_list, reshaped
from koopcore.io._sources import find_sources
from koopui.datasets import Dataset

RAMP = np.arange(40.0).reshape(20, 2)
NAMES = ["V1_01", "V1_02", "MT_01", "a,b", "x[0]", "2"]


def shape(*systems, **corrections):
    return reshaped(Reading("file", systems=list(systems)), corrections)


def holed(*places, **labels):
    data = RAMP.copy()
    for place in places:
        data[place] = np.nan
    return System(data, 10, "a", channels=["x", "y"], **labels)


def test_missing_values_are_kept_and_placed():
    system = holed((5, 1), (6, 1))
    reading = shape(system)
    assert reading.systems == [system]
    assert "2 values are missing, first at step 6 (0.5 s) in channel y" in reading.warnings[0]


def test_interpolation_restores_a_line_and_holds_the_ends():
    [system] = shape(holed((0, 0), (5, 1), (6, 1)), missing="interpolate").systems
    assert_array_equal(system.trials[0][1:], RAMP[1:])
    assert system.trials[0][0, 0] == RAMP[1, 0]


def test_splitting_keeps_each_piece_and_its_condition():
    [system] = shape(holed((5, 1), (12, 0), conditions=["go"]), missing="split").systems
    assert [t.tolist() for t in system.trials] == [
        t.tolist() for t in (RAMP[:5], RAMP[6:12], RAMP[13:])
    ]
    assert system.conditions == ("go",) * 3


def test_dropping_steps_or_channels():
    steps = shape(holed((5, 1)), missing="drop-steps")
    assert_array_equal(steps.systems[0].trials[0], np.delete(RAMP, 5, axis=0))
    assert "not adjacent" in steps.warnings[0]
    assert shape(holed((5, 1)), missing="drop-channels").systems[0].channels == ("x",)
    assert "leaves nothing" in shape(holed((5, 1), (6, 0)), missing="drop-channels").error


@pytest.mark.parametrize("how", ["interpolate", "split", "drop-steps"])
def test_an_empty_channel_does_not_cost_the_others(how):
    [system] = shape(holed((slice(None), 0)), missing=how).systems
    assert_array_equal(system.trials[0], RAMP[:, 1:])


def test_splitting_at_gaps_leaves_the_eigenvalues_exact():
    data = simulate.linear([0.95 + 0.2j]).trials[0].copy()
    data[40:47] = np.nan
    [system] = shape(System(data), missing="split").systems
    assert_allclose(koopcore.spectrum(system, rank=2, window=4).eigenvalues[0], 0.95 + 0.2j, 1e-6)


@pytest.mark.parametrize(("rate", "length"), [(10, 0.6), (None, 6)])
def test_segments_are_systems_that_share_a_subject(rate, length):
    reading = shape(System(RAMP, rate, "a", "rest"), cut=length)
    assert [(s.name, s.group, s.subject) for s in reading.systems] == [
        (f"a part {i}", "rest", "a") for i in (1, 2, 3)
    ]
    assert_array_equal(np.vstack([s.trials[0] for s in reading.systems]), RAMP[:18])
    assert "2 steps that fill no segment" in reading.notes[0]


def test_impossible_cuts():
    assert "under two samples" in shape(System(RAMP, 10), cut=0.1).error
    assert "was not cut" in shape(System(RAMP, 10), cut=1e300).warnings[0]
    assert "the limit" in shape(System(np.arange(50_000.0)), cut=2).error


@pytest.mark.parametrize(
    ("text", "dropped"),
    [
        ("v1*", [0, 1]),
        ("MT_01, 4-5", [2, 3, 4]),
        ("1, 2", [0, 5]),  # a name wins over a position
        (channel_list(["a,b", "x[0]"]), [3, 4]),
        ("*[0]", [4]),
    ],
)
def test_channels_are_chosen_by_name_pattern_or_position(text, dropped):
    data = np.arange(60.0).reshape(10, 6)
    [system] = shape(System(data, channels=NAMES), drop_channels=text).systems
    assert_array_equal(system.trials[0], np.delete(data, dropped, axis=1))


def test_channels_split_into_systems():
    data = np.arange(60.0).reshape(10, 6)
    system = System(data, name="rat", channels=NAMES)
    first, second, *_ = shape(system, split_channels="prefix").systems
    assert (first.name, first.group, first.subject) == ("rat V1", "V1", "rat")
    assert_array_equal(first.trials[0], data[:, :2])
    assert second.channels == ("MT_01",)
    assert len(shape(system, split_channels="each").systems) == 6
    reading = shape(system.replace(group="awake"), split_channels="early: V1*; late: 3, Q")
    assert [s.group for s in reading.systems] == ["awake early", "awake late"]
    assert 'No channel matches "Q"' in reading.warnings[0]
    assert "left out: a,b, x[0], 2" in reading.notes[0]
    assert "named sets" in shape(system, split_channels="V1").error
    assert "Keep at least one" in shape(system, drop_channels="*").error


@pytest.mark.parametrize(("subjects", "expected"), [("ss", "aabb"), ("st", "sstt")])
def test_segments_of_one_subject_are_told_apart_by_their_recording(subjects, expected, tmp_path):
    for name, subject in zip("ab", subjects, strict=True):
        np.savez(tmp_path / name, data=np.sin(RAMP), subject=subject)
    assert "".join(system.subject for system in koopcore.load(tmp_path, cut=10)) == expected
    dataset = Dataset("", "")
    dataset.add_files(find_sources(tmp_path))
    dataset.amend("a.npz", {"cut": 10}, everywhere=True)
    assert "".join(system.subject for system in dataset.systems) == expected
