"""The files in a folder or zip of submissions. Nothing is unpacked to disk."""

import contextlib
import io
import os
import zipfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import IO, NamedTuple

from gtutor.classroom.intake.roster import composed

MAX_BYTES = 100_000_000  # of one file


class File(NamedTuple):
    name: str  # its path within the submissions, with / between the parts
    modified: tuple[int, ...]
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


def files_in(source: Path) -> list[File]:
    """A zip that a student handed in counts as the notebooks in it."""
    if source.is_dir():
        paths = sorted(p for p in source.rglob("*") if p.is_file() and not p.is_symlink())
        found = [_on_disk(path, path.relative_to(source).as_posix()) for path in paths]
    elif source.suffix.lower() == ".ipynb" and source.is_file():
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
        files += [each for each in inner if each.name.lower().endswith(".ipynb")] or [file]
    return files


def _on_disk(path: Path, name: str) -> File:
    name = os.fsencode(name).decode(errors="replace")
    return File(composed(name), (int(path.stat().st_mtime),), lambda: path.open("rb"))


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
    """Not the litter of macOS and Jupyter."""
    *folders, name = file.name.split("/")
    litter = {"__MACOSX", ".ipynb_checkpoints", ".git"}
    return not (litter & set(folders) or name.startswith("._") or name == ".DS_Store")
