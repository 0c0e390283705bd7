"""Where the files that ship with gtutor are, and how to write a file whole or not at all."""

import itertools
import os
from collections.abc import Iterable
from pathlib import Path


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
