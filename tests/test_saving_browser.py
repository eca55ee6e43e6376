"""Saved work with real servers: one that is killed, and one whose disk takes nothing."""

import sys
import time

import psutil
from test_browser import FILES, browser, edit, heatmap, slider


def test_the_command_s_files_come_back_with_their_labels_after_a_kill(arrive, tmp_path):
    disk = {f"KOOPSCOPE_{name}": str(tmp_path / name) for name in ("WORK", "CACHE")}
    disk |= {"PYTHONPATH": str(browser.ROOT)}
    with browser.serve([*browser.COMMAND, *map(str, FILES)], disk, tmp_path) as (url, process):
        page = arrive(f"{url}/Data?data-tab=Groups+and+subjects")
        connections = psutil.Process(process).net_connections()
        assert {c.laddr.ip for c in connections if c.status == "LISTEN"} == {"127.0.0.1"}
        edit(page, 0, "mine", 1)
        slider(page, "Window").press("ArrowLeft")
        page.wait_for_url("**work=*window=15**")
        address, deadline = page.url.removeprefix(url), time.monotonic() + 60
        while not any('"window": 15' in own.read_text() for own in tmp_path.rglob("work.jsonl")):
            assert time.monotonic() < deadline
            page.wait_for_timeout(100)

    disk |= {"KOOPSCOPE_CACHE": str(tmp_path / "full"), "PYTHONDONTWRITEBYTECODE": "1"}
    with browser.serve(environment=disk) as (url, process):
        if sys.platform == "linux":
            psutil.Process(process).rlimit(psutil.RLIMIT_FSIZE, (0, 0))
        page = arrive(url + address)
        page.get_by_text("6 systems in 1 group").wait_for()
        edit(page, 1, "more", 2)
        if sys.platform == "linux":
            page.get_by_text("Your work is not being saved").wait_for()
        browser.go_to(page, "Overview")
        assert heatmap(page, 6).max() > 0
    assert sys.platform != "linux" or not list(tmp_path.glob("full/*"))
