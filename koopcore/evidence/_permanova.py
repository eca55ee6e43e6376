"""The statistics of PERMANOVA and of PERMDISP, for many relabellings at once."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy import sparse

from koopcore._errors import DataError
from koopcore._runtime._resources import CHUNK, require_memory
from koopcore.evidence._design import Design
from koopcore.typing import Floats, Ints

_TIE = 1e-10  # between statistics that lie from 0 to 1
_SMALL = 1e-9
_FEW_GROUPS = 12  # up to here a dense product for each group beats a sparse one for each labelling


@dataclass(frozen=True)
class Shuffled:
    """A statistic under the given labels, and under the others that were tried."""

    observed: float
    null: Floats
    p_value: float
    smallest_p: float

    @classmethod
    def of(cls, values: Floats, design: Design) -> "Shuffled":
        """`values` has the given labels' first."""
        smallest = max(design.least_p, 1 / len(values))
        p_value = max(float(np.mean(values >= values[0] - _TIE)), smallest)
        return cls(float(values[0]), values[1:], p_value, smallest)


def checked(distances: Any) -> Floats:
    """A copy that is symmetric to the last bit."""
    remedy = "Give the square matrix of distances between all systems."
    try:
        given = np.asarray(distances)
        if given.dtype.kind not in "biufO":
            raise TypeError
        matrix = np.asarray(given, dtype=np.float64)
    except (TypeError, ValueError):
        raise DataError(f"The distances are not an array of real numbers. {remedy}") from None
    if matrix.ndim != 2 or matrix.shape[0] != matrix.shape[1] or not matrix.size:
        raise DataError(f"The distances have shape {matrix.shape}. {remedy}")
    require_memory(4 * matrix.nbytes, "The test", "Test fewer systems at a time.")
    if not np.isfinite(matrix).all():
        raise DataError("Some distances are missing or infinite. Leave those systems out.")
    slack = 1e-5 * np.abs(matrix).max()  # single precision, or a matrix that was printed
    for fault, size in (
        ("Some distances are negative", -matrix.min()),
        ("The diagonal is not zero, as it would be for distances", matrix.diagonal().max()),
        ("The matrix is not symmetric", (matrix - matrix.T).max()),
    ):
        if size > slack:
            raise DataError(f"{fault}. {remedy}")
    matrix = np.abs(matrix / 2 + matrix.T / 2)
    np.fill_diagonal(matrix, 0.0)
    return matrix


def inner_products(distances: Floats, design: Design) -> tuple[Floats, float]:
    """Gower's centred matrix of the design's systems with trace 1, and the unit of distance."""
    return centred(distances[np.ix_(design.rows, design.rows)])


def centred(matrix: Floats) -> tuple[Floats, float]:
    """As `inner_products`, of all systems and in place."""
    largest = float(matrix.max())
    if largest == 0:
        return matrix, 0.0
    matrix /= largest
    matrix *= matrix
    matrix -= matrix.mean(axis=0)
    matrix -= matrix.mean(axis=1, keepdims=True)
    trace = float(matrix.trace())
    matrix /= trace
    return matrix, largest * float(np.sqrt(-trace / 2))


def location(products: Floats, design: Design, permutations: int, seed: int) -> Shuffled:
    """R², the share of the sum of squares that lies between groups. Pseudo-F rises with it."""
    sizes, count = np.bincount(design.units), len(design.names)
    if len(sizes) < len(products):
        members = indicator(design.units, len(sizes))
        products = members @ (members @ products).T
    shares = []
    for labels in design.relabellings(permutations, seed):
        sums = _over_own_group(products, labels, count)
        shares.append((sums / _group_totals(sizes, labels, count)).sum(axis=1))
    return Shuffled.of(np.concatenate(shares), design)


def effect(distances: Floats, design: Design) -> float:
    """R² under the given labels."""
    products, labels = inner_products(distances, design)[0], design.groups[None]
    sums = _over_own_group(products, labels, len(design.names))
    return float((sums / np.bincount(design.groups)[labels]).sum())


