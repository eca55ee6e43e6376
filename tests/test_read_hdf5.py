"""HDF5 and NWB files."""

import h5py
import numpy as np
import pytest
from lab_samples import X, one
from numpy.testing import assert_allclose, assert_array_equal
from recordings import DATA, add_series
from reference import coloured

import koopcore
from koopcore import DataError, ReadError, ReadWarning
from koopcore.io import Source, read

pytestmark = pytest.mark.filterwarnings("error::koopcore.ReadWarning")


@pytest.fixture
def path(tmp_path):
    return tmp_path / "run.h5"


def test_attributes_describe_a_dataset(path):
    with h5py.File(path, "w") as file:
        signal = file.create_dataset("rec/eeg", data=DATA[0].T.astype(">f4"), compression="gzip")
        signal.attrs.update(sampling_rate=128, channel_names=["a", "b", "é"])
        file.attrs.update(subject="s1", fs=1)
    [system] = koopcore.load(path)
    assert_array_equal(system.trials[0], DATA[0].astype(np.float32))
    assert (system.rate, system.channels, system.subject) == (128, ("a", "b", "é"), "s1")
    assert system.trials[0].dtype == np.float32


def test_groups_within_a_file(path):
    with h5py.File(path, "w") as file:
        for name, data in zip(["rest/s10", "rest/s2", "task/s1"], DATA, strict=False):
            file[f"study/{name}/data"] = data
        file["study/rest/s2/fs"] = 7
    with pytest.warns(ReadWarning, match="Each of the arrays"):
        found = [(s.name, s.group, s.rate) for s in koopcore.load(path)]
    assert found == [
        ("run rest/s2", "rest", 7),
        ("run rest/s10", "rest", None),
        ("run task/s1", "task", None),
    ]
    assert len(koopcore.load(path, variable="rest")) == 2
    assert read(Source("run.h5", path), {}).variables[0] == "study/rest/s2/data"


def test_a_compound_dataset_is_a_table(path):
    with h5py.File(path, "w") as file:
        file["log"] = np.rec.fromarrays([np.arange(60) / 4, *DATA[0].T], names="time,a,b,c")
    [system] = koopcore.load(path)
    assert (system.channels, system.rate) == (("a", "b", "c"), 4)


def test_a_frame_as_pandas_stores_it(path):
    with h5py.File(path, "w") as file:
        file["df/axis0"] = file["df/block0_items"] = [b"a", b"time", b"b"]
        file["df/axis1"] = np.arange(60)
        file["df/block0_values"] = np.column_stack(
            [DATA[0, :, 0], np.arange(60) / 8, DATA[0, :, 1]]
        )
    [system] = koopcore.load(path)
    assert (system.channels, system.rate) == (("a", "b"), 8)


@pytest.mark.parametrize("way", ["link", "soft link to a link", "storage", "virtual"])
def test_nothing_outside_the_file_is_read(path, tmp_path, way):
    other = str(tmp_path / "other.h5")
    with h5py.File(other, "w") as file:
        file["secret"] = DATA[0]
    with h5py.File(path, "w") as file:
        if way == "link":
            file["data"] = h5py.ExternalLink(other, "secret")
        elif way == "storage":
            file.create_dataset("data", (60, 3), "u1", external=[(other, 0, 180)])
        elif way == "virtual":
            layout = h5py.VirtualLayout((60, 3), "f8")
            layout[:] = h5py.VirtualSource(other, "secret", (60, 3))
            file.create_virtual_dataset("data", layout)
        else:
            file["door"] = h5py.ExternalLink(other, "/")
            file["data"] = h5py.SoftLink("/door/secret")
    for corrections in ({}, {"variable": "data"}):
        with pytest.raises(ReadError, match=r"other files are never read|no variable"):
            koopcore.load(path, **corrections)
    with h5py.File(path, "a") as file:
        file["own"] = DATA[1]
    with pytest.warns(ReadWarning, match="other files are never read"):
        assert_array_equal([system.trials[0] for system in koopcore.load(path)], DATA[1:2])


def test_cycles_end_and_links_add_no_copies(path):
    with h5py.File(path, "w") as file:
        file["a/v"] = DATA[0]
        file["a/up"], file["a/w"] = file["/"], file["a/v"]
        file["x1"], file["x2"], file["x3"] = (h5py.SoftLink(to) for to in ("x2", "x1", "a/v"))
    assert len(koopcore.load(path)) == 1


@pytest.mark.parametrize(("rows", "cause"), [(10**12, "claims an array"), (10**8, "would unpack")])
def test_a_huge_claim_is_refused(path, rows, cause):
    with h5py.File(path, "w") as file:
        file.create_dataset("data", (rows, 4), "f8", chunks=True)
    with pytest.raises(ReadError, match=cause):
        koopcore.load(path)


