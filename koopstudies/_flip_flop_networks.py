"""The networks that `koopscope record flip-flop` saved, and the figures of what they do."""

import zipfile
import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from koopcore import ReadError, System
from koopcore.simulate import flip_flop
from koopcore.typing import Floats
from koopstudies._outcome import Figure, Plot, Series, Table

_CUBE_TRIALS = 16


@dataclass(frozen=True, eq=False)
class Network:
    name: str
    architecture: str
    task: str
    weights: flip_flop.Weights
    error: float
    updates: int
    fixed_points: Floats
    """(points, state). An LSTM's state is h and then c."""

    @property
    def units(self) -> int:
        return int(self.weights["weight_hh"].shape[1])

    @property
    def has_cube(self) -> bool:
        """Whether there is exactly one stable fixed point for each pattern of the three bits."""
        if len(self.fixed_points) != 8:
            return False
        bits = flip_flop.outputs(self.weights, self.fixed_points[:, : self.units]) > 0
        return len(np.unique(bits, axis=0)) == 8

    def states(self, inputs: Floats) -> Floats:
        return flip_flop.hidden_states(self.architecture, self.weights, inputs)

    def system(self, inputs: Floats) -> System:
        group = flip_flop.group(self.architecture, self.task)
        return System(list(self.states(inputs)), name=self.name, group=group)


def read(path: Path) -> tuple[list[Network], list[str]]:
    """The networks in this file or folder, and the names of those that missed the criterion."""
    file = path / flip_flop.FILE if path.is_dir() else path
    try:
        with np.load(file, allow_pickle=False) as saved:
            labels = zip(
                *(saved[key].tolist() for key in ("names", "architectures", "tasks")), strict=True
            )
            networks = [
                Network(
                    name,
                    architecture,
                    task,
                    {key: saved[f"{name}/{key}"] for key in flip_flop.WEIGHTS},
                    float(saved[f"{name}/error"]),
                    int(saved[f"{name}/updates"]),
                    saved[f"{name}/fixed_points"],
                )
                for name, architecture, task in labels
            ]
            return networks, saved["missed"].tolist()
    except (OSError, ValueError, KeyError, TypeError, EOFError, zipfile.BadZipFile, zlib.error):
        raise ReadError(
            f"{file}: It is missing, or is not a flip-flop recording. Give the folder that this "
            "writes: koopscope record flip-flop --out DIR"
        ) from None


def of_kind(networks: Sequence[Network], architecture: str, task: str) -> list[Network]:
    return [n for n in networks if (n.architecture, n.task) == (architecture, task)]


def task_figure(network: Network, inputs: Floats) -> Figure:
    trial, steps = inputs[:1], np.arange(inputs.shape[1])
    wanted = flip_flop.targets(trial)[0]
    answer = flip_flop.outputs(network.weights, network.states(trial))[0]
    plots = [
        Plot(
            f"Bit {bit + 1}",
            [
                Series("Input", np.c_[steps, trial[0, :, bit]], "line", neutral=True),
                Series("Target", np.c_[steps, wanted[:, bit]], "line"),
                Series("Output", np.c_[steps, answer[:, bit]], "dashed"),
            ],
            ("Step", "Value"),
        )
        for bit in range(flip_flop.BITS)
    ]
    caption = f"Each output must hold the sign of its input's last pulse. This is {network.name}."
    return Figure("The task", caption, plots)


def cube_figure(networks: Sequence[Network], rng: np.random.Generator) -> Figure:
    inputs = flip_flop.pulses(rng, _CUBE_TRIALS)
    return Figure(
        "The cube",
        "One network of each architecture, in its first three principal components. The stable "
        "fixed points were found by Newton's method with the input off.",
        [_cube(network, inputs) for network in networks],
    )


def _cube(network: Network, inputs: Floats) -> Plot:
    states = network.states(inputs)
    mean = states.mean(axis=(0, 1))
    samples = (states - mean).reshape(-1, network.units)
    power, axes = np.linalg.eigh(samples.T @ samples)
    leading = np.zeros((network.units, 3))
    leading[:, : network.units] = axes[:, :-4:-1]
    gaps = np.full((len(states), 1, 3), np.nan)
    paths = np.concatenate([(states - mean) @ leading, gaps], axis=1).reshape(-1, 3)
    rests = network.fixed_points[:, : network.units]
    outputs = flip_flop.outputs(network.weights, rests)
    labels = ["Output " + ", ".join(f"{value:+.2f}" for value in row) for row in outputs]
    series = [
        Series(network.architecture, paths, "faint"),
        Series("Fixed points", (rests - mean) @ leading, labels=labels, neutral=True),
    ]
    share = power[-3:].sum() / power.sum()
    return Plot(f"{network.name}: {share:.0%} of the variance", series, ("PC 1", "PC 2", "PC 3"))


def training_table(networks: Sequence[Network], missed: Sequence[str]) -> Table:
    kinds = [(a, task) for task in flip_flop.TASKS for a in flip_flop.ARCHITECTURES]
    groups = {flip_flop.group(*kind): of_kind(networks, *kind) for kind in kinds}
    failed = [name.rpartition(" ")[0] for name in missed]
    groups = {name: own for name, own in groups.items() if own or name in failed}
    return Table(
        "Training",
        {
            "Networks": list(groups),
            "Kept": [len(own) for own in groups.values()],
            "Left out": [failed.count(name) for name in groups],
            "Median updates": [
                int(np.median([n.updates for n in own])) if own else None for own in groups.values()
            ],
            "Largest error": [max((n.error for n in own), default=None) for own in groups.values()],
            "Eight fixed points": [
                sum(n.has_cube for n in own) if name in flip_flop.ARCHITECTURES else None
                for name, own in groups.items()
            ],
        },
        f"All the recorded networks. A trained one is left out unless its mean squared error on "
        f"held-out trials falls below {flip_flop.CRITERION}.",
    )
