"""Whatever went wrong with a recording's rows or stamps, its frequency comes out, or a question."""

import h5py
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.integrate import solve_ivp
from scipy.io import savemat

import koopcore
from koopcore import DataError, ReadError

pytestmark = pytest.mark.filterwarnings("ignore::koopcore.io._load.ReadWarning")

ROWS = np.arange(1200)
TIMES = ROWS / 100
KEPT = np.random.default_rng(0).random(len(ROWS)) > 0.15


def tone(times, hertz, noise=0.05):
    waves = np.column_stack([np.sin(2 * np.pi * hertz * times + phase) for phase in (0, 1)])
    return waves + np.random.default_rng(1).normal(0, noise, waves.shape)


def frequency(system):
    return pytest.approx(abs(koopcore.spectrum(system, rank=2).frequencies[0]), rel=0.003)


@pytest.fixture
def load(tmp_path):
    def load(times, values, kind="csv", name="time", **corrections):
        path, frame = tmp_path / f"a.{kind}", pd.DataFrame(values, columns=["x", "y"])
        if times is not None:
            frame.insert(0, name, times)
        if kind == "npz":
            np.savez(path, data=values, time=times)
        elif kind == "mat":
            savemat(path, {"data": values, "time": times})
        elif kind == "h5":
            with h5py.File(path, "w") as file:
                file.update(data=values, time=times)
        else:
            write = {"csv": frame.to_csv, "xlsx": frame.to_excel, "parquet": frame.to_parquet}[kind]
            write(path, index=False, header=False) if name is None else write(path, index=False)
        [system] = koopcore.load(path, **corrections)
        return system

    return load


@pytest.mark.parametrize("kind", ["csv", "xlsx", "parquet", "npz", "mat", "h5"])
def test_dropped_and_repeated_rows_in_each_container(load, kind):
    rows = np.r_[ROWS[KEPT][:500], ROWS[KEPT][437:]]
    system = load(TIMES[rows], tone(TIMES, 35, 0)[rows], kind)
    assert system.rate == 100
    assert_allclose(system.trials[0], tone(TIMES, 35, 0)[rows[0] : rows[-1] + 1], atol=1e-4)


