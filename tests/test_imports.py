"""The core loads only what is used."""

import subprocess
import sys
from pathlib import Path

import koopcore

HEAVY = {"pandas", "h5py", "matplotlib", "plotly", "streamlit", "torch"}


def modules_after(code):
    command = [sys.executable, "-c", f"import sys; {code}; print(*sys.modules)"]
    return set(subprocess.check_output(command, cwd=Path(__file__).parents[1], text=True).split())


def test_importing_the_core_loads_none_of_it_and_no_large_library():
    loaded = modules_after("import koopcore")
    assert {name for name in loaded if name.startswith("koop")} == {"koopcore"}
    assert not loaded & HEAVY


def test_the_pipeline_loads_no_reader_and_no_large_library():
    loaded = modules_after("from koopcore import System, compare, spectrum")
    assert "koopcore._compare" in loaded
    assert not loaded & {*HEAVY, "koopcore.io", "koopcore.export", "koopcore.tuning"}


def test_every_listed_name_loads():
    assert {"compare", "evidence", "simulate", "tuning"} <= set(dir(koopcore))
    for name in koopcore.__all__:
        assert getattr(koopcore, name).__name__.rpartition(".")[2] == name
