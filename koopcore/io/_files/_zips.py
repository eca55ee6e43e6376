"""Zips and compressed files. They are unpacked in memory, so no name in them is ever a path."""

import bz2
import gzip
import io
import lzma
import re
import stat
import struct
import zipfile
import zlib
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import IO, Any

from koopcore._errors import ReadError
from koopcore._runtime._resources import require_memory
from koopcore.io._limits import check_entries, check_file_size, check_unpacked
from koopcore.io._reading import Packed, Source, natural_order

DAMAGE = (zipfile.BadZipFile, zlib.error, lzma.LZMAError, EOFError, OSError, UnicodeError)
STREAMS: dict[str, Callable[[IO[bytes]], Any]] = {
    ".gz": gzip.open,
    ".bz2": bz2.open,
    ".xz": lzma.open,
}
# zipfile inflates bzip2 without bound, whatever size the header states.
_METHODS = (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED, zipfile.ZIP_LZMA)
_SCRIPTS = {
    "utf-8": r".",
    "gb2312": r"[\u3000-\u9fff\uff00-\uff5e]",
    "cp866": r"(?<![A-Za-z])[Ё-ё]{2,}(?![A-Za-z])",
    "cp932": r"[\u3000-\u9fff\uff00-\uff5e]{2,}",
}
_PIECE = 2**16
_UTF8_FLAG, _UNICODE_PATH = 0x800, 0x7075


def open_zip(source: Source) -> zipfile.ZipFile:
    """The archive, once its directory has passed the limits."""
    try:
        archive = zipfile.ZipFile(
            source.content if isinstance(source.content, Path) else source.open()
        )
    except (*DAMAGE, NotImplementedError) as error:
        raise ReadError(f"It is damaged or cut short ({error}). Save or copy it again.") from None
    check_entries(len(archive.infolist()))
    check_unpacked(sum(entry.file_size for entry in archive.infolist()), source.size)
    return archive


def open_entry(archive: zipfile.ZipFile, entry: zipfile.ZipInfo) -> IO[bytes]:
    if entry.flag_bits & 1:
        raise ReadError("It is protected by a password. Unpack the zip, and open the folder.")
    if entry.compress_type not in _METHODS:
        raise ReadError("It is packed by a rare method. Unpack the zip, and open the folder.")
    return archive.open(entry)


def members(source: Source) -> list[Source]:
    """The plain files in a zip, by name."""
    archive = open_zip(source)
    entries = [
        entry
        for entry in archive.infolist()
        if entry.filename[-1:] not in "/\\" and not stat.S_ISLNK(entry.external_attr >> 16)
    ]
    found = [
        Source(_inside(name), Packed(entry.file_size, entry.CRC, partial(_unpack, archive, entry)))
        for name, entry in zip(_names(entries), entries, strict=True)
    ]
    return sorted(found, key=lambda member: (natural_order(member.name), member.name))


def decompressed(source: Source, suffix: str) -> Source:
    """The one file in a .gz, .bz2 or .xz."""
    content = io.BytesIO()
    try:
        with source.open() as file:
            if suffix == ".gz":  # it ends with its size, but that need not be true
                file.seek(-4, io.SEEK_END)
                stated = int.from_bytes(file.read(), "little")
                file.seek(0)
                if stated <= 1032 * source.size:  # deflate can do no more, so it is cut short
                    check_unpacked(stated, source.size)
            stream = STREAMS[suffix](file)
            while piece := stream.read(2**24):
                content.write(piece)
                check_unpacked(content.tell(), source.size)
                require_memory(content.tell(), "Unpacking it", "Split it into smaller files.")
    except DAMAGE as error:
        raise ReadError(f"It is damaged or cut short ({error}). Save or copy it again.") from None
    name = source.name[: -len(suffix)] if source.suffix == suffix else source.name
    return Source(name, content.getvalue(), source.companions)


def _unpack(archive: zipfile.ZipFile, entry: zipfile.ZipInfo) -> bytes:
    check_file_size(entry.file_size)
    require_memory(2 * entry.file_size, "Unpacking it", "Unpack the zip, and open the folder.")
    content = io.BytesIO()
    try:
        with open_entry(archive, entry) as stream:
            while piece := stream.read(_PIECE):
                content.write(piece)
    except DAMAGE as error:
        raise ReadError(f"It is damaged in the zip ({error}). Pack it again.") from None
    return content.getvalue()


def _inside(name: str) -> str:
    """The name less any drive, root or step upwards."""
    parts = name.replace("\\", "/").split("/")
    return "/".join(part for part in parts if part.strip(".") and not part.endswith(":"))


def _names(entries: Sequence[zipfile.ZipInfo]) -> list[str]:
    """macOS writes UTF-8 without saying so, and Windows writes its own code page."""
    stated = [_stated_name(entry) for entry in entries]
    raw = [
        b"" if name else e.filename.encode("cp437") for name, e in zip(stated, entries, strict=True)
    ]
    encoding = _encoding(b"/".join(raw))
    return [name or own.decode(encoding) for name, own in zip(stated, raw, strict=True)]


def _stated_name(entry: zipfile.ZipInfo) -> str | None:
    extra = entry.extra
    while len(extra) >= 4:
        tag, length = struct.unpack_from("<HH", extra)
        if tag == _UNICODE_PATH:
            return extra[9 : 4 + length].decode("utf-8", "replace")
        extra = extra[4 + length :]
    return entry.filename if entry.flag_bits & _UTF8_FLAG else None


def _encoding(names: bytes) -> str:
    """The first encoding in which all names are words of one script, or else Western DOS."""
    for encoding, word in _SCRIPTS.items():
        with suppress(UnicodeError):
            if re.sub(word, "", names.decode(encoding)).isascii():
                return encoding
    return "cp850"
