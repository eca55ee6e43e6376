"""The group test in every cell of a sweep, under one set of relabellings."""

from collections.abc import Callable, Mapping, Sequence
from typing import TypeVar

import numpy as np

from koopcore._comparison import Comparison
from koopcore._errors import KoopscopeError, Notice
from koopcore._prepare import AS_MENDED
from koopcore._runtime._parallel import WorkerError
from koopcore._system import System
from koopcore.evidence import (
    ALPHA,
    SHUFFLING,
    Design,
    about_matching,
    centred,
    location,
    matched,
    too_few,
)
from koopcore.typing import Floats, Settings

K = TypeVar("K")


class Shuffles:
    """Of systems that all have a group, and none of which is a copy."""

    def __init__(
        self, systems: Sequence[System], start: Settings, seed: int, independent: bool
    ) -> None:
        groups, subjects = [s.group for s in systems], [s.subject for s in systems]
        self.design = Design.read(groups, subjects, len(systems), independent)
        self._systems, self._start, self._seed = systems, start, seed
        self._versions: dict[tuple[str, ...], tuple[list[list[System]], list[str]]] = {}

    @property
    def refusal(self) -> Notice | None:
        """Why there is no test, if there is none."""
        least = self.design.least_p
        return too_few(self.design, least) if least > ALPHA else None

    @property
    def notes(self) -> list[Notice]:
        if self.refusal:
            return [self.refusal]
        return [about_matching(names)] if (names := self._matched(self._start)[1]) else []

    def effects(self, whole: Comparison, compare: Callable[[list[System]], Comparison]) -> Floats:
        """R² under each labelling, the given one first, on the recordings that `group_test` takes.

        Raises KoopscopeError if the settings are impossible for the matched recordings.
        """
        found, failures = [], []
        for version in self._matched(whole.settings)[0]:
            try:
                found.append(self._effects(compare(version)))
            except WorkerError:
                raise
            except KoopscopeError as error:
                failures.append(error.about("Once matched between the groups"))
        if failures and not found:
            raise failures[0]
        return min(found, key=lambda effects: effects[0]) if found else self._effects(whole)

    def p_values(self, effects: Mapping[K, Floats]) -> dict[K, float]:
        """Each cell's standardised R², against the largest of any cell under each relabelling.

        That is the method of Westfall and Young, and it holds however a cell is then chosen.
        """
        if not (effects := {key: own for key, own in effects.items() if own.size}):
            return {}
        scores = np.array(list(effects.values()))
        scores -= scores.mean(axis=1, keepdims=True)
        scores /= np.maximum(scores.std(axis=1, keepdims=True), 1e-6)
        reached = np.mean(scores.max(axis=0) >= scores[:, :1] - 1e-8, axis=1)
        return dict(zip(effects, np.maximum(reached, self.design.least_p).tolist(), strict=True))

    def _effects(self, comparison: Comparison) -> Floats:
        """A system that the cell loses lies at the centre, so the relabellings stay the same."""
        rows, products = np.array(comparison.indices), np.zeros((len(self._systems),) * 2)
        products[np.ix_(rows, rows)] = centred(comparison.distances.copy())[0]
        permutations = SHUFFLING["permutations"].default
        found = location(products, self.design, permutations, self._seed)
        return np.append(found.observed, found.null)

    def _matched(self, settings: Settings) -> tuple[list[list[System]], list[str]]:
        key = tuple(settings[name] for name in AS_MENDED)
        if key not in self._versions:
            self._versions[key] = matched(self._systems, self.design, settings)
        return self._versions[key]
