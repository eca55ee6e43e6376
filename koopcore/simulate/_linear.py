"""Linear systems with chosen eigenvalues."""

import cmath
from collections.abc import Sequence
from typing import Any

import numpy as np

from koopcore._errors import SettingsError
from koopcore._runtime._resources import require_memory
from koopcore._settings import Setting, check_all, table
from koopcore._system import System
from koopcore.simulate._common import NOISE, SEED, observed, require_modest
from koopcore.typing import Progress

# fmt: off
FAMILY_SETTINGS = table(
    Setting("eigenvalues", "Eigenvalues", str, "0.98@0.3, 0.9; 0.98@0.45, 0.9; 0.98@0.3, 0.95@1.2",
            "Commas separate eigenvalues, and semicolons separate groups. Write 0.9+0.3j, or "
            "modulus@angle in radians. Conjugates are added."),
    Setting("copies", "Systems in each group", int, 6,
            "Each has its own start, noise and mixing of modes into channels.", low=1, high=1000),
    Setting("steps", "Steps", int, 1000, "Samples in a trial.", low=2, high=100_000_000),
    Setting("trials", "Trials", int, 1, "Trials of each system.", low=1, high=100_000),
    Setting("channels", "Channels", int, 3,
            "Random mixtures of the modes that are observed.", low=1, high=100_000),
    Setting("drive", "Driving noise", float, 0.2,
            "The standard deviation of the noise that kicks each mode at each step. At 0 the "
            "modes only decay from their start.", low=0, high=100, slider=1),
    NOISE,
    SEED,
)
# fmt: on


def linear(
    eigenvalues: Sequence[complex],
    *,
    steps: int = 1000,
    trials: int = 1,
    channels: int = 3,
    drive: float = 0.0,
    noise: float = 0.0,
    rate: float | None = None,
    seed: int = 0,
) -> System:
    """x[t + 1] = A x[t] + drive · white noise, seen through a random matrix.

    A has these `eigenvalues`, and the conjugate of each complex one. Every mode starts with
    modulus 1 and a random phase. `noise` is added to the channels, as a share of their spread.
    """
    from scipy.signal import lfilter

    given = {"steps": steps, "trials": trials, "channels": channels, "drive": drive}
    steps, trials, channels, *_ = check_all(
        FAMILY_SETTINGS, given | {"noise": noise, "seed": seed}
    ).values()
    poles = _upper_half(eigenvalues, steps)
    needed = 8 * steps * trials * (4 * channels + 2 * len(poles) + 6)
    require_memory(needed, "The simulation", "Lower the steps, trials or channels.")
    rng = np.random.default_rng(int(seed))
    modes = np.empty((trials, steps, len(poles)), dtype=np.complex128)
    for index, pole in enumerate(poles):
        kicks = drive * (rng.standard_normal((trials, steps, 2)) @ [1, 1j]) / np.sqrt(2)
        kicks[:, 0] = np.exp(2j * np.pi * rng.random(trials))
        if pole.imag == 0:
            kicks[:, 0] = np.sign(kicks[:, 0].real) / np.sqrt(2)
            kicks = kicks.real * np.sqrt(2)
        modes[:, :, index] = lfilter([1], [1, -pole], kicks)
    mixing = rng.standard_normal((len(poles), channels, 2)) @ [1, 1j]
    return System(observed((modes @ mixing).real, noise, rng), rate, "linear")


def linear_family(
    _: Progress | None, eigenvalues: str, copies: int, seed: int, **settings: Any
) -> list[System]:
    """`copies` systems for each group of eigenvalues in the text."""
    groups = _groups(eigenvalues)
    width = max(settings["channels"], *(len(_parse(group)) for group in groups))
    size = settings["steps"] * settings["trials"] * width
    require_modest(len(groups) * copies, size, "Lower the systems, steps, trials or channels.")
    seeds = iter(np.random.default_rng(seed).integers(2**32, size=len(groups) * copies))
    return [
        linear(_parse(group), seed=next(seeds), **settings).replace(
            name=f"linear {number}.{copy}", group=f"λ = {group}"
        )
        for number, group in enumerate(groups, 1)
        for copy in range(1, copies + 1)
    ]


def linear_preview(eigenvalues: str, steps: int, **settings: Any) -> list[System]:
    """The start of one trial from each of the first groups."""
    groups = _groups(eigenvalues)
    for group in groups:
        _upper_half(_parse(group), steps)
    brief = {"copies": 1, "trials": 1, "channels": min(settings["channels"], 3)}
    return linear_family(None, ";".join(groups[:6]), steps=min(steps, 300), **settings | brief)


def _groups(text: str) -> list[str]:
    return [group.strip() for group in text.split(";") if group.strip()] or [""]


def _parse(text: str) -> list[complex]:
    values = []
    for word in filter(None, text.replace(" ", "").replace("−", "-").split(",")):
        try:
            modulus, polar, angle = word.partition("@")
            plain = word.replace("±", "+").replace("i", "j")
            values.append(cmath.rect(float(modulus), float(angle)) if polar else complex(plain))
        except ValueError:
            raise SettingsError(
                f'"{word}" is not an eigenvalue. Write 0.9, 0.9+0.3j, or modulus@angle as in '
                "0.95@0.3."
            ) from None
    return values


def _upper_half(eigenvalues: Sequence[complex], steps: int) -> list[complex]:
    """One of each conjugate pair."""
    try:
        values = np.asarray(eigenvalues, dtype=np.complex128).ravel()
    except (TypeError, ValueError):
        values = np.zeros(0, dtype=np.complex128)
    if not values.size or not np.isfinite(values).all():
        raise SettingsError("Give at least one eigenvalue, and only finite numbers.")
    largest = float(np.abs(values).max())
    if largest > 1e100 ** (1 / steps):
        raise SettingsError(
            f"An eigenvalue of modulus {largest:g} diverges within {steps:,} steps. "
            "Lower the modulus or the steps."
        )
    upper = [value for value in values.tolist() if value.imag >= 0]
    lower = [value.conjugate() for value in values.tolist() if value.imag < 0]
    return upper + [value for value in lower if not any(cmath.isclose(value, u) for u in upper)]
