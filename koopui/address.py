"""A browser tab's address holds all that the tab has chosen, so a reload or a link shows the same.

The data, the method and the settings are the session's. Any other choice is kept here, by name.
"""

from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from functools import partial
from typing import Any, TypeVar
from urllib.parse import urlencode
from weakref import WeakKeyDictionary

import streamlit as st

from koopcore import METHODS, SETTINGS
from koopui import widgets
from koopui.datasets import Dataset
from koopui.state import Session
from koopui.text import markdown

T = TypeVar("T", str, bool, int, float, list[str])

_OF_SESSION = {"data", "work", "method", "by", *SETTINGS}
# st.query_params would add a history entry at each move of a slider, and bury the Back button.
_WRITE = """
export default function ({ data }) {
  history.replaceState(history.state, "", location.pathname + (data ? `?${data}` : ""))
}
"""


def get(name: str, default: T, options: Collection[Any] | None = None) -> T:
    """The choice of this name, as the default's type. One not among `options` is ignored."""
    texts = _choices().get(name)
    if texts is None:
        return default
    if isinstance(default, list):
        return [text for text in texts if text and (options is None or text in options)]
    with suppress(ValueError):
        value: Any = texts[0] == "True" if isinstance(default, bool) else type(default)(texts[0])
        if options is None or value in options:
            return value  # type: ignore[no-any-return]
    return default


def put(name: str, value: object, default: object = None) -> None:
    """Call it from a callback, since the address is written when a page begins."""
    if value is None or value == default:
        _choices().pop(name, None)
    else:
        _choices()[name] = [*map(str, value)] or [""] if isinstance(value, list) else [str(value)]


def bound(name: str, default: T, options: Collection[Any] | None = None) -> dict[str, Any]:
    """Arguments for a widget that shows and changes this choice. Its key is the name."""
    return widgets.bound(name, get(name, default, options), partial(put, name, default=default))


def tabs(name: str, titles: Sequence[str], first: str | None = None) -> Sequence[Any]:
    """Only the one that is `open` need be drawn."""
    default = get(name, first or titles[0], titles)
    return st.tabs(
        titles, default=default, key=name, on_change=lambda: put(name, st.session_state[name])
    )


def open_tab(name: str, title: str) -> None:
    put(name, title)
    st.session_state[name] = title


def group_by(dataset: Dataset, label: str | None = None) -> None:
    """Tabs share a dataset, and each run of a page gives it that tab's own label again."""
    own = st.session_state.setdefault("group-by", WeakKeyDictionary())
    dataset.chosen_label = own[dataset] = label or own.get(dataset, dataset.chosen_label)


def write(page: str, current: Session) -> None:
    if current.data in current.datasets:
        group_by(current.dataset)
    fields: dict[str, Any] = {"data": current.data}
    if current.data in current.datasets and current.dataset.work:
        fields["work"] = current.dataset.work
    fields |= {"method": current.method} if current.method != Session.method else {}
    fields |= {name: value for name, value in current.chosen.items() if value is not None}
    if current.data in current.datasets and current.dataset.by != "group":
        fields["by"] = current.dataset.by
    writer = st.components.v2.component("koopscope_address", js=_WRITE)
    writer(data=urlencode(fields | _choices(), doseq=True), key=f"address-{page}", height=0)


def follow(new: Session, url: Mapping[str, str]) -> None:
    """Give a new session what its address says. A bare one leaves it with the latest work."""
    if url.get("data") in new.titles:
        new.choose_data(url["data"])
    elif "data" in url:
        st.toast("The link is to data that are not here. A link never carries your own files.")
    if not url.keys() & _OF_SESSION:
        return
    chosen = {}
    for name in SETTINGS.keys() & url.keys():
        setting = SETTINGS[name]
        try:
            value = url[name] == "True" if setting.kind is bool else setting.kind(url[name])
            chosen[name] = setting.check(value)
        except ValueError:
            message = f"The link's {name} was ignored. It must be {setting.allowed}."
            st.toast(markdown(message), duration="long")
    new.choose_settings(url["method"] if url.get("method") in METHODS else Session.method, chosen)
    group_by(new.dataset, url.get("by", "group"))


def _choices() -> dict[str, list[str]]:
    if "choices" not in st.session_state:
        given = st.query_params
        st.session_state["choices"] = {n: given.get_all(n) for n in given if n not in _OF_SESSION}
    found: dict[str, list[str]] = st.session_state["choices"]
    return found
