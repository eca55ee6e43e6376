"""One dynamical system, as recorded trials and their labels."""

import copy
import hashlib
import math
import numbers
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from koopcore._errors import DataError
from koopcore._labels import label_text, one_spelling
from koopcore._order import Order

UNNAMED = "system"
_SHAPES = "Give (time, channels), (trials, time, channels), or a list of (time, channels)."


@dataclass(frozen=True, eq=False, init=False, repr=False)
class System:
    """Recordings of one system. The data are copied and cannot be changed afterwards.

    Missing values are accepted here, so that a recording can be loaded and looked at. They are
    reported when it is analysed.

    Args:
        data: (time,), (time, channels), (trials, time, channels), or a list of (time, channels)
            arrays that may differ in length. An array whose values plainly show another order is
            refused; a list of trials, or an array with named channels, is taken as it is.
        rate: Samples per second, if known.
        name: Shown in results and messages.
        group: The class or condition that the system belongs to. Case and stray spaces do not
            count, and NA, n/a or NaN means none.
        subject: Who or what was recorded.
        channels: A name for each channel.
        conditions: A label for each trial; `subtract_average` works within each label.
    """

    rate: float | None
    name: str
    group: str | None
    subject: str | None
    channels: tuple[str, ...]
    conditions: tuple[str, ...] | None
    _samples: NDArray[Any]  # all trials end to end: (time, channels)
    _lengths: tuple[int, ...]
    _hashed: list[str]  # filled when needed, and shared with relabelled copies

    def __init__(
        self,
        data: Any,
        rate: float | None = None,
        name: str = UNNAMED,
        group: object = None,
        subject: object = None,
        *,
        channels: Sequence[object] | None = None,
        conditions: Sequence[object] | None = None,
    ) -> None:
        self._hold(data, name, own=True, stated=channels is not None)
        self._label(rate, name, group, subject, channels, conditions)

    @property
    def trials(self) -> list[NDArray[Any]]:
        """Read-only (time, channels) arrays."""
        return np.split(self._samples, np.cumsum(self._lengths[:-1], dtype=np.intp))

    def replace(self, **labels: Any) -> "System":
        """The same data with another rate, name, group, subject, channels or conditions."""
        names = ("rate", "name", "group", "subject", "channels", "conditions")
        other = copy.copy(self)
        other._label(**{name: getattr(self, name) for name in names} | labels)
        return other

    def __repr__(self) -> str:
        shortest, longest = min(self._lengths), max(self._lengths)
        steps = str(longest) if shortest == longest else f"{shortest} to {longest}"
        return (
            f"System({self.name!r}, trials={len(self._lengths)}, steps={steps}, "
            f"channels={len(self.channels)}, rate={self.rate})"
        )

    @property
    def _digest(self) -> str:
        if not self._hashed:
            layout = (self._samples.dtype.str, self._samples.shape, self._lengths)
            digest = hashlib.sha256(repr(layout).encode())
            digest.update(np.ascontiguousarray(self._samples).data)
            self._hashed.append(digest.hexdigest())
        return self._hashed[0]

    def _hold(self, data: Any, name: str, own: bool, stated: bool) -> None:
        try:
            samples, lengths = _stack(data, own)
            named = any(isinstance(column, str) for column in getattr(data, "columns", ()))
            if not (stated or named or _is_trial_list(data)):
                _check_order(samples.reshape(len(lengths), lengths[0], -1))
        except DataError as error:
            raise error.about(name) from None
        samples = samples.view()
        samples.flags.writeable = False
        columns = getattr(data, "columns", range(1, samples.shape[1] + 1))
        vars(self).update(_samples=samples, _lengths=lengths, _hashed=[], channels=_texts(columns))

    def _label(
        self,
        rate: float | None,
        name: str,
        group: object = None,
        subject: object = None,
        channels: Sequence[object] | None = None,
        conditions: Sequence[object] | None = None,
    ) -> None:
        if isinstance(rate, np.ndarray) and rate.size == 1:
            rate = rate.item()
        is_number = isinstance(rate, numbers.Real) and not isinstance(rate, bool)
        if rate is not None and not (is_number and 0 < rate < math.inf):
            raise DataError(
                f"{name}: The sampling rate is {rate!r}. "
                "Give a positive number of samples per second, or none."
            )
        for what, labels, count in (
            ("channel", channels, self._samples.shape[1]),
            ("trial", conditions, len(self._lengths)),
        ):
            if labels is not None and len(labels) != count:
                raise DataError(
                    f"{name}: There are {len(labels)} labels for {count} {what}s. "
                    f"Give one for each {what}."
                )
        vars(self).update(
            rate=None if rate is None else float(rate),
            name=UNNAMED if name is None else str(name),
            group=label_text(group),
            subject=label_text(subject),
            channels=self.channels if channels is None else _texts(channels),
            conditions=None if conditions is None else _texts(conditions),
        )


