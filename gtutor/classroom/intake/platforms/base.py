"""What gtutor must know of a learning platform: its roster, its download, and its way back."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime

from gtutor.classroom.names import squash

Fields = dict[str, str]  # a roster's row, by squashed column name
Listed = Mapping[str, frozenset[str]]  # by each id on the roster: that student's `names`
GRADE = "the grade"  # its place among the columns of an export


@dataclass(frozen=True)
class Upload:
    """What a platform says of a file, in the name that it gives it."""

    platform: "Platform"
    account: str  # the platform's own id of the student
    name: str  # of the student, if the platform gives it
    inner: str  # what the student called the file; "" for a receipt, a link or typed text
    time: datetime | None = None
    serial: int = 0  # a later upload has a higher one
    late: bool | None = None
    longer_accounts: tuple[str, ...] = ()  # other readings, where it is unclear where the id starts
    group: str = ""  # a start of `name` that may be a group's
    first_called: str = ""  # `inner` before the platform numbered it
    is_anonymous: bool = False  # `account` is then on no roster


class Platform:
    name: str
    id_columns: Sequence[str] = ()  # the first that is filled names a student, unless there is `id`
    account_columns: Sequence[str] = ()  # those that hold the id which is in the files' names
    id_is_account = False  # whether that is the column `id` of the platform's own roster
    shows_accounts = False  # whether an instructor sees those ids, and so may list them as `id`
    numbers_groups = False  # whether a group's number stands where a student's id would
    grade_column = re.compile(r"(?P<title>.+)")

    def wrote(self, header: Sequence[str]) -> bool:
        """Whether a roster with these squashed column names is this platform's."""
        return False

    def is_student(self, fields: Fields) -> bool:
        return True

    def is_late(self, fields: Fields) -> bool:
        return False

    def account_in(self, column: str, cell: str) -> str:
        """The id that a cell of any roster declares for this platform, or ""."""
        return cell if column in self.account_columns else ""

    def uploads(self, paths: Sequence[str], assignment: str, listed: Listed) -> dict[str, Upload]:
        """Those of a download's files that this platform has named."""
        return {}

    def titles(self, header: Sequence[str], assignment: str) -> dict[int, str]:
        """The columns that take grades, each with its assignment's title."""
        found = {i: self.grade_column.fullmatch(cell) for i, cell in enumerate(header)}
        return {i: match["title"] for i, match in found.items() if match}

    def most(self, rows: Sequence[Sequence[str]], column: int) -> str:
        """The points that a column is out of, or "". The first row is the header."""
        found = self.grade_column.fullmatch(rows[0][column])
        return found.groupdict().get("most") or "" if found else ""

    def heading(self, title: str) -> str:
        """That of the grades in an export, from the roster's heading or from a new title."""
        return title

    def export_columns(self, header: Sequence[str], key: str) -> dict[str, str]:
        """The fewest that an import needs, each with what stands for an empty cell.

        `header` is the roster's, squashed, and `key` is the heading of its ids.
        """
        return {key: "", GRADE: ""}


class Plain(Platform):
    """No platform: any table with a column `id`."""

    name = "your table"

    def titles(self, header: Sequence[str], assignment: str) -> dict[int, str]:
        return {i: cell for i, cell in enumerate(header) if squash(cell) == squash(assignment)}
