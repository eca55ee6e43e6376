"""Reads the .ts format of aeon and sktime: a recording on each line, channels split by colons."""

import re
from collections.abc import Iterator

import numpy as np

from koopcore._errors import KoopscopeError, ReadError
from koopcore._runtime._resources import require_memory
from koopcore._system import System
from koopcore.io._formats._text import read_text
from koopcore.io._reading import Reading, Source
from koopcore.io._tables._assemble import shorten_report
from koopcore.io._tables._dates import clock_times
from koopcore.io._tables._stated import stated_rate
from koopcore.io._text._lines import open_lines
from koopcore.io._timing import Stamps, on_even_steps
from koopcore.typing import Floats, Settings

_SERIES_END = re.compile(r":(?![^(]*\))")  # a colon, unless it is inside a time stamp


def read_ts(source: Source, corrections: Settings, reading: Reading) -> None:
    require_memory(2 * source.size, "Reading it", "Split it into smaller files.")
    with open_lines(source, corrections, reading) as text:
        if not re.search(r"(?im)^\s*@data\s*$", text.block):
            read_text(source, corrections, reading)
            return
        lines = ((number, line.strip()) for number, line in text if line.strip())
        tags, comments = _header(lines)
        stamped = tags.get("timestamps") == "true"
        classes, targets = tags.get("classlabel") == "true", tags.get("targetlabel") == "true"
        rate = None
        if not stamped and (stated := stated_rate([*comments, " ".join(comments)])):
            rate = stated[0]
            reading.warnings.append(
                f'The rate of {rate:g} Hz was taken from the comment "{stated[1]}". If that does '
                "not describe these samples, set the rate."
            )
        for number, line in lines:
            if line.startswith(("#", "%")):
                continue
            series = _SERIES_END.split(line) if stamped and "(" in line else line.split(":")
            series = series[:-1] if not (classes or targets or series[-1].strip()) else series
            label = series.pop().strip() if classes or targets else None
            try:
                if stamped:
                    trials, rate = _stamped(series, corrections, reading)
                else:
                    trials = [_padded([_values(own.split(",")) for own in series], reading)]
            except KoopscopeError:
                raise
            except ValueError as error:
                raise ReadError(
                    f"Line {number} is not a recording ({str(error)[:200].rstrip('.')}). Give "
                    "values separated by commas, channels by colons, and any label last."
                ) from None
            reading.systems.append(System(trials, rate, group=label if classes else None))
    if not reading.systems:
        raise ReadError("It has no recordings below @data. Save or copy it again.")
    digits = len(str(len(reading.systems)))
    reading.systems = [
        system.replace(name=f"{source.stem} {index:0{digits}}")
        for index, system in enumerate(reading.systems, 1)
    ]
    shorten_report(reading)
    reading.notes.insert(
        0,
        f"Each of the {len(reading.systems):,} lines is a recording, with time along the line."
        + " Its class is its group." * classes
        + " Left out: the regression targets." * targets,
    )


def _header(lines: Iterator[tuple[int, str]]) -> tuple[dict[str, str], list[str]]:
    """The first value of each @ tag, and the comments."""
    tags, comments = {}, []
    for _, line in lines:
        if line.lower() == "@data":
            break
        if line.startswith("@"):
            name, value, *_ = [*line[1:].lower().split(), "", ""]
            tags[name] = value
        else:
            comments.append(line.lstrip("#% "))
    return tags, comments


def _values(cells: list[str]) -> Floats:
    return np.array([cell if cell.strip(" ?") else "nan" for cell in cells], dtype=np.float64)


def _padded(channels: list[Floats], reading: Reading) -> Floats:
    """Channels side by side, without the missing values that pad a short recording."""
    if not channels:
        raise ValueError("it has a label only")
    if len({len(channel) for channel in channels}) > 1:
        reading.warnings.append(
            "Some channels are shorter than others of their recording, and end in missing values."
        )
    samples = np.full((max(map(len, channels)), len(channels)), np.nan)
    for index, channel in enumerate(channels):
        samples[: len(channel), index] = channel
    filled = np.flatnonzero(~np.isnan(samples).all(axis=1))
    if filled.size and filled[-1] + 1 < len(samples):
        reading.notes.append("Left out: the missing values that pad the ends of recordings.")
        return samples[: filled[-1] + 1]
    return samples


def _stamped(
    series: list[str], corrections: Settings, reading: Reading
) -> tuple[list[Floats], float | None]:
    """The trials and rate of channels that are written as (time, value) pairs."""
    pairs = [re.findall(r"\(([^()]*),([^(),]*)\)", own) for own in series]
    cells = np.array([stamp.strip(" '\"") for own in pairs for stamp, _ in own], dtype=object)
    if not cells.size:
        raise ValueError("it has no (time, value) pairs")
    where, units = "the time stamps", None
    try:
        stamps = cells.astype(np.float64)
    except ValueError:
        stamps, units = clock_times(cells, where, corrections, reading)
    if not np.isfinite(stamps).all():
        raise ValueError("a time stamp is neither a number nor a date")
    times, rows = np.unique(stamps, return_inverse=True)
    samples = np.full((len(times), len(pairs)), np.nan)
    channels = np.repeat(np.arange(len(pairs)), [len(own) for own in pairs])
    samples[rows, channels] = _values([value for own in pairs for _, value in own])
    own = Stamps([times], where, units=units)
    found = on_even_steps([samples], own, None, corrections, reading)
    return found.trials, found.rate
