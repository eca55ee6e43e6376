import os
import sys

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
    slow = ("test_walkthroughs.py", "test_stress.py", "test_browser.py")
    items.sort(key=lambda item: item.path.name not in slow)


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
