"""A lesson's state, its mirror in the URL, and the parts of its page."""

import html
import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any
from urllib.parse import urlencode

import streamlit as st

from koopui import charts, sliders, widgets
from koopui.figures.board import HEIGHT, TRUE
from koopui.lessons.catalogue import LESSONS, Lesson
from koopui.lessons.common import Reading
from koopui.text import markdown

_STATE = "lessons"
# Streamlit's sizes suit a desk. These are read from the back of a room.
STYLE = f"""<style>
.st-key-setup p {{font-size: 1.2rem}}
.st-key-sliders :is([data-testid=stWidgetLabel], [data-testid=stSliderThumbValue]) p
  {{font-size: 1.15rem}}
.st-key-pictures img {{max-height: {charts.grown(HEIGHT)}}}
[data-testid=stPopoverBody] .stCode pre {{padding-right: 3rem}}
[data-testid=stPopoverBody] .stCode * {{opacity: 1; visibility: visible}}
.st-key-notes p {{font-size: 1.05rem}}
.readings {{display: flex; flex-wrap: wrap; gap: 0.75rem; font-size: 1.1rem; line-height: 1.3}}
.readings > div {{flex: 1 1 11rem; padding: 0.4rem 0.8rem; border-radius: 0.5rem;
  background: rgba(138, 143, 152, 0.12)}}
.readings b {{font-size: 1.8rem; margin-right: 0.5rem; white-space: nowrap}}
.readings span {{white-space: nowrap; border-bottom: 3px solid {TRUE}}}
</style>"""


@dataclass
class Place:
    """The open lesson, and where the sliders of each were left."""

    name: str = next(iter(LESSONS))
    moved: dict[str, Any] = field(default_factory=dict)
    """By "lesson.slider", which no shared setting in a URL can be mistaken for."""

    @property
    def lesson(self) -> Lesson:
        return LESSONS[self.name]

    @property
    def values(self) -> dict[str, Any]:
        declared = self.lesson.sliders.items()
        return {own: self.moved.get(f"{self.name}.{own}", s.default) for own, s in declared}

    @property
    def query(self) -> dict[str, Any]:
        return {"lesson": self.name} | {f"{self.name}.{k}": v for k, v in self.values.items()}

    def open(self, name: str) -> None:
        self.name = name


def place() -> Place:
    if _STATE not in st.session_state:
        st.session_state[_STATE] = _from_url(st.query_params.to_dict())
    kept: Place = st.session_state[_STATE]
    return kept


def _from_url(url: dict[str, str]) -> Place:
    new = Place()
    if (name := url.get("lesson", new.name)) not in LESSONS:
        st.toast("The link names no lesson that is here, so this is the first.", duration="long")
        return new
    new.open(name)
    for setting in new.lesson.sliders.values():
        if (key := f"{name}.{setting.name}") in url:
            try:
                value = setting.check(url[key] if setting.choices else float(url[key]))
            except ValueError:
                message = f"The link's {setting.name} was ignored. It must be {setting.allowed}."
                st.toast(markdown(message), duration="long")
            else:
                new.moved[key] = setting.nearest(value)
    return new


def contents(here: Place) -> None:
    numbers = {name: number for number, name in enumerate(LESSONS, 1)}
    st.radio(
        "Lessons",
        list(LESSONS),
        format_func=lambda name: f"{numbers[name]} · {LESSONS[name].title}",
        **widgets.bound("lesson", here.name, here.open),
    )


def controls(here: Place) -> dict[str, Any]:
    """The sliders, and the link to their present state. Returns the values to draw."""
    sliders.follow_drags()
    values = here.values
    with st.container(key="sliders", horizontal=True, gap="medium", vertical_alignment="center"):
        for name, own in here.lesson.sliders.items():
            key = f"{here.name}.{name}"
            state = key, values[name], partial(here.moved.__setitem__, key)
            if own.choices:
                bound = widgets.bound(*state)
                st.segmented_control(own.label, own.choices, required=True, help=own.help, **bound)
            else:
                values[name] = sliders.even(own, *state, own.step)
        with st.popover("Copy link", icon=":material/link:"):
            st.code(f"{st.context.url or ''}?{urlencode(here.query)}", None, wrap_lines=True)
            st.caption(
                "Opens this lesson with the sliders as they are now, for anyone who has Koopscope "
                "running at this address. To serve a whole class from this computer, start it "
                "with `--host`."
            )
    return values


def pictures(here: Place, result: Any) -> None:
    own = here.lesson.pictures
    columns = st.container(key="pictures").columns([picture.width for picture in own])
    for number, column in enumerate(columns):
        with column:
            drawn = own[number].draw(result)
            if isinstance(drawn, str):
                st.image(drawn, width="stretch", alt=own[number].alt)
            else:
                charts.show(drawn, f"lesson-{here.name}-{number}", own[number].alt, grow=True)


def readings(found: Sequence[Reading]) -> None:
    cards = []
    for own in found:
        estimate, true = (
            "not found" if math.isnan(value) else own.form.format(value).replace("-", "−")
            for value in (own.estimate, own.true)
        )
        label = html.escape(own.label)
        cards.append(f"<div>{label}<br><b>{estimate}</b> <span>true {true}</span></div>")
    st.html(f'<div class="readings">{"".join(cards)}</div>')


def neighbours(here: Place) -> None:
    names = list(LESSONS)
    index = names.index(here.name)
    with st.container(horizontal=True):
        for step, word, icon in ((-1, "Back", "arrow_back"), (1, "Next", "arrow_forward")):
            if 0 <= index + step < len(names):
                name = names[index + step]
                label = f"{word}: {LESSONS[name].title}"
                st.button(label, icon=f":material/{icon}:", on_click=here.open, args=(name,))
