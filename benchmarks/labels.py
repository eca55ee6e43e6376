"""False-positive rates and power of the tests of labels, and of naming channels."""

import argparse
import cmath
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from scipy.signal import lfilter

import koopcore
from benchmarks.calibration import Rng, rates, recording
from benchmarks.harness import header, row
from koopcore import Comparison, System, evidence
from koopcore.typing import Floats

AGES = np.linspace(20, 80, 120)
SHIFT = 0.12  # radians a step, of the second mode
COURSES: dict[str, Callable[[float], complex]] = {
    "Frequency in a line": lambda u: cmath.rect(0.95, 0.4 + 0.4 * u),
    "Frequency in a step": lambda u: cmath.rect(0.95, 0.4 + 0.4 / (1 + np.exp(6 - 12 * u))),
    "Frequency in an arch": lambda u: cmath.rect(0.95, 0.8 - 1.6 * (u - 0.4) ** 2),
    "Decay growing tenfold": lambda u: cmath.rect(np.exp(-0.02 * 10**u), 0.6),
}
HOW: dict[str, Any] = {"permutations": 199}


def aged(course: Callable[[float], complex], rng: Rng) -> Comparison:
    """A subject at each age, and then another at each age whose second mode is shifted."""
    return koopcore.compare(
        [
            recording([course((age - 20) / 60), cmath.rect(0.9, 1.4 + shift)], rng)
            for shift in (0.0, SHIFT)
            for age in AGES
        ]
    )


def study(pool: Comparison, rows: Any, subjects: Any = None, **labels: Any) -> Comparison:
    """These systems of a pool, with these labels."""
    names = tuple(pool.names[i] for i in rows)
    subjects = [None] * len(rows) if subjects is None else list(map(str, subjects))
    systems = tuple(
        pool.systems[i].replace(subject=subjects[k], labels={n: v[k] for n, v in labels.items()})
        for k, i in enumerate(rows)
    )
    return replace(
        pool,
        distances=pool.distances[np.ix_(rows, rows)],
        spectra=tuple(pool.spectra[i] for i in rows if pool.spectra),
        names=names,
        column_names=names,
        groups=(None,) * len(rows),
        subjects=tuple(subjects),
        systems=systems,
    )


def drawn(sizes: Sequence[int], centres: Sequence[float], rng: Rng) -> Any:
    """Places among `AGES`, for groups whose ages have these means and an SD of 10 years."""
    rows: list[int] = []
    for size, centre in zip(sizes, centres, strict=True):
        odds = np.exp(-0.5 * ((AGES - centre) / 10) ** 2)
        odds[rows] = 0.0
        rows += rng.choice(len(AGES), size, replace=False, p=odds / odds.sum()).tolist()
    return np.array(rows)


def covariates(runs: int, rng: Rng) -> None:
    header("With age", "Groups", "Plain", "Age named", "Allowing for age", "Power")
    for title, course in COURSES.items():
        pool = aged(course, rng)
        for sizes in ((8, 8), (15, 15), (6, 24), (24, 6)):
            results = []
            for _ in range(runs):
                rows, drug = drawn(sizes, (42, 58), rng), np.repeat([0, 1], sizes)
                null, real = (
                    study(pool, rows + shift * drug, drug=drug, age=AGES[rows])
                    for shift in (0, len(AGES))
                )
                plain = evidence.group_test(null, by="drug", **HOW)
                adjusted = (
                    evidence.group_test(own, by="drug", covariates=["age"], **HOW).p_value
                    for own in (null, real)
                )
                named = any(note.kind == "confound" for note in plain.warnings)
                results.append((plain.p_value, float(not named), *adjusted))
            row([title, f"{sizes[0]} + {sizes[1]}", *rates(results)])


def repeated(rng: Rng) -> Comparison:
    """40 subjects, each with a frequency of its own: 4 plain recordings, then 4 shifted ones."""
    return koopcore.compare(
        [
            recording([cmath.rect(0.95, angle), cmath.rect(0.9, 1.4 + shift)], rng)
            for angle in rng.normal(0.5, 0.05, 40)
            for shift in [0.0] * 4 + [SHIFT] * 4
        ]
    )


def recorded(subjects: Any, shifted: Any, rng: Rng) -> Any:
    """Rows of `repeated`, none of them twice."""
    people = rng.permutation(40)
    unused = {(s, k): rng.permutation(4).tolist() for s in set(subjects) for k in (0, 1)}
    pairs = zip(subjects, np.asarray(shifted, int), strict=True)
    return [8 * people[s] + 4 * k + unused[s, k].pop() for s, k in pairs]


