"""The tasks, networks and grid behind the studies curriculum and mamba."""

import json
import re
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from networks_extra import library

torch = library("torch")
library("mambapy")

from koopcore import SettingsError  # noqa: E402
from koopstudies import _cohorts  # noqa: E402
from koopstudies.training._runs import Run  # noqa: E402
from koopstudies.training.curricula import RECORDERS, _grid, _tasks, _training  # noqa: E402
from koopstudies.training.curricula._training import Configuration, Schedule, train  # noqa: E402
from koopui.commands import record as command  # noqa: E402

RNN = Configuration("rnn", "relu", 16, 0.02, 32)
GRU = Configuration("gru", "tanh", 5, 0.02, 8)
MAMBA = Configuration("mamba", "2", 4, 0.02, 8)
BRIEF = Schedule(steps=8, epoch_trials=16, epochs=1, checkpoints=2)


@pytest.fixture(autouse=True)
def _one_thread():
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    yield
    torch.set_num_threads(threads)


def record(kind, run, **given):
    settings = {name: setting.default for name, setting in RECORDERS[kind].settings.items()}
    small = {"steps": 8, "epoch_trials": 8, "epochs": 1, "units": "4", "seeds": 1, "trials": 4}
    small |= {"architectures": "rnn", "activations": "softplus"}
    return RECORDERS[kind].record(settings | small | given, run)


def archives(folder):
    found = {}
    for path in folder.glob("*.npz"):
        with np.load(path) as archive:
            found[path.name] = {name: archive[name].tolist() for name in archive}
        about = found[path.name]["about"] = json.loads(found[path.name]["about"])
        for network in about["networks"]:
            del network["seconds"]
    return found


@pytest.mark.parametrize(
    ("task", "rule", "delay", "lower"),
    [
        ("Pro", 0, 0, False),
        ("Anti", 1, 0, True),
        ("Delay", 2, 100, False),
        ("DelayAnti", 3, 100, True),
    ],
)
def test_targets_follow_from_the_inputs(task, rule, delay, lower):
    batch = _tasks.trials(task, 50, 200, np.random.default_rng(0), test=True)
    go = 200 + delay
    assert batch.inputs.shape == (go + 25, 50, 7)
    assert (batch.inputs[..., 3:] == np.eye(4)[rule]).all()
    assert (batch.inputs[:go, :, 0] == 1).all()
    assert not batch.inputs[go:, :, 0].any()
    assert not batch.inputs[200:, :, 1:3].any()
    first_is_lower = batch.inputs[:200, :, 1].mean(0) < batch.inputs[:200, :, 2].mean(0)
    assert 10 < first_is_lower.sum() < 40
    assert not batch.targets[:go].any()
    assert (batch.targets[go:] == np.where(first_is_lower == lower, 1, 2)).all()


def test_training_delays_are_the_published_three():
    random = np.random.default_rng(0)
    delays = {len(_tasks.trials("Delay", 1, 200, random).mask) - 225 for _ in range(40)}
    assert delays == {25, 50, 75}


def test_accuracy_weights_the_response_from_one_to_five():
    batch = _tasks.trials("Pro", 4, 200, np.random.default_rng(0))
    outputs = np.eye(3)[batch.targets]
    assert _tasks.weighted_accuracy(outputs, batch) == 1
    outputs[-1] = [1, 0, 0]
    assert _tasks.weighted_accuracy(outputs, batch) == pytest.approx(270 / 275)
    outputs[:] = [1, 0, 0]
    assert _tasks.weighted_accuracy(outputs, batch) == pytest.approx(200 / 275)


@pytest.mark.parametrize("architecture", ["rnn", "gru"])
@pytest.mark.parametrize(
    ("activation", "f"),
    [("relu", lambda x: x.clip(0)), ("softplus", lambda x: np.logaddexp(0, x)), ("tanh", np.tanh)],
)
def test_states_follow_the_leaky_equations(architecture, activation, f):
    network = Configuration(architecture, activation, 5, 0.01, 1).build(0)
    own = {name: value.numpy() for name, value in network.state_dict().items()}
    w, b, u = own["embed.weight"], own["embed.bias"], own["recur.weight"]
    inputs = np.random.default_rng(0).normal(size=(6, 1, 7)).astype("f4")
    h = np.zeros(5)
    for x in inputs[:, 0]:
        drive = w @ x + b
        r, z = (1 / (1 + np.exp(-drive - u @ h)))[:10].reshape(2, 5) if len(u) > 5 else (1, 1)
        h = h + 0.18 * z * (f(drive[-5:] + u[-5:] @ (r * h)) - h)
    assert network.states(torch.from_numpy(inputs))[-1, 0].tolist() == pytest.approx(h, abs=1e-6)


def test_mambas_states_are_those_of_its_first_parallel_scan(monkeypatch):
    from mambapy import mamba

    scans, scan = [], mamba.pscan
    monkeypatch.setattr(mamba, "pscan", lambda *args: scans.append(scan(*args)) or scans[-1])
    network, inputs = (
        MAMBA.build(0),
        torch.randn(9, 2, 7, generator=torch.Generator().manual_seed(0)),
    )
    with torch.no_grad():
        network(inputs)
        states = network.states(inputs)
    np.testing.assert_allclose(states, scans[0].flatten(2).transpose(0, 1), rtol=1e-3, atol=1e-8)


