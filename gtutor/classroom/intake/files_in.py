"""The files in a folder or zip of submissions. Nothing is unpacked to disk."""

import contextlib
import io
import os
import zipfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property, partial
from pathlib import Path
from typing import IO

from gtutor.classroom.digest import digest
from gtutor.classroom.names import composed

MAX_BYTES = 100_000_000  # of one file


@dataclass
class File:
    name: str  # its path within the submissions, with / between the parts
    modified: tuple[int, ...]  # year to second
    open: Callable[[], IO[bytes]]

    def read(self) -> bytes:
        try:
            with self.open() as stream:
                content = stream.read(MAX_BYTES + 1)
        except Exception as error:  # each of a zip's compressions has errors of its own
            raise ValueError(f"The file cannot be read: {error}") from None
        if len(content) > MAX_BYTES:
            raise ValueError(f"The file is over {MAX_BYTES:,} bytes. Clear its outputs.")
        return content

    @cached_property
    def digest(self) -> str:
        """Empty if it cannot be read."""
        try:
            return digest(self.read())
        except ValueError:
            return ""


def is_code(name: str) -> bool:
    return name.lower().endswith((".ipynb", ".py"))


def files_in(source: Path) -> list[File]:
    """A zip that a student handed in counts as the files in it, if there is code among them."""
    if source.is_dir():
        paths = sorted(p for p in source.rglob("*") if p.is_file() and not p.is_symlink())
        found = [_on_disk(path, path.relative_to(source).as_posix()) for path in paths]
    elif is_code(source.suffix) and source.is_file():
        found = [_on_disk(source, source.name)]
    elif source.is_file():
        try:
            found = list(_in_zip(source, ""))
        except zipfile.BadZipFile:
            raise ValueError(
                f"{source} is no zip file, or is cut short. Download it again."
            ) from None
    else:
        raise ValueError(f"There is no folder or zip file {source}.")
    files = []
    for file in filter(_wanted, found):
        inner = []
        if file.name.lower().endswith(".zip"):
            with contextlib.suppress(ValueError, zipfile.BadZipFile):
                inner = list(filter(_wanted, _in_zip(io.BytesIO(file.read()), f"{file.name}/")))
        files += inner if any(is_code(each.name) for each in inner) else [file]
    return files


def _on_disk(path: Path, name: str) -> File:
    name = os.fsencode(name).decode(errors="replace")
    modified = datetime.fromtimestamp(path.stat().st_mtime).timetuple()[:6]
    return File(composed(name), modified, lambda: path.open("rb"))


def _in_zip(archive: Path | IO[bytes], prefix: str) -> Iterator[File]:
    opened = zipfile.ZipFile(archive)
    for entry in opened.infolist():
        name = entry.filename
        if not entry.flag_bits & 0x800:  # many programs write UTF-8 without saying so
            with contextlib.suppress(UnicodeError):
                name = name.encode("cp437").decode()
        if not name.endswith(("/", "\\")):
            name = prefix + composed(name.replace("\\", "/"))
            yield File(name, entry.date_time, partial(opened.open, entry))


def _wanted(file: File) -> bool:
    """Not the litter of macOS, Jupyter and Python."""
    *folders, name = file.name.split("/")
    litter = {"__MACOSX", ".ipynb_checkpoints", ".git", "__pycache__", ".venv", "site-packages"}
    return not (litter & set(folders) or name.startswith("._") or name == ".DS_Store")