def designs(runs: int, rng: Rng) -> None:
    pool = repeated(rng)
    cells = {
        "Both between: 4, 8, 12 and 6 subjects": [
            (s, int(s >= 12), int(4 <= s < 12 or s >= 24)) for s in range(30)
        ],
        "Time within: 6 + 12 subjects, 3 without the second": [
            (s, int(s >= 6), t) for s in range(18) for t in (0, 1) if not t or s % 6
        ],
        "Both within: 10 subjects": [(s, d, t) for s in range(10) for d in (0, 1) for t in (0, 1)],
    }
    header("Design", "What acts", "drug", "time", "drug × time")
    for title, layout in cells.items():
        subjects, drug, time = np.array(layout).T
        effects = {"Nothing": 0 * drug, "drug": drug, "time": time, "drug × time": drug ^ time}
        for effect, shifted in effects.items():
            results = []
            for _ in range(runs):
                own = study(pool, recorded(subjects, shifted, rng), subjects, drug=drug, time=time)
                terms = evidence.group_test(own, by=["drug", "time"], **HOW).terms
                results.append([term.p_value for term in terms.values()])
            row([title, effect, *rates(results)])

    header("A number", "Association", "Subjects ignored", "Any trend", "Power", "A trend's power")
    for title, count, times, within in (
        ("One for each of 20 systems", 20, 1, False),
        ("One for each of 12 subjects × 3", 12, 3, False),
        ("4 within each of 8 subjects", 8, 4, True),
    ):
        subjects, results = np.repeat(np.arange(count), times), []
        for _ in range(runs):
            dose = rng.uniform(size=count)[subjects]
            dose = dose + np.tile(np.arange(times), count) if within else dose
            null, real = (
                study(pool, recorded(subjects, shifted, rng), subjects, dose=dose)
                for shifted in (0 * subjects, dose > np.median(dose))
            )
            free = replace(null, subjects=(None,) * len(dose))
            tests = [evidence.association(own, "dose", **HOW).p_value for own in (null, free, real)]
            trends = [
                min(min(track.p_values) for track in evidence.tracks(own, "dose", **HOW).modes)
                for own in (null, real)
            ]
            results.append([*tests[:2], trends[0], tests[2], trends[1]])
        row([title, *rates(results)])


def sensed(gains: Floats, rng: Rng, steps: int = 1000) -> Floats:
    """Two modes in all of 16 noisy channels, and a third in each channel by its gain."""
    poles = [cmath.rect(0.95, 0.5), cmath.rect(0.9, 1.4), cmath.rect(0.95, 2.2)]
    kicks = rng.standard_normal((3, steps + 300, 2)) @ [1, 1j]
    modes = [
        lfilter([np.sqrt(1 - abs(p) ** 2)], [1, -p], k)[300:]
        for p, k in zip(poles, kicks, strict=True)
    ]
    mixing = np.exp(2j * np.pi * np.random.default_rng(0).uniform(size=(3, 16)))
    mixing[2] *= gains
    return np.asarray((np.array(modes).T @ mixing).real + rng.standard_normal((steps, 16)))


def channels(runs: int, rng: Rng) -> None:
    two, none = np.isin(np.arange(16), (3, 11)).astype(float), np.zeros(16)
    cases: dict[str, tuple[Floats, dict[str, Any]]] = {
        "In 2 of 16": (two, {}),
        "In 2 of 16, half as strong": (two / 2, {}),
        "In 2 of 16, standardised, pca 8": (two, {"standardise": True, "pca": 8}),
        "In 2 of 16, `spectral-measure`": (two, {"method": "spectral-measure"}),
        "In none": (none, {}),
        "In all": (none + 0.5, {}),
        "In all, unevenly": (np.linspace(0.25, 1, 16), {}),
    }
    header("A mode in 6 of 12 systems", "Those two first", "Just those named", "Another named")
    for title, (gains, settings) in cases.items():
        pool = koopcore.compare(
            [System(sensed(own, rng)) for own in (none, gains) for _ in range(30)], **settings
        )
        planted = {pool.systems[0].channels[i] for i in (3, 11)} if "2 of" in title else set()
        results = []
        for _ in range(max(1, runs // 4)):
            rows = np.concatenate([start + rng.choice(30, 6, replace=False) for start in (0, 30)])
            found = evidence.what_differs(study(pool, rows, has=rows // 30), by="has", **HOW)
            first = bool(found.localised and set(found.localised.names[:2]) == planted)
            named = set(found.channels)
            results.append((first, bool(planted) and named == planted, bool(named - planted)))
        row([title, *(f"{share:.0%}" for share in np.mean(results, axis=0))])


PARTS = {part.__name__: part for part in (covariates, designs, channels)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=PARTS, nargs="+", default=list(PARTS))
    parser.add_argument("--runs", type=int, default=200, help="a quarter of this for channels")
    arguments = parser.parse_args()
    for name in arguments.only:
        PARTS[name](arguments.runs, np.random.default_rng(0))


if __name__ == "__main__":
    main()
