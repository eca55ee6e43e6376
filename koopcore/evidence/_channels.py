"""In which channels two groups differ at a frequency.

Each channel's power there is taken against its own spectrum's median, so that neither its unit nor
its electrode's gain counts. A mode's shape would be in the data's units, where loud channels lead.
"""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from koopcore._errors import listed
from koopcore._job import Job
from koopcore._plan import plan
from koopcore._runtime._cache import NO_CACHE
from koopcore.evidence._design import Design
from koopcore.evidence._matching import Fair
from koopcore.evidence._permanova import corrected_p
from koopcore.evidence._words import ALPHA
from koopcore.typing import Floats

_SEGMENT, _BANDS = 256, 48
_FLOOR = 1e-4  # of a channel's mean power, or a clean signal's median would be round-off
_STANDS_OUT = 3.0  # times the typical channel's difference


@dataclass(frozen=True, eq=False)
class Channels:
    """How each shared channel differs at one frequency, the largest difference first.

    Attributes:
        frequency: In Hz, or cycles a sample if the rate is unknown.
        group: The group with more power there, in the first channel.
        names: The channels that all systems have.
        ratios: Each one's power there against the rest of its spectrum, in that group over the
            other.
        p_values: For differing more than the typical channel, corrected for all channels and
            frequencies.
        named: Those that clearly do. There are none if the difference is `widespread`.
        widespread: Whether most channels clearly differ.
    """

    frequency: float
    group: Hashable
    names: tuple[str, ...]
    ratios: Floats
    p_values: Floats
    named: tuple[str, ...]
    widespread: bool

    @property
    def where(self) -> str:
        return "most channels" if self.widespread else listed(self.named, 6)

    def after_search(self, p_value: float) -> "Channels":
        found = replace(self, p_values=np.maximum(self.p_values, p_value))
        return found if p_value <= ALPHA else replace(found, named=(), widespread=False)


def by_channel(
    fair: Fair,
    places: Sequence[tuple[float, float]],
    rate: float | None,
    shuffling: tuple[int, int],
) -> list[Channels]:
    """For each frequency and half width, and last for the band in which a channel differs most.

    That band finds a mode that is too weak for the fit. There are none unless the systems share
    two channels.
    """
    comparison, design = fair.comparison, fair.design
    if len(comparison.systems) != len(comparison.names):
        return []
    planned = plan(comparison.systems, comparison.settings).jobs
    jobs = [job for row in design.rows if isinstance(job := planned[row], Job)]
    common = set.intersection(*(set(job.system.channels) for job in jobs))
    if len(shared := [name for name in jobs[0].system.channels if name in common]) < 2:
        return []
    even = np.c_[np.arange(_BANDS) + 0.5, np.full(_BANDS, 0.7)] / (2 * _BANDS)
    centres, widths = np.vstack([np.reshape(places, (-1, 2)) / (rate or 1.0), even]).T
    gaps = np.fft.rfftfreq(_SEGMENT)[:, None] - centres
    bands = np.exp(-0.5 * (gaps / np.maximum(widths, 0.7 / _SEGMENT)) ** 2) + 1e-300
    levels = np.array([_levels(job, shared, bands / bands.sum(axis=0)) for job in jobs])

    excess = levels[design.groups == 1].mean(axis=0) - levels[design.groups == 0].mean(axis=0)
    plain, special = (
        _p_values(own, design, shuffling)
        for own in (levels, levels - np.median(levels, axis=2, keepdims=True))
    )
    scores = (np.abs(excess) * (plain <= max(ALPHA, plain[len(places) :].min()))).max(axis=1)
    found = []
    for band in [*range(len(places)), len(places) + int(scores[len(places) :].argmax())]:
        side = int(excess[band].max() > -excess[band].min())
        sizes, differs = excess[band] * (2 * side - 1), plain[band] <= ALPHA
        typical, widespread = (
            max(np.quantile(sizes, 0.5, method="lower"), 0.0),
            differs.mean() > 0.5,
        )
        clear = differs & (special[band] <= ALPHA) & (sizes > _STANDS_OUT * typical) & ~widespread
        order = np.argsort(-sizes, kind="stable")
        names, named = (tuple(shared[i] for i in at) for at in (order, order[clear[order]]))
        place = float(centres[band] * (rate or 1.0)), design.names[side]
        numbers = np.exp(sizes[order]), special[band, order]
        found.append(Channels(*place, names, *numbers, named, bool(widespread)))
    return found


def _p_values(levels: Floats, design: Design, shuffling: tuple[int, int]) -> Floats:
    """Among few systems, some channel's noise always fits the groups, but is then small."""
    flat = levels.reshape(len(levels), -1)
    damping = float(np.median(flat.std(axis=0)))
    return corrected_p(flat, design, *shuffling, damping)[0].reshape(levels.shape[1:])


def _levels(job: Job, names: Sequence[str], bands: Floats) -> Floats:
    """(bands, channels) of log power over the channel's median."""
    from scipy.signal import welch  # slow to import

    signal = replace(job, settings={**job.settings, "pca": None}).signal(NO_CACHE)
    rows = {name: row for row, name in enumerate(job.system.channels)}
    at, power = [rows[name] for name in names], np.zeros((len(names), len(bands)))
    for trial in signal.trials:
        if (size := min(_SEGMENT, trial.shape[1])) > 1:
            power += (
                trial.shape[1] * welch(trial[at], nperseg=size, nfft=_SEGMENT, detrend=False)[1]
            )
    power += _FLOOR * power.mean(axis=1, keepdims=True) + 1e-300
    return np.asarray(np.log(power @ bands / np.median(power, axis=1, keepdims=True)).T)
