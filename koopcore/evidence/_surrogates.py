"""Phase-randomised surrogates: what is left of a comparison when only the cross-spectra remain."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np
from scipy import fft

from koopcore._comparison import Comparison
from koopcore._embed import Embedding
from koopcore._errors import DataError
from koopcore._mend import unpadded
from koopcore._methods import DEFAULT_METHOD, METHODS
from koopcore._prepare import check_values
from koopcore._result import Result, Table
from koopcore._system import System, as_system
from koopcore.evidence._design import Design
from koopcore.evidence._groups import INDEPENDENT, SHUFFLING, GroupTest, run
from koopcore.evidence._matching import Fair
from koopcore.evidence._refit import Refit
from koopcore.evidence._words import ALPHA, percent
from koopcore.typing import Floats, Progress

_SMALL_CHANGE = 0.2  # of a typical distance


@dataclass(frozen=True, eq=False)
class Surrogates(Result):
    """The result of `surrogate_check`.

    Attributes:
        distances: Between the surrogates, one for each system.
        comparison: Of the systems themselves.
        change: The mean absolute change in a distance, over the mean distance.
        tests: The group test on the data and on the surrogates, if the labels allow one.
    """

    distances: Floats = field(repr=False)
    comparison: Comparison = field(repr=False)
    change: float
    tests: tuple[GroupTest, GroupTest] | None = field(repr=False)
    title = "Phase-randomised surrogates"
    warnings = ()
    prose = (
        "The comparison was repeated on one phase-randomised surrogate of each prepared system. "
        "All channels of a trial were given the same random phases, which keeps their power "
        "spectra and cross-spectra (Prichard and Theiler 1994)."
    )

    @property
    def sentence(self) -> str:
        found = f"Scrambling the phases changes the distances by {self.change:.0%} on average"
        lost = False
        if self.tests:
            before, after = (test.effect_size for test in self.tests)
            lost = self.tests[0].p_value <= ALPHA and after < before / 2
            found += (
                f", and the groups account for {percent(after)} of the variation "
                f"({percent(before)} before)"
            )
        if METHODS[self.comparison.settings["method"]].must_match:
            return f"{found}."
        if self.change <= _SMALL_CHANGE and not lost:
            return f"{found}, so the power and cross-spectra carry most of what this method sees."
        return (
            f"{found}, so the result also rests on something that scrambling alters, such as "
            "waveform, change over time, the recordings' ends or plain noise."
        )

    @property
    def details(self) -> list[str]:
        return [limits(self.comparison)]

    @property
    def table(self) -> Table:
        pairs = np.triu_indices(len(self.distances), 1)
        means = [float(own[pairs].mean()) for own in (self.comparison.distances, self.distances)]
        tests = {"R² of the groups": [t.effect_size for t in self.tests]} if self.tests else {}
        return {"Systems": ["Recordings", "Surrogates"], "Mean distance": means, **tests}


def limits(comparison: Comparison) -> str:
    """What surrogates can and cannot show under the comparison's method."""
    method = METHODS[comparison.settings["method"]]
    if method.must_match:
        return (
            f"{method.title} compares waveforms sample by sample, and surrogates have new "
            "waveforms, so a large change is expected and says nothing about the dynamics."
        )
    if method.spectral and not Embedding.from_settings(comparison.settings).linear:
        return (
            "The STFT's magnitude is not linear, so it can see more than the spectra that "
            "surrogates keep. A change may come from nonlinear dynamics, but also from bursts, "
            "drift or chance."
        )
    if "sensors" in comparison.settings:
        return (
            "This method also sees envelopes, which surrogates do not keep. A change may come from "
            "nonlinear dynamics, but also from bursts, drift or chance."
        )
    seer = "a linear embedding" if method.spectral else "this method"
    return (
        f"Surrogates keep the power spectra and cross-spectra, which is nearly all that {seer} "
        "sees. A small change is therefore expected, and does not show that the dynamics are "
        "linear; nor does a large one show that they are not."
    )


def phase_randomised(system: Any, *, seed: int = 0) -> System:
    """A surrogate in which every trial keeps its mean, power spectra and cross-spectra."""
    original = unpadded(as_system(system))
    try:
        check_values(original)
    except DataError as error:
        raise error.about(original.name) from None
    return _scrambled(original, np.random.default_rng(SHUFFLING["seed"].check(seed)))


def surrogate_check(
    systems: Iterable[Any],
    method: str = DEFAULT_METHOD,
    *,
    seed: int = 0,
    independent: bool = False,
    progress: Progress | None = None,
    **settings: Any,
) -> Surrogates:
    """Repeat a comparison on a phase-randomised surrogate of each system.

    `independent` is as for `group_test`.

    Raises:
        KoopscopeError: As `compare` does, and for fewer than two systems.
    """
    seed, independent = SHUFFLING["seed"].check(seed), INDEPENDENT.check(independent)
    return surrogates_of(Refit.of(systems, method, settings, progress), seed, independent)


def surrogates_of(refit: Refit, seed: int, independent: bool) -> Surrogates:
    comparison, rng = refit.comparison, np.random.default_rng(seed)
    if (count := len(comparison.names)) < 2:
        raise DataError("There is one system, and so no distance to check. Give at least two.")
    distances = _among_surrogates(refit, rng)
    change = np.abs(distances - comparison.distances).sum() / (
        comparison.distances.sum() or distances.sum() or 1.0
    )
    tests = None
    with suppress(DataError):
        design = Design.read(comparison.groups, comparison.subjects, count, independent)
        if len(design.names) < len(design.groups):
            fair, after = Fair.of(comparison, design, refit.progress), distances
            if fair.matched:
                matched = Refit(fair.comparison.systems, fair.comparison, refit.progress)
                after = _among_surrogates(matched, rng)
            test = partial(run, design=fair.design, permutations=999, seed=0, notes=fair.notes)
            tests = test(fair.comparison.distances), test(after)
    return Surrogates(distances, comparison, float(change), tests)


def _among_surrogates(refit: Refit, rng: np.random.Generator) -> Floats:
    count, copies = len(refit.comparison.names), []
    for row in range(count):
        refit.report("Scrambling phases", row, count)
        copies.append(_scrambled(refit.prepared(row), rng))
    return refit.among(copies)


def _scrambled(system: System, rng: np.random.Generator) -> System:
    trials = []
    for trial in system.trials:
        transform = fft.rfft(trial.astype(np.float64), axis=0)
        inner = (len(trial) - 1) // 2  # the mean and the Nyquist term must stay real
        transform[1 : inner + 1] *= np.exp(2j * np.pi * rng.random((inner, 1)))
        trials.append(fft.irfft(transform, len(trial), axis=0))
    return system.with_trials(trials)
