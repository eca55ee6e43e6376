"""Work is saved as it changes, for the computer's owner alone, and opens whole."""

import errno
import io
import os
import shutil
import socket
import sys
import zipfile
from pathlib import Path
from types import SimpleNamespace

import pytest
from reference import coloured
from test_pages import press, run, start, upload, visit, words
from test_question import reads  # noqa: F401
from test_undo import looks, npy

from koopcore import Finding, ReadError, System
from koopcore.io import Source, expand_all
from koopui import owner, saving, sessions, workspaces
from koopui.panels import recent
from koopui.state import SIMULATION, Session

FIXTURE, NAME = Path(__file__).parent / "fixtures/work_version_1", "0123456789abcdef"
GAPPED = "x,y\n" + "".join("nan,3\n" if 30 < i < 40 else f"{i % 7}.5,{i % 5}\n" for i in range(90))
ASKING = ("asks.csv", b"x\n1\n2\n")
SPIKES = "unit,spike_time\n" + "".join(f"{i % 3},{0.013 * i:.3f}\n" for i in range(1, 200))


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("KOOPSCOPE_WORK", str(tmp_path / "work"))
    monkeypatch.setattr(saving.Keeper, "_start", lambda self: None)  # the tests flush
    return tmp_path / "work"


@pytest.fixture
def restart(folder, monkeypatch):
    """Stands for a killed server and a new one, to which the owner comes."""
    keepers = []

    def new():
        for entry in keepers[-1]._entries.values() if keepers else ():
            entry.folder.release()
        keepers.append(keeper := saving.Keeper())
        for module in (sessions, recent):
            monkeypatch.setattr(module, "KEEPER", keeper)
        return keeper

    monkeypatch.setattr(owner, "is_here", lambda: True)
    return new


def worked():
    """A little of all that can be saved. The fixture was made from this."""
    with zipfile.ZipFile(packed := io.BytesIO(), "w") as archive:
        archive.writestr("zipped.npy", npy("", 3, 60).content)
    current = Session(method="koopstd")
    data = current.show_own()
    texts = {"gapped.csv": GAPPED, "spikes.csv": SPIKES, "broken.npy": "?"}
    sources = [Source(name, text.encode()) for name, text in texts.items()]
    data.add_files([npy("a", 1, 90), *sources, *expand_all([Source("z.zip", packed.getvalue())])])
    data.add_systems("made", [System(coloured(2, 60), 10, "e", events=[(2, "go"), (4, "go")])])
    data.amend("a.npy", {"rate": 10, "crop_stop": 8, "cut": 2})
    data.amend("made", {"events": "go", "epochs": "-1:1"})
    data.edit(
        [(data.rows[1], {"group": "被试", "label age": "31"}), (data.rows[2], {"use": False})]
    )
    data.edit([(data.rows[-1], {"subject": "s"})])
    data.queries.add_files([npy("query", 4, 60)])
    data.chosen_label, data.independent, data.new_labels = "age", True, ["dose"]
    data.history.append({"cells": [1, 2]})
    current.chosen["rank"] = 3
    current.remember(Finding("At rank 3", "So.", {"p": [0.5]}))
    current.remember(Finding("At any rank", "So."), any_settings=True)
    return current


def whole(current):
    data = current.dataset
    return (
        (current.data, current.method, current.chosen, current.findings),
        (looks(data), looks(data.queries), data.errors, data.gapped),
        (data.chosen_label, data.independent, data.new_labels, data.history),
    )


def saved(keeper, current):
    assert keeper.note(current) is None
    keeper.flush()
    return current.dataset.work


def reopened(keeper, name):
    keeper.open(current := Session(), name)
    return current


def files(folder):
    return {path: path.stat().st_mtime_ns for path in folder.rglob("*") if path.is_file()}


def test_it_opens_whole_and_its_corrections_can_still_be_changed(restart):
    before = worked()
    name = saved(restart(), before)
    after = reopened(restart(), name)
    assert whole(after) == whole(before)
    assert (len(after.findings), after.dataset.gapped) == (2, ["gapped.csv"])
    for data in (before.dataset, after.dataset):
        data.amend("spikes.csv", {"bin_width": 0.05})
        data.amend("a.npy", {"crop_stop": None, "cut": 1})
        data.amend("zipped.npy", {"rate": 7})
        data.amend("gapped.csv", {"missing": "split"})
    assert looks(after.dataset) == looks(before.dataset)
    assert {20, 7} < {system.rate for system in after.dataset.systems}


