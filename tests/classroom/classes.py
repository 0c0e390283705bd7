"""Make submissions and grade them, for the tests of the classroom."""

import contextlib
import csv
import functools
import html
import json
import re
import time
import zipfile
from pathlib import Path

import jupytext
import nbformat
import psutil

from gtutor.classroom.authoring.master import Master
from gtutor.classroom.authoring.notebooks import handout as make_handout
from gtutor.classroom.authoring.solutions import without_solutions
from gtutor.cli import main

CASES = Path(__file__).with_name("cases")
master = functools.cache(Master)


def example_in(page):
    text = (Path(__file__).parents[2] / "docs" / page).read_text("utf-8")
    return re.search(r"(?s)```python\n(# %%.*?)```", text)[1]


EXAMPLE = example_in("teaching.md")


@functools.cache
def _handout(name, student):
    return nbformat.writes(make_handout(master(name), student))


def handout(name, student=""):
    return nbformat.reads(_handout(name, student), 4)


def solved(name, student=""):
    """The handout, with the master's solutions typed in."""
    notebook = handout(name, student)
    for cell in jupytext.read(master(name).path).cells:
        if "BEGIN SOLUTION" in cell.source:
            blank = without_solutions(cell.source, master(name).items)
            next(c for c in notebook.cells if c.source == blank).source = cell.source
    return notebook


def run(notebook):
    namespace = {"__name__": "__main__"}
    for cell in notebook.cells:
        if cell.cell_type == "code":
            exec(cell.source, namespace)
    return namespace


def index_of(notebook, text):
    return next(i for i, cell in enumerate(notebook.cells) if re.search(text, cell.source))


def with_cell(notebook, source, after=None):
    place = len(notebook.cells) if after is None else index_of(notebook, after) + 1
    notebook.cells.insert(place, nbformat.v4.new_code_cell(source))
    return notebook


def replacing(notebook, old, new):
    cell = notebook.cells[index_of(notebook, re.escape(old))]
    cell.source = cell.source.replace(old, new)
    return notebook


def answering(notebook, text):
    return replacing(notebook, "*Double-click this cell, and write here.*", text)


def as_bytes(content):
    return content if isinstance(content, bytes) else json.dumps(content).encode()


def hand_in(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(as_bytes(content))
    return folder


def zipped(path, files):
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in files.items():
            archive.writestr(name, as_bytes(content))
    return path


def read_csv(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def graded(name, submissions, *options, under=None):
    out = (under or submissions.parent) / "out" / "grades.csv"
    assert main(["grade", *map(str, [name, submissions, "--out", out, *options])]) == 0
    return read_csv(out)


def refused(capsys, *argv):
    capsys.readouterr()
    assert main([str(each) for each in argv]) == 2
    return capsys.readouterr().err


def totals(rows):
    return {student: row["total"] for student, row in by_student(rows).items()}


def feedback(under, student):
    """The text of a student's page."""
    page = (under / "out" / "grades-feedback" / f"{student}.html").read_text("utf-8")
    return html.unescape(re.sub(r"(?s)<style>.*?</style>|<[^>]+>", "", page))


def give_marks(under, marks):
    """Type into the marks file, as {student: {column: value}}."""
    path = under / "out" / "grades-marks.csv"
    rows = [row | marks.get(row["student"], {}) for row in read_csv(path)]
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.DictWriter(file, list(rows[0]))
        writer.writeheader()
        writer.writerows(rows)


def by_student(rows):
    return {row["student"]: row for row in rows if row["status"] != "superseded"}


def lost(name, row):
    """The automatically graded problems in which a row lacks points."""
    points, written = master(name).points, master(name).written
    return {p for p, most in points.items() if p not in written and float(row[p]) != most}


def submission_with(file, grader):
    """The process of the submission that has made this file in its folder, once there is one."""
    deadline = time.time() + 180
    while time.time() < deadline:
        for process in grader.children(recursive=True):
            with contextlib.suppress(psutil.Error):
                if Path(process.cwd(), file).exists():
                    return process
        time.sleep(0.01)
    raise TimeoutError(file)
