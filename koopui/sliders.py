"""Sliders that run evenly over the declared range of a number, and answer while they are held."""

import math
from collections.abc import Callable
from typing import Any

import streamlit as st

from koopcore import Setting
from koopui import widgets

_HELD = "held-slider"
# Streamlit reports a slider only when it is let go. This reports the one in the hand whenever the
# page is idle, and once more on release, since one put back where it was would cause no run.
_FOLLOW = """
export default function ({ setTriggerValue }) {
  const drag = (window.koopscopeDrag ??= {})  // outlives this function, which runs on each redraw
  const places = () => [...drag.slider.querySelectorAll("input")].map((own) => Number(own.value))
  const down = (event) => {
    drag.slider = event.target.closest?.(".stMain .stElementContainer:has(.stSlider)")
    drag.sent = drag.slider && `${places()}`
  }
  const up = () => { drag.slider = null }
  const timer = setInterval(() => {
    if (!document.querySelector('[data-test-script-state="notRunning"]')) return
    if (drag.slider && drag.sent !== `${places()}`) {
      Object.assign(drag, { sent: `${places()}`, moved: true })
      setTriggerValue("held", { classes: [...drag.slider.classList], places: places() })
    } else if (!drag.slider && drag.moved) {
      drag.moved = false
      setTriggerValue("held", {})
    }
  }, 80)
  const events = Object.entries({ pointerdown: down, pointerup: up, pointercancel: up })
  for (const [name, act] of events) document.addEventListener(name, act, true)
  return () => {
    clearInterval(timer)
    for (const [name, act] of events) document.removeEventListener(name, act, true)
  }
}
"""


def follow_drags() -> None:
    """Call once, before a page's sliders."""
    with st.sidebar:
        listener = st.components.v2.component("koopscope_drags", js=_FOLLOW)
        found = listener(key="drags", on_held_change=lambda: None, height=0)
    st.session_state[_HELD] = found.get("held") or {}


def even(
    setting: Setting, key: str, value: Any, store: Callable[[Any], None], step: float | None = None
) -> Any:
    """Shows `value`, which is a pair for a range, and returns it or the place of a drag under way.

    The step is by default the power of ten that gives a hundred stops or more.
    """
    step = step or 10.0 ** -decimals(setting)
    held = st.session_state[_HELD]
    if f"st-key-{key.replace('.', '-')}" in held.get("classes", ()):
        places = tuple(map(setting.check, held["places"]))
        # Nothing is assigned to the widget, which would pull it from the hand.
        shown: dict[str, Any] = {"key": key, "on_change": lambda: store(st.session_state[key])}
        value = places if isinstance(value, tuple) else places[0]
    else:
        shown = widgets.bound(key, value, store)
    st.slider(
        setting.label,
        *map(setting.kind, _ends(setting)),
        step=setting.kind(step),
        format=f"%.{len(f'{step:g}'.partition('.')[2])}f",
        help=setting.help,
        **shown,
    )
    return value


def decimals(setting: Setting) -> int:
    low, high = _ends(setting)
    return -math.floor(math.log10((high - low) / 100))


def _ends(setting: Setting) -> tuple[float, float]:
    return setting.low or 0, setting.slider or setting.high or 0
