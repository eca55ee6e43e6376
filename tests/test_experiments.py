"""An experiment's events and labels, from its files to the command and the project."""

import ast
import json

import numpy as np
import pandas as pd
import pytest
from experiment_samples import RATE, load, noise, recording

import koopcore as kc
from koopui.cli import main


def counting(steps=1000, **described):
    """Each sample holds its own step, and the second channel its negative."""
    return kc.System([np.arange(steps)[:, None] * [1.0, -1.0]], RATE, "rec", **described)


def firsts(system):
    return [int(trial[0, 0]) for trial in system.trials]


def test_epochs_hold_the_samples_around_each_event_and_count_the_dropped():
    events = [(0.1, "stim"), (2.0, "stim"), (3.0, "cue"), (5.004, "stim"), (9.8, "stim")]
    system = counting(events=events, labels={"age": 31}, subject="s", inputs=np.arange(1000.0))
    with pytest.warns(kc.ReadWarning, match="Dropped 2 of 4 epochs around stim"):
        cut = system.epochs("stim", -0.2, 0.5)
    assert (firsts(cut), cut.lengths) == ([180, 480], (70, 70))
    assert (firsts(cut.inputs), cut.labels, cut.subject) == ([180, 480], {"age": 31}, "s")
    assert firsts(cut.crop(0, 0.1)) == [200, 500]
    both = system.crop(1, 9).epochs(["cue", "stim"], 0, 0.1)
    assert (firsts(both), both.conditions) == ([200, 300, 500], ("stim", "cue", "stim"))


def test_no_epoch_crosses_a_gap_or_a_missing_value():
    values = np.arange(1000.0)
    values[710] = np.nan
    events = [(onset, 7) for onset in (1, 2.9, 3.5, 4.5, 7)]
    system = kc.System([values[:300], values[400:]], RATE, starts=[0, 4], events=events)
    with pytest.warns(kc.ReadWarning, match="3 of 5"):
        assert firsts(system.epochs(7.0, 0, 0.3)) == [100, 450]


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (("stin", 0, 1), "no event 'stin'. Choose from stim"),
        (("stim", 1, 0), "fewer than two samples"),
        (("stim", 0, 1e300), "1 of 1 epochs"),
        (("stim", None, 1), "A time is None"),
    ],
)
def test_impossible_epochs_say_why(arguments, words):
    with pytest.raises(kc.DataError, match=words):
        counting(events=[(1, "stim")]).epochs(*arguments)


@pytest.mark.parametrize(
    ("name", "mark", "rest", "label"),
    [
        ("Marker0", 3, 0, "3"),
        ("event", "tone", "", "tone"),
        ("remark", "tone", "", "tone"),
        ("Trigger", "S 1", "0", "S 1"),
        ("stim", 2, np.nan, "2"),
    ],
)
def test_a_column_of_markers_gives_events_that_stay_on_their_samples_across_a_gap(
    tmp_path, name, mark, rest, label
):
    frame = recording()
    frame[name] = np.where(np.isin(frame.index, [300, 301, 780, 1200]), mark, rest)
    frame.drop([*range(800, 1000), 100, 1100]).to_csv(tmp_path / "a.csv", index=False)
    [system], _ = load(tmp_path / "a.csv")
    assert system.channels == ("C3", "C4")
    assert system.events == ((3.0, label), (7.8, label), (pytest.approx(12.0), label))
    [cut], said = load(tmp_path / "a.csv", events=label, epochs="0 to 500 ms")
    assert "Dropped 1 of 3 epochs" in said
    np.testing.assert_allclose([own[0, 0] for own in cut.trials], frame.C3[[300, 1200]])


def test_each_trial_keeps_its_own_events(tmp_path):
    trials = [recording(300, seed).assign(trial=seed, trigger=0) for seed in (1, 2)]
    trials[0].loc[50, "trigger"] = trials[1].loc[120, "trigger"] = 1
    pd.concat(trials).to_csv(tmp_path / "a.csv", index=False)
    cut = kc.load(tmp_path / "a.csv")[0].epochs(1, 0, 1)
    np.testing.assert_allclose([t[0, 0] for t in cut.trials], [trials[0].C3[50], trials[1].C3[120]])


