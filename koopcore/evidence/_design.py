"""Which relabellings of the systems are fair, given their groups and subjects."""

import itertools
import math
from collections import Counter
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from koopcore._errors import DataError
from koopcore._labels import one_spelling
from koopcore._runtime._resources import CHUNK
from koopcore.typing import Floats, Ints

ALWAYS_EXACT = 5000
"""This many relabellings are all tried, however few random ones were asked for."""

_STEADY = 0.1  # of a number's variance, within subjects: as with age at two visits


@dataclass(frozen=True, eq=False)
class Design:
    """Systems form units, which keep one label between them. Units swap labels within a stratum.

    A subject in several groups is a stratum. All subjects in one group only are the units of one
    more stratum, and a system without a subject counts as such a subject.
    """

    rows: Ints
    """The positions, among those given, of the systems that have a group."""
    names: tuple[Hashable, ...]
    groups: Ints
    """Each system's group, as a position in `names`."""
    subjects: Ints
    """Each system's subject, or -1."""
    together: bool
    """Whether a subject's systems of one group are one unit, where it is in several groups. They
    may be clips of one session, so they are unless the user states that they are independent."""
    ordered: bool = False
    """Whether the groups are the values of a number, in rising order."""

    @classmethod
    def read(cls, groups: Any, subjects: Any, count: int, independent: bool = False) -> "Design":
        names, codes = _encode(groups, "group", count)
        if len(names) < 2:
            raise DataError(
                f"A test needs at least two groups, and there {'is one' if names else 'are none'}. "
                "Give the systems group labels."
            )
        owners = np.full(count, -1) if subjects is None else _encode(subjects, "subject", count)[1]
        rows = np.flatnonzero(codes >= 0)
        return cls(rows, names, codes[rows], owners[rows], not independent)

    @classmethod
    def read_numbers(cls, values: Any, subjects: Any, count: int, independent: bool) -> "Design":
        design = cls.read(values, subjects, count, independent)
        return design._along(design.values)  # noqa: SLF001

    @property
    def values(self) -> Floats:
        """Each system's number."""
        return np.array(self.names, np.float64)[self.groups]

    @property
    def by_subject(self) -> "Design":
        """With each subject's mean number, if nearly all its variation is between subjects."""
        values = self.values
        keys = np.where(self.subjects < 0, -1 - np.arange(len(values)), self.subjects)
        owners = np.unique(keys, return_inverse=True)[1]
        means = (np.bincount(owners, values) / np.bincount(owners))[owners]
        return self._along(means) if np.var(values - means) < _STEADY * values.var() else self

    @cached_property
    def coarse(self) -> "Design":
        """The values of a number in up to three groups, from low to high."""
        if not self.ordered:
            return self
        thirds = self._along(self.groups * min(3, len(self.names)) // len(self.names))
        return replace(thirds, ordered=False)

    def _along(self, values: Floats | Ints) -> "Design":
        names, groups = np.unique(values, return_inverse=True)
        return replace(self, names=tuple(names.tolist()), groups=groups, ordered=True)

    def only(self, groups: Sequence[int]) -> "Design":
        """The design of these groups alone, which are given in rising order."""
        kept = np.isin(self.groups, groups)
        names = tuple(self.names[group] for group in groups)
        codes = np.searchsorted(groups, self.groups[kept])
        return Design(self.rows[kept], names, codes, self.subjects[kept], self.together)

    def keep(self, kept: Ints) -> "Design":
        """The design of these of its systems, among which every group is."""
        return replace(
            self, rows=self.rows[kept], groups=self.groups[kept], subjects=self.subjects[kept]
        )

    @cached_property
    def crossed(self) -> np.typing.NDArray[np.bool_]:
        """Which systems belong to a subject that is in several groups."""
        return _crossed(self.groups, self.subjects)

    @property
    def strata(self) -> Ints:
        """Each system's subject if that is in several groups, and else -1."""
        return np.where(self.crossed, self.subjects, -1)

    @cached_property
    def units(self) -> Ints:
        """Each system's unit."""
        alone = (self.subjects < 0) | (self.crossed & (not self.together))
        shared = self.subjects * len(self.names) + self.groups
        keys = np.where(alone, -1 - np.arange(len(shared)), shared)
        _, firsts, units = np.unique(keys, return_index=True, return_inverse=True)
        return np.argsort(np.argsort(firsts))[units]

    @cached_property
    def labels(self) -> Ints:
        """Each unit's group."""
        return self.groups[self._firsts]

    @property
    def kind(self) -> str:
        if (self.subjects < 0).all():
            return "independent"
        if not self.crossed.any():
            return "between subjects"
        if not self.crossed.all():
            return "mixed"
        return "within subjects" if np.ptp(self.subjects) else "one subject"

    @property
    def repeats(self) -> bool:
        """Whether some subject that is in several groups has several systems in one of them."""
        cells = (self.subjects * len(self.names) + self.groups)[self.crossed]
        return len(np.unique(cells)) < len(cells)

    @property
    def description(self) -> str:
        """What is shuffled, and why."""
        several = len(np.unique(self.subjects[self.crossed]))
        single = len(np.unique(self.units[~self.crossed]))
        inside = "labels were shuffled within each subject"
        one, many, among = (
            ("has one value", "has several values", "")
            if self.ordered
            else ("is in one group", "is in several groups", " between the groups")
        )
        if self.repeats:
            inside += (
                ", keeping its recordings of one group together"
                if self.together
                else ", recording by recording, since those were stated to be independent: the "
                "result speaks for these subjects only"
            )
        return {
            "independent": "No subjects are given, so the systems were taken to be independent "
            "and their labels were shuffled freely.",
            "one subject": f"All systems are from one subject, so {inside}.",
            "between subjects": f"Each of the {single:,} subjects {one}, so whole "
            f"subjects were shuffled{among}.",
            "within subjects": f"Each of the {several:,} subjects {many}, so {inside}.",
            "mixed": f"Subjects in one group ({single:,}) were shuffled whole. For those in "
            f"several groups ({several:,}), {inside}.",
        }[self.kind]

    @cached_property
    def count(self) -> int:
        """The number of different relabellings, the given one among them."""
        return math.prod(
            math.factorial(sum(row)) // math.prod(map(math.factorial, row))
            for row in self._table.tolist()
        )

    @cached_property
    def least_p(self) -> float:
        """Groups of equal size in every stratum can trade names, and each such trade is a tie."""
        if self.ordered:  # the values can only be reversed
            return (2 if (self._table == self._table[:, ::-1]).all() else 1) / self.count
        alike = Counter(map(tuple, self._table.T.tolist()))
        return math.prod(map(math.factorial, alike.values())) / self.count

    def is_exact(self, permutations: int) -> bool:
        return self.count <= max(permutations + 1, ALWAYS_EXACT)

    def relabellings(self, permutations: int, seed: int) -> Iterator[Ints]:
        """Batches of (relabellings, units): all there are, or the given one and random others.

        The given one always comes first.
        """
        batch = max(1, CHUNK // len(self.groups))
        yield self.labels[None]
        if self.is_exact(permutations):
            for start in range(1, self.count, batch):
                index = np.arange(start, min(start + batch, self.count))
                labels = np.tile(self.labels, (len(index), 1))
                for members, options in zip(self._strata, self._options, strict=True):
                    index, choice = np.divmod(index, len(options))
                    labels[:, members] = options[choice]
                yield labels
            return
        rng = np.random.default_rng(seed)
        for start in range(0, permutations, batch):
            labels = np.tile(self.labels, (min(batch, permutations - start), 1))
            for members in self._strata:
                labels[:, members] = rng.permuted(labels[:, members], axis=1)
            yield labels

    @cached_property
    def _firsts(self) -> Ints:
        return np.unique(self.units, return_index=True)[1]

    @cached_property
    def _strata(self) -> list[Ints]:
        """The units of each stratum."""
        keys = self.strata[self._firsts]
        return [np.flatnonzero(keys == key) for key in np.unique(keys)]

    @cached_property
    def _table(self) -> Ints:
        """The number of units, by stratum and group."""
        groups = len(self.names)
        return np.array([np.bincount(self.labels[s], minlength=groups) for s in self._strata])

    @cached_property
    def _options(self) -> list[Ints]:
        """For each stratum, every order of its labels, the given one first."""
        result = []
        for members in self._strata:
            given = self.labels[members]
            orders = _orders(given)
            result.append(orders[np.argsort((orders != given).any(axis=1), kind="stable")])
        return result


def _orders(labels: Ints) -> Ints:
    """Every distinct order of the labels, as rows."""
    values, counts = np.unique(labels, return_counts=True)
    if len(values) == 1:
        return labels[None]
    rarest = values[counts.argmin()]
    rest = _orders(labels[labels != rarest])
    places = np.array(list(itertools.combinations(range(len(labels)), counts.min())))
    free = np.ones((len(places), len(labels)), dtype=bool)
    np.put_along_axis(free, places, False, axis=1)
    orders = np.full((len(rest), *free.shape), rarest)
    orders[:, free] = np.tile(rest, len(places))
    return orders.reshape(-1, len(labels))


def _crossed(groups: Ints, subjects: Ints) -> np.typing.NDArray[np.bool_]:
    owners, counts = np.unique(np.unique([subjects, groups], axis=1)[0], return_counts=True)
    return np.isin(subjects, owners[(counts > 1) & (owners >= 0)])


def _encode(labels: Any, what: str, count: int) -> tuple[tuple[Hashable, ...], Ints]:
    """The different labels in order of appearance, and each one's position; -1 if it is missing."""
    positions: dict[Hashable, int] = {}
    try:
        if isinstance(labels, str | dict | set):
            raise TypeError
        values = labels.tolist() if hasattr(labels, "tolist") else labels
        values = list(values)
        texts = one_spelling(values)
        values = [
            t if isinstance(v, str) or not t else v for v, t in zip(values, texts, strict=True)
        ]
        codes = [-1 if v is None else positions.setdefault(v, len(positions)) for v in values]
    except (TypeError, ValueError):
        raise DataError(
            f"The {what}s are not a flat list of labels. Give one name or number for each system."
        ) from None
    if len(codes) != count:
        raise DataError(
            f"There are {len(codes):,} {what} labels for {count:,} systems. Give one for each."
        )
    return tuple(positions), np.array(codes, dtype=np.intp)
