"""The dashboard in a real browser."""

import os
import shutil
import zipfile
from urllib.parse import parse_qsl, urlsplit

import numpy as np
import psutil
import pytest
from numpy.testing import assert_allclose

import koopcore
from koopui.paths import SAMPLES
from koopui.shell import PAGES

browser = pytest.importorskip("tools.browser", reason="Playwright is not installed")

FILES = sorted((SAMPLES / "csv").iterdir())


def heatmap(page, size):
    page.wait_for_function(f"{browser.HEATMAP}?.length == {size}", polling=100)
    return np.array(page.evaluate(f"Array.from({browser.HEATMAP}, row => Array.from(row))"))


def slider(page, name):
    return page.get_by_role("slider", name=name)


def edit(page, row, group, groups):
    page.bring_to_front()  # one in the background is not drawn
    grid = page.locator("[class*=st-key-labels-] .dvn-scroller")
    place = {"x": 0.32 * grid.bounding_box()["width"], "y": 50 + 35 * row}
    grid.dblclick(position=place, delay=100)
    page.locator(".gdg-input").fill(group)
    page.keyboard.press("Enter")
    page.get_by_text(f"6 systems in {groups} group").wait_for()
    browser.settle(page)


def marked(page):
    """Wait until the browser holds the token of its workspace."""
    page.wait_for_function("document.cookie.includes('koopscope-')", polling=100)


def label_the_examples(page):
    page.get_by_role("button", name="Try the example CSV files").click()
    page.get_by_text("6 systems in 2 groups").wait_for()
    page.get_by_role("tab", name="Groups and subjects").click()
    browser.settle(page)


def test_it_listens_on_loopback_only(dashboard):
    connections = psutil.Process(dashboard[1]).net_connections()
    assert {c.laddr.ip for c in connections if c.status == "LISTEN"} == {"127.0.0.1"}


def test_upload_files_change_the_window_and_see_the_heatmap_change(arrive):
    page = arrive("/Data?data=linear")
    page.locator(browser.FILES).first.set_input_files(FILES)
    page.get_by_text("6 systems").wait_for()
    browser.go_to(page, "Compare")
    systems = koopcore.load(SAMPLES / "csv")
    before = heatmap(page, 6)
    assert_allclose(before, koopcore.compare(systems).distances, rtol=1e-6)

    slider(page, "Window").press("ArrowLeft")
    page.wait_for_function(f"old => ({browser.HEATMAP}?.[0][1] ?? old) != old", arg=before[0, 1])
    after = heatmap(page, 6)
    assert_allclose(after, koopcore.compare(systems, window=15).distances, rtol=1e-6)

    for name in ("Spectrum", "Overview"):
        browser.go_to(page, name)
        assert slider(page, "Window").get_attribute("aria-valuetext").split()[0] == "15"
        assert "window=15" in page.url
    assert_allclose(heatmap(page, 6), after)
    for _ in range(2):
        slider(page, "Window").press("ArrowLeft")
        browser.settle(page)
    page.go_back()
    page.get_by_role("heading", name="Spectrum").wait_for()
    browser.settle(page)
    assert page.url.endswith("/Spectrum?data=own&window=13")


def test_a_link_restores_the_settings_and_a_click_on_the_heatmap_opens_that_pair(arrive):
    page = arrive("/Compare?data=linear&method=dsa-wasserstein&delays=33")
    distances = heatmap(page, 18)
    browser.settle(page)
    for row, column in ((2, 9), (17, 0)):
        box = page.locator(".st-key-heatmap .nsewdrag").bounding_box()
        x = box["x"] + box["width"] * (column + 0.5) / 18
        y = box["y"] + box["height"] * (row + 0.5) / 18
        page.mouse.click(x, y, delay=50)
        page.get_by_test_id("stMetricValue").get_by_text(f"{distances[row, column]:.4g}").wait_for()
        browser.settle(page)
    browser.go_to(page, "Overview")
    assert slider(page, "Delays").get_attribute("aria-valuetext") == "33"
    assert_allclose(heatmap(page, 18), distances)


def test_a_folder_gives_groups_and_odd_names_stay_text(arrive, tmp_path):
    odd = "![a](b) `c` _d_ $e$ www.example.com &amp;"
    for path in FILES:
        (tmp_path / "study" / path.name[:4]).mkdir(parents=True, exist_ok=True)
        shutil.copy(path, tmp_path / "study" / path.name[:4])
    (tmp_path / "study" / "slow" / f"{odd}.csv").write_text("x\n" + "1\n" * 99)
    page = arrive("/Data?data=linear")
    page.locator(browser.FOLDER).set_input_files(tmp_path / "study")
    page.get_by_text("7 systems in 2 groups").wait_for()
    browser.go_to(page, "Overview")
    assert heatmap(page, 6).max() > 0
    alert = page.get_by_test_id("stAlert").first
    assert f"{odd}: The signal is constant" in alert.inner_text().replace("\u2060", "")
    assert alert.locator("a, img, code, em").count() == 0


