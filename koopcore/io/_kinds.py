"""What each channel measures, and one unit for all channels of a kind."""

import re
import unicodedata
from collections import Counter

import numpy as np

from koopcore._errors import listed
from koopcore._system import System
from koopcore.io._reading import Reading

_PREFIXES = {"": 1.0, "k": 1e3, "c": 1e-2, "m": 1e-3, "u": 1e-6, "n": 1e-9, "p": 1e-12, "f": 1e-15}
_QUANTITIES = {"V": "voltage", "A": "current", "m": "length", "N": "force", "Pa": "pressure"}
_QUANTITIES |= {"T": "magnetic field", "S": "conductance"}
_SCALES = {
    prefix + unit: (quantity, scale)
    for unit, quantity in _QUANTITIES.items()
    for prefix, scale in _PREFIXES.items()
} | {
    "m/s2": ("acceleration", 1.0),
    "rad/s": ("rotation", 1.0),
    "deg/s": ("rotation", np.pi / 180),
    "rad": ("angle", 1.0),
    "deg": ("angle", np.pi / 180),
}
_SPELLINGS = {
    "μ|micro": "u",
    "milli": "m",
    "(?i:volts?)|(?<=^[um])v$": "V",
    "(?i:amp(ere)?s?)$": "A",
}
_SPELLINGS |= {
    "meters?|metres?": "m",
    r"\^|\s|^n/a$": "",
    "°(?![CF])|degrees?": "deg",
    "^dps$": "deg/s",
}
_NAMED = {
    "EEG": "eeg",
    "ECG": "e[ck]g",
    "EOG": "[hv]?eog",
    "EMG": "s?emg",
    "respiration": "resp|respiration",
    "temperature": "temp(?![ _-]?[lr0-9])|temperature",
    "acceleration": "acc(?=[ _.-]?[xyz]\\b)|accel|acceleration|accelerometer",
    "rotation": "gyr|gyro|gyroscope",
    "magnetic field": "magnetometer",
}
_NAME = re.compile(
    "|".join(rf"(?<![a-z])({words})[xyzlr]?(?![a-z])" for words in _NAMED.values()), re.I
)
_BRACKETED = re.compile(r".+[(\[]([^()\[\]]{1,12})[)\]]")
_OTHER_UNITS = ("g", "°C", "K", "%", "Hz", "bar", "mmHg", "rpm", "m/s", "W", "Nm", "Ω", "px")


def with_kinds(system: System, reading: Reading) -> System:
    """What a file does not state is taken from its channels' names, as in "EMG 1 (mV)"."""
    names, count = list(system.channels), len(system.channels)
    units = list(map(_plain, system.units)) if system.units else _units_in(names)
    kinds = [
        stated or _kind_in(name) or _SCALES.get(unit, (unit,))[0]
        for stated, name, unit in zip(system.kinds or [""] * count, names, units, strict=True)
    ]
    if not any(kinds):
        return system
    kinds = [kind or "other" for kind in kinds]
    usual: dict[str, Counter[str]] = {kind: Counter() for kind in kinds}
    for kind, unit in zip(kinds, units, strict=True):
        usual[kind][unit] += 1
    factors = np.ones(count, system.samples.dtype)
    for index, (kind, unit) in enumerate(zip(kinds, units, strict=True)):
        wanted = usual[kind].most_common(1)[0][0]
        old, new = _SCALES.get(unit), _SCALES.get(wanted)
        if unit != wanted and old and new and old[0] == new[0]:
            factors[index], units[index] = old[1] / new[1], wanted
            if not system.units:
                names[index] = re.sub(r"[^(\[]+(?=[)\]]$)", wanted, names[index])
        elif unit and wanted and unit != wanted:
            kinds[index] = f"{kind} in {unit}"
    about = {"units": units if any(units) else None, "kinds": kinds, "channels": names}
    if len(set(kinds)) > 1:
        counts = [f"{kind} ({number:,})" for kind, number in Counter(kinds).items()]
        reading.notes.append(f"Its channels are of several kinds: {listed(counts, 8)}.")
    if not (changed := np.flatnonzero(factors != 1)).size:
        return system.replace(**about)
    converted = [f"{system.channels[index]} to {units[index]}" for index in changed]
    reading.notes.append(f"Converted to the unit of their kind: {listed(converted, 8)}.")
    return system.with_trials((trial * factors for trial in system.trials), **about)


def _plain(unit: str) -> str:
    unit = unicodedata.normalize("NFKC", unit)
    for pattern, usual in _SPELLINGS.items():
        unit = re.sub(pattern, usual, unit)
    return unit


def _units_in(names: list[str]) -> list[str]:
    """None, if brackets hold other things too, as in "Site (A)" beside "Site (B)"."""
    units = [_plain(match[1]) if (match := _BRACKETED.fullmatch(name)) else "" for name in names]
    known = [unit if unit in _SCALES or unit in _OTHER_UNITS else "" for unit in units]
    return known if known == units or any(len(unit) > 1 for unit in known) else [""] * len(names)


def _kind_in(name: str) -> str:
    match = _NAME.search(name)
    return list(_NAMED)[match.lastindex - 1] if match and match.lastindex else ""
