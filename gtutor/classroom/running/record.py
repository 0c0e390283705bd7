"""What grading has found out about one submission."""

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path

from gtutor.classroom.running.supervisor import Limits
from gtutor.core.files import write_whole

FORMAT_VERSION = 3  # a record of any other is made anew
STOPPED = {
    "timeout": "took too long, and was stopped",
    "out of memory": "took too much memory, and was stopped",
    "crashed": "ended the Python process",
}


@dataclass
class Test:
    problem: str
    title: str
    hidden: bool
    of: float
    state: str  # a `Verdict`'s
    message: str = ""
    case: str = ""  # the smallest that fails

    @property
    def passed(self) -> bool:
        return self.state == "passed"

    @property
    def attempted(self) -> bool:
        return self.state != "not attempted"

    @property
    def points(self) -> float:
        return self.of if self.passed else 0

    @property
    def told(self) -> str:
        return self.message or ("" if self.attempted else "Not attempted.")


@dataclass
class Record:
    status: str
    notes: list[str] = field(default_factory=list)  # for the student, about the whole file
    tests: list[Test] = field(default_factory=list)
    remarks: dict[str, str] = field(default_factory=dict)  # for the student, by problem
    flags: list[str] = field(default_factory=list)  # for the instructor
    was_cut_off: bool = False  # so that other limits might give another result
    is_unsure: bool = False  # and so not to be remembered

    def points(self, problem: str | None = None) -> float:
        return sum(test.points for test in self.tests if problem in (None, test.problem))


def remember(path: Path, record: Record, limits: Limits) -> None:
    if not record.is_unsure:
        about = {"format_version": FORMAT_VERSION, "limits": asdict(limits)}
        write_whole(path, json.dumps(about | {"record": asdict(record)}).encode())


def remembered(path: Path, limits: Limits) -> Record | None:
    try:
        stored = json.loads(path.read_bytes())
    except (OSError, ValueError):
        return None
    if stored["format_version"] != FORMAT_VERSION:
        return None
    record = Record(**stored["record"] | {"tests": [Test(**t) for t in stored["record"]["tests"]]})
    return None if record.was_cut_off and stored["limits"] != asdict(limits) else record
