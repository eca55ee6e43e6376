"""Networks trained through the task curricula of Guilhot et al. (2024)."""

from koopstudies.training._runs import Recorder
from koopstudies.training.curricula._grid import declare, record_mamba, record_recurrent
from koopstudies.training.curricula._training import Configuration, Schedule, train

__all__ = ["RECORDERS", "Configuration", "Schedule", "train"]

RECORDERS = {
    "curriculum": Recorder(
        "Train leaky RNNs and GRUs through six task curricula, for the study curriculum.",
        declare(
            architectures="rnn,gru",
            activations="relu",
            units="64",
            learning_rates="0.01",
            batches="32",
        ),
        record_recurrent,
    ),
    "mamba": Recorder(
        "Train Mamba networks through six task curricula, for the study mamba.",
        declare(layers="1", units="8", learning_rates="0.01", batches="16"),
        record_mamba,
    ),
}
