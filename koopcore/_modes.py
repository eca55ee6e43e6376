"""The modes that are really there: confirmed, and with intervals."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import fft, special

from koopcore._errors import KoopscopeError, Notice, SettingsError
from koopcore._flaws import hum
from koopcore._identify import SUBSPACE_PROSE, identify
from koopcore._job import Job
from koopcore._judge import signed, unit_shapes
from koopcore._numerics._subspace import Fit, Model
from koopcore._plan import plan
from koopcore._prepare import Signal, bent, welch
from koopcore._result import Result, Table
from koopcore._runtime._cache import NO_CACHE
from koopcore._runtime._resources import one_blas_thread, require_memory
from koopcore._system import System, as_system
from koopcore._works import WORKS
from koopcore.typing import Complexes, Floats, Ints

STEADY = "steady, as far as this record can tell"
_BLOCKS = 10
_ROUND_OFF = 1e-9  # in the logarithm of an eigenvalue


@dataclass(frozen=True, eq=False)
class Modes(Result):
    """The result of `modes`: one entry for each conjugate pair, the strongest first.

    Attributes:
        frequencies: In Hz, or cycles a sample if the rate is unknown. Signed for a complex signal.
        decay_rates: Per second, or per sample. Negative for a growing mode.
        frequency_intervals: (modes, 2), at 95%.
        decay_intervals: (modes, 2), at 95%.
        shares: Of the signal's variance, as far as the samples up to each moment show the mode.
        shapes: (channels, modes), complex. A column has unit norm, and its largest entry is real.
        system: The system, less any padding.
        rate: The sampling rate after preparation, if known.
        settings: The preparation, and the horizon that was chosen.
        warnings: What was mended, and what leads the result.
    """

    frequencies: Floats
    decay_rates: Floats
    frequency_intervals: Floats
    decay_intervals: Floats
    shares: Floats
    shapes: Complexes = field(repr=False)
    system: System = field(repr=False)
    rate: float | None
    settings: dict[str, Any] = field(repr=False)
    warnings: tuple[Notice, ...]
    _signal: Signal = field(repr=False)
    _model: Model = field(repr=False)
    _columns: Ints = field(repr=False)
    """Each mode's place in the model."""

    @property
    def steady(self) -> NDArray[np.bool_]:
        """Whether the record cannot tell each mode's decay from none."""
        return np.asarray((self.decay_intervals[:, 0] <= 0) & (self.decay_intervals[:, 1] >= 0))

    @property
    def title(self) -> str:
        return f"Modes of {self.system.name}"

    @property
    def sentence(self) -> str:
        name, count = self.system.name, len(self.frequencies)
        if not count:
            return f"No mode of {name} can be confirmed."
        which = (
            "one confirmed mode, which" if count == 1 else f"{count} confirmed modes. The strongest"
        )
        return f"{name} has {which} {self.described(0)}."

    def described(self, index: int) -> str:
        unit, time = ("Hz", "s") if self.rate else ("cycles a sample", "samples")
        frequency, ends = self.frequencies[index], self.frequency_intervals[index]
        motion = (
            f"oscillates at {_within(frequency, ends, unit)}" if frequency else "does not oscillate"
        )
        if self.steady[index]:
            return f"{motion} and is {STEADY}"
        decay, ends = self.decay_rates[index], np.sort(1 / np.abs(self.decay_intervals[index]))
        change = "fades" if decay > 0 else "grows"
        return f"{motion} and {change} over {_within(1 / abs(decay), ends, time)}"

    @property
    def table(self) -> Table:
        return {
            "frequency": self.frequencies,
            "frequency_low": self.frequency_intervals[:, 0],
            "frequency_high": self.frequency_intervals[:, 1],
            "decay_rate": self.decay_rates,
            "decay_low": self.decay_intervals[:, 0],
            "decay_high": self.decay_intervals[:, 1],
            "share": self.shares,
            "steady": self.steady,
        }

    @property
    def prose(self) -> str:
        cited = SUBSPACE_PROSE.format_map({key: work.citation for key, work in WORKS.items()})
        return (
            f"{cited} A mode was reported if it stayed in place at other orders and horizons. Its "
            f"95% intervals are from a jackknife over {_BLOCKS} blocks of the record."
        )

    @property
    def stabilisation(self) -> dict[int, Complexes]:
        """The eigenvalues of one step at each order. A real mode stays put as the order grows."""
        fit = self._model.fit
        return {order: fit.eigenvalues(order) for order in range(1, fit.variates[0].shape[1] + 1)}

    def power_spectra(self) -> tuple[Floats, Floats, Floats]:
        """Frequencies, the measured share of the power at each, and the share by these modes.

        All that the modes do not carry is taken to be white.
        """
        signal, model, columns = self._signal, self._model, self._with_conjugates(None)
        size = int(np.clip(min(max(signal.lengths), sum(signal.lengths) // 8), 8, 4096)) // 2 * 2
        before = signal.values[:, model.fit.times - 1] @ model.amplitudes[:, columns]
        weights = (model.shapes[:, columns] * before).sum(axis=0) / len(model.amplitudes)
        poles = model.eigenvalues[columns] / np.maximum(np.abs(model.eigenvalues[columns]), 1)
        lags = (poles ** np.arange(size - 1)[:, None] @ weights).real
        lags = np.r_[np.vdot(signal.values, signal.values) / sum(signal.lengths) / 2, lags]
        taper = np.hanning(size + 1)[:-1]  # as blurred as the measured one
        power = np.maximum(fft.rfft(lags * np.correlate(taper, taper, "full")[size - 1 :]).real, 0)
        power[1:-1] *= 2
        frequencies = np.asarray(fft.rfftfreq(size) * (self.rate or 1.0))
        return frequencies, welch(signal, size), power / power.sum()

    def reconstruct(self, modes: Sequence[int] | None = None) -> NDArray[Any]:
        """(time, channels): the signal that these modes carry, in the data's units.

        Trials lie end to end. With all the modes, which is the default, their mean level is added.
        """
        columns, fit = self._with_conjugates(modes), self._model.fit
        times, lengths = np.arange(sum(self._signal.lengths)), self._signal.lengths
        early = np.concatenate([np.arange(length) for length in lengths]) < fit.horizon - 1
        amplitudes = np.empty((len(times), len(self._model.eigenvalues)), np.complex128)
        for chunk in np.array_split(times[~early], len(times) // 2**15 + 1):
            amplitudes[chunk] = self._from_past(chunk + 1) / self._model.eigenvalues
        amplitudes[early] = self._from_future(times[early])
        values = self._on_channels(amplitudes[:, columns], columns)
        whole = len(columns) == len(self._with_conjugates(None))
        return self.system.as_given(values + np.repeat(self._levels, lengths, axis=0) * whole)

    def forecast(self, steps: int) -> NDArray[Any]:
        """(steps, channels): how the modes carry the last trial on, with any inputs at rest."""
        if not isinstance(steps, Integral) or steps < 1:
            raise SettingsError(f"steps is {steps!r}. Give a whole number of at least 1.")
        require_memory(32 * steps * (len(self.shapes) + 30), "The forecast", "Ask for fewer steps.")
        columns = self._with_conjugates(None)
        last = self._from_past(np.array([sum(self._signal.lengths)]))[:, columns]
        with np.errstate(over="ignore", invalid="ignore"):
            amplitudes = last * self._model.eigenvalues[columns] ** np.arange(steps)[:, None]
            return self.system.as_given(self._on_channels(amplitudes, columns) + self._levels[-1])

    def held_out(self, share: float = 0.2) -> tuple[NDArray[Any], NDArray[Any], float]:
        """The end of the last trial, its forecast by modes found without it, and the error.

        The error is relative: the mean of the rest would give 1.
        """
        system, last = self.system, len(self.system.lengths) - 1
        kept = system.lengths[last] - max(1, round(share * system.lengths[last]))
        pieces = [(n, 0, kept if n == last else size) for n, size in enumerate(system.lengths)]
        settings = self.settings | {"horizon": None, "downsample": 1}
        end, level = system.trials[last][kept:], system.trials[last][:kept].mean(axis=0)
        end, level = system.as_given(end), system.as_given(level[None])
        forecast = modes(system.cut(pieces), **settings).forecast(len(end))
        return end, forecast, float(np.linalg.norm(end - forecast) / np.linalg.norm(end - level))

    def _with_conjugates(self, modes: Sequence[int] | None) -> Ints:
        count, values = len(self._columns), self._model.eigenvalues
        chosen = range(count) if modes is None else np.atleast_1d(modes).tolist()
        if not all(isinstance(index, int) and -count <= index < count for index in chosen):
            raise SettingsError(f"modes is {modes!r}. Give positions among the {count} modes.")
        own = values[self._columns[list(chosen)]]
        return np.flatnonzero(np.isin(values, [*own, *own.conj()]))

    @cached_property
    def _rest(self) -> Complexes:
        """Where each amplitude settles, from its mean. A transient's mean is not its rest."""
        fit, values = self._model.fit, self._model.eigenvalues
        drift = fit.future(fit.times + 1).mean(axis=0) - fit.means[1]
        moves = np.abs(1 - values) > _ROUND_OFF
        change = self._model.left @ (drift @ fit.of_future[:, : fit.order])
        return np.asarray(moves * change / np.where(moves, 1 - values, 1))

    @cached_property
    def _levels(self) -> Floats:
        """(trials, channels): what the modes move around, in the data's units."""
        signal, columns = self._signal, self._with_conjugates(None)
        level = signal.values[:, self._model.fit.times].mean(axis=1)
        level = level + (self._model.shapes[:, columns] @ self._rest[columns]).real
        offsets = np.array(
            [level - trial.mean(axis=1) if trial.size else level for trial in signal.trials]
        )
        means = np.array([trial.mean(axis=0, dtype=np.float64) for trial in self.system.trials])
        return np.asarray(means + signal.scale * signal.on_channels(offsets.T).real.T)

    def _from_past(self, times: Ints) -> Complexes:
        fit = self._model.fit
        states = (fit.past(times) - fit.means[0]) @ (fit.of_past * fit.correlations)[:, : fit.order]
        return np.asarray(states @ self._model.left.T - self._rest)

    def _from_future(self, times: Ints) -> Complexes:
        fit = self._model.fit
        states = (fit.future(times) - fit.means[1]) @ fit.of_future[:, : fit.order]
        return np.asarray(states @ self._model.left.T - self._rest)

    def _on_channels(self, amplitudes: Complexes, columns: Ints) -> Floats:
        shapes = self._signal.scale * self._signal.on_channels(self._model.shapes[:, columns])
        return np.asarray(amplitudes.real @ shapes.real.T - amplitudes.imag @ shapes.imag.T)


def modes(system: Any, **settings: Any) -> Modes:
    """The confirmed modes of one system, with 95% intervals. No setting is needed.

    Args:
        system: A `System`, or anything that `System` accepts as data. Its inputs are allowed for.
        **settings: Any step of preparation, and `horizon`.

    Raises:
        KoopscopeError: For bad data or settings, naming the cause and the remedy.
    """
    system = as_system(system)
    try:
        planned = plan([system], settings | {"method": "subspace"})
        if not isinstance(job := planned.jobs[0], Job):
            raise job
        with one_blas_thread():
            return _found(job, planned.notices)
    except KoopscopeError as error:
        raise error.about(system.name) from None


def _found(job: Job, notices: Sequence[Notice]) -> Modes:
    signal, rate = job.signal(NO_CACHE), job.rate or 1.0
    model, fits = identify(signal, job.settings)
    values, shapes = model.eigenvalues, signal.on_channels(model.shapes)
    logs, reach = np.log(values + 1e-300), _half_widths(model)
    logs.real[np.abs(logs.real) < _ROUND_OFF] = -0.0
    shares = model.predicted / np.maximum(np.abs(values), 1e-3) ** 2
    cycles = logs.imag / (2 * np.pi)
    # Noise scatters n equal eigenvalues √n times as far as one, and so off the real axis.
    crowd = (np.abs(logs.real[:, None] - logs) <= 2 * np.abs(logs.imag)[:, None]).sum(axis=1)
    turns = np.abs(logs.imag) > np.abs(reach) * np.sqrt(crowd)
    clear = (reach.real < 0.7) & (turns | (values.imag == 0))
    clear &= _stay(model, fits, reach) & ~(
        (shares < 0.02) & bent(np.abs(cycles), signal, job.settings)
    )
    if job.system.iq:
        shapes, sides = signed(shapes)
        shares, listed = shares * sides, (sides > 0.1) | (values.imag == 0)
    else:
        shares, listed = shares * (1 + (values.imag != 0)), values.imag >= 0
    columns = np.flatnonzero(clear & listed)
    columns = columns[np.argsort(-shares[columns], kind="stable")]
    frequencies, decay_rates, shares = (
        cycles[columns] * rate,
        -logs.real[columns] * rate,
        shares[columns],
    )
    ends, shares = np.array([-rate, rate]), shares / max(shares.sum(), 1.0)
    own = [*signal.notes, *hum(frequencies, decay_rates, shares, job.rate)]
    return Modes(
        frequencies=frequencies,
        decay_rates=decay_rates,
        frequency_intervals=frequencies[:, None] + ends * reach.imag[columns, None] / (2 * np.pi),
        decay_intervals=decay_rates[:, None] + ends * reach.real[columns, None],
        shares=shares,
        shapes=unit_shapes(shapes[:, columns]),
        system=job.system,
        rate=job.rate,
        settings={n: v for n, v in job.settings.items() if n not in ("method", "distance", "p")}
        | {"horizon": model.fit.horizon},
        warnings=(*notices, *(notice.about(job.system.name) for notice in own)),
        _signal=signal,
        _model=model,
        _columns=columns,
    )


def _half_widths(model: Model) -> Complexes:
    """Of the intervals for the real and imaginary part of each eigenvalue's logarithm.

    To first order an eigenvalue is a ratio of two sums, so leaving out a block takes no new fit.
    The blocks hold equal parts of the mode's energy, since a ring-down is over early.
    """
    widths = np.zeros(len(model.eigenvalues), np.complex128)
    for mode, instrument in enumerate(model.instruments.T):
        energy = np.abs(instrument) ** 2
        energy = np.cumsum(energy + 0.1 * energy.mean())
        blocks = np.minimum((_BLOCKS * (energy - energy[0]) / energy[-1]).astype(int), _BLOCKS - 1)
        starts = np.unique(blocks, return_index=True)[1]
        then, now = (
            np.add.reduceat(own[:, mode] * instrument, starts)
            for own in (model.following, model.amplitudes)
        )
        with np.errstate(all="ignore"):
            shifts = np.log((1 - then / then.sum()) / (1 - now / now.sum()))
        scale = special.stdtrit(len(starts) - 1, 0.975) * np.sqrt(len(starts) - 1)
        parts = np.nan_to_num(scale * np.array([shifts.real.std(), shifts.imag.std()]), nan=9.0)
        widths[mode] = complex(*np.maximum(parts, _ROUND_OFF))
    return np.where(model.eigenvalues.imag == 0, widths.real, widths)


def _stay(model: Model, fits: Sequence[Fit], reach: Complexes) -> NDArray[np.bool_]:
    """Whether each eigenvalue is found again in most fits of a higher order or another horizon."""
    fit, values = model.fit, model.eigenvalues
    near = [own for own in fits if own is not fit and 1 / 2 <= own.horizon / fit.horizon <= 4]
    others = [fit.eigenvalues(fit.order + more) for more in (2, 4)]
    others += [own.eigenvalues(fit.order) for own in near if own.variates[0].shape[1] >= fit.order]
    slack = 1.5 * np.abs(reach * values) + 0.3 * np.abs(1 - np.abs(values)) + 1e-6
    found = [np.abs(values[:, None] - own).min(axis=1, initial=9.0) <= slack for own in others]
    return np.asarray(np.mean(found, axis=0) > 0.6 - 1e-9)


def _within(value: float, ends: Floats, unit: str) -> str:
    """With as many digits as the interval supports."""
    digits = int(np.clip(np.ceil(np.log10(abs(value) / (np.ptp(ends) or 1e-300))) + 1, 2, 5))
    low, middle, high = (f"{float(f'{own:.{digits}g}'):g}" for own in (ends[0], value, ends[1]))
    return f"{middle} {unit}" + f" ({low} to {high})" * (low != high)
