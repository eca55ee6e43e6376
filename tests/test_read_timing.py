"""Rates from clocks and from statements, and gaps and uneven steps."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from table_samples import FRAME, VALUES, csv, only, reading, report

from koopcore.io._tables._stated import stated_rate

GAP = csv(FRAME.drop([10, 11, 12]))


def timed(times, name="time"):
    return csv(pd.DataFrame({name: times, "x": np.sin(np.arange(len(times)))}))


def test_a_gap_is_reported_with_its_place_and_size():
    assert "0.08 s after sample 10" in reading(GAP).warnings[0]


def test_a_gap_can_be_split_at():
    first, second = only(GAP, missing="split").trials
    assert_array_equal(first, VALUES[:10])
    assert_array_equal(second, VALUES[13:])


def test_a_gap_can_be_filled_in_and_the_samples_stay_as_they_are():
    expected = VALUES.copy()
    expected[9:14] = np.linspace(VALUES[9], VALUES[13], 5)
    assert_allclose(only(GAP, missing="interpolate").trials[0], expected)


def test_a_gap_that_dwarfs_the_recording_is_not_filled_in():
    text = csv(FRAME.assign(time=FRAME.time + 1e6 * (FRAME.index > 20)))
    assert "Set missing to split" in reading(text, missing="interpolate").error


def test_uneven_steps_are_reported_and_can_be_resampled():
    times = np.random.default_rng(0).uniform(0.005, 0.015, 500).cumsum()
    text = csv(pd.DataFrame({"time": times, "x": np.sin(times)}))
    assert "uneven" in reading(text).warnings[0]
    system = only(text, missing="interpolate")
    assert_allclose(
        system.trials[0][:, 0], np.sin(times[0] + np.arange(500) / system.rate), 0, 1e-4
    )


@pytest.mark.parametrize("rate", [60, 256, 300, 700, 900])
def test_rounded_stamps_give_the_whole_rate_and_no_gaps(rate):
    found = reading(timed((np.arange(2000) / rate).round(3)), missing="split")
    assert (found.systems[0].rate, len(found.systems[0].trials), found.warnings) == (rate, 1, [])


def test_a_coarse_clock_gives_the_rate_and_is_not_resampled():
    text = timed(np.floor(1.7e9 + 0.3 + np.arange(500) / 50))
    system = only(text, missing="interpolate")
    assert system.rate == pytest.approx(50)
    assert_array_equal(system.trials[0][:, 0], np.sin(np.arange(500)))


def test_empty_rows_can_stand_for_missing_samples():
    frame = FRAME[["x", "y"]].copy()
    frame.loc[10:12] = np.nan
    assert [len(trial) for trial in only(csv(frame), missing="split").trials] == [10, 17]
    assert len(only(csv(frame), missing="interpolate").trials[0]) == 30


HOURS = pd.date_range("2024-01-30", periods=100, freq="h")


@pytest.mark.parametrize(
    "form",
    [
        "%d/%m/%Y %H:%M",
        "%m/%d/%Y %I:%M:%S %p",
        "%d.%m.%y %H:%M:%S",
        "%Y/%m/%d %H:%M",
        "%d-%b-%Y %H:%M:%S",
        "%Y-%m-%dT%H:%M:%S+01:00",
        "%H:%M",
    ],
)
def test_dates_in_many_forms(form):
    assert only(timed(HOURS.strftime(form))).rate == pytest.approx(1 / 3600)


def test_serial_dates_and_calendar_columns():
    assert only(timed(45_000 + np.arange(100) / 24)).rate == pytest.approx(1 / 3600)
    assert "days were assumed" in report(timed(45_000 + np.arange(100) / 24))
    assert only(timed(45_000 + np.arange(100) / 100)).rate == pytest.approx(100)
    parts = {part: getattr(HOURS, part) for part in ("year", "month", "day", "hour")}
    system = only(csv(pd.DataFrame(parts | {"x": np.sin(np.arange(100))})))
    assert (system.channels, system.rate) == (("x",), pytest.approx(1 / 3600))


@pytest.mark.parametrize(
    "dates",
    [pd.date_range("2024-01-01", periods=40).strftime(form) for form in ("%b %d, %Y", "%Y%m%d")]
    + [45_000 + np.arange(40)],
)
def test_days_beside_a_bad_first_cell(dates):
    system = only("date\tx\n" + "".join(f"{d}\t{i / 7 or '#REF!'}\n" for i, d in enumerate(dates)))
    assert (system.channels, len(system.trials[0])) == (("x",), 40)
    assert system.rate == pytest.approx(1 / 86400)


def test_an_ambiguous_date_is_stated_and_can_be_corrected():
    text = timed([f"{day:02}/03/2024" for day in range(1, 11)])
    assert only(text).rate == pytest.approx(1 / 86400)
    assert "day first" in reading(text).warnings[0]
    assert only(text, date_order="month-first").rate == pytest.approx(1 / 86400 / 30.5, rel=0.01)


def test_a_time_without_a_unit_is_asked_about_and_can_be_corrected():
    text = timed(np.arange(50) * 4)
    assert "no unit" in reading(text).error
    assert [only(text, **c.keywords).rate for c in reading(text).choices] == pytest.approx(
        [250, 0.25, 1 / 240, None]
    )
    assert only(text, time_unit="ms").rate == 250
    assert only("# fs = 250\n" + text).rate == 250
    assert reading("# fs = 250\n" + text).warnings == []


def test_a_stated_rate_that_the_clock_contradicts_is_reported():
    found = reading("# Sample rate: 1000 Hz\n" + csv().replace("time", "time (s)"), "a.csv")
    assert found.systems[0].rate == 50
    assert "1000 Hz" in found.warnings[0]


@pytest.mark.parametrize(
    ("line", "rate"),
    [
        ("SamplingRate=2048", 2048),
        ('# {"sampling rate": 1000, "mode": 0}', 1000),
        ("Sample Rate (kHz),2.5", 2500),
        ("Sample Rate:,1.0GSa/s", 1e9),
        ("FREQUENCY\t100", None),
        ("Sampled at 30 fps", 30),
        ("dt = 1e-3", 1000),
        ("TR: 2 s", 0.5),
        ("Logging interval: 10 min", 1 / 600),
        ("the data is sampled once every tenth of a second", 10),
        ("Heart rate: 60", None),
        ("Baud rate = 9600", None),
        ("Sample time: 10:30:00", None),
        ("Offset: 5", None),
        ("Sample rate: 0", None),
    ],
)
def test_statements_of_the_rate(line, rate):
    found = stated_rate([line])
    assert (found and found[0]) == pytest.approx(rate)
