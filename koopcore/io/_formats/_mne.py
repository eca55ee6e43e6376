"""Reads BrainVision, FIF and EyeLink files through MNE, and MNE's own objects."""

import re
from pathlib import Path
from typing import Any

import numpy as np

from koopcore._errors import DataError, ReadError
from koopcore.io._formats._recorded import on_disk, partner, recorded
from koopcore.io._limits import check_array
from koopcore.io._reading import Reading, Source
from koopcore.io._sets import BRAINVISION_PARTNER, named_in
from koopcore.typing import Settings

_KINDS = {"stim": "trigger", "mag": "magnetometer", "grad": "gradiometer", "misc": ""}
_KINDS |= {"eyegaze": "gaze", "pupil": "pupil"}
_NO_SIGNALS = ("chpi", "exci", "ias", "syst", "ref_meg", "gof")  # they describe the instrument
_JOINT = re.compile(r"(BAD|EDGE)[ _]boundary|New Segment/.*")
_BREAK = re.compile(f"BAD_ACQ_SKIP|{_JOINT.pattern}")
_BAD = re.compile(f"(?i:bad).*|{_JOINT.pattern}")  # as MNE itself leaves them out


def read_brainvision(source: Source, corrections: Settings, reading: Reading) -> None:
    import mne

    partners = {f"data{Path(name).suffix}": partner(source, name) for name in named_in(source)}
    with source.open() as file:
        header = BRAINVISION_PARTNER.sub(rb"\1data\3", file.read())
    with on_disk({"data.vhdr": Source("", header), **partners}) as path:
        raw = mne.io.read_raw_brainvision(path, verbose="error")
        values = _values(raw, path)
    values /= np.array([channel["range"] for channel in raw.info["chs"]])[:, None]  # it gives volts
    units = [raw._orig_units.get(name, "") for name in raw.ch_names]  # noqa: SLF001
    raw.annotations.rename(
        {text: text.partition("/")[2] or text for text in raw.annotations.description}
        | {text: text for text in raw.annotations.description if _BREAK.fullmatch(text)}
    )
    # The format does not say what a channel measures, and MNE takes any in volts for EEG.
    _continuous(raw, values, source.stem, reading, units=units, kinds=None)


def read_fif(source: Source, corrections: Settings, reading: Reading) -> None:
    import mne

    with on_disk({"data.fif": source}) as path, mne.use_log_level("critical"):
        if (content := mne.what(path)) == "epochs":
            from_mne(mne.read_epochs(path, proj=False), source.stem, reading)
        elif content in ("raw", "unknown"):
            raw = mne.io.read_raw_fif(path, allow_maxshield="yes", on_split_missing="ignore")
            _continuous(raw, _values(raw, path), source.stem, reading)
        else:
            raise ReadError(f"It holds MNE's {content} data. Give a raw or an epochs file.")


def read_eyelink(source: Source, corrections: Settings, reading: Reading) -> None:
    import mne

    with on_disk({"data.asc": source}) as path:
        kept = ["blinks", "saccades", "fixations"]
        raw = mne.io.read_raw_eyelink(path, create_annotations=kept, verbose="error")
    pixels = mne.io.constants.FIFF.FIFF_UNIT_PX
    units = ["px" * (channel["unit"] == pixels) for channel in raw.info["chs"]]
    _continuous(raw, raw.get_data(), source.stem, reading, _BREAK, units=units)


def from_mne(recording: Any, name: str, reading: Reading) -> None:
    """A Raw, Epochs or Evoked."""
    values = np.array(recording.get_data())  # of Epochs, this first drops the bad ones
    if hasattr(recording, "first_samp"):
        _continuous(recording, values, name, reading)
        return
    if not len(values):
        raise DataError("All of its epochs were dropped. See its drop_log.")
    trials = list(values.reshape(-1, *values.shape[-2:]).transpose(0, 2, 1))
    known: dict[str, Any] = _described(recording) | {"starts": [recording.tmin] * len(trials)}
    if hasattr(recording, "event_id"):
        names = {code: label for label, code in recording.event_id.items()}
        known["conditions"] = [names[code] for code in recording.events[:, 2]]
    recorded(reading, name, trials, **known)


def _values(raw: Any, path: Path) -> Any:
    if any(Path(name).resolve().parent != path.resolve().parent for name in raw.filenames):
        raise ReadError("It points to a file elsewhere, which is never read. Save it as one file.")
    check_array((len(raw.ch_names), raw.n_times), 16)
    return raw.get_data()


def _described(recording: Any) -> dict[str, Any]:
    from mne.defaults import DEFAULTS

    names, types = recording.ch_names, recording.get_channel_types()
    aside = [name for name, kind in zip(names, types, strict=True) if kind in _NO_SIGNALS]
    return {
        "rate": recording.info["sfreq"],
        "channels": names,
        "units": [DEFAULTS["si_units"].get(kind, "") for kind in types],
        "kinds": [_KINDS.get(kind, kind.upper()) for kind in types],
        "bad": [*recording.info["bads"], *aside],
    }


def _continuous(
    raw: Any, values: Any, name: str, reading: Reading, skips: re.Pattern[str] = _BAD, **known: Any
) -> None:
    """Annotations that `skips` matches are gaps, and the others events."""
    notes = raw.annotations
    marks = list(zip(notes.onset - raw.first_time, notes.duration, notes.description, strict=True))
    events = [(onset, text) for onset, _, text in marks if not skips.fullmatch(text)]
    gaps = [
        (onset, onset + length * (not _JOINT.fullmatch(text)))
        for onset, length, text in marks
        if skips.fullmatch(text)
    ]
    recorded(reading, name, [values.T], events=events, gaps=gaps, **_described(raw) | known)
