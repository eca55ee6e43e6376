"""Gives a recording what its sidecars and a BIDS name say: labels, events and bad channels."""

import json
import math
from posixpath import basename

import numpy as np

from koopcore._errors import ReadError, listed
from koopcore._labels import label_text
from koopcore._system import System
from koopcore.io._events import without_triggers
from koopcore.io._formats._records import read_records
from koopcore.io._reading import Reading, Source
from koopcore.io._sets import BIDS_NAME, EVENTS
from koopcore.io._tables._columns import Column
from koopcore.io._tables._time_column import unit_of

_KINDS = {"TRIG": "trigger", "MISC": "", "OTHER": ""}
_ONSETS = ("onset", "time", "start", "sample")
_LABELS = ("type", "label", "description", "condition", "event", "marker", "name", "value", "code")


def with_sidecars(system: System, source: Source, rate: float | None, reading: Reading) -> System:
    """`rate` is the user's own, by which events in seconds find their samples."""
    if name := BIDS_NAME.fullmatch(basename(source.name)):
        subject, *entities = name[1].split("_")
        labels = dict(entity.split("-", 1) for entity in entities)
        system = system.replace(
            subject=system.subject or subject,
            group=system.group or labels.get("task"),
            labels={**labels, **system.labels},
        )
    for sidecar in sorted(
        source.companions, key=lambda own: own.suffix != ".json"
    ):  # the rate comes first
        try:
            if sidecar.name.lower().endswith(EVENTS):
                system = system.replace(rate=rate) if rate and not system.counts_spikes else system
                system = _with_events(system, read_records(sidecar), reading)
            elif sidecar.name.endswith("_channels.tsv"):
                system = _with_channels(system, read_records(sidecar), reading)
            elif sidecar.suffix == ".json":
                with sidecar.open() as file:
                    system = _with_rate(system, json.load(file))
            else:
                continue
        except (KeyError, TypeError, ValueError) as error:
            cause = f"it lacks {error}" if isinstance(error, KeyError) else str(error).rstrip(".")
            if not sidecar.name.lower().endswith(EVENTS):
                raise ReadError(f"Its sidecar {sidecar.name} cannot be used ({cause}).") from None
            reading.warnings.append(f"The events in {sidecar.name} were left out: {cause}.")
            continue
        reading.notes.append(f"Read with {basename(sidecar.name)}.")
    return system


def _with_events(system: System, rows: list[dict[str, str]], reading: Reading) -> System:
    """They replace the file's own, of which they are the corrected form."""
    columns = [Column(name, name, np.empty(0)) for name in (rows[0] if rows else ())]
    times = [column for word in _ONSETS for column in columns if word in column.words]
    if not times:
        raise ValueError("it has no column onset, in seconds, or sample")
    onset, unit = times[0].name, unit_of(times[0]) or 1.0
    if "sample" in times[0].words:
        unit = 1 / (system.rate or 1.0)
    elif not system.rate:
        raise ValueError("they are in seconds, and the sampling rate is unknown")
    kinds = [c.name for word in _LABELS for c in columns if word in c.words and c.name != onset]
    events = [
        (
            unit * float(row[onset].replace(",", ".")),
            next(filter(None, (label_text(row[kind]) for kind in kinds)), "event"),
        )
        for row in rows
        if label_text(row[onset])
    ]
    if events and not system.times.spanned([time for time, _ in events]).any():
        raise ValueError(f"none lies within the recording. Give {onset} in seconds from its start")
    if untimed := len(rows) - len(events):
        reading.warnings.append(f"Left out {untimed} of {len(rows)} events, for lack of a time.")
    return system.replace(events=events) if events else system


def _with_channels(system: System, rows: list[dict[str, str]], reading: Reading) -> System:
    about = [next((row for row in rows if row["name"] == name), {}) for name in system.channels]
    types = [label_text(row.get("type")) or "" for row in about]
    system = system.replace(kinds=[_KINDS.get(kind, kind) for kind in types])
    system = without_triggers(system, reading)
    bad = [row["name"] for row in about if row.get("status", "").lower() == "bad"]
    if bad:
        reading.notes.append(f"Marked as bad, and left out: {listed(bad, 8)}.")
    return system.pick([i for i, name in enumerate(system.channels) if name not in bad])


def _with_rate(system: System, fields: dict[str, float]) -> System:
    """Converters often leave 1 in a NIfTI header, so there the sidecar is believed."""
    if step := fields.get("RepetitionTime"):
        return system.replace(rate=1 / step)
    stated = fields.get("SamplingFrequency")
    known = system.rate or not isinstance(stated, int | float) or not math.isfinite(stated)
    return system if known else system.replace(rate=stated)
