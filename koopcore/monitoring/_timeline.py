"""How a recording's dynamics change along it."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any

import numpy as np

from koopcore._errors import DataError, KoopscopeError, Notice, ResourceError, SettingsError
from koopcore._job import Job
from koopcore._methods import DEFAULT_METHOD, METHODS, resolve
from koopcore._prose import describe
from koopcore._result import Call, Result
from koopcore._runtime._resources import one_blas_thread, require_memory
from koopcore._settings import SETTINGS, check_all
from koopcore._spectrum import Spectrum, is_unbiased
from koopcore._system import System, as_system
from koopcore.monitoring._changes import LEAST_APART, apart, changes
from koopcore.monitoring._fits import ALREADY_CUT, Fits, time_scale
from koopcore.monitoring._windows import Clock, Windows, sizes
from koopcore.typing import Floats, Progress, Settings

_MODES = 4  # that are kept of each window
_STRONG = 0.15  # a mode's weight
_MOST_ALIGNED = 500  # windows
_TESTED = (
    "Changes were sought among windows that do not overlap, by seeded binary segmentation on the "
    "leading axes of their distances. A cut had to pass a permutation test (the first at "
    "2.5%, or 4% with only 8 windows; later ones at 1%) and to stand out from autoregressive "
    "noise, and was placed with all windows."
)


@dataclass(frozen=True, eq=False)
class Timeline(Result):
    """Windows along one recording. Times are its own, in seconds, or in samples without a rate.

    Attributes:
        times: Each window's centre. A window that cannot be analysed is not among them.
        distances: (windows, windows): the method's own, unless `exact` is False.
        changes: When the dynamics change.
        frequencies: (windows, 4): the strongest modes that are not background, padded with NaN.
            They are the default method's, if this one fits none.
        decay_rates: Of the same modes.
        weights: Their shares of the window's spectrum.
        length: Of a window.
        step: From one window to the next.
        exact: False if windows were too many to fit or to transport one by one. A notice says how
            the distances were found.
        settings: The method and every setting that applied.
    """

    system: System
    times: Floats = field(repr=False)
    distances: Floats = field(repr=False)
    changes: Floats
    frequencies: Floats = field(repr=False)
    decay_rates: Floats = field(repr=False)
    weights: Floats = field(repr=False)
    length: float
    step: float
    exact: bool
    settings: dict[str, Any] = field(repr=False)
    warnings: tuple[Notice, ...]
    keywords: Mapping[str, Any] = field(repr=False)
    """As they were given."""

    @property
    def unit(self) -> str:
        return "s" if self.system.rate else "samples"

    @property
    def unbiased(self) -> bool:
        """Whether the decay rates may be called the system's."""
        return is_unbiased(self.settings)

    def stretches(self) -> list[System]:
        """The recording, cut at its changes. All have one subject, and their number as a label."""
        system, clock = self.system, Clock.of(self.system)
        ends = clock.time(np.array([clock.firsts.min(), clock.stops.max()])).tolist()
        return [
            system.cut(
                clock.within(start, stop),
                name=f"{system.name} {start:.6g} to {stop:.6g} {self.unit}",
                subject=system.subject or system.name,
                labels={**system.labels, "stretch": number},
            )
            for number, (start, stop) in enumerate(pairwise([ends[0], *self.changes, ends[1]]), 1)
        ]

    @property
    def title(self) -> str:
        return f"Timeline of {self.system.name}"

    @property
    def sentence(self) -> str:
        count, name = len(self.changes), self.system.name
        how = f"{len(self.times):,} windows of {self.length:.4g} {self.unit}"
        if any(notice.kind == "too-short" for notice in self.warnings):
            return f"In {how}, {name} is too short to be tested for changes."
        if not count:
            return f"In {how}, no change in the dynamics of {name} stands out from chance."
        *first, last = (f"{time:.6g}" for time in self.changes[:6])
        times = f"{', '.join(first)} and {last}" if first else last
        often = f" {count:,} times, first" * (count > 6)
        return f"In {how}, the dynamics of {name} change{often} near {times} {self.unit}."

    @property
    def table(self) -> Mapping[str, Any]:
        """Each window's strongest mode."""
        return {
            "time": self.times,
            "stretch": np.searchsorted(self.changes, self.times) + 1,
            "frequency": self.frequencies[:, 0],
            "decay_rate" if self.unbiased else "fitted_decay": self.decay_rates[:, 0],
            "weight": self.weights[:, 0],
        }

    @property
    def prose(self) -> str:
        head = (
            f"Windows of {self.length:g} {self.unit}, one every {self.step:g}, were taken as "
            "systems."
        )
        method = " ".join(describe(self.settings, (), ())[0].split())  # no one count of directions
        shortcuts = (line for line in self.warnings if line.kind == "inexact")
        return " ".join([head, method, *shortcuts, _TESTED])

    @property
    def references(self) -> Sequence[str]:
        return describe(self.settings, (), ())[1]

    @property
    def call(self) -> Call:
        sized = {"system": self.system.name, "length": self.length, "step": self.step}
        return Call("timeline", sized | dict(self.keywords))


