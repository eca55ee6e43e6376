"""Training on the flip-flop task, and the folder that lets it resume."""

import numpy as np
import pytest
from networks_extra import library

import koopcore
from koopcore.simulate import flip_flop
from koopstudies import _flip_flop_networks as recorded
from koopui import cli
from koopui.paths import SAMPLES

torch = library("torch")
networks = library("koopcore.networks")
recurrent = library("koopstudies.training._recurrent")
recorder = library("koopstudies.training._flip_flop")


def in_torch(network):
    module = recurrent.Network(network.architecture, network.units).double().requires_grad_(False)
    for parameter, name in zip(module.parameters(), flip_flop.WEIGHTS, strict=True):
        parameter.copy_(torch.from_numpy(network.weights[name]))
    return module


@pytest.fixture(scope="module")
def shipped():
    return {network.name: network for network in recorded.read(SAMPLES)[0]}


def test_a_tiny_network_really_learns_the_task():
    settings = {"seed": 0, "units": 16, "updates": 3000, "batch": 32}
    before = torch.get_rng_state()
    piece = recurrent.train(
        "RNN", "flip-flop", 1, settings | {"learning_rate": 0.01, "noise": 0.05}
    )
    assert torch.equal(before, torch.get_rng_state())
    assert piece["error"] < flip_flop.CRITERION
    inputs = flip_flop.pulses(np.random.default_rng(1), 64)
    outputs = flip_flop.outputs(piece, flip_flop.hidden_states("RNN", piece, inputs))
    assert np.mean((outputs - flip_flop.targets(inputs)) ** 2) < 3 * flip_flop.CRITERION
    corners = flip_flop.outputs(piece, piece["fixed_points"])
    assert len(corners) == len(np.unique(corners > 0, axis=0)) == 8


@pytest.mark.parametrize("architecture", flip_flop.ARCHITECTURES)
def test_numpy_runs_a_shipped_network_as_torch_does(shipped, architecture):
    network, inputs = shipped[f"{architecture} 1"], flip_flop.pulses(np.random.default_rng(0), 3)
    system = networks.record(in_torch(network), torch.from_numpy(inputs), layer="cell")
    np.testing.assert_allclose(network.states(inputs), system.trials, atol=1e-10)


def test_the_shipped_fixed_points_do_not_move(shipped):
    for network in (network for network in shipped.values() if network.task == "flip-flop"):
        points = torch.from_numpy(network.fixed_points)
        assert len(points) >= 1
        np.testing.assert_allclose(in_torch(network).rest(points), points, atol=1e-8)


def test_fixed_points_of_a_closed_form():
    """Three separate units with h ← tanh(2h + 9u) rest at the corners ±0.9575..."""
    network = recurrent.Network("RNN", 3).double().requires_grad_(False)
    for parameter in network.parameters():
        parameter.zero_()
    network.cell.weight_hh += 2 * torch.eye(3)
    network.cell.weight_ih += 9 * torch.eye(3)
    inputs = flip_flop.pulses(np.random.default_rng(0), 64)
    inputs[0] = 0  # this trial stays at the origin, which is fixed but unstable
    points = recurrent.fixed_points(network, inputs)
    assert len(points) == 8
    np.testing.assert_allclose(np.abs(points), 0.957504024077, atol=1e-9)


@pytest.fixture
def trained(monkeypatch, shipped):
    """Stands in for training, in which every LSTM 2 fails; lists the networks asked for."""
    calls = []

    def train(architecture, task, number, settings):
        name = f"{flip_flop.group(architecture, task)} {number}"
        calls.append(name)
        own = shipped[name]
        error = 0.5 if name == "LSTM 2" else own.error
        return {**own.weights, "error": error, "updates": 1, "fixed_points": own.fixed_points}

    monkeypatch.setattr(recorder, "train", train)
    return calls


def command(out, *flags):
    return cli.main(["record", "flip-flop", "--out", str(out), "--controls", "1", *flags])


def test_a_stopped_run_resumes_and_failures_are_counted(tmp_path, trained, monkeypatch, capsys):
    def stop(self, stage, done, total):
        if done == 4:
            raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr("koopui.commands.common.ProgressLine.__call__", stop)
        assert command(tmp_path, "--networks", "2") == 130
    assert len(trained) == 4
    damaged = tmp_path / ".parts" / f"{trained.pop(0)}.npz"
    damaged.write_bytes(damaged.read_bytes()[:100])

    assert command(tmp_path, "--networks", "2") == 0
    assert len(trained) == len(set(trained)) == 12
    assert "Kept 11 of 12" in capsys.readouterr().out
    kept, missed = recorded.read(tmp_path)
    assert missed == ["LSTM 2"]
    assert recorded.training_table(kept, missed).columns["Left out"][:3] == [0, 1, 0]

    systems = koopcore.load(tmp_path, variable="X")
    assert [system.name for system in systems] == [network.name for network in kept]
    assert systems[-1].group == "GRU untrained"
    inputs = np.load(tmp_path / flip_flop.FILE)["inputs"]
    np.testing.assert_allclose(systems[0].trials, kept[0].states(inputs), atol=1e-6)

    assert command(tmp_path, "--networks", "3") == 0
    assert trained[12:] == ["RNN 3", "LSTM 3", "GRU 3"]


def test_other_settings_are_not_mixed_in(tmp_path, trained, capsys):
    assert command(tmp_path, "--networks", "1") == 0
    before = (tmp_path / flip_flop.FILE).read_bytes()
    assert command(tmp_path, "--networks", "2", "--noise", "0.1") == 2
    assert "noise is 0.05, not 0.1" in capsys.readouterr().err
    assert (tmp_path / flip_flop.FILE).read_bytes() == before


def test_a_run_in_which_nothing_learns_says_so(tmp_path, capsys):
    assert command(tmp_path, "--networks", "1", "--units", "2", "--updates", "1") == 2
    assert "No network learnt the task" in capsys.readouterr().err
    assert not (tmp_path / flip_flop.FILE).exists()
