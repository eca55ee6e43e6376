"""Folders, zips, files under the wrong name, and metadata tables."""

import gzip
import io
import lzma
import os
import pickle
import re
import stat
import sys
import zipfile
from pathlib import Path

import h5py
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from recordings import DATA, edf, save_v73
from scipy.io import savemat, wavfile

import koopcore
from koopcore import ReadError, ReadWarning, SettingsError
from koopcore.io import Source, expand_all, find_sources, read, read_all
from koopcore.io._metadata import with_metadata
from koopcore.io._sources import expand

pytestmark = pytest.mark.filterwarnings("error::koopcore.ReadWarning")
CSV = ("a,b,c\n" + "".join(f"{a!r},{b!r},{c!r}\n" for a, b, c in DATA[0].tolist())).encode()


def zipped(files):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return buffer.getvalue()


@pytest.fixture
def folder(tmp_path):
    def write(*recordings, **others):
        for name, content in (dict.fromkeys(recordings, CSV) | others).items():
            (tmp_path / name).parent.mkdir(exist_ok=True, parents=True)
            (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return tmp_path

    return write


def labels(systems):
    return [(system.name, system.group, system.subject) for system in systems]


def test_a_folder_gives_groups_and_survives_a_damaged_file(folder):
    clutter = {"README.txt": "Notes", "plot.png": "x", "rest/a.json": "{}", "run.py": "x = 1"}
    path = folder("rest/a.csv", "task/a.csv", "loose.csv", ".git/x.csv", **clutter)
    (path / "task" / "b.npy").write_text("broken")
    with pytest.warns(ReadWarning, match="Left out task/b.npy") as caught:
        systems = koopcore.load(path)
    assert len(caught) == 1
    assert labels(systems) == [
        ("loose", None, None),
        ("rest/a", "rest", None),
        ("task/a", "task", None),
    ]
    passed = [r.name for r in read_all(find_sources(path), {}) if "Passed over" in str(r.notes)]
    assert passed == ["plot.png", "rest/a.json", "run.py"]


@pytest.mark.skipif(sys.platform != "linux", reason="Needs links, pipes and names of any bytes")
def test_links_pipes_and_old_names(folder):
    path = folder(os.fsdecode(b"fr\xfch.csv"))
    (path / "again").symlink_to(path)
    (path / "gone.csv").symlink_to(path / "nowhere")
    os.mkfifo(path / "pipe.csv")
    with pytest.warns(ReadWarning) as caught:
        assert [system.name for system in koopcore.load(path)] == ["fr?h"]
    link, gone = (str(warning.message) for warning in caught)
    assert link.startswith("Left out again: It is a folder, or a link")
    assert gone.startswith("Left out gone.csv: It cannot be opened")


def test_paths_that_give_nothing(tmp_path):
    with pytest.raises(ReadError, match="no such file"):
        koopcore.load(tmp_path / "absent.csv")
    with pytest.raises(ReadError, match="no recordings"):
        koopcore.load(tmp_path)
    (tmp_path / "a.docx").touch()
    with pytest.raises(ReadError, match=r"a\.docx: Passed over: it is a document"):
        koopcore.load(tmp_path)
    with pytest.raises(SettingsError, match="rate"):
        koopcore.load(tmp_path, rate=-1)


def test_a_zip_reads_as_its_folder_does(folder):
    files = {"study/rest/a.csv": CSV, "study\\task\\b.csv": CSV, "study/": b""}
    files |= {"__MACOSX/study/rest/._a.csv": b"\0\5", "study/.DS_Store": b"\0"}
    systems = koopcore.load(folder(**{"all.zip": zipped(files)}) / "all.zip")
    assert labels(systems) == [("rest/a", "rest", None), ("task/b", "task", None)]
    assert_array_equal(systems[1].trials[0], DATA[0])


def test_which_zips_are_groups():
    flat = zipped({"top/a.csv": CSV, "top/b.csv": CSV})
    assert [s.name for s in expand(Source("rest.zip", flat))] == ["a.csv", "b.csv"]
    names = ["rest/a.csv", "rest/b.csv", "task/a.csv", "task/b.csv"]
    both = {"rest.zip": flat, "task.zip": flat}
    assert [s.name for s in expand_all(Source(*item) for item in both.items())] == names
    assert [s.name for s in expand(Source("all.zip", zipped(both)))] == names
    [deep] = expand(Source("1.zip", zipped({"2.zip": zipped({"3.zip": flat})})))
    assert "zip within zips" in read(deep, {}).error


@pytest.mark.parametrize(
    ("name", "encoding"),
    [
        ("被试 1", "utf-8"),
        ("被试 1", "gbk"),
        ("Müller früh", "cp850"),
        ("Größe été", "cp850"),
        ("покой", "cp866"),
        ("データ", "cp932"),
    ],
)
def test_names_in_zips_that_state_no_encoding(name, encoding):
    raw = name.encode(encoding)
    content = zipped({"#" * len(raw) + ".csv": CSV}).replace(
        b"#" * len(raw) + b".csv", raw + b".csv"
    )
    assert [source.stem for source in expand(Source("a.zip", content))] == [name]


def test_no_zip_entry_reaches_outside(folder):
    path = folder("secret.csv")
    link = zipfile.ZipInfo("link.csv")
    link.external_attr = (stat.S_IFLNK | 0o777) << 16
    files = {"../../up.csv": CSV, "/root.csv": CSV, "C:\\drive.csv": CSV}
    folder(**{"in/a.zip": zipped(files | {link: str(path / "secret.csv")})})
    before = sorted(path.rglob("*"))
    assert [system.name for system in koopcore.load(path / "in")] == ["drive", "root", "up"]
    assert sorted(path.rglob("*")) == before


def test_a_damaged_member_spares_the_others(folder):
    content = bytearray(zipped({"a.csv": CSV, "b.csv": CSV}))
    content[200:210] = bytes(10)
    with pytest.warns(ReadWarning, match="Left out a.csv: It is damaged in the zip"):
        assert len(koopcore.load(folder(**{"a.zip": bytes(content)}))) == 1
    [whole] = expand(Source("a.zip", bytes(content[:300])))
    assert read(whole, {}).error.startswith("a.zip: It is damaged or cut short")


def test_a_zip_bomb_is_refused_from_its_directory():
    content = bytearray(zipped({"a.csv": CSV}))
    place = content.rindex(b"PK\x01\x02") + 24
    content[place : place + 4] = (4 * 10**9).to_bytes(4, "little")
    [source] = expand(Source("a.zip", bytes(content)))
    assert "would unpack to 4.0 GB" in read(source, {}).error


@pytest.mark.parametrize(("suffix", "pack"), [(".gz", gzip.compress), (".xz", lzma.compress)])
def test_a_compressed_table(suffix, pack, monkeypatch):
    [system] = read(Source(f"a.csv{suffix}", pack(CSV)), {}).systems
    assert system.name == "a"
    assert_array_equal(system.trials[0], DATA[0])
    monkeypatch.setattr("koopcore.io._limits.UNPACKED_BYTES", 100)
    assert "would unpack" in read(Source(f"a.csv{suffix}", pack(CSV)), {}).error


@pytest.mark.parametrize("suffix", ["", ".dat", ".csv", ".wav", ".mat"])
def test_content_counts_for_more_than_the_extension(tmp_path, suffix):
    counts = (100 * DATA[0]).astype(np.int16)
    np.save(tmp_path / "1.npy", counts)
    np.savez(tmp_path / "2.npz", data=counts)
    savemat(tmp_path / "3.mat", {"v": counts})
    save_v73(tmp_path / "4.mat", {"v": counts})
    with h5py.File(tmp_path / "5.h5", "w") as file:
        file["v"] = counts
    wavfile.write(tmp_path / "6.wav", 10, counts)
    signals = dict(zip("abc", counts.T[:, None], strict=True))
    (tmp_path / "7.edf").write_bytes(edf(signals, scale=("-1", "1", "-1", "1")))
    np.savetxt(tmp_path / "8.txt", counts, "%d", header="a b c", comments="")
    for path in list(tmp_path.iterdir()):
        path.rename(path.with_suffix(suffix))
    assert_array_equal([system.trials[0] for system in koopcore.load(tmp_path)], [counts] * 8)


@pytest.mark.parametrize(
    ("name", "content", "remedy"),
    [
        ("a.pkl", pickle.dumps([1.5] * 9, 0), "numpy.savez"),
        ("a.dat", pickle.dumps(DATA), "numpy.savez"),
        ("a.pt", zipped({"a/data.pkl": b"", "a/data/0": CSV}), "safetensors"),
        ("a.koopscope", zipped({"a.csv": CSV}), "open_project"),
        ("a.mat", b"version https://git-lfs.github.com/spec/v1\nsize 12\n", "Fetch the file"),
        ("a.nwb", b"<!DOCTYPE html>\n<p>404</p>\n", "web page"),
    ],
    ids=range(6),
)
def test_refusals_name_the_remedy(name, content, remedy):
    [source] = expand(Source(name, content))
    assert remedy in read(source, {}).error


def test_a_reading_names_the_corrections_that_apply():
    text = read(Source("a.csv", CSV), {}).corrections
    other = read(Source("a.edf", b""), {}).corrections
    assert {"rate", "delimiter", "cut"} <= set(text)
    assert {"rate", "variable", "cut"} <= set(other)
    assert "variable" not in text
    assert "delimiter" not in other


@pytest.mark.parametrize("name", ["metadata.csv", "who is who.txt"])
def test_a_metadata_table_is_known_by_name_or_content(folder, name):
    table = "File;Group;Subject;Rate (Hz);age\nA.csv;=1+1;007;62,5;30\n"
    table += "C:\\x\\old\\b.csv;<b>x</b>;被试 1;;41\n"
    systems = koopcore.load(folder("a.csv", "old/b.csv", **{name: table}))
    assert labels(systems) == [("a", "=1+1", "007"), ("old/b", "<b>x</b>", "被试 1")]
    assert [system.rate for system in systems] == [62.5, None]


def test_rows_and_files_that_do_not_match_are_reported(folder):
    path = folder("a.csv", "b.csv", "c.csv", **{"metadata.csv": "file,group\na,x\nc,1\nc,2\nd,y\n"})
    with pytest.warns(ReadWarning) as caught:
        assert [system.group for system in koopcore.load(path)] == ["x", None, None]
    assert [str(warning.message).removeprefix("metadata.csv: ") for warning in caught] == [
        "The rows for c differ in group, so none was used.",
        "These rows match no file or system: d.",
        "It has no row for b.",
    ]


@pytest.mark.parametrize("cell", ["1.250", "1,250", "fast"])
def test_a_doubtful_rate_in_metadata_is_not_used(folder, cell):
    with pytest.warns(ReadWarning, match=f'"{cell}"'):
        [system] = koopcore.load(folder("a.csv", **{"metadata.csv": f"file;fs\na;{cell}\n"}))
    assert system.rate is None


def test_a_workbook_as_metadata(folder):
    path = folder("01.csv", "02.csv")
    pd.DataFrame({"subject": [1, 2], "diagnosis": ["x", "y"]}).to_excel(
        path / "key.xlsx", index=False
    )
    assert labels(koopcore.load(path)) == [("01", "x", "1"), ("02", "y", "2")]


def test_bids_participants(folder):
    others = {"participants.tsv": "participant_id\tage\tgroup\nsub-01\t30\tctl\nsub-02\t41\tpd\n"}
    others["sub-01/eeg/sub-01_task-rest_events.tsv"] = "onset\tduration\n1\t2\n3\t2\n"
    path = folder(*(f"sub-0{n}/eeg/sub-0{n}_task-rest_eeg.csv" for n in (1, 2)), **others)
    systems = koopcore.load(path, rate=10)
    assert [own[1:] for own in labels(systems)] == [("ctl", "sub-01"), ("pd", "sub-02")]
    assert systems[0].events == ((1, "event"), (3, "event"))


def test_each_folder_may_have_its_own_table(folder):
    tables = {f"{n}/metadata.csv": f"file,subject\na.csv,{n}1\n" for n in "pq"}
    systems = koopcore.load(folder("p/a.csv", "q/a.csv", **tables))
    assert labels(systems) == [("p/a", "p", "p1"), ("q/a", "q", "q1")]


def test_a_named_table_labels_the_systems_of_one_file_before_they_are_cut(folder):
    path = folder(**{"key.csv": "system,group,fs\n1,a,10\n2,b,20\n"})
    np.savez(path / "set.npz", X=DATA[:2])
    for place in (path, path / "set.npz"):
        systems = koopcore.load(place, metadata=path / "key.csv", cut=3)
        assert [(s.group, len(s.trials[0])) for s in systems] == [("a", 30), ("a", 30), ("b", 60)]
    assert koopcore.load(path, metadata=path / "key.csv", rate=5)[0].rate == 5
    with pytest.raises(ReadError, match=r"absent.csv: It cannot be opened"):
        koopcore.load(path, metadata=path / "absent.csv")


def test_tables_that_need_a_guess_or_cannot_be_used(folder):
    path = folder("a.csv", "b.csv", **{"metadata.csv": "a.csv,x\nb.csv,y\n"})
    with pytest.warns(ReadWarning, match="column 2 was taken as the group"):
        assert [system.group for system in koopcore.load(path)] == ["x", "y"]
    folder(**{"metadata.csv": "age,height\n30,1.7\n41,1.8\n"})
    with pytest.warns(ReadWarning, match="no column that names the recordings"):
        assert len(koopcore.load(path)) == 2


def test_a_recording_is_not_mistaken_for_metadata():
    long = "step,subject,x\n" + "".join(f"{i + 1},1,{x}\n" for i, x in enumerate(DATA[0, :4, 0]))
    readings = [read(Source(f"{n}.csv", long.encode()), {}) for n in range(1, 5)]
    assert [len(reading.systems) for reading in with_metadata(readings)] == [1] * 4


def test_rows_that_are_recordings_label_no_other_file():
    frame = pd.DataFrame(DATA[:, :, 0]).assign(subject=list("abcd"), label=list("xxyy"))
    content = frame[["subject", "label", *range(60)]].to_csv(index=False).encode()
    readings = [read(Source(f"{name}.csv", content), {"layout": "recordings"}) for name in "pq"]
    assert [len(reading.systems) for reading in with_metadata(readings)] == [4, 4]


def test_a_row_for_another_folder_does_not_apply(folder):
    path = folder("p/a.csv", "q/a.csv", **{"metadata.csv": "file,subject\nq/a.csv,s\n"})
    with pytest.warns(ReadWarning, match="no row for p/a"):
        assert [system.subject for system in koopcore.load(path)] == [None, "s"]


def test_with_metadata_changes_nothing_that_it_is_given():
    sources = [Source("a.csv", CSV), Source("labels.csv", b"file,label\na.csv,x\n")]
    readings = [read(source, {}) for source in sources]
    before = repr(readings)
    labelled, table = with_metadata(readings)
    assert (labelled.systems[0].group, table.kind, table.error) == ("x", "metadata", None)
    assert (repr(readings), readings[0].systems[0].group) == (before, None)


def test_the_examples_in_the_docs_run(tmp_path, monkeypatch):
    text = (Path(__file__).parents[1] / "docs" / "formats.md").read_text(encoding="utf-8")
    monkeypatch.chdir(tmp_path)
    [example] = re.findall(r"```python\n(.*?)```", text, re.DOTALL)
    exec(example, names := {})
    assert labels(names["systems"])[0] == ("rat1 1", "control", "r1")
