"""Decodes a text file block by block, so that it is never held in memory whole."""

import io
import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO, Any

from charset_normalizer import from_bytes

from koopcore._errors import ReadError
from koopcore.io._reading import Reading, Source
from koopcore.typing import Settings

BLOCK = 2**21  # characters
_SAMPLE = 2**18  # bytes
_ENCODINGS = ["utf_8", "utf_16", "utf_16_le", "utf_16_be", "utf_32", "cp1252", "latin_1"]
_BROKEN_CELL = re.compile(r'(?<![^,;\t\n])"[^"\n]+\n[^"]{0,200}"(?=[,;\t\n])')
_HABITS: dict[re.Pattern[str], Any] = {
    re.compile(r"(?m)^[\[(]([^\[\]()\n,]*+,[^\[\]()\n]*+)[\])],?$"): r"\1",  # (1, 2)
    re.compile(r"(?m)^(?=[^;\n]*,)(?=[^;\n]*\.)([^;\n]*+);$"): r"\1",  # 1,2.5;
    re.compile(r"(?m)^(\d\d:[\d:.]+) -> (?=[^,;\t \n]*([,;\t ])?)"): (  # 12:00:01 -> 1,2
        lambda match: match[1] + (match[2] or ",")
    ),
    re.compile(r"(?m)(?<![^,;\t\n])'([^'\"\n]*+)'(?=[,;\t]|$)"): r'"\1"',  # '0:00.003',1
    re.compile(r'(?m)^"(?=[^"\n]*?(?:;|\.\d+,-?\d+\.|[^\W\d],))([^"\n]*+)"$'): r"\1",  # "1.5,2.5"
}
_VALUE = r" *([-+]?\d+\.?\d*(?:[eE][-+]?\d+)?|(?i:nan))"
_KEYED = re.compile(rf"(?<!\w)([^\W\d][\w()\[\]/%°]*)( ?[:=]){_VALUE}(?![\w:.])")
_LEADING_TIME = r"(\d[\d:.]*)(?: ->)?[ ,;\t]+"


class Lines:
    """A place in a text. `block` holds whole lines, each ending in a line feed."""

    def __init__(self, stream: IO[str]) -> None:
        self.block, self.place, self.number = "", 0, 1
        self._stream, self._rest = stream, ""
        self._habits: dict[re.Pattern[str], Any] = {}
        self.keys: list[str] = []
        """The columns' names, if each row repeats them."""
        self.more()

    def undo_habits(self, sample: list[str]) -> None:
        """From here on, rewrite rows that are printed in an odd way, if most of the sample is."""
        for pattern, replacement in (self._keyed_rows(sample) or _HABITS).items():
            if 2 * sum(bool(pattern.search(row[:2000])) for row in sample) > len(sample):
                self._habits[pattern] = replacement
                self.block, self.place = pattern.sub(replacement, self.block[self.place :]), 0

    def _keyed_rows(self, sample: list[str]) -> dict[re.Pattern[str], Any]:
        """How to keep only the values of rows such as "x:1.5,y:2", if nearly all are alike."""
        rows = [row[:2000].strip() for row in sample[-5:]] if len(sample) >= 5 else [""]
        row = sorted(rows, key=lambda row: len(_KEYED.findall(row)))[len(rows) // 2]
        time = re.match(_LEADING_TIME, row)
        parts = _KEYED.split(row[time.end() if time else 0 :])  # text, key, sign, value, text...
        if len(parts) == 1:
            return {}
        keys = parts[1::4]
        parts = [_VALUE if i % 4 == 3 else re.escape(part) for i, part in enumerate(parts)]
        pattern = re.compile(rf"(?m)^ *{_LEADING_TIME * bool(time)}{''.join(parts)}[ \t]*$")
        if sum(bool(pattern.match(row[:2000])) for row in sample) < 0.8 * len(sample):
            return {}
        self.keys = ["time"] * bool(time) + keys
        return {pattern: lambda match: "\t".join(match.groups())}

    def more(self) -> bool:
        """Add the next block to what is left of this one. False at the end of the text."""
        parts = [self._rest]
        while chunk := self._stream.read(BLOCK):
            parts.append(chunk)
            if end := chunk.rfind("\n") + 1 or chunk.rstrip("\r").rfind("\r") + 1:
                parts[-1], self._rest = chunk[:end], chunk[end:]
                break
        else:
            self._rest = ""
            last = "".join(parts).rstrip("\x1a\0")
            parts = [last + "\n"] if last else []
        text = "".join(parts)
        if "\r" in text:
            text = text.replace("\r\r\n", "\n").replace("\r\n", "\n").replace("\r", "\n")
        text = text.replace("\ufeff", "").replace("\0", "")
        if '"' in text:
            text = _BROKEN_CELL.sub(lambda match: match[0].replace("\n", " "), text)
        for pattern, replacement in self._habits.items():
            text = pattern.sub(replacement, text)
        self.block, self.place = self.block[self.place :] + text, 0
        return bool(text)

    def ahead(self) -> Iterator[str]:
        """The lines from here on, without moving."""
        offset = 0
        while self.place + offset < len(self.block) or self.more():
            start = self.place + offset
            end = self.block.index("\n", start)
            yield self.block[start:end]
            offset = end + 1 - self.place

    def take(self, pattern: re.Pattern[str]) -> list[str]:
        """The whole lines that match here, within this block."""
        match = pattern.match(self.block, self.place)
        lines = match[0].split("\n")[:-1] if match else []
        self.place, self.number = match.end() if match else self.place, self.number + len(lines)
        return lines

    def skip(self, count: int) -> None:
        for _ in zip(range(count), self, strict=False):
            pass

    def __iter__(self) -> Iterator[tuple[int, str]]:
        """Move through the lines, with their numbers."""
        while (line := next(self.ahead(), None)) is not None:
            self.place, self.number = self.place + len(line) + 1, self.number + 1
            yield self.number - 1, line


@contextmanager
def open_lines(source: Source, corrections: Settings, reading: Reading) -> Iterator[Lines]:
    with source.open() as file:
        encoding = _encoding(file.read(_SAMPLE), corrections["encoding"], reading)
        file.seek(0)
        yield Lines(io.TextIOWrapper(file, encoding, "replace", newline=""))


def _encoding(head: bytes, wanted: str, reading: Reading) -> str:
    whole_lines = head[: head.rfind(b"\n") // 4 * 4 or None] if len(head) == _SAMPLE else head
    options = _ENCODINGS if wanted == "auto" else [wanted]
    fits = from_bytes(whole_lines, threshold=1, cp_isolation=options, preemptive_behaviour=False)
    # Bytes are not UTF-8 by accident, however rare the characters that they spell.
    found = next((f for f in fits if f.encoding == "utf_8" and f.multi_byte_usage), fits.best())
    if wanted != "auto" and not found:
        raise ReadError(f"It is not text in {wanted}. Set another encoding.")
    if not found or len(re.findall(r"[\1-\x08]|\0+(?!\0|$)", str(found))) > len(str(found)) / 200:
        raise ReadError(
            "It is not a text table, but binary data of an unknown kind. If a header such as a "
            ".hea describes it, give both together. If not, export it as CSV, or save it as .npy."
        )
    if wanted == "auto" and found.encoding in ("cp1252", "latin_1"):
        reading.notes.append(
            "The text was taken as Western European. If names look wrong, set encoding."
        )
    return found.encoding
