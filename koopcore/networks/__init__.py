"""Hidden states of PyTorch networks as systems. Needs the `networks` extra."""

from koopcore._runtime._extras import require_extra

require_extra("torch")

from koopcore.networks._record import record  # noqa: E402

__all__ = ["record"]
