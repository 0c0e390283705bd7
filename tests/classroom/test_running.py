"""What passes for the student passes for the grader, and what does not is explained."""

import json
import shutil
import threading
import time

import nbformat
import psutil
import pytest

from tests.classroom.classes import (
    CASES,
    EXAMPLE,
    by_student,
    feedback,
    graded,
    hand_in,
    handout,
    index_of,
    replacing,
    run,
    solved,
    submission_with,
    totals,
    with_cell,
)


def cases(tmp_path, *patterns):
    paths = [path for pattern in patterns for path in CASES.glob(pattern)]
    return hand_in(tmp_path / "in", {path.name: path.read_bytes() for path in paths})


def test_reused_names_and_written_helpers_cost_nothing_and_essays_wait_for_a_mark(tmp_path):
    rows = graded("a2", cases(tmp_path, "helper-name-*", "writefile-*", "essay-*"))
    assert [(row["total"], row["status"], row["static_attention"]) for row in rows] == [
        ("24", "ok", "")
    ] * 5
    assert "as it stood at its check" in feedback(tmp_path, "helper-name-reused")
    for student in ("essay-in-code-cell", "essay-in-question-cell"):
        assert "LeakyReLU is monotone" in feedback(tmp_path, student)
    report = (tmp_path / "out" / "grades-report.html").read_text("utf-8")
    assert 'src="data:image/png;base64,' in report and "attachment:" not in report


def test_overwritten_result_counts_and_code_in_a_text_cell_is_flagged(tmp_path):
    rows = by_student(graded(CASES / "mine.py", cases(tmp_path, "result-over*", "answer-cell-*")))
    assert rows["result-overwritten"]["total"] == "4"
    assert rows["answer-cell-became-markdown"]["flags"] == "no code cell answers double"
    assert "is a text cell" in feedback(tmp_path, "answer-cell-became-markdown")


def test_the_better_of_the_check_and_the_end_counts(tmp_path, mine):
    right, wrong = "double = lambda x: x + x", "double = lambda x: x * x"
    files = {
        "mended later.ipynb": with_cell(replacing(solved(mine), "2 * x", "x"), right),
        "spoilt later.ipynb": with_cell(solved(mine), wrong),
        "deleted later.ipynb": with_cell(solved(mine), "del double, summed"),
        "changed in place.ipynb": with_cell(solved(mine), "summed += 1"),
        "never checked right.ipynb": with_cell(solved(mine), wrong, "def double"),
    }
    expected = {name.removesuffix(".ipynb"): "4" for name in files} | {"never checked right": "1"}
    assert totals(graded(mine, hand_in(tmp_path / "in", files))) == expected


def test_a_helper_file_serves_only_the_student_who_handed_it_in(tmp_path, mine):
    notebook = with_cell(solved(mine), "from helper import double", "def double")
    notebook = replacing(notebook, "2 * x", "x")
    files = {f"{student}/mine.ipynb": notebook for student in "abc"}
    files |= {"a/helper.py": b"double = lambda x: 2 * x", "b/helper.py": b"double = lambda x: x"}
    folder = hand_in(tmp_path / "in", files)
    assert totals(graded(mine, folder)) == {"a": "4", "b": "1", "c": "1"}
    assert "No module named 'helper'" in feedback(tmp_path, "c")
    hand_in(folder, {"b/helper.py": files["a/helper.py"]})
    assert totals(graded(mine, folder))["b"] == "4"


@pytest.mark.parametrize(
    ("old", "new", "error", "line"),
    [
        ("def double(x):", "def double(x)", "SyntaxError", "line 1, at `def double(x)`"),
        ("return 2 * x", "return 2 * xs", "NameError", "line 3, at `return 2 * xs`"),
        ("numbers.sum()", "numbrs.sum()", "NameError", "line 3, at `summed = numbrs.sum()`"),
    ],
)
def test_an_error_stands_under_its_problem_with_its_line(tmp_path, mine, old, new, error, line):
    graded(mine, hand_in(tmp_path / "in", {"a.ipynb": replacing(solved(mine), old, new)}))
    page = feedback(tmp_path, "a")
    under = page.partition("summed: 0 of 1" if "sum" in old else "double: 0 of 3")[2]
    under = under.partition("summed: 1 of 1")[0].replace("`", "")
    assert error in under and line.replace("`", "") in under and "Not attempted" not in under


