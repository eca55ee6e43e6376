"""Time and memory against the length of a recording."""

from functools import partial

from benchmarks.harness import duration, header, measure, row
from benchmarks.speed import TINY, eigenvalues
from koopcore.simulate import linear


def lengths() -> None:
    header("Steps × 3", "Window", "Time", "Per million steps", "Input", "Peak memory above input")
    for window in (16, 500):
        for steps in (20_000, 200_000, 2_000_000):
            system = linear([0.99 + 0.05j, 0.9 + 0.3j], steps=steps, drive=0.2, noise=0.1)
            data, work = system.trials[0], partial(eigenvalues, window=window)
            found = measure(work, data, warm_up=partial(eigenvalues, TINY[0]))
            times = duration(found.seconds), duration(found.seconds * 1e6 / steps)
            row(
                [
                    f"{steps:,}",
                    window,
                    *times,
                    f"{data.nbytes / 1e6:.1f} MB",
                    f"{found.megabytes:.0f} MB",
                ]
            )


if __name__ == "__main__":
    lengths()
