"""How far an ordinary query may lie from the reference, judged by the reference alone."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import special

from koopcore._errors import Notice
from koopcore.analysis import Coded
from koopcore.typing import Floats

FLAGGED = 0.05
ENOUGH = round(1 / FLAGGED) - 1
"""Recordings, for their largest distance to be exceeded that rarely."""

_LEAST = 3
_FEW_SUBJECTS = 8
_ROUND_OFF = 1e-6


@dataclass(frozen=True, eq=False)
class Calibration:
    threshold: float
    """Infinite if the reference is too small for one."""
    scores: Floats
    """Each recording's distance to its nearest, of those that count."""
    allowed: NDArray[np.bool_]
    """For each recording, those that it may be matched to."""
    by_subject: bool
    accuracy: float | None
    notices: tuple[Notice, ...]


def calibrate(
    distances: Floats, labels: Sequence[Any], subjects: Sequence[Any], originals: NDArray[np.bool_]
) -> Calibration:
    """Each recording stands for a new one: it may meet neither its own subject nor a copy.

    One whose label nothing else has would stand for a novel one, and does not count.
    """
    coded = Coded.of(labels, subjects, range(len(labels)))
    alike, others = coded.groups[:, None] == coded.groups, ~np.eye(len(labels), dtype=bool)
    unlike = distances > _ROUND_OFF * max(float(np.median(distances)), _ROUND_OFF)
    # Where too few are left, give up first what noiseless systems lack, then the subjects.
    for tier, pairs in enumerate([coded.allowed & unlike, coded.allowed, others]):  # noqa: B007
        allowed = pairs & originals
        allowed[~originals] &= unlike[~originals]
        if (counted := (allowed & alike).any(axis=1) & originals).sum() >= _LEAST:
            break
    else:
        tier, allowed = 0, coded.allowed & unlike & originals
    candidates = np.where(allowed, distances, np.inf)
    scores, nearest = candidates.min(axis=1)[counted], candidates.argmin(axis=1)
    right = alike[np.arange(len(labels)), nearest][counted]
    named = len(set(subjects) - {None})
    by_subject = named > 1 and tier < 2
    notices = _notices(len(scores), len(set(coded.subjects[counted])), named, by_subject)
    accuracy = float(right.mean()) if len(set(labels) - {None}) > 1 and len(right) else None
    return Calibration(_threshold(scores), scores, allowed, by_subject, accuracy, notices)


def _threshold(scores: Floats) -> float:
    """What one more such score exceeds with the chance `FLAGGED`."""
    count, scores = len(scores), np.sort(np.maximum(scores, _ROUND_OFF))
    if count < _LEAST:
        return math.inf
    if count >= ENOUGH:  # a new score is as likely to fall in any gap between the old
        return float(np.quantile(scores, 1 - FLAGGED, method="weibull"))
    # Too few for ranks, so the tail is taken as lognormal. Mutual neighbours share one score.
    logs = np.log(np.unique(scores) if len(np.unique(scores)) > 1 else scores)
    reach = special.stdtrit(len(logs) - 1, 1 - FLAGGED) * math.sqrt(1 + 1 / len(logs))
    return float(max(scores[-1], math.exp(logs.mean() + reach * logs.std(ddof=1))))


def _notices(count: int, units: int, subjects: int, by_subject: bool) -> tuple[Notice, ...]:
    found, numbers = [], {"recordings": count, "subjects": units}
    if count < _LEAST:
        text = (
            "The reference is too small to tell what is novel, so nothing is flagged. It needs "
            f"{_LEAST} recordings that share their label with another, and {ENOUGH} to be reliable."
        )
        return (Notice(text, "no-threshold", numbers=numbers),)
    if count < ENOUGH:
        text = (
            f"The reference is small: the threshold is a guess from {count} recordings, and it "
            f"takes {ENOUGH} to flag about {FLAGGED:.0%} of ordinary ones."
        )
        found.append(Notice(text, "small-reference", numbers=numbers))
    elif by_subject and units < _FEW_SUBJECTS:
        text = (
            f"The threshold rests on {units} subjects, so the share of a new subject's recordings "
            f"that are flagged may be far from {FLAGGED:.0%}."
        )
        found.append(Notice(text, "small-reference", numbers=numbers))
    if subjects and not by_subject:
        text = (
            "No label of the reference has enough subjects to hold one out. The threshold is for "
            "new recordings of the same subjects, and others will be flagged more often."
        )
        found.append(Notice(text, "one-subject", numbers=numbers))
    return tuple(found)
