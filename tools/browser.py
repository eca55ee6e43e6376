"""Starts the dashboard on loopback and drives it in Chromium, for tests and benchmarks."""

import os
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

from playwright.sync_api import BrowserContext, Page, sync_playwright

ROOT = Path(__file__).resolve().parents[1]
COMMAND = (sys.executable, "-m", "koopui.cli", "--no-browser", "--port={port}")
_FLAGS = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-quic",
    "--disable-sync",
]
FILES = "input[type=file]:not([webkitdirectory])"
FOLDER = "input[type=file][webkitdirectory]"
"""The two uploaders, either of which can be drawn first."""
HEATMAP = "document.querySelector('.st-key-heatmap .js-plotly-plot')?._fullData?.[0].z"
"""A JavaScript expression for the matrix that the heatmap shows."""
_IDLE = """(state) => {
  const drawn = document.querySelector("h1, [data-testid=stException]")
  const idle = drawn && document.querySelector("[data-test-script-state=notRunning]")
  const counts = (window.koopscopeIdle ??= {})
  return (counts[state] = idle ? (counts[state] ?? 0) + 1 : 0) > 4
}"""
_shared: list[BrowserContext] = []


def find_chromium() -> str | None:
    names = ("chromium", "chromium-browser", "google-chrome", "chrome")
    return os.environ.get("KOOPSCOPE_CHROMIUM") or next(
        filter(None, map(shutil.which, names)), None
    )


@contextmanager
def serve(
    command: Sequence[str] = COMMAND, environment: Mapping[str, str] | None = None, cwd: Path = ROOT
) -> Iterator[tuple[str, int]]:
    """Runs `command` with a free port for "{port}". Yields the URL and the process id.

    It saves no work, unless the `environment` names a folder for that.
    """
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    words = [word.replace("{port}", str(port)) for word in command]
    variables = {
        **os.environ,
        "KOOPSCOPE_WORK": "off",
        "KOOPSCOPE_SHARED": "",
        **(environment or {}),
    }
    server = subprocess.Popen(words, cwd=cwd, env=variables, stdout=subprocess.DEVNULL)
    try:
        deadline = time.monotonic() + 60
        while not _listens(port):
            if server.poll() is not None or time.monotonic() > deadline:
                raise RuntimeError("The dashboard did not start.")
            time.sleep(0.1)
        yield f"http://127.0.0.1:{port}", server.pid
    finally:
        server.kill()
        server.wait()


@contextmanager
def shared() -> Iterator[BrowserContext]:
    """Meanwhile `open_page` gives tabs of this one browser. It has a profile on disk, since only
    then does it keep the pages' compiled code, which halves the cost of each later visit."""
    with sync_playwright() as playwright, tempfile.TemporaryDirectory() as profile:
        context = playwright.chromium.launch_persistent_context(
            profile,
            executable_path=find_chromium(),
            args=[*_FLAGS, "--disable-gpu"],
            reduced_motion="reduce",
        )
        context.set_default_timeout(float(os.environ.get("KOOPSCOPE_PATIENCE", "120")) * 1000)
        _shared.append(context)
        try:
            yield context
        finally:
            _shared.pop().close()


@contextmanager
def open_page(width: int = 1366, height: int = 768) -> Iterator[Page]:
    """A new visitor's tab."""
    for context in _shared:
        context.clear_cookies()
        with context.new_page() as page:
            page.set_viewport_size({"width": width, "height": height})
            yield page
        return
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=find_chromium(), args=_FLAGS)
        page = browser.new_page(viewport={"width": width, "height": height})
        page.set_default_timeout(45_000)
        yield page
        browser.close()


def settle(page: Page) -> None:
    """Wait until the page has been drawn and the script has stayed idle for a moment."""
    page.wait_for_function(_IDLE, arg=str(time.monotonic_ns()), polling=100)


def go_to(page: Page, name: str) -> None:
    page.get_by_test_id("stSidebar").get_by_role("link", name=name).click()
    failed = "document.querySelector('[data-testid=stException]')"
    page.wait_for_function(
        f"name => document.title.startsWith(name) || {failed}", arg=name, polling=100
    )
    settle(page)
    if errors := page.get_by_test_id("stException").all_inner_texts():
        raise RuntimeError(f"The {name} page failed: {errors[0]}")


def _listens(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0
