"""Three users, from their files to their answer, in a real browser."""

import re

import planted
import pytest
from numpy.testing import assert_array_equal
from test_browser import browser, heatmap


def read(page, pattern):
    """Waits for text that matches, and returns the pattern's groups."""
    found = page.get_by_text(re.compile(pattern)).first.inner_text()
    browser.settle(page)
    return re.search(pattern, found).groups()


def press(page, name, role="button"):
    page.get_by_role(role, name=name).first.click()
    browser.settle(page)


def choose(page, label, option):
    page.get_by_role("combobox", name=label).click()
    press(page, option, "option")


def download(page, label, folder):
    with page.expect_download() as pending:
        page.get_by_role("button", name=label).first.click()
    pending.value.save_as(path := folder / pending.value.suggested_filename)
    return path


def frequency(page, group):
    return float(*read(page, rf"{group} has more weight near ([\d.]+)"))


def test_a_neuroscientist_goes_from_a_folder_to_a_report_and_returns(arrive, tmp_path):
    planted.write_recordings(tmp_path / "eeg", subjects=10)
    grid = "sweep-window-values=8,12&sweep-rank-values=6,12&sweep-extend=False"
    page = arrive(f"/Data?data=linear&{grid}")
    page.locator(browser.FOLDER).set_input_files(tmp_path / "eeg")
    read(page, f"{planted.DAMAGED}.*damaged")
    press(page, "Use these labels")
    read(page, "29 systems in 3 groups, from 10 subjects")
    read(page, f"{planted.GAPPED}.* values are missing")
    read(page, "3 trials of 400 to 540 steps")
    press(page, "Start a new trial after each")

    browser.go_to(page, "Tune")
    read(page, "All 4 done")
    window, held_out, chance = read(
        page, r"at window (\d+).*on subjects that played no part.* (\d+)% \(chance: (\d+)%\), "
    )
    assert (int(held_out) > 90, chance) == (True, "33")
    press(page, "Apply the best")
    page.wait_for_url(f"**window={window}**")

    browser.go_to(page, "Evidence")
    read(page, "These settings are the best of a sweep on these groups")
    assert read(page, r"The groups differ.*\(p = ([\d.]+)\)") == ("0.001",)
    read(page, "shuffled within each subject")
    press(page, "What differs", "tab")
    found = {group: frequency(page, group) for group in ("rest", "sleep")}
    choose(page, "Second group", "task")
    found["task"] = frequency(page, "task")
    assert found == pytest.approx(planted.RHYTHMS, abs=0.5)

    browser.go_to(page, "Overview")
    distances = heatmap(page, 29)
    browser.go_to(page, "Export")
    figure = download(page, "SVG", tmp_path).read_text("utf-8")
    assert all(f">{group}</text>" in figure for group in planted.RHYTHMS)
    report = download(page, re.compile("Report$"), tmp_path).read_text("utf-8")
    assert all(f"near {hertz:g} Hz" in report for hertz in found.values())
    assert all(words in report for words in (planted.DAMAGED, "played no part in the choice"))
    project = download(page, "Save the project", tmp_path)

    page = arrive("/Data?data=linear")
    read(page, "18 systems")
    page.locator(browser.FILES).first.set_input_files(project)
    read(page, "29 systems in 3 groups, from 10 subjects")
    browser.go_to(page, "Overview")
    assert_array_equal(heatmap(page, 29), distances)
    browser.go_to(page, "Export")
    read(page, "It also holds.*What differs.* rest and sleep.* rest and task")


def readings(page):
    return [float(value) for value in page.locator(".readings b").all_inner_texts()]


def test_a_lecturer_shows_that_shape_is_not_dynamics_and_sends_the_link(arrive):
    page = arrive("/Learn")
    page.get_by_test_id("stSidebar").get_by_text(re.compile("^7 ")).click()
    page.wait_for_url("**lesson=shape**")
    browser.settle(page)
    before = readings(page)
    page.get_by_role("slider").first.press("End")
    page.wait_for_url("**shape.speed=3.0**")
    browser.settle(page)
    shown = shape_of_b, shape_of_c, dynamics_of_b, dynamics_of_c = readings(page)
    assert shown != before
    assert shape_of_b == dynamics_of_c == 0
    assert min(shape_of_c, dynamics_of_b) > 0.2
    press(page, "Copy link")
    [link] = read(page, r"(http\S+lesson=shape\S+)")

    page = arrive(link)
    page.locator(".readings").wait_for()
    assert readings(page) == shown


def test_a_researcher_finds_that_a_difference_between_models_survives_other_settings(
    arrive, tmp_path
):
    planted.write_hidden_states(tmp_path / "states")
    page = arrive("/Data?data=linear&window=8&rank=6")
    files = sorted((tmp_path / "states").iterdir())
    page.locator(browser.FILES).first.set_input_files(files)
    press(page, "Compare the 200 trials one by one")
    read(page, "200 systems, without groups")
    press(page, "Use these labels")
    read(page, "200 systems in 2 groups")

    browser.go_to(page, "Overview")
    distances = heatmap(page, 200).reshape(4, 50, 4, 50).mean(axis=(1, 3))
    other_width, other_kind = distances[[0, 2], [1, 3]], distances[[0, 1], [2, 3]]
    assert other_width.max() < 0.7 * other_kind.min()

    browser.go_to(page, "Evidence")
    read(page, "200 systems come from 4 files")
    press(page, "What differs", "tab")
    periods = {kind: 1 / frequency(page, kind) for kind in planted.PERIODS}
    assert periods == pytest.approx(planted.PERIODS, rel=0.05)

    # The map compares them again at each setting, so it gets fewer sequences.
    planted.write_hidden_states(tmp_path / "few", sequences=10)
    page = arrive("/Data?data=linear&window=8&rank=6")
    page.locator(browser.FILES).first.set_input_files(sorted((tmp_path / "few").iterdir()))
    press(page, "Compare the 40 trials one by one")
    press(page, "Use these labels")
    browser.go_to(page, "Evidence")
    press(page, "Does this hold at other settings?")
    page.get_by_text(re.compile(r"All \d+ done")).wait_for(timeout=300_000)
    holds, tried = read(page, r"groups differ .* at (\d+) of the (\d+) settings")
    assert int(holds) == int(tried) >= 15
