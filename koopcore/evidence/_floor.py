"""The noise floor: how far apart two halves of one system lie."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from koopcore._comparison import Comparison
from koopcore._errors import DataError, KoopscopeError, Notice, listed
from koopcore._methods import DEFAULT_METHOD
from koopcore._result import Result, Table, columns
from koopcore._system import System
from koopcore.evidence import _words as words
from koopcore.evidence._halves import by_condition, halves
from koopcore.evidence._refit import Refit
from koopcore.typing import Floats, Progress

_LEAST_FLOOR = 1e-7  # below this a distance is round-off
_FEW_TRIALS = 4


@dataclass(frozen=True, eq=False)
class NoiseFloor(Result):
    """The result of `noise_floor`.

    Attributes:
        floors: The distance between each system's halves; NaN if they could not be analysed.
        comparison: The comparison of the whole systems.
        warnings: Which systems have no floor, and where a floor means little.
    """

    floors: Floats
    comparison: Comparison = field(repr=False)
    warnings: tuple[Notice, ...]
    title = "Noise floor"
    prose = (
        "A system's noise floor was the distance between its halves: alternate trials within each "
        "condition, or the first and second half of a single trial. Each distance was divided by "
        "the mean floor of its two systems. Halves are noisier than whole recordings and no "
        "correction was made, so the ratios err on the low side."
    )

    @property
    def ratios(self) -> Floats:
        """Each distance over the mean floor of its two systems."""
        floors = np.maximum(self.floors, _LEAST_FLOOR)
        return np.asarray(self.comparison.distances / ((floors[:, None] + floors) / 2))

    @property
    def sentence(self) -> str:
        floor = float(np.nanmedian(self.floors))
        if floor < _LEAST_FLOOR:
            return (
                "The two halves of a typical system agree to within round-off, so noise plays no "
                "part in these distances."
            )
        ratios = [
            f"{kind} lie {words.times(float(np.median(values)))} the floor apart"
            for kind, values in self.by_kind.items()
        ]
        start = f"The two halves of one system are about {floor:.2g} apart, which is the floor"
        if not ratios:
            return f"{start}."
        return (
            f"{start}; typically, {' and '.join(ratios)}, where noise alone gives a little under 1."
        )

    def pair_sentence(self, row: int, column: int) -> str:
        distance, ratio = self.comparison.distances[row, column], self.ratios[row, column]
        start = f"The distance is {distance:.3g}"
        if np.isnan(ratio):
            return f"{start}, but one of the two has no floor to hold it against."
        if max(self.floors[row], self.floors[column]) < _LEAST_FLOOR:
            return f"{start}, and the floor is no more than round-off."
        reading = (
            "which noise alone could give"
            if ratio <= 1
            else "which noise alone sometimes gives"
            if ratio < 2
            else "more than noise alone is likely to give"
        )
        return f"{start}: {words.times(ratio)} the floor, {reading}."

    @property
    def by_kind(self) -> dict[str, Floats]:
        """The ratios of the pairs of each kind that there is."""
        ratios, groups = self.ratios, self.comparison.groups
        known = np.triu(~np.isnan(ratios), 1)
        kinds = {"two systems": known}
        if len(set(groups) - {None}) > 1:
            codes = np.unique(list(map(repr, groups)), return_inverse=True)[1]
            grouped = np.array([group is not None for group in groups])
            known &= grouped[:, None] & grouped
            same = codes[:, None] == codes
            kinds = {
                "systems of different groups": known & ~same,
                "systems of one group": known & same,
            }
        return {kind: ratios[pairs] for kind, pairs in kinds.items() if pairs.any()}

    @property
    def table(self) -> Table:
        rows = [("Floor (distance)", *np.nanquantile(self.floors, [0.5, 0.25, 0.75]).tolist())]
        for kind, values in self.by_kind.items():
            title = f"{kind.capitalize()} (times the floor)"
            rows.append((title, *np.quantile(values, [0.5, 0.25, 0.75]).tolist()))
        return columns(("Quantity", "Median", "Lower quartile", "Upper quartile"), rows)


def noise_floor(
    systems: Iterable[Any],
    method: str = DEFAULT_METHOD,
    *,
    progress: Progress | None = None,
    **settings: Any,
) -> NoiseFloor:
    """Each system's split-half distance, and all distances as multiples of it.

    The arguments are those of `compare`. A half holds half the data, so the floor overstates the
    noise between whole systems, and two recordings of one system give a ratio a little under 1.

    Raises:
        KoopscopeError: As `compare` does, and if no system's halves can be analysed.
    """
    return floor_of(Refit.of(systems, method, settings, progress))


def floor_of(refit: Refit) -> NoiseFloor:
    names = refit.comparison.names
    floors, reason = np.full(len(names), np.nan), ""
    for row in range(len(names)):
        refit.report("Comparing halves", row, len(names))
        try:
            floors[row] = refit.between(*_halves(refit, row))
        except KoopscopeError as error:
            reason = reason or f"Half of {error}"
    missing = [name for name, floor in zip(names, floors, strict=True) if np.isnan(floor)]
    if len(missing) == len(names):
        raise DataError(f"No system has a noise floor. {reason}")
    text = f"No floor for {listed(missing)}. {reason}"
    warnings = [Notice(text, "no-floor", missing)] if missing else []
    if refit.method.must_match:
        text = (
            f"{refit.method.title} compares sample with sample, so this floor means something "
            "only if the trials repeat one time course."
        )
        warnings.append(Notice(text, "matched-samples"))
    return NoiseFloor(floors, refit.comparison, tuple(warnings))


def _halves(refit: Refit, row: int) -> tuple[System, System]:
    system = refit.prepared(row)
    fewest = min(map(len, by_condition(system).values()))
    if refit.comparison.settings["subtract_average"] and fewest < _FEW_TRIALS:
        # Two trials less their average are mirror images, so each is cut in time instead.
        system = system.replace(conditions=range(len(system.trials)))
    return halves(system)
