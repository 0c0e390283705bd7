"""The downloads of a term, kept so that a second one adds to the first.

`downloads.json` lists each download's files, and `files/` holds each different content once.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import NoReturn

from gtutor.classroom.intake.files_in import File, is_code
from gtutor.classroom.stored import read_stored, write_stored
from gtutor.core.files import write_whole

FORMAT_VERSION = 1


@dataclass(frozen=True)
class Download:
    source: str  # its path, when it was graded
    is_folder: bool
    files: list[File]

    def contents(self) -> set[tuple[str, str]]:
        return {(file.name, file.digest) for file in self.files}


class Term:
    def __init__(self, folder: Path, fresh: bool = False) -> None:
        self._index = folder / "downloads.json"
        self._store = folder / "files"
        stored = {} if fresh else read_stored(self._index, FORMAT_VERSION)
        self.due = datetime.fromisoformat(stored["due"]) if stored.get("due") else None
        self.had_roster: bool = stored.get("had_roster", False)
        self.shared_names: set[str] = set(stored.get("shared_names", []))  # by two on any roster
        self.groups: dict[str, str] = stored.get("groups", {})  # by student
        self.downloads = [
            Download(each["source"], each["is_folder"], [self._stored(*f) for f in each["files"]])
            for each in stored.get("downloads", [])
        ]

    def add(self, download: Download) -> None:
        """Nothing is written before `save`. The same download given again keeps its place."""
        same = [i for i, each in enumerate(self.downloads) if each.source == download.source]
        if same:
            before = self.downloads[same[-1]]
            unchanged = before.contents() <= download.contents()
            edited = {file.name for file in before.files} <= {file.name for file in download.files}
            is_last = same[-1] == len(self.downloads) - 1
            if (unchanged and not _new_code(before, download)) or (
                download.is_folder and edited and is_last
            ):
                self.downloads[same[-1]] = download
                return
        self.downloads.append(download)

    def save(self, unused: Iterable[str]) -> None:
        """Without the files of these names, which are nobody's."""
        self._store.mkdir(parents=True, exist_ok=True)
        names = set(unused)
        listed = []
        for download in self.downloads:
            files = [file for file in download.files if file.name not in names]
            for file in files:
                if file.digest and not (self._store / file.digest).exists():
                    write_whole(self._store / file.digest, file.read())
            entries = [(file.name, file.modified, file.digest) for file in files]
            listed.append(vars(download) | {"files": entries})
        due = self.due.isoformat() if self.due else None
        of_rosters = {"had_roster": self.had_roster, "shared_names": sorted(self.shared_names)}
        of_rosters["groups"] = self.groups
        write_stored(self._index, FORMAT_VERSION, {"due": due, "downloads": listed, **of_rosters})

    def _stored(self, name: str, modified: list[int], digest: str) -> File:
        path = self._store / digest
        if digest and not path.is_file():
            raise ValueError(
                f"{path}, the copy of {name}, is gone. Grade each download again, the first with "
                f"--fresh. Your marks stay."
            )
        file = File(name, tuple(modified), (lambda: path.open("rb")) if digest else _never_read)
        file.digest = digest
        return file


def _new_code(before: Download, after: Download) -> bool:
    return any(is_code(name) for name, _ in after.contents() - before.contents())


def _never_read() -> NoReturn:
    raise OSError("it was damaged or too large when it came")
