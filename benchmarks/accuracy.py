"""Nearest-neighbour accuracy on labelled sets, with each method's default settings.

A recording is never matched to one of the same subject. Where a set has one subject, or none, only
the recording itself is left out.
"""

import argparse
import time
from pathlib import Path
from typing import Any

import numpy as np

import koopcore
from benchmarks.harness import header, row
from koopcore.analysis import nearest_neighbours
from koopui.paths import SAMPLES

METHODS = ("koopstd-predictive", "koopstd-weighted", "koopstd", "dsa-wasserstein", "subspace")
RUNS = {f"`{method}`": {"method": method} for method in (*METHODS, "power-spectrum", "amplitude")}
RUNS |= {
    f"`spectral-measure`, {own}": {"method": "spectral-measure", "sensors": own}
    for own in ("any", "same")
}


def accuracy(systems: list[koopcore.System], settings: dict[str, Any]) -> float:
    result = koopcore.compare(systems, **settings)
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
    header("Method", *sets, "Mean", "Seconds")
    for title, settings in RUNS.items():
        start = time.process_time()
        scores = [accuracy(systems, settings) for systems in sets.values()]
        seconds = f"{time.process_time() - start:.0f}"
        row([title, *(f"{score:.3f}" for score in (*scores, np.mean(scores))), seconds])


if __name__ == "__main__":
    main()
