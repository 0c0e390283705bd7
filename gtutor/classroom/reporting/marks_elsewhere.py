"""Take marks that were saved from the report, or as a workbook, into the marks file."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from gtutor.classroom.reporting.history import History
from gtutor.classroom.reporting.marks import MarksFile, normal
from gtutor.classroom.stored import read_stored

FORMAT_VERSION = 1  # of what marking.js saves


class Entry(NamedTuple):
    time: float
    author: str  # stands for one browser
    student: str
    column: str
    value: str
    was: list[str]  # what the page has shown there
    version: int  # of the work that the page showed
    path: Path


def take_from_pages(
    marks: MarksFile, paths: Sequence[Path], assignment: str, history: History
) -> None:
    for entry in sorted(entry for path in paths for entry in _entries(path, assignment)):
        student, column = entry.student, entry.column
        taken = history.from_pages.setdefault(student, {}).setdefault(column, {})
        if entry.time <= taken.get(entry.author, 0):
            continue
        if not marks.knows(student) or column not in marks.columns:
            marks.warnings.append(f"{entry.path}: there is no {column} of {student} to mark.")
            continue
        _take(marks, student, column, entry.value, entry.was, entry.path)
        history.give(student, column, entry.value, entry.version)
        taken[entry.author] = entry.time


def _entries(path: Path, assignment: str) -> Iterator[Entry]:
    if not path.is_file():
        raise ValueError(f"There is no file {path}.")
    content = read_stored(path, FORMAT_VERSION)
    try:
        if content["assignment"] != assignment:
            raise ValueError(f"{path} has the marks of {content['assignment']}, not {assignment}.")
        for fields in content["marks"]:
            yield Entry(**fields, path=path)
    except (KeyError, TypeError):
        raise ValueError(f"{path} is no file that the report's button has saved.") from None


def take_from_workbook(marks: MarksFile, workbook: MarksFile, history: History) -> None:
    """Whatever has changed in it since the last run."""
    marks.warnings += workbook.warnings
    for student in workbook.marks():
        taken = history.from_workbook.setdefault(student, {})
        for column in marks.columns:
            value, before = workbook.get(student, column), taken.get(column, "")
            if normal(value) != normal(before):
                _take(marks, student, column, value, [before], workbook.path)
                taken[column] = value


def _take(
    marks: MarksFile, student: str, column: str, value: str, was: list[str], source: Path
) -> None:
    present = marks.get(student, column)
    if normal(present) not in map(normal, ["", value, *was]):
        raise ValueError(
            f"{column} of {student} is {present!r} in {marks.path}, but {value!r} in {source}. "
            f"Make the two agree, or empty that cell of the first to take the second."
        )
    if normal(present) != normal(value):
        marks.set(student, column, value, f"{source}, {student}")
