"""Reads WAV and the other sound files that libsndfile knows."""

import numpy as np

from koopcore._errors import ReadError
from koopcore.io._limits import check_array, check_unpacked
from koopcore.io._reading import Reading, Source, adopted, sample_type
from koopcore.typing import Settings

_BITS = {"PCM_U8": 8, "PCM_S8": 8, "PCM_24": 24, "PCM_32": 32}
"""Of integer samples. Other codes, such as µ-law and ADPCM, stand for 16 bits."""
_FRACTIONS = ("FLOAT", "DOUBLE", "VORBIS", "OPUS", "MPEG_LAYER_III")


def read_sound(source: Source, corrections: Settings, reading: Reading) -> None:
    import soundfile

    try:
        with source.open() as file, soundfile.SoundFile(file) as sound:
            shape, kind, rate = (sound.frames, sound.channels), sound.subtype, sound.samplerate
            bits = _BITS.get(kind, 16)
            stored = {"DOUBLE": "f8", "FLOAT": "f4", "PCM_32": "i4"}.get(kind, "i2")
            dtype = np.dtype(sample_type(np.dtype(stored), shape[0] * shape[1]))
            check_array(shape, dtype.itemsize)
            check_unpacked(shape[0] * shape[1], source.size)
            samples = sound.read(sound.frames, dtype.name, always_2d=True)
            cut_short = any(
                line.startswith("data") and "should be" in line
                for line in sound.extra_info.split("\n")
            )
    except soundfile.LibsndfileError as error:
        raise ReadError(
            f"It is not a sound file, or is damaged ({error.error_string.rstrip('.')}). Save it "
            "again as WAV."
        ) from None
    if cut_short or len(samples) < shape[0]:
        reading.warnings.append(
            "It is shorter than its header says, and may be cut short. What is there was read."
        )
    if kind not in _FRACTIONS:
        samples *= 2.0 ** (bits - 1)  # libsndfile divided by this, exactly
    reading.systems = [adopted(samples, source.stem, rate=rate)]
    values = "as stored" if kind in _FRACTIONS else f"signed {bits}-bit integers, not rescaled"
    reading.notes.append(
        f"It is {len(samples):,} × {shape[1]:,}, read as time × channels. The values are {values}. "
        f"The rate of {rate:g} Hz is stated in the header."
    )
