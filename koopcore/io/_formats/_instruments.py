"""Reads WFDB, XDF, C3D, TDMS and Axon files, each through its field's library."""

import re
from itertools import pairwise
from typing import Any

import numpy as np

from koopcore._errors import ReadError, listed
from koopcore._system import unique_names
from koopcore.io._arrays._choose import requested
from koopcore.io._formats._recorded import on_disk, partner, recorded
from koopcore.io._formats._text import read_text
from koopcore.io._limits import check_array
from koopcore.io._reading import Reading, Source
from koopcore.io._sets import named_in
from koopcore.io._tables._assemble import read_columns
from koopcore.io._tables._table import Table
from koopcore.io._text._lines import open_lines
from koopcore.typing import Settings


def read_wfdb(source: Source, corrections: Settings, reading: Reading) -> None:
    import wfdb

    files = {"record.hea": source} | {name: partner(source, name) for name in named_in(source)}
    files |= {f"record{own.suffix}": own for own in source.companions if own.suffix == ".atr"}
    with on_disk(files) as path:
        name = str(path.with_suffix(""))
        header = wfdb.rdheader(name)
        if isinstance(header, wfdb.MultiRecord) or not header.n_sig:
            raise ReadError("It only lists other records or signals. Give the segments' own files.")
        check_array((header.sig_len or 0, header.n_sig), 24)
        record, events = wfdb.rdrecord(name), []
        if "record.atr" in files:
            marks = wfdb.rdann(name, "atr")
            texts = zip(marks.symbol, marks.aux_note, strict=True)
            labels = [note.strip("\0(") or symbol for symbol, note in texts]
            events = list(zip(marks.sample / (marks.fs or record.fs), labels, strict=True))
    if max(record.samps_per_frame) > 1:
        reading.warnings.append(f"Faster signals were averaged down to {record.fs:g} Hz.")
    names = [name or "" for name in record.sig_name]
    recorded(
        reading, source.stem, [record.p_signal], record.fs, names, units=record.units, events=events
    )


def read_xdf(source: Source, corrections: Settings, reading: Reading) -> None:
    """A stream of text, or without a rate, holds the events of all the others."""
    import pyxdf

    with source.open() as file:
        streams = [own for own in pyxdf.load_xdf(file)[0] if len(own["time_stamps"])]
    signals = []
    marks: list[tuple[float, str]] = []
    for stream in streams:
        if float(_field(stream["info"], "nominal_srate")) and hasattr(
            stream["time_series"], "ndim"
        ):
            signals.append(stream)
        else:
            texts = (" ".join(map(str, row)) for row in stream["time_series"])
            marks += zip(stream["time_stamps"], texts, strict=True)
    names = unique_names([_field(stream["info"], "name") for stream in signals])
    for name, stream in _chosen(
        dict(zip(names, signals, strict=True)), corrections, reading
    ).items():
        info, values, times = stream["info"], stream["time_series"], stream["time_stamps"]
        rate = float(_field(info, "nominal_srate"))
        if abs((info["effective_srate"] or rate) / rate - 1) > 0.01:
            reading.warnings.append(
                f"{name} states {rate:g} Hz, but its time stamps give "
                f"{info['effective_srate']:.5g} Hz, which was taken."
            )
            rate = info["effective_srate"]
        about = (_field(_field(info, "desc"), "channels") or {}).get("channel", [])
        about = about if len(about) == values.shape[1] else [{}] * values.shape[1]
        firsts = [first for first, _ in info["segments"]]
        # Events keep their samples, though the stream's clock runs a little off its stated rate.
        clock = np.concatenate(
            [
                times[a] - times[0] + np.arange(b - a) / rate
                for a, b in pairwise([*firsts, len(times)])
            ]
        )
        recorded(
            reading,
            source.stem + f" {name}" * (len(signals) > 1),
            np.split(values, firsts[1:]),
            rate,
            [_field(own, "label") for own in about],
            units=[_field(own, "unit") for own in about],
            kinds=[_field(own, "type") for own in about],
            starts=clock[firsts].tolist(),
            events=[
                (t - times[0] + np.interp(t, times, clock - times + times[0]), text)
                for t, text in marks
            ],
        )


