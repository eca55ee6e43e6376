"""The project file: a zip of project.json and one .npy for each system. See docs/formats.md."""

import hashlib
import json
import math
import zipfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import IO, Any

import numpy as np
from numpy.lib import format as npy
from numpy.typing import NDArray

from koopcore._errors import KoopscopeError, Notice, ReadError
from koopcore._runtime._resources import require_memory
from koopcore._system import DESCRIPTION, System

SUFFIX = ".koopscope"
VERSION = 2
_FORMAT = "koopscope-project"
_INDEX = "project.json"
_COMPRESS_UP_TO = 50e6  # bytes; beyond this it would take seconds and gain little
_TIME = (1980, 1, 1, 0, 0, 0)  # the same project always gives the same bytes


def data_hash(system: System) -> str:
    """The SHA-256 of the samples as they are stored: trials end to end, row by row."""
    return hashlib.sha256(_stored(system).data).hexdigest()


def write_archive(
    file: IO[bytes],
    systems: Sequence[tuple[System, bool]],
    queries: Sequence[System],
    fields: Mapping[str, Any],
    compress: bool = True,
) -> None:
    """Each system comes with whether it is in use."""
    arrays: dict[str, System] = {}

    def described(system: System, name: str) -> dict[str, Any]:
        arrays[f"{name}.npy"] = system
        return {key: getattr(system, key) for key in DESCRIPTION} | {
            "trials": system.lengths,
            "file": f"{name}.npy",
            "sha256": data_hash(system),
            "inputs": system.inputs and described(system.inputs, f"{name}-inputs"),
        }

    entries = [
        described(system, f"systems/{number:06}") | {"use": use}
        for number, (system, use) in enumerate(systems, 1)
    ]
    index = {"format": _FORMAT, "version": VERSION, **fields, "systems": entries}
    index["queries"] = [described(own, f"queries/{n:06}") for n, own in enumerate(queries, 1)]
    small = sum(system.samples.nbytes for system in arrays.values()) <= _COMPRESS_UP_TO
    with zipfile.ZipFile(file, "w") as archive:
        text = json.dumps(index, indent=1, allow_nan=False)
        archive.writestr(_member(_INDEX, compress=True), text)
        for name, system in arrays.items():
            with archive.open(_member(name, compress and small), "w", force_zip64=True) as stream:
                npy.write_array(stream, _stored(system), allow_pickle=False)


def read_archive(file: IO[bytes]) -> tuple[list[tuple[System, bool]], dict[str, Any]]:
    """What `write_archive` was given, with the queries among the fields."""
    try:
        with zipfile.ZipFile(file) as archive:
            index = _read_index(archive)
            sizes = [member.file_size for member in archive.infolist()]
            needed = sum(sizes) + 2 * max(sizes, default=0)
            require_memory(needed, "Opening it", "Open it on a larger machine.")
            systems = [(_read_system(archive, own), bool(own["use"])) for own in index["systems"]]
            queries = [_read_system(archive, own) for own in index.get("queries", ())]
            return systems, index | {"queries": queries}
    except KoopscopeError:
        raise
    except Exception as error:  # zip, zlib, JSON and NumPy each fail in their own way
        raise damaged(error) from None


def holds_unused(path: Path) -> bool:
    """Whether there is a project at `path` with systems that are not in use."""
    try:
        with zipfile.ZipFile(path) as archive:
            return not all(entry["use"] for entry in _read_index(archive)["systems"])
    except Exception:  # as in `read_archive`
        return False


def damaged(cause: object) -> ReadError:
    return ReadError(
        f"It is not a Koopscope project, or is damaged ({cause}). Save or copy it again."
    )


def _member(name: str, compress: bool) -> zipfile.ZipInfo:
    member = zipfile.ZipInfo(name, _TIME)
    member.compress_type = zipfile.ZIP_DEFLATED if compress else zipfile.ZIP_STORED
    member.external_attr = 0o644 << 16
    return member


def _stored(system: System) -> NDArray[Any]:
    return np.ascontiguousarray(system.samples, system.samples.dtype.newbyteorder("<"))


def _read_index(archive: zipfile.ZipFile) -> dict[str, Any]:
    require_memory(30 * archive.getinfo(_INDEX).file_size, "Its index", "Check the file.")
    with archive.open(_INDEX) as stream:
        index: dict[str, Any] = json.loads(stream.read(archive.getinfo(_INDEX).file_size))
    version = index["version"]
    if index["format"] != _FORMAT or type(version) is not int or version < 1:
        raise damaged("its index names another format")
    if version > VERSION:
        raise ReadError(
            f"It was saved by a newer Koopscope, in format version {version}, and this one reads "
            f"up to version {VERSION}. Update Koopscope to open it."
        )
    return _from_version_1(index) if version == 1 else index


def _from_version_1(index: dict[str, Any]) -> dict[str, Any]:
    """Its systems had fewer labels and no inputs, and its warnings were plain text."""
    return index | {
        "systems": [dict.fromkeys((*DESCRIPTION, "inputs")) | own for own in index["systems"]],
        "results": [own | {"prose": own["method"], "warnings": []} for own in index["results"]],
        "warnings": [Notice(text).to_json() for text in index["warnings"]],
    }


def _read_system(archive: zipfile.ZipFile, entry: Mapping[str, Any]) -> System:
    lengths, member = entry["trials"], archive.getinfo(entry["file"])
    with archive.open(member) as stream:
        old = npy.read_magic(stream) == (1, 0)
        shape, _, dtype = (npy.read_array_header_1_0 if old else npy.read_array_header_2_0)(stream)
        fits = dtype.kind == "f" and math.prod(shape) * dtype.itemsize <= member.file_size
        if not fits or shape != (sum(lengths), len(entry["channels"])) or min(lengths) < 1:
            raise damaged(f"{member.filename} does not match the index")
        stream.seek(0)
        samples = npy.read_array(stream, allow_pickle=False)
    trials = np.split(samples, np.cumsum(lengths[:-1], dtype=np.intp))
    inputs = entry["inputs"] and _read_system(archive, entry["inputs"])
    system = System(trials, inputs=inputs, **{name: entry[name] for name in DESCRIPTION})
    if data_hash(system) != entry["sha256"]:
        raise damaged(f"the samples of {system.name} have changed")
    return system
