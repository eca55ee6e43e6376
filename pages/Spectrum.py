"""Spectrum: follow systems from the signal to their modes."""

from functools import partial

import streamlit as st

from koopcore import METHODS, is_unbiased, plot
from koopcore.plot.style import COLOURS, SYMBOLS
from koopui import address, charts, results, selection, shell, widgets
from koopui.panels import modes, stages, timeline
from koopui.text import markdown

current = shell.start("Spectrum", "Spectrum", needs_modes=True)
results.require_systems(current)
systems = {system.name: system for system in current.dataset.systems}

picked = selection.names(current)
names = picked[: len(SYMBOLS)] or list(systems)[:1]
picker, option = st.columns([4, 1], vertical_alignment="bottom")
picker.multiselect(
    "Systems to overlay" + f", of the {len(picked):,} selected" * (len(picked) > len(names)),
    systems,
    max_selections=len(SYMBOLS),
    **widgets.bound("overlaid", names, partial(selection.choose, current)),
)
zoom = option.toggle("Zoom to modes", **address.bound("zoom", False))

inspections = results.inspections(current, names)
if not inspections:
    st.stop()

palette = charts.palette(current)
groups = [systems[inspection.spectrum.name].group for inspection in inspections]
colours = (
    [palette.colour(group) for group in groups] if len(set(groups)) == len(groups) else COLOURS
)
found = [inspection.spectrum for inspection in inspections]
drawn = [plot.Drawn(*look) for look in zip(found, colours, SYMBOLS, strict=False)]

confirmed = modes.find(current, [systems[one.name] for one in found])
st.markdown(markdown(" ".join(own.sentence for own in confirmed[:2])))
modes.table(confirmed)
title = METHODS[current.spectral_method].title
left, right = st.columns(2, gap="medium")
with left:
    charts.show(
        plot.eigenvalues(drawn, zoom=zoom, confirmed=confirmed, height=380), "plane", "Eigenvalues"
    )
    st.caption(
        f"Orange boxes are the confirmed modes, over the eigenvalues of “{title}”. Near the "
        "circle, a mode lasts long. Size is weight; faint ones are background, and hollow ones "
        "dropped."
    )
with right:
    charts.show(
        plot.frequency_decay(drawn, confirmed=confirmed, height=380),
        "frequencies",
        "Frequency against decay",
    )
    st.caption(
        "The same in physical terms: one for each conjugate pair, less any background."
        + " Noise biases this method, so its decays are not the system's."
        * (not is_unbiased(found[0].settings))
    )
with st.container():
    notices = [(one.name, notice) for one in found for notice in one.warnings]
    notices += [(own.system.name, n) for own in confirmed for n in own.warnings if n.kind == "hum"]
    worded = (notice.about(name, text=f"{name}: {notice}") for name, notice in notices)
    results.notes(list(dict.fromkeys(worded)), current)

titles = ["Signal and spectrogram", "Over time", "Are the modes real?", "See a mode"]
titles += ["Singular values and residuals", "Pseudospectrum", "Fitted modes"]
tabs = address.tabs("spectrum-tab", titles)
signal, over_time, real, shapes, cuts, pseudospectrum, fitted = tabs
with next((tab for tab in tabs if tab.open), signal):
    shown, index = [one.name for one in found], 0
    if len(shown) > 1 and not cuts.open:
        name = st.selectbox(
            "System", shown, width=420, **address.bound("followed", shown[0], shown)
        )
        index = shown.index(name)
    if cuts.open:
        stages.cuts(inspections, drawn)
    elif over_time.open:
        timeline.show(current, systems[shown[index]])
    elif real.open or shapes.open:
        for own in (own for own in confirmed if own.system.name == shown[index]):
            (modes.evidence if real.open else modes.use)(own)
    elif fitted.open:
        stages.modes(inspections[index], drawn[index])
    elif pseudospectrum.open:
        stages.pseudospectrum(inspections[index], drawn[index], plot.extent([found[index]], zoom))
    else:
        stages.signal(inspections[index], drawn[index])