def spread(products: Floats, design: Design, permutations: int, seed: int) -> Shuffled:
    """PERMDISP (Anderson 2006), which shuffles the residuals from the groups' centroids.

    A difference in place then does not pass for one in spread. But residuals are only nearly
    exchangeable, so p is never below that from shuffling the systems, exact for equal groups.
    """
    means = indicator(design.groups, len(design.names)) / np.bincount(design.groups)[:, None]
    residuals = products - (means @ products)[design.groups]
    residuals -= (means @ residuals.T)[design.groups].T
    found, plain = (_spread(each, design, permutations, seed) for each in (residuals, products))
    return replace(found, p_value=max(found.p_value, plain.p_value))


def _spread(products: Floats, design: Design, permutations: int, seed: int) -> Shuffled:
    """The share of the variance in distance to the group's centre that lies between groups.

    The centres are found anew for each relabelling, since a group of few subjects lies closer to
    its own centre than one of many does.
    """
    count, shares = len(design.names), []
    for batch in design.relabellings(permutations, seed):
        labels = batch[:, design.units]
        radii = to_centres(products, labels, count)
        radii -= radii.mean(axis=1, keepdims=True)
        means = _group_totals(radii, labels, count) / _group_totals(1.0, labels, count)
        shares.append((means**2).sum(axis=1) / np.maximum((radii**2).sum(axis=1), _TIE))
    return Shuffled.of(np.concatenate(shares), design)


def corrected_p(
    values: Floats, design: Design, permutations: int, seed: int, damping: float = 0.0
) -> tuple[Floats, float]:
    """Each column's correlation with the groups, against the largest under each relabelling.

    A column whose standard deviation is not well above `damping` counts for less.
    """
    values = values - values.mean(axis=0)
    sizes = np.hypot(np.linalg.norm(values, axis=0), damping * np.sqrt(len(values)))
    values /= np.maximum(sizes, _SMALL**0.5)

    def correlations(batch: Ints) -> Floats:
        labels = batch[:, design.units].astype(np.float64)
        labels -= labels.mean(axis=1, keepdims=True)
        return np.asarray(np.abs(labels @ values) / np.linalg.norm(labels, axis=1, keepdims=True))

    step = max(1, CHUNK // values.shape[1])
    batches = (
        batch[start : start + step]
        for batch in design.relabellings(permutations, seed)
        for start in range(0, len(batch), step)
    )
    largest = np.sort(np.concatenate([correlations(batch).max(axis=1) for batch in batches]))
    below = np.searchsorted(largest, correlations(design.labels[None])[0] - _SMALL)
    smallest = max(design.least_p, 1 / len(largest))
    return np.maximum((len(largest) - below) / len(largest), smallest), smallest


def to_centres(products: Floats, labels: Ints, count: int) -> Floats:
    """Each system's distance to its group's centroid, for each row of labels (Anderson 2006)."""
    sizes = _group_totals(1.0, labels, count)
    means = _over_own_group(products, labels, count) / sizes
    squared = products.diagonal() - 2 * means + _group_totals(means, labels, count) / sizes
    return np.sqrt(np.maximum(squared, 0.0))  # below 0 only for distances that are not Euclidean


def f_ratio(share: float, design: Design) -> float:
    if share >= 1 - 1e-14:
        return float("inf")
    groups = len(design.names)
    return share / (1 - share) * (len(design.groups) - groups) / (groups - 1)


def _over_own_group(products: Floats, labels: Ints, count: int) -> Floats:
    """For each row of labels, each item's products summed over the items of its group."""
    if count > _FEW_GROUPS:
        items = np.arange(len(products))
        return np.array([(indicator(row, count) @ products)[row, items] for row in labels])
    own, last = np.zeros(labels.shape), np.zeros(labels.shape)
    for group in range(count - 1):
        members = labels == group
        sums = members.astype(np.float64) @ products
        np.copyto(own, sums, where=members)
        last -= sums  # the matrix is centred, so the sums over all groups come to 0
    return np.where(labels == count - 1, last, own)


def _group_totals(values: Floats | Ints | float, labels: Ints, count: int) -> Floats:
    """For each row of labels, the total of `values` over each item's group."""
    bins = labels + count * np.arange(len(labels))[:, None]
    totals = np.bincount(bins.ravel(), np.broadcast_to(values, labels.shape).ravel())
    return np.asarray(totals[bins], dtype=np.float64)


def indicator(labels: Ints, count: int) -> sparse.csc_array:
    items = len(labels)
    return sparse.csc_array((np.ones(items), labels, np.arange(items + 1)), (count, items))