def test_before_against_after_is_tested_within_subjects(tmp_path):
    time = np.arange(3000) / RATE
    for number in range(6):
        frame = recording(3000, number)
        frame["C3"] += 3 * np.sin(2 * np.pi * np.where(time % 5 < 1, 20, 10) * time)
        frame.to_csv(tmp_path / f"p{number}.csv", index=False)
        onsets = "".join(f"{onset}000;go\n" for onset in range(5, 31, 5))
        (tmp_path / f"p{number}_events.csv").write_text(f"Onset (ms);Type\n{onsets}")
    systems, said = load(tmp_path, events="go", epochs="before: −1 to 0; after: 0 to 1")
    assert "Dropped 1 of 6" in said
    assert [s.group for s in systems] == [s.labels["period"] for s in systems]
    assert [(s.group, s.lengths) for s in systems[:2]] == [
        ("before", (100,) * 5),
        ("after", (100,) * 5),
    ]
    test = kc.group_test(kc.compare(systems))
    assert (test.design, test.p_value) == ("within subjects", 2 / 2**6)


def test_a_crop_keeps_the_recordings_time_and_a_useless_events_file_loses_nothing(tmp_path):
    recording().to_csv(tmp_path / "a.csv", index=False)
    (tmp_path / "a_events.csv").write_text("onset,label\n5000,go\n")
    [system], said = load(tmp_path / "a.csv", crop_start=2, crop_stop=4.5)
    assert (system.starts, system.lengths, system.events) == ((2.0,), (250,), ())
    assert "none lies within the recording" in said
    with pytest.raises(kc.ReadError, match=r"Nothing lies from 30\. It runs from 0 to 20 s"):
        kc.load(tmp_path / "a.csv", crop_start=30)


def test_an_events_file_keeps_rare_characters_and_counts_events_without_a_time(tmp_path):
    recording().to_csv(tmp_path / "a.csv", index=False)
    rare, beside = "厨礼胺竟", tmp_path / "a_events.csv"
    rows = f"onset,duration,label\n1.5,0.5,{rare}\n3.25,0.5,light\n5.75,0.5,{rare}\n8.5,0.5,rest\n"
    beside.write_text(rows, encoding="utf-8")
    assert load(tmp_path / "a.csv")[0][0].events[0] == (1.5, rare)
    beside.write_text(rows.replace("3.25", "n/a"), encoding="utf-8")
    [system], said = load(tmp_path / "a.csv")
    assert [event.onset for event in system.events] == [1.5, 5.75, 8.5]
    assert "Left out 1 of 4 events" in said


def test_every_column_of_metadata_and_of_a_long_table_is_a_label(tmp_path):
    people = pd.DataFrame(
        {"subject": ["a", "b"], "condition": ["rest", "task"], "age": [31, 47.5], "sex": ["f", "m"]}
    )
    for folder in ("files", "long"):
        (tmp_path / folder).mkdir()
    rows = [recording(200, n).assign(**people.iloc[n]) for n in range(2)]
    pd.concat(rows).to_csv(tmp_path / "long/all.csv", index=False)
    for name, frame in zip("ab", rows, strict=True):
        frame.iloc[:, :3].to_csv(tmp_path / f"files/{name}.csv", index=False)
    people.to_csv(tmp_path / "files/metadata.csv", index=False, sep=";", decimal=",")
    np.savez(tmp_path / "set.npz", X=noise(2, 200, 3), **people.to_dict("list"))
    for place in ("files", "long", "set.npz"):
        labels = kc.label_table(kc.load(tmp_path / place))
        assert labels["group"] == labels.get("condition", labels["group"]) == ("rest", "task")
        assert (labels["age"], labels["sex"]) == ((31, 47.5), ("f", "m"))
    assert kc.compare(kc.load(tmp_path / "files")).by("condition").groups == ("rest", "task")


