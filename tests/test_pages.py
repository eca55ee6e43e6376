"""The pages' logic, without a browser."""

import io
import re

import numpy as np
import pytest
from reference import coloured
from streamlit.testing.v1 import AppTest

from koopcore import METHODS, System
from koopcore.io import Source
from koopcore.plot import style
from koopui.datasets import Dataset
from koopui.paths import APP_FOLDER
from koopui.shell import PAGES

pytestmark = pytest.mark.usefixtures("checked_figures")

TABS = {
    "Data": [
        "How files were read",
        "Gaps, segments and channels",
        "Events",
        "Groups and subjects",
        "Add",
    ],
    "Spectrum": ["Singular values and residuals", "Pseudospectrum", "Fitted modes"],
    "Compare": ["Dendrogram", "Within and between", "Silhouette"],
}


def run(app_or_widget):
    app = app_or_widget.run()
    assert not app.exception, app.exception[0].stack_trace
    return app


def start(**url):
    app = AppTest.from_file(str(APP_FOLDER / "app.py"), default_timeout=120)
    app.query_params.update(url)
    return run(app)


def visit(app, page):
    return run(app.switch_page(PAGES[page][0]))


def visit_everything(app):
    for page in ("Overview", "Data", "Spectrum", "Compare"):
        visit(app, page)
        for name in TABS.get(page, []):
            tab(app, page, name)


def tab(app, page, name):
    app.session_state[f"{page.lower()}-tab"] = name
    return run(app)


def upload(app, **arrays):
    tab(visit(app, "Data"), "Data", "Add")
    for name, array in arrays.items():
        buffer = io.BytesIO()
        np.save(buffer, array)
        app.file_uploader[0].upload(f"{name}.npy", buffer.getvalue())
    return run(app)


def words(elements):
    return re.sub("[\\\\\u2060]", "", " ".join(element.value for element in elements))


def result(app):
    return app.session_state["job-comparison"].result


def press(app, label):
    return run(next(b for b in app.button if b.label == label).click())


def test_it_opens_on_a_finished_comparison_of_real_recordings():
    app = start()
    assert result(app).distances.shape == (140, 140)
    assert len(app.get("plotly_chart")) == 3
    assert not app.warning
    assert not app.error
    assert re.search(r"\d\d%.* of the 140 systems", words(app.markdown))


@pytest.mark.parametrize("method", METHODS)
def test_every_method_on_every_page(method):
    app = start(data="linear", method=method, rank="4")
    visit_everything(app)
    assert result(app).settings["method"] == method
    assert not app.error


def test_settings_hold_across_pages_and_follow_the_method_until_changed():
    app = start(data="linear")
    run(app.select_slider(key="slider-window").set_value(32))
    for page in ("Data", "Export", "Spectrum", "Compare"):
        assert visit(app, page).select_slider(key="slider-window").value == 32
    assert (result(app).settings["window"], result(app).settings["rank"]) == (32, 24)
    run(app.selectbox(key="method").set_value("koopstd"))
    assert (result(app).settings["window"], result(app).settings["rank"]) == (32, 10)
    press(app, "Reset settings")
    assert result(app).settings["window"] == 16


def test_exact_values_and_expert_settings(fits):
    app = start(data="linear", window="13")
    run(app.toggle(key="typed").set_value(True))
    run(app.number_input(key="field-window").set_value(37))
    fits.clear()
    run(app.number_input(key="field-p").set_value(2.0))
    assert (result(app).settings["window"], result(app).settings["p"]) == (37, 2)
    assert fits == []


