"""Errors for bad input. Every message names the cause and the remedy."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Choice:
    """One answer to a question: what it means, and the keywords that give it."""

    label: str
    keywords: Mapping[str, Any]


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
