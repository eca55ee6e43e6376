"""The Tune and Ablation pages, `koopscope sweep`, and their manual."""

import csv
import json
import re

import numpy as np
import pytest
from streamlit.testing.v1 import AppTest
from test_tuning import family

import koopcore
from koopcore import DEFAULT_METHOD, System
from koopcore.plot import SweepChart
from koopcore.tuning import from_record, grid_of, sweep
from koopui.cli import main
from koopui.panels import work
from koopui.paths import APP_FOLDER
from koopui.state import SIMULATION

pytestmark = pytest.mark.usefixtures("checked_figures")

TABS = {
    "Tune": ["Sweep", "Suggest settings", "Robustness", "History"],
    "Ablation": ["Embedding and selection", "Methods side by side", "Added noise"],
}


def run(app_or_widget):
    app = app_or_widget.run()
    assert not app.exception, app.exception[0].stack_trace
    return app


def start(page, systems, method="koopstd-weighted", **settings):
    app = AppTest.from_file(str(APP_FOLDER / "app.py"), default_timeout=120)
    app.query_params["data"] = "linear"  # the quickest sample
    current = run(app.switch_page("pages/Data.py")).session_state["session"]
    current.show(SIMULATION, "Test", "", systems)
    current.apply(method, settings)
    return run(app.switch_page(f"pages/{page}.py")), current


def open_tab(app, page, tab):
    app.session_state[f"{page.lower()}-tab"] = tab
    return run(app)


def press(app, label):
    return run(next(button for button in app.button if button.label == label).click())


def words(elements):
    return re.sub("[\\\\\u2060]", "", " ".join(element.value for element in elements))


def test_a_sweep_is_run_applied_reported_and_compared():
    systems = family(copies=4, angles=(0.4, 0.55))
    app, current = start("Tune", systems, DEFAULT_METHOD)
    assert "At window 16 and rank 24" in words(app.markdown)
    app.text_input("tune-values-0").set_value("2, 8, 999")
    app.text_input("tune-values-1").set_value("2:4:2")
    run(app.selectbox("tune-objective").set_value("silhouette"))
    assert "4 to go" in words(app.caption)
    assert current.dataset.history == []

    press(app, "Start the sweep")
    expected = sweep(systems, {"window": [2, 8, 999], "rank": [2, 4]}, objective="silhouette")
    assert [from_record(record) for record in current.dataset.history] == [expected]
    press(app, "Apply the best")
    assert (current.values["window"], current.values["rank"]) == expected.best.values
    assert "All 6 done" in words(app.caption)
    assert current.findings == [koopcore.Finding.of(expected)]

    shown = words(run(app.switch_page("pages/Evidence.py")).markdown)
    assert f"p = {expected.p_value:.3g}), allowing for the tuning" in shown
    run(app.switch_page("pages/Tune.py"))

    run(app.selectbox("tune-axis-1").set_value("Nothing"))
    run(app.text_input("tune-values-0").set_value("3, 5"))
    press(app, "Start the sweep")
    current.dataset.history += [{"kind": "sweep"}, None]
    open_tab(app, "Tune", "History")
    assert len(app.dataframe[0].value) == 3  # one of them came whole from the cache
    assert "Held out, run 2 gives" in words(app.markdown)


def test_a_stopped_sweep_keeps_its_cells_over_a_page_switch(monkeypatch, fits):
    app, current = start("Tune", family(copies=2, steps=90))
    with monkeypatch.context() as patch:
        patch.setattr(work, "_SLICE", 0)
        patch.setattr(work.st, "rerun", lambda: None)  # one cell for each run of the script
        press(app, "Start the sweep")
        run(app)
        press(app, "Stop")
    assert [record["complete"] for record in current.dataset.history] == [False]
    done = app.session_state["task-sweep"].work.done
    run(app.switch_page("pages/Ablation.py"))
    fits.clear()
    run(app.switch_page("pages/Tune.py"))
    assert (app.session_state["task-sweep"].work.done, fits) == (done, [])
    press(app, "Start the sweep")
    assert [record["complete"] for record in current.dataset.history] == [True]


def test_bad_values_get_a_message_and_keep_the_controls():
    app, _ = start("Tune", family(copies=2))
    run(app.text_input("tune-values-0").set_value("![a](b)"))
    assert "is not a value of window" in words(app.error)
    assert "![a](b)" not in app.error[0].value
    assert not run(app.text_input("tune-values-0").set_value("")).error


