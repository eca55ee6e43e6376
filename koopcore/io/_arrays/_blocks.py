"""A continuous signal that is stored as blocks of samples, with a time stamp for each block."""

import numpy as np

from koopcore._errors import Choice, ReadError
from koopcore._system import System
from koopcore.io._arrays._rates import stamped, stamps_of
from koopcore.io._arrays._signals import Signal
from koopcore.io._arrays._tree import Tree
from koopcore.io._reading import Reading, adopted
from koopcore.typing import Floats, Settings

_USUAL = (512, 1024, 2048)  # samples in a block, and more than most systems have channels


def from_blocks(
    tree: Tree, signal: Signal, name: str, corrections: Settings, reading: Reading
) -> System | None:
    """None if the array is something else, such as a row of channels for each time stamp."""
    shape, wanted = signal.array.shape, corrections["records"]
    if len(shape) != 2 or signal.array.cell or "time" not in signal.found or wanted == "channels":
        return None
    [starts, *more], unit = stamps_of(tree, signal.found["time"])
    size = signal.array.size // len(starts)
    if more or len(starts) not in shape or len(starts) < 3 or (wanted == "auto" and size < 32):
        return None
    blocks = signal.array.read() if shape[0] == len(starts) else signal.array.read().T
    step = float(np.median(np.diff(starts))) / size
    stated = tree.arrays[signal.found["rate"]].items()[0] if "rate" in signal.found else None
    rate = stated if isinstance(stated, int | float) and stated > 0 else corrections["rate"]
    if wanted == "auto":
        if signal.channels or corrections["time_axis"] != "auto":
            return None
        told = _follow(blocks[:200].astype(np.float64))
        if rate and step > 0:  # in any usual unit, is a step one sample long, or one block?
            fits = [
                np.isclose(rate * own, (1, 1e3, 1e6, 1e9), rtol=0.01).any()
                for own in (step, step * size)
            ]
            told = bool(fits[0]) if fits[0] != fits[1] else told
        if told is None and size in _USUAL:
            raise ReadError(
                f"It has a time stamp for each {size:,} values, which may be channels, or "
                "successive samples of one channel. Set records to channels or to join.",
                [
                    Choice("One channel", {"records": "join"}),
                    Choice(f"{size:,} channels", {"records": "channels"}),
                ],
            )
        if not told:
            return None
    reading.notes.append(
        f"Its {len(starts):,} blocks of {size:,} samples were joined as one channel."
    )
    times = (starts[:, None] + step * np.arange(size)).ravel()
    system = adopted(blocks.reshape(-1, 1), name, rate=rate)
    return stamped(system, [times], unit, f"the array {signal.found['time']}", corrections, reading)


def _follow(blocks: Floats) -> bool | None:
    """Whether each block goes on where the last one ends. None if they are too rough to tell."""
    within, across = (np.mean(np.diff(blocks, axis=axis) ** 2) for axis in (1, 0))
    joins, spread = np.mean((blocks[1:, 0] - blocks[:-1, -1]) ** 2), 2 * blocks.var()
    if within < 0.7 * spread:
        return bool(joins < min(2 * within, (within + spread) / 2))
    return False if across < 0.9 * spread else None
