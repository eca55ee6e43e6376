"""Whether a browser is that of the user who started the server, on the same computer.

Only that user's work is saved, and only they see it. Whatever cannot be shown counts against.
"""

import ipaddress
import os
import sys
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import psutil
import streamlit as st
from streamlit import runtime
from streamlit.runtime.scriptrunner import get_script_run_ctx

from koopui.paths import SHARED_VARIABLE

_LOCAL = {"127.0.0.1", "localhost", "::1"}
_PROXIED = ("forwarded", "x-forwarded-", "x-real-ip", "via")
_TABLES = (Path("/proc/net/tcp"), Path("/proc/net/tcp6"))
_ESTABLISHED = "01"

Address = tuple[str, int]


def is_here() -> bool:
    """Once anyone else has come, this process keeps its results off the disk as well."""
    if not (runtime.exists() and st.context.headers):
        return False
    ends = _ends()
    if ends and is_private() and is_direct(st.context.headers, ends[1][1]) and is_mine(*ends):
        return True
    os.environ["KOOPSCOPE_CACHE"] = "off"
    return False


def is_private() -> bool:
    """Whether the server is set up for this computer alone."""
    names = set(st.get_option("server.allowedHosts"))
    return (
        not os.environ.get(SHARED_VARIABLE)
        and bool(names)
        and {st.get_option("server.address"), st.get_option("browser.serverAddress"), *names}
        <= _LOCAL
        and st.get_option("server.enableCORS")
        and not st.get_option("server.corsAllowedOrigins")
        and not st.get_option("server.baseUrlPath")
    )


def is_direct(headers: Mapping[str, str], port: int) -> bool:
    """Whether the request shows no sign of a proxy: the page came from this very port."""
    own = {name.lower(): value for name, value in headers.items()}
    places = (urlsplit(f"//{own.get('host', '')}"), urlsplit(own.get("origin", "")))
    with suppress(ValueError):
        local = all(place.hostname in _LOCAL and place.port == port for place in places)
        return local and not any(name.startswith(_PROXIED) for name in own)
    return False


def is_mine(client: Address, server: Address) -> bool:
    """Whether this account holds the client's end. Any account can reach a loopback port."""
    if sys.platform == "linux":
        ends = [*map(_as_listed, (client, server)), _ESTABLISHED]
        for table in _TABLES:
            with suppress(OSError):
                for row in map(str.split, table.read_text().splitlines()):
                    if row[1:4] == ends:
                        return int(row[7]) == os.geteuid()
        return False
    user = psutil.Process().username()
    for process in psutil.process_iter():
        with suppress(psutil.Error):
            if process.username() == user and any(
                (own.laddr, own.raddr) == (client, server) for own in process.net_connections("tcp")
            ):
                return True
    return False


def _as_listed(address: Address) -> str:
    packed = ipaddress.ip_address(address[0]).packed
    words = (int.from_bytes(packed[n : n + 4], sys.byteorder) for n in range(0, len(packed), 4))
    return f"{''.join(f'{word:08X}' for word in words)}:{address[1]:04X}"


def _ends() -> tuple[Address, Address] | None:
    """Of this tab's connection. Streamlit has no public way to the client's port."""
    context = get_script_run_ctx()
    client: Any = context and runtime.get_instance().get_client(context.session_id)
    with suppress(AttributeError, LookupError, TypeError, ValueError):
        scope = client._websocket.scope  # noqa: SLF001
        (ip, port), (own_ip, own_port) = scope["client"], scope["server"]
        if ipaddress.ip_address(ip).is_loopback:
            return (ip, port), (own_ip, own_port)
    return None
