"""Records the README's picture of the workbench: `python -m tools.make_animation`."""

import io

from PIL import Image

from tools import browser

_WIDTH = 1080


def main() -> None:
    frames: list[tuple[Image.Image, int]] = []
    with browser.serve() as (url, _), browser.open_page(1440, 900) as page:

        def keep(milliseconds: int) -> None:
            page.wait_for_timeout(500)
            browser.settle(page)
            picture = Image.open(io.BytesIO(page.screenshot())).convert("RGB")
            picture.thumbnail((_WIDTH, _WIDTH), Image.Resampling.LANCZOS)
            frames.append((picture, milliseconds))

        page.goto(f"{url}/?window=3")
        page.wait_for_function(browser.HEATMAP)
        keep(900)
        for presses in (1, 2, 4, 6, 8):
            for _ in range(presses):
                page.get_by_role("slider", name="Window").press("ArrowRight")
            keep(700)
        box = page.locator(".st-key-heatmap .nsewdrag").bounding_box()
        assert box
        page.mouse.click(box["x"] + 0.2 * box["width"], box["y"] + 0.65 * box["height"])
        page.mouse.move(box["x"], 20)
        keep(2600)
    pictures, times = zip(*frames, strict=True)
    path = browser.ROOT / "docs" / "workbench.gif"
    pictures[0].save(path, save_all=True, append_images=pictures[1:], duration=times, loop=0)


if __name__ == "__main__":
    main()
