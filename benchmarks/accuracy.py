"""Nearest-neighbour accuracy on labelled sets, with each method's default settings.

A recording is never matched to one of the same subject. Where a set has one subject, or none, only
the recording itself is left out.
"""

import argparse
from pathlib import Path

import numpy as np

import koopcore
from benchmarks.harness import header, row
from koopcore.analysis import nearest_neighbours
from koopui.paths import SAMPLES

METHODS = ("koopstd-predictive", "koopstd-weighted", "koopstd", "dsa-wasserstein", "power-spectrum")


def accuracy(systems: list[koopcore.System], method: str) -> float:
    result = koopcore.compare(systems, method)
    score = nearest_neighbours(result.distances, result.groups, result.subjects)
    if score is None:
        raise SystemExit(f"{systems[0].name}: The set needs labels, saved as y.")
    return score.accuracy


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", nargs="?", type=Path, default=SAMPLES, help="holds .npz sets")
    folder = parser.parse_args().folder
    sets = {path.stem: koopcore.load(path) for path in sorted(folder.glob("*.npz"))}
    if not sets:
        raise SystemExit(f"{folder} has no .npz files.")
    header("Method", *sets, "Mean")
    for method in METHODS:
        scores = [accuracy(systems, method) for systems in sets.values()]
        row([f"`{method}`", *(f"{score:.3f}" for score in (*scores, np.mean(scores)))])


if __name__ == "__main__":
    main()
