"""What every page starts with: the menu, and the choice of data and settings."""

from collections.abc import Mapping
from functools import partial
from typing import Any

import streamlit as st

from koopcore import METHODS, QUESTIONS, SETTINGS, applicable
from koopui import address, jobs, widgets
from koopui.panels import running, undo
from koopui.paths import ICON, LOGO
from koopui.sessions import session
from koopui.state import Session

PAGES = {
    "Overview": ("app.py", ":material/dashboard:"),
    "Data": ("pages/Data.py", ":material/database:"),
    "Spectrum": ("pages/Spectrum.py", ":material/track_changes:"),
    "Compare": ("pages/Compare.py", ":material/grid_on:"),
    "Tune": ("pages/Tune.py", ":material/tune:"),
    "Ablation": ("pages/Ablation.py", ":material/view_module:"),
    "Evidence": ("pages/Evidence.py", ":material/fact_check:"),
    "Studies": ("pages/Studies.py", ":material/science:"),
    "Learn": ("pages/Learn.py", ":material/school:"),
    "Export": ("pages/Export.py", ":material/download:"),
}
_MAIN = ("window", "hop", "rank", "delays")
_FRAMES = {
    "stft": "Frames are STFTs.",
    "wavelet": "Frames are wavelets.",
    "delays": "**Frames are delayed copies.** Move Window for STFTs.",
}
# The theme has no option for side padding, and a laptop needs the width for two figures.
# The progress bar floats over the empty header, so that it does not push the figures down.
_STYLE = """<style>
div:has(> .st-key-style) {display: none}
.stMainBlockContainer {padding-inline: 2.5rem}
[class*=st-key-cookie-], [class*=st-key-address-] {position: absolute}
div:has(> .st-key-waiting) {display: contents}
.st-key-waiting:not(:has(.st-key-resume-waiting)) {position: absolute}
div:has(> .st-key-jobs) {order: 1; position: sticky; bottom: 0; z-index: 9}
.st-key-jobs {backdrop-filter: blur(12px)}
.stApp:has(.st-key-stop-waiting) [data-testid=stStatusWidget] {display: none}
.st-key-menu {display: grid; grid-template-columns: 1fr 1fr}
div:has(> [class*=st-key-progress]) {position: fixed; top: 0.6rem; width: 40vw; z-index: 1000000}
.stApp:not([data-test-script-state="notRunning"]) [class*=st-key-resume] {visibility: hidden}
@media (max-width: 640px) {  /* after a touch, a chart's toolbar would stay over its data */
  .stMainBlockContainer {padding-inline: 1rem}
  .stPlotlyChart .modebar-container {display: none}
}
</style>"""


def start(page: str, title: str, needs_modes: bool = False) -> Session:
    """Begins a page that works on the chosen data and settings."""
    current = start_plain(page, title)
    with st.sidebar:
        _controls(current, current.spectral_method if needs_modes else current.method)
    return current


def start_plain(page: str, title: str) -> Session:
    """Begins a page that has data and settings of its own."""
    jobs.go_first()
    st.set_page_config(f"{page} · Koopscope", str(ICON), layout="wide")
    st.logo(str(LOGO), size="large", icon_image=str(ICON))
    # The browser fetches the code for st.html on demand, so the page would first show unstyled.
    st.container(key="style").markdown(_STYLE, unsafe_allow_html=True)
    st.title(title, anchor=False)
    with st.sidebar, st.container(key="menu", horizontal=True, gap="xxsmall"):
        for name in PAGES:
            link(name, width="stretch")
    current = session(page)
    with st.sidebar:
        address.write(page, current)
        with st.container(key="jobs"):
            running.sidebar(current)
    return current


def link(page: str, label: str | None = None, **arguments: Any) -> None:
    script, icon = PAGES[page]
    st.page_link(script, label=label or page, icon=icon, **arguments)


def setting_input(current: Session, name: str, as_slider: bool = False, **arguments: Any) -> None:
    """The input for a shared setting."""
    value, store = current.values[name], partial(current.choose_setting, name)
    if as_slider:
        arguments |= widgets.bound(f"slider-{name}", value, store)
        widgets.slider(SETTINGS[name], value, **arguments)
    else:
        widgets.field(SETTINGS[name], **arguments, **widgets.bound(f"field-{name}", value, store))


def _worded(settings: Mapping[str, Any]) -> str:
    return ", ".join(
        SETTINGS[name].label.lower().replace("hz", "Hz") + ("" if value is True else f" {value}")
        for name, value in settings.items()
    )


def _in_seconds(rate: float, samples: int) -> str:
    if not rate:
        return str(samples)
    size, unit = (1000, "ms") if samples < 0.01 * rate else (1, "s")
    return f"{samples} · {float(f'{size * samples / rate:.3g}'):g} {unit}"


def _controls(current: Session, method: str) -> None:
    titles = current.titles
    st.selectbox(
        "Data",
        titles,
        format_func=titles.__getitem__,
        **widgets.bound("data", current.data, current.choose_data),
    )
    undo.closing(current)
    if len((dataset := current.dataset).groupings) > 1:
        st.selectbox(
            "Group by",
            dataset.groupings,
            help="This label colours the map, orders the heatmap and is tested.",
            **widgets.bound("by", dataset.by, partial(address.group_by, dataset)),
        )
    st.selectbox(
        "What counts as the same?",
        QUESTIONS,
        help="Each answer chooses a method.",
        **widgets.bound("question", current.question, lambda text: current.answer(QUESTIONS[text])),
    )
    st.selectbox(
        "Method",
        METHODS,
        format_func=lambda name: METHODS[name].title,
        help=METHODS[current.method].summary,
        **widgets.bound("method", current.method, current.choose_method),
    )
    if len({system.group for system in dataset.systems} - {None}) > 1 and st.button(
        "Find the best method",
        icon=":material/leaderboard:",
        type="tertiary",
        help="Scores each on held-out subjects.",
    ):
        address.open_tab("ablation-tab", "Methods side by side")
        st.switch_page(PAGES["Ablation"][0])
    active = applicable(method, current.values)
    as_sliders = not st.session_state.get("typed")
    with st.container(gap="xsmall"):
        rates = [system.rate or 0.0 for system in dataset.systems]
        rate = min(rates, default=0.0) / current.values["downsample"]
        for name in _MAIN:
            timed = {"format_func": partial(_in_seconds, rate)} if name in ("window", "hop") else {}
            idle = not METHODS[method].spectral
            setting_input(current, name, as_sliders, disabled=idle, **timed if as_sliders else {})
        st.caption(_FRAMES[current.values["embedding"]] * METHODS[method].spectral)
    with st.expander("More settings"):
        st.toggle("Type exact values", key="typed", persist_state="session")
        for name in active:
            if name not in _MAIN and SETTINGS[name].stage != "prepare":
                setting_input(current, name)
    if scale := current.scale:
        st.caption(f"Chosen to suit the data: {_worded(scale)}.")
    if steps := {name: v for name, v in current.preparation.items() if name not in scale}:
        st.caption(f"Preparation, set on the Data page: {_worded(steps)}.")
    if current.chosen:
        st.button(
            "Reset settings", icon=":material/undo:", type="tertiary", on_click=current.chosen.clear
        )
