"""False alarms, power and speed of `timeline`, and the novelty threshold of `classify`."""

import argparse
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
from scipy.signal import lfilter

import koopcore
from benchmarks.harness import header, measure, row
from koopcore import System
from koopcore.typing import Floats
from koopui.paths import SAMPLES

RATE = 100.0
Rng = np.random.Generator


def mode(rng: Rng, steps: int, hertz: float, decay: float = 2.0, rate: float = RATE) -> Floats:
    """Driven by noise, with unit variance once it has settled."""
    pole, settle = np.exp((2j * np.pi * hertz - decay) / rate), int(5 * rate / decay)
    drive = rng.standard_normal((steps + settle, 2)) @ [1, 1j] * np.sqrt(1 - abs(pole) ** 2)
    return np.asarray(lfilter([1], [1, -pole], drive)[settle:].real)


def seen(rng: Rng, sources: list[Floats], channels: int) -> Floats:
    """Through sensors that add 30% noise."""
    mixing = rng.standard_normal((len(sources), channels))
    mixed = np.column_stack(sources) @ (mixing / np.linalg.norm(mixing, axis=0))
    return np.asarray(mixed + 0.3 * rng.standard_normal(mixed.shape))


def _pink(rng: Rng, steps: int, channels: int) -> Floats:
    terms = np.fft.rfft(rng.standard_normal((4 * steps, channels)), axis=0)
    return np.fft.irfft(terms / np.sqrt(np.arange(len(terms)) + 1.0)[:, None], axis=0)[:steps]


def _lorenz(rng: Rng, steps: int, channels: int) -> Floats:
    (x, y, z), states = rng.normal([1, 1, 25]).tolist(), []
    for _ in range(5 * (steps + 300)):
        x, y, z = (
            x + 0.06 * (y - x),
            y + 0.006 * (x * (28 - z) - y),
            z + 0.006 * (x * y - z * 8 / 3),
        )
        states.append((x, y, z))
    return seen(rng, list(np.array(states[1500::5]).T), channels)


STATIONARY: dict[str, Callable[[Rng, int, int], Floats]] = {
    "white noise": lambda rng, steps, channels: rng.standard_normal((steps, channels)),
    "AR(1), 0.98": lambda rng, steps, channels: lfilter(
        [1], [1, -0.98], rng.standard_normal((steps + 500, channels)), axis=0
    )[500:],
    "1/f": _pink,
    "two noisy modes": lambda rng, n, c: seen(rng, [mode(rng, n, 10), mode(rng, n, 23, 5)], c),
    "a mode that lasts 2 s": lambda rng, n, c: seen(
        rng, [mode(rng, n, 10, 0.5), mode(rng, n, 23, 5)], c
    ),
    "a mode that lasts 10 s": lambda rng, n, c: seen(
        rng, [mode(rng, n, 10, 0.1), mode(rng, n, 23, 5)], c
    ),
    "Lorenz": _lorenz,
}
SHAPES = ((40, 1, 1.0), (60, 4, 2.0), (120, 2, 4.0), (60, 32, 0.5), (480, 8, 4.0))
"""Seconds, channels and step, for windows of 4 s."""


def changing(
    rng: Rng, plan: list[tuple[float, float]], channels: int, rate: float = RATE
) -> System:
    """A mode at each (Hz, seconds) in turn, at equal power."""
    parts = [mode(rng, round(seconds * rate), hertz, rate=rate) for hertz, seconds in plan]
    return System([seen(rng, [np.concatenate(parts)], channels)], rate)


def false_alarms(repeats: int, seed: int) -> None:
    header("With any change", *(f"{s} s, {c} channels, step {step:g}" for s, c, step in SHAPES))
    rng = np.random.default_rng(seed)
    for name, make in STATIONARY.items():
        cells = []
        for seconds, channels, step in SHAPES:
            systems = (
                System([make(rng, int(seconds * RATE), channels)], RATE) for _ in range(repeats)
            )
            alarms = sum(len(koopcore.timeline(own, 4.0, step).changes) > 0 for own in systems)
            cells.append(f"{alarms} of {repeats}")
        row([name, *cells])


