"""The dashboard behind a proxy on loopback, started as docs/reference.md says."""

import re
import select
import socket
import socketserver
import sys
import threading
from contextlib import contextmanager, suppress

from test_browser import (
    FILES,
    browser,
    heatmap,
    test_it_listens_on_loopback_only as listens_on_loopback,
)
from websockets.exceptions import InvalidStatus
from websockets.sync.client import connect

NAME = "lecture.localhost"  # a browser takes it for loopback, and Streamlit for any other name
# Streamlit's two look-ups are replaced by a record of the attempt, so nothing can call out.
_COMMAND = """
import pathlib, sys
from streamlit import net_util
from koopui.cli import main
net_util.get_external_ip = net_util.get_internal_ip = pathlib.Path(sys.argv[1]).touch
sys.exit(main(sys.argv[2:]))
"""


@contextmanager
def proxy(port):
    """Puts the listening address in the Host header, as nginx does by default. Yields its port."""

    class Forward(socketserver.BaseRequestHandler):
        def handle(self):
            with suppress(OSError), socket.create_connection(("127.0.0.1", port)) as upstream:
                while True:
                    source = select.select([self.request, upstream], [], [])[0][0]
                    if not (data := source.recv(2**16)):
                        return
                    if source is upstream:
                        self.request.sendall(data)
                    else:
                        upstream.sendall(
                            re.sub(rb"\nHost: .*", b"\nHost: 127.0.0.1:%d\r" % port, data)
                        )

    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Forward) as server:
        server.daemon_threads = True
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield server.server_address[1]
        finally:
            server.shutdown()


def test_it_works_under_its_public_name_and_looks_up_no_address_and_saves_nothing(
    tmp_path, chromium
):
    page = (browser.ROOT / "docs/reference.md").read_text(encoding="utf-8")
    words = re.search(r"^koopscope (.*--listen.*)", page, re.MULTILINE)[1]
    words = words.replace("lecture.example.edu", NAME).replace("8501", "{port}").split()
    command = [sys.executable, "-c", _COMMAND, str(tmp_path / "asked"), *words]
    disk = {f"KOOPSCOPE_{name}": str(tmp_path / name) for name in ("WORK", "CACHE")}
    with browser.serve(command, disk) as found:
        port = int(found[0].rpartition(":")[2])
        listens_on_loopback(found)

        def accepts(host, origin):
            address, own = (
                f"ws://{host}/_stcore/stream",
                socket.create_connection(("127.0.0.1", port)),
            )
            with own, suppress(InvalidStatus), connect(address, sock=own, origin=origin):
                return True
            return False

        assert not accepts(NAME, "https://other.localhost")
        assert not accepts("other.localhost", "http://other.localhost")
        assert accepts(NAME, f"https://{NAME}")
        with proxy(port) as public, browser.open_page() as tab:
            tab.goto(f"http://{NAME}:{public}/Data?data=linear")
            tab.get_by_text("18 systems").wait_for()
            browser.settle(tab)
            tab.locator(browser.FILES).first.set_input_files(FILES)
            tab.get_by_text("6 systems").wait_for()
            tab.get_by_text("Not saved on disk").wait_for()
            browser.go_to(tab, "Overview")
            heatmap(tab, 6)
    assert not list(tmp_path.iterdir())
