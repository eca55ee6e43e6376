"""Instruments' formats, as their own libraries write them, and the files that come in sets."""

import gzip
import json
import struct
import subprocess
import sys
import zipfile

import ezc3d
import mne
import nibabel
import nptdms
import numpy as np
import pybv
import pytest
import wfdb
from lab_samples import NAMES, X, distance, one
from numpy.testing import assert_allclose, assert_array_equal
from pyabf.abfWriter import writeABF1
from reference import coloured

import koopcore
from koopcore import ReadError, System
from koopcore.io import Source, expand_all, read

pytestmark = pytest.mark.filterwarnings("error::koopcore.ReadWarning")


def uploaded(*paths):
    """As the dashboard gets them: bytes, with nothing beside them."""
    return [read(own, {}) for own in expand_all(Source(p.name, p.read_bytes()) for p in paths)]


def brainvision(folder, name="run", **more):
    events = [{"onset": 250, "description": 7}, {"onset": 600, "description": 12}]
    arguments = {"data": X.T * 1e-6, "sfreq": 100, "ch_names": NAMES, "events": events} | more
    pybv.write_brainvision(fname_base=name, folder_out=folder, **arguments)
    return [folder / f"{name}.{suffix}" for suffix in ("vhdr", "vmrk", "eeg")]


def test_brainvision_from_a_path_a_folder_a_zip_and_an_upload(tmp_path):
    files = brainvision(tmp_path / "set")
    with zipfile.ZipFile(tmp_path / "set.zip", "w") as archive:
        for file in files:
            archive.write(file, file.name)
    [upload] = uploaded(*files)
    for system in (*map(one, (files[0], files[0].parent, tmp_path / "set.zip")), *upload.systems):
        assert_allclose(system.samples, X, atol=1e-4)
        assert (system.rate, list(system.channels), system.units) == (100, NAMES, ("uV",) * 3)
        assert system.events == ((2.5, "S  7"), (6.0, "S 12"))


def test_a_missing_partner_is_named_and_no_part_is_read_as_data(tmp_path):
    header, markers, samples = brainvision(tmp_path)
    assert "needs run.eeg" in uploaded(header, markers)[0].error
    assert "needs run.vmrk" in uploaded(header, samples)[0].error
    for part in (markers, samples):
        with pytest.raises(ReadError, match=r"together with its \.vhdr"):
            koopcore.load(part)
    assert "markers" in read(Source("marks.txt", markers.read_bytes()), {}).error


def test_a_renamed_set_reads_and_its_header_leads_nowhere_else(tmp_path):
    renamed = [file.rename(file.with_stem("new")) for file in brainvision(tmp_path / "a")]
    assert_allclose(one(renamed[0]).samples, X, atol=1e-4)
    elsewhere = brainvision(tmp_path / "b", "private")[2]
    text = renamed[0].read_text("utf-8").replace("DataFile=run.eeg", f"DataFile={elsewhere}")
    renamed[0].write_text(text, "utf-8")
    assert "needs private.eeg" in uploaded(*renamed[:2])[0].error


def test_a_new_segment_starts_a_trial_and_an_offset_is_no_mode(tmp_path):
    shifted = X + 300 * (np.arange(1000) >= 400)[:, None]
    header, markers, _ = brainvision(tmp_path, data=shifted.T * 1e-6)
    markers.write_text(markers.read_text("utf-8") + "Mk9=New Segment,,401,1,0\n", "utf-8")
    system = one(header)
    assert (system.lengths, system.starts, len(system.events)) == ((400, 600), (0, 4), 2)
    assert distance(system, System([X[:400], X[400:]], 100), baselines="remove") < 1e-4
    assert distance(system, System([X[:400], X[400:]], 100)) < 0.01


def raw():
    trigger = np.zeros(1000)
    trigger[100:110], trigger[500:520] = 1, 4
    info = mne.create_info([*NAMES, "STI 014"], 100, ["eeg", "eeg", "ecg", "stim"])
    return mne.io.RawArray(np.c_[X * 1e-6, trigger].T, info, first_samp=300, verbose="error")


