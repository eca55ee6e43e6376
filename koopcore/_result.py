"""What every result has: a sentence, a table, notices and references."""

import html
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from koopcore._errors import Notice

if TYPE_CHECKING:
    import pandas as pd


class Result:
    """A notebook, a page, the report and a project file treat all results alike."""

    if TYPE_CHECKING:  # Fields and properties both fill these, so they must not exist here.

        @property
        def sentence(self) -> str:
            """What was found, as plain text."""

        @property
        def table(self) -> Mapping[str, Sequence[Any]]:
            """The numbers behind it, as columns by heading."""

        @property
        def warnings(self) -> Sequence[Notice]: ...

        @property
        def references(self) -> Sequence[str]:
            """The works behind its method, in full."""

    def to_frame(self) -> "pd.DataFrame":
        """The numbers, as a pandas table."""
        import pandas as pd

        return pd.DataFrame(self.table)

    def _repr_html_(self) -> str:
        lines = [self.sentence, *self.warnings]
        table = self.to_frame().to_html(max_rows=24, max_cols=12, float_format="{:.4g}".format)
        return "".join(f"<p>{html.escape(line)}</p>" for line in lines) + str(table)
