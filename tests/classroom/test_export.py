"""The export changes this assignment's grades, and nothing else on the platform."""

import pytest

from tests.classroom.classes import give_marks, graded, hand_in, refused, solved, zipped
from tests.classroom.importers import blackboard, brightspace, canvas, moodle, rows_in

CANVAS = (
    "Student,ID,SIS Login ID,Section,Quiz (10),mine (11),Current Score\n"
    "Points Possible,,,,5.00,{most},(read only)\n"
    '"Abara, Nkem",40101,na,GT,1.00,{0},20\n"Brandt, Jörg",40102,jb,GT,,{1},\n'
    '"Castell, Mira",40103,mc,GT,EX,,\n'
)
WORKSHEET = (
    "Identifier,Full name,Grade,Maximum Grade,Last modified (grade),Feedback comments\n"
    'Participant 7001,Nkem Abara,,"{most}",-,Old\nParticipant 7002,Jörg Brandt,,"{most}",-,\n'
)


@pytest.fixture
def export(tmp_path, mine):
    """Nkem and Jörg have 4 points each, and Nkem gets 2.5 more."""

    def run(roster, *options):
        (tmp_path / "r.csv").write_text(roster, "utf-8")
        work = {"Nkem Abara.ipynb": solved(mine), "Jörg Brandt.ipynb": solved(mine)}
        options = ["--roster", tmp_path / "r.csv", *options]
        if not (tmp_path / "out").exists():
            nkem = graded(mine, hand_in(tmp_path / "in", work), *options)
            nkem = next(row["student"] for row in nkem if "Nkem" in row["file"])
            give_marks(tmp_path, {nkem: {"why": "2.5"}})
        graded(mine, tmp_path / "in", *options, "--export", tmp_path / "up.csv")
        return (tmp_path / "up.csv").read_bytes()

    return run


@pytest.mark.parametrize(
    ("roster", "importer", "header", "ids"),
    [
        (CANVAS.format("", "", most=7), canvas, "Student,ID,Section,mine (11)", "40101 40102"),
        (
            "LastName,FirstName,ID,Section,Quiz (10),mine (11)\nPoints Possible,,,,5,7\n"
            "Abara,Nkem,40101,GT,1,\nBrandt,Jörg,40102,GT,,\nStudent,Test,40999,GT,,\n",
            canvas,
            "LastName,FirstName,ID,Section,mine (11)",
            "40101 40102",
        ),
        (
            WORKSHEET.format(most="7.00"),
            moodle,
            "Identifier,Grade,Last modified (grade)",
            "7001 7002",
        ),
        (
            "OrgDefinedId,Username,Last Name,First Name,Quiz Points Grade <Numeric MaxPoints:5>,"
            "mine Points Grade <Numeric MaxPoints:7>,End-of-Line Indicator\n"
            "#071,#na,Abara,Nkem,1,,#\n#,#jb,Brandt,Jörg,,,#\n",
            brightspace,
            "Username,mine Points Grade,End-of-Line Indicator",
            "na jb",
        ),
        (
            "Last Name,First Name,Username,Availability,Quiz [Total Pts: 5 Score] |1,"
            "mine [Total Pts: 7 Score] |2\n"
            "Abara,Nkem,na,Yes,1,Needs Grading\nBrandt,Jörg,jb,Yes,,\n",
            blackboard,
            "Username,mine [Total Pts: 7 Score] |2",
            "na jb",
        ),
    ],
    ids=["Canvas", "Canvas with two names", "Moodle", "Brightspace", "Blackboard"],
)
def test_a_stale_roster_changes_no_other_grade(export, roster, importer, header, ids):
    content, (nkem, jorg) = export(roster), ids.split()
    assert importer(content) == {(nkem, "mine"): 6.5, (jorg, "mine"): 4}
    assert rows_in(content)[0] == header.split(",")


