"""Tells what a file is: by its content where that is plain, and otherwise by its extension."""

import csv
import re
import zipfile
from pathlib import PurePosixPath

from koopcore._errors import ReadError
from koopcore.io._files._zips import DAMAGE
from koopcore.io._reading import Source

_HDF5 = b"\x89HDF\r\n\x1a\n"
_SIGNATURES = {
    ".npy": rb"\x93NUMPY",
    ".mat": rb"MATLAB.{118}(\x00[\x01\x02]IM|[\x01\x02]\x00MI)",
    ".tar": rb".{257}ustar[\x00 ]|7z\xbc\xaf|Rar!\x1a",
    ".h5": rb"(|.{512}|.{1024}|.{2048})" + re.escape(_HDF5),
    ".wav": rb"(RIF[FX]|RF64)....WAVE|riff.{20}wave|fLaC[\x00\x80]|OggS\x00|FORM....AIF[FC]",
    ".edf": rb"(0 {7}|\xffBIOSEMI).{160}[ \d]\d\D[ \d]\d\D[^\n]{18}",
    ".safetensors": rb'....\x00{4}\{\s*"',
    ".parquet": rb"PAR1[\x00-\x1f]",
    ".xls": rb"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1",
    ".zip": rb"PK(\x03\x04|\x05\x06)",
    ".gz": rb"\x1f\x8b\x08",
    ".bz2": rb"BZh\d1AY&SY",
    ".xz": rb"\xfd7zXZ\x00",
    ".pkl": rb"\x80[\x02\x03][c}\](\x8aX]|\x80[\x04\x05]\x95",
    ".pdf": rb"%PDF-\d|\x89PNG\r|\xff\xd8\xff|GIF8[79]a",
    "web page": rb"(?i:\s*<(!doctype html|html))",
    "pointer": rb"version https://git-lfs|(\.\./)*\.git/annex/objects/|/annex/objects/",
    "Octave text": rb"# Created by Octave[^\n]*\n# name:",
}
_PICKLE = (
    "It holds pickled Python objects, which are never loaded because they can run code. Save the "
    "arrays with numpy.savez, or the tensors with safetensors.torch.save_file."
)
_REFUSALS = {
    **dict.fromkeys((".pkl", ".pickle", ".pt", ".pth", ".ckpt", ".joblib"), _PICKLE),
    **dict.fromkeys(
        (".tar", ".tgz", ".7z", ".rar"),
        "Of archives, only zips are read. Unpack it, and open the folder.",
    ),
    ".koopscope": "It is a project. Open it with koopcore.open_project, or on the dashboard.",
    "web page": "It is a web page. Download the file itself, or save the table as CSV.",
    "pointer": "It only points to a file in Git LFS or git-annex. Fetch the file itself.",
    "Octave text": "It is in Octave's text format. Save it with save('-v7', ...).",
}
_OTHERS = {
    "an image or film": "png jpg jpeg gif bmp tif tiff svg webp heic ico eps fig mp4 mov avi mkv",
    "a document": "pdf doc docx ppt pptx odt odp rtf md rst tex bib html htm cff",
    "code": "py pyc ipynb m mlx r rmd jl c cpp h js css sh bat ps1 exe dll so",
    "a description or settings": "json yaml yml toml xml ini cfg lock lnk url md5 sha256",
    "part of an EEGLAB dataset, and is read only together with its .set": "fdt",
}
_OTHER = {f".{suffix}": what for what, suffixes in _OTHERS.items() for suffix in suffixes.split()}
_BIDS_SIDECAR = re.compile(r"sub-.*_(channels|electrodes|events|optodes|scans|sessions)\.tsv")
_RESULT_HEADER = re.compile(
    r"system,group,subject,(mode,real,imag|x,y,x_3d),.*|.*,lost,best,problem(,.*)?"
)
_RESULT_ARRAYS = {"distances.npy", "eigenvalues.npy", "coordinates_3d.npy"}
_DOCUMENTS = ("readme", "license", "licence", "citation", "changes", "changelog", "requirements")
_HIDDEN = ("__macosx", "__pycache__", "$recycle.bin", "system volume information")
_CLUTTER = ("warnings.txt", "thumbs.db", "desktop.ini", "makefile", "icon\r")


def is_recording(name: str) -> bool:
    """Whether a file in a folder is worth a mention: not hidden, and not documentation."""
    path = PurePosixPath(name.lower())
    hidden = any(part.startswith((".", "~$")) or part in _HIDDEN for part in path.parts)
    document = path.stem in _DOCUMENTS or path.suffix[1:] in (*_DOCUMENTS, "md")
    return bool(path.name) and not (hidden or document or path.name in _CLUTTER)


def other_kind(name: str) -> str | None:
    """What a file is, if its name shows that it is no recording."""
    path = PurePosixPath(name.lower())
    return "a BIDS sidecar" if _BIDS_SIDECAR.fullmatch(path.name) else _OTHER.get(path.suffix)


def is_result(source: Source, suffix: str | None) -> bool:
    """Whether it is a table that Koopscope wrote, whatever it is now called."""
    with source.open() as file:
        if suffix == ".npz":
            try:
                names = set(zipfile.ZipFile(file).namelist())
            except (*DAMAGE, NotImplementedError):  # its reader says so
                return False
            return {"names.npy", "groups.npy", "subjects.npy"} < names and bool(
                names & _RESULT_ARRAYS
            )
        lines = [file.readline(100_000).decode("utf-8-sig", "replace").rstrip() for _ in range(2)]
    if _RESULT_HEADER.fullmatch(lines[0].replace('"', "")):
        return True
    if not lines[0].startswith(("system,", '"system",')) or "\r" in "".join(lines):
        return False
    header, first = (next(csv.reader([line]), []) for line in lines)
    return first[:2] == [header[1], "0.0"]  # the corner of a matrix of distances


def refuse_if_unreadable(suffix: str) -> None:
    if suffix in _REFUSALS:
        raise ReadError(_REFUSALS[suffix])


def true_suffix(source: Source) -> str | None:
    """The usual extension of such content, ".txt" for lines with numbers, or None if unknown."""
    with source.open() as file:
        head = file.read(4096)
    for suffix, signature in _SIGNATURES.items():
        if re.match(signature, head, re.DOTALL):
            return _zip_suffix(source) if suffix == ".zip" else suffix
    plain = head.startswith((b"\xff\xfe", b"\xfe\xff")) or not re.search(rb"[\x00-\x08]", head)
    return ".txt" if plain and re.search(rb"\d[^\r\n]*[\r\n]", head) else None


def _zip_suffix(source: Source) -> str:
    try:
        with source.open() as file, zipfile.ZipFile(file) as archive:
            names = archive.namelist()
    except (*DAMAGE, NotImplementedError):
        return ".zip"
    if {"xl/workbook.xml", "xl/workbook.bin", "content.xml"} & set(names):
        return ".xlsx"
    if any(re.fullmatch(r"[^/]*/data\.pkl", name) for name in names) and source.suffix != ".zip":
        return ".pkl"
    arrays = source.suffix != ".zip" and names and all(name.endswith(".npy") for name in names)
    return ".npz" if arrays or source.suffix == ".npz" else ".zip"
