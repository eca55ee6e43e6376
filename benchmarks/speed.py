"""Koopscope beside dsa-metric and beside a dense SVD, in one run. Needs the bench extra."""

import argparse
import warnings
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.stats import zscore

import koopcore
from benchmarks.harness import Measured, duration, header, measure, row
from koopcore.simulate import linear, lorenz, lorenz_regimes
from koopcore.typing import Floats

TINY = list(np.random.default_rng(0).standard_normal((2, 200, 3)))
PEER_PAIRS = 8


def distances(systems: Sequence[Floats], **settings: Any) -> Floats:
    return koopcore.compare(systems, **settings).distances


def peer_wasserstein(systems: Sequence[Floats]) -> Floats:
    import DSA

    warnings.simplefilter("ignore")
    peer = DSA.DSA(list(systems), n_delays=70, rank=6, score_method="wasserstein")
    return np.asarray(np.sqrt(peer.fit_score()))  # it returns W₂ squared


def exact_from_peer_fits(systems: Sequence[Floats]) -> Floats:
    """The peer squares in float32, which blurs small distances. This redoes only that step."""
    import DSA

    spectra = []
    for system in systems:
        model = DSA.DMD(system, n_delays=70, rank=6)
        model.fit()
        spectra.append(np.linalg.eigvals(model.A_v.numpy().astype(np.float64)))
    costs = [[np.abs(a[:, None] - b) ** 2 for b in spectra] for a in spectra]
    return np.sqrt([[cost[linear_sum_assignment(cost)].mean() for cost in line] for line in costs])


def peer_angles(pairs: Sequence[tuple[Floats, Floats]], iters: int, lr: float) -> list[float]:
    import DSA

    warnings.simplefilter("ignore")
    return [float(DSA.SimilarityTransformDist(iters=iters, lr=lr).fit_score(*p)) for p in pairs]


def dense_svd(data: Floats, window: int, real: bool) -> None:
    """Only the SVD of the frames, with none of the later stages."""
    frames = np.lib.stride_tricks.sliding_window_view(data - data.mean(axis=0), window, axis=0)
    frames = np.fft.rfft(frames).real if real else frames
    np.linalg.svd(frames.reshape(len(frames), -1), full_matrices=False)


def dense_algorithm_1(data: Floats, window: int) -> Any:
    """The eigenvalues of least residual, by plain linear algebra."""
    frames = np.lib.stride_tricks.sliding_window_view(data - data.mean(axis=0), window, axis=0)
    left = np.linalg.svd(np.fft.rfft(frames).real.reshape(len(frames), -1), full_matrices=False).U
    xx, xy, yy = left[:-1].T @ left[:-1], left[:-1].T @ left[1:], left[1:].T @ left[1:]
    values, vectors = np.linalg.eig(np.linalg.solve(xx, xy))
    norms, successors = ((vectors.conj() * (m @ vectors)).real.sum(axis=0) for m in (xx, yy))
    return values[np.argsort(successors / norms - np.abs(values) ** 2)[:10]]


def algorithm_1() -> None:
    noisy = lorenz(75, duration=20, dt=0.001, noise=0.3).trials[0]
    work = partial(eigenvalues, method="koopstd", window=500)
    ours = measure(work, noisy, warm_up=partial(eigenvalues, TINY[0]), repeats=3)
    warm_up = partial(dense_algorithm_1, TINY[0], 4)
    peer = measure(dense_algorithm_1, noisy, 500, warm_up=warm_up, repeats=3)
    # The rank may part a conjugate pair, of which either is then right.
    own, other = (np.sort(one.result.real + 1j * abs(one.result.imag)) for one in (ours, peer))
    gap = np.abs(own - other).max()
    report("`koopstd` on noisy 20,000 × 3, against a whole dense fit", ours, peer, f"{gap:.0e}")


def eigenvalues(data: Floats, **settings: Any) -> Any:
    return koopcore.spectrum(data, **settings).eigenvalues


def report(work: str, ours: Measured, peer: Measured, check: str = "", per: Any = (1, 1)) -> None:
    own, other = ours.seconds / per[0], peer.seconds / per[1]
    memory = f"{ours.megabytes:.0f} / {peer.megabytes:.0f} MB"
    row([work, duration(own), duration(other), f"{other / own:,.0f}×", memory, check])


