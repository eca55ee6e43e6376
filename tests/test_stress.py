"""The server under several users, and impatient ones."""

import re

import numpy as np
from numpy.testing import assert_allclose
from reference import coloured
from test_browser import browser, heatmap, marked, slider

import koopcore


def recordings(folder, user, count, steps=300):
    """Every user's files have the same names."""
    arrays = [coloured(100 * user + number, steps) for number in range(count)]
    (folder := folder / str(user)).mkdir()
    for number, array in enumerate(arrays):
        np.save(folder / f"r{number:02}.npy", array)
    return arrays, sorted(folder.iterdir())


def shows(page, expected):
    close = f"{browser.HEATMAP}?.length == n && Math.abs({browser.HEATMAP}[0][1] - x) < 1e-6"
    page.wait_for_function(f"([n, x]) => {close}", arg=[len(expected), expected[0, 1]], polling=100)
    browser.settle(page)
    assert_allclose(heatmap(page, len(expected)), expected, rtol=1e-5)
    assert page.get_by_test_id("stException").count() == 0


def test_users_at_once_each_see_their_own(arrive, chromium, dashboard, tmp_path):
    pages = [arrive("/?data=linear&window=10")]
    for window in (11, 12):
        marked(pages[-1])
        chromium.clear_cookies()
        pages.append(page := chromium.new_page())
        page.goto(f"{dashboard[0]}/?data=linear&window={window}")
    marked(pages[-1])
    users = [recordings(tmp_path, user, 3) for user in range(len(pages))]
    for page, (_, files) in zip(pages, users, strict=True):
        page.locator(browser.FILES).first.set_input_files(files)
    pages[-1].wait_for_url("**data=own**")
    pages[-1].reload()
    for user, (page, (arrays, _)) in enumerate(zip(pages, users, strict=True)):
        page.bring_to_front()
        shows(page, koopcore.compare(arrays, window=10 + user).distances)


def test_long_work_can_be_stopped_and_resumed_and_a_slider_s_moves_end_on_the_last(
    arrive, tmp_path
):
    arrays, files = recordings(tmp_path, 9, 12)
    page = arrive("/Data?data=linear&method=dsa&rank=2")
    page.locator(browser.FILES).first.set_input_files(files)
    page.get_by_text("12 systems").wait_for()
    browser.go_to(page, "Overview")
    heatmap(page, 12)
    slider(page, "Rank").press("End")
    page.get_by_text("Comparing pairs").first.wait_for()
    # The figures of rank 2 must not pass for those of the new rank.
    page.wait_for_selector(
        '.st-key-heatmap[data-stale="true"], .st-key-heatmap:not(:has(.js-plotly-plot))'
    )
    stop = page.locator(".st-key-stop-waiting button")
    stop.click()
    page.get_by_role("button", name="Resume").click()
    stop.wait_for()
    for key in ("ArrowLeft", "Home"):
        slider(page, "Rank").press(key)
    shows(page, koopcore.compare(arrays, "dsa", rank=1).distances)


def test_a_sweep_survives_a_page_switch_and_a_refresh(arrive, tmp_path):
    _, files = recordings(tmp_path, 8, 8)
    page = arrive("/Data?data=linear&sweep-window-values=8&sweep-rank-values=2&sweep-extend=False")
    page.locator(browser.FILES).first.set_input_files(files)
    page.get_by_text("8 systems", exact=True).wait_for()
    browser.go_to(page, "Tune")
    page.get_by_label("Values of window").fill("8:24:4")
    page.keyboard.press("Enter")
    page.get_by_role("button", name="Start the sweep").click()
    browser.go_to(page, "Data")
    page.reload()
    browser.go_to(page, "Tune")
    assert page.get_by_label("Values of window").input_value() == "8:24:4"
    page.get_by_text(re.compile("All 5 done")).wait_for()
