"""Finds what the lines above a table state: the sampling rate and the number of channels."""

import math
import re
from collections.abc import Sequence

from koopcore.io._time_units import SECONDS

_NUMBER = r"(?P<number>(?:\d+(?:[.,]\d+)?|\.\d+)(?:e[+-]?\d+)?)"
_TIME = "|".join(sorted(SECONDS, key=len, reverse=True))
_HERTZ = r"[kmg]?hz|[kmg]?sa?/s|[kmg]?sps|fps|(?:samples|frames|scans) ?(?:/|per) ?s(?:ec(?:ond)?)?"
_RATE_KEY = (
    r"(?:sampl(?:e|es|ing)|frame|data|scan|acquisition|acq|capture|recording|update|output)[ -]?"
    r"(?:rate|freq(?:uency)?)|sampled|samples per second|abtast(?:rate|frequenz)|fs|sfreq|srate|fps"
    r"|^\W*rate|采样[频]?率"
)
_STEP_KEY = (
    r"(?:sampl(?:e|ing)|time|logging|log|scan)[ -]?(?:interval|period|step|increment)|"
    r"sampl(?:e|ing) time|delta[ -]?[xt]|x ?increment|^\W*(?:interval|increment|dt|tr)|dt(?= ?=)"
)
_MADE = r"recorded|acquired|digiti[sz]ed|date format \S+"  # the last is from ActiGraph


def _statement(key: str, unit: str) -> re.Pattern[str]:
    return re.compile(
        rf"(?<![a-z])(?:{key})(?![a-z])(?: (?:is|was|of|at|in)\b)*[^\w.]*"
        rf"(?:(?P<before>{unit})\b[^\w.]*)?(?<!-){_NUMBER}(?![\d:/]|-\d)"
        rf"(?:[\s,;\"(\[]*(?P<after>{unit})\b)?",
        re.IGNORECASE,
    )


_RATES = (
    _statement(_RATE_KEY, _HERTZ),
    re.compile(rf"{_NUMBER} ?(?P<after>{_HERTZ}) sampl", re.IGNORECASE),
    re.compile(rf"(?:{_MADE}) at {_NUMBER} ?(?P<after>{_HERTZ})\b", re.I),
    re.compile(rf"{_NUMBER} ?(?P<after>k?sps)\b", re.IGNORECASE),
)
_STEPS = (
    _statement(_STEP_KEY, _TIME),
    re.compile(rf"{_NUMBER} ?(?P<after>{_TIME}) ?(?:/|per) ?(?:sample|frame)", re.IGNORECASE),
    re.compile(
        r"(?:sampl|record|measur|taken|collect)[^.]{0,60}?\b(?:every|intervals of) "
        rf"{_NUMBER} ?(?P<after>{_TIME})\b",
        re.IGNORECASE,
    ),
)
_SPELT = {
    r"(?:one |a )?tenth of a second": "0.1 s",
    r"(?:one |a )?hundredth of a second": "0.01 s",
    r"half (?:of )?(?:a )?second": "0.5 s",
    r"(?<=every )(?=second|minute|hour|day)": "1 ",
}


def stated_rate(lines: Sequence[str]) -> tuple[float, str] | None:
    """The rate in a line such as "Sample rate = 250 Hz" or "Interval: 4 ms", and those words."""
    lines = [line[:4000].replace("_", " ") for line in lines]
    if any(line.startswith("NO OF FRAMES") for line in lines):  # elsewhere it may be a stimulus's
        lines = [re.sub("^FREQUENCY", "FRAME FREQUENCY", line) for line in lines]
    for words, number in _SPELT.items():
        lines = [re.sub(words, number, line) for line in lines]
    for pattern in (*_RATES, *_STEPS):
        for match in filter(None, map(pattern.search, lines)):
            unit = (match["after"] or match.groupdict().get("before") or "").lower()
            if pattern in _RATES:
                scale = {"k": 1e3, "m": 1e6, "g": 1e9}.get(unit[:1], 1)
                thousands = scale == 1 and re.fullmatch(r"[1-9]\d*,\d{3}", match["number"])
                rate = float(match["number"].replace(",", "" if thousands else ".")) * scale
            else:
                step = float(match["number"].replace(",", ".")) * SECONDS.get(unit, 1.0)
                rate = 1 / step if step else 0.0
            if 0 < rate < math.inf:
                return float(f"{rate:.9g}"), " ".join(match[0].split()).lstrip("#%/@ ")
    return None


def stated_channels(lines: Sequence[str]) -> int | None:
    """The count in a line such as "Number of channels = 8"."""
    pattern = re.compile(r"\W*(?:number of|no\.? of|num|n)[ _]?channels\W*(\d{1,6})\W*", re.I)
    return next((int(match[1]) for match in map(pattern.fullmatch, lines) if match), None)
