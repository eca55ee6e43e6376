"""A damaged file of any kind is named, and stops nothing else."""

import os
import sys
import zipfile
import zlib
from functools import partial

import h5py
import numpy as np
import pytest
from recordings import DATA, add_series, cell, edf, save_v73
from safetensors.numpy import save_file
from scipy.io import savemat, wavfile

from koopcore import ReadError
from koopcore.io import Source, _apart, read
from koopcore.io._sources import expand


def write_one_of_each(path):
    np.save(path / "a.npy", DATA[0])
    np.savez_compressed(path / "a.npz", X=DATA, y=[1, 1, 2, 2], fs=5)
    save_file({"hidden_states": DATA, "attention_mask": np.ones((4, 60))}, path / "a.safetensors")
    struct = {"trial": cell(DATA[0].T, DATA[1].T), "label": cell("a", "b", "c"), "fsample": 5}
    savemat(path / "v5.mat", {"data": struct})
    savemat(path / "v7.mat", {"data": struct}, do_compression=True)
    save_v73(path / "v73.mat", {"data": struct})
    with h5py.File(path / "a.h5", "w") as file:
        file.create_dataset("g/v", data=DATA[0], compression="gzip").attrs["label"] = "x"
    with h5py.File(path / "a.nwb", "w") as file:
        add_series(file, "acquisition/v", DATA[0], 10)
    signals = {"a": (100 * DATA[0].T).astype(int)}
    (path / "a.edf").write_bytes(edf(signals, starts=[0, 1, 5]))
    (path / "a.bdf").write_bytes(edf(signals, bdf=True))
    wavfile.write(path / "a.wav", 8000, (100 * DATA[0]).astype(np.int16))
    with zipfile.ZipFile(path / "a.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.write(path / "a.npy", "g/a.npy")


def damaged(whole, seed):
    rng = np.random.default_rng(seed)
    if seed % 4 == 0:
        return whole[: rng.integers(len(whole))]
    content = np.frombuffer(whole, np.uint8).copy()
    reach = len(whole) if seed % 2 else min(len(whole), 800)
    content[rng.integers(reach, size=3)] = rng.integers(256, size=3)
    return content.tobytes()


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    write_one_of_each(path := tmp_path_factory.mktemp("whole"))
    return path


@pytest.mark.parametrize(
    "name",
    [f"a.{end}" for end in ("npy", "npz", "safetensors", "h5", "nwb", "edf", "bdf", "wav", "zip")]
    + ["v5.mat", "v7.mat", "v73.mat"],
)
def test_any_damage_gives_systems_or_a_named_error(files, name, monkeypatch):
    monkeypatch.setattr(_apart, "SECONDS", 1)
    whole = (files / name).read_bytes()
    contents = [b"", *(damaged(whole, seed) for seed in range(16)), whole]
    readings = [read(s, {}) for content in contents for s in expand(Source(name, content))]
    for reading in readings:
        assert bool(reading.systems) != bool(reading.error)
        assert reading.systems or reading.error.startswith(f"{reading.name}: ")
    assert readings[0].error
    assert readings[-1].systems


@pytest.mark.parametrize(
    ("work", "cause"),
    [
        (partial(os._exit, 11), "crashed"),
        (partial(sum, range(10**18)), "did not finish"),
    ],
)
def test_a_parser_that_dies_or_hangs_takes_nothing_with_it(work, cause, monkeypatch):
    monkeypatch.setattr(_apart, "SECONDS", 0.2)
    with pytest.raises(ReadError, match=cause):
        _apart.run_apart(work, 0)
    assert _apart.run_apart(os.getpid, 0) != os.getpid()


def test_a_matlab_variable_that_claims_too_much_is_refused(files):
    claim = zlib.compress(np.array([14, 4 * 10**9], "<u4").tobytes() + bytes(99))
    tag = np.array([15, len(claim)], "<u4").tobytes()
    content = (files / "v7.mat").read_bytes()[:128] + tag + claim
    assert "would unpack to 4.0 GB" in read(Source("a.mat", content), {}).error


@pytest.mark.skipif(sys.platform != "linux", reason="Elsewhere only the watch on memory applies")
def test_a_cell_that_claims_too_much_is_refused(files):
    shape, claim = (np.array([5, 8, 1, count], "<u4").tobytes() for count in (2, 2 * 10**8))
    content = (files / "v5.mat").read_bytes().replace(shape, claim, 1)
    assert "does not fit in memory" in read(Source("a.mat", content), {}).error


def test_a_file_past_the_limit_is_refused(files, monkeypatch):
    monkeypatch.setattr("koopcore.io._limits.FILE_BYTES", 100)
    assert "the limit is" in read(Source("a.npy", files / "a.npy"), {}).error


@pytest.mark.parametrize(
    ("content", "what"),
    [
        (b"SQLite format 3\0" + bytes(99), "SQLite"),
        (b"######## Neuralynx Data File Header\r\n-Rate 32000\r\n" + bytes(99), "Neuralynx"),
        (b"SR_RESEARCH_1000FILE\n" + bytes(99), "edf2asc"),
        (np.arange(999, dtype=np.int16).tobytes(), "binary data"),
    ],
)
@pytest.mark.filterwarnings("error::koopcore.ReadWarning")
def test_other_files_are_called_what_they_seem_to_be(content, what):
    assert what in read(Source("a.bin", content), {}).error