def test_fif_raw_and_epochs(tmp_path):
    recording = raw()
    recording.info["bads"] = ["Cz"]
    recording.set_annotations(mne.Annotations([2.0], [0], ["blink"]))
    recording.save(tmp_path / "a_raw.fif", verbose="error")
    system = one(tmp_path / "a_raw.fif")
    assert_allclose(system.samples, X[:, [0, 2]] * 1e-6, rtol=1e-6)
    assert (system.kinds, system.units) == (("EEG", "ECG"), ("V", "V"))
    assert system.events == ((1, "1"), (2, "blink"), (5, "4"))
    events, names = np.array([[400, 0, 1], [800, 0, 4]]), {"left": 1, "right": 4}
    epochs = mne.Epochs(raw(), events, names, -0.2, 0.79, baseline=None, verbose="error")
    epochs.save(tmp_path / "a-epo.fif", verbose="error")
    system = one(tmp_path / "a-epo.fif")
    assert_allclose(system.trials[1], X[480:580] * 1e-6, rtol=1e-6)
    assert (system.conditions, system.starts) == (("left", "right"), (-0.2, -0.2))


def test_eeglab_agrees_with_mne_and_splits_at_a_boundary(tmp_path):
    recording = mne.io.RawArray(X.T * 1e-6, mne.create_info(NAMES, 100, "eeg"), verbose="error")
    recording.set_annotations(mne.Annotations([2, 3.995], 0, ["go", "boundary"]))
    recording.export(tmp_path / "a.set", verbose="error")
    system, other = (
        one(tmp_path / "a.set"),
        mne.io.read_raw_eeglab(tmp_path / "a.set", verbose="error"),
    )
    assert_allclose(system.samples, other.get_data().T * 1e6, atol=1e-4)
    assert_allclose([onset for onset, _ in system.events], other.annotations.onset)
    assert system.lengths == (400, 600)


def test_eyelink_blocks_are_trials(tmp_path):
    lines = ["** CONVERTED FROM a.edf", "** DATE: Wed Aug 20 07:00:45 2014", "**", ""]
    for start in (1000, 3000):
        lines += [f"START\t{start} \tLEFT\tSAMPLES\tEVENTS", "PRESCALER\t1", "PUPIL\tAREA"]
        lines += [
            f"{kind}\tGAZE\tLEFT\tRATE\t 500.00\tTRACKING\tCR\tFILTER\t2"
            for kind in ("EVENTS", "SAMPLES")
        ]
        lines += [
            f"{start + 2 * i}\t{500 + i:.1f}\t{400 - i:.1f}\t{900 + i:.1f}\t..." for i in range(100)
        ]
        lines += [f"EFIX L   {start + 10}\t{start + 90}\t82\t510.0\t390.0\t905"]
        lines += [f"END\t{start + 199} \tSAMPLES\tEVENTS\tRES\t35.00\t35.00"]
    (tmp_path / "a.asc.gz").write_bytes(gzip.compress("\r\n".join([*lines, ""]).encode()))
    system = one(tmp_path / "a.asc.gz")
    assert (system.lengths, system.starts, system.rate) == ((100, 100), (0, 2), 500)
    assert_array_equal(system.trials[1][3], [503, 397, 903])
    assert [label for _, label in system.events] == ["fixation"] * 2
    np.savetxt(tmp_path / "table.asc", X)
    assert_allclose(one(tmp_path / "table.asc").samples, X)


def test_wfdb_with_its_annotations(tmp_path):
    wfdb.wrsamp("r1", 250, ["mV"] * 3, ["I", "II", "V"], X, fmt=["16"] * 3, write_dir=str(tmp_path))
    wfdb.wrann("r1", "atr", np.array([125, 500]), ["N", "V"], write_dir=str(tmp_path))
    for system in (
        one(tmp_path),
        one(tmp_path / "r1.hea"),
        *uploaded(*tmp_path.iterdir())[0].systems,
    ):
        assert_allclose(system.samples, X, atol=2e-3)
        assert (system.rate, system.events) == (250, ((0.5, "N"), (2.0, "V")))
    assert "needs r1.dat" in uploaded(tmp_path / "r1.hea")[0].error
    assert ".hea" in uploaded(tmp_path / "r1.dat")[0].error


