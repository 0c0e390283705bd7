"""Every widget: by pointer on the site, and by keyboard among JupyterLab's own shortcuts."""

import json
import os
import re
import sys

import nbformat
import pytest
from nbformat.v4 import new_code_cell, new_notebook
from playwright.sync_api import expect

from gtutor.classroom.authoring.notebooks import KERNEL
from gtutor.exercises import progress
from gtutor.exercises.lookup import find_quiz
from tests.journeys.hands import Keyboard, Pointer
from tests.journeys.lab import (
    command,
    open_notebook,
    reopen,
    restart_kernel,
    run_all,
    run_cell,
    run_in_turn,
    running_lab,
    wait_until,
)
from tests.journeys.walks import WALKS
from tools.browser import every_widget

DATA = every_widget()
QUIZ = "widgets/js/quiz.js"
both_ways = pytest.mark.parametrize("way", [Pointer, Keyboard])

# The lessons would take minutes to run, so their widgets are shown from the stored data.
GALLERY = """
import json, time
from pathlib import Path
from gtutor import Graph
from gtutor.exercises import quiz, tally
from gtutor.widgets import LiveCurve, TableUpload, widget
from gtutor.widgets.explorable import View
DATA = json.loads(Path("data.json").read_text())
"""
QUIZZES = ["01.one_neighbour", "01.symmetry", "01.cost"]
ASKING = {
    "smiles": """
def explain(graph):
    time.sleep(1)
    return f"{1 / (graph.num_nodes - 4):.2f}", {"degree": graph.adjacency().sum(1)}
widget("08.smiles", "CC", explain)
""",
    "quiz": 'quiz("00.batch")',
    "upload": "upload = TableUpload()",
    "curve": """
from gtutor.datasets import from_graphs
from gtutor.models import build_model
from gtutor.training import Recipe, train
data = from_graphs([Graph(range(n), range(1, n + 1), n + 1) for n in range(1, 41)], [0, 1] * 20)
recipe = Recipe(epochs=12, validate_every=5)
train(build_model("gcn", data), data, recipe, callback=LiveCurve("gcn"));
""",
    "scratch": "pass",
}


@pytest.fixture(scope="module")
def errors():
    return []


@pytest.fixture(autouse=True)
def _no_error_in_a_widget(errors):
    yield
    ours = [error for error in errors if "blob:" in (error.stack or "")]
    errors.clear()
    assert ours == []


@pytest.fixture(scope="module")
def on_site(browser, site, errors):
    page = browser.new_context(viewport={"width": 1400, "height": 1000}, offline=True).new_page()
    page.on("pageerror", lambda error: errors.append(error))
    page.set_default_timeout(20_000)

    def find(module):
        lesson = "00" if module == QUIZ else module.split("/")[1][1:]
        address = next((site / "notebooks").glob(f"{lesson}_*.html")).as_uri()
        if page.url != address:
            page.goto(address)
        page.bring_to_front()  # in Firefox, keys press no button in a window without the focus
        return page.locator(f'[data-module="{module}"] .gt').first

    return find


@pytest.fixture(scope="module")
def course(tmp_path_factory):
    return tmp_path_factory.mktemp("lab") / "course"


@pytest.fixture(scope="module")
def lab_page(browser, course, errors):
    course.mkdir()
    (course / "data.json").write_text(json.dumps(DATA))
    shown = [f'quiz("{key}")' for key in QUIZZES]
    shown += [f'View("{m}", DATA["{m}"]).show({{"text/plain": ""}})' for m in WALKS]
    cells = [new_code_cell(code.strip()) for code in [GALLERY, *shown, *ASKING.values()]]
    nbformat.write(new_notebook(cells=cells, metadata={"kernelspec": KERNEL}), course / "all.ipynb")
    with running_lab(sys.executable, course.parent, "course", dict(os.environ)) as (address, _):
        page = browser.new_page(viewport={"width": 1400, "height": 1200})
        page.on("pageerror", lambda error: errors.append(error))
        page.set_default_timeout(20_000)
        open_notebook(page, address, "all.ipynb")
        run_all(page)
        yield page


