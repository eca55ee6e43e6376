"""Counts the spike times of any file in bins, and finds their unit."""

from collections.abc import Mapping, Sequence

import numpy as np

from koopcore._errors import Choice, ReadError
from koopcore._flaws import only_rises
from koopcore._system import System
from koopcore.io._reading import Reading
from koopcore.io._time_units import SECONDS
from koopcore.typing import Floats, Settings

Trains = Mapping[str, Floats]
"""Each unit's spike times in one trial."""

_TICKS = (30_000.0, 20_000.0)  # a second, as acquisition systems most often count


def counted(
    trials: Sequence[Trains], unit: float, name: str, corrections: Settings, reading: Reading
) -> System:
    """`unit` is that of the times, in seconds. All trials span the same times."""
    width = corrections["bin_width"]
    names = list(dict.fromkeys(name for trial in trials for name in trial))
    times = np.concatenate([own for trial in trials for own in trial.values()]) * unit
    low, high = (np.floor(end(times) / width + 1e-9) * width for end in (np.min, np.max))
    # A clock that starts long before the first spike is not the recording's own.
    span = {"start": low if low < 0 or low > high - low else 0.0, "stop": high + 1.5 * width}
    parts = [
        System.from_spikes({n: trial.get(n, times[:0]) * unit for n in names}, width, **span)
        for trial in trials
    ]
    reading.notes.append(
        f"The {len(times):,} spikes of {len(names):,} unit{'s' * (len(names) > 1)} were counted in "
        f"bins of {width:g} s. For others, set bin_width."
    )
    counts, starts = [part.samples for part in parts], [span["start"]] * len(parts)
    return parts[0].with_trials(counts, name=name, starts=starts)


def unit_of_times(trains: Sequence[Floats], stated: float | None, corrections: Settings) -> float:
    """No neuron fires twice within a millisecond, so gaps under 1 that have no unit are seconds."""
    if corrections["spike_clock"]:
        return float(1 / corrections["spike_clock"])
    if unit := SECONDS.get(corrections["time_unit"], stated):
        return unit
    gaps = [np.median(np.diff(np.sort(own))) for own in trains if len(own) > 1]
    whole = all(np.all(own % 1 == 0) for own in trains)
    if min(gaps, default=0) < 1 and not whole:
        return 1.0
    last = max(np.max(own, initial=0) for own in trains) - min(
        np.min(o, initial=np.inf) for o in trains
    )
    readings: list[tuple[str, float, Settings]] = [
        ("Milliseconds", 1e-3, {"time_unit": "ms"}),
        ("Seconds", 1.0, {"time_unit": "s"}),
    ]
    ticks = [(f"Samples at {n:,.0f} Hz", 1 / n, {"spike_clock": n}) for n in _TICKS] * whole
    raise ReadError(
        "Its spike times have no unit. Set time_unit, or spike_clock if they count samples.",
        [
            Choice(f"{words} ({last * unit:,.4g} s in all)", keywords)
            for words, unit, keywords in (*readings, *ticks)
        ],
    )


def ask_if_spikes(what: str) -> ReadError:
    return ReadError(
        f"{what} only rise, by uneven steps, as the times of spikes do. If they are times, set "
        "layout to spikes. If they are a signal, set layout to wide.",
        [
            Choice("They are times of spikes or other events", {"layout": "spikes"}),
            Choice("They are a signal", {"layout": "wide"}),
        ],
    )


def look_like_times(trains: Sequence[Floats]) -> bool:
    """Whether all rise, the longest plainly by chance."""
    longest = max(trains, key=len)
    if not only_rises(longest) or any(np.any(own[1:] < own[:-1]) for own in trains):
        return False
    steps = np.diff(longest)
    return bool(np.median(np.abs(steps / np.median(steps) - 1)) > 0.02)


def from_arrays(
    arrays: Mapping[str, Floats], path: str, name: str, corrections: Settings, reading: Reading
) -> System | None:
    """The counts, if the arrays are each a unit's times. `path` is what the file calls them."""
    trains = {title: own[np.isfinite(own)] for title, own in arrays.items()}
    if corrections["layout"] != "spikes":
        if corrections["layout"] != "auto" or not look_like_times(list(trains.values())):
            return None
        if not any(word in path.lower() for word in ("spik", "spk", "unit", "neuron", "cluster")):
            raise ask_if_spikes("Its values")
    unit = unit_of_times(list(trains.values()), None, corrections)
    return counted([trains], unit, name, corrections, reading)
