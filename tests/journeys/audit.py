"""Open a page from its folder with the network off, and list what a reader would find wrong."""

import functools
import re
from pathlib import Path
from urllib.parse import unquote, urlparse
from urllib.request import url2pathname

import pytest

from tests.journeys.machines import ROOT

AXE = ROOT / "node_modules" / "axe-core" / "axe.min.js"
SETTLED = """async () => {
  await window.MathJax.startup.promise;
  const drawn = (host) => host.querySelector(".gtutor-host");
  while (![...document.querySelectorAll("[data-module]")].every(drawn)) {
    await new Promise((done) => setTimeout(done, 50));
  }
  await new Promise(requestAnimationFrame);
}"""
SERIOUS = """async () => {
  const serious = (impact) => ["serious", "critical"].includes(impact);
  // MathJax's shapes hold nothing to check, and are most of a lesson's elements.
  const { violations } = await axe.run(
    { exclude: ["mjx-container > *"] }, { resultTypes: ["violations"], preload: false });
  return violations.filter(({ impact }) => serious(impact)).map(({ id, nodes }) =>
    `${id} (${nodes.length}): ${nodes[0].html.slice(0, 160)} ${nodes[0].failureSummary}`);
}"""
BAD_FORMULAS = """() => [...document.querySelectorAll(".math")]
  .filter((x) => x.querySelector("[data-mjx-error], [fill=red]") || x.textContent.includes("\\\\"))
  .map((x) => `a formula is not drawn: ${x.textContent}`)"""
# Firefox's driver ignores color_scheme, and does not report a local file that is missing.
IN_FIREFOX = """(theme) => {
  if (location.protocol !== "file:") return;
  localStorage.setItem("theme", theme);
  addEventListener("error", ({ target }) => {
    if (target !== window) setTimeout(() => { throw new Error(target.src ?? target.href); });
  }, { capture: true });
}"""


class Visit:
    """A browser's page. `faults` gathers script errors, and requests that fail or go outside."""

    def __init__(self, browser, path, width, height=800, theme="light"):
        size = {"width": width, "height": height}
        self.page = browser.new_page(viewport=size, offline=True, color_scheme=theme)
        if browser.browser_type.name == "firefox":
            self.page.add_init_script(f"({IN_FIREFOX})({theme!r})")
        self.faults = []
        self.page.on("pageerror", lambda error: self.faults.append(str(error)))
        self.page.on("requestfailed", lambda request: self.faults.append(request.url))
        self.page.goto(path if isinstance(path, str) else path.as_uri())
        self.page.evaluate(SETTLED)
        self.faults += self.page.evaluate(BAD_FORMULAS)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.page.context.close()

    def resize(self, width):
        self.page.set_viewport_size(self.page.viewport_size | {"width": width})
        for _ in range(2):  # one frame to notice, and one to draw
            self.page.evaluate(SETTLED)

    def serious_findings(self):
        if not AXE.exists():
            pytest.fail("These tests need axe-core. Run `npm install` in the course's folder.")
        self.page.evaluate(AXE.read_text("utf-8"))
        return self.page.evaluate(SERIOUS)

    def broken_links(self):
        links = self.page.evaluate(
            "[...document.querySelectorAll('a[href]')]"
            ".map((a) => new URL(a.getAttribute('href'), location).href)"
        )
        return sorted(link for link in set(links) if link.startswith("file:") and not leads(link))


@functools.cache
def places_in(path):
    return re.findall(r'\bid="([^"]+)"', path.read_text("utf-8"))


def leads(link):
    address = urlparse(link)
    path = Path(url2pathname(address.path))
    place = unquote(address.fragment).partition("/")[0]  # after a slash stands a slide's number
    return path.is_file() and (not place or place in places_in(path))
