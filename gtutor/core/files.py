"""Where the files that ship with gtutor are, and how to write a file without losing anyone's."""

import contextlib
import filecmp
import hashlib
import itertools
import os
import shutil
import sys
import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path

import filelock


def shipped(folder: str) -> Path:
    """Such as `data` or `notebooks`: inside an installed package, and beside it in a checkout."""
    package = Path(__file__).resolve().parents[1]
    return package / folder if (package / folder).is_dir() else package.parent / folder


def write_whole(path: Path, content: bytes | Iterable[bytes]) -> None:
    """Write `content` so that an interruption leaves what was at `path` as it was."""
    partial = path.with_name(f".{path.name}.{os.getpid()}.partial")
    try:
        with partial.open("wb") as file:
            file.writelines([content] if isinstance(content, bytes) else content)
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def free_name(path: Path, mark: str, first: int = 1) -> Path:
    """The first name that no file has, such as grades-edited-1.csv for the mark "-edited-"."""
    names = (path.with_stem(f"{path.stem}{mark}{number}") for number in itertools.count(first))
    return next(name for name in names if not name.exists())


def set_aside(path: Path, mark: str = "-before-", folder: Path | None = None) -> Path:
    """Keep a copy of a file that is about to be replaced, beside it or in `folder`."""
    folder = folder or path.parent
    folder.mkdir(exist_ok=True)
    return Path(shutil.copy2(path, free_name(folder / path.name, mark)))


@contextlib.contextmanager
def locked(path: Path) -> Iterator[None]:
    """Wait for any other run of this user's that is writing `path`."""
    name = hashlib.sha256(os.fsencode(f"{Path.home()} {path.resolve()}")).hexdigest()[:24]
    lock = filelock.FileLock(Path(tempfile.gettempdir(), f"gtutor-{name}.lock"))
    try:
        held = lock.acquire(blocking=False)
    except filelock.Timeout:
        print(f"Waiting for another run that writes {path}.", file=sys.stderr)
        held = lock.acquire()
    with held:
        yield


@contextlib.contextmanager
def keeping(path: Path) -> Iterator[None]:
    """Around code that writes `path`. If it held something else, that stays as NAME-before-1."""
    with locked(path):
        if not (path.is_file() and path.stat().st_size):
            yield
            return
        copy = set_aside(path)
        try:
            yield
        finally:
            if filecmp.cmp(path, copy, shallow=False):
                copy.unlink()
            else:
                print(f"The earlier {path} is kept as {copy}.", file=sys.stderr)
