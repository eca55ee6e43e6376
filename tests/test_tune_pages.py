"""The Tune and Ablation pages, `koopscope sweep`, and their manual."""

import csv
import json
import re
import threading
from dataclasses import replace

import numpy as np
import pytest
import streamlit as st
from streamlit.testing.v1 import AppTest
from test_tuning import START, family

import koopcore
from koopcore import System
from koopcore.plot import SweepChart
from koopcore.tuning import Sweeper, Tuned, _axes, from_record, grid_of, sweep
from koopui.cli import main
from koopui.datasets import Dataset
from koopui.panels import work
from koopui.paths import APP_FOLDER
from koopui.state import SIMULATION, Session

pytestmark = pytest.mark.usefixtures("checked_figures")

TWO_CELLS = {"sweep-extend": "False", "sweep-window-values": "4, 8", "sweep-rank-values": "2"}
TABS = {
    "Tune": ["Sweep", "Suggest settings", "Robustness", "History"],
    "Ablation": ["Embedding and selection", "Methods side by side", "Added noise"],
}


def run(app_or_widget):
    app = app_or_widget.run()
    assert not app.exception, app.exception[0].value
    return app


@pytest.fixture(autouse=True)
def _small_grids(monkeypatch):
    for name, values in {"window": (4, 8), "rank": (2,), "downsample": (1, 2)}.items():
        monkeypatch.setitem(_axes._USUAL, name, values)
    monkeypatch.setattr(_axes, "_OCTAVES", (1, 2))
    monkeypatch.setattr(_axes, "_NEARBY", {"rank": (1,)})


@pytest.fixture(autouse=True)
def _given_session(monkeypatch):
    monkeypatch.setattr("koopui.shell.session", lambda page: st.session_state["session"])


def start(page, systems, method="koopstd-weighted", link=(), **settings):
    current = Session(SIMULATION, {SIMULATION: Dataset.of("Test", "", systems)})
    current.apply(method, {"rank": 2} | settings)
    return reload(page, current, link), current


def reload(page, current, link):
    """A new tab of the same workspace, at this address."""
    app = AppTest.from_file(str(APP_FOLDER / "app.py"), default_timeout=120)
    app.session_state["session"] = current
    app.switch_page(f"pages/{page}.py").query_params.update(link)
    return run(app)


def finish(app):
    """The page once its jobs have ended."""
    running = [job for job in app.session_state["session"].jobs if job.running]
    assert all(job.wait(120) for job in running)
    return run(app)


def open_tab(app, page, tab):
    app.session_state[f"{page.lower()}-tab"] = tab
    return run(app)


def press(app, label):
    return run(next(button for button in app.main.button if button.label == label).click())


def words(elements):
    return re.sub("[\\\\\u2060]", "", " ".join(element.value for element in elements))


def test_a_sweep_opens_by_itself_and_counts_once_it_is_chosen_from_or_asked_for():
    systems = family(copies=4, angles=(0.4, 0.55), steps=80)
    app, current = start("Tune", systems)
    history = current.dataset.history
    assert "is highest at window" in words(finish(app).markdown)
    assert (history, current.findings) == ([], [])
    press(app, "Pin the current result")
    press(app, "Apply the best")
    [opening] = map(from_record, history)
    assert Tuned.of(history, systems, opening.settings).searches == 1
    assert len(current.jobs.named("Sweep")) == 1
    changed = finish(app).table[0].value.set_index("What")
    assert changed.loc["Window"].tolist()[:2] == ["16", str(opening.best.values[0])]
    assert changed["Current"]["Nearest-neighbour accuracy"].startswith(f"{opening.best.score:.0%}")
    press(app, "Unpin")

    app.toggle("sweep-extend").set_value(False)
    app.text_input("sweep-window-values").set_value("3, 999")
    app.text_input("sweep-rank-values").set_value("2")
    run(app.multiselect("sweep-over").set_value(["window", "rank", "hop", "delays"]))
    app.text_input("sweep-hop-values").set_value("1:2")
    run(app.text_input("sweep-delays-values").set_value("5"))
    assert "4 to go" in words(app.caption)
    finish(press(app, "Start the sweep"))
    over = {"window": [3, 999], "rank": [2], "hop": [1, 2], "delays": [5]}
    assert from_record(history[1]).cells == sweep(systems, over, **START).cells
    assert "Each cell has its best hop" in words(app.caption)
    history += [{"kind": "sweep"}, None]
    open_tab(app, "Tune", "History")
    assert len(app.dataframe[0].value) == 2
    assert "Held out, run 1 gives" in words(app.markdown)


def test_a_stopped_sweep_resumes_after_a_reload_and_goes_on_under_another_page(monkeypatch):
    turns, step = threading.Semaphore(2), Sweeper.step
    monkeypatch.setattr(Sweeper, "step", lambda *own: turns.acquire(timeout=60) and step(*own))
    app, current = start("Tune", family(copies=2, steps=70), link=TWO_CELLS)
    finish(app)
    run(app.text_input("sweep-window-values").set_value("2, 3, 5, 6"))
    press(app, "Start the sweep")
    turns.release(2)
    job = current.jobs.named("Sweep")[-1][1]
    while job.pace.stage[1] < 2:
        job.wait(0.02)
    press(app, "Stop")
    turns.release()
    job.wait(60)
    assert [record["complete"] for record in current.dataset.history] == [False]

    app = reload("Tune", current, app.session_state["choices"])
    assert app.text_input("sweep-window-values").value == "2, 3, 5, 6"
    assert "2 to go" in words(app.caption)
    run(press(app, "Resume").switch_page("pages/Learn.py"))
    turns.release(2)
    job.wait(60)
    assert [record["complete"] for record in current.dataset.history] == [True]


