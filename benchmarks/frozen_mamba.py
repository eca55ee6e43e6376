"""Whether Mamba learns the master task by its embedding alone, given all the source's trials."""

import torch

from benchmarks.harness import header, row
from koopstudies.training.curricula import Configuration, Schedule, train

SCHEDULE = Schedule(steps=40, epoch_trials=10_000, epochs=50, checkpoints=51)
RUNS = (("Master", 0.01, 16), ("Master & frozen", 0.01, 16), ("Master & frozen", 0.001, 128))

if __name__ == "__main__":
    torch.set_num_threads(1)
    header("Group", "Learning rate", "Batch", "Trials", "Best accuracy")
    for group, rate, batch in RUNS:
        found = train(Configuration("mamba", "1", 8, rate, batch), SCHEDULE, group, seed=0)
        trials = found["epochs"][-1] * SCHEDULE.epoch_trials
        row([group, rate, batch, f"{trials:,}", f"{found['accuracies'].max():.1%}"])
