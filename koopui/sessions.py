"""Starts a session: from the browser's earlier work, the command's paths, the disk, the address."""

import copy
import functools
import json
import os
import sys
import threading
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

import streamlit as st

from koopcore import KoopscopeError, ResourceError
from koopcore.io import gather_sources
from koopui import address, memory, owner, projects, serving, workspaces
from koopui.datasets import Dataset
from koopui.paths import OPEN_VARIABLE
from koopui.samples import SAMPLE_SETS
from koopui.saving import KEEPER
from koopui.state import Session
from koopui.text import markdown


def _own(work: Session) -> list[Dataset]:
    """All but the samples that are as they came."""
    every = [*work.datasets.items(), *work.closed.items()]
    return [data for key, data in every if key not in SAMPLE_SETS or data.is_worked_on]


def _is_saved(work: Session) -> bool:
    return all(map(KEEPER.holds, _own(work)))


def _drop(work: Session) -> None:
    """In place, since a tab that is still open shares all this."""
    work.jobs.drop()
    own = _own(work)
    work.dropped.update({key: data.work for key, data in work.datasets.items() if data in own})
    work.datasets.clear()
    work.closed.clear()
    memory.empty_tabs(work)


_KEPT = workspaces.Workspaces[Session](_is_saved, _drop)
_reading = threading.Lock()
serving.forgo_address_lookups()  # for a server that `streamlit run` started


def session(page: str) -> Session:
    if "session" not in st.session_state:
        _begin(st.query_params.to_dict())
    elif other := workspaces.other_token():
        _join(other)
    current: Session = st.session_state["session"]
    token = st.session_state["token"]
    if (name := current.dropped.pop(current.data, None)) is not None:
        _bring_back(current, name)
    if current.data not in current.titles:  # another tab has closed them
        current.choose_data(Session.data)
    for dataset in list(current.datasets.values()):
        dataset.end_step()  # all that one click has changed
    size = sum(max(own.size - own.lent, 0) + own.queries.size for own in _own(current))
    memory.tidy(current, size)
    problem = st.session_state["saving-problem"] = KEEPER.note(current) if is_owner() else None
    _KEPT.keep(token, replace(current, inspections=(None, {})), size)
    with st.container(key="unsaved"):
        if problem:
            st.warning(markdown(problem), icon=":material/save:")
    with st.sidebar:
        workspaces.mark_browser(token, page, st.session_state["token-is-new"])
    return current


def is_owner() -> bool:
    return bool(st.session_state.get("owner"))


def is_saving() -> bool:
    return is_owner() and KEEPER.is_on and not st.session_state.get("saving-problem")


def reopen(current: Session, name: str) -> None:
    """Switch to work that is saved on this computer."""
    try:
        if is_owner():
            with st.spinner("Opening your work"):
                KEEPER.open(current, name)
    except KoopscopeError as error:
        st.toast(markdown(f"That work cannot be opened. {error}"), duration="long")


def require_room(size: int) -> None:
    """For files of so many bytes, with their samples. The owner may use all the memory there is."""
    if not (_KEPT.make_room(2 * size, st.session_state["token"]) or is_owner()):
        raise ResourceError(
            f"The server keeps {workspaces.limit() / 1e6:,.0f} MB of work for all visitors, and "
            f"has no room for files of {size / 1e6:,.1f} MB. Close other data, or try again later."
        )


def _begin(url: Mapping[str, str]) -> None:
    token, earlier = _KEPT.find(workspaces.browser_token())
    st.session_state.update({"token": token, "token-is-new": not earlier, "owner": owner.is_here()})
    # Tabs of one browser share their data, and each has its own settings.
    new = (
        replace(earlier, chosen=dict(earlier.chosen), set_aside=dict(earlier.set_aside))
        if earlier
        else _first_session()
    )
    if name := is_owner() and _named_work(new, url):
        reopen(new, name)
        new.dropped.pop(new.data, None)
        if new.data in new.datasets and new.dataset.work:  # it may have opened under another key
            url = {**url, "data": new.data}
    address.follow(new, url)
    st.session_state["session"] = new


def _named_work(new: Session, url: Mapping[str, str]) -> str | None:
    """The saved work that an address names, or else the latest of the data that it names."""
    if "work" in url:
        here = any(own.work == url["work"] for own in list(new.datasets.values()))
        return url["work"] if here or KEEPER.knows(url["work"]) else None
    if "data" in url and url["data"] not in new.titles:
        return next((own.name for own in KEEPER.recent() if own.key == url["data"]), None)
    return None


def _join(other: str) -> None:
    """Share the workspace of the tab that opened just before this one."""
    own: Session = st.session_state["session"]
    token, first = _KEPT.find(other)
    st.session_state["token-is-new"] = False
    if first is None or token == st.session_state["token"]:
        return
    mine = [(key, data) for key, data in own.datasets.items() if data.is_worked_on]
    if any(first.datasets.get(key, data) is not data for key, data in mine):
        return  # each has work of its own under one name, and neither may be lost
    first.datasets.update(own.datasets | first.datasets)
    own.jobs.drop()
    _KEPT.forget(st.session_state["token"])
    tab = {"data": own.data, "method": own.method, "chosen": own.chosen, "set_aside": own.set_aside}
    vars(own).update(vars(first) | tab | {"inspections": (None, {}), "uploads": own.uploads})
    st.session_state["token"] = token


def _bring_back(current: Session, name: str) -> None:
    """Data that left the memory while their tab was idle. The tab keeps its settings."""
    if name and is_owner():
        settings = current.method, dict(current.chosen)
        reopen(current, name)
        current.choose_settings(*settings)
    else:
        st.toast("Your data were dropped while you were away, to make room.", duration="infinite")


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
    for dataset in opened.datasets.values():
        dataset.forget_steps()
        dataset.given, dataset.lent = dataset.version, dataset.size
    return opened
