"""What the panels of the Evidence page share."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, TypeVar

import streamlit as st

from koopcore import Comparison, KoopscopeError, Result, is_numeric
from koopcore.evidence import INDEPENDENT, Design, Refit
from koopcore.plot import Palette
from koopcore.tuning import Tuned
from koopui import address, results, selection, widgets
from koopui.state import Session
from koopui.text import markdown

T = TypeVar("T")

_QUICK_SYSTEMS, _QUICK_VALUES = 200, 2_000_000


@dataclass(frozen=True)
class Evidence:
    """The comparison under examination, and the results found for it so far."""

    current: Session
    comparison: Comparison
    palette: Palette
    permutations: int
    seed: int

    @property
    def refit(self) -> Refit:
        return Refit(self.current.dataset.systems, self.comparison)

    @property
    def independent(self) -> bool:
        return self.current.dataset.independent

    @property
    def shuffling(self) -> dict[str, Any]:
        """The keywords that all tests of the groups take."""
        return {
            "permutations": self.permutations,
            "seed": self.seed,
            "independent": self.independent,
        }

    @property
    def tuned(self) -> Tuned:
        dataset = self.current.dataset
        return Tuned.of(dataset.history, dataset.systems, self.comparison.settings)

    @property
    def groups(self) -> list[str]:
        return sorted({g for g in self.comparison.groups if g is not None}, key=self.palette.rank)

    @cached_property
    def levels(self) -> dict[str, int]:
        """The number of different values of each label that has several."""
        counts = {name: len(set(own) - {None}) for name, own in self.comparison.labels.items()}
        if self.current.dataset.by != "group" and not any(
            system.labels.get("group") for system in self.comparison.systems
        ):
            counts.pop("group", None)  # it only repeats the label that the systems are grouped by
        return {name: count for name, count in counts.items() if count > 1}

    @property
    def numbers(self) -> list[str]:
        """The labels that are numbers, those with the most values first."""
        labels = self.comparison.labels
        names = [name for name in self.levels if is_numeric(labels[name])]
        return sorted(names, key=lambda name: -self.levels[name])

    @property
    def selected(self) -> list[int]:
        """The rows that the user has picked, or else the first."""
        return selection.rows(self.current, self.comparison.names) or [0]

    @property
    def quick(self) -> bool:
        """Whether fitting all systems again is too brief to wait for a button."""
        systems = self.current.dataset.systems
        return (
            len(systems) <= _QUICK_SYSTEMS
            and sum(system.samples.size for system in systems) <= _QUICK_VALUES
            and "score" not in self.comparison.settings
        )

    def result(
        self,
        name: str,
        arguments: object,
        compute: Callable[[Refit], T],
        button: str | None = None,
    ) -> T | None:
        """The last result of each name is kept, until its arguments, the data or a setting change.

        None while `button` is not yet pressed, or after a message that says why there is none.
        """
        if st.session_state.get("evidence", (None,))[0] != self.current.key:
            st.session_state["evidence"] = self.current.key, {}
        kept: dict[str, tuple[object, Any]] = st.session_state["evidence"][1]
        if name not in kept or kept[name][0] != arguments:
            place = st.empty()
            if button and not place.button(button, icon=":material/play_arrow:", type="primary"):
                return None
            try:
                with results.progress_bar(f"-{name}") as progress:
                    refit = Refit(self.current.dataset.systems, self.comparison, progress)
                    kept[name] = arguments, compute(refit)
            except KoopscopeError as error:
                place.info(markdown(error), icon=":material/info:")
                return None
            place.empty()
        found: T = kept[name][1]
        return found


def independence(current: Session, design: Design | None = None) -> bool:
    """Whether repeats are stated to be independent. It is asked only where there are some."""
    dataset = current.dataset
    groups, subjects = ([getattr(s, n) for s in dataset.systems] for n in ("group", "subject"))
    if not design and len(set(groups) - {None}) > 1:
        design = Design.read(groups, subjects, len(groups))
    if design and design.repeats:
        state = partial(setattr, dataset, "independent")
        bound = widgets.bound("independent", dataset.independent, state)
        st.checkbox(INDEPENDENT.label, help=INDEPENDENT.help, **bound)
    return dataset.independent


def choose(label: str, options: Sequence[str], first: int, key: str) -> str:
    """A picker that starts at position `first`, and again when its choice is gone."""
    return str(st.selectbox(label, options, **address.bound(key, options[first], options)))


def covariates(page: Evidence, tested: Sequence[str], key: str) -> list[str]:
    """A picker of the labels to allow for, if there are any."""
    names = [name for name in page.levels if name not in (*tested, "subject")]
    if not names:
        return []
    return st.multiselect(
        "Allow for",
        names,
        **address.bound(key, list[str](), names),
        placeholder="No covariates",
        help="Whatever these labels explain does not count. A number may act along a curve.",
    )


def table(finding: Result, percentages: Sequence[str] = (), numbered: bool = False) -> None:
    numbers = {
        heading: st.column_config.NumberColumn(
            format="percent" if heading in percentages else "%.4g"
        )
        for heading, cells in finding.table.items()
        if not any(isinstance(cell, str) for cell in cells)
    }
    count = len(next(iter(finding.table.values())))
    columns = ({"No.": range(1, count + 1)} if numbered else {}) | dict(finding.table)
    st.dataframe(columns, hide_index=True, column_config=numbers, placeholder="")
