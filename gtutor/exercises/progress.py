"""What a learner has passed, kept in a file in their course folder."""

import contextlib
import json
import os
from collections.abc import Iterator
from dataclasses import asdict, dataclass, field
from pathlib import Path

import filelock

from gtutor.core.files import free_name, write_whole
from gtutor.core.messages import show_note

FILE = "gtutor-progress.json"
FORMAT_VERSION = 1
SWITCH = "GTUTOR_PROGRESS"  # "off" keeps progress in memory, for graders and builds
PATIENCE = 5  # seconds to wait for another notebook
STATES = ("passed", "not yet right")


@dataclass
class Progress:
    states: dict[str, str] = field(default_factory=dict)  # by key; each is one of STATES
    hints: dict[str, int] = field(default_factory=dict)  # by key: how many were taken
    latest: str = ""  # the key that was last worked on


class Damaged(ValueError):
    """The file is no progress file."""


_in_memory: dict[Path, Progress] = {}  # for each folder whose file cannot be written


def read(folder: Path) -> Progress:
    """What the file in `folder` says. It changes nothing."""
    path = folder / FILE
    if not path.exists():
        return Progress()
    try:
        stored = json.loads(path.read_bytes())
        is_newer = stored["format_version"] > FORMAT_VERSION
        progress = Progress() if is_newer else _checked(stored)
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError):
        raise Damaged(f"{path} is damaged.") from None
    if is_newer:
        raise ValueError(f"{path} was written by a newer gtutor. Update gtutor to use it.")
    return progress


def _checked(stored: dict) -> Progress:
    progress = Progress(stored["states"], stored["hints"], str(stored["latest"]))
    states_fit = all(state in STATES for state in progress.states.values())
    if not states_fit or not all(type(n) is int and n >= 0 for n in progress.hints.values()):
        raise ValueError("an entry is not one of ours")
    return progress


def current() -> Progress:
    """The learner's progress in the working directory."""
    with editing() as progress:
        return progress


@contextlib.contextmanager
def editing() -> Iterator[Progress]:
    """Read, change and write, while other notebooks wait. Trouble costs a note, and no more."""
    folder = Path.cwd()
    if os.environ.get(SWITCH) == "off" or folder in _in_memory:
        yield _in_memory.setdefault(folder, Progress())
        return
    with contextlib.ExitStack() as stack:
        try:
            stack.enter_context(filelock.FileLock(folder / ".gtutor-progress.lock", PATIENCE))
            progress = _read_or_set_aside(folder)
        except (OSError, ValueError, NotImplementedError) as error:  # a disk may lack locks
            progress = Progress()
            with contextlib.suppress(OSError, ValueError):
                progress = read(folder)
            _do_without_file(folder, progress, error)
        before = asdict(progress)
        yield progress
        if folder not in _in_memory and asdict(progress) != before:
            text = json.dumps({"format_version": FORMAT_VERSION} | asdict(progress), indent=1)
            try:
                write_whole(folder / FILE, text.encode())
            except OSError as error:
                _do_without_file(folder, progress, error)


def _read_or_set_aside(folder: Path) -> Progress:
    try:
        return read(folder)
    except Damaged as error:
        kept = (folder / FILE).rename(free_name(folder / FILE, "-damaged-"))
        show_note(
            "warning",
            "Your progress starts afresh",
            f"{error} It is kept as {kept.name}. Your answers are safe in your notebooks: run "
            f"their checks again to count them.",
        )
        return Progress()


def _do_without_file(folder: Path, progress: Progress, error: Exception) -> None:
    _in_memory[folder] = progress
    show_note(
        "warning",
        "Your progress is not being saved",
        f"{FILE} cannot be kept in {folder}: {error}",
        "Everything else works. To keep your progress, put that right and restart the kernel.",
    )


@contextlib.contextmanager
def switched_off() -> Iterator[None]:
    before = os.environ.get(SWITCH, "")
    os.environ[SWITCH] = "off"
    try:
        yield
    finally:
        os.environ[SWITCH] = before
