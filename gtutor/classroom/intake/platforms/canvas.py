"""Canvas: the grade book's export, and `doejane_LATE_40101_880001_work.ipynb`."""

import re
from collections import defaultdict
from collections.abc import Sequence

from gtutor.classroom.intake.platforms.base import Fields, Platform, Upload
from gtutor.classroom.names import squash

_FILE = re.compile(
    r"(?:.*?/)??(?:(?P<early>LATE_)?anon|(?P<name>[^_/\s]*)(?P<late>_LATE|_late)?)_(?P<user>\d+)_"
    r"(?:(?P<serial>\d{1,18})_(?P<inner>[^/]+\.zip/.+|[^/]+\.\w+)|(?:text|link)\.html)"
)
# A student's own `homework_2_710001_ada.ipynb` has the same form, but starts with no person.
_NO_PERSON = re.compile(
    r"(assignment|homework|hw|lab|exercise|problemset|p?set|ps|sheet|week)?\d*|a\d+"
)


class Canvas(Platform):
    name = "Canvas"
    account_columns = ("canvasid", "canvasuserid")
    id_is_account = True
    shows_accounts = True
    grade_column = re.compile(r"(?P<title>.+) \(\d+\)")

    def wrote(self, header: Sequence[str]) -> bool:
        return {"student", "id"} <= {*header} and bool(
            {"section", "sisloginid", "sisuserid"} & {*header}
        )

    def is_student(self, fields: Fields) -> bool:
        """Not the lines under the header, and not the account of the Student View."""
        name = squash(fields["student"])
        if not fields.get("id"):
            return name not in ("", "pointspossible")
        return name not in ("studenttest", "teststudent") or bool(fields.get("sisuserid"))

    def uploads(self, paths: Sequence[str]) -> dict[str, Upload]:
        found = {}
        names = defaultdict(set)
        for path in paths:
            if not (match := _FILE.fullmatch(path)):
                continue
            name = match["name"] or ""
            if name != name.lower() or (name and _NO_PERSON.fullmatch(name)):
                continue
            inner = match["inner"] or ""
            names[match["user"]].add(name)
            found[path] = Upload(
                self,
                match["user"],
                name,
                inner,
                serial=int(match["serial"] or 0),
                late=bool(match["early"] or match["late"]),
                first_called=re.sub(r"^([^/]+)-\d+(\.\w+)$", r"\1\2", inner),
            )
        # An account has one name, so `ada_2026_10_x.ipynb` beside `bo_2026_10_x.ipynb` has none.
        return {path: each for path, each in found.items() if len(names[each.account]) == 1}

    def most(self, rows: Sequence[Sequence[str]], column: int) -> str:
        possible = [row for row in rows[:4] if squash(row[0]) == "pointspossible"]
        return "".join(possible[0][column : column + 1]) if possible else ""
