"""EDF, BDF and WAV files."""

import wave

import edfio
import numpy as np
import pytest
from lab_samples import NAMES, X, distance, one
from numpy.testing import assert_allclose, assert_array_equal
from recordings import edf
from scipy.io import wavfile

import koopcore
from koopcore import ReadError, ReadWarning
from koopcore.io import Source, read
from koopcore.io._formats import _edf

pytestmark = pytest.mark.filterwarnings("error::koopcore.ReadWarning")
COUNTS = np.random.default_rng(0).integers(-1000, 1000, size=(3, 5, 20))


@pytest.fixture
def load(tmp_path):
    def save_and_load(content, **corrections):
        (tmp_path / "run.edf").write_bytes(content)
        [system] = koopcore.load(tmp_path / "run.edf", **corrections)
        return system

    return save_and_load


@pytest.mark.parametrize("bdf", [False, True])
def test_physical_values_without_the_status_channel(load, bdf, monkeypatch):
    monkeypatch.setattr(_edf, "_BLOCK_BYTES", 400)
    system = load(edf(dict(zip(["Fz", "Cz", "Status"], COUNTS, strict=True)), seconds=0.5, bdf=bdf))
    assert (system.rate, system.channels) == (40, ("Fz", "Cz"))
    assert_allclose(system.trials[0], COUNTS[:2].reshape(2, -1).T / 10)


def test_annotations_are_no_signal(load):
    values = np.sin(np.arange(200))
    signals = [edfio.EdfSignal(values, 100, label="EEG")] * 2
    system = load(edfio.Edf(signals, annotations=[edfio.EdfAnnotation(1, 0, "go")]).to_bytes())
    assert system.channels == ("EEG", "EEG (2)")
    assert_allclose(system.trials[0][:, 1], values, atol=1e-4)
    with pytest.raises(ReadError, match="only annotations"):
        load(edfio.Edf([], annotations=[edfio.EdfAnnotation(1, 0, "go")]).to_bytes())


def test_mixed_rates(load):
    content = edf({"Temp": COUNTS[0, :, :2], "Resp": COUNTS[1, :, :2], "EEG": COUNTS[2]})
    with pytest.warns(ReadWarning, match=r"20 Hz were read, and not Temp \(2 Hz\), Resp"):
        assert load(content).channels == ("EEG",)
    assert load(content, variable="2 Hz").channels == ("Temp", "Resp")
    assert load(content, variable="resp").rate == 2
    with pytest.raises(ReadError, match="at one rate"):
        load(content, variable="Resp, EEG")


@pytest.mark.parametrize("bdf", [False, True])
def test_a_discontinuous_recording(load, bdf):
    assert len(load(edf({"a": COUNTS[0]}, starts=[0.5, 1.5, 2.5, 3.5, 4.5], bdf=bdf)).trials) == 1
    content = edf({"a": COUNTS[0]}, starts=[0, 1, 4, 5, 6], bdf=bdf)
    with pytest.warns(ReadWarning, match=r"gaps \(2 to 4 s\)"):
        assert [len(trial) for trial in load(content).trials] == [40, 60]
    assert [len(trial) for trial in load(content, missing="interpolate").trials] == [140]


def test_flawed_headers(load):
    with pytest.warns(ReadWarning, match="promises 5 records, but 4"):
        assert len(load(edf({"a": COUNTS[0]})[:-7]).trials[0]) == 80
    commas = edf({"a": COUNTS[0]}, scale=("-0,5", "0,5", "-1000", "1000"))
    assert_allclose(load(commas).trials[0].ravel(), COUNTS[0].ravel() / 2000)
    with pytest.warns(ReadWarning, match="no scale for a"):
        flat = load(edf({"a": COUNTS[0]}, scale=("0", "0", "0", "0")))
    assert_array_equal(flat.trials[0].ravel(), COUNTS[0].ravel())


