"""A term on each platform, in the order of docs/teaching.md."""

import shutil
from pathlib import Path
from typing import NamedTuple

import nbformat
import pytest

from gtutor.cli import main
from tests.classroom.classes import (
    CASES,
    answering,
    by_student,
    give_marks,
    graded,
    read_csv,
    replacing,
    solved,
    totals,
    zipped,
)
from tests.classroom.importers import IMPORTERS


class Course(NamedTuple):
    roster: str  # with {0} to {3} where each student's grade goes
    ids: list[str]  # of Nkem, Jörg, Mira and Ilya
    files: list[str]  # Nkem's and Jörg's in time, Mira's late, and Jörg's second


COURSES = {
    "Canvas": Course(
        "Student,ID,SIS User ID,SIS Login ID,Section,Quiz (90200),mine (90211),Current Score\n"
        ",,,,,,Manual Posting,\n"
        "    Points Possible,,,,,5.00,7.00,(read only)\n"
        '"Abara, Nkem",40101,00710001,nabara,GT,4.50,{0},90.00\n'
        '"Brandt, Jörg",40102,00710002,jbrandt,GT,EX,{1},\n'
        '"Castell, Mira",40103,00710003,mcastell,GT,0.00,{2},0.00\n'
        '"Dovic, Ilya",40104,00710004,idovic,GT,,{3},\n'
        '"Student, Test",40999,,8f3a9c1d,GT,,,\n',
        ["40101", "40102", "40103", "40104"],
        [
            "abarankem_40101_880001_work.ipynb",
            "brandtjörg_40102_880002_work.ipynb",
            "castellmira_LATE_40103_880003_work.ipynb",
            "brandtjörg_LATE_40102_880004_work-1.ipynb",
        ],
    ),
    "Moodle": Course(
        "\ufeffIdentifier,Full name,Email address,Status,Grade,Maximum Grade,Feedback comments\n"
        "Participant 7001,Nkem Abara,nabara@example.edu,Submitted for grading,{0},7.00,\n"
        'Participant 7002,Jörg Brandt,jbrandt@example.edu,Submitted for grading,{1},7.00,"Hi, J"\n'
        "Participant 7003,Mira Castell,mcastell@example.edu,No submission,{2},7.00,\n"
        "Participant 7004,Ilya Dovic,idovic@example.edu,No submission,{3},7.00,\n",
        [f"{login}@example.edu" for login in ("nabara", "jbrandt", "mcastell", "idovic")],
        [
            "Nkem Abara_7001_assignsubmission_file/work.ipynb",
            "Jörg Brandt_7002_assignsubmission_file/work.ipynb",
            "Mira Castell_7003_assignsubmission_file/work.ipynb",
            "Jörg Brandt_7002_assignsubmission_file/work.ipynb",
        ],
    ),
    "Blackboard": Course(
        '\ufeff"Last Name","First Name","Username","Student ID","Availability",'
        '"mine [Total Pts: 7 Score] |512345"\r\n'
        '"Abara","Nkem","nabara","00710001","Yes","{0}"\r\n'
        '"Brandt","Jörg","j_brandt","00710002","Yes","{1}"\r\n'
        '"Castell","Mira","mcastell","00710003","Yes","{2}"\r\n'
        '"Dovic","Ilya","idovic","00710004","Yes","{3}"\r\n',
        ["nabara", "j_brandt", "mcastell", "idovic"],
        [
            "Week_1_nabara_attempt_2027-03-01-20-00-00_work.ipynb",
            "Week_1_j_brandt_attempt_2027-03-01-23-59-30_work.ipynb",
            "Week_1_mcastell_attempt_2027-03-02-00-00-10_work.ipynb",
            "Week_1_j_brandt_attempt_2027-03-04-09-00-00_work.ipynb",
        ],
    ),
    "Brightspace": Course(
        "OrgDefinedId,Username,Last Name,First Name,mine Points Grade <Numeric MaxPoints:7>,"
        "End-of-Line Indicator\r\n"
        "#00710001,#nabara,Abara,Nkem,{0},#\r\n"
        "#00710002,#jbrandt,Brandt,Jörg,{1},#\r\n"
        "#00710003,#mcastell,Castell,Mira,{2},#\r\n"
        "#00710004,#idovic,Dovic,Ilya,{3},#\r\n",
        ["00710001", "00710002", "00710003", "00710004"],
        [
            "51001-3300 - Nkem Abara - Mar 1, 2027 800 PM/work.ipynb",
            "51002-3300 - Jörg Brandt - Mar 1, 2027 1159 PM/work.ipynb",
            "51003-3300 - Mira Castell - Mar 2, 2027 1201 AM/work.ipynb",
            "51002-3300 - Jörg Brandt - Mar 4, 2027 900 AM/work.ipynb",
        ],
    ),
}


