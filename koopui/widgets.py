"""Widgets built from declared settings."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import streamlit as st

from koopcore import Setting

# Slider stops, closer together at the low end, with the values that papers use.
_STOPS = sorted(
    {*range(1, 21), *range(22, 41, 2), *range(45, 101, 5), *range(200, 1001, 100)}
    | {25, 48, 64, 96, 128, 150, 256, 512, 1024, 2048, 4096}
)
_JUST_CHANGED = "just-changed"


def bound(key: str, value: Any, store: Callable[[Any], None]) -> dict[str, Any]:
    """Arguments for a widget that shows `value` and passes the user's changes to `store`."""

    def changed() -> None:
        st.session_state[_JUST_CHANGED] = key
        store(st.session_state[key])

    # After a page switch the browser would show the widget's default, so the value is assigned.
    # But the echo of a change would overwrite a newer one, and lose a quick press of a key.
    if echo := st.session_state.get(_JUST_CHANGED) == key:
        del st.session_state[_JUST_CHANGED]
    if not echo or key not in st.session_state or st.session_state[key] != value:
        st.session_state[key] = value
    return {"key": key, "on_change": changed}


def field(setting: Setting, **arguments: Any) -> Any:
    """The input that suits a setting. An empty number means "off"."""
    arguments |= {"label": setting.label, "help": setting.help}
    if setting.kind is bool:
        return st.toggle(**arguments)
    if setting.choices:
        if "value" in arguments:
            arguments["index"] = setting.choices.index(arguments.pop("value"))
        return st.selectbox(options=setting.choices, **arguments)
    if setting.kind is str:
        return st.text_input(**arguments)
    if setting.default is None:
        arguments = {"value": None, "placeholder": "not set"} | arguments
    elif "value" not in arguments and (changed := arguments.get("on_change")):
        # Streamlit would fill an emptied field with its least value. It keeps the one it had.
        key = arguments["key"]
        arguments |= {
            "value": None,
            "on_change": lambda: st.session_state[key] is None or changed(),
        }
    if setting.kind is float:
        arguments |= {
            "format": "%g",
            "step": 0.01 if (setting.default or 0) < 1 and setting.default is not None else 1.0,
        }
    low, high = (None if end is None else setting.kind(end) for end in (setting.low, setting.high))
    return st.number_input(min_value=low, max_value=high, **arguments)


def stops(setting: Setting, current: int) -> list[int]:
    return sorted(
        {n for n in _STOPS if (setting.low or 0) <= n <= (setting.slider or 0)} | {current}
    )


def slider(setting: Setting, current: int, **arguments: Any) -> None:
    st.select_slider(setting.label, stops(setting, current), help=setting.help, **arguments)


def fields(
    settings: Sequence[Setting], values: Mapping[str, Any], key: str, columns: int
) -> dict[str, Any]:
    """A grid of inputs, for a form."""
    result = {}
    for start in range(0, len(settings), columns):
        row = st.columns(columns, vertical_alignment="bottom")
        for setting, column in zip(settings[start:], row, strict=False):
            with column:
                value = values.get(setting.name, setting.default)
                own = f"{key}-{setting.name}"
                if setting.default is None:  # a field can be emptied only if its `value` is None
                    st.session_state.setdefault(own, value)
                    value = None
                result[setting.name] = field(setting, value=value, key=own)
    return result
