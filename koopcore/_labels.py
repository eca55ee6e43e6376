"""What counts as a label, and when two labels are the same."""

import math
import numbers
import re
import unicodedata
from collections.abc import Iterable
from typing import Any

_EMPTY = re.compile(r"|[.?]|NA|na|NaT|NULL|null|(?i:nan|#?n/a|n\.a\.?|<na>|#na)")
"""As R, pandas, spreadsheets and databases write it. "none", "-" and "Na" can be real groups."""
_NUMBER = re.compile(
    r"[-+]?((0|[1-9]\d{0,14})(\.\d*|,(?!\d{3}$)\d+)?|0,\d{3}|\.\d+)([eE][-+]?\d\d?)?", re.ASCII
)


def label_text(label: object) -> str | None:
    """The label without stray spaces, or None if it stands for an empty cell."""
    text = "" if label is None else " ".join(str(label).split())
    return None if _EMPTY.fullmatch(text) else text


def label_value(label: object) -> str | float | None:
    """A number stays a number. All else is a label's text."""
    if isinstance(label, numbers.Real) and not isinstance(label, bool) and math.isfinite(label):
        return int(label) if isinstance(label, numbers.Integral) else float(label)
    return label_text(label)


def typed(cell: Any) -> Any:
    """A cell as a number, unless it is written as a code such as 007. 1,234 stays as typed."""
    if not isinstance(cell, str):
        return int(cell) if isinstance(cell, float) and cell.is_integer() else cell
    if not _NUMBER.fullmatch(text := cell.strip().replace("−", "-")):
        return cell
    return int(text) if text.lstrip("+-").isdigit() else float(text.replace(",", "."))


def one_spelling(labels: Iterable[object]) -> list[str | None]:
    """Each label as it is first spelled, whatever its case."""
    texts = [label_text(label) for label in labels]
    keys = {text: unicodedata.normalize("NFKC", text).casefold() for text in texts if text}
    if len(set(keys.values())) == 1 and all(len(text) <= 2 for text in keys):
        return texts  # case is all that tells them apart, as with the genotypes AA, Aa and aa
    first: dict[str, str] = {}
    return [text and first.setdefault(keys[text], text) for text in texts]
