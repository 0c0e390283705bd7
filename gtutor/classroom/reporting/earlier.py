"""Grades whose submissions are not at hand, since they were given before downloads were kept."""

import csv
import io

from gtutor.classroom.authoring.master import Master
from gtutor.classroom.intake.written import Answer
from gtutor.classroom.reporting.gradebook import Row
from gtutor.classroom.reporting.marks import unquoted
from gtutor.classroom.reporting.outputs import Outputs
from gtutor.classroom.running.record import Record, Test
from gtutor.classroom.stored import read_stored, write_stored

FORMAT_VERSION = 1
KEPT = "kept from an earlier table; grade its download again to renew it and its feedback"


def earlier_rows(outputs: Outputs, master: Master, fresh: bool) -> list[Row]:
    """The table's rows as they were when the folder of the term was begun."""
    path = outputs.term / "earlier.json"
    if fresh or not path.exists():
        content = outputs.table.read_bytes() if outputs.table.exists() and not fresh else b""
        table = content.decode("utf-8-sig") if outputs.has_written(content) else ""
        rows = csv.DictReader(io.StringIO(table, newline=""))
        counting = [row for row in rows if row["status"] not in ("missing", "superseded")]
        write_stored(path, FORMAT_VERSION, {"rows": counting})
    return [_row(master, cells) for cells in read_stored(path, FORMAT_VERSION)["rows"]]


def _row(master: Master, cells: dict[str, str]) -> Row:
    record = Record(cells["status"])
    row = Row(unquoted(cells["student"]), unquoted(cells["file"]), cells["status"], record)
    row.flags = [*filter(None, [cells["flags"]]), KEPT]
    for name in master.points:
        if name not in master.written:
            record.tests.append(
                Test(name, "as it was", True, float(cells.get(name) or 0), "passed")
            )
        elif cells.get(name) != "0":
            row.answers[name] = Answer(remark="The answer is on the student's feedback page.")
    return row
