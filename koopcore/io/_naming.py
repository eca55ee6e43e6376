"""Finds groups and subjects in names such as "sub-01_rest" or "control/rat3/day2"."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

Values = tuple[str | None, ...]

_SUBJECTS = (
    "sub|subj|subject|s|p|pp|participant|patient|id|animal|rat|mouse|monkey|fish|fly|seed|pt|user"
)
_GROUPS = "task|cond|condition|group|grp|class|model"
_REPEATS = "run|ses|sess|session|trial|rep|block|day|part|take|seg|acq|rec|layer|seq"
_KEYED = re.compile(
    rf"(?<![^\W_])({_SUBJECTS}|{_GROUPS}|{_REPEATS})(?:[-_ ]?(\d+)|[-=]([^\W_]+))(?![^\W_])", re.I
)
_NUMBERED = re.compile(r"([^\W\d_]+)-?\d+")
_MOST = 0.8  # of the names; "run_01" beside "walk_01" is a group and not a key


@dataclass(frozen=True)
class Piece:
    """What stands at one place in each name, or after one word such as "sub"."""

    values: Values
    key: str = ""

    @property
    def distinct(self) -> list[str]:
        return [value for value in dict.fromkeys(self.values) if value is not None]


def pieces(names: Sequence[str]) -> list[Piece]:
    """Those in which the names differ."""
    keyed, rests = _take_keyed(names)
    paths = [rest.split("/") for rest in rests]
    folders = _align([path[:-1] for path in paths])
    found: dict[Values, Piece] = {}
    for piece in [*keyed, *folders, *_align([_words(path[-1]) for path in paths])]:
        for own in (piece, _letters(piece)):
            values = _one_spelling(own.values)
            if len(set(values) - {None}) > 1:
                found.setdefault(values, Piece(values, own.key))
    return list(found.values())


def guess(found: Sequence[Piece]) -> tuple[Piece | None, Piece | None]:
    """The pieces that seem to be the group and the subject. A bare number is taken for neither."""
    repeated = [p for p in found if len(p.distinct) < sum(v is not None for v in p.values)]
    codes = (
        p
        for p in repeated
        if not p.key and len(p.distinct) > 3 and all(map(_NUMBERED.fullmatch, p.distinct))
    )
    named = (p for p in found if re.fullmatch(_SUBJECTS, p.key))
    subject = next(named, None) or max(codes, key=lambda p: len(p.distinct), default=None)
    worded = [p for p in repeated if p is not subject and _is_worded(p)]
    stated = (p for p in repeated if re.fullmatch(_GROUPS, p.key))
    return next(stated, None) or min(worded, key=lambda p: bool(p.key), default=None), subject


def subjects(names: Sequence[str], groups: Values) -> Values:
    """Each name's subject, where the names leave little doubt.

    A word such as "sub" or "rat" marks one. So does a code that several recordings of a group
    share, and a name that they share and no other group has.
    """
    found = pieces(names)
    if named := next((piece for piece in found if re.fullmatch(_SUBJECTS, piece.key)), None):
        return named.values
    folders = [
        group if f"{group}/" not in name else str(group).partition("/")[0]
        for name, group in zip(names, groups, strict=True)
    ]
    shared = [piece for piece in found if not piece.key and _is_shared(piece, folders)]
    shared.sort(key=lambda piece: all(value.isdigit() for value in piece.distinct))
    return shared[0].values if shared else (None,) * len(names)


def without_subject(folder: str, subject: str) -> str:
    """A folder's path less the subject, and less any run or session: "control/s01/day2"."""
    kept = []
    for part in folder.split("/"):
        rest = _KEYED.sub(lambda match: match[0] * (not _is_repeat(match)), part)
        words = re.split(rf"(?<![^\W_]){re.escape(_key(subject))}(?![^\W_])", _key(rest))
        kept.append((rest if len(words) == 1 else "".join(words)).strip("_- ."))
    return "/".join(filter(None, kept))


def joined(chosen: Sequence[Piece]) -> Values:
    """One label for each name, from these pieces of it."""
    rows = zip(*(piece.values for piece in chosen), strict=True)
    return tuple(" ".join(filter(None, row)) or None for row in rows)


