"""Lets go of what Streamlit and the allocator would keep of data that are gone."""

import ctypes
import gc
import sys
import threading
from collections.abc import Iterable, Mapping
from contextlib import suppress
from typing import Any

import streamlit as st
from streamlit import runtime
from streamlit.runtime.scriptrunner import get_script_run_ctx

from koopui.jobs import Job
from koopui.state import Session

_OF_DATA = ("seen", "question-pictures", "confirmed", "held-out")  # their keys do not name the data
_WORTH_A_SWEEP = 2_000_000  # bytes
_DELAY = 2.0  # seconds, so that the page is drawn first
_sweep: threading.Timer | None = None


def free_uploads(files: Iterable[Any]) -> None:
    """Streamlit keeps each until its tab closes, even when its uploader is gone."""
    if context := get_script_run_ctx():
        manager: Any = context.uploaded_file_mgr
        for file in files:
            with suppress(AttributeError):
                manager.remove_file(context.session_id, file.file_id)


def tidy(current: Session, size: int) -> None:
    """Drop what this tab's pages have kept of data that are changed or gone."""
    current.tidy()
    versions = [(id(data), data.version) for data in list(current.datasets.values())]
    before, earlier = st.session_state.get("tidied", ([], 0))
    st.session_state["tidied"] = versions, size
    if not set(before) <= set(versions):
        for name in _stale(current, st.session_state.to_dict()):
            del st.session_state[name]
    _forget_old_widgets()
    if abs(size - earlier) > _WORTH_A_SWEEP:  # reading a file also leaves much that is free
        _sweep_soon()


def empty_tabs(dropped: Session) -> None:
    """A tab that is left open on a dropped workspace does not run, so it cannot tidy itself."""
    with suppress(AttributeError, RuntimeError):
        for tab in runtime.get_instance()._session_mgr.list_sessions():  # noqa: SLF001
            state = tab.session.session_state
            if "session" in state and (own := state["session"]).datasets is dropped.datasets:
                own.tidy()
                for name in _stale(own, state.filtered_state):
                    del state[name]
                state._new_widget_state.widget_metadata.clear()  # noqa: SLF001
                tab.session._fragment_storage.clear()  # noqa: SLF001
    _sweep_soon()


def _stale(current: Session, kept: Mapping[str, Any]) -> list[str]:
    jobs = list(current.jobs)
    return [
        name
        for name, value in kept.items()
        if name in _OF_DATA
        or current.is_stale(value)
        or (isinstance(value, Job) and value not in jobs)
    ]


def _sweep_soon() -> None:
    global _sweep
    if _sweep:
        _sweep.cancel()
    _sweep = sweep = threading.Timer(_DELAY, _give_back)
    sweep.daemon = True
    sweep.start()


def _give_back() -> None:
    """Parts and their rows refer to each other, and glibc keeps freed blocks of up to 32 MB."""
    gc.collect()
    if sys.platform == "linux":
        with suppress(OSError, AttributeError):
            ctypes.CDLL(None).malloc_trim(0)


def _forget_old_widgets() -> None:
    """Streamlit keeps the callback of every widget that a tab ever had, with all that it holds."""
    context: Any = get_script_run_ctx()
    with suppress(AttributeError), context.session_state._lock:  # noqa: SLF001
        state = context.session_state._state  # noqa: SLF001
        widgets, valued = state._new_widget_state, state._old_state  # noqa: SLF001
        for key in widgets.widget_metadata.keys() - widgets.states.keys() - valued.keys():
            del widgets.widget_metadata[key]
