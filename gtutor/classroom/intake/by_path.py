"""Whose is a file that no platform has named? Its path says it best, and then the notebook."""

import re
from collections import defaultdict
from pathlib import PurePosixPath

from gtutor.classroom.intake.roster import Student
from gtutor.classroom.intake.submission import Submission
from gtutor.classroom.names import file_name, squash

BY_VARIANT = "matched to the roster only by the notebook's own name or data"


def name_by_path(submissions: list[Submission], assignment: str) -> None:
    """By its folder if each student has one, and otherwise by the file's own name."""
    folders = {s: [p for p in s.file.name.split("/")[:-1] if p.strip(".")] for s in submissions}
    notebooks = [s for s in submissions if s.is_notebook]
    shared = 0  # folders that hold everything, such as a zip's own
    while len({tuple(folders[s][shared : shared + 1]) for s in notebooks}) == 1:
        if len(folders[notebooks[0]]) <= shared:
            break
        shared += 1
    stems: dict[str, set[str]] = defaultdict(set)  # of each folder's handouts; "" is the top
    for s in notebooks:
        stems["".join(folders[s][shared : shared + 1])] |= {s.copy["stem"]} if s.stamp else set()
    one_each = "" not in stems and all(len(each) <= 1 for each in stems.values())
    for s in submissions:
        stem = s.copy["stem"]
        own = folders[s][shared : shared + 1]
        general = re.fullmatch(rf"(?i){re.escape(assignment)}|untitled\d*", stem)
        s.student = stem
        if own and (one_each or general):
            s.student = own[0].removesuffix(".zip")
        elif general and len(notebooks) == 1 and folders[s]:
            s.student = folders[s][-1]
        elif general:  # a1 (1).ipynb is most likely the next student's download
            s.student = s.variant or PurePosixPath(s.file.name).stem


def find_by_path(submission: Submission, students: list[Student]) -> Student | None:
    """An id comes before a name, which may be that of a partner."""
    path = submission.file.name.casefold().removesuffix(".ipynb")
    parts = {part.removesuffix(".zip") for part in path.split("/")}
    parts.add(submission.copy["stem"].casefold())
    words = re.findall(r"[^\W_]+", path)
    runs = {squash("".join(words[i : i + n])) for i in range(len(words)) for n in range(1, 6)}

    def has_id(student: Student) -> bool:
        """A short number in a name is more likely that of the homework."""
        pattern = rf"(?<![^\W_]){re.escape(student.id.casefold())}(?![^\W_])"
        return not re.fullmatch(r"\d{1,3}", student.id) and bool(re.search(pattern, path))

    def has_another_id(student: Student) -> bool:
        """A number that looks like this student's id and is not: a namesake's."""
        alike = {w for w in words if w.isdigit() and len(w) == len(student.id) > 4}
        return student.id.isdigit() and bool(alike) and not alike & student.aliases

    named = [s for s in students if runs & s.names]
    by_id = [s for s in students if has_id(s)]
    for found in (
        [s for s in students if file_name(s.id).casefold() in parts],
        [s for s in by_id if s in named],
        # A login such as `li` may be only a part of someone's name.
        [s for s in by_id if not any(squash(s.id) in other.words for other in named)],
        [s for s in students if parts & s.aliases],
        [s for s in named if not has_another_id(s)],
    ):
        if len(found) == 1:
            if len({*named, *found}) > 1 and found[0] not in named:
                submission.flags.append("its path also names another student")
            return found[0]
    for student in students:
        if student.id == submission.variant and not has_another_id(student):
            submission.flags.append(BY_VARIANT)
            return student
    return None
