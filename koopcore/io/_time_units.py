"""The units of time, and which of them some time stamps are in."""

import numpy as np

from koopcore._errors import Choice, ReadError
from koopcore.io._reading import Reading

_UNITS = {
    1e-12: "ps picosecond picoseconds",
    1e-9: "ns nsec nanos nanosec nanosecond nanoseconds",
    1e-6: "us µs μs usec µsec micros microsec microsecond microseconds",
    1e-3: "ms msec millis millisec millisecond milliseconds",
    1.0: "s sec secs second seconds sek sekunden 秒",
    60.0: "min mins minute minutes",
    3600.0: "h hr hrs hour hours",
    86400.0: "day days",
    365.25 * 86400: "year years",
}
SECONDS = {word: seconds for seconds, words in _UNITS.items() for word in words.split()}
_NAMES = {
    "ns": "nanoseconds",
    "us": "microseconds",
    "ms": "milliseconds",
    "s": "seconds",
    "min": "minutes",
    "year": "years",
}
_SAMPLED = (*2.0 ** np.arange(6, 16), 11025, 22050, 24414.0625, 44100)  # Hz
_LOGGED = (0.1, 0.2, 0.25, 0.5, 1, 2, 5, 10, 15, 20, 30, 60, 120, 300, 600, 900, 1800, 3600)


def plausible_units(start: float, step: float, where: str, reading: Reading) -> tuple[str, ...]:
    """What stamps that name no unit may be in, given their first value and their step."""
    for name in ("s", "ms", "us", "ns"):
        if 6e8 < start * SECONDS[name] < 4e9:  # a Unix time between 1989 and 2096
            uptime = name == "s" and step >= 100 and abs(step / 60 - round(step / 60)) > 0.02
            return ("us", "ms", "s") if uptime else (name,)
    if step == 1 and start > -100:
        reading.notes.append(f"The values in {where} count samples, so they give no rate.")
        return ()
    dated = 25_569 < start < 73_050 or 719_529 < start < 767_010  # spreadsheets; MATLAB
    if dated and (step < 1e-6 or np.isclose(step * 86400, _LOGGED, rtol=2e-3).any()):
        name = "days"
    elif np.isclose(1000 / step, _SAMPLED, rtol=1e-4).any() or (
        1 <= step <= 10 and start <= -100  # an epoch around an event
    ):
        name = "milliseconds"
    elif 1700 < start < 2100 and np.isclose(1 / step, (4, 12, 52, 365), rtol=5e-3).any():
        return ("year", "s")
    elif step > 60:
        return ("ns", "us") if step > 1e5 else ("us", "ms", "s")
    elif step > 0.99:
        return ("ms", "s", "min")
    elif start <= -50 and step > 0.02:  # few epochs start a minute before their event
        return ("ms", "s")
    else:
        reading.notes.append(f"There is no unit for {where}, which was taken as seconds.")
        return ("s",)
    reading.warnings.append(
        f"There is no unit for {where}, so {name} were assumed. If that is wrong, set time_unit "
        "or the rate."
    )
    return (name,)


def which_unit(units: tuple[str, ...], step: float, where: str) -> ReadError:
    choices = [
        Choice(f"{_NAMES[u].capitalize()} ({1 / (step * SECONDS[u]):.4g} Hz)", {"time_unit": u})
        for u in units
    ]
    return ReadError(
        f"There is no unit for {where}, whose steps of {step:.4g} may be "
        f"{' or '.join(_NAMES[unit] for unit in units)}. Set time_unit, or the rate.",
        [*choices, Choice("Leave the rate unknown", {"time_unit": "none"})],
    )