def timeline(
    system: Any,
    length: float | None = None,
    step: float | None = None,
    method: str = DEFAULT_METHOD,
    *,
    exact: bool = False,
    progress: Progress | None = None,
    **settings: Any,
) -> Timeline:
    """Slide a window along a recording, and find where its dynamics change.

    No window crosses a trial's edge. Trials that span the same time, as repeats and epochs do,
    are analysed together in each window.

    Args:
        system: A `System`, or anything that `System` accepts as data.
        length: Of a window, in seconds, or in samples if the rate is unknown. By default it suits
            the recording.
        step: From one window to the next; by default a quarter or half of the length.
        method: One of the methods in docs/reference.md.
        exact: Fit every window on its own and use the method's own distance, however long it takes.
        progress: Called as progress(stage, done, total).
        **settings: window, rank and the others in docs/reference.md.

    Raises:
        KoopscopeError: For bad data or settings, naming the cause and the remedy.
    """
    system = as_system(system)
    if not isinstance(exact, bool):
        raise SettingsError(f"exact is {exact!r}. Give True or False.")
    try:
        with one_blas_thread():
            given = {"method": method} | check_all(SETTINGS, settings)
            return _timeline(system, length, step, given, exact, progress or (lambda *_: None))
    except KoopscopeError as error:
        raise error.about(system.name) from None


def _timeline(
    system: System,
    length: float | None,
    step: float | None,
    given: Settings,
    exact: bool,
    report: Progress,
) -> Timeline:
    usual = resolve(given["method"], {n: v for n, v in given.items() if n != "method"})[0]
    clock = Clock.of(Job.at_rate(system, usual, None).system)
    preparation = {
        n: v for n, v in given.items() if n != "method" and SETTINGS[n].stage == "prepare"
    }
    preparation["method"] = DEFAULT_METHOD
    method = METHODS[usual["method"]]
    scale = (0, 0.0) if length else time_scale(clock, given if method.spectral else preparation)
    windows = Windows.of(clock, *sizes(clock, length, step, *scale))
    if "score" in usual and len(windows) > _MOST_ALIGNED:
        raise ResourceError(
            f"Aligning {len(windows):,} windows would take too long; the limit is "
            f"{_MOST_ALIGNED}. Give a longer step, or use dsa-wasserstein."
        )
    require_memory(24 * len(windows) ** 2, "The timeline", "Give a longer step.")

    fits = Fits.of(windows, given, exact, report)
    kept, spectra = list(fits.records), fits.spectra
    if len(kept) < 2:
        raise DataError("Only one window fits. Give a shorter length or step.")
    if not method.item:
        with suppress(KoopscopeError):  # the distances stand without them
            spectra = Fits.of(windows, preparation, exact, report).spectra
    distances, shortcuts = fits.distances(exact, report)
    firsts, rate = windows.firsts[kept], system.rate or 1.0
    modes = np.array([_strongest(spectra.get(index)) for index in kept])
    slowest = np.where(modes[:, 2] > _STRONG, modes[:, 1], np.inf).min(axis=1)
    after = changes(
        distances, firsts, windows.size, float(np.median(slowest)) * windows.size / rate
    )
    notices = [*fits.notices, *shortcuts, *_about(windows, kept)]
    return Timeline(
        system,
        clock.time(firsts + windows.size / 2),
        distances,
        # Midway between two centres, which is the middle of any gap between the windows.
        clock.time((firsts[after - 1] + firsts[after] + windows.size) // 2),
        frequencies=modes[:, 0],
        decay_rates=modes[:, 1],
        weights=modes[:, 2],
        length=windows.size / rate,
        step=windows.stride / rate,
        exact=not any(notice.kind == "inexact" for notice in notices),
        settings=dict(fits.job.settings) | {name: usual[name] for name in ALREADY_CUT},
        warnings=tuple(notices),
        keywords=dict(given) | ({"exact": True} if exact else {}),
    )


def _strongest(found: Spectrum | None) -> Floats:
    """Frequencies, decay rates and weights, with one of each conjugate pair."""
    modes = np.full((3, _MODES), np.nan)
    if found:
        side = np.zeros(len(found.weights)) if found.iq else np.sign(found.eigenvalues.imag)
        frequencies = found.frequencies if found.iq else np.abs(found.frequencies)
        own = np.array([frequencies, found.decay_rates, found.weights * (1 + side)])
        own = own[:, ~found.background & (side >= 0)]
        own = own[:, np.argsort(-own[2], kind="stable")[:_MODES]]
        modes[:, : own.shape[1]] = own
    return modes


def _about(windows: Windows, kept: list[int]) -> list[Notice]:
    notices, clock = [], windows.clock
    counts = {"missing": windows.missing, "flat": windows.flat, "failed": len(windows) - len(kept)}
    if lost := sum(counts.values()):
        causes = ("with missing values", "that are flat", "that could not be fitted")
        said = [f"{n:,} {cause}" for n, cause in zip(counts.values(), causes, strict=True) if n]
        text = f"Of {lost + len(kept):,} windows, these were left out: {', '.join(said)}."
        notices.append(Notice(text, "left-out", numbers=counts | {"windows": lost}))
    if short := sum(size < windows.size for size in clock.system.lengths):
        text = f"{short:,} of {len(clock.firsts):,} trials are shorter than a window, and add none."
        notices.append(Notice(text, "short-trials", numbers={"trials": short}))
    if (most := max(map(len, windows.pieces))) > 1:
        text = (
            f"Its trials span the same time, so a window holds up to {most:,} of them. If they "
            "follow one another, give each its start."
        )
        notices.append(Notice(text, "repeats", numbers={"trials": most}))
    if (count := len(apart(windows.firsts[kept], windows.size))) < LEAST_APART:
        text = (
            f"A test for changes needs {LEAST_APART} windows end to end, and there is room for "
            f"{count}. Give a shorter length, or a longer recording."
        )
        notices.append(Notice(text, "too-short", numbers={"windows": count}))
    return notices
