"""The pipeline written plainly and densely, and signals with known answers. No project code."""

import numpy as np
from scipy.linalg import null_space
from scipy.optimize import linear_sum_assignment, linprog
from scipy.signal import get_window, lfilter

SPECTRAL = ("koopstd-predictive", "koopstd", "koopstd-weighted", "dsa-wasserstein")


def coloured(seed, steps=400, channels=3):
    """Two noisy resonances, mixed into channels."""
    rng = np.random.default_rng(seed)
    poles = rng.uniform(0.85, 0.98, 2) * np.exp(1j * rng.uniform(0.1, 2.5, 2))
    modes = np.array([lfilter([1], [1, -pole], rng.standard_normal(steps)) for pole in poles]).T
    mixed = np.hstack([modes.real, modes.imag]) @ rng.standard_normal((4, channels))
    return mixed + 0.3 * rng.standard_normal((steps, channels))


def noiseless(eigenvalues, steps=300, channels=2, seed=0):
    """Σ c λᵗ, for eigenvalues that include their conjugates."""
    rng = np.random.default_rng(seed)
    shape = (len(eigenvalues), channels)
    mixing = rng.standard_normal(shape) + 1j * rng.standard_normal(shape)
    return (np.asarray(eigenvalues, complex) ** np.arange(steps)[:, None] @ mixing).real


def with_conjugates(*values):
    return np.array([*values, *(np.conj(value) for value in values if np.imag(value))])


def tone(hertz, rate, seconds, phase=0.4):
    return np.sin(2 * np.pi * hertz * np.arange(round(rate * seconds)) / rate + phase)[:, None]


def rotation(size, seed=0):
    return np.linalg.qr(np.random.default_rng(seed).standard_normal((size, size))).Q


def features(piece, embedding="stft", taper="rectangular", part="complex"):
    """One frame's features, from (taps, channels) samples."""
    taps = len(piece)
    if embedding == "delays":
        return piece.ravel()
    if embedding == "wavelet":
        rows = []
        time = np.arange(taps) - (taps - 1) / 2
        for frequency in np.geomspace(1 / taps, 0.5, round(4 * np.log2(taps / 2)) + 1):
            spread = min(6 / (2 * np.pi * frequency), taps / 6)
            wave = np.exp(-(time**2) / (2 * spread**2) + 2j * np.pi * frequency * time)
            rows.append(wave / np.linalg.norm(wave) @ piece)
        return np.r_[np.real(rows).ravel(), np.imag(rows).ravel()]
    tapered = piece * get_window(taper, taps)[:, None]
    if part == "complex":
        transform = np.fft.fft(tapered, axis=0, norm="ortho")
        return np.r_[transform.real.ravel(), transform.imag.ravel()]
    transform = np.fft.rfft(tapered, axis=0)
    return (transform.real if part == "real" else np.abs(transform)).ravel()