@pytest.mark.parametrize("configuration", [RNN, GRU, MAMBA], ids=lambda own: own.architecture)
@pytest.mark.parametrize("group", _training.GROUPS)
def test_only_the_weights_that_should_move_do(configuration, group):
    before, after = train(configuration, BRIEF, group, 0)["weights"]
    sizes = {name: value.numel() for name, value in configuration.build(0).named_parameters()}
    changes = np.split(before != after, np.cumsum(list(sizes.values()))[:-1])
    moved = {name for name, change in zip(sizes, changes, strict=True) if change.any()}
    expected = {"Untrained": set(), "Master": set(sizes), "Full & unfrozen": set(sizes)}
    assert moved == expected.get(group, {"embed.weight"})


def test_a_tiny_network_learns_and_then_stops():
    piece = train(RNN, Schedule(8, 640, 40, 2), "Master", 0)
    assert piece["accuracies"][0] < 0.95
    assert piece["epochs"][-1] < 40
    network = RNN.build(1)
    torch.nn.utils.vector_to_parameters(
        torch.from_numpy(piece["weights"][-1]), network.parameters()
    )
    fresh = _tasks.trials("DelayAnti", 500, 8, np.random.default_rng(9), test=True)
    choices = network(torch.from_numpy(fresh.inputs))[-1].argmax(-1).numpy()
    assert np.mean(choices == fresh.targets[-1]) > 0.8


def test_threads_do_not_disturb_each_others_initial_weights():
    def weights(seed):
        return Configuration("gru", "relu", 256, 0.01, 1).build(seed).recur.weight

    with ThreadPoolExecutor(4) as pool:
        assert all(map(torch.equal, list(pool.map(weights, range(24))), map(weights, range(24))))


def test_six_seeds_cover_every_partial_pretraining():
    parts = {frozenset(_training.pretraining("Partial", seed)) for seed in range(6)}
    assert sorted(map(len, parts)) == [1, 1, 1, 2, 2, 2]
    assert set().union(*parts) == set(_training.pretraining("Full", 0)) == {"Pro", "Anti", "Delay"}


def test_an_interrupted_grid_resumes_to_the_same_result(tmp_path, monkeypatch):
    monkeypatch.setattr(_grid, "CRITERION", 0)  # keeps every network's states
    record("curriculum", Run(tmp_path / "whole"), seeds=2)

    def interrupt(stage, done, total):
        if done == 5:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        record("curriculum", Run(tmp_path / "parts", interrupt), seeds=2)
    calls = []
    monkeypatch.setattr(_grid, "train", lambda *args: calls.append(args) or train(*args))
    record("curriculum", Run(tmp_path / "parts"), seeds=2)
    assert len(calls) == 7
    assert archives(tmp_path / "parts") == archives(tmp_path / "whole") != {}
    with pytest.raises(SettingsError, match="steps is 8, not 16"):
        record("curriculum", Run(tmp_path / "parts"), steps=16)


def test_the_studies_read_what_is_recorded(tmp_path):
    message = record("mamba", Run(tmp_path))
    assert "5 missed 99%" in message
    [cohort] = _cohorts.load(tmp_path, "mamba", bool, {"seeds": None, "components": 20})
    assert tuple(network.group for network in cohort.trained) == _cohorts.GROUPS
    [untrained] = cohort.kept
    configuration = Configuration("mamba", "1", 4, 0.01, 16)
    weights = train(configuration, BRIEF, "Untrained", 0)["weights"][0]
    states = _training.components(configuration, weights, 8, 4)
    np.testing.assert_allclose(untrained.states[-1].trials, states, atol=2**-13)
    assert np.mean(np.sum(states**2, axis=-1)) == pytest.approx(1, abs=0.01)


@pytest.mark.parametrize(
    ("given", "words"),
    [
        ({"activations": "relu,gelu"}, "one of relu, softplus, tanh"),
        ({"units": "64,x"}, "a whole number"),
        ({"learning_rates": "nan"}, "a number from"),
        ({"batches": ""}, "a whole number"),
        ({"seeds": 1000, "units": ",".join(map(str, range(2, 30)))}, "the limit is"),
    ],
)
def test_a_bad_grid_is_refused_before_any_work(tmp_path, given, words):
    with pytest.raises(SettingsError, match=words):
        record("curriculum", Run(tmp_path / "out"), **given)
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(("folder", "configurations"), [("rnn-grid", 72), ("mamba-grid", 64)])
def test_the_documented_flags_give_the_whole_grid(folder, configurations, tmp_path, monkeypatch):
    class PlannedError(Exception):
        pass

    def finish(self, stage, pieces):
        raise PlannedError(len(pieces), {piece.args[1] for piece in pieces.values()})

    text = (Path(__file__).parents[1] / "docs/studies.md").read_text("utf-8")
    [words] = re.findall(f"koopscope record (.* --out {folder})", text.replace("\\\n", ""))
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(Run, "finish", finish)
    with pytest.raises(PlannedError) as planned:
        command.run(command.parser().parse_args(words.split()))
    assert planned.value.args == (configurations * 6 * 6, {Schedule(200, 10_000, 50, 4)})
