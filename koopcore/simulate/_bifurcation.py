"""Follows the spectrum of typed equations along the range of one parameter."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from koopcore._compare import compare
from koopcore._comparison import Comparison
from koopcore._errors import Notice, ResourceError, SettingsError
from koopcore._result import Result, Table
from koopcore._settings import Setting, check_all, table
from koopcore._system import System
from koopcore.simulate._common import NOISE, SEED, observed
from koopcore.simulate._eigenfunction import Eigenfunction, eigenfunction
from koopcore.simulate._formula import symbol
from koopcore.simulate._typed import typed_flow
from koopcore.typing import Complexes, Floats, Progress

# fmt: off
BIFURCATION_SETTINGS = table(
    Setting("values", "Values", int, 21, "Evenly spaced along the range.", low=2, high=61),
    Setting("trials", "Orbits", int, 8, "At each value, from the same starts.", low=1, high=50),
    Setting("duration", "Duration (s)", float, 30.0, "The length of an orbit.",
            low=0.001, high=100_000),
    Setting("dt", "Sampling step (s)", float, 0.25,
            "An eigenvalue is the factor by which a mode changes over one step.",
            low=0.0001, high=10),
    replace(NOISE, label="Sensor noise"),
    SEED,
)
# fmt: on
_FINER = 4  # points that are drawn for each that is fitted
_MOST_NUMBERS, _FEWEST_STEPS = 1_000_000, 32
# An eigenvalue is for one sampling step, and nothing in a simulated orbit is a flaw to mend.
_FIT: dict[str, Any] = {"window": 16, "downsample": 1}
_FIT |= dict.fromkeys(("padding", "rising", "angles", "baselines"), "keep")
_ON_CIRCLE = 0.005


@dataclass(frozen=True, eq=False)
class Bifurcation(Result):
    """A system and its spectrum for each value of a parameter.

    Attributes:
        parameter: Its symbol. With no range in the text it is empty, and there is one system.
        values: Its values.
        equation: The equations as they were read, in LaTeX.
        systems: The recordings, each with the value as its group.
        orbits: (values, trials, time, variables): the true states, four for each recorded one.
        comparison: Of the systems, by the default method.
        settings: What `compare` was given.
    """

    parameter: str
    values: Floats
    equation: str = field(repr=False)
    systems: list[System] = field(repr=False)
    orbits: Floats = field(repr=False)
    comparison: Comparison = field(repr=False)
    settings: dict[str, Any] = field(repr=False)
    warnings: tuple[Notice, ...]

    @property
    def distances(self) -> Floats:
        """From the system at the first value."""
        return np.asarray(self.comparison.distances[0])

    @property
    def leading(self) -> Complexes:
        """At each value, the first of `modes`."""
        return np.array([self.modes(index)[0] for index in range(len(self.systems))])

    def modes(self, index: int) -> Complexes:
        """The eigenvalues at that value, one of each pair, the heaviest first.

        Those of the background come last, as does one at 1, whose eigenfunction is a constant.
        """
        spectrum = self.comparison.spectra[index]
        own = spectrum.eigenvalues
        own = own[np.argsort(spectrum.background | (np.abs(own - 1) < _ON_CIRCLE), kind="stable")]
        return np.asarray(own[own.imag >= 0])

    def eigenfunction(self, index: int, mode: int = 0) -> Eigenfunction:
        """That of one of the `modes`, from the true states of up to three variables."""
        modes, count = self.modes(index), self.orbits.shape[-1]
        if count > 3:
            raise SettingsError(f"An eigenfunction takes up to 3 variables, and there are {count}.")
        if not 0 <= mode < len(modes):
            raise SettingsError(f"There is no mode {mode}. Give 0 to {len(modes) - 1}.")
        return eigenfunction(self.orbits[index, :, ::_FINER], complex(modes[mode]))

    @property
    def title(self) -> str:
        return f"The spectrum along {self.parameter}" if self.parameter else "The spectrum"

    @property
    def sentence(self) -> str:
        leading, groups = self.leading, [system.group for system in self.systems]
        sizes = np.abs(leading)
        if not self.parameter:
            return f"The leading eigenvalue has a modulus of {sizes[0]:.3f}."
        on = (np.abs(sizes - 1) < _ON_CIRCLE) & (leading.imag > 0)
        if len(changes := np.flatnonzero(np.diff(on))) == 1:
            return (
                f"The leading pair of eigenvalues {'reaches' if on[-1] else 'leaves'} the unit "
                f"circle, to within {_ON_CIRCLE}, between {groups[changes[0]]} and "
                f"{groups[changes[0] + 1]}. A pair on the circle is a rhythm that lasts."
            )
        return (
            f"The leading eigenvalue has a modulus of {sizes[0]:.3f} at {groups[0]}, and of "
            f"{sizes[-1]:.3f} at {groups[-1]}."
        )

    @property
    def table(self) -> Table:
        leading, rate = self.leading, self.systems[0].rate or 1.0
        return {
            "value": self.values,
            "eigenvalue": leading,
            "frequency": np.angle(leading) * rate / (2 * np.pi),
            "decay_rate": -np.log(np.maximum(np.abs(leading), 1e-16)) * rate,
            "distance": self.distances,
        }

    @property
    def prose(self) -> str:
        return self.comparison.prose


def bifurcation(text: str, progress: Progress | None = None, **settings: Any) -> Bifurcation:
    """Simulates and fits typed equations along the range that they give to one parameter.

    Args:
        text: As for `equations`, with a line such as "mu = -1 .. 1".
        progress: Called as progress(stage, done, total).
        **settings: values, trials, duration, dt, noise and seed.

    Raises:
        KoopscopeError: For text that cannot be read, an orbit that blows up, or too much work.
    """
    own = {name: setting.default for name, setting in BIFURCATION_SETTINGS.items()}
    own |= check_all(BIFURCATION_SETTINGS, settings)
    flow = typed_flow(text)
    name, *span = flow.family or ("", 0.0, 0.0)
    values = np.unique(np.linspace(span[0], span[1], own["values"]))[
        :: 1 if span[0] < span[1] else -1
    ]
    steps, dt = round(own["duration"] / own["dt"]), own["dt"]
    if steps < _FEWEST_STEPS:
        raise SettingsError(
            f"An orbit would have {steps} samples, and a fit needs {_FEWEST_STEPS}. Raise the "
            "duration or lower the sampling step."
        )
    if (numbers := len(values) * own["trials"] * steps * len(flow.channels)) > _MOST_NUMBERS:
        raise ResourceError(
            f"The orbits would hold {numbers:,} numbers; the limit is {_MOST_NUMBERS:,}. Lower "
            "the values, the orbits or the duration, or raise the sampling step."
        )
    given = {key: setting.default for key, setting in flow.settings.items()}
    given |= {"trials": own["trials"], "seed": own["seed"], "duration": steps * dt}
    given |= {"dt": dt / _FINER} | ({name: tuple(values.tolist())} if name else {})
    fine = flow.make(progress, **given)
    orbits, rng = np.array([system.trials for system in fine]), np.random.default_rng(own["seed"])
    systems = [
        System(samples, 1 / dt, str(system.group), system.group, channels=system.channels)
        for system, orbit in zip(fine, orbits, strict=True)
        for samples in [observed(orbit[:, ::_FINER].copy(), own["noise"], rng)]
    ]
    found = compare(systems, progress=progress, cache=False, **_FIT)
    parts = (flow.equation, systems, orbits, found, dict(_FIT), _folded(orbits))
    return Bifurcation(symbol(name), values, *parts)


def _folded(orbits: Floats) -> tuple[Notice, ...]:
    power = np.abs(np.fft.rfft(orbits - orbits.mean(axis=2, keepdims=True), axis=2)) ** 2
    fast = power[:, :, power.shape[2] // _FINER :].sum(axis=(1, 2, 3))
    text = (
        "Most of the motion is faster than the sampling step can follow, so eigenvalues are "
        "folded or lost. Lower the step."
    )
    return (Notice(text, "folded"),) * bool(np.any(fast > 0.5 * power.sum(axis=(1, 2, 3))))
