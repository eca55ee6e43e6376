"""Works out from time stamps when the samples were taken."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from koopcore._errors import Choice, ReadError
from koopcore.io._filling import continuity, skips
from koopcore.typing import Floats, Ints

_Mask = NDArray[np.bool_]


@dataclass(frozen=True)
class Clock:
    """What the time stamps of some trials, end to end, show. Times are in the stamps' unit."""

    step: float
    widths: Floats
    """From each sample to the next, in steps. NaN where time starts afresh."""
    gaps: _Mask
    """Whether samples are missing from each of those."""
    even: bool = True
    """Whether all widths are whole."""
    bursts: bool = False
    """Whether the stamps are coarse, or mark when the samples arrived."""
    doubt: float = 0.0
    """The relative error that rounding of the stamps leaves in `step`."""

    def rate(self, unit: float) -> float:
        rate = 1 / (self.step * unit)
        whole = 1 <= rate < 1e15 and abs(rate - round(rate)) <= min(self.doubt, 1e-3) * rate
        return float(round(rate)) if whole else float(f"{rate:.9g}")


def counter_clock(steps: Floats) -> Clock:
    """The clock of the steps between counts, which are exact."""
    step = float(steps[steps > 0].min(initial=1e100))
    widths = np.where(steps > 0, np.rint(steps / step), np.nan)
    return Clock(step, widths, widths > 1)


def find_clock(
    steps: Floats, samples: NDArray[Any], stamps: str, expected: float | None, where: str
) -> Clock | None:
    """The clock behind the steps between stamps, which are NaN between trials, if they rise.

    `stamps` is the correction. Where the steps allow two readings, it decides, or else the
    `expected` step of a known rate, or else the samples.
    """
    rising = steps[steps > 1e-100]
    if not rising.size or 2 * np.sum(steps < 0) > rising.size:
        return None
    longest = 5 * float(np.quantile(rising, 0.9, method="lower"))
    live = steps > -0.4 * longest
    if np.ptp(steps[live]) < 1e-3 * (step := float(steps[live].mean())):
        doubt = float(np.ptp(steps[live]) * (np.sum(~live) + 1) / steps[live].sum())
        return Clock(step, np.where(live, 1.0, np.nan), np.zeros_like(live), doubt=doubt)
    from scipy.ndimage import median_filter  # slow to import

    steps = np.where(live, steps, np.median(steps[live]))
    local = median_filter(steps, 9, mode="mirror")
    pauses = (steps > longest) & (steps > 3 * local)

    def arrived(ends: _Mask) -> bool:
        return stamps == "arrival" or _arrived(steps, ends, samples, expected, where)

    ends, pauses = (None, pauses) if stamps == "sampling" else _bursts(steps, pauses, arrived)
    if clock := _even_clock(steps, live, pauses, ends, samples, stamps == "arrival"):
        return clock
    if bursts := ends is not None and bool(ends.any() and ends.mean() < 0.55):
        ticks = np.flatnonzero(np.r_[ends | pauses | ~live, True])
        counts = np.diff(ticks, prepend=-1)
        spans = np.diff(np.r_[0, np.cumsum(steps)][ticks]) / counts[1:]
        spans[-1:] = spans[-2:][0]  # a coarse clock's last tick is cut short
        shared = np.repeat(np.r_[spans[:1], spans], counts)[1:]
        paused = np.repeat(np.r_[False, pauses[ticks[:-1]]], counts)[1:]
        steps = np.where(pauses, steps, np.where(paused, np.median(shared), shared))
        local = median_filter(steps, 9, mode="mirror")
    steps = np.maximum(steps, 0)
    step = float(steps[live & ~pauses].mean()) or float(np.median(rising))
    gaps = live & (pauses | ((steps > 2.5 * local) & (steps > 2.5 * step)))
    return Clock(step, np.where(live, steps / step, np.nan), gaps, False, bursts)


def _bursts(
    steps: Floats, pauses: _Mask, arrived: Callable[[_Mask], bool]
) -> tuple[_Mask | None, _Mask]:
    """The steps that end a burst, if the samples were stamped in bursts, and the true pauses."""
    many = pauses.sum() >= 4 and steps[pauses].sum() > 0.6 * steps.sum()
    if many and arrived(pauses):
        return pauses, steps > 5 * np.quantile(steps[pauses], 0.9, method="lower")
    ends = steps > 0.45 * steps[~pauses].mean()
    beside = np.minimum(np.r_[steps[1:], np.inf], np.r_[np.inf, steps[:-1]])
    jagged = steps[~pauses & (steps > 3 * beside)].sum() > 0.5 * steps[~pauses].sum()
    caught_up = np.any((steps[:-1] > 1.5 * np.median(steps)) & (steps[1:] < 0.1 * np.median(steps)))
    if ends.all() or not (ends & ~pauses).any():
        return None, pauses
    if np.sum(steps <= 0) > 2 or (caught_up and not jagged):
        return ends, pauses
    return (ends if jagged and arrived(ends & ~pauses) else None), pauses