def cell_of(page, name):
    page.bring_to_front()
    return page.locator(".jp-CodeCell").nth(1 + [*QUIZZES, *WALKS, *ASKING].index(name))


@pytest.fixture(scope="module")
def in_lab(lab_page):
    return lambda name: cell_of(lab_page, name).locator(".gt")


def test_every_widget_has_a_walk():
    assert set(WALKS) == set(DATA) - {QUIZ}


@pytest.mark.parametrize("module", WALKS)
@pytest.mark.parametrize(("host", "way"), [("on_site", Pointer), ("in_lab", Keyboard)])
def test_reader_sees_the_right_numbers_and_can_reset(host, module, way, request, only_some_lessons):
    if host == "in_lab":
        only_some_lessons(module.removeprefix("lessons/l"))
    you = way(request.getfixturevalue(host)(module))
    you.press("Reset")
    start = you.text()
    WALKS[module](you, DATA[module])
    assert you.text() != start
    you.press("Reset")
    assert you.text() == start


@both_ways
def test_quiz_on_the_site_explains_each_answer(on_site, way):
    root = on_site(QUIZ)
    root.page.evaluate("localStorage.clear()")
    root.page.reload()
    for option in root.locator(".gt-option").all():
        expect(option.get_by_role("status")).to_be_hidden()
        way(root).activate(option.get_by_role("button"))
        expect(option.get_by_role("status")).to_contain_text(re.compile(r"(Not .|. is right)\. \w"))
    assert root.locator("[data-right=true]").count() == 1


def test_typed_molecule_on_the_site_says_that_it_needs_python(on_site):
    you = Pointer(on_site("lessons/l08/smiles.js"))
    you.press("Explain it")
    assert "That needs Python" in you.text()


def test_front_page_has_the_live_transformer(browser, site):
    page = browser.new_page()
    page.goto((site / "index.html").as_uri())
    WALKS["lessons/l03/live.js"](Pointer(page.locator(".gt")), None)


def test_keys_in_a_widget_are_not_taken_for_jupyterlabs_shortcuts(lab_page, in_lab):
    cells = lab_page.locator(".jp-Cell").count()
    Keyboard(in_lab("lessons/l00/draw.js")).point_at(1)
    lab_page.keyboard.type("xdda")  # cut, delete and insert a cell
    assert lab_page.locator(".jp-Cell").count() == cells


@both_ways
def test_page_waits_for_python_and_shows_its_answer_refusal_or_error(in_lab, way):
    you = way(in_lab("smiles"))
    you.type("SMILES", "CC(C)(C)O")
    you.press("Explain it")
    expect(you.root).to_contain_text("Waiting for Python")
    expect(you.root).to_contain_text("1.00 for CC(C)(C)O")
    assert you.values() == [1, 4, 1, 1, 1] and "Waiting" not in you.text()
    for text, said in [("<b>C(C", "cannot read the SMILES '<b>C(C'"), ("CCCC", "ZeroDivision")]:
        you.type("SMILES", text)
        you.press("Explain it")
        expect(you.root).to_contain_text(said)
    you.press("Reset")


def test_quiz_in_jupyterlab_counts(in_lab, lab_page, course):
    for option in in_lab("quiz").get_by_role("button").all():
        option.press("Enter")
    run_cell(cell_of(lab_page, "scratch"), 'tally("00")')
    expect(cell_of(lab_page, "scratch")).to_contain_text("Lesson 00: 1 of 6 done")
    assert "not been counted" not in in_lab("quiz").inner_text()


