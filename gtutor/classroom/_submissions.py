"""Whose is each file? Canvas's and Moodle's names say it best, then the path, then the notebook."""

import re
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath

from gtutor.classroom._files_in import File, files_in
from gtutor.classroom._paper import Stamp, read_paper
from gtutor.classroom._roster import Student, file_name, squash

_CANVAS = re.compile(r"(?P<name>[^_]+)_(?:(?:LATE|late)_)?(?P<user>\d+)_(?P<upload>\d+)_.+")
_MOODLE = re.compile(r"(?P<name>.+?)_(?P<user>\d+)_assignsubmission_\w+.*")
_COPY = re.compile(r"(?:Copy of )?(.*?)(?: ?\((\d+)\)|-Copy(\d+))?")


@dataclass
class Submission:
    file: File
    student: str = ""
    flags: list[str] = field(default_factory=list)
    stamp: Stamp | None = None
    problem: str = ""  # why it cannot be read
    on_roster: bool = False
    superseded: bool = False  # by a later file of the same student
    platform: re.Match[str] | None = None

    def order(self) -> tuple[object, ...]:
        """The last in this order counts. A zip's dates are often just those of the download."""
        upload = self.platform.groupdict().get("upload") if self.platform else None
        return not self.problem, int(upload or 0), _copy(self.file.name)[1], self.file.modified


def collect(
    source: Path, assignment: str, roster: list[Student] | None, ours: Callable[[str], bool]
) -> tuple[list[Submission], list[str]]:
    """The submissions by student, and the files that are none. `ours` knows the grader's own."""
    submissions, ignored = [], []
    for file in (file for file in files_in(source) if not ours(file.name)):
        submission = Submission(file)
        matches = (form.fullmatch(p) for p in file.name.split("/") for form in (_MOODLE, _CANVAS))
        submission.platform = next(filter(None, matches), None)
        try:
            submission.stamp = read_paper(file.read()).stamp
        except ValueError as error:
            submission.problem = str(error)
        submissions.append(submission)
    _name(submissions, assignment, roster)

    groups = defaultdict(list)
    for submission in submissions:  # two accounts are two people, whatever their files are called
        account = submission.platform["user"] if submission.platform else ""
        groups[submission.student, account].append(submission)
    kept = []
    for group in groups.values():
        notebooks = [s for s in group if not s.problem or s.file.name.lower().endswith(".ipynb")]
        if not notebooks and (group[0].platform or group[0].on_roster):
            notebooks = group[:1]  # someone handed in something else, and should hear of it
        ignored += [s.file.name for s in group if all(s is not other for other in notebooks)]
        for earlier in sorted(notebooks, key=Submission.order)[:-1]:
            earlier.superseded = True
        for submission in notebooks if len(notebooks) > 1 else ():
            submission.flags.append(f"one of {len(notebooks)} files from this student")
        kept += notebooks
    if not kept:
        raise ValueError(f"There is no notebook in {source}. Give the folder or zip that has them.")
    return sorted(kept, key=lambda s: (s.student.casefold(), s.superseded, s.file.name)), ignored


def _copy(name: str) -> tuple[str, int]:
    """`ada (2).ipynb` is a later copy of ada's."""
    found = _COPY.fullmatch(PurePosixPath(name).stem.replace("\n", " "))
    assert found
    return found[1], int(found[2] or found[3] or 0)


def _name(submissions: list[Submission], assignment: str, roster: list[Student] | None) -> None:
    folders, accounts = defaultdict(set), defaultdict(set)
    for s in submissions:
        folders[_copy(s.file.name)[0]].add(PurePosixPath(s.file.name).parent)
        if s.platform:
            accounts[s.platform["name"]].add(s.platform["user"])
    for s in submissions:
        stem, folder = _copy(s.file.name)[0], PurePosixPath(s.file.name).parent.name
        general = stem.casefold() in (assignment.casefold(), "untitled") or len(folders[stem]) > 1
        s.student = folder.removesuffix(".zip") if general and folder.strip(".") else stem
        if s.platform:
            name, user = s.platform["name"], s.platform["user"]
            s.student = name if len(accounts[name]) == 1 else f"{name} {user}"
        if roster and (found := _look_up(s, roster)):
            s.student, s.on_roster = found, True
        elif roster:
            s.flags.append("not on the roster")
    claims = defaultdict(set)
    for s in submissions:
        claims[s.student].add(s.platform["user"] if s.platform else "")
    for s in submissions:  # a handout's name is weak evidence, since files get passed around
        if len(claims[s.student]) > 1 and s.platform and not (roster and _by_account(s, roster)):
            s.flags.append(f"another account also handed in the notebook of {s.student}")
            s.student, s.on_roster = f"{s.platform['name']} {s.platform['user']}", False


def _only(roster: list[Student], fits: Callable[[Student], bool]) -> str | None:
    found = [student.id for student in roster if fits(student)]
    return found[0] if len(found) == 1 else None


def _by_account(submission: Submission, roster: list[Student]) -> str | None:
    if not (platform := submission.platform):
        return None
    name, user = platform["name"], platform["user"]
    return (
        _only(roster, lambda s: user in s.aliases and squash(name) in s.names)
        or _only(roster, lambda s: squash(name) in s.names or name.casefold() in s.aliases)
        or _only(roster, lambda s: user in s.aliases)
    )


def _look_up(submission: Submission, roster: list[Student]) -> str | None:
    if found := _by_account(submission, roster):
        return found
    path, label = submission.file.name.casefold(), submission.student
    if submission.platform:  # what is left is the name that the student gave the file
        user = submission.platform["user"]
        path = re.sub(rf".*?_{user}_(\d+_|assignsubmission_[a-z]+_?)", "", path, count=1)
    else:
        for part in [*PurePosixPath(path).parts[:-1], label.casefold()]:
            if found := _only(roster, lambda s, part=part: part == file_name(s.id).casefold()):  # type: ignore[misc]
                return found
        if found := _only(
            roster, lambda s: squash(label) in s.names or label.casefold() in s.aliases
        ):
            return found
    path = path.removesuffix(".ipynb")
    within = [
        s.id
        for s in roster
        if re.search(rf"(?<![^\W_]){re.escape(s.id.casefold())}(?![^\W_])", path)
    ]
    within = [a for a in within if not any(a != b and a.casefold() in b.casefold() for b in within)]
    variant = submission.stamp and submission.stamp.student
    found = within[0] if len(within) == 1 else _only(roster, lambda s: s.id == variant)
    if found and (submission.platform or len(within) != 1):
        submission.flags.append("matched to the roster only by the notebook's own name or data")
    return found
