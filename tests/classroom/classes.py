"""Make submissions and grade them, for the tests of the classroom."""

import csv
import functools
import json
import re

import jupytext
import nbformat

from gtutor.classroom.authoring.master import Master
from gtutor.classroom.authoring.notebooks import handout as make_handout
from gtutor.classroom.authoring.solutions import without_solutions
from gtutor.cli import main

master = functools.cache(Master)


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


def index_of(notebook, text):
    return next(i for i, cell in enumerate(notebook.cells) if re.search(text, cell.source))


def with_cell(notebook, source, after=None):
    place = len(notebook.cells) if after is None else index_of(notebook, after) + 1
    notebook.cells.insert(place, nbformat.v4.new_code_cell(source))
    return notebook


def as_bytes(content):
    return content if isinstance(content, bytes) else json.dumps(content).encode()


def hand_in(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(as_bytes(content))
    return folder


def read_csv(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def graded(name, submissions, *options):
    out = submissions.parent / "out" / "grades.csv"
    assert main(["grade", name, str(submissions), "--out", str(out), *map(str, options)]) == 0
    return read_csv(out)


def by_student(rows):
    return {row["student"]: row for row in rows if row["status"] != "superseded"}


def lost(name, row):
    """The automatically graded problems in which a row lacks points."""
    points, written = master(name).points, master(name).written
    return {p for p, most in points.items() if p not in written and float(row[p]) != most}
