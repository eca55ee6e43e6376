"""The time axis of a signal in a tree of arrays: its rate, its stamps and its padding."""

import math
import re
from collections.abc import Mapping, Sequence
from posixpath import basename
from typing import Any

import numpy as np
from numpy.typing import NDArray

from koopcore._errors import Choice, ReadError, listed
from koopcore._system import System
from koopcore.io._arrays._tree import Tree, plain_name
from koopcore.io._reading import Reading
from koopcore.io._rows import with_missing
from koopcore.io._time_units import SECONDS
from koopcore.io._timing import TAKEN_AS_TIME, Stamps, ask_if_time, on_even_steps, rises
from koopcore.typing import Floats, Settings

_TIME_NAME = re.compile(r"(t|time|times|timestamps?)(?:[\W_]+(\w+)\W*)?", re.IGNORECASE)


def timed(
    tree: Tree,
    found: Mapping[str, str],
    systems: list[System],
    corrections: Settings,
    reading: Reading,
) -> list[System]:
    """The systems with their rate. A stated one holds unless the time stamps contradict it."""
    rates = _stated_rates(tree, found, len(systems), corrections, reading)
    stamps, unit = stamps_of(tree, found["time"]) if "time" in found else ([], None)
    result = []
    for number, (system, rate) in enumerate(zip(systems, rates, strict=True)):
        system = marked(system.replace(rate=rate) if rate else system, corrections, reading)
        own = [stamps[number]] if len(stamps) == len(systems) else stamps
        own = own * len(system.trials) if len(own) == 1 else own
        if [len(times) for times in own] == [len(trial) for trial in system.trials]:
            system = stamped(system, own, unit, f"the array {found['time']}", corrections, reading)
        elif stamps:
            reading.warnings.append("The time array was ignored: its length fits no axis.")
        result.append(_without_time_column(system, corrections, reading))
    return result


def stamped(
    system: System,
    times: Sequence[Floats],
    unit: float | None,
    where: str,
    corrections: Settings,
    reading: Reading,
) -> System:
    """The system on even steps, with the rate that its time stamps bear out."""
    trials = system.trials
    found = on_even_steps(trials, Stamps(times, where, unit), system.rate, corrections, reading)
    system = system.replace(rate=found.rate)
    if len(trials) == len(found.trials) and all(map(np.may_share_memory, trials, found.trials)):
        return system
    conditions = system.conditions and [system.conditions[number] for number in found.origins]
    return system.with_trials(found.trials, conditions=conditions, starts=found.starts)


def marked(system: System, corrections: Settings, reading: Reading) -> System:
    """The system with NaN for any number that stands for a missing value."""
    samples = with_missing(system.samples, system.channels, corrections["missing_value"], reading)
    if samples is system.samples:
        return system
    return system.with_trials(np.split(samples, np.cumsum(system.lengths)[:-1]))


def without_padding(
    tree: Tree, found: Mapping[str, str], block: NDArray[Any], reading: Reading
) -> Any:
    """(trials, time, channels) or (time, channels), less the steps that only fill it out."""
    if "mask" in found:
        path, mask = found["mask"], tree.arrays[found["mask"]].read()
        real = mask == mask.max()
        if plain_name(path) == "mask" and not real[..., 0].any() and not real.all(axis=-1).any():
            real = ~real  # it marks the padding, as PyTorch's padding masks do
    elif "lengths" in found:
        path = found["lengths"]
        real = np.arange(block.shape[-2]) < tree.arrays[path].read().reshape(-1, 1)
    else:
        return block
    if real.all() or real.size != math.prod(block.shape[:-1]):
        return block
    real = real.reshape(block.shape[:-1])
    if np.any(np.sum(np.diff(real, prepend=False, append=False), axis=-1) > 2):
        reading.warnings.append(f"{path} was ignored: it marks steps within a trial, not padding.")
        return block
    reading.notes.append(f"{np.sum(~real):,} steps were left out as padding, by {path}.")
    if block.ndim == 2:
        return block[real]
    if not real.any(axis=1).all():
        raise ReadError(f"By {path}, a sequence is all padding. Save the batch without it.")
    return [trial[kept] for trial, kept in zip(block, real, strict=True)]


