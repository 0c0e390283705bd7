"""Blackboard: the Grade Center's export, and `a1_jdoe_attempt_2026-10-05-23-02-11_work.ipynb`."""

import contextlib
import re
from collections.abc import Sequence
from datetime import datetime
from itertools import takewhile

from gtutor.classroom.intake.platforms.base import Fields, Listed, Platform, Upload

_FILE = re.compile(
    r"(?:.*?/)??(?P<head>[^/]+?_[^/]+?)_attempt_(?P<time>\d{4}(?:-\d\d){5})(?:\.txt|_(?P<inner>.+))"
)


class Blackboard(Platform):
    name = "Blackboard"
    id_columns = account_columns = ("username",)
    shows_accounts = True
    grade_column = re.compile(
        r"(?P<title>.+?)(?: \[Total Pts: (?:up to )?(?P<most>[\d.,]+)[^\]]*\])? ?\|\d+"
    )

    def wrote(self, header: Sequence[str]) -> bool:
        own = {"availability", "lastaccess"} & {*header}
        return "username" in header and ("id" not in header or bool(own))

    def is_student(self, fields: Fields) -> bool:
        return not fields.get("username", "").endswith("_previewuser")

    def uploads(self, paths: Sequence[str], assignment: str, listed: Listed) -> dict[str, Upload]:
        matches = {path: match for path in paths if (match := _FILE.fullmatch(path))}
        # Both a title and a user name may hold `_`. The title is within what all files start with.
        columns = zip(*(match["head"] for match in matches.values()), strict=False)
        shared = len(list(takewhile(lambda letters: len(set(letters)) == 1, columns)))
        found = {}
        for path, match in matches.items():
            head = match["head"].casefold()
            starts = [i + 1 for i, letter in enumerate(head) if letter == "_"]
            *longer, user = [head[i:] for i in starts if i <= max(shared, starts[0])]
            with contextlib.suppress(ValueError):
                time = datetime.strptime(match["time"], "%Y-%m-%d-%H-%M-%S")
                inner = match["inner"] or ""
                found[path] = Upload(self, user, "", inner, time, longer_accounts=tuple(longer))
        return found
