"""Spectrum: follow systems from the signal to their modes."""

import streamlit as st

from koopcore import METHODS, plot
from koopcore.plot.style import COLOURS, SYMBOLS
from koopui import charts, results, shell
from koopui.panels import stages

current = shell.start("Spectrum", "Spectrum", needs_modes=True)
results.require_systems(current)
systems = {system.name: system for system in current.dataset.systems}

picked = st.session_state.get("overlaid")
valid = [name for name in picked or [] if name in systems]
if picked is None or valid != picked:
    st.session_state["overlaid"] = valid or list(systems)[:1]
picker, option = st.columns([4, 1], vertical_alignment="bottom")
names = picker.multiselect(
    "Systems to overlay",
    systems,
    key="overlaid",
    max_selections=len(SYMBOLS),
    persist_state="session",
)
zoom = option.toggle("Zoom to modes", key="zoom", persist_state="session")

inspections = results.inspections(current, names or list(systems)[:1])
if not inspections:
    st.stop()

palette = charts.palette(current)
groups = [systems[inspection.spectrum.name].group for inspection in inspections]
colours = (
    [palette.colour(group) for group in groups] if len(set(groups)) == len(groups) else COLOURS
)
found = [inspection.spectrum for inspection in inspections]
drawn = [plot.Drawn(*look) for look in zip(found, colours, SYMBOLS, strict=False)]

instead = f" {METHODS[current.method].title} fits no modes; these are the default method's."
st.markdown(
    stages.headline(inspections[0]) + (instead if current.spectral_method != current.method else "")
)
left, right = st.columns(2, gap="medium")
with left:
    charts.show(plot.eigenvalues(drawn, zoom=zoom), "plane", "Eigenvalues")
    st.caption(
        "Modes near the circle last long. Size is weight; faint modes are background, and hollow "
        "ones dropped."
    )
with right:
    charts.show(plot.frequency_decay(drawn), "frequencies", "Frequency against decay")
    st.caption(
        "The same modes in physical terms: one for each conjugate pair, less any background."
    )
with st.container():
    results.notes([f"{one.name}: {warning}" for one in found for warning in one.warnings])

titles = ["Signal and spectrogram", "Singular values and residuals", "Pseudospectrum", "Modes"]
signal, cuts, pseudospectrum, modes = st.tabs(titles, key="spectrum-tab", on_change="rerun")
if cuts.open:
    with cuts:
        stages.cuts(inspections, drawn)
else:
    with signal if signal.open else modes if modes.open else pseudospectrum:
        shown = [one.name for one in found]
        index = 0
        if len(shown) > 1:
            name = st.selectbox("System", shown, key="followed", persist_state="session", width=420)
            index = shown.index(name)
        if signal.open:
            stages.signal(inspections[index], drawn[index])
        elif modes.open:
            stages.modes(inspections[index], drawn[index])
        else:
            view = plot.extent([found[index]], zoom)
            stages.pseudospectrum(inspections[index], drawn[index], view)
