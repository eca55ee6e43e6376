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
    ".parquet": rb"PAR1[\x00-\x1f]|ARROW1\x00|FEA1\x00",
    ".vhdr": rb"(\xef\xbb\xbf)?Brain ?Vision [^\n]*Header File",
    ".fif": rb"\x00\x00\x00\x64\x00\x00\x00\x1f",
    ".asc": rb"\*\* (CONVERTED FROM|DATE:[^\n]*\n\*\* TYPE: EDF_FILE)",
    ".xdf": rb"XDF:[\x01\x04\x08]",
    ".tdms": rb"TDSm....[\x00\x68\x69]",
    ".abf": rb"ABF[ 2][\x00-\xff]{0,4}[\x00\x3f]",
    ".atf": rb"(\xef\xbb\xbf)?ATF[\t ,;]+\d",
    ".nii": rb".{344}n\+1\x00|.{4}n\+2\x00",
    ".xls": rb"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1",
    ".zip": rb"PK(\x03\x04|\x05\x06)",
    ".gz": rb"\x1f\x8b\x08",
    ".bz2": rb"BZh\d1AY&SY",
    ".xz": rb"\xfd7zXZ\x00",
    ".pkl": rb"\x80[\x02\x03][c}\](\x8aX]|\x80[\x04\x05]\x95",
    ".pdf": rb"%PDF-\d|\x89PNG\r|\xff\xd8\xff|GIF8[79]a",
    "web page": rb"(?i:\s*<(!doctype html|html))",
    "markers": rb"Brain ?Vision [^\n]*Marker File",
    "pointer": rb"version https://git-lfs|(\.\./)*\.git/annex/objects/|/annex/objects/",
    "Octave text": rb"# Created by Octave[^\n]*\n# name:",
}
_UNREAD = {
    "EyeLink's binary file (edf2asc makes an .asc of it)": rb"SR_RESEARCH",
    "a DICOM image (dcm2niix makes NIfTI of it)": rb".{128}DICM",
    "a Neuralynx recording": rb"#{8} Neuralynx",
    "a Blackrock recording": rb"NEURAL(CD|SG|EV)|BRSMPGRP|BREVENTS",
    "a Plexon recording": rb"PLEX[\x64-\x6f]\x00",
    "an Intan recording": rb"\x02\x27\x91\xc6|\xac\x27\x91\xd6",
    "a Spike2 recording": rb"..\(C\) CED|S64pl",
    "a GDF recording": rb"GDF \d\.\d\d",
    "a Neuroscan recording": rb"Version 3\.0\x00",
    "a NetCDF 3 file": rb"CDF[\x01\x02\x05]",
    "an SQLite database": rb"SQLite format 3\x00",
    "an R data file": rb"RD[XA]\d\n|X\n\x00\x00\x00[\x02\x03]",
    "a TIFF image": rb"II\*\x00|MM\x00\*",
    "a program": rb"\x7fELF|MZ\x90\x00",
}
_SIGNATURES |= _UNREAD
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
    **{what: f"It seems to be {what}. Export the signals as EDF, NWB or CSV." for what in _UNREAD},
    ".koopscope": "It is a project. Open it with koopcore.open_project, or on the dashboard.",
    "web page": "It is a web page. Download the file itself, or save the table as CSV.",
    "markers": "It holds BrainVision markers. Give it together with its .vhdr and .eeg.",
    "pointer": "It only points to a file in Git LFS or git-annex. Fetch the file itself.",
    "Octave text": "It is in Octave's text format. Save it with save('-v7', ...).",
}
_OTHERS = {
    "an image or film": "png jpg jpeg gif bmp tif tiff svg webp heic ico eps fig mp4 mov avi mkv",
    "a document": "pdf doc docx ppt pptx odt odp rtf md rst tex bib html htm cff",
    "code": "py pyc ipynb m mlx r rmd jl c cpp h js css sh bat ps1 exe dll so",
    "a description or settings": "json yaml yml toml xml ini cfg lock lnk url md5 sha256",
    "part of an EEGLAB dataset, and is read only together with its .set": "fdt",
    "part of a BrainVision recording, and is read only together with its .vhdr": "vmrk eeg",
    "part of a WFDB record, and is read only together with its .hea": "atr qrs xws",
    "an index, or a list of channels": "tdms_index bvef bvct elp sfp locs ced bval bvec meta",
}
_OTHER = {f".{suffix}": what for what, suffixes in _OTHERS.items() for suffix in suffixes.split()}
_BIDS_SIDECAR = re.compile(
    r"(sub|task)-.*_(channels|electrodes|events|optodes|scans|sessions|physio|stim)\.tsv(\.gz)?"
)
_RESULT_HEADER = re.compile(
    r"system,group,subject,(mode,real,imag|x,y,x_3d),.*|.*,lost,best,problem(,.*)?"
)
_RESULT_ARRAYS = {"distances.npy", "eigenvalues.npy", "coordinates_3d.npy"}
_DOCUMENTS = ("readme", "license", "licence", "citation", "changes", "changelog", "requirements")
_HIDDEN = ("__macosx", "__pycache__", "$recycle.bin", "system volume information")
_CLUTTER = (
    "records",
    "annotators",
    "sha256sums.txt",
    "warnings.txt",
    "thumbs.db",
    "desktop.ini",
    "makefile",
    "icon\r",
)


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
