"""This checkout beside another, each at its own defaults: 1,500 systems, and a robustness map."""

import argparse
import os
import subprocess
import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np

import koopcore
from koopcore.simulate import linear

HERE = Path(__file__).parents[1]


def systems() -> Callable[[], object]:
    angles = np.random.default_rng(0).uniform(0.05, 1.5, (1500, 2))
    many = [
        linear(0.95 * np.exp(1j * pair), steps=900, channels=6, drive=0.2, noise=0.3, seed=seed)
        for seed, pair in enumerate(angles)
    ]
    return partial(koopcore.compare, many)


def robustness() -> Callable[[], object]:
    sample = koopcore.load(HERE / "sample_data" / "watch_exercises.npz")
    return partial(koopcore.sweep, sample, objective="group-test")


WORK = {"1,500 systems of 900 × 6": systems, "The sample's robustness map": robustness}


def seconds(checkout: Path, work: str, method: str = "") -> float:
    """Processor time, in a process that imports the checkout's core and starts with no cache."""
    limits = {"KOOPSCOPE_CACHE": "off", "OMP_NUM_THREADS": "1", "PYTHONPATH": str(checkout)}
    command = [sys.executable, "-P", __file__, "--time", work, "--method", method]
    return float(subprocess.check_output(command, env=os.environ | limits))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("other", nargs="?", type=Path, help="the other checkout's folder")
    parser.add_argument("--time", choices=WORK, help=argparse.SUPPRESS)
    parser.add_argument("--method", help=argparse.SUPPRESS)
    given = parser.parse_args()
    if given.time:
        run = partial(WORK[given.time](), **({"method": given.method} if given.method else {}))
        import ot  # noqa: F401, so that neither side is timed on an import

        began = time.process_time()
        run()
        print(time.process_time() - began)
    elif not given.other or not (given.other / "koopcore").is_dir():
        parser.error("Give the folder of another checkout.")
    else:
        from benchmarks.harness import duration, header, row

        header("Work", "The other", "This", "Ratio", "This, koopstd-weighted", "Ratio")
        for name in WORK:
            other, *own = (
                seconds(given.other.resolve(), name),
                seconds(HERE, name),
                seconds(HERE, name, "koopstd-weighted"),
            )
            cells = [cell for one in own for cell in (duration(one), f"{other / one:.1f}×")]
            row([name, duration(other), *cells])
