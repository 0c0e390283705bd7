"""The roster as its platform wrote it, with one assignment's grades filled in."""

import codecs
import csv
import io
import re
from collections import defaultdict
from pathlib import Path

from gtutor.classroom.authoring.master import Master
from gtutor.classroom.intake.roster import Roster, is_id_column
from gtutor.classroom.names import squash
from gtutor.classroom.reporting.gradebook import Row, number
from gtutor.classroom.reporting.marks import normal
from gtutor.classroom.reporting.outputs import Outputs
from gtutor.datasets.reading.delimited import Delimited
from gtutor.datasets.reading.files import Text, is_workbook, unpacked


class Export:
    """Whatever would stop it is raised when it is made, before any grading."""

    def __init__(
        self, path: Path, roster: Roster, master: Master, outputs: Outputs, title: str | None
    ) -> None:
        is_ours = path.is_file() and outputs.has_written(path.read_bytes())
        if outputs.holds(path):
            raise ValueError(f"{path} is needed for --out. Choose another --export.")
        if path.exists() and not is_ours:
            raise ValueError(f"{path} exists, and may hold your work. Choose another --export.")
        self.path, self._roster, self._master, self._outputs = path, roster, master, outputs
        self._title = title or master.name
        self._column = self._find_column()
        self._most = sum(master.points.values())

    def write(self, rows: list[Row]) -> list[str]:
        """Returns what the instructor should know of it."""
        roster = self._roster
        sheet = _Sheet(roster)
        header = roster.rows[0]
        said = []
        if (column := self._column) is None:
            column, heading = roster.platform.new_column(header.cells, self._title)
            for each in roster.rows:
                sheet.insert(each.line, column, heading if each is header else "")
            said.append(f"The roster has no column for {self._title}, so {self.path} adds one.")
        else:
            said.append(f"{self.path} fills the column {header.cells[column]!r}.")
            most = roster.platform.most([row.cells for row in roster.rows], column)
            if most and normal(most) != normal(str(total := self._most)):
                said.append(
                    f"{roster.platform.name} has this assignment out of {most}, but it is worth "
                    f"{total:g}. The points are exported as they are, so set it to {total:g} there."
                )
        counting = {row.student: row for row in rows if row.status != "superseded"}
        had = {} if self._column is None else self._grades_in(column)
        noted = defaultdict(list)
        for student in roster.students:
            row = counting[student.id]
            if why := self._why_no_grade(row):
                noted[f"Not exported, as {why}"].append(student.id)
                continue
            total = row.total(self._master)
            sheet.put(student.line, column, number(total))
            if row.has_old_marks:
                noted["Exported with marks that you gave to older work"].append(student.id)
            if not 0 <= total <= self._most:
                noted[f"Exported, though not from 0 to {self._most:g}"].append(student.id)
            if student.id in had and normal(had[student.id]) != normal(number(total)):
                change = f"{student.id} from {had[student.id]} to {number(total)}"
                noted["The export changes grades that the roster had"].append(change)
        self._outputs.write(self.path, sheet.content())
        return said + [f"{what}: {', '.join(who)}" for what, who in noted.items()]

    def _grades_in(self, column: int) -> dict[str, str]:
        """By student. Moodle writes a dash for none."""
        cells = {row.line: "".join(row.cells[column : column + 1]) for row in self._roster.rows}
        return {
            s.id: cells[s.line] for s in self._roster.students if cells[s.line] not in ("", "-")
        }

    def _why_no_grade(self, row: Row) -> str:
        if any(row.points(name) is None for name in self._master.points):
            return "a written answer is not marked yet"
        if row.status == "missing" and row.has_old_marks:
            return "the work that you marked is gone"
        if not row.record.tests and not row.marks.numbers():
            return "nothing was handed in" if row.status == "missing" else "it could not be graded"
        return ""

    def _find_column(self) -> int | None:
        header = self._roster.rows[0].cells
        if header.count(self._title) == 1 and not is_id_column(self._title):
            return header.index(self._title)
        titles = self._roster.platform.titles(header, self._title)
        word = rf"(?<![^\W_]){re.escape(self._title)}(?![^\W_]|\.\d)"
        found = [i for i, title in titles.items() if squash(title) == squash(self._title)]
        if len(found) == 1:
            return found[0]
        # A title that only holds the name may be another assignment's, so no grade is risked on it.
        found = found or [i for i, title in titles.items() if re.search(word, title, re.I)]
        if len(found) == 1 and not self._grades_in(found[0]):
            return found[0]
        if titles:
            listed = ", ".join(repr(header[i]) for i in titles)
            raise ValueError(
                f"It is unclear which column of {self._roster.path} is for {self._title}. Choose "
                f"with --column. Those that take grades are: {listed}."
            )
        return None


class _Sheet:
    """A table's cells exactly as they stand, by the line on which each row starts."""

    def __init__(self, roster: Roster) -> None:
        self._encoding, self._delimiter, self._end = "utf-8", ",", "\r\n"
        self._mark, self._quote_all = codecs.BOM_UTF8, False
        self._rows = {row.line: list(row.cells) for row in roster.rows}
        self._width = len(roster.rows[0].cells)
        if not is_workbook(roster.path):
            self._read(Text(roster.path, roster.encoding), roster.rows[0].line)

    def _read(self, text: Text, header_line: int) -> None:
        self._delimiter = Delimited(text, is_id_column).delimiter
        with unpacked(text.path) as file:
            content = file.read()
        self._encoding = text.encoding
        self._mark = codecs.BOM_UTF8 if content.startswith(codecs.BOM_UTF8) else b""
        self._end = "\r\n" if "\r\n" in content.decode(text.encoding) else "\n"
        lines = list(text)
        header = lines[header_line - 1]
        self._quote_all = header.count(f'"{self._delimiter}"') == self._width - 1 and '"' in header
        reader = csv.reader((f"{line}\n" for line in lines), delimiter=self._delimiter)
        start = 1
        for cells in reader:
            # They differ only if there are spaces before quotation marks, which belong to no cell.
            if len(cells) == len(self._rows.get(start, cells)):
                self._rows[start] = cells
            start = reader.line_num + 1

    def insert(self, line: int, column: int, text: str) -> None:
        self._padded(line).insert(column, text)

    def put(self, line: int, column: int, points: str) -> None:
        """Where semicolons part the cells, the comma is the decimal mark."""
        self._padded(line)[column] = points.replace(".", "," if self._delimiter == ";" else ".")

    def _padded(self, line: int) -> list[str]:
        self._rows[line] += [""] * (self._width - len(self._rows[line]))
        return self._rows[line]

    def content(self) -> bytes:
        buffer = io.StringIO()
        writer = csv.writer(
            buffer,
            delimiter=self._delimiter,
            lineterminator=self._end,
            quoting=csv.QUOTE_ALL if self._quote_all else csv.QUOTE_MINIMAL,
        )
        writer.writerows(cells for _, cells in sorted(self._rows.items()))
        return self._mark + buffer.getvalue().encode(self._encoding)
