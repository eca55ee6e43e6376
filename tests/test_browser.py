"""The dashboard in a real browser."""

import os
import shutil
import sys
import zipfile
from urllib.parse import urlsplit

import numpy as np
import psutil
import pytest
from numpy.testing import assert_allclose

import koopcore
from koopui.paths import SAMPLES

browser = pytest.importorskip("tools.browser", reason="Playwright is not installed")
if not browser.find_chromium() and not os.environ.get("KOOPSCOPE_REQUIRE_BROWSER"):
    reason = "no Chromium on PATH; install it or set KOOPSCOPE_CHROMIUM"
    pytest.skip(reason, allow_module_level=True)

FILES = sorted((SAMPLES / "csv").iterdir())


@pytest.fixture(scope="module")
def server():
    """Started as the README says for Windows, so that only the project's own config applies."""
    command = [sys.executable, "-m", "streamlit", "run", "app.py", "--server.headless=true"]
    with browser.serve([*command, "--server.port={port}"]) as found:
        yield found


@pytest.fixture
def page(server):
    with browser.open_page() as page:
        requests, errors = [], []
        page.on("request", lambda request: requests.append(urlsplit(request.url)))
        page.on("pageerror", errors.append)
        page.goto(server[0])
        browser.settle(page)
        yield page
        assert page.get_by_test_id("stException").count() == 0
        assert errors == []
        assert {url.hostname for url in requests if url.scheme.startswith("http")} == {"127.0.0.1"}


def heatmap(page, size):
    page.wait_for_function(f"{browser.HEATMAP}?.length == {size}")
    return np.array(page.evaluate(f"Array.from({browser.HEATMAP}, row => Array.from(row))"))


def slider(page, name):
    return page.get_by_role("slider", name=name)


def test_it_listens_on_loopback_only(server):
    connections = psutil.Process(server[1]).net_connections()
    assert {c.laddr.ip for c in connections if c.status == "LISTEN"} == {"127.0.0.1"}


def test_upload_files_change_the_window_and_see_the_heatmap_change(page):
    assert heatmap(page, 140).max() > 0
    browser.go_to(page, "Data")
    page.locator(browser.FILES).first.set_input_files(FILES)
    page.get_by_text("6 systems").wait_for()
    browser.go_to(page, "Compare")
    systems = koopcore.load(SAMPLES / "csv")
    before = heatmap(page, 6)
    assert_allclose(before, koopcore.compare(systems).distances, rtol=1e-6)

    slider(page, "Window").press("ArrowLeft")
    page.wait_for_function(f"old => {browser.HEATMAP}[0][1] != old", arg=before[0, 1])
    after = heatmap(page, 6)
    assert_allclose(after, koopcore.compare(systems, window=15).distances, rtol=1e-6)

    for name in ("Data", "Spectrum", "Overview"):
        browser.go_to(page, name)
        assert slider(page, "Window").get_attribute("aria-valuetext") == "15"
        assert "window=15" in page.url
    assert_allclose(heatmap(page, 6), after)
    for _ in range(2):
        slider(page, "Window").press("ArrowLeft")
        browser.settle(page)
    page.go_back()
    page.get_by_role("heading", name="Spectrum").wait_for()
    browser.settle(page)
    assert page.url.endswith("/Spectrum?window=13")


def test_long_work_shows_progress_and_can_be_stopped_and_resumed(page, server):
    page.goto(f"{server[0]}/?method=dsa")
    page.get_by_text("Comparing pairs").wait_for()
    page.get_by_role("button", name="Resume").wait_for(state="hidden")
    page.get_by_role("button", name="Stop").click()
    page.get_by_role("button", name="Resume").click()
    page.get_by_role("button", name="Stop").click()
    browser.settle(page)
    assert page.get_by_role("button", name="Resume").is_visible()


def test_a_link_restores_the_settings_and_they_hold_across_pages(page, server):
    page.goto(f"{server[0]}/Compare?data=linear&method=dsa-wasserstein&delays=33")
    before = heatmap(page, 18)
    browser.go_to(page, "Overview")
    assert slider(page, "Delays").get_attribute("aria-valuetext") == "33"
    assert_allclose(heatmap(page, 18), before)


def test_a_click_on_the_heatmap_opens_that_pair(page, server):
    page.goto(f"{server[0]}/Compare?data=linear")
    distances = heatmap(page, 18)
    browser.settle(page)
    for row, column in ((2, 9), (14, 1), (3, 16), (17, 0)):
        box = page.locator(".st-key-heatmap .nsewdrag").bounding_box()
        x = box["x"] + box["width"] * (column + 0.5) / 18
        y = box["y"] + box["height"] * (row + 0.5) / 18
        page.mouse.click(x, y, delay=50)
        page.get_by_test_id("stMetricValue").get_by_text(f"{distances[row, column]:.4g}").wait_for()
        browser.settle(page)


def test_a_folder_gives_groups_and_odd_names_stay_text(page, tmp_path):
    odd = "![a](b) `c` _d_ $e$ www.example.com &amp;"
    for path in FILES:
        (tmp_path / "study" / path.name[:4]).mkdir(parents=True, exist_ok=True)
        shutil.copy(path, tmp_path / "study" / path.name[:4])
    (tmp_path / "study" / "slow" / f"{odd}.csv").write_text("x\n" + "1\n" * 99)
    browser.go_to(page, "Data")
    page.locator(browser.FOLDER).set_input_files(tmp_path / "study")
    page.get_by_text("7 systems in 2 groups").wait_for()
    browser.go_to(page, "Overview")
    assert heatmap(page, 6).max() > 0
    alert = page.get_by_test_id("stAlert").first
    assert f"{odd}: The signal is constant" in alert.inner_text().replace("\u2060", "")
    assert alert.locator("a, img, code, em").count() == 0


