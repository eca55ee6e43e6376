"""Folders of recordings with a known difference, as two kinds of user would bring them."""

import numpy as np
from safetensors.numpy import save_file
from scipy.io import savemat
from scipy.signal import lfilter

RATE = 100.0
RHYTHMS = {"rest": 10.0, "task": 20.0, "sleep": 3.0}
"""Each condition's own rhythm, in Hz. All share one near 35 Hz, which varies with the subject."""
DAMAGED, GAPPED = "sub-08_sleep.mat", "sub-03_task.csv"
PERIODS = {"base": 12.0, "tuned": 7.0}
"""In tokens. The width of a model makes no difference to its dynamics."""
WIDTHS = (64, 192)


def rhythm(rng, cycles, steps, modulus=0.97):
    """The two coordinates of a noise-driven rotation, at unit variance."""
    kicks = rng.normal(size=(steps + 200, 2)) @ [1, 1j]
    state = lfilter([1], [1, -modulus * np.exp(2j * np.pi * cycles)], kicks)[200:]
    return np.column_stack([state.real, state.imag]) * np.sqrt(1 - modulus**2)


def write_recordings(folder, subjects=20):
    """Subjects in 3 conditions: odd ones as CSV, even ones as MAT."""
    folder.mkdir(parents=True)
    rng, steps, names = np.random.default_rng(0), 1500, ["Fz", "Cz", "Pz", "Oz", "C3", "C4"]
    for subject in range(1, subjects + 1):
        mixing, shared = rng.normal(size=(4, len(names))), rng.normal(35, 1)
        for condition, own in RHYTHMS.items():
            hertz = (own + rng.normal(0, 0.3), shared)
            signal = np.hstack([rhythm(rng, f / RATE, steps) for f in hertz]) @ mixing
            signal += 0.3 * rng.normal(size=signal.shape)
            path = folder / f"sub-{subject:02}_{condition}.{'csv' if subject % 2 else 'mat'}"
            if path.suffix == ".mat":
                savemat(path, {"data": signal.T, "fs": RATE, "channels": names})
                continue
            if path.name == GAPPED:
                signal[400:403, 1] = signal[900:960] = np.nan
            table = np.column_stack([np.arange(steps) / RATE, signal])
            np.savetxt(path, table, "%.5g", ",", header=",".join(["time", *names]), comments="")
    (folder / DAMAGED).write_bytes((folder / DAMAGED).read_bytes()[:5000])


def write_hidden_states(folder, sequences=50):
    """A file for each of 4 models, with padded sequences in each."""
    folder.mkdir(parents=True)
    rng, tokens = np.random.default_rng(0), 128
    for kind, period in PERIODS.items():
        for width in WIDTHS:
            readout = rng.normal(size=(4, width))
            latent = [[rhythm(rng, 1 / p, tokens) for p in (period, 40)] for _ in range(sequences)]
            states = np.array([np.hstack(pair) for pair in latent]) @ readout
            states += 0.3 * rng.normal(size=states.shape)
            mask = np.arange(tokens) < rng.integers(100, tokens + 1, (sequences, 1))
            tensors = {
                "hidden_states": (states * mask[..., None]).astype(np.float16),
                "attention_mask": mask.astype(np.int64),
            }
            save_file(tensors, folder / f"{kind}_d{width}.safetensors")
