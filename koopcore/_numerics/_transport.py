"""Exact optimal transport: many small problems side by side, and large ones one by one.

Small problems run through the simplex method together, as the last axis of every array. That is
quicker than a call to POT for each, and spares its import. A basis is a tree over the sources and
targets, and each of its edges is kept as the set of nodes that it cuts off from the root, in the
bits of one integer. A pivot then needs no walk through the tree.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from koopcore._errors import DataError
from koopcore.typing import Floats

_MOST_NODES = 44  # with more, one by one is quicker
_CELL_BITS = 10  # the low bits of an integer cost name its cell, so that a minimum finds both
_COST_BITS = 46  # leaves room for a sum of costs along any path of the tree
_SIMPLEX_ITERATIONS = 100_000_000
_OPTIMAL = 1

Integers = NDArray[np.signedinteger[Any]]


def cheapest_plan(source: Floats, target: Floats, costs: Floats) -> Floats:
    """The weight that moves from each source to each target. Costs lie between 0 and 1."""
    from ot.lp.emd_wrap import emd_c  # POT is slow to import, and `ot.emd` slow to check

    given = map(np.ascontiguousarray, (source, target, costs))
    plan, _, _, _, status = emd_c(*given, _SIMPLEX_ITERATIONS, 1)
    if status != _OPTIMAL:
        raise DataError(f"The transport solver stopped with status {status}. Lower the rank.")
    return np.asarray(plan)


def least_costs(source: Floats, target: Floats, costs: Floats) -> Floats:
    """For weights (m, problems) and (n, problems), and costs (m, n, problems) between 0 and 1.

    It is quickest when sources and targets come in a like order.
    """
    m, n, count = costs.shape
    if m == n and not (np.ptp(source) or np.ptp(target)):
        from scipy.optimize import linear_sum_assignment  # slow to import

        matches = [linear_sum_assignment(own)[1] for own in costs.transpose(2, 0, 1).copy()]
        return np.asarray(costs[range(m), matches, np.arange(count)[:, None]].mean(axis=1))
    least = _side_by_side(source, target, costs) if m + n <= _MOST_NODES else np.full(count, np.nan)
    for k in np.flatnonzero(np.isnan(least)):
        least[k] = np.vdot(cheapest_plan(source[:, k], target[:, k], costs[..., k]), costs[..., k])
    return least


def _side_by_side(source: Floats, target: Floats, costs: Floats) -> Floats:
    """NaN for a problem that ties keep from an end. Targets are nodes 0 to n − 1."""
    m, n, count = costs.shape
    prices = (costs * 2.0**_COST_BITS).astype(np.int64) << _CELL_BITS
    flows, cells, cuts, heights = _staircase(source, target, prices)
    prices += np.arange(m * n).reshape(m, n, 1)
    costs, least = costs.reshape(m * n, count), np.full(count, np.nan)
    live, nodes = np.arange(count), np.arange(m + n, dtype=cuts.dtype)[:, None]
    for _ in range(m * n + 1):
        reduced = np.array([(row + heights[:n]).min(axis=0) for row in prices])
        gain, cell = np.divmod((reduced - heights[n:]).min(axis=0), 1 << _CELL_BITS)
        if 3 * np.count_nonzero(done := gain == 0) >= len(live):
            least[live[done]] = (flows[:, done] * costs[cells[:, done], live[done]]).sum(axis=0)
            if done.all():
                break
            state: tuple[Any, ...] = (live, gain, cell, prices, flows, cells, cuts, heights)
            live, gain, cell, prices, flows, cells, cuts, heights = (
                own.take(np.flatnonzero(~done), axis=-1) for own in state
            )
        # The flow through the new cell leaves, or enters, each edge that parts its two ends.
        i, j = np.divmod(cell.astype(cuts.dtype), n)
        sets = np.abs(cuts)
        falls = ((sets >> (n + i) & 1) - (sets >> j & 1)) * np.sign(cuts)
        edge = (flows + 2.0 * (falls <= 0)).argmin(axis=0), np.arange(len(live))
        moved, cut = flows[edge], cuts[edge]
        flows -= falls * moved
        cuts -= falls * cut
        heights += (np.abs(cut) >> nodes & 1) * (np.sign(cut) * gain << _CELL_BITS)
        flows[edge], cuts[edge], cells[edge] = moved, cut, cell
    return least


def _staircase(
    source: Floats, target: Floats, prices: Integers
) -> tuple[Floats, Integers, Integers, Integers]:
    """The north-west corner basis: each edge's flow, cell and cut, and each node's height.

    A cut is negative if it holds the edge's target. A source lies above a target by their price.
    """
    m, n, count = prices.shape
    marks = np.concatenate([source[:-1].cumsum(axis=0), target[:-1].cumsum(axis=0)])
    order = marks.argsort(axis=0, kind="stable")
    flows = np.diff(np.take_along_axis(marks, order, axis=0), axis=0, prepend=0.0, append=1.0)
    down = np.pad(order < m - 1, ((1, 1), (0, 0)))
    i = down[:-1].cumsum(axis=0)
    j = np.arange(m + n - 1)[:, None] - i
    own, whole = 1 << n + i, (1 << m + n) - 1
    earlier = own - (1 << n) + (1 << j) - 1
    cuts = own + earlier * ~down[:-1] + (whole - earlier - own - (1 << j)) * ~down[1:]
    cuts -= whole * (cuts & 1)  # the root is target 0
    along = np.take_along_axis(prices.reshape(m * n, count), i * n + j, axis=0)
    rises = np.empty_like(order)
    np.put_along_axis(rises, order, np.diff(along, axis=0), axis=0)
    targets = np.concatenate([0 * along[:1], -rises[m - 1 :]]).cumsum(axis=0)
    sources = np.concatenate([along[:1], rises[: m - 1]]).cumsum(axis=0)
    return flows, i * n + j, cuts.astype(np.min_scalar_type(-whole)), np.vstack([targets, sources])
