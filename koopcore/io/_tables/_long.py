"""Groups the rows of a long table by its label columns, and gives each channel a column."""

import itertools
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any
from unicodedata import normalize

import numpy as np
from numpy.typing import NDArray

from koopcore._errors import ReadError
from koopcore._labels import one_spelling, typed
from koopcore.io._limits import check_array, check_entries
from koopcore.io._reading import Reading
from koopcore.io._tables._columns import Column, find_column, label_role, label_texts, named_labels
from koopcore.typing import Floats, Ints, Settings

_MAY_BE_SIGNALS = ("group", "trial", "subject")


@dataclass(frozen=True, eq=False)
class Label:
    role: str
    column: Column
    codes: Ints
    """For each row, the place of its label in `texts`."""
    texts: list[str]

    def at(self, rows: Ints) -> "Label":
        return Label(self.role, self.column, self.codes[rows], self.texts)


def find_labels(columns: Sequence[Column], corrections: Settings, reading: Reading) -> list[Label]:
    """The columns that are named as labels, and whose values repeat as labels do."""
    if (named := named_labels(corrections)) is not None:
        return [_label(r, find_column(columns, n, "label_columns")) for n, r in named.items()]
    labels = []
    for column in columns:
        role = label_role(column.name)
        if (
            not role
            or column.values.dtype.kind in "Mm"
            or column.name == corrections["time_column"]
        ):
            continue
        label = _label(role, column)
        counts = np.bincount(label.codes)
        if 2 * len(counts) > len(label.codes):
            continue
        if role == "channel":
            balanced = not column.numeric or (column.whole and 2 * counts.min() >= counts.max())
            others = sum(other.numeric and other is not column for other in columns)
            repeats = len(counts) > 1 and (not column.numeric or _takes_turns(label.codes))
            if corrections["layout"] == "wide" or not (balanced and others and repeats):
                continue
        elif "" in label.texts and 2 * counts[label.texts.index("")] > len(label.codes):
            if label.texts[0] == "":  # marks events
                continue
            reading.notes.append(f"Each label in column {column.name} holds until the next.")
            filled = np.where(label.codes != label.texts.index(""), np.arange(len(label.codes)), 0)
            label = label.at(np.maximum.accumulate(filled))
        labels.append(label)
    if (
        len(labels) == 1
        and labels[0].role in _MAY_BE_SIGNALS
        and not _labels_stretches(labels[0], reading)
    ):
        return []
    return labels


def _labels_stretches(label: Label, reading: Reading) -> bool:
    """Numbers under a name such as activity or run are a signal if they keep changing."""
    changes = np.count_nonzero(np.diff(label.codes))
    numbers = all(re.fullmatch(r"[-+\d.,eE]*|(?i:nan?)", text) for text in label.texts)
    if not numbers or changes < len(label.texts) or _takes_turns(label.codes):
        return True
    if 5 * changes > len(label.codes):  # unless they are trials of like length, shuffled together
        counts = np.bincount(label.codes)
        return label.role != "group" and bool(counts.max() <= 2 * counts.min())
    reading.warnings.append(
        f"Column {label.column.name} was taken to label {changes + 1:,} stretches of time. "
        'If it is a signal, set label_columns to "none".'
    )
    return True


def describing(columns: Sequence[Column], labels: Sequence[Label]) -> list[Column]:
    """Those that change only where a label does, such as a subject's age."""
    if not labels:
        return []
    codes, firsts = _combined([label.codes for label in labels])
    found = [
        column
        for column in columns
        if column.values.dtype.kind in "fO"
        and np.any(column.values[firsts] != column.values[0])
        and all(
            np.array_equal(column.values[rows], column.values[firsts][codes[rows]], column.numeric)
            for rows in (slice(1000), slice(None))
        )
    ]
    signals = any(column.numeric and column not in found for column in columns)
    return found if signals and 10 * len(firsts) <= len(codes) else []


