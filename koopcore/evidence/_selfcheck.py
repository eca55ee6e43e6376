"""Changes that leave a system's dynamics alone should leave it at distance 0."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import fft

from koopcore._compare import compare
from koopcore._embed import Embedding
from koopcore._methods import DEFAULT_METHOD, METHODS, resolve
from koopcore._prepare import AS_MENDED
from koopcore._result import Result, Table, columns
from koopcore._system import as_system
from koopcore.evidence._halves import mended
from koopcore.typing import Floats, Settings

TOLERANCE = 1e-5
_SCALE = 1000.0


@dataclass(frozen=True)
class Check:
    """One altered copy. `excuse` says why these settings need not pass, if they need not."""

    name: str
    distance: float
    passed: bool
    excuse: str | None


@dataclass(frozen=True)
class SelfCheck(Result):
    """The result of `self_check`: the system's name, and the checks copy, rotated and rescaled."""

    name: str
    checks: tuple[Check, ...]
    warnings = ()
    prose = (
        "One system was compared with a copy, a copy whose channels were mixed by an orthogonal "
        f"matrix, and a copy multiplied by {_SCALE:,.0f}. Each was fitted anew, and a distance up "
        f"to {TOLERANCE:g} counted as 0."
    )

    @property
    def passed(self) -> bool:
        """Whether every check passed or was not expected to."""
        return all(check.passed or check.excuse for check in self.checks)

    @property
    def sentence(self) -> str:
        failed = [check for check in self.checks if not check.passed]
        if not failed:
            return (
                f"A copy of {self.name}, a rotated copy and a rescaled copy all lie at distance 0 "
                "from it, to within round-off, as they should."
            )
        worst = max(failed, key=lambda check: (check.excuse is None, check.distance))
        copy = "A plain copy" if worst.name == "copy" else f"A {worst.name} copy"
        start = f"{copy} of {self.name} lies {worst.distance:.2g} from it, not 0"
        if worst.excuse:
            return f"{start}, which is expected here: {worst.excuse}."
        return (
            f"{start}, so with these settings round-off decides part of the result and distances "
            "that small mean nothing; a lower rank or dictionary usually cures it."
        )

    @property
    def title(self) -> str:
        return f"Self-check of {self.name}"

    @property
    def table(self) -> Table:
        rows = [
            (
                check.name.capitalize(),
                check.distance,
                "passed" if check.passed else "differs, as expected" if check.excuse else "failed",
            )
            for check in self.checks
        ]
        return columns(("Version", "Distance", "Result"), rows)


def self_check(system: Any, method: str = DEFAULT_METHOD, **settings: Any) -> SelfCheck:
    """Compare a system with a copy, a rotated copy and a rescaled copy of itself.

    Raises:
        KoopscopeError: As `compare` does.
    """
    original = mended(as_system(system), resolve(method, settings)[0])
    trials = [trial.astype(np.float64) for trial in original.trials]
    # Data near the largest float are scaled down instead.
    scale = _SCALE if all(np.abs(trial).max() < 1e300 for trial in trials) else 1 / _SCALE
    versions = {
        "copy": trials,
        "rotated": [_rotated(original.as_given(trial)).view(np.float64) for trial in trials],
        "rescaled": [trial * scale for trial in trials],
    }
    # Other channel names keep `compare` from recognising the copy and writing 0 unseen.
    channels = [f"{channel} (copy)" for channel in original.channels]
    copies = [original.with_trials(data, channels=channels) for data in versions.values()]
    result = compare([original], method, against=copies, cache=False, **settings | AS_MENDED)
    excuses = {"rotated": _why_rotation_matters(result.settings, len(channels))}
    if METHODS[method].by_size:
        excuses["rescaled"] = f"{method} compares sizes"
    checks = (
        Check(name, distance, distance <= TOLERANCE, excuses.get(name))
        for name, distance in zip(versions, result.distances[0].tolist(), strict=True)
    )
    return SelfCheck(original.name, tuple(checks))


def _rotated(trial: Floats) -> Floats:
    """The orthonormal cosine transform mixes all channels. A single channel changes its sign."""
    return np.ascontiguousarray(-fft.dct(trial, type=4, norm="ortho", axis=1))


def _why_rotation_matters(settings: Settings, channels: int) -> str | None:
    if METHODS[settings["method"]].by_channel(settings):
        return f"{settings['method']} compares channel with channel"
    if channels == 1:
        return None
    if settings["standardise"]:
        return "standardising rescales each channel, and a rotation makes new channels"
    if METHODS[settings["method"]].spectral and not Embedding.from_settings(settings).linear:
        return "the STFT's magnitude is taken channel by channel, and a rotation makes new channels"
    return None
