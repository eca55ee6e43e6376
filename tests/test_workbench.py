"""The first page's linked figures, the sidebar, and what a tab's address brings back."""

import json

import numpy as np
import pytest
from experiment_samples import recording
from test_pages import press, result, run, start, tab, visit, words

import koopcore as kc
from koopcore.analysis import separation
from koopcore.io import Source
from tools import browser

pytestmark = pytest.mark.usefixtures("checked_figures")
PAIR = ["linear 3.2", "linear 1.1"]


def figure(app, key):
    [chart] = (own for own in app.get("plotly_chart") if own.proto.id.endswith(key))
    return json.loads(chart.proto.spec)


def tones(*hertz):
    time = np.arange(400) / 100
    return kc.System(sum(np.sin(2 * np.pi * own * time) for own in hertz), 100)


def test_the_mode_that_moved_is_what_separates():
    found = kc.compare([tones(5, 20), tones(5, 22), tones(5, 24), tones(5, 20)], "koopstd-weighted")
    assert separation(found, [0, 1]).band[0] == pytest.approx(20, abs=2.01)
    for rows in ([0, 1, 2], [2]):
        apart = separation(found, rows)
        assert 19.9 < apart.band[0] <= apart.band[1] < 24.1
        moved = [own @ (abs(found.spectra[n].frequencies) > 10) for n, own in apart.shares.items()]
        assert sum(moved) > 0.9
    assert separation(found, [0, 3]) is None


def test_a_links_selection_holds_on_every_page():
    app = start(data="linear", selected=PAIR)
    rows = [result(app).names.index(name) for name in PAIR]
    assert set(figure(app, "plane")["data"][-2]["customdata"]) == set(rows)
    assert f"are {result(app).distances[*rows]:.3g} apart" in words(app.caption)
    assert visit(app, "Spectrum").multiselect(key="overlaid").value == PAIR
    for page, name in (("Compare", "Pair"), ("Evidence", "Noise floor")):
        tab(visit(app, page), page, name)
        assert [app.selectbox(key=f"pair-{n}").value for n in ("first", "second")] == PAIR
    run(visit(app, "Compare").selectbox(key="pair-first").set_value("linear 2.1"))
    assert visit(app, "Spectrum").multiselect(key="overlaid").value == ["linear 2.1", PAIR[1]]
    press(visit(app, "Overview"), "Clear the selection of 2 systems")
    assert "all systems" in words(app.caption)


def test_delays_and_window_each_choose_their_embedding_and_show_seconds():
    app = start(data="linear")
    run(app.select_slider(key="slider-delays").set_value(5))
    assert (result(app).settings["embedding"], result(app).settings["delays"]) == ("delays", 5)
    assert "delayed copies" in words(app.sidebar.caption)
    run(app.select_slider(key="slider-window").set_value(8))
    assert (result(app).settings["embedding"], result(app).settings["window"]) == ("stft", 8)
    app.session_state["session"].show("simulation", "", "", [tones(5), tones(6)])
    assert "8 · 0.08 s" in run(app).select_slider[0].options


def test_an_emptied_field_keeps_its_value():
    app = run(start(data="linear", window="12").toggle(key="typed").set_value(True))
    run(app.number_input(key="field-window").set_value(None))
    assert result(app).settings["window"] == app.number_input(key="field-window").value == 12


def test_preparation_stays_with_its_data():
    app = start(data="linear", downsample="3", rank="4")
    assert "downsample by 3" in words(app.sidebar.caption)
    current = app.session_state["session"]
    current.show("simulation", "", "", [tones(5), tones(6)])
    assert current.chosen == {"rank": 4}
    current.chosen["detrend"] = True
    current.choose_data("linear")
    assert current.chosen == {"rank": 4, "downsample": 3}


def test_the_next_stop_is_computed_ahead(fits):
    app = start(data="linear", window="9", rank="3")
    app.session_state["job-ahead"].wait()
    fits.clear()
    app.session_state["session"].jobs.keep = keep_without_starting(app)
    run(app.select_slider(key="slider-window").set_value(10))
    assert (result(app).settings["window"], fits) == (10, [])


