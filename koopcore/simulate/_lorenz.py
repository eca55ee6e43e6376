"""The Lorenz system, and the five regimes of Zhang et al. (2025)."""

import functools
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from koopcore._errors import SettingsError
from koopcore._runtime._resources import require_memory
from koopcore._settings import Setting, check_all, table
from koopcore._system import System
from koopcore.simulate._common import NOISE, SEED, observed, require_modest
from koopcore.typing import Floats, Progress

_START = (-8.0, 8.0, 27.0)
_REGIMES = {10: "fast spiral", 20: "slow spiral", 75: "chaos", 152: "period 2", 220: "period 1"}
_SETTLING = (10, 20)  # these orbits end at a fixed point
_FINEST_REMEMBERED = 0.001  # an orbit at this dt takes 7 MB

# fmt: off
REGIME_SETTINGS = table(
    Setting("clips", "Clips of each regime", int, 8, "Each clip is one system.", low=1, high=1000),
    Setting("duration", "Duration (s)", float, 20.0, "The length of a clip.", low=0.1, high=300),
    Setting("dt", "Sampling step (s)", float, 0.01,
            "The time between samples. It does not affect the accuracy of the integration.",
            low=0.0001, high=0.1),
    Setting("recipe", "Recipe", str, "accurate",
            "accurate: tight tolerances, with ρ = 10 and 20 cut from their decaying spirals. "
            "published: the paper's recipe, in which those two have long reached a fixed point "
            "and show only the solver's error.",
            choices=("accurate", "published")),
    NOISE,
    SEED,
)
_ORBIT_SETTINGS = REGIME_SETTINGS | table(
    Setting("rho", "ρ", float, 28.0, "The Rayleigh parameter.", low=0, high=1000),
    replace(REGIME_SETTINGS["duration"], high=100_000),
)
# fmt: on


def lorenz(
    rho: float = 28.0,
    *,
    duration: float = 20.0,
    dt: float = 0.01,
    start: Sequence[float] = _START,
    noise: float = 0.0,
    seed: int = 0,
) -> System:
    """One accurately integrated orbit, with σ = 10 and β = 8/3, sampled every `dt` seconds."""
    given = {"rho": rho, "duration": duration, "dt": dt, "noise": noise, "seed": seed}
    check_all(_ORBIT_SETTINGS, given)
    if np.shape(start) != (3,) or not np.all(np.abs(start) < 1e4):
        raise SettingsError(f"start is {start!r}. Give three numbers (x, y, z) below 10,000.")
    require_memory(100 * duration / dt, "The simulation", "Lower the duration or raise dt.")
    orbit = _accurate(rho, start, np.arange(round(duration / dt), dtype=np.float64) * dt)
    samples = observed(orbit, noise, np.random.default_rng(int(seed)))
    return System(samples, 1 / dt, f"Lorenz ρ = {rho:g}", channels="xyz")


def lorenz_regimes(
    *,
    clips: int = 8,
    duration: float = 20.0,
    dt: float = 0.01,
    recipe: str = "accurate",
    noise: float = 0.0,
    seed: int = 0,
) -> list[System]:
    """Clips at ρ = 10, 20, 75, 152 and 220, grouped by regime.

    The published recipe integrates for 800 s with RK45 at its default tolerance and cuts clips
    from the last 300 s. By then the true orbits at ρ = 10 and 20 are at rest, so those clips hold
    only the solver's error. The accurate recipe cuts them from the decaying spiral instead,
    starting 2 to 8 s in, and the others from the 300 s after a transient of 50 s.
    """
    given = {"clips": clips, "duration": duration, "dt": dt, "recipe": recipe, "noise": noise}
    check_all(REGIME_SETTINGS, given | {"seed": seed})
    steps = round(duration / dt)
    require_memory(
        120 * clips * steps + 60 * 300 / dt, "The simulation", "Lower clips or raise dt."
    )
    placing, noising = np.random.default_rng(int(seed)).spawn(2)
    systems = []
    for rho, regime in _REGIMES.items():
        first, length = (2, 6 + duration) if rho in _SETTLING else (50, 300)
        if recipe == "published":
            first, length = 500, 300
            regime = "solver error" if rho in _SETTLING else regime
        orbit = (_remembered if dt >= _FINEST_REMEMBERED else _long_orbit)(
            rho, recipe, first, length, dt
        )
        starts = placing.integers(0, len(orbit) - steps + 1, int(clips))
        for number, start in enumerate(starts, 1):
            samples = observed(orbit[start : start + steps], noise, noising)
            name, group = f"ρ = {rho} clip {number}", f"ρ = {rho} ({regime})"
            systems.append(System(samples, 1 / dt, name, group, channels="xyz"))
    return systems


def regime_set(_: Progress | None, clips: int, trials: int, **settings: Any) -> list[System]:
    """The regimes, with `trials` clips in each system."""
    size = 3 * settings["duration"] / settings["dt"]
    require_modest(len(_REGIMES) * clips, trials * size, "Lower the clips or trials, or raise dt.")
    if clips * trials > (most := REGIME_SETTINGS["clips"].high or 0):
        raise SettingsError(f"Clips times trials may be at most {most:,}. Lower one of them.")
    cut = lorenz_regimes(clips=clips * trials, **settings)
    systems = []
    for first in range(0, len(cut), clips * trials):
        for offset, lead in enumerate(cut[first : first + clips], first):
            own = [clip.trials[0] for clip in cut[offset : first + clips * trials : clips]]
            systems.append(System(own, lead.rate, lead.name, lead.group, channels="xyz"))
    return systems


def regime_preview(noise: float, seed: int, **_: Any) -> list[System]:
    """A few seconds of each regime's true orbit, whatever the recipe."""
    rng = np.random.default_rng(seed)
    systems = []
    for rho, regime in _REGIMES.items():
        name = f"ρ = {rho} ({regime})"
        orbit = _remembered(rho, "accurate", 2 if rho in _SETTLING else 15, 6, 1 / 400)
        systems.append(System(observed(orbit, noise, rng), 400, name, name, channels="xyz"))
    return systems


def _long_orbit(rho: int, recipe: str, first: float, length: float, dt: float) -> Floats:
    times = first + np.arange(round(length / dt)) * dt
    return _published(rho, times) if recipe == "published" else _accurate(rho, _START, times)


_remembered = functools.lru_cache(maxsize=15)(_long_orbit)  # seeds only choose where to cut


def _field(_: float, state: Floats, rho: float) -> tuple[float, float, float]:
    x, y, z = state.tolist()
    return 10 * (y - x), x * (rho - z) - y, x * y - 8 / 3 * z


def _accurate(rho: float, start: Sequence[float], times: Floats) -> Floats:
    from scipy.integrate import odeint

    orbit = odeint(
        _field, start, np.r_[0.0, times], (rho,), tfirst=True, rtol=1e-11, atol=1e-11, mxstep=10**7
    )
    return np.asarray(orbit[1:])


def _published(rho: float, times: Floats) -> Floats:
    from scipy.integrate import solve_ivp

    return np.asarray(solve_ivp(_field, (0, 800), _START, t_eval=times, args=(rho,)).y.T)
