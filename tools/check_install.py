"""Installs Koopscope into a clean environment outside the checkout, and uses it there.

python -m tools.check_install            from a wheel
python -m tools.check_install --git      from the checkout's last commit, as a git URL
python -m tools.check_install --lowest   with each dependency at its lower bound, then the tests
"""

import argparse
import os
import re
import subprocess
import sys
import tempfile
import tomllib
from pathlib import Path
from typing import Any

from koopui.shell import PAGES
from tools import browser
from tools.browser import ROOT

_BROWSER = (
    "test_browser",
    "test_learn_browser",
    "test_saving_browser",
    "test_stress",
    "test_walkthroughs",
)
_PROBLEMS = '[data-testid="stException"], [data-testid="stAlertContentError"]'


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--git", action="store_true")
    parser.add_argument("--lowest", action="store_true")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        place = Path(name)
        python = _install(place, arguments.git, arguments.lowest)
        _use(place, python)
        if arguments.lowest:
            _pip(
                python,
                "install",
                "--no-compile",
                *_project()["optional-dependencies"]["dev"],
                *_lowest(),
            )
            _run(ROOT, python, "-m", "pytest", "-q", *(f"--ignore=tests/{n}.py" for n in _BROWSER))


def _install(place: Path, from_git: bool, lowest: bool) -> Path:
    _run(place, sys.executable, "-m", "venv", "--without-pip", "environment")
    python = place / "environment" / ("Scripts" if sys.platform == "win32" else "bin") / "python"
    if from_git:
        source = f"git+{ROOT.as_uri()}"
    else:
        _run(place, sys.executable, "-m", "pip", "wheel", "-q", "--no-deps", ROOT)
        source = str(next(place.glob("*.whl")))
    _pip(python, "install", "--no-compile", source, *(_lowest() if lowest else []))
    return python


def _use(place: Path, python: Path) -> None:
    command = str(python.with_name("koopscope"))
    has_torch = "import importlib.util as u, sys; sys.exit(bool(u.find_spec('torch')))"
    _run(place, python, "-I", "-c", has_torch)
    _run(place, command, "compare", ROOT / "sample_data" / "csv", "--out", "result")
    assert len((place / "result" / "distances.csv").read_text().splitlines()) == 7
    _run(place, command, "study", "flip-flop", "--quick", "--out", "study")
    alone = {"PYTHONPATH": "", "KOOPSCOPE_CACHE": str(place / "cache")}
    alone["KOOPSCOPE_WORK"] = str(place / "work")
    server = browser.serve([command, "--no-browser", "--port={port}"], alone, place)
    with server as (url, _), browser.open_page() as page:
        page.goto(url)
        for name in PAGES:
            browser.go_to(page, name)
            page.locator(".js-plotly-plot, [data-testid=stImage]").first.wait_for()
            assert not (found := page.locator(_PROBLEMS).all_inner_texts()), f"{name}: {found}"
        page.get_by_role("button", name="Saved as you work").wait_for()
        with page.expect_download() as report:
            page.get_by_role("button", name="Report").click()
        assert "Koopscope report" in Path(report.value.path()).read_text(encoding="utf-8")
    print(f"The installed command compares, runs a study, and serves {len(PAGES)} pages.")


def _project() -> dict[str, Any]:
    return dict(tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"])


def _lowest() -> list[str]:
    return [re.sub(r">=([^,]+).*", r"==\1", needed) for needed in _project()["dependencies"]]


def _pip(python: Path, *words: str) -> None:
    _run(python.parent, sys.executable, "-m", "pip", "--python", python, "-q", *words)


def _run(folder: Path, *words: object) -> None:
    environment = {
        **os.environ,
        "PYTHONPATH": "",
        "KOOPSCOPE_CACHE": "off",
        "KOOPSCOPE_WORK": "off",
    }
    subprocess.run(list(map(str, words)), cwd=folder, env=environment, check=True)


if __name__ == "__main__":
    main()
