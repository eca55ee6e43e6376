"""Asks the user to choose between readings, with a picture of each."""

from collections.abc import Callable, Sequence

import plotly.graph_objects as go
import streamlit as st

from koopcore import Choice, KoopscopeError, System, listed, plot
from koopcore.analysis import affected
from koopcore.io import WAYS_TO_MEND, Collection, read, reshaped
from koopcore.plot import style
from koopui import charts
from koopui.panels import files
from koopui.state import Session
from koopui.text import count, markdown

_ABREAST = 4
_CHANNELS = 4
_HEIGHT = 170
_REMEMBERED = 8  # questions whose pictures a session keeps


def ask(
    key: str,
    message: str,
    choices: Sequence[Choice],
    preview: Callable[[Choice], Sequence[System]],
    answer: Callable[[Choice], None],
) -> None:
    """Show a question, and call `answer` with the choice that is clicked, before the next run.

    `preview` gives the systems as a choice would have them. It is called once for each `key`,
    message and choice, so the key must change with the data.
    """
    drawn = st.session_state.setdefault("question-pictures", {})
    asked = (key, message, repr(choices))
    with st.container(border=True):
        st.info(markdown(message), icon=":material/help:")
        if asked not in drawn:
            with st.spinner("Drawing each reading"):
                drawn[asked] = [_picture(preview, choice) for choice in choices]
            for old in list(drawn)[:-_REMEMBERED]:
                del drawn[old]
        for number, (choice, picture) in enumerate(zip(choices, drawn[asked], strict=True)):
            if number % _ABREAST == 0:
                columns = st.columns(min(len(choices), _ABREAST))
            with columns[number % _ABREAST]:
                st.button(
                    markdown(choice.label),
                    key=f"{key}-choice-{number}",
                    on_click=answer,
                    args=(choice,),
                    width="stretch",
                )
                if picture:
                    charts.show(picture[0], f"{key}-picture-{number}", "This reading's channels")
                    st.caption(markdown(picture[1]))


def about_files(dataset: Collection) -> None:
    """The first open question about a file. Its answer goes to all files that have its choices."""
    readings = dataset.readings
    waiting = {key: (own.error, own.choices) for key, own in readings.items() if own.choices}
    waiting |= {key: (f"{key}: {readings[key].holes}", WAYS_TO_MEND) for key in dataset.gapped}
    if not waiting:
        return
    first, (message, choices) = next(iter(waiting.items()))
    part, answers = dataset.parts[first], [choice.keywords for choice in choices]
    alike = [key for key, (_, own) in waiting.items() if [c.keywords for c in own] == answers]

    def preview(choice: Choice) -> Sequence[System]:
        corrections = {**part.corrections, **choice.keywords}
        found = read(part.source, corrections) if part.source else part.original
        return reshaped(found, corrections).systems if found.systems else []

    def answer(choice: Choice) -> None:
        for key in alike:
            if key in dataset.parts:  # another tab may have removed it
                dataset.correct(key, {**dataset.parts[key].corrections, **choice.keywords})

    ask(f"file-{id(part.original)}", str(message), choices, preview, answer)
    shared = f" This answer also goes to {listed(alike[1:])}." if alike[1:] else ""
    st.caption(markdown(f"Waiting for an answer: {count(len(waiting), 'file')}.{shared}"))


def about_systems(current: Session, error: KoopscopeError) -> None:
    """A question that the comparison asks. Its answer is a setting."""
    systems = current.dataset.systems

    def preview(choice: Choice) -> Sequence[System]:
        return affected(systems, current.preparation, choice.keywords)

    def answer(choice: Choice) -> None:
        current.answer(choice.keywords)

    key = f"systems-{id(current.dataset)}-{current.dataset.version}"
    ask(key, str(error), error.choices, preview, answer)


def _picture(
    preview: Callable[[Choice], Sequence[System]], choice: Choice
) -> tuple[go.Figure, str] | None:
    """The first trial of the first system, and the shape of them all."""
    try:
        systems = preview(choice)
    except KoopscopeError:
        return None
    if not systems:
        return None
    first = systems[0]
    names = first.channels[:_CHANNELS]
    figure = plot.traces(first.trials[0], names, first.rate, style.COLOURS[0], _HEIGHT)
    return figure, files.summary(systems)
