import re
import shutil
import subprocess
import sys

import nbformat
import pytest
from playwright.sync_api import expect

from tests.journeys.audit import Visit
from tests.journeys.hands import Pointer
from tests.journeys.machines import LESSONS, ROOT, run
from tools import build_site


@pytest.mark.parametrize("lesson", LESSONS)
def test_lesson_has_its_pictures_formulas_and_folded_solutions(site, lesson):
    source = (ROOT / "notebooks" / "src" / lesson).with_suffix(".py").read_text("utf-8")
    page = (site / "notebooks" / lesson).with_suffix(".html").read_text("utf-8")
    pictures = re.findall(r'<img alt="[^"]{40}', page)
    assert len(pictures) >= len(re.findall(r"^figure\(", source, re.M)) > 0
    assert page.count("<div data-module=") == len(re.findall(r"^(widget|quiz)\(", source, re.M))
    assert page.count("<summary>Solution<") == len(re.findall(r"^check\(", source, re.M))
    assert page.count('<div class="formula">') == source.count("$$") // 2
    assert "Show the imports" in page and f'href="../take/{lesson}" download' in page
    taken = nbformat.read(site / "take" / lesson, 4).cells
    assert [c.source for c in taken] == [
        c.source for c in nbformat.read(ROOT / "notebooks" / lesson, 4).cells
    ]
    assert not any(cell.get("outputs") for cell in taken)


def test_search_gives_the_meaning_then_the_lessons_and_the_benchmarks_last(browser, site):
    with Visit(browser, f"{(site / 'search.html').as_uri()}?q=Anchors", 390) as visit:
        meaning = visit.page.locator(".meaning")
        expect(meaning).to_contain_text("through which distances are measured")
        expect(visit.page.locator(".search-summary")).to_contain_text("Search finished")
        found = visit.page.locator("ul.search a").evaluate_all("all => all.map((a) => a.href)")
        benchmarks = next(i for i, link in enumerate(found) if "benchmarks" in link)
        assert "notebooks/05_" in found[0] and "notebooks/" not in str(found[benchmarks:])
        meaning.get_by_role("link").click()
        expect(visit.page.locator("section:target")).to_contain_text("anchor")
        assert "notebooks/05_" in visit.page.url and visit.faults == []


@pytest.mark.parametrize(
    ("asked", "first", "meaning"),
    [
        ("build_model", "#gtutor.models.build_model", None),
        ("oversquashing", None, "over-squashing"),
    ],
)
def test_search_finds_a_name_first_and_a_term_without_its_hyphen(
    browser, site, asked, first, meaning
):
    with Visit(browser, f"{(site / 'search.html').as_uri()}?q={asked}", 1280) as visit:
        if first:
            expect(visit.page.locator("ul.search a").first).to_have_attribute(
                "href", re.compile(first)
            )
        else:
            expect(visit.page.locator(".meaning")).to_contain_text(meaning)


def test_link_to_a_section_lands_on_it_after_the_widgets_have_drawn(browser, site):
    address = (site / "notebooks" / LESSONS[5]).with_suffix(".html").as_uri()
    with Visit(browser, f"{address}#what-to-remember", 1280) as visit:
        expect(visit.page.locator(".gt").last).to_be_attached()
        visit.page.wait_for_function(
            "Math.abs(document.querySelector(':target').getBoundingClientRect().top) < 100"
        )


def test_reading_copy_says_so_and_remembers_a_quizs_answer(browser, site):
    with Visit(browser, (site / "notebooks" / LESSONS[0]).with_suffix(".html"), 390) as visit:
        page = visit.page
        expect(page.locator(".reading-copy")).to_contain_text("python start.py")
        assert (
            page.get_by_text("cannot check an answer").count()
            == page.get_by_text("Solution", exact=True).count()
        )
        page.locator(".gt-option button").first.click()
        page.reload()
        expect(page.locator(".gt-option[data-right]")).to_have_count(1)


def test_front_page_on_a_phone_shows_an_edit_and_moves_nothing(browser, site):
    with Visit(browser, site / "index.html", 390) as visit:
        root = visit.page.locator(".gt")
        you = Pointer(root)

        def place():
            return (
                root.get_by_role("button", name="Undo").bounding_box()["y"]
                - root.locator("svg").first.bounding_box()["y"]
            )

        before = place()
        you.press("Cl", "attach")
        assert place() == pytest.approx(before, abs=1)
        you.press("Undo")
        you.press("O", "make")
        expect(root.locator('[data-node="0"]')).to_contain_text("O")
        shares = root.locator("[data-share]").evaluate_all(
            "all => all.map((x) => +x.dataset.share)"
        )
        assert sum(shares) == pytest.approx(you.stat("predicted logP"))


def test_sites_zip_is_a_course_that_runs_and_its_wheel_is_linked(site, tmp_path):
    shutil.unpack_archive(site / "take" / "gtutor.zip", tmp_path)
    folder = tmp_path / "gtutor"
    assert (folder / "start.py").exists() and not (folder / "instructor").exists()
    code = "from gtutor.exercises import check; print(check.__code__)\n"
    code += "check('00.all_dots', lambda a, b: a @ b.T)"
    said = subprocess.run(
        [sys.executable, "-c", code], cwd=folder, capture_output=True, text=True
    ).stdout
    assert "passed" in said and str(folder) in said
    refused = subprocess.run([sys.executable, "start.py", "test"], cwd=folder, capture_output=True)
    assert refused.returncode == 2 and b"no tests" in refused.stderr
    assert not (folder / ".venv").exists()
    (wheel,) = site.glob("take/*.whl")
    assert f'href="../take/{wheel.name}"' in (site / "docs" / "installing.html").read_text("utf-8")


def test_on_a_phone_a_term_shows_its_meaning_and_a_figure_grows(browser, site):
    with Visit(browser, site / "notebooks" / "11_the_field_today.html", 390) as visit:
        page = visit.page
        page.get_by_role("button", name="virtual node", exact=True).click()
        expect(page.locator(".meaning:popover-open")).to_contain_text(
            "an extra node", ignore_case=True
        )
        page.keyboard.press("Escape")
        picture = page.locator(".enlarge").nth(1)
        small = picture.bounding_box()["width"]
        picture.click()
        assert page.locator("dialog img").bounding_box()["height"] > 1.9 * small
        page.get_by_role("button", name="Close", exact=True).click()
        expect(page.locator("dialog")).to_be_hidden()


def test_code_is_copied_whole_and_an_example_without_its_prompts(browser, site):
    with Visit(browser, site / "api" / "gtutor.expanders.html", 1280) as visit:
        visit.page.context.grant_permissions(["clipboard-read", "clipboard-write"])
        visit.page.locator(".highlight").first.hover()
        visit.page.locator(".copybtn").first.click()
        copied = visit.page.evaluate("navigator.clipboard.readText()")
        assert copied == "from gtutor.expanders import expander\nexpander(1000, degree=4)\n"


def test_broken_link_fails_the_build_and_keeps_the_old_site(site, monkeypatch, capfd):
    def stage(folder):
        shutil.copytree(ROOT / "tools" / "site", folder)
        (folder / "extra").mkdir()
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
