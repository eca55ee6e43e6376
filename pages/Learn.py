"""Learn: short lessons with sliders and known answers."""

import streamlit as st

from koopui import shell
from koopui.panels import lesson as parts

here = parts.place()
lesson = here.lesson
shell.start_plain("Learn", lesson.question)
st.html(parts.STYLE)
with st.sidebar:
    parts.contents(here)

with st.container(gap="xsmall"):
    st.container(key="setup").markdown(lesson.setup)
    result = lesson.run(**parts.controls(here))
    parts.pictures(here, result)
    parts.readings(result.readings)

attempt, moral = st.container(key="notes").columns([1, 2], gap="medium")
attempt.markdown(f"**Try this.** {lesson.attempt}")
moral.markdown(f"**What it shows.** {lesson.moral}")
parts.neighbours(here)
