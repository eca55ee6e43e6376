"""Reads the time series of a Neurodata Without Borders file from its tree of arrays."""

import re
from posixpath import basename, dirname
from typing import Any

import numpy as np

from koopcore._errors import KoopscopeError, ReadError, listed
from koopcore._system import System, unique_names
from koopcore.io._arrays._axes import Clues, find_axes
from koopcore.io._arrays._choose import requested
from koopcore.io._arrays._rates import marked, stamped
from koopcore.io._arrays._tree import Tree
from koopcore.io._limits import check_array
from koopcore.io._reading import Reading, Source, adopted, sample_type
from koopcore.io._spikes import counted
from koopcore.typing import Settings

_RECORDED = ("acquisition/", "processing/", "analysis/", "scratch/")
_NOT_SIGNALS = ("Stimulus", "Optogenetic", "Event", "Interval", "Annotation", "Index", "Image")
_ELECTRODES = "general/extracellular_ephys/electrodes"


def read_nwb(tree: Tree, source: Source, corrections: Settings, reading: Reading) -> None:
    clocks = (path for path in tree.arrays if basename(path) in ("starting_time", "timestamps"))
    every = [path for path in dict.fromkeys(map(dirname, clocks)) if f"{path}/data" in tree.arrays]
    marks = [path for path in every if _is_events(tree, path, alone=len(every) == 1)]
    spikes = ["units"] * ("units/spike_times_index" in tree.arrays)
    reading.variables = [path for path in every if _is_series(tree, path)] + spikes
    if corrections["variable"] != "auto":
        chosen = requested(corrections["variable"], reading.variables, reading)
    else:
        chosen = [
            p for p in reading.variables if _is_recorded(tree, p) and p not in marks
        ] or spikes
    reading.warnings += tree.losses()
    if not chosen:
        others = f" Set variable to one of {listed(reading.variables)}." * bool(reading.variables)
        raise ReadError(
            "It has no recorded time series. Images are not read."
            f"{others} {' '.join(reading.warnings)}".strip()
        )
    sets: dict[Any, list[str]] = {}
    for path in chosen:
        sweep = corrections["first_axis"] != "systems" and _sweep(tree, path)
        sets.setdefault(sweep or path, []).append(path)
    subject = _value(tree, "general/subject/subject_id")
    titles = unique_names([basename(paths[0]) for paths in sets.values()])
    for title, paths in zip(titles, sets.values(), strict=True):
        name = f"{source.stem} {title}" if len(sets) > 1 else source.stem
        try:
            make = _spikes if paths == spikes else _system
            system = make(tree, paths, name, corrections, reading).replace(subject=subject)
            if len(paths) == 1 and len(system.lengths) == 1 and system.rate:
                start = _times(tree, paths[0])[0] if paths != spikes else 0.0
                events = _events(tree, [path for path in marks if path not in chosen])
                system = system.replace(events=[(t - start, label) for t, label in events])
            reading.systems.append(system)
        except KoopscopeError as error:
            if len(sets) == 1 or error.choices:
                raise
            reading.warnings.append(f"Left out {listed(paths)}: {error}")
    if not reading.systems:
        raise ReadError(reading.warnings[-1].removeprefix("Left out "))
    if len(sets) > 1 and corrections["variable"] == "auto":
        reading.warnings.append(
            f"Each of {listed(titles, 6)} was taken as a system. Set variable to choose among them."
        )
    if left := [path for path in (*every, *spikes) if path not in (*chosen, *marks)]:
        reading.notes.append(f"Left out: {listed(left, 8)}.")
    if marks := [path for path in marks if path not in chosen]:
        reading.notes.append(f"Read as events, and not as signals: {listed(marks, 8)}.")


def _times(tree: Tree, path: str) -> Any:
    """Its time stamps or, if it has a rate, its start alone."""
    clock = tree.arrays.get(f"{path}/timestamps") or tree.arrays[f"{path}/starting_time"]
    return np.nan_to_num(clock.read().ravel().astype(np.float64))


def _is_events(tree: Tree, path: str, alone: bool) -> bool:
    """By its type or its container's, or else by times too uneven for samples."""
    if f"{path}/timestamps" not in tree.arrays:
        return False
    types = " ".join(str(_value(tree, f"{own}/neurodata_type")) for own in (path, dirname(path)))
    if re.search("Events|Annotation|IntervalSeries|BehavioralEpochs", types):
        return True
    if alone or len(tree.arrays[f"{path}/data"].shape) > 1:
        return False
    steps = np.diff(_times(tree, path))
    if len(steps) < 20 or re.search(r"(?i)event|trigger|marker|ttl", basename(path)):
        return len(np.unique(tree.arrays[f"{path}/data"].items())) <= 64
    return bool(np.median(np.abs(steps / (np.median(steps) or 1) - 1)) > 0.2)


def _events(tree: Tree, marks: list[str]) -> list[tuple[float, str]]:
    """A series' events by its name and any text or code, and the starts of trials and epochs."""
    events: list[tuple[float, str]] = []
    for path in marks:
        times, data = _times(tree, path).tolist(), tree.arrays[f"{path}/data"]
        values = data.items() if data.size == len(times) else []
        name, codes = basename(path), 1 < len(set(values)) <= 64
        labels = [v if isinstance(v, str) else f"{name} {v:g}" if codes else name for v in values]
        events += zip(times, labels or [name] * len(times), strict=True)
    for path, array in tree.arrays.items():
        if re.fullmatch("intervals/[^/]+/start_time", path):
            events += [(t, basename(dirname(path))) for t in array.items() if np.isfinite(t)]
    return events


