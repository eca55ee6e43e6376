"""Learn: short lessons with sliders and known answers, and equations of one's own."""

import streamlit as st

from koopui import shell
from koopui.lessons.catalogue import LESSONS
from koopui.panels import equations, lesson as parts

name = parts.opened()
lesson = LESSONS.get(name)
current = shell.start_plain("Learn", lesson.question if lesson else equations.TITLE)
st.html(parts.STYLE)
with st.sidebar:
    parts.contents(name)

if lesson:
    with st.container(gap="xsmall"):
        st.container(key="setup").markdown(lesson.setup)
        result = lesson.run(**parts.controls(name))
        parts.pictures(name, result)
        parts.readings(result.readings)
    attempt, moral = st.container(key="notes").columns([1, 2], gap="medium")
    attempt.markdown(f"**Try this.** {lesson.attempt}")
    moral.markdown(f"**What it shows.** {lesson.moral}")
else:
    equations.show(current, {"lesson": name})
parts.neighbours(name)
