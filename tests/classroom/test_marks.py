"""The marks file after a spreadsheet has had it: it is read, or the run stops and says why."""

import shutil

import openpyxl
import pytest

from tests.classroom.classes import (
    CASES,
    by_student,
    feedback,
    give_marks,
    graded,
    hand_in,
    read_csv,
    refused,
)

MINE, ROSTER = CASES / "mine.py", CASES / "marks-from-excel-roster.csv"
IDS = ["007", "0123", "202600710001", "202600720002", "林小雨"]


@pytest.fixture
def folder(tmp_path):
    work = (CASES / "result-overwritten.ipynb").read_bytes()
    graded(
        MINE, hand_in(tmp_path / "in", {f"{id_}.ipynb": work for id_ in IDS}), "--roster", ROSTER
    )
    return tmp_path / "in"


def essays(folder, *options):
    return {
        row["student"]: row["why"] for row in graded(MINE, folder, "--roster", ROSTER, *options)
    }


def stopped(capsys, folder, *options):
    out = folder.parent / "out" / "grades.csv"
    return refused(capsys, "grade", MINE, folder, "--roster", ROSTER, "--out", out, *options)


def test_marks_that_excel_has_made_ambiguous_stop_the_run_and_stay_as_they_are(folder, capsys):
    marks = folder.parent / "out" / "grades-marks.csv"
    shutil.copy(CASES / "marks-from-excel.csv", marks)
    content = marks.read_bytes()
    assert "--encoding" in stopped(capsys, folder) and marks.read_bytes() == content

    roster = folder.parent / "r.csv"
    roster.write_text("id\n" + "\n".join(IDS), "utf-8-sig")
    options = ["--roster", roster, "--encoding", "cp1251"]
    assert "line 2: a spreadsheet has turned an id into 2,02601E+11" in stopped(
        capsys, folder, *options
    )
    marks.write_bytes(content := content.replace(b"2,02601E+11", b"202600720002"))
    assert "line 3" in stopped(capsys, folder, *options) and marks.read_bytes() == content
    marks.write_bytes(content.replace(b"???;2;;;;;1\r\n", b""))
    given = {student: why for student, why in essays(folder, *options).items() if why}
    assert given == {"202600720002": "3", "007": "2.5"}
    assert "Хорошо" in feedback(folder.parent, "007") and "Хорошо" in marks.read_text("utf-8")


@pytest.mark.parametrize(
    ("encoding", "comment"), [("cp1253", "Πολύ καλή δουλειά"), ("cp1255", "עבודה טובה")]
)
def test_the_alphabet_of_a_comment_is_not_guessed(folder, capsys, encoding, comment):
    marks = folder.parent / "out" / "grades-marks.csv"
    marks.write_bytes(content := f"student;why;comment\n007;2;{comment}\n".encode(encoding))
    assert "--encoding" in stopped(capsys, folder) and marks.read_bytes() == content
    (roster := folder.parent / "r.csv").write_text("id\n" + "\n".join(IDS), "utf-8-sig")
    assert essays(folder, "--roster", roster, "--encoding", encoding)["007"] == "2"
    assert comment in marks.read_text("utf-8")


def test_todays_marks_file_survives_rounded_ids_lost_letters_and_sorting(folder):
    marks = folder.parent / "out" / "grades-marks.csv"
    rows = read_csv(marks)
    spoilt = dict(zip(IDS, ["7", "123", "2,02601E+11", "2,02601E+11", "???"], strict=True))
    points = dict(zip(IDS, ["0.5", "1", "1.5", "2", "3"], strict=True))
    lines = [list(rows[0])]
    for row in reversed(rows):
        student = row["student"]
        typed = {"student": spoilt[student], "why": points[student].replace(".", ",")}
        lines.append(list((row | typed).values()))
    marks.write_text("".join(";".join(line) + "\r\n" for line in lines), "cp1252", newline="")
    assert essays(folder) == points


def test_marks_saved_as_a_workbook_count_and_a_conflict_stops_the_run(folder, capsys):
    marks = folder.parent / "out" / "grades-marks.csv"

    def save_workbook(why):
        book = openpyxl.Workbook()
        book.active.append(list(read_csv(marks)[0]))
        for row in read_csv(marks):
            typed = (
                {"student": 7, "why": why, "comment": "Хорошо"} if row["student"] == "007" else {}
            )
            book.active.append(list((row | typed).values()))
        book.save(marks.with_suffix(".xlsx"))

    save_workbook(2.5)
    assert essays(folder)["007"] == "2.5" and "Хорошо" in feedback(folder.parent, "007")
    give_marks(folder.parent, {"007": {"why": "1"}})
    assert essays(folder)["007"] == "1"  # the workbook has not changed since
    save_workbook(3)
    assert "why of 007 is '1'" in stopped(capsys, folder)
    assert by_student(read_csv(marks.with_name("grades.csv")))["007"]["why"] == "1"