@pytest.mark.parametrize("platform", COURSES)
def test_a_term(platform, tmp_path, mine, capsys):
    course = COURSES[platform]
    nkem, jorg, mira, ilya = course.ids
    roster, upload = tmp_path / "roster.csv", tmp_path / "upload.csv"
    roster.write_bytes(course.roster.format("", "", "", "").encode())
    assert main(["assign", mine, "--roster", str(roster), "--out", str(tmp_path / "handouts")]) == 0
    assert sorted(path.stem for path in (tmp_path / "handouts").iterdir()) == sorted(course.ids)

    def work(student, double, essay):
        notebook = nbformat.read(tmp_path / "handouts" / f"{student}.ipynb", 4)
        replacing(notebook, "raise NotImplementedError", f"return {double}")
        return answering(replacing(notebook, "summed = None", "summed = numbers.sum()"), essay)

    def grade(download):
        options = ["--roster", roster, "--export", upload, "--due", "2027-03-01"]
        return by_student(graded(mine, download, *options))

    def exports(*grades):
        given = {id_: grade for id_, grade in zip(course.ids, grades, strict=True) if grade != ""}
        keys = dict(zip(course.ids, range(7001, 7005), strict=True)) if platform == "Moodle" else {}
        wanted = {(str(keys.get(id_, id_)), "mine"): grade for id_, grade in given.items()}
        return IMPORTERS[platform](upload.read_bytes()) == wanted

    in_time = {
        course.files[0]: work(nkem, "2 * x", "Sums and multiples."),
        course.files[1]: work(jorg, "2 * x.abs()", "Sums."),
    }
    rows = grade(first := zipped(tmp_path / "first.zip", in_time))
    assert totals(rows.values()) == {nkem: "4", jorg: "3", mira: "0", ilya: "0"}
    assert not any(row["flags"] for row in rows.values())
    assert exports("", "", "", "") and "not marked yet" in capsys.readouterr().err

    give_marks(tmp_path, {nkem: {"why": "3"}, jorg: {"why": "1.5", "comment": "And multiples?"}})
    grade(first)
    assert exports(7, 4.5, "", "")

    first.unlink()
    rows = grade(zipped(tmp_path / "late.zip", {course.files[2]: work(mira, "x + x", "It is.")}))
    assert totals(rows.values()) == {nkem: "7", jorg: "4.5", mira: "4", ilya: "0"}
    assert [student for student, row in rows.items() if "late" in row["flags"]] == [mira]
    assert exports(7, 4.5, "", "")

    give_marks(tmp_path, {mira: {"why": "0", "adjustment": "-1"}})
    everything = in_time | {course.files[3]: work(jorg, "2 * x", "Sums, and multiples too.")}
    rows = grade(again := zipped(tmp_path / "again.zip", everything))
    assert [student for student, row in rows.items() if "resubmitted" in row["flags"]] == [jorg]
    assert (rows[jorg]["double"], rows[jorg]["why"]) == ("3", "1.5")
    assert exports(7, "", 3, "") and "marks are for older work" in capsys.readouterr().err

    give_marks(tmp_path, {jorg: {"why": "3"}})
    rows = grade(again)
    assert "resubmitted" not in rows[jorg]["flags"] and rows[ilya]["status"] == "missing"
    assert exports(7, 7, 3, "")


