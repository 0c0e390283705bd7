"""Work goes to each member of its group, and a name that holds numbers misleads nobody."""

import json

import pytest

from gtutor.classroom.intake.downloads import Download
from gtutor.classroom.intake.files_in import files_in
from gtutor.classroom.intake.gather import gather
from gtutor.classroom.intake.roster import read_roster
from tests.classroom.classes import (
    answering,
    by_student,
    feedback,
    give_marks,
    graded,
    handout,
    refused,
    replacing,
    solved,
    totals,
    zipped,
)

PEOPLE = [("3", "Tea Ito", "Team 1"), ("40101", "Nkem Abara", "{0}"), ("40102", "Jo Brandt", "{0}")]


def roster_of(platform, group):
    header, line = {
        "Canvas": ("Student,ID,Section", "{1},{0},GT"),
        "Moodle": ("Identifier,Full name,ID number", "Participant {0},{1},{0}"),
        "Blackboard": ("Username,Name,Availability", "{0},{1},Yes"),
        "Brightspace": ("OrgDefinedId,Name", "#{0},{1}"),
        "plain": ("id,name", "{0},{1}"),
    }[platform]
    if group:
        header, line = f"{header},Group", line + ",{2}"
    return "\n".join([header, *(line.format(*person).format(group) for person in PEOPLE)])


BOTH = {"40101", "40102"}


@pytest.mark.parametrize(
    ("platform", "group", "file", "variant", "credited"),
    [
        ("Canvas", "", "team_3_40101_880001_work.ipynb", "", {"40101"}),
        ("Canvas", "", "team_3_LATE_40101_880001_work.ipynb", "", {"40101"}),
        ("Canvas", "", "team_2027_40101_880001_work.ipynb", "", {"40101"}),
        ("Canvas", "", "team_3_40999_880001_work.ipynb", "", set()),
        ("Canvas", "", "the_a_team_40101_880001_work.ipynb", "", {"40101"}),
        ("Canvas", "", "lab1_40101_880001_work.ipynb", "", {"40101"}),
        ("Canvas", "", "lab_3_40101_880001_work.ipynb", "", {"40101"}),
        ("Canvas", "", "abarankem_40101_880001_40102_work.ipynb", "", {"40101"}),
        ("Canvas", "", "itotea_3_880001_2027_work.ipynb", "", {"3"}),
        ("Canvas", "", "homework_3_40101_nkem.ipynb", "", {"40101"}),  # a student's own name
        ("Canvas", "", "anon_x7Kq2_880001_work.ipynb", "40102", {"40102"}),
        ("Canvas", "", "LATE_anon_40101_880001_work.ipynb", "", set()),
        ("Canvas", "Team_3", "team_3_40101_880001_work.ipynb", "40102", BOTH),
        ("Canvas", "Lab 1", "lab1_40102_880001_work.ipynb", "", BOTH),
        ("Canvas", "Team 3", "abarankem_40101_880001_work.ipynb", "", {"40101"}),
        ("Canvas", "Team 3", "team1_40101_880001_work.ipynb", "", {"40101"}),  # not a member
        ("Canvas", "Team-1", "team1_40101_880001_work.ipynb", "", BOTH),
        ("Moodle", "", "Team 3_3_assignsubmission_file/work.ipynb", "", set()),
        ("Moodle", "", "Team 3_3_assignsubmission_file/work.ipynb", "40101", set()),
        ("Moodle", "", "T. Ito_3_assignsubmission_file/work.ipynb", "", {"3"}),
        ("Moodle", "Team 3", "Team 3_3_assignsubmission_file/work.ipynb", "", BOTH),
        ("Moodle", "Team-1", "Team 1_3_assignsubmission_file/work.ipynb", "", set()),  # two alike
        ("Blackboard", "Team 3", "a1_Team 3_attempt_2027-03-01-20-00-00_work.ipynb", "", BOTH),
        ("Brightspace", "Team 3", "7-33 - Team 3 - Mar 1, 2027 800 PM/work.ipynb", "", BOTH),
        ("plain", "Team 3", "Team 3.ipynb", "", BOTH),
        ("plain", "Team 3", "Team 3/Nkem Abara.ipynb", "", {"40101"}),
    ],
)
def test_whose_file_it_is(tmp_path, mine, platform, group, file, variant, credited):
    (tmp_path / "r.csv").write_text(roster_of(platform, group))
    roster = read_roster(tmp_path / "r.csv")
    assert platform in (roster.platform.name, "plain")
    files = files_in(zipped(tmp_path / "in.zip", {file: handout(mine, variant)}))
    found, left_out = gather([Download("", False, files)], "mine", roster)
    assert found and not left_out
    assert {s.student for s in found if s.listed} == credited


def test_with_no_roster_groups_and_anonymous_students_stay_apart(tmp_path, mine):
    names = ["team_3_40101_880001", "team_4_40102_880002", "lab1_40103_880003"]
    names += ["anon_x7Kq2_880004", "LATE_anon_x7Kq2_880006", "anon_9bbZ1_880005"]
    files = files_in(zipped(tmp_path / "in.zip", {f"{n}_work.ipynb": handout(mine) for n in names}))
    found, _ = gather([Download("", False, files)], "mine", None)
    assert {s.student: s.upload.serial for s in found if not s.superseded} == {
        **{"team_3": 880001, "team_4": 880002, "lab1": 880003},
        **{"anon_x7Kq2": 880006, "anon_9bbZ1": 880005},
    }


