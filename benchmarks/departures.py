"""The measurements behind docs/studies.md's account of where Koopscope departs from the paper."""

from typing import Any

import numpy as np

import koopcore
from benchmarks.harness import header, row
from koopcore.simulate import lorenz_regimes
from koopstudies import Score

CASES: dict[str, dict[str, Any]] = {
    "Algorithm 1": {"method": "koopstd"},
    "Algorithm 1, complex part": {"method": "koopstd", "part": "complex"},
    "Algorithm 1, rank and dictionary 6": {"method": "koopstd", "rank": 6, "dictionary": 6},
    "Weighted": {"method": "koopstd-weighted"},
    "Predictive (the default)": {},
}
WINDOWS = (16, 32, 64)


def stability() -> None:
    """Silhouettes by window, and how far 1% of noise moves a clip, against the median distance."""
    clean, noisy = (lorenz_regimes(noise=noise) for noise in (0.0, 0.01))
    header("Method", *(f"Window {window}" for window in WINDOWS), "Moved by 1% noise")
    for name, case in CASES.items():
        results = [koopcore.compare(clean, window=window, **case) for window in WINDOWS]
        moved = koopcore.compare(clean, against=noisy, window=WINDOWS[-1], **case).distances
        usual = np.median(results[-1].distances[np.triu_indices(len(clean), 1)])
        cells = [f"{Score.of(result).rooted:.2f}" for result in results]
        row([name, *cells, f"{np.median(moved.diagonal()) / usual:.2f}"])


def rotation() -> None:
    """A rotation of 0.3 rad a step has the eigenvalues 0.955 ± 0.296i."""
    angle = 0.3 * np.arange(500)
    header("Signal and settings", "Eigenvalues")
    for name, data, taper in (
        ("cos and sin", np.c_[np.cos(angle), np.sin(angle)], "rectangular"),
        ("cos alone", np.cos(angle), "rectangular"),
        ("cos alone, Hann taper", np.cos(angle), "hann"),
    ):
        values = koopcore.spectrum(data, "koopstd", rank=2, dictionary=2, taper=taper).eigenvalues
        row([name, ", ".join(f"{value:.3f}" for value in values)])


def invariance() -> None:
    """The distance from a chaotic clip to its copy under a map of the channels."""
    clip = lorenz_regimes(clips=1)[2].trials[0]
    turn = np.linalg.qr(np.random.default_rng(0).standard_normal((3, 3))).Q
    maps = {"Rotated": turn, "Permuted": np.eye(3)[[2, 0, 1]], "Stretched": turn * [1, 3, 10]}
    header("Settings", *maps)
    cases: dict[str, dict[str, Any]] = {
        "Defaults": {},
        "2 delays, all 6 directions, equal weights": {"method": "dsa-wasserstein", "delays": 2},
    }
    for name, case in cases.items():
        copies = [clip @ change for change in maps.values()]
        distances = koopcore.compare([clip], against=copies, **case).distances[0]
        row([name, *(f"{distance:.0e}" for distance in distances)])


if __name__ == "__main__":
    for measure in (stability, rotation, invariance):
        measure()
