"""Drives every page without a browser: all methods on all samples, many systems, and memory."""

import argparse
import gc
import logging
import os
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor, wait

import numpy as np
import psutil
from streamlit.testing.v1 import AppTest

from benchmarks.harness import header, row
from koopcore import METHODS
from koopcore.simulate import linear
from koopui.paths import APP_FOLDER
from koopui.samples import SAMPLE_SETS
from koopui.shell import PAGES
from koopui.state import SIMULATION

_ON_THE_DATA = [page for page in PAGES if page not in ("Studies", "Learn")]


def start(**address: str) -> AppTest:
    app = AppTest.from_file(str(APP_FOLDER / "app.py"), default_timeout=3600)
    app.query_params.update(address)
    return app.run()


def tour(app: AppTest, page: str) -> Iterator[tuple[str, float]]:
    """Opens the page and each of its tabs, and gives the processor time that each took."""
    began = time.process_time()
    app.switch_page(PAGES[page][0]).run()
    for tab in ["", *(tab.label for tab in app.tabs)]:
        if tab:
            app.session_state[f"{page.lower()}-tab"] = tab
            app.run()
        if app.exception:
            trace = "\n".join(app.exception[0].stack_trace)
            raise SystemExit(f"{page}, {tab}: {app.exception[0].message}\n{trace}")
        yield tab, time.process_time() - began
        began = time.process_time()


def everything() -> None:
    header("Sample", "Method", "Pages and tabs", "Processor time")
    for sample in SAMPLE_SETS:
        for method in METHODS:
            # At its default rank, alignment of 140 systems alone takes minutes.
            began = time.process_time()
            app = start(data=sample, method=method, **({"rank": "3"} if method == "dsa" else {}))
            seen = [tab for page in _ON_THE_DATA for tab, _ in tour(app, page)]
            row([sample, method, len(seen), f"{time.process_time() - began:.0f} s"])


def _with_systems(count: int, **address: str) -> AppTest:
    angles = np.random.default_rng(0).uniform(0.05, 1.5, (count, 2))
    systems = [
        linear(0.95 * np.exp(1j * pair), steps=300, drive=0.2, noise=0.3, seed=seed).replace(
            name=f"system {seed}", group=f"band {pair[0] // 0.5:.0f}", subject=seed % 50
        )
        for seed, pair in enumerate(angles)
    ]
    app = start(data="linear", **address)
    app.session_state["session"].show(SIMULATION, "Many", "", systems)
    return app


def thousands() -> None:
    header("Systems by spectral-measure", "Figures on the first page", "Time", "Peak memory")
    app, began = _with_systems(10_000, method="spectral-measure"), time.perf_counter()
    with ThreadPoolExecutor(1) as pool:
        running, peak = pool.submit(app.run), 0
        while wait([running], 0.02).not_done:
            peak = max(peak, psutil.Process().memory_info().rss)
    figures, seconds = len(running.result().get("plotly_chart")), time.perf_counter() - began
    row(["10,000", figures, f"{seconds:.0f} s", f"{peak / 1e6:,.0f} MB"])


def many() -> None:
    header("1,500 systems", "Slowest tab", "Processor time", "Memory")
    app = _with_systems(1500)
    for page in _ON_THE_DATA:
        tab, seconds = max(tour(app, page), key=lambda found: found[1])
        row([page, tab, f"{seconds:.1f} s", _memory()])


def memory() -> None:
    """Each visitor brings settings that nobody has used, so every cache keeps filling."""
    header("Visitors", "Memory")
    for visitor in range(1, 121):
        app = start(data="linear", window=str(4 + visitor % 30), hop=str(1 + visitor // 30))
        app.switch_page(PAGES[_ON_THE_DATA[visitor % len(_ON_THE_DATA)]][0]).run()
        if visitor % 20 == 0:
            row([visitor, _memory()])


def _memory() -> str:
    gc.collect()
    return f"{psutil.Process().memory_info().rss / 1e6:.0f} MB"


if __name__ == "__main__":
    parts = {part.__name__: part for part in (everything, many, thousands, memory)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=parts, default=list(parts))
    os.environ["KOOPSCOPE_CACHE"] = "off"
    logging.disable(logging.WARNING)
    for name in parser.parse_args().only:
        parts[name]()
