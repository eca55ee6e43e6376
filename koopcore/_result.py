"""What every result has: a sentence, a table, notices and references."""

import html
import math
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from koopcore._errors import Notice
from koopcore._works import WORKS

if TYPE_CHECKING:
    import pandas as pd

Table = Mapping[str, Any]
"""Columns by heading."""


@dataclass(frozen=True)
class Call:
    """How to find a result again in a project: a public function, and plain values by keyword.

    The project supplies the data. The keyword "system" holds a system's name.
    """

    function: str
    keywords: Mapping[str, Any] = field(default_factory=dict)


class Result:
    """A notebook, a page, the report and a project file treat all results alike.

    All text is plain: whoever shows it escapes it.
    """

    if TYPE_CHECKING:  # Fields and properties both fill these, so they must not exist here.

        @property
        def title(self) -> str:
            """In a report, a later result replaces an earlier one of the same title."""

        @property
        def sentence(self) -> str:
            """What was found, for a reader who is no statistician."""

        @property
        def table(self) -> Table: ...

        @property
        def warnings(self) -> Sequence[Notice]: ...

    @property
    def details(self) -> Sequence[str]:
        """What a report adds to the sentence."""
        return ()

    @property
    def prose(self) -> str:
        """How it was found, for a paper's methods section, citing by author and year."""
        return ""

    @property
    def references(self) -> Sequence[str]:
        """The works that `prose` cites, in full."""
        return tuple(work.reference for work in WORKS.values() if work.citation in self.prose)

    @property
    def call(self) -> Call | None:
        """What repeats it, for the exported script and the report's figure."""
        return None

    def to_frame(self) -> "pd.DataFrame":
        """The numbers, as a pandas table."""
        import pandas as pd

        return pd.DataFrame(self.table)

    def _repr_html_(self) -> str:
        lines = dict.fromkeys([self.sentence, *self.details, *self.warnings])
        table = self.to_frame().to_html(max_rows=24, max_cols=12, float_format="{:.4g}".format)
        return "".join(f"<p>{html.escape(line)}</p>" for line in lines) + str(table)


@dataclass(frozen=True)
class Finding(Result):
    """Any result as plain values, which is how a report and a project file hold it."""

    title: str
    sentence: str
    table: Table = field(default_factory=dict)
    prose: str = ""
    references: tuple[str, ...] = ()
    warnings: tuple[Notice, ...] = ()
    call: Call | None = None
    by: str = ""
    """The label that stood as the group. Empty for a project's own."""
    source: Result | None = field(default=None, repr=False, compare=False)
    """The result itself, until it is saved."""

    @classmethod
    def of(cls, result: Result, by: str = "") -> "Finding":
        if isinstance(result, Finding):
            return replace(result, by=result.by or by)
        sentence = " ".join([result.sentence, *result.details])
        table = {heading: list(map(_plain, cells)) for heading, cells in result.table.items()}
        warnings = tuple(line for line in result.warnings if line != result.sentence)
        words = (result.title, sentence, table, result.prose, (*result.references,))
        return cls(*words, warnings, result.call, by, result)

    def to_json(self) -> dict[str, Any]:
        return {name: own for name, own in vars(self).items() if name != "source"} | {
            "warnings": [notice.to_json() for notice in self.warnings],
            "call": self.call and asdict(self.call),
        }

    @classmethod
    def from_json(cls, values: Mapping[str, Any]) -> "Finding":
        title, sentence, prose = (str(values[key]) for key in ("title", "sentence", "prose"))
        table = {heading: list(cells) for heading, cells in values["table"].items()}
        notices = tuple(map(Notice.from_json, values["warnings"]))
        call = (own := values.get("call")) and Call(str(own["function"]), dict(own["keywords"]))
        works = tuple(map(str, values["references"]))
        return cls(title, sentence, table, prose, works, notices, call, str(values.get("by", "")))


def columns(headings: Sequence[str], rows: Sequence[Sequence[Any]]) -> dict[str, list[Any]]:
    return {heading: [row[i] for row in rows] for i, heading in enumerate(headings)}


def _plain(value: Any) -> Any:
    value = value.item() if isinstance(value, np.generic) else value
    if isinstance(value, complex):
        return f"{value:.6g}"
    if isinstance(value, float) and not math.isfinite(value):
        return None if math.isnan(value) else str(value)
    return value
