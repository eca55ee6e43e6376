"""Decides which axes of an array count trials, time and channels, or asks."""

from dataclasses import dataclass
from itertools import permutations
from typing import Any

import numpy as np
from numpy.typing import NDArray

from koopcore._errors import Choice, ReadError
from koopcore._order import SLIGHT, SMOOTH, Order
from koopcore.typing import Settings

_WORDS = {"s": "systems", "n": "trials", "t": "time", "c": "channels"}


@dataclass(frozen=True)
class Clues:
    """What the rest of the file says about an array."""

    axes: str
    """The order that its format prescribes, if any."""
    lengths: dict[str, int]
    """Of the time stamps (t), channel names (c) and labels (n) that go with it."""
    trials_last: bool = False
    tokens: bool = False


def find_axes(array: NDArray[Any], clues: Clues, corrections: Settings) -> str:
    """A letter for each axis: s for systems, n for trials, t for time and c for channels."""
    if array.ndim == 1:
        return "t"
    orders = list(answers := _orders(array.ndim))
    for name in ("trial_axis", "time_axis"):
        orders = [o for o in orders if answers[o].get(name) == corrections.get(name)] or orders
    if array.ndim > 3 and corrections["trial_axis"] == "first":
        films = corrections["first_axis"] == "trials"
        orders = [order for order in orders if (order[0] == "n") == films] or orders
    orders = [order for order in orders if order == clues.axes] or orders
    for letter, length in clues.lengths.items():
        letters = "sn" if letter == "n" else letter  # labels count systems or trials
        orders = [
            o
            for o in orders
            if any(o.count(own) == 1 and array.shape[o.index(own)] == length for own in letters)
        ] or orders
    if len(orders) > 1:
        found = Order(array)
        usual = orders[0].index("t")
        if clues.trials_last:  # MATLAB has no usual place for time
            usual = max((o.index("t") for o in orders), key=lambda a: (array.shape[a], -a))
        times = _time_axes(found, orders, usual, clues)
        orders = [o for time in times for o in _around(found, orders, time, clues)]
    if len(orders) == 1:
        return orders[0]
    keywords = [" with ".join(f"{n}={v}" for n, v in answers[o].items()) for o in orders]
    raise ReadError(
        f"The values do not show which axis of the {_sizes(array.shape)} array is which. Set "
        + ", or ".join(f"{own} for {_words(o)}" for own, o in zip(keywords, orders, strict=True))
        + ".",
        [Choice(counted(array.shape, order), answers[order]) for order in orders],
    )


def time_is_in_columns(table: NDArray[Any], corrections: Settings) -> bool:
    """Whether a table of numbers is (channels, time)."""
    return find_axes(table, Clues("", {}), corrections) == "ct"


def upright(array: NDArray[Any], axes: str) -> NDArray[Any]:
    """With the axes in the order systems, trials, time, channels, and the channels on one."""
    moved = array.transpose(sorted(range(array.ndim), key=lambda a: "sntc".index(axes[a])))
    return moved.reshape(*moved.shape[: array.ndim - axes.count("c")], -1)


def in_words(shape: tuple[int, ...], axes: str, separate: bool = False) -> str:
    axes = axes.replace("n", "s") if separate and "s" not in axes else axes
    return f"{_sizes(shape)}, read as {_words(axes)}"


def _sizes(shape: tuple[int, ...]) -> str:
    return " × ".join(f"{length:,}" for length in shape)


def _words(axes: str) -> str:
    return " × ".join(_WORDS[letter] for letter in axes)


def counted(shape: tuple[int, ...], axes: str) -> str:
    words = _WORDS | {"t": "steps"}
    return " of ".join(
        f"{_sizes(tuple(n for n, own in zip(shape, axes, strict=True) if own == letter))} {word}"
        for letter, word in words.items()
        if letter in axes
    )


def _orders(count: int) -> dict[str, dict[str, str]]:
    """Each order of that many axes, the usual one first, with the corrections that state it."""
    rest = "c" * (count - 1)
    places = dict.fromkeys([f"t{rest}", f"{rest}t"], "none")
    if count == 3:
        each = map("".join, permutations("ntc"))
        places = {o: ("first", "middle", "last")[o.index("n")] for o in each} | places
    if count == 4:
        places = {"sntc": "first", "snct": "first", "tcns": "last", "ctns": "last"} | places
    if count > 3:
        places[f"nt{rest[1:]}"] = places[f"n{rest[1:]}t"] = "first"
    return {
        order: {"time_axis": "columns" if order.index("c") < order.index("t") else "rows"}
        | ({"trial_axis": place} if count > 2 else {})
        | ({"first_axis": "trials"} if count > 3 and order[0] == "n" else {})
        for order, place in places.items()
    }