def test_xdf_markers_are_events_and_a_pause_starts_a_trial(tmp_path):
    def chunk(tag, body):
        return struct.pack("<BIH", 4, len(body) + 2, tag) + body

    def stream(number, rate, form, times, rows):
        fields = {"name": f"s{number}", "type": "x", "nominal_srate": rate, "channel_format": form}
        fields["channel_count"] = 1 if form == "string" else 3
        xml = "".join(f"<{key}>{value}</{key}>" for key, value in fields.items())
        samples = b"".join(
            struct.pack("<Bd", 8, t) + row for t, row in zip(times, rows, strict=True)
        )
        head = chunk(2, struct.pack("<I", number) + f"<info>{xml}</info>".encode())
        return head + chunk(3, struct.pack("<IBI", number, 4, len(rows)) + samples)

    times = 50 + np.arange(1000) / 100 + 20 * (np.arange(1000) >= 600)
    content = b"XDF:" + chunk(1, b"<info><version>1.0</version></info>")
    content += stream(1, 0, "string", [51.0, 77.0], [b"\x01\x02go"] * 2)
    content += stream(2, 100, "double64", times, [row.tobytes() for row in X])
    (tmp_path / "a.xdf").write_bytes(content)
    system = one(tmp_path / "a.xdf")
    assert_array_equal(system.samples, X)
    assert system.lengths == (600, 400)
    assert_allclose([*system.starts, *(e.onset for e in system.events)], [0, 26, 1, 27], atol=1e-6)


def test_c3d_markers_or_analog_channels(tmp_path):
    file = ezc3d.c3d()
    file["parameters"]["POINT"]["RATE"]["value"], file["parameters"]["POINT"]["LABELS"]["value"] = (
        [100],
        ["toe"],
    )
    (
        file["parameters"]["ANALOG"]["RATE"]["value"],
        file["parameters"]["ANALOG"]["LABELS"]["value"],
    ) = [200], ["EMG"]
    file["data"]["points"] = np.r_[X.T, [np.ones(1000)]][:, None]
    file["data"]["analogs"] = X[:, :2].reshape(1, 1, -1)
    file.add_event([0, 1.5], "Left", "Foot Strike")
    file.write(str(tmp_path / "a.c3d"))
    system, analog = one(tmp_path / "a.c3d"), one(tmp_path / "a.c3d", variable="analog")
    assert_allclose(system.samples, X, atol=1e-4)
    assert (system.channels[1], system.events) == ("toe y", ((1.5, "Left Foot Strike"),))
    assert (system.rate, analog.rate, analog.channels) == (100, 200, ("EMG",))


def test_tdms_waveforms_and_a_group_with_a_time_channel(tmp_path):
    wave = {"wf_increment": 0.002, "unit_string": "Volts"}
    with nptdms.TdmsWriter(tmp_path / "a.tdms") as writer:
        channels = [
            nptdms.ChannelObject("fast", n, x.copy(), wave) for n, x in zip(NAMES, X.T, strict=True)
        ]
        logged = {"Time (s)": np.arange(500) / 10, "level": X[:500, 0].copy()}
        writer.write_segment(
            channels + [nptdms.ChannelObject("log", *own) for own in logged.items()]
        )
    fast, log = koopcore.load(tmp_path / "a.tdms")
    assert_array_equal(fast.samples, X)
    assert (fast.rate, fast.units[0], log.rate, log.channels) == (500, "V", 10, ("level",))


def test_axon_sweeps_are_trials(tmp_path):
    writeABF1(X.T.copy(), str(tmp_path / "a.abf"), 20_000, "pA")
    system = one(tmp_path / "a.abf")
    assert (system.lengths, system.rate, system.units) == ((1000,) * 3, 20_000, ("pA",))
    assert_allclose(np.hstack(system.trials), X, atol=0.01)
    head = ["ATF\t1.0", "1\t5", '"Signals="\t"Vm"\t"Im"\t"Vm"\t"Im"']
    head += [
        '"Time (ms)"\t' + "\t".join(f'"Trace #{n} ({u})"' for n in (1, 2) for u in ("mV", "pA"))
    ]
    rows = [
        "\t".join(map(repr, [i / 10, *row])) for i, row in enumerate(X[:, [0, 1, 2, 0]].tolist())
    ]
    (tmp_path / "b.atf").write_bytes("\r\n".join(head + rows).encode("cp1252"))
    system = one(tmp_path / "b.atf")
    assert (system.channels, system.units, system.rate) == (("Vm", "Im"), ("mV", "pA"), 10_000)
    assert_array_equal(system.trials, [X[:, :2], X[:, [2, 0]]])


