"""False-positive rates, power and coverage of `koopcore.evidence`, on simulated systems."""

import argparse
import cmath
import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from scipy.signal import lfilter, resample_poly
from scipy.spatial.distance import cdist

import koopcore
from benchmarks.harness import duration, header, row
from koopcore import Comparison, System, evidence
from koopcore.evidence import Design, Fair
from koopcore.typing import Floats

Rng = np.random.Generator
Cell = tuple[int, int, int, int]
"""The subject's label, the pool's subject that is recorded, the group, and how many times."""

SUBJECTS, PLAIN, SHIFTED = 60, 6, 6
SUBJECT_SD, SHIFT = 0.05, 0.075  # radians a step
STATED = "stated to be independent"

DESIGNS: dict[str, Callable[[Rng], list[Cell]]] = {
    "Between: 6 + 6 subjects × 3": lambda rng: [(s, s, s % 2, 3) for s in range(12)],
    "Between: 6 + 6 subjects × 1 to 4": lambda rng: [
        (s, s, s % 2, int(rng.integers(1, 5))) for s in range(12)
    ],
    "Between: 5 subjects × 6, and 10 × 1": lambda rng: [
        (s, s, int(s >= 5), 1 if s >= 5 else 6) for s in range(15)
    ],
    "Between: 4 subjects × 1, and 12 × 6": lambda rng: [
        (s, s, int(s >= 4), 6 if s >= 4 else 1) for s in range(16)
    ],
    "Within: 10 subjects × 2 groups × 1": lambda rng: [
        (s, s, g, 1) for s in range(10) for g in (0, 1)
    ],
    f"Within: 4 subjects × 2 groups × 3, {STATED}": lambda rng: [
        (s, s, g, 3) for s in range(4) for g in (0, 1)
    ],
    "Within: 10 × 2 × 3, a new session for each group": lambda rng: [
        (s, 2 * s + g, g, 3) for s in range(10) for g in (0, 1)
    ],
    "Within: 4 × 2 × 3, a new session for each group": lambda rng: [
        (s, 2 * s + g, g, 3) for s in range(4) for g in (0, 1)
    ],
    "One subject × 2 × 6, a new session for each group": lambda rng: [(0, g, g, 6) for g in (0, 1)],
    "Mixed: 4 subjects in both groups, 8 in one, × 2": lambda rng: [
        (s, s, g, 2) for s in range(12) for g in ((0, 1) if s < 4 else (s % 2,))
    ],
}


def recording(poles: Sequence[complex], rng: Rng, steps: int = 1000, trials: int = 1) -> Floats:
    """Stationary noise-driven modes of equal variance, always mixed into 3 channels alike."""
    modes = [
        lfilter([np.sqrt(1 - abs(pole) ** 2)], [1, -pole], kicks)[:, -steps:]
        for pole in poles
        for kicks in [rng.standard_normal((trials, steps + 300, 2)) @ [1, 1j]]
    ]
    mixing = np.random.default_rng(0).standard_normal((len(poles), 3, 2)) @ [1, 1j]
    mixing /= np.linalg.norm(mixing, axis=1, keepdims=True)
    signal = (np.stack(modes, axis=-1) @ mixing).real
    return np.asarray(signal + 0.1 * signal.std() * rng.standard_normal(signal.shape))


def poles(angle: float = 0.5) -> list[complex]:
    return [cmath.rect(0.95, angle), cmath.rect(0.9, 1.4)]


def pool(rng: Rng) -> Comparison:
    """Each subject has its own frequency, and is recorded with and without a shift of it."""
    angles = rng.normal(0.5, SUBJECT_SD, SUBJECTS)
    shifts = [0.0] * PLAIN + [SHIFT] * SHIFTED
    return koopcore.compare([recording(poles(a + shift), rng) for a in angles for shift in shifts])


def experiment(everything: Comparison, cells: list[Cell], effect: bool, rng: Rng) -> Comparison:
    """Random subjects of the pool. With an `effect`, the second group's recordings are shifted."""
    drawn = rng.permutation(SUBJECTS)
    unused = {source: rng.permutation(PLAIN).tolist() for _, source, _, _ in cells}
    rows, groups, subjects = [], [], []
    for subject, source, group, count in cells:
        for repeat in range(count):
            place = PLAIN + repeat if effect and group else unused[source].pop()
            rows.append(drawn[source] * (PLAIN + SHIFTED) + place)
        groups += [str(group)] * count
        subjects += [str(subject)] * count
    names = tuple(everything.names[i] for i in rows)
    return replace(
        everything,
        distances=everything.distances[np.ix_(rows, rows)],
        spectra=tuple(everything.spectra[i] for i in rows),
        names=names,
        column_names=names,
        groups=tuple(groups),
        subjects=tuple(subjects),
        systems=tuple(everything.systems[i] for i in rows),
    )


