"""The instructor's own file: marks for written answers, overrides and comments.

gtutor adds rows and columns to it, and the marks that were saved elsewhere. It changes no others.
"""

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from gtutor.classroom.authoring.master import Master
from gtutor.classroom.digest import digest
from gtutor.classroom.names import ROUNDED, composed
from gtutor.core.files import write_whole
from gtutor.datasets.reading.files import Text, is_workbook
from gtutor.datasets.reading.rows import read_rows
from gtutor.tables.writing import csv_bytes

FORMAT_VERSION = 1
# These headings have a space, so that no problem can have their names.
# It stands for the id, which a spreadsheet may round or garble, and ends in the row's revision.
KEY = "student key"
CHECKED = "checked version"
MOST_ADJUSTMENT = 10_000  # more is a date, which a spreadsheet has made of a number such as 1.5


def comment_on(question: str) -> str:
    return f"{question} comment"


def normal(cell: str) -> str:
    """A cell without what a spreadsheet may change in it."""
    try:
        return f"{float(cell.replace(',', '.').replace('−', '-')):.10g}"
    except ValueError:
        return " ".join(cell.split())


def unquoted(cell: str) -> str:
    return cell[1:] if cell[:2] in ("'=", "'+", "'-", "'@") else cell


@dataclass
class Marks:
    points: dict[str, float] = field(default_factory=dict)
    adjustment: float = 0.0
    comment: str = ""
    comments: dict[str, str] = field(default_factory=dict)  # by problem
    checked: float | None = None  # the version of the work for which the instructor has kept them

    def numbers(self) -> dict[str, float]:
        return self.points | ({"adjustment": self.adjustment} if self.adjustment else {})


@dataclass
class _Line:
    where: str
    cells: list[str]


