"""Inputs for declared settings, whose values are kept in the tab's address."""

from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Any
from urllib.parse import urlencode

import streamlit as st

from koopcore import Setting
from koopui import address, sliders, widgets
from koopui.text import markdown

_ABSENT, _OFF = "\0", "none"


@dataclass(frozen=True)
class Inputs:
    """A setting's name in the address, and its widget's key, follow the `prefix`."""

    prefix: str

    def value(self, setting: Setting, default: Any = _ABSENT, step: float | None = None) -> Any:
        """A link's number is rounded to the `step`. A value that is not allowed is dropped."""
        default = setting.default if default is _ABSENT else default
        if (text := address.get(self.prefix + setting.name, _ABSENT)) == _ABSENT:
            return default
        with suppress(ValueError, OverflowError):
            return setting.check(_read(setting, text, step))
        message = f"The link's {setting.name} was ignored. It must be {setting.allowed}."
        st.toast(markdown(message), duration="long")
        self.reset([setting.name])
        return default

    def store(self, name: str, default: Any, value: Any) -> None:
        written = _OFF if value is None else value
        address.put(self.prefix + name, None if value == default else written)

    def reset(self, names: Iterable[str]) -> None:
        for name in names:
            address.put(self.prefix + name, None)

    def state(
        self, setting: Setting, default: Any = _ABSENT, step: float | None = None, kind: str = ""
    ) -> tuple[str, Any, Callable[[Any], None]]:
        """A widget's key, its value, and where a change goes."""
        default = setting.default if default is _ABSENT else default
        store = partial(self.store, setting.name, default)
        return self.prefix + setting.name + kind, self.value(setting, default, step), store

    def field(self, setting: Setting, default: Any = _ABSENT) -> Any:
        state = self.state(setting, default)
        widgets.field(setting, **widgets.bound(*state))
        return state[1]

    def slider(self, setting: Setting) -> Any:
        """A number field instead while exact values are typed, or for one beyond the slider."""
        if st.session_state.get("typed") or self.value(setting) > (setting.slider or 1e300):
            return self.field(setting)
        return sliders.even(setting, *self.state(setting, kind="-slider"))

    def grid(self, settings: list[Setting], across: int, slide: bool = False) -> dict[str, Any]:
        values = {}
        for start in range(0, len(settings), across):
            row = st.columns(across, vertical_alignment="bottom")
            for setting, column in zip(settings[start:], row, strict=False):
                with column:
                    values[setting.name] = (self.slider if slide else self.field)(setting)
        return values


def copy_link(fields: dict[str, Any], what: str) -> None:
    """A button that shows this page's address with these fields alone."""
    with st.popover("Copy link", icon=":material/link:"):
        st.code(f"{st.context.url or ''}?{urlencode(fields)}", None, wrap_lines=True)
        st.caption(
            f"Opens {what}, for anyone who has Koopscope running at this address. To serve a "
            "whole class from this computer, start it with `--host`."
        )


def _read(setting: Setting, text: str, step: float | None) -> Any:
    if setting.default is None and text == _OFF:
        return None
    if setting.kind in (str, bool):
        return text if setting.kind is str else {"True": True, "False": False}.get(text, text)
    number, low, high = float(text), setting.low or 0, setting.high or 0
    if step and low <= number <= high:
        return round(low + round((number - low) / step) * step, 9)
    return number
