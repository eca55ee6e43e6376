"""The grid of configurations, groups and seeds, and the archives that the studies read."""

import itertools
import json
from collections.abc import Iterable
from dataclasses import asdict, fields
from functools import partial
from typing import Any

import numpy as np

from koopcore import Setting, SettingsError, require_extra, table
from koopcore.typing import Floats, Settings
from koopstudies.training._runs import Run, save
from koopstudies.training.curricula._training import (
    CRITERION,
    GROUPS,
    Configuration,
    Schedule,
    components,
    pretraining,
    train,
)

_MOST_NETWORKS = 100_000
_UNIT = 2.0**-12
"""What states are rounded to. Their mean squared norm is 1."""

# fmt: off
_AXES = table(
    Setting("architectures", "Architectures", str, "", "The leaky rnn, the leaky gru, or both.",
            choices=("rnn", "gru")),
    Setting("activations", "Activations", str, "", "Any of relu, softplus and tanh.",
            choices=("relu", "softplus", "tanh")),
    Setting("layers", "Layers", int, 1, "Numbers of Mamba layers.", low=1, high=8),
    Setting("units", "Units", int, 1, "Hidden sizes.", low=2, high=1024),
    Setting("learning_rates", "Learning rates", float, 1, "Adam's learning rates.",
            low=1e-06, high=1),
    Setting("batches", "Batch sizes", int, 1, "Trials in a batch.", low=1, high=1024),
)
"""One value of each axis of the grid. A flag gives several."""

_SHARED = (
    Setting("seeds", "Seeds", int, 6,
            "Networks in each group of each configuration. Six cover every partial pretraining.",
            low=1, high=1000),
    Setting("steps", "Stimulus steps", int, 40,
            "The stimulus period; 200 in the source. The response and the delays scale with it.",
            low=8, high=1000),
    Setting("epoch_trials", "Trials in an epoch", int, 640,
            "Trials of each task in an epoch; 10,000 in the source.", low=1, high=1_000_000),
    Setting("epochs", "Epochs", int, 100,
            "Epochs after which a stage stops short of 99% accuracy; 50 in the source.",
            low=1, high=1000),
    Setting("checkpoints", "Checkpoints", int, 4,
            "Recordings of each network, spread evenly over its training on the master task.",
            low=2, high=51),
    Setting("trials", "Recorded trials", int, 24,
            "Trials in each recording. Changing it needs no new training.", low=4, high=1000),
)
# fmt: on


def declare(**axes: str) -> dict[str, Setting]:
    """The settings of a grid with these axes and defaults."""
    lists = (
        Setting(name, _AXES[name].label, str, default, f"{_AXES[name].help} Separate by commas.")
        for name, default in axes.items()
    )
    return table(*lists, *_SHARED)


def record_recurrent(settings: Settings, run: Run) -> str:
    return _record(_values(settings, "architectures"), "activations", settings, run)


def record_mamba(settings: Settings, run: Run) -> str:
    require_extra("mambapy.mamba")
    return _record(["mamba"], "layers", settings, run)


def _values(settings: Settings, name: str) -> list[Any]:
    axis, values = _AXES[name], []
    for text in settings[name].split(","):
        try:
            value = axis.kind(text.strip())
        except ValueError:
            value = text
        values.append(axis.check(value))
    return list(dict.fromkeys(values))


def _record(architectures: Iterable[str], variants: str, settings: Settings, run: Run) -> str:
    axes = [_values(settings, name) for name in (variants, "units", "learning_rates", "batches")]
    grid = [
        Configuration(architecture, str(variant), *rest)
        for architecture, variant, *rest in itertools.product(architectures, *axes)
    ]
    seeds = range(settings["seeds"])
    count = len(grid) * len(GROUPS) * len(seeds)
    if count > _MOST_NETWORKS:
        raise SettingsError(
            f"The grid has {count:,} networks, and the limit is {_MOST_NETWORKS:,}. Give fewer "
            "values or seeds."
        )
    schedule = Schedule(*(settings[field.name] for field in fields(Schedule)))
    run.claim(asdict(schedule))
    # Seed by seed, so that an interrupted run holds whole seeds, which a lower --seeds gathers.
    pieces = {
        _piece(configuration, group, seed): partial(train, configuration, schedule, group, seed)
        for seed, configuration, group in itertools.product(seeds, grid, GROUPS)
    }
    run.finish("Training networks", pieces)

    networks = []
    for done, configuration in enumerate(grid, 1):
        networks += _write(configuration, schedule, seeds, settings["trials"], run)
        if run.progress:
            run.progress("Recording states", done, len(grid))
    missed = sum(not network["kept"] for network in networks)
    minutes = sum(network["seconds"] for network in networks) / 60
    return (
        f"Wrote {count:,} networks to {run.out}, trained in {minutes:.1f} CPU-minutes. "
        f"{missed:,} missed {CRITERION:.0%} accuracy and are left out of the studies."
    )


def _piece(configuration: Configuration, group: str, seed: int) -> str:
    return f"{configuration.name} {group} {seed}"


def _write(
    configuration: Configuration, schedule: Schedule, seeds: range, count: int, run: Run
) -> list[dict[str, Any]]:
    """One archive: `about` lists the networks, and "N E" holds network N's states at epoch E."""
    networks: list[dict[str, Any]] = []
    states = {}
    for number, (group, seed) in enumerate(itertools.product(GROUPS, seeds)):
        piece = run.piece(_piece(configuration, group, seed))
        tasks = pretraining(group, seed)
        kept = group == "Untrained" or bool(piece["accuracies"][-1] >= CRITERION)
        networks.append(
            {
                "group": group,
                "seed": seed,
                "pretraining": tasks,
                "pretrained": not tasks or bool(piece["pretraining_accuracy"] >= CRITERION),
                "kept": kept,
                "epochs": piece["epochs"].tolist(),
                "accuracies": piece["accuracies"].tolist(),
                "seconds": float(piece["seconds"]),
            }
        )
        if kept:
            for epoch, weights in dict(zip(piece["epochs"], piece["weights"], strict=True)).items():
                found = components(configuration, weights, schedule.steps, count)
                states[f"{number} {epoch}"] = _packed(found)
    about = asdict(configuration) | asdict(schedule) | {"trials": count, "unit": _UNIT}
    about["networks"] = networks
    save(run.out / f"{configuration.name}.npz", {"about": np.array(json.dumps(about)), **states})
    return networks


def _packed(states: Floats) -> Any:
    """(components, trials, steps) changes from step to step, in whole units, which zip well."""
    changes = np.diff(np.round(states / _UNIT), axis=1, prepend=0).transpose(2, 0, 1)
    return np.ascontiguousarray(changes, np.min_scalar_type(-1 - int(np.abs(changes).max())))
