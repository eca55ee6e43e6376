"""Settings that the signals suggest, with the reasons."""

from functools import partial

import streamlit as st

from koopcore import METHODS, SETTINGS, applicable
from koopcore.tuning import SUGGESTED, Suggestion, suggest, word
from koopui import results
from koopui.jobs import Job
from koopui.panels import running
from koopui.state import Session
from koopui.text import markdown

_AT_ONCE = 3.0  # seconds, after which the page shows the progress


def show(current: Session) -> None:
    method, systems = current.spectral_method, current.dataset.systems
    given = {name: v for name, v in current.given(method).items() if name not in SUGGESTED}
    read = partial(suggest, systems, method, given, results.cache())
    key = current.data_key, method, given
    job = running.keep(current, "suggestion", key, lambda: Job(read, "Suggesting settings"))
    if not job.started:
        job.start()
        job.wait(_AT_ONCE)
    if job.result:
        _suggested(current, job.result)
    elif job.error:
        with results.explained(current):
            raise job.error
    else:
        running.live(job, partial(running.controls, job, "Read the signals", "run-suggestion"))


def _suggested(current: Session, suggestion: Suggestion) -> None:
    """Only what the method in use can take is offered, and the method stays."""
    active, title = applicable(current.method, current.values), METHODS[current.method].title
    offered = {
        n: suggestion.settings[n] for n in SUGGESTED if n in active and n in suggestion.settings
    }
    if spectral := METHODS[current.method].spectral:
        st.markdown(markdown(suggestion.sentence))
    else:
        st.markdown(f"“{title}” has no window or rank, so only the downsampling can be suggested.")
    measured = {
        "Oversampling": (
            f"{suggestion.oversampling:,.1f} ×",
            "The highest frequency that the rate can hold, over the highest that the signals use.",
        ),
        "Autocorrelation time": (
            f"{suggestion.autocorrelation_time:,.1f} samples",
            "The lag at which a typical signal's correlation with itself has fallen to 37%.",
        ),
        "Directions": (
            f"{suggestion.directions:,}",
            "The singular directions that hold 95% of a frame's energy and stand above the noise.",
        ),
    }
    for column, (label, (value, meaning)) in zip(st.columns(3), measured.items(), strict=True):
        column.metric(label, value, help=meaning, border=True)
    st.table(
        {
            "Setting": [SETTINGS[name].label for name in offered],
            "Now": [word(current.values[name]) for name in offered],
            "Suggested": list(map(word, offered.values())),
        },
        border="horizontal",
    )
    if offered.items() <= current.values.items():
        st.success("These are your settings.", icon=":material/check:")
        if spectral:
            current.remember(suggestion)
    else:
        st.button(
            "Apply these settings",
            icon=":material/check:",
            type="primary",
            on_click=current.apply,
            args=(current.method, current.given() | offered),
        )
    st.caption(
        "Labels play no part, so a later test of the groups stays fair. It is a starting point, "
        "and helps most where signals are oversampled."
    )
