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
from gtutor.tables.delimited import Delimited
from gtutor.tables.files import Text, is_workbook, unpacked


class Export:
    """Whatever would stop it is raised when it is made, before any grading."""

    def __init__(
        self, path: Path, roster: Roster, master: Master, outputs: Outputs, title: str | None
    ) -> None:
        is_ours = path.is_file() and outputs.has_written(path.read_bytes())
        if outputs.holds(path) or (path.exists() and not is_ours):
            raise ValueError(
                f"{path} exists or is needed for something else. Choose another --export."
            )
        self.path, self._roster, self._master, self._outputs = path, roster, master, outputs
        self._title = title or master.name
        self._column = self._find_column()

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
            most = roster.platform.most([row.cells for row in roster.rows], column)
            if most and normal(most) != normal(str(total := sum(self._master.points.values()))):
                said.append(
                    f"{roster.platform.name} has this assignment out of {most}, but it is worth "
                    f"{total:g}. The points are exported as they are, so set it to {total:g} there."
                )
        counting = {row.student: row for row in rows if row.status != "superseded"}
        left = defaultdict(list)
        for student in roster.students:
            row = counting[student.id]
            if why := self._why_no_grade(row):
                left[why].append(student.id)
                continue
            sheet.put(student.line, column, number(row.total(self._master)))
            if row.has_old_marks:
                said.append(f"Exported with marks that you gave to older work: {student.id}")
        self._outputs.write(self.path, sheet.content())
        return said + [f"Not exported, as {why}: {', '.join(who)}" for why, who in left.items()]

    def _why_no_grade(self, row: Row) -> str:
        if any(row.points(name) is None for name in self._master.points):
            return "a written answer is not marked yet"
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
        found = found or [i for i, title in titles.items() if re.search(word, title, re.I)]
        if len(found) == 1:
            return found[0]
        if titles:
            listed = ", ".join(repr(header[i]) for i in found or titles)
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
