"""Joins the files that make one recording: a header and its samples, an atlas, BIDS sidecars."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from os.path import commonprefix
from posixpath import basename, dirname

from koopcore._errors import KoopscopeError
from koopcore.io._reading import Source

BRAINVISION_PARTNER = re.compile(
    rb"(?mi)^((?:Data|Marker)File=)(?:[^\r\n]*[/\\])?([^\r\n]*?)(\.\w+) *(?=\r?$)"
)
_WFDB_PARTNER = re.compile(rb"(?m)^ *([-\w]+\.\w+)[ \t]+\d")
_SAME_STEM = {".set": (".fdt",), ".vhdr": (".eeg", ".vmrk", ".dat", ".seg"), ".hea": (".atr",)}
_ATLAS = re.compile(r".*(atlas|mask|parc|label|dseg|roi).*\.nii(\.gz)?", re.IGNORECASE)
_NIFTI = re.compile(r".*\.nii(\.gz)?", re.IGNORECASE)
BIDS_NAME = re.compile(r"(sub-[^_]+(?:_[a-z]+-[^_]+)*)_(eeg|meg|ieeg|emg|nirs|bold)\.[\w.]+")
EVENTS = ("_events.tsv", "_events.csv", "-events.tsv", "-events.csv")
_NOT_RAW = ("derivatives", "sourcedata", "code", "stimuli", "phenotype")


def named_in(header: Source) -> list[str]:
    """The files in which a BrainVision or WFDB header says that its data are."""
    with suppress(OSError, KoopscopeError), header.open() as file:
        if header.suffix == ".hea":
            return [name.decode() for name in _WFDB_PARTNER.findall(file.read(10**6))]
        found = BRAINVISION_PARTNER.findall(file.read(10**6))
        return [(stem + suffix).decode(errors="replace") for _, stem, suffix in found]
    return []


def partner_names(source: Source) -> list[str]:
    """What the other files of its set may be called."""
    names = [source.stem + suffix for suffix in _SAME_STEM.get(source.suffix, ())]
    names += named_in(source) if source.suffix in (".vhdr", ".hea") else []
    if bids := BIDS_NAME.fullmatch(basename(source.name)):
        names += [f"{bids[1]}_{end}" for end in ("events.tsv", "channels.tsv", f"{bids[2]}.json")]
    return names + [source.stem + end for end in EVENTS]


def joined(sources: Sequence[Source]) -> list[Source]:
    """The recordings with their companions, which are then no recordings themselves."""
    roots = [dirname(s.name) for s in sources if basename(s.name) == "dataset_description.json"]
    aside = tuple(f"{root}/{folder}/".lstrip("/") for root in roots for folder in _NOT_RAW)
    sources = [source for source in sources if not source.name.startswith(aside)]
    by_name = {source.name.lower(): source for source in sources}
    atlases = [source for source in sources if _is_atlas(source)]
    result = []
    for source in sources:
        folder = source.name.removesuffix(basename(source.name))
        names = dict.fromkeys(f"{folder}{name}".lower() for name in partner_names(source))
        found = [by_name[name] for name in names if name in by_name and by_name[name] != source]
        if _NIFTI.fullmatch(source.name) and source not in atlases:
            shared = [len(commonprefix([source.name, a.name])) for a in atlases]  # noqa: RUF071
            found += [own for own, n in zip(atlases, shared, strict=True) if n == max(shared)]
        result.append(replace(source, companions=(*found,)) if found else source)
    taken = {own.name for source in result for own in source.companions}
    return [source for source in result if source.name not in taken]


def with_atlas(sources: Sequence[Source], atlas: Source) -> list[Source]:
    """Each image with this atlas, in place of any that lay beside it."""
    return [
        replace(s, companions=(*(c for c in s.companions if not _NIFTI.fullmatch(c.name)), atlas))
        if _NIFTI.fullmatch(s.name)
        else s
        for s in sources
    ]


def _is_atlas(source: Source) -> bool:
    name = basename(source.name)
    return bool(_ATLAS.fullmatch(name)) and not BIDS_NAME.fullmatch(name)
