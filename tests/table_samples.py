"""A small recording, and ways to write and read it, for the tests of tables."""

import numpy as np
import pandas as pd

from koopcore.io import Source, read

VALUES = np.random.default_rng(0).normal(0, 900, (30, 2)).round(3)
FRAME = pd.DataFrame({"time": np.arange(30) / 50, "x": VALUES[:, 0], "y": VALUES[:, 1]})


def csv(frame=FRAME, **options):
    return frame.to_csv(lineterminator="\n", **{"index": False} | options)


def reading(content, name="walk.csv", **corrections):
    content = content.encode() if isinstance(content, str) else content
    return read(Source(name, content), corrections)


def only(content, name="walk.csv", **corrections):
    found = reading(content, name, **corrections)
    assert found.error is None
    [system] = found.systems
    return system


def report(content, name="walk.csv", **corrections):
    found = reading(content, name, **corrections)
    return " ".join([*found.notes, *found.warnings, found.error or ""])
