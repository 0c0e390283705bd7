"""Which version of a student's work each mark was given to."""

from pathlib import Path

from gtutor.classroom.reporting.marks import Marks, normal
from gtutor.classroom.stored import read_stored, write_stored

FORMAT_VERSION = 1
NOTHING = "nothing"  # in place of a digest, once work that was there is gone


class History:
    def __init__(self, path: Path) -> None:
        self._path = path
        stored = read_stored(path, FORMAT_VERSION)
        # By student: a digest of each version of their work, and each mark with its version.
        self._works: dict[str, list[str]] = stored.get("works", {})
        self._given: dict[str, dict[str, tuple[str, int]]] = stored.get("given", {})
        # What has been taken into the marks file, so that it is taken only once. By student and
        # column: the time of the last entry from each browser, and the workbook's last value.
        self.from_pages: dict[str, dict[str, dict[str, float]]] = stored.get("from_pages", {})
        self.from_workbook: dict[str, dict[str, str]] = stored.get("from_workbook", {})
        # By student: each change that those have made, as its column, old value and new value.
        self.changes: dict[str, list[tuple[str, str, str]]] = stored.get("changes", {})

    def version(self, student: str) -> int:
        """From 1 on. It is 0 if nothing has been handed in."""
        return len(self._works.get(student, []))

    def give(self, student: str, column: str, value: str, version: int) -> None:
        self._given.setdefault(student, {})[column] = (normal(value), version)

    def had_file(self, student: str, name: str) -> None:
        """For work that was graded before there was a history, of which only the name is known."""
        self._works.setdefault(student, [f"file {name}"])

    def last_works(self) -> dict[str, str]:
        return {student: works[-1] for student, works in self._works.items() if works}

    def rename(self, old: str, new: str) -> None:
        self._works[new] = self._works.pop(old)
        self._given[new] = self._given.get(new, {}) | self._given.pop(old, {})

    def was_for_nothing(self, student: str, column: str) -> bool:
        """Whether a mark was given for missing work."""
        _, version = self._given[student][column]
        return [NOTHING, *self._works[student]][version : version + 1] == [NOTHING]

    def update(self, student: str, name: str, work: str | None, marks: Marks) -> list[str]:
        """Note the work that counts now. Returns the columns whose marks were given to another."""
        was_missing = self._works.get(student) == []
        works = self._works.setdefault(student, [])
        seen = len(works)  # a new mark was given to what the last run showed
        if works and not name:
            work = NOTHING
        if work and works[-1:] == [f"file {name}"]:
            works[-1] = work
        elif work and works[-1:] != [work]:
            works.append(work)
        before = self._given.get(student, {})
        self._given[student] = {}
        stale = []
        for column, value in marks.numbers().items():
            old, version = before.get(column, ("", 0))
            if old != normal(str(value)):
                version = 0 if was_missing and value == 0 else seen or len(works)
            if marks.checked == len(works):
                version = len(works)
            self.give(student, column, str(value), version)
            if works[version - 1 : version] != works[-1:]:
                stale.append(column)
        return stale

    def save(self) -> None:
        content = {"works": self._works, "given": self._given, "changes": self.changes}
        taken = {"from_pages": self.from_pages, "from_workbook": self.from_workbook}
        write_stored(self._path, FORMAT_VERSION, {**content, **taken})