def test_any_label_stands_as_the_group_and_the_first_is_not_lost():
    systems = [
        kc.System(noise(99, 1, seed=n), group="ab"[n % 2], labels={"dose": [10, 2, 2, None][n]})
        for n in range(4)
    ]
    by_dose = kc.compare(systems).by("dose")
    assert by_dose.groups == ("dose = 10", "dose = 2", "dose = 2", None)
    assert by_dose.by("group").groups == ("a", "b", "a", "b")
    with pytest.raises(kc.SettingsError, match="Did you mean dose"):
        by_dose.by("dosis")


def test_a_number_of_many_values_colours_the_map_and_orders_the_heatmap():
    ages = np.random.default_rng(0).permutation(30) * 3.5
    systems = [kc.System(noise(60, 1, seed=n), labels={"age": a}) for n, a in enumerate(ages)]
    by_age = kc.compare(systems, "power-spectrum").by("age")
    assert list(kc.plot.heatmap(by_age).data[0].y) == [by_age.names[n] for n in np.argsort(ages)]
    drawn = kc.plot.mds(by_age)
    assert drawn.layout.coloraxis.colorbar.ticktext[::5] == ("0", "101.5")
    assert b"101.5" in kc.plot.render(drawn, "svg")


def test_the_command_tests_a_label_a_number_and_two_factors(tmp_path, capsys):
    ages, drugs = np.arange(20, 36), ["a", "b"] * 8
    time = np.arange(300)[:, None]
    waves = np.sin(time * ages / 40).T[..., None] + 0.1 * noise(16, 300, 1)
    np.savez(tmp_path / "set.npz", X=waves, age=ages, drug=drugs, site=["x"] * 8 + ["y"] * 8)
    out, titles = tmp_path / "out", []
    for flags in ("--by age", "--by drug --covariate age", "--by drug --by site", ""):
        assert main(["compare", str(tmp_path / "set.npz"), "--out", str(out), *flags.split()]) == 0
        found = json.loads((out / "tests.json").read_text()) if flags else []
        assert all(own["sentence"] in capsys.readouterr().out for own in found[:1])
        titles += [own["call"]["function"] for own in found if own["call"]]
    assert titles == ["association", "tracks", "group_test", "group_test", "grid"]
    assert not (out / "tests.json").exists()
    assert main(["compare", str(tmp_path / "set.npz"), "--out", str(out), "--by", "aeg"]) == 2
    assert "Did you mean age" in capsys.readouterr().err


def test_a_project_keeps_its_queries_and_no_call_in_it_can_run_other_code(tmp_path):
    systems = [kc.System(noise(200, 2, seed=n), RATE, f"s{n}", "ab"[n % 2]) for n in range(9)]
    odd = systems[0].replace(name='"]);import os#\n', events=[(1, "go")])
    results = [kc.classify(systems[8:], [odd, *systems[1:8]]), kc.timeline(odd, 0.5, 0.25)]
    results += [
        kc.Finding(f"t{number}", "", call=call)
        for number, call in enumerate(
            [kc.Call("load"), kc.Call("grid", {"a=1)#": 1}), kc.Call("timeline", {"scheduler": ""})]
        )
    ]
    kc.Project([odd, *systems[1:8]], queries=systems[8:], results=results).save(tmp_path / "p")
    project = kc.open_project(tmp_path / "p")
    assert project.queries[0].digest == systems[8].digest
    assert project.analysis().drawable.keys() == {"classification", "timeline"}
    project.export(tmp_path, "script")
    script = ast.parse((tmp_path / "repeat.py").read_text())
    calls = [node.func.attr for node in script.body[-1].iter.elts]
    assert calls == ["group_test", "classify", "timeline"]
    assert odd.name in [node.value for node in ast.walk(script) if isinstance(node, ast.Constant)]
