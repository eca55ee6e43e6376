"""Reads BrainVision, FIF and EyeLink files through MNE."""

import re
from pathlib import Path
from typing import Any

import numpy as np

from koopcore._errors import ReadError
from koopcore.io._formats._recorded import on_disk, partner, recorded
from koopcore.io._limits import check_array
from koopcore.io._reading import Reading, Source
from koopcore.io._sets import BRAINVISION_PARTNER, named_in
from koopcore.typing import Settings

_KINDS = {"stim": "trigger", "mag": "magnetometer", "grad": "gradiometer", "misc": ""}
_KINDS |= {"eyegaze": "gaze", "pupil": "pupil"}
_NO_SIGNALS = ("chpi", "exci", "ias", "syst", "ref_meg", "gof")  # they describe the instrument
_BREAK = re.compile(r"BAD_ACQ_SKIP|(BAD|EDGE)[ _]boundary|New Segment/.*")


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
    _continuous(raw, values, source, reading, units=units, kinds=None)


def read_fif(source: Source, corrections: Settings, reading: Reading) -> None:
    import mne

    with on_disk({"data.fif": source}) as path, mne.use_log_level("critical"):
        if (content := mne.what(path)) == "epochs":
            epochs = mne.read_epochs(path, proj=False)
            names = {code: name for name, code in epochs.event_id.items()}
            recorded(
                reading,
                source.stem,
                list(epochs.get_data().transpose(0, 2, 1)),
                **_described(epochs),
                conditions=[names[code] for code in epochs.events[:, 2]],
                starts=[epochs.tmin] * len(epochs),
            )
        elif content in ("raw", "unknown"):
            raw = mne.io.read_raw_fif(path, allow_maxshield="yes", on_split_missing="ignore")
            _continuous(raw, _values(raw, path), source, reading)
        else:
            raise ReadError(f"It holds MNE's {content} data. Give a raw or an epochs file.")


def read_eyelink(source: Source, corrections: Settings, reading: Reading) -> None:
    import mne

    with on_disk({"data.asc": source}) as path:
        kept = ["blinks", "saccades", "fixations"]
        raw = mne.io.read_raw_eyelink(path, create_annotations=kept, verbose="error")
    pixels = mne.io.constants.FIFF.FIFF_UNIT_PX
    units = ["px" * (channel["unit"] == pixels) for channel in raw.info["chs"]]
    _continuous(raw, raw.get_data(), source, reading, units=units)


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


def _continuous(raw: Any, values: Any, source: Source, reading: Reading, **known: Any) -> None:
    notes = raw.annotations
    marks = list(zip(notes.onset - raw.first_time, notes.duration, notes.description, strict=True))
    events = [(onset, text) for onset, _, text in marks if not _BREAK.fullmatch(text)]
    gaps = [
        (onset, onset + length * (text == "BAD_ACQ_SKIP"))
        for onset, length, text in marks
        if _BREAK.fullmatch(text)
    ]
    recorded(reading, source.stem, [values.T], events=events, gaps=gaps, **_described(raw) | known)