def test_a_result_that_differs_from_the_saved_check_is_flagged(tmp_path, mine):
    def saved(notebook, state):
        output = nbformat.v4.new_output("display_data", {"text/plain": f"double: {state}\n"})
        notebook.cells[index_of(notebook, r'check\("double')].outputs = [output]
        return notebook

    files = {
        "agrees.ipynb": saved(solved(mine), "passed"),
        "better.ipynb": saved(solved(mine), "not yet right"),
        "hidden.ipynb": saved(replacing(solved(mine), "2 * x", "2 * x.abs()"), "passed"),
        "lost.ipynb": saved(handout(mine), "passed"),
        "worse.ipynb": saved(replacing(solved(mine), "2 * x", "x"), "passed"),
    }
    rows = graded(mine, hand_in(tmp_path / "in", files))
    assert {row["student"] for row in rows if "saved check" in row["flags"]} == {
        "better",
        "lost",
        "worse",
    }


def test_a_master_whose_cases_come_from_a_file_grades_again_when_it_changes(tmp_path, capsys):
    reading = 'yield (draw.floats(1) * 0 + float(open("case.txt").read()),)'
    master = tmp_path / "reads.py"
    master.write_text(EXAMPLE.replace("yield (-1 - draw.floats(5).abs(),)", reading))
    (tmp_path / "case.txt").write_text("3")
    notebook = replacing(solved(str(master)), "2 * x", "2 * x.abs()")
    assert "case.txt" not in json.dumps(notebook)  # only the hidden test reads it
    folder = hand_in(tmp_path / "in", {"a.ipynb": notebook})
    assert totals(graded(master, folder)) == {"a": "4"}
    (tmp_path / "case.txt").write_text("-3")
    assert totals(graded(master, folder)) == {"a": "3"}


def test_time_that_other_programs_take_does_not_count(tmp_path, mine):
    """The answer needs 1 s of the 3 s that a statement may have, and is held up for 5 s."""
    slow = "import time\nopen('is running', 'w').close()\n"
    slow += "until = time.process_time() + 1\n"
    slow += "while time.process_time() < until:\n    pass\nelse:\n    double = lambda x: 2 * x"
    folder = hand_in(tmp_path / "in", {"a.ipynb": with_cell(handout(mine), slow, "def double")})
    held = []

    def hold_up():
        (process := submission_with("is running", psutil.Process())).suspend()
        time.sleep(5)
        held.append(process.is_running())
        process.resume()

    threading.Thread(target=hold_up, daemon=True).start()
    (row,) = graded(mine, folder, "--timeout", 6)
    assert (row["status"], row["double"], held) == ("ok", "3", [True])


def test_arguments_of_a_figure_that_is_not_drawn_still_move_the_students_data(tmp_path):
    drawing = 'from gtutor.plots import figure\nown = assignment.draw("numbers")\n'
    drawing += 'figure("matrices", {"": own.floats(2, 2)}, title="")\nnumbers = own.floats(20)'
    path = tmp_path / "draws.py"
    path.write_text(EXAMPLE.replace('numbers = assignment.draw("numbers").floats(20)', drawing))
    namespace = run(solved(str(path), "a"))
    typed = replacing(solved(str(path), "a"), "numbers.sum()", str(float(namespace["summed"])))
    assert graded(path, hand_in(tmp_path / "in", {"a.ipynb": typed}))[0]["summed"] == "1"


def test_a_data_file_reaches_the_grader_wherever_it_is_run(tmp_path):
    shutil.copy(CASES / "masters" / "datafile-right-answer.ipynb", work := tmp_path / "a.ipynb")
    assert totals(graded(CASES / "masters" / "datafile.py", work)) == {"a": "2"}