def clips(count: int, noise: float = 0.0) -> list[Floats]:
    """The published recipe at every 10th sample. Standardised, as dsa-metric does not centre."""
    systems = lorenz_regimes(clips=count // 5, recipe="published", noise=noise)
    return [zscore(system.trials[0]) for system in systems]


def wasserstein() -> None:
    systems = clips(100)
    work = partial(distances, method="dsa-wasserstein", delays=70, rank=6, p=2)
    ours = measure(work, systems, warm_up=partial(work, TINY))
    peer = measure(peer_wasserstein, systems, warm_up=partial(peer_wasserstein, TINY), repeats=3)
    upper = np.triu_indices(len(systems), 1)
    own, other = ours.result[upper], peer.result[upper]
    gaps = np.abs(own - other)
    off = gaps > 0.01 * own
    exact = exact_from_peer_fits(systems)[upper]
    check = (
        f"{1 - off.mean():.0%} of pairs within 1%, and all above {own[off].max(initial=0):.4f}; "
        f"largest gap {gaps.max():.0e}, or {np.abs(own - exact).max():.0e} with the peer's "
        "eigenvalues matched in float64"
    )
    report("100 Lorenz clips, `dsa-wasserstein`", ours, peer, check)


def alignment() -> None:
    for rank, noise in ((6, 0.0), (20, 0.05), (50, 0.05)):  # noise keeps the rank from a cap
        systems = clips(20, noise)
        settings: dict[str, Any] = {"method": "dsa", "delays": 70, "rank": rank}
        warm_up = partial(distances, TINY, method="dsa", rank=2)
        ours = measure(partial(distances, **settings), systems, warm_up=warm_up, repeats=0)
        operators = [np.array(koopcore.spectrum(x, **settings).operator) for x in systems]
        every = np.transpose(np.triu_indices(len(systems), 1))
        chosen = np.random.default_rng(0).choice(every, PEER_PAIRS, replace=False)
        pairs = [(operators[i], operators[j]) for i, j in chosen]
        # The defaults of DSA.DSA, and the shorter ones of SimilarityTransformDist on its own.
        for iters, lr in ((1500, 0.005), (200, 0.01)):
            warm_peer = partial(peer_angles, pairs[:1], 2, lr)
            peer = measure(peer_angles, pairs, iters, lr, warm_up=warm_peer, repeats=0)
            excess = np.max(ours.result[tuple(chosen.T)] - peer.result)
            work = f"`dsa`, rank {rank}, per pair; peer at {iters:,} steps"
            report(work, ours, peer, f"ours − peer ≤ {excess:.0e}", (len(every), len(pairs)))


def fits() -> None:
    long = lorenz(75, duration=20, dt=0.001).trials[0]
    noisy = lorenz(75, duration=20, dt=0.001, noise=0.3).trials[0]
    wide = linear([0.9 + 0.3j, 0.8], steps=99, channels=768, drive=0.3, noise=0.5).trials[0]
    cases = {"20,000 × 3": (long, 500), "20,000 × 3, noisy": (noisy, 500), "99 × 768": (wide, 32)}
    ranks = {"koopstd-predictive": (10, 24), "koopstd-weighted": (10,), "koopstd": (10,)}
    for name, (data, window) in cases.items():
        peers = {
            real: measure(
                dense_svd,
                data,
                window,
                real,
                warm_up=partial(dense_svd, TINY[0], 4, real),
                repeats=0,
            )
            for real in (False, True)
        }
        for method, rank in [(name, rank) for name, own in ranks.items() for rank in own]:
            work = partial(eigenvalues, method=method, window=window, rank=rank)
            ours = measure(work, data, warm_up=partial(eigenvalues, TINY[0]))
            title = f"One `{method}` fit of {name}, window {window}, rank {rank}"
            report(title, ours, peers[method == "koopstd"])


PARTS: dict[str, Callable[[], None]] = {
    f.__name__: f for f in (wasserstein, alignment, fits, algorithm_1)
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=PARTS)
    only = parser.parse_args().only
    header("Work", "Ours", "Peer", "Ratio", "Peak memory, ours / peer", "Agreement")
    for name, part in PARTS.items():
        if only in (None, name):
            part()
