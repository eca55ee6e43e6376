"""A simulator's sliders beside its live phase portrait, and the buttons that run it in full."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import streamlit as st

from koopcore import DEFAULT_METHOD, SETTINGS, KoopscopeError, Setting, plot
from koopcore.plot import Palette
from koopcore.simulate import SIMULATORS, Simulator
from koopui import charts, results, shell, sliders, widgets
from koopui.state import SIMULATION, Session
from koopui.text import count, markdown

_LAST = "last-simulation"
_VALUES = Setting("values", "Values", int, 9, "Evenly spaced; each is a group.", low=2, high=24)


def show(current: Session) -> None:
    name = st.pills(
        "Simulator",
        list(SIMULATORS),
        default=next(iter(SIMULATORS)),
        required=True,
        format_func=lambda name: SIMULATORS[name].title,
        key="simulator",
        label_visibility="collapsed",
        persist_state="session",
    )
    sliders.follow_drags()
    simulator = SIMULATORS[name]
    kept = current.simulations.setdefault(name, {})
    inputs = _Inputs(name, kept)
    controls, picture = st.columns([5, 6], gap="medium")
    with controls, st.container(gap="xsmall"):
        st.caption(simulator.summary)
        values = _controls(simulator, inputs)
        st.button("Reset", icon=":material/undo:", type="tertiary", on_click=kept.clear)
    with picture, st.container(gap="xsmall"):
        actions = st.container(gap="xsmall")
        sound = _preview(simulator, values)
    with actions:
        _actions(current, simulator, values, sound)


class _Inputs:
    """Widgets whose values outlive a change of simulator, tab or page."""

    def __init__(self, simulator: str, kept: dict[str, Any]) -> None:
        self._simulator, self._kept = simulator, kept

    def state(
        self, name: str, default: Any, kind: str = ""
    ) -> tuple[str, Any, Callable[[Any], None]]:
        """A widget's key, its value, and where a change goes."""
        store = partial(self._kept.__setitem__, name)
        return f"{self._simulator}-{name}{kind}", self._kept.get(name, default), store

    def field(self, setting: Setting) -> Any:
        return widgets.field(setting, **widgets.bound(*self.state(setting.name, setting.default)))

    def slider(self, setting: Setting) -> Any:
        """A number field instead while exact values are typed, or for one beyond the slider."""
        beyond = setting.slider and self._kept.get(setting.name, 0) > setting.slider
        if st.session_state.get("typed") or beyond:
            return self.field(setting)
        return sliders.even(setting, *self.state(setting.name, setting.default, "-slider"))


def _controls(simulator: Simulator, inputs: _Inputs) -> dict[str, Any]:
    settings = simulator.settings
    values = _family(simulator, inputs)
    sliding = [s for s in settings.values() if s.name in simulator.parameters or s.slider]
    texts = [s for s in settings.values() if s.kind is str and not s.choices]
    values |= {setting.name: inputs.field(setting) for setting in texts}
    for group, draw, across in (
        ([s for s in sliding if s.name not in values], inputs.slider, 2),
        ([s for s in settings.values() if s not in sliding + texts], inputs.field, 3),
    ):
        for start in range(0, len(group), across):
            row = st.columns(across, vertical_alignment="bottom")
            for setting, column in zip(group[start:], row, strict=False):
                with column:
                    values[setting.name] = draw(setting)
    return values


def _family(simulator: Simulator, inputs: _Inputs) -> dict[str, Any]:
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
        **widgets.bound(*inputs.state("varied", offered)),
    )
    if not varied:
        return {}
    setting = settings[varied]
    if varied != offered:  # a quarter of the way from the default to each end
        span = [(3 * setting.default + (end or 0)) / 4 for end in (setting.low, setting.high)]
    with number:
        steps = inputs.field(_VALUES)
    ends = tuple(round(float(end), sliders.decimals(setting)) for end in span)
    low, high = sliders.even(setting, *inputs.state(f"{varied}-range", ends))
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
