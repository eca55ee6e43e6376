"""Typed equations beside their phase portrait and spectrum, which play along a parameter."""

import itertools
from functools import partial
from typing import Any

import streamlit as st

from koopcore import DEFAULT_METHOD, Setting, plot, simulate, table
from koopcore.simulate import BIFURCATION_SETTINGS, Bifurcation
from koopui import address, charts, inputs, shell, widgets
from koopui.jobs import Job
from koopui.lessons.examples import EXAMPLES
from koopui.panels import running
from koopui.state import SIMULATION, Session
from koopui.text import count, markdown

NAME, TITLE = "equations", "Your own equations"
_INPUTS = inputs.Inputs(f"{NAME}.")
# fmt: off
_TEXT = Setting("text", "Equations", str, next(iter(EXAMPLES.values()))["text"], "")
_VIEW = table(
    Setting("colour", "Colour by", str, "phase",
            "An eigenfunction φ is a function of the state that each step multiplies by λ. Points "
            "of equal phase keep step with each other. Under phase, a dot grows with φ's size.",
            choices=("phase", "size", "none")),
    Setting("mode", "Of mode", int, 1, "The ringed eigenvalue, counted from the heaviest.",
            low=1, high=10),
)
# fmt: on
_HELP = f"""
| Write | For |
|---|---|
| `x' = …`, `dx/dt = …`, `x'' + c x' = …` | A variable and its equation |
| `a = 2`, `r = sqrt(x^2 + y^2)` | A parameter, or a name for a formula |
| `mu = -1 .. 1` | The parameter to sweep |
| `x(0) = 1`, `x(0) = 0 .. 2` | The starts. Otherwise they lie between −1 and 1. |
| `+ 0.1 noise` | Random kicks: white noise, another in each equation |
| `t`, `pi`, `e`, `sin`, `exp`, `log`, `tanh`, `abs`, … | Time, constants and functions |

`2x`, `xy`, `x²` and Greek letters are understood. Up to {simulate.MOST_CHARACTERS:,} characters.
"""


def show(current: Session, link: dict[str, str]) -> None:
    """`link` holds the fields that open this panel on the page."""
    typing, picture = st.columns([1, 2], gap="medium")
    with typing, st.container(gap="xsmall"):
        text, settings = _form()
    with picture, st.container(gap="xsmall"):
        work = partial(simulate.bifurcation, text, **settings)
        job = running.keep(current, NAME, (text, settings), lambda: Job(work))
        running.wait(job, "Simulate")
        if job.error:
            st.error(markdown(job.error), icon=":material/error:")
        if (found := job.result) is None:
            return
        st.markdown(markdown(found.sentence))
        for notice in found.warnings:
            st.warning(markdown(notice), icon=":material/warning:")
        drawing = st.container()
        view = _view(found)
        with drawing:
            alt = "The phase portrait, the eigenvalues and the distance along the parameter"
            figure = plot.bifurcation(found, view["colour"], view["mode"] - 1, _pair(found), 0)
            charts.show(figure, "equations-player", alt)
            st.caption(
                "Eigenvalues are fitted to the orbits, and sized by weight. Grey ones are "
                "background, and the fine dots trace the leading one along the range."
            )
    with typing, st.container(gap="xsmall"):
        st.latex(rf"\small {found.equation}", width="stretch")
        if not found.parameter:
            st.caption("To sweep a parameter, give it a range, as in `a = 0 .. 1`.")
        with st.container(horizontal=True):
            if st.button("Use as the data", help="Makes these systems current on every page."):
                _use(current, found)
            chosen = {"text": text, **settings, **view}
            fields = {_INPUTS.prefix + name: value for name, value in chosen.items()}
            inputs.copy_link(link | fields, "these equations with these settings")


def _form() -> tuple[str, dict[str, Any]]:
    key, text, store = _INPUTS.state(_TEXT)
    shown = next((name for name, own in EXAMPLES.items() if own["text"] == text), None)
    st.selectbox(
        "Example",
        EXAMPLES,
        index=None,
        placeholder="Start from an example",
        label_visibility="collapsed",
        **widgets.bound("equations-example", shown, _open),
    )
    st.text_area(
        "Equations (Ctrl+Enter draws them)",
        height=170,
        help=_HELP,
        **widgets.bound(key, text, store),
    )
    with st.expander("Noise, time and orbits"):
        return text, _INPUTS.grid(list(BIFURCATION_SETTINGS.values()), 2)


def _open(example: str | None) -> None:
    if example:
        _INPUTS.reset(["mode", "axes"])
        for name, own in table(_TEXT, *BIFURCATION_SETTINGS.values()).items():
            _INPUTS.store(name, own.default, EXAMPLES[example].get(name, own.default))


def _pairs(found: Bifurcation) -> dict[str, tuple[int, int]]:
    names = found.systems[0].channels
    every = itertools.combinations(range(len(names)), 2)
    return {f"{names[a]}, {names[b]}": (a, b) for a, b in every} or {"": (0, 1)}


def _pair(found: Bifurcation) -> tuple[int, int]:
    pairs = _pairs(found)
    return pairs[address.get(f"{NAME}.axes", next(iter(pairs)), pairs)]


def _view(found: Bifurcation) -> dict[str, Any]:
    view = {name: _INPUTS.value(setting) for name, setting in _VIEW.items()}
    with st.container(horizontal=True, vertical_alignment="bottom"):
        if len(found.systems[0].channels) <= 3:
            own = _VIEW["colour"]
            bound = widgets.bound(*_INPUTS.state(own))
            st.segmented_control(own.label, own.choices, required=True, help=own.help, **bound)
            widgets.field(_VIEW["mode"], width=130, **widgets.bound(*_INPUTS.state(_VIEW["mode"])))
        if len(pairs := _pairs(found)) > 1:
            bound = address.bound(f"{NAME}.axes", next(iter(pairs)), pairs)
            view["axes"] = st.selectbox("Axes", pairs, width=130, **bound)
    return view


def _use(current: Session, found: Bifurcation) -> None:
    along = f", at {count(len(found.values), 'value')} of {found.parameter}" * bool(found.parameter)
    current.show(SIMULATION, "Your equations", f"Simulated from your text{along}.", found.systems)
    current.apply(DEFAULT_METHOD, found.settings)
    st.switch_page(shell.PAGES["Overview" if found.parameter else "Spectrum"][0])
