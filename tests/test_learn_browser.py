"""A lesson in a real browser."""

import os

import pytest

from koopui.lessons.catalogue import LESSONS

browser = pytest.importorskip("tools.browser", reason="Playwright is not installed")
if not browser.find_chromium() and not os.environ.get("KOOPSCOPE_REQUIRE_BROWSER"):
    reason = "no Chromium on PATH; install it or set KOOPSCOPE_CHROMIUM"
    pytest.skip(reason, allow_module_level=True)

DYNAMICS_OF_B = "document.querySelectorAll('.readings b')[2]?.textContent"
FAULTS = """() => {
  const faults = [], all = (from, what) => [...from.querySelectorAll(what)]
  const box = (own) => own.getBoundingClientRect()
  for (const chart of all(document, ".stPlotlyChart")) {
    const words = all(chart, "text:not(.slider-labels *)").filter((own) => own.textContent)
    if (all(chart, ".modebar").some((own) => box(own).width)) faults.push("toolbar")
    words.forEach((word, index) => {
      const a = box(word), edge = box(chart), name = word.textContent
      if (a.left < edge.left - 1 || a.right > edge.right + 1) faults.push(`cut off: ${name}`)
      if (parseFloat(getComputedStyle(word).fontSize) < 11) faults.push(`small: ${name}`)
      for (const other of words.slice(0, index)) {
        const b = box(other)
        const across = Math.min(a.right, b.right) - Math.max(a.left, b.left)
        const down = Math.min(a.bottom, b.bottom) - Math.max(a.top, b.top)
        if (across > 1 && down > 4) faults.push(`${name} is over ${other.textContent}`)
      }
    })
  }
  for (const own of all(document, ".stMain button"))
    if (box(own).right > innerWidth) faults.push(`cut off: ${own.textContent}`)
  if (document.querySelector(".stMain").scrollTop) faults.push("not at the top")
  return faults
}"""


@pytest.fixture(scope="module")
def served():
    with browser.serve() as (url, _), browser.open_page() as page:
        yield url, page


def test_a_cold_link_fits_the_screen_and_answers_while_a_slider_is_held(served):
    url, page = served
    page.goto(f"{url}/Learn?lesson=shape&shape.speed=1")
    page.wait_for_function(f"{DYNAMICS_OF_B} == '0.00'")
    page.wait_for_selector(".main-svg")
    browser.settle(page)
    readings = page.locator(".readings").bounding_box()
    assert readings["y"] + readings["height"] < 768

    label = page.get_by_test_id("stSliderThumbValue").first.bounding_box()
    x, y = label["x"] + label["width"] / 2, label["y"] + label["height"] + 4
    page.mouse.move(x, y)
    page.mouse.down()
    page.mouse.move(x + 500, y, steps=4)
    page.wait_for_function(f"{DYNAMICS_OF_B} == '0.76'")
    page.mouse.up()
    page.wait_for_function("location.search.includes('shape.speed=3.0')")
    page.get_by_role("button", name="Copy link").click()
    page.get_by_text("lesson=shape&shape.speed=3.0&shape.sensors=1.0").wait_for()


def test_on_a_phone_next_opens_each_lesson_at_its_top_with_every_label_readable(served):
    url, page = served
    page.set_viewport_size({"width": 390, "height": 844})
    page.goto(f"{url}/Learn?equations.values=3&equations.trials=3")
    for name, lesson in LESSONS.items():
        page.wait_for_selector(f".st-key-lesson-{name}-{len(lesson.pictures) - 1} .xtitle")
        browser.settle(page)
        assert (name, page.evaluate(FAULTS)) == (name, [])
        page.get_by_role("button", name="Next:").click()
    page.wait_for_selector(".slider-label")
    browser.settle(page)
    assert page.evaluate(FAULTS) == []
    page.context.set_offline(True)  # playing asks nothing of the server
    page.locator(".updatemenu-button").first.click()
    page.locator(".slider-group > text", has_text="μ = 0.8").wait_for()
    page.context.set_offline(False)
