"""One file of a download, and what is known about it."""

import re
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import PurePosixPath

from gtutor.classroom.intake.files_in import File
from gtutor.classroom.intake.paper import Paper, Stamp
from gtutor.classroom.intake.platforms import Upload
from gtutor.classroom.intake.roster import Student

_COPY = re.compile(r"(?s)(?:Copy of )?(?P<stem>.*?)(?: ?\((?P<number>\d{1,6})\)|-Copy\d+)?")


@dataclass(eq=False)
class Submission:
    file: File
    upload: Upload | None = None
    download: int = 0  # the last that holds it
    arrived: int = 0  # and the first
    paper: Paper | None = None
    problem: str = ""  # why there is no `paper`
    student: str = ""
    listed: Student | None = None  # on the roster
    group: list[Student] = field(default_factory=list)  # the members, if it is a group's work
    by_name: bool = False  # only the name that the platform gave it says so
    namesakes: int = 0  # how many on the roster have that name
    typed: list[str] = field(default_factory=list)  # the platform's files of text typed into it
    flags: list[str] = field(default_factory=list)
    superseded: bool = False  # by a later file of the same student
    followed_by: str = ""  # the name of a later file that cannot be graded
    tied: bool = False  # it came at once with another, and the better of them is to count
    original: "Submission | None" = None  # if this is the instructor's renamed copy of that
    beside: dict[str, File] = field(default_factory=dict)  # the files that came with it, by path

    @cached_property
    def copy(self) -> re.Match[str]:
        """`ada (2).ipynb` is a later download of ada's."""
        found = _COPY.fullmatch(PurePosixPath(self.file.name).stem)
        assert found
        return found

    @property
    def is_notebook(self) -> bool:
        return not self.problem or self.file.name.lower().endswith(".ipynb")

    @property
    def stamp(self) -> Stamp | None:
        return self.paper.stamp if self.paper else None

    @property
    def variant(self) -> str:
        return self.stamp.student if self.stamp else ""

    @property
    def sent(self) -> "Submission":
        """The file as the student handed it in."""
        return self.original or self

    @property
    def path(self) -> str:
        """Where it lay for the student, as far as that is known."""
        return safe_path(self.sent.upload.inner if self.sent.upload else self.sent.file.name)


def safe_path(name: str) -> str:
    """With each zip unpacked in place, and with nothing that could lead out of a folder."""
    *folders, last = name.replace(":", "_").replace("\0", "_").split("/")
    kept = [part for part in folders if part.strip(". ") and not part.lower().endswith(".zip")]
    return "/".join([*kept, last if last.strip(". ") else "_"])
