"""How soon each widget answers a pointer, in Chromium. It needs the extra `browser`.

The pointer clicks or drags what the widget offers, at random. A time runs from the event until
the frame that shows its result has been laid out and painted, so it includes the wait for a frame.
"""

import random
import statistics
import sys
import tempfile
from pathlib import Path

from _timing import Row, main, summary

sys.path.insert(0, str(Path(__file__).resolve().parent.parent))  # for tools/

from playwright.sync_api import Page

from tools.browser import chromium, every_widget, write_page

TARGETS = ".gt-live, .gt-handle, .gt-body button, input[type=range]"
STOPWATCH = """() => {
  window.times = [];
  for (const kind of ["pointermove", "pointerdown", "pointerup"]) {
    addEventListener(kind, (event) => requestAnimationFrame(() => {
      const channel = new MessageChannel();  // its message arrives once the frame is painted
      channel.port1.onmessage = () => times.push(performance.now() - event.timeStamp);
      channel.port2.postMessage(0);
    }));
  }
}"""
SETTLE = "new Promise((done) => requestAnimationFrame(() => setTimeout(done)))"


def use_at_random(page: Page, gestures: int) -> list[float]:
    draw = random.Random(0)
    page.evaluate(STOPWATCH)
    for _ in range(gestures):
        box = draw.choice(page.locator(TARGETS).all()).bounding_box()
        assert box is not None
        x = box["x"] + box["width"] * draw.uniform(0.3, 0.7)
        y = box["y"] + box["height"] * draw.uniform(0.3, 0.7)
        page.mouse.move(x, y)
        page.evaluate(SETTLE)
        page.mouse.down()
        page.mouse.move(x + draw.choice([0, 0, -25, 25]), y)
        page.evaluate(SETTLE)
        page.mouse.up()
        page.evaluate(SETTLE)
    return [ms / 1000 for ms in page.evaluate("times")]


def measure(quick: bool) -> list[Row]:
    rows = []
    with chromium() as browser, tempfile.TemporaryDirectory() as folder:
        page = browser.new_page(viewport={"width": 1024, "height": 1200})
        for module, data in list(every_widget().items())[: 2 if quick else None]:
            page.goto(write_page(Path(folder, "page.html"), module, data))
            page.locator(".gt").wait_for()
            seconds = use_at_random(page, 3 if quick else 40)
            slow = round(1000 * statistics.quantiles(seconds, n=20)[-1], 1)
            rows.append({"widget": module, **summary(seconds), "95th percentile": slow})
    return rows


if __name__ == "__main__":
    main(__doc__, measure)
