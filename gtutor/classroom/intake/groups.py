"""A group's work is that of each student whom the roster puts into the group."""

from dataclasses import replace

from gtutor.classroom.intake.roster import Student
from gtutor.classroom.intake.submission import Submission
from gtutor.classroom.names import squash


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
