"""Mean distances between the cells that two labels make, such as model × layer."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from natsort import natsorted, ns

from koopcore._comparison import Comparison
from koopcore._errors import DataError, Notice, listed
from koopcore._grouping import Column, is_numeric, label_column
from koopcore._result import Call, Result, Table
from koopcore.evidence import _labelled as labelled, _permanova as permanova
from koopcore.typing import Floats, Ints

MOST_LEVELS = 100
_MOST_CELLS = 2500


@dataclass(frozen=True, eq=False)
class Grid(Result):
    """The result of `grid`. It describes, and tests nothing.

    Attributes:
        labels: The names of the two labels.
        rows: The first label's values, in order, as text.
        columns: The second's.
        reference: One of the columns.
        distances: (rows, columns, rows, columns): the mean distance between the systems of two
            cells. NaN for an empty cell, and from a cell of one system to itself.
        counts: (rows, columns): the systems in each cell.
    """

    labels: tuple[str, str]
    rows: tuple[str, ...]
    columns: tuple[str, ...]
    reference: str
    distances: Floats = field(repr=False)
    counts: Ints = field(repr=False)
    warnings: tuple[Notice, ...]
    call: Call | None = field(default=None, repr=False)

    @property
    def means(self) -> Floats:
        """(rows, columns): each cell's mean distance from the reference's cell in its own row."""
        rows = np.arange(len(self.rows))
        return np.asarray(self.distances[rows, :, rows, self.columns.index(self.reference)])

    @property
    def title(self) -> str:
        return f"Mean distances by {self.labels[0]} and {self.labels[1]}"

    @property
    def sentence(self) -> str:
        (first, second), means = self.labels, self.means.copy()
        own = means[:, (at := self.columns.index(self.reference))].copy()
        means[:, at] = np.nan
        if np.isnan(means).all():
            return f"No {first} has both {second} {self.reference} and another to compare with it."
        row, column = np.unravel_index(np.nanargmax(means), means.shape)
        text = (
            f"At the same {first}, mean distances from {second} {self.reference} run from "
            f"{np.nanmin(means):.3g} to {means[row, column]:.3g}, the largest at {first} "
            f"{self.rows[row]} and {second} {self.columns[column]}."
        )
        if np.isnan(own).all():
            return text
        return f"{text} Systems of one such cell lie {np.nanmean(own):.3g} apart among themselves."

    @property
    def table(self) -> Table:
        return {self.labels[0]: list(self.rows)} | {
            f"{self.labels[1]} {name}": own
            for name, own in zip(self.columns, self.means.T, strict=True)
        }

    @property
    def prose(self) -> str:
        return (
            f"Distances were averaged over all pairs of different systems from two cells of "
            f"{self.labels[0]} × {self.labels[1]}."
        )


def grid(
    comparison: Comparison, rows: str, columns: str, *, reference: str | float | None = None
) -> Grid:
    """The mean distances between all combinations of two labels.

    Args:
        comparison: Of systems that have both labels; others are left out.
        rows: A label, such as "layer".
        columns: Another, such as "checkpoint".
        reference: The value of `columns` from which `means` measures; by default the first.

    Raises:
        KoopscopeError: For an unknown label or reference, or too many values.
    """
    systems = labelled.among_themselves(comparison).systems
    given = [label_column(systems, name) for name in (rows, columns)]
    if rows == columns:
        raise DataError(f"A grid needs two different labels, and both are {rows}.")
    kept = [index for index, pair in enumerate(zip(*given, strict=True)) if None not in pair]
    if not kept:
        raise DataError(f"No system has both {rows} and {columns}. Choose other labels.")
    (down, first), (across, second) = (_levels(tuple(own[i] for i in kept)) for own in given)
    if max(len(down), len(across)) > MOST_LEVELS or len(down) * len(across) > _MOST_CELLS:
        raise DataError(
            f"{rows} has {len(down):,} values and {columns} has {len(across):,}. A grid takes up "
            f"to {MOST_LEVELS} a side and {_MOST_CELLS:,} cells. Choose labels with fewer."
        )
    chosen = across[0] if reference is None else _text(reference)
    if chosen not in across:
        raise DataError(f"No system has {columns} {chosen}. Choose from {listed(across, 10)}.")
    shape, cells = (len(down), len(across)), first * len(across) + second
    members = permanova.indicator(cells, shape[0] * shape[1])
    sums = members @ (members @ comparison.distances[np.ix_(kept, kept)]).T
    counts = np.bincount(cells, minlength=len(sums))
    pairs = np.outer(counts, counts) - np.diag(counts)
    means = (sums / np.where(pairs > 0, pairs, np.nan)).reshape(*shape, *shape)
    notes = labelled.left_out(len(systems) - len(kept), [rows, columns])
    call = Call("grid", {"rows": rows, "columns": columns, "reference": chosen})
    return Grid(
        (rows, columns), down, across, chosen, means, counts.reshape(shape), (*notes,), call
    )


def _levels(values: Column) -> tuple[tuple[str, ...], Ints]:
    order: list[Any] = list(dict.fromkeys(values))
    order = sorted(order) if is_numeric(values) else natsorted(order, alg=ns.IGNORECASE)
    places = {value: place for place, value in enumerate(order)}
    return tuple(map(_text, order)), np.array([places[value] for value in values])


def _text(value: object) -> str:
    return f"{value:.12g}" if isinstance(value, float | int) else str(value)