def as_system(data: Any, name: str = UNNAMED, stated: bool = False) -> System:
    """`data` as a system for the length of one call, without copying a bare array.

    `stated` says that the order of its axes is known to be right.
    """
    if isinstance(data, System):
        return data.replace(name=name) if data.name == UNNAMED != name else data
    system = System.__new__(System)
    system._hold(data, name, own=False, stated=stated)
    system._label(None, name)
    return system


def unique_names(names: Sequence[str]) -> list[str]:
    """`names` with " (2)", " (3)" and so on added to repeats."""
    taken = set(names)
    counts: dict[str, int] = {}
    result = []
    for name in names:
        unique = name
        while name in counts and unique in taken:
            counts[name] += 1
            unique = f"{name} ({counts[name]})"
        counts.setdefault(name, 1)
        taken.add(unique)
        result.append(unique)
    return result


def spelled_alike(systems: Sequence[System]) -> list[System]:
    """The systems with one spelling of each group and subject."""
    groups = one_spelling(system.group for system in systems)
    subjects = one_spelling(system.subject for system in systems)
    return [
        s if (s.group, s.subject) == (group, subject) else s.replace(group=group, subject=subject)
        for s, group, subject in zip(systems, groups, subjects, strict=True)
    ]


def _texts(labels: Any) -> tuple[str, ...]:
    return tuple(map(str, labels))


def _stack(data: Any, own: bool) -> tuple[NDArray[Any], tuple[int, ...]]:
    """All trials end to end, and their lengths."""
    if _is_trial_list(data):
        trials = [_numbers(trial, own=False) for trial in data]
        trials = [trial[:, None] if trial.ndim == 1 else trial for trial in trials]
        for number, trial in enumerate(trials, 1):
            if trial.ndim != 2:
                raise DataError(f"Trial {number} has {trial.ndim} dimensions. {_SHAPES}")
            if trial.shape[1] != trials[0].shape[1]:
                raise DataError(
                    f"Trial {number} has {trial.shape[1]} channels but trial 1 has "
                    f"{trials[0].shape[1]}. Give each trial the same channels, as (time, channels)."
                )
        return np.concatenate(trials), tuple(len(trial) for trial in trials)
    array = _numbers(data, own)
    if not 1 <= array.ndim <= 3:
        raise DataError(f"The data have {array.ndim} dimensions. {_SHAPES}")
    if array.ndim == 3:
        return array.reshape(-1, array.shape[2]), (array.shape[1],) * array.shape[0]
    return array.reshape(len(array), -1), (len(array),)


def _check_order(array: NDArray[Any]) -> None:
    """Refuse (trials, time, channels) if time is plainly elsewhere."""
    trials, steps, channels = array.shape
    found = Order(array)
    if found.plainly(2, 1):
        where, remedy = "last", "data.T" if trials == 1 else "data.transpose(0, 2, 1)"
    elif (trials > steps and found.plainly(0, 1)) or (
        (trials > steps or steps == channels) and found.is_film()
    ):
        where = "first"
        remedy = (
            "data.reshape(len(data), -1), or data.transpose(1, 0, 2) if the second counts trials"
        )
    else:
        return
    shape, insist = (array.shape[1:], "[data]") if trials == 1 else (array.shape, "list(data)")
    raise DataError(
        f"Time seems to run along the {where} axis of this {shape} array, but the order is "
        f"({'trials, ' * (trials > 1)}time, channels). To transpose it, give {remedy}. If the "
        f"order is right, give it as a list of trials: {insist}."
    )


def _is_trial_list(data: Any) -> bool:
    """Rows of equal length are the time steps of one trial; any other nesting lists trials."""
    if isinstance(data, np.ndarray) and data.dtype == object and data.ndim == 1:
        data = list(data)
    if not isinstance(data, list | tuple) or not data:
        return False
    try:
        depth = np.ndim(data[0])
        return depth >= 2 or (depth == 1 and len({len(row) for row in data}) > 1)
    except (TypeError, ValueError):
        return False


def _numbers(data: Any, own: bool) -> NDArray[Any]:
    try:
        array = np.asarray(data)
        kind = array.dtype.kind
        if kind in "biufO":
            dtype = np.float32 if array.dtype == np.float32 else np.float64
            array = np.array(array, dtype=dtype, order="C", copy=own or None)
    except (TypeError, ValueError, RuntimeError) as error:
        raise DataError(f"The data are not an array of numbers ({error}). {_SHAPES}") from None
    if kind == "c":
        raise DataError("The data are complex. Give the real and imaginary parts as two channels.")
    if kind not in "biufO":
        raise DataError(f"The data are not numbers (type {array.dtype}). {_SHAPES}")
    if array.size == 0:
        raise DataError(f"The data are empty (shape {array.shape}). {_SHAPES}")
    if np.ma.is_masked(data):
        array = np.where(np.ma.getmaskarray(data), np.nan, array)
    return array