def power(repeats: int, seed: int) -> None:
    header(
        "Hz for seconds", "Channels", "Rate", "All within a window", "And no other", "Median error"
    )
    rng = np.random.default_rng(seed)
    for plan, channels, rate in (
        ([(10, 21), (12, 19)], 1, 100),
        ([(10, 33), (12, 27)], 4, 250),
        ([(10, 50), (12, 70)], 32, 250),
        ([(10, 50), (12, 30), (10, 40)], 8, 100),
        ([(10, 60), (12, 45), (15, 70), (10, 65)], 8, 100),
        ([(10, 400), (12, 20), (10, 180)], 2, 100),
    ):
        truth, errors, counts = np.cumsum([seconds for _, seconds in plan])[:-1], [], []
        for _ in range(repeats):
            found = koopcore.timeline(changing(rng, [*plan], channels, rate), 4.0, 1.0).changes
            errors.append(np.abs(found - truth[:, None]).min(axis=1, initial=np.inf).max())
            counts.append(len(found))
        placed = np.array(errors) <= 4.0
        cells = [
            f"{np.sum(own)} of {repeats}"
            for own in (placed, placed & (np.array(counts) == len(truth)))
        ]
        words = ", ".join(f"{hertz} for {seconds}" for hertz, seconds in plan)
        row([words, channels, rate, *cells, f"{np.median(errors):.1f} s"])


def hour() -> None:
    system = changing(np.random.default_rng(0), [(10, 2000), (12, 1600)], 32, 250)
    warm_up = partial(koopcore.timeline, system.crop(0, 20), 4.0, 4.0)
    found = measure(_timed, system, warm_up=warm_up, repeats=0)
    header(
        "An hour, 32 channels, 250 Hz", "CPU seconds", "Seconds", "MB beyond the data", "Changes"
    )
    windows, seconds, changes = found.result
    sizes = f"{seconds:.1f}", f"{found.seconds:.1f}", f"{found.megabytes:.0f}"
    row([f"{windows:,} windows", *sizes, changes])


def _timed(system: System) -> tuple[int, float, list[float]]:
    start = time.process_time()
    found = koopcore.timeline(system, 4.0, 1.0)
    return len(found.times), time.process_time() - start, found.changes.tolist()


def novelty(folder: Path) -> None:
    """Each third of the subjects in turn is the queries. A third of those is also altered."""
    header("Set", "Right label", "Flagged", "At half the length", "At half the rate")
    for path in sorted(folder.glob("*.npz")):
        systems, cache = koopcore.load(path), koopcore.Cache()
        several = len({own.subject for own in systems}) > 2
        units = [own.subject if several else own.name for own in systems]
        folds = np.unique(np.array(units, str), return_inverse=True)[1] % 3
        right = 0
        flagged: list[list[bool]] = [[], [], []]
        for fold in range(3):
            reference, queries = (
                [own for own, n in zip(systems, folds, strict=True) if (n == fold) == held]
                for held in (False, True)
            )
            short = [own.cut([(0, 0, own.lengths[0] // 2)]) for own in queries[::3]]
            slow = list(map(_slower, queries[::3]))
            found = koopcore.classify([*queries, *short, *slow], reference, cache=cache)
            right += sum(a.group == b for a, b in zip(queries, found.labels, strict=False))
            parts = np.split(np.arange(len(found.novel)), np.cumsum([len(queries), len(short)]))
            for kept, part in zip(flagged, parts, strict=True):
                kept += found.novel[part][np.isfinite(found.distances[part])].tolist()
        shares = [f"{sum(own)} of {len(own)}" for own in flagged]
        row([path.stem, f"{right / len(systems):.2f}", *shares])


def _slower(system: System) -> System:
    from scipy.signal import resample_poly

    halved = partial(resample_poly, up=1, down=2, axis=0, padtype="line")
    trials = (halved(own.astype(np.float64)) for own in system.trials)
    return system.with_trials(trials, rate=(system.rate or 1.0) / 2)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=("false-alarms", "power", "hour", "novelty"))
    parser.add_argument("folder", nargs="?", type=Path, default=SAMPLES, help="holds .npz sets")
    parser.add_argument("--repeats", type=int, default=10)
    parser.add_argument("--seed", type=int, default=1)
    given = parser.parse_args()
    parts: dict[str, Callable[[], None]] = {
        "false-alarms": partial(false_alarms, given.repeats, given.seed),
        "power": partial(power, given.repeats, given.seed),
        "hour": hour,
        "novelty": partial(novelty, given.folder),
    }
    parts[given.part]()


if __name__ == "__main__":
    main()