def _arrived(
    steps: Floats, ends: _Mask, samples: NDArray[Any], expected: float | None, where: str
) -> bool:
    """Whether bursts are packets of one even recording, and not snatches of a faster one."""
    usual = ends & (steps < 1.4 * np.median(steps[ends]))  # after the others, a packet may be lost
    size, within = len(steps) / (ends.sum() + 1), steps[~ends]
    busy = within.mean() * size / steps[usual].mean()
    for answer, step in (
        (False, within.mean()),
        (True, within.mean() + steps[usual].mean() / size),
    ):
        if expected and abs(step / expected - 1) < 0.2:
            return answer
    signal = continuity(samples, np.flatnonzero(usual) + 1)
    if size <= 16 and (signal != "broken" or busy > 0.1):
        return signal != "broken"
    ragged = within.std() > 0.2 * within.mean()
    if signal == "smooth" and (size <= 64 or ragged or (busy < 0.03 and ends.sum() >= 8)):
        return True
    if size > 16 and (signal == "broken" or (size > 64 and not ragged)):
        return False
    raise ReadError(
        f"The stamps in {where} come in bursts of about {size:,.0f}. If they mark when the samples "
        "of one even recording arrived, set stamps to arrival. If each burst is a short, fast "
        "recording, set stamps to sampling.",
        [
            Choice("One even recording", {"stamps": "arrival"}),
            Choice("A trial for each burst", {"stamps": "sampling"}),
        ],
    )


def _even_clock(
    steps: Floats, live: _Mask, pauses: _Mask, ends: _Mask | None, samples: Any, known: bool
) -> Clock | None:
    """The clock, if the samples were taken evenly, though some may be lost and stamps be off.

    It is read from the spans between ticks: every stamp, or the last of each burst.
    """
    from scipy.ndimage import minimum_filter1d

    bursts = ends is not None
    ticks = np.flatnonzero(np.r_[np.ones_like(live) if ends is None else ends | ~live, True])
    spans, counts = np.diff(np.r_[0, np.cumsum(steps)][ticks]), np.diff(ticks)
    firsts = ticks[:-1]  # the step that opens each span
    plain = live[firsts] & ~pauses[firsts]
    inner = plain & np.r_[plain[1:], False]  # a coarse clock's last tick is cut short
    plain = inner if bursts and inner.any() else plain
    if not plain.any() or not (beat := float(np.quantile(spans[plain], 0.25, method="lower"))) > 0:
        return None
    for _ in range(4):
        usual = plain & (np.abs(spans - beat) < 0.5 * beat)
        beat = float(spans[usual].mean())
    step = float(spans[usual].sum() / counts[usual].sum())
    # A stamp that is only late is caught up with. After a loss, all that follow are late.
    late = np.r_[0, np.cumsum(np.where(plain, spans - counts * step, 0))]
    beats = np.rint(np.diff(minimum_filter1d(late, 7, mode="nearest", origin=-3)) / beat)
    lost = np.where(plain & (spans > 1.3 * beat), np.rint(np.maximum(beats, 0) * beat / step), 0)
    rounded = not bursts and _is_rounded(spans[plain])
    seams = firsts[lost > 0] + 1
    broken = skips(samples, seams) if rounded else continuity(samples, seams) == "broken"
    slowed = len(lost) > 40 and minimum_filter1d(lost, 40).any()
    for own in [lost] * bool(lost.any() and not slowed) + [0 * lost]:
        step = float(spans[plain].sum() / (counts + own)[plain].sum())
        errors = (spans - (counts + own) * step)[plain] / beat
        crisp = not rounded and np.quantile(np.abs(errors), 0.99 if bursts else 0.9) < 0.3
        if own.any() and not (crisp or broken):
            continue
        slack = step / beat * (bursts or (rounded and not own.any()))
        if _is_steady(errors, slack) or (known and not own.any()):
            widths = np.where(live, 1.0, np.nan)
            idle = pauses[firsts] & (spans > 2 * counts * step)
            widths[firsts] += np.where(idle, np.rint(spans / step - counts), own)
            doubt = np.ptp(errors) * beat * (np.sum(~plain) + 1) / spans[plain].sum()
            return Clock(step, widths, widths > 1, True, bursts, float(doubt))
    return None


def _is_steady(errors: Floats, slack: float) -> bool:
    """Whether the errors of some steps are jitter, and do not add up as a changing rate's do."""
    from scipy.ndimage import grey_opening

    jitter = float(np.quantile(np.abs(errors), 0.95))
    if not slack and jitter > 0.02 and errors[1:] @ errors[:-1] > 0.2 * errors @ errors:
        return False  # the steps lengthen and shorten smoothly, as a solver's do
    offsets = grey_opening(np.r_[0, np.cumsum(errors)], 7, mode="nearest")
    lags: Ints = 4 ** np.arange(int(math.log(len(errors), 4)) + 1)
    return all(
        np.quantile(np.abs(offsets[lag:] - offsets[:-lag]), 0.95 if slack else 1.0)
        <= 0.25 + slack + jitter + 0.003 * lag
        for lag in lags
    )


def _is_rounded(steps: Floats) -> bool:
    """Whether these are the steps of an even clock that was written with too few decimals."""
    low, digit = steps.min(), float(np.ptp(steps))
    if digit <= 0 or abs(math.log10(digit) - round(math.log10(digit))) > 1e-3:
        return False
    long = np.sum(steps > low + digit / 2)
    drift = np.ptp(np.cumsum(steps - steps.mean()))
    return bool(min(long, len(steps) - long) >= 3 and drift <= 2 * digit)