def dense_fit(trials, k, taps, hop=1, interval=1, ridge=0.0, **embedding):
    """Eigenvalues, residuals, energies and relative singular values, by SVD and least squares."""
    mean = np.concatenate(trials).mean(axis=0)
    span = (taps - 1) * interval + 1
    rows, starts_pair = [], []
    for trial in trials:
        starts = range(0, len(trial) - span + 1, hop)
        rows += [features(trial[t : t + span : interval] - mean, **embedding) for t in starts]
        starts_pair += [t != starts[-1] for t in starts]
    u, sigma, _ = np.linalg.svd(np.array(rows), full_matrices=False)
    pairs = np.flatnonzero(starts_pair)
    k = min(k or len(sigma), np.sum(sigma > 1e-6 * sigma[0]), len(pairs) // 2)
    x, y, sigma = u[pairs, :k], u[pairs + 1, :k], sigma[:k] / sigma[0]
    padded_x, padded_y = np.r_[x, np.sqrt(ridge) * np.eye(k)], np.r_[y, np.zeros((k, k))]
    eigenvalues, vectors = np.linalg.eig(np.linalg.lstsq(padded_x, padded_y)[0])
    functions = x @ vectors
    norms = np.linalg.norm(functions, axis=0)
    residuals = np.linalg.norm(y @ vectors - functions * eigenvalues, axis=0) / norms
    energies = np.linalg.norm((x * sigma).T @ (functions / norms), axis=0) ** 2
    return eigenvalues, residuals, energies, sigma


def dense_predictive(trials, rank, taps, hop=1, **embedding):
    """The default's eigenvalues on noisy data, step by step as docs/method.md gives them."""
    mean = np.concatenate(trials).mean(axis=0)
    starts = [(n, t) for n, own in enumerate(trials) for t in range(0, len(own) - taps + 1, hop)]
    z = np.array([features(trials[n][t : t + taps] - mean, **embedding) for n, t in starts])
    owner = np.array([n for n, _ in starts])

    def rows(ahead):
        return np.flatnonzero(owner[:-ahead] == owner[ahead:])

    def centred(places):
        return u[places] - u[places].mean(axis=0)

    def white(columns):
        return np.linalg.inv(np.linalg.qr(columns).R)

    def strongest(basis, sources, targets, count):
        return basis @ np.linalg.svd((sources @ basis).T @ targets * sigma).U[:, :count]

    rank = min(rank, len(rows(1)) // 2)
    sought = min(rank + 24, len(rows(1)) // 2 + 1)
    u, sigma = (part[..., :sought] for part in np.linalg.svd(z, full_matrices=False)[:2])
    sigma, u = sigma[sigma > 1e-6 * sigma[0]], u[:, sigma > 1e-6 * sigma[0]]
    x, y = centred(rows(1)), centred(rows(1) + 1)
    lag = max(n for n in range(-(-taps // hop) + 1) if 4 * len(rows(n + 1)) >= len(x))
    past, later, after = (centred(rows(lag + 1) + n) for n in (0, lag, lag + 1))
    size = min(max(len(past) // 12, min(rank, len(past) // 6)), len(sigma))
    share = max(size / len(past), min(lag / len(past), 1 / 6))
    chance = 2.3 * np.sqrt(share * (1 - share))
    first = np.eye(len(sigma), size)
    before, beyond = first @ white(past @ first), first @ white(later @ first)
    left, rho, right = np.linalg.svd((past @ before).T @ later @ beyond)
    gaps = [k for k in range(1, size) if rho[k - 1] > max(chance, 2 * rho[k])]
    gaps = [k for k in gaps if rho[k] < 1.25 * chance]
    if gaps and gaps[-1] <= rank:
        order, doubt = gaps[-1], 0.5 * chance
        block = before @ left[:, :order]
        rest = null_space((x @ block).T @ x)
        spare = strongest(rest @ white(x @ rest), x, x, rank - order)
    else:
        order, doubt, spare = np.sum(rho > chance), 1.4 * chance, first[:, :0]
        block = np.eye(len(sigma))[:, : max(size, rank)]
        block = strongest(block @ white(x @ block), *((past, later) if order else (x, x)), rank)
    block = block @ white(past @ block)
    operator, background = (np.linalg.lstsq(x @ own, y @ own)[0] for own in (block, spare))
    link, stepped = ((past @ block).T @ own @ beyond @ right[:order].T for own in (later, after))
    gram = link @ link.T
    inverse = link.T @ gram @ np.linalg.inv(gram @ gram + doubt**4 * np.eye(len(gram)))
    operator += (stepped - operator @ link) @ inverse
    return np.r_[np.linalg.eigvals(operator), np.linalg.eigvals(background)]


def match(found, expected):
    """The order of `found` that pairs it with `expected`."""
    return linear_sum_assignment(np.abs(np.asarray(expected)[:, None] - found))[1]


def worst_miss(found, expected):
    """The largest error when each expected eigenvalue is given a found one of its own."""
    assert len(found) >= len(expected)
    return np.abs(found[match(found, expected)] - expected).max()


def wasserstein(a, b, p):
    """Between two spectra, as a linear programme."""
    n, m = len(a.weights), len(b.weights)
    costs = np.abs(a.eigenvalues[:, None] - b.eigenvalues).ravel() ** p
    marginals = np.r_[np.kron(np.eye(n), np.ones(m)), np.kron(np.ones(n), np.eye(m))]
    options = {"primal_feasibility_tolerance": 1e-10, "dual_feasibility_tolerance": 1e-10}
    result = linprog(costs, A_eq=marginals, b_eq=np.r_[a.weights, b.weights], options=options)
    return result.fun ** (1 / p)
