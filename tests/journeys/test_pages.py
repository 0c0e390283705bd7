"""Every page of the site, on a phone and on a laptop, with no network."""

from itertools import product

import pytest

from tests.journeys.audit import Visit
from tests.journeys.machines import LESSONS
from tools.build_site import MANUAL
from tools.pages.api import public_modules

PAGES = ["index", "search", "api", "data/README", *(f"api/{name}" for name in public_modules())]
PAGES += [f"docs/{page}" for page in [*MANUAL, "glossary"]]
PAGES += [f"notebooks/{lesson.removesuffix('.ipynb')}" for lesson in LESSONS]
# All pages share their colours, and the slides' test has every widget on a light ground.
ONE_OF_EACH_KIND = ["index", "search", "api/gtutor.ops", "docs/models", PAGES[-len(LESSONS)]]
SIDEWAYS = """() => [document.documentElement, ...document.querySelectorAll("article *")]
  .filter((x) => x.scrollWidth > x.clientWidth + 1 && !x.closest("pre"))
  .filter((x) => !x.parentElement || /auto|scroll/.test(getComputedStyle(x).overflowX))
  .map((x) => `it scrolls sideways: ${x.outerHTML.slice(0, 200)}`)"""


def test_these_are_all_the_pages(site):
    built = {path.relative_to(site).as_posix() for path in site.rglob("*.html")}
    assert {name for name in built if not name.startswith("slides/")} == {
        f"{page}.html" for page in PAGES
    }


@pytest.mark.parametrize(
    ("name", "theme"), [*product(PAGES, ["dark"]), *product(ONE_OF_EACH_KIND, ["light"])]
)
def test_page_has_no_fault(browser, site, only_some_lessons, request, name, theme):
    is_sampled = name in ONE_OF_EACH_KIND or request.config.option.every_lesson
    if name.startswith("api/") and not is_sampled:
        pytest.skip("needs --every-lesson")
    only_some_lessons(name.removeprefix("notebooks/"))
    with Visit(browser, site / f"{name}.html", 390, theme=theme) as visit:
        found = visit.page.evaluate(SIDEWAYS) + visit.broken_links()
        if theme == "dark" and (is_sampled or name.startswith("notebooks/")):
            found += visit.serious_findings()
        visit.resize(1280)
        found += visit.page.evaluate(SIDEWAYS)
        if theme == "light":
            found += visit.serious_findings()
        assert not found + visit.faults, "\n".join(found + visit.faults)


def test_the_audit_finds_each_kind_of_fault(browser, tmp_path):
    (path := tmp_path / "bad.html").write_text(
        "<script>MathJax = {startup: {}}; nothing()</script><script src=absent.js></script>"
        '<a href="#nowhere" style="color: #eee">a link</a><p style="width: 900px">wide</p>'
        r'<span class="math">\(x\)</span>'
    )
    with Visit(browser, path, 390) as visit:
        assert visit.page.evaluate(SIDEWAYS) and visit.broken_links()
        assert "color-contrast" in str(visit.serious_findings())
        assert all(sign in str(visit.faults) for sign in ("nothing", "absent.js", "not drawn"))