@pytest.mark.parametrize("kept", [KEPT, ROWS % 7 != 3, ROWS // 30 % 5 != 2])
@pytest.mark.parametrize("jitter", [0, 0.002])
def test_dropped_rows_leave_the_samples_and_the_frequency(load, kept, jitter):
    stamps = TIMES + np.random.default_rng(2).uniform(-jitter, jitter, len(ROWS))
    system = load(stamps[kept], tone(TIMES, 10)[kept], "parquet")
    assert (system.rate, 10) == (pytest.approx(100, 1e-3), frequency(system))
    assert np.isin(tone(TIMES, 10)[kept], np.vstack(system.trials)).all()


@pytest.mark.parametrize("empty", [~KEPT, ROWS % 10 == 5])
@pytest.mark.parametrize("line", [",", ""])
def test_empty_rows_keep_their_time(tmp_path, empty, line):
    lines = np.where(empty, line, [f"{x},{y}" for x, y in tone(TIMES, 13)])
    (tmp_path / "a.csv").write_text("\n".join(["x,y", *lines, ""]))
    assert frequency(*koopcore.load(tmp_path / "a.csv", rate=100)) == 13


def test_blank_lines_that_are_layout_add_no_samples(tmp_path):
    lines = [f"{x},{y}" + "\n" * (i % 10 == 9) for i, (x, y) in enumerate(tone(TIMES, 13))]
    (tmp_path / "a.csv").write_text("\n".join(["x,y", *lines, ""]))
    assert_allclose(koopcore.load(tmp_path / "a.csv")[0].trials[0], tone(TIMES, 13))


@pytest.mark.parametrize("lengths", [(300, 300), (50,) * 20, (70, 200, 130, 90, 310)])
def test_blank_lines_part_trials_only_where_the_signal_breaks(tmp_path, lengths):
    def saved(blocks, **corrections):
        text = "\n".join("".join(f"{x},{y}\n" for x, y in block) for block in blocks)
        (tmp_path / "a.csv").write_text("x,y\n" + text)
        return koopcore.load(tmp_path / "a.csv", **corrections)[0]

    whole, seams = tone(TIMES[: sum(lengths)], 13), np.cumsum(lengths[:-1])
    trials = [(-1) ** number * part for number, part in enumerate(np.split(whole, seams))]
    assert saved(trials).lengths == lengths
    assert_allclose(saved(trials).samples, np.vstack(trials))
    assert len(saved(trials, missing="fill").trials) == 1
    assert len(saved(np.split(whole, seams)).trials) == 1


@pytest.mark.parametrize("rates", [np.repeat([100, 70], 600), np.linspace(100, 45, 1200)])
@pytest.mark.parametrize("given", [{}, {"rate": 100}])
def test_a_logger_that_slows(load, rates, given):
    times = np.cumsum(1 / rates)
    assert frequency(load(times.round(3), tone(times, 5), **given)) == 5


@pytest.mark.parametrize("method", ["RK45", "LSODA"])
def test_a_solvers_own_steps_give_its_frequency_and_decay(load, method):
    matrix = np.array([[-0.5, -10 * np.pi], [10 * np.pi, -0.5]])
    run = solve_ivp(lambda _, y: matrix @ y, (0, 8), [1, 0], method, rtol=1e-7)
    system = load(run.t, run.y.T, "npz")
    assert frequency(system) == 5
    assert abs(koopcore.spectrum(system, rank=2).decay_rates) == pytest.approx(0.5, rel=0.01)


def test_an_unnamed_column_that_rises_unevenly_is_a_question(load):
    times = np.cumsum(1 / np.linspace(100, 25, 1200))
    with pytest.raises(ReadError, match="time_column") as asked:
        load(times, tone(times, 5), name=None)
    assert frequency(load(times, tone(times, 5), name=None, **asked.value.choices[0].keywords)) == 5


@pytest.mark.parametrize("size", [2, 8, 40])
@pytest.mark.parametrize("lost", [[], [3, 11, 20]])
def test_samples_stamped_as_they_arrive(load, size, lost):
    kept = ~np.isin(ROWS // size, lost)
    stamps = ROWS // size * size / 8 + ROWS % size * 0.01 / size
    system = load(stamps[kept], tone(ROWS / 8, 1.3)[kept])
    assert (system.rate, 1.3) == (8, frequency(system))


def test_bursts_that_are_recordings_of_their_own(load):
    def snatches(size, **corrections):
        times = ROWS // size * 1.0137 + ROWS % size / 1000
        return load(times, tone(times, 90), **corrections)

    assert (len(snatches(100).trials), 90) == (12, frequency(snatches(100)))
    with pytest.raises(ReadError, match="set stamps") as asked:
        snatches(10)
    rates = [snatches(10, **choice.keywords).rate for choice in asked.value.choices]
    assert rates == pytest.approx([10 / 1.0137, 1000], rel=1e-3)


def test_a_block_written_twice_without_stamps_counts_once_and_a_cycle_stays(load):
    values = tone(TIMES, 10)
    assert_array_equal(load(None, values[np.r_[:500, 437:1200]], "parquet").trials[0], values)
    assert len(load(None, np.tile(values[:100], (3, 1))).trials[0]) == 300


@pytest.mark.parametrize(("kind", "mark"), [("csv", -9999), ("npz", -999.9), ("parquet", 9.9e37)])
def test_a_sentinel_is_missing_and_can_be_filled_in(load, kind, mark):
    values = tone(TIMES, 10)
    values[[100, 500, 900], 0] = mark
    system = load(TIMES, values, kind)
    assert_array_equal(np.isnan(system.trials[0]), values == mark)
    with pytest.raises(DataError, match="missing set to fill"):
        koopcore.spectrum(system)
    mended = load(TIMES, values, kind, missing="fill")
    assert_allclose(mended.trials[0], tone(TIMES, 10, 0), atol=0.25)


def test_nines_among_their_like_are_measurements(load):
    values = np.column_stack([(999 * np.sin(ROWS)).round(), 9999 * (ROWS % 50 == 0)])
    assert_array_equal(load(TIMES, values).trials[0], values)


MINUTES = [f"{second // 60:02}:{second % 60:02}" for second in ROWS]


@pytest.mark.parametrize(
    ("kind", "stamps", "rate"),
    [
        ("csv", ROWS * 10, 100),
        ("xlsx", ROWS * 4, 250),
        ("npz", ROWS * 2.5, 400),
        ("csv", MINUTES, 1),
    ],
)
def test_a_doubtful_unit_is_a_question_unless_the_rate_is_known(load, kind, stamps, rate):
    values = tone(TIMES, 10)
    with pytest.raises(ReadError, match="time_unit") as asked:
        load(stamps, values, kind)
    assert load(stamps, values, kind, **asked.value.choices[0].keywords).rate == rate
    assert load(stamps, values, kind, rate=7).rate == 7


def test_a_header_or_the_turn_of_the_hour_settles_minutes_and_seconds(load):
    values = tone(TIMES, 10)
    assert load(MINUTES, values, name="Time (mm:ss)").rate == 1
    assert load(MINUTES, values, name="Time (hh:mm)").rate == pytest.approx(1 / 60)
    assert load([f"{s // 60 % 60}:{s % 60:02}" for s in ROWS * 5], values).rate == 0.2


def test_digits_around_a_comma_are_a_question(tmp_path):
    values = (20 + tone(TIMES, 3)[:, 0]).round(1)
    (tmp_path / "a.csv").write_text("".join(f"{value}\n".replace(".", ",") for value in values))
    with pytest.raises(ReadError, match="one number or two") as asked:
        koopcore.load(tmp_path / "a.csv")
    [system] = koopcore.load(tmp_path / "a.csv", **asked.value.choices[0].keywords)
    assert_array_equal(system.trials[0][:, 0], values)


@pytest.mark.parametrize("kind", ["csv", "npz"])
def test_rows_that_keep_only_their_stamp_are_filled_in(load, kind):
    assert frequency(load(TIMES, np.where(KEPT[:, None], tone(TIMES, 10), np.nan), kind)) == 10


def test_an_epoch_in_fractions_of_a_millisecond_is_not_read_in_seconds(load):
    with pytest.raises(ReadError, match="time_unit"):
        load(ROWS / 2 - 200, tone(TIMES, 10))
    assert load(ROWS / 44.1, tone(TIMES, 10)).rate == pytest.approx(44100)