def further_labels(columns: Sequence[Column], firsts: Any) -> dict[str, Any]:
    """The value of each column that has the same one in all these rows."""
    values = {column.name: set(column.values[firsts].tolist()) for column in columns}
    return {name: typed(own.pop()) for name, own in values.items() if len(own) == 1}


def is_annotation(label: Label, order: Column | None, corrections: Settings) -> bool:
    """Whether a column that is named like one of channels only describes stretches of time."""
    guessed = corrections["layout"] == "auto" and named_labels(corrections) is None
    if label.role != "channel" or not guessed or np.mean(np.diff(label.codes) != 0) > 0.3:
        return False
    if order is None:
        return bool(np.ptp(counts := np.bincount(label.codes)) > 0.05 * counts.max())
    return not np.any(order.values[1:] < order.values[:-1])


def hidden_label(
    columns: Sequence[Column],
    labels: Sequence[Label],
    order: Column | None,
    corrections: Settings,
    reading: Reading,
) -> Label | None:
    """A column under any name that tells apart the rows which share a time."""
    long = corrections["layout"] == "long"
    if any(label.role == "channel" for label in labels) or len(columns) < 2:
        return None
    if not long and (corrections["layout"] != "auto" or corrections["label_columns"] != "auto"):
        return None
    keys = [label.codes for label in labels]
    if order and not long and not _shares_times(keys, order.values):
        return None
    for column in sorted(columns, key=lambda column: column.numeric):
        if column.values.dtype.kind in "Mm" or (column.numeric and not (column.whole and order)):
            continue
        label = _label("channel", column)
        if not 2 <= len(label.texts) <= len(label.codes) // 3:
            continue
        if order is None:
            found = np.array_equal(label.codes, np.arange(len(label.codes)) % len(label.texts))
        else:
            found = _repeats([*keys, label.codes, order.values]) < 0.01 and (
                not column.numeric or _takes_turns(label.codes)
            )
        if long and (found or not column.numeric):
            return label
        if found:
            one = sum(other.numeric and other is not column for other in columns) == 1
            role = "channel" if one and not column.numeric else "system"
            reading.warnings.append(
                f"Column {column.name} was taken to name the {role} of each row. If it does not, "
                "set label_columns."
            )
            return Label(role, column, label.codes, label.texts)
    if long:
        raise ReadError('No column names the channels. Set label_columns, as in "channel: name".')
    return None


def pivot(
    signals: Sequence[Column], labels: Sequence[Label], order: Column | None, reading: Reading
) -> tuple[list[Column], Ints]:
    """A column for each channel, and for each new row an old one with its labels and time."""
    named = [label for label in labels if label.role == "channel"]
    channel, firsts = _combined([label.codes for label in named])
    keys = [label.codes for label in labels if label.role != "channel"]
    names = [" ".join(label.texts[label.codes[row]] for label in named) for row in firsts]
    by_turn = _combined([*keys, _turns([*keys, channel])])
    new, old = by_turn
    if order is not None:
        turns = _turns([*keys, channel, order.values])
        new, old = _combined([*keys, order.values, turns])
        if len(old) > 1.5 * len(by_turn[1]) and len(by_turn[1]) * len(names) < 1.05 * len(new):
            new, old = by_turn
            reading.warnings.append(
                "The channels have different time stamps, and their samples were paired in order."
            )
        elif len(old) * len(names) > len(new):  # a step that the first channel lacks comes late
            ranks = np.lexsort([order.values[old], turns[old], *(key[old] for key in keys[::-1])])
            new, old = np.argsort(ranks)[new], old[ranks]
    check_array((len(old), len(names) * len(signals)), 24)
    columns = []
    for signal in signals:
        wide = np.full((len(names), len(old)), np.nan)
        wide[channel, new] = signal.values
        own = [f"{name} {signal.name}" if len(signals) > 1 else name for name in names]
        columns.append([Column(*column) for column in zip(own, own, wide, strict=True)])
    reading.notes.append(
        f"The table is long: column {named[0].column.name} names the channel of each row."
    )
    return list(itertools.chain(*zip(*columns, strict=True))), old


