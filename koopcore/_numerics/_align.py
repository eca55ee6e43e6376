"""Distance between operators up to an orthogonal change of basis (DSA, Ostrow et al. 2023).

‖A − C B Cᵀ‖ has many local minima over orthogonal C. A float32 search from many starts finds the
basin and a float64 descent finds its bottom. The search sees only a rounded canonical form of each
operator, so it takes the same path in whichever basis the operator arrives.

Batched arrays have shape (pairs, starts, n, n), with 1 on any axis along which they are constant.
"""

from collections.abc import Sequence
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.floating[Any]]

_GRID = 2.0**-18  # far coarser than rounding error, far finer than a basin
_MAX_STEP = 1.6  # Frobenius norm of the longest step that `_turn` keeps near orthogonal
_BATCH = 200_000  # elements of one batched array; some 30 such arrays are alive at once
_ROUNDS = 6  # the most rounds of fresh starts that a pair gets
_AGREE = 3e-4  # two rounds this close in distance count as having found the same minimum


class _Operator(NamedTuple):
    """An operator in its modal frame (n, n), or a batch of them."""

    unit: Array  # scaled to norm 1
    shape: Array  # traceless, norm 1: the identity part does not move the optimum
    coarse: Array  # `shape` as rounded in the canonical basis, float32
    frame: Array  # the modal frame, in the canonical basis
    direct: Array  # this and the next: the weights of `_precondition`
    crossed: Array


