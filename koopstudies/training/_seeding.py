"""Seeds torch's one generator for a stretch of work."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

import torch

_turn = threading.Lock()  # the threads of a Dask worker share the generator


@contextmanager
def seeded(seed: int) -> Iterator[None]:
    with _turn, torch.random.fork_rng(devices=[]):
        torch.manual_seed(seed)
        yield
