"""Give each row the instructor's marks. A mark belongs to the work that it was given to."""

from collections import defaultdict
from dataclasses import replace

from gtutor.classroom.authoring.master import Master
from gtutor.classroom.reporting.gradebook import Row
from gtutor.classroom.reporting.history import History
from gtutor.classroom.reporting.marks import CHECKED, MarksFile
from gtutor.classroom.reporting.marks_elsewhere import (
    take_again,
    take_from_pages,
    take_from_workbook,
)
from gtutor.classroom.reporting.options import Options
from gtutor.classroom.reporting.outputs import Outputs


def read_marks(
    outputs: Outputs, master: Master, students: list[str], history: History, options: Options
) -> MarksFile:
    """With those that were saved elsewhere. Nothing is written yet."""
    marks = MarksFile(outputs.marks, master, students, options.encoding)
    take_again(marks, history)
    pages = list(options.marks)
    for path in outputs.like_marks():
        if path == outputs.workbook:
            take_from_workbook(marks, MarksFile(path, master, students, None), history)
        elif path.suffix == ".json":
            pages.append(path)
        else:
            marks.warnings.append(f"{path} is not read. Marks count only in {outputs.marks}.")
    take_from_pages(marks, pages, master.name, history)
    return marks


def renamed(rows: list[Row], history: History) -> dict[str, str]:
    """For each name that is gone, the student who has its work now, as after a roster is added."""
    gone = defaultdict(list)
    for student, work in history.last_works().items():
        if all(row.student != student for row in rows):
            gone[work].append(student)
    found = {}
    for work, names in gone.items():
        heirs = [row for row in rows if row.work == work and not history.version(row.student)]
        if len(names) == len({row.file for row in heirs}) == 1:
            found[names[0]] = heirs[0].student
    return found


def give_marks(rows: list[Row], marks: MarksFile, history: History, heirs: dict[str, str]) -> None:
    """`rows` are those that count."""
    for old, new in heirs.items():
        history.rename(old, new)
        for column in marks.columns:
            if text := marks.get(old, column):
                marks.set(new, column, text, f"{marks.path}, {old}")
                marks.set(old, column, "", f"{marks.path}, {old}")
    given = marks.marks()
    for row in rows:
        own = given[row.student]
        row.old = history.update(row.student, row.file, row.work, own)
        unread = [column for column in row.old if history.was_for_nothing(row.student, column)]
        row.marks = replace(own, points={k: v for k, v in own.points.items() if k not in unread})
        if row.old:
            what = "handed in" if unread else "resubmitted" if row.file else "the work is gone"
            row.flags.append(
                f"{what} since you marked {', '.join(row.old)}: change the marks, or keep them in "
                f"the report or with {history.version(row.student)} under '{CHECKED}'"
            )
            row.has_old_marks = True
            marks.need(CHECKED)
    groups = defaultdict(list)
    for row in rows:
        if row.group:
            groups[row.file, row.work].append(row)
    for mates in groups.values():
        for problem in marks.problems:
            _share(mates, problem)


def _share(mates: list[Row], problem: str) -> None:
    """A group's work is marked once. A member's own mark comes before that."""
    marked = [row for row in mates if problem in row.marks.points or problem in row.old]
    first = next((row for row in marked if problem in row.marks.points), (marked or mates)[0])
    for row in mates:
        if row is not first and not any(row is other for other in marked):
            row.marked_as[problem] = first.student
            row.has_old_marks |= problem in first.old
            if problem in first.marks.points:
                row.marks.points[problem] = first.marks.points[problem]
            if problem in first.marks.comments:
                row.marks.comments.setdefault(problem, first.marks.comments[problem])
