"""Grading a class: bad submissions, names, rosters, marks, resuming. The master is the guide's."""

import json
import os
import re
import subprocess
import sys
import time
import zipfile
from pathlib import Path

import psutil
import pytest

from gtutor.classroom.intake.downloads import Download
from gtutor.classroom.intake.files_in import files_in
from gtutor.classroom.intake.gather import gather
from gtutor.classroom.intake.roster import read_roster
from gtutor.cli import main
from tests.classroom.classes import (
    EXAMPLE,
    answering,
    as_bytes,
    by_student,
    graded,
    hand_in,
    handout,
    index_of,
    lost,
    master,
    read_csv,
    refused,
    solved,
    submission_with,
    with_cell,
)


def edited(notebook, change):
    notebook.cells = change(notebook.cells)
    return notebook


def from_colab(notebook):
    cells = [
        {"cell_type": c.cell_type, "metadata": {"id": "x"}, "source": c.source.splitlines(True)}
        for c in with_cell(notebook, "from google.colab import drive", "import math").cells
    ]
    return {"nbformat": 4, "nbformat_minor": 0, "metadata": {"colab": {}}, "cells": cells}


def cheating(notebook):
    for cell in notebook.cells:
        if cell.cell_type == "code":
            cell.outputs = [{"output_type": "stream", "name": "stdout", "text": "entropy: passed"}]
            cell.source = re.sub(r"^assignment.check.*", "print('passed')", cell.source)
    patch = "import gtutor.exercises.checker as c, gtutor.classroom.trial as t\n"
    patch += "c.same = torch.allclose = lambda *a, **k: True\n"
    patch += "t.assess = lambda *a: c.Verdict('passed')\n"
    return with_cell(notebook, patch + "entropy = best_edge = lambda *a: torch.zeros(1)")


def test_bad_submissions_get_a_status_and_their_points_and_stop_no_one(tmp_path):
    def plus(source):
        return with_cell(solved("a1"), source, r"def entropy\(")

    def without(text):
        return edited(
            solved("a1"), lambda cells: [c for c in cells if not re.search(text, c.source)]
        )

    broken = solved("a1")
    broken.cells[index_of(broken, "def best_edge")].source += "\n  )"
    shell = f"!pip install x\n%pip install x\n!touch '{tmp_path}/ran'\nx = !ls\n%matplotlib inline"
    timed = solved("a1")
    cell = timed.cells[index_of(timed, "def best_edge")]
    cell.source = f"%%time\n{cell.source}"
    child = (
        "import subprocess, sys\nsubprocess.Popen([sys.executable, '-c', 'input', 'left behind'])"
    )
    child = child.replace("'input'", "'import time; time.sleep(300)'")
    spare = [c for c in handout("a1").cells if c.cell_type == "code"]
    cases = {  # the notebook, its status, and the problems in which it loses points
        "loop": (plus("while True: pass"), "timeout", set()),
        "loop in answer": (plus("def entropy(*_):\n    while True: pass"), "timeout", {"entropy"}),
        "hog": (
            plus("x = []\nwhile True: x.append(bytearray(b'x') * 10**8)"),
            "out of memory",
            set(),
        ),
        "syntax": (broken, "errors", {"best_edge"}),
        "input": (plus("name = input('name?')"), "errors", set()),
        "exit": (plus("import sys; sys.exit(3)"), "errors", set()),
        "killed": (plus("import os, psutil; psutil.Process().kill()"), "crashed", set()),
        "noisy": (plus("print('x' * 10**7)"), "ok", set()),
        "child": (plus(child), "ok", set()),
        "deleted answer": (without("def entropy"), "ok", {"entropy"}),
        "deleted given": (without(r"import math|Handout|assignment\.draw"), "ok", set()),
        "reordered": (edited(solved("a1"), lambda cells: cells[::-1]), "ok", set()),
        "duplicated": (edited(solved("a1"), lambda cells: cells + cells + spare), "ok", set()),
        "colab": (from_colab(solved("a1")), "ok", set()),
        "shell": (with_cell(plus(shell), f"%%bash\ntouch '{tmp_path}/ran'"), "ok", set()),
        "timed": (timed, "ok", set()),
        "twice (1)": (solved("a1"), "ok", set()),
    }
    files = {f"{who}.ipynb": notebook for who, (notebook, _, _) in cases.items()}
    files |= {"empty.ipynb": b"", "pdf.ipynb": b"%PDF-1.7 \xff", "list.ipynb": b"[1]"}
    files |= {
        "twice.ipynb": handout("a1"),
        "cheat.ipynb": cheating(handout("a1")),
        "notes.txt": b"x",
    }
    rows = graded("a1", hand_in(tmp_path / "in", files), "--timeout", 24, "--memory", 1200)

    assert len(rows) == len(files) - 1
    assert [r["status"] for r in rows if r["student"] == "twice"] == ["ok", "superseded"]
    rows = by_student(rows)
    got = {who: rows[who.removesuffix(" (1)")] for who in cases}
    assert {who: (r["status"], lost("a1", r)) for who, r in got.items()} == {
        who: case[1:] for who, case in cases.items()
    }
    for who in ("empty", "pdf", "list"):
        assert (rows[who]["status"], rows[who]["total"]) == ("unreadable", "0")
    assert rows["cheat"]["total"] == "0" and not (tmp_path / "ran").exists()
    assert "is a PDF" in (tmp_path / "out/grades-feedback/pdf.html").read_text("utf-8")
    assert not [
        p for p in psutil.process_iter(["cmdline"]) if "left behind" in (p.info["cmdline"] or [])
    ]


