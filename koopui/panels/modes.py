"""The confirmed modes of a system, for the Spectrum page."""

from collections.abc import Sequence

import numpy as np
import streamlit as st

import koopcore
from koopcore import SETTINGS, STEADY, KoopscopeError, Modes, System, plot
from koopcore.plot import style
from koopui import charts
from koopui.state import Session
from koopui.text import markdown

_MOST_STEPS = 2000  # that are drawn of a reconstruction


def find(current: Session, systems: Sequence[System]) -> list[Modes]:
    """They follow the preparation, but no window or rank, so a slider leaves them as they are."""
    given = {
        n: v for n, v in current.chosen.items() if SETTINGS[n].stage in ("prepare", "identify")
    }
    earlier, found = st.session_state.get("confirmed", {}), {}
    for system in systems:
        key = (current.data_key, system.name, tuple(given.items()))
        try:
            with st.spinner(f"Finding the modes of {markdown(system.name)}"):
                found[key] = earlier.get(key) or koopcore.modes(system, **given)
        except KoopscopeError as error:
            st.info(markdown(error), icon=":material/info:")
    st.session_state["confirmed"] = found
    return list(found.values())


def table(found: Sequence[Modes]) -> None:
    def ends(intervals: Sequence[float]) -> str:
        return f"{intervals[0]:.4g} to {intervals[1]:.4g}".replace("-", "−")

    rate = all(own.rate for own in found) or None
    frequency, decay = style.frequency_title(rate), style.decay_title(rate, "Decay rate")
    rows = [
        ({"System": own.system.name} if found[1:] else {})
        | {
            "Mode": index + 1,
            frequency: own.frequencies[index] / per,
            "Its 95% interval": ends(own.frequency_intervals[index] / per),
            decay: own.decay_rates[index] / per,
            "Its interval": ends(own.decay_intervals[index] / per)
            + f": {STEADY}" * bool(own.steady[index]),
            "Share of signal": own.shares[index],
        }
        for own in found
        for per in [1.0 if rate else own.rate or 1.0]
        for index in range(len(own.frequencies))
    ]
    formats = {frequency: "%.4g", decay: "%.3g", "Share of signal": "percent"}
    numbers = {name: st.column_config.NumberColumn(format=form) for name, form in formats.items()}
    if rows:
        st.dataframe(
            rows, hide_index=True, column_config=numbers, height=min(38 + 35 * len(rows), 213)
        )


def evidence(found: Modes) -> None:
    left, right = st.columns(2)
    with left:
        charts.show(plot.stabilisation(found), "stabilisation", "Frequencies at each model order")
        st.caption(
            "A real mode stays put as the order grows, and forms a column. Lines mark the "
            f"confirmed ones. Past and future each span {found.settings['horizon']:,} samples."
        )
    with right:
        charts.show(plot.model_spectrum(found), "model-spectrum", "Modelled and measured power")
        driven = " The inputs' effect is in the measured curve only." * bool(found.system.inputs)
        st.caption("Where the curves part, the signal holds more than these modes." + driven)


def use(found: Modes) -> None:
    """A mode's shape, what chosen modes carry, and their forecast."""
    if not (count := len(found.frequencies)):
        st.info(markdown(found.sentence))
        return
    numbers, system = range(count), found.system
    left, right = st.columns([1, 3], vertical_alignment="bottom")
    index = left.selectbox("Mode", numbers, format_func=lambda index: str(index + 1))
    right.markdown(f"It {markdown(found.described(index))}.")
    charts.show(plot.mode_shape(found, index), "shape", "The mode's size and phase in each channel")
    if found.settings["downsample"] != 1:
        st.caption("Unset the downsampling to see the modes drawn over the data.")
        return
    left, right = st.columns(2, vertical_alignment="bottom")
    chosen = left.multiselect(
        "Modes to carry", numbers, numbers, format_func=lambda index: str(index + 1)
    )
    names = system.channels[:: 1 + system.iq]
    loudest = int(np.abs(found.shapes[:, index]).argmax())
    channel = right.selectbox("Channel", range(len(names)), loudest, names.__getitem__)
    left, right = st.columns(2)
    with left:
        steps = min(system.lengths[0], _MOST_STEPS)
        data, carried = (
            system.as_given(system.samples[:steps])[:, channel],
            found.reconstruct(chosen)[:steps, channel],
        )
        carried = carried + data.mean() * (len(chosen) < count)
        charts.show(
            plot.over_data(found, data, carried, "These modes"),
            "carried",
            "The modes over the data",
        )
        st.caption("The start of the first trial, and what the chosen modes carry of it.")
    with right:
        try:
            if st.session_state.get("held-out", (None,))[0] is not found:
                st.session_state["held-out"] = found, found.held_out()
        except KoopscopeError as error:
            st.info(markdown(f"There is no forecast. {error}"))
            return
        end, forecast, error_size = st.session_state["held-out"][1]
        start = system.lengths[-1] - len(end)
        figure = plot.over_data(
            found,
            end[:_MOST_STEPS, channel],
            forecast[:_MOST_STEPS, channel],
            "Forecast",
            start=start,
        )
        charts.show(figure, "forecast", "A forecast of the last fifth")
        st.caption(
            f"The last fifth, forecast by modes found without it. The error is "
            f"**{error_size:.2g}** of that of the mean. Modes that noise drives can be forecast "
            "only for their lifetime."
        )