def test_labels_can_be_edited_and_plots_show_them_as_text(page):
    browser.go_to(page, "Data")
    page.get_by_role("button", name="Try the example CSV files").click()
    page.get_by_text("6 systems in 2 groups").wait_for()
    page.get_by_role("tab", name="Groups and subjects").click()
    browser.settle(page)
    grid = page.locator("[class*=st-key-labels-] .dvn-scroller")
    for row, group in enumerate(["<b>x</b>", "被试 1"]):
        place = {"x": 0.32 * grid.bounding_box()["width"], "y": 50 + 100 * row}
        grid.dblclick(position=place, delay=100)
        page.locator(".gdg-input").fill(group)
        page.keyboard.press("Enter")
        page.get_by_text(f"6 systems in {3 + row} groups").wait_for()
        browser.settle(page)
    browser.go_to(page, "Overview")
    legend = page.locator(".legendtext")
    legend.first.wait_for()
    assert set(legend.all_text_contents()) == {"<b>x</b>", "被试 1", "fast", "slow"}


def test_two_tabs_share_the_labels_and_neither_undoes_the_other_s(server):
    def edit(tab, row, group, groups):
        tab.bring_to_front()
        grid = tab.locator("[class*=st-key-labels-] .dvn-scroller")
        grid.dblclick(
            position={"x": 0.32 * grid.bounding_box()["width"], "y": 50 + 35 * row}, delay=100
        )
        tab.locator(".gdg-input").fill(group)
        tab.keyboard.press("Enter")
        tab.get_by_text(f"6 systems in {groups} groups").wait_for()
        browser.settle(tab)

    with browser.open_page() as page:
        context = page.context.browser.new_context(viewport=page.viewport_size)
        context.set_default_timeout(120_000)  # the server may be starting cold
        first, second = context.new_page(), context.new_page()
        for tab in (first, second):
            tab.bring_to_front()  # one in the background is not drawn
            tab.goto(f"{server[0]}/Data" + "?data=linear" * (tab is first))
            if tab is first:
                tab.get_by_role("button", name="Try the example CSV files").click()
            tab.get_by_text(f"6 systems in {2 if tab is first else 3} groups").wait_for()
            tab.get_by_role("tab", name="Groups and subjects").click()
            browser.settle(tab)
            edit(tab, 0, *(("A", 3) if tab is first else ("slow", 2)))
        edit(first, 1, "slow", 2)  # three, if its "A" came back

        # All that another port on the host is sent, or can read
        other = context.browser.new_context(storage_state={"cookies": context.cookies()}).new_page()
        other.goto(f"{server[0]}/Data?data=linear")
        other.get_by_text("18 systems").wait_for()
        other.get_by_test_id("stSidebar").get_by_role("combobox").first.click()
        other.get_by_role("option").first.wait_for()
        assert other.get_by_role("option", name="Your files").count() == 0


def test_the_command_opens_with_the_given_files(tmp_path):
    command = [*browser.COMMAND, *map(str, FILES[:3])]
    elsewhere = browser.serve(command, {"PYTHONPATH": str(browser.ROOT)}, cwd=tmp_path)
    with elsewhere as (url, process), browser.open_page() as page:
        page.goto(url)
        assert heatmap(page, 3).max() > 0
        test_it_listens_on_loopback_only((url, process))


def download(page, label):
    with page.expect_download() as pending:
        page.get_by_role("button", name=label).first.click()
    return pending.value.path()


def test_work_outlives_a_refresh_is_private_and_reopens_from_its_project(page, server, tmp_path):
    with zipfile.ZipFile(tmp_path / "study.zip", "w") as archive:
        for path in FILES:
            archive.write(path, path.name)
    page.locator(browser.FILES).first.set_input_files(tmp_path / "study.zip")
    heatmap(page, 6)
    browser.go_to(page, "Data")
    page.get_by_role("tab", name="Groups and subjects").click()
    page.get_by_role("button", name="Fill in").click()
    page.get_by_text("6 systems in 2 groups").wait_for()
    slider(page, "Window").press("ArrowLeft")
    page.wait_for_url("**window=15")
    page.reload()
    page.get_by_text("6 systems in 2 groups").wait_for()
    browser.go_to(page, "Export")
    expected = koopcore.compare(koopcore.load(SAMPLES / "csv"), window=15).distances
    shutil.copy(download(page, "Save the project"), saved := tmp_path / "mine.koopscope")
    assert_allclose(koopcore.open_project(saved).compare().distances, expected)
    assert {"report.html", "repeat.py"} < set(
        zipfile.ZipFile(download(page, "Everything")).namelist()
    )

    other = page.context.browser.new_page()  # another user: a context of its own
    other.goto(page.url.replace("Export", ""))
    heatmap(other, 140)
    browser.settle(other)
    other.locator(browser.FILES).first.set_input_files(saved)
    assert_allclose(heatmap(other, 6), expected, rtol=1e-6)
    assert set(other.locator(".legendtext").all_text_contents()) == {"fast", "slow"}


def test_it_answers_to_the_host_name_that_it_is_given_and_no_other():
    from websockets.exceptions import InvalidStatus
    from websockets.sync.client import connect

    with browser.serve([*browser.COMMAND, "--host", "localhost"]) as (url, _):
        stream = f"{url.replace('http', 'ws')}/_stcore/stream"
        with connect(stream.replace("127.0.0.1", "localhost"), proxy=None) as accepted:
            assert accepted.response.status_code == 101
        with pytest.raises(InvalidStatus), connect(stream, proxy=None):
            pass
