"""Stage 6: choose or weight the modes that enter the distance."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from koopcore._errors import Notice, listed, unpack
from koopcore._fit import directions
from koopcore._flaws import hum
from koopcore._numerics._reduce import FLOOR
from koopcore._result import Result
from koopcore._works import WORKS
from koopcore.typing import Complexes, Floats, Ints, Record, Settings

_LEAST_TRUST = 0.01
_TEMPER = 0.75  # of predicted energy, which grows with a mode's lifetime as well as its size
_TIED_RESIDUAL = 1e-6  # residuals below this are round-off
_CAPS = ("rank", "dictionary")
_LIMITS = {
    "dictionary": "the dictionary has no more directions. Raise the dictionary for more",
    "tied": "the next singular values are equal, and a cut among them would be arbitrary",
    "pairs": "it may be at most half of the {:,} snapshot pairs",
    "features": "a frame has only {:,} features",
}


@dataclass(frozen=True, eq=False)
class Spectrum(Result):
    """The Koopman modes of one system that enter a distance, the most important first.

    Attributes:
        name: The system's name.
        eigenvalues: The factor by which each mode changes over one hop.
        frequencies: In Hz, or cycles a sample if the rate is unknown. Conjugates have opposite
            signs.
        residuals: Each mode's relative error in predicting itself one hop ahead.
        weights: Each mode's share in the distance; they sum to 1.
        shapes: (channels, modes): each mode's size and phase in each of the system's channels. A
            column has unit norm, and its largest entry is real.
        background: Whether a mode predicts no better than chance. It then describes the noise,
            and is no fact about the system. Only a predictive basis can tell.
        dropped_eigenvalues: Modes that were fitted and not selected.
        dropped_residuals: Their residuals.
        singular_values: Those of the fitted directions, relative to the first.
        operator: A in X A ≈ Y, in orthonormal coordinates of the fitted directions.
        rate: The sampling rate after preparation, in Hz, if known.
        settings: The method and every setting that applied.
        warnings: What was lowered, left out or folded.
    """

    name: str
    eigenvalues: Complexes
    frequencies: Floats = field(repr=False)
    residuals: Floats
    weights: Floats
    shapes: Complexes = field(repr=False)
    background: NDArray[np.bool_] = field(repr=False)
    dropped_eigenvalues: Complexes = field(repr=False)
    dropped_residuals: Floats = field(repr=False)
    singular_values: Floats = field(repr=False)
    operator: Floats = field(repr=False)
    rate: float | None
    settings: dict[str, Any] = field(repr=False)
    warnings: tuple[Notice, ...]
    iq: bool = field(default=False, repr=False)
    """Whether the signal is complex, so that its modes need not come in pairs."""

    @property
    def decay_rates(self) -> Floats:
        """Per second, or per sample if the rate is unknown. Negative for a growing mode."""
        moduli = np.maximum(np.abs(self.eigenvalues), np.finfo(np.float64).eps)
        return -np.log(moduli) * (self.rate or 1.0) / int(self.settings.get("hop", 1))

    @property
    def title(self) -> str:
        return f"Spectrum of {self.name}"

    @property
    def sentence(self) -> str:
        count, found = len(self.eigenvalues), self.frequencies[~self.background]
        found = found if self.iq else np.abs(found)
        head = f"{self.name} has {count:,} fitted eigenvalue{'s' * (count != 1)}"
        if not found.size:
            return f"{head}, and none predicts better than chance."
        unit = "Hz" if self.rate else "cycles a sample"
        where = f"lies at {found[0]:.3g} {unit}" if found[0] else "does not oscillate"
        return f"{head}. The first{' that is not background' * bool(self.background[0])} {where}."

    @property
    def references(self) -> tuple[str, ...]:
        if "basis" not in self.settings:
            return (WORKS["Larimore"].reference,)
        keys = ["Arun"] * (self.settings["basis"] == "predictive") + ["Colbrook"]
        keys.append("Ostrow" if self.settings["embedding"] == "delays" else "Zhang")
        return tuple(WORKS[key].reference for key in keys)

    @property
    def table(self) -> Mapping[str, Any]:
        return {
            "eigenvalue": self.eigenvalues,
            "frequency": self.frequencies,
            "decay_rate" if is_unbiased(self.settings) else "fitted_decay": self.decay_rates,
            "residual": self.residuals,
            "weight": self.weights,
            "background": self.background,
        }


def is_unbiased(settings: Settings) -> bool:
    """Whether the fitted decay rates may be called the system's."""
    linear = settings.get("part") != "magnitude"
    return settings.get("basis") != "variance" and linear and not settings.get("ridge")


def decay_name(settings: Settings) -> str:
    return "Decay rate" if is_unbiased(settings) else "Fitted decay"


