"""The stages of a fit, for the Spectrum page."""

from collections.abc import Sequence

import numpy as np
import streamlit as st

from koopcore import decay_name, plot
from koopcore.analysis import Inspection
from koopcore.plot import Drawn, Extent, style
from koopui import address, charts


def signal(inspection: Inspection, drawn: Drawn) -> None:
    rate = inspection.job.rate
    trial = max(inspection.signal.trials, key=lambda trial: trial.shape[1]).T
    left, right = st.columns(2)
    with left:
        figure = plot.traces(trial, inspection.job.channel_names, rate, drawn.colour, 340)
        charts.show(figure, "signal", "The prepared signal over time")
        st.caption("The prepared signal: the longest trial, with each channel scaled to fit.")
    with right:
        figure = plot.spectrogram(inspection.spectrogram, rate, 340)
        charts.show(figure, "spectrogram", "Power by time and frequency")
        st.caption("What a frame can resolve: a longer window sharpens frequency and blurs time.")


def cuts(inspections: Sequence[Inspection], drawn: Sequence[Drawn]) -> None:
    left, right = st.columns(2)
    with left:
        values = [inspection.singular_values for inspection in inspections]
        charts.show(plot.singular_values(drawn, values), "singular", "Ranked singular values")
        st.caption(
            "Filled directions are fitted. A rank where the curve levels off leaves noise out."
        )
    with right:
        charts.show(plot.residuals(drawn), "residuals", "Residual against modulus")
        st.caption(
            "At 0 a mode predicts itself exactly. On the curve, as most modes of a stationary "
            "signal are, the residual only repeats how fast the mode fades, and does not show that "
            "it is real. Hollow ones are dropped."
        )


def pseudospectrum(inspection: Inspection, drawn: Drawn, view: Extent) -> None:
    with st.spinner("Scanning the plane"):
        points, values = inspection.pseudospectrum_grid(*view)
    figure = plot.pseudospectrum(drawn, points, values, view)
    left, words = st.columns([3, 2], vertical_alignment="center")
    with left:
        charts.show(figure, "pseudospectrum", "Least residual over the complex plane")
    words.caption(
        "How well each point could serve as an eigenvalue. A small dark island marks a sharp mode; "
        "a wide dark band means that the data do not pin the modes down."
    )


def modes(inspection: Inspection, drawn: Drawn) -> None:
    spectrum, rate = inspection.spectrum, inspection.job.rate
    unit = "Hz" if rate else "cycles a sample"
    upper = (spectrum.eigenvalues.imag >= 0) | spectrum.iq
    modes = np.flatnonzero(upper)
    picker, words = st.columns([1, 3], vertical_alignment="bottom")
    places = range(1, len(modes) + 1)
    place = picker.selectbox("Mode, by importance", places, **address.bound("mode", 1, places))
    index = int(modes[place - 1])
    words.markdown(
        f"It is at **{spectrum.frequencies[index]:.4g} {unit}**, and has residual "
        f"{spectrum.residuals[index]:.2g} and weight {spectrum.weights[index]:.1%}."
        + " It is background: it describes the noise."
        * bool(spectrum.background[index])
    )
    with st.spinner("Tracing the mode"):
        mode = inspection.mode(index)
    left, right = st.columns([3, 2])
    with left:
        charts.show(plot.mode_course(mode, rate, drawn.colour), "course", "The mode over time")
        st.caption("When the mode is active, in the first trial.")
    with right:
        figure = plot.mode_channels(mode, inspection.job.channel_names, drawn.colour)
        charts.show(figure, "channels", "The mode's energy by channel")
        st.caption("Where the mode's energy lies.")
    table = {
        "Mode": np.cumsum(upper),  # a conjugate shares its number
        "Real part": spectrum.eigenvalues.real,
        "Imaginary part": spectrum.eigenvalues.imag,
        style.frequency_title(rate): spectrum.frequencies,
        style.decay_title(rate, decay_name(spectrum.settings)): spectrum.decay_rates,
        "Residual": spectrum.residuals,
        "Weight": spectrum.weights,
    }
    st.dataframe(
        table | ({"Background": spectrum.background} if spectrum.background.any() else {}),
        hide_index=True,
        column_config={name: st.column_config.NumberColumn(format="%.5g") for name in table},
    )