def test_work_of_version_1_opens(folder):
    shutil.copytree(FIXTURE, folder / NAME)
    current = reopened(keeper := saving.Keeper(), NAME)
    data = current.dataset
    assert [own.title for own in keeper.recent()] == ["a.npy and 5 more"]
    assert [(row.system.group, row.use) for row in data.rows[:3]] == [
        (None, True),
        ("被试", True),
        (None, False),
    ]
    assert data.rows[1].system.samples == pytest.approx(coloured(1, 90)[20:40])
    assert (data.rows[-1].system.lengths, data.rows[-1].system.subject) == ((20, 20), "s")
    assert [found.title for found in current.findings] == ["At rank 3", "At any rank"]
    assert (current.method, current.chosen, data.by) == ("koopstd", {"rank": 3}, "age")
    assert (data.gapped, len(data.queries.systems), len(data.history)) == (["gapped.csv"], 1, 1)


def test_a_file_s_question_is_still_asked(restart, reads):  # noqa: F811
    current = Session()
    current.show_own().add_files([Source(*ASKING)])
    choices = current.dataset.readings[ASKING[0]].choices
    name = saved(restart(), current)
    data = reopened(restart(), name).dataset
    assert data.readings[ASKING[0]].choices == choices
    data.correct(ASKING[0], choices[1].keywords)
    assert [system.rate for system in data.systems] == [20]


def test_an_edit_rewrites_only_the_index_and_a_removed_file_leaves_the_disk(restart, folder):
    name = saved(restart(), worked())
    current = reopened(keeper := restart(), name)
    before = files(folder)
    saved(keeper, current)
    assert files(folder) == before
    current.dataset.edit([(current.dataset.rows[0], {"group": "new"})])
    current.chosen["rank"] = 4
    saved(keeper, current)
    assert [p.name for p, time in files(folder).items() if before.get(p) != time] == ["work.jsonl"]
    assert sys.platform == "win32" or {
        p.stat().st_mode & 0o77 for p in (folder, folder / name)
    } == {0}
    current.dataset.remove("a.npy")
    saved(keeper, current)
    assert len(files(folder)) == len(before) - 3  # the upload, its samples and their labelled crop


def test_a_file_on_disk_is_not_copied_and_its_samples_outlive_it(restart, folder, tmp_path):
    (path := tmp_path / "a.npy").write_bytes(npy("a").content)
    current = Session()
    current.show_own().add_files([Source("a.npy", path)])
    name = saved(restart(), current)
    assert not list(folder.rglob("*.upload"))
    assert reopened(restart(), name).dataset.parts["a.npy"].source.content == path
    path.unlink()
    data = reopened(restart(), name).dataset
    assert looks(data) == looks(current.dataset)
    assert "moved or changed" in data.readings["a.npy"].notes[-1]


def test_a_second_server_gets_a_copy_and_cannot_delete_the_first_s(folder):
    first, second, mine = saving.Keeper(), saving.Keeper(), worked()
    name = saved(first, mine)
    before, theirs = files(folder / name), reopened(second, name)
    theirs.dataset.remove("a.npy")
    assert saved(second, theirs) != name
    with pytest.raises(ReadError, match="open in another"):
        second.delete(name)
    assert files(folder / name) == before
    mine.datasets.clear()
    first.flush()
    second.delete(name)
    assert [own.name for own in first.recent()] == [theirs.dataset.work]


def test_a_full_disk_is_named_keeps_the_earlier_state_and_is_tried_again(restart, monkeypatch):
    monkeypatch.setattr(saving, "_RETRY", 0)
    name = saved(keeper := restart(), current := worked())
    before = whole(reopened(saving.Keeper(), name))
    with monkeypatch.context() as full:
        full.setattr(shutil, "disk_usage", lambda path: SimpleNamespace(free=1000))
        current.dataset.add_files([npy("more", 9)])
        keeper.flush()
        assert "not being saved: The disk is full" in keeper.note(current)
        assert whole(reopened(saving.Keeper(), name)) == before
    keeper.flush()
    assert keeper.note(current) is None
    assert "more.npy" in reopened(restart(), name).dataset.parts


def test_damaged_and_newer_work_say_so(folder):
    shutil.copytree(FIXTURE, folder / NAME)
    text = (index := folder / NAME / "work.jsonl").read_text()
    for new, cause in (
        (text.replace('"version": 1', '"version": 2'), "newer Koopscope"),
        (text[:500], "damaged"),
        (text.replace('"file": "', '"file": "../'), "not its own"),
    ):
        index.write_text(new)
        with pytest.raises(ReadError, match=cause):
            reopened(saving.Keeper(), NAME)


def test_a_simulation_replaces_the_last_unless_that_was_worked_on(folder):
    keeper, current = saving.Keeper(), Session()
    for title in "abc":
        current.show(SIMULATION, title, "", [System(coloured(0, 50))])
        current.dataset.history += [{}] * (title == "b")
        saved(keeper, current)
    assert sorted(own.title for own in keeper.recent()) == ["b", "c"]


