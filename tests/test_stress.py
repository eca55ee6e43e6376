"""The server under several users, impatient users, and a disk that takes nothing."""

import re
import sys

import numpy as np
import psutil
import pytest
from numpy.testing import assert_allclose
from reference import coloured
from test_browser import browser, heatmap, slider

import koopcore


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    """Its cache is as good as full: no file can grow."""
    cache = tmp_path_factory.mktemp("cache")
    environment = {"KOOPSCOPE_CACHE": str(cache), "PYTHONDONTWRITEBYTECODE": "1"}
    with browser.serve(environment=environment) as (url, process):
        if sys.platform == "linux":
            psutil.Process(process).rlimit(psutil.RLIMIT_FSIZE, (64, 64))
        yield url
    assert sys.platform != "linux" or not list(cache.iterdir())


def recordings(folder, user, count, steps=300):
    """Every user's files have the same names."""
    arrays = [coloured(100 * user + number, steps) for number in range(count)]
    (folder := folder / str(user)).mkdir()
    for number, array in enumerate(arrays):
        np.save(folder / f"r{number:02}.npy", array)
    return arrays, sorted(folder.iterdir())


def shows(page, expected):
    close = f"{browser.HEATMAP}?.length == n && Math.abs({browser.HEATMAP}[0][1] - x) < 1e-6"
    page.wait_for_function(f"([n, x]) => {close}", arg=[len(expected), expected[0, 1]])
    browser.settle(page)
    assert_allclose(heatmap(page, len(expected)), expected, rtol=1e-5)
    assert page.get_by_test_id("stException").count() == 0


def test_five_users_at_once_each_see_their_own(server, tmp_path):
    with browser.open_page() as first:
        pages = [first, *(first.context.browser.new_page() for _ in range(4))]
        users = [recordings(tmp_path, user, 3) for user in range(5)]
        for user, page in enumerate(pages):
            page.set_default_timeout(120_000)
            page.goto(f"{server}/?data=linear&window={10 + user}", wait_until="commit")
        for page, (_, files) in zip(pages, users, strict=True):
            heatmap(page, 18)
            page.locator(browser.FILES).first.set_input_files(files)
        pages[0].wait_for_url(lambda url: "data=" not in url)
        pages[0].reload()
        for user, (page, (arrays, _)) in enumerate(zip(pages, users, strict=True)):
            shows(page, koopcore.compare(arrays, window=10 + user).distances)


def test_moves_of_a_slider_during_long_work_end_on_the_last(server, tmp_path):
    arrays, files = recordings(tmp_path, 9, 12)
    with browser.open_page() as page:
        page.goto(f"{server}/?data=linear&method=dsa&rank=2")
        heatmap(page, 18)
        page.locator(browser.FILES).first.set_input_files(files)
        heatmap(page, 12)
        slider(page, "Rank").press("End")
        page.get_by_text("Comparing pairs").wait_for()
        # The figures of rank 2 must not pass for those of the new rank.
        page.wait_for_selector(
            '.st-key-heatmap[data-stale="true"], .st-key-heatmap:not(:has(.js-plotly-plot))'
        )
        for key in ("ArrowLeft", "Home", "ArrowRight", "ArrowRight"):
            slider(page, "Rank").press(key)
        shows(page, koopcore.compare(arrays, "dsa", rank=3).distances)


def test_a_sweep_survives_a_page_switch_and_a_refresh(server, tmp_path):
    _, files = recordings(tmp_path, 8, 24, steps=1500)
    with browser.open_page() as page:
        page.set_default_timeout(120_000)
        page.goto(f"{server}/?data=linear")
        page.locator(browser.FILES).first.set_input_files(files)
        heatmap(page, 24)
        browser.go_to(page, "Tune")
        waiting = page.get_by_text(" to go: ")
        before = int(waiting.inner_text().split()[0])
        page.get_by_role("button", name="Start the sweep").click()
        page.get_by_text(re.compile(r"^([3-9]|\d\d) of \d+, ")).wait_for()
        browser.go_to(page, "Data")
        page.get_by_test_id("stSidebar").get_by_role("link", name="Tune").click()
        page.get_by_text(re.compile(r"^\d+ of \d+, ")).wait_for()
        page.reload()
        assert int(waiting.inner_text().split()[0]) <= before - 2
        page.get_by_role("button", name="Start the sweep").click()
        page.get_by_text(re.compile(r"All \d+ done")).wait_for()
        assert page.get_by_test_id("stException").count() == 0