def test_nifti_by_voxel_in_a_mask_and_by_an_atlas_on_a_finer_grid(tmp_path):
    volumes = coloured(1, 50, 16).T.reshape(4, 2, 2, 50)
    image = nibabel.Nifti1Image(volumes, np.diag([2.0, 2, 2, 1]))
    image.header.set_xyzt_units("mm", "msec")
    image.header["pixdim"][4] = 800
    (tmp_path / "study").mkdir()
    image.to_filename(path := tmp_path / "study" / "run.nii.gz")
    assert (one(path).rate, one(path).channels[1]) == (1.25, "voxel (0, 0, 1)")
    regions = np.zeros((8, 4, 4), np.int16)
    regions[:2], regions[2:6] = 3, 7
    for name, values in (("atlas", regions), ("mask", regions // 7)):
        nibabel.Nifti1Image(values, np.eye(4)).to_filename(tmp_path / f"{name}.nii.gz")
    assert len(one(path, atlas=tmp_path / "mask.nii.gz").channels) == 8
    means = np.c_[volumes[:1].mean(axis=(0, 1, 2)), volumes[1:3].mean(axis=(0, 1, 2))]
    [upload] = uploaded(path, tmp_path / "atlas.nii.gz")
    for system in (one(path, atlas=tmp_path / "atlas.nii.gz"), *upload.systems):
        assert system.channels == ("region 3", "region 7")
        assert_allclose(system.samples, means)
    with pytest.raises(ReadError, match="no series in time"):
        koopcore.load(tmp_path / "atlas.nii.gz")


def test_a_bids_folder(tmp_path):
    (tmp_path / "dataset_description.json").write_text(json.dumps({"Name": "x"}))
    (tmp_path / "participants.tsv").write_text(
        "participant_id\tage\tsex\nsub-01\t31\tF\nsub-02\tn/a\tM\n"
    )
    brainvision(tmp_path / "derivatives" / "clean", "sub-01_task-rest_eeg")
    for number, (subject, task) in enumerate([("01", "rest"), ("01", "sums"), ("02", "rest")]):
        folder, stem = tmp_path / f"sub-{subject}" / "eeg", f"sub-{subject}_task-{task}"
        brainvision(folder, f"{stem}_eeg", data=coloured(number, 1000, 3).T * 1e-6)
        (folder / f"{stem}_events.tsv").write_text("onset\tduration\ttrial_type\n1.5\t0\tcue\n")
        channels = "name\ttype\tstatus\nFz\tEEG\tgood\nCz\tEEG\tbad\nPz\tEOG\tgood\n"
        (folder / f"{stem}_channels.tsv").write_text(channels)
        (folder / f"{stem}_eeg.json").write_text(json.dumps({"SamplingFrequency": 100}))
    systems = koopcore.load(tmp_path)
    assert [(s.subject, s.group) for s in systems] == [
        ("sub-01", "rest"),
        ("sub-01", "sums"),
        ("sub-02", "rest"),
    ]
    assert [s.labels for s in systems[::2]] == [
        {"task": "rest", "age": 31, "sex": "F"},
        {"task": "rest", "sex": "M"},
    ]
    assert {(s.channels, s.kinds, s.events) for s in systems} == {
        (("Fz", "Pz"), ("EEG", "EOG"), ((1.5, "cue"),))
    }


def test_without_the_extra_the_message_names_the_format_and_the_extra(tmp_path):
    header = brainvision(tmp_path)[0]
    (tmp_path / "mne.py").write_text("raise ImportError('not installed')")
    code = f"import sys, koopcore; sys.path.insert(0, {str(tmp_path)!r}); "
    code += f"koopcore.load({str(header)!r})"
    printed = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stderr
    assert "Reading BrainVision files needs mne" in printed
    assert '".[formats]"' in printed
