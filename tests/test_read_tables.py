"""Text tables, as people and programs save them."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings, strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from table_samples import FRAME, VALUES, csv, only, reading, report

PLAIN = csv()
HEAD, BODY = PLAIN.split("\n", 1)
SAME = {
    "plain": PLAIN,
    "semicolons and decimal commas": csv(sep=";", decimal=","),
    "quoted decimal commas": csv(decimal=","),
    "tabs": csv(sep="\t"),
    "aligned with spaces": FRAME.to_string(index=False),
    "comma and space": PLAIN.replace(",", ", "),
    "all quoted": csv(quoting=1),
    "windows": "\ufeff" + PLAIN.replace("\n", "\r\n"),
    "old mac": PLAIN.replace("\n", "\r"),
    "utf-16": PLAIN.encode("utf-16"),
    "utf-16 without a mark": PLAIN.encode("utf-16-le"),
    "latin-1 title": ("Messung für µ-Sensor\n" + PLAIN).encode("latin-1"),
    "preamble with numbers": "Device,7\nGain,2.5\n\n" + PLAIN,
    "comments": "# made today, 1, 2\n" + HEAD + "\n% note\n" + BODY,
    "separator line": "sep=;\n" + csv(sep=";"),
    "trailing separators": PLAIN.replace("\n", ",\n"),
    "blank rows": PLAIN.replace("\n", "\n\n,,\n"),
    "units row": HEAD + "\n(s),(V),(V)\n" + BODY,
    "line break in a name": '"time\n(s)",x,y\n' + BODY,
    "pandas index": csv(index=True),
    "index of a thinned frame": csv(FRAME.set_index(np.arange(30) * 2), index=True),
    "minutes and seconds": csv(FRAME.assign(time=[f"00:{t:05.2f}" for t in FRAME.time])),
    "r row names": '"time","x","y"\n' + csv(index=True, header=False),
    "savetxt header": "# time x y\n" + BODY.replace(",", " "),
    "time last": csv(FRAME[["x", "y", "time"]]),
    "newest first": csv(FRAME[::-1]),
    "milliseconds": csv(FRAME.assign(time=np.arange(30) * 20)).replace("time", "Time (ms)"),
    "unix time": csv(FRAME.assign(time=1.7e12 + np.arange(30) * 20)),
    "timestamps": csv(FRAME.assign(time=pd.date_range("2024-03-01", periods=30, freq="20ms"))),
    "stated rate": "# Sample rate = 50 Hz\n" + csv(FRAME[["x", "y"]]),
    "thousands": csv(FRAME.assign(x=[f"{value:,.3f}" for value in FRAME.x])),
    "true minus": PLAIN.replace("-", "−"),
    "exponents": csv(float_format="%.9E"),
    "a text column": csv(FRAME.assign(note="fine")),
    "a sample counter": csv(FRAME.assign(sample=range(30))),
    "negatives in brackets": csv(FRAME.assign(x=[f"({-v})" if v < 0 else v for v in FRAME.x])),
    "trailing minus": csv(FRAME.assign(x=[f"{-v}-" if v < 0 else v for v in FRAME.x])),
    "units in cells": csv(
        FRAME.map("{} V".format).assign(time=[f"{20 * i} ms" for i in range(30)])
    ),
    "mixed units": csv(
        FRAME.assign(time=[f"{t}s" if t > 0.3 else f"{t * 1e3}ms" for t in FRAME.time])
    ),
    "fortran exponents": "time x y\n"
    + csv(sep=" ", header=False, float_format="%.9E").replace("E", "D"),
    "stray nul bytes": PLAIN.replace("\n0.2,", "\n" + "\0" * 40 + "0.2,"),
    "bare units": HEAD + "\ns,mV,Pa\n" + BODY,
    "padded title": "Run 7,,\nOperator,JS,\n,,\n" + PLAIN,
    "rule below the names": "time  x  y\n----  --  --\n" + BODY.replace(",", "  "),
    "markdown": "| time | x | y |\n|---|---|---|\n"
    + "".join(f"| {r.replace(',', ' | ')} |\n" for r in BODY.split()),
    "header repeated": PLAIN.replace("\n0.2,", f"\n{HEAD}\n0.2,"),
    "long preamble": "".join(f"Setting {i},{i}\n" for i in range(600)) + PLAIN,
    "date and time apart": csv(
        FRAME.assign(date="13/02/2024", time=[f"10:00:{t:06.3f}" for t in FRAME.time])
    ),
    "across midnight": csv(
        FRAME.assign(
            time=pd.date_range("2024-03-01 23:59:59.8", periods=30, freq="20ms").strftime(
                "%H:%M:%S.%f"
            )
        )
    ),
    "elapsed time of pandas": csv(FRAME.assign(time=pd.to_timedelta(np.arange(30) * 20, "ms"))),
    "a column for the rate": csv(FRAME[["x", "y"]].assign(fs=50)),
    "seconds and minutes": csv(FRAME.assign(minutes=FRAME.time / 60)).replace("time", "seconds"),
    "stated interval": "Sample interval (ms),20\n" + csv(FRAME[["x", "y"]]),
}


@pytest.mark.parametrize("variant", SAME)
def test_ordinary_variants_read_the_same_without_a_warning(variant):
    system = only(SAME[variant])
    assert_array_equal(system.trials[0], VALUES)
    assert (system.name, system.channels) == ("walk", ("x", "y"))
    assert system.rate == pytest.approx(50)
    assert reading(SAME[variant]).warnings == []


@pytest.mark.parametrize("index", [False, True])
@pytest.mark.parametrize("header", [False, True])
def test_columns_without_names(index, header):
    system = only(csv(pd.DataFrame(VALUES), index=index, header=header))
    assert_array_equal(system.trials[0], VALUES)
    assert system.rate is None


@pytest.mark.parametrize("header", [False, True])
@pytest.mark.parametrize("decimal", ".,")
def test_one_column(header, decimal):
    system = only(csv(FRAME[["x"]], header=header, decimal=decimal, sep=";"))
    assert_array_equal(system.trials[0], VALUES[:, :1])


def test_whole_numbers_are_not_joined_into_decimals():
    assert only("a,b\n" + "3,14\n15,92\n65,35\n").trials[0].tolist() == [
        [3, 14],
        [15, 92],
        [65, 35],
    ]
    assert "separate columns" in reading("3,14\n15,92\n65,35\n").warnings[0]


def test_an_ambiguous_comma_is_stated_and_can_be_corrected():
    text = "a;b\n1,234;5,678\n9,876;3,210\n4,444;1,111\n"
    assert only(text).trials[0][0, 0] == 1.234
    assert "decimal marks" in reading(text).warnings[0]
    assert only(text, decimal="point").trials[0][0, 0] == 1234


def test_an_unnamed_ramp_is_taken_as_time_and_can_be_corrected():
    assert only(BODY).rate == pytest.approx(50)
    assert "taken as time" in reading(BODY).warnings[0]
    assert only(BODY, time_column="none").trials[0].shape == (30, 3)
    assert only(PLAIN, rate=7).rate == 7
    assert 'no column "t"' in reading(PLAIN, time_column="t").error


@pytest.mark.parametrize("header", ["t,x\n", ""])
def test_a_first_row_of_zero_and_one_can_be_data(header):
    assert only(header + "0,1\n0.5,0.9\n1,0.5\n1.5,0.1\n").trials[0][0, 0] == 1


@pytest.mark.parametrize("index", [False, True])
def test_numbers_as_column_names(index):
    system = only(csv(pd.DataFrame(VALUES / 1000, columns=[101, 205]), index=index))
    assert system.channels == ("101", "205")
    assert_allclose(system.trials[0], VALUES / 1000)


def test_skipped_empty_rows_are_reported_where_no_time_column_would_show_them():
    frame = FRAME[["x", "y"]].copy()
    frame.loc[10:12] = np.nan
    assert reading(csv(frame)).warnings[0].startswith("3 empty rows")


def test_a_falling_signal_named_s_is_no_clock():
    frame = pd.DataFrame({"t": FRAME.time, "S": np.exp(-FRAME.time), "I": FRAME.x})
    assert only(csv(frame)).channels == ("S", "I")


def test_trials_from_a_numbered_column_or_from_time_that_starts_over():
    frame = FRAME.assign(time=np.arange(30) % 10 / 50)
    for text in (csv(frame), csv(frame.assign(trial_num=np.arange(30) // 10))):
        assert_array_equal(only(text).trials, VALUES.reshape(3, 10, 2))
        assert only(text).rate == pytest.approx(50)


@pytest.mark.parametrize(
    ("stated", "rate"), [("1,024 Hz", 1024), ("44,1 kHz", 44100), ("0,5", 0.5)]
)
def test_commas_in_a_stated_rate(stated, rate):
    assert only(f"# Sampling rate: {stated}\n" + csv(FRAME[["x", "y"]])).rate == rate


def test_a_temperature_named_t_is_a_signal():
    assert only(csv(FRAME[["x", "y"]]).replace("x,y", "T,y")).channels == ("T", "y")


def test_a_row_for_each_channel():
    wide = np.sin(np.arange(100) / [[5], [7]]).round(5)
    labelled = csv(pd.DataFrame(wide, index=["Cz", "Pz"]), index=True, header=False)
    for text in (csv(pd.DataFrame(wide), header=False), labelled):
        assert_array_equal(only(text).trials[0], wide.T)
        assert "100 steps of 2 channels" in report(text)
    assert only(labelled).channels == ("Cz", "Pz")
    assert only(labelled, time_axis="rows").trials[0].shape == (2, 100)


def test_long_tables_become_systems_and_ragged_trials():
    frame = FRAME.assign(subject=["a"] * 18 + ["b"] * 12, group="walk")
    frame = frame.assign(trial=[1] * 10 + [2] * 8 + [1] * 12)
    first, second = reading(csv(frame)).systems
    assert [len(trial) for trial in first.trials] == [10, 8]
    assert (second.subject, second.group, second.channels) == ("b", "walk", ("x", "y"))
    assert_array_equal(second.trials[0], VALUES[18:])


def test_gaps_in_time_are_reported_and_do_not_bias_the_rate():
    text = csv(FRAME.drop([10, 11, 12]))
    assert only(text).rate == pytest.approx(50)
    assert "3 of 30 were filled in" in reading(text).warnings[0]


@pytest.mark.parametrize("row", [0, 7, 29])
@pytest.mark.parametrize("mark", ["", "NaN", "n/a", "#N/A"])
def test_missing_values_stay_in_place(row, mark):
    frame, expected = FRAME.copy(), VALUES.copy()
    frame.loc[row, "y"] = expected[row, 1] = np.nan
    assert_array_equal(only(csv(frame, na_rep=mark)).trials[0], expected)


@pytest.mark.parametrize("row", [0, 7, 29])
@pytest.mark.parametrize("column", ["time", "y"])
@pytest.mark.parametrize("cell", ["oops", "#DIV/0!"])
def test_a_bad_cell_is_named_with_its_line(row, column, cell):
    frame = FRAME.astype(object)
    frame.loc[row, column] = cell
    found = reading(csv(frame))
    assert f"ine {row + 2} " in (found.error or found.warnings[0])


def test_a_row_of_totals_is_left_out_and_reported():
    text = csv(FRAME.assign(note="fine")[["note", "x", "y"]]) + "Total,12.5,7.25\n"
    assert_array_equal(only(text).trials[0], VALUES)
    assert "line 32" in reading(text).warnings[0]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "It is empty"),
        ("x,y\n", "no rows of numbers"),
        (b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR", "not a text table"),
        ("time\n0\n0.1\n0.2\n", "no column of numbers"),
        (PLAIN.replace("\n0.1,", "\n0.1,5,"), "Line 7 has more cells"),
    ],
)
def test_files_that_cannot_be_read_say_why(content, message):
    assert reading(content).error.startswith("walk.csv: ")
    assert message in reading(content).error


@settings(max_examples=60)
@given(
    seed=st.integers(0, 999),
    shape=st.tuples(st.integers(8, 40), st.integers(1, 6)),
    form=st.sampled_from(
        [(",", "."), (";", "."), (";", ","), ("\t", "."), ("\t", ","), (" ", ".")]
    ),
    exponent=st.integers(-12, 9),
    header=st.booleans(),
)
def test_random_tables_survive_the_round_trip(seed, shape, form, exponent, header):
    values = np.random.default_rng(seed).standard_normal(shape) * 10.0**exponent
    frame = pd.DataFrame(values).add_prefix("ch")
    text = csv(frame, sep=form[0], decimal=form[1], header=header)
    if only(text).trials[0].shape != shape:  # 12,34 alone on each line can be one number or two
        assert (shape[1], form[1], header) == (1, ",", False)
        assert "separate columns" in reading(text).warnings[0]
    else:
        assert_allclose(only(text).trials[0], values)


def test_a_file_of_many_blocks_reads_as_one(monkeypatch):
    monkeypatch.setattr("koopcore.io._text._lines.BLOCK", 301)
    monkeypatch.setattr("koopcore.io._text._cells.BLOCK", 301)
    frame = pd.DataFrame(np.random.default_rng(1).normal(size=(900, 2)), columns=["x", "y"])
    expected = frame.to_numpy().copy()
    expected[700, 0] = np.nan
    frame = frame.astype(object).assign(note="é")
    frame.loc[700, "x"] = "OVER"
    for end in ("\r\n", "\r", "\r\r\n"):
        text = csv(frame).replace("\n", end)
        assert_array_equal(only(text).trials[0], expected)
        assert 'Line 702 has "OVER"' in report(text)


def test_decimal_commas_that_first_appear_far_down():
    assert only("a;b\n" + "0;0\n" * 1500 + "1,25;2,5\n").trials[0][-1].tolist() == [1.25, 2.5]


def test_a_last_line_that_was_cut_off_is_left_out():
    assert_array_equal(only(PLAIN + "0.6,12").trials[0], VALUES)
    assert "Line 32 is cut short" in report(PLAIN + "0.6,12")


def test_the_first_line_and_the_encoding_can_be_set():
    assert_array_equal(only(PLAIN, first_line=12).trials[0], VALUES[10:])
    assert only(PLAIN, first_line=12).channels == ("x", "y")
    chinese = PLAIN.replace("x,y", "电压,电流").encode("gb18030")
    assert "set encoding" in report(chinese)
    assert only(chinese, encoding="gb18030").channels == ("电压", "电流")


@pytest.mark.parametrize("name", ["=1+1", "<b>x</b>", "![a](b)", "被试 1", "10 Hz", "{0}"])
def test_names_stay_as_they_were_typed(name):
    assert only(csv(FRAME.rename(columns={"x": name}))).channels == (name, "y")


def test_a_number_that_may_stand_for_a_missing_value_is_reported_and_can_be_named():
    text = csv(FRAME.assign(x=np.where(FRAME.index == 4, -9999, FRAME.x)))
    assert "set missing_value" in reading(text).warnings[0]
    for own in ({}, {"missing_value": -9999}):
        assert np.argwhere(np.isnan(only(text, **own).trials[0])).tolist() == [[4, 0]]
    assert only(text, missing_value=1e9).trials[0][4, 0] == -9999


def test_first_rows_that_are_all_out_of_range_keep_their_place():
    system = only(HEAD + "\n-0.04,OVER,OVER\n-0.02,OVER,OVER\n" + BODY)
    assert system.channels == ("x", "y")
    assert_array_equal(system.trials[0], np.r_[np.full((2, 2), np.nan), VALUES])


def test_constant_columns_are_kept_and_listed():
    assert only(csv(FRAME.assign(z=0))).channels == ("x", "y", "z")
    assert "Constant, but kept: z" in report(csv(FRAME.assign(z=0)))


@pytest.mark.parametrize(
    "text",
    [
        "We met 12 times in 2024.\nThe 3 of us agreed on little.\n" * 5000,
        "Dear all,\n\nthe scanner is free on\n14\nand no other day.\nThanks\nJo\n",
        "import numpy as np\n\nx = 3\ny = np.zeros(4)\nprint(x, y)\nfor i in y:\n    z = 2\n",
        "[settings]\nrate = 250\nname = test\nmode = fast\ngain = 2\n",
        '{"data": [\n' + "[1.5, 2.5, 3.5],\n" * 50 + "[1, 2, 3]]}",
        "".join(f"INFO worker started job {i} of the queue\n" for i in range(50)),
    ],
    ids=["prose", "letter", "program", "settings", "json", "log"],
)
def test_text_that_is_no_table_is_refused(text):
    assert "table" in reading(text).error


@settings(max_examples=150)
@given(
    seed=st.integers(0, 999),
    channels=st.integers(1, 5),
    form=st.sampled_from([",.", ";.", ";,", "\t.", "\t,", " .", "|.", ",,"]),
    above=st.lists(
        st.sampled_from(["Run 7", "", "# 1 2 3", "Gain{}2", "Date{}2024-01-31", "A: 1"])
    ),
    below=st.sampled_from(["", "\n\n", "End of data\n", "# done\n"]),
    units=st.booleans(),
    place=st.integers(0, 5),
    holes=st.booleans(),
    ending=st.sampled_from(["\n", "\r\n", "\r", "{}\n", "\n\n"]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "latin-1"]),
)
def test_dressed_tables_read_as_the_bare_ones(
    seed, channels, form, above, below, units, place, holes, ending, encoding
):
    rng = np.random.default_rng(seed)
    values = rng.normal(0, 10.0 ** rng.integers(-2, 5), (rng.integers(12, 60), channels)).round(5)
    values[rng.random(values.shape) < 0.1 * holes] = np.nan
    frame = pd.DataFrame(values).add_prefix("µ")
    frame.insert(min(place, channels), "time", np.arange(len(values)) / 40)
    names, *rows = csv(frame, sep=form[0], decimal=form[1], na_rep="NA").splitlines()
    unit_row = form[0].join("s" if name == "time" else "mV" for name in frame)
    lines = [*above, names, *[unit_row] * units, *rows]
    text = (ending.join(lines) + ending + below).replace("{}", form[0])
    system = only(text.encode(encoding))
    assert_array_equal(system.trials[0], values)
    assert (system.rate, system.channels) == (40, tuple(f"µ{i}" for i in range(channels)))


PIECES = [*'0123,,,;\t \n\n\n.-"#e', "time", "trial", "nan", "1.5", "inf", "1e999", "12:00", "é"]


@settings(max_examples=400)
@given(st.lists(st.sampled_from(PIECES), max_size=40).map("".join))
def test_any_text_gives_systems_or_a_message(text):
    found = reading(text)
    assert bool(found.systems) != bool(found.error)
    assert "It is damaged" not in (found.error or "")  # as an unforeseen exception is reported
