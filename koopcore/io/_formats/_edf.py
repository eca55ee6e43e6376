"""Reads EDF and BDF, with their + and discontinuous variants, a block of records at a time."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray

from koopcore._errors import ReadError, listed
from koopcore._system import System, unique_names
from koopcore._times import Event
from koopcore.io._arrays._choose import requested
from koopcore.io._arrays._rates import stamped
from koopcore.io._events import TRIGGER, steps_of
from koopcore.io._limits import check_array
from koopcore.io._reading import Reading, Source, adopted
from koopcore.typing import Floats, Settings

_BLOCK_BYTES = 2**23
_DAMAGED = "It is not an EDF or BDF file, or is damaged. Save or copy it again."


@dataclass(frozen=True)
class _Layout:
    """Where the records lie. edfio reads all else, but would hold a BDF several times over."""

    header: bytes
    record: int
    """In bytes."""
    records: int
    annotations: int | None
    """Where in a record its start time is written."""

    def parsed(self, block: bytes) -> Any:
        import edfio

        count = str(len(block) // self.record).encode().ljust(8)
        reader = edfio.read_bdf if self.header[0] == 0xFF else edfio.read_edf
        return reader(
            self.header[:236] + count + self.header[244:] + block, header_encoding="latin-1"
        )

    def blocks(self, file: IO[bytes]) -> Iterator[bytes]:
        file.seek(len(self.header))
        each = max(1, _BLOCK_BYTES // self.record)
        for done in range(0, self.records, each):
            yield file.read(min(each, self.records - done) * self.record)


def read_edf(source: Source, corrections: Settings, reading: Reading) -> None:
    with source.open() as file:
        layout = _layout(file, source.size, reading)
        signals = layout.parsed(file.read(layout.record)).signals
        names = unique_names([s.label.strip() or str(i) for i, s in enumerate(signals, 1)])
        chosen = _choose(signals, names, corrections["variable"], reading)
        samples, starts, events = _samples(file, layout, signals, chosen)
    if padding := _padding(samples, [signals[index] for index in chosen]):
        reading.notes.append(f"{padding:,} steps pad the last record, and are not analysed.")
        padding *= bool(samples[-1].any())  # the setting "padding" decides about exact zeros
    rate = float(f"{signals[chosen[0]].sampling_frequency:.12g}")
    system = adopted(
        samples[: len(samples) - padding],
        source.stem,
        rate=rate,
        channels=[names[index] for index in chosen],
        units=[signals[index].physical_dimension for index in chosen],
        events=events,
    )
    reading.notes.append(
        f"It has {len(system.samples):,} steps of {len(chosen):,} channels, in physical units. The "
        f"rate of {rate:g} Hz is stated in the header."
    )
    if raw := [names[index] for index in chosen if not _is_calibrated(signals[index])]:
        reading.warnings.append(
            f"The header gives no scale for {listed(raw)}, so none was applied."
        )
    reading.systems = [_with_gaps(system, starts, len(samples), corrections, reading)]


def _layout(file: IO[bytes], size: int, reading: Reading) -> _Layout:
    head = file.read(256)
    try:
        count, stated = int(head[252:].strip(b"\0")), int(head[236:244].strip(b"\0"))
        header = bytearray((head + file.read(256 * max(count, 0))).replace(b"\0", b" "))
        lengths = [int(header[256 + 216 * count + 8 * i :][:8]) for i in range(count)]
    except ValueError:
        raise ReadError(_DAMAGED) from None
    if count < 1 or min(lengths) < 0 or not sum(lengths):
        raise ReadError(_DAMAGED)
    header[184:192] = str(256 * (count + 1)).encode().ljust(8)
    for numbers in (slice(244, 252), slice(256 + 104 * count, 256 + 136 * count)):
        header[numbers] = header[numbers].replace(b",", b".")  # as some recorders write them
    width = 3 if header[0] == 0xFF else 2
    record = width * sum(lengths)
    records = (size - len(header)) // record
    if records < 1:
        raise ReadError("It is cut short, and has no samples. Save or copy it again.")
    if stated not in (records, -1):
        reading.warnings.append(
            f"The header promises {stated:,} records, but {records:,} are there and were read. The "
            "file may be cut short or damaged."
        )
    labels = [header[256 + 16 * i : 272 + 16 * i] for i in range(count)]
    notes = [i for i, label in enumerate(labels) if label[1:15] == b"DF Annotations"]
    return _Layout(
        bytes(header), record, records, width * sum(lengths[: notes[0]]) if notes else None
    )


def _choose(signals: Any, names: list[str], variable: str, reading: Reading) -> list[int]:
    """The signals at one rate: that with the most samples, unless `variable` names others."""
    usable = [index for index, signal in enumerate(signals) if signal.samples_per_data_record]
    ordinary = [index for index in usable if not TRIGGER.fullmatch(names[index])] or usable
    if not ordinary:
        raise ReadError("It holds only annotations. Give the file with the signals.")
    rates = [f"{signal.sampling_frequency:g} Hz" for signal in signals]
    by_rate = {rates[i]: [j for j in ordinary if rates[j] == rates[i]] for i in ordinary}
    reading.variables = [*by_rate, *names]
    chosen = max(by_rate.values(), key=lambda own: len(own) * signals[own[0]].sampling_frequency)
    if variable != "auto":
        wanted = by_rate.get(variable) or map(names.index, requested(variable, names, reading))
        chosen = list(wanted)
    if len(mixed := list(dict.fromkeys(rates[index] for index in chosen))) > 1:
        raise ReadError(f"Those signals are sampled at {listed(mixed)}. Choose ones at one rate.")
    left = [index for index in range(len(signals)) if index not in chosen]
    if variable == "auto" and (
        others := [f"{names[i]} ({rates[i]})" for i in left if i in ordinary]
    ):
        reading.warnings.append(
            f"Only the signals at {mixed[0]} were read, and not {listed(others, 8)}. To read "
            "those, set variable to their rate or their names."
        )
    elif left := [index for index in left if index in ordinary]:
        reading.notes.append(f"Left out: {listed([names[index] for index in left], 8)}.")
    if events := [names[i] for i in usable if i not in ordinary and i not in chosen]:
        reading.notes.append(f"Read as events, and not as signals: {listed(events, 8)}.")
    return chosen


def _is_calibrated(signal: Any) -> bool:
    try:
        low, high = signal.physical_range
        return bool(abs(high - low) > 0 and signal.digital_min != signal.digital_max)
    except ValueError:
        return False


def _samples(
    file: IO[bytes], layout: _Layout, signals: Any, chosen: list[int]
) -> tuple[NDArray[Any], Floats, list[Event]]:
    """The physical values, when each record starts if there may be gaps, and the events."""
    each = signals[chosen[0]].samples_per_data_record
    shape = (layout.records * each, len(chosen))
    dtype = np.dtype(np.float32 if shape[0] * shape[1] > 2**24 else np.float64)
    check_array(shape, dtype.itemsize)
    samples, done = np.empty(shape, dtype), 0
    starts: list[float] = []
    events: list[Event] = []
    triggers: dict[int, list[Any]] = {
        i: [] for i, own in enumerate(signals) if TRIGGER.fullmatch(own.label) and i not in chosen
    }
    for block in layout.blocks(file):
        parsed = layout.parsed(block)
        own = parsed.signals
        values = np.array(
            [own[i].data if _is_calibrated(own[i]) else own[i].digital for i in chosen]
        )
        samples[done : done + values.shape[1]] = values.T
        done += values.shape[1]
        for i, codes in triggers.items():  # BioSemi keeps its own state in the upper bits
            bits = own[i].digital.astype(np.int32) & 0xFFFF
            codes.append(bits if layout.header[0] == 0xFF else own[i].data.round())
        if layout.annotations is not None:
            places = range(layout.annotations, len(block), layout.record)
            times = [
                float(block[n : n + 64].partition(b"\x14")[0].strip(b"\0") or "nan") for n in places
            ]
            starts += times
            events += _annotations(parsed, np.nan_to_num(times[0] - starts[0]))
    clock = np.array(starts if layout.header[195:197] == b"+D" else [])
    clock -= clock[:1]
    for i, codes in triggers.items():
        length = signals[i].samples_per_data_record / (signals[i].sampling_frequency or 1)
        for onset, label in (
            steps_of(np.concatenate(codes), signals[i].sampling_frequency) if length else ()
        ):
            record = int(onset / length + 1e-9)
            events.append(
                Event(onset + (clock[record] - record * length if clock.size else 0), label)
            )
    return samples, clock, events


def _annotations(parsed: Any, offset: float) -> list[Event]:
    """Nihon Kohden leaves out a separator, so that a label's own onset passes for a label too."""
    notes = parsed.annotations
    onsets = {n.onset: float(n.text) for n in notes if re.fullmatch(r"\+\d+\.\d{6}", n.text)}
    return [
        Event(onsets.get(note.onset, note.onset + offset), note.text)
        for note in notes
        if not re.fullmatch(r"\+\d+\.\d{6}", note.text)
    ]


