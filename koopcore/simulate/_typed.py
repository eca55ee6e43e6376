"""Typed equations as a flow. Their formulas are slow to evaluate, so all orbits go at once."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from koopcore._errors import ResourceError, SettingsError
from koopcore._settings import Setting
from koopcore.simulate import _formula as formula
from koopcore.simulate._catalogue import Simulator
from koopcore.simulate._flow import Flow, Start
from koopcore.simulate._formula import Tree, symbol
from koopcore.simulate._model import Model, read
from koopcore.typing import Floats, Progress

_ESCAPED = 1e6  # times the size of the starts and the parameters
_WORK, _GRACE = 6e6, 5e5  # operations on short arrays, at about a microsecond each
_FEWEST_KICKS = 400
_DEFAULTS = {"copies": 1, "trials": 8}


def equations(text: str) -> Simulator:
    """A simulator of differential equations that are written as in docs/reference.md.

    The text is read as mathematics, and is never run as code. `.run(**settings)` gives systems.

    Raises:
        KoopscopeError: For text that cannot be read, or is too long, naming the line.
    """
    return Simulator.of(typed_flow(text))


def typed_flow(text: str) -> Flow:
    model = read(text)
    ranged = [(name, *span) for name, span in model.parameters.items() if span[0] != span[1]]
    if len(ranged) > 1:
        both = " and ".join(symbol(name) for name, *_ in ranged[:2])
        raise SettingsError(f"{both} both have a range. Give a single number for all but one.")
    low, high = np.array([model.starts.get(name, (-1, 1)) for name in model.drifts]).T
    flow = _Typed(
        "Your equations",
        "Differential equations of your own.",
        r"\begin{aligned}" + r" \\ ".join(model.lines) + r"\end{aligned}",
        _evaluator(model, model.drifts),
        lambda rng, *_: low + (high - low) * rng.random(len(low)),
        tuple(map(symbol, model.drifts)),
        {
            name: Setting(name, symbol(name), float, sum(span) / 2, "", low=-1e12, high=1e12)
            for name, span in model.parameters.items()
        },
        duration=30.0,
        dt=0.25,
        discard=0.0,
        glance=30,
        family=ranged[0] if ranged else None,
        model=model,
    )
    if taken := [own for own in model.parameters if own in replace(flow, parameters={}).settings]:
        raise SettingsError(f"{taken[0]} is a setting, and is given beside the equations.")
    return flow


def _evaluator(model: Model, trees: dict[str, Tree]) -> Callable[..., Any]:
    """From the time, the variables and the parameters to a tree's value for each variable."""
    arguments = ("t", *model.drifts, *model.parameters)
    helpers = {name: formula.evaluator(tree) for name, tree in model.helpers.items()}
    parts = [formula.evaluator(trees.get(name, 0.0)) for name in model.drifts]

    def evaluate(*given: Any) -> list[Any]:
        values = dict(zip(arguments, given, strict=True))
        for name, helper in helpers.items():
            values[name] = helper(values)
        return [part(values) for part in parts]

    return evaluate


@dataclass(frozen=True, kw_only=True)
class _Typed(Flow):
    model: Model

    @property
    def settings(self) -> dict[str, Setting]:
        usual = super().settings
        return usual | {name: replace(usual[name], default=own) for name, own in _DEFAULTS.items()}

    def _orbits(
        self, starts: Sequence[Start], times: Floats, seed: int, progress: Progress
    ) -> Iterator[Floats]:
        batch = _Batch(self, starts, float(times[-1]), progress)
        with np.errstate(all="ignore"):
            states = batch.kicked(times, seed) if self.model.kicks else batch.smooth(times)
        return iter(states.reshape(len(times), len(starts), -1).swapaxes(0, 1))