def rates(p_values: Sequence[Sequence[float]]) -> list[str]:
    columns = (column[~np.isnan(column)] for column in np.array(p_values).T)
    return [f"{np.mean(column <= 0.05):.1%}" for column in columns]


def tests(runs: int, rng: Rng) -> None:
    everything = pool(rng)
    header("Design", "Group test", "Subjects ignored", "Dispersion", "What differs", "Power")
    for title, design in DESIGNS.items():
        results = []
        for seed in range(runs):
            null, real = (experiment(everything, design(rng), e, rng) for e in (False, True))
            how: dict[str, Any] = {
                "permutations": 199,
                "seed": seed,
                "independent": STATED in title,
            }
            test = evidence.group_test(null, **how)
            assert test.dispersion
            modes = evidence.what_differs(null, **how).modes if seed % 5 == 0 else ()
            results.append(
                (
                    test.p_value,
                    evidence.group_test(null.distances, null.groups, **how).p_value,
                    test.dispersion.p_value,
                    modes[0].p_value if modes else np.nan,
                    evidence.group_test(real, **how).p_value,
                )
            )
        row([title, *rates(results)])
    header("Design with four groups", "Runs with any false contrast")
    for title, cells in (
        ("Between: 4 × 7 subjects × 2", [(s, s, s % 4, 2) for s in range(28)]),
        ("Within: 10 subjects × 4 groups", [(s, s, g, 1) for s in range(10) for g in range(4)]),
    ):
        found = [
            evidence.group_test(experiment(everything, cells, False, rng), permutations=199)
            for _ in range(runs)
        ]
        least = np.array([min(c.adjusted_p for c in test.contrasts) for test in found])
        row([title, f"{np.mean(least <= 0.05):.1%}"])


