"""Integrates a differential equation for one set of parameters, or along a range of one."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any

import numpy as np

from koopcore._errors import ResourceError, SettingsError
from koopcore._settings import Setting, table
from koopcore._system import System
from koopcore.simulate._common import NOISE, SEED, TRIALS, observed, require_modest
from koopcore.typing import Floats, Progress

_TOLERANCE = 1e-10
_ESCAPED = 1e5  # no attractor within the declared ranges comes near this
_AT_REST = 1e-6  # a smaller spread is mostly the solver's error
# Evaluations of the equations, at a microsecond or two each.
_WORK_FOR_ALL, _WORK_FOR_ONE = 20_000_000, 3_000_000
_MOST_ORBITS = 5000
_PREVIEW_TRIALS, _PREVIEW_STEPS = 3, 3000

Start = tuple[str, Sequence[float], Sequence[float]]
"""An orbit's group, its parameters and its first state."""


@dataclass(frozen=True)
class Flow:
    """dx/dt = field(t, *x, *parameters), with the time scales at which it is worth watching."""

    title: str
    summary: str
    equation: str
    """In LaTeX."""
    field: Callable[..., Sequence[float]]
    start: Callable[..., Sequence[float]]
    """Draws a first state, from a random generator and the parameters."""
    channels: tuple[str, ...]
    """The names of the leading state variables, which are the ones recorded."""
    parameters: Mapping[str, Setting]
    """A label begins with the parameter's symbol, up to a comma."""
    duration: float
    dt: float
    discard: float
    glance: float
    """The seconds that make a clear phase portrait."""
    family: tuple[str, float, float] | None
    """A parameter and a range that are worth seeing."""
    portrait: tuple[int, int] = (0, 1)

    @property
    def settings(self) -> dict[str, Setting]:
        # fmt: off
        return dict(self.parameters) | table(
            NOISE,
            Setting("copies", "Systems a group", int, 3,
                    "Each has its own starts and its own noise.", low=1, high=1000),
            replace(TRIALS, help="Trials of each system, each from a start of its own."),
            Setting("duration", "Duration (s)", float, self.duration, "The length of a trial.",
                    low=0.1, high=100_000),
            Setting("dt", "Sampling step (s)", float, self.dt,
                    "The time between samples. It does not affect the accuracy of the integration.",
                    low=0.0001, high=10),
            Setting("discard", "Discard the first (s)", float, self.discard,
                    "Time for the orbit to settle before a trial begins.", low=0, high=10_000),
            SEED,
        )
        # fmt: on

    def make(self, progress: Progress | None, **values: Any) -> list[System]:
        """`copies` systems for each value of the parameter, if any, that is given as a tuple."""
        members = self._members(values)
        copies, trials, dt = values["copies"], values["trials"], values["dt"]
        times = values["discard"] + dt * np.arange(self._steps(values, len(members)))
        starts = []
        for group, parameters in members.items():
            for copy in range(copies):
                # Groups share their starts, so that they differ by the parameter alone.
                rng = np.random.default_rng([values["seed"], copy])
                starts += [(group, parameters, self.start(rng, *parameters)) for _ in range(trials)]
        orbits = self._orbits(starts, times, values["seed"], progress or (lambda *_: None))
        systems: list[System] = []
        for index, group in enumerate(members):
            for copy in range(copies):
                noising = np.random.default_rng([values["seed"], copy, index + 1])
                samples = observed(np.array([*islice(orbits, trials)]), values["noise"], noising)
                name = f"{group} run {copy + 1}"
                systems.append(System(samples, 1 / dt, name, group, channels=self.channels))
        return systems

    def preview(self, **values: Any) -> list[System]:
        """A few short trials, sampled finely enough to draw; of a family, its ends and middle."""
        self._steps(values, len(self._members(values)))
        duration = min(values["duration"], self.glance)
        brief = {"copies": 1, "trials": min(values["trials"], _PREVIEW_TRIALS)}
        brief |= {"duration": duration, "dt": duration / _PREVIEW_STEPS}
        brief["discard"] = min(values["discard"], self.duration)
        for name, value in values.items():
            if isinstance(value, tuple):
                ends = (value[0], value[len(value) // 2], value[-1])
                brief |= {name: tuple(dict.fromkeys(ends)), "trials": 1}
        return self.make(None, **values | brief)

    def orbit(
        self,
        start: Sequence[float],
        parameters: Sequence[float],
        times: Floats,
        work: int = _WORK_FOR_ONE,
    ) -> Floats:
        """The whole state at `times`, from `start` at time 0, in at most about `work` steps."""
        from scipy.integrate import odeint

        field, calls = self.field, 0
        pace, grace = work / float(times[-1]), min(work // 4, 100_000)

        def guarded(time: float, array: Floats) -> Sequence[float]:
            nonlocal calls
            calls += 1
            state = array.tolist()
            if not math.hypot(*state) < _ESCAPED:
                raise SettingsError(
                    f"The orbit diverges: it passes {_ESCAPED:,.0f} after {time:.3g} s. "
                    "Move the parameters back towards their defaults, or end the run sooner."
                )
            # Judged by its pace so far, so that a run that is too long is refused at its start.
            if calls > grace + pace * time:
                raise ResourceError(
                    "The simulation would take too long. Lower the duration, the time discarded, "
                    "the trials or the number of systems."
                )
            return field(time, *state, *parameters)

        options = {"rtol": _TOLERANCE, "atol": _TOLERANCE, "mxstep": 10**8, "tfirst": True}
        return np.asarray(odeint(guarded, start, np.r_[0.0, times], **options)[1:])

    def _orbits(
        self, starts: Sequence[Start], times: Floats, seed: int, progress: Progress
    ) -> Iterator[Floats]:
        """The recorded channels from each start."""
        work = min(_WORK_FOR_ONE, _WORK_FOR_ALL // len(starts))
        for done, (group, parameters, start) in enumerate(starts):
            progress("Integrating", done, len(starts))
            try:
                samples = self.orbit(start, parameters, times, work)[:, : len(self.channels)]
            except SettingsError as error:
                raise error.about(group) from None
            if np.ptp(samples, axis=0).max() < _AT_REST:
                raise SettingsError(
                    f"{group}: The orbit has come to rest before the trial begins, so the trial "
                    "would hold only the solver's error. Discard less time, or change the "
                    "parameters."
                )
            yield samples

    def _steps(self, values: Mapping[str, Any], members: int) -> int:
        """Samples in a trial, once the size of the whole set is known to be within the limits."""
        steps: int = round(values["duration"] / values["dt"])
        if steps < 2:
            raise SettingsError(
                f"A duration of {values['duration']:g} s holds fewer than two samples "
                f"{values['dt']:g} s apart. Raise the duration or lower the sampling step."
            )
        systems = members * values["copies"]
        remedy = "Lower the systems, trials or duration, or raise the sampling step."
        require_modest(systems, values["trials"] * steps * len(self.channels), remedy)
        if systems * values["trials"] > _MOST_ORBITS:
            raise ResourceError(
                f"The simulation would integrate {systems * values['trials']:,} trials; the limit "
                f"is {_MOST_ORBITS:,}. Lower the systems or the trials."
            )
        return steps

    def _members(self, values: Mapping[str, Any]) -> dict[str, list[float]]:
        """The parameters of each group, by its name."""
        ranged = [name for name in self.parameters if isinstance(values[name], tuple)]
        if len(ranged) > 1:
            raise SettingsError(
                f"A family varies one parameter, but {' and '.join(ranged)} have several values. "
                "Give a single number for all but one."
            )
        symbols = {name: own.label.partition(",")[0] for name, own in self.parameters.items()}
        if not ranged:
            words = (f"{symbol} = {_written([values[n]])[0]}" for n, symbol in symbols.items())
            return {", ".join(words) or self.title: [values[name] for name in self.parameters]}
        [varied] = ranged
        return {
            f"{symbols[varied]} = {text}": [value if n == varied else values[n] for n in symbols]
            for value, text in zip(values[varied], _written(values[varied]), strict=True)
        }


def _written(values: Sequence[float]) -> list[str]:
    """With the fewest decimals that show the values, or up to three that keep them apart."""
    for decimals in range(18):
        texts = [f"{value:z.{decimals}f}" for value in values]
        exact = np.allclose(np.array(texts, dtype=float), values, rtol=0, atol=1e-9)
        if len(set(texts)) == len(set(values)) and (exact or decimals >= 3):
            break
    return [text.replace("-", "−") for text in texts]
