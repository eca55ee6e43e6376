"""A set of systems as the sidebar offers it, with what has been found in it."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

from koopcore import Finding, System, grouped, label_table
from koopcore.io import Collection, Part, Reading


@dataclass(eq=False)
class Dataset(Collection):
    title: str
    description: str
    history: list[dict[str, Any]] = field(default_factory=list)
    """The tuning runs, oldest first, each as plain JSON values."""
    findings: dict[tuple[str, str], tuple[object, Finding]] = field(default_factory=dict)
    """By title and grouping, each with the state in which it was found."""
    naming_declined: bool = False
    """Whether the user has turned down the labels that the names suggest."""
    independent: bool = False
    """Whether the user has stated that a subject's recordings of one group are independent."""
    chosen_label: str = "group"
    new_labels: list[str] = field(default_factory=list)
    """Columns that the user has added to the table of labels, filled in or not."""
    queries: Collection = field(default_factory=Collection)
    """New recordings, to be classified against these systems and never compared among them."""
    scales: dict[str, dict[str, Any]] = field(default_factory=dict)
    """The time scales that the data called for, by their version and the settings."""
    work: str = ""
    """The name under which it is saved on this computer, if it is."""
    given: int | None = None
    """Its version as it was handed to the user, if it can be had again: a sample, or a path."""
    lent: int = 0
    """The bytes of it that all browsers share."""
    _grouped: tuple[object, list[str], list[System]] | None = None

    @classmethod
    def of(cls, title: str, description: str, systems: Iterable[System]) -> "Dataset":
        parts = {title: Part(Reading(title, systems=list(systems)))}
        return cls(title, description, parts=parts, given=0)

    @property
    def is_worked_on(self) -> bool:
        added = self.history or self.new_labels or self.queries.parts or self.independent
        return bool(added or (self.parts and self.version != self.given))

    @property
    def ungrouped(self) -> list[System]:
        """The systems in use, each with its own group."""
        return super().systems

    @property
    def systems(self) -> list[System]:
        return self._group()[2]

    @property
    def groupings(self) -> list[str]:
        """The labels that can stand as the group."""
        return self._group()[1]

    @property
    def by(self) -> str:
        """The label that does."""
        return self.chosen_label if self.chosen_label in self.groupings else "group"

    def basis(self, found: Finding) -> object:
        """Equal for as long as the data on which it rests stay the same."""
        classified = found.call and found.call.function == "classify"
        return self.version, classified and self.queries.version

    def _context(self) -> dict[str, Any]:
        return {"chosen_label": self.chosen_label, "independent": self.independent}

    def _group(self) -> tuple[object, list[str], list[System]]:
        if (found := self._grouped) is None or found[0] != (self.version, self.chosen_label):
            state, systems = (self.version, self.chosen_label), self.ungrouped
            varied = [name for name, own in label_table(systems).items() if len(set(own)) > 1]
            by = self.chosen_label if self.chosen_label in varied else "group"
            names = list(dict.fromkeys(["group", *varied]))
            found = self._grouped = state, names, grouped(systems, by)
        return found