def _padding(samples: NDArray[Any], signals: list[Any]) -> int:
    """The steps with which a writer filled the last record: zeros, or the last sample again."""
    each = signals[0].samples_per_data_record
    still = (np.diff(samples[-4 * each :], axis=0) == 0).all(axis=1)
    count = int(np.argmin(still[::-1])) + 1 if still.size else 0
    if not 0 < count < min(each, len(still)) or still[: len(still) - count].mean() > 0.1:
        return 0
    zero = True
    for value, own in zip(samples[-1], signals, strict=True):
        step = (
            np.diff(own.physical_range)[0] / np.diff(own.digital_range)[0]
            if _is_calibrated(own)
            else 1
        )
        middle = own.physical_min - own.digital_min * step if _is_calibrated(own) else 0
        zero &= min(abs(value), abs(value - middle)) <= 0.51 * abs(step)
    return count if zero and count * len(signals) >= 3 else (count - 1) * (count >= 8)


def _with_gaps(
    system: System, starts: Floats, steps: int, corrections: Settings, reading: Reading
) -> System:
    """A discontinuous recording has a trial for each stretch, unless its gaps are to be filled."""
    rate, each = system.rate or 1.0, steps // max(len(starts), 1)
    gaps = np.flatnonzero(np.abs(np.diff(starts) * rate - each) > 0.5) + 1
    if not gaps.size:
        return system
    if corrections["missing"] == "interpolate":
        times = (starts[:, None] + np.arange(each) / rate).ravel()[: len(system.samples)]
        return stamped(system, [times], 1.0, "the records' start times", corrections, reading)
    places = listed([f"{starts[gap - 1] + each / rate:g} to {starts[gap]:g} s" for gap in gaps])
    reading.warnings.append(
        f"The recording has gaps ({places}), and a new trial starts after each. To fill them in "
        "instead, set missing to interpolate."
    )
    return system.with_trials(np.split(system.samples, gaps * each), starts=starts[[0, *gaps]])
