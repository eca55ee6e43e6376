"""The libraries of the optional extras, which the base install lacks."""

from importlib import import_module
from typing import Any

from koopcore._errors import ResourceError


class MissingExtraError(ResourceError, ImportError):
    """A library of an extra is not installed."""


def require_extra(
    library: str, extra: str = "networks", work: str = "Training and recording networks"
) -> Any:
    """The imported library, or an error that says how to install it."""
    try:
        return import_module(library)
    except ImportError as error:
        raise MissingExtraError(
            f"{work} needs {library} ({error}). In the project's folder, "
            f'run: pip install ".[{extra}]"'
        ) from None