def rank_modes(record: Record, settings: Settings) -> tuple[Ints, Floats]:
    """The fitted modes in order of importance, and the weights of those that are selected."""
    residuals, energies = record["residuals"], record["energies"]
    upper_first = -record["eigenvalues"].imag
    if settings.get("selection", "weighted") == "weighted":
        power = _TEMPER if settings.get("basis") == "predictive" else 1.0
        weights = np.maximum(energies, 1e-30) ** power * np.maximum(1 - residuals, _LEAST_TRUST)
        weights = record.get("weights", weights)
        order = np.lexsort((upper_first, -energies, -weights))
        return order, weights[order] / weights.sum()
    by_residual = settings["selection"] == "residual"
    errors = np.maximum(residuals, _TIED_RESIDUAL) * by_residual
    order = np.lexsort((upper_first, -energies, errors))
    count = min(settings["rank"], len(order))
    return order, np.full(count, 1 / count)


def select(
    name: str, record: Record, rate: float | None, settings: Settings, notes: Sequence[Notice] = ()
) -> Spectrum:
    order, weights = rank_modes(record, settings)
    kept, dropped = order[: len(weights)], order[len(weights) :]
    if "sides" in record:  # a complex signal has one of each mirrored pair
        weights = weights * record["sides"][kept]
        first = np.argsort(-weights, kind="stable")[: max(1, np.sum(record["sides"][kept] > 1e-6))]
        kept, weights = kept[first], (weights[first] + 1e-300) / (weights[first] + 1e-300).sum()
    cycles = np.angle(record["eigenvalues"][kept]) / (2 * np.pi) + record["turns"][kept]
    found = Spectrum(
        name=name,
        eigenvalues=record["eigenvalues"][kept],
        frequencies=cycles * ((rate or 1.0) / settings.get("hop", 1)),
        residuals=record["residuals"][kept],
        weights=weights,
        shapes=record["shapes"][:, kept],
        background=record["background"][kept],
        dropped_eigenvalues=record["eigenvalues"][dropped],
        dropped_residuals=record["residuals"][dropped],
        singular_values=record["singular_values"],
        operator=record["operator"],
        rate=rate,
        settings=dict(settings),
        warnings=(*notes, *notes_of(record, name)),
        iq="sides" in record,
    )
    own = _caps(record, settings) if "size" in record else []
    own += hum(found.frequencies, found.decay_rates, weights * ~found.background, rate)
    return replace(found, warnings=(*found.warnings, *(notice.about(name) for notice in own)))


def notes_of(record: Record, name: str) -> list[Notice]:
    return [notice.about(name) for notice in unpack(record["notes"])]


def merged(notices: Iterable[Notice]) -> list[Notice]:
    """One notice for all that say the same, with the systems that it concerns named first.

    Caps that differ only in where they ended up are given as a range.
    """
    alike: dict[object, list[Notice]] = {}
    for notice in notices:
        limits = tuple(item for item in notice.numbers.items() if item[0] != "kept")
        key = (notice.kind, limits) if notice.kind in _CAPS else str(notice)
        alike.setdefault(key, []).append(notice)
    found = []
    for first, *rest in alike.values():
        names = [name for notice in (first, *rest) for name in notice.systems]
        if first.kind in _CAPS:
            first = _cap(first.kind, first.numbers, [other.numbers["kept"] for other in rest])
        found.append(first.about(*names, text=f"{listed(names)}: {first}"))
    return found


def _caps(record: Record, settings: Settings) -> list[Notice]:
    kept, (pairs, features) = len(record["eigenvalues"]), record["size"].tolist()
    if kept == directions(settings):
        limits = {"dictionary": kept}
    elif record["tied"]:
        limits = {"tied": 1}
    else:
        limits = {"pairs": pairs} if kept == pairs // 2 else {}
        limits |= {"features": features} if kept == features else {}
    asked = {name: count for name in _CAPS if (count := settings.get(name) or 0) > kept}
    # An unset dictionary asks for all directions, and only the cap on pairs takes any away.
    if settings.get("dictionary", 0) is None and features > kept == pairs // 2:
        asked["dictionary"] = 0
    return [_cap(name, {"asked": count, "kept": kept} | limits) for name, count in asked.items()]


def _cap(name: str, numbers: Mapping[str, float], others: Sequence[float] = ()) -> Notice:
    low, high = (end([numbers["kept"], *others]) for end in (min, max))
    ends = f"{low:,}" if low == high else f"between {low:,} and {high:,}"
    change = f"lowered from {numbers['asked']:,}" if numbers["asked"] else "limited"
    reasons = [text.format(numbers[limit]) for limit, text in _LIMITS.items() if limit in numbers]
    why = " and ".join(reasons) or f"the other singular values are below {FLOOR:g} of the first"
    return Notice(f"{name.capitalize()} {change} to {ends}: {why}.", name, numbers=numbers)
