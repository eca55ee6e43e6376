"""A question about a file or a comparison, in the dashboard and in the command."""

import shlex

import numpy as np
import pytest
from test_pages import press, run, start, visit, words

from koopcore import Choice, ReadError, System
from koopcore.io import _load
from koopui.cli import main


@pytest.fixture
def reads(monkeypatch):
    """Every file asks for its rate. The list holds the rate of each reading."""
    rates = []

    def read(source, corrections, reading):
        rates.append(corrections["rate"])
        if not corrections["rate"]:
            choices = [Choice(f"*{rate:g}* Hz", {"rate": rate}) for rate in (10.0, 20.0)]
            raise ReadError("Which rate?", choices)
        noise = np.random.default_rng(len(rates)).normal(size=(300, 2))
        reading.systems = [System(noise, name=source.stem)]

    monkeypatch.setattr(_load, "_reader", lambda *_: _load.Reader("asking", read))
    return rates


def test_one_click_answers_for_all_files_that_ask_and_previews_are_drawn_once(reads):
    app = start(data="linear")
    for name in "ab":
        app.file_uploader[0].upload(f"{name}.csv", b"1,2\n3,4\n")
    run(app)
    for page in ("Spectrum", "Data", "Overview"):
        assert "Which rate?" in words(visit(app, page).info)
        assert len(app.get("plotly_chart")) == 2
        assert not app.warning
    assert reads == [None, None, 10, 20]
    press(app, r"\*20\* Hz")
    assert [system.rate for system in app.session_state["session"].dataset.systems] == [20, 20]
    assert "Which rate?" not in words(app.info)


def test_the_comparison_asks_about_rates_and_the_sidebar_shows_the_time_scale():
    rng, app = np.random.default_rng(0), start(data="linear")
    for name, hertz, rate in (("a", 40, 4000), ("b", 50, 4000), ("old", 5, 50)):
        time = np.arange(3 * rate) / rate
        rows = np.c_[time, np.sin(2 * np.pi * hertz * time) + rng.normal(0, 0.3, len(time))]
        text = "time (s),x\n" + "".join(f"{t:.5f},{x:.4f}\n" for t, x in rows)
        app.file_uploader[0].upload(f"{name}.csv", text.encode())
    run(app)
    assert "The lowest rate is 50 Hz" in words(app.info)
    assert len(app.get("plotly_chart")) == 2
    press(app, "Leave out the systems that are too slow")
    result = app.session_state["job-comparison"].result
    assert result.names == ("a", "b")
    assert f"downsample by {result.settings['downsample']}" in words(app.sidebar.caption)
    assert "oscillates at 40.0" in words(visit(app, "Spectrum").markdown)


def test_the_command_prints_the_flags_that_answer(reads, tmp_path, capsys):
    paths = [tmp_path / f"{name}.csv" for name in "ab"]
    for path in paths:
        path.write_text("1,2\n3,4\n")
    command = ["compare", *map(str, paths), "--out", str(tmp_path / "out")]
    assert main(command) == 2
    label, flags = capsys.readouterr().err.splitlines()[-1].split(": ")
    assert label.strip() == "*20* Hz"
    assert main(command + shlex.split(flags)) == 0
    assert reads[-1] == 20
