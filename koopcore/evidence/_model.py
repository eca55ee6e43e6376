"""What one label explains of the distances once others are allowed for.

This is the linear model of McArdle and Anderson (2001), fitted to the units that the design
shuffles. The tested label is shuffled and the others stay (Draper and Stoneman 1966).
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import linalg

from koopcore._errors import DataError, listed
from koopcore._grouping import Column, is_numeric
from koopcore._runtime._resources import CHUNK
from koopcore.evidence import _permanova as permanova
from koopcore.evidence._design import Design
from koopcore.typing import Floats, Ints

_MOST_COLUMNS = 100
_LEAST_KNOTS, _MOST_KNOTS = 3, 8
_SPANNED = 1e-9  # of a column's squared length


@dataclass(frozen=True)
class Effect:
    """R² under each relabelling, the given one first, and the given one's F and its first df."""

    shares: Floats
    statistic: float
    rank: int


@dataclass(frozen=True, eq=False)
class Model:
    """The units' inner products, less all that subjects and the other labels explain."""

    design: Design
    products: Floats
    basis: Floats
    """(units, directions): what is allowed for."""
    sizes: Floats
    """The root of each unit's number of systems."""
    owners: Ints
    """The design's unit to which each unit belongs."""
    crossing: Floats | None
    """(units, levels) of a second factor, if the interaction with it is what is tested."""

    @classmethod
    def of(
        cls,
        distances: Floats,
        design: Design,
        others: Mapping[str, Column],
        crossing: Design | None = None,
    ) -> "Model":
        """`others` and `crossing` describe the design's systems, in its order."""
        factors = [design, crossing] if crossing else [design]
        _, firsts, units = np.unique(
            [f.units for f in factors], axis=1, return_index=True, return_inverse=True
        )
        sizes = np.sqrt(np.bincount(units))
        parts = regressors(others, design.labels.size)
        if crossing:
            if crossing.crossed.any() and not design.crossed.any():
                # Or a change within subjects that depends on age would pass for the interaction.
                parts += [
                    part * own[:, None] for part in parts for own in dummies(crossing.groups).T
                ]
            parts += [dummies(f.groups) for f in factors]
        parts += [dummies(f.strata) for f in factors]
        members = permanova.indicator(units, len(sizes)) / sizes[:, None]
        basis = linalg.orth(members @ np.hstack(parts), _SPANNED)
        products = members @ (members @ permanova.inner_products(distances, design)[0]).T
        second = dummies(crossing.groups[firsts]) if crossing else None
        return cls(design, without(products, basis), basis, sizes, design.units[firsts], second)

    def rank(self, coding: Floats) -> int:
        """In how many directions the given labels can be told from what is allowed for."""
        return int(self._explained(coding, self.design.labels[None])[1][0])

    def effect(self, coding: Floats, permutations: int, seed: int) -> Effect:
        """`coding` has a row of regressors for each group."""
        width = coding.shape[1] * (1 if self.crossing is None else self.crossing.shape[1])
        if width > _MOST_COLUMNS:
            raise DataError(
                f"There are {width:,} groups or cells, and a test that allows for other labels "
                f"takes up to {_MOST_COLUMNS}. Merge some, or test a number by its association."
            )
        step = max(1, CHUNK // (width * len(self.sizes)))
        found = [
            self._explained(coding, batch[start : start + step])
            for batch in self.design.relabellings(permutations, seed)
            for start in range(0, len(batch), step)
        ]
        shares, ranks = np.concatenate(found, axis=1)
        rank, left = int(ranks[0]), self.products.trace() - shares[0]
        statistic = shares[0] / rank / left * (self.freedom - rank) if left > 1e-14 else np.inf
        # A relabelling that empties a cell has fewer directions, so they are compared by the mean.
        return Effect(shares * rank / np.maximum(ranks, 1), float(statistic), rank)

    @property
    def freedom(self) -> int:
        return len(self.sizes) - int(self.basis.shape[1])

    def _explained(self, coding: Floats, labels: Ints) -> Floats:
        """R² and the rank, for each row of labels."""
        main = coding.T[:, labels[:, self.owners]].swapaxes(0, 1) * self.sizes
        if self.crossing is None:
            return self._spanned(main)
        cells = (main[:, :, None] * self.crossing.T).reshape(len(labels), -1, len(self.sizes))
        return self._spanned(cells) - self._spanned(main)

    def _spanned(self, columns: Floats) -> Floats:
        flat = columns.reshape(-1, len(self.sizes))
        flat = flat - (flat @ self.basis) @ self.basis.T
        columns, images = flat.reshape(columns.shape), (flat @ self.products).reshape(columns.shape)
        lengths, axes = np.linalg.eigh(columns @ columns.mT)
        kept = lengths > _SPANNED * (self.sizes @ self.sizes)
        sums = (axes * (images @ columns.mT @ axes)).sum(axis=1)
        return np.array([(sums / np.where(kept, lengths, np.inf)).sum(axis=1), kept.sum(axis=1)])


def checked_model(
    distances: Floats, design: Design, others: Mapping[str, Column], coding: Floats, name: str
) -> Model:
    """The model, if it leaves something of the label `name` to test."""
    model = Model.of(distances, design, others)
    if 0 < (rank := model.rank(coding)) < model.freedom:
        return model
    guilty = [n for n in others if not Model.of(distances, design, {n: others[n]}).rank(coding)]
    if guilty or (not rank and model.freedom > 1):
        raise DataError(
            f"{name} is wholly determined by {listed(guilty or list(others))}, so their effects "
            f"cannot be told apart. Leave that out, or add systems that are alike in it and differ "
            f"in {name}."
        )
    raise DataError(
        f"There are too few systems or subjects to test {name}"
        + f" and allow for {listed(list(others))}" * bool(others)
        + ". Add some"
        + ", or allow for less" * bool(others)
        + "."
    )


def regressors(labels: Mapping[str, Column], units: int) -> list[Floats]:
    """Text counts level by level. A number gets a curve, since distances bend along it."""
    curves = sum(is_numeric(own) and len(set(own)) > 2 for own in labels.values())
    knots = int(np.clip(round(np.sqrt(units / max(curves, 1))), _LEAST_KNOTS, _MOST_KNOTS))
    return [
        spline(np.array(own, np.float64), knots) if is_numeric(own) else dummies(own)
        for own in labels.values()
    ]


def dummies(values: Any) -> Floats:
    levels, codes = np.unique(values, return_inverse=True)
    return np.asarray(codes[:, None] == np.arange(len(levels)), np.float64)


def spline(values: Floats, knots: int) -> Floats:
    """A natural cubic spline's basis, which holds every straight line."""
    from scipy.interpolate import CubicSpline  # slow to import

    if len(levels := np.unique(values)) <= knots:
        return dummies(values)
    places = np.quantile(levels, np.linspace(0, 1, knots))
    return np.asarray(CubicSpline(places, np.eye(knots), bc_type="natural")(values))


def without(products: Floats, basis: Floats) -> Floats:
    """Inner products after these orthonormal columns are projected out."""
    products = products - basis @ (basis.T @ products)
    return np.asarray(products - (products @ basis) @ basis.T)
