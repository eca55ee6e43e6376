"""The work that is saved on this computer: the latest of it, and where and whether it is kept."""

from collections.abc import Callable, Sequence
from datetime import date, datetime
from functools import partial

import streamlit as st

from koopcore import KoopscopeError
from koopcore.plot.style import shorten
from koopui import sessions, widgets, workspaces
from koopui.paths import WORK_VARIABLE
from koopui.saving import KEEPER, Saved
from koopui.state import Session
from koopui.text import count, markdown

_ABREAST, _MOST_LISTED = 3, 30


def row(current: Session) -> None:
    """One line, if there is other work than what is on the screen."""
    with st.container(key="recent", horizontal=True, vertical_alignment="center"):
        saved = KEEPER.recent() if sessions.is_owner() else []
        if others := [own for own in saved if own.name != current.dataset.work]:
            st.caption("Recent work", width="content")
            for own in others[:_ABREAST]:
                st.button(
                    f"{markdown(shorten(own.title, 34))} · {_when(own)}",
                    key=f"recent-{own.name}",
                    icon=":material/history:",
                    type="tertiary",
                    on_click=partial(sessions.reopen, current, own.name),
                )
            if st.button("All", icon=":material/folder_open:", type="tertiary"):
                _manage(current)


def status(current: Session) -> None:
    """Says whether work is saved, and leads to the rest."""
    label = "Saved as you work" if sessions.is_saving() else "Not saved on disk"
    if st.button(label, key="saving", icon=":material/save:", type="tertiary"):
        _manage(current)


@st.dialog("Where your work is kept", width="medium", on_dismiss="rerun")
def _manage(current: Session) -> None:
    if not sessions.is_owner() or KEEPER.folder is None:
        why = (
            f"Saving is off, since {WORK_VARIABLE} says so."
            if sessions.is_owner()
            else "This server is shared, or is not yours, so it saves nothing of yours on disk."
        )
        st.markdown(
            f"{markdown(why)} Your work stays in its memory until you close the browser or it "
            f"stops. When all work there exceeds {_size(workspaces.limit())}, what has not been "
            "seen for an hour is dropped. To keep yours, save a project on the Export page."
        )
        return
    st.toggle(
        "Save my work on this computer",
        **widgets.bound("saving-on", KEEPER.is_on, partial(_attempt, KEEPER.turn)),
    )
    st.caption(
        "Data, labels, settings, results and tuning history are saved as they change, and stay "
        "until you delete them, in this folder:"
    )
    st.code(str(KEEPER.folder), language=None, wrap_lines=True)
    if problem := st.session_state.pop("saving-refusal", None):
        st.error(markdown(problem), icon=":material/error:")
    saved = KEEPER.recent()
    pages = range(0, len(saved), _MOST_LISTED)
    first = st.selectbox("From", pages, format_func=lambda n: _when(saved[n])) if pages[1:] else 0
    for own in saved[first : first + _MOST_LISTED]:
        with st.container(horizontal=True, vertical_alignment="center"):
            words = f"{markdown(shorten(own.title, 40))} :gray[{_when(own)} · {_size(own.size)}]"
            st.markdown(words, width="stretch")
            if st.button("Open", key=f"open-{own.name}"):
                sessions.reopen(current, own.name)
                st.rerun()
            _deleting("Delete", [own], own.name)
    if saved[1:]:
        _deleting(f"Delete all, {_size(sum(own.size for own in saved))}", saved, "all")


def _deleting(label: str, saved: Sequence[Saved], key: str) -> None:
    def delete() -> None:
        for own in saved:
            _attempt(KEEPER.delete, own.name)

    with st.popover(label, icon=":material/delete:", type="tertiary", key=f"deleting-{key}"):
        st.caption("This also closes it, and cannot be undone. Your own files are not touched.")
        st.button(f"Delete {count(len(saved), 'piece')} of work", f"delete-{key}", on_click=delete)


def _attempt(act: Callable[..., None], *arguments: object) -> None:
    try:
        act(*arguments)
    except (KoopscopeError, OSError) as error:
        st.session_state["saving-refusal"] = str(error)


def _when(saved: Saved) -> str:
    time = datetime.fromtimestamp(saved.time)
    return f"{time:%H:%M}" if time.date() == date.today() else f"{time.day} {time:%b %Y}"


def _size(size: int) -> str:
    return f"{size / 1e9:,.1f} GB" if size >= 1e9 else f"{max(size / 1e6, 0.1):,.1f} MB"
