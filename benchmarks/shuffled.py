"""What a sweep gives when the labels mean nothing: its scores, and its p-values."""

from itertools import product

import numpy as np

from benchmarks.harness import header, row
from koopcore import DEFAULT_METHOD, Cache, group_test
from koopcore.simulate import linear
from koopcore.tuning import Sweeper
from koopcore.typing import Floats

OVER = {
    "grid": {"window": [1, 2, 4, 8, 16], "rank": [1, 2, 4]},
    "search": {"window": [1, 40]},
    "extended": {"window": [4, 8], "rank": [2, 3]},
}
_RECORDINGS = 2  # of each subject


def simulate(design: str, objective: str, shuffles: int, systems: int, how: str = "grid") -> Floats:
    """For each shuffle: the best and held-out scores, chance, and the plain and the sweep's p.

    Every subject has dynamics of its own.
    """
    rng = np.random.default_rng(0)
    subjects = np.arange(systems) // _RECORDINGS
    angles = rng.uniform(0.7, 0.8, systems)[subjects]
    data = [
        linear([0.9 * np.exp(1j * angle)], steps=100, channels=2, drive=1, seed=seed)
        for seed, angle in enumerate(angles)
    ]
    cache, found = Cache(), []
    for _ in range(shuffles):
        two = np.arange(systems) % 2
        groups = {
            "independent": rng.permutation(two),
            "between": rng.permutation(two[: systems // _RECORDINGS])[subjects],
            "within": rng.permuted(two.reshape(-1, _RECORDINGS), axis=1).ravel(),
        }[design]
        labelled = [
            system.replace(group=group, subject=None if design == "independent" else subject)
            for system, group, subject in zip(data, groups, subjects, strict=True)
        ]
        start, extend = {"method": DEFAULT_METHOD}, how == "extended"
        sweeper = Sweeper(
            labelled, OVER[how], start, objective, cache, how == "search", extend=extend
        )
        result = sweeper.finish()
        assert result.best
        plain = group_test(sweeper.scorer.compare(sweeper.settings(result.best.values))).p_value
        scores = result.best.score, result.held_out, result.chance or 0.0
        found.append((*scores, plain, result.p_value))
    return np.array(found, dtype=np.float64)


def main() -> None:
    header("Objective", "Design", "Best cell", "Reported", "Chance", "Plain test", "Sweep's test")
    for objective, design, how in (
        *product(["accuracy"], ("independent", "between", "within"), ["grid"]),
        ("accuracy", "independent", "extended"),
        *product(["silhouette"], ["independent"], ("grid", "search")),
    ):
        found = simulate(design, objective, 100, 24, how)
        means, errors = found.mean(axis=0), found.std(axis=0) / np.sqrt(len(found))
        scores = [f"{means[k]:.3f} ± {errors[k]:.3f}" for k in (0, 1)]
        false = [f"{share:.1%}" for share in np.mean(found[:, 3:] <= 0.05, axis=0)]
        row([objective, f"{design}, {how}", *scores, f"{means[2]:.3f}", *false])


if __name__ == "__main__":
    main()
