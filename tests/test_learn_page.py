"""The Learn page, without a browser."""

import itertools
import re
from pathlib import Path
from urllib.parse import parse_qsl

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
def test_a_lesson_draws_at_its_sliders_ends_and_its_link_reopens_it(name):
    lesson, app = LESSONS[name], follow(f"?lesson={name}")
    assert app.title[0].value == lesson.question
    seen = set()
    ends = (own.choices or (own.low, own.high) for own in lesson.sliders.values())
    for values in itertools.product(*ends):
        for slider, value in zip(lesson.sliders.values(), values, strict=True):
            kind = app.segmented_control if slider.choices else app.slider
            kind(key=f"{name}.{slider.name}").set_value(slider.kind(value))
        seen.add(tuple(pictures(run(app))))
    assert len(seen) >= 3
    reopened = follow(app.code[0].value)
    assert pictures(reopened) == pictures(app)
    assert reopened.code[0].value == app.code[0].value
    assert not reopened.toast
    assert not reopened.session_state["session"].chosen


@pytest.mark.parametrize("value", ["99", "-1", "nan", "inf", "fast", "<b>x</b>"])
def test_a_bad_value_in_a_link_is_named_and_the_rest_is_kept(value):
    app = follow(f"?lesson=shape&shape.speed={value}&shape.sensors=0.43")
    assert "speed was ignored" in app.toast[0].value
    assert [slider.value for slider in app.slider] == [2.0, 0.45]


def test_an_unknown_lesson_opens_the_first():
    app = follow("?lesson=nothing&nothing.speed=1")
    assert app.title[0].value == LESSONS["eigenvalue"].question
    assert app.toast


def test_sliders_keep_their_places_from_lesson_to_lesson():
    app = follow("?lesson=aliasing&aliasing.hop=9")
    run(next(own for own in app.button if own.label.startswith("Next")).click())
    assert app.title[0].value == LESSONS["spurious"].question
    run(app.radio(key="lesson").set_value("aliasing"))
    assert app.slider(key="aliasing.hop").value == 9


def test_the_manual_lists_every_slider_and_its_links_work():
    text = (Path(__file__).parents[1] / "docs/guide.md").read_text(encoding="utf-8")
    for name, lesson in LESSONS.items():
        row = next(line for line in text.splitlines() if line.startswith(f"| `{name}`"))
        assert all(f"`{slider}`" in row for slider in lesson.sliders)
    links = re.findall(r"Learn\?[\w=&.]+", text)
    assert links
    for link in links:
        assert follow(link).code[0].value.partition("?")[2] == link.partition("?")[2]
