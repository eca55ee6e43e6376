"""Silhouettes on the five Lorenz regimes, on the distance's own scale and squared."""

from typing import Any

import numpy as np

import koopcore
from benchmarks.harness import header, row
from koopcore.analysis import silhouettes
from koopcore.simulate import lorenz_regimes

CASES: list[dict[str, Any]] = [
    {"method": "koopstd-predictive", "window": 64},
    {"method": "koopstd-weighted", "window": 64},
    *({"method": "koopstd", "window": window} for window in (16, 32, 64)),
    *({"method": "koopstd", "window": w, "rank": 6, "dictionary": 6} for w in (16, 32, 64)),
    {"method": "dsa-wasserstein", "delays": 70, "rank": 6, "p": 2, "standardise": True},
]


def main() -> None:
    sets = [
        lorenz_regimes(clips=30, recipe=recipe, noise=noise)
        for recipe, noise in (("published", 0.0), ("published", 0.3), ("accurate", 0.0))
    ]
    header("Method and settings", "Published recipe", "With 30% noise", "Accurate recipe")
    for case in CASES:
        cells = [
            ", ".join([f"`{case['method']}`", *(f"{k} {v}" for k, v in list(case.items())[1:])])
        ]
        for systems in sets:
            result = koopcore.compare(systems, **case)
            scores = [silhouettes(result.distances**power, result.groups) for power in (1, 2)]
            rooted, squared = (np.mean(score) for score in scores if score is not None)
            cells.append(f"{rooted:.2f} ({squared:.2f})")
        row(cells)


if __name__ == "__main__":
    main()
