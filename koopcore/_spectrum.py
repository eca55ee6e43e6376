"""Stage 6: choose or weight the modes that enter the distance."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from koopcore._fit import why_fewer
from koopcore._types import Complexes, Floats, Ints, Record, Settings

_LEAST_TRUST = 0.01
_TEMPER = 0.75  # of predicted energy, which grows with a mode's lifetime as well as its size
_TIED_RESIDUAL = 1e-6  # residuals below this are round-off


@dataclass(frozen=True, eq=False)
class Spectrum:
    """The Koopman modes of one system that enter a distance, the most important first.

    Attributes:
        name: The system's name.
        eigenvalues: The factor by which each mode changes over one hop.
        residuals: Each mode's relative error in predicting itself one hop ahead.
        weights: Each mode's share in the distance; they sum to 1.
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
    residuals: Floats
    weights: Floats
    background: NDArray[np.bool_] = field(repr=False)
    dropped_eigenvalues: Complexes = field(repr=False)
    dropped_residuals: Floats = field(repr=False)
    singular_values: Floats = field(repr=False)
    operator: Floats = field(repr=False)
    rate: float | None
    settings: dict[str, Any] = field(repr=False)
    warnings: tuple[str, ...]
    _turns: Floats = field(repr=False)

    @property
    def frequencies(self) -> Floats:
        """In Hz, or cycles a sample if the rate is unknown. Conjugates have opposite signs."""
        return (np.angle(self.eigenvalues) / (2 * np.pi) + self._turns) * self._hops_per_second

    @property
    def decay_rates(self) -> Floats:
        """Per second, or per sample if the rate is unknown. Negative for a growing mode."""
        moduli = np.maximum(np.abs(self.eigenvalues), np.finfo(np.float64).eps)
        return -np.log(moduli) * self._hops_per_second

    @property
    def _hops_per_second(self) -> float:
        return (self.rate or 1.0) / int(self.settings["hop"])


def is_unbiased(settings: Settings) -> bool:
    """Whether the fitted decay rates may be called the system's."""
    linear = settings.get("part") != "magnitude"
    return settings["basis"] == "predictive" and linear and not settings["ridge"]


def decay_name(settings: Settings) -> str:
    return "Decay rate" if is_unbiased(settings) else "Fitted decay"


def rank_modes(record: Record, settings: Settings) -> tuple[Ints, Floats]:
    """The fitted modes in order of importance, and the weights of those that are selected."""
    residuals, energies = record["residuals"], record["energies"]
    upper_first = -record["eigenvalues"].imag
    if settings["selection"] == "weighted":
        power = _TEMPER if settings["basis"] == "predictive" else 1.0
        weights = np.maximum(energies, 1e-30) ** power * np.maximum(1 - residuals, _LEAST_TRUST)
        order = np.lexsort((upper_first, -weights))
        return order, weights[order] / weights.sum()
    by_residual = settings["selection"] == "residual"
    errors = np.maximum(residuals, _TIED_RESIDUAL) * by_residual
    order = np.lexsort((upper_first, -energies, errors))
    count = min(settings["rank"], len(order))
    return order, np.full(count, 1 / count)


def select(
    name: str, record: Record, rate: float | None, settings: Settings, notes: Sequence[str] = ()
) -> Spectrum:
    order, weights = rank_modes(record, settings)
    kept, dropped = order[: len(weights)], order[len(weights) :]
    warnings = [*notes, *record["notes"].tolist()]
    asked = {"Rank": settings["rank"], "Dictionary": settings.get("dictionary") or 0}
    for what, count in asked.items():
        if count > len(order):
            reason = why_fewer(record, settings)
            warnings.append(f"{what} lowered from {count:,} to {len(order):,}: {reason}.")
    # An unset dictionary asks for all directions, and only the cap on pairs takes any away.
    pairs, features = record["shape"]
    if settings.get("dictionary", 0) is None and features > len(order) == pairs // 2:
        warnings.append(f"Dictionary limited to {len(order):,}: {why_fewer(record, settings)}.")
    return Spectrum(
        name=name,
        eigenvalues=record["eigenvalues"][kept],
        residuals=record["residuals"][kept],
        weights=weights,
        background=record["background"][kept],
        dropped_eigenvalues=record["eigenvalues"][dropped],
        dropped_residuals=record["residuals"][dropped],
        singular_values=record["singular_values"],
        operator=record["operator"],
        rate=rate,
        settings=dict(settings),
        warnings=tuple(warnings),
        _turns=record["turns"][kept],
    )
