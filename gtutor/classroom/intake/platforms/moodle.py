"""Moodle: the grading worksheet or the grade book, and `Jane Doe_7001_assignsubmission_file/`."""

import re
from collections.abc import Sequence

from gtutor.classroom.intake.platforms.base import GRADE, Fields, Listed, Platform, Upload
from gtutor.classroom.names import squash

_FILE = re.compile(
    r"(?:.*?/)??(?P<name>[^/]+?)_(?P<user>\d+)_assignsubmission_(?P<kind>[a-z]+)_?/?(?P<inner>.*)"
)


class Moodle(Platform):
    """Its id in a file's name is one for this assignment alone. Only the worksheet lists it."""

    name = "Moodle"
    id_columns = ("idnumber", "emailaddress", "identifier")
    numbers_groups = True
    grade_column = re.compile(r"Assignment: (?P<title>.+) \(Real\)")

    def wrote(self, header: Sequence[str]) -> bool:
        own = {"maximumgrade", "idnumber", "lastdownloadedfromthiscourse", "identifier"}
        return bool(own & {*header}) or ("emailaddress" in header and "id" not in header)

    def is_late(self, fields: Fields) -> bool:
        return bool(re.search(r"\blate\b", fields.get("status", "")))

    def account_in(self, column: str, cell: str) -> str:
        found = re.fullmatch(r"participant ?(\d+)", cell)
        return found[1] if found else ""

    def uploads(self, paths: Sequence[str], assignment: str, listed: Listed) -> dict[str, Upload]:
        found = {}
        for path in paths:
            if match := _FILE.fullmatch(path):
                name = "" if match["name"] == "Participant" else match["name"]  # blind marking
                inner = match["inner"] if match["kind"] == "file" else ""
                group = name.partition("-")[0] if "-" in name else ""
                found[path] = Upload(self, match["user"], name, inner, group=group)
        return found

    def titles(self, header: Sequence[str], assignment: str) -> dict[int, str]:
        if "Grade" in header:  # a worksheet is of one assignment
            return {header.index("Grade"): assignment}
        return super().titles(header, assignment)

    def most(self, rows: Sequence[Sequence[str]], column: int) -> str:
        return dict(zip(map(squash, rows[0]), rows[-1], strict=False)).get("maximumgrade", "")

    def export_columns(self, header: Sequence[str], key: str) -> dict[str, str]:
        """By the time in the last column, Moodle leaves a newer grade alone."""
        if "identifier" in header:
            return {"Identifier": "", GRADE: "", "Last modified (grade)": "-"}
        time = "Last downloaded from this course"
        return {key: "", GRADE: ""} | ({time: ""} if squash(time) in header else {})
