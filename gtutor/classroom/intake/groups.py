"""A group's work is that of each student whom the roster puts into the group."""

from dataclasses import replace

from gtutor.classroom.intake.roster import Roster, Student
from gtutor.classroom.intake.submission import Submission
from gtutor.classroom.names import squash


def with_groups(roster: Roster, known: dict[str, str]) -> Roster:
    """A roster that is downloaded again lacks a column that was added by hand. Updates `known`."""
    if any(student.group for student in roster.students):
        known.clear()
        known.update({student.id: student.group for student in roster.students})
    return replace(
        roster, students=[replace(s, group=known.get(s.id, "")) for s in roster.students]
    )


def members(names: list[str], uploader: Student | None, students: list[Student]) -> list[Student]:
    """Those of the group that has one of these names. Nobody, if it is unclear which that is."""
    wanted = set(map(squash, names)) - {""}
    found = [student for student in students if squash(student.group) in wanted]
    if uploader:
        found = [student for student in found if student.group == uploader.group]
    return found if len({student.group for student in found}) == 1 else []


def one_for_each_member(submissions: list[Submission]) -> list[Submission]:
    alone = [s for s in submissions if not s.group]
    return alone + [replace(s, listed=m, flags=[]) for s in submissions for m in s.group]