def test_a_suggestion_and_an_ablation_cell_are_applied():
    slow = [np.sin(np.arange(4000) * step) for step in (0.02, 0.021, 0.03, 0.031)]
    app, current = start("Tune", [System(x, group=k // 2) for k, x in enumerate(slow)])
    open_tab(app, "Tune", "Suggest settings")
    button = next(button for button in app.button if button.label == "Apply these settings")
    app.session_state["tune-tab"] = "Suggest settings"
    run(button.click())
    assert current.chosen["downsample"] == 15
    run(app.switch_page("pages/Ablation.py"))
    press(app, "Fill the grid")
    assert "Ablation" in [finding.title for finding in current.findings]
    run(app.button("apply-stft-residual").click())
    assert (current.method, current.values["downsample"]) == ("koopstd", 15)
    assert "of a sweep on these groups" in words(run(app.switch_page("pages/Evidence.py")).info)


NAMES = ["=1+1", "<b>x</b>", "![a](b)", "被试 1"]
AWKWARD = {
    "one system": lambda s: s[:1],
    "no groups": lambda s: [x.replace(group=None) for x in s],
    "one subject a group": lambda s: [x.replace(subject=x.group) for x in s],
    "names and rates": lambda s: [
        x.replace(name=n, group=NAMES[k // 2], rate=[50, 100, None, 50][k])
        for k, (x, n) in enumerate(zip(s, NAMES, strict=True))
    ],
    "too short": lambda s: [System(x.trials[0][:3], group=x.group) for x in s],
    "all broken": lambda s: [System([np.nan] * 30, group=x.group) for x in s],
}


@pytest.mark.parametrize(
    ("case", "method"), [*((case, "koopstd-weighted") for case in AWKWARD), ("no groups", "cka")]
)
def test_every_tab_gives_a_figure_or_a_reason(case, method):
    systems = AWKWARD[case](family(copies=2, steps=60))
    app, _ = start("Tune", systems, method, rank=2)
    for page, tabs in TABS.items():
        app.switch_page(f"pages/{page}.py")
        for tab in tabs:
            open_tab(app, page, tab)
            for button in app.button:
                if (button.key or "").startswith("run-") and not button.disabled:
                    app.session_state[f"task-{button.key[4:]}"].running = True
                    open_tab(app, page, tab)
            assert app.get("plotly_chart") or app.table or app.error or app.info


@pytest.mark.parametrize("search", [False, True])
@pytest.mark.parametrize("over", [{"window": [2, 90]}, {"window": [2, 90], "hop": [1, 2]}])
def test_a_click_finds_its_cell_unless_that_is_impossible(over, search):
    result = sweep(family(copies=2, steps=60), over, objective="residual", search=search, rank=2)
    chart = SweepChart(result, grid_of(result))
    assert chart.figure(300, result.best.values).data
    for cell in result.cells:
        column, row = [*map(round, chart.place(cell.values)), 0][:2]
        assert chart.clicked(row, column) == (None if cell.score is None else cell.values)


@pytest.fixture
def recordings(tmp_path):
    systems = family(copies=3, steps=80)
    path = tmp_path / "set.npz"
    np.savez(path, X=[s.trials[0] for s in systems], y=[s.group for s in systems])
    return str(path)


def test_the_command_sweeps_without_flags(recordings, tmp_path, capsys):
    assert main(["sweep", recordings, "--out", str(tmp_path)]) == 0
    expected = sweep(koopcore.load(recordings))
    assert expected.sentence in capsys.readouterr().out
    assert from_record(json.loads((tmp_path / "sweep.json").read_text())) == expected
    assert json.loads((tmp_path / "settings.json").read_text()) == expected.settings
    rows = list(csv.DictReader((tmp_path / "sweep.csv").read_text().splitlines()))
    assert [float(row["accuracy"]) for row in rows] == [cell.score for cell in expected.cells]


def test_the_commands_flags(recordings, tmp_path, capsys):
    command = ["sweep", recordings, "--out", str(tmp_path / "out"), "--method", "dsa-wasserstein"]
    assert main([*command, "--estimate"]) == 0
    assert not list(tmp_path.glob("out/*"))
    flags = ["--vary", "delay-interval=1:3", "--vary", "detrend", "--suggest", "--rank", "3"]
    assert main([*command, *flags, "--objective", "prediction"]) == 0
    record = json.loads((tmp_path / "out" / "sweep.json").read_text())
    assert (len(record["cells"]), record["start"]["rank"]) == (6, 3)
    assert main([*command, "--vary", "rank=2", "--vary", "rank=3"]) == 2
    assert "varied twice" in capsys.readouterr().err
