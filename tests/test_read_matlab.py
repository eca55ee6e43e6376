"""MATLAB files of each version, with FieldTrip's and EEGLAB's structs."""

import h5py
import numpy as np
import pytest
from lab_samples import one
from numpy.testing import assert_array_equal
from recordings import DATA, cell, save_v73
from scipy.io import savemat
from scipy.sparse import csc_array

import koopcore
from koopcore import ReadError

pytestmark = pytest.mark.filterwarnings("error::koopcore.ReadWarning")
TIMES = np.arange(60) / 200
NAMES = ("Fz", "Cz", "被试")


def as_scipy_wants(value):
    if isinstance(value, list):
        fields = [(name, object) for name in value[0]]
        structs = np.empty(len(value), fields)
        for index, item in enumerate(value):
            structs[index] = tuple(item.values())
        return structs
    return {k: as_scipy_wants(v) for k, v in value.items()} if isinstance(value, dict) else value


@pytest.fixture(params=["6", "7", "7.3"])
def load(request, tmp_path):
    def save_and_load(corrections=None, name="run.mat", **variables):
        if request.param == "7.3":
            save_v73(tmp_path / name, variables)
        else:
            with (tmp_path / name).open("wb") as file:
                savemat(file, as_scipy_wants(variables), do_compression=request.param == "7")
        return koopcore.load(tmp_path / name, **corrections or {})

    return save_and_load


def test_a_matrix_keeps_the_shape_it_had_in_matlab(load):
    [system] = load(emg=DATA[0], Fs=250, note="left arm", gains=np.ones(3))
    assert_array_equal(system.trials[0], DATA[0])
    assert (system.name, system.rate) == ("run", 250)
    assert load({"time_axis": "columns"}, emg=DATA[0])[0].trials[0].shape == (3, 60)
    assert load(row=DATA[0, :, 0])[0].trials[0].shape == (60, 1)
    assert_array_equal(load(emg=DATA[0].T)[0].trials[0], DATA[0])


@pytest.mark.parametrize("order", [(2, 1, 0), (1, 2, 0), (0, 2, 1)])
def test_three_axes_in_the_customary_orders(load, order):
    assert_array_equal(load(epochs=DATA.transpose(order))[0].trials, DATA)
    systems = load(epochs=DATA.transpose(order), y=np.array([1, 1, 2, 2]), t=TIMES)
    assert_array_equal([system.trials[0] for system in systems], DATA)


def test_cells(load):
    [system] = load(runs=cell(DATA[0].T, DATA[1, :40].T), info={"srate": 9})
    assert ([trial.shape for trial in system.trials], system.rate) == ([(60, 3), (40, 3)], 9)
    systems = load(runs=cell(*DATA), labels=cell("a", "a", "b", "b"))
    assert [system.group for system in systems] == ["a", "a", "b", "b"]
    assert len(load(runs=cell(DATA[0], DATA[1, :, :2]))) == 2


def test_struct_arrays(load):
    cells = [{"lfp": data, "fs": 10 + i, "condition": "ab"[i % 2]} for i, data in enumerate(DATA)]
    systems = load(sessions=cells)
    assert [(s.name, s.rate, s.group) for s in systems[:2]] == [
        ("run 1", 10, "a"),
        ("run 2", 11, "b"),
    ]
    assert_array_equal([system.trials[0] for system in systems], DATA)
    trials = [{"lfp": DATA[0, :n], "eye": DATA[1, :n, 0], "t": TIMES[:n]} for n in (60, 40)]
    [system] = load({"variable": "trials.*.lfp"}, trials=trials)
    assert ([trial.shape for trial in system.trials], system.rate) == ([(60, 3), (40, 3)], 200)
    with pytest.raises(ReadError, match="differ in rate"):
        load({"first_axis": "trials"}, sessions=cells)