def test_two_tabs_that_open_together_share_their_labels_and_plots_show_them_as_text(
    arrive, chromium, dashboard
):
    first = arrive("/Data?data=linear")
    marked(first)
    cookies = chromium.cookies()
    chromium.clear_cookies()
    # It reaches the server with no cookie, and the first tab's is there before its page is.
    token = next(own for own in cookies if own["name"].endswith(dashboard[0].rpartition(":")[2]))
    second = chromium.new_page()
    second.add_init_script(f"""
        const send = WebSocket.prototype.send
        WebSocket.prototype.send = function (message) {{
            document.cookie = "{token["name"]}={token["value"]}; Path=/"
            send.call(this, message)
        }}""")
    second.goto(f"{dashboard[0]}/Data?data=linear&data-tab=Groups+and+subjects")
    second.get_by_text("18 systems").wait_for()
    browser.settle(second)
    first.bring_to_front()
    label_the_examples(first)
    edit(first, 0, "A", 3)
    second.bring_to_front()
    slider(second, "Rank").press("ArrowLeft")
    browser.settle(second)
    second.get_by_test_id("stSidebar").get_by_role("combobox").first.click()
    second.get_by_role("option", name="Your files").click()
    second.get_by_text("6 systems in 3 groups").wait_for()
    browser.settle(second)
    edit(second, 0, "slow", 2)
    edit(first, 1, "<b>x</b>", 3)  # four, if its "A" came back
    edit(first, 3, "被试 1", 4)
    browser.go_to(first, "Overview")
    legend = first.locator(".legendtext")
    legend.first.wait_for()
    assert {"<b>x</b>", "被试 1", "fast", "slow"} <= set(legend.all_text_contents())

    # The cookie is all that another port on the host is sent, or can read.
    second.close()
    first.evaluate("localStorage.clear()")
    first.goto(f"{dashboard[0]}/Data?data=linear")
    first.get_by_text("18 systems").wait_for()
    first.get_by_test_id("stSidebar").get_by_role("combobox").first.click()
    first.get_by_role("option").first.wait_for()
    assert first.get_by_role("option", name="Your files").count() == 0


def test_a_reload_keeps_a_tab_s_own_data_method_and_rank(arrive, chromium, dashboard):
    """KOOPSCOPE_EVERY_PAGE=1 tries all pages, and not only one of each kind."""

    def reloads(tab, other, expected):
        other.bring_to_front()
        slider(other, "Hop").press("ArrowRight")  # the other tab was the last to be used
        browser.settle(other)
        tab.bring_to_front()
        tab.reload()
        browser.settle(tab)
        tab.locator("[class*=st-key-address-]").wait_for(state="attached")
        browser.settle(tab)
        query = dict(parse_qsl(urlsplit(tab.url).query))
        assert (query["data"], query.get("method"), query["rank"]) == expected

    own = arrive("/Data?data=linear&rank=3")
    own.locator(browser.FILES).first.set_input_files(FILES[:3])
    own.wait_for_url("**data=own**")
    sample = chromium.new_page()
    sample.goto(f"{dashboard[0]}/Data?data=linear&method=koopstd&rank=5")
    browser.settle(sample)
    reloads(sample, own, ("linear", "koopstd", "5"))
    assert slider(sample, "Rank").get_attribute("aria-valuetext") == "5"
    for name in PAGES if os.environ.get("KOOPSCOPE_EVERY_PAGE") else ("Overview", "Learn"):
        own.bring_to_front()
        browser.go_to(own, name)
        reloads(own, sample, ("own", None, "3"))


def download(page, label):
    with page.expect_download() as pending:
        page.get_by_role("button", name=label).first.click()
    return pending.value.path()


def test_work_outlives_a_refresh_is_private_and_reopens_from_its_project(arrive, tmp_path):
    with zipfile.ZipFile(tmp_path / "study.zip", "w") as archive:
        for path in FILES:
            archive.write(path, path.name)
    page = arrive("/Data?data=linear")
    page.locator(browser.FILES).first.set_input_files(tmp_path / "study.zip")
    page.get_by_text("6 systems").wait_for()
    page.get_by_role("tab", name="Groups and subjects").click()
    page.get_by_role("button", name="Fill in").click()
    page.get_by_text("6 systems in 2 groups").wait_for()
    slider(page, "Window").press("ArrowLeft")
    page.wait_for_url("**window=15**")
    page.reload()
    page.get_by_text("6 systems in 2 groups").wait_for()
    browser.go_to(page, "Export")
    expected = koopcore.compare(koopcore.load(SAMPLES / "csv"), window=15).distances
    shutil.copy(download(page, "Save the project"), saved := tmp_path / "mine.koopscope")
    assert_allclose(koopcore.open_project(saved).compare().distances, expected)
    assert {"report.html", "repeat.py"} < set(
        zipfile.ZipFile(download(page, "Everything")).namelist()
    )

    other = arrive("/Data?data=own&window=15")
    other.get_by_text("140 systems").wait_for()
    other.locator(browser.FILES).first.set_input_files(saved)
    other.get_by_text("6 systems in 2 groups").wait_for()
    browser.go_to(other, "Overview")
    assert_allclose(heatmap(other, 6), expected, rtol=1e-6)


def test_it_answers_to_the_host_name_that_it_is_given_and_no_other():
    from websockets.exceptions import InvalidStatus
    from websockets.sync.client import connect

    with browser.serve([*browser.COMMAND, "--host", "localhost"]) as (url, _):
        stream = f"{url.replace('http', 'ws')}/_stcore/stream"
        with connect(stream.replace("127.0.0.1", "localhost"), proxy=None) as accepted:
            assert accepted.response.status_code == 101
        with pytest.raises(InvalidStatus), connect(stream, proxy=None):
            pass
