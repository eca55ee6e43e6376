"""The project file: it reopens whole, in every version."""

import io
import json
import runpy
import sys
import zipfile

import numpy as np
import pytest
from awkward_project import ROOT, systems
from numpy.testing import assert_allclose, assert_array_equal

import koopcore
from koopcore import METHODS, Project, ReadError, open_project
from koopcore.io import Source
from koopcore.tuning import bearing_on
from koopui import projects
from koopui.cli import main
from koopui.state import Session


def zipped(project):
    project.write_zip(project.analysis(), file := io.BytesIO())
    return file


def rewritten(path, target, index=lambda index: None, member=lambda content: content):
    with zipfile.ZipFile(path) as old, zipfile.ZipFile(target, "w") as new:
        fields = json.loads(old.read("project.json"))
        index(fields)
        new.writestr("project.json", json.dumps(fields))
        for name in old.namelist()[1:]:
            new.writestr(name, member(old.read(name)))
    return target


def test_a_project_reopens_whole(project, folder, tmp_path):
    project.save(tmp_path / "own.koopscope")
    again = open_project(tmp_path / "own.koopscope")
    for old, new in zip(
        project.systems + project.unused, again.systems + again.unused, strict=True
    ):
        for label in ("name", "group", "subject", "rate", "channels", "conditions"):
            assert getattr(old, label) == getattr(new, label)
        for a, b in zip(old.trials, new.trials, strict=True):
            assert_array_equal(a, b, strict=True)
    assert (again.settings, again.notes) == (project.settings, project.notes)
    assert again.results[0].sentence.startswith(project.results[0].sentence)
    assert_array_equal(again.compare().distances, project.compare().distances)
    again.save(tmp_path / "again.koopscope")
    saved = (tmp_path / "again.koopscope").read_bytes()
    assert saved == (tmp_path / "own.koopscope").read_bytes()


def test_only_a_saved_project_holds_the_samples_that_were_left_out(project, folder, tmp_path):
    everything = zipfile.ZipFile(zipped(project))
    project.save(own := tmp_path / "analysis.koopscope")
    left_out = np.concatenate(project.unused[0].trials).tobytes()
    found = []
    for path in (own, folder / own.name, io.BytesIO(everything.read(own.name))):
        with zipfile.ZipFile(path) as archive:
            found.append(any(left_out in archive.read(name) for name in archive.namelist()))
    assert found == [True, False, False]
    with pytest.raises(koopcore.DataError, match="export to another folder"):
        project.export(tmp_path)
    assert len(open_project(own).unused) == 1


def test_what_the_first_release_exported_keeps_its_method_and_numbers(tmp_path, monkeypatch):
    """Release 0.1 wrote the fixture from finely sampled data, with no method or setting given."""
    old = ROOT / "tests/fixtures/released_export"
    expected, path = np.loadtxt(old / "distances.txt"), old / "analysis.koopscope"
    monkeypatch.setattr("koopcore.export._project.DEFAULT_METHOD", "cka")
    monkeypatch.setattr("koopui.commands.common.DEFAULT_METHOD", "cka")
    monkeypatch.setattr(sys, "argv", ["repeat.py"])
    monkeypatch.chdir(tmp_path)
    projects.take(current := Session(method="cka"), [Source(path.name, path)])
    assert main(["compare", str(path), "--out", "."]) == 0
    script = runpy.run_path(str(old / "repeat.py"))["result"]
    for result in (open_project(path).compare(), projects.as_project(current).compare(), script):
        assert result.settings["method"] == "koopstd-weighted"
        assert_allclose(result.distances, expected, rtol=1e-5)
    written = np.loadtxt("distances.csv", delimiter=",", skiprows=1, usecols=(1, 2, 3))
    assert_allclose(written, expected, rtol=1e-5)


def test_a_project_from_before_signals_were_mended_keeps_its_numbers():
    """Release 0.1 wrote it, with baselines, padding and a missing rate, and gave these."""
    project = open_project(ROOT / "tests/fixtures/version_1_unmended.koopscope")
    found = project.compare().distances[np.triu_indices(3, 1)]
    assert_allclose(found, [0.81681887, 1.09157250, 0.30594633], rtol=1e-6)


def test_a_later_default_does_not_change_a_saved_result(project, tmp_path, monkeypatch):
    project.save(path := tmp_path / "a.koopscope")
    expected = project.compare().distances
    monkeypatch.setitem(METHODS[project.settings["method"]].defaults, "hop", 3)
    assert not np.allclose(project.compare().distances, expected)
    assert_array_equal(open_project(path).compare().distances, expected)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda index: index.update(version=3), "newer Koopscope, in format version 3"),
        (lambda index: index.update(format="other"), "not a Koopscope project"),
        (lambda index: index.pop("settings"), "damaged"),
        (lambda index: index["settings"].pop("method"), "damaged"),
        (lambda index: index.update(history=5), "damaged"),
        (lambda index: index["settings"].update(window=-1), "window is -1"),
        (lambda index: index["systems"][0].update(trials=[7]), "does not match"),
        (lambda index: index["systems"][0].update(file="../x.npy"), "damaged"),
    ],
)
def test_a_newer_or_damaged_project_is_refused(folder, tmp_path, change, message):
    path = rewritten(folder / "analysis.koopscope", tmp_path / "p.koopscope", change)
    with pytest.raises(ReadError, match=rf"p\.koopscope: .*{message}"):
        open_project(path)