def align(
    pairs: Sequence[tuple[NDArray[np.float64], NDArray[np.float64]]], score: str = "angle"
) -> NDArray[np.float64]:
    """For each pair (A, B), the least distance between A and C B Cᵀ over all orthogonal C.

    `score` is "angle" (radians) or "euclidean" (Frobenius norm). The smaller matrix of a pair is
    padded with zeros. A zero matrix is at angle 0 from another, and at π/2 from anything else.
    Each value is attained by some C, so it is never below the true minimum.
    """
    if score not in ("angle", "euclidean"):
        raise ValueError(f"score must be 'angle' or 'euclidean', not {score!r}")
    pairs = [(np.asarray(a, np.float64), np.asarray(b, np.float64)) for a, b in pairs]
    for m in (m for pair in pairs for m in pair):
        if m.ndim != 2 or m.shape[0] != m.shape[1] or not m.size or not np.isfinite(m).all():
            raise ValueError(f"operators must be finite square matrices; got shape {m.shape}")
    sizes = np.array([max(len(a), len(b)) for a, b in pairs])
    values = np.empty(len(pairs))
    for n in np.unique(sizes).tolist():
        members = np.flatnonzero(sizes == n)
        width = max(_BATCH // (_start_count(n) * n * n), 1)
        for chunk in np.split(members, range(width, len(members), width)):
            values[chunk] = _align_batch([pairs[i] for i in chunk], n, score)
    return values


def _align_batch(pairs: Sequence[tuple[Array, Array]], n: int, score: str) -> Array:
    """The scores (pairs,) of pairs that are all padded to size n."""
    distinct = {id(m): m for pair in pairs for m in pair}
    ready = {key: _prepare(m, n) for key, m in distinct.items()}
    # Ordering each pair by canonical form makes the result symmetric.
    ordered = [
        sorted((ready[id(m)] for m in pair), key=lambda x: x[1].coarse.tobytes()) for pair in pairs
    ]
    (norm_a, a), (norm_b, b) = (_stack(side) for side in zip(*ordered, strict=True))
    c = _polish(a, b, _search(a, b)) if n > 1 else a.frame
    moved = c @ b.unit @ c.mT
    if score == "angle":  # arccos of the inner product would lose half the digits near 0
        return 2 * np.arctan2(_norm(a.unit - moved), _norm(a.unit + moved)).ravel()
    peak = np.maximum(np.maximum(norm_a, norm_b), np.finfo(np.float64).tiny)
    return (peak * _norm(norm_a / peak * a.unit - norm_b / peak * moved)).ravel()


def _stack(side: Sequence[tuple[float, _Operator]]) -> tuple[Array, _Operator]:
    """Norms (pairs, 1, 1, 1) and operators (pairs, 1, n, n) as one batch."""
    norms, operators = zip(*side, strict=True)
    fields = (np.stack(field)[:, None] for field in zip(*operators, strict=True))
    return np.reshape(norms, (-1, 1, 1, 1)), _Operator(*fields)


def _prepare(matrix: Array, n: int) -> tuple[float, _Operator]:
    """The norm of a matrix, and what the optimiser needs of it once padded to size n."""
    norm, unit = _normalise(np.pad(matrix, (0, n - len(matrix))))
    shape = _normalise(unit - np.trace(unit) / n * np.eye(n))[1]
    basis = _canonical_basis(shape)
    coarse = np.round(basis.T @ shape @ basis / _GRID) * _GRID + 0.0  # adding 0 turns −0 into 0
    frame, partner = _modal_frame(coarse)
    basis, coarse = basis @ frame, frame.T @ coarse @ frame
    unit, shape = basis.T @ unit @ basis, basis.T @ shape @ basis
    return norm, _Operator(unit, shape, coarse.astype("f4"), frame, *_weights(coarse, partner))


def _normalise(m: Array) -> tuple[float, Array]:
    """The Frobenius norm of m, and m over it, safe from overflow. Zero stays zero."""
    peak = float(np.abs(m).max()) or 1.0
    norm = float(np.linalg.norm(m / peak))
    return peak * norm, m / peak / (norm or 1.0)


def _canonical_basis(m: Array) -> Array:
    """An orthogonal basis (n, n) in which m and its rotated copies have the same entries."""
    n = len(m)
    # Irrational factors keep structured matrices from causing ties and cancellations.
    basis = np.linalg.eigh(m + m.T + np.sqrt(n / np.e) * m @ m.T)[1]
    links = (basis.T @ (m + m.T / np.e) @ basis).astype("f4")  # rounded, so that ties are exact
    signs = np.eye(n)[0]
    for _ in range(n - 1):  # each axis takes its sign from its strongest link to a signed one
        strength = np.where(np.outer(signs != 0, signs == 0), np.abs(links), -1)
        i, j = divmod(int(strength.argmax()), n)
        signs[j] = -signs[i] if links[i, j] < 0 else signs[i]
    return np.asarray(basis * signs)


def _partners(n: int) -> NDArray[np.intp]:
    """The other axis of each axis's plane: 1, 0, 3, 2, ... An odd last axis is its own."""
    return np.asarray(np.minimum(np.arange(n) ^ 1, n - 1))


def _modal_frame(m: Array) -> tuple[Array, NDArray[np.intp]]:
    """The axes of m's symmetric part or, if it is larger, the planes of its skew part."""
    n = len(m)
    if np.vdot(m, m.T) >= 0:
        return np.linalg.eigh(m + m.T)[1], np.arange(n)
    modes = np.linalg.eigh(1j * (m - m.T))[1]
    frame, upper = np.linalg.qr(np.stack([modes.real, modes.imag], 2).reshape(n, -1)[:, :n])
    return frame * np.where(upper.diagonal() < 0, -1, 1), _partners(n)


def _weights(m: Array, partner: NDArray[np.intp]) -> tuple[Array, Array]:
    """The inverse curvature (n, n) of mixing modes i and j of m, given in its modal frame.

    The curvature is about |λᵢ − λⱼ|² plus the power that leaks from both modes to others. Two
    planes mix with or against their sense of rotation, the latter with λⱼ conjugated.
    """
    n = len(m)
    parity = (-1.0) ** np.arange(n)
    value = (m.diagonal() + m.diagonal()[partner] + 1j * parity * (m - m.T)[range(n), partner]) / 2
    power = (m * m + m.T * m.T).sum(axis=0)
    leak = np.maximum((power + power[partner]) / 4 - np.abs(value) ** 2, 0) + 1e-5 / n
    along = 0.5 / (np.abs(value[:, None] - value) ** 2 + leak[:, None] + leak)
    against = 0.5 / (np.abs(value[:, None] - value.conj()) ** 2 + leak[:, None] + leak)
    return along + against, (along - against) * np.outer(parity, parity)


def _start_count(n: int) -> int:
    """Starts in a round: few where they are dear, and for the tiny sizes with few minima."""
    return max(min(3 * n, 400 // n), 6)


def _search(a: _Operator, b: _Operator) -> Array:
    """The best C (pairs, 1, n, n) over rounds of starts. A pair stops once two rounds agree."""
    count, _, n, _ = a.unit.shape
    rng = np.random.default_rng(0)  # all pairs share the draws, so none depends on its batch
    whole = tuple(x.astype("f4") for x in (a.coarse, b.coarse, a.direct, a.crossed))
    best, least = np.empty_like(a.coarse), np.full(count, np.inf)
    live = np.arange(count)
    for index in range(_ROUNDS):
        problem = tuple(x[live] for x in whole)
        noise = rng.standard_normal((1, _start_count(n), n, n), np.float32)
        if index % 3:  # annealed starts are better on average, random ones more varied
            starts = _anneal(problem[0], problem[1], noise)
        else:
            starts = np.repeat(_nearest_orthogonal(noise), len(live), axis=0)
        if index == 0:  # exact for two symmetric or two skew operators, and for a rotated copy
            starts[:, :1], starts[:, 1:2] = np.eye(n), a.frame.mT @ b.frame
        c, _ = _race(problem, starts)
        c, distance = _race(problem, _reflections(problem[0], problem[1], c))
        gain = least[live] - distance
        best[live[gain > 0]], least[live[gain > 0]] = c[gain > 0], distance[gain > 0]
        live = live[np.abs(gain) > _AGREE]
        if not len(live):
            break
    return best


def _anneal(a: Array, b: Array, noise: Array) -> Array:
    """Starts grown from noise by minimising ‖AC − CB‖² + ‖AᵀC − CBᵀ‖² over all matrices C.

    A penalty on ‖CᵀC − I‖² tightens slowly. While it is weak, C can pass between basins and
    between signs of the determinant, which a path of orthogonal matrices cannot.
    """
    n = a.shape[-1]
    a, b = (m / (np.linalg.norm(m, 2, axis=(2, 3), keepdims=True) + 1e-9) for m in (a, b))
    left, right = ((m @ m.mT + m.mT @ m) / 4 for m in (a, b))
    a, eye = a / 2, np.eye(n, dtype=a.dtype)
    c = np.repeat(noise * (0.2 / n**0.5), len(a), axis=0)
    velocity = np.zeros_like(c)
    for penalty in np.geomspace(0.04, 0.3, 4 * min(n, 50)).tolist():
        velocity *= 1 - 1 / min(n, 30)  # the momentum fades over a fraction of the run
        velocity += a @ c @ b.mT + a.mT @ c @ b - left @ c
        velocity -= c @ ((penalty * c.mT) @ c + (right - penalty * eye))
        c += velocity
    return _nearest_orthogonal(c)


def _reflections(a: Array, b: Array, c: Array) -> Array:
    """C (pairs, 1, n, n), and its mirror images along the axes where they cost the least."""
    moved = c @ b @ c.mT
    overlap = a @ moved.mT + a.mT @ moved
    axes = np.linalg.eigh(overlap + overlap.mT)[1].mT[:, 0, :3, :, None]
    return np.concatenate([c, c - 2 * axes @ (axes.mT @ c)], axis=1)


def _race(problem: tuple[Array, ...], c: Array) -> tuple[Array, Array]:
    """Descend, keep the best third, repeat: the winner (pairs, 1, n, n) and distance (pairs,)."""
    while c.shape[1] > 1:
        c, distance = _descend(problem, c, steps=16 + c.shape[-1] // 3, tolerance=1e-7, memory=3)
        kept = np.argsort(distance, axis=1, kind="stable")[:, : (c.shape[1] + 1) // 3]
        c = np.take_along_axis(c, kept, axis=1)
    c, distance = _descend(problem, c, steps=30, tolerance=1e-7, memory=3)
    return c, distance.ravel()


def _polish(a: _Operator, b: _Operator, found: Array) -> Array:
    """Converge in float64 on the operators as they were before rounding."""
    # For a rotated copy the canonical bases match more closely than float32 can tell.
    c = np.concatenate([_nearest_orthogonal(found.astype("f8")), a.frame.mT @ b.frame], axis=1)
    c = np.take_along_axis(c, _misfit(a.shape, b.shape, c)[0].argmin(1, keepdims=True), axis=1)
    problem = (a.shape, b.shape, a.direct, a.crossed)
    return _nearest_orthogonal(_descend(problem, c, steps=2000, tolerance=1e-10, memory=5)[0])


def _descend(
    problem: tuple[Array, ...], c: Array, steps: int, tolerance: float, memory: int
) -> tuple[Array, Array]:
    """L-BFGS on the orthogonal group from every start: the end points and their distances.

    `problem` is A, B and the two weights. A line search would stall the batch, so every step is
    taken, and one that goes uphill shortens the next. A pair leaves the batch when none of its
    starts expects to gain `tolerance` in distance.
    """
    eps = float(np.finfo(c.dtype).eps)
    distance, gradient = _misfit(problem[0], problem[1], c)
    ends, distances, live = c.copy(), distance.copy(), np.arange(len(c))
    scale, radius = np.full_like(distance, 0.25), np.full_like(distance, _MAX_STEP)
    history: list[tuple[Array, ...]] = []
    for _ in range(steps):
        step = _direction(problem, gradient, scale, history)
        busy = (-_dot(step, gradient) > tolerance * (distance + tolerance)).any(axis=(1, 2, 3))
        if not busy.all():
            ends[live], distances[live] = c, distance
            state = (c, distance, gradient, step, scale, radius)
            c, distance, gradient, step, scale, radius = (x[busy] for x in state)
            problem, *history = (tuple(x[busy] for x in group) for group in (problem, *history))
            if not len(live := live[busy]):
                break
        length = _norm(step) + eps**2
        step *= np.minimum(1, radius / length)
        c, before, previous = _turn(c, step), distance, gradient
        distance, gradient = _misfit(problem[0], problem[1], c)
        change = gradient - previous
        curvature = _dot(step, change)
        convex = curvature > eps**4  # other steps would spoil the inverse Hessian
        estimate = curvature / (_dot(change, _precondition(problem, change)) + eps**4)
        scale = np.where(convex, estimate, np.minimum(2 * scale, 1e3))
        history = [*history, (step, change, convex / np.maximum(curvature, eps**4))][-memory:]
        radius = np.where(distance > before + 8 * eps, np.minimum(radius, length) / 2, 1.5 * radius)
        radius = np.minimum(radius, _MAX_STEP)
    ends[live], distances[live] = c, distance
    return ends, distances


def _direction(
    problem: tuple[Array, ...], gradient: Array, scale: Array, history: list[tuple[Array, ...]]
) -> Array:
    """The two-loop recursion (Nocedal 1980) over (step, change of gradient, 1 / curvature)."""
    step, shares = -gradient, []
    for taken, change, inverse in reversed(history):
        shares.append(inverse * _dot(taken, step))
        step -= shares[-1] * change
    step = scale * _precondition(problem, step)
    for taken, change, inverse in history:
        step += (shares.pop() - inverse * _dot(change, step)) * taken
    return step


def _precondition(problem: tuple[Array, ...], x: Array) -> Array:
    """Divide skew matrices by the curvature, which spans decades for real operators."""
    n = x.shape[-1]
    swapped = x.reshape(-1, n * n).take(_partner_cells(n), axis=1, mode="clip").reshape(x.shape)
    swapped *= problem[3]
    swapped += problem[2] * x
    return swapped


@cache
def _partner_cells(n: int) -> NDArray[np.intp]:
    return n * _partners(n)[:, None] + _partners(n)


def _misfit(a: Array, b: Array, c: Array) -> tuple[Array, Array]:
    """‖A − C B Cᵀ‖, and the gradient of its square for C → exp(Ω) C with Ω skew."""
    moved = c @ b @ c.mT
    gap = moved - a
    torque = gap @ moved.mT + gap.mT @ moved
    return _norm(gap), torque - torque.mT


def _turn(c: Array, step: Array) -> Array:
    """exp(step) C to second order, then one Newton-Schulz step back to the orthogonal group."""
    c = c + step @ (c + 0.5 * (step @ c))
    return 1.5 * c - (0.5 * c) @ c.mT @ c


def _nearest_orthogonal(c: Array) -> Array:
    left, _, right = np.linalg.svd(c)
    return np.asarray(left @ right)


def _dot(x: Array, y: Array) -> Array:
    """Frobenius inner products, (pairs, starts, 1, 1)."""
    flat = (*x.shape[:2], 1, 1, x.shape[-1] ** 2)
    return np.asarray(np.vecdot(x.reshape(flat), y.reshape(flat)))


def _norm(x: Array) -> Array:
    return np.sqrt(_dot(x, x))
