"""The parts of a lesson's page. The address holds the lesson, and where each one's sliders are."""

import html
import math
from collections.abc import Sequence
from typing import Any

import streamlit as st

from koopui import address, charts, inputs, sliders, widgets
from koopui.figures.board import HEIGHT, TRUE
from koopui.lessons.catalogue import LESSONS
from koopui.lessons.common import Reading
from koopui.panels import equations

_TITLES = {name: own.title for name, own in LESSONS.items()} | {equations.NAME: equations.TITLE}
_FIRST = next(iter(LESSONS))
_TO_TOP = """
export default function ({ data }) {
  if (window.koopscopeLesson !== data) document.querySelector(".stMain")?.scrollTo(0, 0)
  window.koopscopeLesson = data
}
"""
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


def opened() -> str:
    if (name := address.get("lesson", _FIRST)) in _TITLES:
        return name
    st.toast("The link names no lesson that is here, so this is the first.", duration="long")
    address.put("lesson", None)
    return _FIRST


def contents(name: str) -> None:
    """The list of lessons. Another lesson opens at its top."""
    numbers = {own: number for number, own in enumerate(_TITLES, 1)}
    st.radio(
        "Lessons",
        _TITLES,
        format_func=lambda own: f"{numbers[own]} · {_TITLES[own]}",
        **address.bound("lesson", _FIRST, _TITLES),
    )
    st.components.v2.component("koopscope_top", js=_TO_TOP)(data=name, key="to-top", height=0)


def controls(name: str) -> dict[str, Any]:
    """The sliders, and the link to their present state. Returns the values to draw."""
    sliders.follow_drags()
    values, link = {}, {"lesson": name}
    with st.container(key="sliders", horizontal=True, gap="medium", vertical_alignment="center"):
        for own in LESSONS[name].sliders.values():
            key, value, store = inputs.Inputs(f"{name}.").state(own, step=own.step)
            link[key] = value
            if own.choices:
                bound = widgets.bound(key, value, store)
                st.segmented_control(
                    own.label, own.choices, required=True, help=own.help, wrap=True, **bound
                )
            else:
                value = sliders.even(own, key, value, store, own.step)
            values[own.name] = value
        inputs.copy_link(link, "this lesson with the sliders as they are now")
    return values


def pictures(name: str, result: Any) -> None:
    own = LESSONS[name].pictures
    columns = st.container(key="pictures").columns([picture.width for picture in own])
    for number, column in enumerate(columns):
        with column:
            drawn = own[number].draw(result)
            if isinstance(drawn, str):
                st.image(drawn, width="stretch", alt=own[number].alt)
            else:
                charts.show(drawn, f"lesson-{name}-{number}", own[number].alt, grow=True)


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


def neighbours(name: str) -> None:
    names = list(_TITLES)
    index = names.index(name)
    with st.container(horizontal=True):
        for step, word, icon in ((-1, "Back", "arrow_back"), (1, "Next", "arrow_forward")):
            if 0 <= index + step < len(names):
                own = names[index + step]
                label, icon = f"{word}: {_TITLES[own]}", f":material/{icon}:"
                st.button(label, icon=icon, on_click=address.put, args=("lesson", own))