def test_quiz_whose_kernel_no_longer_knows_it_says_that_it_was_not_counted(in_lab, lab_page):
    root = in_lab("quiz")
    forget = (
        "import comm; kept = dict(m := comm.get_comm_manager().comms); m.clear(); print('gone')"
    )
    run_cell(cell_of(lab_page, "scratch"), forget)  # so an answer is sent, and gets no reply
    expect(cell_of(lab_page, "scratch").locator(".jp-RenderedText")).to_contain_text("gone")
    root.get_by_role("button").first.press("Enter")
    expect(root).to_contain_text("has not been counted")
    run_cell(cell_of(lab_page, "scratch"), "m.update(kept); print('back')")
    expect(cell_of(lab_page, "scratch").locator(".jp-RenderedText")).to_contain_text("back")


def test_training_curve_has_each_validation(in_lab):
    expect(in_lab("curve")).to_contain_text("epoch 12 of 12, done in")
    assert in_lab("curve").locator("svg").last.locator("circle").count() == 4


def test_large_upload_arrives_whole_and_outlives_its_cell(in_lab, lab_page, course):
    content = os.urandom(11_000_000)
    file = {"name": "my table.csv", "mimeType": "text/csv", "buffer": content}
    in_lab("upload").locator("input").set_input_files(file)
    expect(in_lab("upload")).to_contain_text("uploads/my table.csv is in use", timeout=120_000)
    assert (course / "uploads" / "my table.csv").read_bytes() == content
    run_cell(cell_of(lab_page, "scratch"), "print(TableUpload().path)")
    printed = cell_of(lab_page, "scratch").locator(".jp-RenderedText")
    expect(printed).to_contain_text("my table.csv")
    Pointer(in_lab("upload")).press("Stop using it")
    expect(in_lab("upload")).to_contain_text("No table has been uploaded")


def test_widgets_follow_a_change_of_theme(lab_page, in_lab):
    root = in_lab("lessons/l00/draw.js")
    root.scroll_into_view_if_needed()
    expect(root).to_have_class("gt")
    lab_page.get_by_role("menuitem", name="Settings", exact=True).click()
    for name in ("Theme", "JupyterLab Dark"):
        lab_page.locator(".lm-Menu").get_by_text(name, exact=True).click()
    expect(root).to_have_class("gt gt-dark", timeout=20_000)


def test_quiz_says_when_it_is_not_counted_and_its_advice_works(lab_page, course):
    """It stays last in this file, since it ends the kernel that the other tests share."""
    page, cells = lab_page, lab_page.locator(".jp-CodeCell")
    imports, first, second, third = (cells.nth(i) for i in range(4))

    def answer(key):
        cell_of(page, key).locator(".gt-option button").nth(find_quiz(key).right).click()
        expect(cell_of(page, key)).to_contain_text("is right")

    def passed():
        states = progress.read(course).states
        return [key for key in QUIZZES if states.get(key) == "passed"]

    answer(QUIZZES[0])
    wait_until(lambda: passed() == QUIZZES[:1])

    restart_kernel(page)
    answer(QUIZZES[1])
    expect(second).to_contain_text(re.compile("not been counted.*this cell and those above it"))
    assert passed() == QUIZZES[:1] and "not been counted" not in first.inner_text()
    run_in_turn(imports, first, second)
    answer(QUIZZES[1])
    wait_until(lambda: passed() == QUIZZES[:2])
    expect(second).not_to_contain_text("not been counted")

    command(page, "Kernel", "kernelmenu:shutdown")
    expect(page.get_by_text("No Kernel").first).to_be_visible(timeout=20_000)
    answer(QUIZZES[0])
    expect(first).to_contain_text("not been counted")

    reopen(page)
    third.locator("summary").nth(find_quiz(QUIZZES[2]).right).click()
    expect(third.get_by_text("Right. ")).to_be_visible()
    expect(third.get_by_text(re.compile("not counted.*this cell and those above"))).to_be_visible()
    assert passed() == QUIZZES[:2]
    run_in_turn(imports, first, second, third)
    answer(QUIZZES[2])
    wait_until(lambda: passed() == QUIZZES)
