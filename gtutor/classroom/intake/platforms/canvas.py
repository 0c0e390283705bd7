"""Canvas: the grade book's export, and `doejane_LATE_40101_880001_work.ipynb`."""

import re
from collections import defaultdict
from collections.abc import Sequence

from gtutor.classroom.intake.platforms.base import GRADE, Fields, Listed, Platform, Upload
from gtutor.classroom.names import squash

_FOLDERS = r"(?:.*?/)??"
_FILE = r"_(?:(?P<serial>\d{1,18})_(?P<inner>[^/]+\.zip/.+|[^/]+\.\w+)|(?:text|link)\.html)"
_ACCOUNT = r"(?P<late>_LATE|_late)?_(?P<user>\d+)"
_ANONYMOUS = re.compile(_FOLDERS + r"(?P<name>)(?P<late>LATE_)?(?P<user>anon_[^\W_]{5})" + _FILE)
_NAMED = re.compile(_FOLDERS + r"(?P<name>[^/\s]*?)" + _ACCOUNT + _FILE)
_NUMBERED = re.compile(_FOLDERS + r"(?P<name>[^/\s]*?_\d+)" + _ACCOUNT + _FILE)  # as `team_3` is
_NO_PERSON = re.compile(
    r"(assignment|homework|hw|lab|exercise|problemset|p?set|ps|sheet|week)?_?\d*|a\d+"
)


class Canvas(Platform):
    name = "Canvas"
    account_columns = ("canvasid", "canvasuserid")
    id_is_account = True
    shows_accounts = True
    grade_column = re.compile(r"(?P<title>.+) \(\d+\)")

    def wrote(self, header: Sequence[str]) -> bool:
        if {"student", "id"} <= {*header}:
            return bool({"section", "sisloginid", "sisuserid"} & {*header})
        return list(header[:3]) == ["lastname", "firstname", "id"] and "section" in header

    def is_student(self, fields: Fields) -> bool:
        """Not the lines under the header, and not the account of the Student View."""
        name = squash("".join(fields.get(key, "") for key in ("student", "lastname", "firstname")))
        if not fields.get("id"):
            return name not in ("", "pointspossible")
        return name not in ("studenttest", "teststudent") or bool(fields.get("sisuserid"))

    def uploads(self, paths: Sequence[str], assignment: str, listed: Listed) -> dict[str, Upload]:
        found = {}
        names = defaultdict(set)
        for path in paths:
            match = _ANONYMOUS.fullmatch(path) or _named(path, assignment, listed)
            if not match:
                continue
            inner = match["inner"] or ""
            names[match["user"]].add(match["name"])
            found[path] = Upload(
                self,
                match["user"],
                match["name"],
                inner,
                serial=int(match["serial"] or 0),
                late=bool(match["late"]),
                first_called=re.sub(r"^([^/]+)-\d+(\.\w+)$", r"\1\2", inner),
                is_anonymous=match.re is _ANONYMOUS,
            )
        # An account has one name, so `ada_2026_10_x.ipynb` beside `bo_2026_10_x.ipynb` has none.
        return {path: each for path, each in found.items() if len(names[each.account]) == 1}

    def most(self, rows: Sequence[Sequence[str]], column: int) -> str:
        possible = [row for row in rows[:4] if squash(row[0]) == "pointspossible"]
        return "".join(possible[0][column : column + 1]) if possible else ""

    def export_columns(self, header: Sequence[str], key: str) -> dict[str, str]:
        names = ["Student"] if "student" in header else ["LastName", "FirstName"]
        return dict.fromkeys([*names, "ID", "Section", GRADE], "")


def _named(path: str, assignment: str, listed: Listed) -> re.Match[str] | None:
    """None also for a student's own name for a file, such as `homework_2_710001_ada.ipynb`."""
    if not (match := _NAMED.fullmatch(path)) or match["name"] != match["name"].lower():
        return None
    # In `team_3_40101_880001_work.ipynb` the account is 3 only if student 3 is called Team.
    other = _NUMBERED.fullmatch(path)
    if other and other["name"] == f"{match['name']}_{match['user']}":
        is_theirs = squash(match["name"]) in listed.get(match["user"], ())
        if not is_theirs and (
            other["user"] in listed or len(match["user"]) < 4 <= len(other["user"])
        ):
            match = other

    name, account, serial = match["name"], match["user"], match["serial"] or ""
    is_no_person = bool(_NO_PERSON.fullmatch(name)) or name == assignment.casefold()
    if account in listed:  # though a short number is more likely that of the homework
        is_from_canvas = len(account) > 3 or not is_no_person
    elif len(serial) > 3 and serial in listed:
        is_from_canvas = False
    else:  # a group may be called anything, so then the numbers must be as long as Canvas's are
        is_from_canvas = not (is_no_person or "_" in name) or (len(account) > 4 and len(serial) > 3)
    return match if is_from_canvas else None
