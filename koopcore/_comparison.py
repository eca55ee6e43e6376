"""The result of a comparison."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from koopcore._errors import Notice
from koopcore._grouping import Column, grouped, label_table
from koopcore._methods import METHODS
from koopcore._prose import describe
from koopcore._result import Result
from koopcore._spectrum import Spectrum
from koopcore._system import System
from koopcore.typing import Floats

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True, eq=False)
class Comparison(Result):
    """Distances between systems.

    Attributes:
        distances: (rows, columns). Without `against` it is symmetric, with a zero diagonal.
        names: The rows' names, made unique.
        groups: Each row's group, or None.
        subjects: Each row's subject, or None.
        indices: Each row's position among the systems that were given.
        spectra: Each row's spectrum; empty for a method that fits none.
        column_names: The names of `against`, or `names` again.
        settings: The method and every setting that applied; `compare(systems, **settings)`
            repeats the comparison.
        warnings: What was lowered, resampled, folded or left out.
        skipped: Under on_error="skip", why each system that is missing here was left out.
        systems: Each row's system.
    """

    distances: Floats
    names: tuple[str, ...]
    groups: tuple[str | None, ...] = field(repr=False)
    subjects: tuple[str | None, ...] = field(repr=False)
    indices: tuple[int, ...] = field(repr=False)
    spectra: tuple[Spectrum, ...] = field(repr=False)
    column_names: tuple[str, ...] = field(repr=False)
    settings: dict[str, Any]
    warnings: tuple[Notice, ...]
    skipped: tuple[str, ...]
    systems: tuple[System, ...] = field(default=(), repr=False)

    @property
    def labels(self) -> dict[str, Column]:
        """Every label of the rows, by name, with "group" and "subject" first."""
        return label_table(self.systems)

    def by(self, label: str) -> "Comparison":
        """The same distances, with this label as the groups that figures and tests go by."""
        systems = tuple(grouped(self.systems, label))
        return replace(self, systems=systems, groups=tuple(system.group for system in systems))

    @property
    def title(self) -> str:
        return f"Distances by {METHODS[self.settings['method']].title}"

    @property
    def sentence(self) -> str:
        rows, title = len(self.names), METHODS[self.settings["method"]].title
        square = self.names == self.column_names
        against = "" if square else f" against {len(self.column_names):,}"
        head = f"{rows:,} system{'s' * (rows != 1)}{against}, by {title}."
        pairs = self.distances[np.triu_indices(rows, 1)] if square else self.distances
        if pairs.size < 2:
            return f"{head} The distance is {pairs.item():.3g}." if pairs.size else head
        return f"{head} Distances run from {pairs.min():.3g} to {pairs.max():.3g}."

    @property
    def table(self) -> Mapping[str, Any]:
        return dict(zip(self.column_names, self.distances.T, strict=True))

    def to_frame(self) -> "pd.DataFrame":
        """The distances, with the names as index and columns."""
        return super().to_frame().set_axis(self.names)

    @property
    def prose(self) -> str:
        """How the distances were found, for a paper's methods section."""
        return describe(self.settings, self.spectra, self.warnings)[0]

    @property
    def references(self) -> tuple[str, ...]:
        return describe(self.settings, self.spectra, self.warnings)[1]
