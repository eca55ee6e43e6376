"""A method is one entry: everything else follows from it."""

import numpy as np
import pytest
from reference import coloured
from streamlit.testing.v1 import AppTest

import koopcore as kc
from koopui.cli import main
from koopui.paths import APP_FOLDER
from koopui.shell import PAGES


def memory(signal, settings):
    values = signal.values
    return {"lag": np.array(np.vdot(values[:, 1:], values[:, :-1]) / np.vdot(values, values))}


@pytest.fixture(autouse=True)
def toy(monkeypatch):
    method = kc.Method(
        "Memory",
        "Compares the correlation from one step to the next.",
        summarise=memory,
        between=kc.pair_by_pair(lambda a, b: abs(a["lag"] - b["lag"])),
        prose="Systems were compared by their correlation at lag 1.",
    )
    monkeypatch.setitem(kc.METHODS, "memory", method)


def test_it_is_compared_tested_swept_saved_and_reported(tmp_path):
    tones = [np.sin(2 * np.pi * np.arange(6000) / period) for period in (4, 6)]
    assert kc.compare(tones, "memory").distances[0, 1] == pytest.approx(0.5, abs=1e-3)
    systems = [kc.System(coloured(i, 200), group="ab"[i % 2]) for i in range(8)]
    result = kc.compare(systems, "memory")
    sweep = kc.sweep(systems, {"downsample": [1, 2]}, "memory")
    kc.Project(systems, result.settings, results=[kc.group_test(result), sweep]).export(tmp_path)
    assert "correlation at lag 1" in (tmp_path / "report.html").read_text(encoding="utf-8")
    assert (
        main(["compare", str(tmp_path / "analysis.koopscope"), "--out", str(tmp_path / "a")]) == 0
    )
    written = np.loadtxt(tmp_path / "a/distances.csv", delimiter=",", skiprows=1, usecols=1)
    assert written == pytest.approx(result.distances[0])


@pytest.mark.parametrize("page", ["Overview", "Spectrum", "Compare", "Tune", "Evidence", "Export"])
def test_the_pages_run_it(page):
    app = AppTest.from_file(str(APP_FOLDER / "app.py"), default_timeout=120)
    app.switch_page(PAGES[page][0]).query_params.update(data="linear", method="memory")
    assert not app.run().exception
    assert not app.error
    assert app.session_state["session"].method == "memory"
