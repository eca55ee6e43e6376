"""The Evidence page, without a browser."""

import numpy as np
import pytest
from streamlit.testing.v1 import AppTest

from koopcore import System
from koopcore.simulate import linear
from koopui import text
from koopui.paths import APP_FOLDER
from koopui.state import SIMULATION, Session

pytestmark = pytest.mark.usefixtures("checked_figures")

TABS = ["Group test", "What differs", "Noise floor", "Surrogates", "Confounds", "Self-check"]


def run(app_or_widget):
    app = app_or_widget.run()
    assert not app.exception, app.exception[0].stack_trace
    return app


def start(systems, method=Session.method, **settings):
    current = Session()
    current.show(SIMULATION, "Test", "Test systems.", systems)
    current.choose_settings(method, settings)
    app = AppTest.from_file(str(APP_FOLDER / "app.py"), default_timeout=120)
    app.session_state["session"] = current
    app.session_state["token"] = "evidence"
    app.session_state["token-is-new"] = False
    app.query_params["evidence-resamples"] = "40"
    return run(app.switch_page("pages/Evidence.py"))


def open_tab(app, tab, press=True):
    app.session_state["evidence-tab"] = tab
    run(app)
    for _ in range(2 * press):
        if buttons := [b for b in app.main.button if b.proto.type == "primary"]:
            app.session_state["evidence-tab"] = tab
            run(buttons[0].click())
    return app


def findings(app):
    return {finding.title: finding for finding in app.session_state["session"].findings}


def family(groups, count=4, steps=(200, 200, 200), rates=(50, 50, 50)):
    return [
        linear([0.9 * np.exp(0.7j * (i + 1))], drive=1, steps=steps[i], seed=10 * i + k).replace(
            group=group, name=f"{group} {k}", rate=rates[i]
        )
        for i, group in enumerate(groups)
        for k in range(count)
    ]


def test_every_result_goes_into_the_report_until_a_setting_changes():
    app = start(family("abc"), rank=4)
    assert "The groups differ" in app.main.markdown[1].value  # after the style
    for tab in TABS:
        open_tab(app, tab)
        assert app.get("plotly_chart") or app.dataframe
    found = findings(app)
    assert len(found) == 7
    assert all(finding.sentence and finding.prose and finding.table for finding in found.values())
    app.session_state["session"].chosen["rank"] = 2
    open_tab(app, "Noise floor", press=False)
    assert list(findings(app)) == ["Noise floor"]
    assert findings(app)["Noise floor"].table != found["Noise floor"].table
    assert len(app.get("plotly_chart")) == 1  # the old interval is gone


def test_other_labels_are_allowed_for_crossed_followed_and_gridded():
    site, age = "<b>![a](b)", "<b>age"
    systems = [
        system.replace(labels={age: 20 + 3 * row, site: f"<b>{row % 2}"})
        for row, system in enumerate(family("ab", 6))
    ]
    app = start(systems, rank=4)
    assert text.markdown(age) in app.warning[0].value
    run(app.multiselect("group-covariates").select(age))
    assert not app.warning
    run(app.selectbox("second-factor").select(site))
    assert len(app.get("plotly_chart")) == 3
    for tab in ("Numbers", "Two labels", "Confounds"):
        open_tab(app, tab)
        shown = [*app.main.markdown, *app.main.caption, *app.warning, *app.info]
        assert not any(name in element.value for element in shown for name in (site, age))
        assert app.get("plotly_chart")
        assert not any("<b>age" in chart.proto.spec for chart in app.get("plotly_chart"))
    assert set(findings(app)) >= {
        f"Group test of group, allowing for {age}",
        f"Group test of group and {site}, allowing for {age}",
        f"Association with {age}",
        f"Modes against {age}",
        f"Mean distances by group and {site}",
    }
    app = start([system.replace(group=None) for system in systems], rank=4)
    assert f"Association with {age}" in findings(app)


def test_confounds_are_shown_beside_the_test_and_names_stay_text():
    groups = ["![a](b)", "<b>被试</b>"]
    app = start(family(groups, steps=(200, 400), rates=(50, None)), rank=4, mixed_rates="accept")
    assert len(app.warning) == 1  # of the rates; the lengths were matched
    assert all(text.markdown(group) in app.warning[0].value for group in groups)
    for tab in TABS:
        open_tab(app, tab)
        shown = [*app.main.markdown, *app.main.caption, *app.warning, *app.info]
        assert not any(group in element.value for element in shown for group in groups)
        assert not any("<b>被" in chart.proto.spec for chart in app.get("plotly_chart"))


def test_notices_are_shown_and_repeats_can_be_stated_to_be_independent():
    app = start([system.replace(subject="s") for system in family("ab")], window=2)
    assert any("Rank lowered" in note.value for note in app.info)
    assert "too few subjects" in app.main.markdown[1].value
    assert "The groups differ" in run(app.checkbox("independent").check()).main.markdown[1].value


def test_without_groups_it_opens_on_the_noise_floor():
    app = start(family([None, None], 2), rank=4)
    assert "floor" in app.main.markdown[1].value  # after the style
    assert app.get("plotly_chart")


NOISE = np.random.default_rng(0).standard_normal((30, 24, 2))
AWKWARD = {
    "one system a group": (family("ab", 1), {}),
    "some without a group": (family(["a", "b", None], 2), {}),
    "copies": ([System(np.sin(np.arange(200)), group=i % 2) for i in range(8)], {}),
    "too short to halve": ([System(x, group=i % 2) for i, x in enumerate(NOISE[:6])], {}),
    "many groups": ([System(x, group=i % 25) for i, x in enumerate(NOISE)], {"window": 2}),
    "mixed rates": (family("ab", 3, (400, 200), (100, 50)), {"hop": 2}),
    "alignment": (family("ab", 2), {"method": "dsa", "rank": 2}),
    "no modes": (family("ab", 3), {"method": "power-spectrum"}),
    "matched": (family("ab", 3), {"method": "cross-correlation"}),
}


@pytest.mark.parametrize("case", AWKWARD)
def test_awkward_data_get_a_result_or_a_reason_on_every_tab(case):
    systems, settings = AWKWARD[case]
    app = start(systems, **settings)
    for tab in TABS:
        open_tab(app, tab)
        shown = next(block for block in app.tabs if block.label == tab)
        said = [element.value for element in (*shown.markdown, *shown.info, *shown.warning)]
        assert any(text.endswith(".") and len(text.split()) > 5 for text in said), (tab, said)
        assert not app.error
        assert "nan" not in " ".join(f.sentence for f in findings(app).values())
