"""`koopscope record flip-flop`: a population of RNNs, LSTMs and GRUs, with controls."""

import json
from functools import partial
from typing import Any

import numpy as np

from koopcore import DataError, Setting, listed, require_memory, table
from koopcore.simulate import SEED, flip_flop
from koopcore.typing import Settings
from koopstudies.training._recurrent import train
from koopstudies.training._runs import Recorder, Run, save

# fmt: off
_TRAINING = table(
    Setting("units", "Units", int, 64, "Hidden units. The paper has 256.", low=1, high=4096),
    Setting("noise", "Noise", float, 0.05,
            "The standard deviation of the noise on the hidden state in training.", low=0, high=10),
    Setting("batch", "Batch", int, 32, "Trials in one update.", low=1, high=4096),
    Setting("learning_rate", "Learning rate", float, 0.01, "Adam's step.", low=1e-6, high=1),
    Setting("rnn_learning_rate", "Learning rate of the RNN", float, None,
            "The tanh RNN's own. At 256 units it learns at 0.002, and not at 0.005 or 0.01.",
            low=1e-6, high=1),
    Setting("updates", "Updates", int, 3000,
            "A network that has not met the criterion after this many is left out.",
            low=1, high=10_000_000),
    SEED,
)
_EXTENT = table(
    Setting("networks", "Networks", int, 20,
            "Networks of each architecture that learn the flip-flop task.", low=1, high=1000),
    Setting("controls", "Controls", int, 5,
            "Networks of each architecture that stay untrained, and as many that learn another "
            "task.", low=0, high=1000),
    Setting("trials", "Trials", int, 8,
            "Trials of 125 steps that are recorded, the same for every network.",
            low=1, high=10_000),
    Setting("compact", "Compact", bool, False,
            "Save the weights without the hidden states. The study computes those again."),
)
# fmt: on


def _record(settings: Settings, run: Run) -> str:
    counts = dict.fromkeys(flip_flop.TASKS, int(settings["controls"]))
    counts[flip_flop.FLIP_FLOP] = settings["networks"]
    plan = {
        f"{flip_flop.group(architecture, task)} {number}": (architecture, task, number)
        for task, count in counts.items()
        for architecture in flip_flop.ARCHITECTURES
        for number in range(1, count + 1)
    }
    states = 0 if settings["compact"] else 8 * settings["trials"] * flip_flop.STEPS
    require_memory(
        len(plan) * settings["units"] * (states + 8 * settings["units"]),
        f"Recording {len(plan):,} networks",
        "Lower networks, trials or units.",
    )
    training = {name: settings[name] for name in _TRAINING}
    run.claim({"kind": "flip-flop", **training})
    run.finish("train", {name: partial(train, *which, training) for name, which in plan.items()})

    pieces = {name: run.piece(name) for name in plan}
    kept = [
        name
        for name, (_, task, _) in plan.items()
        if task == flip_flop.UNTRAINED or pieces[name]["error"] < flip_flop.CRITERION
    ]
    missed = [name for name in plan if name not in kept]
    if not any(plan[name][1] == flip_flop.FLIP_FLOP for name in kept):
        raise DataError(
            f"No network learnt the task to an error below {flip_flop.CRITERION}. In another "
            "folder, give more units or updates, or a lower learning rate."
        )
    arrays: dict[str, Any] = {
        "names": kept,
        "groups": [flip_flop.group(*plan[name][:2]) for name in kept],
        "architectures": [plan[name][0] for name in kept],
        "tasks": [plan[name][1] for name in kept],
        "missed": np.array(missed, dtype=str),
        "settings": json.dumps(training),
    }
    arrays |= {f"{name}/{key}": array for name in kept for key, array in pieces[name].items()}
    if not settings["compact"]:
        inputs = flip_flop.pulses(np.random.default_rng(settings["seed"]), settings["trials"])
        arrays["inputs"] = inputs
        arrays["X"] = [
            flip_flop.hidden_states(plan[name][0], pieces[name], inputs).astype(np.float32)
            for name in kept
        ]
    save(run.out / flip_flop.FILE, arrays)
    left_out = f" Left out, for missing the criterion: {listed(missed, 10)}." if missed else ""
    return f"Kept {len(kept):,} of {len(plan):,} networks in {run.out / flip_flop.FILE}.{left_out}"


RECORDERS = {
    "flip-flop": Recorder(
        "Train RNNs, LSTMs and GRUs on the 3-bit flip-flop task.", _EXTENT | _TRAINING, _record
    )
}
