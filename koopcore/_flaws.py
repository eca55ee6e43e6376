"""What may lead a result without being dynamics: hum, a clock, a stuck or loud channel."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from koopcore._errors import Choice, Notice
from koopcore._system import System
from koopcore.typing import Floats, Ints

_MAINS = (50.0, 60.0)
_LEAST_FLAT, _LEAST_CLIPPED = 25, 10  # steps
_LEAST_RISING = 20  # steps
_MOST_EXAMINED = 256  # channels


def hum(
    frequencies: Floats, decay_rates: Floats, weights: Floats, rate: float | None
) -> list[Notice]:
    """A sharp mode at the frequency of the mains, with a tenth of the weight."""
    for mains in _MAINS if rate else ():
        sharp = (np.abs(np.abs(frequencies) - mains) < 0.5) & (np.abs(decay_rates) < 3)
        if (share := float(weights[sharp].sum())) > 0.1 and mains < (rate or 0) / 2:
            text = f"A leading mode lies at {mains:g} Hz, and may be mains hum."
            remedy = Choice(f"Filter out {mains:g} Hz", {"notch": mains})
            return [
                Notice(text, "hum", numbers={"frequency": mains, "share": share}, remedy=remedy)
            ]
    return []


def loud_channel(values: Floats, channels: tuple[str, ...]) -> list[Notice]:
    power = np.einsum("ct,ct->c", values, values)
    loudest, others = int(power.argmax()), np.count_nonzero(power) - 1
    if not others or (share := float(power[loudest] / power.sum())) < (
        0.95 if others > 2 else 0.99
    ):
        return []
    text = f"Channel {channels[loudest]} holds nearly all the variance, and so leads the result."
    remedy = Choice("Standardise the channels", {"standardise": True})
    return [
        Notice(text, "loud-channel", numbers={"channel": loudest, "share": share}, remedy=remedy)
    ]


def rising(system: System) -> list[int]:
    """The channels that only rise in every trial, as times and counters do.

    A steady drift through zero with nothing beside it is no clock of anything, and is a signal.
    Trials of one length are judged by their mean, where a bend that they share stands out of noise.
    """
    longest = max(trials := system.trials, key=len)
    some = longest[:: max(1, len(longest) // 24)]
    suspects = np.flatnonzero((some[1:] >= some[:-1]).all(axis=0) & (some[-1] > some[0]))
    judged = trials if all(len(trial) == len(longest) for trial in trials) else [longest]
    found = [
        channel
        for channel in suspects.tolist()
        if all(np.all(trial[1:, channel] >= trial[:-1, channel]) for trial in trials)
        and only_rises(np.mean([trial[:, channel] for trial in judged], axis=0, dtype=float))
    ]
    if len(found) == longest.shape[1] and (longest[0] < 0).all():
        steps = np.diff(longest, axis=0)
        return [] if (steps.std(axis=0) < 0.3 * steps.mean(axis=0)).all() else found
    return found


def only_rises(values: NDArray[Any]) -> bool:
    """Whether it rises evenly or by chance. Growth and relaxation bend smoothly instead."""
    steps = np.diff(values[:100_000].astype(np.float64))
    if len(steps) < _LEAST_RISING or not np.all(steps >= 0) or np.mean(steps > 0) < 0.5:
        return False
    if np.ptp(steps) <= 1e-6 * steps.max():
        return True
    # Rounding roughens a curve where it flattens, so each step counts by its size.
    logs = np.log(steps[steps > 0])
    weights = np.minimum(steps[steps > 0] / np.mean(steps), 1.0) ** 2
    spread = weights @ (logs - np.average(logs, weights=weights)) ** 2
    return bool(np.minimum(weights[2:], weights[:-2]) @ np.diff(logs, 2) ** 2 > 0.5 * spread)


def stuck(system: System) -> list[Notice]:
    """The first flat and the first clipped stretch."""
    found: dict[str, Notice] = {}
    for kind, channel, starts, stops in _stuck(system):
        trial = int(np.searchsorted(ends := np.cumsum(system.lengths), starts[0], side="right"))
        step = int(starts[0] - ends[trial] + system.lengths[trial])
        place = f"{step / system.rate:.4g} s" if system.rate else f"step {step + 1:,}"
        place += f" of trial {trial + 1}" * (len(ends) > 1)
        steps = int(np.sum(stops - starts))
        text = (
            f"Channel {system.channels[channel]} is {kind} for {steps:,} steps, first at {place}."
        )
        numbers = {"channel": channel, "trial": trial, "step": step, "steps": steps}
        remedy = Choice("Leave out those stretches", {"stuck": "drop"})
        found.setdefault(kind, Notice(text, kind, numbers=numbers, remedy=remedy))
    return list(found.values())


def unstuck(system: System) -> System:
    """A trial for each stretch in which no channel is flat or clipped."""
    bad = np.zeros(len(system.samples), bool)
    for _, _, starts, stops in _stuck(system):
        for start, stop in zip(starts, stops, strict=True):
            bad[start:stop] = True
    trials = enumerate(np.split(~bad, np.cumsum(system.lengths[:-1], dtype=np.intp)))
    pieces = [
        (n, a, b) for n, good in trials for a, b in zip(*_runs(good), strict=True) if b > a + 1
    ]
    return system.cut(pieces) if bad.any() and pieces else system


def _stuck(system: System) -> Iterator[tuple[str, int, Ints, Ints]]:
    """Counts, switches and rectified units rest at a value by nature, so they are passed over."""
    samples = system.samples[:, :_MOST_EXAMINED]
    same = samples[1:] == samples[:-1]
    for channel in np.flatnonzero(same.sum(axis=0) >= _LEAST_CLIPPED // 2).tolist():
        values, (starts, stops) = samples[:, channel], _runs(same[:, channel])
        levels, stops = values[starts], stops + 1
        low, high = values.min(), values.max()
        lengths, rectified = stops - starts, (levels == 0) & (0 in (low, high))
        extreme = ((levels == low) | (levels == high)) & ~rectified
        flat = (lengths >= _LEAST_FLAT) & ~rectified & ~extreme
        elsewhere = np.sum(lengths[~flat & ~extreme] - 1)
        if (
            elsewhere > 0.2 * (len(values) - lengths[flat | extreme].sum())
            or len(np.unique(values)) < 20
        ):
            continue
        # A signal that has settled nears its level by ever smaller steps, and a stuck one leaps.
        leaps = np.abs(values[np.maximum(starts - 2, 0)] - levels) > 1e-4 * (high - low)
        leaps |= np.abs(values[np.minimum(stops + 1, len(values) - 1)] - levels) > 1e-4 * (
            high - low
        )
        if (own := flat & leaps).any():
            yield "flat", channel, starts[own], stops[own]
        own = extreme & leaps & (lengths >= 3)
        if lengths[own].sum() >= max(
            _LEAST_CLIPPED, 0.002 * len(values), 3 * lengths[~flat & ~extreme].max(initial=0)
        ):
            yield "clipped", channel, starts[extreme], stops[extreme]


def _runs(mask: NDArray[np.bool_]) -> tuple[Ints, Ints]:
    edges = np.flatnonzero(np.diff(mask, prepend=False, append=False))
    return edges[::2], edges[1::2]
