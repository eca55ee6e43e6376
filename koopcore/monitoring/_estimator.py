"""`classify` as a scikit-learn estimator."""

import inspect
from collections.abc import Iterable
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, column_or_1d

from koopcore._compare import gather
from koopcore._errors import DataError, KoopscopeError
from koopcore._methods import DEFAULT_METHOD
from koopcore._runtime._cache import default_cache
from koopcore._settings import SETTINGS, unknown
from koopcore._system import System
from koopcore.monitoring._classify import Classification, check_voters, classified, vote
from koopcore.monitoring._library import Library

_PARAMETERS = {"alignment_score" if name == "score" else name: name for name in SETTINGS}
"""Each setting by its name as a parameter. An estimator's `score` is a method."""


class KoopmanClassifier(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """Gives each recording the label of the nearest that it was fitted on.

    X is (recordings, time, channels), (recordings, time), or a list of arrays or of systems.

    Args:
        method: One of the methods in docs/reference.md.
        rate: Samples per second, of the recordings that have no rate of their own.
        neighbours: How many of the nearest recordings vote.
        **settings: window, rank and the others in docs/reference.md. Each is a parameter that a
            search can set. None leaves it to the method and the training data. The setting
            `score` is `alignment_score` here.
    """

    def __init__(
        self,
        method: str = DEFAULT_METHOD,
        *,
        rate: float | None = None,
        neighbours: int = 1,
        **settings: Any,
    ) -> None:
        self.method, self.rate, self.neighbours = method, rate, neighbours
        for name in settings.keys() - _PARAMETERS.keys():
            raise unknown("setting", name, _PARAMETERS)
        for name in _PARAMETERS:
            setattr(self, name, settings.get(name))

    def fit(self, X: Any, y: Any = None, groups: Any = None) -> Self:
        """Without `y`, the labels are the systems' groups. `groups` are subjects, for novelty."""
        check_voters(self.neighbours)
        systems = self._systems(X)
        if y is None and None in (y := [system.group for system in systems]):
            raise DataError("Some recordings have no label. Give y, or systems with groups.")
        check_classification_targets(y := column_or_1d(y, warn=True))
        for name, values in (("labels", y), ("groups", groups)):
            if values is not None and len(values) != len(systems):
                raise DataError(
                    f"There are {len(values):,} {name} for {len(systems):,} recordings. Give one "
                    "for each."
                )
        if groups is not None:
            systems = [s.replace(subject=own) for s, own in zip(systems, groups, strict=True)]
        given = {
            n: own for key, n in _PARAMETERS.items() if (own := getattr(self, key)) is not None
        }
        self.library_ = Library.of(systems, y.tolist(), given | {"method": self.method})
        self.classes_, self.settings_ = np.unique(y), self.library_.settings
        return self

    def predict(self, X: Any) -> NDArray[Any]:
        """A recording that cannot be analysed raises an error. `classify` goes on without it."""
        check_is_fitted(self)
        labels, cache = [], default_cache()
        for system in self._systems(X):
            try:
                match = self.library_.match(system, cache)
            except KoopscopeError as error:
                raise error.about(system.name) from None
            labels.append(vote(match.distances, match.view.labels, self.neighbours))
        return np.array(labels, self.classes_.dtype)

    def classify(self, X: Any) -> Classification:
        """The labels, with their neighbours and whether each recording is novel."""
        check_is_fitted(self)
        systems, cache = self._systems(X), default_cache()
        return classified(systems, self.library_, "group", self.neighbours, cache, lambda *_: None)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.three_d_array = True
        return tags

    def _systems(self, X: Any) -> list[System]:
        """The axes are taken as they are given, and arrays are copied."""
        if isinstance(X, Iterable) and not isinstance(X, str | dict):
            X = [
                System([own] if np.ndim(own) == 2 else own, name=f"recording {number}")
                if isinstance(own, np.ndarray)
                else own
                for number, own in enumerate(np.asarray(X) if hasattr(X, "iloc") else X, 1)
            ]
        return [own if own.rate else own.replace(rate=self.rate) for own in gather(X)]


# scikit-learn finds an estimator's parameters in this signature.
_signature = inspect.signature(KoopmanClassifier.__init__)
_settings = [
    inspect.Parameter(n, inspect.Parameter.KEYWORD_ONLY, default=None) for n in _PARAMETERS
]
vars(KoopmanClassifier.__init__)["__signature__"] = _signature.replace(
    parameters=[*list(_signature.parameters.values())[:-1], *_settings]
)
