"""NumPy and safetensors files, and the rules for named arrays that all containers share."""

import io
import json
import os
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from reference import coloured
from safetensors.numpy import save_file

import koopcore
from koopcore import ReadError, ReadWarning
from koopui.paths import SAMPLES

DATA = np.array([coloured(seed, 60) for seed in range(4)])
pytestmark = pytest.mark.filterwarnings("error::koopcore.ReadWarning")


@pytest.fixture
def load(tmp_path):
    def save_and_load(array=None, corrections=None, **arrays):
        path = tmp_path / ("run.npz" if arrays else "run.npy")
        np.savez_compressed(path, **arrays) if arrays else np.save(path, array)
        return koopcore.load(path, **corrections or {})

    return save_and_load


@pytest.mark.parametrize("dtype", ["<f8", ">f4", "<i2", "<f2"])
@pytest.mark.parametrize("order", "CF")
def test_npy(load, dtype, order):
    array = np.array(DATA[0] * 10, dtype, order=order)
    [system] = load(array)
    assert_array_equal(system.trials[0], array)
    assert (system.name, system.rate) == ("run", None)


def test_the_first_axis_of_a_3d_npy_counts_trials_unless_corrected(load):
    [system] = load(DATA)
    assert_array_equal(system.trials, DATA)
    assert len(load(DATA, {"first_axis": "systems"})) == 4
    assert [len(system.trials) for system in load(np.array([DATA, DATA]))] == [4, 4]


def test_a_structured_array_names_its_channels(load):
    [system] = load(np.rec.fromarrays([np.arange(60) / 4, *DATA[0].T], names="time,a,b,c"))
    assert (system.channels, system.rate) == (("a", "b", "c"), 4)
    assert_array_equal(system.trials[0], DATA[0])


def test_a_labelled_set(load):
    systems = load(X=DATA, y=[1, 1, 2, 2], subject=[b"a", b"b"] * 2, fs=50.0, channels=list("uvw"))
    assert_array_equal([system.trials[0] for system in systems], DATA)
    assert [system.group for system in systems] == ["1", "1", "2", "2"]
    assert [system.subject for system in systems] == ["a", "b", "a", "b"]
    assert {(system.rate, system.channels) for system in systems} == {(50, ("u", "v", "w"))}
    assert len({system.name for system in systems}) == 4


