"""Gives new recordings the labels of their nearest references, and flags those like none."""

import math
import numbers
import os
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from koopcore._compare import by_position, gather
from koopcore._comparison import Comparison
from koopcore._errors import DataError, KoopscopeError, Notice, SettingsError, listed
from koopcore._grouping import label_column, label_table
from koopcore._methods import DEFAULT_METHOD, carried_over
from koopcore._prose import describe
from koopcore._result import Call, Result
from koopcore._runtime._cache import NO_CACHE, Cache, default_cache
from koopcore._spectrum import merged
from koopcore._system import System
from koopcore.monitoring._library import Library, Match
from koopcore.monitoring._novelty import FLAGGED
from koopcore.typing import Floats, Progress

_LISTED = 3  # neighbours, where fewer vote


class Neighbour(NamedTuple):
    name: str
    label: Any
    distance: float


@dataclass(frozen=True, eq=False)
class Classification(Result):
    """An entry for each query, in their order.

    A query that could not be analysed has the label None and the distance NaN, and is not novel.

    Attributes:
        names: The queries' names, made unique.
        labels: The nearest reference's label, or the vote of several. None if it has none.
        distances: To the nearest reference.
        novel: Whether that is beyond the query's threshold.
        threshold: The reference's. It is infinite if the reference is too small for one.
        thresholds: Each query's: the same, unless it is slower or shorter than the reference.
        neighbours: The nearest references, nearest first. The first `voters` decided the label.
        known: The label that each query came with, if any.
        failures: Why each could not be analysed, or None.
        to_reference: (queries, references): all distances; NaN where a pair was not compared.
        reference_names: The columns' names.
        reference_labels: Their labels.
        ordinary: The distances from which the threshold was found.
        by: The label's name.
        held_out: Whether the queries are the reference's own recordings.
        by_subject: Whether whole subjects, and not single recordings, were held out.
        settings: The method and every setting that applied, all settled by the reference.
    """

    names: tuple[str, ...]
    labels: tuple[Any, ...]
    distances: Floats
    novel: NDArray[np.bool_]
    threshold: float
    thresholds: Floats = field(repr=False)
    neighbours: tuple[tuple[Neighbour, ...], ...] = field(repr=False)
    known: tuple[Any, ...] = field(repr=False)
    failures: tuple[str | None, ...] = field(repr=False)
    to_reference: Floats = field(repr=False)
    reference_names: tuple[str, ...] = field(repr=False)
    reference_labels: tuple[Any, ...] = field(repr=False)
    ordinary: Floats = field(repr=False)
    by: str = field(repr=False)
    voters: int = field(repr=False)
    held_out: bool = field(repr=False)
    by_subject: bool = field(repr=False)
    settings: dict[str, Any] = field(repr=False)
    warnings: tuple[Notice, ...]

    @property
    def title(self) -> str:
        return "The reference, classified by itself" if self.held_out else "Classification"

    @property
    def sentence(self) -> str:
        total, done = len(self.names), int(np.isfinite(self.distances).sum())
        labelled = len(set(self.reference_labels) - {None}) > 1
        if self.held_out:
            unit = "subject" if self.by_subject else "recording"
            pairs = [(a, b) for a, b in zip(self.known, self.labels, strict=True) if a is not None]
            if labelled:
                right = sum(a == b for a, b in pairs)
                return (
                    f"With each {unit} held out in turn, {right:,} of the reference's "
                    f"{len(pairs):,} labelled recordings ({right / len(pairs):.0%}) get their own "
                    f"label.{self._limit}"
                )
            return f"The reference has {total:,} recordings, and no two labels.{self._limit}"
        said = [f"Of {total:,} new recording{'s' * (total != 1)}"]
        usual = (own for own, far in zip(self.labels, self.novel, strict=True) if not far)
        if labelled and (counts := Counter(own for own in usual if own is not None).most_common()):
            words = [f"{count:,} to {self._worded(label)}" for label, count in counts]
            verb = "is" if counts[0][1] == 1 else "are"
            said.append(listed(words, 4).replace(" to ", f" {verb} nearest to ", 1))
        if np.isfinite(self.thresholds).any():
            far = int(self.novel.sum())
            verb = "lie" if far > 1 else "lies"
            said.append(f"{far or 'none'} {verb} unusually far from the reference")
        else:
            said.append("none can be tested for novelty")
        said += [f"{total - done:,} could not be analysed"] * (done < total)
        return f"{said[0]}, {'; '.join(said[1:])}."

    @property
    def table(self) -> Mapping[str, Any]:
        columns: dict[str, Any] = {"system": self.names, "label": self.labels}
        if any(label is not None for label in self.known):
            columns["own_label"] = self.known
        judged = zip(self.novel.tolist(), np.isfinite(self.thresholds), strict=True)
        columns["novel"] = [far if tested else None for far, tested in judged]
        columns |= {"distance": self.distances, "threshold": self.thresholds}
        for n in range(max(map(len, self.neighbours))):
            at = [own[n] if n < len(own) else (None, None, math.nan) for own in self.neighbours]
            for end, values in zip(("", "_label", "_distance"), zip(*at, strict=True), strict=True):
                columns[f"neighbour_{n + 1}{end}"] = values
        return columns | ({"problem": self.failures} if any(self.failures) else {})

    @property
    def prose(self) -> str:
        method = " ".join(describe(self.settings, (), ())[0].split())  # no one count of directions
        vote = f"commonest label among its {self.voters} nearest references"
        return (
            f"{method} Each recording was given the "
            f"{vote if self.voters > 1 else 'label of its nearest reference'}. It was flagged if "
            f"it lay farther from every reference than {1 - FLAGGED:.0%} of the references lie "
            f"from their nearest{' of another subject' * self.by_subject}, copies aside."
        )

    @property
    def references(self) -> Sequence[str]:
        return describe(self.settings, (), ())[1]

    @property
    def call(self) -> Call:
        own = {"by": self.by, "neighbours": self.voters, "held_out": self.held_out}
        return Call("classify", own | self.settings)

    @property
    def _limit(self) -> str:
        text = f" A new recording is flagged beyond a distance of {self.threshold:.3g}."
        return text * math.isfinite(self.threshold)

    def _worded(self, label: Any) -> str:
        return label if isinstance(label, str) else f"{self.by} = {label}"


