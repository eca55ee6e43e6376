"""Suggested settings against the defaults, on simulated sets and on a folder of labelled ones."""

import argparse
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

import koopcore
from benchmarks.harness import header, row
from koopcore import System
from koopcore.analysis import nearest_neighbours, silhouettes
from koopcore.simulate import SIMULATORS, lorenz_regimes
from koopcore.tuning import suggest_settings
from koopcore.typing import Floats


def linear(eigenvalues: str, **settings: Any) -> list[System]:
    return SIMULATORS["linear"].run(eigenvalues=eigenvalues, copies=10, **settings)


def van_der_pol() -> list[System]:
    from scipy.integrate import odeint

    def field(state: Floats, _: float, mu: float) -> tuple[float, float]:
        return state[1], mu * (1 - state[0] ** 2) * state[1] - state[0]

    rng, times = np.random.default_rng(0), np.arange(6000) * 0.01
    return [
        System(orbit + 0.2 * rng.standard_normal(orbit.shape), 100, group=mu)
        for mu in (0.5, 1.0, 1.5)
        for orbit in (odeint(field, rng.normal(size=2), times, (mu,)) for _ in range(10))
    ]


def logistic_maps() -> list[System]:
    rates = np.repeat([3.7, 3.8, 3.9, 4.0], 10)
    states = [np.random.default_rng(0).uniform(0.1, 0.9, len(rates))]
    for _ in range(600):
        states.append(rates * states[-1] * (1 - states[-1]))
    return [System(x, group=rate) for x, rate in zip(np.array(states[100:]).T, rates, strict=True)]


_lorenz = partial(lorenz_regimes, dt=0.001)
SIMULATED: dict[str, Callable[[], list[System]]] = {
    "Lorenz, dt 0.001, accurate": _lorenz,
    "Lorenz, dt 0.001, published": partial(_lorenz, recipe="published"),
    "Lorenz, dt 0.001, 30% noise": partial(_lorenz, noise=0.3),
    "Lorenz, dt 0.01": lorenz_regimes,
    "Linear, the sample": SIMULATORS["linear"].run,
    "Linear, slow, 50% noise": partial(
        linear, "0.999@0.02; 0.999@0.025; 0.999@0.03", steps=8000, noise=0.5
    ),
    "Linear, fast": partial(linear, "0.9@2.0, 0.8@1; 0.9@2.1, 0.8@1; 0.9@2.0, 0.8@1.2"),
    "Linear, fast beside slow": partial(
        linear, "0.999@0.02, 0.95@1.0; 0.999@0.02, 0.95@1.2", steps=4000
    ),
    "Linear, no oscillation": partial(linear, "0.9; 0.95; 0.98", steps=3000, noise=0.2),
    "Linear, short trials": partial(linear, "0.9@0.5; 0.9@0.6; 0.8@0.5", steps=30, trials=20),
    "Van der Pol, noisy": van_der_pol,
    "Logistic maps": logistic_maps,
}


def scores(systems: list[System], **settings: Any) -> tuple[float, float]:
    result = koopcore.compare(systems, **settings)
    neighbours = nearest_neighbours(result.distances, result.groups, result.subjects)
    widths = silhouettes(result.distances, result.groups)
    if neighbours is None or widths is None:
        raise SystemExit(f"{systems[0].name}: The set needs labels, saved as y.")
    return neighbours.accuracy, float(np.nanmean(widths))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", nargs="?", type=Path, help="holds .npz sets; or simulate")
    parser.add_argument("--method", default="koopstd-weighted")
    arguments = parser.parse_args()
    sets = SIMULATED
    if arguments.folder:
        paths = sorted(arguments.folder.glob("*.npz"))
        sets = {path.stem: partial(koopcore.load, path) for path in paths}
        if not sets:
            raise SystemExit(f"{arguments.folder} has no .npz files.")
    header("Set", "Downsample, frame, rank", "Accuracy", "Silhouette")
    table = []
    for name, make in sets.items():
        systems = make()
        chosen = suggest_settings(systems, arguments.method).settings
        table.append([scores(systems, method=arguments.method), scores(systems, **chosen)])
        frame = chosen.get("window") or chosen["delays"]
        row([name, f"{chosen['downsample']}, {frame}, {chosen['rank']}", *_changes(table[-1])])
    row(["Mean", "", *_changes(np.mean(table, axis=0))])


def _changes(both: Any) -> list[str]:
    return [f"{default:.3f} → {suggested:.3f}" for default, suggested in zip(*both, strict=True)]


if __name__ == "__main__":
    main()
