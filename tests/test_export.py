"""The project file, and all that is exported."""

import base64
import csv
import hashlib
import io
import json
import os
import re
import runpy
import subprocess
import sys
import zipfile
from html.parser import HTMLParser
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
from matplotlib.image import imread
from numpy.testing import assert_allclose, assert_array_equal
from reference import coloured
from scipy.spatial.distance import pdist, squareform

import koopcore
from koopcore import METHODS, Project, ReadError, System, open_project
from koopcore.export import _figures, _report
from koopcore.io import Source
from koopcore.tuning import Tuned, bearing_on
from koopui import projects
from koopui.cli import main
from koopui.state import Session

NAMES = ["=1+1", "<b>x</b>", "![a](b)", "被试 1", "$x^$", '"); import os #\x01']
GROUPS = ["<script>alert(1)</script>", "_@被试"]
ROOT = Path(__file__).parents[1]


def systems():
    return [
        System(coloured(i, 200), 50, name, GROUPS[i % 2], f"-s{i}") for i, name in enumerate(NAMES)
    ]


@pytest.fixture(scope="module")
def project():
    broken = System(np.ones(50), name="flat")
    found = koopcore.compare(systems(), window=8, rank=6)
    return Project(
        [*systems(), broken],
        {"window": 8, "rank": 6, "detrend": True},
        unused=[System([np.float32([1, np.nan, 3]), np.float32([4, 5])], conditions="ab")],
        results=[koopcore.group_test(found.distances, found.groups)],
        notes=["<i>read</i>"],
    )


@pytest.fixture(scope="module")
def folder(project, tmp_path_factory):
    folder = tmp_path_factory.mktemp("export")
    assert sorted(project.export(folder)) == sorted(folder.iterdir())
    return folder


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
    everything = zipfile.ZipFile(io.BytesIO(project._zip(project._analysis(project.compare()))))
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


def test_an_export_leaves_no_table_of_an_earlier_one(tmp_path):
    (tmp_path / "modes.png").write_text("the user's own")
    for method in ("koopstd", "cka"):
        written = Project(systems(), {"method": method}).export(tmp_path, "tables")
        assert set(tmp_path.iterdir()) == {*written, tmp_path / "modes.png"}
    assert tmp_path / "spectra.csv" not in written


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
        (lambda index: index.update(version=2), "newer Koopscope, in format version 2"),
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


def test_the_script_gives_the_same_matrix(project, folder, tmp_path):
    def repeat(*arguments):
        command = [sys.executable, folder / "repeat.py", *arguments]
        variables = {"PYTHONPATH": str(ROOT), "KOOPSCOPE_CACHE": "off"}
        return subprocess.run(
            command, cwd=tmp_path, env=os.environ | variables, capture_output=True, text=True
        )

    assert repeat().returncode == 0
    with np.load(tmp_path / "repeated.npz") as repeated:
        assert_array_equal(repeated["distances"], project.compare().distances)
        assert repeated["names"].tolist() == NAMES
    Project(systems()[:3]).save(tmp_path / "other")
    assert "holds other data" in repeat("other").stderr
    assert not any(name in (folder / "repeat.py").read_text() for name in NAMES + GROUPS)


def test_tables_hold_the_numbers_and_no_formula(project, folder):
    result = project.compare()
    tables = {}
    for name in ("distances", "spectra", "coordinates"):
        with open(folder / f"{name}.csv", encoding="utf-8-sig", newline="") as file:
            tables[name] = np.array(list(csv.reader(file)))
        assert (folder / f"{name}.csv").read_bytes().startswith(b"\xef\xbb\xbf")
    assert tables["distances"][0, 1:].tolist() == ["'=1+1", *NAMES[1:]]
    assert tables["coordinates"][1, :3].tolist() == ["'=1+1", GROUPS[0], "'-s0"]
    assert_array_equal(tables["distances"][1:, 1:].astype(float), result.distances)
    assert_array_equal(np.load(folder / "distances.npz")["distances"], result.distances)
    with np.load(folder / "spectra.npz") as spectra:
        assert_array_equal(
            spectra["eigenvalues"][spectra["system"] == 3], result.spectra[3].eigenvalues
        )
        assert_array_equal(tables["spectra"][1:, 6].astype(float), spectra["frequencies"])
    with np.load(folder / "coordinates.npz") as saved:
        assert_array_equal(tables["coordinates"][1:, 3:5].astype(float), saved["coordinates"])
        error = squareform(pdist(saved["coordinates"])) - result.distances
        assert_allclose(np.linalg.norm(error) / np.linalg.norm(result.distances), saved["stress"])