def classify(
    queries: Iterable[Any],
    reference: Any,
    method: str | None = None,
    *,
    by: str | None = None,
    neighbours: int = 1,
    held_out: bool = False,
    progress: Progress | None = None,
    cache: Cache | bool = True,
    **settings: Any,
) -> Classification:
    """Each query's nearest label in the reference, and whether it is like nothing there.

    The reference alone settles the rate, the time scale and the threshold, so no query changes
    another's answer. One that cannot be analysed is named in the result, unless none can be.

    Args:
        queries: Each a `System`, or anything that `System` accepts as data; or one `System`.
        reference: A list of systems, or a `Comparison` or `Project`, whose settings are then used.
        method: One of the methods in docs/reference.md.
        by: The label to give; by default the group. The reference needs none to flag queries.
        neighbours: How many of the nearest references vote. A tie goes to the nearer.
        held_out: Ignore the queries, and classify each reference by those of the other subjects.
        progress: Called as progress(stage, done, total).
        cache: A `Cache` to use in place of the usual one, or False to keep nothing.
        **settings: window, rank and the others in docs/reference.md.

    Raises:
        KoopscopeError: For bad data or settings, naming the cause and the remedy.
    """
    if isinstance(reference, str | os.PathLike):
        raise DataError(
            "The reference is a path. Give koopcore.open_project(path) for a saved project, or "
            "koopcore.load(path) for recordings."
        )
    check_voters(neighbours)
    store = cache if isinstance(cache, Cache) else default_cache() if cache else NO_CACHE
    report = progress or (lambda stage, done, total: None)
    given = dict(getattr(reference, "settings", {}))
    before = given.pop("method", DEFAULT_METHOD)
    given = carried_over(given, before, method or before) | settings | {"method": method or before}
    systems = gather(getattr(reference, "systems", reference))
    if by is None and not isinstance(reference, Comparison):
        by = getattr(reference, "by", None)
    if by is None or (by == "group" and by not in label_table(systems)):
        labels: Sequence[Any] = [system.group for system in systems]
    else:
        labels = label_column(systems, by)
    library = Library.of(systems, labels, given, store, report)
    view = library.whole
    if isinstance(reference, Comparison) and reference.names == reference.column_names:
        same = reference.settings == library.settings and len(view.jobs) == len(systems)
        view.distances = reference.distances if same else None
    view.among(store, report)
    if held_out:
        return _held_out(library, by or "group", neighbours)
    return classified(queries, library, by or "group", neighbours, store, report)


