"""Type aliases that the whole core shares."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Complexes = NDArray[np.complex128]
Ints = NDArray[np.intp]

Entry = str | float | int | None
"""One cell of a table."""

Settings = Mapping[str, Any]
"""Validated settings by name."""

Record = dict[str, NDArray[Any]]
"""The output of one stage as named arrays, which is the form that the cache stores."""

Progress = Callable[[str, int, int], None]
"""Called as progress(stage, done, total). An exception raised in it stops the work."""