@pytest.mark.parametrize("width", [1, 2, 3, 4])
def test_wav_gives_the_stored_integers(tmp_path, width):
    top = 2 ** (8 * width - 1)
    values = [-top, top - 1, 0, 1, -1, 77]
    stored = [(v + 128 * (width == 1)).to_bytes(width, "little", signed=width > 1) for v in values]
    with wave.open(str(tmp_path / "a.wav"), "wb") as file:
        file.setparams((2, width, 8000, 0, "NONE", ""))
        file.writeframes(b"".join(stored))
    [system] = koopcore.load(tmp_path / "a.wav")
    assert (system.rate, system.trials[0].tolist()) == (8000, np.reshape(values, (3, 2)).tolist())


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_wav_of_floats_and_cut_short(tmp_path, dtype):
    values = (COUNTS[0].ravel() / 7).astype(dtype)
    wavfile.write(tmp_path / "a.wav", 44_100, values)
    assert_array_equal(koopcore.load(tmp_path / "a.wav")[0].trials[0][:, 0], values)
    (tmp_path / "a.wav").write_bytes((tmp_path / "a.wav").read_bytes()[:-40])
    with pytest.warns(ReadWarning, match="may be cut short"):
        koopcore.load(tmp_path / "a.wav")


def edf_of(path, columns, labels, units, **more):
    signals = [
        edfio.EdfSignal(x, 100, label=label, physical_dimension=unit)
        for x, label, unit in zip(columns.T, labels, units, strict=True)
    ]
    edfio.Edf(signals, **more).write(path)
    return one(path)


def test_units_decide_nothing(tmp_path):
    plain = edf_of(tmp_path / "a.edf", X, NAMES, ["uV"] * 3)
    mixed = edf_of(tmp_path / "b.edf", X * [1, 1e-3, 1], NAMES, ["uV", "mV", "uV"])
    assert_allclose(mixed.samples, plain.samples, atol=2e-3)
    labels = ["EEG Fz", "EEG Cz", "ECG"]
    micro = edf_of(tmp_path / "c.edf", X, labels, ["uV"] * 3)
    milli = edf_of(tmp_path / "d.edf", X * [1, 1, 1e-3], labels, ["uV", "uV", "mV"])
    assert milli.units == ("uV", "uV", "mV")
    assert max(distance(plain, mixed), distance(micro, milli)) < 1e-4
    assert distance(micro, milli, channel_kinds="keep") > 0.01
    assert one(tmp_path / "d.edf", drop_channels="eeg").channels == ("ECG",)
    assert len(koopcore.load(tmp_path / "d.edf", split_channels="kind")) == 2
    assert koopcore.evidence.self_check(milli).passed


@pytest.mark.parametrize("mode", ["constant", "edge"])
def test_the_padding_of_the_last_record_is_left_out(tmp_path, mode):
    padded = np.pad(X[:940] + 100, ((0, 60), (0, 0)), mode)
    padded[0] = -50  # so that 0 falls between two counts
    system = edf_of(tmp_path / "a.edf", padded, NAMES, ["uV"] * 3)
    assert system.lengths == (940,)
    assert "60 steps pad" in " ".join(read(Source("a.edf", tmp_path / "a.edf"), {}).notes)


def test_annotations_and_a_status_channel_are_events(tmp_path):
    notes = [edfio.EdfAnnotation(2.25, None, "go"), edfio.EdfAnnotation(8, 1, "stop")]
    system = edf_of(tmp_path / "a.edf", X, NAMES, ["uV"] * 3, annotations=notes)
    assert system.events == ((2.25, "go"), (8, "stop"))
    status = np.full((5, 20), 0x100000)
    status[1, 5:9] += 3
    status[3, :2] += 200
    content = edf(
        {"Fz": X[:100, 0].reshape(5, 20), "Status": status}, starts=[0, 1, 4, 5, 6], bdf=True
    )
    [system] = read(Source("a.bdf", content), {}).systems
    assert (system.channels, system.starts) == (("Fz",), (0, 4))
    assert system.events == ((1.25, "3"), (5, "200"))
