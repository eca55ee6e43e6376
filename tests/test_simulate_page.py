"""The Simulate tab, without a browser."""

import numpy as np
import pytest
from streamlit.testing.v1 import AppTest

from koopcore import simulate
from koopcore.simulate import SIMULATORS
from koopui.paths import APP_FOLDER
from koopui.samples import SAMPLE_SETS
from koopui.shell import PAGES

pytestmark = pytest.mark.usefixtures("checked_figures")


def follow(fields):
    app = AppTest.from_file(str(APP_FOLDER / "app.py"), default_timeout=120)
    app.query_params.update({"data": "linear", "data-tab": "Simulate"} | fields)
    return run(app.switch_page(PAGES["Data"][0]))


def run(app):
    app.session_state["data-tab"] = "Simulate"
    app.run()
    assert not app.exception, app.exception[0].stack_trace
    return app


def change(app, kind, key, value):
    getattr(app, kind)(key=key).set_value(value)
    return run(app)


def button(app, label):
    return next(own for own in app.button if own.label == label)


def press(app, label):
    button(app, label).click()
    return run(app)


def portrait(app):
    found = [own.proto.spec for own in app.get("plotly_chart") if "live-portrait" in own.proto.id]
    return found[0] if found else None


def test_every_simulator_draws_alone_and_as_a_family():
    app = follow({f"{name}-duration": "5" for name, own in SIMULATORS.items() if own.family})
    for name, simulator in SIMULATORS.items():
        assert portrait(change(app, "pills", "simulator", name))
        if simulator.family:
            assert simulator.preview(duration=5)
    change(app, "pills", "simulator", "planar")
    for varied in ("", "determinant"):
        assert portrait(change(app, "selectbox", "planar-varied", varied))


def test_the_form_moves_the_portrait_and_outlives_a_page_switch_and_a_reload():
    before = portrait(app := follow({"simulator": "planar"}))
    app.slider(key="planar-determinant-slider").set_value(2.0)
    app.slider(key="planar-trace-range").set_value((-1.0, 0.0))
    after = portrait(change(app, "number_input", "planar-seed", 3))
    assert after != before
    app.switch_page(PAGES["Learn"][0]).run()
    assert portrait(run(app.switch_page(PAGES["Data"][0]))) == after
    assert portrait(follow(app.session_state["choices"])) == after
    assert portrait(press(app, "Reset")) == before


def test_typed_equations_are_among_the_simulators():
    app = follow({"simulator": "equations", "equations.text": "x' = -x"})
    assert any("modulus of 0" in own.value for own in app.markdown)


def test_a_range_makes_the_family_that_the_library_makes():
    app = follow({"simulator": "van-der-pol", "van-der-pol-duration": "10"})
    app.slider(key="van-der-pol-mu-range").set_value((-0.5, 1.0))
    change(app, "number_input", "van-der-pol-values", 4)
    current = press(app, "Simulate").session_state["session"]
    expected = simulate.systems("van-der-pol", mu=[-0.5, 0, 0.5, 1], duration=10)
    for made, own in zip(current.dataset.systems, expected, strict=True):
        assert made.group == own.group
        assert np.array_equal(made.trials, own.trials)
    assert any("Made 12 systems" in own.value for own in app.markdown)
    change(app, "number_input", "van-der-pol-seed", 1)
    assert not any("Made" in own.value for own in app.markdown)
    press(app, "Simulate and add to your files")
    assert (current.data, len(current.dataset.systems)) == ("own", 12)


def test_suitable_settings_are_offered_and_not_imposed():
    app = follow({"simulator": "decision", "decision-systems": "2", "decision-trials": "4"})
    current = press(app, "Simulate").session_state["session"]
    assert not current.chosen
    press(app, "Use settings that suit them")
    assert current.chosen == SIMULATORS["decision"].suits


def test_simulating_and_preparing():
    app = follow({"simulator": "linear", "linear-eigenvalues": "3"})
    assert "diverges" in app.error[0].value
    assert button(app, "Simulate").disabled
    change(app, "text_input", "linear-eigenvalues", "0.9@1")
    press(app, "Simulate")
    app.session_state["data-tab"] = "Prepare"
    app.run().number_input(key="field-pca").set_value(2)
    app.session_state["data-tab"] = "Prepare"
    assert not app.run().switch_page(PAGES["Compare"][0]).run().exception
    result = app.session_state["job-comparison"].result
    assert (len(result.names), result.settings["pca"]) == (6, 2)


def test_the_bifurcation_sample_is_as_described():
    for system in SAMPLE_SETS["bifurcation"].make():
        x = system.trials[0][:, 0]
        assert (x.min() < -0.5 and x.max() > 0.5) == (float(system.group[4:]) > 0.3)
