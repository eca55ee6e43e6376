"""Settings that the signals suggest, with the reasons."""

import streamlit as st

from koopcore import METHODS, SETTINGS
from koopcore.tuning import MOST_SYSTEMS, SUGGESTED, split, spread, suggest, word
from koopui import results
from koopui.state import Session
from koopui.text import markdown

_AT_ONCE = 5_000_000  # numbers that are read without being asked


def show(current: Session) -> None:
    method, systems = current.spectral_method, current.dataset.systems
    given = {name: v for name, v in current.given(method).items() if name not in SUGGESTED}
    key, kept = (current.data_key, method, given), st.session_state.get("suggestion")
    if kept is None or kept[0] != key:
        large = sum(system.samples.size for system in spread(systems, MOST_SYSTEMS)) > _AT_ONCE
        if large and not st.button("Read the signals", type="primary"):
            st.caption("These recordings are long, so reading their timescales takes a while.")
            return
        with results.explained(current), results.progress_bar() as progress:
            kept = key, suggest(systems, method, given, results.cache(), progress)
        st.session_state["suggestion"] = kept
    suggestion = kept[1]
    st.markdown(markdown(suggestion.sentence))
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
    names = [name for name in SUGGESTED if name in suggestion.settings]
    st.table(
        {
            "Setting": [SETTINGS[name].label for name in names],
            "Now": [word(current.values[name]) for name in names],
            "Suggested": [word(suggestion.settings[name]) for name in names],
        },
        border="horizontal",
    )
    same = all(current.values[name] == suggestion.settings[name] for name in names)
    if applied := same and method == current.method:
        current.remember(suggestion)
    st.button(
        "These are your settings" if applied else "Apply these settings",
        icon=":material/check:",
        type="primary",
        disabled=applied,
        on_click=current.apply,
        args=split(suggestion.settings),
    )
    st.caption(
        f"For the method “{METHODS[method].title}”. Labels play no part, so a later test of the "
        "groups stays fair. It is a starting point, and helps most where signals are oversampled."
    )