def test_a_groups_work_is_run_once_and_marked_once(tmp_path, mine, capsys):
    def work(essay):
        notebook = replacing(
            solved(mine, "40102"), "return 2 * x", "import own; return own.two * x"
        )
        files = {"work.ipynb": answering(notebook, essay), "own.py": b"two = 2"}
        files = {f"Team 3_3_assignsubmission_file/{name}": each for name, each in files.items()}
        return zipped(tmp_path / f"{essay}.zip", files)

    (roster := tmp_path / "r.csv").write_text(roster_of("Moodle", ""))
    assert totals(graded(mine, work("Sums"), "--roster", roster))["3"] == "0"
    report = tmp_path / "out" / "grades-report.html"
    assert "give the roster a column <code>group</code>" in report.read_text("utf-8")
    give_marks(tmp_path, {"Team 3": {"why": "2"}})

    roster.write_text(roster_of("Moodle", "Team 3"))
    rows = graded(mine, work("Sums"), "--roster", roster)
    assert totals(rows) == {"3": "0", "40101": "6", "40102": "6"}
    assert not any(row["flags"] for row in rows)
    assert report.read_text("utf-8").count("<article>") == 1
    assert "the work of Team 3" in feedback(tmp_path, "40102")

    capsys.readouterr()
    rows = by_student(graded(mine, work("More"), "--export", up := tmp_path / "up.csv", "--json"))
    assert json.loads(capsys.readouterr().out)["missing"] == ["3"]
    assert "resubmitted" in rows["40101"]["flags"] and "Participant" not in up.read_text()
    assert len(list(report.parent.glob("grades-cache/*.json"))) == 2
    give_marks(tmp_path, {"group Team 3": {"why": "3"}, "40101": {"adjustment": "-1"}})
    assert totals(graded(mine, work("More"))) == {"3": "0", "40101": "6", "40102": "7"}
    give_marks(tmp_path, {"40101": {"double": "0", "why": "1"}})  # for that member alone
    assert totals(graded(mine, work("More"))) == {"3": "0", "40101": "1", "40102": "7"}

    # One leaves, and the roster is downloaded again, without the column.
    roster.write_text(roster_of("Moodle", "").replace("40101", "40109"))
    out = report.with_name("grades.csv")
    assert "has changed" in refused(capsys, "grade", mine, work("More"), "--out", out)
    rows = graded(mine, work("More"), "--roster", roster)
    assert totals(rows) == {"3": "0", "40102": "7", "40109": "0"}


def test_a_groups_mark_replaces_its_members_0_for_missing_work(tmp_path, mine):
    (roster := tmp_path / "r.csv").write_text(roster_of("plain", "Team 3"))
    graded(mine, zipped(tmp_path / "a.zip", {"Team 1.ipynb": solved(mine)}), "--roster", roster)
    give_marks(tmp_path, {student: {"why": "0"} for student in BOTH})
    late = zipped(tmp_path / "b.zip", {"Team 3.ipynb": answering(solved(mine), "Sums.")})
    assert [row["why"] for row in graded(mine, late)] == ["0", "", ""]
    give_marks(tmp_path, {"group Team 3": {"why": "3"}})
    graded(mine, late, "--export", up := tmp_path / "up.csv")
    assert up.read_text().split() == ["id,mine", "3,4", "40101,7", "40102,7"]


def test_anonymous_files_give_way_to_the_same_with_names(tmp_path, mine):
    (roster := tmp_path / "r.csv").write_text(roster_of("Canvas", ""))
    work = answering(solved(mine), "Sums.")
    graded(
        mine, zipped(tmp_path / "a.zip", {"anon_x7Kq2_880001_w.ipynb": work}), "--roster", roster
    )
    give_marks(tmp_path, {"anon_x7Kq2": {"why": "2"}})
    rows = graded(mine, zipped(tmp_path / "b.zip", {"abarankem_40101_880001_w.ipynb": work}))
    assert totals(rows) == {"3": "0", "40101": "6", "40102": "0"}


def test_canvas_group_with_no_members_listed_says_what_to_do(tmp_path, mine):
    (roster := tmp_path / "r.csv").write_text(roster_of("Canvas", ""))
    download = zipped(tmp_path / "in.zip", {"team_3_40101_880001_work.ipynb": solved(mine)})
    rows = by_student(graded(mine, download, "--roster", roster))
    assert totals(rows.values()) == {"3": "0", "40101": "4", "40102": "0"}
    assert "give the roster a column `group`" in rows["40101"]["flags"]


def test_a_rosters_row_of_only_punctuation_is_no_student(tmp_path):
    (tmp_path / "r.csv").write_text("```csv\nid,name\n--,----\n7,Ada\n```\n")
    assert [student.id for student in read_roster(tmp_path / "r.csv").students] == ["7"]