def test_large_data_open_on_a_subsample_and_bad_values_get_a_message(monkeypatch):
    monkeypatch.setattr("koopui.panels.work.sample_for", lambda *given: (4, 50))
    app, current = start("Tune", family(copies=3, steps=60), link=TWO_CELLS)
    assert "a subsample: 4 of the 6 systems, and the first 50 steps" in words(app.caption)
    finish(run(finish(app).toggle("all-data").set_value(True)))
    assert [job.held.now.result().systems for job in current.jobs] == [4, 6]
    run(app.text_input("sweep-window-values").set_value("![a](b)"))
    assert "is not a value of window" in words(app.error)
    assert "![a](b)" not in app.error[0].value
    assert not run(app.text_input("sweep-window-values").set_value("")).error


def test_a_suggestion_an_ablation_cell_and_the_best_method_are_applied():
    slow = [np.sin(np.arange(4000) * step) for step in (0.02, 0.021, 0.03, 0.031)]
    systems = [System(x, group=k // 2) for k, x in enumerate(slow)]
    app, current = start("Tune", systems, "cka", {"tune-tab": "Suggest settings"})
    press(finish(app), "Apply these settings")
    assert (current.method, current.chosen) == ("cka", {"downsample": 15})
    assert not app.main.button
    current.apply("koopstd-weighted", {"downsample": 15, "rank": 2})
    systems = current.dataset.systems
    app = finish(reload("Ablation", current, {}))
    assert "Ablation" in [finding.title for finding in current.findings]
    assert current.dataset.history == []
    run(app.button("apply-stft-residual").click())
    assert (current.method, current.values["downsample"]) == ("koopstd", 15)
    assert Tuned.of(current.dataset.history, systems, work.settled(current))

    link = {"ablation-tab": "Methods side by side", "ablation-methods": ["amplitude", "subspace"]}
    run(finish(reload("Ablation", current, link)).button("use-best").click())
    assert current.method in link["ablation-methods"]
    assert Tuned.of(current.dataset.history, systems, work.settled(current)).searches == 2


def test_the_robustness_text_speaks_only_of_what_is_mapped():
    systems = [own.replace(group=None) for own in family(copies=2, steps=60)]
    app, _ = start("Tune", systems, "cka", {"tune-tab": "Robustness"})
    text = words([*finish(app).main.markdown, *app.main.caption])
    assert "downsample by 1 to 2" in text
    assert not re.search("window|frame|label", text)
    assert (
        "of the 1" not in sweep(systems, {"downsample": [1]}, "cka", objective="agreement").sentence
    )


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
def test_every_tab_gives_a_figure_or_a_reason(case, method, monkeypatch):
    monkeypatch.setattr(work, "_FIRST_DRAW", 120)  # so that each is drawn once, when it is done
    monkeypatch.setattr("koopui.panels.suggest._AT_ONCE", 120)
    monkeypatch.setattr("koopui.panels.pinned._AT_ONCE", 120)
    systems = AWKWARD[case](family(copies=2, steps=60))
    link = {"ablation-methods": ["koopstd", "cka"], "noise-methods": [""], "pin": "method:koopstd"}
    app, current = start("Tune", systems, method, TWO_CELLS | link)
    for page, tabs in TABS.items():
        for tab in tabs:
            if tab != "Sweep":
                open_tab(app.switch_page(f"pages/{page}.py"), page, tab)
            assert app.main.get("plotly_chart") or app.table or app.error or app.info
    assert not any("failed with" in str(job.error) for job in current.jobs)


@pytest.mark.parametrize(
    ("over", "search"),
    [
        ({"window": [2, 90]}, False),
        ({"window": [56, 62]}, True),
        ({"window": [2, 90], "delays": [3], "hop": [1, 2]}, False),
        ({"window": [57, 60], "hop": [1, 2]}, True),
    ],
)
def test_a_click_finds_its_cell_unless_that_is_impossible(over, search):
    result = sweep(
        family(copies=1, steps=60), over, objective="residual", search=search, rank=2, **START
    )
    chart = SweepChart(result, grid_of(result))
    assert chart.figure(300, result.best.values).data
    for cell in result.cells:
        column, row = [*map(round, chart.place(cell.values)), 0][:2]
        assert chart.clicked(row, column) == (None if cell.score is None else cell.values)


@pytest.mark.filterwarnings("error:constrained_layout")
def test_a_figure_shows_the_best_of_the_settings_that_it_hides():
    result = sweep(
        family(copies=2, steps=60),
        {"window": [2, 6], "rank": [1, 2], "hop": [1, 3]},
        objective="silhouette",
        **START,
    )
    scores = np.reshape([cell.score for cell in result.cells], (2, 2, 2))
    assert np.array_equal(
        koopcore.plot.sweep(result, show=["hop", "window"]).data[1].z, scores.max(axis=1)
    )
    far = koopcore.plot.sweep(replace(result, chance=50.0), show="rank")
    assert np.array_equal(far.data[0].y, scores.max(axis=(0, 2)))
    assert koopcore.plot.render(far, "svg")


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
    again = ["compare", recordings, "--out", str(tmp_path / "again"), "--hop", "2", "--settings"]
    assert main([*again, str(tmp_path / "settings.json")]) == 0
    read = json.loads((tmp_path / "again" / "settings.json").read_text())
    assert read == expected.settings | {"hop": 2}
    for text in ("[1]", "{", '{"windw": 4}', '{"method": 4}'):
        (tmp_path / "bad.json").write_text(text)
        assert main([*again, str(tmp_path / "bad.json")]) == 2
        assert "bad.json" in capsys.readouterr().err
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