class _Batch:
    """Many orbits as one long state, in which each orbit's variables lie together."""

    def __init__(self, flow: _Typed, starts: Sequence[Start], end: float, progress: Progress):
        self._flow, self._end, self._progress = flow, end, progress
        self._credit, self._reached = _GRACE, 0.0
        self._groups, parameters, first = zip(*starts, strict=True)
        self._parameters, self._first = np.array(parameters).T.copy(), np.ravel(first)
        self._bound = _ESCAPED * np.abs(np.r_[1, self._first, self._parameters.ravel()]).max()
        trees = (*flow.model.drifts.values(), *flow.model.kicks.values())
        operations = sum(map(formula.size, (*trees, *flow.model.helpers.values())))
        self._cost = (40 + operations) * (1 + len(starts) / 200)

    def smooth(self, times: Floats) -> Floats:
        band = len(self._flow.channels) - 1  # so that a stiff step is cheap however many orbits
        scale = min(1.0, np.abs(self._first).max() or 1.0)
        options = {"rtol": 1e-7, "atol": 1e-10 * scale, "lband": band, "uband": band}
        return self._solve(self._first, 0, times[-1], method="LSODA", t_eval=times, **options)

    def kicked(self, times: Floats, seed: int) -> Floats:
        """Itô's noise, by Strang's splitting: half a step's kick, the flow, and the other half."""
        rng, factors = (
            np.random.default_rng(seed),
            _evaluator(self._flow.model, self._flow.model.kicks),
        )

        def kick(time: float, state: Floats, span: float) -> Floats:
            sizes = self._evaluate(factors, time, state)
            return np.asarray(state + sizes * np.sqrt(span / 2) * rng.standard_normal(len(state)))

        step, state, states = times[-1] / _FEWEST_KICKS, self._first, []
        for before, after in zip(np.r_[0, times], times, strict=False):
            count = int(np.ceil((after - before) / step - 1e-6))
            for index in range(count):
                span = (after - before) / count
                start, end = before + index * span, before + (index + 1) * span
                options = {"first_step": end - start, "rtol": 1e-4, "atol": 1e-7}
                state = self._solve(kick(start, state, span), start, end, **options)[-1]
                state = kick(end, state, span)
            states.append(state)
        return np.array(states)

    def _solve(self, state: Floats, start: float, end: float, **options: Any) -> Floats:
        from scipy.integrate import solve_ivp

        def rates(time: float, own: Floats) -> Floats:
            # The steps that are tried between kicks may overshoot wildly, and are then rejected.
            return self._evaluate(self._flow.field, time, own, not self._flow.model.kicks)

        found = solve_ivp(rates, (start, end), state, **options)
        if not found.success:
            raise SettingsError(
                f"The solver cannot follow these equations after {self._reached:.3g} s. An orbit "
                "blows up, or meets a division by zero or the root of a negative number."
            )
        return np.asarray(found.y.T)

    def _evaluate(
        self, field: Callable[..., Any], time: float, state: Floats, check: bool = True
    ) -> Floats:
        states = state.reshape(len(self._groups), -1)
        found = np.empty_like(states)
        for index, own in enumerate(field(np.float64(time), *states.T, *self._parameters)):
            found[:, index] = own
        if check and not (np.abs(state).max() < self._bound and np.isfinite(found.sum())):
            raise self._fault(time, states, found)
        # Work is earned by progress, so a run is refused soon after it slows, whenever that is.
        earned, self._reached = _WORK * max(time - self._reached, 0), max(time, self._reached)
        self._credit = min(self._credit + earned / self._end, _GRACE) - self._cost
        if self._credit < 0:
            raise ResourceError(
                f"The simulation would take too long: it had reached {time:.3g} s of "
                f"{self._end:.3g}. The equations are stiff, jump, or are too fast for this "
                "duration. Shorten it, lower the trials, or smooth any jump with tanh."
            )
        self._progress("Integrating", int(100 * min(time / self._end, 1)), 100)
        return found.ravel()

    def _fault(self, time: float, states: Floats, rates: Floats) -> SettingsError:
        escaped = ~(np.abs(states) < self._bound)
        orbit, variable = np.argwhere(escaped if escaped.any() else ~(np.abs(rates) < 1e300))[0]
        names, head = self._flow.channels, f"{self._groups[orbit]}: "
        if escaped.any():
            return SettingsError(
                f"{head}The orbit blows up: {names[variable]} passes ±{self._bound:.0e} after "
                f"{time:.3g} s. Check the signs, or change the parameters, the start or the "
                "duration."
            )
        place = ", ".join(f"{n} = {own:.3g}" for n, own in zip(names, states[orbit], strict=True))
        return SettingsError(
            f"{head}The rate of {names[variable]} is infinite or has no value at {place}. Look for "
            "a division by zero, or a root or logarithm of a negative number. A line such as "
            f"{names[0]}(0) = 1 .. 2 sets the starts."
        )
