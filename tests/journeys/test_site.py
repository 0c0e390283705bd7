import re
import shutil

import pytest
from playwright.sync_api import expect

from tests.journeys.machines import LESSONS, ROOT, run
from tools import build_site
from tools.browser import chromium


@pytest.mark.parametrize("lesson", LESSONS)
def test_lesson_has_its_pictures_formulas_and_folded_solutions(site, lesson):
    source = (ROOT / "notebooks" / "src" / lesson).with_suffix(".py").read_text("utf-8")
    page = (site / "notebooks" / lesson).with_suffix(".html").read_text("utf-8")
    pictures = re.findall(r'<img alt="[^"]{40}', page)
    assert len(pictures) >= len(re.findall(r"^figure\(", source, re.M)) > 0
    assert page.count("<div data-module=") == len(re.findall(r"^(widget|quiz)\(", source, re.M))
    assert page.count("<summary>Solution<") == len(re.findall(r"^check\(", source, re.M))
    assert page.count('display="block"') == source.count("$$") // 2
    assert not re.search(r"<m[a-z]+[^>]*>\\[a-zA-Z]", page), "a LaTeX command was not converted"


def test_search_works_and_every_page_fits_a_phone_and_loads_nothing_from_elsewhere(site):
    with chromium() as browser:
        page, outside = browser.new_page(viewport={"width": 390, "height": 800}), []
        page.route(
            re.compile("^http"), lambda route: (outside.append(route.request.url), route.abort())
        )
        for path in site.rglob("*.html"):
            page.goto(path.as_uri())
            assert page.evaluate("document.documentElement.scrollWidth") <= 390, path
        page.goto(f"{(site / 'search.html').as_uri()}?q=dominating")
        expect(page.locator("ul.search")).to_contain_text("Distances through anchors")
    assert [url for url in outside if "colab-badge" not in url] == []


def test_broken_link_fails_the_build_and_keeps_the_old_site(site, monkeypatch, capfd):
    def stage(folder):
        shutil.copytree(ROOT / "tools" / "site", folder)
        (folder / "index.md").write_text("# Title\n\n[a link](nowhere.md)\n")

    monkeypatch.setattr(build_site, "stage", stage)
    assert build_site.main([str(site)]) != 0 and (site / "api.html").exists()
    assert "nowhere.md" in capfd.readouterr().err


def test_folder_that_is_no_site_is_left_alone(tmp_path):
    (tmp_path / "notes.txt").touch()
    with pytest.raises(SystemExit):
        build_site.main([str(tmp_path)])
    assert (tmp_path / "notes.txt").exists()


@pytest.mark.skipif(not shutil.which("actionlint"), reason="comes with the conda environment")
def test_workflows_pass_actionlint():
    workflows = list((ROOT / ".github" / "workflows").glob("*.yml"))
    assert workflows and run("actionlint", *workflows) == ""