def matching(runs: int, rng: Rng) -> None:
    def sensed(step: float = 1, steps: int = 500, angle: float = 0.5, width: int = 1) -> System:
        """At `step` times 100 Hz, with as much sensor noise as signal in each sample."""
        data = recording([pole ** (1 / step) for pole in poles(angle)], rng, round(steps * step))
        data = np.tile(data[0], width)
        return System(data + data.std() * rng.standard_normal(data.shape), 100 * step)

    def filtered() -> System:
        return System(resample_poly(sensed(4).trials[0], 1, 4), 100)

    cases: dict[str, tuple[Callable[[], System], Callable[[], System]]] = {
        "Ten times longer": (sensed, partial(sensed, steps=5000)),
        "4 times the rate, the same noise a sample": (sensed, partial(sensed, 4)),
        "2.5 times the rate, the same noise a sample": (sensed, partial(sensed, 2.5)),
        "4 times the rate, the same noise a hertz": (filtered, partial(sensed, 4)),
        "Three times the channels": (sensed, partial(sensed, width=3)),
        "Power: longer, faster, and an angle 0.2 higher": (sensed, partial(sensed, 2, 1500, 0.7)),
    }
    header("The second group of 6", "Unmatched", "Group test", "What differs")
    for title, makers in cases.items():
        results = []
        for _ in range(max(1, runs // 5)):
            systems = [make().replace(group=g) for g, make in enumerate(makers) for _ in range(6)]
            whole = koopcore.compare(systems)
            fair = Fair.of(whole, Design.read(whole.groups, None, 12)).comparison  # once for both
            modes = evidence.what_differs(fair).modes
            plain = evidence.group_test(whole.distances, whole.groups).p_value
            results.append(
                (plain, evidence.group_test(fair).p_value, modes[0].p_value if modes else 1.0)
            )
        row([title, *rates(results)])


def dispersion(runs: int, rng: Rng) -> None:
    header("Points in three dimensions", "Equal", "Apart, equal spread", "Apart, twice the spread")
    for title, sizes, skewed in (
        ("6 + 6, normal", (6, 6), False),
        ("15 + 15, normal", (15, 15), False),
        ("5 + 20, normal", (5, 20), False),
        ("15 + 15, log-normal", (15, 15), True),
    ):
        groups, results = np.repeat([0, 1], sizes)[:, None], []
        for _ in range(runs):
            points = rng.standard_normal((len(groups), 3))
            points = np.exp(0.7 * points) if skewed else points
            clouds = (points, points + 5 * groups, points * (1 + groups) + 5 * groups)
            found = (
                evidence.group_test(cdist(c, c), groups[:, 0], permutations=199) for c in clouds
            )
            results.append([test.dispersion.p_value for test in found if test.dispersion])
        row([title, *rates(results)])


def floors(runs: int, rng: Rng) -> None:
    header("Two recordings of one system", "Median ratio", "Above 1", "2 or more")
    for title, steps, trials, settings in (
        ("300 steps", 300, 1, {}),
        ("1,000 steps", 1000, 1, {}),
        ("10,000 steps", 10_000, 1, {}),
        ("10 trials of 100 steps", 100, 10, {}),
        ("1,000 steps, rank 4", 1000, 1, {"rank": 4}),
        ("1,000 steps, `koopstd`", 1000, 1, {"method": "koopstd"}),
        ("1,000 steps, `power-spectrum`", 1000, 1, {"method": "power-spectrum"}),
    ):
        pairs = ([recording(poles(), rng, steps, trials) for _ in "ab"] for _ in range(runs))
        ratios = np.array([evidence.noise_floor(pair, **settings).ratios[0, 1] for pair in pairs])
        shares = (f"{np.mean(above):.1%}" for above in (ratios > 1, ratios >= 2))
        row([title, f"{np.median(ratios):.2f}", *shares])


def intervals(runs: int, rng: Rng) -> None:
    header("Resampled", "Angles", "Mean distance", "Covered", "At 300,000 steps", "Covered")
    for title, steps, trials in (("Blocks of 1,000 steps", 1000, 1), ("10 trials of 100", 100, 10)):
        for angle in (0.5, 0.6, 0.9):

            def pair(steps: int, trials: int, angle: float = angle) -> list[Floats]:
                return [recording(poles(a), rng, steps, trials) for a in (0.5, angle)]

            many = [koopcore.compare(pair(steps, trials)).distances[0, 1] for _ in range(500)]
            found = [
                evidence.distance_interval(a, b, resamples=50, seed=seed)
                for seed in range(max(1, runs // 5))
                for a, b in [pair(steps, trials)]
            ]
            cells = []
            for target in (np.mean(many), koopcore.compare(pair(300_000, 1)).distances[0, 1]):
                covered = np.mean([interval.low <= target <= interval.high for interval in found])
                cells += [f"{target:.3f}", f"{covered:.0%}"]
            row([title, f"0.5 and {angle}", *cells])


def planted(runs: int, rng: Rng) -> None:
    header("Systems a group", "Named first", "Median error in angle", "Decay rate over the true")
    for count in (1, 4, 12):
        errors = []
        for _ in range(max(1, runs // 5)):
            pole = cmath.rect(rng.uniform(0.85, 0.99), rng.uniform(1.8, 3.0))
            systems = [
                System(recording([*poles(), *extra], rng), group=group)
                for group, extra in (("plain", []), ("planted", [pole]))
                for _ in range(count)
            ]
            mode = evidence.what_differs(koopcore.compare(systems)).modes[0]
            error = abs(2 * np.pi * mode.frequency - cmath.phase(pole))
            if mode.group == "planted" and error < 0.15:
                errors.append((error, mode.decay_rate / -np.log(abs(pole))))
        angle, decay = np.array(errors).T
        low, middle, high = np.quantile(decay, [0.1, 0.5, 0.9])
        share = f"{len(errors) / max(1, runs // 5):.0%}"
        row([count, share, f"{np.median(angle):.3f}", f"{middle:.2f} ({low:.2f} to {high:.2f})"])


def speed(runs: int, rng: Rng) -> None:
    points = rng.standard_normal((1500, 10))
    distances = cdist(points, points)
    header("Groups of 1,500 systems", "Test (CPU)", "Dispersion", "Contrasts")
    for count in (2, 10, 20, 100):
        times = [time.process_time()]
        test = evidence.group_test(distances, np.arange(1500) % count)
        times.append(time.process_time())
        for part in ("dispersion", "contrasts"):
            getattr(test, part)
            times.append(time.process_time())
        row([count, *map(duration, np.diff(times))])


PARTS = {
    part.__name__: part for part in (tests, matching, dispersion, floors, intervals, planted, speed)
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=PARTS, nargs="+", default=list(PARTS))
    parser.add_argument("--runs", type=int, default=1000, help="a fifth of this for slow parts")
    parser.add_argument("--file", type=Path, help="instead, say what differs in this two-group set")
    arguments = parser.parse_args()
    if arguments.file:
        comparison = koopcore.compare(koopcore.load(arguments.file))
        found = evidence.what_differs(comparison, independent=True)
        header(*found.table)
        for cells in zip(*found.table.values(), strict=True):
            row(f"{cell:.3g}" if isinstance(cell, float) else cell for cell in cells)
        return
    for name in arguments.only:
        PARTS[name](arguments.runs, np.random.default_rng(0))


if __name__ == "__main__":
    main()
