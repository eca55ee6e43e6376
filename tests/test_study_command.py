"""Every study through the command and the page, and what the two share."""

import csv
import io
import json
import re
import shlex
import zipfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import psutil
import pytest
from streamlit.testing.v1 import AppTest

from koopcore import Setting, System, table
from koopcore._methods import resolve
from koopcore.plot import Palette
from koopstudies import AS_PUBLISHED, _fmri, _record, stamp
from koopstudies._catalogue import STUDIES, find
from koopstudies._cohorts import UNFROZEN
from koopstudies._outcome import Bars, Figure, Heatmap, Outcome, Plot, Series, Table
from koopstudies._study import SIZES
from koopui import jobs, study_files
from koopui.cli import main
from koopui.commands import common, study as command
from koopui.figures import studies as figures
from koopui.panels import study as panel
from koopui.paths import APP_FOLDER, SAMPLES
from koopui.state import STUDY
from koopui.text import markdown

pytestmark = pytest.mark.usefixtures("checked_figures")

NAMES = ["=1+1", "<b>x</b>", "![a](b)", "被试 1"]
SMALL = {  # flags that shrink a quick run, and leave all its steps in
    "lorenz": "--clips 2",
    "decision": "--systems 2 --trials 6 --steps 400",
    "flip-flop": "--networks 2 --trials 1 --window 3 --rank 3",
    "table-1": "--systems 2 --trials 6 --steps 400",
    "fmri": "--window 3 --rank 4 --permutations 19",
    "language": "--prompts 3 --window 4 --rank 3 --width 3",
    "motifs": "--trials 4 --rank 2 --window 4",
    "ratio": "--pairs 2 --trials 4 --rank 2 --search-rank 2 --window 4",
    "curriculum": "--seeds 2 --components 2 --rank 2 --window 4",
    "mamba": "--seeds 2 --components 2 --rank 2 --window 4",
}


@pytest.fixture
def on_a_thread(monkeypatch):
    """Saves starting a process for each run."""
    monkeypatch.setattr(jobs, "apart", lambda work: work)


def run(app_or_widget):
    app = app_or_widget.run()
    assert not app.exception, app.exception[0].stack_trace
    return app


def open_study(name, fields=()):
    app = AppTest.from_file(str(APP_FOLDER / "app.py"), default_timeout=120)
    app.query_params.update({"study": name, "data": "linear", **dict(fields)})
    return run(app.switch_page("pages/Studies.py"))


def press(app, label):
    return run(next(button for button in app.button if button.label.startswith(label)).click())


def finish(app):
    for job in press(app, "Run").session_state["session"].jobs:
        job.wait()
    return run(app)


def differs(app):
    return [own.value for own in app.info if own.value.startswith("The run below")]


def words(app):
    return " ".join(element.value for element in app.markdown)


@pytest.mark.parametrize("name", STUDIES)
def test_a_quick_run_is_written_and_shown(name, tmp_path, monkeypatch):
    outcomes, real = [], study_files.files
    monkeypatch.setattr(study_files, "files", lambda *a: outcomes.append(a[-1]) or real(*a))
    assert main(["study", name, "--quick", *SMALL[name].split(), "--out", str(tmp_path)]) == 0
    [outcome] = outcomes

    pages = [path for path in tmp_path.glob("*.html") if path.name != "report.html"]
    assert len(pages) == len(outcome.figures) > 0
    for path in pages:
        assert re.findall(r'src="([^"]*)"', path.read_text("utf-8")) == ["plotly.min.js"]
    assert "<script src" not in (tmp_path / "report.html").read_text("utf-8")[:2000]
    assert len(list(tmp_path.glob("*.csv"))) == len(outcome.tables) + bool(outcome.claims)
    assert json.loads((tmp_path / "settings.json").read_text())["seed"] == 0
    if name == "curriculum":  # two seeds decide no test between groups
        assert UNFROZEN in outcome.tables[0].columns["Group"]
        assert min(outcome.tables[0].columns["p, permutation"]) > 0.3
        assert "12 networks in one configuration" in outcome.scale
    for exhibit in outcome.exhibits:
        assert len(exhibit.systems) > 1
        resolve(exhibit.method, {k: v for k, v in exhibit.settings.items() if k != "method"})

    settings, loaded = _record.loads((tmp_path / "outcome.json").read_text("utf-8"))
    recorded = panel.Run(panel.Request(name, settings), loaded, recorded=True)
    monkeypatch.setattr(panel, "_recorded", lambda name: recorded)
    app = open_study(name)
    assert markdown(outcome.sentence) in words(app)
    assert len(app.dataframe) == len(outcome.tables)
    assert len(app.get("plotly_chart")) == len(outcome.figures[0].charts)
    assert app.code[0].value == study_files.command(name, find(name), settings)
    assert not differs(app)
    assert all(own.value == settings[own.key[len(name) + 7 :]] for own in app.number_input)

    opening = [own.label for own in app.button if own.label.startswith("Open")]
    if remake := find(name).remake:
        made = [system.digest for system in remake(settings)]
        assert made == [system.digest for system in outcome.exhibits[0].systems]
    assert all(("quick run" in label) != bool(remake) for label in opening)