def keep_without_starting(app):
    real, done = app.session_state["session"].jobs.keep, app.session_state["job-ahead"]
    return lambda name, key, make: done if name == "ahead" else real(name, key, make)


def test_before_against_after_takes_one_press_and_the_project_keeps_it_all(tmp_path):
    app, time = start(data="linear"), np.arange(1500) / 100
    dataset = app.session_state["session"].show_own()
    for number in range(6):
        frame = recording(1500, number).assign(event=np.where(time % 3 == 2, "go", ""))
        frame["C3"] += 3 * np.sin(2 * np.pi * np.where(time % 3 < 2, 10, 20) * time)
        dataset.add_files([Source(f"p{number}.csv", frame.to_csv(index=False).encode())])
    ages = "".join(f"p{number},{20 + 7 * number}\n" for number in range(6))
    dataset.add_files([Source("participants.csv", f"file,age\n{ages}".encode())])
    assert "go (5)" in [trace.get("name") for trace in figure(visit(app, "Data"), "traces")["data"]]
    press(app, "Before against after “go”")
    assert "The groups differ" in words(visit(app, "Evidence").markdown)
    run(app.selectbox(key="by").set_value("age"))
    assert result(app).groups[:3] == ("age = 20", "age = 20", "age = 27")
    tab(app, "Evidence", "Numbers")
    current = app.session_state["session"]
    said = {own.call.function: own.sentence for own in current.findings if own.call}
    assert said.keys() == {"group_test", "association", "tracks"}

    from koopui.projects import as_project

    as_project(current).save(tmp_path / "saved")
    project = kc.open_project(tmp_path / "saved")
    assert (project.by, project.systems[1].events) == ("age", ((0, "go"),))
    project.export(tmp_path, ["script", "report"])
    report = (tmp_path / "report.html").read_text()
    assert all(f'alt="{own.title}"' in report for own in project.results[-2:])
    printed = []
    script = {"__file__": str(tmp_path / "repeat.py"), "print": lambda a, **_: printed.append(a)}
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(tmp_path)
        patch.setattr("sys.argv", ["repeat.py"])
        exec((tmp_path / "repeat.py").read_text(), script)
    repeated = [line.partition(": ")[2] for line in printed[1:]]
    assert all(any(own and s.startswith(own) for own in repeated) for s in said.values())


def test_each_tab_groups_the_same_data_by_its_own_label():
    app = start(data="linear")
    dataset = app.session_state["session"].dataset
    dataset.edit((row, {"label site": "ab"[n % 2]}) for n, row in enumerate(dataset.rows))
    run(run(app).selectbox(key="by").set_value("site"))
    dataset.chosen_label = "group"  # as another tab's run leaves it
    assert set(result(run(app)).groups) == {"a", "b"}


def test_clicks_a_lasso_and_quick_keys_in_a_browser(arrive):
    page = arrive("/?data=linear&rank=5")
    page.wait_for_selector(".st-key-plane .point")
    browser.settle(page)
    box = page.locator(".st-key-heatmap .nsewdrag").bounding_box()
    page.mouse.click(box["x"] + 0.99 * box["width"], box["y"] + 0.01 * box["height"])
    page.wait_for_url(lambda url: "selected=linear+1.1&selected=linear" in url)
    browser.settle(page)
    box = page.locator(".st-key-map-2 .nsewdrag").bounding_box()
    corners = [(0.01, 0.01), (0.99, 0.01), (0.99, 0.99), (0.01, 0.99), (0.01, 0.05)]
    for number, (x, y) in enumerate(corners):
        page.mouse.move(box["x"] + x * box["width"], box["y"] + y * box["height"], steps=2)
        if not number:
            page.mouse.down()
    page.mouse.up()
    page.get_by_text("The modes of 18 systems").wait_for()
    for key in ("ArrowLeft", "Home", "ArrowRight", "ArrowRight"):
        page.get_by_role("slider", name="Rank").press(key)
        page.wait_for_timeout(60)
    page.wait_for_url(lambda url: "rank=3&" in url)
    page.reload()
    page.get_by_text("The modes of 18 systems").wait_for()
