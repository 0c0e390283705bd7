"""Each platform's roster and download: the work goes to the right student, or to nobody."""

import pytest

from gtutor.classroom.intake.roster import read_roster
from tests.classroom.classes import (
    CASES,
    answering,
    by_student,
    graded,
    hand_in,
    handout,
    replacing,
    solved,
    totals,
    zipped,
)

MINE = CASES / "mine.py"


@pytest.mark.parametrize(
    ("name", "platform", "ids"),
    [
        ("canvas", "Canvas", [str(number) for number in range(40101, 40116)]),
        ("canvas-manual-posting", "Canvas", ["40101", "40102"]),
        ("moodle-gradebook", "Moodle", ["00710001", "00710002"]),
        ("moodle-worksheet", "Moodle", ["nabara@example.edu", "jbrandt@example.edu"]),
        ("blackboard", "Blackboard", ["nabara"]),
        ("brightspace", "Brightspace", ["00710001"]),
    ],
)
def test_roster_is_read_as_its_platform_wrote_it(name, platform, ids):
    roster = read_roster(CASES / "rosters" / f"{name}.csv")
    assert (roster.platform.name, [student.id for student in roster.students]) == (platform, ids)


def test_canvas_download_with_a_script_a_zip_namesakes_and_the_test_student(tmp_path):
    roster = CASES / "rosters" / "canvas.csv"
    rows = graded("a2", CASES / "canvas-submissions.zip", "--roster", roster, under=tmp_path)
    partly = {"40102": "8", "40107": "0", "40112": "5", "40115": "0"}
    assert totals(rows) == {str(number): "24" for number in range(40101, 40116)} | partly
    assert {row["student"]: row["flags"] for row in rows if row["flags"]} == {
        "40102": "late",
        "40108": "someone else's variant: 40101",
    }
    assert [row["student"] for row in rows if row["status"] != "ok"] == ["40107", "40115"]


@pytest.mark.parametrize(
    ("roster", "expected", "nobodys"),
    [  # each student's total, or None if they handed in nothing
        ("namesake/roster", {"40101": "4", "40111": None}, ["wenli"]),
        ("naming/roster", {"710001": "4", "710002": "4", "710003": "0"}, []),
        ("blackboard/roster", {"nabara": "4", "jbrandt": "4", "mcastell": None}, []),
        ("brightspace/roster", {"#00710001": "4", "#00710002": "4"}, []),
        (
            "moodle/roster",  # which cannot tell its two Li Wens apart
            {f"007100{n:02}": "4" for n in (1, 3, 6, 7, 13)} | {"00710011": None, "00710012": None},
            ["Li Wen 7011", "Li Wen 7012"],
        ),
        (
            "moodle/worksheet",
            {f"Participant {n}": "4" for n in (7001, 7006, 7011)} | {"Participant 7012": "0"},
            ["Mira Castell", "Team 3-Rosa Galli", "小雨 林"],
        ),
    ],
)
def test_the_platforms_own_id_and_time_decide(tmp_path, roster, expected, nobodys):
    roster = CASES / f"{roster}.csv"
    rows = graded(MINE, roster.with_name("submissions.zip"), "--roster", roster, under=tmp_path)
    rows = by_student(rows)
    assert [who for who, row in rows.items() if "not on the roster" in row["flags"]] == nobodys
    listed = {who: row for who, row in rows.items() if who not in nobodys}
    assert {who: row["total"] if row["file"] else None for who, row in listed.items()} == expected
    if nobodys:
        assert "Credited to nobody" in (tmp_path / "out/grades-report.html").read_text("utf-8")


def test_ordinary_names_are_three_students_with_no_roster_too(tmp_path):
    rows = graded(MINE, CASES / "naming" / "submissions.zip", under=tmp_path)
    assert [row["status"] for row in rows] == ["ok"] * 3 and len(totals(rows)) == 3


def test_the_instructor_places_a_notebook_by_naming_it_after_the_student(tmp_path, mine):
    (roster := tmp_path / "r.csv").write_text("id,name\n101,Li Wen\n102,Li Wen")
    notebook = replacing(solved(mine), "return 2 * x", "from own import two; return two * x")
    work = {"mine.ipynb": notebook, "own.py": b"two = 2"}
    work = {f"Li Wen_7011_assignsubmission_file/{name}": each for name, each in work.items()}
    rows = by_student(graded(mine, zipped(tmp_path / "in.zip", work), "--roster", roster))
    assert "it has the name of 101, 102" in rows["Li Wen"]["flags"]
    hand_in(tmp_path, {"102.ipynb": notebook})
    for download in ("102.ipynb", "in.zip"):
        rows = graded(mine, tmp_path / download, "--roster", roster)
        assert totals(rows) == {"101": "0", "102": "4"} and not by_student(rows)["102"]["flags"]


def test_an_essay_that_is_anywhere_else_waits_for_a_mark(tmp_path, mine):
    files = {
        "A_1_assignsubmission_file/answers.txt": b"It is linear.",
        "B_2_assignsubmission_onlinetext/onlinetext.html": b"<p>It is linear.</p>",
        "C_3_assignsubmission_file/final.ipynb": answering(handout(mine), "It is linear."),
    }
    for folder in ("A_1", "B_2", "C_3", "D_4", "E_5"):
        files[f"{folder}_assignsubmission_file/mine.ipynb"] = solved(mine)
    replacing(files["D_4_assignsubmission_file/mine.ipynb"], "tally()", "tally()\n# It is linear.")
    rows = by_student(graded(mine, zipped(tmp_path / "in.zip", files)))
    assert {who: row["why"] for who, row in rows.items()} == dict.fromkeys("ABCD", "") | {"E": "0"}


def test_a_blank_resubmission_is_flagged_on_the_row_that_counts(tmp_path, mine):
    files = {"ada_5_1_mine.ipynb": solved(mine), "ada_5_2_mine-1.ipynb": handout(mine)}
    row = by_student(graded(mine, zipped(tmp_path / "in.zip", files)))["ada"]
    assert row["total"] == "0" and "other file earns more: ada_5_1_mine.ipynb" in row["flags"]