def check_voters(count: object) -> None:
    if isinstance(count, bool) or not isinstance(count, numbers.Integral) or int(count) < 1:
        raise SettingsError(f"neighbours is {count!r}. Give a whole number of at least 1.")


def classified(
    queries: Any, library: Library, by: str, voters: int, cache: Cache, report: Progress
) -> Classification:
    errors: list[KoopscopeError] = []
    given = by_position([queries] if isinstance(queries, System) else queries, 0, errors.append)
    if not (count := len(given) + len(errors)):
        raise DataError("There are no queries to classify. Give at least one.")
    unreadable = iter(errors)
    found: list[Match | KoopscopeError] = []
    for index in range(count):
        try:
            found.append(library.match(given[index], cache) if index in given else next(unreadable))
        except KoopscopeError as error:
            found.append(error.about(given[index].name))
        report("Classifying", index + 1, count)
    if isinstance(found[0], KoopscopeError) and not any(isinstance(m, Match) for m in found):
        raise found[0]
    names = [given[n].name if n in given else f"system {n + 1}" for n in range(count)]
    own = label_table(list(given.values())).get(by, ())
    known = dict(zip(given, own, strict=False))
    return _result(names, [known.get(n) for n in range(count)], found, library, by, voters)


def vote(distances: Floats, labels: Sequence[Any], voters: int) -> Any:
    """The commonest label of the nearest references that have one."""
    order = np.argsort(distances, kind="stable")[: np.isfinite(distances).sum()]
    near = [labels[n] for n in order if labels[n] is not None][:voters]
    return max(near, key=near.count, default=None)


def _held_out(library: Library, by: str, voters: int) -> Classification:
    view = library.whole
    rows = np.where(library.calibration(view).allowed, view.among(), np.nan)
    alone = DataError("The reference has no other recording to match it to. Add more.")
    if not np.isfinite(rows).any():
        raise alone
    names = [job.system.name for job in view.jobs.values()]
    found = [
        Match(view, row, []) if np.isfinite(row).any() else alone.about(name)
        for row, name in zip(rows, names, strict=True)
    ]
    return replace(_result(names, view.labels, found, library, by, voters), held_out=True)


def _result(
    names: Sequence[str],
    known: Sequence[Any],
    found: Sequence[Match | KoopscopeError],
    library: Library,
    by: str,
    voters: int,
) -> Classification:
    systems, labels, whole = library.systems, library.labels, library.calibration(library.whole)
    rows, thresholds = np.full((len(names), len(systems)), np.nan), np.full(len(names), np.nan)
    own, failed, nearest = [], [], []
    for index, (name, match) in enumerate(zip(names, found, strict=True)):
        if isinstance(match, Match):
            rows[index, list(match.view.jobs)] = match.distances
            thresholds[index] = library.calibration(match.view).threshold
            own += [notice.about(name) for notice in match.notices]
        else:
            remedy = match.choices[0] if len(match.choices) == 1 else None
            failed.append(Notice(f"Not classified: {match}", "left-out", [name], remedy=remedy))
        order = np.argsort(row := rows[index], kind="stable")[: np.isfinite(row).sum()]
        # Unlabelled references cannot vote, so they are listed only if all are.
        voting = [n for n in order if labels[n] is not None] or list(order)
        nearest.append(
            tuple(
                Neighbour(systems[n].name, labels[n], float(row[n]))
                for n in voting[: max(voters, _LISTED)]
            )
        )
    distances = np.fmin.reduce(rows, axis=1)
    return Classification(
        names=tuple(names),
        labels=tuple(vote(row, labels, voters) for row in rows),
        distances=distances,
        novel=distances > thresholds,
        threshold=whole.threshold,
        thresholds=thresholds,
        neighbours=tuple(nearest),
        known=tuple(known),
        failures=tuple(None if isinstance(match, Match) else str(match) for match in found),
        to_reference=rows,
        reference_names=tuple(system.name for system in systems),
        reference_labels=tuple(labels),
        ordinary=whole.scores,
        by=by,
        voters=int(voters),
        held_out=False,
        by_subject=whole.by_subject,
        settings=library.settings,
        warnings=(*failed, *whole.notices, *merged(own), *library.notices),
    )