def test_fieldtrip(load):
    apparatus = {"label": cell(*NAMES), "grad": {"tra": np.ones((99, 99))}, "cfg": {"trl": DATA[0]}}
    short = DATA[:, :3]  # as many steps as channels
    raw = {"trial": cell(*short.transpose(0, 2, 1)), "time": cell(*[TIMES[:3]] * 4), "fsample": 200}
    [system] = load(data=raw | apparatus | {"trialinfo": np.ones((4, 1))})
    assert_array_equal(system.trials, short)
    assert (system.rate, system.channels) == (200, NAMES)
    timelock = {"avg": DATA[0].T, "var": DATA[1].T, "time": TIMES, "dimord": "chan_time"}
    [system] = load(erp=timelock | apparatus)
    assert_array_equal(system.trials, DATA[:1])
    assert system.rate == 200
    [system] = load(erp=timelock | apparatus | {"trial": DATA.transpose(0, 2, 1)})
    assert_array_equal(system.trials, DATA)


def test_eeglab(load, tmp_path):
    stored = DATA.astype(np.float32)
    eeg = {"nbchan": 3, "pnts": 60, "trials": 4, "srate": 200, "times": 1000 * TIMES}
    eeg["chanlocs"] = [{"labels": name, "X": 1.0} for name in NAMES]
    [system] = load(name="a.set", EEG=eeg | {"data": stored.T})
    assert_array_equal(system.trials, stored)
    assert (system.rate, system.channels) == (200, NAMES)
    stored.tofile(tmp_path / "elsewhere.fdt")
    with pytest.raises(ReadError, match=r"b\.fdt, which is missing"):
        load(name="b.set", **eeg, data=str(tmp_path / "elsewhere.fdt"))
    stored.tofile(tmp_path / "b.fdt")
    assert_array_equal(load(name="b.set", **eeg, data="old name.fdt")[0].trials, stored)


def test_version_4_and_sparse_matrices(tmp_path):
    savemat(tmp_path / "a.mat", {"v": DATA[0], "fs": 5}, format="4")
    savemat(tmp_path / "b.mat", {"spikes": csc_array(DATA[0] * (DATA[0] > 0))})
    old, sparse = koopcore.load(tmp_path)
    assert_array_equal(old.trials[0], DATA[0])
    assert_array_equal(sparse.trials[0], np.maximum(DATA[0], 0))
    assert old.rate == 5


def test_objects_and_cycles_in_version_73(tmp_path):
    save_v73(tmp_path / "a.mat", {"T": np.arange(6), "loop": cell(1, 2)})
    with h5py.File(tmp_path / "a.mat", "a") as file:
        file["T"].attrs.update(MATLAB_class=np.bytes_("table"), MATLAB_object_decode=3)
        file["loop"][0, 0] = file["loop"].ref
    with pytest.raises(ReadError, match=r"T: only MATLAB can open tables.*table2array"):
        koopcore.load(tmp_path / "a.mat")


@pytest.mark.parametrize("stated", [{}, {"fs": 32_000}])
def test_blocks_beside_time_stamps_are_one_channel(tmp_path, stated):
    signal = np.cumsum(np.random.default_rng(0).normal(size=512 * 40))
    signal = np.diff(signal, prepend=0) if stated else signal
    stamps = {"timestamps_us": 5e6 + 16_000 * np.arange(40)}
    savemat(tmp_path / "a.mat", {"Samples": signal.reshape(40, 512).T} | stamps | stated)
    system = one(tmp_path / "a.mat")
    assert_array_equal(system.samples[:, 0], signal)
    assert system.rate == pytest.approx(32_000)


def test_blocks_that_could_be_channels_are_a_question(tmp_path):
    noise = np.random.default_rng(0).normal(size=(512, 40))
    savemat(tmp_path / "a.mat", {"Samples": noise, "time_s": 0.016 * np.arange(40)})
    with pytest.raises(ReadError) as asked:
        koopcore.load(tmp_path / "a.mat")
    shapes = [one(tmp_path / "a.mat", **c.keywords).samples.shape for c in asked.value.choices]
    assert shapes == [(512 * 40, 1), (40, 512)]
