"""The Learn page, without a browser."""

import itertools
import json
import re
from pathlib import Path
from urllib.parse import parse_qsl, urlencode

import pytest
from streamlit.testing.v1 import AppTest

from koopui.lessons.catalogue import LESSONS
from koopui.paths import APP_FOLDER
from koopui.shell import PAGES

pytestmark = pytest.mark.usefixtures("checked_figures")


def run(app_or_widget):
    app = app_or_widget.run()
    assert not app.exception, app.exception[0].stack_trace
    return app


def follow(link):
    app = AppTest.from_file(str(APP_FOLDER / "app.py"), default_timeout=120)
    app.switch_page(PAGES["Learn"][0]).query_params.update(parse_qsl(link.partition("?")[2]))
    return run(app)


def pictures(app):
    return [own.proto.spec for own in app.get("plotly_chart")]


@pytest.mark.parametrize("name", LESSONS)
def test_a_lesson_draws_at_its_sliders_ends_and_its_link_holds_them(name):
    lesson, seen = LESSONS[name], set()
    ends = (own.choices or (own.low, own.high) for own in lesson.sliders.values())
    for values in itertools.product(*ends):
        found = lesson.run(*values)
        drawn = [picture.draw(found) for picture in lesson.pictures]
        seen.add(str([own if isinstance(own, str) else own.to_dict() for own in drawn]))
    assert len(seen) >= 3
    fields = {
        f"{name}.{own.name}": own.kind(value)
        for own, value in zip(lesson.sliders.values(), values, strict=True)
    }
    app = follow(link := "?" + urlencode({"lesson": name} | fields))
    assert app.title[0].value == lesson.question
    assert {own.key: own.value for own in (*app.slider, *app.segmented_control)} == fields
    assert app.code[0].value.endswith(link)
    assert not app.toast
    assert not app.session_state["session"].chosen


def test_a_links_value_between_two_stops_is_rounded():
    app = follow("?lesson=aliasing&aliasing.window=41.2&aliasing.hop=8.6")
    assert [slider.value for slider in app.slider] == [42, 9]
    assert not app.toast


@pytest.mark.parametrize("value", ["99", "nan", "<b>x</b>"])
def test_a_bad_value_in_a_link_is_named_and_the_rest_is_kept(value):
    app = follow(f"?lesson=shape&shape.speed={value}&shape.sensors=0.43")
    assert "speed was ignored" in app.toast[0].value
    assert [slider.value for slider in app.slider] == [2.0, 0.45]


def test_an_unknown_lesson_opens_the_first():
    app = follow("?lesson=nothing&nothing.speed=1")
    assert app.title[0].value == LESSONS["eigenvalue"].question
    assert app.toast


def test_sliders_keep_their_places_from_lesson_to_lesson():
    app = follow("?lesson=aliasing")
    before = pictures(app)
    after = pictures(run(app.slider(key="aliasing.hop").set_value(9)))
    assert after != before
    run(next(own for own in app.button if own.label.startswith("Next")).click())
    assert app.title[0].value == LESSONS["spurious"].question
    run(app.radio(key="lesson").set_value("aliasing"))
    assert app.slider(key="aliasing.hop").value == 9
    assert pictures(app) == after


def test_the_manual_lists_every_slider_and_its_links_work():
    text = (Path(__file__).parents[1] / "docs/guide.md").read_text(encoding="utf-8")
    for name, lesson in LESSONS.items():
        row = next(line for line in text.splitlines() if line.startswith(f"| `{name}`"))
        assert all(f"`{slider}`" in row for slider in lesson.sliders)
    links = re.findall(r"Learn\?[\w=&.]+", text)
    assert links
    for link in links:
        assert follow(link).code[0].value.partition("?")[2] == link.partition("?")[2]


def test_typed_equations_travel_in_a_link_and_become_the_data():
    text = "x'' + c x' + 4x = 0\nc = 0.2 .. 1"
    app = follow("?lesson=equations&equations.values=3&equations.trials=2")
    assert "reaches the unit circle" in " ".join(own.value for own in app.markdown)
    hopf = pictures(app)
    assert len(json.loads(hopf[0])["frames"]) == 3
    run(app.text_area[0].set_value(text))
    reopened = follow(app.code[0].value)
    assert reopened.text_area[0].value == text
    assert pictures(reopened) == pictures(app) != hopf
    run(next(own for own in app.button if own.label == "Use as the data").click())
    systems = app.session_state["session"].dataset.systems
    assert [system.group for system in systems] == ["c = 0.2", "c = 0.6", "c = 1.0"]


@pytest.mark.parametrize(
    ("text", "words"),
    [("x' = x^2", "blows up"), ("x' = x" + " " * 2000, "limit"), ("x'=![a](b)", "Line 1")],
    ids=range(3),
)
def test_a_links_bad_equations_get_a_message_and_stay_in_the_box(text, words):
    app = follow("?" + urlencode({"lesson": "equations", "equations.text": text}))
    assert words in app.error[0].value
    assert "![" not in app.error[0].value
    assert app.text_area[0].value == text
