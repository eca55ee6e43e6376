"""Recognises units of measurement, in a row of their own or after a number."""

import re

from koopcore.io._time_units import SECONDS

_PREFIXES = {"p": 1e-12, "n": 1e-9, "u": 1e-6, "µ": 1e-6, "μ": 1e-6, "m": 1e-3, "c": 1e-2}
_PREFIXES |= {"h": 1e2, "k": 1e3, "M": 1e6, "G": 1e9}
_BASES = "V|A|m|g|N|Nm|Pa|bar|Hz|W|J|K|T|L|l|Ω|Ω|Ohm|ohm|rad|mol"
_OTHERS = (
    r"%|°[CF]?|[Dd]eg ?[CF]?|dBm?|rpm|bpm|pp[mb]|psi|mmHg|px|lux|lx|G|a\.u\.?|[$€£]|"
    r"(?i:volts?|amps?|amperes?|newtons?|degrees?|radians?|met(?:re|er)s?|counts|pixels|"
    r"[mu]icrovolts?|millivolts?|seconds?|celsius)"
)
_SIMPLE = rf"(?:[{''.join(_PREFIXES)}]?(?:{_BASES})|{'|'.join(SECONDS)}|{_OTHERS})(?:\^?-?[23²³])?"
UNIT = re.compile(rf"{_SIMPLE}(?:[/·*.]{_SIMPLE}){{0,2}}")


def factor(unit: str, to: str) -> float | None:
    """What a number in `unit` is multiplied by to be in `to`, if that is plain."""
    if unit == to or not unit:
        return 1.0
    if unit in SECONDS and to in SECONDS:
        return SECONDS[unit] / SECONDS[to]
    own, other = (re.fullmatch(rf"(.?)({_BASES})", text) for text in (unit, to))
    if own and other and own[2] == other[2]:
        return _PREFIXES.get(own[1], 1.0) / _PREFIXES.get(other[1], 1.0)
    return None