def test_bad_systems_are_named_and_do_not_cost_the_rest():
    good = coloured(0)
    bad = {
        "gappy": (np.where(good > 3, np.nan, good), "missing"),
        "blown": (np.where(good > 3, np.inf, good), "infinite"),
        "flat": (np.ones((99, 2)), "constant"),
        "brief": (good[:9], "Lower window"),
        "words": (np.array(["a", "b"]), "no array of samples"),
    }
    arrays = {name: array for name, (array, _) in bad.items()}
    app = upload(start(data="linear"), a=good, b=coloured(1), c=coloured(2), **arrays)
    for name in ("gappy", "blown", "flat"):
        run(app.selectbox(key="previewed").set_value(name))
        assert bad[name][1] in words(app.warning)
    visit_everything(app)
    assert result(app).names == ("a", "b", "c")
    shown = words([*app.warning, *app.text])
    assert all(re.search(f"{name}.*{cause}", shown) for name, (_, cause) in bad.items())


@pytest.mark.parametrize("page", ["Overview", "Spectrum", "Compare"])
def test_a_window_too_long_for_all_is_explained(page):
    app = visit(start(data="linear", window="5000"), page)
    assert re.search(
        "linear 1.1: The window is 5,000.*Lower window", words([*app.error, *app.warning])
    )


def test_nonsense_settings_are_explained():
    app = start(data="linear", window="-4", hop="fast")
    assert len(app.toast) == 2
    assert result(app).settings["window"] == 16
    app = start(data="linear", highpass="9", lowpass="2")
    assert "no frequency passes" in words(app.error)
    visit_everything(app)


def test_a_lowered_rank_is_reported():
    assert "Rank lowered from 100 to 48" in words(start(data="linear", rank="100").info)


@pytest.mark.parametrize("count", [0, 1, 2])
def test_very_few_systems(count):
    app = upload(start(data="linear"), **{f"s{i}": coloured(0) for i in range(max(count, 1))})
    if count == 0:
        press(tab(app, "Data", "How files were read"), "Remove")
    assert visit(app, "Export").download_button[0].label == "Save the project"
    visit_everything(app)
    assert ["no systems", "only one system", "needs two groups"][count] in words(app.info)


def test_a_reading_can_be_corrected_and_channels_left_out():
    app = upload(start(data="linear"), wide=coloured(0, 60, 100))
    tab(app, "Data", "How files were read")
    assert "read as time × channels" in words(app.caption)
    next(box for box in app.selectbox if box.label == "Time runs along").set_value("columns")
    next(box for box in app.number_input if box.label == "Sampling rate (Hz)").set_value(25.0)
    tab(press(app, "Apply"), "Data", "Gaps, segments and channels")
    app.multiselect[0].set_value(["2"])
    press(app, "Apply")
    [system] = app.session_state["session"].dataset.systems
    assert (system.trials[0].shape, system.rate) == ((100, 59), 25)
    assert np.array_equal(system.trials[0][:, 1], coloured(0, 60, 100)[2])


def test_corrections_and_edits_do_not_undo_each_other():
    dataset = Dataset("", "")
    dataset.add_files(Source(name, b"x,y\n1.5,2\n3,1\n0,4\n") for name in ("a.csv", "b.csv"))
    dataset.edit([(dataset.rows[0], {"rate": 50, "group": "mine"})])
    dataset.amend("a.csv", {"rate": 200})
    dataset.amend("b.csv", {"drop_channels": "x", "rate": None}, everywhere=True)
    dataset.label({"group": ["mine", "b"]})
    found = [(system.rate, system.group, system.channels) for system in dataset.systems]
    assert found == [(200, "mine", ("y",)), (None, "b", ("y",))]
    dataset.restore_labels()
    dataset.amend("b.csv", {"drop_channels": "x,y"})
    assert [(system.rate, system.group) for system in dataset.systems] == [(200, None)]
    assert dataset.errors == ["b.csv: All channels of b were left out. Keep at least one."]


def test_segments_inherit_edits_and_no_edit_is_lost_by_cutting():
    dataset = Dataset.of("set", "", [System(coloured(i, 100), name=n) for i, n in enumerate("ab")])
    dataset.edit([(dataset.rows[0], {"rate": 10, "group": "g"}), (dataset.rows[1], {"use": False})])
    dataset.amend("set", {"cut": 5})
    dataset.edit([(dataset.rows[1], {"group": "late"})])
    found = [(row.system.name, row.system.group, row.use) for row in dataset.rows]
    assert found == [("a part 1", "g", True), ("a part 2", "late", True), ("b", None, False)]
    dataset.amend("set", {"cut": None})
    assert [(system.name, system.group) for system in dataset.systems] == [("a", "g")]


