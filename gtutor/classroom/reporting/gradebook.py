"""The rows of a graded class, and the files that they are written to."""

import itertools
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from gtutor.classroom.authoring.master import Master, digest
from gtutor.classroom.intake.owners import Submission
from gtutor.classroom.reporting.marks import Marks
from gtutor.classroom.running.grader import Record, empty_record
from gtutor.core.files import write_whole
from gtutor.tables.writing import csv_bytes

FORMAT_VERSION = 1


@dataclass(frozen=True)
class Row:
    student: str
    file: str
    status: str
    flags: list[str]
    record: Record
    marks: Marks

    def points(self, name: str) -> float | None:
        """None for a written answer that is not marked yet."""
        if name in self.marks.points:
            return self.marks.points[name]
        if self.record["written"].get(name):
            return None
        return sum(test["points"] for test in self.record["tests"] if test["problem"] == name)

    def total(self, master: Master) -> float:
        return sum(self.points(name) or 0 for name in master.points) + self.marks.adjustment


def rows_of(
    master: Master, submissions: list[Submission], records: list[Record], marks: dict[str, Marks]
) -> list[Row]:
    """A row for each submission, and then for each student in `marks` who has none."""
    personal = any(s.stamp and s.stamp.student for s in submissions)
    sharing = Counter(stamp for stamp, _ in {(s.stamp, s.student) for s in submissions if s.stamp})
    pairs = list(zip(submissions, records, strict=True))
    rows = []
    counted = {s.student: _automatic(record) for s, record in pairs if not s.superseded}
    for s, record in pairs:
        flags = s.flags + ([] if s.problem else handout_flags(master, s, personal))
        if s.stamp and s.stamp.student and not s.on_roster and sharing[s.stamp] > 1:
            flags.append(f"shares the variant of {s.stamp.student} with someone else")
        if s.superseded and _automatic(record) > counted[s.student]:
            flags.append("this file earns more than the one that counts")
        status = record["status"]
        own = marks[s.student]
        if s.superseded and not s.problem:
            status = "superseded"
        rows.append(
            Row(s.student, s.file.name, status, flags, record, Marks() if s.superseded else own)
        )
    present = {submission.student for submission in submissions}
    nothing = empty_record("missing", "Nothing was handed in.")
    return rows + [Row(s, "", "missing", [], nothing, marks[s]) for s in marks if s not in present]


def _automatic(record: Record) -> float:
    return sum(test["points"] for test in record["tests"])


def handout_flags(master: Master, submission: Submission, personal: bool) -> list[str]:
    if (stamp := submission.stamp) is None:
        return ["it does not say which handout it is"]
    flags = []
    if stamp.assignment != master.name:
        flags.append(f"it is the handout of another assignment, {stamp.assignment}")
    elif stamp.edition != master.edition:
        flags.append("another version of the handout")
    if submission.on_roster and personal and stamp.student != submission.student:
        whose = f"someone else's variant: {stamp.student}"
        flags.append(whose if stamp.student else "the common variant, not the student's own")
    return flags


class Outputs:
    """grades.csv, and what lies beside it."""

    def __init__(self, table: Path) -> None:
        self.table = table
        self.marks, self.report, self.feedback, self.cache = (
            table.with_name(f"{table.stem}-{ending}")
            for ending in ("marks.csv", "report.html", "feedback", "cache")
        )

    def prepare(self, master: Master) -> None:
        """Refuse to write over a file that is not ours, or to mix two assignments' marks."""
        if self.table.is_dir():
            raise ValueError(f"{self.table} is a folder. Give a file name, such as grades.csv.")
        if self.table.exists() and self.table.stat().st_size and not self.cache.exists():
            header = self.table.read_bytes()[:10_000].splitlines()[0]
            if not all(column in header for column in (b"student", b"status", b"format_version")):
                raise ValueError(
                    f"{self.table} exists and is no table of grades. Choose another --out."
                )
        owner = self.cache / "assignment"
        if owner.exists() and (other := owner.read_text("utf-8")) != master.name:
            raise ValueError(
                f"{self.table} and its marks belong to {other}. Give {master.name} its own --out, "
                f"such as {master.name}-grades.csv."
            )
        self.cache.mkdir(parents=True, exist_ok=True)
        write_whole(owner, master.name.encode())

    def holds(self, path: Path) -> bool:
        ours = (self.table, self.marks, self.report, self.feedback, self.cache)
        return any(path.resolve().is_relative_to(each.resolve()) for each in ours)

    def write_table(self, master: Master, rows: list[Row]) -> Path | None:
        """If someone has edited the table, their version is kept, and its new name is returned."""
        header = ["student", "total", "status", *master.points, "flags", "file", "format_version"]
        table = [
            [
                *(row.student, number(row.total(master)), row.status),
                *(number(row.points(name)) for name in master.points),
                *("; ".join(row.flags), row.file, FORMAT_VERSION),
            ]
            for row in rows
        ]
        content = csv_bytes([header, *table])
        kept = None
        old = self.table.read_bytes() if self.table.exists() else b""
        if old not in (b"", content) and not (self.cache / f"{digest(old)}.written").exists():
            names = (
                self.table.with_stem(f"{self.table.stem}-edited-{i}") for i in itertools.count(1)
            )
            write_whole(kept := next(name for name in names if not name.exists()), old)
        (self.cache / f"{digest(content)}.written").touch()
        write_whole(self.table, content)
        return kept


def number(points: float | None) -> str:
    return "" if points is None else f"{round(points, 4):g}"