def split_rows(labels: Sequence[Label], count: int) -> list[tuple[dict[str, Any], list[Ints]]]:
    """Each system's labels, and the rows of each of its trials."""
    if not labels:
        return [({"name": []}, [np.arange(count)])]
    roles = ("system", "subject", "group")
    naming = [label for role in roles for label in labels if label.role == role]
    trial = _combined([label.codes for label in labels])[0]
    systems: dict[tuple[str, ...], list[Ints]] = {}
    for rows in np.split(np.argsort(trial, kind="stable"), np.cumsum(np.bincount(trial))[:-1]):
        key = tuple(label.texts[label.codes[rows[0]]] for label in naming)
        systems.setdefault(key, []).extend(_runs(rows))
    check_entries(len(systems), "systems")
    result = []
    for key, trials in systems.items():
        own: dict[str, Any] = {"name": list(filter(None, key)) if len(systems) > 1 else []}
        for role in roles[1:]:
            parts = (text for label, text in zip(naming, key, strict=True) if label.role == role)
            own[role] = " ".join(filter(None, parts)) or None
        result.append((own, trials))
    return result


def _label(role: str, column: Column) -> Label:
    values = column.values
    starts = np.flatnonzero(np.r_[True, values[1:] != values[:-1]])
    heads = np.nan_to_num(values[starts], nan=np.inf) if column.numeric else values[starts]
    seen: dict[Any, int] = {}
    codes = np.array([seen.setdefault(value, len(seen)) for value in heads.tolist()])
    texts: dict[str, int] = {}
    spelt = label_texts(values[starts[np.unique(codes, return_index=True)[1]]])
    if role in ("group", "subject"):
        spelt = [one or text for one, text in zip(one_spelling(spelt), spelt, strict=True)]
    codes = np.array([texts.setdefault(normalize("NFC", text), len(texts)) for text in spelt])[
        codes
    ]
    return Label(role, column, np.repeat(codes, np.diff(starts, append=len(values))), list(texts))


def _combined(keys: Sequence[NDArray[Any]]) -> tuple[Ints, Ints]:
    """A code for each combination of the keys, in order of appearance, and its first row."""
    codes = np.zeros(len(keys[0]), dtype=np.intp)
    for key in keys:
        distinct, own = np.unique(key, return_inverse=True)
        _, firsts, codes = np.unique(codes * len(distinct) + own, True, True)
    return np.argsort(np.argsort(firsts))[codes], np.sort(firsts)


def _shares_times(keys: Sequence[Ints], times: Floats) -> bool:
    return not np.all(times[1:] > times[:-1]) and _repeats([*keys, times]) >= 0.2


def _repeats(keys: Sequence[NDArray[Any]]) -> float:
    return 1 - len(_combined(keys)[1]) / len(keys[0])


def _turns(keys: Sequence[NDArray[Any]]) -> Ints:
    """For each row, how many earlier rows have the same keys."""
    codes = _combined(keys)[0]
    counts = np.bincount(codes)
    turns = np.empty_like(codes)
    starts = np.repeat(np.cumsum(counts) - counts, counts)
    turns[np.argsort(codes, kind="stable")] = np.arange(len(codes)) - starts
    return turns


def _takes_turns(codes: Ints) -> bool:
    """Whether values go round or come in blocks, as labels do and a quantised signal does not."""
    changes = np.diff(codes)
    changes = changes[changes != 0]
    return bool(changes.size and np.mean((changes == 1) | (changes == -codes.max())) > 0.9) and (
        codes.max() > 1 or np.ptp(np.diff(np.flatnonzero(np.diff(codes, prepend=-1)))) <= 1
    )


def _runs(rows: Ints) -> list[Ints]:
    """Rows in separate blocks are separate trials; rows interleaved with others are one."""
    breaks = np.flatnonzero(np.diff(rows) > 1) + 1
    return np.split(rows, breaks) if 4 * len(breaks) < len(rows) - 1 else [rows]
