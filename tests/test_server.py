"""What the server keeps for a browser, and which paths it reads for one."""

import json
import os
import socket
import time

import numpy as np
import pytest
from reference import coloured
from test_pages import press, run, start, upload, visit, words

from koopcore import ReadError, SettingsError
from koopui import folders, serving, sessions, workspaces
from koopui.jobs import Job
from koopui.paths import ALLOW_VARIABLE, OPEN_VARIABLE

TABLE = "x,y\n" + "".join(f"{i % 7}.5,{i % 5}\n" for i in range(60))


@pytest.fixture
def clock(monkeypatch):
    now = [0.0]
    monkeypatch.setattr(workspaces, "time", type("Time", (), {"monotonic": lambda: now[0]}))
    return now


def test_only_an_issued_token_finds_work(clock):
    kept = workspaces.Workspaces()
    token, _ = kept.find(None)
    kept.keep(token, "mine", 0)
    assert kept.find(token) == (token, "mine")
    other, work = kept.find("chosen by the browser")
    assert work is None
    assert other not in (token, "chosen by the browser")
    clock[0] = 30 * 24 * 3600
    kept.keep(other, "theirs", 0)
    assert kept.find(token)[1] == "mine"


def test_old_work_makes_room_and_recent_work_never_does(clock, monkeypatch):
    monkeypatch.setenv("KOOPSCOPE_KEEP_MB", "2.5")
    dropped = []
    kept = workspaces.Workspaces(lambda work: work == "saved", dropped.append)
    for token in ("a", "saved", "b"):
        kept.keep(token, token, 10**6)
    assert not dropped
    clock[0] = 100
    assert not kept.make_room(10**6, "b")
    assert dropped == ["saved"]
    clock[0] = 2 * 3600
    assert kept.make_room(10**6, "b")
    assert [kept.find(token)[1] for token in "ab"] == [None, "b"]


def test_a_full_server_refuses_files_until_idle_work_is_dropped_with_its_jobs(clock, monkeypatch):
    monkeypatch.setenv("KOOPSCOPE_KEEP_MB", "0.05")
    monkeypatch.setattr(
        sessions, "_KEPT", workspaces.Workspaces(sessions._is_saved, sessions._drop)
    )
    samples = coloured(0, 1000)[:, :2]
    idle, late = upload(start(data="linear"), a=samples), start(data="linear")

    def endless(report):
        while True:
            report("", 0, 0)
            time.sleep(0.01)

    (job := idle.session_state["session"].jobs.keep("", 0, lambda: Job(endless))).start()
    assert "has no room" in words(upload(late, a=samples).toast)
    assert job.running
    clock[0] = 2 * 3600
    assert upload(late, a=samples).session_state["session"].data == "own"
    assert not job.running
    assert not idle.session_state["session"].datasets
    assert "dropped while you were away" in words(run(idle).toast)


@pytest.fixture
def allowed(tmp_path, monkeypatch):
    for name in ("open/rest/a.csv", "open/task/b.csv", "open-not/secret.csv"):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(TABLE)
    (tmp_path / "open/rest/link.csv").symlink_to(tmp_path / "open-not/secret.csv")
    (tmp_path / "open/door").symlink_to(tmp_path / "open-not")
    monkeypatch.setenv(ALLOW_VARIABLE, str(tmp_path / "open"))
    return (tmp_path / "open").resolve()


def test_no_path_leads_out_of_an_allowed_folder(allowed):
    outside = str(allowed.parent / "open-not")
    for typed in ("..", "../open-not", outside, "door", "door/secret.csv", "rest/link.csv", "a\0"):
        with pytest.raises(ReadError, match="outside the folders"):
            folders.sources(allowed, typed)
    assert folders.choices(allowed) == [".", "rest", "task", "rest/a.csv", "task/b.csv"]


def test_a_visitor_is_shown_no_path_on_the_server(allowed, monkeypatch):
    (allowed / "empty").mkdir()
    monkeypatch.setenv(ALLOW_VARIABLE, os.pathsep.join([str(allowed), str(allowed / "task")]))
    monkeypatch.setenv(OPEN_VARIABLE, json.dumps([str(allowed / "gone")]))
    app = start(data="linear")
    shown = [words(app.toast)]
    shown += next(b.options for b in visit(app, "Data").selectbox if "on the server" in b.label)
    for typed in ("tsak", "empty", "rest/a.csv/x"):
        with pytest.raises(ReadError, match=f"^{typed}: ") as refusal:
            folders.sources(allowed, typed)
        shown.append(str(refusal.value))
    assert all(text and allowed.parent.name not in text for text in shown)
    for right_guess in (str(allowed / "task"), "../open/task"):
        with pytest.raises(ReadError, match="outside the folders"):
            folders.sources(allowed, right_guess)


@pytest.mark.parametrize("host", ["0.0.0.0", "*", "https://a.example", "a.example:443"])
def test_a_host_must_be_a_name(host):
    with pytest.raises(SettingsError, match="Give the name"):
        serving.options(host, "127.0.0.1")


def test_a_public_name_that_is_not_this_computer_s_points_to_listen(monkeypatch):
    def refuse(self, address):
        raise OSError("Cannot assign requested address")

    monkeypatch.setattr(socket.socket, "bind", refuse)
    with pytest.raises(SettingsError, match="add --listen"):
        serving.options("lecture.example", None)


def test_the_data_page_loads_from_an_allowed_folder_only(allowed, monkeypatch):
    app = visit(start(data="linear"), "Data")
    run(app.selectbox(key="server-path").set_value("."))
    systems = press(app, "Load").session_state["session"].dataset.systems
    assert [(s.name, s.group) for s in systems] == [("rest/a", "rest"), ("task/b", "task")]
    assert "secret" not in words([*app.warning, *app.markdown])
    monkeypatch.delenv(ALLOW_VARIABLE)
    assert "server-path" not in [box.key for box in run(app).selectbox]


def test_browsers_share_the_command_s_samples_but_not_their_labels(allowed, monkeypatch):
    monkeypatch.setenv(OPEN_VARIABLE, json.dumps([str(allowed / "task")]))
    first, second = (start().session_state["session"].dataset for _ in range(2))
    first.edit([(first.rows[0], {"group": "mine"})])
    assert [data.systems[0].group for data in (first, second)] == ["mine", None]
    assert np.shares_memory(first.systems[0].trials[0], second.systems[0].trials[0])
    (allowed / "task/c.csv").write_text(TABLE)
    assert len(start().session_state["session"].dataset.systems) == 2