def test_nwb_conversion_electrodes_and_subject(path):
    counts = (100 * DATA[0]).astype(np.int16)
    with h5py.File(path, "w") as file:
        series = add_series(file, "acquisition/raw", counts, 3e4, conversion=1e-6, offset=0.5)
        series["channel_conversion"], series["electrodes"] = [1, 2, 4], [2, 0, 1]
        file["general/extracellular_ephys/electrodes/id"] = [7, 8, 9]
        file["general/extracellular_ephys/electrodes/location"] = ["CA1", "CA1", "V1"]
        file["general/subject/subject_id"] = "m4"
        add_series(file, "stimulus/presentation/light", DATA[1], 10)
        add_series(file, "acquisition/film", np.zeros((9, 4, 4)), 30, kind="ImageSeries")
    reading = read(Source("run.nwb", path), {})
    [system] = reading.systems
    assert_allclose(system.trials[0], counts * 1e-6 * [1, 2, 4] + 0.5, rtol=1e-12)
    assert (system.rate, system.subject) == (30_000, "m4")
    assert system.channels == ("V1 9", "CA1 7", "CA1 8")
    assert "Left out: acquisition/film, stimulus/presentation/light." in reading.notes
    assert koopcore.load(path, variable="light")[0].rate == 10


def test_nwb_time_stamps_shared_by_a_link(path):
    with h5py.File(path, "w") as file:
        add_series(file, "acquisition/eye", DATA[0], timestamps=np.r_[0:20, 30:70] / 25)
        link = h5py.SoftLink("/acquisition/eye/timestamps")
        add_series(file, "processing/behaviour/Position/xy", DATA[1].T, timestamps=link)
    with pytest.warns(ReadWarning, match="Each of eye, xy"):
        systems = koopcore.load(path, missing="split")
    assert [(s.name, s.rate, len(s.trials)) for s in systems] == [
        ("run eye", 25, 2),
        ("run xy", 25, 2),
    ]
    assert_array_equal(systems[1].trials[1], DATA[1, 20:])


def test_nwb_sweeps_are_trials(path):
    with h5py.File(path, "w") as file:
        for number in (10, 2):
            sweep = DATA[0, : 5 * number, 0]
            add_series(file, f"acquisition/s{number}", sweep, 5e4, kind="CurrentClampSeries")
    [system] = koopcore.load(path)
    assert [trial.shape for trial in system.trials] == [(10, 1), (50, 1)]
    with pytest.warns(ReadWarning, match="Each of s2, s10"):
        assert len(koopcore.load(path, first_axis="systems")) == 2


def nwb(path, **series):
    with h5py.File(path, "w") as file:
        file.attrs["nwb_version"] = "2.6.0"
        for name, (data, clock) in series.items():
            group = file.create_group(f"acquisition/{name}")
            group["data"] = data
            if np.ndim(clock):
                group["timestamps"] = clock
            else:
                group["starting_time"] = 10.0
                group["starting_time"].attrs["rate"] = clock
    return h5py.File(path, "a")


def test_nwb_events_are_events_and_a_linked_series_keeps_its_conversion(tmp_path):
    times = 10 + np.sort(np.random.default_rng(0).uniform(0, 10, 60))
    with nwb(
        path := tmp_path / "a.nwb",
        lfp=(h5py.SoftLink("/kept/lfp"), 100),
        licks=(np.ones(60), times),
    ) as file:
        file["kept/lfp"] = X
        file["kept/lfp"].attrs.update(conversion=1e-6, unit="volts")
    system = one(path)
    assert_allclose(system.samples, X * 1e-6)
    assert_allclose([onset for onset, _ in system.events], times - 10)
    assert (system.rate, system.units[0], system.events[0].label) == (100, "V", "licks")


def test_a_signal_is_not_slowed_to_one_of_another_kind_without_a_question(tmp_path):
    slow = np.sin(np.arange(4000) / 40)[:, None] + 0.01 * coloured(0, 4000, 1)
    with nwb(path := tmp_path / "a.nwb", lfp=(slow, 100), position=(X[:, :2], 25)) as file:
        file["acquisition/lfp/data"].attrs["unit"] = "volts"
        file["acquisition/position/data"].attrs["unit"] = "meters"
    with pytest.warns(ReadWarning, match="taken as a system"):
        systems = koopcore.load(path)
    with pytest.raises(DataError, match="lowest rate is 25 Hz") as asked:
        koopcore.compare(systems)
    assert asked.value.choices


def test_nwb_units_are_counted_in_bins(tmp_path):
    with nwb(path := tmp_path / "a.nwb") as file:
        file["units/spike_times"] = [0.005, 0.03, 0.031, 0.012]
        file["units/spike_times_index"], file["units/id"] = np.array([3, 4], np.uint8), [6, 9]
    assert_array_equal(one(path).samples.T, [[1, 0, 0, 2], [0, 1, 0, 0]])
    assert (one(path).channels, one(path, bin_width=0.02).rate) == (("unit 6", "unit 9"), 50)
