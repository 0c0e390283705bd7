"""The rows of a graded class."""

from collections import Counter
from dataclasses import dataclass, field, replace

from gtutor.classroom.authoring.master import Master
from gtutor.classroom.digest import digest
from gtutor.classroom.intake.files_in import File
from gtutor.classroom.intake.paper import Paper
from gtutor.classroom.intake.submission import Submission
from gtutor.classroom.intake.written import Answer, written_answers
from gtutor.classroom.reporting.marks import Marks
from gtutor.classroom.running.record import Record

DOCUMENTS = (".pdf", ".doc", ".docx", ".odt", ".pages", ".rtf", ".md", ".txt", ".tex", ".html")
PHOTOS = (".jpg", ".jpeg", ".png", ".heic", ".webp")


@dataclass
class Row:
    student: str
    file: str
    status: str
    record: Record
    flags: list[str] = field(default_factory=list)
    marks: Marks = field(default_factory=Marks)
    answers: dict[str, Answer] = field(default_factory=dict)
    beside: dict[str, File] = field(default_factory=dict)  # by path from the notebook's folder
    work: str | None = None  # a digest of what the student wrote; None if it is not at hand
    documents: list[str] = field(default_factory=list)  # that came with it, and only a person reads
    followed_by: str = ""  # a later file that cannot be graded
    old: list[str] = field(default_factory=list)  # the columns whose marks were for other work
    has_old_marks: bool = False  # its own, or its group's
    name: str = ""  # on the roster
    group: str = ""  # if it is a group's work

    def points(self, name: str) -> float | None:
        """None for a written answer that is not marked yet."""
        if name in self.marks.points:
            return self.marks.points[name]
        return None if self.answers.get(name) else self.record.points(name)

    def waiting(self, master: Master) -> float:
        """The points that are not marked yet."""
        return sum(most for name, most in master.points.items() if self.points(name) is None)

    def total(self, master: Master) -> float:
        return sum(self.points(name) or 0 for name in master.points) + self.marks.adjustment


def rows_of(master: Master, record_of: dict[Submission, Record]) -> list[Row]:
    """A row for each submission, as yet with no marks. A student's counting row comes first."""
    submissions = sorted(record_of, key=lambda s: s.file.name)
    for student in {s.student for s in submissions if s.tied}:
        tied = [s for s in submissions if s.tied and s.student == student]
        better = max(tied, key=lambda s: (record_of[s].points(), not s.superseded))
        for s in tied:
            s.superseded = s is not better
    personal = any(s.variant for s in submissions)
    sharing = Counter(stamp for stamp, _ in {(s.stamp, s.student) for s in submissions if s.stamp})
    counting: dict[str, Row] = {}
    rows = []
    for s in sorted(submissions, key=lambda s: (s.student.casefold(), s.student, s.superseded)):
        record = record_of[s]
        status = "superseded" if s.superseded else record.status
        row = Row(
            s.student, s.file.name, status, record, s.flags + record.flags, work=s.file.digest
        )
        row.group = s.group[0].group if s.group else ""
        if s.paper:
            row.flags[:0] = handout_flags(master, s, personal)
            _read_into(row, master, s, s.paper)
        if s.stamp and s.variant and not s.listed and sharing[s.stamp] > 1:
            row.flags.append(f"shares the variant of {s.variant} with someone else")
        if s.superseded:
            _compare(counting[s.student], row)
        else:
            counting[s.student] = row
            row.followed_by = max(o.followed_by for o in submissions if o.student == s.student)
            if row.followed_by:
                row.flags.append(f"their latest file cannot be graded: {row.followed_by}")
        rows.append(row)
    return rows


def _compare(counting: Row, other: Row) -> None:
    """What only a student's other file has must not go unseen."""
    if other.record.points() > counting.record.points():
        counting.flags.append(f"their other file earns more: {other.file}")
    for name, answer in other.answers.items():
        if answer.parts and counting.answers and not counting.answers[name]:
            remark = f"The cell is empty. This is from their other file, {other.file}."
            counting.answers[name] = replace(answer, remark=remark)


def _read_into(row: Row, master: Master, s: Submission, paper: Paper) -> None:
    row.answers = written_answers(master, paper)
    home = s.path[: s.path.rfind("/") + 1]
    row.beside = {path.removeprefix(home): file for path, file in s.beside.items()}
    pictures = [str(cell.attachments) for cell in paper.cells if cell.attachments]
    files = sorted({file.digest for file in s.beside.values()})
    row.work = digest(*(cell.source for cell in paper.cells), *pictures, *files)
    # A PDF or a photo is not searched for answers, so it must not pass for none.
    own = [path for path in row.beside if path not in master.files]
    row.documents = [path for path in own if path.lower().endswith(DOCUMENTS + PHOTOS)] + s.typed
    for name, answer in row.answers.items():
        if not answer and row.documents:
            row.answers[name] = Answer(
                remark=f"The cell is empty, but {row.documents[0]} came with it."
            )


def missing_row(student: str) -> Row:
    return Row(student, "", "missing", Record("missing", ["Nothing was handed in."]))


def handout_flags(master: Master, submission: Submission, personal: bool) -> list[str]:
    if (stamp := submission.stamp) is None:
        return ["it does not say which handout it is"]
    flags = []
    if stamp.assignment != master.name:
        flags.append(f"it is the handout of another assignment, {stamp.assignment}")
    elif stamp.edition not in (master.edition, master.text_edition):
        flags.append("another version of the handout")
    owners = submission.group or filter(None, [submission.listed])
    aliases = {alias for student in owners for alias in student.aliases}
    if aliases and personal and stamp.student.casefold() not in aliases:
        whose = f"someone else's variant: {stamp.student}"
        flags.append(whose if stamp.student else "the common variant, not the student's own")
    return flags


def summary(rows: list[Row]) -> str:
    """Such as "5 ok, 1 with errors"."""
    wording = {"errors": "with errors", "timeout": "timed out"}
    statuses = Counter(wording.get(row.status, row.status) for row in rows)
    return ", ".join(f"{count} {status}" for status, count in statuses.items())


def number(points: float | None) -> str:
    return "" if points is None else f"{round(points, 4):g}"
