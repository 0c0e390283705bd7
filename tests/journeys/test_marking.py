"""Marking written answers in the report, in a browser."""

import pytest

from tests.classroom.classes import (
    CASES,
    answering,
    by_student,
    feedback,
    give_marks,
    graded,
    hand_in,
    refused,
    solved,
)

MINE = str(CASES / "mine.py")
PIXEL = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8BQDwAEhQGAhKmMIQAAAABJRU5ErkJggg=="  # noqa: E501
MARKUP = "<b id=bold>x</b> </textarea><script>document.title='ran'</script>"


@pytest.fixture
def folder(tmp_path):
    ada = answering(
        solved(MINE), r"As $\frac{2(x+y)}{2} = x + y \arg\max_j$: ![](attachment:proof.png)"
    )
    next(c for c in ada.cells if "proof" in c.source).attachments = {
        "proof.png": {"image/png": PIXEL}
    }
    bo = answering(solved(MINE), rf"{MARKUP} $\text{{<i id=inner>}}$ ![](http://127.0.0.1:9/x.png)")
    graded(MINE, hand_in(tmp_path / "in", {"ada.ipynb": ada, "bo.ipynb": bo}))
    return tmp_path / "in"


@pytest.fixture
def page(browser, folder):
    with browser.new_context() as context:
        page = context.new_page()
        page.goto((folder.parent / "out" / "grades-report.html").as_uri())
        yield page


def save(page, path):
    with page.expect_download() as download:
        page.get_by_role("button", name="Save the marks").click()
    assert download.value.suggested_filename == "grades-marks.json"
    download.value.save_as(path)


def test_formulas_and_pictures_are_drawn_and_a_students_markup_stays_text(page):
    ada, bo = page.locator("article").all()
    assert ada.locator("mfrac").count() == 1 and "\\" not in ada.inner_text()
    assert ada.locator("img").evaluate("image => image.naturalWidth") == 1
    assert MARKUP in bo.inner_text() and page.title() == "mine: the class"
    assert page.locator("#bold, #inner").count() == bo.locator("img").count() == 0
    page.set_viewport_size({"width": 1100, "height": 400})
    page.get_by_label("points of bo").focus()
    rubric = page.get_by_text("2: sums").bounding_box()
    assert 0 <= rubric["y"] < 400


def test_what_is_typed_survives_a_reload_and_the_next_run_takes_it(page, folder):
    comment = f"=Хорошо, {MARKUP}\nsecond line"
    page.get_by_label("points of ada").fill("2,5")
    page.get_by_label("comment for ada").fill(comment)
    page.get_by_label("points of bo").fill("4")
    assert "from 0 to 3" in page.get_by_role("status").inner_text()
    page.get_by_label("points of bo").fill("0")
    page.reload()
    assert page.get_by_label("comment for ada").input_value() == comment
    assert "not saved yet" in page.get_by_role("status").inner_text()

    save(page, folder.parent / "out" / "grades-marks.json")
    page.get_by_label("comment for bo").fill("Typed after saving.")
    rows = by_student(graded(MINE, folder))
    assert (rows["ada"]["total"], rows["bo"]["why"]) == ("6.5", "0")
    assert comment in feedback(folder.parent, "ada")
    page.reload()
    assert page.get_by_label("comment for ada").input_value() == comment
    assert page.get_by_label("comment for bo").input_value() == "Typed after saving."

    give_marks(folder.parent, {"ada": {"why": "1"}})  # the saved file must not undo this
    assert by_student(graded(MINE, folder))["ada"]["why"] == "1"
    page.reload()
    assert page.get_by_label("points of ada").input_value() == "1"


def test_a_mark_given_in_two_places_stops_the_run(page, folder, capsys):
    page.get_by_label("points of ada").fill("3")
    save(page, elsewhere := folder.parent / "downloads" / "grades-marks (1).json")
    give_marks(folder.parent, {"ada": {"why": "1"}})
    out = folder.parent / "out" / "grades.csv"
    said = refused(capsys, "grade", MINE, folder, "--out", out, "--marks", elsewhere)
    assert "why of ada is '1'" in said and "'3'" in said