def _spikes(
    tree: Tree, paths: list[str], name: str, corrections: Settings, reading: Reading
) -> System:
    times, ends = (tree.arrays[f"units/spike_times{n}"].read() for n in ("", "_index"))
    names = unique_names([f"unit {n}" for n in tree.arrays["units/id"].items()])
    trains = dict(zip(names, np.split(times, ends[:-1].astype(int)), strict=True))
    return counted([trains], 1.0, name, corrections, reading)


def _value(tree: Tree, path: str, default: Any = None) -> Any:
    array = tree.arrays.get(path)
    return array.items()[0] if array and array.size == 1 else default


def _is_series(tree: Tree, path: str) -> bool:
    data = tree.arrays[f"{path}/data"]
    return data.dtype.kind in "biuf" and len(data.shape) in (1, 2) and data.size > 1


def _is_recorded(tree: Tree, path: str) -> bool:
    kind = str(_value(tree, f"{path}/neurodata_type"))
    return path.startswith(_RECORDED) and not any(word in kind for word in _NOT_SIGNALS)


def _sweep(tree: Tree, path: str) -> tuple[Any, ...] | None:
    """What the sweeps of one patch-clamp recording share."""
    kind = _value(tree, f"{path}/neurodata_type")
    if "Clamp" not in str(kind) and f"{path}/sweep_number" not in tree.arrays:
        return None
    shared = [_value(tree, f"{path}/data/unit"), tree.links.get(f"{path}/electrode")]
    return dirname(path), kind, _rate(tree, path), tree.arrays[f"{path}/data"].shape[1:], *shared


def _rate(tree: Tree, path: str) -> float | None:
    rate = _value(tree, f"{path}/starting_time/rate")
    return float(f"{rate:.12g}") if isinstance(rate, int | float) and 0 < rate < np.inf else None


def _system(
    tree: Tree, paths: list[str], name: str, corrections: Settings, reading: Reading
) -> System:
    first, arrays = paths[0], [tree.arrays[f"{path}/data"] for path in paths]
    check_array([sum(array.size for array in arrays)], arrays[0].dtype.itemsize + 8)
    trials = [_samples(tree, path, corrections, reading) for path in paths]
    system = adopted(trials if len(trials) > 1 else trials[0], name, rate=_rate(tree, first))
    if len(channels := _channel_names(tree, first)) == len(system.channels):
        system = system.replace(channels=channels)
    unit = str(_value(tree, f"{first}/data/unit", ""))
    system = marked(system.replace(units=[unit] * len(system.channels)), corrections, reading)
    what = first if len(paths) == 1 else f"The sweeps {listed(paths)} are trials, and the first"
    reading.notes.append(
        f"{what} is {len(trials[0]):,} × {trials[0].shape[1]:,}, read as time × channels, in "
        f"{unit or 'no stated unit'}."
    )
    stimuli = [_value(tree, f"{path}/stimulus_description") for path in paths]
    if len(set(stimuli)) > 1:
        system = system.replace(conditions=stimuli)
        reading.warnings.append(
            f"The sweeps answer {len(set(stimuli)):,} kinds of stimulus, and were joined as "
            "trials. To compare them, set first_axis to systems."
        )
    if system.rate:
        reading.notes.append(f"The rate of {system.rate:g} Hz is stated with the series.")
        return system
    clocks = [tree.arrays.get(f"{path}/timestamps") for path in paths]
    times = [clock.read().ravel().astype(np.float64) for clock in clocks if clock]
    if [len(own) for own in times] != [len(trial) for trial in trials]:
        reading.warnings.append(f"{first} has no rate, and no time stamp for each sample.")
        return system
    return stamped(system, times, 1.0, f"the time stamps of {first}", corrections, reading)


def _samples(tree: Tree, path: str, corrections: Settings, reading: Reading) -> Any:
    """In the stated unit: data × conversion × channel_conversion + offset."""
    stored = tree.arrays[f"{path}/data"].read()
    stored = stored.reshape(len(stored), -1)
    stamps = tree.arrays.get(f"{path}/timestamps")
    lengths = {"t": stamps.size} if stamps else {}
    tall = "tc" if len(stored) >= stored.shape[1] else ""  # as the format prescribes
    if find_axes(stored, Clues("" if stamps else tall, lengths), corrections) == "ct":
        reading.notes.append(f"{path} is stored as channels × time, and was transposed.")
        stored = stored.T
    samples = np.ascontiguousarray(stored, sample_type(stored.dtype, stored.size))
    gain = np.float64(_value(tree, f"{path}/data/conversion", 1))
    if (each := tree.arrays.get(f"{path}/channel_conversion")) and each.size == samples.shape[1]:
        gain = gain * each.read()
    if not (np.isfinite(gain).all() and np.any(gain)):
        reading.warnings.append(f"{path} has no usable conversion, so its values are as stored.")
        return samples
    samples *= gain
    samples += np.nan_to_num(_value(tree, f"{path}/data/offset", 0))
    return samples


def _channel_names(tree: Tree, path: str) -> list[str]:
    """Each electrode's brain region and number, as in "CA1 3"."""
    wanted = (f"{path}/electrodes", f"{_ELECTRODES}/id", f"{_ELECTRODES}/location")
    if not all(own in tree.arrays for own in wanted):
        return []
    rows, numbers, places = (tree.arrays[own].items() for own in wanted)
    names = dict(
        enumerate(f"{place} {n}".strip() for place, n in zip(places, numbers, strict=False))
    )
    return [names[row].removeprefix("unknown ") for row in rows if row in names]
