"""The order, colours and symbols of groups."""

import re
from collections.abc import Iterable, Sequence

import numpy as np
from natsort import natsorted, ns
from plotly.colors import sample_colorscale

from koopcore.plot.style import COLOURS, GREY, SYMBOLS, Trace, colourbar, label

_RAMP = ["rgb(59, 91, 219)", "rgb(31, 161, 135)", "rgb(201, 181, 31)", "rgb(232, 89, 12)"]
_VALUED = re.compile(r"(.+) = ([−-]?[0-9]+(?:\.[0-9]+)?(?:e[-+][0-9]+)?)").fullmatch


class Palette:
    """One colour and symbol for each group of a dataset, whichever of them a figure shows.

    Groups that are values of one parameter, such as "c = 2.5", are `ordered` along a colour scale.
    """

    def __init__(self, groups: Iterable[str | None]) -> None:
        names = natsorted(sorted({g for g in groups if g is not None}), alg=ns.IGNORECASE)
        valued = [match for name in names if (match := _VALUED(name))]
        self.ordered = len(valued) == len(names) > 2 and len({match[1] for match in valued}) == 1
        if self.ordered:
            names = [m[0] for m in sorted(valued, key=lambda m: float(m[2].replace("−", "-")))]
        self._index: dict[str | None, int] = {name: i for i, name in enumerate(names)}

    def rank(self, group: str | None) -> int:
        return self._index.get(group, len(self._index))

    def colour(self, group: str | None) -> str:
        if group is None and self._index:
            return GREY
        if self.ordered:
            return str(sample_colorscale(_RAMP, [self.rank(group) / (len(self._index) - 1)])[0])
        return COLOURS[self.rank(group) % len(COLOURS)]

    def scale(self) -> Trace:
        """A colour axis, whose bar names some of the `ordered` values."""
        parts = [str(name).rpartition(" = ") for name in self._index]
        ranks = np.unique(np.linspace(0, len(parts) - 1, 6).round().astype(int))
        bar = colourbar(label(parts[0][0]), tickvals=ranks, ticktext=[parts[n][2] for n in ranks])
        stops = [(n / (len(_RAMP) - 1), colour) for n, colour in enumerate(_RAMP)]
        return {"cmin": 0, "cmax": len(parts) - 1, "colorscale": stops, "colorbar": bar}

    def symbol(self, group: str | None) -> str:
        return SYMBOLS[0 if self.ordered else self.rank(group) % len(SYMBOLS)]

    def members(self, groups: Sequence[str | None]) -> dict[str | None, list[int]]:
        """The positions of each group, with the groups in order."""
        found: dict[str | None, list[int]] = {g: [] for g in sorted(set(groups), key=self.rank)}
        for position, group in enumerate(groups):
            found[group].append(position)
        return found

    def order(self, groups: Sequence[str | None]) -> list[int]:
        """The positions, group by group."""
        return [index for members in self.members(groups).values() for index in members]
