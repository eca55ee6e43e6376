"""Trains and runs the studies' networks, for `koopscope record`. Needs the `networks` extra."""

from koopcore import require_extra

require_extra("torch")

from koopstudies.training import _flip_flop, _language, curricula  # noqa: E402
from koopstudies.training._runs import Run  # noqa: E402

RECORDERS = {**_flip_flop.RECORDERS, **_language.RECORDERS, **curricula.RECORDERS}

__all__ = ["RECORDERS", "Run"]