def read_c3d(source: Source, corrections: Settings, reading: Reading) -> None:
    import ezc3d

    with on_disk({"data.c3d": source}) as path:
        file = ezc3d.c3d(str(path))
    groups, frames = file["parameters"], file["header"]["points"]

    def listed_in(group: str, name: str) -> list[Any]:
        """A list of more than 255 goes on in NAME2, NAME3 and so on."""
        own = groups.get(group, {})
        return [v for key in own if re.fullmatch(rf"{name}\d*", key) for v in own[key]["value"]]

    points, analog = file["data"]["points"][:3], file["data"]["analogs"][0]
    held = {name: own for name, own in (("markers", points), ("analog", analog)) if own.size}
    taken = next(iter(_chosen(held, corrections, reading, one=True)))
    minutes, seconds = np.reshape(listed_in("EVENT", "TIMES"), (2, -1))
    onsets = 60 * minutes + seconds - frames["first_frame"] / (frames["frame_rate"] or 1)
    labels, sides = listed_in("EVENT", "LABELS"), listed_in("EVENT", "CONTEXTS")
    labels = [
        f"{side} {label}".strip()
        for side, label in zip(sides or [""] * len(labels), labels, strict=False)
    ]
    events = list(zip(onsets, labels, strict=False))
    if taken == "analog":
        names, units = listed_in("ANALOG", "LABELS"), listed_in("ANALOG", "UNITS")
        rate, units = file["header"]["analogs"]["frame_rate"], units + [""] * len(names)
        recorded(
            reading, source.stem, [analog.T], rate, names, units=units[: len(names)], events=events
        )
        return
    markers = listed_in("POINT", "LABELS")[: points.shape[1]]
    kinds = dict.fromkeys(markers, ("position", "".join(listed_in("POINT", "UNITS")[:1])))
    for kind in ("ANGLE", "FORCE", "MOMENT", "POWER"):  # a model's outputs are stored as points
        unit = "".join(listed_in("POINT", f"{kind}_UNITS")[:1])
        kinds |= dict.fromkeys(listed_in("POINT", f"{kind}S"), (kind.lower(), unit))
    names = [f"{marker} {axis}" for marker in markers for axis in "xyz"]
    values = points.T.reshape(points.shape[2], -1)
    recorded(
        reading,
        source.stem,
        [values],
        frames["frame_rate"],
        names,
        kinds=[kinds[marker][0] for marker in markers for _ in "xyz"],
        units=[kinds[marker][1] for marker in markers for _ in "xyz"],
        events=events,
        bad=[name for name, own in zip(names, values.T, strict=True) if np.isnan(own).all()],
    )


def read_tdms(source: Source, corrections: Settings, reading: Reading) -> None:
    """The channels of a group that share their length and their rate are one system."""
    from nptdms import TdmsFile

    with source.open() as file:
        sets: dict[tuple[str, int, float | None], list[Any]] = {}
        for group in TdmsFile.read(file).groups():
            for own in (
                own for own in group.channels() if len(own) > 1 and own.dtype.kind in "biufM"
            ):
                sets.setdefault(
                    (group.name, len(own), own.properties.get("wf_increment")), []
                ).append(own)
    titles = dict(zip(unique_names([group for group, _, _ in sets]), sets, strict=True))
    for title, key in _chosen(titles, corrections, reading).items():
        name, channels, step = source.stem + f" {title}" * (len(sets) > 1), sets[key], key[2]
        if not step or step == 1:  # LabVIEW writes 1 where no step was given
            columns = [c[:] if c.dtype.kind == "M" else c[:].astype(np.float64) for c in channels]
            read_columns(Table(columns, [[c.name] for c in channels]), name, corrections, reading)
            continue
        channels = [own for own in channels if own.dtype.kind != "M"]
        units = [str(own.properties.get("unit_string", "")) for own in channels]
        values = np.column_stack([own[:] for own in channels])
        recorded(reading, name, [values], 1 / step, [own.name for own in channels], units=units)


def read_abf(source: Source, corrections: Settings, reading: Reading) -> None:
    import pyabf

    with on_disk({"data.abf": source}) as path:
        file = pyabf.ABF(path)

    def sweep(number: int, channel: int) -> Any:
        file.setSweep(number, channel)
        return file.sweepY

    trials = [np.column_stack([sweep(n, c) for c in file.channelList]) for n in file.sweepList]
    tags = list(zip(file.tagTimesSec, file.tagComments, strict=True))
    starts = file.sweepTimesSec.tolist() if tags else None
    about = {"units": file.adcUnits, "events": tags, "starts": starts}
    recorded(reading, source.stem, trials, file.dataRate, file.adcNames, **about)


def read_atf(source: Source, corrections: Settings, reading: Reading) -> None:
    """A text table with a column for each signal of each sweep. Its line Signals= names them."""
    read_text(source, {**corrections, "extra_columns": "keep", "time_axis": "rows"}, reading)
    with open_lines(source, corrections, Reading("")) as text:
        line = re.search(r'(?m)^"?Signals="?(.*)', text.block)
    signals = re.findall(r'[^"\t,;]*[^"\t,; ][^"\t,;]*', line[1]) if line else []
    names, [table, *rest] = list(dict.fromkeys(signals)), reading.systems
    if rest or len(signals) != len(table.channels):
        return
    sweeps = np.array([np.flatnonzero(np.array(signals) == name) for name in names]).T
    units = ["".join(re.findall(r"\((.*)\)$", table.channels[i])) for i in sweeps[0]]
    trials = [trial[:, own] for own in sweeps for trial in table.trials]
    reading.systems = [table.with_trials(trials, channels=names, units=units)]
    reading.notes.append(f"Its {len(sweeps):,} sweeps are trials.")


def _field(element: Any, name: str) -> Any:
    """An XML element's child, which pyxdf holds in a list."""
    return ((element or {}).get(name) or [""])[0] or ""


def _chosen(
    held: dict[str, Any], corrections: Settings, reading: Reading, one: bool = False
) -> dict[str, Any]:
    reading.variables = names = list(held)
    if not held:
        raise ReadError("It holds no sampled signal. Check that it is the right file.")
    if corrections["variable"] != "auto":
        names = requested(corrections["variable"], names, reading)
    names = names[: 1 if one else None]
    if left := [name for name in held if name not in names]:
        reading.notes.append(f"Left out: {listed(left, 8)}. To read one, set variable to its name.")
    return {name: held[name] for name in names}
