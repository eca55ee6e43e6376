"""Changes to a collection go back and forth, within a bound on memory."""

import gc
import io
import weakref

import numpy as np
import pytest
from reference import coloured
from test_pages import press, run, start, upload

from koopcore import ResourceError, System, memory_bounds, require_memory
from koopcore._runtime import _resources
from koopcore.io import Collection, Source, _undo
from koopui.datasets import Dataset


def npy(name, seed=0, steps=200):
    np.save(buffer := io.BytesIO(), coloured(seed, steps))
    return Source(f"{name}.npy", buffer.getvalue())


def looks(collection):
    return [
        (row.use, (s := row.system).name, s.group, s.subject, s.rate, dict(s.labels), s.digest)
        for row in collection.rows
    ]


def test_every_kind_of_change_is_undone_and_redone_in_turn():
    own = Collection()
    events = System(coloured(5, 200), 10, "e", events=[(5, "go"), (12, "go")])
    changes = {
        "adding 2 files": lambda: own.add_files([npy("a", 1), npy("b", 2)]),
        "the correction of a.npy": lambda: own.amend("a.npy", {"rate": 10}),
        "the crop of 2 files": lambda: own.amend("a.npy", {"crop_stop": 15}, everywhere=True),
        "the cut of a.npy": lambda: own.amend("a.npy", {"cut": 5}),
        "the edit of labels": lambda: own.edit([(own.rows[1], {"group": "g", "label age": "3"})]),
        "adding set": lambda: own.add_systems("set", [events]),
        "the epochs of set": lambda: own.amend("set", {"events": "go"}),
        "removing 3 files": lambda: own.remove(*own.parts),
    }
    states = [looks(own)]
    for change in changes.values():
        change()
        own.end_step()
        assert looks(own) != states[-1]
        states.append(looks(own))
    for words, state in zip([*changes][::-1], states[-2::-1], strict=True):
        assert own.to_undo == words
        own.undo()
        assert (looks(own), own.to_redo) == (state, words)
    assert own.to_undo is None
    for state in states[1:]:
        own.redo()
        assert looks(own) == state
    own.undo()
    own.remove("set")
    assert own.to_redo is None


def test_what_came_with_a_step_goes_with_it_and_nothing_else_does():
    data = Dataset.of("set", "", [System(coloured(0, 200))])
    data.amend("set", {"cut": 50})
    data.independent = True
    data.end_step()
    data.chosen_label = "age"
    data.undo()
    assert (data.independent, data.chosen_label) == (False, "age")
    data.redo()
    assert data.independent


def test_the_history_is_bounded_in_bytes_and_keeps_the_last_step(monkeypatch):
    size, own, samples = npy("a", steps=5000).size, Collection(), []
    monkeypatch.setattr(_undo, "MOST_BYTES", 2.5 * size)
    for seed in range(10):
        own.add_files([npy("a", seed, 5000)])
        samples.append(weakref.ref(own.systems[0].samples))
        own.end_step()
        own.remove("a.npy")
        own.end_step()
    assert 2 * size <= own.size <= 2.5 * size
    gc.collect()
    assert not any(array() is not None for array in samples)
    own.add_files([npy("large", steps=20_000)])
    own.end_step()
    own.remove("large.npy")
    own.undo()
    assert (list(own.parts), own.to_undo) == (["large.npy"], None)


def test_the_page_undoes_a_click_and_a_closing_and_then_frees_the_data():
    app = upload(start(data="linear"), a=coloured(0, 200), b=coloured(1, 200))
    current = app.session_state["session"]
    press(app, "Undo adding 2 files")
    assert not current.dataset.parts
    press(app, "Redo adding 2 files")
    press(app, "Close them")
    assert "own" not in current.titles
    press(app, "Undo closing Your files")
    assert [system.name for system in current.dataset.systems] == ["a", "b"]
    app.session_state["data-tab"] = "Groups and subjects"
    run(app)
    samples = weakref.ref(current.dataset.systems[0].samples)
    run(press(press(app, "Close them"), "Dismiss"))
    gc.collect()
    assert samples() is None


V1 = ("memory.limit_in_bytes", "memory.usage_in_bytes", "total_inactive_file")
V2 = ("memory.max", "memory.current", "inactive_file")


@pytest.mark.parametrize(
    ("line", "folder", "names"),
    [
        ("0::/", "", V2),
        ("0::/job/step", "job", V2),
        ("4:memory:/docker/abc\n3:cpu,cpuacct:/", "memory", V1),
    ],
)
def test_a_container_s_limit_is_respected(tmp_path, monkeypatch, line, folder, names):
    (tmp_path / "job/step").mkdir(parents=True)
    (tmp_path / "job/step/memory.max").write_text("max\n")
    (place := tmp_path / folder).mkdir(exist_ok=True)
    (place / names[0]).write_text("400000000\n")
    (place / names[1]).write_text("350000000\n")
    (place / "memory.stat").write_text(f"anon 1\n{names[2]} 50000000\n")
    (tmp_path / "own").write_text(line)
    monkeypatch.setattr(_resources, "_GROUPS", tmp_path)
    monkeypatch.setattr(_resources, "_OWN_GROUPS", tmp_path / "own")
    assert memory_bounds() == (400e6, 100e6)
    require_memory(90e6, "It", "")
    with pytest.raises(ResourceError, match="100 MB is available"):
        require_memory(110e6, "It", "")
