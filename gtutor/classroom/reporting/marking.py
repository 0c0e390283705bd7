"""Give each row the instructor's marks. A mark belongs to the work that it was given to."""

from collections import defaultdict
from dataclasses import replace

from gtutor.classroom.authoring.master import Master
from gtutor.classroom.reporting.gradebook import Row
from gtutor.classroom.reporting.history import History
from gtutor.classroom.reporting.marks import CHECKED, Marks, MarksFile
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


def group_rows(rows: list[Row]) -> list[Row]:
    """A row for each group among those that count. It holds the marks that the members share."""
    return list(
        {
            row.group: replace(row, student=_group_id(row), name="", flags=[])
            for row in rows
            if row.group
        }.values()
    )


def _group_id(row: Row) -> str:
    return f"group {row.group}"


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
    """`rows` are the groups', and then those that count."""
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
        group = next(each for each in rows if each.student == _group_id(row)) if row.group else row
        if group is not row:  # the group's mark takes the place of a member's 0 for missing work
            row.old = [column for column in row.old if column not in {*unread} & {*own.points}]
        if row.old:
            was_missing = set(row.old) & set(unread)
            what = "handed in" if was_missing else "resubmitted" if row.file else "the work is gone"
            row.flags.append(
                f"{what} since you marked {', '.join(row.old)}: change the marks, or keep them in "
                f"the report or with {history.version(row.student)} under '{CHECKED}'"
            )
            row.has_old_marks = True
            marks.need(CHECKED)
        if group is not row:
            _share(group, row)


def _share(group: Row, member: Row) -> None:
    """A member's own mark comes before the group's, and adjustments add up."""
    shared, own = group.marks, member.marks
    member.marks = Marks(
        shared.points | own.points,
        shared.adjustment + own.adjustment,
        "\n".join(filter(None, [shared.comment, own.comment])),
        shared.comments | own.comments,
    )
    member.flags += [f"{group.student}: {flag}" for flag in group.flags]
    member.has_old_marks |= group.has_old_marks
