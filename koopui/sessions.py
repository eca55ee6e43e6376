"""Starts a session: from the browser's earlier work, the command's paths and the address."""

import copy
import functools
import json
import os
import sys
import threading
from dataclasses import replace
from pathlib import Path

import streamlit as st

from koopcore import KoopscopeError
from koopcore.io import gather_sources
from koopui import address, projects, serving, workspaces
from koopui.paths import OPEN_VARIABLE
from koopui.samples import SAMPLE_SETS
from koopui.state import Session

_KEPT = workspaces.Workspaces[Session]()
_reading = threading.Lock()
serving.forgo_address_lookups()  # for a server that `streamlit run` started


def session(page: str) -> Session:
    if "session" not in st.session_state:
        st.session_state["token"], earlier = _KEPT.find(workspaces.browser_token())
        # Tabs of one browser share their data, and each has its own settings.
        new = (
            replace(earlier, chosen=dict(earlier.chosen), set_aside=dict(earlier.set_aside))
            if earlier
            else _first_session()
        )
        address.follow(new, st.query_params.to_dict())
        st.session_state["session"] = new
    current: Session = st.session_state["session"]
    token = st.session_state["token"]
    if current.data not in current.titles:  # another tab has closed them
        current.choose_data(Session.data)
    own = sum(data.size for key, data in current.datasets.items() if key not in SAMPLE_SETS)
    _KEPT.keep(token, replace(current, inspections=(None, {})), own)
    with st.sidebar:
        workspaces.mark_browser(token, page)
    return current


def _first_session() -> Session:
    """With the command's paths. All browsers share the samples, and each has its own labels."""
    if not (paths := json.loads(os.environ.get(OPEN_VARIABLE, "[]"))):
        return Session()
    try:
        with st.spinner("Reading files"), _reading:
            files = (file for path in map(Path, paths) for file in (path, *path.rglob("*")))
            shared = _opened(tuple(paths), tuple(file.lstat().st_mtime_ns for file in files))
    except (KoopscopeError, OSError) as error:
        print(f"koopscope: {error}", file=sys.stderr)  # its path is not for visitors
        message = (
            "The files that the server was started with cannot be read. Its terminal says why."
        )
        st.toast(message, duration="infinite")
        return Session()
    parts = [part for dataset in shared.datasets.values() for part in dataset.parts.values()]
    return copy.deepcopy(shared, {id(one): one for p in parts for one in (p.original, p.source)})


@functools.lru_cache(maxsize=1)
def _opened(paths: tuple[str, ...], changed: object) -> Session:
    projects.take(opened := Session(), gather_sources(paths))
    return opened
