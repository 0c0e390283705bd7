"""The options of `gtutor grade`. A run remembers those that could change a grade."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from pathlib import Path
from typing import Any

from gtutor.classroom.running.supervisor import Limits
from gtutor.classroom.stored import read_stored, write_stored
from gtutor.core.files import write_whole

FORMAT_VERSION = 1
REMEMBERED = ("timeout", "memory", "column", "scale", "encoding")  # and the roster, as a copy


@dataclass(frozen=True)
class Options:
    """None stands for one that was not given."""

    roster: Path | None = None
    export: Path | None = None
    column: str | None = None
    scale: bool | None = None
    marks: Sequence[Path] = ()
    due: datetime | None = None
    fresh: bool = False
    encoding: str | None = None
    timeout: float | None = None
    memory: float | None = None
    jobs: int | None = None
    no_sandbox: bool = False  # never remembered

    @property
    def limits(self) -> Limits:
        seconds, megabytes = self.timeout or Limits.seconds, self.memory or Limits.megabytes
        return Limits(seconds, megabytes, "none" if self.no_sandbox else "full")


def with_remembered(options: Options, term: Path) -> Options:
    stored = read_stored(term / "options.json", FORMAT_VERSION)
    copy = term / stored["roster"] if stored.get("roster") else None
    if copy and options.roster and _differ(copy, options.roster):
        stored["encoding"] = None  # it was that of another file
    if copy and not options.roster and (source := Path(stored["roster_from"])).is_file():
        if _differ(copy, source):
            raise ValueError(f"{source} has changed since the last run. Give it as --roster.")
        copy = source
    not_given = [name for name in REMEMBERED if getattr(options, name) is None]
    earlier: dict[str, Any] = {name: stored.get(name) for name in not_given}
    return replace(options, roster=options.roster or copy, **earlier)


def remember(options: Options, term: Path) -> None:
    stored = {name: getattr(options, name) for name in REMEMBERED}
    if options.roster:
        stored["roster"] = f"roster{options.roster.suffix}"
        stored["roster_from"] = str(options.roster.resolve())
        write_whole(term / stored["roster"], options.roster.read_bytes())
    write_stored(term / "options.json", FORMAT_VERSION, stored)


def _differ(one: Path, other: Path) -> bool:
    return not (one.is_file() and other.is_file() and one.read_bytes() == other.read_bytes())
