"""Every study through the command and the page, and what the two share."""

import csv
import io
import json
import re
import shlex
import zipfile
from dataclasses import replace

import numpy as np
import pytest
from streamlit.testing.v1 import AppTest

from koopcore import Setting, System, table
from koopcore._methods import resolve
from koopcore.plot import Palette
from koopstudies import _fmri, _record
from koopstudies._catalogue import STUDIES, find
from koopstudies._outcome import Bars, Figure, Heatmap, Outcome, Plot, Series, Table
from koopstudies._study import SIZES
from koopui import study_files
from koopui.cli import main
from koopui.commands import common, study as command
from koopui.figures import studies as figures
from koopui.panels import study as panel
from koopui.paths import APP_FOLDER, SAMPLES
from koopui.state import STUDY
from koopui.text import markdown

pytestmark = pytest.mark.usefixtures("checked_figures")

NAMES = ["=1+1", "<b>x</b>", "![a](b)", "被试 1"]


@pytest.fixture(autouse=True)
def fresh_page(monkeypatch):
    monkeypatch.setattr(panel, "_QUICK", {})


def run(app_or_widget):
    app = app_or_widget.run()
    assert not app.exception, app.exception[0].stack_trace
    return app


def open_study(name):
    app = AppTest.from_file(str(APP_FOLDER / "app.py"), default_timeout=120)
    app.query_params["study"] = name
    return run(app.switch_page("pages/Studies.py"))


def press(app, label):
    return run(next(button for button in app.button if button.label.startswith(label)).click())


def words(app):
    return " ".join(element.value for element in app.markdown)


@pytest.mark.parametrize("name", STUDIES)
def test_a_quick_run_is_written_and_shown(name, tmp_path, monkeypatch):
    outcomes, real = [], study_files.files
    monkeypatch.setattr(study_files, "files", lambda *a: outcomes.append(a[-1]) or real(*a))
    assert main(["study", name, "--quick", "--out", str(tmp_path)]) == 0
    [outcome] = outcomes

    pages = [path for path in tmp_path.glob("*.html") if path.name != "report.html"]
    assert len(pages) == len(outcome.figures) > 0
    for path in pages:
        assert re.findall(r'src="([^"]*)"', path.read_text("utf-8")) == ["plotly.min.js"]
    assert "<script src" not in (tmp_path / "report.html").read_text("utf-8")[:2000]
    assert len(list(tmp_path.glob("*.csv"))) == len(outcome.tables) + bool(outcome.claims)
    assert json.loads((tmp_path / "settings.json").read_text())["seed"] == 0
    for exhibit in outcome.exhibits:
        assert len(exhibit.systems) > 1
        resolve(exhibit.method, {k: v for k, v in exhibit.settings.items() if k != "method"})

    settings, loaded = _record.loads((tmp_path / "outcome.json").read_text("utf-8"))
    recorded = panel.Request(name, settings, outcome=loaded, recorded=True)
    monkeypatch.setattr(panel, "_recorded", lambda name: recorded)
    app = open_study(name)
    assert markdown(outcome.sentence) in words(app)
    assert len(app.dataframe) == len(outcome.tables)
    assert len(app.get("plotly_chart")) == len(outcome.figures[0].charts)
    assert app.code[0].value in (
        f"koopscope study {name}{q} --out {name}" for q in (" --quick", "")
    )


@pytest.mark.parametrize("path", sorted((SAMPLES / "studies").glob("*.json")), ids=lambda p: p.stem)
def test_a_recorded_run_has_the_settings_of_its_study(path):
    settings, outcome = _record.loads(stored := path.read_text("utf-8"))
    assert _record.dumps(settings, outcome) == stored
    assert not re.search('"(Outcome|Figure|Plot|Series|Bars|Heatmap|Exhibit)"', stored)
    assert find(path.stem).resolve(given=settings) == settings
    assert all(len(figures.draw(figure)) == len(figure.charts) for figure in outcome.figures)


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


def test_a_study_runs_again_and_opens_in_the_other_pages():
    app = open_study("fmri")
    assert not app.text_input
    first = words(app)
    app.number_input(key="study-fmri-quick-window").set_value(4)
    assert "--window 4" in press(app, "Run").code[0].value
    assert words(app) != first
    current = press(app, "Open").session_state["session"]
    assert (current.data, len(current.dataset.systems)) == (STUDY, 25)
    assert current.chosen == {"window": 4, "rank": 50, "angles": "keep", "baselines": "keep"}
    assert app.title[0].value == "Compare"


def test_a_recorded_run_opens_the_systems_of_a_quick_one(monkeypatch):
    study = find("fmri")
    settings = study.resolve()
    _, outcome = _record.loads(_record.dumps(settings, study.run(panel.Context(SAMPLES))))
    assert not outcome.exhibits[0].systems
    recorded = panel.Request("fmri", settings, outcome=outcome, recorded=True)
    monkeypatch.setattr(panel, "_recorded", lambda name: recorded)
    assert len(press(open_study("fmri"), "Open").session_state["session"].dataset.systems) == 25


def test_a_result_on_own_data_is_not_shared_and_goes_with_the_data():
    rng = np.random.default_rng(0)
    systems = [System(rng.normal(size=(80, 4)), name=name, channels=NAMES) for name in NAMES]
    app = open_study("fmri")
    current = app.session_state["session"]
    current.show(STUDY, "mine", "", systems)
    run(app).toggle(key="study-own").set_value(True)
    assert "4 regions × 4 subjects" in words(press(app, "Run"))
    assert "your data" not in panel._QUICK["fmri"].scale
    current.show(STUDY, "mine", "", [System(rng.normal(size=80))])
    assert "neurolib" in words(run(app))
    assert "one region" in press(app, "Run").error[0].value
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
