"""A set of systems as the sidebar offers it, with what has been found in it."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

from koopcore import Finding, System
from koopcore.io import Collection, Part, Reading


@dataclass(eq=False)
class Dataset(Collection):
    title: str
    description: str
    history: list[dict[str, Any]] = field(default_factory=list)
    """The tuning runs, oldest first, each as plain JSON values."""
    findings: dict[str, tuple[object, Finding]] = field(default_factory=dict)
    """By title, each with the state in which it was found."""
    naming_declined: bool = False
    """Whether the user has turned down the labels that the names suggest."""
    independent: bool = False
    """Whether the user has stated that a subject's recordings of one group are independent."""
    by: str = "group"
    """The label that stands as the systems' group."""
    queries: Collection = field(default_factory=Collection)
    """New recordings, to be classified against these systems and never compared among them."""

    @classmethod
    def of(cls, title: str, description: str, systems: Iterable[System]) -> "Dataset":
        return cls(title, description, parts={title: Part(Reading(title, systems=list(systems)))})
