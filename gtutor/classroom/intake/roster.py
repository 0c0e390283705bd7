"""The class list, as a platform exports it or as an instructor types it."""

import re
from dataclasses import dataclass
from itertools import permutations
from pathlib import Path

from gtutor.classroom.intake.platforms import PLAIN, PLATFORMS, Platform
from gtutor.classroom.intake.platforms.base import Fields
from gtutor.classroom.names import ROUNDED, composed, squash
from gtutor.datasets.reading.delimited import Delimited
from gtutor.datasets.reading.files import Row, Text, is_workbook
from gtutor.datasets.reading.rows import read_rows

_ID_COLUMNS = {"id", *(column for platform in PLATFORMS for column in platform.id_columns)}


@dataclass(frozen=True, eq=False)
class Student:
    id: str
    line: int  # in the roster
    name: str  # as it is shown; "" if the roster has none
    names: frozenset[str]  # squashed, in each order that a platform may write them
    words: frozenset[str]  # of those names
    ids: dict[str, str]  # by column, in lower case: the id, a login, an address, a number
    late: bool
    group: str  # "" if the roster gives none

    @property
    def aliases(self) -> set[str]:
        known = {self.id.casefold(), *self.ids.values()}
        return known | {text.partition("@")[0] for text in known}


@dataclass(frozen=True)
class Roster:
    path: Path
    delimiter: str
    platform: Platform
    rows: list[Row]  # from the header on
    students: list[Student]
    others: set[str]  # the ids of accounts that are no students


def is_id_column(cell: str) -> bool:
    return squash(cell) in _ID_COLUMNS


def read_roster(path: Path, encoding: str | None = None) -> Roster:
    rows = read_rows(path, is_id_column, encoding)
    start = next((i for i, row in enumerate(rows) if any(map(is_id_column, row.cells))), None)
    if start is None:
        raise ValueError(
            f"{path} has no column named id, and is no export of Canvas, Moodle, Blackboard or "
            f"Brightspace in English. Put `id` at the head of the students' ids."
        )
    header = [squash(cell) for cell in rows[start].cells]
    platform = next((each for each in PLATFORMS if each.wrote(header)), PLAIN)
    grades = {header[i] for i in platform.titles(rows[start].cells, "")}
    students: list[Student] = []
    others = set()
    lines: dict[str, int] = {}
    for line, cells, _ in rows[start + 1 :]:
        padded = [*map(composed, cells), *[""] * len(header)]
        fields = {
            name: cell for name, cell in zip(header, padded, strict=False) if name not in grades
        }
        filled = (fields.get(column, "").removeprefix("#") for column in platform.id_columns)
        id_ = fields["id"] if "id" in fields else next(filter(None, filled), "")
        if not platform.is_student(fields) or "pointspossible" in map(squash, cells):
            others.add(id_.casefold())
        elif not re.search(r"\w", "".join(cells)):
            continue  # a rule of dashes, or the end of a Markdown fence
        elif not id_:
            raise ValueError(
                f"{path}, line {line}: the id is empty. Fill it in, or delete the row."
            )
        elif ROUNDED.fullmatch(id_):
            raise ValueError(
                f"{path}, line {line}: a spreadsheet has rounded an id to {id_}. Download the "
                f"roster again, and use it without saving it from a spreadsheet."
            )
        elif (first := lines.setdefault(id_.casefold(), line)) != line:
            raise ValueError(f"{path}: lines {first} and {line} have the same id, {id_!r}.")
        else:
            students.append(_student(id_, line, fields, platform))
    if not students:
        raise ValueError(f"{path} lists no students under its header.")
    delimiter = (
        "," if is_workbook(path) else Delimited(Text(path, encoding), is_id_column).delimiter
    )
    return Roster(path, delimiter, platform, rows[start:], students, others - {""})


def _student(id_: str, line: int, fields: Fields, platform: Platform) -> Student:
    parts = [v for k, v in fields.items() if re.fullmatch("(first|given|last|sur|family)name", k)]
    whole = [fields.get(key, "") for key in ("name", "fullname", "student", "studentname")]
    spellings = [re.findall(r"[^\s,]+", text) for text in [*whole, " ".join(parts)]]
    if not any(spellings) and " " in id_:  # a list of names under the heading id
        spellings = [re.findall(r"[^\s,]+", id_)]
    names = {
        squash("".join(order))
        for words in spellings
        for order in (permutations(words) if len(words) <= 5 else [tuple(words)])
    }
    words = {squash(word) for words in spellings for word in words}
    ids = {
        column: re.sub(r"^#|(?<=\d)\.0$", "", cell.casefold())  # pandas writes 7 as 7.0
        for column, cell in fields.items()
        if cell and re.search("(?<!m)id|login|user|mail|number", column)
    }
    late = platform.is_late(fields)
    shown = next(filter(None, whole), " ".join(parts))
    group = next((v for k, v in fields.items() if re.fullmatch("(group|team)(name)?", k)), "")
    spelt = frozenset(names - {""}), frozenset(words - {""})
    return Student(id_, line, shown, *spelt, ids, late, group)
