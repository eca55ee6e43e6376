"""Copies of a system: a mended one, and two that share no sample."""

from koopcore._errors import DataError
from koopcore._flaws import unstuck
from koopcore._mend import unpadded
from koopcore._methods import DEFAULT_METHOD, defaults
from koopcore._prepare import AS_MENDED, check_values, prepare
from koopcore._system import System
from koopcore.typing import Settings


def mended(system: System, settings: Settings) -> System:
    """Without the padding, wraps and baselines that these settings leave out.

    They must go before a copy is cut, mixed or given noise, since they are not recognised after.
    """
    own = defaults(DEFAULT_METHOD) | {n: settings[n] for n in AS_MENDED if n in settings}
    system = unpadded(system) if own["padding"] == "drop" else system
    system = unstuck(system) if own["stuck"] == "drop" else system
    try:
        check_values(system)
        signal = prepare(system, own)
    except DataError as error:
        if error.choices:
            raise error.about(system.name) from None
        return system  # its fit will name the fault
    if (
        all(n.kind in ("flat", "clipped", "loud-channel") for n in signal.notes)
        and own["baselines"] != "remove"
    ):
        return system
    return signal.as_system(system, system.channels)


def halves(system: System) -> tuple[System, System]:
    """Two systems with the same labels, each with half of the trials of every condition.

    A condition's trials are dealt out in turn, and an odd one at the end is not used. A trial that
    is alone in its condition is cut into its first and second half in time.
    """
    pairs: list[tuple[tuple[int, int, int], ...]] = []
    for members in by_condition(system).values():
        own = [(index, 0, system.lengths[index]) for index in members]
        if len(own) == 1 and (middle := (length := own[0][2]) // 2):
            own = [(members[0], 0, middle), (members[0], length - middle, length)]
        pairs += zip(own[::2], own[1::2], strict=False)
    if not pairs:
        raise DataError(f"{system.name}: One step cannot be halved. Give a longer recording.")
    first, second = map(system.cut, zip(*pairs, strict=True))
    return first, second


def by_condition(system: System) -> dict[str, list[int]]:
    """The positions of each condition's trials."""
    members: dict[str, list[int]] = {}
    for index, condition in enumerate(system.conditions or [""] * len(system.lengths)):
        members.setdefault(condition, []).append(index)
    return members
