"""The table of simulators that make a labelled set of systems."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from koopcore._errors import SettingsError
from koopcore._settings import Setting, check_all, table, unknown
from koopcore._system import System
from koopcore.simulate._common import TRIALS, require_modest
from koopcore.simulate._decision import ATTRACTORS, DECISION_SETTINGS, decision_attractors
from koopcore.simulate._equations import FLOWS
from koopcore.simulate._flow import Flow
from koopcore.simulate._linear import FAMILY_SETTINGS, linear_family, linear_preview
from koopcore.simulate._lorenz import REGIME_SETTINGS, regime_preview, regime_set
from koopcore.typing import Progress


@dataclass(frozen=True)
class Simulator:
    title: str
    summary: str
    settings: Mapping[str, Setting]
    make: Callable[..., list[System]]
    """From a progress callback or None, and the value of every setting."""
    glimpse: Callable[..., list[System]]
    """From the same values, just enough for a phase portrait, at once."""
    equation: str = ""
    parameters: tuple[str, ...] = ()
    """The settings of which one may have several values, to make a family."""
    family: tuple[str, float, float] | None = None
    """The parameter and the range that are offered first."""
    portrait: tuple[int, int] = (0, 1)
    suits: Mapping[str, Any] = field(default_factory=dict)
    """Settings under which the default method tells the groups apart, if its own do not."""

    @classmethod
    def of(cls, flow: Flow) -> "Simulator":
        main = (flow.title, flow.summary, flow.settings, flow.make, flow.preview)
        return cls(*main, flow.equation, tuple(flow.parameters), flow.family, flow.portrait)

    def run(self, progress: Progress | None = None, /, **given: Any) -> list[System]:
        return self.make(progress, **self._values(given))

    def preview(self, **given: Any) -> list[System]:
        return self.glimpse(**self._values(given))

    def _values(self, given: Mapping[str, Any]) -> dict[str, Any]:
        values = {name: setting.default for name, setting in self.settings.items()}
        for name, value in given.items():
            if name in self.parameters and _is_several(value):
                if not len(value):
                    raise SettingsError(f"{name} has no values. Give a number, or several.")
                values[name] = tuple(dict.fromkeys(map(self.settings[name].check, value)))
            else:
                values |= check_all(self.settings, {name: value})
        return values


def systems(simulator: str, **settings: Any) -> list[System]:
    """A labelled set of systems from one of the simulators in docs/reference.md.

    A list of values for one parameter makes a family, with a group for each value.

    Raises:
        KoopscopeError: For a bad setting, an orbit that diverges, or a set that is too large.
    """
    if not isinstance(simulator, str) or simulator not in SIMULATORS:
        raise unknown("simulator", simulator, SIMULATORS)
    return SIMULATORS[simulator].run(**settings)


def _is_several(value: Any) -> bool:
    return isinstance(value, list | tuple | range) or (
        isinstance(value, np.ndarray) and value.ndim > 0
    )


def _decision_set(_: Progress | None, **values: Any) -> list[System]:
    size = 4 * values["trials"] * values["steps"]
    require_modest(len(ATTRACTORS) * values["systems"], size, "Lower the systems, trials or steps.")
    return decision_attractors(**values)


def _decision_preview(trials: int, steps: int, **values: Any) -> list[System]:
    return decision_attractors(
        trials=min(trials, 6), steps=min(steps, 400), **values | {"systems": 1}
    )


SIMULATORS = {
    **{name: Simulator.of(flow) for name, flow in FLOWS.items()},
    "lorenz": Simulator(
        "Lorenz regimes",
        "Clips of the Lorenz system in five regimes: two spirals, two periodic orbits and chaos.",
        REGIME_SETTINGS | table(replace(TRIALS, help="Further clips join a system as its trials.")),
        regime_set,
        regime_preview,
        FLOWS["lorenz-orbit"].equation,
        portrait=(0, 2),
        suits={"window": 64},
    ),
    "decision": Simulator(
        "Decision attractors",
        "Bistable, line and point attractors with the same average response to a choice of two.",
        DECISION_SETTINGS,
        _decision_set,
        _decision_preview,
        suits={"subtract_average": True, "window": 1, "rank": 2},
    ),
    "linear": Simulator(
        "Linear systems",
        "Systems with chosen eigenvalues, each seen through its own random sensors.",
        FAMILY_SETTINGS,
        linear_family,
        linear_preview,
    ),
}