def _time_axes(found: Order, orders: list[str], usual: int, clues: Clues) -> list[int]:
    """The axes that may be time: the usual one, unless another has as good a claim or a better."""
    shape, steps = found.shape, found.shape[usual]
    others = sorted({order.index("t") for order in orders} - {usual})
    rivals = [axis for axis in others if _is_rival(found, axis, usual, clues)]
    no_custom = clues.trials_last and len(shape) > 2
    plain = [a for a in rivals if found.plainly(a, usual) or (no_custom and found.only(a, usual))]
    if plain or not rivals:
        plain = [a for a in plain if not any(found.beats(other, a) for other in plain)]
        return _odd_one_out(found, plain) or [usual]
    [axis, *more] = rivals
    too_short = axis > usual and steps <= 32 and shape[axis] >= 10 * steps and found.sure(usual) < 1
    if found.sure(axis):
        likely = steps < 16 or found.beats(axis, usual) or shape[axis] % 64 > 0
    else:
        likely = len(shape) == 2 and (steps < 8 or shape[axis] > 1024) and shape[axis] % 64 > 0
    if not more and (steps < 4 or (too_short and likely)):
        return rivals
    return _odd_one_out(found, [usual, *rivals])


def _is_rival(found: Order, axis: int, usual: int, clues: Clues) -> bool:
    length, steps = found.shape[axis], found.shape[usual]
    if found.plainly(axis, usual, 50) or (steps < 4 and length >= 16 and found.sure(axis)):
        return True
    if clues.tokens:
        return False
    if length < min(50, 2 * steps):
        return found.only(axis, usual) or (axis == 0 and found.is_film())
    order, own = found.sure(axis), found.sure(usual)
    counts_trials = len(found.shape) > 2 and axis < usual and not clues.trials_last
    brief = steps < 16 and found.seen(usual) > 3 * SLIGHT > found.seen(-1)  # and no picture
    if counts_trials and (own > SLIGHT or brief):
        # Epochs of one recording follow one another too: further apart than steps, or overlapping.
        points = found.shape[-1] in (2, 3) and found.pace(axis) < 2 * found.pace(usual)
        field = found.shape[-1] > 3 and _is_field(found, axis)
        if not (points or field) or np.array_equal(found.array[0, 1:], found.array[1, :-1]):
            return False
    if length <= steps:
        # Channels often have some order too. They are seldom many, and then come in banks of 32.
        least = 0.5 * own if length % 32 == 0 else min(0.5 * own, 3 * SLIGHT)
        return order >= SMOOTH if length < 100 else order > max(least, 0.5 * SLIGHT)
    if found.beats(usual, axis) and steps >= 16:
        return False
    if found.levelled(usual) and not own and not counts_trials:
        return True
    if counts_trials or order > SLIGHT:
        return order > SLIGHT
    # Many trials are usual, but not many more channels than steps, unless they are a network's.
    width = length <= 8192 and length % 64 == 0 and steps >= 8
    width = width or (length <= 1024 and (own > 0 or len(found.shape) > 2))
    return order > max(own, 0.5 * SLIGHT) or (not width and length >= max(32, 10 * steps))


def _odd_one_out(found: Order, axes: list[int]) -> list[int]:
    """Beside the equal sides of a smooth picture or volume, the other axis is time."""
    for end, sides in ((0, slice(1, None)), (len(found.shape) - 1, slice(-1))):
        lengths = found.shape[sides]
        square = len(lengths) > 1 and len(set(lengths)) == 1 and found.shape[end] != lengths[0]
        if end in axes and square and _is_field(found):
            return [end]
    return axes


def _is_field(found: Order, start: int = 0) -> bool:
    axes = range(start, len(found.shape))
    return all(found.sure(axis) > SLIGHT for axis in axes if found.shape[axis] > 3)


def _around(found: Order, orders: list[str], time: int, clues: Clues) -> list[str]:
    """The plausible orders that have time on that axis. Trials come first in Python, second in
    recurrent networks and last in MATLAB, unless they vary together as channels do."""
    shape, orders = found.shape, [order for order in orders if order.index("t") == time]
    whole = [order for order in orders if order.count("c") > 1]
    if whole and _is_field(found, whole[0].count("n")) and min(shape[1:]) > 3:
        return whole[:1]
    if len(shape) == 3 and orders[0][0] == "n" and 1 in shape:
        return orders[:1]
    if single := [o for o in orders if len(o) == 3 and "n" in o and shape[o.index("n")] == 1]:
        return single[:1]
    if clues.trials_last and time != len(shape) - 1:
        orders.sort(key=lambda order: -order.find("n"))
    first = orders[0]
    if first in whole:
        return [first]
    if len(orders) == 1 or (first[0] in "sn" and not (clues.trials_last and len(shape) == 3)):
        return [first]
    trials, channels = found.coupling(first.index("n")), found.coupling(first.index("c"))
    coordinates = first == "tnc" and shape[2] in (2, 3)
    # A few trials of many channels may well be the reverse, unless those vary together.
    few = first == "ctn" and shape[2] <= 8 and shape[0] > (2 if channels < 0.05 else 32) * shape[2]
    smaller = max(1, shape[first.index("n")] / shape[first.index("c")])  # slices, so more by chance
    together = trials > 1.5 * smaller * channels + 0.01
    if coordinates or few or together or found.sure(first.index("n")) > 1:
        return orders
    return [first]