def test_changed_pickled_or_missing_samples_are_refused(folder, tmp_path):
    source, target = folder / "analysis.koopscope", tmp_path / "p.koopscope"
    np.save(pickled := io.BytesIO(), np.array([{}], dtype=object))
    for member, message in [
        (lambda content: content[:-8] + bytes(8), "have changed"),
        (lambda content: pickled.getvalue(), "does not match"),
    ]:
        with pytest.raises(ReadError, match=message):
            open_project(rewritten(source, target, member=member))
    target.write_bytes(source.read_bytes()[:999])
    with pytest.raises(ReadError, match="damaged"):
        open_project(target)
    with pytest.raises(ReadError, match="Check the path"):
        open_project(tmp_path / "none")


def test_a_failed_save_leaves_the_old_file(project, tmp_path, monkeypatch):
    (path := tmp_path / "a.koopscope").write_bytes(b"old")

    def fail(*arguments, **more):
        raise OSError("disk full")

    monkeypatch.setattr(np.lib.format, "write_array", fail)
    with pytest.raises(OSError, match="disk full"):
        project.save(path)
    assert [file.read_bytes() for file in tmp_path.iterdir()] == [b"old"]


def test_work_that_gives_no_result_can_still_be_saved(tmp_path):
    for project in (Project([]), Project(systems(), {"highpass": 9, "lowpass": 2})):
        project.save(tmp_path / "a")
        assert open_project(tmp_path / "a").settings == project.settings


def test_a_version_1_project_opens_whole(tmp_path):
    """The fixture is never written again: it stands for the files that users have saved."""
    project = open_project(ROOT / "tests/fixtures/version_1.koopscope")
    first, second, *_ = project.systems
    assert (first.name, first.group, first.subject, first.rate) == ("=1+1", "slow", "s0", 50)
    assert (first.channels, first.conditions, second.name) == (("x", "y"), ("a", "b"), "被试 1")
    assert [(t.shape, t.dtype) for t in first.trials] == [((35, 2), "f4"), ((25, 2), "f4")]
    assert_array_equal(project.unused[0].trials[0].ravel(), [1, np.nan, 3])
    chosen = {"method": "koopstd-weighted", "window": 6, "rank": 4, "detrend": True}
    assert chosen.items() <= project.settings.items()
    assert (project.notes, project.warnings) == (("Simulated.",), ("A guess.",))
    assert project.results[0].title == "Group test"
    expected = np.loadtxt(ROOT / "tests/fixtures/version_1_distances.txt")
    assert_allclose(project.compare().distances, expected, rtol=1e-7)
    [run] = bearing_on(project.history, project.systems, project.settings)
    assert [cell.values for cell in run.cells] == [(4,), (6,)]


def test_one_result_one_note_and_a_comparison_are_accepted():
    result = koopcore.compare(systems(), window=8)
    project = Project(systems(), result, results=koopcore.group_test(result), notes="hello")
    assert (project.settings, project.notes, len(project.results)) == (
        result.settings,
        ("hello",),
        1,
    )


def test_the_commands_take_a_project_with_its_settings(project, folder, tmp_path):
    path, out = str(folder / "analysis.koopscope"), ["--out", str(tmp_path)]
    assert main(["compare", path, *out, "--rank", "4"]) == 0
    used = json.loads((tmp_path / "settings.json").read_text())
    assert (used["window"], used["rank"], used["detrend"]) == (8, 4, True)
    assert main(["sweep", path, *out, "--vary", "rank=2,4"]) == 0
    assert json.loads((tmp_path / "sweep.json").read_text())["start"]["detrend"]


def test_projects_keep_their_own_settings_in_a_session(project, folder):
    everything = Source("all.zip", zipped(project).getvalue())
    Project(systems()[:2], {"method": "cka"}).write(other := io.BytesIO())
    current = Session(chosen={"hop": 2})
    projects.take(current, [everything])
    first = current.data
    projects.take(current, [Source("b.koopscope", other.getvalue())])
    assert (len(current.datasets), current.method) == (2, "cka")
    current.close()
    assert list(current.datasets) == [current.data] == [first]
    again = projects.as_project(current)
    assert (again.settings, again.fingerprint) == (project.settings, project.fingerprint)
    assert (len(again.results), len(again.unused), again.notes) == (1, 0, project.notes)
    current.choose_data("linear")
    assert current.chosen == {"hop": 2}


def test_a_version_2_project_opens_whole(tmp_path):
    """The fixture is never written again either."""
    project = open_project(ROOT / "tests/fixtures/version_2.koopscope")
    project.save(tmp_path / "again")
    for own in (project, open_project(tmp_path / "again")):
        first, field, radio = own.systems[0], *own.unused
        assert first.labels == {"age": 31, "drug": "placebo"}
        assert (first.events, first.starts) == (((0.5, "stim"), (9.25, "=1")), (0, 9))
        assert (first.units, first.kinds) == (("uV", "mV"), ("EEG", "ECG"))
        assert first.inputs.samples.ravel().tolist() == [step % 7 for step in range(200)]
        assert (field.grid, radio.as_given(radio.samples)[1, 0]) == ((2, 3), 1j)
        assert (own.warnings[0].kind, own.warnings[0].remedy.keywords) == ("hum", {"notch": 9})
        assert "Anderson 2001" in own.results[0].prose
        assert [run.swept for run in bearing_on(own.history, own.systems, own.settings)] == [
            ("window",)
        ]
        expected = np.loadtxt(ROOT / "tests/fixtures/version_2_distances.txt")
        assert_allclose(own.compare().distances, expected, rtol=1e-6)