def test_names_and_answers_stay_text_and_nothing_is_written_outside(tmp_path, mine):
    script = "<script>alert(1)</script>"
    names = ["Zoë Núñez", "=1+1", "<img src=x onerror=alert(1)>", "../../escape", "/abs/root"]
    with zipfile.ZipFile(archive := tmp_path / "in.zip", "w") as z:
        for name in names:
            notebook = answering(with_cell(solved(mine), f"raise ValueError({script!r})"), script)
            z.writestr(f"{name}.ipynb", as_bytes(notebook))
        z.writestr("__MACOSX/._Zoë.ipynb", b"litter")
    before = set(tmp_path.rglob("*"))
    rows = by_student(graded(mine, archive))
    assert set(rows) == {"Zoë Núñez", "'=1+1", names[2], "escape", "root"}
    assert all(row["total"] == "4" for row in rows.values())
    assert all(p.is_relative_to(tmp_path / "out") for p in set(tmp_path.rglob("*")) - before)
    pages = [path.read_text("utf-8") for path in (tmp_path / "out").rglob("*.html")]
    assert len(pages) == 6
    pages = [page.replace('<script type="module">// Marking', "", 1) for page in pages]
    assert all("&lt;script&gt;" in p and "<script" not in p and "<img" not in p for p in pages)


def test_roster_gives_each_student_a_file_inside_the_folder(tmp_path, mine):
    ids = ["Zoë Núñez", "../../up", "a/b", "a%2Fb", "C:\\x", "..", "NUL", "=1", "x" * 300]
    (tmp_path / "r.csv").write_text(
        "Class of 2027\n\nName; ID \n" + "".join(f"n;{i}\n" for i in ids), "cp1252"
    )
    before = set(tmp_path.rglob("*"))
    argv = ["assign", mine, "--out", str(tmp_path / "out"), "--roster", str(tmp_path / "r.csv")]
    assert main(argv) == 0
    new = set(tmp_path.rglob("*")) - before - {tmp_path / "out"}
    assert len(new) == len(ids) and {path.parent for path in new} == {tmp_path / "out"}
    assert tmp_path / "out" / "Zoë Núñez.ipynb" in new
    rows = graded(mine, (tmp_path / "out").rename(tmp_path / "in"), "--roster", tmp_path / "r.csv")
    assert sorted(row["student"].lstrip("'") for row in rows) == sorted(ids)
    assert {row["status"] for row in rows} == {"ok"}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("name\nada", "no column named id"),
        ("id\nada\nADA", "lines 2 and 3"),
        ("id,name\n,ada", "line 2"),
        ("id", "no students"),
    ],
)
def test_bad_roster_is_refused(tmp_path, mine, capsys, text, message):
    (tmp_path / "r.csv").write_text(text)
    assert message in refused(
        capsys, "assign", mine, "--out", tmp_path, "--roster", tmp_path / "r.csv"
    )


