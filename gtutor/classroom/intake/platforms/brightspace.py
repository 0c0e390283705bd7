"""Brightspace: the grades' export, and `51001-3300 - Jane Doe - Oct 9, 2026 1102 PM/`."""

import re
from collections.abc import Sequence
from datetime import datetime

from gtutor.classroom.intake.platforms.base import GRADE, Listed, Platform, Upload

_FILE = re.compile(
    r"(?:.*?/)??(?P<user>\d+)-\d+ ?- (?P<name>[^/]+?) ?- "
    r"(?P<time>[^/]*?\d{4}[^/]*?)(?:/| - )(?P<inner>.+)"
)
_TIME = re.compile(r"(?P<date>.*\d{4}) (?P<hour>\d\d?)[_:.]?(?P<minute>\d\d) ?(?P<half>[AP]M)?")


class Brightspace(Platform):
    """Its id in a file's name is an internal one, which the grades' export does not list."""

    name = "Brightspace"
    id_columns = ("orgdefinedid", "username")
    account_columns = ("userid",)
    grade_column = re.compile(
        r"(?P<title>.+?) Points Grade(?: <.*?MaxPoints:(?P<most>[\d.,]+).*>| <.*>)?"
    )

    def wrote(self, header: Sequence[str]) -> bool:
        return "endoflineindicator" in header or "orgdefinedid" in header

    def uploads(self, paths: Sequence[str], assignment: str, listed: Listed) -> dict[str, Upload]:
        return {
            path: Upload(self, match["user"], match["name"], match["inner"], _time(match["time"]))
            for path in paths
            if (match := _FILE.fullmatch(path))
        }

    def heading(self, title: str) -> str:
        found = self.grade_column.fullmatch(title)
        return f"{found['title'] if found else title} Points Grade"

    def export_columns(self, header: Sequence[str], key: str) -> dict[str, str]:
        return {key: "", GRADE: "", "End-of-Line Indicator": "#"}


def _time(text: str) -> datetime | None:
    """None if the date is not in English."""
    if not (found := _TIME.fullmatch(text)):
        return None
    hour = int(found["hour"])
    if found["half"]:
        hour = hour % 12 + (12 if found["half"] == "PM" else 0)
    date = re.sub(r"([A-Z][a-z]{2})[a-z.]*", r"\1", found["date"]).replace(",", "")
    for layout in ("%b %d %Y", "%d %b %Y"):
        try:
            return datetime.strptime(date, layout).replace(hour=hour, minute=int(found["minute"]))
        except ValueError:
            continue
    return None
