"""Trains one network through its group's curriculum, and records its hidden states."""

import itertools
import time
import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn

from koopcore.typing import Floats, Record
from koopstudies.training._seeding import seeded
from koopstudies.training.curricula import _models
from koopstudies.training.curricula._tasks import MASTER, TASKS, Trials, trials, weighted_accuracy

GROUPS = ("Untrained", "Master", "Master & frozen", "Partial", "Full", "Full & unfrozen")
CRITERION = 0.99
COMPONENTS = 20

_FROZEN = ("Master & frozen", "Partial", "Full")
_BASIC = tuple(task for task in TASKS if task != MASTER)
_PARTS = [
    part
    for single, pair in zip(_BASIC, reversed(list(itertools.combinations(_BASIC, 2))), strict=True)
    for part in ((single,), pair)
]
"""What Partial networks are pretrained on, by seed: each task, then the other two."""
_TEST_TRIALS = 256


@dataclass(frozen=True)
class Configuration:
    """One cell of the grid. `variant` is the activation, or Mamba's number of layers."""

    architecture: str
    variant: str
    units: int
    learning_rate: float
    batch: int

    @property
    def name(self) -> str:
        return (
            f"{self.architecture}-{self.variant}-{self.units}-{self.learning_rate:g}-{self.batch}"
        )

    def build(self, seed: int) -> _models.Network:
        with seeded(seed):
            if self.architecture == "mamba":
                return _models.Mamba(self.units, int(self.variant))
            kind = _models.LeakyRNN if self.architecture == "rnn" else _models.LeakyGRU
            return kind(self.units, self.variant)


@dataclass(frozen=True)
class Schedule:
    """What all networks of a run share."""

    steps: int
    epoch_trials: int
    epochs: int
    checkpoints: int


def pretraining(group: str, seed: int) -> tuple[str, ...]:
    if group == "Partial":
        return _PARTS[seed % len(_PARTS)]
    return _BASIC if group.startswith("Full") else ()


def train(configuration: Configuration, schedule: Schedule, group: str, seed: int) -> Record:
    """The weights, epoch and accuracy at checkpoints spread evenly over the master task.

    No two networks share initial weights or training trials, so they are independent samples.
    """
    started = time.thread_time()
    random = np.random.default_rng([zlib.crc32(f"{configuration.name} {group}".encode()), seed])
    network = configuration.build(int(random.integers(2**31)))
    tasks = pretraining(group, seed)
    before = list(_epochs(network, tasks, configuration, schedule, random)) if tasks else []
    for name, parameter in network.named_parameters():
        parameter.requires_grad_(group not in _FROZEN or name == "embed.weight")
    epochs = _epochs(network, [MASTER], configuration, schedule, random)
    history = [
        (accuracy, nn.utils.parameters_to_vector(network.parameters()).detach().numpy())
        for accuracy in itertools.islice(epochs, 1 if group == "Untrained" else None)
    ]
    kept = np.linspace(len(history) - 1, 0, schedule.checkpoints)[::-1].round().astype(int)
    return {
        "epochs": kept,
        "accuracies": np.array([history[epoch][0] for epoch in kept]),
        "weights": np.stack([history[epoch][1] for epoch in kept]),
        "pretraining_accuracy": np.array(before[-1] if before else np.nan),
        "seconds": np.array(time.thread_time() - started),
    }


def _epochs(
    network: _models.Network,
    tasks: Sequence[str],
    configuration: Configuration,
    schedule: Schedule,
    random: np.random.Generator,
) -> Iterator[float]:
    """The worst task's test accuracy at the start and after each epoch, up to the criterion."""
    tests = [trials(task, _TEST_TRIALS, schedule.steps, random, test=True) for task in tasks]
    trained = [parameter for parameter in network.parameters() if parameter.requires_grad]
    optimiser = torch.optim.Adam(trained, configuration.learning_rate, fused=True)
    batches = -(-schedule.epoch_trials // configuration.batch)
    for epoch in range(schedule.epochs + 1):
        with torch.no_grad():
            outputs = [network(torch.from_numpy(test.inputs)).numpy() for test in tests]
        accuracy = min(map(weighted_accuracy, outputs, tests))
        yield accuracy
        diverged = not all(np.isfinite(output).all() for output in outputs)
        if accuracy >= CRITERION or diverged or epoch == schedule.epochs:
            return
        for task, _ in itertools.product(tasks, range(batches)):
            optimiser.zero_grad()
            _loss(network, trials(task, configuration.batch, schedule.steps, random)).backward()
            nn.utils.clip_grad_norm_(trained, 1.0)
            optimiser.step()


def _loss(network: _models.Network, batch: Trials) -> Tensor:
    outputs = network(torch.from_numpy(batch.inputs)).transpose(1, 2)
    losses = nn.functional.cross_entropy(outputs, torch.from_numpy(batch.targets), reduction="none")
    return losses.mean(dim=1) @ torch.from_numpy(batch.mask / batch.mask.sum())


def components(configuration: Configuration, weights: Floats, steps: int, count: int) -> Floats:
    """(trials, steps, components) of the stimulus period, on the same trials for every network.

    The states are centred and scaled as a whole to a mean squared norm of 1.
    """
    network = configuration.build(0)
    nn.utils.vector_to_parameters(torch.from_numpy(weights), network.parameters())
    inputs = trials(MASTER, count, steps, np.random.default_rng(0), test=True).inputs[:steps]
    with torch.no_grad():
        states = network.states(torch.from_numpy(inputs)).transpose(0, 1).double().numpy()
    flat = states.reshape(count * steps, -1)
    flat = flat - flat.mean(axis=0)
    left, values, _ = np.linalg.svd(flat, full_matrices=False)
    scores: Floats = (left * values)[:, :COMPONENTS] * np.sqrt(len(flat)) / np.linalg.norm(values)
    return scores.reshape(count, steps, -1)
