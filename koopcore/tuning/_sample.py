"""A stated part of large data, on which many settings can be tried in a short time."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from koopcore._errors import KoopscopeError, Notice, SettingsError
from koopcore._methods import resolve
from koopcore._runtime._cache import NO_CACHE
from koopcore._system import System
from koopcore.tuning import _cost as cost
from koopcore.tuning._pool import split, spread
from koopcore.typing import Settings

Sample = tuple[int | None, int | None]
"""At most so many systems, and so many steps of each."""

_SECONDS = 2.0  # for one comparison, by the estimate
_MOST, _FEWEST, _A_GROUP = 300, 24, 4  # systems
_ENOUGH_STEPS, _FEWEST_STEPS = 16_000, 1000


def sample_for(systems: Sequence[System], settings: Settings) -> Sample | None:
    """One that takes about two seconds to compare, or None if all the data do.

    Long recordings are shortened, then systems are left out, and then the rest are shortened more.
    """
    longest = max(sum(system.lengths) for system in systems)
    fewest = min(_MOST, max(_FEWEST, _A_GROUP * len({system.group for system in systems})))
    count, steps = min(len(systems), _MOST), longest

    def is_slow() -> bool:
        few = [_shortened(system, steps) for system in spread(systems, 5)]
        copies = [few[k * len(few) // count] for k in range(count)]
        try:
            own = resolve(*split(settings))[0]
            return cost.seconds([copies], own, None, NO_CACHE, set()) > _SECONDS
        except KoopscopeError:  # whoever scores them will say why
            return False

    while is_slow() and (count > fewest or steps > _FEWEST_STEPS):
        if steps > _ENOUGH_STEPS or count <= fewest:
            steps = _ENOUGH_STEPS if steps > _ENOUGH_STEPS else max(_FEWEST_STEPS, steps // 2)
        else:
            count = max(fewest, count * 3 // 4)
    found = (count if count < len(systems) else None, steps if steps < longest else None)
    return found if any(found) else None


def checked_sample(sample: Any) -> Sample | None:
    if sample is None:
        return None
    whole = isinstance(sample, list | tuple) and len(sample) == 2
    if not whole or not all(
        n is None or (isinstance(n, int | np.integer) and n > 1) for n in sample
    ):
        raise SettingsError(
            f"The sample is {sample!r}. Give (systems, steps), each above 1 or None."
        )
    return sample[0] and int(sample[0]), sample[1] and int(sample[1])


def subsample(
    systems: Sequence[System], sample: Sample | None
) -> tuple[Sequence[System], Sample | None, list[Notice]]:
    """Systems spread evenly over the groups and subjects; the checked sample; and its notice."""
    count, steps = (sample := checked_sample(sample)) or (None, None)
    order = sorted(
        range(len(systems)), key=lambda i: (systems[i].group or "", systems[i].subject or "")
    )
    taken = [systems[row] for row in sorted(spread(order, count or len(systems)))]
    cut = [_shortened(system, steps) for system in taken] if steps else taken
    parts = [f"{len(taken):,} of the {len(systems):,} systems, evenly spread"] * (
        len(taken) < len(systems)
    )
    if any(own is not whole for own, whole in zip(cut, taken, strict=True)):
        parts.append(f"the first {steps:,} steps of each system")
    note = Notice(f"The scores are of a subsample: {', and '.join(parts)}.", "subsample")
    return (cut, sample, [note]) if parts else (systems, None, [])


def _shortened(system: System, steps: int) -> System:
    """Whole trials while they fit, or else the start of the first."""
    if sum(system.lengths) <= steps:
        return system
    trials = max(1, int(np.searchsorted(np.cumsum(system.lengths), steps, side="right")))
    return system.cut((k, 0, min(steps, system.lengths[k])) for k in range(trials))
