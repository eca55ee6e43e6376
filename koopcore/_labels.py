"""What counts as a label, and when two labels are the same."""

import math
import numbers
import re
import unicodedata
from collections.abc import Iterable

_EMPTY = re.compile(r"|[.?]|NA|na|NaT|NULL|null|(?i:nan|#?n/a|n\.a\.?|<na>|#na)")
"""As R, pandas, spreadsheets and databases write it. "none", "-" and "Na" can be real groups."""


def label_text(label: object) -> str | None:
    """The label without stray spaces, or None if it stands for an empty cell."""
    text = "" if label is None else " ".join(str(label).split())
    return None if _EMPTY.fullmatch(text) else text


def label_value(label: object) -> str | float | None:
    """A number stays a number. All else is a label's text."""
    if isinstance(label, numbers.Real) and not isinstance(label, bool) and math.isfinite(label):
        return int(label) if isinstance(label, numbers.Integral) else float(label)
    return label_text(label)


def one_spelling(labels: Iterable[object]) -> list[str | None]:
    """Each label as it is first spelled, whatever its case."""
    texts = [label_text(label) for label in labels]
    keys = {text: unicodedata.normalize("NFKC", text).casefold() for text in texts if text}
    if len(set(keys.values())) == 1 and all(len(text) <= 2 for text in keys):
        return texts  # case is all that tells them apart, as with the genotypes AA, Aa and aa
    first: dict[str, str] = {}
    return [text and first.setdefault(keys[text], text) for text in texts]
