import gc
import os
import shlex
import sys
from urllib.parse import urlsplit

import pytest
from hypothesis import settings

pytest_plugins = ["awkward_project"]

settings.register_profile("seeded", derandomize=True, database=None, deadline=None, max_examples=25)
settings.load_profile("seeded")

# No test may read or fill the user's own cache, or their saved work.
os.environ["KOOPSCOPE_CACHE"] = os.environ["KOOPSCOPE_WORK"] = "off"
os.environ["POT_BACKEND_DISABLE_PYTORCH"] = "1"  # saves seconds in each process


def pytest_collection_modifyitems(items):
    """The slow browser tests go first, so that the workers finish together."""
    slow = ("test_walkthroughs.py", "test_stress.py", "test_browser.py", "test_saving_browser.py")
    items.sort(key=lambda item: item.path.name not in slow)
    gc.freeze()  # or each collection would walk through all that the tests have imported


@pytest.fixture(scope="session")
def chromium():
    """One browser for all tests. `tools.browser.open_page` gives further tabs of it."""
    browser = pytest.importorskip("tools.browser", reason="Playwright is not installed")
    if not browser.find_chromium() and not os.environ.get("KOOPSCOPE_REQUIRE_BROWSER"):
        pytest.skip("no Chromium on PATH; install it or set KOOPSCOPE_CHROMIUM")
    with browser.shared() as context:
        yield context


@pytest.fixture(scope="session")
def dashboard(chromium):
    """The address and process of one server for all tests, which saves nothing.

    It starts as the README says for Windows, so that only the project's own config applies.
    KOOPSCOPE_COMMAND names another, such as "/path/to/koopscope --no-browser --port={port}".
    """
    from tools import browser

    own = [sys.executable, "-m", "streamlit", "run", "app.py", "--server.headless=true"]
    given = shlex.split(os.environ.get("KOOPSCOPE_COMMAND", ""))
    environment = {"PYTHONPATH": ""} if given else {}
    with browser.serve(given or [*own, "--server.port={port}"], environment) as found:
        yield found


@pytest.fixture
def arrive(chromium, request):
    """`arrive("/Data?data=linear")` opens that as a new visitor would, and gives the tab.

    It is always the same tab, which costs least. No page may fail, or call on another host.
    """
    from tools import browser

    page, hosts, errors = chromium.pages[0], set(), []
    page.set_viewport_size({"width": 1366, "height": 768})
    listeners = {
        "request": lambda own: own.url.startswith("http") and hosts.add(urlsplit(own.url).hostname),
        "pageerror": lambda error: errors.append(error),
    }
    for event, listener in listeners.items():
        page.on(event, listener)

    def opened(address):
        assert page.get_by_test_id("stException").all_inner_texts() == []
        page.goto("about:blank")
        chromium.clear_cookies()
        page.goto(
            address if "://" in address else request.getfixturevalue("dashboard")[0] + address
        )
        browser.settle(page)
        return page

    yield opened
    failures = page.get_by_test_id("stException").all_inner_texts()
    for event, listener in listeners.items():
        page.remove_listener(event, listener)
    page.goto("about:blank")
    for other in chromium.pages[1:]:
        other.close()
    assert failures == errors == []
    assert hosts <= {"127.0.0.1"}


@pytest.fixture
def cache_folder(tmp_path, monkeypatch):
    folder = tmp_path / "cache"
    monkeypatch.setenv("KOOPSCOPE_CACHE", str(folder))
    return folder


@pytest.fixture
def fits(monkeypatch):
    """A list that grows by one with each fit."""
    from koopcore import _fit

    calls, real = [], _fit.fit_model

    def counted(frames, settings):
        calls.append(frames.count)
        return real(frames, settings)

    monkeypatch.setattr(_fit, "fit_model", counted)
    return calls


@pytest.fixture
def checked_figures(monkeypatch, printed_charts):
    """Each figure that a page shows must be valid, and the first of each kind must print."""
    import plotly.graph_objects as go
    import streamlit as st

    from koopcore import plot

    def checked(figure, key, real=st.plotly_chart, **more):
        go.Figure([t.to_plotly_json() for t in figure.data], figure.layout.to_plotly_json())
        if (
            kind := (key.rstrip("0123456789"), *{t.type for t in figure.data})
        ) not in printed_charts:
            printed_charts.add(kind)
            assert b"</svg>" in plot.render(figure, "svg", dots_per_inch=50)
        return real(figure, key=key, **more)

    monkeypatch.setattr(st, "plotly_chart", checked)


@pytest.fixture(scope="session")
def printed_charts():
    return set()


@pytest.fixture(autouse=True)
def _no_job_outlives_its_test():
    yield
    if jobs := sys.modules.get("koopui.jobs"):
        jobs.stop_all()


@pytest.fixture(autouse=True)
def _nothing_is_computed_ahead(monkeypatch, request):
    """It would take the tests' cores, and add to `fits`."""
    if "koopui.ahead" in sys.modules and "ahead" not in request.node.name:
        monkeypatch.setattr("koopui.ahead.prepare", lambda *given: None)
