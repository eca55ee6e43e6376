"""A system keeps what the experiment knows through all of its variants."""

import pickle

import numpy as np
import pytest

from koopcore import DataError, System

RAMP = np.c_[np.arange(1000.0), -np.arange(1000.0), np.ones(1000)]


@pytest.fixture
def system():
    return System(
        RAMP,
        100,
        "run",
        "drug",
        "s1",
        channels="abc",
        units=["µV", "µV", "mV"],
        kinds=["EEG", "EEG", "ECG"],
        labels={"age": np.int64(31), "site": " north ", "dose": float("nan")},
        events=[(7.0, "stim"), (2.5, "stim"), (9.9, "end")],
        inputs=2 * RAMP[:, 0],
    )


def test_labels_keep_numbers_and_events_are_in_order(system):
    assert system.labels == {"age": 31, "site": "north"}
    assert system.events == ((2.5, "stim"), (7.0, "stim"), (9.9, "end"))
    assert pickle.loads(pickle.dumps(system)).events == system.events


def test_a_crop_takes_samples_inputs_and_events_alike(system):
    part = system.crop(2, 7.5)
    assert part.samples[[0, -1], 0].tolist() == [200, 749]
    assert np.array_equal(part.inputs.samples[:, 0], 2 * part.samples[:, 0])
    assert part.events == ((0.5, "stim"), (5.0, "stim"))
    assert (part.group, part.subject, part.labels, part.units) == (
        "drug",
        "s1",
        system.labels,
        system.units,
    )
    assert part.crop(stop=1).samples[-1, 0] == 299


def test_pieces_keep_their_place_in_time(system):
    pieces = system.cut([(0, 0, 300), (0, 600, 1000)])
    assert pieces.starts == (0, 6)
    assert pieces.crop(2, 7).lengths == (100, 100)
    assert system.cut([(0, 600, 800)]).events == ((7.0, "stim"),)


def test_repeats_are_each_cropped():
    trials = System([RAMP, RAMP[:300], RAMP[:100]], 100, conditions="xyz").crop(2, 4)
    assert (trials.lengths, trials.conditions) == ((200, 100), ("x", "y"))


def test_picked_channels_keep_their_units_and_kinds(system):
    part = system.pick([2, 0])
    assert (part.channels, part.units, part.kinds) == (("c", "a"), ("mV", "µV"), ("ECG", "EEG"))
    assert part.inputs is system.inputs


def test_other_trials_keep_only_what_still_fits(system):
    other = system.with_trials([RAMP[:10, :2], RAMP[:10, :2]])
    assert (other.channels, other.units, other.inputs) == (("1", "2"), None, None)
    assert other.labels == system.labels


def test_events_stay_at_their_samples_when_the_rate_is_corrected(system):
    assert system.replace(rate=200).events[0] == (1.25, "stim")
    assert system.replace(rate=200, events=[(3, "new")]).events == ((3, "new"),)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda s: s.crop(11, 12), "run: Nothing lies from 11 to 12. It runs from 0 to 10 s"),
        (lambda s: s.crop(float("nan")), "nan"),
        (lambda s: s.replace(events=[2.5]), "list of .onset in seconds, label"),
        (lambda s: s.replace(events=[("stim", 2.5)]), "A time is 'stim'"),
        (lambda s: s.replace(inputs=RAMP[:10]), "inputs have 1 trials with 10 steps"),
        (lambda s: s.replace(units=["V"]), "1 labels for 3 channels"),
    ],
)
def test_what_does_not_fit_is_named(system, make, message):
    with pytest.raises(DataError, match=message):
        make(system)
