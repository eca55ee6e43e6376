"""How sure a held-out score is: its spread over seeds, and the paired test's false positives.

python -m benchmarks.held_out [PATH]  also sweeps the recordings at PATH under ten seeds.
"""

import sys
from itertools import product

import numpy as np
from scipy.spatial.distance import pdist, squareform

import koopcore
from benchmarks.harness import header, row
from koopcore import DEFAULT_METHOD, Cache
from koopcore.analysis import Coded
from koopcore.tuning import FOLDS, OBJECTIVES, Estimate, Scorer, Sweeper, tuned


def calibrate(objective: str, design: str, gap: float, runs: int) -> tuple[float, float]:
    """How often two equally good methods differ at p ≤ 0.05, and the intervals cover the mean.

    Each method sees the same points, which cluster by group and by subject, through its own noise.
    """
    rng = np.random.default_rng(0)
    subjects = np.arange(60) // (1 if design == "independent" else 4)
    groups = np.arange(60) % 4 if design == "within" else subjects % 2
    labels, found = Coded(groups, subjects), []
    score = labels.accuracy if objective == "accuracy" else labels.silhouettes
    for _ in range(runs):
        points = gap * np.eye(5)[groups] + 0.6 * rng.normal(size=(60, 5))[subjects]
        seen = points + rng.normal(0, 0.5, (60, 5)) + rng.normal(0, 0.6, (2, 60, 5))
        first, second = (
            Estimate(score(squareform(pdist(own))), subjects, OBJECTIVES[objective], subjects >= 0)
            for own in seen
        )
        found.append((first.score, *first.interval, (first - second).p_value))
    scores, low, high, p_values = np.transpose(found)
    covered = (low <= scores.mean()) & (scores.mean() <= high)
    return float(np.mean(p_values <= 0.05)), float(covered.mean())


def over_seeds(path: str) -> None:
    systems, start, cache = koopcore.load(path), {"method": DEFAULT_METHOD}, Cache()
    sweeper = Sweeper(systems, None, start, "accuracy", cache)
    cells = [sweeper.scorer.compare(sweeper.settings(point)) for point in sweeper.points]
    made = {sweeper.scorer.key(own.settings): own for own in cells}
    header("Repeats", "Lowest", "Highest", "Standard deviation")
    for repeats in (1, 10):
        scores = []
        for seed in range(10):
            scorer = Scorer(systems, "accuracy", start, cache, FOLDS, seed, repeats=repeats)
            vars(scorer).update(shuffles=None, compare=lambda own, _: made[sweeper.scorer.key(own)])
            scores.append(
                tuned(scorer, dict(enumerate(scorer.measure(c.settings) for c in cells))).score
            )
        row([str(repeats), *(f"{own(scores):.1%}" for own in (np.min, np.max, np.std))])


def main() -> None:
    header("Objective", "Design", "Gap", "False positives", "Coverage")
    designs = ("independent", "between", "within")
    for objective, design, gap in product(("accuracy", "silhouette"), designs, (0.0, 1.5)):
        shares = calibrate(objective, design, gap, 500)
        row([objective, design, f"{gap:g}", *(f"{share:.1%}" for share in shares)])
    for path in sys.argv[1:]:
        over_seeds(path)


if __name__ == "__main__":
    main()
