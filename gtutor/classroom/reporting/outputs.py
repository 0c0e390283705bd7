"""The table of grades, and the files that lie beside it."""

from pathlib import Path

from gtutor.classroom.authoring.master import Master
from gtutor.classroom.digest import digest
from gtutor.classroom.reporting.gradebook import Row, number
from gtutor.core.files import set_aside, write_whole
from gtutor.tables.writing import csv_bytes

FORMAT_VERSION = 1


class Outputs:
    """grades.csv, and what lies beside it."""

    def __init__(self, table: Path) -> None:
        self.table = table
        self.marks, self.report, self.feedback, self.cache, self.term = (
            table.with_name(f"{table.stem}-{ending}")
            for ending in ("marks.csv", "report.html", "feedback", "cache", "term")
        )
        self.workbook = self.marks.with_suffix(".xlsx")
        self.history = self.term / "history.json"
        self.edited = self.term / "edited"  # copies of feedback pages

    def check(self, master: Master) -> None:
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

    def claim(self, master: Master) -> None:
        self.cache.mkdir(parents=True, exist_ok=True)
        write_whole(self.cache / "assignment", master.name.encode())

    def like_marks(self) -> list[Path]:
        """The marks under other names and endings, as browsers and spreadsheets save them."""
        files = sorted(self.table.parent.glob("*-marks*"))
        return [p for p in files if p.name.startswith(self.marks.stem) and p != self.marks]

    def has_written(self, content: bytes) -> bool:
        return (self.cache / f"{digest(content)}.written").exists()

    def write(self, path: Path, content: bytes) -> None:
        """So that a later run knows the file for ours, as long as nobody has changed it."""
        (self.cache / f"{digest(content)}.written").touch()
        path.parent.mkdir(parents=True, exist_ok=True)
        write_whole(path, content)

    def keep_edits(self, path: Path, new: bytes, folder: Path) -> Path | None:
        """Before `path` gets `new` content: copy it to `folder`, unless it is as we wrote it."""
        old = path.read_bytes() if path.exists() else b""
        if old in (b"", new) or self.has_written(old):
            return None
        return set_aside(path, "-edited-", folder)

    def holds(self, path: Path) -> bool:
        ours = [self.table, self.marks, self.report, self.feedback, self.cache, self.term]
        if path.name.startswith(self.marks.stem):
            ours += self.like_marks()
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
        kept = self.keep_edits(self.table, content, self.table.parent)
        self.write(self.table, content)
        return kept
