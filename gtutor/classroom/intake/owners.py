"""Whose is each file? A platform's name for it says it best, then its path, then the notebook."""

import math
import re
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import PurePosixPath

from gtutor.classroom.intake.files_in import File
from gtutor.classroom.intake.paper import Stamp
from gtutor.classroom.intake.roster import Student, file_name, squash

_CANVAS = re.compile(r"(?P<name>[^_]+)_((LATE|late)_)?(?P<user>\d+)_(?P<upload>\d+)_.+\.\w+")
_MOODLE = re.compile(r"(?P<name>.+?)_(?P<user>\d+)_assignsubmission_\w+.*")
_COPY = re.compile(r"(?s)(?:Copy of )?(?P<stem>.*?)(?: ?\((?P<number>\d{1,6})\)|-Copy\d+)?")


@dataclass(eq=False)
class Submission:
    file: File
    student: str = ""
    flags: list[str] = field(default_factory=list)
    stamp: Stamp | None = None
    problem: str = ""  # why it cannot be read
    on_roster: bool = False
    superseded: bool = False  # by a later file of the same student

    @cached_property
    def platform(self) -> re.Match[str] | None:
        parts = self.file.name.split("/")
        return next(filter(None, (f.fullmatch(p) for p in parts for f in (_MOODLE, _CANVAS))), None)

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
    def variant(self) -> str:
        return self.stamp.student if self.stamp else ""

    def order(self, assignment: str) -> tuple[object, ...]:
        """The last in this order counts. A file put in beside a platform's is taken to be later."""
        is_handout = bool(self.stamp and self.stamp.assignment == assignment)
        upload = int(self.platform.groupdict().get("upload", 0)) if self.platform else math.inf
        number = int(self.copy["number"] or 0)
        return not self.problem, is_handout, upload, number, self.file.modified


def find_owners(
    submissions: list[Submission], assignment: str, roster: list[Student] | None
) -> None:
    _name_by_path([s for s in submissions if not s.platform], assignment)
    for s in submissions:
        if s.platform:
            s.student = s.platform["name"]
        if roster and (found := _by_account(s, roster) or _by_path(s, roster)):
            s.student = found
            s.on_roster = True
        elif roster:
            s.flags.append("not on the roster")

    claims = defaultdict(list)  # two accounts are two people, whatever they are matched to
    for s in submissions:
        if s.platform:
            claims[s.student].append((s, s.platform, _sureness(s, roster or [])))
    for student, claimants in claims.items():
        accounts = {platform["user"]: sureness for _, platform, sureness in claimants}
        for s, platform, sureness in claimants:
            if any(sureness <= n for user, n in accounts.items() if user != platform["user"]):
                s.flags += [f"another account also matches {student}"] * s.on_roster
                s.student = f"{platform['name']} {platform['user']}"
                s.on_roster = False


def _name_by_path(submissions: list[Submission], assignment: str) -> None:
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


def _only(roster: list[Student], fits: Callable[[Student], bool]) -> str | None:
    found = [student.id for student in roster if fits(student)]
    return found[0] if len(found) == 1 else None


def _fit(submission: Submission, student: Student) -> int:
    """3 if an account's name and number are the student's, 2 for the name, and 1 for the number."""
    if not (platform := submission.platform):
        return 0
    named = (
        squash(platform["name"]) in student.names or platform["name"].casefold() in student.aliases
    )
    # Moodle's number is one for this assignment alone, and would match a roster's ids by chance.
    number = platform["user"] if platform.re is _CANVAS else f"participant {platform['user']}"
    return 2 * named + (number in student.aliases)


def _sureness(submission: Submission, roster: list[Student]) -> int:
    return max((_fit(submission, s) for s in roster if s.id == submission.student), default=0)


def _by_account(submission: Submission, roster: list[Student]) -> str | None:
    best = max(_fit(submission, student) for student in roster)
    found = _only(roster, lambda student: _fit(submission, student) == best) if best else None
    if best == 1 and any(s.id == found and s.names - {squash(s.id)} for s in roster):
        submission.flags.append("the account's number fits the roster, but its name does not")
    return found


def _by_path(submission: Submission, roster: list[Student]) -> str | None:
    path = submission.file.name.casefold().removesuffix(".ipynb")
    if platform := submission.platform:  # what is left is the name that the student gave the file
        path = re.sub(
            rf".*?_{platform['user']}_(\d+_|assignsubmission_[a-z]+_?/?)", "", path, count=1
        )
    parts = {*path.split("/"), *[submission.copy["stem"].casefold()] * (not platform)}
    words = re.findall(r"[^\W_]+", path)
    runs = {squash("".join(words[i : i + n])) for i in range(len(words)) for n in range(1, 6)}

    def within(student: Student) -> bool:
        """A short number in a name is more likely that of the homework."""
        pattern = rf"(?<![^\W_]){re.escape(student.id.casefold())}(?![^\W_])"
        return not re.fullmatch(r"\d{1,3}", student.id) and bool(re.search(pattern, path))

    found = (
        _only(roster, lambda s: file_name(s.id).casefold() in parts)
        or _only(roster, lambda s: bool(runs & (s.names - {squash(s.id)})))
        or _only(roster, lambda s: bool(parts & s.aliases))
        or _only(roster, within)
    )
    if found and not platform:
        return found
    if found := found or _only(roster, lambda s: s.id == submission.variant):
        submission.flags.append("matched to the roster only by the notebook's own name or data")
    return found
