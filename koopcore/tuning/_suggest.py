"""Settings from the signals alone: their bandwidth, autocorrelation time and singular values."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import partial
from typing import Any

import numpy as np

from koopcore._compare import gather
from koopcore._errors import KoopscopeError, SettingsError
from koopcore._methods import DEFAULT_METHOD, METHODS, defaults, least_window, resolve
from koopcore._plan import plan
from koopcore._prepare import Signal, prepared_lengths
from koopcore._result import Result, Table
from koopcore._runtime._cache import Cache, default_cache
from koopcore._system import System
from koopcore.tuning._pool import jobs_for, spread
from koopcore.tuning._timescales import (
    NEARLY_ALL,
    autocorrelation_time,
    bandwidth,
    count_directions,
)
from koopcore.typing import Floats, Progress, Settings

MOST_SYSTEMS = 40
_LEAST_SAMPLES = 256  # in a downsampled trial
_CYCLE = 2 * math.pi / math.acos(1 / math.e)  # a sinusoid's period, in autocorrelation times
_LONGEST_WINDOW = 256
_MAIN_SHARE = 0.95
_MOST_RANK = 48
SUGGESTED = ("downsample", "window", "delays", "delay_interval", "hop", "rank", "dictionary")


@dataclass(frozen=True)
class Suggestion(Result):
    """Settings that suit the signals.

    Attributes:
        settings: The method and every setting that applies, for `compare(systems, **settings)`.
        sentence: The reasons.
        oversampling: The highest frequency that the rate can hold, over the highest that is used.
        autocorrelation_time: The median lag at which it falls to 1/e, in samples before
            downsampling.
        directions: The median number of singular directions that hold the signal in a frame.
    """

    settings: dict[str, Any]
    sentence: str
    oversampling: float
    autocorrelation_time: float
    directions: int
    title = "Suggested settings"
    warnings = ()
    prose = (
        "Downsampling, frame length and rank were set from the signals' bandwidth, autocorrelation "
        "time and singular values, without the group labels."
    )

    @property
    def table(self) -> Table:
        names = [name for name in SUGGESTED if self.settings.get(name) is not None]
        return {"Setting": names, "Value": [self.settings[name] for name in names]}


def suggest_settings(
    systems: Iterable[Any], method: str = DEFAULT_METHOD, **settings: Any
) -> Suggestion:
    """Downsampling, a window and a rank that suit the signals. Labels play no part.

    Args:
        systems: Each a `System`, or anything that `System` accepts as data.
        method: A method that fits a spectrum.
        **settings: Others to keep, such as filters. Those that are suggested are replaced.

    Raises:
        KoopscopeError: For bad settings, or if no system can be analysed.
    """
    return suggest(gather(systems), method, settings, default_cache())


def suggest(
    systems: Sequence[System],
    method: str,
    given: Mapping[str, Any],
    cache: Cache,
    progress: Progress | None = None,
) -> Suggestion:
    settings = resolve(method, given)[0]
    if not METHODS[method].spectral:
        raise SettingsError(f"{method} has no window or rank to suggest. Choose a spectral method.")
    usual = defaults(method)
    settings |= {name: usual[name] for name in SUGGESTED if name in settings}
    frame = "delays" if settings["embedding"] == "delays" else "window"
    shortest = least_window(settings)
    jobs = jobs_for(systems, _light(settings | {frame: shortest})).values()
    # Which systems are read must not depend on their order, which often follows the labels.
    sample = sorted((job.system for job in jobs), key=lambda system: system.digest)

    def measure(stage: str, function: Callable[[Signal], Any], window: int) -> Floats:
        found, errors = [], []
        chosen = spread(
            list(jobs_for(sample, _light(settings | {frame: window})).values()), MOST_SYSTEMS
        )
        for done, job in enumerate(chosen, 1):
            try:
                found.append(function(job.signal(cache)))
            except KoopscopeError as error:
                errors.append(error.about(job.system.name))
            if progress:
                progress(stage, done, len(chosen))
        if not found:
            raise errors[0]
        return np.array(found, dtype=np.float64)

    def directions(window: int, share: float) -> int:
        count = partial(count_directions, window=window, share=share, most=_MOST_RANK + 1)
        return math.ceil(np.median(measure("Reading singular values", count, window)))

    bands, times = measure(
        "Reading timescales", lambda s: (bandwidth(s), autocorrelation_time(s)), shortest
    ).T
    # Nine systems in ten are no faster than this, and at least this long.
    oversampling, time = 0.5 / float(np.quantile(bands, 0.9)), float(np.median(times))
    length = int(np.quantile([max(job.lengths) for job in jobs], 0.1, method="lower"))
    step = max(1, min(int(oversampling / 2), length // _LEAST_SAMPLES, 10_000))
    settings["downsample"] = step

    # A cycle is known only roughly, so the default stands unless it is out by a factor of two.
    cycle = round(_CYCLE * time / step) if _CYCLE * time >= 2 * usual[frame] else usual[frame]
    room = max(shortest, prepared_lengths([length], Fraction(step))[0] // 3)
    window = wanted = min(max(cycle, usual[frame]), _LONGEST_WINDOW, room)
    # A frame with more directions than the rank keeps acts as a filter, and hides weak, fast modes.
    while window > usual[frame] and directions(window, NEARLY_ALL) > _MOST_RANK:
        window = window // 2 if window >= 4 * usual[frame] else usual[frame]

    reasons = [
        _why_step(oversampling, step),
        _why_window(frame, time, window, wanted, cycle, usual[frame]),
    ]
    free = {name: value for name, value in given.items() if name not in SUGGESTED}
    own = plan(systems, free | {"method": method}, cache).settings
    if own["downsample"] * own[frame] > max(2 * step * window, usual[frame]):
        settings["downsample"], window = own["downsample"], own[frame]
        reasons = [
            f"The slowest oscillation needs the method's own time scale, so downsample by "
            f"{own['downsample']:,} and take frames of {window}"
        ]

    # Weights make a spare direction harmless. Under equal weights it counts as much as any other.
    count = min(directions(window, _MAIN_SHARE), _MOST_RANK)
    rank = max(count + count % 2, usual["rank"] if settings["selection"] == "weighted" else 2)
    settings |= {frame: window, "rank": rank}
    if "dictionary" in settings:
        settings["dictionary"] = rank

    reasons.append(_why_rank(count, rank))
    return Suggestion(settings, "; ".join(reasons) + ".", oversampling, time, count)


def _light(settings: Settings) -> dict[str, Any]:
    """Settings under which a system is refused only for its values or its length."""
    return {**settings, "selection": "truncation", "rank": _MOST_RANK}


def _why_step(oversampling: float, step: int) -> str:
    if oversampling < 4:
        return "The signals use much of their frequency range, so keep every sample"
    fact = f"The signals are sampled {oversampling:.0f} times as fast as they need"
    if step == 1:
        return f"{fact} but are short, so keep every sample"
    return f"{fact}, so downsample by {step:,}"


def _why_window(frame: str, time: float, window: int, wanted: int, cycle: int, usual: int) -> str:
    fact = f"their autocorrelation time is {time:,.{0 if time >= 10 else 1}f} samples"
    choice = f"a window of {window}" if frame == "window" else f"{window} delays"
    if window < wanted:
        return f"{fact}, but a whole cycle holds too many directions, so take {choice}"
    if window == _LONGEST_WINDOW < cycle:
        return f"{fact}, so take {choice}, the most that is suggested"
    if window < max(cycle, usual):
        return f"{fact}, but the trials are short, so take {choice}"
    if window == usual:
        return f"{fact}, which the default suits, so keep {choice}"
    return f"{fact}, so take {choice} to span one cycle"


def _why_rank(count: int, rank: int) -> str:
    if count == 0:
        return f"and no singular value stands above the noise, so rank {rank} is enough"
    number = f"{count} or more" if count == _MOST_RANK else count
    choice = f"rank {rank} is enough" if rank > count + 1 else f"take rank {rank}"
    values = "singular value holds" if count == 1 else "singular values hold"
    return f"and {number} {values} most of the signal, so {choice}"
