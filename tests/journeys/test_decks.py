"""Every lesson's slides, paged through with no network."""

import shutil

import pytest
from playwright.sync_api import expect

from tests.journeys.audit import Visit
from tests.journeys.hands import Pointer
from tests.journeys.machines import LESSONS, ROOT
from tests.journeys.walks import WALKS
from tools.build_lessons import stored_widgets

SLIDE_FAULTS = """() => {
  const TEN_POINTS = (10 / 72) * 120; // a figure's smallest text, in the pixels of its file
  const faults = [];
  const slide = Reveal.getCurrentSlide();
  const idea = slide.querySelector(".idea");
  const content = slide.querySelector(".gtutor-host") ?? idea;
  const [inner, outer] = [content, slide].map((x) => x.getBoundingClientRect());
  if (inner.top < outer.top || inner.bottom > outer.bottom) faults.push("overflows");
  for (const block of slide.querySelectorAll(".idea pre, .idea table")) {
    if (block.getBoundingClientRect().right > outer.right) faults.push("is too wide");
  }
  if (inner.height === 0) faults.push("is empty");
  for (const { width, height, naturalWidth, naturalHeight } of slide.querySelectorAll("img")) {
    const size = Math.min(width / naturalWidth, height / naturalHeight) * TEN_POINTS;
    if (!(size >= 18)) faults.push(`has a figure with text of ${size.toFixed(1)} px`);
  }
  const texts = document.createTreeWalker(slide, NodeFilter.SHOW_TEXT);
  while (texts.nextNode()) {
    const { data, parentElement: parent } = texts.currentNode;
    if (!data.trim() || !parent.checkVisibility()) continue;
    if (parent.closest("mjx-assistive-mml")) continue; // a formula's copy for screen readers
    const scale = idea.contains(parent) ? Number(idea.style.scale || 1) : 1;
    const size = parseFloat(getComputedStyle(parent).fontSize) * parent.currentCSSZoom * scale;
    if (!(size >= 18)) faults.push(`has text of ${size.toFixed(1)} px`);
  }
  return [...new Set(faults)].map((fault) => `slide ${Reveal.getIndices().h} ${fault}`);
}"""
PAGE_THROUGH = f"""async () => {{
  const faults = [];
  for (let i = 0; i < Reveal.getTotalSlides(); i++) {{
    Reveal.slide(i);
    const frames = Reveal.getCurrentSlide().querySelector("[data-module]") ? 4 : 2;
    for (let wait = 0; wait < frames; wait++) await new Promise(requestAnimationFrame);
    faults.push(...({SLIDE_FAULTS})());
  }}
  return faults;
}}"""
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


def go_to(page, module):
    page.evaluate(
        "(host) => Reveal.slide(Reveal.getIndices("
        "document.querySelector(host).closest('section')).h)",
        f'[data-module="{module}"]',
    )
    root = page.locator(".present .gt")
    root.wait_for()  # it is drawn only once it is shown
    return root


@pytest.mark.parametrize(
    "lesson",
    [LESSONS[0], *(pytest.param(one, marks=pytest.mark.before_release) for one in LESSONS[1:])],
)
def test_explorables_and_quizzes_still_fit_their_slides_after_use(browser, site, lesson):
    with Visit(browser, site / "slides" / lesson.replace(".ipynb", ".html"), 1280, 720) as visit:
        page, found = visit.page, []
        for module, data in stored_widgets(ROOT / "notebooks" / lesson).items():
            if module in WALKS:
                WALKS[module](Pointer(go_to(page, module)), data)
                found += page.evaluate(SLIDE_FAULTS)
        for slide in page.locator('section:has([data-module$="quiz.js"])').all():
            slide.evaluate("(slide) => Reveal.slide(Reveal.getIndices(slide).h)")
            expect(slide.locator(".gt")).to_be_visible()
            for option in slide.get_by_role("button").all():
                option.click()
            found += page.evaluate(SLIDE_FAULTS)
            here = page.evaluate("Reveal.getIndices().h")
            page.keyboard.press("ArrowRight")
            assert page.evaluate("Reveal.getIndices().h") == here + 1
        assert not found + visit.faults


def test_speaker_uses_an_explorable_moves_on_and_opens_the_notes(browser, site, tmp_path):
    module = "lessons/l01/plane.js"
    with Visit(browser, alone(site, LESSONS[1], tmp_path), 1920, 1080) as visit:
        page = visit.page
        WALKS[module](Pointer(go_to(page, module)), None)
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
