"""A project with awkward names, and its export."""

from pathlib import Path

import numpy as np
import pytest
from reference import coloured

import koopcore
from koopcore import Project, System

NAMES = ["=1+1", "<b>x</b>", "![a](b)", "被试 1", "$x^$", '"); import os #\x01']
GROUPS = ["<script>alert(1)</script>", "_@被试"]
ROOT = Path(__file__).parents[1]


def systems():
    return [
        System(coloured(i, 200), 50, name, GROUPS[i % 2], f"-s{i}") for i, name in enumerate(NAMES)
    ]


@pytest.fixture(scope="module")
def project():
    broken = System(np.ones(50), name="flat")
    found = koopcore.compare(systems(), window=8, rank=6)
    return Project(
        [*systems(), broken],
        {"window": 8, "rank": 6, "detrend": True},
        unused=[System([np.float32([1, np.nan, 3]), np.float32([4, 5])], conditions="ab")],
        results=[koopcore.group_test(found.distances, found.groups)],
        notes=["<i>read</i>"],
    )


@pytest.fixture(scope="module")
def folder(project, tmp_path_factory):
    folder = tmp_path_factory.mktemp("export")
    assert sorted(project.export(folder)) == sorted(folder.iterdir())
    return folder