def test_uploads_add_up_fit_only_what_is_new_and_outlive_a_look_at_a_sample(fits):
    app = visit(upload(start(data="linear"), a=coloured(901), b=coloured(902)), "Compare")
    fits.clear()
    visit(upload(app, a=coloured(903), b=coloured(902)), "Compare")
    assert (result(app).names, len(fits)) == (("a", "b", "a (2)"), 1)
    run(app.selectbox(key="data").set_value("linear"))
    run(app.selectbox(key="data").set_value("own"))
    assert len(result(app).names) == 3
    assert "own" not in start().session_state["session"].datasets


def test_preparation_holds_on_every_page():
    app = tab(visit(start(data="linear"), "Data"), "Data", "Prepare")
    run(app.number_input(key="field-pca").set_value(2))
    visit_everything(app)
    assert result(app).settings["pca"] == 2


def test_overlaid_spectra_equal_those_of_the_comparison():
    app = visit(start(data="linear"), "Spectrum")
    run(app.multiselect(key="overlaid").set_value(["linear 1.1", "linear 3.6"]))
    _, inspection = app.session_state["session"].inspections[1]["linear 3.6"]
    assert np.array_equal(inspection.spectrum.eigenvalues, result(app).spectra[-1].eigenvalues)
    visit_everything(app)


def test_a_spectrum_takes_the_colour_of_its_new_group():
    app = visit(start(data="linear"), "Spectrum")
    assert style.COLOURS[2] not in app.get("plotly_chart")[1].proto.spec
    dataset = app.session_state["session"].dataset
    dataset.edit([(dataset.rows[0], {"group": dataset.systems[6].group})])
    assert style.COLOURS[2] in run(app).get("plotly_chart")[1].proto.spec


def labelled(app):
    return [(s.group, s.subject) for s in app.session_state["session"].dataset.systems]


def test_names_give_labels_at_one_press_and_again_for_later_files():
    names = [f"s{n}_{g}" for n in (1, 2) for g in ("rest", "task")]
    app = upload(start(data="linear"), **{n: coloured(i, 200, 2) for i, n in enumerate(names)})
    assert labelled(app)[::2] == [(None, "s1"), (None, "s2")]
    assert "**2 groups** (rest, task)" in words(app.markdown)
    press(app, "Use these labels")
    assert labelled(app) == [("rest", "s1"), ("task", "s1"), ("rest", "s2"), ("task", "s2")]
    assert "The names suggest" not in words(app.markdown)
    upload(app, s3_rest=coloured(5, 200, 2))
    assert "The names suggest" in words(app.markdown)
    press(app, "No")
    assert labelled(app)[-1] == (None, "s3")
    assert "The names suggest" not in words(visit(app, "Overview").markdown)


def test_folders_of_groups_and_subjects_are_told_apart_and_pieces_can_be_crossed():
    app = start(data="linear")
    names = [f"{g}/s0{n}/run{r}.csv" for g in ("ill", "well") for n in (1, 2) for r in (1, 2)]
    dataset = app.session_state["session"].show_own()
    dataset.add_files(Source(name, b"x,y\n1.5,2\n3,1\n0,4\n") for name in names)
    tab(visit(app, "Data"), "Data", "Groups and subjects")
    _, subject = app.main.multiselect
    assert labelled(app)[::2] == [(g, f"s0{n}") for g in ("ill", "well") for n in (1, 2)]
    subject.set_value([subject.options.index(own) for own in ("ill, well", "s01, s02")])
    tab(app, "Data", "Groups and subjects")
    assert "**4 subjects**" in words(app.caption)
    press(app, "Fill in")
    assert labelled(app)[::2] == [(g, f"{g} s0{n}") for g in ("ill", "well") for n in (1, 2)]