def _stated_rates(
    tree: Tree, found: Mapping[str, str], count: int, corrections: Settings, reading: Reading
) -> list[float | None]:
    for role in ("rate", "step"):
        if role not in found:
            continue
        path = found[role]
        values = [_number(item) for item in tree.arrays[path].items()]
        values = values[:1] if len(set(values)) == 1 else values
        if len(values) not in (1, count) or not all(1e-300 < value < 1e300 for value in values):
            reading.warnings.append(f"{path} was ignored: it gives no rate for each system.")
            continue
        if role == "step":
            unit = _unit(tree, path) or SECONDS.get(corrections["time_unit"])
            unit = unit or _step_unit(path, values[0], corrections)
            values = [float(f"{1 / (value * unit):.12g}") for value in values]
        shown = listed([f"{value:g}" for value in dict.fromkeys(values)])
        reading.notes.append(f"The rate of {shown} Hz comes from {basename(path)} in the file.")
        return [values[number % len(values)] for number in range(count)]
    return [None] * count


def _step_unit(path: str, step: float, corrections: Settings) -> float:
    """A step of up to 1 is in seconds, and a scanner's repetition time lies near one second."""
    if plain_name(path) in ("tr", "repetitiontime"):
        return 1.0 if step < 50 else 1e-3
    if step <= 1 or corrections["rate"]:
        return 1.0
    raise ReadError(
        f"The time step {path} is {step:g}, in no stated unit. Set time_unit, or the rate.",
        [Choice(f"{step:g} {unit}", {"time_unit": unit}) for unit in ("ms", "s")],
    )


def _number(item: Any) -> float:
    if isinstance(item, int | float):
        return float(item)
    match = re.fullmatch(r"\s*(\d+\.?\d*(?:e[+-]?\d+)?)\s*(?:(k?)hz)?\s*", str(item).lower())
    return float(match[1]) * (1000 if match[2] else 1) if match else math.nan


def stamps_of(tree: Tree, path: str) -> tuple[list[Floats], float | None]:
    parts = [part.read().ravel() for part in tree.arrays[path].parts]
    if parts[0].dtype.kind == "M":
        return [(part - part[0]) / np.timedelta64(1, "s") for part in parts], 1.0
    return [part.astype(np.float64) for part in parts], _unit(tree, path)


def _unit(tree: Tree, path: str) -> float | None:
    """From an attribute such as "days since 1970", or from a name such as time_ms."""
    own = tree.find(path, "unit")
    if own and own.startswith((f"{path}/", f"{path}_")):
        return SECONDS.get(str(tree.arrays[own].items()[0]).lower().partition(" ")[0])
    ending = re.split(r"[\W_]|^time(?!s$)", basename(path).lower())[1:]
    return SECONDS.get(ending[-1]) if ending else None


def _without_time_column(system: System, corrections: Settings, reading: Reading) -> System:
    """A matrix may hold its time as a channel: one so named, or an outer one that rises evenly."""
    wanted, names, first = corrections["time_column"], system.channels, system.trials[0][:10_000]
    if wanted == "none" or (wanted == "auto" and (len(names) < 2 or len(first) < 8)):
        return system
    if wanted != "auto" and wanted not in names:
        raise ReadError(f'It has no column "{wanted}". Choose from {listed(names, 12)}, or "none".')
    found = [i for i, name in enumerate(names) if name == wanted]
    found = found or [
        i
        for i, name in enumerate(names[:256])
        if _TIME_NAME.fullmatch(name) and rises(first[:, i], 9)
    ]
    if not found and not all(rises(first[:, index], 0.05) for index in (0, -1)):
        found = [index for index in (0, len(names) - 1) if rises(first[:, index], 0.05)]
        corrections = {**corrections, "rate": corrections["rate"] or system.rate}  # it is a guess
        reading.warnings += [TAKEN_AS_TIME.format(names[index]) for index in found]
    if not found:
        if not system.rate and len(system.trials) == 1 and len(names) <= 16:
            ask_if_time(names[0], first[:, 0], list(first.T[1:]))
        return system
    name = names[found[0]]
    times = [trial[:, found[0]].astype(np.float64) for trial in system.trials]
    system = system.pick([index for index in range(len(names)) if index != found[0]])
    unit = SECONDS.get((match[2] or "").lower()) if (match := _TIME_NAME.fullmatch(name)) else None
    return stamped(system, times, unit, f"column {name}", corrections, reading)