def test_figures_have_a_column_s_width_and_names_as_text(folder):
    for name in _figures.PICTURES:
        assert imread(folder / f"{name}.png").shape[1] == round(89 / 25.4 * 600)
        root = ElementTree.parse(folder / f"{name}.svg").getroot()
        assert float(root.get("width")[:-2]) == pytest.approx(89 / 25.4 * 72)
        texts = [node.text for node in root.iter() if node.tag.endswith("}text")]
        assert not [node for node in root.iter() if node.tag.endswith("script")]
        if name == "dendrogram":
            assert {*NAMES[:5], *GROUPS} <= set(texts)


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.links, self.texts = set(), [], []
        self.feed(path.read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.links += [value for name, value in attributes if name in ("src", "href")]

    def handle_data(self, text):
        self.texts.append(text)


def test_the_report_is_offline_complete_and_keeps_names_as_text(project, folder):
    page = Page(folder / "report.html")
    assert not page.tags & {"script", "i", "link"}
    images = [link for link in page.links if link != "#warnings"]
    assert len(images) == len(_figures.PICTURES)
    for image in images:
        ElementTree.fromstring(base64.b64decode(image.removeprefix("data:image/svg+xml;base64,")))
    assert {*NAMES, *GROUPS, "<i>read</i>", np.__version__} <= set(page.texts)
    assert hashlib.sha256(coloured(0, 200).tobytes()).hexdigest() in page.texts
    text = " ".join(page.texts)
    for part in (project.results[0].sentence, "Left out flat", "window of 8 samples", "detrended"):
        assert part in text


@pytest.mark.parametrize(
    "settings",
    [
        *({"method": method, "rank": 3} for method in METHODS),
        {"embedding": "wavelet", "distance": "jensen-shannon", "ridge": 0.1},
        {"method": "dsa", "score": "euclidean", "rank": 3, "lowpass": 9, "downsample": 2, "pca": 2},
    ],
)
def test_the_methods_paragraph_lists_each_work_that_it_cites(settings):
    result = Project(systems()[:2], settings).compare()
    cited = set(re.findall(r"([A-Z]\w+) (?:et al\.|and \w+) (?:19|20)\d\d", result.prose))
    assert cited == {work.split(",")[0] for work in result.references}
    assert "None" not in result.prose


def test_every_preparation_step_has_its_wording():
    for name, setting in koopcore.SETTINGS.items():
        if setting.stage == "prepare" and name != "mixed_rates":
            assert setting.prose
            assert not setting.choices or {*setting.prose, "keep"} == set(setting.choices)


@pytest.mark.parametrize(("count", "method"), [(1, "dsa"), (2, "cka")])
def test_very_few_systems_without_labels(count, method, tmp_path):
    project = Project([coloured(0)] * count, {"method": method})
    names = {path.name for path in project.export(tmp_path, ["tables", "report"])}
    assert ("spectra.csv" in names) == (method == "dsa")
    with pytest.raises(koopcore.SettingsError, match="Did you mean figures"):
        project.export(tmp_path, "figure")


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


def test_the_report_holds_only_the_runs_that_bear_on_it():
    def text(given, settings, history):
        project = Project(given, settings, history=history)
        analysis = project._analysis(project.compare())
        tuned = Tuned.of(history, project.systems, analysis.comparison.settings).warnings
        return " ".join([*(finding.title for finding in _report._findings(analysis)), *tuned])

    tuned = koopcore.sweep(systems(), {"window": [4, 8]}, rank=4)
    mapped = koopcore.sweep(systems(), {"window": [4, 6]}, objective="agreement", **tuned.settings)
    history = Project(systems(), results=[tuned, mapped]).history
    words = ("Tuning over", "Robustness over", "best of a sweep")
    assert all(word in text(systems(), tuned.settings, history) for word in words)
    other = text(systems(), {"method": "cka"}, history)
    assert [word in other for word in words] == [True, False, False]
    assert not any(word in text(systems()[1:], tuned.settings, history) for word in words)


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
    everything = Source("all.zip", project._zip(project._analysis(project.compare())))
    Project(systems()[:2], {"method": "cka"})._write(other := io.BytesIO())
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
