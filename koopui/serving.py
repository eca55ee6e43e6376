"""Where the dashboard listens, and to which names it answers."""

import re
import socket

from streamlit import net_util

from koopcore import SettingsError

_EVERYWHERE = ("0.0.0.0", "::")
_LOCAL = ("127.0.0.1", "localhost")


def options(host: str | None, listen: str | None) -> list[str]:
    """Streamlit's flags for the name that visitors type, and the address to listen on."""
    if not (address := listen or host):
        return []
    if host and (
        host in _EVERYWHERE or not re.fullmatch(r"[\w.-]+|[\da-fA-F]*(:[\da-fA-F]*){2,7}", host)
    ):
        raise SettingsError(
            f"--host is {host}. Give the name that others will type, with no port or path. "
            "An address to listen on goes in --listen."
        )
    try:
        family = socket.AF_INET6 if ":" in address else socket.AF_INET
        with socket.socket(family) as probe:
            probe.bind((address, 0))
    except (OSError, TypeError):
        remedy = "Check --listen." if listen else "Behind a proxy, add --listen 127.0.0.1."
        raise SettingsError(f"{address} is not an address of this computer. {remedy}") from None
    # A proxy may pass on the name that the visitor typed, or put the address in its place.
    names = filter(None, (host, *((address, *_LOCAL) if listen else ())))
    shown = (host or "localhost") if address in _EVERYWHERE else address
    return [
        f"--server.address={address}",
        f"--browser.serverAddress={shown}",
        *(f"--server.allowedHosts={name}" for name in dict.fromkeys(names)),
        *([f"--server.corsAllowedOrigins=https://{host}"] if host and listen else []),
    ]


def forgo_address_lookups() -> None:
    """Streamlit checks a page of unknown origin against the machine's addresses, for which it asks
    an outside service. No option turns that off, and the server is told its name instead."""
    net_util.get_external_ip = net_util.get_internal_ip = lambda: None  # type: ignore[assignment]
