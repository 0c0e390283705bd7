"""A run remembers what it was told, and a mark belongs to the work that it was given to."""

import io
import json
import sys
import threading

import pytest

from gtutor.cli import main
from gtutor.core.files import locked
from tests.classroom.classes import (
    answering,
    by_student,
    feedback,
    give_marks,
    graded,
    hand_in,
    read_csv,
    solved,
    totals,
    with_cell,
    zipped,
)

ROSTER = 'Student,ID,Section\n"Abara, Nkem",40101,GT\n"Nowak, Łucja",40102,GT\n'
NKEM, LUCJA = "abarankem_40101_880001_work.ipynb", "nowakłucja_LATE_40102_880002_work.ipynb"


@pytest.fixture
def first(tmp_path, mine):
    """The first download, graded, with 2 points for Nkem's essay."""
    (roster := tmp_path / "r.csv").write_text(ROSTER, "utf-8")
    download = zipped(tmp_path / "first.zip", {NKEM: answering(solved(mine), "Sums.")})
    graded(mine, download, "--roster", roster)
    give_marks(tmp_path, {"40101": {"why": "2"}})
    roster.unlink()
    return download


def exported(mine, download):
    rows = by_student(graded(mine, download, "--export", up := download.with_name("up.csv")))
    return rows, {row["ID"]: row["mine"] for row in read_csv(up)}


def test_the_roster_is_remembered_also_by_a_fresh_start(tmp_path, mine, first):
    for options in ([], ["--fresh"]):
        assert totals(graded(mine, first, *options)) == {"40101": "6", "40102": "0"}
        assert "6 of 7" in feedback(tmp_path, "40101") and feedback(tmp_path, "40102")


def test_limits_are_remembered(tmp_path, mine, capsys):
    folder = hand_in(tmp_path / "in", {"a.ipynb": with_cell(solved(mine), "while True: pass")})
    assert graded(mine, folder, "--timeout", 2)[0]["status"] == "timeout"
    capsys.readouterr()
    graded(mine, folder, "--json")
    assert json.loads(capsys.readouterr().out)["graded"] == 0


def test_marks_follow_the_work_when_a_roster_is_added(tmp_path, mine, capsys):
    download = zipped(tmp_path / "in.zip", {NKEM: answering(solved(mine), "Sums.")})
    graded(mine, download)
    give_marks(tmp_path, {"abarankem": {"why": "2", "comment": "Good."}})
    (roster := tmp_path / "r.csv").write_text(ROSTER, "utf-8")
    for _ in range(2):
        row = by_student(graded(mine, download, "--roster", roster))["40101"]
        assert (row["total"], row["flags"]) == ("6", "") and "Good." in feedback(tmp_path, "40101")
    assert "nobody is called" not in capsys.readouterr().err


def test_a_second_run_waits_for_the_first_and_loses_no_download(tmp_path, mine, first, capsys):
    late = zipped(tmp_path / "late.zip", {LUCJA: solved(mine)})
    second = threading.Thread(target=graded, args=[mine, late])
    table = tmp_path / "out" / "grades.csv"
    with locked(table.with_name("grades-term")):
        second.start()
        said = ""
        while "Waiting for another run" not in said:
            assert second.is_alive()
            second.join(0.05)
            said += capsys.readouterr().err
        assert "late.zip" not in (table.with_name("grades-term") / "downloads.json").read_text()
    second.join()
    assert totals(read_csv(table)) == {"40101": "6", "40102": "4"}


@pytest.mark.parametrize("graded_between", [True, False])
def test_work_that_follows_a_0_for_missing_waits_for_a_mark(tmp_path, mine, first, graded_between):
    give_marks(tmp_path, {"40102": {"why": "0", "double": "0"}})
    if graded_between:
        assert exported(mine, first)[1] == {"40101": "6", "40102": "0"}
    late = zipped(tmp_path / "late.zip", {LUCJA: answering(solved(mine), "Multiples.")})
    for _ in range(2):
        rows, grades = exported(mine, late)
        assert (rows["40102"]["why"], rows["40102"]["double"], grades) == ("", "3", {"40101": "6"})
    give_marks(tmp_path, {"40102": {"why": "3", "double": ""}})
    assert exported(mine, late)[1] == {"40101": "6", "40102": "7"}


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("abarankem_40101_880009_work-1.ipynb", b'{"cells": [{"cell_ty'),
        ("abarankem_40101_880009_work.pdf", b"%PDF-1.7"),
        ("abarankem_LATE_40101_880009_work.ipynb", b""),
        ("40101.pdf", b"%PDF-1.7"),
    ],
)
def test_a_later_file_that_cannot_be_graded_is_named_to_both(tmp_path, mine, first, name, content):
    row = by_student(graded(mine, zipped(tmp_path / "again.zip", {name: content})))["40101"]
    assert row["file"] == NKEM and f"their latest file cannot be graded: {name}" in row["flags"]
    page = feedback(tmp_path, "40101")
    assert "Your latest file cannot be graded" in page and name in page
    assert name in (tmp_path / "out" / "grades-report.html").read_text("utf-8")
    mended = {"abarankem_LATE_40101_880010_work.ipynb": solved(mine)}
    assert "latest file" not in graded(mine, zipped(tmp_path / "last.zip", mended))[0]["flags"]


def test_a_pdf_that_came_with_the_notebook_is_no_later_file(tmp_path, mine):
    files = {NKEM: solved(mine), "abarankem_40101_880002_essay.pdf": b"%PDF"}
    assert graded(mine, zipped(tmp_path / "in.zip", files))[0]["flags"] == ""
    assert "Also handed in: essay.pdf" in feedback(tmp_path, "abarankem")


def test_output_that_windows_has_redirected_takes_any_name(tmp_path, mine, monkeypatch):
    (roster := tmp_path / "r.csv").write_text("id\nada\nŁucja", "utf-8")
    folder = hand_in(tmp_path / "in", {"ada.ipynb": with_cell(solved(mine), "1 / 0")})
    monkeypatch.setattr(sys, "stdout", stream := io.TextIOWrapper(io.BytesIO(), "cp1252"))
    assert main(["grade", mine, str(folder), f"--roster={roster}", f"--out={tmp_path}/g.csv"]) == 0
    stream.flush()
    assert b"1 with errors, 1 missing" in stream.buffer.getvalue()
    assert b"Missing: \\u0141ucja" in stream.buffer.getvalue()
