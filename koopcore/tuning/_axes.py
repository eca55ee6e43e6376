"""The values that a sweep tries: by default, around the starting settings, or from text."""

import itertools
import math
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from typing import Any

from koopcore._errors import SettingsError
from koopcore._mend import unpadded
from koopcore._methods import METHODS, applicable, defaults, least_window
from koopcore._settings import SETTINGS, Setting, unknown
from koopcore._system import System
from koopcore.typing import Settings

MOST_CELLS = 2500
OFF = "off"
MOST_STEPS = 2
"""How far a grid is extended beyond either end of a setting's values."""
FRAMES = ("window", "delays")
Axes = dict[str, list[Any]]
Point = tuple[Any, ...]

_USUAL: dict[str, tuple[float | None, ...]] = {
    "window": (4, 8, 16, 32, 64, 128),
    "delays": (4, 8, 16, 32, 64, 128),
    "rank": (6, 12, 24, 48),
    "hop": (1, 2, 4, 8, 16),
    "delay_interval": (1, 2, 4, 8, 16),
    "downsample": (1, 2, 4, 8, 16),
    "dictionary": (None, 12, 24, 48),
    "pca": (None, 1, 2, 4, 8, 16),
    "ridge": (0.0, 0.001, 0.01, 0.1, 1.0),
    "p": (1.0, 1.5, 2.0, 3.0),
    "bandwidth": (0.0125, 0.025, 0.05, 0.1, 0.2),
    "horizon": (None, 4, 8, 16, 32, 64),
    "segment": (32, 64, 128, 256, 512),
}
_MAIN = (
    "window",
    "delays",
    "rank",
    "segment",
    "horizon",
    "sensors",
    "hop",
    "delay_interval",
    "downsample",
)
_FILTER_SHARES = (0.005, 0.02, 0.1, 0.25)  # of the sampling rate
_NEARBY = {"rank": (1 / 2, 1 / math.sqrt(2), 1, math.sqrt(2), 2)}
_OCTAVES = (1 / 4, 1 / 2, 1, 2, 4)


def sweepable(start: Settings) -> list[str]:
    """The settings that have an effect, the likeliest to matter first."""
    names = applicable(start["method"], defaults(start["method"]) | dict(start))
    main = [name for name in _MAIN if name in names]
    return list(dict.fromkeys([*main, *(FRAMES if "embedding" in names else ()), *names]))


def default_names(start: Settings) -> list[str]:
    return sweepable(start)[: 2 if METHODS[start["method"]].spectral else 1]


def cells_of(axes: Axes) -> list[Point]:
    """Every combination. Window and delays belong to two embeddings, so a cell has one of them.

    It then has None for the other, and for whatever else belongs to the other's embedding.
    """
    return [point for part in _parts(axes) for point in itertools.product(*part.values())]


def count_cells(axes: Axes) -> int:
    return sum(math.prod(map(len, part.values())) for part in _parts(axes))


def named(swept: Iterable[str], point: Point) -> dict[str, Any]:
    """A cell's values by name, without those of the other embedding."""
    return {n: v for n, v in zip(swept, point, strict=True) if v is not None or not optional(n)}


def optional(name: str) -> bool:
    """Whether the setting belongs to only some embeddings."""
    return _embeddings(name) != SETTINGS["embedding"].choices


def settings_at(start: Settings, swept: Iterable[str], point: Point) -> dict[str, Any]:
    """A cell's settings. A window or delays bring their embedding with them."""
    values = named(swept, point)
    if "embedding" not in values:
        if "delays" in values:
            values["embedding"] = "delays"
        elif (
            "window" in values
            and (defaults(start["method"]) | dict(start))["embedding"] == "delays"
        ):
            values["embedding"] = "stft"
    return dict(start) | values


def ladder(name: str, values: Sequence[Any]) -> list[Any]:
    """The numbers among the values, and the steps beyond, which keep the last ratio up to 2."""
    setting = SETTINGS[name]
    rungs = [value for value in values if value is not None]
    if setting.kind not in (int, float) or len(rungs) < 2:
        return []
    for last, before, sign in ((rungs[0], rungs[1], -1), (rungs[-1], rungs[-2], 1)):
        ratio = min(2.0, (last / before) ** sign) if last and before else 2.0
        with suppress(SettingsError):
            for _ in range(MOST_STEPS):
                step = float(f"{last * ratio**sign:.3g}")
                whole = last + sign * max(1, round(abs(last * ratio**sign - last)))
                rungs.append(last := setting.check(whole if setting.kind is int else step))
    return ordered(rungs)


