"""Every lesson's slides, paged through with no network."""

import shutil

import pytest
from playwright.sync_api import expect

from tests.journeys.audit import Visit
from tests.journeys.hands import Pointer
from tests.journeys.machines import LESSONS
from tests.journeys.walks import WALKS

PAGE_THROUGH = """async () => {
  const faults = [];
  const frame = () => new Promise(requestAnimationFrame);
  for (let i = 0; i < Reveal.getTotalSlides(); i++) {
    Reveal.slide(i);
    const slide = Reveal.getCurrentSlide();
    const frames = slide.querySelector("[data-module]") ? 4 : 2;
    for (let wait = 0; wait < frames; wait++) await frame();
    const idea = slide.querySelector(".idea");
    const [inner, outer] = [idea, slide].map((x) => x.getBoundingClientRect());
    if (inner.top < outer.top || inner.bottom > outer.bottom) faults.push(`${i} overflows`);
    if (inner.height === 0) faults.push(`${i} is empty`);
    if (Number(idea.style.scale) < 0.55) faults.push(`${i} is shrunk to ${idea.style.scale}`);
  }
  return faults;
}"""
# axe skips what is hidden, so all the slides are laid out one under another.
SHOW_ALL = """async () => {
  for (const slide of document.querySelectorAll(".slides > section")) {
    for (const name of ["hidden", "aria-hidden"]) slide.removeAttribute(name);
    slide.style.cssText = "display: block; position: relative; opacity: 1; transform: none";
  }
  for (const x of document.querySelectorAll("html, body, .reveal")) x.style.overflow = "visible";
  await new Promise((done) => setTimeout(done, 300));
}"""


def alone(site, lesson, folder):
    """A copy of the deck, with no other file near it."""
    return folder / shutil.copy(site / "slides" / lesson.replace(".ipynb", ".html"), folder)


# A deck is laid out at one size and then scaled, so one of them shows how all do on a phone.
@pytest.mark.parametrize(
    ("lesson", "width"), [*((one, 1280) for one in LESSONS), (LESSONS[1], 390)]
)
def test_deck_has_no_fault(browser, site, tmp_path, only_some_lessons, lesson, width):
    only_some_lessons(lesson)
    with Visit(browser, alone(site, lesson, tmp_path), width) as visit:
        found = visit.page.evaluate(PAGE_THROUGH) + visit.broken_links()
        visit.page.evaluate(SHOW_ALL)
        found += visit.serious_findings() + visit.faults
        assert not found, "\n".join(found)


def test_speaker_uses_an_explorable_moves_on_and_opens_the_notes(browser, site, tmp_path):
    module = "lessons/l01/plane.js"
    with Visit(browser, alone(site, LESSONS[1], tmp_path), 1920, 1080) as visit:
        page = visit.page
        page.evaluate(
            "(host) => Reveal.slide(Reveal.getIndices("
            "document.querySelector(host).closest('section')).h)",
            f'[data-module="{module}"]',
        )
        WALKS[module](Pointer(page.locator(".present .gt")), None)
        here = page.evaluate("Reveal.getIndices().h")
        page.keyboard.press("ArrowRight")  # after the clicks
        page.keyboard.press("ArrowLeft")
        page.keyboard.press("Space")
        assert page.evaluate("Reveal.getIndices().h") == here + 1
        page.keyboard.press("PageUp")
        with page.expect_popup() as opened:
            page.keyboard.press("s")
        words = page.locator(".present .notes p").first.text_content()[:20]
        expect(opened.value.locator(".speaker-controls-notes")).to_contain_text(words)