def test_other_archive_layouts(load):
    assert len(load(X=DATA)) == 4
    assert [s.trials[0].shape for s in load(X=DATA[:, :, 0], y=list("aabb"))] == [(60, 1)] * 4
    with pytest.warns(ReadWarning, match="group array was ignored"):
        assert len(load(data=coloured(0, 500, 32), labels=np.arange(500) // 100)) == 1
    assert load(t=np.arange(60) / 20, y=DATA[0].T)[0].rate == 20
    [system] = load(signal=DATA[0], t=np.arange(60) / 20)
    assert (system.rate, system.trials[0].shape) == (20, (60, 3))
    with pytest.warns(ReadWarning, match="Each of the arrays"):
        assert [system.name for system in load(a=DATA[0], b=DATA[1])] == ["run a", "run b"]
    with pytest.warns(ReadWarning, match="group array was ignored"):
        assert load(X=DATA, y=[1, 2, 3])[0].group is None


def test_lengths_of_other_arrays_settle_the_axes(load):
    stored = DATA.transpose(1, 2, 0)
    [system] = load(data=stored, time_ms=np.arange(60) * 4.0, ch_names=list("uvw"))
    assert_array_equal(system.trials, DATA)
    assert (system.rate, system.channels) == (250, ("u", "v", "w"))
    [system] = load(data=DATA[0].T, labels=["Fz", "Cz", "Pz"])
    assert (system.channels, system.group) == (("Fz", "Cz", "Pz"), None)


@pytest.mark.parametrize(
    ("order", "trial_axis", "time_axis"),
    [
        ((0, 2, 1), "first", "columns"),
        ((1, 0, 2), "middle", "rows"),
        ((2, 0, 1), "middle", "columns"),
        ((1, 2, 0), "last", "rows"),
        ((2, 1, 0), "last", "columns"),
    ],
)
def test_any_order_of_axes_can_be_stated(load, order, trial_axis, time_axis):
    [system] = load(DATA.transpose(order), {"trial_axis": trial_axis, "time_axis": time_axis})
    assert_array_equal(system.trials, DATA)


def test_variables_and_their_own_rates(load):
    arrays = {"lfp": DATA[0], "lfp_fs": 1000, "speed": DATA[1, :30, 0], "fs_speed": 50}
    with pytest.raises(ReadError, match="Set variable") as asked:
        load(**arrays)
    rates = [load(corrections=own.keywords, **arrays)[0].rate for own in asked.value.choices]
    assert rates == [1000, 50]
    [system] = load(corrections={"variable": "Speed"}, **arrays)
    assert (system.rate, system.trials[0].shape) == (50, (30, 1))
    assert len(load(corrections={"variable": "lfp, speed"}, **arrays)) == 2
    with pytest.raises(ReadError, match=r'no variable "emg".*lfp, speed'):
        load(corrections={"variable": "emg"}, **arrays)
    systems = load(X_train=DATA[:3], y_train=[1, 1, 2], X_test=DATA[2:], y_test=[3, 4])
    assert [system.group for system in systems] == ["1", "1", "2", "3", "4"]


def test_a_wider_array_is_not_for_that_the_signal(load):
    with pytest.raises(ReadError, match="accel, and lfp") as asked:
        load(lfp=coloured(0, 500, 1)[:, 0], accel=coloured(1, 500, 64))
    assert [own.keywords for own in asked.value.choices] == [
        {"variable": "accel"},
        {"variable": "lfp"},
    ]
    others = {"trigger": np.arange(60) % 20 == 0, "coupling": np.eye(20), "onsets": np.arange(20)}
    assert_array_equal(load(lfp=DATA[0], **others)[0].trials, DATA[:1])


def test_vectors_are_channels_and_numbered_trials_are_trials(load):
    x, y, z = DATA[0].T
    with pytest.warns(ReadWarning, match="x, y, z were taken as the channels"):
        [system] = load(t=np.arange(60) / 8, x=x, y=y, z=z)
    assert (system.channels, system.rate) == (("x", "y", "z"), 8)
    assert_array_equal(system.trials[0], DATA[0])
    assert len(load(corrections={"first_axis": "systems"}, x=x, y=y, z=z)) == 3
    [system] = load(trial1=DATA[0], trial2=DATA[1, :40])
    assert [len(trial) for trial in system.trials] == [60, 40]


def test_a_time_column_in_a_matrix_is_no_signal(load):
    table = np.column_stack([np.arange(60) / 40, DATA[0]])
    with pytest.warns(ReadWarning, match="Column 1 rises evenly"):
        [system] = load(table)
    assert system.rate == 40
    assert_array_equal(system.trials[0], DATA[0])
    assert_array_equal(load(table, {"time_column": "none"})[0].trials[0], table)


def test_gaps_in_a_time_array(load):
    times = np.r_[0:25, 35:70] / 10
    with pytest.warns(ReadWarning, match="gap"):
        assert load(data=DATA[0], t=times)[0].rate == 10
    [system] = load(corrections={"missing": "split"}, data=DATA[0], t=times, fs=10)
    assert [len(trial) for trial in system.trials] == [25, 35]


def test_doubtful_rates(load):
    with pytest.warns(ReadWarning, match="fs was ignored"):
        assert load(data=DATA[0], fs=0)[0].rate is None
    assert load(data=DATA[0], dt=0.004)[0].rate == 250
    with pytest.raises(ReadError, match="time_unit") as asked:
        load(data=DATA[0], dt=4)
    answers = [load(None, own.keywords, data=DATA[0], dt=4) for own in asked.value.choices]
    assert [system.rate for [system] in answers] == [250, 0.25]
    assert [load(data=DATA[0], TR=step)[0].rate for step in (2, 2000)] == [0.5, 0.5]
    assert [system.rate for system in load(X=DATA, t=np.arange(60) / 5)] == [5] * 4
    assert [system.rate for system in load(X=DATA, fs=[1, 2, 3, 4])] == [1, 2, 3, 4]


def test_hidden_states_lose_their_padding_and_keep_their_layers_in_order(tmp_path):
    states = np.random.default_rng(0).normal(size=(11, 3, 7, 64)).astype(np.float16)
    mask = np.array([[1] * 7, [0, 0, 1, 1, 1, 1, 1], [1, 1, 1, 1, 0, 0, 0]])
    tensors = {f"layers.{number}": layer for number, layer in enumerate(states)}
    save_file({**tensors, "attention_mask": mask, "input_ids": mask}, tmp_path / "a.safetensors")
    systems = koopcore.load(tmp_path / "a.safetensors")
    assert [system.name for system in systems] == [f"a layers.{number}" for number in range(11)]
    for system, layer in zip(systems, states, strict=True):
        for trial, kept in zip(system.trials, (layer[0], layer[1, 2:], layer[2, :4]), strict=True):
            assert_array_equal(trial, kept)
    systems = koopcore.load(tmp_path / "a.safetensors", variable="layers.1", first_axis="systems")
    assert [system.trials[0].shape for system in systems] == [(7, 64), (5, 64), (4, 64)]


def test_a_mask_is_padding_only_at_the_ends(load):
    real = np.arange(60) < np.array([[60], [50], [40], [55]])
    for mask in (real, ~real):
        assert [len(t) for t in load(data=DATA, mask=mask)[0].trials] == [60, 50, 40, 55]
    with pytest.warns(ReadWarning, match="mask was ignored"):
        assert_array_equal(load(data=DATA, mask=real & (np.arange(60) != 9))[0].trials, DATA)


def test_bfloat16_and_metadata(tmp_path):
    # 1, −2, 3.140625 and 2⁻¹²⁶ in bfloat16
    content = bytes.fromhex("803f 00c0 4940 8000")
    about = {"dtype": "BF16", "shape": [1, 2, 2], "data_offsets": [0, 8]}
    header = json.dumps({"__metadata__": {"fs": "2 kHz", "label": "a"}, "hidden_states": about})
    (tmp_path / "a.bin").write_bytes(len(header).to_bytes(8, "little") + header.encode() + content)
    [system] = koopcore.load(tmp_path / "a.bin")
    assert_allclose(system.trials[0], [[1, -2], [3.140625, 2.0**-126]], rtol=0)
    assert (system.rate, system.group) == (2000, "a")


def test_weights_are_not_hidden_states(tmp_path):
    save_file({"h.0.weight": DATA[0], "h.0.bias": DATA[0, 0]}, tmp_path / "model.safetensors")
    with pytest.raises(ReadError, match="model's weights"):
        koopcore.load(tmp_path / "model.safetensors")


class Tripwire:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return os.mkdir, (str(self.path),)


def test_nothing_is_unpickled(load, tmp_path):
    objects = np.array([Tripwire(tmp_path / "ran")] * 4)
    for arguments in ({"array": objects}, {"X": objects, "fs": 1}):
        with pytest.raises(ReadError, match="pickled"):
            load(**arguments)
    with pytest.warns(ReadWarning, match="Not loaded: y: pickled"):
        assert len(load(X=DATA, y=objects)) == 4
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize("name", ["run.npy", "run.npz"])
def test_damaged_files(tmp_path, name):
    buffer = io.BytesIO()
    np.save(buffer, DATA) if name == "run.npy" else np.savez_compressed(buffer, X=DATA)
    whole = buffer.getvalue()
    for content in (b"", b"text", whole[:50], whole[:-900], whole[:20] + bytes(90) + whole[110:]):
        (tmp_path / name).write_bytes(content)
        with pytest.raises(ReadError, match=rf"^{name}: .*(damaged|cut short)"):
            koopcore.load(tmp_path / name)


def test_an_archive_too_large_to_unpack_is_refused(tmp_path, monkeypatch):
    monkeypatch.setenv("KOOPSCOPE_MEMORY_MB", "5")
    np.savez_compressed(tmp_path / "big.npz", X=np.zeros((125_000, 10)))
    with pytest.raises(ReadError, match="needs about 20 MB"):
        koopcore.load(tmp_path / "big.npz")


def test_the_bundled_samples():
    watch = koopcore.load(SAMPLES / "watch_exercises.npz")
    assert {(system.trials[0].shape, system.rate) for system in watch} == {((900, 6), 50)}
    assert (len(watch), len({s.group for s in watch}), len({s.subject for s in watch})) == (
        140,
        7,
        10,
    )
    for system in koopcore.load(str(SAMPLES / "csv")):
        hertz = {"slow": 3, "fast": 5}[Path(system.name).name[:4]]
        assert koopcore.spectrum(system).frequencies[0] == pytest.approx(hertz, abs=0.3)