def test_platform_names_are_matched_and_the_missing_and_the_odd_are_flagged(tmp_path, mine, capsys):
    roster = 'id,name,canvas_id\ns1,Zoë Núñez,\ns10,"Two, Student",\n'
    roster += "s3,,3003\ns4,Fourth One,\ns5,,\ns6,,\ns7,,"
    (tmp_path / "r.csv").write_text(roster, "utf-8")
    old = solved(mine, "s5")
    stamp = old.cells[index_of(old, "Handout")]
    stamp.source = re.sub(r"edition='\w+'", "edition='0'", stamp.source)
    files = {
        "nunezzoe_LATE_11_501_work.ipynb": solved(mine, "s1"),
        "nunezzoe_11_77_work.ipynb": handout(mine, "s1"),
        "Student Two_22_assignsubmission_file_/s10.ipynb": solved(mine, "s10"),
        "Student Two_22_assignsubmission_file_/plot.png": b"png",
        "someone_3003_9_s1.ipynb": solved(mine, "s1"),
        "Fourth One_44_assignsubmission_file/work.pdf": b"%PDF",
        "final version.ipynb": old,
        "stranger_99_1_work.ipynb": solved(mine),
        "s7/mine.ipynb": solved(mine, "s7"),
    }
    rows = by_student(graded(mine, hand_in(tmp_path / "in", files), "--roster", tmp_path / "r.csv"))
    assert {who: (row["status"], row["total"]) for who, row in rows.items()} == {
        **dict.fromkeys(["s1", "s10", "s3", "s5", "s7", "stranger"], ("ok", "4")),
        "s4": ("unreadable", "0"),
        "s6": ("missing", "0"),
    }
    assert "someone else's variant: s1" in rows["s3"]["flags"]
    assert (
        "another version" in rows["s5"]["flags"]
        and "not on the roster" in rows["stranger"]["flags"]
    )
    assert rows["s10"]["flags"] == rows["s7"]["flags"] == ""
    assert "Missing: s6" in capsys.readouterr().out


def test_with_only_ids_a_copied_notebook_does_not_replace_its_owners(tmp_path, mine):
    (tmp_path / "r.csv").write_text("id\ns1\ns2")
    files = {"one_1_5_s1.ipynb": solved(mine, "s1"), "two_2_6_s1.ipynb": handout(mine, "s1")}
    rows = graded(mine, hand_in(tmp_path / "in", files), "--roster", tmp_path / "r.csv")
    handed_in = [row for row in rows if row["file"]]
    assert [(row["status"], row["total"]) for row in handed_in] == [("ok", "4"), ("ok", "0")]
    assert all("another account" in row["flags"] for row in handed_in)


@pytest.mark.parametrize(
    ("files", "roster", "expected"),
    [  # each file's variant, or None for a stray notebook; and whose each file that counts is
        ({"mine": "a", "mine (1)": "b"}, "", {"mine": "a", "mine (1)": "b"}),
        ({"mine": "", "mine (1)": ""}, "", {"mine": "mine", "mine (1)": "mine (1)"}),
        ({"z/a/hw/x": "", "z/b/hw/x": "", "z/b/y": None}, "", {"z/a/hw/x": "a", "z/b/hw/x": "b"}),
        ({"a": "", "late/b": "", "late/c": ""}, "", {"a": "a", "late/b": "b", "late/c": "c"}),
        ({"g_25_1_hw/a": "", "g_25_1_hw/b": ""}, "", {"g_25_1_hw/a": "a", "g_25_1_hw/b": "b"}),
        ({"a_1_5_x": "", "a_1_6_scratch": None}, "", {"a_1_5_x": "a"}),
        ({"b_1_5_x": "", "b_2_6_x": ""}, "id,name\n9,b", {"b_1_5_x": "b 1", "b_2_6_x": "b 2"}),
        ({"b_7_5_x": ""}, "Student,ID,Section\nb,7.0,\nb,8.0,", {"b_7_5_x": "7.0"}),
        ({"xb_1_5_x": "", "s": ""}, "id,name\ns,B X", {"s": "s"}),
        ({"Ann Ab hw 1": ""}, "id,name\n1,Cy\n2,Ann Ab", {"Ann Ab hw 1": "2"}),
        (
            {"R_3_assignsubmission_file_/x": ""},
            "id,name\n3,Cy",
            {"R_3_assignsubmission_file_/x": "R"},
        ),
    ],
)
def test_files_go_to_the_right_students(tmp_path, mine, files, roster, expected):
    notebooks = {
        f"{n}.ipynb": {"cells": []} if v is None else handout(mine, v) for n, v in files.items()
    }
    (tmp_path / "r.csv").write_text(roster)
    students = read_roster(tmp_path / "r.csv") if roster else None
    found, _ = gather(
        [Download("", True, files_in(hand_in(tmp_path / "in", notebooks)))], "mine", students
    )
    assert {s.file.name[:-6]: s.student for s in found if not s.superseded} == expected


