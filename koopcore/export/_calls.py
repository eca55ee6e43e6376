"""The results that a project can find again, for the report's figures and for the script."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import koopcore
from koopcore._comparison import Comparison
from koopcore._errors import DataError
from koopcore._result import Call, Finding, Result
from koopcore._system import System

_WHERE_IT_RUNS = {"scheduler", "jobs", "cache", "progress"}  # no file has a say in these


@dataclass(frozen=True)
class Kind:
    module: str
    """Where `koopcore` has the function."""
    figure: str = ""
    """Its name in `plot`."""
    caption: str = ""
    by_group: bool = False
    """Whether the result depends on which label is the group."""
    tunes: bool = False
    """Whether it takes the systems and makes many comparisons. Its figure is of its table."""


KINDS = {
    "group_test": Kind("", by_group=True),
    "tuned_test": Kind("", by_group=True),
    "sweep": Kind("", by_group=True, tunes=True),
    "ablation": Kind(
        "",
        "ablation",
        "Each embedding with each selection of modes, with 95% intervals.",
        True,
        True,
    ),
    "compare_methods": Kind("", "methods", "Each method's score, with 95% intervals.", True, True),
    "association": Kind(
        "",
        "association",
        "The distance between two systems, against how far apart their numbers are.",
    ),
    "grid": Kind("evidence", "grid", "Mean distances, by two labels."),
    "tracks": Kind("evidence", "tracks", "Each mode's frequency and decay, against the number."),
    "what_differs": Kind(
        "evidence",
        "differences",
        "The frequencies at which two groups differ, and the channels.",
        True,
    ),
    "timeline": Kind(
        "", "timeline", "Modes and distances along one recording, with its changes and events."
    ),
    "classify": Kind("", "classification", "Each recording's distance to the reference.", True),
}


def kind_of(finding: Finding) -> Kind | None:
    """None unless its call is one of these, with keywords that are safe to pass and to print."""
    call = finding.call
    if not call or not all(name.isascii() and name.isidentifier() for name in call.keywords):
        return None
    return None if _WHERE_IT_RUNS & call.keywords.keys() else KINDS.get(call.function)


def repeated(
    finding: Finding, comparison: Comparison, systems: Sequence[System], queries: Sequence[System]
) -> Result:
    """Raises an error if these data no longer give the finding."""
    if finding.source is not None:
        return finding.source
    call, kind = finding.call or Call(""), kind_of(finding) or Kind("")
    if kind.tunes:
        getattr(koopcore.plot, kind.figure)(finding)  # refuses a table that cannot be drawn
        return finding
    keywords = dict(call.keywords)
    data: list[Any] = [comparison.by(finding.by) if kind.by_group and finding.by else comparison]
    if call.function == "timeline":
        name = keywords.pop("system", None)
        data = [system for system in systems if system.name == name]
    elif call.function == "classify":
        data = [queries, systems]
    try:
        module = getattr(koopcore, kind.module) if kind.module else koopcore
        result: Result = getattr(module, call.function)(*data, **keywords)
    except TypeError as error:
        raise DataError(f"{finding.title} cannot be repeated ({error}).") from None
    if not finding.sentence.startswith(result.sentence):
        raise DataError(f"{finding.title} comes out otherwise now.")
    return result


def source_code(finding: Finding, by: str) -> str:
    """The call in Python, after `result`, `project` and `history`, where `by` is the project's.

    Users' text is in escaped literals only.
    """
    call, kind = finding.call or Call(""), kind_of(finding) or Kind("")
    keywords, label = dict(call.keywords), finding.by or by
    function = ".".join(filter(None, ["koopcore", kind.module, call.function]))
    unnamed = kind.by_group and finding.by and "by" not in keywords
    data = [f"result.by({finding.by!a})" if unnamed else "result"]
    grouped = (
        "project.systems" if label == "group" else f"koopcore.grouped(project.systems, {label!a})"
    )
    if kind.tunes:
        data = [grouped]
    elif call.function == "tuned_test":
        function = f"koopcore.tuning.Tuned.of(history, {grouped}, result.settings).test"
    elif call.function == "timeline":
        data = [f"systems[{keywords.pop('system', None)!a}]"]
    elif call.function == "classify":
        data = ["project.queries", "project.systems"]
    arguments = [*data, *(f"{name}={value!a}" for name, value in keywords.items())]
    if kind.tunes:
        return "\n    ".join([f"{function}(", *(f"{own}," for own in arguments)]) + "\n)"
    return f"{function}({', '.join(arguments)})"