def test_the_first_page_lists_it_and_an_address_gets_it_back(restart, folder):
    keeper = restart()
    app = start(data="linear", rank="5")
    keeper.flush()
    assert not keeper.recent()
    sample = app.session_state["session"].dataset
    sample.edit([(sample.rows[0], {"group": "mine"})])
    upload(app, a=coloured(0, 200), b=coloured(1, 200))
    keeper.flush()
    name = app.session_state["session"].dataset.work

    restart()
    for url in ({"data": "own"}, {"data": "own", "work": name}):
        app = start(**url)
        assert list(app.session_state["session"].dataset.parts) == ["a.npy", "b.npy"]
    current = run(app.button(key=f"recent-{sample.work}").click()).session_state["session"]
    assert (current.dataset.systems[0].group, current.chosen) == ("mine", {"rank": 5})

    sessions.KEEPER.turn(False)
    before, keeper = files(folder), restart()
    upload(app, c=coloured(2, 200))
    keeper.flush()
    assert files(folder) == before
    assert app.button(key="saving").label == "Not saved on disk"


def test_saved_work_leaves_the_memory_for_another_s_and_comes_back(restart, monkeypatch):
    monkeypatch.setenv("KOOPSCOPE_KEEP_MB", "0.001")
    monkeypatch.setattr(workspaces, "_SAFE_IF_SAVED", -1)
    monkeypatch.setattr(
        sessions, "_KEPT", workspaces.Workspaces(sessions._is_saved, sessions._drop)
    )
    keeper, app = restart(), upload(start(data="linear"), a=coloured(0, 200))
    current = app.session_state["session"]
    before = looks(current.dataset)
    sessions._KEPT.make_room(0, "another")
    assert "own" in current.datasets
    keeper.flush()
    sessions._KEPT.make_room(0, "another")
    keeper.flush()
    assert not current.datasets
    assert looks(run(app).session_state["session"].dataset) == before


def test_a_visitor_saves_nothing_and_sees_nothing(restart, folder, monkeypatch):
    name = saved(keeper := restart(), worked())
    before = files(folder)
    monkeypatch.setattr(owner, "is_here", lambda: False)
    app = start(data="linear", work=name)
    assert list(app.session_state["session"].datasets) == ["linear"]
    assert not [b for b in app.button if (b.key or "").startswith("recent")]
    press(upload(app, a=coloured(0, 200)), "Not saved on disk")
    keeper.flush()
    assert files(folder) == before
    assert "saves nothing of yours" in words(app.markdown)
    assert not app.code


def test_a_read_only_folder_is_named_at_once(restart, monkeypatch):
    def refuse(folder):
        raise OSError(errno.EROFS, "")

    restart()
    monkeypatch.setattr(saving, "require_writable", refuse)
    app = visit(upload(start(data="linear"), a=coloured(0, 200)), "Data")
    assert f"not being saved: {os.strerror(errno.EROFS)}" in words(app.warning)


@pytest.mark.parametrize(
    "more",
    [
        {"Origin": "https://lecture.example"},
        {"Origin": "http://localhost:8080"},
        {"Origin": ""},
        {"Host": "lecture.example:8501"},
        {"Host": "localhost:x"},
        {"X-Forwarded-For": "127.0.0.1"},
    ],
)
def test_a_sign_of_a_proxy_makes_a_visitor(more):
    direct = {"Host": "127.0.0.1:8501", "Origin": "http://127.0.0.1:8501"}
    assert owner.is_direct(direct, 8501)
    assert not owner.is_direct(direct | more, 8501)


@pytest.mark.parametrize(
    "change",
    [
        {"server.address": "0.0.0.0"},
        {"server.address": None},
        {"server.allowedHosts": []},
        {"server.allowedHosts": ["localhost", "lecture.example"]},
        {"server.enableCORS": False},
        {"server.corsAllowedOrigins": ["https://lecture.example"]},
    ],
)
def test_a_server_that_is_opened_to_others_has_no_owner(monkeypatch, change):
    options = dict.fromkeys(("server.address", "browser.serverAddress"), "127.0.0.1")
    options |= {"server.allowedHosts": ["localhost"], "server.enableCORS": True}
    monkeypatch.setattr(owner.st, "get_option", options.get)
    assert owner.is_private()
    options.update(change)
    assert not owner.is_private()


@pytest.mark.parametrize("platform", [sys.platform, "darwin"])
def test_another_account_s_connection_is_not_the_owner_s(monkeypatch, platform):
    monkeypatch.setattr(owner, "sys", SimpleNamespace(platform=platform, byteorder=sys.byteorder))
    monkeypatch.setattr(owner.psutil, "process_iter", lambda: [owner.psutil.Process()])
    with (
        socket.create_server(("127.0.0.1", 0)) as server,
        socket.create_connection(server.getsockname()) as client,
    ):
        ends = client.getsockname(), server.getsockname()
        assert owner.is_mine(*ends)
        assert not owner.is_mine(("127.0.0.1", 1), ends[1])
        monkeypatch.setattr(os, "geteuid", lambda: 54321, raising=False)
        monkeypatch.setattr(owner.psutil, "process_iter", list)
        assert not owner.is_mine(*ends)