def test_marks_are_kept_for_each_resubmission_with_one_click(page, folder):
    give_marks(folder.parent, {"ada": {"why": "2"}})
    for attempt in (1, 2):
        hand_in(folder, {"ada.ipynb": answering(solved(MINE), f"Answer {attempt}.")})
        assert "resubmitted" in by_student(graded(MINE, folder))["ada"]["flags"]
        page.reload()
        assert "0 of 2 marked" in page.get_by_role("status").inner_text()
        page.get_by_label("Keep these marks").check()
        assert "1 of 2 marked" in page.get_by_role("status").inner_text()
        save(page, folder.parent / "out" / f"grades-marks ({attempt}).json")
        row = by_student(graded(MINE, folder))["ada"]
        assert (row["total"], row["flags"]) == ("6", "")


def test_a_mark_that_was_typed_for_earlier_work_is_shown_and_does_not_count(page, folder):
    page.get_by_label("points of ada").fill("1")
    page.get_by_label("points of bo").fill("2")
    hand_in(folder, {"ada.ipynb": answering(solved(MINE), "A better answer.")})
    graded(MINE, folder)
    page.reload()
    assert page.get_by_label("points of ada").input_value() == ""
    assert "“1” for their earlier work" in page.locator("article").first.inner_text()
    assert "1 of 2 marked" in page.get_by_role("status").inner_text()
    save(page, folder.parent / "out" / "grades-marks.json")
    assert [row["why"] for row in graded(MINE, folder)] == ["", "2"]
    page.get_by_label("points of ada").fill("3")
    assert "earlier work" not in page.locator("article").first.inner_text()


def test_work_that_follows_a_0_for_missing_is_marked_in_the_report(page, folder):
    (roster := folder.parent / "r.csv").write_text("id,name\nada,Ada A\nbo,Bo B\ncy,Cy C\ndi,Di D")
    hand_in(folder, {"di.ipynb": solved(MINE)})  # with no answer, and so nothing to mark
    graded(MINE, folder, "--roster", roster)
    give_marks(folder.parent, {"ada": {"why": "1"}, "bo": {"why": "1"}, "cy": {"why": "0"}})
    graded(MINE, folder)
    graded(MINE, hand_in(folder, {"cy.ipynb": answering(solved(MINE), "Late, but right.")}))
    page.reload()
    assert "why: cy Cy C" in page.locator("article").nth(2).inner_text()
    assert "4 so far, with 3 points to mark" in page.locator("table").last.inner_text()
    assert "2 of 3 marked" in page.get_by_role("status").inner_text()
    page.get_by_label("points of cy").fill("3")
    assert "3 of 3 marked" in page.get_by_role("status").inner_text()
    save(page, folder.parent / "out" / "grades-marks.json")
    row = by_student(graded(MINE, folder))["cy"]
    assert (row["total"], row["flags"]) == ("7", "")


def test_a_spreadsheet_that_stayed_open_undoes_no_mark(page, folder, capsys):
    marks = folder.parent / "out" / "grades-marks.csv"
    give_marks(folder.parent, {"ada": {"why": "1"}})
    graded(MINE, folder)
    still_open = marks.read_bytes()
    page.reload()
    page.get_by_label("points of ada").fill("3")
    page.get_by_label("points of bo").fill("2")
    save(page, marks.with_suffix(".json"))
    graded(MINE, folder)
    marks.write_bytes(still_open)
    give_marks(folder.parent, {"bo": {"adjustment": "-1"}})
    assert [row["total"] for row in graded(MINE, folder)] == ["7", "5"]
    assert "why of ada is put back" in capsys.readouterr().err
    give_marks(folder.parent, {"ada": {"why": "1"}})  # this time on purpose
    assert [row["total"] for row in graded(MINE, folder)] == ["5", "5"]