def _is_shared(piece: Piece, groups: Sequence[str | None]) -> bool:
    cells = Counter(cell for cell in zip(groups, piece.values, strict=True) if all(cell))
    each = Counter(group for group, _ in cells)
    if len(each) < 2 or min(each.values()) < 2 or cells.total() < _MOST * len(groups):
        return False
    if len(cells) > _MOST * cells.total():  # too few recordings share one
        return False
    coded = all(re.search(rf"\d$|^(?i:{_SUBJECTS})[A-Z]$", value) for value in piece.distinct)
    return (coded and len(piece.distinct) > 2) or len(cells) == len({value for _, value in cells})


def _is_repeat(match: re.Match[str]) -> bool:
    return bool(match[2] and re.fullmatch(_REPEATS, match[1].lower()))


def _key(value: str) -> str:
    return re.sub(r"(?<![\d.])0+(?=\d)", "", value.casefold())


def _take_keyed(names: Sequence[str]) -> tuple[list[Piece], list[str]]:
    """The pieces that a known word introduces, and the names without them."""
    counts = Counter(key for name in names for key in _keys(name))
    bids = counts["sub"] >= _MOST * len(names)  # where "run-2" is a key, however few have it
    columns: dict[str, list[str | None]] = {}
    rests = []
    for row, name in enumerate(names):
        rest = name
        for match in reversed(list(_KEYED.finditer(name))):
            key = match[1].lower()
            if counts[key] >= _MOST * len(names) or (bids and "-" in match[0]):
                bare = match[3] and not re.fullmatch(_SUBJECTS, key)
                columns.setdefault(key, [None] * len(names))[row] = match[3 if bare else 0]
                rest = rest[: match.start()] + rest[match.end() :]
        rests.append(rest)
    return [Piece(tuple(columns[key]), key) for key in counts if key in columns], rests


def _keys(name: str) -> Iterable[str]:
    return dict.fromkeys(match[1].lower() for match in _KEYED.finditer(name))


def _words(stem: str) -> list[str]:
    """Split at the strongest mark that it has, so that "eyes-open_2" keeps its hyphen."""
    for mark in (r"[_\s,]+", r"-+", r"(?<=\d)(?=[^\W\d_]{3}|[^\W\d_]+\d)"):
        if len(words := re.split(mark, stem)) > 1:
            break
    return [bare for word in words if (bare := word.strip("-.()[]"))]


def _align(rows: Sequence[Sequence[str]]) -> list[Piece]:
    """Columns of words. In longer rows, as "s1 eyes open" beside "s1 rest", one takes several."""
    lengths = sorted(map(len, rows))
    width = lengths[len(lengths) // 10] if lengths else 0  # a few odd names do not set it

    def columns(wide: int) -> list[Piece]:
        table = []
        for row in rows:
            stop = wide + 1 + len(row) - width
            cells = [*row[:wide], " ".join(row[wide:stop]), *row[stop:]]
            table.append([cell or None for cell in cells] if stop > wide else [None] * width)
        return [Piece(column) for column in zip(*table, strict=True)]

    options = map(columns, range(width))
    return min(options, key=lambda own: sum(len(piece.distinct) for piece in own), default=[])


def _letters(piece: Piece) -> Piece:
    """Less the number: "ctrl01" and "pat07" are subjects, and also name their groups."""
    matches = [_NUMBERED.fullmatch(value or "") for value in piece.values]
    numbered = sum(map(bool, matches)) >= _MOST * len(matches)
    return Piece(tuple(match[1] if match and numbered else None for match in matches))


def _one_spelling(values: Values) -> Values:
    """The first spelling of each, whatever its case and leading zeros."""
    first: dict[str, str] = {}
    return tuple(value and first.setdefault(_key(value), value) for value in values)


def _is_worded(piece: Piece) -> bool:
    """Whether its values differ in more than a number."""
    return len({re.sub(r"[\d\W_]", "", value) for value in piece.distinct}) == len(piece.distinct)
