"""A file for the platform's import, with this assignment's grades and nothing else."""

import codecs
import csv
import io
import re
from collections import defaultdict
from pathlib import Path

from gtutor.classroom.authoring.master import Master
from gtutor.classroom.intake.platforms import PLAIN
from gtutor.classroom.intake.platforms.base import GRADE
from gtutor.classroom.intake.roster import Roster, Student, is_id_column
from gtutor.classroom.names import squash
from gtutor.classroom.reporting.gradebook import Row, number
from gtutor.classroom.reporting.marks import normal
from gtutor.classroom.reporting.outputs import Outputs
from gtutor.classroom.stored import read_stored, write_stored
from gtutor.tables.writing import as_text

FORMAT_VERSION = 1  # of exported.json
EXCUSED = ("ex", "excused", "exempt")


class Export:
    """Whatever would stop it is raised when it is made, before any grading."""

    def __init__(
        self,
        path: Path,
        roster: Roster,
        master: Master,
        outputs: Outputs,
        title: str | None,
        scale: bool,
    ) -> None:
        is_ours = path.is_file() and outputs.has_written(path.read_bytes())
        if outputs.holds(path):
            raise ValueError(f"{path} is needed for --out. Choose another --export.")
        if path.exists() and not is_ours:
            raise ValueError(f"{path} exists, and may hold your work. Choose another --export.")
        self.path, self._roster, self._master, self._outputs = path, roster, master, outputs
        self._header = roster.rows[0].cells
        self._cells = {row.line: row.cells for row in roster.rows}
        self._said: list[str] = []
        title = title or master.name
        self._column = self._find_column(title)
        if self._column is None:
            self._heading = roster.platform.heading(title)
            self._said.append(f"The roster has no column for {title}, so {path} adds one.")
        else:
            self._heading = roster.platform.heading(self._header[self._column])
            self._said.append(f"{path} fills the column {self._heading!r}.")
        self._worth = sum(master.points.values())
        self._most = self._find_maximum(scale)

    def write(self, rows: list[Row]) -> list[str]:
        """Returns what the instructor should know of it."""
        # By heading and student: each grade that we have exported, or have exported another over.
        path = self._outputs.term / "exported.json"
        exported = read_stored(path, FORMAT_VERSION).get("grades", {})
        known: dict[str, list[str]] = exported.setdefault(self._heading, {})
        counting = {row.student: row for row in rows if row.status != "superseded"}
        grades = {}
        noted = defaultdict(list)
        for student in self._roster.students:
            row, had = counting[student.id], self._grade_in(self._column, student)
            total = row.total(self._master)
            if self._most != self._worth:
                total = round(total * self._most / self._worth, 2)
            is_change = bool(had) and _as_shown(had) != _as_shown(number(total))
            why = "they are excused" if had.casefold() in EXCUSED else self._why_no_grade(row)
            if is_change and student.id in known and _as_shown(had) not in known[student.id]:
                why = why or "you changed the grade on the platform (clear it there to take ours)"
            if why:
                noted[f"Not exported, as {why}"].append(student.id)
                continue
            grades[student] = number(total)
            both = map(_as_shown, [had, number(total)])
            known[student.id] = sorted({*known.get(student.id, []), *both})
            if not 0 <= total <= self._most:
                note = f"Exported, though not from 0 to {self._most:g}, which a platform may refuse"
                noted[note].append(student.id)
            if is_change:
                change = f"{student.id} from {had} to {number(total)}"
                noted["The export changes grades that the roster had"].append(change)
        self._outputs.write(self.path, self._content(grades))
        write_stored(path, FORMAT_VERSION, {"grades": exported})
        return self._said + [f"{what}: {', '.join(who)}" for what, who in noted.items()]

    def _why_no_grade(self, row: Row) -> str:
        if any(row.points(name) is None for name in self._master.points):
            return "a written answer is not marked yet"
        if row.has_old_marks and row.status == "missing":
            return "the work that you marked is gone"
        if row.has_old_marks:
            return "your marks are for older work (change or keep them in the report)"
        if not row.record.tests and not row.marks.numbers():
            return "nothing was handed in" if row.status == "missing" else "it could not be graded"
        return ""

    def _content(self, grades: dict[Student, str]) -> bytes:
        """Every platform reads commas and UTF-8. A table of your own keeps its semicolons."""
        roster = self._roster
        places = {squash(cell): i for i, cell in reversed(list(enumerate(self._header)))}
        columns = roster.platform.export_columns(list(places), self._key(places))
        delimiter = ";" if roster.platform is PLAIN and roster.delimiter == ";" else ","
        mark = "," if delimiter == ";" or self._shows_a_decimal_comma() else "."

        def cell(student: Student, column: str) -> str:
            if column == GRADE:
                return grades[student].replace(".", mark)
            text = self._cell(places.get(squash(column)), student) or columns[column]
            return text if text == "-" else as_text(text)

        buffer = io.StringIO()
        writer = csv.writer(buffer, delimiter=delimiter)
        writer.writerow(self._heading if column == GRADE else column for column in columns)
        writer.writerows([cell(student, column) for column in columns] for student in grades)
        content = buffer.getvalue().encode()
        is_for_excel = roster.platform is PLAIN and not content.isascii()
        return codecs.BOM_UTF8 + content if is_for_excel else content

    def _key(self, places: dict[str, int]) -> str:
        """The heading of the first kind of id that every student has."""
        roster = self._roster
        for place in [
            places[name] for name in (*roster.platform.id_columns, "id") if name in places
        ]:
            if all(self._cell(place, student).strip("#") for student in roster.students):
                return self._header[place]
        raise ValueError(f"No column of {roster.path} has an id for every student. Export one too.")

    def _shows_a_decimal_comma(self) -> bool:
        """Moodle reads numbers in the teacher's language, and wrote these in it too."""
        platform, rows = self._roster.platform, list(self._cells.values())
        columns = platform.titles(self._header, self._heading)
        numbers = [self._cell(i, student) for i in columns for student in self._roster.students]
        numbers += [platform.most(rows, i) for i in columns]
        return any(re.fullmatch(r"-?\d+,\d+", each) for each in numbers)

    def _cell(self, column: int | None, student: Student) -> str:
        return "" if column is None else "".join(self._cells[student.line][column : column + 1])

    def _grade_in(self, column: int | None, student: Student) -> str:
        grade = self._cell(column, student)
        return "" if grade in ("-", "Needs Grading", "In Progress") else grade

    def _find_maximum(self, scale: bool) -> float:
        platform, worth = self._roster.platform, self._worth
        rows = list(self._cells.values())
        most = "" if self._column is None else platform.most(rows, self._column)
        if not most:
            if scale:
                raise ValueError(
                    f"--scale needs the maximum of {self._heading!r}, and {self._roster.path} does "
                    f"not give it. Use a roster that does, or --no-scale."
                )
            self._said.append(f"The roster gives no maximum. These grades are out of {worth:g}.")
            return worth
        if normal(most) == normal(str(worth)):
            return worth
        can_scale = re.fullmatch(r"\d+(\.\d+|,\d\d?)?", most) and float(normal(most)) and worth
        if not (scale and can_scale):
            raise ValueError(
                f"{platform.name} has {self._heading!r} out of {most}, but {self._master.name} is "
                f"worth {worth:g}. Set it to {worth:g} there and download the roster again"
                + (", or add --scale." if can_scale else ".")
            )
        self._said.append(f"The grades are scaled from {worth:g} points to {normal(most)}.")
        return float(normal(most))

    def _find_column(self, title: str) -> int | None:
        header = self._header
        if header.count(title) == 1 and not is_id_column(title):
            return header.index(title)
        titles = self._roster.platform.titles(header, title)
        word = rf"(?<![^\W_]){re.escape(title)}(?![^\W_]|\.\d)"
        found = [i for i, each in titles.items() if squash(each) == squash(title)]
        if len(found) == 1:
            return found[0]
        # A title that only holds the name may be another assignment's, so no grade is risked on it.
        found = found or [i for i, each in titles.items() if re.search(word, each, re.I)]
        if len(found) == 1 and not any(self._grade_in(found[0], s) for s in self._roster.students):
            return found[0]
        if titles:
            listed = ", ".join(repr(header[i]) for i in titles)
            raise ValueError(
                f"It is unclear which column of {self._roster.path} is for {title}. Choose "
                f"with --column. Those that take grades are: {listed}."
            )
        return None


def _as_shown(grade: str) -> str:
    """A platform shows two decimals."""
    try:
        return f"{float(normal(grade)):.2f}"
    except ValueError:
        return grade
