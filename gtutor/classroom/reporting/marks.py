"""The instructor's own file: marks for written answers, overrides and comments.

gtutor only ever adds rows and columns to it.
"""

import math
from dataclasses import dataclass, field
from pathlib import Path

from gtutor.classroom.authoring.master import Master
from gtutor.classroom.intake.roster import composed
from gtutor.core.files import write_whole
from gtutor.tables.rows import read_rows
from gtutor.tables.writing import csv_bytes

FORMAT_VERSION = 1


@dataclass
class Marks:
    points: dict[str, float] = field(default_factory=dict)
    adjustment: float = 0.0
    comment: str = ""


def sync_marks(
    path: Path, master: Master, students: list[str], encoding: str | None
) -> tuple[dict[str, Marks], list[str]]:
    """Each student's marks, and warnings. A student or problem that the file lacks is added."""
    header = ["student"]
    rows = []
    if path.exists():
        found = read_rows(path, lambda cell: cell.casefold() == "student", encoding)
        header = found[0].cells
        rows = found[1:]
    columns = [name.casefold() for name in header]
    if "student" not in columns:
        raise ValueError(f"{path} must begin with its header, which has the column student.")
    marks: dict[str, Marks] = {}
    warnings = []
    for line, cells, _ in rows:
        fields = dict(zip(columns, cells, strict=False))
        where = f"{path}, line {line}"
        if any(cells[len(columns) :]):
            raise ValueError(f"{where} has more cells than the header. Put commas inside quotes.")
        if _number(fields, "format_version", where, math.inf) not in (None, FORMAT_VERSION):
            raise ValueError(f"{path} was written by a newer gtutor. Update gtutor to read it.")
        given = {n: _number(fields, n, where, most) for n, most in master.points.items()}
        row = Marks(
            {name: points for name, points in given.items() if points is not None},
            _number(fields, "adjustment", where, None) or 0.0,
            _unquoted(fields.get("comment", "")),
        )
        student = _whose(composed(_unquoted(fields.get("student", ""))), students)
        if student in marks:
            raise ValueError(f"{where}: {student} has a row already. Merge the two.")
        marks[student] = row
        if student not in students and row != Marks():
            warnings.append(f"{where}: nobody is called {student!r}, so these marks do not count.")

    known_columns = {"student", "adjustment", "comment", "format_version"}
    known_columns.update(map(str.casefold, master.points))
    for i, name in enumerate(columns):
        if name not in known_columns and any(
            "".join(c[i : i + 1])[:1].isdigit() for _, c, _ in rows
        ):
            warnings.append(f"{path}: {name!r} is no problem, so it does not count.")
    order = [*master.written, "adjustment", "comment", *master.points, "format_version"]
    new_columns = [name for name in dict.fromkeys(order) if name.casefold() not in columns]
    new_students = [student for student in dict.fromkeys(students) if student not in marks]
    if new_columns or new_students:
        header = header + new_columns
        table = [(cells + [""] * len(header))[: len(header)] for _, cells, _ in rows]
        for student in new_students:
            known = {"student": student, "format_version": str(FORMAT_VERSION)}
            table.append([known.get(name.casefold(), "") for name in header])
        write_whole(path, csv_bytes([header, *table]))
    return {student: marks.get(student, Marks()) for student in students}, warnings


def _unquoted(cell: str) -> str:
    return cell[1:] if cell[:2] in ("'=", "'+", "'-", "'@") else cell


def _whose(name: str, students: list[str]) -> str:
    """A spreadsheet turns the id 007 into 7."""
    same = {student for student in students if student.lstrip("0") == name.lstrip("0")}
    return same.pop() if name not in students and len(same) == 1 else name


def _number(fields: dict[str, str], name: str, where: str, most: float | None) -> float | None:
    if not (text := fields.get(name.casefold(), "")):
        return None
    try:
        value = float(text.replace(",", ".").replace("−", "-"))
    except ValueError:
        value = math.nan
    if not math.isfinite(value):
        raise ValueError(f"{where}: {name} is {text!r}. Give a number, or leave it empty.")
    if most is not None and not 0 <= value <= most:
        raise ValueError(
            f"{where}: {name} is {text}, but is worth 0 to {most:g} points. For a bonus or a "
            f"penalty, use the column adjustment."
        )
    return value
