"""Keeps each browser's work on the server, so that a refresh finds it again.

The work is filed under a random token, which the browser holds in two halves. One is a cookie, and
ends when the browser closes. Cookies go to every port of a host, so the other is in local storage,
which only this server's pages can read. Neither is in the address, so a shared link carries no
data, and a token that the server did not issue finds nothing.
"""

import secrets
import threading
import time
from collections import OrderedDict
from dataclasses import dataclass
from typing import Generic, TypeVar

import psutil
import streamlit as st

from koopcore import megabytes_from_environment

Work = TypeVar("Work")

_KEPT_SECONDS = 24 * 3600
_SAFE_SECONDS = 3600  # work this recent is kept whatever its size
_MOST = 1000
# Set again on leaving, since another tab may have written its own token in the meantime.
_WRITE = """
export default function ({ data }) {
  const secure = location.protocol === "https:" ? "; Secure" : ""
  const write = () => {
    try { localStorage.setItem(data.name, data.stored) } catch { return }
    document.cookie = `${data.name}=${data.cookie}; Path=/; SameSite=Strict${secure}`
  }
  write()
  addEventListener("pagehide", write)
  return () => removeEventListener("pagehide", write)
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
    """Work is dropped after a day unseen, or after an hour if all of it takes too much memory."""

    def __init__(self) -> None:
        self._entries: OrderedDict[str, _Entry[Work]] = OrderedDict()
        self._lock = threading.Lock()

    def find(self, token: object) -> tuple[str, Work | None]:
        """The token with its work, or a new token if it is unknown."""
        with self._lock:
            self._trim()
            if isinstance(token, str) and token in self._entries:
                return token, self._entries[token].work
        return secrets.token_urlsafe(32), None

    def keep(self, token: str, work: Work, size: int) -> None:
        with self._lock:
            self._entries[token] = _Entry(work, size, time.monotonic())
            self._entries.move_to_end(token)
            self._trim()

    def _trim(self) -> None:
        limit = megabytes_from_environment("KOOPSCOPE_KEEP_MB") or psutil.virtual_memory().total / 4
        total = sum(entry.size for entry in self._entries.values())
        for token, entry in list(self._entries.items()):
            age = time.monotonic() - entry.seen
            crowded = total > limit and age > _SAFE_SECONDS
            if not (crowded or age > _KEPT_SECONDS or len(self._entries) > _MOST):
                break
            total -= self._entries.pop(token).size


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


def mark_browser(token: str, page: str) -> None:
    writer, half = st.components.v2.component("koopscope_token_writer", js=_WRITE), len(token) // 2
    data = {"name": _name(), "cookie": token[:half], "stored": token[half:]}
    writer(data=data, key=f"cookie-{page}", height=0)


def _name() -> str:
    """Servers on one host share their cookies, whatever their ports."""
    return f"koopscope-{st.get_option('server.port')}"
