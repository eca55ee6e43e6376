"""One recurrent network on the flip-flop task: its training and its fixed points."""

import copy
from typing import Any

import numpy as np
import torch
from torch import nn

from koopcore.simulate import flip_flop
from koopcore.typing import Floats, Record, Settings
from koopstudies.training._seeding import seeded

_CELLS = {"RNN": nn.RNNCell, "LSTM": nn.LSTMCell, "GRU": nn.GRUCell}
_TRAINING_STEPS = 50
_CHECK_EVERY = 20
_CHECK_TRIALS = 64
_SETTLING_STEPS = 1000


class Network(nn.Module):
    """One recurrent layer and a linear readout."""

    def __init__(self, architecture: str, units: int) -> None:
        super().__init__()
        self.cell = _CELLS[architecture](flip_flop.BITS, units)
        self.readout = nn.Linear(units, flip_flop.BITS)
        for weight in (self.cell.weight_hh, self.readout.weight):
            nn.init.normal_(weight, std=units**-0.5)

    def forward(self, inputs: Any, noise: float = 0.0) -> Any:
        return self.readout(self.run(inputs, noise)[0])

    def run(self, inputs: Any, noise: float = 0.0) -> tuple[Any, Any]:
        """h at every step, and the last whole state. Noise joins h on its way to the next step."""
        state, steps = None, []
        for step in inputs.unbind(1):
            state = self.cell(step, state)
            h = state[0] if isinstance(state, tuple) else state
            steps.append(h)
            if noise:
                h = h + noise * torch.randn_like(h)
                state = (h, state[1]) if isinstance(state, tuple) else h
        return torch.stack(steps, 1), torch.cat(state, 1) if isinstance(state, tuple) else state

    def rest(self, state: Any) -> Any:
        """One step without input. An LSTM's state is h and then c."""
        silence = state.new_zeros((*state.shape[:-1], flip_flop.BITS))
        if isinstance(self.cell, nn.LSTMCell):
            return torch.cat(self.cell(silence, state.chunk(2, -1)), -1)
        return self.cell(silence, state)


def train(architecture: str, task: str, number: int, settings: Settings) -> Record:
    """One network's weights, its error on held-out trials, its updates and its fixed points."""
    which = [flip_flop.ARCHITECTURES.index(architecture), flip_flop.TASKS.index(task), number]
    rng = np.random.default_rng([settings["seed"], *which])
    held_out = flip_flop.pulses(rng, _CHECK_TRIALS)
    budget = 0 if task == flip_flop.UNTRAINED else settings["updates"]
    with seeded(int(rng.integers(2**63))):
        network = Network(architecture, settings["units"])
        own_rate = settings.get("rnn_learning_rate") if architecture == "RNN" else None
        optimiser = torch.optim.Adam(network.parameters(), own_rate or settings["learning_rate"])
        updates = 0
        while True:
            # Judged as it is saved, so that rounding cannot push a kept network over the criterion.
            saved = _rounded(network)
            error = float(_loss(saved, held_out, task, 0.0))
            if not error >= flip_flop.CRITERION or updates == budget:  # NaN ends it too
                break
            for _ in range(min(_CHECK_EVERY, budget - updates)):
                inputs = flip_flop.pulses(rng, settings["batch"], _TRAINING_STEPS)
                optimiser.zero_grad()
                _loss(network, inputs, task, settings["noise"]).backward()
                nn.utils.clip_grad_norm_(network.parameters(), 1.0)
                optimiser.step()
                updates += 1
    weights = (parameter.half().numpy() for parameter in saved.parameters())
    solved = task == flip_flop.FLIP_FLOP and error < flip_flop.CRITERION
    return {
        **dict(zip(flip_flop.WEIGHTS, weights, strict=True)),
        "error": np.array(error),
        "updates": np.array(updates),
        "fixed_points": fixed_points(saved, held_out) if solved else np.empty((0, 0)),
    }


def _rounded(network: Network) -> Network:
    """In float16, with recurrent weights in steps of about SD / 8, which zip well."""
    saved: Network = copy.deepcopy(network).requires_grad_(False)
    weights = saved.cell.weight_hh
    step = (weights.square().mean().sqrt() / 8).log2().round().exp2()
    weights.copy_((weights / step).round() * step + 0.0)  # adding 0 turns −0 into 0
    saved.half().double()  # in place
    return saved


def _loss(network: Network, inputs: Floats, task: str, noise: float) -> Any:
    given, wanted = (
        torch.from_numpy(array).to(network.readout.weight.dtype)
        for array in (inputs, flip_flop.targets(inputs, task))
    )
    return nn.functional.mse_loss(network(given, noise), wanted)


def fixed_points(network: Network, inputs: Floats) -> Floats:
    """The distinct stable fixed points that a float64 network comes to after these inputs.

    Each state settles without input, and Newton's method then solves F(s) = s. A point counts if
    it moves by under 1e-9 in a step and every eigenvalue of its Jacobian is inside the unit circle.
    """
    states = network.run(torch.from_numpy(inputs))[1]
    for _ in range(_SETTLING_STEPS):
        states = network.rest(states)
    identity = torch.eye(states.shape[1], dtype=states.dtype)
    found = []
    for state in _distinct(states, network):
        for _ in range(20):
            jacobian = torch.autograd.functional.jacobian(network.rest, state, vectorize=True)
            move = network.rest(state) - state
            if not move.norm() >= 1e-9:
                break
            state = state - torch.linalg.solve_ex(jacobian - identity, move).result
        if move.norm() < 1e-9 and torch.linalg.eigvals(jacobian).abs().max() < 1:
            found.append(state)
    return np.array([state.numpy() for state in _distinct(found, network)]).reshape(
        -1, len(identity)
    )


def _distinct(states: Any, network: Network) -> list[Any]:
    units = network.cell.hidden_size
    kept: list[Any] = []
    for state in states:
        if all((state - other)[:units].norm() > 1e-3 for other in kept):
            kept.append(state)
    return kept
