"""`subspace` beside InputDSA, and `modes` beside pyOMA2. Needs the bench extra."""

import logging
import time
import warnings
from collections.abc import Callable, Sequence
from functools import partial

import numpy as np
from scipy.signal import lfilter

import koopcore
from benchmarks.eigenvalues import DECAYS, HERTZ, RATE, driven
from benchmarks.harness import duration, header, row
from koopcore import System
from koopcore.analysis import nearest_neighbours, silhouettes
from koopcore.typing import Floats

FAMILIES = {
    "base": ([4, 10], [2, 5]),
    "faster": ([4, 11], [2, 5]),
    "slower": ([3, 10], [2, 5]),
    "damped": ([4, 10], [2, 11]),
}
"""Two modes each: their frequencies in Hz, and their decay rates."""
SENSORS, STEPS, DRAWS = (2, 3, 4, 8, 16, 32), 6000, 5


def member(family: str, sensors: int, forced: bool, rng: np.random.Generator) -> System:
    """With its own mixing and sensor noise, and if forced, an input with a rhythm of its own."""
    rhythm = np.exp((2j * np.pi * rng.uniform(2, 20) - 3) / RATE)
    push = lfilter([1], [1, -rhythm], rng.normal(size=STEPS)).real
    push, states = push / push.std(), []
    for hertz, decay in zip(*FAMILIES[family], strict=True):
        kicks = rng.normal(size=STEPS) * (0.3 if forced else 1) + forced * push
        state = lfilter([0, 1], [1, -np.exp((2j * np.pi * hertz - decay) / RATE)], kicks)
        states += [state.real, state.imag]
    data = np.transpose(states) @ rng.normal(size=(4, sensors))
    data += rng.uniform(0.1, 0.5) * data.std(axis=0) * rng.normal(size=data.shape)
    return System(data, RATE, group=family, inputs=push if forced else None)


def ours(method: str, systems: Sequence[System]) -> Floats:
    return koopcore.compare(systems, method).distances


def input_dsa(delays: int, systems: Sequence[System]) -> Floats:
    """It is given the true order, and compares the eigenvalues of the state's operator."""
    import DSA

    data = [np.array(system.samples) for system in systems]
    inputs = [np.array(system.inputs.samples) for system in systems if system.inputs]
    comparing = DSA.SimilarityTransformDistConfig(score_method="wasserstein")
    fitting = DSA.SubspaceDMDcConfig(n_delays=delays, rank=4)
    peer = DSA.InputDSA(data, inputs, dmd_config=fitting, simdist_config=comparing)
    return np.asarray(np.sqrt(peer.fit_score()))  # it returns W₂ squared


def families(forced: bool) -> None:
    runs: dict[str, Callable[[Sequence[System]], Floats]] = {
        f"`{method}`": partial(ours, method)
        for method in ("subspace", "koopstd-predictive", "koopstd-weighted")
    }
    if forced:
        runs |= {f"InputDSA, {n} delays": partial(input_dsa, n) for n in (5, 10, 20)}
    draws = [
        [member(family, sensors, forced, rng) for family in FAMILIES for sensors in SENSORS]
        for rng in np.random.default_rng(0).spawn(DRAWS)
    ]
    header("With inputs" if forced else "Without inputs", "Accuracy", "Silhouette", "Time")
    for title, run in runs.items():
        run(draws[0][:2])
        scores, start = [], time.process_time()
        for systems in draws:
            distances, groups = run(systems), [system.group for system in systems]
            found, widths = (
                nearest_neighbours(distances, groups, ()),
                silhouettes(distances, groups),
            )
            assert found is not None
            assert widths is not None
            scores.append((found.accuracy, widths.mean()))
        seconds = (time.process_time() - start) / DRAWS
        row([title, *(f"{score:z.2f}" for score in np.mean(scores, axis=0)), duration(seconds)])


def confirmed(samples: Floats) -> tuple[Floats, Floats]:
    found = koopcore.modes(System(samples, RATE))
    return found.frequencies, found.decay_rates


def py_oma(samples: Floats) -> tuple[Floats, Floats]:
    """Covariance-driven subspace identification, at the true order and with no mode rejected."""
    from pyoma2.algorithms import SSI
    from pyoma2.setup import SingleSetup

    anything = {"xi_max": 1.0, "mpc_lim": 0.0, "mpd_lim": 9.0, "CoV_max": 9.0}
    setup, fit = SingleSetup(samples, RATE), SSI(name="ssi", br=20, ordmax=6, hc=anything)
    setup.add_algorithms(fit)
    setup.run_all()
    poles = fit.result.Lambds[:, -1]
    poles = poles[np.isfinite(poles)]
    return np.abs(poles.imag) / (2 * np.pi), -poles.real


def modal() -> None:
    header("Sensors", "Fitted by", "Frequency's error", "Decay's error", "Time")
    for sensors in (3, 16):
        recordings = [driven(HERTZ, sensors, 0.5, seed) for seed in range(40)]
        for title, run in {"`modes`": confirmed, "pyOMA2": py_oma}.items():
            errors, start = [], time.process_time()
            for hertz, decays in map(run, recordings):
                own = np.abs(hertz[:, None] - HERTZ).argmin(axis=0)
                errors.append(np.abs([hertz[own] / HERTZ - 1, decays[own] / DECAYS - 1]))
            seconds = (time.process_time() - start) / len(recordings)
            medians = (f"{error:.1%}" for error in np.median(errors, axis=(0, 2)))
            row([sensors, title, *medians, duration(seconds)])


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    logging.disable()
    modal()
    families(forced=False)
    families(forced=True)