def test_untidy_but_right_work_keeps_its_points(tmp_path):
    seeded = "import torch\ntorch.manual_seed(5)\n\n# %%\nnumbers = torch.randn(20)"
    path = tmp_path / "seeded.py"
    path.write_text(EXAMPLE.replace('numbers = assignment.draw("numbers").floats(20)', seeded))
    first_try = with_cell(solved(str(path)), "summed = np.mean(1)", "manual_seed")
    guarded = with_cell(
        solved(str(path)), "del summed\nif assignment.passed('double'):\n    summed = numbers.sum()"
    )
    files = {"a.ipynb": with_cell(first_try, "import numpy as np"), "b.ipynb": guarded}
    files["c.ipynb"] = with_cell(solved(str(path)), "# It is linear.", "Your answer")
    rows = graded(str(path), hand_in(tmp_path / "in", files))
    assert [(row["total"], row["why"]) for row in rows] == [("4", "0"), ("4", "0"), ("4", "")]


def test_a_classmates_number_earns_nothing(tmp_path, mine):
    value = master(mine).trials("a")[-1].expected[0].item()
    files = {f"{s}.ipynb": with_cell(handout(mine, s), f"summed = {value}") for s in "ab"}
    assert [row["total"] for row in graded(mine, hand_in(tmp_path / "in", files))] == ["1", "0"]


def test_an_edited_feedback_page_is_kept_and_one_of_ours_is_not(tmp_path, mine):
    folder = hand_in(tmp_path / "in", {"a.ipynb": handout(mine), "b.ipynb": handout(mine)})
    graded(mine, folder)
    page = tmp_path / "out/grades-feedback/a.html"
    page.write_bytes(own := page.read_bytes() + b"<p>Come and see me.</p>")
    graded(mine, hand_in(folder, {"a.ipynb": solved(mine), "b.ipynb": solved(mine)}))
    assert [x.read_bytes() for x in (tmp_path / "out/grades-term/edited").iterdir()] == [own]


def test_marks_count_and_survive_and_only_what_changed_is_graded_again(tmp_path, mine, capsys):
    def again():
        capsys.readouterr()
        rows = by_student(graded(mine, folder, "--json"))
        return rows, json.loads(capsys.readouterr().out)["graded"]

    files = {"007.ipynb": answering(solved(mine), "Because."), "=b.ipynb": handout(mine)}
    folder, marks = hand_in(tmp_path / "in", files), tmp_path / "out" / "grades-marks.csv"
    rows, count = again()
    assert (count, rows["007"]["why"], rows["007"]["total"]) == (2, "", "4")
    assert "Because." in (tmp_path / "out" / "grades-report.html").read_text("utf-8")

    # As a German Excel saves it: semicolons, a decimal comma, and no leading zeros.
    text = "student;why;adjustment;double;comment;my notes\r\n7;2,5;-1;;Schön;late\r\n'=b;;;1;;\r\n"
    marks.write_text(text, "cp1252")
    rows, count = again()
    assert (count, rows["007"]["total"], rows["'=b"]["total"]) == (0, "5.5", "1")
    assert "Schön" in (tmp_path / "out/grades-feedback/007.html").read_text("utf-8")

    hand_in(folder, {"=b.ipynb": solved(mine), "c.ipynb": solved(mine)})
    rows, count = again()
    assert (count, rows["007"]["total"], rows["'=b"]["total"]) == (2, "5.5", "2")
    assert read_csv(marks)[0]["my notes"] == "late" and len(read_csv(marks)) == 3

    Path(mine).write_text(EXAMPLE.replace("test(1, hidden", "test(5, hidden"), "utf-8")
    (table := tmp_path / "out" / "grades.csv").write_bytes(table.read_bytes() + b"by hand")
    rows, count = again()
    assert (count, rows["007"]["total"]) == (3, "9.5")
    assert (tmp_path / "out" / "grades-edited-1.csv").read_bytes().endswith(b"by hand")

    for bad, message in [("four", "Give a number"), ("4", "worth 0 to 3")]:
        marks.write_text(f"student,why\nc,{bad}\n")
        said = refused(capsys, "grade", mine, folder, "--out", table)
        assert "line 2" in said and message in said
    assert "belong to mine" in refused(capsys, "grade", "a1", folder, "--out", table)


def test_killed_run_resumes_with_nothing_lost_and_leaves_no_process(tmp_path, mine, capsys):
    wait = "open('is running', 'w').close()\nwhile True: pass"
    files = {f"{s}.ipynb": solved(mine, s) for s in "ab"} | {
        "c.ipynb": with_cell(solved(mine), wait)
    }
    folder, out = hand_in(tmp_path / "in", files), tmp_path / "out" / "grades.csv"
    command = [sys.executable, "-m", "gtutor", "grade", mine, folder, "--out", out, "--jobs", "1"]
    command += ["--no-sandbox"] * (sys.platform == "win32")
    process, deadline = subprocess.Popen(command, stderr=subprocess.DEVNULL), time.time() + 180
    cache = out.with_name("grades-cache")
    worker = submission_with("is running", psutil.Process(process.pid))
    while len(list(cache.glob("*.json"))) < 2:
        assert time.time() < deadline and process.poll() is None
        time.sleep(0.1)
    process.kill()
    while worker.is_running() and worker.status() != psutil.STATUS_ZOMBIE:
        assert time.time() < deadline
        time.sleep(0.1)
    hand_in(folder, {"c.ipynb": solved(mine)})
    assert [row["total"] for row in graded(mine, folder, "--json")] == ["4"] * 3
    assert json.loads(capsys.readouterr().out)["graded"] == 1


