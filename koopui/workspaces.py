"""Keeps each browser's work in the server's memory, so that a refresh finds it again.

The work is filed under a random token, which the browser holds in two halves. One is a cookie, and
ends when the browser closes. Cookies go to every port of a host, so the other is in local storage,
which only this server's pages can read. Neither is in the address, so a shared link carries no
data, and a token that the server did not issue finds nothing.
"""

import secrets
import threading
import time
from collections import OrderedDict
from collections.abc import Callable
from dataclasses import dataclass
from typing import Generic, TypeVar

import streamlit as st

from koopcore import megabytes_from_environment, memory_bounds

Work = TypeVar("Work")

_SAFE_SECONDS, _SAFE_IF_SAVED = 3600, 60  # work this recent is never dropped
_MOST = 1000
# Tabs that open together are each issued a token. The first to write its own wins, and the others
# report it. Local storage reaches other tabs later than a cookie does.
_WRITE = """
export default function ({ data, setStateValue }) {
  const cookie = () => document.cookie.match(`(?:^|; )${data.name}=([^;]*)`)?.[1] ?? ""
  const mark = () => {
    if (data.known && ![data.cookie, ...data.known].includes(cookie())) {
      setTimeout(() => setStateValue("other", cookie() + localStorage.getItem(data.name)), 100)
      return
    }
    try { localStorage.setItem(data.name, data.stored) } catch { return }
    const secure = location.protocol === "https:" ? "; Secure" : ""
    document.cookie = `${data.name}=${data.cookie}; Path=/; SameSite=Strict${secure}`
  }
  navigator.locks ? navigator.locks.request(data.name, mark) : mark()
}
"""
_READ = """
export default function ({ data, setStateValue }) {
  let stored = ""
  try { stored = localStorage.getItem(data.name) ?? "" } catch {}
  setStateValue("stored", stored)
}
"""


@dataclass(frozen=True)
class _Entry(Generic[Work]):
    work: Work
    size: int
    seen: float


class Workspaces(Generic[Work]):
    """Work stays, however old, until all of it takes too much memory. Then the oldest goes."""

    def __init__(
        self,
        is_saved: Callable[[Work], bool] = lambda work: False,
        drop: Callable[[Work], None] = lambda work: None,
    ) -> None:
        self._entries: OrderedDict[str, _Entry[Work]] = OrderedDict()
        self._is_saved, self._drop = is_saved, drop
        self._lock = threading.Lock()

    def find(self, token: object) -> tuple[str, Work | None]:
        """The token with its work, or a new token if it is unknown."""
        with self._lock:
            if isinstance(token, str) and token in self._entries:
                return token, self._entries[token].work
        return secrets.token_urlsafe(32), None

    def keep(self, token: str, work: Work, size: int) -> None:
        with self._lock:
            self._entries[token] = _Entry(work, size, time.monotonic())
            self._entries.move_to_end(token)
        self.make_room(0, token)

    def forget(self, token: str) -> None:
        with self._lock:
            self._entries.pop(token, None)

    def make_room(self, size: int, token: str) -> bool:
        """Whether so many more bytes fit, once others' work has gone that may go."""
        with self._lock:
            others = [(own, entry) for own, entry in self._entries.items() if own != token]
            excess = size + sum(entry.size for entry in self._entries.values()) - limit()
            if size > limit():
                return False
            gone, surplus = [], len(self._entries) - _MOST
            for own, entry in others if excess > 0 else ():
                safe = _SAFE_IF_SAVED if self._is_saved(entry.work) else _SAFE_SECONDS
                if excess > 0 and entry.size and time.monotonic() - entry.seen > safe:
                    gone.append(own)
                    excess -= entry.size
            if surplus > 0 and not gone:  # first those that hold nothing
                gone = [own for own, _ in sorted(others, key=lambda o: o[1].size > 0)[:surplus]]
            dropped = [self._entries.pop(own).work for own in gone]
        for work in dropped:
            self._drop(work)
        return excess <= 0


def limit() -> int:
    """On the bytes of all workspaces together."""
    return megabytes_from_environment("KOOPSCOPE_KEEP_MB") or memory_bounds()[0] // 4


def browser_token() -> str | None:
    """For a browser that has been here, this ends the run, and its answer starts the next."""
    if not isinstance(cookie := st.context.cookies.get(_name()), str):
        return None
    reader = st.components.v2.component("koopscope_token_reader", js=_READ)
    answer = reader(
        data={"name": _name()}, key="cookie-reader", height=0, on_stored_change=lambda: None
    )
    if answer.stored is None:
        st.stop()
    return f"{cookie}{answer.stored}"


def mark_browser(token: str, page: str, is_new: bool) -> None:
    """A token that `is_new` gives way to one that another tab has written meanwhile."""

    def report() -> None:
        st.session_state["other-token"] = st.session_state[key].get("other")

    writer, half = st.components.v2.component("koopscope_token_writer", js=_WRITE), len(token) // 2
    stale, key = st.context.cookies.get(_name()), f"cookie-{page}"
    known = ["", stale if isinstance(stale, str) else ""] if is_new else None
    data = {"name": _name(), "cookie": token[:half], "stored": token[half:], "known": known}
    writer(data=data, key=key, height=0, on_other_change=report)


def other_token() -> str | None:
    """What `mark_browser` found in place of its own, once."""
    found: str | None = st.session_state.pop("other-token", None)
    return found


def _name() -> str:
    """Servers on one host share their cookies, whatever their ports."""
    return f"koopscope-{st.get_option('server.port')}"
