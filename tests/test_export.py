"""The tables, figures, report and script of an export."""

import base64
import csv
import hashlib
import os
import re
import subprocess
import sys
from html.parser import HTMLParser
from xml.etree import ElementTree

import numpy as np
import pytest
from awkward_project import GROUPS, NAMES, ROOT, systems
from matplotlib.image import imread
from numpy.testing import assert_allclose, assert_array_equal
from reference import coloured
from scipy.spatial.distance import pdist, squareform

import koopcore
from koopcore import METHODS, Project

FIGURES = ("heatmap", "map", "eigenvalues", "modes", "dendrogram", "within-between")


def test_an_export_leaves_no_table_of_an_earlier_one(tmp_path):
    (tmp_path / "modes.png").write_text("the user's own")
    for method in ("koopstd", "cka"):
        written = Project(systems(), {"method": method}).export(tmp_path, "tables")
        assert set(tmp_path.iterdir()) == {*written, tmp_path / "modes.png"}
    assert tmp_path / "spectra.csv" not in written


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
    for name in FIGURES:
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
    assert len(images) == len(FIGURES)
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
    cited = set(re.findall(r"([A-Z]\w+) (?:et al\. |and \w+ )?(?:19|20)\d\d", result.prose))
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


def test_the_report_holds_only_the_runs_that_bear_on_it(tmp_path):
    def text(given, settings, history):
        [report] = Project(given, settings, history=history).export(tmp_path, "report")
        return " ".join(Page(report).texts)

    tuned = koopcore.sweep(systems(), {"window": [4, 8]}, rank=4)
    mapped = koopcore.sweep(systems(), {"window": [4, 6]}, objective="agreement", **tuned.settings)
    history = Project(systems(), results=[tuned, mapped]).history
    words = ("Tuning over", "Robustness over", "best of a sweep")
    assert all(word in text(systems(), tuned.settings, history) for word in words)
    other = text(systems(), {"method": "cka"}, history)
    assert [word in other for word in words] == [True, False, False]
    assert not any(word in text(systems()[1:], tuned.settings, history) for word in words)