@pytest.mark.parametrize("path", sorted((SAMPLES / "studies").glob("*.json")), ids=lambda p: p.stem)
def test_a_recorded_run_has_the_settings_of_its_study(path):
    settings, outcome = _record.loads(stored := path.read_text("utf-8"))
    assert _record.dumps(settings, outcome, json.loads(stored)["stamp"]) == stored
    assert not re.search('"(Outcome|Figure|Plot|Series|Bars|Heatmap|Exhibit)"', stored)
    assert find(path.stem).resolve(given=settings) == settings
    assert all(len(figures.draw(figure)) == len(figure.charts) for figure in outcome.figures)


@pytest.mark.parametrize("path", sorted((SAMPLES / "studies").glob("*.json")), ids=lambda p: p.stem)
def test_a_recorded_run_is_not_stale(path):
    recorded, now = json.loads(path.read_text("utf-8"))["stamp"], stamp(path.stem, SAMPLES)
    remedy = "Record the study again, as sample_data/README.md says."
    assert (recorded["code"], recorded["data"]) == (now["code"], now["data"]), remedy
    for part, values in recorded["core"].items():
        assert now["core"][part] == pytest.approx(values, rel=1e-4, abs=1e-6), f"{part}. {remedy}"


def test_a_stamp_follows_the_data_the_studys_code_and_the_core(tmp_path, monkeypatch):
    (tmp_path / "mamba").mkdir()
    before = stamp("mamba", tmp_path)
    (tmp_path / "mamba" / "more.npz").write_bytes(b"1")
    read = Path.read_text
    edit = lambda path, **how: read(path, **how) + "#" * (path.stem == "_cohort_statistics")  # noqa: E731
    monkeypatch.setattr(Path, "read_text", edit)
    monkeypatch.setattr("koopcore._spectrum._TEMPER", 0.8)
    after = stamp("mamba", tmp_path)
    assert all(before[part] != after[part] for part in ("code", "data", "core"))
    assert before["core"]["cka"] == after["core"]["cka"]


@pytest.mark.parametrize("name", STUDIES)
def test_the_shown_command_gives_the_same_settings(name):
    study, parser = find(name), command.parser()
    for size in SIZES:
        settings = study.resolve(size, {"seed": 7})
        settings |= {key: not value for key, value in settings.items() if isinstance(value, bool)}
        arguments = parser.parse_args(shlex.split(study_files.command(name, study, settings))[2:])
        assert study.resolve(arguments.size, common.given(arguments, study.settings)) == settings


def test_the_page_never_sets_free_text_or_a_command_only_setting():
    settings = table(
        Setting("folder", "Folder", str, None, ""),
        Setting("train", "Train", bool, False, ""),
        Setting("kind", "Kind", str, "a", "", choices=("a", "b")),
    )
    full = {"folder": "/data", "train": True, "kind": "b"}
    study = replace(_fmri.STUDY, settings=settings, full=full, command_only=("train",))
    assert list(study.page_settings) == ["kind"]
    assert panel.preset(study, "full") == {"folder": None, "train": False, "kind": "b"}


@pytest.mark.usefixtures("on_a_thread")
def test_a_run_and_its_form_outlive_another_study_and_another_page():
    app = open_study("fmri")
    assert not app.text_input
    first = words(app)
    run(app.number_input(key="study-fmri-window").set_value(4))
    assert "window" in differs(app)[0]
    assert words(app) == first
    assert "--window 4" in finish(app).code[0].value
    second = words(app)
    assert second != first

    run(app.selectbox(key="study").set_value("table-1"))
    run(app.selectbox(key="study").set_value("fmri"))
    run(run(app.switch_page("pages/Learn.py")).switch_page("pages/Studies.py"))
    assert (words(app), app.number_input(key="study-fmri-window").value) == (second, 4)
    assert not differs(app)
    linked = open_study("fmri", app.session_state["choices"])
    assert linked.number_input(key="study-fmri-window").value == 4
    assert not list(linked.session_state["session"].jobs), "a link starts nothing"

    current = press(app, "Open").session_state["session"]
    assert (current.data, len(current.dataset.systems)) == (STUDY, 25)
    assert current.chosen == {"window": 4, "rank": 50, **AS_PUBLISHED}
    assert app.title[0].value == "Compare"


