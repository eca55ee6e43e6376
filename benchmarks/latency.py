"""In Chromium: from a change of window to the redrawn heatmap, on the smartwatch recordings."""

import statistics
import tempfile
import time

import psutil
from playwright.sync_api import Page

from benchmarks.harness import duration, header, row
from tools import browser

# Resolves once the plot holds new distances and the browser has painted a frame with them.
_WATCH = f"""() => {{
  const before = {browser.HEATMAP}[0][1]
  window.redrawn = new Promise(resolve => {{
    document.addEventListener("keydown", ({{ timeStamp }}) => {{
      const check = () => {{
        const now = {browser.HEATMAP}?.[0][1]
        if (now === undefined || now === before) return setTimeout(check, 4)
        requestAnimationFrame(() => setTimeout(() => resolve(performance.now() - timeStamp)))
      }}
      check()
    }}, {{ once: true, capture: true }})
  }})
}}"""


def step(page: Page, key: str) -> float:
    page.evaluate(_WATCH)
    page.get_by_role("slider", name="Window").press(key)
    milliseconds: float = page.evaluate("window.redrawn")
    browser.settle(page)
    return milliseconds / 1000


def rest(server: int) -> None:
    """Until the server has computed all that it does ahead."""

    def spent() -> float:
        own = psutil.Process(server)
        return sum(sum(process.cpu_times()[:2]) for process in (own, *own.children()))

    before = -1.0
    while (now := spent()) - before > 0.05:
        before = now
        time.sleep(0.5)


def visit(page: Page, url: str) -> None:
    page.goto(url)
    page.wait_for_function(browser.HEATMAP)


def main() -> None:
    starts = []
    with tempfile.TemporaryDirectory() as cache, browser.open_page(1440, 900) as page:
        for _ in range(2):
            begun = time.perf_counter()
            with browser.serve(environment={"KOOPSCOPE_CACHE": cache}) as (url, _):
                visit(page, url)
                starts.append(duration(time.perf_counter() - begun))
    header("From the command to the heatmap", "With the disk cache filled")
    row(starts)

    header("Window", "After a pause", "At once", "Seen before", "At once, beside a study")
    with (
        tempfile.TemporaryDirectory() as cache,
        browser.serve(environment={"KOOPSCOPE_CACHE": cache}) as (url, server),
        browser.open_page(1440, 900) as page,
    ):

        def up_from(window: int, rank: int, pause: bool = False) -> float:
            """Each rank makes it a setting that is new."""
            visit(page, f"{url}/?window={window}&rank={rank}")
            browser.settle(page)
            if pause:
                rest(server)
            return step(page, "ArrowRight")

        rows = []
        for window, below, ranks in ((16, 15, (20, 26, 30)), (128, 100, (20,))):
            paused = up_from(below, 24, pause=True)
            rest(server)
            seen = statistics.median(step(page, key) for key in ("ArrowLeft", "ArrowRight") * 2)
            at_once = statistics.median(up_from(below, rank) for rank in ranks)
            rows.append([str(window), *map(duration, (paused, at_once, seen)), ""])
        visitor = page.context.browser.new_page()  # type: ignore[union-attr]
        visitor.goto(f"{url}/Studies?study=lorenz")
        visitor.get_by_text("Run with other settings").click()
        visitor.get_by_text("Full size").click()
        browser.settle(visitor)
        visitor.locator(".st-key-study-run button").click()
        visitor.get_by_role("button", name="Stop").first.wait_for()
        visitor.close()
        rows[0][-1] = duration(statistics.median(up_from(15, rank) for rank in (18, 28, 34)))
        for cells in rows:
            row(cells)


if __name__ == "__main__":
    main()
