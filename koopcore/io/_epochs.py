"""Makes systems of the epochs around a recording's events."""

import re
from collections.abc import Collection, Sequence
from fnmatch import fnmatchcase

import numpy as np

from koopcore._errors import DataError, KoopscopeError
from koopcore._system import System, epochs_of
from koopcore.io._reading import Reading

Spans = dict[str, tuple[float, float]]
"""Seconds from the event, by name. A single span has no name."""

_NUMBER = r"([-+]?(?:\d+[.,]?\d*|[.,]\d+)(?:e[-+]?\d+)?) *(ms|s)?"
_SPAN = re.compile(rf"(?:(.+?) *: *)??{_NUMBER} *(?:to|\.\.|:) *{_NUMBER}", re.IGNORECASE)


def epoch_spans(text: str) -> Spans:
    spans: Spans = {}
    entries = [own.strip() for own in re.split(r"[;\n]", text.replace("−", "-")) if own.strip()]
    for entry in entries or [text]:
        if not (found := _SPAN.fullmatch(entry)):
            raise DataError(
                f'epochs has "{entry}". Give seconds from the event, as in "0 to 1" or "before: '
                '-1 to 0; after: 0 to 1".'
            )
        name, start, unit, stop, last_unit = found.groups()
        ends = ((start, unit or last_unit), (stop, last_unit or unit))
        low, high = (float(n.replace(",", ".")) / (1000 if u == "ms" else 1) for n, u in ends)
        if not low < high:
            raise DataError(f'epochs has "{entry}", which does not end after it starts.')
        spans[name or f"{low:g} to {high:g}" * (len(entries) > 1)] = low, high
    return spans


def spans_text(spans: Spans) -> str:
    return "; ".join(f"{n}{': ' * bool(n)}{a:.10g} to {b:.10g}" for n, (a, b) in spans.items())


def usual_length(systems: Sequence[System], labels: Collection[str]) -> float:
    """A round length for a span on each side of these events, at which few would overlap."""
    room: list[float] = []
    for system in systems:
        times = system.times
        onsets = np.unique([event.onset for event in system.events if event.label in labels])
        ends = np.minimum(onsets - times.starts.min(), times.ends.max() - onsets)
        room += [*np.diff(onsets) / 2] or [*ends[ends > 0]]
    most = float(np.quantile(room, 0.1)) if room else 1.0
    scale = 10.0 ** np.floor(np.log10(most) + 1e-9)
    return float(f"{scale * np.floor(most / scale + 1e-9):.1g}")


def event_labels(system: System, item: str) -> list[str]:
    """An item is a label if there is such an event, and else patterns with + between them."""
    known = list(dict.fromkeys(event.label for event in system.events))
    if item in known:
        return [item]
    patterns = [re.sub(r"([?\[])", r"[\1]", _plain(own)) for own in item.split(" + ")]
    return [own for own in known if any(fnmatchcase(_plain(own), p) for p in patterns)]


def by_events(
    system: System, items: list[str], spans: Spans, reading: Reading
) -> dict[str, System]:
    """A system for each item and span, by its title. An event's spans are dropped together."""
    first, last = min(a for a, _ in spans.values()), max(b for _, b in spans.values())
    result, failures = {}, []
    for item in items:
        labels = event_labels(system, item)
        try:
            whole, dropped = epochs_of(system, labels or item, first, last)
        except KoopscopeError as error:
            failures.append(str(error))
            continue
        reading.warnings += [f"{system.name}: {notice}" for notice in dropped]
        reading.notes.append(f"Cut {len(whole.lengths):,} epochs around {item.strip()}.")
        onsets = [event.onset for event in system.events if event.label in labels]
        if spans.keys() - {""} and np.any(np.diff(onsets) < last - first - 1 / system.times.rate):
            reading.warnings.append(
                f"Some events {item.strip()} are under {last - first:g} apart, so their epochs "
                "share samples, and what comes before one comes after another. Shorten the epochs."
            )
        for period, span in spans.items():
            own = {"event": item.strip() if items[1:] else "", "period": period}
            title = " ".join(filter(None, own.values())) or item.strip()
            result[title] = as_piece(whole.between(*span), title, own, any(own.values()))
    if not result:
        raise DataError(failures[0].removeprefix(f"{system.name}: "))
    reading.warnings += failures
    return result


def singly(system: System) -> dict[str, System]:
    """Each trial as a system, by its number."""
    digits = len(str(len(system.lengths)))
    return {
        f"{n + 1:0{digits}}": system.cut(
            [(n, 0, length)],
            name=f"{system.name} {n + 1:0{digits}}",
            subject=system.subject or system.name,
        )
        for n, length in enumerate(system.lengths)
    }


def as_piece(system: System, title: str, labels: dict[str, str], regroup: bool = True) -> System:
    """One of several parts of a recording. They are not independent, so they share a subject."""
    if not regroup:
        return system
    return system.replace(
        name=f"{system.name} {title}",
        group=f"{system.group} {title}" if system.group else title,
        subject=system.subject or system.name,
        labels={"recording group": system.group, **system.labels, **labels},
    )


def _plain(label: str) -> str:
    return " ".join(label.split()).casefold()
