"""A simulator's sliders beside its live phase portrait, and the buttons that run it in full."""

from dataclasses import replace
from typing import Any

import numpy as np
import streamlit as st

from koopcore import DEFAULT_METHOD, SETTINGS, KoopscopeError, Setting, plot
from koopcore.plot import Palette
from koopcore.simulate import SIMULATORS, Simulator
from koopui import address, charts, results, shell, sliders
from koopui.inputs import Inputs
from koopui.panels import equations
from koopui.state import SIMULATION, Session
from koopui.text import count, markdown

_LAST, _ENDS = "last-simulation", ("from", "to")
_VALUES = Setting("values", "Values", int, 9, "Evenly spaced; each is a group.", low=2, high=24)


def show(current: Session) -> None:
    titles = {name: own.title for name, own in SIMULATORS.items()}
    titles[equations.NAME] = equations.TITLE
    name = st.pills(
        "Simulator",
        titles,
        required=True,
        format_func=titles.__getitem__,
        label_visibility="collapsed",
        **address.bound("simulator", next(iter(titles)), titles),
    )
    if name == equations.NAME:
        equations.show(current, {"data-tab": "Simulate", "simulator": name})
        return
    sliders.follow_drags()
    simulator, inputs = SIMULATORS[name], Inputs(f"{name}-")
    controls, picture = st.columns([5, 6], gap="medium")
    with controls, st.container(gap="xsmall"):
        st.caption(simulator.summary)
        values = _controls(simulator, inputs)
        ends = [f"{own}-{end}" for own in simulator.parameters for end in _ENDS]
        names = [*simulator.settings, *ends, "varied", _VALUES.name]
        st.button(
            "Reset", icon=":material/undo:", type="tertiary", on_click=inputs.reset, args=(names,)
        )
    with picture, st.container(gap="xsmall"):
        actions = st.container(gap="xsmall")
        sound = _preview(simulator, values)
    with actions:
        _actions(current, simulator, values, sound)


def _controls(simulator: Simulator, inputs: Inputs) -> dict[str, Any]:
    settings = simulator.settings
    values = _family(simulator, inputs)
    sliding = [s for s in settings.values() if s.name in simulator.parameters or s.slider]
    texts = [s for s in settings.values() if s.kind is str and not s.choices]
    values |= {setting.name: inputs.field(setting) for setting in texts}
    values |= inputs.grid([s for s in sliding if s.name not in values], 2, slide=True)
    return values | inputs.grid([s for s in settings.values() if s not in sliding + texts], 3)


def _family(simulator: Simulator, inputs: Inputs) -> dict[str, Any]:
    """The varied parameter with its values, if there is one."""
    if not simulator.family:
        return {}
    settings, (offered, *span) = simulator.settings, simulator.family
    choice, number = st.columns([2, 1], vertical_alignment="bottom")
    varied = choice.selectbox(
        "Make a family by varying",
        ["", *simulator.parameters],
        format_func=lambda name: settings[name].label if name else "nothing",
        help="A group for each value. A bifurcation shows as a jump or a turn in the map.",
        **address.bound(f"{inputs.prefix}varied", offered, ["", *simulator.parameters]),
    )
    if not varied:
        return {}
    setting = settings[varied]
    if varied != offered:  # a quarter of the way from the default to each end
        span = [(3 * setting.default + (end or 0)) / 4 for end in (setting.low, setting.high)]
    with number:
        steps = inputs.field(_VALUES)
    ends = [
        replace(
            setting, name=f"{varied}-{end}", default=round(float(at), sliders.decimals(setting))
        )
        for end, at in zip(_ENDS, span, strict=True)
    ]

    def store(places: tuple[float, float]) -> None:
        for end, place in zip(ends, places, strict=True):
            inputs.store(end.name, end.default, place)

    shown = tuple(sorted(map(inputs.value, ends)))
    low, high = sliders.even(setting, f"{inputs.prefix}{varied}-range", shown, store)
    return {varied: tuple(np.linspace(low, high, steps).tolist())}


def _preview(simulator: Simulator, values: dict[str, Any]) -> bool:
    """Draws the portrait, or says why there is none."""
    if simulator.equation:
        st.latex(rf"\small {simulator.equation}")
    try:
        systems = simulator.preview(**values)
    except KoopscopeError as error:
        st.error(markdown(error), icon=":material/error:")
        return False
    palette = Palette(system.group for system in systems)
    portrait = plot.orbits(systems, simulator.portrait, palette, 320)
    charts.show(portrait, "live-portrait", "Phase portrait of the simulated orbits")
    charts.show(
        plot.first_channels(systems, palette, 130), "live-course", "The first channel over time"
    )
    family = any(isinstance(value, tuple) for value in values.values())
    which = "the ends and the middle of the range" if family else "the true orbits"
    st.caption(f"A short run of {which}. Dots mark the starts.")
    return True


def _actions(current: Session, simulator: Simulator, values: dict[str, Any], sound: bool) -> None:
    with st.container(horizontal=True):
        alone = st.button("Simulate", type="primary", disabled=not sound)
        add = st.button("Simulate and add to your files", disabled=not sound)
    if alone or add:
        try:
            with st.spinner("Simulating", show_time=True), results.progress_bar() as progress:
                systems = simulator.run(progress, **values)
        except KoopscopeError as error:
            st.error(markdown(error), icon=":material/error:")
            return
        if add:
            current.show_own().add_systems(simulator.title, systems)
        else:
            current.show(SIMULATION, f"{simulator.title}, simulated", simulator.summary, systems)
        st.session_state[_LAST] = (simulator.title, values, current.data_key), len(systems)
        st.rerun()
    made, number = st.session_state.get(_LAST, (None, 0))
    if made == (simulator.title, values, current.data_key):
        _next_steps(current, simulator, number)


def _next_steps(current: Session, simulator: Simulator, number: int) -> None:
    with st.container(horizontal=True, vertical_alignment="center"):
        st.markdown(f":green[:material/check:] Made {count(number, 'system')}.", width="content")
        shell.link("Overview", "See their map")
        if any(current.values[name] != value for name, value in simulator.suits.items()):
            words = (
                SETTINGS[name].label.lower() + ("" if value is True else f" {value}")
                for name, value in simulator.suits.items()
            )
            st.button(
                "Use settings that suit them",
                help=f"The default method with: {', '.join(words)}.",
                icon=":material/tune:",
                type="tertiary",
                on_click=current.apply,
                args=(DEFAULT_METHOD, simulator.suits),
            )