class MarksFile:
    """It is read whole when it is made, and a mistake in it is raised as ValueError."""

    def __init__(
        self, path: Path, master: Master, students: list[str], encoding: str | None
    ) -> None:
        self.path = path
        self.warnings: list[str] = []
        self._master = master
        self._students = list(dict.fromkeys(students))
        self._by_key = {_key(student): student for student in self._students}
        self._header = ["student"]
        self._lines: list[_Line] = []
        self._own: dict[str, _Line] = {}  # by student
        self._changed = False
        if path.exists():
            self._read(encoding)

    @property
    def columns(self) -> list[str]:
        """Those in which marks are given."""
        problems = self._master.points
        return [*problems, "adjustment", "comment", *map(comment_on, problems), CHECKED]

    def knows(self, student: str) -> bool:
        return student in self._students

    def get(self, student: str, column: str) -> str:
        return self._cell(self._own[student], column) if student in self._own else ""

    def set(self, student: str, column: str, text: str, where: str) -> None:
        self._put(self._line_of(student), column, text)
        self._marks(self._own[student], where)

    def marks(self) -> dict[str, Marks]:
        return {s: self._marks(self._own[s]) if s in self._own else Marks() for s in self._students}

    def need(self, column: str) -> None:
        if self._place(column) is None:
            self._header.append(column)
            self._changed = True

    def revision(self, student: str) -> int | None:
        """How many changes gtutor had made to this row when it was written. None if unknown."""
        if student not in self._own:
            return 0
        revision = self.get(student, KEY).partition("-")[2]
        return int(revision) if revision.isdecimal() else None

    def save(self, copies: Path, revisions: Mapping[str, int]) -> None:
        """With a row for each student. The file as it was is kept in the folder `copies`."""
        written, problems = self._master.written, self._master.points
        for column in [*written, "adjustment", "comment", *problems, "format_version"]:
            self.need(column)
        for student in self._students:
            key = f"{_key(student)}-{revisions.get(student, 0)}"
            if self._cell(self._line_of(student), KEY) != key:
                self._put(self._own[student], KEY, key)
        if not self._changed:
            return
        if self.path.exists():
            copies.mkdir(parents=True, exist_ok=True)
            write_whole(copies / f"{digest(old := self.path.read_bytes())}.csv", old)
        width = len(self._header)
        rows = [(line.cells + [""] * width)[:width] for line in self._lines]
        write_whole(self.path, csv_bytes([self._header, *rows]))

    def _read(self, encoding: str | None) -> None:
        header, *rows = read_rows(self.path, lambda cell: cell.casefold() == "student", encoding)
        self._header = header.cells
        if self._place("student") is None:
            raise ValueError(
                f"{self.path} must begin with its header, which has the column student."
            )
        names = [name.casefold() for name in self._header if name]
        if twice := [name for name in names if names.count(name) > 1]:
            raise ValueError(f"{self.path} has two columns named {twice[0]}. Merge them.")
        self._lines = [_Line(f"{self.path}, line {row.line}", row.cells) for row in rows]
        if not encoding and not is_workbook(self.path):
            self._refuse_another_alphabet()
        for line in self._lines:
            self._assign(line)
        ours = {name.casefold() for name in [*self.columns, "student", "format_version", KEY]}
        for name in self._header:
            has_numbers = any(self._cell(line, name)[:1].isdigit() for line in self._lines)
            if name.casefold() not in ours and has_numbers:
                self.warnings.append(f"{self.path}: {name!r} is no problem, so it does not count.")

    def _refuse_another_alphabet(self) -> None:
        """A few comments do not tell Greek from Cyrillic, and a wrong guess would be saved.

        Either, taken for Windows-1252, gives words of only accented letters.
        """
        guessed = Text(self.path, None).encoding
        if guessed.startswith("utf"):
            return
        foreign = r"[^\0-\x7f]{3,}" if guessed == "cp1252" else r"[^\0-\x7f]+"
        for line in self._lines:
            if word := re.search(foreign, " ".join(line.cells)):
                raise ValueError(
                    f"{line.where}: {word[0]!r} looks like text in another encoding. Save the "
                    f"file as CSV UTF-8, or give --encoding, such as cp1251."
                )

    def _assign(self, line: _Line) -> None:
        if any(line.cells[len(self._header) :]):
            raise ValueError(
                f"{line.where} has more cells than the header. Put commas inside quotes."
            )
        if self._number(line, "format_version", line.where) not in (None, FORMAT_VERSION):
            raise ValueError(
                f"{self.path} was written by a newer gtutor. Update gtutor to read it."
            )
        is_empty = self._marks(line) == Marks()
        name = composed(self._cell(line, "student"))
        student = self._whose(name, self._cell(line, KEY).partition("-")[0])
        if student in self._own:
            raise ValueError(f"{line.where}: {student} has a row already. Merge the two.")
        if student is not None:
            self._own[student] = line
            if "???" in self._cell(line, "comment"):
                self.warnings.append(
                    f"{line.where}: the comment has lost letters. Save as CSV UTF-8."
                )
        elif not is_empty and (ROUNDED.fullmatch(name) or "?" in name):
            raise ValueError(
                f"{line.where}: a spreadsheet has turned an id into {name}, so it is unclear whose "
                f"marks these are. Type the id again, as text, and save the file as CSV UTF-8."
            )
        elif not is_empty:
            self.warnings.append(
                f"{line.where}: nobody is called {name!r}, so these marks do not count."
            )

    def _whose(self, name: str, key: str) -> str | None:
        """A spreadsheet turns the id 007 into 7, and 202600710001 into 2.02601E+11."""
        alike = [student for student in self._students if _may_become(student, name)]
        keyed = self._by_key.get(key)
        if keyed is not None and (name not in self._students or keyed in alike):
            return keyed
        return name if name in self._students else alike[0] if len(alike) == 1 else None

    def _marks(self, line: _Line, where: str = "") -> Marks:
        where = where or line.where
        marks = Marks(
            comment=self._cell(line, "comment"), checked=self._number(line, CHECKED, where)
        )
        for name, most in self._master.points.items():
            if (points := self._number(line, name, where)) is not None:
                if not 0 <= points <= most:
                    raise ValueError(
                        f"{where}: {name} is {self._cell(line, name)}, but is worth 0 to {most:g} "
                        f"points. For a bonus or a penalty, use the column adjustment."
                    )
                marks.points[name] = points
            if comment := self._cell(line, comment_on(name)):
                marks.comments[name] = comment
        marks.adjustment = self._number(line, "adjustment", where) or 0.0
        if marks.adjustment > MOST_ADJUSTMENT:
            raise ValueError(
                f"{where}: the adjustment looks like a date. Type it again, as a number."
            )
        return marks

    def _number(self, line: _Line, column: str, where: str) -> float | None:
        if not (text := self._cell(line, column)):
            return None
        try:
            value = float(normal(text))
        except ValueError:
            value = math.nan
        if not math.isfinite(value):
            raise ValueError(f"{where}: {column} is {text!r}. Give a number, or leave it empty.")
        return value

    def _place(self, column: str) -> int | None:
        names = [name.casefold() for name in self._header]
        return names.index(column.casefold()) if column.casefold() in names else None

    def _cell(self, line: _Line, column: str) -> str:
        place = self._place(column)
        return "" if place is None else unquoted("".join(line.cells[place : place + 1]))

    def _put(self, line: _Line, column: str, text: str) -> None:
        self.need(column)
        line.cells += [""] * (len(self._header) - len(line.cells))
        line.cells[self._place(column) or 0] = text
        self._changed = True

    def _line_of(self, student: str) -> _Line:
        if student not in self._own:
            self._own[student] = line = _Line(str(self.path), [])
            self._lines.append(line)
            self._put(line, "student", student)
            self._put(line, "format_version", str(FORMAT_VERSION))
        return self._own[student]


def _key(student: str) -> str:
    return f"k{digest(student)[:8]}"


def _may_become(student: str, name: str) -> bool:
    if ROUNDED.fullmatch(name) and student.isdecimal():
        decimals = max(len(name.partition("E")[0]) - 2, 0)
        return f"{float(student):.{decimals}E}" == name.replace(",", ".")
    return bool(name) and student.lstrip("0") == name.lstrip("0")