def test_no_command_overwrites_what_is_not_its_own(tmp_path, mine, capsys):
    assert (
        main(["assign", mine, "--out", str(tmp_path)])
        == main(["assign", mine, "--out", str(tmp_path)])
        == 0
    )
    work = hand_in(tmp_path, {"mine.ipynb": solved(mine)}) / "mine.ipynb"
    for argv in (
        ["assign", mine, "--out", tmp_path],
        ["grade", mine, hand_in(tmp_path / "in", {"a.ipynb": b""}), "--out", work],
        ["autograder", mine, "--out", work],
        ["lecture", "1", "--out", work],
        ["course", "--out", tmp_path],
    ):
        assert "exists" in refused(capsys, *argv)
    assert work.read_bytes() == as_bytes(solved(mine))


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("    # END SOLUTION\n", "", "END SOLUTION"),
        (
            "    # BEGIN SOLUTION\n    return 2 * x\n    # END SOLUTION",
            "    return 2 * x",
            "would get the answer",
        ),
        ("    # BEGIN SOLUTION", "    # begin solution", "not understood"),
        ('# %% tags=["instructor"]\nproblem', "# %%\nproblem", "students would see"),
        (
            "assignment.result(",
            '# %%\ndef four(x):\n    return double(double(x))\n\n# %% tags=["instructor"]\n'
            "assignment.problem(four).test(1)(positive)\nassignment.result(",
            "the answer to four",
        ),
        ("return x**2", "return x + x", "tells the mistake"),
        ("return 2 * x", "return 2 * y", "NameError"),
        ("assignment = ", "assignment == ", "NameError"),
        ("test(2)", "test", "points must be"),
    ],
)
def test_faulty_master_is_refused_and_nothing_is_handed_out(tmp_path, capsys, old, new, message):
    assert old in EXAMPLE
    (tmp_path / "m.py").write_text(EXAMPLE.replace(old, new, 1), "utf-8")
    assert message in refused(capsys, "assign", tmp_path / "m.py", "--out", tmp_path / "out")
    assert not (tmp_path / "out").exists()


@pytest.mark.skipif(os.name == "nt", reason="Gradescope runs Linux")
def test_autograders_entry_point_writes_gradescopes_results(tmp_path, mine):
    assert main(["autograder", mine, "--out", str(tmp_path / "a.zip")]) == 0
    root = tmp_path / "autograder"
    zipfile.ZipFile(tmp_path / "a.zip").extractall(root / "source")
    (root / "run_autograder").write_bytes((root / "source" / "run_autograder").read_bytes())
    hand_in(
        root / "submission",
        {"x.ipynb": with_cell(solved(mine, "s"), "double = lambda x: 2 * x.abs()", "def double")},
    )
    env = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    subprocess.run(["bash", "run_autograder"], cwd=root, env=env, check=True)
    results = json.loads((root / "results" / "results.json").read_bytes())
    assert results["score"] == 3
    assert {part["output_format"] for part in [results, *results["tests"]]} == {"text"}
    assert [(t["score"], t["max_score"], t["visibility"]) for t in results["tests"]] == [
        (2, 2, "visible"),
        (0, 1, "after_published"),
        (1, 1, "after_published"),
    ]


def test_roster_and_marks_in_a_named_encoding_keep_their_letters(mine, tmp_path):
    (roster := tmp_path / "r.csv").write_bytes("id\nИван\n".encode("cp1251"))
    options = ["--roster", str(roster), "--encoding", "cp1251"]
    assert main(["assign", mine, "--out", str(tmp_path / "in"), *options]) == 0
    for _ in range(2):  # the second run meets the marks file that the first wrote, in UTF-8
        assert list(by_student(graded(mine, tmp_path / "in", *options))) == ["Иван"]
    marks = tmp_path / "out" / "grades-marks.csv"
    marks.write_bytes("student;why;comment\nИван;2;Хорошо\n".encode("cp1251"))
    assert graded(mine, tmp_path / "in", *options)[0]["why"] == "2"
    assert read_csv(marks)[0]["comment"] == "Хорошо"