def test_late_batch_adds_and_a_resubmission_is_flagged_until_its_marks_are_kept(tmp_path):
    def grade(download, *options):
        options = ["--roster", CASES / "late-batch" / "roster.csv", *options]
        return by_student(graded(CASES / "mine.py", CASES / download, *options, under=tmp_path))

    grade("late-batch/ontime.zip")
    rows = grade("late-batch/late.zip")
    assert [(row["total"], row["flags"]) for row in rows.values()] == [("4", ""), ("4", "late")]
    give_marks(tmp_path, {"40101": {"why": "2"}})
    for _ in range(2):
        assert "resubmitted since you marked why" in grade("resubmission")["40101"]["flags"]
    give_marks(tmp_path, {"40101": {"checked version": "2"}})
    row = grade("resubmission")["40101"]
    assert row["total"] == "6" and "resubmitted" not in row["flags"]


def test_marks_alone_are_not_exported_when_their_work_is_gone(tmp_path, capsys):
    def exported(download, *options):
        options = ["--roster", CASES / "late-batch" / "roster.csv", "--export", upload, *options]
        graded(CASES / "mine.py", CASES / "late-batch" / download, *options, under=tmp_path)
        return {row["id"]: row["mine"] for row in read_csv(upload)}

    upload = tmp_path / "upload.csv"
    exported("ontime.zip")
    give_marks(tmp_path, {"40101": {"why": "2"}, "40102": {"why": "0"}})
    assert exported("ontime.zip") == {"40101": "6", "40102": "0"}
    assert exported("late.zip", "--fresh") == {}
    assert "Not exported, as the work that you marked is gone: 40101" in capsys.readouterr().err
    assert exported("ontime.zip") == {"40101": "6"}


def test_work_of_one_who_has_left_does_not_pass_for_their_namesakes(tmp_path, mine):
    work = {"51003-3300 - Li Wen - Mar 1, 2027 800 PM/work.ipynb": solved(mine)}
    download, roster = zipped(tmp_path / "in.zip", work), tmp_path / "r.csv"
    roster.write_text("OrgDefinedId,Last Name,First Name\n#2,Wen,Li\n#3,Wen,Li")
    assert totals(graded(mine, download, "--roster", roster)) == {"Li Wen": "4", "2": "0", "3": "0"}
    roster.write_text("OrgDefinedId,Last Name,First Name\n#2,Wen,Li")
    assert "on an earlier roster" in graded(mine, download, "--roster", roster)[0]["flags"]


def test_a_change_to_the_students_data_file_is_flagged(tmp_path):
    for name in ("datafile.py", "edges.csv", "datafile-right-answer.ipynb"):
        shutil.copy(CASES / "masters" / name, tmp_path)
    master = str(tmp_path / "datafile.py")
    (row,) = graded(master, tmp_path / "datafile-right-answer.ipynb")  # a handout of version 1
    assert (row["total"], row["flags"]) == ("2", "")
    download = zipped(
        tmp_path / "in.zip", {"a.ipynb": replacing(solved(master), "len(edges)", "4")}
    )
    assert graded(master, download, "--fresh")[0]["flags"] == ""
    (tmp_path / "edges.csv").write_text("0,1\n1,0\n")
    (row,) = graded(master, download)
    assert (row["total"], row["flags"]) == ("0", "another version of the handout")


def test_a_late_batch_adds_to_grades_that_the_first_release_gave(tmp_path, monkeypatch):
    stored = Path(__file__).parents[1] / "fixtures" / "9532231" / "class"
    monkeypatch.chdir(folder := shutil.copytree(stored, tmp_path / "class"))
    late = zipped(tmp_path / "late.zip", {"newcomer.ipynb": solved(str(folder / "mine.py"))})
    before = {
        row["student"]: row["total"] for row in read_csv(stored / "grades.csv") if row["file"]
    }
    for _ in range(2):
        assert main(["grade", "mine.py", str(late), "--out=grades.csv"]) == 0
        assert totals(read_csv(folder / "grades.csv")) == before | {"newcomer": "4"}