def usual_values(name: str, systems: Sequence[System], start: Settings) -> list[Any]:
    """A range of values that suits the trials, with the starting one among them."""
    setting, value = SETTINGS[name], (defaults(start["method"]) | dict(start))[name]
    if setting.choices or setting.kind is bool:
        return list(setting.choices or (False, True))
    values: list[Any]
    if name in _USUAL:
        values = list(_USUAL[name])
    else:
        rate = min((system.rate for system in systems if system.rate), default=1.0)
        values = [None, *(float(f"{share * rate:.2g}") for share in _FILTER_SHARES)]
    if name in ("window", "delays"):
        steps = typical_steps(systems, start)
        values = [v for v in (1, 2, *values) if v and 2 * v <= steps][-len(values) :]
    if name == "pca":
        channels = max(len(system.channels) for system in systems)
        values = [v for v in values if v is None or v < channels]
    return ordered([*values, value])


def nearby_values(name: str, systems: Sequence[System], start: Settings) -> list[Any]:
    """What another careful user might have chosen: a frame up to four times shorter or longer."""
    setting, full = SETTINGS[name], defaults(start["method"]) | dict(start)
    if setting.choices or full[name] is None:
        return usual_values(name, systems, start)
    low, high = setting.low or 1, setting.high or math.inf
    if name in ("window", "delays"):
        low, high = least_window(full), typical_steps(systems, start) / 2
    values = (round(full[name] * factor) for factor in _NEARBY.get(name, _OCTAVES))
    return ordered([full[name], *(value for value in values if low <= value <= high)])


def typical_steps(systems: Sequence[System], start: Settings) -> int:
    """The median system's longest trial, after downsampling."""
    longest = sorted(max(unpadded(system).lengths) for system in systems)
    return longest[len(longest) // 2] // int(start.get("downsample", 1))


def checked(over: Any) -> Axes:
    """Each setting's values: valid, without repeats, and in order if they are numbers."""
    if not isinstance(over, Mapping) or not over:
        raise SettingsError('Sweep at least one setting, as in {"window": [8, 16, 32]}.')
    axes = {}
    for name, values in over.items():
        setting = declared(name)
        if isinstance(values, str) or not isinstance(values, Iterable):
            raise SettingsError(f"The values of {name} are {values!r}. Give a list of them.")
        taken = [value for value, _ in zip(values, range(MOST_CELLS + 1), strict=False)]
        if not 0 < len(taken) <= MOST_CELLS:
            raise SettingsError(f"Give from 1 to {MOST_CELLS:,} values of {name}.")
        valid = [setting.check(value) for value in taken]
        axes[name] = list(dict.fromkeys(valid)) if setting.choices else ordered(valid)
    return axes


def declared(name: Any) -> Setting:
    if name not in SETTINGS:
        raise unknown("setting", name, SETTINGS)
    return SETTINGS[name]


def parse(name: str, text: str) -> list[Any]:
    """Values from text such as "8, 16, 32", "2:10" (both ends included), "0:1:0.25" or "off, 3"."""
    setting = declared(name)
    values: list[Any] = []
    for word in text.replace(",", " ").split():
        try:
            values += _parse_word(setting, word.lower())
        except (ValueError, KeyError, ArithmeticError):
            ranges = f", or a range of up to {MOST_CELLS:,} values as in 4:32:4"
            raise SettingsError(
                f'"{word}" is not a value of {name}. Give {setting.allowed}'
                f"{ranges if setting.kind in (int, float) else ''}."
            ) from None
    return checked({name: values})[name]


def word(value: Any) -> str:
    """A value as `parse` reads it."""
    if value is None or isinstance(value, bool):
        return "on" if value else OFF
    return f"{value:.10g}" if isinstance(value, float) else str(value)


def describe(values: Settings) -> str:
    return joined([f"{name.replace('_', ' ')} {word(v)}" for name, v in values.items()])


def joined(words: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))


def _parts(axes: Axes) -> list[Axes]:
    if not set(FRAMES) <= axes.keys():
        return [axes]
    return [
        {
            name: [own] if name == "embedding" else values if own in _embeddings(name) else [None]
            for name, values in axes.items()
        }
        for own in axes.get("embedding", ["stft", "delays"])
    ]


def _embeddings(name: str) -> tuple[str, ...]:
    when = SETTINGS[name].when
    return when[1] if when and when[0] == "embedding" else SETTINGS["embedding"].choices


def _parse_word(setting: Setting, word: str) -> list[Any]:
    if setting.kind is bool:
        return [{"on": True, "true": True, OFF: False, "false": False}[word]]
    if word == OFF or setting.kind is str:
        return [setting.check(None if word == OFF else word)]
    if ":" not in word:
        return [setting.check(float(word))]
    low, high, step = map(float, (word if word.count(":") > 1 else f"{word}:1").split(":"))
    count = math.floor((high - low) / step + 1e-9) + 1
    if not 0 < count <= MOST_CELLS:
        raise ValueError(word)
    return [setting.check(float(f"{low + k * step:.10g}")) for k in range(count)]


def ordered(values: Iterable[Any]) -> list[Any]:
    return sorted(set(values), key=lambda value: -math.inf if value is None else value)
