"""The core loads only what is used."""

import ast
import re
import subprocess
import sys
from importlib import import_module
from pathlib import Path

import koopcore

ROOT = Path(__file__).parents[1]
HEAVY = {"pandas", "h5py", "matplotlib", "plotly", "streamlit", "torch"}


def modules_after(code):
    command = [sys.executable, "-c", f"import sys; {code}; print(*sys.modules)"]
    return set(subprocess.check_output(command, cwd=ROOT, text=True).split())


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
    for stub in (ROOT / "koopcore").rglob("__init__.pyi"):
        package = import_module(".".join(stub.relative_to(ROOT).parts[:-1]))
        assert all(hasattr(package, name) for name in package.__all__)


def test_no_package_imports_what_is_private_to_another():
    """A module may use the private modules only of the packages that contain it."""
    found = []
    folders = ("koopcore", "koopstudies", "koopui", "pages", "benchmarks", "tools")
    for path in [ROOT / "app.py", *(p for name in folders for p in (ROOT / name).rglob("*.py"))]:
        home = path.relative_to(ROOT).parts[:-1]
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            for alias in node.names if isinstance(node, ast.Import | ast.ImportFrom) else ():
                parts = (*(getattr(node, "module", None) or "").split("."), *alias.name.split("."))
                parts = tuple(filter(None, parts))
                private = [i for i, part in enumerate(parts) if re.match("_[^_]", part)]
                if private and home[: private[0]] != parts[: private[0]]:
                    found.append(f"{path.relative_to(ROOT)}: {'.'.join(parts)}")
    assert found == []