def test_moodles_grade_book_gets_one_column_of_grades(export):
    content = export(
        "First name,Last name,ID number,Email address,Assignment: Quiz (Real),"
        "Assignment: mine (Real),Last downloaded from this course\n"
        "Nkem,Abara,071,n@example.edu,1.00,-,17\nJörg,Brandt,,j@example.edu,-,-,17\n"
    )
    assert rows_in(content) == [
        ["Email address", "Assignment: mine (Real)", "Last downloaded from this course"],
        ["n@example.edu", "6.5", "17"],
        ["j@example.edu", "4", "17"],
    ]


@pytest.mark.parametrize(("most", "language"), [("7.00", "en"), ("7,00", "de")])
def test_the_decimal_mark_is_moodles_own_whatever_the_delimiter(export, most, language):
    roster = WORKSHEET.replace(",", ";").format(most=most)
    assert moodle(export(roster), language, graded_since={"7002"}) == {("7001", "mine"): 6.5}


def test_an_excused_student_is_left_alone(export, tmp_path, capsys):
    export(CANVAS.format("", "", most=7))
    give_marks(tmp_path, {"40103": {"why": "0"}})
    roster = CANVAS.format("", "EX", most=7).replace("EX,,", "EX,ex,")
    assert canvas(export(roster)) == {("40101", "mine"): 6.5}
    assert "they are excused: 40102, 40103" in capsys.readouterr().err


def test_a_grade_that_was_changed_on_the_platform_is_not_put_back(export, tmp_path, capsys):
    export(CANVAS.format("0.00", "", most=7))
    assert "40101 from 0.00 to 6.5" in capsys.readouterr().err
    give_marks(tmp_path, {"40101": {"adjustment": "-7"}})
    assert canvas(export(CANVAS.format("6.50", "5.00", most=7))) == {("40101", "mine"): "-0.5"}
    said = capsys.readouterr().err
    assert "you changed the grade on the platform" in said and "not from 0 to 7" in said


def test_another_maximum_stops_the_export_unless_it_is_scaled(export, tmp_path, mine, capsys):
    before = export(CANVAS.format("", "", most=7))
    (tmp_path / "r.csv").write_text(roster := CANVAS.format("", "", most="100.00"), "utf-8")
    command = ["grade", mine, tmp_path / "in", "--out", tmp_path / "out/grades.csv"]
    command += ["--roster", tmp_path / "r.csv", "--export", tmp_path / "up.csv"]
    said = refused(capsys, *command)
    assert "out of 100.00" in said and "--scale" in said
    assert (tmp_path / "up.csv").read_bytes() == before
    for options in (["--scale"], []):  # it is remembered
        assert canvas(export(roster, *options)) == {
            ("40101", "mine"): 92.86,
            ("40102", "mine"): 57.14,
        }
    (tmp_path / "r.csv").write_text(CANVAS.format("", "", most="0.00"), "utf-8")
    assert "Set it to 7" in refused(capsys, *command)


def test_it_asks_which_column_and_never_writes_over_the_roster(tmp_path, mine, capsys):
    text = "Student,ID,Section,mine survey (11),Homework 2 (12)\nAda,5,A,6,\n"
    (roster := tmp_path / "r.csv").write_text(text)
    download = zipped(tmp_path / "in.zip", {"ada_5_1_mine.ipynb": solved(mine)})
    command = ["grade", mine, download, "--out", tmp_path / "g.csv", "--roster", roster, "--export"]
    assert "Choose another --export" in refused(capsys, *command, roster)
    up = tmp_path / "up.csv"
    assert "'Homework 2 (12)'" in refused(capsys, *command, up)
    assert "does not give it" in refused(capsys, *command, up, "--column", "Homework 2", "--scale")
    graded(mine, download, "--roster", roster, "--column", "Homework 2")
    graded(mine, download, "--export", up)
    assert canvas(up.read_bytes()) == {("5", "Homework 2"): 4} and roster.read_text() == text


def test_a_table_of_ones_own_keeps_its_semicolons(export):
    content = export("id;name;a0\n007;Nkem Abara;1\n=ö;Jörg Brandt;2\n9;Bo;3\n")
    assert content.decode("utf-8-sig") == "id;mine\r\n007;6,5\r\n'=ö;4\r\n"
