"""Gives a recording what its BIDS name and sidecars say: labels, events and bad channels."""

import json
import math
from posixpath import basename

from koopcore._errors import ReadError, listed
from koopcore._labels import label_text
from koopcore._system import System
from koopcore.io._formats._recorded import without_triggers
from koopcore.io._formats._records import read_records
from koopcore.io._reading import Reading, Source
from koopcore.io._sets import BIDS_NAME

_KINDS = {"TRIG": "trigger", "MISC": "", "OTHER": ""}


def with_sidecars(system: System, source: Source, reading: Reading) -> System:
    if not (name := BIDS_NAME.fullmatch(basename(source.name))):
        return system
    subject, *entities = name[1].split("_")
    labels = dict(entity.split("-", 1) for entity in entities)
    system = system.replace(
        subject=system.subject or subject,
        group=system.group or labels.get("task"),
        labels={**labels, **system.labels},
    )
    for sidecar in sorted(source.companions, key=lambda own: own.suffix):  # the rate comes first
        try:
            if sidecar.name.endswith("_events.tsv"):
                system = _with_events(system, read_records(sidecar)) if system.rate else system
            elif sidecar.name.endswith("_channels.tsv"):
                system = _with_channels(system, read_records(sidecar), reading)
            elif sidecar.suffix == ".json":
                with sidecar.open() as file:
                    system = _with_rate(system, json.load(file))
            else:
                continue
        except (KeyError, TypeError, ValueError) as error:
            cause = f"it lacks {error}" if isinstance(error, KeyError) else error
            raise ReadError(f"Its sidecar {sidecar.name} cannot be used ({cause}).") from None
        reading.notes.append(f"Read with {basename(sidecar.name)}.")
    return system


def _with_events(system: System, rows: list[dict[str, str]]) -> System:
    """They replace the file's own, of which they are the corrected form."""
    events = [
        (
            float(row["onset"].replace(",", ".")),
            label_text(row.get("trial_type")) or label_text(row.get("value")) or "event",
        )
        for row in rows
        if label_text(row["onset"])
    ]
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
