"""While the user looks at a result, computes those of the sliders' next stops into the cache."""

import threading
import time
from contextlib import suppress
from functools import partial
from typing import Any

import streamlit as st

from koopcore import METHODS, SETTINGS, Cache, KoopscopeError, System, applicable, compare
from koopcore.typing import Progress
from koopui import widgets, workers
from koopui.jobs import Job
from koopui.panels import running
from koopui.state import Session

_LONGEST = 20.0  # seconds of one comparison, beyond which a guess wastes too much
_MOST_SYSTEMS = 400  # the results of more would push one another out of the cache
_PAUSES = 5  # tenths of a second, for the browser
_SLIDERS = ("window", "delays", "rank", "hop")


def prepare(current: Session, seconds: float, cache: Cache) -> None:
    """First go the stops beyond the slider that was last moved, in the way that it was going."""
    values, systems = current.values, current.dataset.systems
    before = st.session_state.get("ahead", values)
    st.session_state["ahead"] = values
    if not METHODS[current.method].spectral or seconds > _LONGEST or len(systems) > _MOST_SYSTEMS:
        return
    names = [name for name in _SLIDERS if name in applicable(current.method, values)]
    last = next((name for name in names if before[name] != values[name]), names[0])
    way = -1 if values[last] < before[last] else 1
    steps = [(last, way), (last, 2 * way), (last, -way)]
    steps += [(name, step) for name in names if name != last for step in (1, -1)]
    given, tries = {"method": current.method, **current.given()}, []
    for name, step in steps:
        stops = widgets.stops(SETTINGS[name], values[name])
        if 0 <= (place := stops.index(values[name]) + step) < len(stops):
            tries.append(given | {name: stops[place]})
    work = partial(_compare_each, threading.current_thread(), systems, tries, cache)
    running.keep(current, "ahead", current.key, lambda: Job(work)).start()


def _compare_each(
    page: threading.Thread,
    systems: list[System],
    tries: list[dict[str, Any]],
    cache: Cache,
    report: Progress,
) -> None:
    """It would slow the page that asks, so it waits until that is sent and has been drawn."""
    pauses = _PAUSES
    while pauses:
        report("fit", 0, len(systems))  # where a newer page stops it
        time.sleep(0.1)
        pauses -= not page.is_alive()
    for settings in tries:
        with suppress(KoopscopeError):
            how = {"cache": cache, **workers.ready(systems, start=True), **settings}
            compare(systems, on_error="skip", progress=report, **how)
