"""Take marks that were saved from the report, or as a workbook, into the marks file."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from gtutor.classroom.reporting.history import History
from gtutor.classroom.reporting.marks import CHECKED, MarksFile, normal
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
        _take_new(marks, history, student, column, entry.value, entry.was, entry.path)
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
                _take_new(marks, history, student, column, value, [before], workbook.path)
                taken[column] = value


def take_again(marks: MarksFile, history: History) -> None:
    """A spreadsheet that stayed open may have saved an older copy over what was taken since."""
    for student in filter(marks.knows, history.changes):
        if (revision := marks.revision(student)) is None:
            continue
        missed = history.changes[student][revision:]
        latest = {column: new for column, _, new in missed if column in marks.columns}
        for column, value in latest.items():
            was = [old for each, old, _ in missed if each == column]
            if _take(marks, student, column, value, was, "the marks saved since") is not None:
                marks.warnings.append(
                    f"{marks.path} was an older copy, so {column} of {student} is put back."
                )


def _take_new(
    marks: MarksFile,
    history: History,
    student: str,
    column: str,
    value: str,
    was: list[str],
    source: Path,
) -> None:
    """And note the change, so that `take_again` can make it once more."""
    if (old := _take(marks, student, column, value, was, source)) is not None:
        history.changes.setdefault(student, []).append((column, old, value))


def _take(
    marks: MarksFile, student: str, column: str, value: str, was: list[str], source: Path | str
) -> str | None:
    """Returns what stood there, or None if nothing had to change."""
    present = marks.get(student, column)
    if column == CHECKED:  # two numbers there do not disagree: the later version is the one to keep
        if value.isdecimal() and normal(present).isdecimal() and int(normal(present)) > int(value):
            return None
    elif normal(present) not in map(normal, ["", value, *was]):
        raise ValueError(
            f"{column} of {student} is {present!r} in {marks.path}, but {value!r} in {source}. "
            f"Make the two agree, or empty that cell of the first to take the second."
        )
    if normal(present) == normal(value):
        return None
    marks.set(student, column, value, f"{source}, {student}")
    return present
