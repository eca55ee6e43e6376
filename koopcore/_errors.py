"""What users are told: errors, questions and notices. Each names the cause and the remedy."""

import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True)
class Choice:
    """One answer to a question: what it means, and the keywords that give it."""

    label: str
    keywords: Mapping[str, Any]


class Notice(str):
    """A true fact about a right result. It reads as text, and code goes by its attributes.

    Attributes:
        kind: What it is about, such as "resampled".
        systems: The names of the systems that it concerns.
        numbers: The figures in its text, by name.
        remedy: What would make it go away, if anything.
    """

    kind: str
    systems: tuple[str, ...]
    numbers: Mapping[str, float]
    remedy: Choice | None

    def __new__(
        cls,
        text: str,
        kind: str = "note",
        systems: Sequence[str] = (),
        numbers: Mapping[str, float] | None = None,
        remedy: Choice | None = None,
    ) -> "Notice":
        self = super().__new__(cls, text)
        self.kind, self.systems, self.remedy = kind, tuple(systems), remedy
        self.numbers = dict(numbers or {})
        return self

    def about(self, *systems: str, text: str = "") -> "Notice":
        """The same notice of these systems, in other words if any are given."""
        return Notice(text or self, self.kind, systems, self.numbers, self.remedy)

    def to_json(self) -> dict[str, Any]:
        return {"text": str(self), **vars(self), "remedy": self.remedy and asdict(self.remedy)}

    @classmethod
    def from_json(cls, values: Mapping[str, Any]) -> "Notice":
        return cls(**{**values, "remedy": values["remedy"] and Choice(**values["remedy"])})


def pack(notices: Iterable[Notice]) -> NDArray[np.str_]:
    """As an array, which the cache can store."""
    return np.array([json.dumps(notice.to_json()) for notice in notices], dtype=np.str_)


def unpack(array: NDArray[np.str_]) -> list[Notice]:
    return [Notice.from_json(json.loads(text)) for text in array.tolist()]


class ReadWarning(UserWarning):
    """Something was left out of the data, or they were read under an assumption."""


class KoopscopeError(ValueError):
    """Base of all errors that bad input causes.

    Attributes:
        choices: If the input has several plausible readings, the error is a question, and these
            are its answers. The call succeeds when it is repeated with the keywords of one.
    """

    def __init__(self, message: str, choices: Sequence[Choice] = ()) -> None:
        super().__init__(message)
        self.choices = tuple(choices)

    def about(self, name: str) -> "KoopscopeError":
        """The same error, with the system or file that it concerns named first."""
        return type(self)(f"{name}: {self}", self.choices)


class DataError(KoopscopeError):
    """A system cannot be analysed as it is, or not with these settings."""


class SettingsError(KoopscopeError):
    """A method or setting is unknown or out of range."""


class ReadError(KoopscopeError):
    """A file cannot be read as recordings."""


class ResourceError(KoopscopeError):
    """The work would not fit in memory, or the cluster cannot run it."""


def listed(names: Sequence[str], most: int = 3) -> str:
    """The first few names for a message, and how many more there are."""
    rest = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(names[:most]) + rest
