"""A question about a file, in the dashboard and in the command."""

import shlex

import numpy as np
import pytest
from test_pages import press, run, start, visit, words

from koopcore import ReadError, System
from koopcore._errors import Choice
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