def test_a_run_goes_on_in_another_process_beside_other_pages_and_can_be_stopped():
    before = set(psutil.Process().children())
    app = press(open_study("table-1"), "Run")
    [job] = app.session_state["session"].jobs
    run(app.switch_page("pages/Learn.py"))
    assert job.running
    assert any(
        "popen_loky" in " ".join(own.cmdline()) for own in set(psutil.Process().children()) - before
    )
    assert markdown(find("table-1").title) in app.sidebar.get("progress")[0].proto.text
    press(app, "Stop")
    job.wait()
    assert not job.done
    assert "Resume" in [own.label for own in run(app.switch_page("pages/Studies.py")).button]


@pytest.mark.parametrize(
    "remake", [None, lambda _: [System(np.sin(np.arange(99) * w)) for w in (1, 2)]]
)
@pytest.mark.usefixtures("on_a_thread")
def test_a_recorded_run_opens_its_own_systems_or_says_whose(remake, monkeypatch):
    open_study("fmri")
    settings, outcome = _record.loads(
        _record.dumps(find("fmri").resolve(), panel._QUICK["fmri"], {})
    )
    assert not outcome.exhibits[0].systems
    recorded = panel.Run(panel.Request("fmri", settings), outcome, recorded=True)
    monkeypatch.setattr(panel, "_recorded", lambda name: recorded)
    monkeypatch.setattr(_fmri, "STUDY", replace(_fmri.STUDY, remake=remake))
    dataset = press(open_study("fmri"), "Open").session_state["session"].dataset
    assert (len(dataset.systems), "quick run" in dataset.title) == (
        (2, False) if remake else (25, True)
    )


@pytest.mark.usefixtures("on_a_thread")
def test_a_result_on_own_data_is_not_shared_and_goes_with_the_data():
    rng = np.random.default_rng(0)
    systems = [System(rng.normal(size=(80, 4)), name=name, channels=NAMES) for name in NAMES]
    app = open_study("fmri")
    current = app.session_state["session"]
    current.show(STUDY, "mine", "", systems)
    run(app).toggle(key="study-fmri-own").set_value(True).run()
    assert "4 regions × 4 subjects" in words(finish(app))
    assert "your data" not in panel._QUICK["fmri"].scale
    current.show(STUDY, "mine", "", [System(rng.normal(size=80))])
    assert "neurolib" in words(run(app))
    assert "one region" in finish(app).error[0].value
    assert "neurolib" in words(press(app, "Drop"))


def test_names_stay_text_in_every_file():
    charts = [
        Plot(NAMES[1], [Series(name, [[0, 1]], labels=[name]) for name in NAMES], NAMES[:2]),
        Bars(NAMES[1], NAMES, {name: np.ones(4) for name in NAMES}, NAMES[1]),
        Heatmap(NAMES[1], np.eye(4), NAMES, NAMES, NAMES[1]),
    ]
    same = Table("../x", dict.fromkeys(NAMES, NAMES), NAMES[1])
    outcome = Outcome(NAMES[1], "", [], [same, same], [Figure("Report", NAMES[1], charts)])
    archive = zipfile.ZipFile(io.BytesIO(panel.archive(panel.Request("fmri", {}), outcome)))
    assert {"x.csv", "x-2.csv", "report-2.html", "report.html"} < set(archive.namelist())
    rows = list(csv.reader(io.StringIO(archive.read("x.csv").decode())))
    assert rows[0] == [row[0] for row in rows[1:]] == ["'=1+1", *NAMES[1:]]
    assert "<b>x" not in archive.read("report.html").decode()
    assert not any("<b>x" in str(chart.to_dict()) for chart in figures.draw(outcome.figures[0]))


def test_the_command_reads_own_regions_and_explains_bad_input(tmp_path, capsys):
    out = ["--out", str(tmp_path)]
    data = ["--data", str(SAMPLES / _fmri.SAMPLE)]
    assert main(["study", "fmri", *data, "--regions", "Insula, Cuneus", *out]) == 0
    assert "2 regions × 5 subjects, from your data" in capsys.readouterr().out
    for flags, message in (
        (["fmri", "--regions", "Insul,Cuneus"], "Did you mean Insula"),
        (["lorenz", "--clips", "1"], "from 2 to 200"),
        (["decision", "--paper-settings"], "at least 1,280 steps"),
        (["decision", "--steps", "1000000", "--trials", "10000"], "memory"),
    ):
        assert main(["study", *flags, *out]) == 2
        assert message in capsys.readouterr().err


def test_a_group_keeps_its_colour_from_figure_to_figure():
    def lines(*names):
        return Figure("", "", [Plot("", [Series(name, [[0, 1]]) for name in names], ("x", "y"))])

    both = [lines("x", "y"), lines("a", "x", "y")]
    alone, mixed = ([t.marker.color for t in figures.draw(one, both)[0].data] for one in both)
    assert alone == mixed[1:] == [Palette("xy").colour(name) for name in "xy"]
    assert mixed[0] not in alone
