"""Reads what `koopscope record curriculum` and `mamba` write, and measures the networks in it."""

import json
import zipfile
import zlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from koopcore import DataError, ReadError, System
from koopcore.typing import Floats, Settings
from koopstudies._benchmarks import TITLES, during, method_settings
from koopstudies._study import Context

GROUPS = ("Untrained", "Master", "Master & frozen", "Partial", "Full", "Full & unfrozen")
UNTRAINED, MASTER, FROZEN, PARTIAL, FULL, UNFROZEN = GROUPS
ARCHITECTURES = {"rnn": "RNN", "gru": "GRU", "mamba": "Mamba"}
_DAMAGE = (OSError, ValueError, LookupError, TypeError, EOFError, zipfile.BadZipFile, zlib.error)


@dataclass(frozen=True, eq=False)
class Network:
    """One network, with checkpoints evenly spread over its training on the master task."""

    group: str
    pretraining: frozenset[str]
    pretrained: bool
    """Its pretraining, if it had any, reached the criterion."""
    epochs: Sequence[int]
    accuracies: Sequence[float]
    seconds: float
    states: Sequence[System]
    """A recording of each checkpoint; none if the network missed the criterion."""


@dataclass(frozen=True, eq=False)
class Cohort:
    """The networks of one configuration. They are compared only with one another."""

    name: str
    about: Settings
    trained: Sequence[Network]

    @property
    def kept(self) -> list[Network]:
        return [network for network in self.trained if network.states]


@dataclass(frozen=True, eq=False)
class Measured:
    """One metric's dissimilarities in one cohort, with a row for each network that was kept."""

    cohort: Cohort
    final: Floats
    """(networks, networks) at the end of training."""
    to_end: Floats
    """(networks, checkpoints): to the same network's last checkpoint."""
    to_master: Floats
    """(networks, checkpoints): to the trained Master network that `partners` names."""
    partners: Sequence[int]
    warnings: Sequence[str]

    @property
    def groups(self) -> Any:
        return np.array([network.group for network in self.cohort.kept])


def load(
    folder: Path, command: str, wanted: Callable[[Settings], bool], settings: Settings
) -> list[Cohort]:
    """The `wanted` configurations in `folder`, cut to the settings' seeds and components."""
    remedy = f"Make them with: koopscope record {command} --out DIR, and give --recordings DIR."
    cohorts = []
    for path in sorted(folder.glob("*.npz")):
        try:
            with np.load(path, allow_pickle=False) as archive:
                about = json.loads(str(archive["about"]))
                if wanted(about):
                    cohorts.append(_cohort(archive, about, settings))
        except _DAMAGE as error:
            raise ReadError(
                f"{path.name} is not a recording of trained networks ({error}). {remedy}"
            ) from None
    if not cohorts:
        raise DataError(f"{folder.name} has no recordings of the networks asked for. {remedy}")
    if len({(c.about["steps"], c.about["checkpoints"]) for c in cohorts}) > 1:
        raise DataError(
            f"{folder.name} mixes runs with different steps or checkpoints. Keep each run in a "
            "folder of its own."
        )
    return cohorts


def _cohort(archive: Any, about: Settings, settings: Settings) -> Cohort:
    variant = about["variant"] + ("-layer" if about["architecture"] == "mamba" else "")
    name = (
        f"{ARCHITECTURES[about['architecture']]}, {variant}, {about['units']} units, "
        f"rate {about['learning_rate']:g}, batch {about['batch']}"
    )
    networks = []
    for number, entry in enumerate(about["networks"]):
        if settings["seeds"] and entry["seed"] >= settings["seeds"]:
            continue
        group = GROUPS[GROUPS.index(entry["group"])]
        states = [
            System(
                list(
                    _unpacked(archive[f"{number} {epoch}"][: settings["components"]], about["unit"])
                ),
                name=f"{group} {entry['seed'] + 1}, epoch {epoch}",
                group=group,
            )
            for epoch in (entry["epochs"] if entry["kept"] else ())
        ]
        facts = {key: entry[key] for key in ("pretrained", "epochs", "accuracies", "seconds")}
        networks.append(Network(group, frozenset(entry["pretraining"]), **facts, states=states))
    return Cohort(name, about, networks)


def _unpacked(changes: Any, unit: float) -> Any:
    """(trials, steps, components) from (components, trials, steps) changes in whole units."""
    return (changes.cumsum(axis=2) * unit).astype(np.float32).transpose(1, 2, 0)


def has_masters(cohort: Cohort) -> bool:
    """Each network is followed against a Master network other than itself, so two are needed."""
    return sum(network.group == MASTER for network in cohort.kept) > 1


def measure(cohort: Cohort, method: str, settings: Settings, context: Context) -> Measured:
    kept, given = cohort.kept, method_settings(method, settings)
    stage = f"{TITLES[method]}: {cohort.name}"
    ends = [network.states[-1] for network in kept]
    comparison = context.compare(ends, method, given)
    final = comparison.distances
    masters = [row for row, network in enumerate(kept) if network.group == MASTER]
    partners = []
    course = np.empty((len(kept), len(kept[0].epochs), 2))
    for row, network in enumerate(kept):
        others = [master for master in masters if master != row]
        partners.append(others[row % len(others)])
        course[row] = 0, final[row, partners[-1]]
        early = np.flatnonzero(np.less(network.epochs, network.epochs[-1])).tolist()
        if early:
            own = during(context, stage, row, len(kept))
            systems = [network.states[index] for index in early]
            against = [ends[row], ends[partners[-1]]]
            course[row, early] = own.compare(systems, method, given, against).distances
    return Measured(cohort, final, course[..., 0], course[..., 1], partners, comparison.warnings)
