"""Ordinary habits of people and programs, each of which could be misread without a word."""

import io
import subprocess
import sys
import zipfile

import h5py
import numpy as np
import pandas as pd
import pytest
from lab_samples import X, distance, one
from numpy.testing import assert_allclose
from reference import coloured
from scipy.io import savemat
from scipy.signal import lfilter
from table_samples import FRAME, VALUES, csv, only, reading, report

import koopcore

XY = FRAME[["x", "y"]]
ROWS = np.arange(30)
TIMES = np.arange(200) / 50
SMOOTH = lfilter([1], [1, -0.95], np.random.default_rng(1).normal(size=(200, 3, 4)), axis=0)
SIGNAL = SMOOTH[:, :, 0]


def lines(form, frame=FRAME):
    return "".join(form.format(**row) + "\n" for row in frame.to_dict("records"))


def npz(**arrays):
    np.savez(file := io.BytesIO(), **arrays)
    return file.getvalue(), "run.npz"


def lengths(system):
    return [len(trial) for trial in system.trials]


@pytest.mark.parametrize(
    ("text", "rate"),
    [
        (csv(XY.assign(iteration=10 * ROWS)), None),
        (csv(XY.assign(X=ROWS + 1)[["X", "x", "y"]], index=True), None),
        (csv(XY.assign(when=ROWS / 50)), 50),
        (csv(XY.assign(year=1990 + ROWS / 12)), 12 / (365.25 * 86400)),
        (csv(XY.assign(YEAR=2020, MO=1, DY=1 + ROWS // 24, HR=ROWS % 24)), 1 / 3600),
        ("# time, x, y\n" + lines("{time} {x} {y}"), 50),
        ('"time,x,y"\n' + lines('"{time},{x},{y}"'), 50),
        (lines("x:{x},y:{y}"), None),
        ("Ready\n" + lines("10:00:{time:06.3f} -> x = {x} mV  y = {y} mV"), 50),
        ("x,y,,,\n" + lines("{x},{y},,,").replace(",,,\n", ",,mean,0.5\n", 2), None),
        ("# Lorenz rho=28 dt=0.01\n" + csv(XY), 100),
        ("# Recorded at 512 Hz\n" + csv(XY), 512),
        ("# Station 4, 30 samples, 40 sps\n" + csv(XY), 40),
        ("--- Logger, date format M/d/yyyy at 30 Hz ---\n" + csv(XY), 30),
        ("# Notch filter at 50 Hz\n# Frequency 10\n" + csv(XY), None),
    ],
    ids=lambda value: str(value)[:20],
)
def test_the_same_two_channels(text, rate):
    system = only(text)
    assert system.channels == ("x", "y")
    assert_allclose(system.trials, [VALUES])
    assert system.rate == pytest.approx(rate)


@pytest.mark.parametrize(
    "form", ["202401{}{}00", "202401{}_{}0000", "2024-01-{}_{}-00-00", "2024年1月{}日 {}:00"]
)
def test_dates_that_start_with_the_year(form):
    stamps = [form.format(10 + hour // 24, f"{hour % 24:02}") for hour in ROWS]
    assert only(csv(XY.assign(time=stamps))).rate == pytest.approx(1 / 3600)


@pytest.mark.parametrize("form", ["%d/%m/%Y", "%m/%d/%Y"])
def test_the_first_of_each_month_is_not_twelve_days_a_year(form):
    dates = pd.date_range("2000", periods=30, freq="MS").strftime(form)
    assert 1 / only(csv(XY.assign(date=dates))).rate / 86400 == pytest.approx(30.4, abs=0.1)


def test_dropped_frames_are_gaps():
    text = csv(XY.assign(frame=ROWS).drop([10, 11]))
    assert "a gap: 3 after sample 10" in reading(text).warnings[0]
    assert lengths(only(text, missing="split")) == [10, 18]
    filled = only(text, missing="interpolate").trials[0]
    assert_allclose(filled[9:13], np.linspace(VALUES[9], VALUES[12], 4))


def test_an_index_that_starts_over_begins_a_trial_and_a_wrapping_counter_does_not():
    text = csv(pd.concat([XY, XY[:20]]), index=True)
    assert lengths(only(text)) == [30, 20]
    assert "starts over" in reading(text).warnings[0]
    assert lengths(only(text, time_column="none")) == [50]
    assert lengths(only(csv(XY.assign(sample=ROWS % 16)))) == [30]


def test_tables_joined_under_keys_are_systems():
    systems = reading(csv(pd.concat([XY, XY], keys=["a", "b"]), index=True)).systems
    assert [(s.name, s.channels) for s in systems] == [(f"walk {k}", ("x", "y")) for k in "ab"]


def test_a_subjects_age_is_no_channel():
    rats = [("r1", "saline", 23), ("r2", "drug", 31)]
    text = csv(pd.concat([FRAME.assign(RatID=r, Treatment=t, age=a) for r, t, a in rats]))
    found = [(s.subject, s.group, s.channels) for s in reading(text).systems]
    assert found == [("r1", "saline", ("x", "y")), ("r2", "drug", ("x", "y"))]
    assert "throughout each trial: age" in report(text)
    assert reading(text, extra_columns="keep").systems[0].channels == ("x", "y", "age")


@pytest.mark.parametrize("name", ["activity", "run"])
def test_counts_under_a_labels_name_are_a_signal(name):
    counts = np.random.default_rng(0).poisson(2, 30)
    assert_allclose(only(csv(FRAME.assign(**{name: counts}))).trials[0][:, 2], counts)


def test_numbers_that_label_stretches_give_a_warning():
    found = reading(csv(FRAME.assign(activity=np.repeat([0, 2, 1, 2, 0], 6))))
    assert [system.group for system in found.systems] == ["0", "2", "1"]
    assert "label 5 stretches" in found.warnings[0]


def test_names_of_markers_and_numbered_names():
    top = "NO_OF_FRAMES\t30\nFREQUENCY\t100\nMARKER_NAMES\thead\thand\n"
    system = only(top + lines("\t".join(["{x}", "{y}"] * 3)))
    assert (system.rate, system.channels[2:4]) == (100, ("head Z", "hand X"))
    assert only("#1,#2\n" + lines("{x},{y}")).channels == ("#1", "#2")


def test_a_sheet_of_notes_gives_the_rate():
    with pd.ExcelWriter(file := io.BytesIO()) as book:
        notes = pd.DataFrame([["Subject", "a"], ["Sampling rate (Hz)", 250]])
        notes.to_excel(book, sheet_name="Notes", index=False, header=False)
        XY.to_excel(book, sheet_name="Data", index=False)
    assert only(file.getvalue(), "walk.xlsx").rate == 250


def test_parquet_is_offered_no_corrections_of_text():
    offered = reading(FRAME.to_parquet(), "walk.parquet").corrections
    assert "time_column" in offered
    assert "delimiter" not in offered


@pytest.mark.parametrize(
    "about",
    [
        {"Ts": 0.02},
        {"TR": 0.02},
        {"bin_size": 0.02},
        {"dt_ms": 20},
        {"isi": 20, "isi_units": "ms"},
        {"ops": {"fs": 50}},
        {"tout": TIMES},
        {"t_ms": 1000 * TIMES},
        {"T": TIMES, "t": 7},
    ],
    ids=lambda about: next(iter(about)),
)
def test_other_names_for_the_rate(about):
    savemat(file := io.BytesIO(), {"lfp": SIGNAL, **about})
    found = reading(file.getvalue(), "run.mat")
    assert (found.systems[0].rate, found.warnings) == (pytest.approx(50), [])


def test_an_interval_between_stimuli_is_no_rate():
    assert only(*npz(lfp=SIGNAL, isi=0.5)).rate is None


def test_time_stamps_win_over_the_step_of_an_integrator():
    found = reading(*npz(X=SIGNAL, t=TIMES, dt=0.001))
    assert found.systems[0].rate == 50
    assert "states 1000 Hz" in found.warnings[0]


def test_time_and_temperature():
    system = only(*npz(t=TIMES, T=SIGNAL[:, 0], P=SIGNAL[:, 1]))
    assert (system.rate, system.channels) == (50, ("T", "P"))


def test_weights_are_not_the_signal():
    assert_allclose(only(*npz(states=SIGNAL, W=np.eye(64))).trials, [SIGNAL])


def test_time_first_is_followed_by_the_batch():
    assert_allclose(only(*npz(states=SMOOTH)).trials, SMOOTH.transpose(1, 0, 2))
    assert_allclose(only(*npz(states=SIGNAL[:, :, None])).trials, [SIGNAL])


def test_a_single_row_needs_no_warning():
    found = reading(*npz(v=SIGNAL.T[:1]))
    assert (lengths(found.systems[0]), found.warnings) == ([200], [])


def test_packed_values_and_fill_values():
    with h5py.File(stream := io.BytesIO(), "w") as file:
        file["sst"] = np.array([4, -32767, 0, 6, 2], dtype=np.int16)
        file["sst"].attrs.update(scale_factor=0.5, add_offset=10.0, _FillValue=-32767)
    assert_allclose(only(stream.getvalue(), "sea.nc").trials[0][:, 0], [12, np.nan, 10, 13, 11])


@pytest.mark.filterwarnings("ignore::koopcore.ReadWarning")
def test_files_come_in_natural_order_and_labels_need_no_header(tmp_path):
    files = {"s10.csv": csv(), "s2.csv": csv(), "key.csv": "s10.csv,late\ns2.csv,early\n"}
    (folder := tmp_path / "runs").mkdir()
    with zipfile.ZipFile(tmp_path / "runs.zip", "w") as archive:
        for name, text in files.items():
            (folder / name).write_text(text)
            archive.writestr(name, text)
    for path in (folder, tmp_path / "runs.zip"):
        found = [(system.name, system.group) for system in koopcore.load(path)]
        assert found == [("s2", "early"), ("s10", "late")]


@pytest.mark.filterwarnings("error::koopcore.ReadWarning")
def test_acceleration_beside_rotation_in_a_table(tmp_path):
    for name, unit, scale in (("a", "rad/s", 1), ("b", "°/s", 180 / np.pi)):
        columns = ["x (m/s²)", "y (m/s²)", f"yaw ({unit})"]
        pd.DataFrame(X * [1, 1, scale], columns=columns).to_csv(
            tmp_path / f"{name}.csv", index=False
        )
    assert distance(*koopcore.load(tmp_path)) < 1e-9
    pd.DataFrame(X, columns=["Site (A)", "Site (B)", "Site (C)"]).to_csv(
        tmp_path / "c.csv", index=False
    )
    assert one(tmp_path / "c.csv").kinds is None


@pytest.mark.filterwarnings("error::koopcore.ReadWarning")
def test_a_rate_in_kilohertz_and_a_name_that_starts_with_a_percent_sign(tmp_path):
    frame = pd.DataFrame(X, columns=["% O2", "CO2", "flow"]).assign(sampling_rate_khz=2.5)
    frame.to_csv(tmp_path / "a.csv", index=False)
    system = one(tmp_path / "a.csv")
    assert (system.channels, system.rate) == (("% O2", "CO2", "flow"), 2500)


@pytest.mark.filterwarnings("error::koopcore.ReadWarning")
def test_any_name_is_printed_on_a_western_console(tmp_path, monkeypatch):
    for seed, name in enumerate(("被试", "b")):
        np.save(tmp_path / f"{name}.npy", coloured(seed, 300, 2))
    monkeypatch.setenv("PYTHONIOENCODING", "cp1252")
    command = [sys.executable, "-m", "koopui.cli", "compare", tmp_path, "--out", tmp_path / "被试"]
    assert b"\\u88ab" in subprocess.run(command, capture_output=True, check=True).stdout
