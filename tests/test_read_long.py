"""Long tables: label columns, and a row for each value."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from table_samples import FRAME, VALUES, csv, only, reading, report

MELTED = FRAME.melt("time")
LONG = {
    "in blocks": MELTED,
    "taking turns": MELTED.sort_values("time", kind="stable"),
    "shuffled": MELTED.sample(frac=1, random_state=2),
    "under another name": MELTED.rename(columns={"variable": "what"}),
    "with dates": MELTED.assign(time=pd.to_datetime(MELTED.time, unit="s").dt.round("ms")),
    "with row numbers": MELTED.reset_index(),
}


@pytest.mark.parametrize("form", LONG)
def test_a_channel_column_is_pivoted(form):
    system = only(csv(LONG[form]))
    order = [system.channels.index(name) for name in "xy"]
    assert_array_equal(system.trials[0][:, order], VALUES)
    assert system.rate == 50


def test_a_value_without_a_row_is_missing_in_its_place():
    expected = VALUES.copy()
    expected[4, 0] = expected[20, 1] = np.nan
    assert_array_equal(only(csv(MELTED.drop([4, 50]))).trials, [expected])


def test_channels_without_time_or_with_clocks_of_their_own_are_paired_in_order():
    assert_array_equal(only(csv(MELTED.drop(columns="time"))).trials, [VALUES])
    staggered = csv(MELTED.assign(time=MELTED.time + 0.001 * (MELTED.variable == "y")))
    assert_array_equal(only(staggered).trials, [VALUES])
    assert "paired in order" in report(staggered)


def test_numbered_channels_and_several_values():
    frame = pd.concat([FRAME.assign(sensor=1), FRAME.assign(sensor=2, x=-FRAME.x)])
    system = only(csv(frame))
    assert system.channels == ("1 x", "1 y", "2 x", "2 y")
    assert_array_equal(system.trials[0][:, 2], -VALUES[:, 0])


def test_a_quantised_signal_named_sensor_stays_a_signal():
    frame = FRAME.assign(sensor=np.random.default_rng(0).integers(0, 3, 30))
    assert only(csv(frame)).channels == ("x", "y", "sensor")


def test_a_region_that_an_animal_passes_through_is_no_channel():
    frame = FRAME.assign(region=["nest"] * 10 + ["arena"] * 20)
    for own in (frame, frame.drop(columns="time")):
        assert_array_equal(only(csv(own)).trials, [VALUES])


def test_subjects_trials_and_channels_together():
    parts = [
        MELTED.assign(subject=subject, session=session, trial=trial, value=MELTED.value * trial)
        for subject in ("007", "08")
        for session in "ab"
        for trial in (1, 2)
    ]
    systems = reading(csv(pd.concat(parts))).systems
    assert [system.subject for system in systems] == ["007", "08"]
    assert_array_equal(systems[1].trials, [VALUES, 2 * VALUES] * 2)


def test_a_label_written_once_holds_until_the_next():
    frame = FRAME.assign(subject=["a"] + [""] * 17 + ["b"] + [""] * 11)
    assert [(s.subject, len(s.trials[0])) for s in reading(csv(frame)).systems] == [
        ("a", 18),
        ("b", 12),
    ]


def test_labels_that_are_nearly_the_same():
    assert only(csv(FRAME.assign(subject=["Zoe\u0308"] + ["Zoë"] * 29))).subject == "Zoë"
    assert only(csv(FRAME.assign(group=["Walk"] + ["walk"] * 29))).group == "Walk"


def test_a_label_that_marks_a_few_events_splits_nothing():
    frame = FRAME.assign(label=[""] * 10 + ["flash"] + [""] * 19)
    assert_array_equal(only(csv(frame)).trials, [VALUES])


def test_an_unknown_column_that_tells_repeated_times_apart_names_systems():
    found = reading(csv(pd.concat([FRAME.assign(site="north"), FRAME.assign(site="south")])))
    assert [system.name for system in found.systems] == ["walk north", "walk south"]
    assert "set label_columns" in found.warnings[0]


def test_labels_can_be_named_or_turned_off():
    text = csv(FRAME.assign(rat=np.arange(30) // 15, label=np.arange(30) // 10))
    named = reading(text, label_columns="subject: rat").systems
    assert [(s.subject, s.channels) for s in named] == [(n, ("x", "y", "label")) for n in "01"]
    assert only(text, label_columns="none").channels == ("x", "y", "rat", "label")
    assert 'no column "cat"' in reading(text, label_columns="subject: cat").error
    assert "The roles are" in reading(text, label_columns="rat").error
